//! Tests of a record's content, and the memory of their verdicts.

use std::fmt;

use crate::format::{InternalTopic, Record};

/// The topic of the log that is being read.
#[derive(Clone, Debug, Default)]
pub(super) struct LogTopic {
    pub(super) name: Option<String>,
    pub(super) internal: Option<InternalTopic>,
}

pub(super) trait Predicate: Send + Sync {
    /// False only if none of these encoded records can be kept, which saves walking them.
    fn may_keep_any(&self, _records: &[u8]) -> bool {
        true
    }

    /// If it cannot look into the record, it says why in `doubt`.
    fn keeps(&self, record: &Record<'_>, topic: &LogTopic, doubt: &mut Option<String>) -> bool;
}

/// An embedder's own test.
pub(super) struct Custom<F>(pub(super) F);

impl<F: Fn(&Record<'_>) -> bool + Send + Sync> Predicate for Custom<F> {
    fn keeps(&self, record: &Record<'_>, _: &LogTopic, _: &mut Option<String>) -> bool {
        self.0(record)
    }
}

impl fmt::Debug for dyn Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Predicate")
    }
}

/// The indexes of the records of a batch that were left out, so that none is tested twice. It allocates
/// only if a record past the 64th is left out.
#[derive(Debug, Default)]
pub(super) struct Omitted {
    first: u64,
    rest: Vec<u64>,
}

impl Omitted {
    #[inline]
    pub(super) fn insert(&mut self, place: usize) {
        let word = match (place / 64).checked_sub(1) {
            None => &mut self.first,
            Some(index) => {
                self.rest.resize(self.rest.len().max(index + 1), 0);
                &mut self.rest[index]
            }
        };
        *word |= 1 << (place % 64);
    }

    #[inline]
    pub(super) fn contains(&self, place: usize) -> bool {
        let word = match (place / 64).checked_sub(1) {
            None => self.first,
            Some(index) => self.rest.get(index).copied().unwrap_or(0),
        };
        word >> (place % 64) & 1 == 1
    }
}
