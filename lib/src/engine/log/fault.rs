//! What can be wrong with a log, as typed values. `wording.rs` makes findings of them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::survey::batch::FlawKind;
use crate::base::{Offset, Offsets, Position};
use crate::engine::finding::{Impact, Loss, Residue};
use crate::io::DamageFacts;

/// A fault's place in [`LogModel::faults`](super::LogModel).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FaultId(pub(crate) usize);

#[derive(Clone, Debug)]
pub(crate) struct LogFault {
    pub(crate) kind: LogFaultKind,
    pub(crate) impact: Impact,
    /// The file or directory at fault.
    pub(crate) path: PathBuf,
    /// The segment of the model that it lies in or after.
    pub(crate) segment: Option<usize>,
    /// Where in that segment. A gap has no width, and `None` is after the last batch.
    pub(crate) bytes: Option<Range<Position>>,
    /// The offsets that a consumer cannot read as they were written, as closely as is known.
    pub(crate) loss: Option<Loss>,
    /// All offsets between its sound neighbours. At the end of a log there is no upper bound.
    pub(crate) hole: Option<Offsets>,
}

#[derive(Clone, Debug)]
pub(crate) enum LogFaultKind {
    /// The file could not be opened, or was given up part of the way.
    Unread,
    /// Bytes that are no sound batch. The number is their place among the segment's flaws.
    Flaw(usize, FlawKind),
    /// Zeros after the last batch that stand for no offsets.
    ZeroTail,
    /// Batches whose base offset is wrong.
    Misnumbered {
        stored: Offsets,
        batches: u64,
        correction: Option<i64>,
    },
    /// The segment runs on into the offsets of the next.
    Overlap,
    /// The segment begins below the offset in its name.
    BelowName,
    /// Offsets that no batch holds, with the evidence that one did.
    Gap(GapShape, Vec<GapEvidence>),
    /// The first segments are gone, and no broker deleted them.
    LostStart,
    /// The directory has no `.log` at all.
    NoSegment {
        was_flushed: bool,
    },
    /// The high watermark lies beyond the log's end.
    CommittedBeyondEnd,
    WrongEpoch {
        stored: i32,
        batches: u64,
        objection: EpochObjection,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GapShape {
    InsideSegment,
    EndOfSegment,
    WholeSegments,
}

/// A file which shows that offsets in a gap once held records.
#[derive(Clone, Debug)]
pub(crate) struct GapEvidence {
    pub(crate) path: PathBuf,
    pub(crate) sign: GapSign,
    /// Whether compaction cannot be the reason.
    pub(crate) proves: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GapSign {
    /// One of the segment's own indexes has an entry for this offset.
    IndexEntry(Offset),
    IndexWithoutLog,
    /// The broker had flushed the log up to before this offset.
    Flushed(Offset),
    MetadataLog,
    /// The segment is in tiered storage, which takes no compacted topic.
    Uploaded,
    /// A producer snapshot remembers a batch that ends at this offset.
    RememberedBatch(Offset),
    /// A producer snapshot was taken where the gap begins, as it is when a segment rolls.
    SnapshotAtRoll,
    KeylessRecords,
    NotSetToCompact,
}

/// What speaks against a batch's leader epoch.
#[derive(Clone, Copy, Debug)]
pub(crate) enum EpochObjection {
    HigherBefore(i32),
    LowerAfter(i32),
    Negative,
    Checkpoint(i32),
}

impl LogFault {
    pub(super) fn new(kind: LogFaultKind, impact: Impact, path: &Path) -> Self {
        let path = path.to_owned();
        LogFault { kind, impact, path, segment: None, bytes: None, loss: None, hole: None }
    }

    pub(crate) fn offsets(&self) -> Option<Offsets> {
        Some(self.loss.as_ref()?.offsets.clone())
    }

    /// Whether it is about offsets that no batch holds.
    pub(crate) fn is_gap(&self) -> bool {
        matches!(
            self.kind,
            LogFaultKind::Gap(..) | LogFaultKind::LostStart | LogFaultKind::NoSegment { .. }
        )
    }

    pub(crate) fn is_lost_start(&self) -> bool {
        matches!(self.kind, LogFaultKind::LostStart)
    }

    /// Whether its records can all be read, though not at their true offsets.
    pub(crate) fn is_misplacement(&self) -> bool {
        matches!(
            self.kind,
            LogFaultKind::Misnumbered { .. } | LogFaultKind::Overlap | LogFaultKind::BelowName
        )
    }

    pub(crate) fn damage(&self) -> Option<&DamageFacts> {
        match &self.kind {
            LogFaultKind::Flaw(_, FlawKind::Damage(damage)) => Some(damage),
            _ => None,
        }
    }

    pub(crate) fn is_only_misframed(&self) -> bool {
        self.damage().is_some_and(|damage| damage.cause.is_only_framing())
    }

    /// Whether a reader of the whole log may miss committed records because of this fault.
    pub(crate) fn may_hide_records(&self) -> bool {
        match self.impact {
            Impact::Harmless | Impact::Residue(Residue::Uncommitted) => false,
            _ => !self.is_misplacement() && !matches!(self.kind, LogFaultKind::WrongEpoch { .. }),
        }
    }

    /// The offsets that it casts doubt on: its hole, or else its loss.
    pub(crate) fn doubtful_offsets(&self) -> Option<Offsets> {
        self.hole.clone().filter(|hole| !hole.is_empty()).or_else(|| self.offsets())
    }
}

/// A batch whose epoch is not the one that `leader-epoch-checkpoint` gives it, where the file is
/// likelier to be wrong.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EpochMismatch {
    pub(crate) offset: Offset,
    pub(crate) stored: i32,
    pub(crate) recorded: i32,
    /// Whether a crash may have lost the file's newest rows.
    pub(crate) may_be_unflushed: bool,
}
