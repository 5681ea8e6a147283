//! What a `read_committed` consumer is spared: aborted transactions, and all from an open one on.
//!
//! The markers in the log decide, so a missing `.txnindex` does not matter. Its entries are taken
//! as well, since they still know an abort whose marker was lost to damage.

use std::collections::HashMap;
use std::ops::{ControlFlow, RangeInclusive};
use std::sync::{Arc, OnceLock};

use crate::base::{Offset, Position};
use crate::engine::log::read_index;
use crate::format::{AbortedTransaction, Batch, ControlRecord, ControlType, Decompressor};
use crate::io::{Buffer, Place, Segment};

/// The offset ranges of each producer's aborted transactions, in order.
#[derive(Debug, Default)]
pub(super) struct Aborted(HashMap<i64, Vec<RangeInclusive<Offset>>>);

impl Aborted {
    pub(super) fn holds(&self, batch: &Batch<'_>) -> bool {
        let ranges = batch.producer_id().and_then(|id| self.0.get(&id));
        ranges.filter(|_| is_transactional_data(batch)).is_some_and(|ranges| {
            let next = ranges.partition_point(|range| *range.end() < batch.last_offset());
            ranges.get(next).is_some_and(|range| range.contains(&batch.last_offset()))
        })
    }
}

/// How the transactions end that have records in one stretch of a segment.
///
/// Nothing is read until a transactional batch is asked about, and then only from the start of the
/// stretch to the last marker that it needs.
#[derive(Debug)]
pub(super) struct Outcomes {
    log: Arc<[Segment]>,
    /// The place in `log` of the segment with the stretch.
    segment: usize,
    start: Place,
    end: Position,
    isolation: OnceLock<Isolation>,
}

impl Outcomes {
    pub(super) fn new(log: &Arc<[Segment]>, segment: usize, start: Place, end: Position) -> Self {
        Outcomes { log: Arc::clone(log), segment, start, end, isolation: OnceLock::new() }
    }

    #[inline]
    pub(super) fn is_aborted(&self, batch: &Batch<'_>) -> bool {
        is_transactional_data(batch) && self.isolation().aborted.holds(batch)
    }

    #[inline]
    pub(super) fn is_open(&self, batch: &Batch<'_>) -> bool {
        if !is_transactional_data(batch) {
            return false;
        }
        let first = batch.producer_id().and_then(|id| self.isolation().open.get(&id));
        first.is_some_and(|&first| first <= batch.last_offset())
    }

    fn isolation(&self) -> &Isolation {
        self.isolation
            .get_or_init(|| Isolation::of_stretch(&self.log[self.segment..], self.start, self.end))
    }
}

#[inline]
fn is_transactional_data(batch: &Batch<'_>) -> bool {
    batch.is_transactional() && !batch.is_control()
}

#[derive(Debug, Default)]
pub(super) struct Isolation {
    pub(super) aborted: Aborted,
    /// The first offset of each producer's transaction that no marker has ended.
    open: HashMap<i64, Offset>,
}

impl Isolation {
    /// Follows the transactions through `segments`. What cannot be read, the query itself reports.
    pub(super) fn of(segments: &[Segment]) -> Self {
        let mut isolation = Isolation::default();
        for segment in segments {
            let _ = isolation.follow(segment, Place::default(), |_, _| false);
        }
        isolation
    }

    /// Follows the first of `segments` from `start` to `end`, and then the log until the
    /// transactions that are open there have ended.
    fn of_stretch(segments: &[Segment], start: Place, end: Position) -> Self {
        let mut isolation = Isolation::default();
        let mut awaited: Option<Vec<(i64, Offset)>> = None;
        for (index, segment) in segments.iter().enumerate() {
            let (start, end) = if index == 0 { (start, end) } else { (Place::default(), 0) };
            let flow = isolation.follow(segment, start, |Isolation { open, .. }, position| {
                if position < end {
                    return false;
                }
                let awaited = awaited.get_or_insert_with(|| open.clone().into_iter().collect());
                while awaited.pop_if(|(id, first)| open.get(id) != Some(first)).is_some() {}
                awaited.is_empty()
            });
            if flow.is_break() {
                break;
            }
        }
        isolation
    }

    /// Follows `segment` from `start`, unless `is_done` says to stop before the batch at a position.
    fn follow(
        &mut self,
        segment: &Segment,
        start: Place,
        mut is_done: impl FnMut(&Isolation, Position) -> bool,
    ) -> ControlFlow<()> {
        let index =
            segment.transaction_index.as_ref().and_then(|file| read_index(file).content.ok());
        let mut indexed = index.unwrap_or_default().into_iter().peekable();
        let Ok(mut scanner) = segment.log.scanner(Buffer::default()) else {
            indexed.for_each(|entry| self.add_lost_marker(entry, true));
            return ControlFlow::Continue(());
        };
        scanner.seek(start);
        let mut decompressor = Decompressor::new();
        decompressor.set_limits(segment.log.limits());
        let mut is_after_damage = false;
        while let Some(entry) = scanner.next_entry() {
            let Some(batch) = entry.intact_batch() else {
                is_after_damage = true;
                continue;
            };
            let first = batch.head().known_first_offset();
            while let Some(entry) = indexed.next_if(|entry| entry.last_offset < first) {
                self.add_lost_marker(entry, is_after_damage);
            }
            if is_done(self, batch.position()) {
                return ControlFlow::Break(());
            }
            is_after_damage = false;
            let entry = indexed.next_if(|entry| entry.last_offset == batch.last_offset());
            self.add_batch(&batch, entry, &mut decompressor);
        }
        indexed.for_each(|entry| self.add_lost_marker(entry, is_after_damage));
        ControlFlow::Continue(())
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
