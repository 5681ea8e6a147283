//! Gives whoever streams a log the faults that its model has, each in its place.
//!
//! A stream cannot judge what it meets: that takes the indexes, the checkpoints and the batches that
//! come later. So the watch only notices whether anything is out of the ordinary. At the first such
//! thing it has the log surveyed, and hands out the model's faults from then on. A sound log is read
//! once, and one with a fault twice.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::compaction::Compaction;
use super::config::TopicConfig;
use super::cursor::{LogCursor, segment_at};
use super::fault::{LogFault, LogFaultKind};
use super::files::{LogFiles, is_orphan_index};
use super::model::LogModel;
use super::start::lost_start;
use super::survey::batch::FlawKind;
use super::survey::survey_log;
use crate::base::{Error, Offset, Offsets, Position, overlap};
use crate::engine::finding::{Finding, Impact, faults};
use crate::engine::run::Resources;
use crate::format::{Batch, FileState};
use crate::io::{Entry, Place};

/// A summary of neighbouring batches whose offsets rise.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RisingRun {
    position: Position,
    /// A compressed legacy wrapper does not tell its first offset, so this is then its last.
    first: Offset,
    is_first_exact: bool,
    last: Option<Offset>,
    gaps: u64,
    has_cleaned_batches: bool,
}

impl RisingRun {
    /// Takes in the next batch, unless its offsets fall.
    #[inline(always)]
    pub(crate) fn add(&mut self, batch: &Batch<'_>) -> bool {
        let (first, is_exact) = (batch.head().known_first_offset(), batch.base_offset().is_some());
        match self.last {
            None => {
                (self.position, self.first, self.is_first_exact) =
                    (batch.position(), first, is_exact)
            }
            Some(last) if first <= last => return false,
            Some(last) => self.gaps += u64::from(is_exact && first - 1 != last),
        }
        self.last = Some(batch.last_offset());
        self.has_cleaned_batches |= batch.is_cleaned();
        true
    }
}

/// A fault of the model, with its finding.
#[derive(Clone, Debug)]
pub(crate) struct ReadFault {
    pub(crate) fault: LogFault,
    pub(crate) finding: Finding,
    /// The index in the log of the segment that the fault lies in or after.
    pub(crate) segment: usize,
}

/// The part of a log whose faults a reader reports.
#[derive(Clone, Debug)]
pub(crate) struct Coverage {
    /// `None` for a reader that reports only the faults in the bytes that it reads.
    pub(crate) offsets: Option<Offsets>,
    /// The segments that it is going to read. They are surveyed together, and any other by itself.
    pub(crate) segments: Range<usize>,
}

impl Coverage {
    pub(crate) fn from_offset(log: &LogFiles, first: Offset) -> Self {
        let segments = segment_at(&log.segments, first)..log.segments.len();
        Coverage { offsets: Some(first..=Offset::MAX), segments }
    }
}

/// Gives a topic's settings. That can take a replay of the metadata log, so it is asked late.
pub(crate) type ConfigOf<'a> = &'a dyn Fn(&LogFiles) -> TopicConfig;

pub(crate) struct FaultWatch<'a> {
    log: Arc<LogFiles>,
    coverage: Coverage,
    config_of: Box<dyn Fn(&LogFiles) -> TopicConfig + 'a>,
    resources: Resources,
    compaction: Compaction,
    has_orphan_indexes: bool,
    /// The segment in hand, and the offset that its next batch should have.
    segment: usize,
    next: Option<Offset>,
    has_gap: bool,
    /// The segments whose faults are known, and those of the faults that lie ahead.
    surveyed: Range<usize>,
    ahead: VecDeque<ReadFault>,
    /// The faults that the reader has passed, and has yet to take.
    passed: Vec<ReadFault>,
}

