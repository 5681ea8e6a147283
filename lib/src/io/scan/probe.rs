//! Asks whether a batch stands at a position, at a cost that crafted input cannot inflate.

use std::io::Read;
use std::ops::{RangeBounds, RangeInclusive};

use super::buffer::READ_BYTES;
use super::evidence::RunJudge;
use super::window::Window;
use crate::base::{Limits, Offset, Position};
use crate::format::{
    Batch, CANDIDATES, HEADER_BYTES, Head, PREFIX_BYTES, Version, header_candidates,
};
use crate::io::store::all_zero;

/// How many positions one step of a search tries.
const SEARCH_BYTES: usize = 16 << 10;
/// A search verifies a larger batch only if another follows it. Brokers allow 1 MiB by default.
const LARGE_BYTES: usize = 2 << 20;
/// A well-framed batch up to this size is loaded at once. A larger one is verified first.
const TRUSTED_BYTES: usize = 16 << 20;
/// A search passes over a legacy message with a longer key.
const MAX_KEY_BYTES: u64 = 64 << 10;
/// How many bytes may be checksummed in vain for each byte of progress.
const CREDIT_PER_BYTE: u64 = 8;

/// Where a batch lies, and which offsets it claims.
#[derive(Clone, Copy, Debug)]
pub(super) struct BatchFrame {
    pub(super) start: Position,
    pub(super) end: Position,
    pub(super) version: Version,
    /// For a compressed legacy wrapper, its last offset.
    pub(super) first_offset: Offset,
    pub(super) last_offset: Offset,
}

impl BatchFrame {
    #[inline]
    fn new(head: &Head<'_>, start: Position) -> Option<Self> {
        Some(BatchFrame {
            start,
            end: start + head.size()? as u64,
            version: head.version,
            first_offset: head.known_first_offset(),
            last_offset: head.last_offset(),
        })
    }

    #[inline]
    pub(super) fn size(&self) -> usize {
        (self.end - self.start) as usize
    }

    /// Where the next batch can start. A segment spans no more offsets than its index can hold.
    fn next_offsets(&self) -> RangeInclusive<Offset> {
        self.last_offset.saturating_add(1)..=self.last_offset.saturating_add(i32::MAX.into())
    }
}

/// The outcome of one step of a search.
pub(super) enum SearchStep {
    Found(BatchFrame),
    NothingBefore(Position),
    End,
}

pub(super) struct Probe<'a, R> {
    pub(super) window: Window<'a, R>,
    pub(super) max_batch_bytes: usize,
    /// The segment's other files, such as its indexes, which can tell whether batches belong here.
    pub(super) witness: Option<Box<dyn RunJudge>>,
    /// Bytes that may still be checksummed in vain. Without this, a file of headers that each
    /// claim a huge batch would take quadratic time.
    credit: u64,
    credited_up_to: Position,
}

impl<'a, R: Read> Probe<'a, R> {
    pub(super) fn new(window: Window<'a, R>, limits: &Limits) -> Self {
        let max_batch_bytes = limits.batch_bytes;
        let credit = max_credit(max_batch_bytes);
        Probe { window, max_batch_bytes, witness: None, credit, credited_up_to: 0 }
    }

    pub(super) fn set_limits(&mut self, limits: &Limits) {
        self.max_batch_bytes = limits.batch_bytes;
        self.credit = max_credit(limits.batch_bytes);
    }

    /// The frame that the header at `position` claims, read as `version` or as its magic says.
    #[inline]
    pub(super) fn claimed_at(
        &mut self,
        position: Position,
        version: Option<Version>,
    ) -> Option<BatchFrame> {
        let bytes = self.window.peek(position, HEADER_BYTES);
        let head = version.map_or_else(|| Head::new(bytes), |as_| Head::as_version(bytes, as_))?;
        BatchFrame::new(&head, position)
    }

    /// The claimed frame, if a broker could have written its header.
    #[inline(always)]
    pub(super) fn plausible_at(&mut self, position: Position) -> Option<BatchFrame> {
        if self.window.is_far(position) {
            return self.plausible_afar(position);
        }
        plausible(self.window.peek(position, HEADER_BYTES), position)
    }

