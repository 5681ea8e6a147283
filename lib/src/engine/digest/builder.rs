//! Folds a log's batches into spans, and whatever breaks their order into flaws.

use std::collections::VecDeque;
use std::ops::Range;

use super::log::Log;
use super::{EpochSpan, Fingerprint, Flaw, Location, Span, ends_a_range};
use crate::base::{Error, Offset, Position};
use crate::engine::finding::{Bounds, Code, Finding, Loss, Severity, faults};
use crate::engine::log::Shutdown;
use crate::format::FileState;
use crate::io::{DamageCause, DamageFacts, Unreadable};

pub(super) enum Seen {
    Batch(Sound),
    Damage(Box<DamageFacts>),
    Unreadable(Box<Unreadable>),
}

/// A batch whose checksum holds.
#[derive(Clone, Copy)]
pub(super) struct Sound {
    pub(super) first: Offset,
    pub(super) last: Offset,
    pub(super) digest: u64,
    pub(super) position: Position,
    pub(super) size: u32,
    pub(super) epoch: i32,
    pub(super) count: i32,
    /// A compressed legacy message, which states only its last offset.
    pub(super) is_wrapper: bool,
    pub(super) is_control: bool,
    pub(super) has_horizon: bool,
}

/// A flaw that waits for the next batch to tell which offsets it hides.
enum Trouble {
    Damage(Box<DamageFacts>),
    Unreadable(Box<Unreadable>),
    Misplaced(Range<Position>),
    Unopened(Box<Finding>),
}

pub(super) struct Builder {
    log: Log,
    print: Fingerprint,
    segment: usize,
    /// The offset after the last batch that was accepted, and the segment that it lay in.
    reached: Option<(Offset, usize)>,
    /// The base offset lies outside the checksum, so a batch is accepted once the next bears it out.
    held: Option<(Sound, usize)>,
    troubles: Vec<(Trouble, usize)>,
    /// The last batches, each with whether it ends a range.
    singles: VecDeque<(Span, bool)>,
    is_range_open: bool,
}

impl Builder {
    pub(super) fn new(mut log: Log) -> Self {
        let mut print = std::mem::take(&mut log.known);
        print.start = log.base_of(0).unwrap_or(0);
        Builder {
            log,
            print,
            segment: 0,
            reached: None,
            held: None,
            troubles: Vec::new(),
            singles: VecDeque::new(),
            is_range_open: false,
        }
    }

    pub(super) fn enter_segment(&mut self, index: usize) {
        self.settle(self.log.base_of(index));
        self.segment = index;
    }

    #[inline]
    pub(super) fn add(&mut self, seen: Seen) {
        let trouble = match seen {
            Seen::Batch(batch) => return self.add_batch(batch),
            Seen::Damage(damage) => Trouble::Damage(damage),
            Seen::Unreadable(unreadable) => Trouble::Unreadable(unreadable),
        };
        self.settle(None);
        self.troubles.push((trouble, self.segment));
    }

    pub(super) fn fail(&mut self, error: &Error) {
        self.settle(None);
        self.troubles.push((Trouble::Unopened(Box::new(faults::unreadable(error))), self.segment));
    }

    #[inline]
    fn add_batch(&mut self, batch: Sound) {
        self.settle(Some(batch.first));
        if self.floor(self.segment) <= batch.first && batch.first <= batch.last {
            self.held = Some((batch, self.segment));
        } else {
            self.misplace(batch, self.segment);
        }
    }

    /// The lowest offset that the next batch of `segment` may have.
    #[inline]
    fn floor(&self, segment: usize) -> Offset {
        let reached = self.reached.map_or(0, |(offset, _)| offset);
        reached.max(self.log.base_of(segment).unwrap_or(0))
    }

    /// Decides on the held batch, given where the log goes on.
    #[inline]
    fn settle(&mut self, next: Option<Offset>) {
        let Some((batch, segment)) = self.held.take() else { return };
        let floor = self.floor(segment);
        let is_undercut = next.is_some_and(|next| floor < next && next <= batch.last);
        let ends_by_its_count = || next == batch.first.checked_add(batch.count.into());
        let is_wrong = is_undercut && (batch.first > floor || ends_by_its_count());
        if is_wrong && !self.is_swap(segment) {
            self.misplace(batch, segment)
        } else {
            self.accept(batch, segment)
        }
    }

    fn is_swap(&self, segment: usize) -> bool {
        self.log.segments[segment].state() == FileState::Swap
    }

    #[cold]
    fn misplace(&mut self, batch: Sound, segment: usize) {
        self.print.misplaced.insert(Location { segment, position: batch.position });
        // A crash can leave the cleaner's output beside some of its input.
        if self.reached.is_some_and(|(_, before)| before != segment && self.is_swap(before)) {
            return;
        }
        let bytes = batch.position..batch.position + u64::from(batch.size);
        match self.troubles.last_mut() {
            Some((Trouble::Misplaced(run), of)) if *of == segment => run.end = bytes.end,
            _ => self.troubles.push((Trouble::Misplaced(bytes), segment)),
        }
    }

