//! A file inside an archive: where its bytes lie, and reading them with the holes put back.

use std::io;
use std::sync::Arc;

use super::corrupt;
use crate::base::Position;
use crate::io::store::ReadAt;

/// Above any real file, and low enough that sums of sizes do not overflow.
const MAX_FILE_BYTES: u64 = 1 << 42;

#[derive(Debug)]
pub(super) struct File {
    pub(super) shape: MemberShape,
    pub(super) place: MemberPlace,
}

#[derive(Debug)]
pub(super) enum MemberPlace {
    /// In the plain archive, or in the first pass's spool.
    AtHand(Position),
    /// Only in the decompressed archive.
    LeftOut { start: Position, head: Arc<[u8]> },
}

/// How a file maps to the bytes that the archive stores for it, and whose it is.
#[derive(Debug, Default)]
pub(super) struct MemberShape {
    pub(super) len: u64,
    pub(super) stored_len: u64,
    pub(super) owner: Option<u32>,
    /// In order, disjoint and not empty. What lies between them is zeros.
    extents: Vec<MemberExtent>,
}

#[derive(Debug)]
struct MemberExtent {
    start: Position,
    end: Position,
    stored_at: Position,
}

impl MemberShape {
    /// A file of `len` bytes, of which the `[position, length]` runs are stored one after another.
    pub(super) fn new(len: u64, runs: &[[u64; 2]]) -> io::Result<Self> {
        if len > MAX_FILE_BYTES {
            return Err(corrupt("a member has an impossible size"));
        }
        let mut shape = MemberShape { len, ..MemberShape::default() };
        for &[start, run] in runs.iter().filter(|&&[_, run]| run > 0) {
            let end = start.saturating_add(run);
            if end > len || shape.extents.last().is_some_and(|last| last.end > start) {
                return Err(corrupt("the map of a sparse member is out of order"));
            }
            shape.extents.push(MemberExtent { start, end, stored_at: shape.stored_len });
            shape.stored_len += run;
        }
        Ok(shape)
    }

    pub(super) fn extent_count(&self) -> usize {
        self.extents.len()
    }

    /// Ends the file where the archive does, `stored_len` bytes into it, as unpacking would.
    pub(super) fn cut(&mut self, stored_len: u64) {
        if stored_len < self.stored_len {
            self.extents.retain(|extent| extent.stored_at < stored_len);
            self.len = self.extents.last_mut().map_or(0, |last| {
                last.end = last.start + (stored_len - last.stored_at);
                last.end
            });
            self.stored_len = stored_len;
        }
    }

    /// The extent that holds `position`, or else the next one.
    fn extent_from(&self, position: Position) -> Option<&MemberExtent> {
        self.extents.get(self.extents.partition_point(|extent| extent.end <= position))
    }
}

/// An open member, whose stored bytes lie in `holder` from `start` on.
pub(super) struct Member {
    pub(super) holder: Arc<dyn ReadAt>,
    pub(super) start: Position,
    pub(super) file: Arc<File>,
}

impl ReadAt for Member {
    fn read_at(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        let room = buffer.len() as u64;
        let until = |end: Position| end.saturating_sub(position).min(room) as usize;
        match self.file.shape.extent_from(position) {
            Some(extent) if extent.start <= position => {
                let at = self.start + extent.stored_at + (position - extent.start);
                self.holder.read_at(&mut buffer[..until(extent.end)], at)
            }
            next => {
                let zeros = until(next.map_or(self.file.shape.len, |extent| extent.start));
                buffer[..zeros].fill(0);
                Ok(zeros)
            }
        }
    }

    fn skip_hole(&self, position: Position) -> Position {
        match self.file.shape.extent_from(position) {
            Some(extent) if extent.start <= position => {
                let at = self.start + extent.stored_at + (position - extent.start);
                (position + self.holder.skip_hole(at).saturating_sub(at)).min(extent.end)
            }
            Some(next) => next.start,
            None => self.file.shape.len.max(position),
        }
    }
}
