//! One way in which copies differ.

use crate::base::{Offset, Offsets};
use crate::engine::finding::Committed;

/// How many offsets a difference lists, when they are scattered over its range.
const MAX_LISTED: usize = 12;

#[derive(Clone, Debug)]
pub(super) struct Difference {
    pub(super) cause: DifferenceKind,
    pub(super) offsets: Offsets,
    pub(super) is_exact: bool,
    /// The copy at fault, or just one side when nobody is blamed.
    pub(super) odd: usize,
    pub(super) others: Vec<usize>,
    pub(super) blame: Blame,
    /// The records concerned, where they are scattered over the range.
    pub(super) scattered: Scattered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum DifferenceKind {
    Content,
    Epoch,
    /// The odd copy's batch does not decode.
    Undecodable,
    /// A batch could not be decoded within the limits, or by this build.
    NotDecoded {
        is_too_large: bool,
    },
    /// The odd copy's files changed between two readings.
    Changed,
    Missing,
    /// Compaction would explain it, but nothing shows that the topic is compacted.
    PerhapsMissing,
    TombstoneLost,
    /// The odd copy is behind, and the tombstones are gone from what it has yet to fetch.
    TombstoneAhead,
    MarkerLost,
    /// The histories fork, and the odd copy holds the older one, which may have been committed.
    Fork(Committed),
    /// The same records are stored in other bytes.
    Rewritten,
    Compacted,
    /// A manifest's digests differ, and only the files can tell why.
    FilesNeeded,
    Edge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Blame {
    Certain,
    /// The odd copy is at fault, unless more copies agree with it than with the other.
    Likely,
    /// The odd copy is at fault if more copies agree with the other. If fewer do, the other lacks records.
    Possible,
    /// The side with fewer copies is at fault.
    Minority,
    Nobody,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Scattered {
    pub(super) count: u64,
    /// The lowest offsets.
    pub(super) listed: Vec<Offset>,
    highest: Offset,
}

impl Difference {
    pub(super) fn new(cause: DifferenceKind, offsets: Offsets, [odd, other]: [usize; 2]) -> Self {
        let (blame, scattered) = (cause.blame(), Scattered::default());
        Difference { cause, offsets, is_exact: true, odd, others: vec![other], blame, scattered }
    }

    pub(super) fn first(&self) -> Offset {
        *self.offsets.start()
    }

    pub(super) fn is_between(&self, one: usize, other: usize) -> bool {
        (self.odd == one && self.others.contains(&other))
            || (self.odd == other && self.others.contains(&one))
    }

    pub(super) fn sides(&self) -> impl Iterator<Item = usize> {
        [self.odd].into_iter().chain(self.others.iter().copied())
    }

    pub(super) fn blames(&self, member: usize) -> bool {
        self.odd == member && self.blame != Blame::Nobody
    }
}

impl DifferenceKind {
    /// What two copies alone can tell of the blame, as a rule.
    fn blame(self) -> Blame {
        use DifferenceKind::*;
        match self {
            Undecodable | Missing | PerhapsMissing | Fork(_) => Blame::Certain,
            TombstoneLost | TombstoneAhead | MarkerLost => Blame::Likely,
            Content | Epoch | NotDecoded { .. } | Rewritten => Blame::Minority,
            Changed | Compacted | FilesNeeded | Edge => Blame::Nobody,
        }
    }

    /// Whether the copies are proven to serve different committed data.
    pub(super) fn is_divergence(self) -> bool {
        use DifferenceKind::*;
        matches!(
            self,
            Content | Epoch | Missing | TombstoneLost | MarkerLost | Fork(Committed::Yes)
        )
    }

    /// Whether the copies may serve different committed data, with no proof either way.
    pub(super) fn is_doubt(self) -> bool {
        use DifferenceKind::*;
        matches!(
            self,
            NotDecoded { .. } | Changed | PerhapsMissing | FilesNeeded | Fork(Committed::Unknown)
        )
    }

    pub(super) fn is_fork(self) -> bool {
        matches!(self, DifferenceKind::Fork(_))
    }

    pub(super) fn is_harmful(self) -> bool {
        self.is_divergence() || self.is_doubt() || self == DifferenceKind::Undecodable
    }
}

impl Scattered {
    /// Takes offsets in any order.
    pub(super) fn add(&mut self, offset: Offset) {
        self.count += 1;
        self.highest = self.highest.max(offset);
        self.listed.insert(self.listed.partition_point(|&listed| listed < offset), offset);
        self.listed.truncate(MAX_LISTED);
    }

    /// It must have an offset.
    pub(super) fn into_difference(self, cause: DifferenceKind, sides: [usize; 2]) -> Difference {
        let offsets = self.listed[0]..=self.highest;
        let is_exact = offsets.end().abs_diff(*offsets.start()) + 1 == self.count;
        Difference { is_exact, scattered: self, ..Difference::new(cause, offsets, sides) }
    }
}