    #[inline]
    fn accept(&mut self, batch: Sound, segment: usize) {
        let is_first_of_copy = self.reached.is_none() && self.log.base_of(0).is_none();
        if is_first_of_copy && self.troubles.is_empty() {
            self.print.start = batch.first;
        }
        let is_after_trouble = !self.troubles.is_empty();
        if is_after_trouble {
            self.close_troubles(Some(batch.first));
        }
        let first = match batch.is_wrapper && !is_after_trouble && !is_first_of_copy {
            true => self.floor(segment),
            false => batch.first,
        };
        self.reached = Some((batch.last.saturating_add(1), segment));

        let print = &mut self.print;
        let is_thinned = !batch.is_wrapper && i64::from(batch.count) <= batch.last - batch.first;
        if is_thinned || batch.has_horizon {
            print.is_compacted = Some(true);
        }
        print.batches += 1;
        print.records += match batch {
            Sound { is_control: true, .. } => 0,
            Sound { is_wrapper: true, .. } => (batch.last - first).min(i32::MAX.into()) as u64 + 1,
            _ => batch.count.max(0) as u64,
        };
        match print.epochs.last_mut() {
            Some(run) if run.epoch == batch.epoch => run.last = batch.last,
            _ => print.epochs.push(EpochSpan { epoch: batch.epoch, first, last: batch.last }),
        }

        let at = Location { segment, position: batch.position };
        let span = Span { first, last: batch.last, batches: 1, digest: batch.digest, at };
        self.singles.push_back((span, ends_a_range(batch.last, batch.size.into())));
        if self.singles.len() > self.log.listed_singly {
            self.fold_oldest_single();
        }
    }

    #[inline]
    fn fold_oldest_single(&mut self) {
        let Some((span, ends_range)) = self.singles.pop_front() else { return };
        match self.print.spans.last_mut() {
            Some(range) if self.is_range_open => {
                range.last = span.last;
                range.batches += 1;
                range.digest = range.digest.wrapping_add(span.digest);
            }
            _ => self.print.spans.push(span),
        }
        self.is_range_open = !ends_range;
    }

    /// `resumes_at` is the first offset of the next batch, if there is one.
    #[cold]
    fn close_troubles(&mut self, resumes_at: Option<Offset>) {
        let lowest = self.reached.map_or(self.print.start, |(offset, _)| offset);
        let troubles = std::mem::take(&mut self.troubles);
        let are_tight = troubles.len() == 1 && self.print.is_compacted != Some(true);
        for (trouble, segment) in troubles {
            let resumes_at = resumes_at.or(self.log.base_of(segment + 1));
            let highest = resumes_at.map(|offset| offset - 1);
            let between = highest
                .map(|highest| Loss { offsets: lowest..=highest, is_exact: are_tight })
                .filter(|loss| !loss.offsets.is_empty());
            let file = &self.log.segments[segment];
            let mut hidden = lowest..=highest.unwrap_or(Offset::MAX);
            let finding = match trouble {
                Trouble::Damage(damage) => {
                    let bounds = Bounds { lowest: Some(lowest), highest, are_tight };
                    let loss = Loss::within(bounds, &damage);
                    let finding = faults::damage(file, &damage, loss.as_ref());
                    if resumes_at.is_none() && self.is_crash_residue(&damage, lowest) {
                        hidden = lowest..=lowest - 1;
                        finding.at_most(Severity::Warning)
                    } else {
                        finding
                    }
                }
                Trouble::Unreadable(unreadable) => {
                    faults::unreadable_bytes(file, &unreadable, between.as_ref())
                }
                Trouble::Misplaced(bytes) => {
                    let message = between.as_ref().map_or_else(
                        || "batches carry offsets that do not fit the log".into(),
                        |loss| loss.sentence("stored under other offsets"),
                    );
                    let finding = Finding::new(Code::BATCH_OFFSET_WRONG, file.path(), message);
                    faults::with_loss(finding, between.as_ref())
                        .with_segment_bytes(bytes, file.size())
                }
                Trouble::Unopened(finding) => *finding,
            };
            self.print.add_flaw(Flaw { hidden, finding });
        }
    }

    /// Whether damage at the very end of the log is a write that a crash or a live copy cut short.
    fn is_crash_residue(&self, damage: &DamageFacts, first: Offset) -> bool {
        self.log.shutdown == Shutdown::Unclean
            && matches!(damage.cause, DamageCause::Truncated | DamageCause::Zeroed { .. })
            && self.log.recovery_point.is_none_or(|flushed| flushed <= first)
    }

    /// No batch follows the last one, but a checkpoint may say where it should have ended.
    fn last_batch_has_jumped(&self, batch: &Sound, segment: usize) -> bool {
        let floor = self.floor(segment);
        let true_end = floor.checked_add(batch.last - batch.first).and_then(|n| n.checked_add(1));
        batch.first > floor
            && !batch.is_wrapper
            && self.troubles.is_empty()
            && self.log.shutdown == Shutdown::Clean
            && true_end.is_some()
            && self.log.recovery_point == true_end
    }

    pub(super) fn finish(mut self) -> (Log, Fingerprint) {
        match self.held.take() {
            Some((batch, segment)) if self.last_batch_has_jumped(&batch, segment) => {
                self.misplace(batch, segment);
            }
            Some((batch, segment)) => self.accept(batch, segment),
            None => {}
        }
        self.close_troubles(None);
        self.print.end = self.floor(self.segment).max(self.print.start);
        self.print.spans.extend(self.singles.iter().map(|(span, _)| span));
        (self.log, self.print)
    }
}
