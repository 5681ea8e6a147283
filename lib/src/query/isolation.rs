//! What a `read_committed` consumer is spared: aborted transactions, and all from an open one on.
//!
//! The markers in the log decide, so a missing `.txnindex` does not matter. Its entries are taken
//! as well, since they still know an abort whose marker was lost to damage.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::base::Offset;
use crate::codec::Decompressor;
use crate::format::batch::Batch;
use crate::format::control::{ControlRecord, ControlType};
use crate::format::index::AbortedTransaction;
use crate::layout::segment::Segment;
use crate::scan::buffer::Buffer;
use crate::survey::transactions::read_index;

/// The offset ranges of each producer's aborted transactions, in order.
#[derive(Debug, Default)]
pub(super) struct Aborted(HashMap<i64, Vec<RangeInclusive<Offset>>>);

impl Aborted {
    pub(super) fn holds(&self, batch: &Batch<'_>) -> bool {
        let ranges = batch.producer_id().and_then(|id| self.0.get(&id));
        ranges.filter(|_| batch.is_transactional() && !batch.is_control()).is_some_and(|ranges| {
            let next = ranges.partition_point(|range| *range.end() < batch.last_offset());
            ranges.get(next).is_some_and(|range| range.contains(&batch.last_offset()))
        })
    }
}

#[derive(Default)]
pub(super) struct Isolation {
    pub(super) aborted: Aborted,
    /// The first offset of each producer's transaction that no marker has ended.
    open: HashMap<i64, Offset>,
}

impl Isolation {
    /// Follows the transactions through `segments`. What cannot be read, the query itself reports.
    pub(super) fn of(segments: &[Segment]) -> Self {
        let mut isolation = Isolation::default();
        let mut decompressor = Decompressor::new();
        for segment in segments {
            decompressor.set_limits(segment.log.limits());
            let index =
                segment.transaction_index.as_ref().and_then(|file| read_index(file).content.ok());
            let mut indexed = index.unwrap_or_default().into_iter().peekable();
            let Ok(mut scanner) = segment.log.scanner(Buffer::default()) else { continue };
            let mut is_after_damage = false;
            while let Some(entry) = scanner.next_entry() {
                let Some(batch) = entry.intact_batch() else {
                    is_after_damage = true;
                    continue;
                };
                let first = batch.head().known_first_offset();
                while let Some(entry) = indexed.next_if(|entry| entry.last_offset < first) {
                    isolation.add_lost_marker(entry, is_after_damage);
                }
                is_after_damage = false;
                let entry = indexed.next_if(|entry| entry.last_offset == batch.last_offset());
                isolation.add_batch(&batch, entry, &mut decompressor);
            }
            indexed.for_each(|entry| isolation.add_lost_marker(entry, is_after_damage));
        }
        isolation
    }

    fn add_lost_marker(&mut self, entry: AbortedTransaction, is_after_damage: bool) {
        if is_after_damage {
            self.open.remove(&entry.producer_id);
            self.abort(entry.producer_id, entry.first_offset..=entry.last_offset);
        }
    }

    fn add_batch(
        &mut self,
        batch: &Batch<'_>,
        entry: Option<AbortedTransaction>,
        decompressor: &mut Decompressor,
    ) {
        let Some(producer) = batch.producer_id().filter(|_| batch.is_transactional()) else {
            return;
        };
        if !batch.is_control() {
            if batch.record_count() > Some(0) {
                self.open.entry(producer).or_insert(batch.head().known_first_offset());
            }
        } else if let Some(first) =
            self.open.remove(&producer).filter(|_| is_abort(batch, decompressor))
        {
            // If a commit marker was lost, the transaction began later than it seems.
            let indexed =
                entry.filter(|entry| entry.producer_id == producer).map(|entry| entry.first_offset);
            self.abort(producer, indexed.unwrap_or(first).max(first)..=batch.last_offset());
        }
    }

    fn abort(&mut self, producer: i64, offsets: RangeInclusive<Offset>) {
        self.aborted.0.entry(producer).or_default().push(offsets);
    }

    /// The first offset and the producer of the oldest open transaction.
    pub(super) fn first_open(&self) -> Option<(Offset, i64)> {
        self.open.iter().map(|(&producer, &offset)| (offset, producer)).min()
    }
}

fn is_abort(marker: &Batch<'_>, decompressor: &mut Decompressor) -> bool {
    let record = marker.records(decompressor).ok().and_then(|mut records| records.next()?.ok());
    let control = record.and_then(|record| ControlRecord::parse(&record).ok());
    control.is_some_and(|control| control.control_type() == ControlType::ABORT)
}
