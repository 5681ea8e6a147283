//! One partition directory while it is being loaded. Each step of a start works on it.

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::ops::RangeBounds;
use std::path::{Path, PathBuf};

use super::conditions::Conditions;
use super::obstacle::{Obstacle, ObstacleCause, Start};
use super::outcome::{FileAction, FileChange, Load};
use super::release::Rules;
use super::removal::Removal;
use super::segment::{IndexState, LoadedSegment};
use crate::base::{DecodeError, DecodeErrorKind, Offset};
use crate::engine::log::{
    Checkpointed, LogModel, Parsed, PartitionFacts, SegmentFacts, SegmentRole, Unusable,
    is_finished_swap,
};
use crate::format::{FileKind, FileState, PartitionName};
use crate::io::KafkaFile;

pub(super) struct Loader<'c, 'f> {
    pub(super) name: &'c PartitionName,
    pub(super) model: &'f LogModel<'f>,
    pub(super) facts: &'f PartitionFacts<'f>,
    pub(super) conditions: &'c Conditions<'c>,
    pub(super) rows: Checkpointed,
    /// The producer snapshots on disk, and whether each can be loaded.
    pub(super) snapshots: BTreeMap<Offset, bool>,
    /// The base of the first segment that was recovered because of a crash.
    pub(super) recovered_from: Option<Offset>,
    pub(super) out: Load<'f>,
}

impl<'c, 'f> Loader<'c, 'f> {
    pub(super) fn new(
        name: &'c PartitionName,
        model: &'f LogModel<'f>,
        conditions: &'c Conditions<'c>,
    ) -> Self {
        let facts = model.facts;
        let rows = match name.is_metadata_log() {
            true => Checkpointed::default(),
            false => conditions.root.rows_of(&name.topic, name.number),
        };
        Loader {
            name,
            model,
            facts,
            conditions,
            rows,
            snapshots: snapshots_on_disk(facts),
            recovered_from: None,
            out: Load::default(),
        }
    }

    /// Whether the start skips recovery, as after a clean shutdown. The metadata log is always recovered.
    pub(super) fn is_clean(&self) -> bool {
        self.conditions.has_clean_marker && !self.name.is_metadata_log()
    }

    pub(super) fn rules(&self) -> &Rules {
        &self.conditions.software.rules
    }

    pub(super) fn checkpointed_start(&self) -> Offset {
        self.rows.log_start.unwrap_or(0)
    }

