//! A segment's files, and seeking in it through indexes that are never taken on trust.

use std::collections::HashMap;

use super::file::KafkaFile;
use super::listing::Listing;
use super::side_files::points_at_its_batch;
use crate::base::{Error, NO_TIMESTAMP, Offset, Position, Timestamp};
use crate::format::{Batch, FileKind, OffsetIndex, OffsetIndexEntry, TimeIndex};
use crate::io::scan::buffer::Buffer;
use crate::io::scan::entry::Entry;
use crate::io::scan::reader::SegmentReader;
use crate::io::scan::scanner::{Place, Scanner};

/// A `.log` file with the indexes beside it.
#[derive(Clone, Debug)]
pub struct Segment {
    pub(crate) log: KafkaFile,
    pub(crate) offset_index: Option<KafkaFile>,
    pub(crate) time_index: Option<KafkaFile>,
    pub(crate) transaction_index: Option<KafkaFile>,
}

impl Segment {
    pub(crate) fn live_in(listing: &Listing) -> Vec<Segment> {
        let by_offset = |kind| -> HashMap<_, _> {
            listing.live(kind).map(|file| (file.offset(), file.clone())).collect()
        };
        let mut offset_indexes = by_offset(FileKind::OffsetIndex);
        let mut time_indexes = by_offset(FileKind::TimeIndex);
        let mut transaction_indexes = by_offset(FileKind::TransactionIndex);
        let segments = listing.live(FileKind::Log).map(|log| Segment {
            log: log.clone(),
            offset_index: offset_indexes.remove(&log.offset()),
            time_index: time_indexes.remove(&log.offset()),
            transaction_index: transaction_indexes.remove(&log.offset()),
        });
        segments.collect()
    }

    /// A file of batches that has no indexes: a copy, a leftover or a KRaft snapshot.
    pub(crate) fn alone(log: &KafkaFile) -> Segment {
        Segment { log: log.clone(), offset_index: None, time_index: None, transaction_index: None }
    }

    /// The `.log` file.
    pub fn log(&self) -> &KafkaFile {
        &self.log
    }

    /// The offset in the file's name. No record of the segment lies below it.
    pub fn base_offset(&self) -> Offset {
        if self.log.kind() == FileKind::Log { self.log.offset().unwrap_or(0) } else { 0 }
    }

    /// A reader at the start.
    pub fn read(&self) -> Result<SegmentReader, Error> {
        Ok(SegmentReader::from_scanner(self.scanner()?))
    }

    /// A reader at the first batch that reaches `offset`, or at damage that may hide it.
    ///
    /// The index is used where the log bears it out. Otherwise the segment is scanned.
    pub fn read_from_offset(&self, offset: Offset) -> Result<SegmentReader, Error> {
        let mut scanner = self.scanner()?;
        self.seek_offset(&mut scanner, offset);
        Ok(SegmentReader::from_scanner(scanner))
    }

    /// A reader at the first batch with a record at or after `timestamp`, or at damage that may
    /// hide it. Later batches can still hold earlier times.
    ///
    /// The indexes are used where the log bears them out. Otherwise the segment is scanned.
    pub fn read_from_time(&self, timestamp: Timestamp) -> Result<SegmentReader, Error> {
        let mut scanner = self.scanner()?;
        self.seek_time(&mut scanner, timestamp);
        Ok(SegmentReader::from_scanner(scanner))
    }

