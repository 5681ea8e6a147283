//! Follows Kafka's recovery of a segment (`LogSegment.recover`), to learn where it would stop.
//!
//! Recovery rebuilds the indexes, and a wrong offset shows only if it gets an entry. So the outcome
//! depends on the topic's index settings, and has to be found while the batches go by.

use super::batch::{BatchFacts, BatchFlags, BatchRole, Flaw, FlawKind};
use super::row::Row;
use super::totals::Totals;
use crate::base::{NO_TIMESTAMP, Offset, Position, Timestamp};
use crate::engine::log::config::IndexSettings;
use crate::format::{IndexSpacing, OFFSET_ENTRY_BYTES, TIME_ENTRY_BYTES, is_indexable};
use crate::io::{DamageCause, UnreadableCause};

/// How far recovery would get.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Recovery {
    /// Why it would stop before the end of the file.
    pub(crate) stop: Option<Stop>,
    /// The first batch before the stop at which an index would be full. The other fields assume it had room.
    pub(crate) index_full_at: Option<Position>,
    /// The bytes that it would have accepted by then, and the data records in them.
    pub(crate) valid_bytes: u64,
    pub(crate) valid_records: u64,
    /// The largest time in them.
    pub(crate) max_timestamp: Timestamp,
    /// The offset that the last of those batches claims to end before.
    pub(crate) next_offset: Option<Offset>,
    /// Whether a search from the last rebuilt index entry finds no batch that reaches the entry.
    pub(crate) loses_its_end: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// Framing or a checksum fails, or a marker does not decode.
    BadBatch,
    /// An offset lies below the base, or too far above it for an index.
    OffsetOutOfRange,
    /// An entry of the offset index or the time index would not rise above the one before.
    IndexGoesBack,
    /// The same in the transaction index.
    AbortGoesBack,
    /// The survey could not judge these bytes.
    NotChecked,
}

#[derive(Default)]
pub(super) struct RecoveryTrial {
    base: Offset,
    settings: IndexSettings,
    /// Set once, when recovery ends.
    outcome: Option<Recovery>,
    indexed: Option<BatchFacts>,
    spacing: IndexSpacing,
    offset_entries: u64,
    time_entries: u64,
    last_time_entry: (Timestamp, Offset),
    last_abort: Option<Offset>,
    index_full_at: Option<Position>,
}

impl RecoveryTrial {
    pub(super) fn new(base: Offset, settings: IndexSettings) -> Self {
        RecoveryTrial {
            base,
            settings,
            spacing: IndexSpacing::new(settings.interval_bytes),
            last_time_entry: (NO_TIMESTAMP, Offset::MIN),
            ..RecoveryTrial::default()
        }
    }

    /// `before` is the totals without `batch`.
    #[inline]
    pub(super) fn add_batch(&mut self, batch: &BatchFacts, before: &Totals) {
        let is_in_range = is_indexable(self.base, batch.last_offset);
        if (self.spacing.is_due(batch.position) || !is_in_range) && self.outcome.is_none() {
            let newest = match batch.max_timestamp > before.max_timestamp {
                true => (batch.max_timestamp, batch.last_offset),
                false => (before.max_timestamp, before.newest.last_offset),
            };
            let result =
                if is_in_range { self.index(batch, newest) } else { Err(Stop::OffsetOutOfRange) };
            if let Err(stop) = result {
                self.end(Some(stop), batch.position, before);
            }
        }
    }

    /// `before` is the totals without `row`.
    pub(super) fn add_row(&mut self, row: &Row, before: &Totals) {
        let first = row.batch(0).first_offset;
        let earlier =
            before.newest.last_offset.max(self.indexed.map_or(Offset::MIN, |it| it.last_offset));
        let is_orderly = is_indexable(self.base, row.last.last_offset)
            && self.last_time_entry.1 <= before.newest.last_offset
            && earlier < first;
        if self.outcome.is_none() && !is_orderly {
            let mut totals = before.clone();
            for batch in (0..row.len()).map(|index| row.batch(index)) {
                self.add_batch(&batch, &totals);
                totals.add(batch);
            }
            return;
        }
        let (mut next, mut newest_at) = (0, 0);
        let mut newest = (before.max_timestamp, before.newest.last_offset);
        while self.outcome.is_none()
            && let Some(index) = row.ending_after(self.spacing.next_after, next)
        {
            let index = index + usize::from(!self.spacing.is_due(row.bytes_at(index).start));
            if index == row.len() {
                break;
            }
            if row.time_at(index) > newest.0 {
                newest_at = row.reaching_time(row.time_at(index), newest_at).unwrap_or(index);
                newest = (row.time_at(index), row.last_offset_at(newest_at));
            }
            let result = self.index(&row.batch(index), newest);
            debug_assert!(result.is_ok(), "the offsets of an orderly row only rise");
            next = index + 1;
        }
    }

