//! Folds a log's batches into spans, and keeps its faults beside them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::hashed::{Hashed, HashedChunk};
use super::log::DigestedLog;
use super::{DigestFault, EpochSpan, Fingerprint, Location, Span};
use crate::base::{Offset, Position};
use crate::engine::finding::Impact;
use crate::engine::log::{Compaction, LogCursor, LogFaultKind, ReadFault};

pub(super) struct FingerprintBuilder {
    log: DigestedLog,
    print: Fingerprint,
    /// How many segments have begun.
    segments: usize,
    /// The lowest offset that the next batch may have. A copy under another name starts with none.
    floor: Option<Offset>,
    /// The base of the next segment, from which a broker serves that offset and later ones.
    ceiling: Option<Offset>,
    /// Whether the next batch may not go on from the last.
    is_after_a_fault: bool,
    has_cleaned_batches: bool,
    /// The bytes that the model says have wrong offsets. The spans are then made again without them.
    misnumbered: BTreeMap<Location, Position>,
    /// The last batches, each with whether it ends a range.
    singles: VecDeque<(Span, bool)>,
    is_range_open: bool,
}

impl FingerprintBuilder {
    pub(super) fn new(log: DigestedLog) -> Self {
        FingerprintBuilder {
            print: log.before_reading(),
            log,
            segments: 0,
            floor: None,
            ceiling: None,
            is_after_a_fault: false,
            has_cleaned_batches: false,
            misnumbered: BTreeMap::new(),
            singles: VecDeque::new(),
            is_range_open: false,
        }
    }

    pub(super) fn enter_next_segment(&mut self) {
        self.floor = self.floor.max(self.log.base_of(self.segments));
        self.segments += 1;
        self.ceiling = self.log.base_of(self.segments);
    }

    pub(super) fn add_chunk(&mut self, chunk: &HashedChunk) {
        for (row, batches) in chunk.rows() {
            if self.log.listed_singly == 0 && self.has_room_for(row) {
                self.add(row);
            } else {
                batches.iter().for_each(|batch| self.add(batch));
            }
        }
    }

    /// Whether these offsets lie after those so far, and before the next segment.
    #[inline]
    fn has_room_for(&self, hashed: &Hashed) -> bool {
        (self.floor.unwrap_or(0)..=hashed.last).contains(&hashed.first)
            && self.ceiling.is_none_or(|ceiling| hashed.last < ceiling)
    }

    #[inline]
    fn add(&mut self, batch: &Hashed) {
        let at = Location { segment: self.segments - 1, position: batch.position };
        if !self.has_room_for(batch) {
            return self.misplace(at, batch.position + u64::from(batch.size));
        }
        let first = match self.floor {
            Some(floor) if batch.is_wrapper && !self.is_after_a_fault => floor,
            None if !self.is_after_a_fault => {
                self.print.start = batch.first;
                batch.first
            }
            _ => batch.first,
        };
        (self.floor, self.is_after_a_fault) = (Some(batch.last.saturating_add(1)), false);
        self.has_cleaned_batches |= batch.is_cleaned;

        let print = &mut self.print;
        print.batches += u64::from(batch.batches);
        print.records += match batch.is_wrapper {
            true => (batch.last - first).min(i32::MAX.into()) as u64 + 1,
            false => batch.records,
        };
        match print.epochs.last_mut() {
            Some(run) if run.epoch == batch.epoch => run.last = batch.last,
            _ => print.epochs.push(EpochSpan { epoch: batch.epoch, first, last: batch.last }),
        }
        let Hashed { last, digest, .. } = *batch;
        let span = Span { first, last, batches: batch.batches.into(), digest, at };
        if self.log.listed_singly == 0 {
            return self.fold(span, batch.ends_range);
        }
        self.singles.push_back((span, batch.ends_range));
        if self.singles.len() > self.log.listed_singly
            && let Some((oldest, ends_range)) = self.singles.pop_front()
        {
            self.fold(oldest, ends_range);
        }
    }

    #[inline]
    fn fold(&mut self, span: Span, ends_range: bool) {
        match self.print.spans.last_mut() {
            Some(range) if self.is_range_open => {
                range.last = span.last;
                range.batches += span.batches;
                range.digest = range.digest.wrapping_add(span.digest);
            }
            _ => self.print.spans.push(span),
        }
        self.is_range_open = !ends_range;
    }

    #[cold]
    fn misplace(&mut self, at: Location, end: Position) {
        self.is_after_a_fault = true;
        match self.print.misplaced.range_mut(..at).next_back() {
            Some((start, before)) if start.segment == at.segment && *before == at.position => {
                *before = end
            }
            _ => _ = self.print.misplaced.insert(at, end),
        }
    }

    pub(super) fn add_fault(&mut self, ReadFault { fault, finding, .. }: ReadFault) {
        let is_misnumbering = matches!(fault.kind, LogFaultKind::Misnumbered { .. });
        let segment = self.segments.saturating_sub(1);
        if is_misnumbering && let Some(bytes) = &fault.bytes {
            self.misnumbered.insert(Location { segment, position: bytes.start }, bytes.end);
        }
        let next = self.floor.unwrap_or(0);
        let hidden = match (fault.impact, fault.doubtful_offsets()) {
            // What is only likely to be lost is left for the other copies to prove.
            (Impact::Proven | Impact::Unchecked, Some(offsets)) => {
                (*offsets.start()).max(0)..=*offsets.end()
            }
            // No comparison reaches below a copy's start.
            (_, Some(offsets)) if fault.is_lost_start() => offsets,
            (Impact::Unchecked, None) => {
                next..=self.log.base_of(segment + 1).map_or(Offset::MAX, |it| it - 1)
            }
            _ => next..=next - 1,
        };
        self.is_after_a_fault |= !fault.is_only_misframed() && !fault.is_lost_start();
        self.print.add_fault(DigestFault {
            hidden,
            impact: fault.impact,
            is_misnumbering,
            finding,
        });
    }

    pub(super) fn finish(mut self) -> (DigestedLog, Fingerprint) {
        if let Some(print) = self.log.taken.take() {
            return (self.log, *print);
        }
        if !self.misnumbered.is_empty() {
            self = self.again_without_misnumbered();
        }
        let mut compaction = Compaction::of(&self.log.files.durability, self.log.compacts);
        compaction.see(self.has_cleaned_batches, 0);
        self.print.is_compacted = compaction.is_compacted();
        self.print.end = self.floor.unwrap_or(0).max(self.print.start);
        self.print.spans.extend(self.singles.iter().map(|(span, _)| span));
        (self.log, self.print)
    }

    /// Reads the log again without the misnumbered batches,
    /// which show only after they have gone into the spans.
    #[cold]
    fn again_without_misnumbered(self) -> Self {
        let mut again = FingerprintBuilder::new(self.log);
        (again.print.faults, again.print.hidden) = (self.print.faults, self.print.hidden);
        again.print.likely_lost = self.print.likely_lost;
        again.print.faulty_files = self.print.faulty_files;
        again.print.misplaced = self.misnumbered;
        for segment in Arc::clone(&again.log.segments).iter() {
            again.enter_next_segment();
            let mut cursor = LogCursor::in_segment(segment);
            while let Some((_, entry)) = cursor.next_entry() {
                let at = Location { segment: again.segments - 1, position: entry.range().start };
                match entry.intact_batch() {
                    Some(batch) if !again.print.is_misplaced(at) => again.add(&Hashed::of(&batch)),
                    _ => again.is_after_a_fault = true,
                }
            }
        }
        again
    }
}
