//! The facts about one segment.

use std::ops::Range;

use super::aborts::AbortFacts;
use super::batch::{BatchFacts, BatchFlags, BatchRole, FlawKind};
use super::broker_reads::BrokerReads;
use super::index_audit::{IndexFacts, IndexMismatchKind};
use super::producers::SnapshotFacts;
use super::recovery::Recovery;
use super::stretches::Stretch;
use super::totals::Totals;
use crate::base::{Error, Offset, Offsets, Position};
use crate::format::{FileKind, FileState};
use crate::io::{DamageFacts, KafkaFile, Segment};

/// What a file of batches is to a broker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SegmentRole {
    Live,
    Swap,
    KraftSnapshot,
    /// A copy or a leftover, which no other file says anything about.
    Alone,
}

impl SegmentRole {
    pub(super) fn of(file: &KafkaFile) -> Self {
        match (file.kind(), file.state()) {
            (FileKind::Log, FileState::Live) => SegmentRole::Live,
            (FileKind::Log, FileState::Swap) => SegmentRole::Swap,
            (FileKind::KraftSnapshot, FileState::Live) => SegmentRole::KraftSnapshot,
            _ => SegmentRole::Alone,
        }
    }

    /// The offsets inside a KRaft snapshot are not the log's.
    pub(crate) fn has_log_offsets(self) -> bool {
        self != SegmentRole::KraftSnapshot
    }
}

#[derive(Debug)]
pub(crate) struct SegmentFacts {
    pub(crate) segment: Segment,
    pub(crate) role: SegmentRole,
    pub(crate) is_scanned: bool,
    /// Why the file could not be opened.
    pub(crate) failure: Option<Error>,
    pub(crate) stretches: Vec<Stretch>,
    pub(crate) flaws: Vec<SegmentFlaw>,
    /// The runs of leader epochs. Every batch is in one, even a batch without an epoch.
    pub(crate) runs: Vec<EpochRun>,
    pub(crate) totals: Totals,
    pub(crate) offset_index: Option<IndexFacts>,
    pub(crate) time_index: Option<IndexFacts>,
    pub(crate) aborts: AbortFacts,
    pub(crate) snapshots: Vec<SnapshotFacts>,
    pub(crate) recovery: Recovery,
    pub(crate) reads: BrokerReads,
}

/// A flaw, with the intact batches around it in its segment.
#[derive(Debug)]
pub(crate) struct SegmentFlaw {
    pub(crate) bytes: Range<Position>,
    pub(crate) kind: FlawKind,
    pub(crate) before: Option<BatchFacts>,
    /// The next batch, or the flawed batch itself if its header is sound.
    pub(crate) after: Option<BatchFacts>,
    pub(crate) records_before: u64,
}

/// Neighbouring batches of one leader epoch. A flawed batch is a run of its own.
#[derive(Clone, Debug)]
pub(crate) struct EpochRun {
    pub(crate) epoch: i32,
    pub(crate) first: Extent,
    pub(crate) last: Extent,
    pub(crate) batches: u64,
}

/// Where a batch lies, in its file and in its log.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub(crate) bytes: Range<Position>,
    pub(crate) offsets: Offsets,
}

impl SegmentFlaw {
    pub(crate) fn damage(&self) -> Option<&DamageFacts> {
        match &self.kind {
            FlawKind::Damage(damage) => Some(damage),
            _ => None,
        }
    }

    /// The flawed batch, when it still counts as one because its header is sound.
    pub(crate) fn own_batch(&self) -> Option<BatchFacts> {
        self.after.filter(|batch| batch.position == self.bytes.start)
    }
}

impl SegmentFacts {
    pub(crate) fn log(&self) -> &KafkaFile {
        &self.segment.log
    }

    pub(crate) fn base(&self) -> Offset {
        self.segment.base_offset()
    }

    /// How many bytes at the end are preallocated zeros.
    pub(crate) fn padding(&self) -> u64 {
        let padding = self.flaws.last().filter(|it| matches!(it.kind, FlawKind::Padding));
        padding.map_or(0, |it| it.bytes.end - it.bytes.start)
    }

    /// Whether some batch bears a mark that only the cleaner leaves.
    pub(crate) fn has_cleaned_batches(&self) -> bool {
        self.totals.flags.has(BatchFlags::CLEANED)
    }

    /// The runs of the batches that have a leader epoch.
    pub(crate) fn epochs(&self) -> impl DoubleEndedIterator<Item = &EpochRun> + Clone {
        self.runs.iter().filter(|run| run.epoch != -1)
    }

    /// The offset index and the time index, where they exist.
    pub(crate) fn indexes(&self) -> impl Iterator<Item = &IndexFacts> {
        [&self.offset_index, &self.time_index].into_iter().flatten()
    }

    /// The last offset that its finished indexes name beyond its last batch, in entries that fit otherwise.
    pub(crate) fn indexed_beyond(&self) -> Option<Offset> {
        let closed = self.indexes().filter(|index| !index.is_padded());
        let mismatches = closed.flat_map(|index| &index.mismatches);
        let beyond = mismatches.filter(|mismatch| mismatch.kind == IndexMismatchKind::BeyondLog);
        beyond.map(|mismatch| mismatch.last_offset).max()
    }

    /// Whether it is a KRaft snapshot that ends before its footer.
    pub(crate) fn lacks_footer(&self) -> bool {
        // The preview in Kafka 2.8 wrote neither header nor footer.
        self.role == SegmentRole::KraftSnapshot
            && self.totals.first_batch.is_none_or(|batch| batch.role == BatchRole::SnapshotHeader)
            && self.totals.last_batch.is_none_or(|batch| batch.role != BatchRole::SnapshotFooter)
    }

    /// Whether the facts describe the whole file.
    pub(crate) fn is_known(&self) -> bool {
        self.is_scanned && self.failure.is_none()
    }
}
