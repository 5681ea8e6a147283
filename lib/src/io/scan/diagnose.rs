//! Finds where damage ends, in time linear in its length, and names its cause.

use std::io::Read;
use std::ops::Range;

use super::MAX_LOOKAHEAD_BYTES;
use super::chain::{Chain, PREFIX_LOOK_BACK};
use super::damaged_header::DamagedHeader;
use super::entry::{Claim, DamageCause, DamageFacts, EntrySpan, Unreadable, UnreadableCause};
use super::probe::{BatchFrame, Probe, SearchStep};
use super::scanner::Place;
use super::trail::Trail;
use crate::base::{Offset, Position};
use crate::format::{Head, Version, frame};
use crate::io::store::SECTOR;

/// After this many damaged batches in a row, all bytes up to the next sound batch are one damaged range.
const MAX_IN_A_ROW: usize = 100;
/// This many zeros at the end of a batch are unwritten bytes, and not just a record's last fields.
const UNWRITTEN_TAIL: u64 = 16;
/// The next few message formats. A higher magic is far more likely to be garbage.
const NEWER_MAGICS: Range<u8> = 3..8;

pub(super) struct Diagnosis {
    pub(super) span: EntrySpan,
    /// Where the input ends, if only zeros lie between the span and there.
    pub(super) padding_end: Option<Position>,
}

/// Accounts for the bytes at `place`, where no sound batch stands.
pub(super) fn diagnose<R: Read>(probe: &mut Probe<'_, R>, place: Place) -> Diagnosis {
    let suspect = DamagedHeader::read(probe, place.position);
    let trail = Trail::new(&suspect);
    let flip = suspect.find_flipped_bit(probe);
    let mut case = Resync { probe, suspect, trail, flip, floor: place.last_offset };
    if let Some(span) = case.wrong_magic().or_else(|| case.newer_format()) {
        return Diagnosis { span, padding_end: None };
    }
    let is_told_apart = place.damaged_in_a_row < MAX_IN_A_ROW;
    let next = is_told_apart.then(|| case.next_by_length()).flatten();
    let mut next = next.or_else(|| case.next_by_search(place.position + 1));
    if let Some(end) = next.and_then(|next| case.misdirected_end(next)) {
        next = case.next_by_search(end);
    }
    if let Some(span) = case.too_large() {
        return Diagnosis { span, padding_end: None };
    }
    match next {
        Some(next) => Diagnosis { span: case.ending_at(next.start, Some(next)), padding_end: None },
        None => case.ending_with_input(),
    }
}

/// Accounts for the bytes at the start of a file, if `first` and the batches after it came in a
/// misdirected page. They would pass for sound, since no damage comes before them.
#[inline(never)]
pub(super) fn misdirected_start<R: Read>(
    probe: &mut Probe<'_, R>,
    first: BatchFrame,
) -> Option<EntrySpan> {
    let chain = Chain::misdirected_at_start(probe, first)?;
    match diagnose(probe, Place::at(chain.end)).span {
        EntrySpan::Damage { facts, intact_as: None } if facts.offset_after.is_some() => {
            let bare = DamageFacts::bare(0..facts.range.end, DamageCause::Garbage);
            let facts = Box::new(DamageFacts { offset_after: facts.offset_after, ..bare });
            Some(EntrySpan::Damage { facts, intact_as: None })
        }
        // A write that a crash cut short ends the file, and says nothing of what came before it.
        _ => {
            probe.window.rewind(0);
            probe.window.peek(0, first.size());
            None
        }
    }
}

/// The search for the next true batch after damage.
struct Resync<'p, 'a, R> {
    probe: &'p mut Probe<'a, R>,
    /// The batch at which the damage begins.
    suspect: DamagedHeader,
    /// The bytes that the search has passed, from the start of the suspect on.
    trail: Trail,
    /// The bit that explains the suspect's checksum, if the suspect ends where it claims.
    flip: Option<DamageCause>,
    /// The last offset before the damage.
    floor: Option<Offset>,
}

impl<R: Read> Resync<'_, '_, R> {
    fn wrong_magic(&mut self) -> Option<EntrySpan> {
        let stored = self.suspect.magic().filter(|&magic| magic != Version::V2 as u8)?;
        let frame = self.probe.claimed_at(self.suspect.start, Some(Version::V2))?;
        self.probe.checksum_holds(&frame).then(|| {
            let next = self.probe.plausible_at(frame.end);
            self.intact(DamageCause::WrongMagic { stored }, frame.end, Version::V2, next)
        })
    }

    fn newer_format(&mut self) -> Option<EntrySpan> {
        let magic = self.suspect.magic().filter(|magic| NEWER_MAGICS.contains(magic))?;
        let end = self.suspect.claimed_end_within(MAX_LOOKAHEAD_BYTES)?;
        let next = self.probe.window.peek(end, frame::MAGIC_AT + 1);
        let is_framed = next.get(frame::MAGIC_AT) == Some(&magic) || self.probe.is_boundary(end);
        // A legacy checksum covers the magic, so it tells when that byte was the one that changed.
        (is_framed && self.flipped_bit(end).is_none()).then(|| {
            let cause = UnreadableCause::NewerFormat { magic };
            EntrySpan::Unreadable(Unreadable { range: self.suspect.start..end, cause })
        })
    }

