//! A copy of a partition reduced to digests of offset ranges. `compare` and manifests share it.
//!
//! A range's digest is the sum of its batches' digests, so ranges can be joined without the data.

pub(crate) mod align;
mod builder;
pub(crate) mod cursor;
mod hashed;
pub(crate) mod log;
pub(crate) mod manifest;
mod riding;
mod take;

pub(crate) use self::align::{Mismatch, MismatchKind, mismatches};
pub(crate) use self::cursor::SpanCursor;
pub(crate) use self::log::DigestedLog;
pub use self::manifest::tells_of_a_partition;
pub(crate) use self::manifest::{
    AfterStart, DirIdentity, FileContent, ListedAlarm, ListedDir, ListedFile, ListedPartition,
    Manifest, inside,
};
pub(crate) use self::riding::{DigestRider, Taken};
pub(crate) use self::take::take_fingerprints;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use twox_hash::XxHash3_64;

use crate::base::{Offset, OffsetSet, Offsets, Position, Uuid};
use crate::engine::finding::{Finding, Impact};
use crate::format::{Batch, Version, frame};

/// What stands for the leader epoch of a batch that has none.
pub(crate) const NO_EPOCH: i32 = -1;
/// How many bytes a range holds on average. The manifest format fixes it.
const RANGE_BYTES: u64 = 256 << 10;

#[derive(Clone, Debug, Default)]
pub(crate) struct Fingerprint {
    pub(crate) topic_id: Option<Uuid>,
    /// The lowest offset that the files account for, and the one after the highest.
    pub(crate) start: Offset,
    pub(crate) end: Offset,
    pub(crate) high_watermark: Option<Offset>,
    pub(crate) log_start: Option<Offset>,
    /// Where the cleaner would go on. A partition that it never visited has none.
    pub(crate) first_dirty: Option<Offset>,
    /// `None` when nothing at hand tells.
    pub(crate) is_compacted: Option<bool>,
    /// Whether only some segments were asked for.
    pub(crate) is_partial: bool,
    /// The leader epochs of the batches, in the log's order.
    pub(crate) epochs: Vec<EpochSpan>,
    /// The rows of `leader-epoch-checkpoint`: an epoch and its first offset.
    pub(crate) checkpoint: Vec<(i32, Offset)>,
    /// Rising, and without overlap.
    pub(crate) spans: Vec<Span>,
    pub(crate) faults: Vec<DigestFault>,
    pub(crate) faulty_files: HashSet<PathBuf>,
    /// All offsets that `faults` hide.
    pub(crate) hidden: OffsetSet,
    /// The offsets that `faults` suggest are lost, and do not prove to be.
    pub(crate) likely_lost: OffsetSet,
    /// The bytes whose batches the spans leave out, because their offsets cannot be right: the
    /// position at which each range ends, by where it begins.
    pub(crate) misplaced: BTreeMap<Location, Position>,
    pub(crate) batches: u64,
    pub(crate) records: u64,
}

/// One batch, or several that follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) first: Offset,
    pub(crate) last: Offset,
    pub(crate) batches: u64,
    pub(crate) digest: u64,
    /// Where the first batch lies. A manifest does not say.
    pub(crate) at: Location,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Location {
    pub(crate) segment: usize,
    pub(crate) position: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EpochSpan {
    pub(crate) epoch: i32,
    pub(crate) first: Offset,
    pub(crate) last: Offset,
}

/// A fault of the log, as far as a manifest can hold it.
#[derive(Clone, Debug)]
pub(crate) struct DigestFault {
    /// The offsets that the copy cannot vouch for. At the end of a log they have no upper bound.
    pub(crate) hidden: Offsets,
    pub(crate) impact: Impact,
    pub(crate) is_misnumbering: bool,
    pub(crate) finding: Finding,
}

impl Fingerprint {
    /// The epoch of the batch that holds `offset`, or else of the next one.
    pub(crate) fn epoch_at(&self, offset: Offset) -> Option<i32> {
        let run = self.epochs.get(self.epochs.partition_point(|run| run.last < offset))?;
        Some(run.epoch).filter(|&epoch| epoch != NO_EPOCH && offset >= self.start)
    }

    /// Whether both are sound, and have the same batches and the same epochs.
    pub(crate) fn is_twin_of(&self, other: &Fingerprint) -> bool {
        let content = |span: &Span| (span.first, span.last, span.batches, span.digest);
        self.faults.is_empty()
            && other.faults.is_empty()
            && (self.start, self.end) == (other.start, other.end)
            && (&self.epochs, &self.checkpoint) == (&other.epochs, &other.checkpoint)
            && self.spans.iter().map(content).eq(other.spans.iter().map(content))
    }

    /// Whether a fault hides any of `offsets`.
    pub(crate) fn hides(&self, offsets: &Offsets) -> bool {
        self.hidden.overlaps(offsets)
    }

    fn is_misplaced(&self, at: Location) -> bool {
        let before = self.misplaced.range(..=at).next_back();
        before.is_some_and(|(start, &end)| start.segment == at.segment && at.position < end)
    }

    fn add_fault(&mut self, fault: DigestFault) {
        self.hidden.insert(fault.hidden.clone());
        if let (Impact::Likely, Some(offsets)) = (fault.impact, fault.finding.offsets()) {
            self.likely_lost.insert(offsets);
        }
        self.faulty_files.insert(fault.finding.path().to_owned());
        self.faults.push(fault);
    }
}

/// Hashes a batch. The leader epoch is left out, so that a wrong epoch can be told from different data.
#[inline(always)]
pub(crate) fn digest(batch: &Batch<'_>) -> u64 {
    let head = batch.head();
    let from = if head.version == Version::V2 { frame::MAGIC_AT } else { frame::PREFIX_BYTES };
    let seed = head.known_first_offset() as u64;
    // The seed goes in afterwards, since XXH3 derives a new secret from it for each long input.
    let content = XxHash3_64::oneshot(&batch.as_bytes()[from..]);
    XxHash3_64::oneshot(&(u128::from(seed) << 64 | u128::from(content)).to_be_bytes())
}

/// Whether a range ends with this batch. Every copy that holds the batch decides alike.
#[inline]
fn ends_a_range(last_offset: Offset, size: u64) -> bool {
    XxHash3_64::oneshot(&last_offset.to_be_bytes()) % RANGE_BYTES < size
}
