//! The scan loop. The path of a sound batch is here; `diagnose.rs` takes over where that fails.

use std::io::Read;
use std::ops::Range;

use super::buffer::Buffer;
use super::diagnose::{diagnose, misdirected_start};
use super::entry::{Entry, EntrySpan, Unreadable, UnreadableCause};
use super::evidence::RunJudge;
use super::probe::{BatchFrame, Probe, SearchStep};
use super::sound::{SoundBatches, verified_bytes};
use super::window::{NoStream, ReadFailure, Window};
use crate::base::{Limits, Offset, Position};
use crate::format::{Batch, Version};

/// The state that a scan carries from entry to entry. Two scans with equal places go on alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) position: Position,
    /// The last offset of the last intact batch.
    pub(crate) last_offset: Option<Offset>,
    /// How many damaged ranges have come since that batch.
    pub(super) damaged_in_a_row: usize,
}

impl Place {
    /// A position, with nothing known of what lies before it.
    pub(crate) fn at(position: Position) -> Self {
        Place { position, ..Place::default() }
    }

    #[inline(always)]
    fn after_batch(position: Position, last_offset: Offset) -> Self {
        Place { position, last_offset: Some(last_offset), damaged_in_a_row: 0 }
    }
}

pub(crate) struct Scanner<'a, R = NoStream> {
    probe: Probe<'a, R>,
    place: Place,
    verifies_checksums: bool,
    /// The end of the padding that comes next, if the search after damage has already read it.
    known_padding_end: Option<Position>,
    finished: bool,
    follows_a_verified_batch: bool,
    /// From the place up to here, the window holds sound v2 batches.
    verified_end: Position,
}

impl<'a, R: Read> Scanner<'a, R> {
    pub(crate) fn new(window: Window<'a, R>, limits: &Limits) -> Self {
        Scanner {
            probe: Probe::new(window, limits),
            place: Place::default(),
            verifies_checksums: true,
            known_padding_end: None,
            finished: false,
            follows_a_verified_batch: false,
            verified_end: 0,
        }
    }

    pub(super) fn set_limits(&mut self, limits: &Limits) {
        self.probe.set_limits(limits);
        self.verified_end = 0;
    }

    /// Sets the `witness` that is asked whether batches with damage on both sides belong in this segment.
    pub(crate) fn consult(&mut self, witness: Box<dyn RunJudge>) {
        self.probe.witness = Some(witness);
    }

    /// Goes on from `place`, which must be where an entry starts. A stream cannot.
    pub(crate) fn seek(&mut self, place: Place) {
        self.probe.window.rewind(place.position);
        self.place = place;
        self.known_padding_end = None;
        self.finished = false;
        self.follows_a_verified_batch = false;
        self.verified_end = 0;
    }

    pub(crate) fn place(&self) -> Place {
        self.place
    }