    /// The suspect as unreadable, if its checksum holds and only its size kept it from being loaded.
    fn too_large(&self) -> Option<EntrySpan> {
        let end = self.suspect.claimed_end().filter(|&end| end == self.trail.end())?;
        self.trail.completes_suspect().then(|| {
            let cause = UnreadableCause::TooLarge;
            EntrySpan::Unreadable(Unreadable { range: self.suspect.start..end, cause })
        })
    }

    /// The next batch, if the suspect's own fields lead to it.
    fn next_by_length(&mut self) -> Option<BatchFrame> {
        let next_offset = self.suspect.next_offset()?;
        let claimed_end = self.suspect.claimed_end_within(self.probe.max_batch_bytes as u64);
        let by_length = claimed_end.and_then(|end| self.probe.plausible_at(end));
        let next = by_length.filter(|next| next.first_offset == next_offset).or_else(|| {
            // A legacy message's length and its key and value sizes each give an end. If both lead to a
            // batch, the nearer is taken, since the farther would skip batches.
            let by_fields = self.suspect.legacy_end(self.probe)?;
            let nearer = by_length.map(|next| next.start).filter(|&end| end < by_fields);
            nearer.into_iter().chain([by_fields]).find_map(|end| {
                self.probe.verified_at(end).filter(|next| next.first_offset >= next_offset)
            })
        })?;
        while next.start - self.trail.end() > MAX_LOOKAHEAD_BYTES {
            let step_end = self.trail.end() + MAX_LOOKAHEAD_BYTES;
            self.trail.extend(&mut self.probe.window, step_end);
            // A file that has shrunk ends before what lay beyond it a moment ago.
            (self.trail.end() == step_end)
                .then(|| self.probe.window.release(step_end - PREFIX_LOOK_BACK))?;
        }
        self.trail.extend(&mut self.probe.window, next.start);
        Some(next)
    }

    /// Where the batches from `next` on end, if they came in a misdirected page although the suspect's
    /// length leads to them. That happens among logs whose batches all have one size.
    fn misdirected_end(&mut self, next: BatchFrame) -> Option<Position> {
        let is_explained = self.flip.is_some() || self.trail.completes_suspect();
        if is_explained
            || self.probe.witness.is_none()
            || self.suspect.claimed_end() != Some(next.start)
        {
            return None;
        }
        let first = self.probe.verified_at(next.start)?;
        let chain = Chain::follow(self.probe, first, self.floor, next.start);
        chain.is_disowned(self.probe).then_some(chain.end)
    }

    /// Searches from `at` for the next true batch. The trail then ends at that batch, at the end of the
    /// input, or at the end of a suspect that is sound but too large.
    fn next_by_search(&mut self, mut at: Position) -> Option<BatchFrame> {
        loop {
            self.pass(at)?;
            at = match self.probe.search(at) {
                SearchStep::Found(next) => {
                    self.pass(next.start)?;
                    if self.trail.completes_suspect()
                        || Some(next.start) == self.suspect.claimed_end()
                    {
                        return Some(next);
                    }
                    if self.suspect.contains(&next) {
                        at = next.end;
                        continue;
                    }
                    let chain = Chain::follow(self.probe, next, self.floor, self.suspect.start);
                    if chain.is_true(self.probe, &self.suspect) {
                        return Some(next);
                    }
                    chain.end
                }
                SearchStep::NothingBefore(next) => self.pass_hole(next)?,
                SearchStep::End => return None,
            };
        }
    }

    /// Moves the search up to `position`. Short damage stays in the window, for its diagnosis.
    ///
    /// `None` says that the suspect proved sound on the way, and only too large. The search must stop
    /// there, since it would miss a next batch that is as large.
    fn pass(&mut self, position: Position) -> Option<()> {
        let ahead = self.trail.end() + 1..=position;
        if let Some(end) = self.suspect.claimed_end().filter(|end| ahead.contains(end)) {
            self.suspect.follow_records(self.probe, end);
            self.trail.extend(&mut self.probe.window, end);
            if self.too_large().is_some() {
                return None;
            }
        }
        self.suspect.follow_records(self.probe, position);
        self.trail.extend(&mut self.probe.window, position);
        if position - self.suspect.start > MAX_LOOKAHEAD_BYTES {
            self.probe.window.release(position - PREFIX_LOOK_BACK);
        }
        Some(())
    }

    /// Moves the search to `position` and over a hole there, and says where it goes on.
    fn pass_hole(&mut self, position: Position) -> Option<Position> {
        self.pass(position)?;
        let past = self.probe.past_hole(position);
        let is_padding = self.trail.trailing_zeros().start == self.suspect.start;
        let worth_skipping = is_padding || past - self.suspect.start > MAX_LOOKAHEAD_BYTES;
        if past - position <= PREFIX_LOOK_BACK || !worth_skipping || !self.trail.skip_hole(past) {
            return Some(position);
        }
        self.suspect.follow_records(self.probe, past);
        self.probe.window.release(past - PREFIX_LOOK_BACK);
        Some(past)
    }