impl<'a> FaultWatch<'a> {
    pub(crate) fn new(
        log: &Arc<LogFiles>,
        coverage: Coverage,
        config_of: impl Fn(&LogFiles) -> TopicConfig + 'a,
        resources: &Resources,
    ) -> Self {
        let listing = &log.listing;
        let mut watch = FaultWatch {
            log: Arc::clone(log),
            coverage,
            config_of: Box::new(config_of),
            resources: resources.clone(),
            compaction: Compaction::of(&log.durability, None),
            has_orphan_indexes: listing.files.iter().any(|file| is_orphan_index(file, listing)),
            segment: 0,
            next: None,
            has_gap: false,
            surveyed: 0..0,
            ahead: VecDeque::new(),
            passed: Vec::new(),
        };
        watch.look_before_the_first_segment();
        watch
    }

    /// No reader comes to a place where the first segments were, so their loss is passed at once.
    fn look_before_the_first_segment(&mut self) {
        let (log, Some(covered)) = (&*self.log, &self.coverage.offsets) else { return };
        if log.first_base().is_none_or(|base| *covered.start() >= base) {
            return;
        }
        let (files, row) = ((&log.partition, &log.listing), log.durability.checkpointed.log_start);
        let lost = lost_start(files, row, || log.epoch_history(), || (self.config_of)(log));
        if lost.is_some_and(|lost| overlap(&lost, covered).is_some()) {
            self.survey();
            let at = self.ahead.iter().position(|it| it.fault.is_lost_start());
            self.passed.extend(at.and_then(|at| self.ahead.remove(at)));
        }
    }

    pub(crate) fn log(&self) -> &LogFiles {
        &self.log
    }

    /// The faults that the reader has passed since it last asked, in the order of the log.
    pub(crate) fn take(&mut self) -> Vec<ReadFault> {
        std::mem::take(&mut self.passed)
    }

    /// The reader comes into a segment at `start`.
    pub(crate) fn enter(&mut self, (segment, start): (usize, Place)) {
        (self.segment, self.has_gap) = (segment, false);
        self.next = match self.log.segments.get(segment) {
            Some(own) if start.position == 0 && !self.log.is_lone => own.log.offset(),
            _ => start.last_offset.map(|last| last.saturating_add(1)),
        };
    }

    /// Takes in the next entry of a `LogCursor`.
    #[inline]
    pub(crate) fn see(&mut self, segment: usize, entry: &Entry<'_>) {
        self.go_on_to(segment);
        match entry {
            Entry::Batch(_) => {}
            Entry::Padding(zeros) => self.see_padding(zeros.start),
            Entry::Damage(_) | Entry::Unreadable(_) => self.see_flaw(entry.range().start),
        }
        if let Some(batch) = entry.intact_batch() {
            let mut run = RisingRun::default();
            run.add(&batch);
            self.see_run(&run);
        }
    }

    /// Notes that the cursor which feeds [`see`](Self::see) has reached the end of the log.
    pub(crate) fn see_the_end(&mut self) {
        self.go_on_to(self.log.segments.len());
        self.finish();
    }

    fn go_on_to(&mut self, segment: usize) {
        while self.segment < segment {
            self.leave(true);
            self.enter((self.segment + 1, Place::default()));
        }
    }

    #[inline]
    pub(crate) fn see_run(&mut self, run: &RisingRun) {
        let Some(last) = run.last else { return };
        let next = self.next.unwrap_or(run.first);
        if run.first < next {
            self.survey();
        }
        let jumps = run.is_first_exact && run.first > next;
        self.has_gap |= jumps || run.gaps > 0;
        self.compaction
            .see(run.has_cleaned_batches, run.gaps + u64::from(jumps && run.position > 0));
        self.next = Some(last.saturating_add(1));
        self.pass_to(run.position, false);
    }

    /// Bytes at `position` are no batch, or a batch that does not decode.
    #[cold]
    pub(crate) fn see_flaw(&mut self, position: Position) {
        self.survey();
        // A file that was given up has no faults beyond that point.
        let is_given_up = |it: &ReadFault| it.segment == self.segment && it.is_unread();
        let is_explained = self.ahead.iter().any(is_given_up);
        if !self.pass_to(position, true) && !is_explained && !self.resources.progress.is_cancelled()
        {
            let cause = std::io::Error::other("it read differently the second time");
            self.fail(&Error::io(self.log.segments[self.segment].log.path(), cause));
        }
    }

