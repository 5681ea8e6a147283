//! Where the chunks of a segment lie in the object that Aiven's plugin made of it.

use std::ops::Range;
use std::sync::Arc;

use crate::base::{DecodeError, DecodeErrorKind, Position, WireCursor};

/// The plugin refuses a list of sizes that expands to more.
const MAX_LIST_BYTES: usize = 10 << 20;

/// The segment is cut at fixed distances, and each chunk is compressed and encrypted by itself.
#[derive(Clone, Debug)]
pub(crate) struct ChunkIndex {
    chunk_bytes: u64,
    pub(crate) original_bytes: u64,
    stored: StoredSizes,
}

#[derive(Clone, Debug)]
enum StoredSizes {
    Fixed {
        each: u64,
        last: u64,
    },
    /// Where each chunk ends.
    Listed(Arc<[Position]>),
}

impl ChunkIndex {
    pub(crate) fn fixed(chunk_bytes: u32, original_bytes: u32, each: u32, last: u32) -> Self {
        ChunkIndex {
            chunk_bytes: chunk_bytes.max(1).into(),
            original_bytes: original_bytes.into(),
            stored: StoredSizes::Fixed { each: each.into(), last: last.into() },
        }
    }

    /// `list` is the zstd frame that holds the stored sizes.
    pub(super) fn listed(
        chunk_bytes: u32,
        original_bytes: u32,
        list: &[u8],
    ) -> Result<Self, DecodeError> {
        let index = ChunkIndex::fixed(chunk_bytes, original_bytes, 0, 0);
        let list = expand(list, 0..MAX_LIST_BYTES + 1, Vec::new());
        let list =
            list.ok_or(DecodeError::new(DecodeErrorKind::Invalid, "transformedChunks", 0))?;
        Ok(ChunkIndex {
            stored: StoredSizes::Listed(read_ends(&list, index.count())?.into()),
            ..index
        })
    }

    pub(crate) fn count(&self) -> u64 {
        self.original_bytes.div_ceil(self.chunk_bytes)
    }

    /// The chunk that holds this byte of the segment.
    pub(crate) fn chunk_at(&self, position: Position) -> u64 {
        position / self.chunk_bytes
    }

    /// A chunk's place in the segment.
    pub(crate) fn original(&self, chunk: u64) -> Range<Position> {
        let start_of = |chunk: u64| (chunk * self.chunk_bytes).min(self.original_bytes);
        start_of(chunk)..start_of(chunk + 1)
    }

    /// A chunk's place in the object.
    pub(crate) fn stored(&self, chunk: u64) -> Range<Position> {
        self.size_of_first(chunk)..self.size_of_first(chunk + 1)
    }

    /// The size of the whole object.
    pub(crate) fn stored_bytes(&self) -> u64 {
        self.size_of_first(self.count())
    }

    /// How much of the segment the whole chunks in an object of this size hold.
    pub(crate) fn original_within(&self, object_bytes: u64) -> u64 {
        let whole = match &self.stored {
            _ if object_bytes >= self.stored_bytes() => self.count(),
            StoredSizes::Fixed { each, .. } => (object_bytes / each.max(&1)).min(self.count() - 1),
            StoredSizes::Listed(ends) => ends.partition_point(|&end| end <= object_bytes) as u64,
        };
        self.original(whole).start
    }

    fn size_of_first(&self, chunks: u64) -> u64 {
        let Some(but_last) = chunks.min(self.count()).checked_sub(1) else { return 0 };
        match &self.stored {
            StoredSizes::Fixed { each, last } if chunks >= self.count() => but_last * each + last,
            StoredSizes::Fixed { each, .. } => chunks * each,
            StoredSizes::Listed(ends) => ends[but_last as usize],
        }
    }
}

/// All sizes but the last are stored as their distance from the least, in as few bytes as it takes.
fn read_ends(list: &[u8], count: u64) -> Result<Vec<Position>, DecodeError> {
    let mut cursor = WireCursor::new(list, 0);
    if u64::from(cursor.u32("chunk count")?) != count {
        return Err(DecodeError::new(DecodeErrorKind::Invalid, "chunk count", 0));
    }
    let mut sizes = Vec::new();
    if count > 1 {
        let least = u64::from(cursor.u32("least chunk size")?);
        let width @ 1..=4 = cursor.u8("width of a chunk size")?.into() else {
            return Err(cursor.error(DecodeErrorKind::Invalid, "width of a chunk size"));
        };
        let distances = cursor.bytes(width * (count - 1) as usize, "chunk sizes")?.chunks(width);
        let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        sizes.extend(distances.map(|bytes| least + number(bytes)));
    }
    if count > 0 {
        sizes.push(cursor.u32("last chunk size")?.into());
    }
    cursor.finish("last chunk size")?;
    let mut end = 0;
    for size in &mut sizes {
        end += *size;
        *size = end;
    }
    Ok(sizes)
}

/// The content of a zstd frame, if the frame declares a size among `expected` and has it.
/// It takes the place of what is in `room`.
pub(crate) fn expand(frame: &[u8], expected: Range<usize>, mut room: Vec<u8>) -> Option<Vec<u8>> {
    let declared = zstd::zstd_safe::get_frame_content_size(frame).ok()??;
    let len = usize::try_from(declared).ok().filter(|len| expected.contains(len))?;
    room.clear();
    room.reserve_exact(len);
    let written =
        zstd::bulk::Decompressor::new().ok()?.decompress_to_buffer(frame, &mut room).ok()?;
    (written == len).then_some(room)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(original_bytes: u32, list: &[u8]) -> Result<ChunkIndex, DecodeError> {
        ChunkIndex::listed(100, original_bytes, &zstd::bulk::compress(list, 1).unwrap())
    }

    #[test]
    fn sizes_are_distances_from_the_least_but_for_the_last() {
        let index = listed(250, &[0, 0, 0, 3, 0, 0, 0, 40, 2, 1, 0, 0, 0, 0, 0, 0, 7]).unwrap();
        assert_eq!([0, 1, 2].map(|chunk| index.stored(chunk)), [0..296, 296..336, 336..343]);
        assert_eq!([295, 296, 342, 343].map(|len| index.original_within(len)), [0, 100, 200, 250]);
        assert_eq!(listed(100, &[0, 0, 0, 1, 0, 0, 0, 9]).unwrap().stored_bytes(), 9);
        assert!(listed(101, &[0, 0, 0, 1, 0, 0, 0, 9]).is_err());
    }

    #[test]
    fn a_cut_object_holds_only_its_whole_chunks() {
        let index = ChunkIndex::fixed(100, 250, 128, 78);
        assert_eq!((index.stored(2), index.original(2)), (256..334, 200..250));
        assert_eq!([127, 333, 334].map(|len| index.original_within(len)), [0, 200, 250]);
    }
}
