//! What consumers would lose, or be served, if a copy became the leader.

use std::fmt;
use std::ops::RangeInclusive;

use crate::base::{Offset, Offsets};
use crate::engine::finding::words;

/// One consequence of electing a copy. It displays as the words after "electing it would".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ElectionCost {
    pub(super) kind: CostKind,
    pub(super) offsets: Offsets,
}

/// What would happen to the offsets of an [`ElectionCost`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CostKind {
    /// They are lost, and were or may have been committed.
    Lost,
    /// Some of them are lost.
    PartlyLost,
    /// They are lost, and were never committed.
    UncommittedLost,
    /// What an earlier leader wrote there is lost.
    OlderHistoryLost,
    /// What a later leader wrote there is lost.
    NewerHistoryLost,
    /// Other records are served than were written.
    AlteredRecords,
    /// They are served with a wrong leader epoch.
    WrongEpoch,
    /// Keys that were deleted are served again.
    DeletedKeys,
    /// A transaction is served with the wrong outcome.
    WrongOutcome,
}

impl ElectionCost {
    /// What would happen.
    pub fn kind(&self) -> CostKind {
        self.kind
    }

    /// The offsets that it would happen to.
    pub fn offsets(&self) -> RangeInclusive<Offset> {
        self.offsets.clone()
    }
}

impl fmt::Display for ElectionCost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            CostKind::Lost => "lose",
            CostKind::PartlyLost => "lose some of",
            CostKind::UncommittedLost => "lose uncommitted",
            CostKind::OlderHistoryLost => "lose the older history's",
            CostKind::NewerHistoryLost => "lose the newer history's",
            CostKind::AlteredRecords => "serve altered records at",
            CostKind::WrongEpoch => "serve a wrong leader epoch at",
            CostKind::DeletedKeys => "serve deleted keys from",
            CostKind::WrongOutcome => "serve the wrong outcome of a transaction at",
        };
        write!(f, "{what} {}", words::offsets(&self.offsets))
    }
}
