//! What is counted over the batches of one segment.

use super::batch::{BatchFacts, BatchFlags};
use super::row::Row;
use crate::base::{NO_TIMESTAMP, Offset, Position, Timestamp};

/// A segment's totals. A batch is counted by [`add`](Self::add), or in a row by [`add_row`](Self::add_row).
#[derive(Clone, Debug)]
pub(crate) struct Totals {
    pub(crate) batches: u64,
    /// Data records in batches that decode.
    pub(crate) records: u64,
    pub(crate) min_timestamp: Timestamp,
    pub(crate) max_timestamp: Timestamp,
    pub(crate) newest: Newest,
    /// A bit for each message format.
    pub(crate) magics: u8,
    /// A bit for each codec id, of the data batches that decode.
    pub(crate) codecs: u8,
    pub(crate) flags: BatchFlags,
    pub(crate) has_producers: bool,
    /// Batches whose records do not have the offsets that the header gives them.
    pub(crate) odd_batches: u64,
    pub(crate) first_odd_batch: Option<BatchFacts>,
    pub(crate) first_batch: Option<BatchFacts>,
    pub(crate) last_batch: Option<BatchFacts>,
}

/// The first batch that has a segment's largest timestamp.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Newest {
    pub(crate) position: Position,
    pub(crate) last_offset: Offset,
}

impl Default for Totals {
    fn default() -> Self {
        Totals {
            batches: 0,
            records: 0,
            min_timestamp: Timestamp::MAX,
            max_timestamp: NO_TIMESTAMP,
            newest: Newest::default(),
            magics: 0,
            codecs: 0,
            flags: BatchFlags::default(),
            has_producers: false,
            odd_batches: 0,
            first_odd_batch: None,
            first_batch: None,
            last_batch: None,
        }
    }
}

impl Totals {
    pub(super) fn add_row(&mut self, row: &Row) {
        self.batches += row.len() as u64;
        self.records += row.records();
        self.codecs |= 1 << row.last.codec.id();
        self.min_timestamp = self.min_timestamp.min(row.min_timestamp);
        if row.max_timestamp() > self.max_timestamp
            && let Some(newest) = row.reaching_time(row.max_timestamp(), 0).map(|it| row.batch(it))
        {
            self.max_timestamp = newest.max_timestamp;
            self.newest = Newest { position: newest.position, last_offset: newest.last_offset };
        }
        self.flags.add_if(true, row.flags);
        self.has_producers |= row.has_producers;
        self.last_batch = Some(row.last);
    }

    #[inline]
    pub(super) fn add(&mut self, batch: BatchFacts) {
        self.batches += 1;
        if batch.is_data() && !batch.flags.has(BatchFlags::UNDECODABLE) {
            self.records += u64::from(batch.records);
            self.codecs |= 1 << batch.codec.id();
        }
        if batch.first_timestamp != NO_TIMESTAMP {
            self.min_timestamp = self.min_timestamp.min(batch.first_timestamp);
        }
        if batch.max_timestamp > self.max_timestamp {
            self.max_timestamp = batch.max_timestamp;
            self.newest = Newest { position: batch.position, last_offset: batch.last_offset };
        }
        self.magics |= 1 << batch.magic;
        self.flags.add_if(true, batch.flags);
        self.has_producers |= batch.producer_id >= 0;
        if batch.flags.has(BatchFlags::ODD_OFFSETS) {
            self.odd_batches += 1;
            self.first_odd_batch.get_or_insert(batch);
        }
        self.first_batch.get_or_insert(batch);
        self.last_batch = Some(batch);
    }
}
