//! Opens a partition's segments, recovers them and finds the log's end (Kafka's `LogLoader`).

use super::loader::{Loader, finished_swaps};
use super::obstacle::{Obstacle, ObstacleCause};
use super::outcome::FileAction;
use super::producer_state;
use super::removal::{Reason, Removal};
use super::segment::{IndexState, LoadedSegment};
use crate::base::{Offset, Position};
use crate::engine::log::{Objection, SegmentFacts, SegmentRole, Stop};
use crate::format::{FileKind, MAX_SEGMENT_BYTES, is_indexable};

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

impl<'f> Loader<'_, 'f> {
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
                Recovered::Cut(..) if awaits_a_swap(self, facts) => {}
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
    pub(super) fn recover_unflushed(&mut self) -> bool {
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
    pub(super) fn find_the_end(&mut self) {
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

    fn abort_at(&mut self, segment: &SegmentFacts, cause: ObstacleCause) {
        let obstacle = Obstacle::abort(cause, segment.log().path());
        self.add_obstacle(obstacle.at(segment.recovery.valid_bytes));
    }
}

/// Whether a `.swap` file is yet to replace `segment`, so that a cut of it does not count.
fn awaits_a_swap(loader: &Loader<'_, '_>, segment: &SegmentFacts) -> bool {
    segment.role != SegmentRole::Swap
        && finished_swaps(loader.facts).iter().any(|swap| swap.base() == segment.base())
}