    #[inline(always)]
    pub(crate) fn next_entry(&mut self) -> Option<Entry<'_>> {
        if let Some(range) = self.usual_batch() {
            let bytes = &self.probe.window.held(range.start)[..(range.end - range.start) as usize];
            return Batch::framed(bytes, Version::V2, range.start).map(Entry::Batch);
        }
        let span = self.any_span()?;
        Some(self.entry_of(span))
    }

    /// `span` must be the last that [`next_span`](Self::next_span) gave.
    #[inline]
    pub(crate) fn entry_of(&mut self, span: EntrySpan) -> Entry<'_> {
        let window = &mut self.probe.window;
        span.borrow(move |position, len| window.peek(position, len))
    }

    #[inline(always)]
    pub(crate) fn next_span(&mut self) -> Option<EntrySpan> {
        match self.usual_batch() {
            Some(range) => Some(EntrySpan::Batch { range, version: Version::V2 }),
            None => self.any_span(),
        }
    }

    #[inline(always)]
    fn usual_batch(&mut self) -> Option<Range<Position>> {
        self.with_sound_batches(Position::MAX, |batches| Some(batches.next()?.range()))?
    }

    /// Lends `take` the next batches that begin before `stop`, if they are sound, v2 and in the window
    /// already. The scan goes on after those that `take` consumes. This is only a fast path for `any_span`.
    #[inline(always)]
    pub(crate) fn with_sound_batches<T>(
        &mut self,
        stop: Position,
        take: impl FnOnce(&mut SoundBatches<'_>) -> T,
    ) -> Option<T> {
        let start = self.place.position;
        if !self.follows_a_verified_batch || start >= stop {
            return None;
        }
        let held = self.probe.window.held(start);
        if self.verified_end <= start {
            self.verified_end = start + verified_bytes(held, self.probe.max_batch_bytes) as u64;
        }
        let verified =
            held.get(..(self.verified_end - start) as usize).filter(|it| !it.is_empty())?;
        let mut batches = SoundBatches::new(verified, start, stop);
        let taken = take(&mut batches);
        if let Some((position, last_offset)) = batches.reached() {
            self.place = Place::after_batch(position, last_offset);
        }
        Some(taken)
    }

    #[inline(never)]
    fn any_span(&mut self) -> Option<EntrySpan> {
        self.follows_a_verified_batch = false;
        if self.known_padding_end.is_none() && !self.finished {
            self.probe.window.release(self.place.position);
            if let Some(frame) = self.sound_batch() {
                if frame.start == 0
                    && let Some(span) = misdirected_start(&mut self.probe, frame)
                {
                    self.place.position = span.range().end;
                    return Some(span);
                }
                self.place = Place::after_batch(frame.end, frame.last_offset);
                self.follows_a_verified_batch =
                    self.verifies_checksums && self.probe.has_spare_credit();
                return Some(EntrySpan::Batch {
                    range: frame.start..frame.end,
                    version: frame.version,
                });
            }
        }
        let span = self.other_span()?;
        self.place.position = span.range().end;
        Some(span)
    }

    /// The batch here, if its checksum holds. That is enough: the survey judges its other fields.
    #[inline]
    fn sound_batch(&mut self) -> Option<BatchFrame> {
        let frame = self.probe.claimed_at(self.place.position, None)?;
        if !self.verifies_checksums && self.probe.is_well_framed(&frame) {
            return Some(frame);
        }
        let worth_verifying = self.probe.can_afford(&frame) || self.probe.is_well_framed(&frame);
        (worth_verifying && self.probe.checksum_holds_at_any_cost(&frame)).then_some(frame)
    }

    #[cold]
    fn other_span(&mut self) -> Option<EntrySpan> {
        let start = self.place.position;
        if self.finished {
            return None;
        }
        if let Some(end) = self.known_padding_end.take() {
            self.finished = true;
            return Some(EntrySpan::Padding(start..end));
        }
        if self.probe.window.peek(start, 1).is_empty() {
            self.finished = true;
            let lost = self.probe.window.take_lost_tail(Position::MAX)?;
            return Some(unreadable(start, lost));
        }
        let diagnosis = diagnose(&mut self.probe, self.place);
        let read = start..diagnosis.padding_end.unwrap_or(diagnosis.span.range().end);
        if let Some(lost) = self.probe.window.take_lost_tail(read.end) {
            self.finished = true;
            return Some(unreadable(start, lost));
        }
        if let Some(bad) = self.probe.window.bad_block_in(&read) {
            return Some(unreadable(start, ReadFailure { range: read, ..bad.clone() }));
        }
        self.known_padding_end = diagnosis.padding_end;
        self.place.damaged_in_a_row = match diagnosis.span {
            EntrySpan::Damage { intact_as: None, .. } => self.place.damaged_in_a_row + 1,
            _ => 0,
        };
        if let EntrySpan::Damage { facts, intact_as: Some(Version::V2) } = &diagnosis.span {
            self.place.last_offset = facts.claim.as_ref().map(|claim| claim.last_offset);
        }
        Some(diagnosis.span)
    }
}

/// What the parallel sweep needs to scan one chunk of a file.
impl Scanner<'_> {
    /// Trusts a batch that is well framed. Checksums are still used to find the end of damage.
    pub(crate) fn skip_checksums(&mut self) {
        self.verifies_checksums = false;
    }

    /// Keeps reads beyond `position` short, since another chunk reads those bytes.
    pub(crate) fn expect_to_stop_at(&mut self, position: Position) {
        self.probe.window.read_ahead_until(position);
    }

    /// Moves to the first batch that starts in `range`, and says whether there is one.
    ///
    /// This is a guess: only a scan from the start knows that the batch is a true one.
    pub(crate) fn guess_start(&mut self, range: Range<Position>) -> bool {
        let mut at = range.start;
        while at < range.end {
            self.probe.window.release(at);
            at = match self.probe.search(at) {
                SearchStep::Found(frame) if frame.start >= range.end => break,
                SearchStep::Found(frame) if self.probe.is_boundary(frame.end) => {
                    self.place = Place::at(frame.start);
                    return true;
                }
                SearchStep::Found(frame) => frame.end,
                SearchStep::NothingBefore(next) => self.probe.past_hole(next),
                SearchStep::End => break,
            };
        }
        false
    }

    /// Whether the next entry is padding that this scan has read, and that the next chunk would read again.
    pub(crate) fn has_read_ahead(&self) -> bool {
        self.known_padding_end.is_some()
    }

    /// Gives the buffer back for the next scanner.
    pub(crate) fn into_buffer(self) -> Buffer {
        self.probe.window.buffer
    }
}

fn unreadable(start: Position, failure: ReadFailure) -> EntrySpan {
    EntrySpan::Unreadable(Unreadable {
        range: start..failure.range.end.max(start),
        cause: UnreadableCause::Io(failure.error),
    })
}