    pub(super) fn part(&self, facts: &'f SegmentFacts) -> LoadedSegment<'f> {
        let live = &self.facts.segments;
        let next = live.partition_point(|other| other.base() <= facts.base());
        let has_index = self.conditions.has_indexes && facts.segment.offset_index.is_some();
        LoadedSegment {
            facts,
            model: self.model.segment(facts).expect("a start keeps only what the model has"),
            base: facts.base(),
            bytes: 0..facts.log().size(),
            records: facts.totals.records,
            indexes: if has_index { IndexState::Trusted } else { IndexState::Missing },
            ceiling: live.get(next).map(SegmentFacts::base),
            written_end: self.model.durability.known_end(),
            true_stretches: Default::default(),
        }
    }

    pub(super) fn read_epoch_checkpoint(&mut self) {
        // A number that does not parse escapes as a runtime exception, not as an I/O error.
        let file = &self.facts.epoch_checkpoint;
        self.read(file, ObstacleCause::EpochCheckpoint, DecodeError::is_bad_value);
    }

    /// Notes a file of another owner, which the broker may be unable to write, unless it runs as root.
    /// Permissions are not surveyed, so the outcome is unknown.
    pub(super) fn look_at_owners(&mut self) {
        let root = self.conditions.root;
        let is_written =
            |file: &&KafkaFile| file.offset().is_some() && file.kind() != FileKind::KraftSnapshot;
        let foreign = self.facts.files_of_others(root).find(is_written);
        if let Some(file) = foreign
            && root.owner() != Some(0)
        {
            self.cannot_tell(ObstacleCause::OtherOwner, file.path());
        }
    }

    pub(super) fn read_topic_id(&mut self) {
        self.read(&self.facts.metadata, ObstacleCause::PartitionMetadata, |error| {
            error.is_bad_value() || error.kind() == DecodeErrorKind::Truncated
        });
    }

    pub(super) fn read<T>(
        &mut self,
        file: &Option<Parsed<T>>,
        cause: ObstacleCause,
        aborts: impl Fn(&DecodeError) -> bool,
    ) {
        let Some(Parsed { file, content: Err(why) }) = file else { return };
        let (start, cause) = match why {
            Unusable::Unreadable(_) => (Start::Unknown, ObstacleCause::Unreadable),
            Unusable::Malformed(_) if !self.rules().survives_bad_partition_files => {
                (Start::Abort, cause)
            }
            Unusable::Malformed(error) if aborts(error) => (Start::Abort, cause),
            Unusable::Malformed(_) => (Start::Offline, cause),
        };
        self.add_obstacle(Obstacle::new(start, cause, file.path()));
    }

    pub(super) fn delete(&mut self, parts: impl RangeBounds<usize>, removal: &mut Removal) {
        for part in self.out.segments.drain(parts).collect::<Vec<_>>() {
            removal.add(part.offsets_from(part.bytes.start), part.records);
            removal.segments += 1;
            self.snapshots.remove(&part.base);
            // A split leaves its first piece under the old name.
            if part.bytes.start == 0 {
                self.change(&live_path(part.facts), FileAction::Delete);
            }
        }
    }

    pub(super) fn abort(&mut self, cause: ObstacleCause, path: &Path) {
        self.add_obstacle(Obstacle::abort(cause, path));
    }

    pub(super) fn cannot_tell(&mut self, cause: ObstacleCause, path: &Path) {
        self.add_obstacle(Obstacle::new(Start::Unknown, cause, path));
    }

    /// Notes an obstacle, unless an earlier step met the same one.
    pub(super) fn add_obstacle(&mut self, mut obstacle: Obstacle) {
        // The metadata log has no log dir to take offline.
        if self.name.is_metadata_log() && obstacle.start == Start::Offline {
            obstacle.start = Start::Abort;
        }
        let is_same = |other: &Obstacle| {
            other.path == obstacle.path
                && discriminant(&other.cause) == discriminant(&obstacle.cause)
        };
        if !self.out.obstacles.iter().rev().take(64).any(is_same) {
            self.out.obstacles.push(obstacle);
        }
    }

    pub(super) fn change(&mut self, path: &Path, action: FileAction) {
        self.out.changes.push(FileChange::new(path, action));
    }
}

/// The name that a segment has once any `.swap` suffix is dropped.
pub(super) fn live_path(segment: &SegmentFacts) -> PathBuf {
    let path = segment.log().path();
    if segment.log().state() == FileState::Swap { path.with_extension("") } else { path.to_owned() }
}

fn snapshots_on_disk(facts: &PartitionFacts<'_>) -> BTreeMap<Offset, bool> {
    let all =
        facts.segments.iter().flat_map(|segment| &segment.snapshots).chain(&facts.lone_snapshots);
    let verdicts = all.filter_map(|facts| {
        let is_corrupt = matches!(facts.snapshot.content, Err(Unusable::Malformed(_)));
        Some((facts.file().offset()?, !is_corrupt))
    });
    verdicts.collect()
}

pub(super) fn finished_swaps<'f>(facts: &'f PartitionFacts<'_>) -> Vec<&'f SegmentFacts> {
    let swaps = facts.others.iter().filter(|other| other.role == SegmentRole::Swap);
    swaps.filter(|swap| is_finished_swap(swap.log(), &facts.listing)).collect()
}
