//! The three indexes of a segment. None has a header or a checksum.
//!
//! ```text
//! .index      i32 offset minus base, i32 position                              (OffsetIndex)
//! .timeindex  i64 timestamp, i32 offset minus base                             (TimeIndex)
//! .txnindex   i16 version, i64 producer id, first, last and last stable offset (AbortedTxn)
//! ```
//!
//! The first two are preallocated with zeros while their segment is active. Their entry count is
//! stored nowhere, so the views end at the last entry that is not all zeros.

use std::iter::FusedIterator;

use nom::combinator::verify;
use nom::number::complete::{be_i16, be_i32, be_i64, be_u32};

use crate::base::{DecodeError, Offset, Position, Timestamp, WireCursor, read_entry};

pub(crate) const OFFSET_ENTRY_BYTES: usize = 8;
pub(crate) const TIME_ENTRY_BYTES: usize = 12;
pub(crate) const TXN_ENTRY_BYTES: usize = 34;

/// An index entry has 31 bits for an offset's distance from the base, and 31 for a position.
pub(crate) const MAX_RELATIVE_OFFSET: i64 = i32::MAX as i64;
pub(crate) const MAX_SEGMENT_BYTES: u64 = i32::MAX as u64;

/// Whether the indexes of the segment at `base` can name `offset`.
#[inline]
pub(crate) fn is_indexable(base: Offset, offset: Offset) -> bool {
    offset.wrapping_sub(base) as u64 <= MAX_RELATIVE_OFFSET as u64
}

/// Which batches get an entry when a broker rebuilds the indexes of a segment.
#[derive(Default)]
pub(crate) struct IndexSpacing {
    interval: u64,
    /// A batch that starts beyond this position gets an entry.
    pub(crate) next_after: Position,
}

impl IndexSpacing {
    /// `interval` is `index.interval.bytes`.
    pub(crate) fn new(interval: u64) -> Self {
        IndexSpacing { interval, next_after: interval }
    }

    #[inline]
    pub(crate) fn is_due(&self, position: Position) -> bool {
        position > self.next_after
    }

    #[inline]
    pub(crate) fn add_entry(&mut self, position: Position) {
        self.next_after = position + self.interval;
    }
}

fn unpadded<const N: usize>(bytes: &[u8]) -> &[[u8; N]] {
    let entries = bytes.as_chunks().0;
    &entries[..entries.iter().rposition(|entry| *entry != [0; N]).map_or(0, |last| last + 1)]
}

/// A view of an `.index` file, without its padding.
#[derive(Clone, Debug)]
pub struct OffsetIndex<'a> {
    entries: &'a [[u8; OFFSET_ENTRY_BYTES]],
    base: Offset,
}

/// A promise that every batch before `position` ends below `offset`.
///
/// Only some writers store an offset of the batch at `position`. Followers and the cleaner of
/// older releases store one from a later batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OffsetIndexEntry {
    /// The absolute offset.
    pub offset: Offset,
    /// Where a batch starts in the segment.
    pub position: Position,
}

impl<'a> OffsetIndex<'a> {
    /// Views the index of the segment whose file name holds `base`.
    pub fn new(bytes: &'a [u8], base: Offset) -> Self {
        OffsetIndex { entries: unpadded(bytes), base }
    }

    /// Entry number `index` of a file, padding or not.
    #[inline]
    pub(crate) fn entry_at(bytes: &[u8], base: Offset, index: usize) -> Option<OffsetIndexEntry> {
        Some(OffsetIndex { entries: &[], base }.read(bytes.as_chunks().0.get(index)?))
    }

    fn read(&self, entry: &[u8; OFFSET_ENTRY_BYTES]) -> OffsetIndexEntry {
        let (delta, position) = read_entry(entry, (be_i32, be_u32));
        OffsetIndexEntry {
            offset: self.base.saturating_add(delta.into()),
            position: position.into(),
        }
    }

    /// The entries in file order.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = OffsetIndexEntry> + use<'a> {
        let index = self.clone();
        self.entries.iter().map(move |entry| index.read(entry))
    }

    /// The entries that point at or after `position`, by binary search.
    pub(crate) fn entries_from(
        &self,
        position: Position,
    ) -> impl Iterator<Item = OffsetIndexEntry> {
        let before = self.entries.partition_point(|entry| self.read(entry).position < position);
        self.entries[before..].iter().map(|entry| self.read(entry))
    }

    /// The last entry at or below `offset`, by binary search. It is only as true as the file.
    pub fn lookup(&self, offset: Offset) -> Option<OffsetIndexEntry> {
        let after = self.entries.partition_point(|entry| self.read(entry).offset <= offset);
        Some(self.read(&self.entries[after.checked_sub(1)?]))
    }
}

/// A view of a `.timeindex` file, without its padding.
#[derive(Clone, Debug)]
pub struct TimeIndex<'a> {
    entries: &'a [[u8; TIME_ENTRY_BYTES]],
    base: Offset,
}

/// A promise that the segment's timestamps first reach `timestamp` in the batch holding `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimeIndexEntry {
    /// The largest timestamp up to `offset`.
    pub timestamp: Timestamp,
    /// The absolute offset.
    pub offset: Offset,
}

