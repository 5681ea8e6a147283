//! The loading of one partition directory (Kafka's `UnifiedLog.create` and `LogLoader`).

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::ops::RangeBounds;
use std::path::{Path, PathBuf};

use super::obstacle::{Obstacle, ObstacleCause};
use super::release::Rules;
use super::removal::{Reason, Removal};
use super::segment::{IndexState, LoadedSegment};
use super::{
    Conditions, FileAction, FileChange, Load, Start, epochs, producer_state, temporary_files,
};
use crate::base::{DecodeError, DecodeErrorKind, Offset, Position};
use crate::engine::log::{
    Checkpointed, LogModel, Objection, Parsed, PartitionFacts, SegmentFacts, Stop, Unusable,
};
use crate::format::{
    FileKind, FileState, MAX_SEGMENT_BYTES, PartitionName, PartitionState, is_indexable,
};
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

/// How the recovery of one segment ends.
enum Recovered {
    Whole,
    /// The segment is to be truncated at this position, with this many records left.
    Cut(Position, u64),
    /// An index refused an entry. What follows depends on the caller.
    Refused,
    /// It was replaced by several, and the step starts over.
    Split,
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
            snapshots: producer_state::on_disk(facts),
            recovered_from: None,
            out: Load::default(),
        }
    }

    pub(super) fn load(&mut self) {
        self.read_epoch_checkpoint();
        self.look_at_owners();
        self.out.segments = self.facts.segments.iter().map(|segment| self.part(segment)).collect();
        temporary_files::resolve(self);
        while !self.open_segments() {}
        temporary_files::recover_swaps(self);
        if self.name.state != PartitionState::Delete {
            while !self.is_clean() && !self.recover_unflushed() {}
            self.find_the_end();
        }
        let first_base = self.out.segments.first().map_or(0, |part| part.base);
        self.out.start_offset = first_base.max(self.checkpointed_start());
        self.out.epochs = epochs::after_loading(self);
        producer_state::finish(self);
        self.read_topic_id();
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

    fn read_epoch_checkpoint(&mut self) {
        // A number that does not parse escapes as a runtime exception, not as an I/O error.
        let file = &self.facts.epoch_checkpoint;
        self.read(file, ObstacleCause::EpochCheckpoint, DecodeError::is_bad_value);
    }

    /// Notes a file of another owner, which the broker may be unable to write, unless it runs as root.
    /// Permissions are not surveyed, so the outcome is unknown.
    fn look_at_owners(&mut self) {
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

    fn read_topic_id(&mut self) {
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

    /// Opens the segments, and recovers those with no index. Returns `false` after a split: call it again.
    pub(super) fn open_segments(&mut self) -> bool {
        for index in 0..self.out.segments.len() {
            let LoadedSegment { facts, indexes, .. } = self.out.segments[index];
            let log = facts.log().path();
            if !facts.is_known() {
                self.cannot_tell(ObstacleCause::Unreadable, log);
            } else if facts.log().size() > MAX_SEGMENT_BYTES {
                self.abort(ObstacleCause::SegmentTooLarge, log);
            }
            match (indexes, facts.aborts.objection) {
                (IndexState::Trusted, Some(Objection::UnknownVersion)) => {
                    let index = log.with_extension("txnindex");
                    self.abort(ObstacleCause::TransactionIndexVersion, &index);
                    continue;
                }
                (IndexState::Missing, _) | (IndexState::Trusted, Some(Objection::BelowBase)) => {}
                _ => continue,
            }
            match self.recover(index) {
                Recovered::Whole => {}
                Recovered::Cut(..) if temporary_files::awaits_a_swap(self, facts) => {}
                // Later segments stay, so this leaves a hole.
                Recovered::Cut(position, records) => {
                    let mut removal = Removal::new(Reason::Rebuild, log).at(position);
                    self.cut(index, position, records, &mut removal);
                    self.out.removals.push(removal);
                }
                Recovered::Refused => self.abort_at(facts, ObstacleCause::OffsetsGoBack),
                Recovered::Split => return false,
            }
        }
        true
    }

    /// Recovers from the recovery point on, until a segment loses bytes.
    /// After a split, returns `false`: call it again.
    fn recover_unflushed(&mut self) -> bool {
        let ceilings = self.out.segments.iter().skip(1).map(|next| Some(next.base));
        let flushed = ceilings.take_while(|&ceiling| !self.rows.is_unflushed(ceiling)).count();
        self.recovered_from = self.out.segments.get(flushed).map(|part| part.base);
        for index in flushed..self.out.segments.len() {
            let facts = self.out.segments[index].facts;
            let (reason, position, records) = match self.recover(index) {
                Recovered::Whole => continue,
                Recovered::Cut(position, records) => (Reason::Recovery, position, records),
                Recovered::Refused => (Reason::RecoveryRefused, 0, 0),
                Recovered::Split => return false,
            };
            let mut removal =
                Removal::new(reason, facts.log().path()).at(facts.recovery.valid_bytes);
            self.cut(index, position, records, &mut removal);
            self.delete(index + 1.., &mut removal);
            self.out.removals.push(removal);
            break;
        }
        true
    }

    fn recover(&mut self, index: usize) -> Recovered {
        let LoadedSegment { facts, base, indexes, .. } = self.out.segments[index];
        producer_state::rebuild(self, self.checkpointed_start(), base);
        self.out.scanned_bytes += self.out.segments[index].len().saturating_sub(facts.padding());
        if let IndexState::Rebuilt(end) = indexes {
            self.snapshots.insert(end, true);
            return Recovered::Whole;
        }
        let recovery = facts.recovery;
        // After a failure the model goes on as if it had been mended.
        let next_offset = match recovery.stop {
            None | Some(Stop::BadBatch) => recovery.next_offset.unwrap_or(base),
            Some(_) => self.out.segments[index].true_end(),
        };
        let end = if recovery.loses_its_end { base } else { next_offset };
        self.out.segments[index].indexes = IndexState::Rebuilt(end);
        self.snapshots.insert(next_offset, true);
        if let Some(position) = recovery.index_full_at {
            self.index_is_full(facts, position);
        }
        if recovery.stop == Some(Stop::OffsetOutOfRange) && self.split(index) {
            return Recovered::Split;
        }
        let log = facts.log().path();
        self.change(&log.with_file_name(FileKind::OffsetIndex.name_at(base)), FileAction::Rebuild);
        match recovery.stop {
            None => {}
            Some(Stop::BadBatch) if recovery.valid_bytes == facts.log().size() => {}
            Some(Stop::BadBatch) => {
                return Recovered::Cut(recovery.valid_bytes, recovery.valid_records);
            }
            Some(Stop::IndexGoesBack) => return Recovered::Refused,
            Some(Stop::OffsetOutOfRange) => self.abort_at(facts, ObstacleCause::OffsetOutOfRange),
            Some(Stop::AbortGoesBack) => self.abort_at(facts, ObstacleCause::OffsetsGoBack),
            Some(Stop::NotChecked) => self.cannot_tell(ObstacleCause::Unreadable, log),
        }
        Recovered::Whole
    }

    /// Splits a segment wherever an offset is out of range. Kafka refuses unless the last one is.
    fn split(&mut self, index: usize) -> bool {
        let whole = self.out.segments[index].clone();
        let stretches = &whole.facts.stretches;
        let overflows = stretches
            .last()
            .is_some_and(|it| it.last >= whole.base && !is_indexable(whole.base, it.last));
        if !overflows || !whole.facts.flaws.is_empty() || stretches.iter().any(|run| run.first < 0)
        {
            return false;
        }
        let mut pieces: Vec<LoadedSegment<'f>> = Vec::new();
        for stretch in stretches {
            let indexes = IndexState::Rebuilt(stretch.last.saturating_add(1));
            match pieces.last_mut().filter(|piece| is_indexable(piece.base, stretch.last)) {
                Some(piece) => (piece.bytes.end, piece.indexes) = (stretch.bytes.end, indexes),
                None => {
                    let (base, bytes) = (stretch.first, stretch.bytes.clone());
                    pieces.push(LoadedSegment { base, bytes, indexes, ..whole.clone() });
                }
            }
        }
        // Records are counted by file. A later piece is taken to have one at each offset.
        let mut records = whole.records;
        for piece in pieces.iter_mut().rev() {
            let offsets =
                piece.offsets_from(piece.bytes.start).map_or(0, |offsets| offsets.count());
            piece.records =
                if piece.bytes.start == 0 { records } else { records.min(offsets as u64) };
            records -= piece.records;
        }
        self.change(whole.facts.log().path(), FileAction::Split);
        self.out.segments.splice(index..=index, pieces);
        self.out.segments.sort_by_key(|part| part.base);
        true
    }

    /// Reads the end from the last segment. A log that ends below its start is deleted.
    fn find_the_end(&mut self) {
        let log_start = self.checkpointed_start();
        let Some(last) = self.out.segments.last().cloned() else {
            self.out.end_offset = log_start;
            return;
        };
        let end = match last.indexes {
            IndexState::Rebuilt(end) => end,
            _ => {
                let tail = last.facts.reads.tail;
                if let Some(position) = tail.bad_header {
                    let obstacle = Obstacle::abort(ObstacleCause::BadTail, last.facts.log().path());
                    self.add_obstacle(obstacle.at(position));
                    self.out.end_offset = last.true_end();
                    return;
                }
                tail.next_offset.unwrap_or(last.base)
            }
        };
        self.out.end_offset = end.max(log_start);
        if end < log_start {
            let mut removal =
                Removal::new(Reason::EndBelowStart(log_start), self.facts.partition.path());
            self.delete(.., &mut removal);
            self.out.removals.push(removal);
            self.snapshots.clear();
        } else if last.facts.is_known() {
            let ends =
                self.out.segments.iter().filter(|part| part.len() > 0).map(LoadedSegment::true_end);
            let true_end = ends.fold(last.facts.base(), Offset::max);
            // An empty last segment says by its name where the log goes on.
            self.out.true_end =
                Some(true_end).filter(|&true_end| true_end != end && last.len() > 0);
        }
    }

    fn cut(&mut self, index: usize, position: Position, records: u64, removal: &mut Removal) {
        let part = &mut self.out.segments[index];
        removal.add(part.offsets_from(position), part.records - records);
        (part.bytes.end, part.records) = (position, records);
        if position == 0 {
            part.indexes = IndexState::Rebuilt(part.base);
        }
        let log = part.facts.log().path();
        self.change(log, FileAction::Cut { size: position });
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

    fn index_is_full(&mut self, segment: &SegmentFacts, position: Position) {
        let is_noted =
            |obstacle: &Obstacle| matches!(obstacle.cause, ObstacleCause::IndexFull { .. });
        if !self.out.obstacles.iter().any(is_noted) {
            let largest = self.facts.segments.iter().map(|segment| segment.log().size()).max();
            let (settings, segment_bytes) = (self.facts.config.indexes, largest.unwrap_or(0));
            let cause = ObstacleCause::IndexFull { settings, segment_bytes };
            self.add_obstacle(Obstacle::abort(cause, segment.log().path()).at(position));
        }
    }

    pub(super) fn abort(&mut self, cause: ObstacleCause, path: &Path) {
        self.add_obstacle(Obstacle::abort(cause, path));
    }

    pub(super) fn cannot_tell(&mut self, cause: ObstacleCause, path: &Path) {
        self.add_obstacle(Obstacle::new(Start::Unknown, cause, path));
    }

    fn abort_at(&mut self, segment: &SegmentFacts, cause: ObstacleCause) {
        let obstacle = Obstacle::abort(cause, segment.log().path());
        self.add_obstacle(obstacle.at(segment.recovery.valid_bytes));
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