    #[cold]
    fn plausible_afar(&mut self, position: Position) -> Option<BatchFrame> {
        let mut header = [0; HEADER_BYTES];
        let len = self.window.copy_from_afar(position, &mut header);
        plausible(&header[..len], position)
    }

    /// The plausible frame, if its checksum holds.
    #[inline]
    pub(super) fn verified_at(&mut self, position: Position) -> Option<BatchFrame> {
        let frame = self.plausible_at(position)?;
        // A legacy header says too little, and a false one would have megabytes read in vain.
        let adds_up = frame.version == Version::V2
            || self.legacy_end(position, frame.version) == Some(frame.end);
        let leads_on = |probe: &mut Self| {
            frame.size() <= LARGE_BYTES
                || (probe.fits(&frame) && probe.is_far_boundary(frame.end, frame.next_offsets()))
        };
        (adds_up && leads_on(self) && self.checksum_holds(&frame)).then_some(frame)
    }

    /// Like [`is_boundary`](Self::is_boundary), for a position that may be megabytes ahead. A header
    /// there must start at one of `offsets`.
    pub(super) fn is_far_boundary(
        &mut self,
        position: Position,
        offsets: impl RangeBounds<Offset>,
    ) -> bool {
        match self.plausible_afar(position) {
            Some(next) => offsets.contains(&next.first_offset),
            None => self.window.reaches(position) && !self.window.reaches(position + 1),
        }
    }

    /// Where the sizes of its key and value say that the legacy message at `start` ends.
    pub(super) fn legacy_end(&mut self, start: Position, version: Version) -> Option<Position> {
        let mut after_field = |at: Position| {
            let len = i32::from_be_bytes(*self.window.peek(at, 4).first_chunk()?);
            Some(at + 4 + len.max(0) as u64)
        };
        after_field(start + version.legacy_key_at() as u64)
            .filter(|key_end| key_end - start <= MAX_KEY_BYTES)
            .and_then(after_field)
    }

    /// Whether the input ends at `position`, or goes on with a plausible header.
    #[inline]
    pub(super) fn is_boundary(&mut self, position: Position) -> bool {
        self.plausible_at(position).is_some()
            || (self.window.reaches(position) && !self.window.reaches(position + 1))
    }

    /// Whether the frame is within the size limit and the input.
    #[inline]
    pub(super) fn fits(&mut self, frame: &BatchFrame) -> bool {
        frame.size() <= self.max_batch_bytes && self.window.reaches(frame.end)
    }

    /// Whether the header is plausible and leads to the end or to the very next offset.
    #[inline]
    pub(super) fn is_well_framed(&mut self, frame: &BatchFrame) -> bool {
        if self.plausible_at(frame.start).is_none() || !self.fits(frame) {
            return false;
        }
        match self.plausible_at(frame.end) {
            Some(next) => next.first_offset == frame.last_offset.wrapping_add(1),
            None => self.is_boundary(frame.end),
        }
    }

    /// Whether the frame fits and its checksum holds. Out of credit, the answer is no.
    pub(super) fn checksum_holds(&mut self, frame: &BatchFrame) -> bool {
        let is_affordable = self.can_afford(frame)
            || (self.has_credit(frame.start, frame.size()) && self.is_well_framed(frame));
        is_affordable && self.checksum_holds_at_any_cost(frame)
    }

    /// Whether there is credit to checksum this frame in vain, beyond the reserve for well-framed batches.
    #[inline]
    pub(super) fn can_afford(&mut self, frame: &BatchFrame) -> bool {
        self.has_credit(frame.start, frame.size().saturating_add(self.max_batch_bytes))
    }

    /// Whether any frame within the limit [is affordable](Self::can_afford).
    #[inline]
    pub(super) fn has_spare_credit(&self) -> bool {
        self.credit / 2 >= self.max_batch_bytes as u64
    }

    /// Takes `size` bytes of credit for work at `position`, if there is that much.
    pub(super) fn spend(&mut self, position: Position, size: usize) -> bool {
        let has_credit = self.has_credit(position, size.saturating_add(self.max_batch_bytes));
        if has_credit {
            self.credit -= size as u64;
        }
        has_credit
    }

