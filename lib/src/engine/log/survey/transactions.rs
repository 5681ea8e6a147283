//! Follows transactions along a partition, and holds each segment's `.txnindex` against them.

use std::collections::HashMap;

use super::batch::{BatchFacts, BatchRole};
use super::{Parsed, Unusable};
use crate::base::{DecodeError, DecodeErrorKind, NO_TIMESTAMP, Offset, Position, Timestamp};
use crate::engine::cluster::Previous;
use crate::format::{AbortedTransaction, ProducerState, TXN_ENTRY_BYTES, TransactionIndex};
use crate::io::KafkaFile;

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

/// What the log knew of a producer when its marker came.
pub(super) struct TransactionEnd {
    pub(super) was_open: bool,
    /// The first offset of data that certainly belongs to the transaction.
    first_offset: Option<Offset>,
    last_commit: Option<Offset>,
}

impl TransactionTracker {
    /// Whether no batch so far was part of a transaction.
    pub(crate) fn is_empty(&self) -> bool {
        self.running.is_empty() && self.markers.is_empty()
    }

    /// Takes in a batch. If it is a marker, says what it ends.
    #[inline]
    pub(super) fn add_batch(&mut self, batch: &BatchFacts) -> Option<TransactionEnd> {
        self.gaps += u64::from(self.next_offset.is_some_and(|next| next != batch.first_offset));
        self.next_offset = Some(batch.last_offset.wrapping_add(1));
        match batch.role {
            // The cleaner leaves an emptied batch behind when all of its transaction is gone.
            BatchRole::TransactionalData if batch.records > 0 => self.add_data(batch),
            BatchRole::Commit | BatchRole::Abort | BatchRole::UnknownMarker => {
                return Some(self.add_marker(batch));
            }
            _ => {}
        }
        None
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
        };
        let running = self.running.entry(batch.producer_id).or_insert(begun);
        running.open.producer_epoch = batch.producer_epoch;
        running.open.last_timestamp = batch.last_time();
        running.last_data = batch.last_offset;
        if running.unbroken_from.1 != self.gaps {
            running.unbroken_from = begun.unbroken_from;
        }
    }

    fn add_marker(&mut self, marker: &BatchFacts) -> TransactionEnd {
        let running = self.running.remove(&marker.producer_id);
        let unbroken_from =
            running.map(|it| it.unbroken_from).filter(|&(_, gaps)| gaps == self.gaps);
        let last = self.markers.entry(marker.producer_id).or_insert(LastMarkers {
            any: NEVER,
            any_time: NO_TIMESTAMP,
            commit: NEVER,
        });
        let ending = TransactionEnd {
            was_open: running.is_some(),
            first_offset: unbroken_from.map(|(offset, _)| offset),
            last_commit: Some(last.commit).filter(|&offset| offset != NEVER),
        };
        (last.any, last.any_time) = (marker.last_offset, marker.max_timestamp);
        if marker.role == BatchRole::Commit {
            last.commit = marker.last_offset;
        }
        ending
    }

    fn at_the_end(&self, running: &Running) -> OpenTransaction {
        let previous = match self.markers.get(&running.open.producer_id) {
            Some(last) => {
                Previous::Marker { time: last.any_time, is_commit: last.commit == last.any }
            }
            None => Previous::Unknown,
        };
        let is_before_a_gap = running.unbroken_from.1 != self.gaps;
        OpenTransaction { previous, is_before_a_gap, ..running.open }
    }

    /// The open transactions by first offset, as a broker rebuilds them from a snapshot taken at
    /// `snapshot_offset` and the log after it. Only the snapshot knows one whose data has expired.
    pub(crate) fn open(
        &self,
        snapshot_offset: Offset,
        in_snapshot: &[ProducerState],
    ) -> Vec<OpenTransaction> {
        let begun_since = self.running.iter().filter(|(_, it)| it.last_data >= snapshot_offset);
        let mut open: HashMap<_, _> =
            begun_since.map(|(&id, it)| (id, self.at_the_end(it))).collect();
        for state in in_snapshot {
            if self.markers.get(&state.producer_id).is_none_or(|last| last.any < snapshot_offset) {
                let in_log = self.running.get(&state.producer_id).map(|it| self.at_the_end(it));
                let time = Some(state.timestamp).filter(|&timestamp| timestamp != NO_TIMESTAMP);
                let first_offset = state.transaction_first_offset;
                let remembered = OpenTransaction {
                    producer_id: state.producer_id,
                    producer_epoch: state.producer_epoch,
                    first_offset,
                    first_timestamp: time,
                    last_timestamp: time,
                    previous: Previous::Unknown,
                    is_before_a_gap: false,
                };
                open.insert(
                    state.producer_id,
                    OpenTransaction { first_offset, ..in_log.unwrap_or(remembered) },
                );
            }
        }
        let mut open: Vec<_> = open.into_values().collect();
        open.sort_by_key(|transaction| (transaction.first_offset, transaction.producer_id));
        open
    }
}