    pub(crate) fn see_padding(&mut self, position: Position) {
        if !self.log.durability.allows_padding(self.log.ceiling(self.segment).is_none()) {
            self.survey();
        }
        self.pass_to(position, true);
    }

    /// The segment in hand cannot be opened, or was given up.
    pub(crate) fn fail(&mut self, error: &Error) {
        let fault = LogFault::new(LogFaultKind::Unread, Impact::Unchecked, error.path());
        let finding = faults::unreadable(error).in_partition(&self.log.partition);
        self.passed.push(ReadFault { fault, finding, segment: self.segment });
        self.ahead.retain(|it| it.segment != self.segment || !it.is_unread());
        (self.next, self.has_gap) = (None, false);
    }

    /// The reader is done with the segment in hand, at its end or before.
    pub(crate) fn leave(&mut self, is_at_its_end: bool) {
        if !self.surveyed.contains(&self.segment) && !self.looks_plain(is_at_its_end) {
            self.survey();
        }
        // A gap shows only now, even in the part that was read.
        if is_at_its_end || self.coverage.offsets.as_ref().is_some_and(|it| *it.end() < Offset::MAX)
        {
            self.pass_to(Position::MAX, false);
        }
    }

    /// The reader is done with the log.
    pub(crate) fn finish(&mut self) {
        if self.log.segments.is_empty() {
            self.survey();
            self.pass_to(Position::MAX, false);
        }
    }

    /// Whether the model can have no fault in what was read of the segment in hand. In doubt it says no, which
    /// costs only a survey. A fault that it passes is never told to the reader.
    fn looks_plain(&self, is_at_its_end: bool) -> bool {
        if self.log.is_lone {
            return true;
        }
        let Some(next) = self.next else { return true };
        let (segment, durability) = (&self.log.segments[self.segment], &self.log.durability);
        let mut has_gap = self.has_gap;
        match self.log.ceiling(self.segment) {
            Some(ceiling) if next > ceiling => return false,
            _ if !is_at_its_end => {}
            Some(ceiling) => has_gap |= next < ceiling,
            None => {
                let is_as_flushed = match durability.flushed_end() {
                    Some(end) if durability.is_clean() => next == end,
                    Some(end) => next >= end,
                    None => durability.has_crashed() || segment.fits_its_indexes(next),
                };
                let lacks_committed =
                    durability.checkpointed.high_watermark.is_some_and(|mark| mark > next);
                if !is_as_flushed || lacks_committed || self.has_orphan_indexes {
                    return false;
                }
            }
        }
        // Where the cleaner works, only an index can tell a loss from the gaps that it leaves.
        let may_be_cleaned = self.compaction.has_run() && !self.log.partition.is_metadata_log();
        let end = if is_at_its_end { next } else { Offset::MAX };
        !has_gap || (may_be_cleaned && !self.has_orphan_indexes && segment.fits_its_indexes(end))
    }

    /// Learns the faults of the segment in hand, and of all others that the reader will come to.
    #[cold]
    fn survey(&mut self) {
        if self.surveyed.contains(&self.segment) {
            return;
        }
        self.surveyed = match self.coverage.segments.contains(&self.segment) {
            true => self.coverage.segments.clone(),
            false => self.segment..self.segment + 1,
        };
        // The model sees a gap from the live segment before it, and the next one's snapshots speak of it.
        let mut earlier = self.log.segments.iter().take(self.surveyed.start + 1);
        let live = earlier.rposition(|segment| segment.log.state() != FileState::Swap);
        let with_neighbours = live.unwrap_or(self.surveyed.start)..self.surveyed.end + 1;
        let config = (self.config_of)(&self.log);
        let Some(facts) = survey_log(&self.log, config, with_neighbours, &self.resources) else {
            return;
        };
        let model = LogModel::of(&facts, self.log.durability);
        let mut ahead = Vec::new();
        for fault in &model.faults {
            let segment = match (&fault.kind, fault.offsets(), fault.segment) {
                // The model goes by live segments. To a reader, a `.swap` can be a segment too.
                (LogFaultKind::Gap(..) | LogFaultKind::CommittedBeyondEnd, Some(lost), _) => {
                    Some(segment_at(&self.log.segments, *lost.start()))
                }
                (.., Some(index)) => self.log.index_of(model.segments[index].facts.log()),
                (.., None) => Some(0),
            };
            if let Some(segment) =
                segment.filter(|at| (self.segment..self.surveyed.end).contains(at))
            {
                let finding = model.finding(fault);
                ahead.push(ReadFault { fault: fault.clone(), finding, segment });
            }
        }
        ahead.sort_by_key(ReadFault::place);
        self.ahead = ahead.into();
    }

