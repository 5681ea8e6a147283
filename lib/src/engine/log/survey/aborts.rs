//! Holds each segment's `.txnindex` against the transactions in its log.

use super::batch::{BatchFacts, BatchRole};
use super::transactions::TransactionEnd;
use crate::base::{DecodeError, DecodeErrorKind, Offset, Position};
use crate::engine::log::parsed::Parsed;
use crate::format::{AbortedTransaction, TXN_ENTRY_BYTES, TransactionIndex};
use crate::io::KafkaFile;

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

/// The first error that a broker's sanity check of a `.txnindex` would find. It checks only these two.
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
                if ending.certain_first().is_some_and(|data| data < first)
                    || ending.last_commit.is_some_and(|commit| commit >= first)
                {
                    self.facts.misplaced.push(index);
                }
            }
            None if marker.role == BatchRole::Abort => {
                self.facts.unindexed.extend(ending.certain_first().map(|first_offset| Unindexed {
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
}

fn first_objection(file: &KafkaFile, bytes: &[u8]) -> Option<Objection> {
    let whole_entries = &bytes[..bytes.len() - bytes.len() % TXN_ENTRY_BYTES];
    TransactionIndex::new(whole_entries).find_map(|entry| match entry {
        Ok(entry) => (file.offset().is_some_and(|base| entry.last_offset < base))
            .then_some(Objection::BelowBase),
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