/// A segment's aborts, as its `.txnindex` and its batches tell them.
#[derive(Debug, Default)]
pub(crate) struct AbortFacts {
    pub(crate) index: Option<Parsed<Vec<AbortedTransaction>>>,
    /// Aborted transactions with data in the log and no entry.
    pub(crate) unindexed: Vec<Unindexed>,
    /// By number, the entries that name no abort marker of their producer.
    pub(crate) without_marker: Vec<usize>,
    /// By number, the entries that leave out aborted data or take in committed data.
    pub(crate) misplaced: Vec<usize>,
    pub(crate) objection: Option<Objection>,
}

/// What a broker's own test of a `.txnindex` would find first. It looks at nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Objection {
    UnknownVersion,
    BelowBase,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Unindexed {
    pub(crate) producer_id: i64,
    pub(crate) first_offset: Offset,
    pub(crate) marker_offset: Offset,
    pub(crate) marker_position: Position,
}

pub(super) struct AbortAudit {
    facts: AbortFacts,
    is_matched: Vec<bool>,
}

impl AbortAudit {
    pub(super) fn load(file: Option<&KafkaFile>) -> Self {
        let mut objection = None;
        let index = file.map(|file| {
            Parsed::read(file, |bytes| {
                objection = first_objection(file, bytes);
                parse_index(file, bytes)
            })
        });
        let facts = AbortFacts { index, objection, ..AbortFacts::default() };
        AbortAudit { is_matched: vec![false; facts.entries().len()], facts }
    }

    pub(super) fn add_marker(&mut self, marker: &BatchFacts, ending: TransactionEnd) {
        if marker.role == BatchRole::Commit {
            return;
        }
        let entries = self.facts.entries();
        let found =
            entries.binary_search_by_key(&marker.last_offset, |entry| entry.last_offset).ok();
        match found.filter(|&index| entries[index].producer_id == marker.producer_id) {
            Some(index) => {
                let first = entries[index].first_offset;
                self.is_matched[index] = true;
                if ending.first_offset.is_some_and(|data| data < first)
                    || ending.last_commit >= Some(first)
                {
                    self.facts.misplaced.push(index);
                }
            }
            None if marker.role == BatchRole::Abort => {
                self.facts.unindexed.extend(ending.first_offset.map(|first_offset| Unindexed {
                    producer_id: marker.producer_id,
                    first_offset,
                    marker_offset: marker.last_offset,
                    marker_position: marker.position,
                }));
            }
            None => {}
        }
    }

    pub(super) fn finish(mut self, log_is_known: bool) -> AbortFacts {
        if log_is_known {
            self.facts.without_marker =
                (0..self.is_matched.len()).filter(|&index| !self.is_matched[index]).collect();
        }
        self.facts
    }
}

impl AbortFacts {
    /// The entries of a well-formed index, which rise by their marker's offset.
    pub(crate) fn entries(&self) -> &[AbortedTransaction] {
        self.index.as_ref().and_then(Parsed::get).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn is_unusable(&self) -> Option<(&KafkaFile, &Unusable)> {
        let index = self.index.as_ref()?;
        Some((&index.file, index.content.as_ref().err()?))
    }
}

fn first_objection(file: &KafkaFile, bytes: &[u8]) -> Option<Objection> {
    let whole_entries = &bytes[..bytes.len() - bytes.len() % TXN_ENTRY_BYTES];
    TransactionIndex::new(whole_entries).find_map(|entry| match entry {
        Ok(entry) => (Some(entry.last_offset) < file.offset()).then_some(Objection::BelowBase),
        Err(_) => Some(Objection::UnknownVersion),
    })
}

/// Reads a `.txnindex`, and refuses entries that no log could bear out.
pub(crate) fn read_index(file: &KafkaFile) -> Parsed<Vec<AbortedTransaction>> {
    Parsed::read(file, |bytes| parse_index(file, bytes))
}

fn parse_index(file: &KafkaFile, bytes: &[u8]) -> Result<Vec<AbortedTransaction>, DecodeError> {
    let mut lowest_marker = file.offset().unwrap_or(0);
    let positions = (0..).step_by(TXN_ENTRY_BYTES);
    let entries = TransactionIndex::new(bytes).zip(positions).map(|(entry, position)| {
        let entry = entry?;
        let field = match entry {
            _ if entry.last_offset < lowest_marker => "last offset (too low for its place)",
            _ if !(0..entry.last_offset).contains(&entry.first_offset) => "first offset",
            _ if entry.last_stable_offset < 0 => "last stable offset",
            _ => {
                lowest_marker = entry.last_offset.saturating_add(1);
                return Ok(entry);
            }
        };
        Err(DecodeError::new(DecodeErrorKind::Invalid, field, position))
    });
    entries.collect()
}