    fn ending_with_input(&mut self) -> Diagnosis {
        let input_end = self.trail.end();
        let zeros = self.trail.trailing_zeros();
        // Every header starts with zeros, so a few zeros at the end are a torn batch and not padding.
        if zeros.start == self.suspect.start
            && input_end - zeros.start >= frame::PREFIX_BYTES as u64
        {
            return Diagnosis { span: EntrySpan::Padding(zeros), padding_end: None };
        }
        // A write torn in a preallocated file: the batch is damaged, and the zeros after it are not.
        let padding_start = self
            .suspect
            .claimed_end()
            .filter(|end| (zeros.start..input_end).contains(end) && !self.trail.completes_suspect())
            .or_else(|| (input_end - zeros.start >= SECTOR).then_some(zeros.start));
        match padding_start {
            Some(end) => {
                Diagnosis { span: self.before_padding(end, zeros), padding_end: Some(input_end) }
            }
            None => Diagnosis { span: self.ending_at(input_end, None), padding_end: None },
        }
    }

    fn before_padding(&mut self, end: Position, zeros: Range<Position>) -> EntrySpan {
        let claimed_end = self.suspect.claimed_end();
        let is_unwritten = match claimed_end {
            Some(claimed) => claimed >= zeros.start + UNWRITTEN_TAIL,
            None => end - self.suspect.start < frame::PREFIX_BYTES as u64,
        };
        let cause = self.flipped_bit(end).unwrap_or(match claimed_end {
            _ if is_unwritten => DamageCause::Truncated,
            Some(claimed) if claimed == end => DamageCause::ChecksumMismatch,
            _ => DamageCause::Garbage,
        });
        self.damage(cause, end, None)
    }

    /// The diagnosis of bytes that the trail has passed up to `end`.
    fn ending_at(&mut self, end: Position, next: Option<BatchFrame>) -> EntrySpan {
        let start = self.suspect.start;
        let claimed_end = self.suspect.claimed_end();
        let is_one_frame = claimed_end == Some(end);
        if let Some(head) = self.suspect.head()
            && self.trail.completes_suspect()
        {
            return self.intact(DamageCause::WrongLength, end, head.version, next);
        }
        let zeros = self.trail.longest_zeros();
        let is_cut = next.is_none()
            && match self.suspect.head() {
                Some(head) => {
                    head.is_plausible() && claimed_end.is_some_and(|claimed| claimed > end)
                }
                None => self.suspect.bytes().len() < frame::HEADER_BYTES,
            };
        let cause = match self.flipped_bit(end) {
            Some(flipped) => flipped,
            None if is_cut => DamageCause::Truncated,
            None if zeros.end - zeros.start >= SECTOR.min(end - start) => {
                DamageCause::Zeroed { zeros }
            }
            None if is_one_frame && self.suspect.head().is_some() => DamageCause::ChecksumMismatch,
            None => DamageCause::Garbage,
        };
        self.damage(cause, end, next)
    }

    fn flipped_bit(&self, end: Position) -> Option<DamageCause> {
        if self.suspect.claimed_end() == Some(end) { self.flip.clone() } else { None }
    }

    /// Damage to a field outside the checksum, which leaves the records as they were.
    fn intact(
        &self,
        cause: DamageCause,
        end: Position,
        version: Version,
        next: Option<BatchFrame>,
    ) -> EntrySpan {
        let claim = Head::as_version(self.suspect.bytes(), version).map(|head| claim(&head, true));
        let intact_as = (end - self.suspect.start <= MAX_LOOKAHEAD_BYTES).then_some(version);
        EntrySpan::Damage { facts: self.facts(cause, end, next, claim), intact_as }
    }

    fn damage(&self, cause: DamageCause, end: Position, next: Option<BatchFrame>) -> EntrySpan {
        let mut header = self.suspect.bytes().to_vec();
        if let DamageCause::FlippedBit { position, bit } = cause
            && let Some(byte) = header.get_mut((position - self.suspect.start) as usize)
        {
            *byte ^= 1 << bit;
        }
        let is_whole = self.suspect.claimed_end() == Some(end) || cause == DamageCause::Truncated;
        let claim = Head::new(&header).filter(Head::is_plausible).map(|it| claim(&it, is_whole));
        EntrySpan::Damage { facts: self.facts(cause, end, next, claim), intact_as: None }
    }

    fn facts(
        &self,
        cause: DamageCause,
        end: Position,
        next: Option<BatchFrame>,
        claim: Option<Claim>,
    ) -> Box<DamageFacts> {
        Box::new(DamageFacts {
            range: self.suspect.start..end,
            cause,
            offset_before: self.floor,
            offset_after: next.map(|next| next.first_offset),
            claim,
        })
    }
}

fn claim(head: &Head<'_>, is_whole_damage: bool) -> Claim {
    Claim { first_offset: head.base_offset(), last_offset: head.last_offset(), is_whole_damage }
}
