//! Follows transactions along a log, as a broker does (Kafka's `ProducerAppendInfo`).

use std::collections::HashMap;

use super::batch::{BatchFacts, BatchRole};
use super::producers::SnapshotFacts;
use super::row::Row;
use crate::base::{NO_TIMESTAMP, Offset, Timestamp};
use crate::format::ProducerState;

/// The producer's last marker in the partition before a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Previous {
    Marker {
        time: Timestamp,
        is_commit: bool,
    },
    /// It has never written one here.
    Never,
    /// One may lie in a gap, or before the start of the log.
    Unknown,
}

#[derive(Debug, Default)]
pub(crate) struct TransactionTracker {
    running: HashMap<i64, Running>,
    /// Every producer that has ended a transaction stays here, so an entry is kept small.
    markers: HashMap<i64, LastMarkers>,
    next_offset: Option<Offset>,
    /// How many times offsets have jumped. A marker may have been lost in any of the gaps.
    gaps: u64,
}

#[derive(Clone, Copy, Debug)]
struct Running {
    open: OpenTransaction,
    /// The first offset of its data after the last gap, and the count of gaps by then.
    unbroken_from: (Offset, u64),
    last_data: Offset,
    /// False if the cleaner has removed all of the transaction's records and left an empty batch. That batch
    /// opens a transaction for a broker, and holds nothing back from a reader.
    has_records: bool,
}

/// A transaction without a marker, as a broker's recovery has it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unfinished {
    pub(crate) producer_id: i64,
    pub(crate) first: Offset,
    pub(crate) last_data: Offset,
    pub(crate) first_timestamp: Option<Timestamp>,
    pub(crate) has_records: bool,
}

#[derive(Clone, Copy, Debug)]
struct LastMarkers {
    any: Offset,
    any_time: Timestamp,
    commit: Offset,
}

const NEVER: Offset = Offset::MIN;

#[derive(Clone, Copy, Debug)]
pub(crate) struct OpenTransaction {
    pub(crate) producer_id: i64,
    pub(crate) producer_epoch: i16,
    pub(crate) first_offset: Offset,
    pub(crate) first_timestamp: Option<Timestamp>,
    pub(crate) last_timestamp: Option<Timestamp>,
    pub(crate) previous: Previous,
    /// Whether offsets jump after its last data, so that its marker may have been lost.
    pub(crate) is_before_a_gap: bool,
}

impl OpenTransaction {
    /// As a snapshot has it, which knows only the time of the producer's last batch.
    fn remembered(state: &ProducerState) -> Self {
        let time = Some(state.timestamp).filter(|&timestamp| timestamp != NO_TIMESTAMP);
        OpenTransaction {
            producer_id: state.producer_id,
            producer_epoch: state.producer_epoch,
            first_offset: state.transaction_first_offset,
            first_timestamp: time,
            last_timestamp: time,
            previous: Previous::Unknown,
            is_before_a_gap: false,
        }
    }
}

/// A transaction that has records in the log.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TransactionSpan {
    pub(crate) first: Offset,
    /// `None` while it is open.
    pub(crate) marker: Option<Offset>,
    pub(crate) is_aborted: bool,
    /// Where its data went on after the last gap inside it. A marker may have been lost there.
    pub(crate) resumed_at: Option<Offset>,
    /// Whether offsets jump after its last data.
    pub(crate) ends_in_a_gap: bool,
}

/// What the log knew of a producer when its marker came.
pub(crate) struct TransactionEnd {
    pub(crate) ended: Option<TransactionSpan>,
    pub(super) last_commit: Option<Offset>,
}

impl TransactionEnd {
    /// The first offset of data that certainly belongs to the transaction.
    pub(super) fn certain_first(&self) -> Option<Offset> {
        let ended = self.ended.filter(|ended| !ended.ends_in_a_gap)?;
        Some(ended.resumed_at.unwrap_or(ended.first))
    }
}

impl TransactionTracker {
    /// Whether no batch so far was part of a transaction.
    pub(crate) fn is_empty(&self) -> bool {
        self.running.is_empty() && self.markers.is_empty()
    }

    /// Takes in a batch. If it is a marker, says what it ends.
    #[inline]
    pub(crate) fn add_batch(&mut self, batch: &BatchFacts) -> Option<TransactionEnd> {
        self.gaps += u64::from(self.next_offset.is_some_and(|next| next != batch.first_offset));
        self.next_offset = Some(batch.last_offset.wrapping_add(1));
        match batch.role {
            BatchRole::TransactionalData => self.add_data(batch),
            BatchRole::Commit | BatchRole::Abort | BatchRole::UnknownMarker => {
                return Some(self.add_marker(batch));
            }
            _ => {}
        }
        None
    }

    pub(super) fn add_row(&mut self, row: &Row) {
        self.next_offset = Some(row.last.last_offset.wrapping_add(1));
    }

    /// The offset after the last batch.
    pub(crate) fn next_offset(&self) -> Option<Offset> {
        self.next_offset
    }

    fn add_data(&mut self, batch: &BatchFacts) {
        let begun = Running {
            open: OpenTransaction {
                producer_id: batch.producer_id,
                producer_epoch: batch.producer_epoch,
                first_offset: batch.first_offset,
                first_timestamp: batch.first_time(),
                last_timestamp: batch.last_time(),
                previous: Previous::Unknown,
                is_before_a_gap: false,
            },
            unbroken_from: (batch.first_offset, self.gaps),
            last_data: batch.last_offset,
            has_records: false,
        };
        let running = self.running.entry(batch.producer_id).or_insert(begun);
        running.open.producer_epoch = batch.producer_epoch;
        running.open.last_timestamp = batch.last_time();
        running.last_data = batch.last_offset;
        running.has_records |= batch.records > 0;
        if running.unbroken_from.1 != self.gaps {
            running.unbroken_from = begun.unbroken_from;
        }
    }