    /// `newest` is the largest time up to `batch`, with the last offset of the first batch to have it.
    #[inline]
    fn index(&mut self, batch: &BatchFacts, newest: (Timestamp, Offset)) -> Result<(), Stop> {
        if self.offset_entries >= self.settings.max_bytes / OFFSET_ENTRY_BYTES as u64 {
            self.index_full_at.get_or_insert(batch.position);
        }
        if self.indexed.is_some_and(|indexed| batch.last_offset <= indexed.last_offset) {
            return Err(Stop::IndexGoesBack);
        }
        // The last slot is kept for the closing entry.
        if self.time_entries + 1 >= self.settings.max_bytes / TIME_ENTRY_BYTES as u64 {
            self.index_full_at.get_or_insert(batch.position);
        }
        self.offset_entries += 1;
        self.indexed = Some(*batch);
        self.spacing.add_entry(batch.position);
        self.index_time(newest)
    }

    fn index_time(&mut self, entry @ (timestamp, offset): (Timestamp, Offset)) -> Result<(), Stop> {
        if offset < self.last_time_entry.1 {
            return Err(Stop::IndexGoesBack);
        }
        if timestamp > self.last_time_entry.0 {
            self.time_entries += 1;
            self.last_time_entry = entry;
        }
        Ok(())
    }

    /// `totals` include the marker, since recovery accepts a batch before it opens it.
    pub(super) fn add_marker(&mut self, marker: &BatchFacts, ends_data: bool, totals: &Totals) {
        if marker.flags.has(BatchFlags::UNDECODABLE) && marker.producer_id >= 0 {
            self.end(Some(Stop::BadBatch), marker.bytes().end, totals);
        } else if marker.role == BatchRole::Abort
            && ends_data
            && self
                .last_abort
                .replace(marker.first_offset)
                .is_some_and(|before| before >= marker.first_offset)
        {
            self.end(Some(Stop::AbortGoesBack), marker.position, totals);
        }
    }

    pub(super) fn add_flaw(&mut self, flaw: &Flaw, before: &Totals) {
        let stop = match &flaw.kind {
            // Recovery opens no data batch, and reads any higher magic as 2.
            FlawKind::Undecodable(_) | FlawKind::BadHeader { .. } => return,
            FlawKind::Damage(damage) => match damage.cause {
                DamageCause::WrongMagic { stored: 3..=127 } => return,
                _ => Stop::BadBatch,
            },
            FlawKind::Padding => Stop::BadBatch,
            FlawKind::Unreadable(unreadable) => match unreadable.cause() {
                UnreadableCause::NewerFormat { .. } => Stop::BadBatch,
                _ => Stop::NotChecked,
            },
        };
        self.end(Some(stop), flaw.bytes.start, before);
    }

    pub(super) fn finish(mut self, totals: &Totals, log_size: u64, is_known: bool) -> Recovery {
        self.end((!is_known).then_some(Stop::NotChecked), log_size, totals);
        self.outcome.unwrap_or_default()
    }

    #[cold]
    fn end(&mut self, mut stop: Option<Stop>, valid_bytes: u64, valid: &Totals) {
        if self.outcome.is_some() {
            return;
        }
        if matches!(stop, None | Some(Stop::BadBatch)) {
            stop = self.index_time((valid.max_timestamp, valid.newest.last_offset)).err().or(stop);
        }
        let loses_its_end = self.indexed.zip(valid.last_batch).is_some_and(|(indexed, last)| {
            last.position == indexed.bytes().end
                && last.last_offset.max(indexed.first_offset) < indexed.last_offset
        });
        self.outcome = Some(Recovery {
            stop,
            index_full_at: self.index_full_at,
            valid_bytes,
            valid_records: valid.records,
            max_timestamp: valid.max_timestamp,
            next_offset: valid.last_batch.map(|batch| batch.last_offset.wrapping_add(1)),
            loses_its_end,
        });
    }
}