    pub(crate) fn scanner(&self) -> Result<Scanner<'static>, Error> {
        self.log.scanner(Buffer::default())
    }

    pub(crate) fn seek_offset(&self, scanner: &mut Scanner<'_>, offset: Offset) {
        self.seek_index_entry(scanner, offset);
        skip_while(scanner, |batch| batch.last_offset() < offset);
        skip_damage_below(scanner, offset);
    }

    /// Moves to where a broker starts its walk towards `offset`, or to the start.
    pub(crate) fn seek_index_entry(&self, scanner: &mut Scanner<'_>, offset: Offset) {
        let index = load(&self.offset_index);
        let start = OffsetIndex::new(&index, self.base_offset())
            .lookup(offset)
            .filter(|entry| self.first_offset_at(scanner, entry).is_some());
        scanner.seek(Place::at(start.map_or(0, |entry| entry.position)));
    }

    /// The first offset whose lookup in the index lands on a batch at or after `position`.
    pub(crate) fn first_indexed_from(&self, position: Position) -> Option<Offset> {
        /// How many entries are tried. After inserted or removed bytes, every later entry misses its batch.
        const MAX_TRIES: usize = 8;
        let mut scanner = self.scanner().ok()?;
        let index = load(&self.offset_index);
        let index = OffsetIndex::new(&index, self.base_offset());
        let mut entries =
            index.entries().filter(|entry| entry.position >= position).take(MAX_TRIES);
        Some(entries.find(|entry| self.first_offset_at(&mut scanner, entry).is_some())?.offset)
    }

    pub(crate) fn seek_time(&self, scanner: &mut Scanner<'_>, timestamp: Timestamp) {
        let bytes = load(&self.time_index);
        let index = TimeIndex::new(&bytes, self.base_offset());
        let is_ordered =
            index.entries().is_sorted_by(|a, b| a.timestamp < b.timestamp && a.offset <= b.offset);
        let borne_out = is_ordered && index.lookup(timestamp.saturating_sub(1)).is_some_and(|entry| {
            self.seek_offset(scanner, entry.offset);
            matches!(scanner.next_entry(), Some(Entry::Batch(batch)) if batch.max_timestamp() == Some(entry.timestamp))
        });
        if !borne_out {
            scanner.seek(Place::at(0));
        }
        skip_while(scanner, |batch| batch.max_timestamp().unwrap_or(NO_TIMESTAMP) < timestamp);
    }

    /// A position from which on every offset is above `offset`, if the index proves one.
    pub(crate) fn position_after(
        &self,
        scanner: &mut Scanner<'_>,
        offset: Offset,
    ) -> Option<Position> {
        let index = load(&self.offset_index);
        // The first entry above `offset` may name the very batch that holds it.
        let entry = OffsetIndex::new(&index, self.base_offset())
            .entries()
            .filter(|entry| entry.offset > offset)
            .nth(1)?;
        (self.first_offset_at(scanner, &entry)? > offset).then_some(entry.position)
    }

    /// Whether the last entries of both indexes describe this file, whose batches end before `end`.
    /// Batches that were cut out of it, or off it, upset at least one of them.
    pub(crate) fn fits_its_indexes(&self, end: Offset) -> bool {
        let (offsets, times) = (load(&self.offset_index), load(&self.time_index));
        let last_time = TimeIndex::new(&times, self.base_offset()).entries().last();
        if last_time.is_some_and(|entry| entry.offset >= end) {
            return false;
        }
        let Some(last) = OffsetIndex::new(&offsets, self.base_offset()).entries().last() else {
            return true;
        };
        last.offset < end && points_at_its_batch(&last, &self.log)
    }

    /// The first offset of the batch that `entry` points at, if that batch bears the entry out.
    fn first_offset_at(
        &self,
        scanner: &mut Scanner<'_>,
        entry: &OffsetIndexEntry,
    ) -> Option<Offset> {
        scanner.seek(Place::at(entry.position.min(self.log.size())));
        let Entry::Batch(batch) = scanner.next_entry()? else { return None };
        Some(batch.head().known_first_offset())
            .filter(|first| (self.base_offset()..=entry.offset).contains(first))
    }
}

/// The bytes of an index. One that cannot be read counts as empty, which only costs a scan.
fn load(index: &Option<KafkaFile>) -> Vec<u8> {
    index.as_ref().and_then(|file| file.read().ok()).unwrap_or_default()
}

/// Leaves the scanner before the first entry that is not a batch to be skipped.
fn skip_while(scanner: &mut Scanner<'_>, is_before: impl Fn(&Batch<'_>) -> bool) {
    loop {
        let place = scanner.place();
        match scanner.next_entry() {
            Some(Entry::Batch(batch)) if is_before(&batch) => {}
            _ => return scanner.seek(place),
        }
    }
}

/// Passes over damage after which the log is still at or below `offset`.
fn skip_damage_below(scanner: &mut Scanner<'_>, offset: Offset) {
    loop {
        let place = scanner.place();
        match scanner.next_entry() {
            Some(Entry::Damage(damage))
                if damage.facts.offset_after.is_some_and(|after| after <= offset) => {}
            _ => return scanner.seek(place),
        }
        skip_while(scanner, |batch| batch.last_offset() < offset);
    }
}