    /// Passes the faults up to `position`, and says whether one of them is the flaw that the reader has met there.
    #[inline]
    fn pass_to(&mut self, position: Position, is_a_flaw_there: bool) -> bool {
        let mut was_met = false;
        while let Some(next) = self.ahead.front() {
            let is_met = match next.place().cmp(&(self.segment, position)) {
                Ordering::Less => false,
                Ordering::Equal if is_a_flaw_there => true,
                // The reader finds out that a batch does not decode only after it has seen the batch.
                Ordering::Equal if !next.needs_decoding() => false,
                _ => break,
            };
            was_met |= is_met;
            let is_covered = self.covers(next, is_met);
            let next = self.ahead.pop_front();
            if is_covered {
                self.passed.extend(next);
            }
        }
        was_met
    }

    fn covers(&self, read: &ReadFault, is_met: bool) -> bool {
        let fault = &read.fault;
        let is_about_reading = fault.impact != Impact::Harmless
            && !matches!(fault.kind, LogFaultKind::WrongEpoch { .. });
        if !is_about_reading || !self.log.partition.scope.includes(&fault.path) {
            return false;
        }
        if read.needs_decoding() {
            return is_met;
        }
        let (Some(covered), Some(doubtful)) = (&self.coverage.offsets, fault.doubtful_offsets())
        else {
            return is_met || read.is_unread() || fault.is_misplacement() && fault.loss.is_none();
        };
        let is_stored_there = match &fault.kind {
            LogFaultKind::Misnumbered { stored, .. } => overlap(covered, stored).is_some(),
            _ => false,
        };
        is_stored_there || overlap(covered, &doubtful).is_some()
    }
}

/// The faults that touch `offsets`, for an answer that rests on them without reading their records.
pub(crate) fn faults_among(
    log: &Arc<LogFiles>,
    offsets: Offsets,
    config_of: ConfigOf<'_>,
    resources: &Resources,
) -> Vec<ReadFault> {
    let (mut cursor, last) =
        (LogCursor::at_offset(&log.segments, *offsets.start()), *offsets.end());
    let segments = cursor.start().0..segment_at(&log.segments, last) + 1;
    let mut watch =
        FaultWatch::new(log, Coverage { offsets: Some(offsets), segments }, config_of, resources);
    watch.enter(cursor.start());
    while let Some((segment, entry)) = cursor.next_entry() {
        watch.see(segment, &entry);
        let is_past = entry.intact_batch().is_some_and(|batch| batch.last_offset() > last);
        if is_past || resources.progress.is_cancelled() {
            watch.leave(false);
            return watch.take();
        }
    }
    watch.see_the_end();
    watch.take()
}

impl ReadFault {
    /// The fault's segment and position, for sorting. A fault after the segment's last batch sorts last.
    fn place(&self) -> (usize, Position) {
        (self.segment, self.fault.bytes.as_ref().map_or(Position::MAX, |bytes| bytes.start))
    }

    fn is_unread(&self) -> bool {
        matches!(self.fault.kind, LogFaultKind::Unread)
    }

    fn needs_decoding(&self) -> bool {
        matches!(
            self.fault.kind,
            LogFaultKind::Flaw(_, FlawKind::Undecodable(_) | FlawKind::BadHeader { .. })
        )
    }
}