impl<'a> TimeIndex<'a> {
    /// Views the time index of the segment whose file name holds `base`.
    pub fn new(bytes: &'a [u8], base: Offset) -> Self {
        // A lone zero entry is no padding: it is timestamp 0 at the base offset.
        let entries = match bytes.len() {
            TIME_ENTRY_BYTES => bytes.as_chunks().0,
            _ => unpadded(bytes),
        };
        TimeIndex { entries, base }
    }

    /// Entry number `index` of a file, padding or not.
    #[inline]
    pub(crate) fn entry_at(bytes: &[u8], base: Offset, index: usize) -> Option<TimeIndexEntry> {
        Some(TimeIndex { entries: &[], base }.read(bytes.as_chunks().0.get(index)?))
    }

    /// The first entry at or above `offset`, by binary search.
    pub(crate) fn first_from(&self, offset: Offset) -> Option<TimeIndexEntry> {
        let before = self.entries.partition_point(|entry| self.read(entry).offset < offset);
        Some(self.read(self.entries.get(before)?))
    }

    fn read(&self, entry: &[u8; TIME_ENTRY_BYTES]) -> TimeIndexEntry {
        let (timestamp, delta) = read_entry(entry, (be_i64, be_i32));
        TimeIndexEntry { timestamp, offset: self.base.saturating_add(delta.into()) }
    }

    /// The entries in file order.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = TimeIndexEntry> + use<'a> {
        let index = self.clone();
        self.entries.iter().map(move |entry| index.read(entry))
    }

    /// The last entry at or below `timestamp`, by binary search. It is only as true as the file.
    pub fn lookup(&self, timestamp: Timestamp) -> Option<TimeIndexEntry> {
        let after = self.entries.partition_point(|entry| self.read(entry).timestamp <= timestamp);
        Some(self.read(&self.entries[after.checked_sub(1)?]))
    }
}

/// An iterator over a `.txnindex` file. It ends after an error.
#[derive(Clone, Debug)]
pub struct TransactionIndex<'a> {
    cursor: WireCursor<'a>,
}

/// A transaction that `read_committed` consumers must skip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AbortedTransaction {
    /// Whose transaction it was.
    pub producer_id: i64,
    /// Its first record, which may lie in an earlier segment.
    pub first_offset: Offset,
    /// Its abort marker.
    pub last_offset: Offset,
    /// The lowest offset that was still undecided after the abort.
    pub last_stable_offset: Offset,
}

impl<'a> TransactionIndex<'a> {
    /// Walks the entries in `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        TransactionIndex { cursor: WireCursor::new(bytes, 0) }
    }

    fn read(&mut self) -> Result<AbortedTransaction, DecodeError> {
        let mut entry = self.cursor.section(TXN_ENTRY_BYTES, "last entry")?;
        let version = verify(be_i16, |&version| version == 0);
        let (_, producer_id, first_offset, last_offset, last_stable_offset) =
            entry.parse("entry version", (version, be_i64, be_i64, be_i64, be_i64))?;
        Ok(AbortedTransaction { producer_id, first_offset, last_offset, last_stable_offset })
    }
}

impl Iterator for TransactionIndex<'_> {
    type Item = Result<AbortedTransaction, DecodeError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.cursor.rest().is_empty() {
            return None;
        }
        Some(self.read().inspect_err(|_| self.cursor = WireCursor::new(&[], 0)))
    }
}

impl FusedIterator for TransactionIndex<'_> {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::DecodeErrorKind;

    #[test]
    fn offset_entries_are_relative_and_end_at_the_padding() {
        let bytes = [
            0, 0, 0, 5, 0, 0, 0x10, 0x01, // offset base + 5 at byte 4097
            0, 0, 1, 0, 0, 0, 0x20, 0x02, // offset base + 256 at byte 8194
            0, 0, 0, 0, 0, 0, 0, 0, // padding
        ];
        let index = OffsetIndex::new(&bytes, 1000);
        let entries: Vec<_> = index.entries().map(|entry| (entry.offset, entry.position)).collect();
        assert_eq!(entries, [(1005, 4097), (1256, 8194)]);
        assert_eq!(index.lookup(1004), None);
        assert_eq!(index.lookup(1255).unwrap().position, 4097);
        assert_eq!(index.lookup(1256).unwrap().position, 8194);
    }

    #[test]
    fn a_zero_time_entry_counts_only_when_it_is_the_whole_file() {
        let entry = TimeIndexEntry { timestamp: 0, offset: 7 };
        assert_eq!(TimeIndex::new(&[0; 12], 7).entries().collect::<Vec<_>>(), [entry]);
        assert_eq!(TimeIndex::new(&[0; 24], 7).entries().len(), 0);
    }

    #[test]
    fn a_cut_transaction_entry_is_the_last_item() {
        let mut bytes = vec![0, 0]; // version
        for field in [9i64, 100, 120, 121] {
            bytes.extend(field.to_be_bytes());
        }
        bytes.extend([0; 10]);
        let items: Vec<_> = TransactionIndex::new(&bytes).collect();
        let whole = AbortedTransaction {
            producer_id: 9,
            first_offset: 100,
            last_offset: 120,
            last_stable_offset: 121,
        };
        assert_eq!(
            items,
            [Ok(whole), Err(DecodeError::new(DecodeErrorKind::Truncated, "last entry", 34))]
        );
    }
}