    fn add_marker(&mut self, marker: &BatchFacts) -> TransactionEnd {
        // A marker that the cleaner has emptied ends nothing. No transaction is open then, unless
        // this replica fetched it too late.
        if marker.records == 0 && self.running(marker.producer_id).is_some() {
            return TransactionEnd { ended: None, last_commit: None };
        }
        let running = self.running.remove(&marker.producer_id).filter(|it| it.has_records);
        let ended = running.map(|running| TransactionSpan {
            marker: Some(marker.last_offset),
            is_aborted: marker.role == BatchRole::Abort,
            ..self.span_of(&running)
        });
        let none = LastMarkers { any: NEVER, any_time: NO_TIMESTAMP, commit: NEVER };
        let last = self.markers.entry(marker.producer_id).or_insert(none);
        let last_commit = Some(last.commit).filter(|&offset| offset != NEVER);
        (last.any, last.any_time) = (marker.last_offset, marker.max_timestamp);
        if marker.role == BatchRole::Commit {
            last.commit = marker.last_offset;
        }
        TransactionEnd { ended, last_commit }
    }

    /// Takes note of a marker that damage hides.
    pub(crate) fn forget(&mut self, producer_id: i64) {
        self.running.remove(&producer_id);
    }

    /// The transaction of `producer_id` that no marker has ended so far.
    pub(crate) fn running(&self, producer_id: i64) -> Option<TransactionSpan> {
        Some(self.span_of(self.running.get(&producer_id).filter(|it| it.has_records)?))
    }

    /// All those transactions, with their producers, in no order.
    pub(crate) fn all_running(&self) -> impl Iterator<Item = (i64, TransactionSpan)> {
        self.with_records().map(|(&id, running)| (id, self.span_of(running)))
    }

    fn with_records(&self) -> impl Iterator<Item = (&i64, &Running)> {
        self.running.iter().filter(|(_, running)| running.has_records)
    }

    /// The producer's transaction without a marker, even if the cleaner has removed its records.
    pub(crate) fn unfinished(&self, producer_id: i64) -> Option<Unfinished> {
        let &Running { open, last_data, has_records, .. } = self.running.get(&producer_id)?;
        let (first, first_timestamp) = (open.first_offset, open.first_timestamp);
        Some(Unfinished { producer_id, first, last_data, first_timestamp, has_records })
    }

    /// All those transactions, in no order.
    pub(crate) fn all_unfinished(&self) -> impl Iterator<Item = Unfinished> {
        self.running.keys().filter_map(|&id| self.unfinished(id))
    }

    /// Takes note of a transaction that a snapshot has open. It may have begun before what was seen.
    pub(crate) fn remember(&mut self, state: &ProducerState) {
        let first = state.transaction_first_offset;
        let running = self.running.entry(state.producer_id).or_insert(Running {
            open: OpenTransaction { first_timestamp: None, ..OpenTransaction::remembered(state) },
            unbroken_from: (first, self.gaps),
            last_data: state.last_offset.max(first),
            has_records: true,
        });
        running.open.first_offset = running.open.first_offset.min(first);
    }

    /// The producer's last marker so far, with its offset.
    pub(crate) fn last_marker(&self, producer_id: i64) -> Option<(Offset, Previous)> {
        let last = self.markers.get(&producer_id)?;
        let is_commit = last.commit == last.any;
        Some((last.any, Previous::Marker { time: last.any_time, is_commit }))
    }

    fn span_of(&self, running: &Running) -> TransactionSpan {
        let (first, (unbroken_from, gaps_by_then)) =
            (running.open.first_offset, running.unbroken_from);
        TransactionSpan {
            first,
            marker: None,
            is_aborted: false,
            resumed_at: (unbroken_from != first).then_some(unbroken_from),
            ends_in_a_gap: gaps_by_then != self.gaps,
        }
    }

    fn at_the_end(&self, running: &Running) -> OpenTransaction {
        let marker = self.last_marker(running.open.producer_id);
        let previous = marker.map_or(Previous::Unknown, |(_, previous)| previous);
        let is_before_a_gap = running.unbroken_from.1 != self.gaps;
        OpenTransaction { previous, is_before_a_gap, ..running.open }
    }

    /// The open transactions by first offset, as a broker rebuilds them from `snapshot` and the log after it.
    /// Only the snapshot knows one whose data has expired.
    pub(crate) fn open(&self, snapshot: Option<&SnapshotFacts>) -> Vec<OpenTransaction> {
        let snapshot_offset = snapshot.map_or(0, SnapshotFacts::offset);
        let begun_since = self.with_records().filter(|(_, it)| it.last_data >= snapshot_offset);
        let mut open: HashMap<_, _> =
            begun_since.map(|(&id, it)| (id, self.at_the_end(it))).collect();
        for state in snapshot.iter().flat_map(|it| &it.in_transaction) {
            if self.markers.get(&state.producer_id).is_none_or(|last| last.any < snapshot_offset) {
                let in_log = self.running.get(&state.producer_id).filter(|it| it.has_records);
                let known =
                    in_log.map_or(OpenTransaction::remembered(state), |it| self.at_the_end(it));
                let first_offset = state.transaction_first_offset;
                open.insert(state.producer_id, OpenTransaction { first_offset, ..known });
            }
        }
        let mut open: Vec<_> = open.into_values().collect();
        open.sort_by_key(|transaction| (transaction.first_offset, transaction.producer_id));
        open
    }
}