    #[inline]
    fn has_credit(&mut self, position: Position, size: usize) -> bool {
        if size as u64 > self.credit {
            let progress = position.saturating_sub(self.credited_up_to);
            self.credited_up_to += progress;
            let earned = self.credit.saturating_add(progress.saturating_mul(CREDIT_PER_BYTE));
            self.credit = earned.min(max_credit(self.max_batch_bytes));
        }
        size as u64 <= self.credit
    }

    #[inline]
    pub(super) fn checksum_holds_at_any_cost(&mut self, frame: &BatchFrame) -> bool {
        if !self.fits(frame) {
            return false;
        }
        let is_worth_loading = !self.window.is_far(frame.end)
            || frame.size() <= TRUSTED_BYTES && self.is_well_framed(frame)
            || self.holds_from_afar(frame);
        let holds = is_worth_loading && {
            let bytes = self.window.peek(frame.start, frame.size());
            let batch = Batch::framed(bytes, frame.version, frame.start);
            bytes.len() == frame.size() && batch.is_some_and(|batch| batch.passes_checksum())
        };
        if !holds {
            self.credit = self.credit.saturating_sub(frame.size() as u64);
        }
        holds
    }

    /// Verifies a huge frame block by block, so that only a true one is ever loaded.
    #[cold]
    fn holds_from_afar(&mut self, frame: &BatchFrame) -> bool {
        let header = self.window.peek(frame.start, HEADER_BYTES);
        let stored = Head::as_version(header, frame.version).map(|head| head.stored_crc());
        let covered = frame.start + frame.version.crc_field().end as u64..frame.end;
        let mut block = vec![0; READ_BYTES];
        let computed = covered.step_by(READ_BYTES).try_fold(0, |so_far, at| {
            let block = &mut block[..READ_BYTES.min((frame.end - at) as usize)];
            let is_whole = self.window.copy_from_afar(at, block) == block.len();
            is_whole.then(|| frame.version.crc().append(so_far, block))
        });
        computed.is_some() && computed == stored
    }

    /// Looks for a verified batch at `from` or a little after.
    pub(super) fn search(&mut self, from: Position) -> SearchStep {
        let positions = self.window.peek(from, SEARCH_BYTES).len();
        for step in (0..positions).step_by(CANDIDATES) {
            let start = from + step as u64;
            let candidates = sift(self.window.peek(start, CANDIDATES + HEADER_BYTES));
            for (first, eight) in (start..).step_by(8).zip(candidates.as_chunks().0) {
                let mut bits = u64::from_le_bytes(*eight);
                while bits != 0 {
                    if let Some(frame) =
                        self.verified_at(first + u64::from(bits.trailing_zeros() / 8))
                    {
                        return SearchStep::Found(frame);
                    }
                    bits &= bits - 1;
                }
            }
        }
        match positions {
            0 => SearchStep::End,
            _ => SearchStep::NothingBefore(from + positions as u64),
        }
    }

    /// Where a search that reached `position` may go on without reading the hole there.
    pub(super) fn past_hole(&mut self, position: Position) -> Position {
        if !all_zero(self.window.peek(position, HEADER_BYTES)) {
            return position;
        }
        // A header may begin with zeros, and so inside the hole.
        self.window.skip_hole(position).saturating_sub(PREFIX_BYTES as u64).max(position)
    }
}

#[inline]
fn plausible(header: &[u8], position: Position) -> Option<BatchFrame> {
    BatchFrame::new(&Head::new(header).filter(Head::is_plausible)?, position)
}

fn max_credit(max_batch_bytes: usize) -> u64 {
    (max_batch_bytes as u64).saturating_mul(3)
}

/// A 1 for each of the first positions of `block` where a header may start, and a 0 for the others.
fn sift(block: &[u8]) -> [u8; CANDIDATES] {
    match block.first_chunk() {
        Some(bytes) => header_candidates(bytes),
        None => std::array::from_fn(|at| u8::from(at < block.len())),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_quick_test_passes_over_no_header(
            block in prop::collection::vec(prop::sample::select(&[0, 0, 0, 0, 1, 2, 8, 14, 255]), 600)
        ) {
            let candidates = sift(&block);
            for at in (0..CANDIDATES).filter(|&at| plausible(&block[at..], 0).is_some()) {
                prop_assert_eq!(candidates[at], 1, "at {}", at);
            }
        }
    }
}
