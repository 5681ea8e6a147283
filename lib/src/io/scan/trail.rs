//! What the search for the end of damage remembers of the bytes that it has passed.

use std::io::Read;
use std::ops::Range;

use super::damaged_header::DamagedHeader;
use super::window::Window;
use crate::base::{Crc, Position};
use crate::io::store::all_zero;

const BLOCK_BYTES: u64 = 64 << 10;
/// Zeros this long, past the end that a batch claims, are taken to be no payload. So such a hole need
/// not be checksummed.
const LONG_ZEROS: u64 = 1 << 20;

/// The trail: the bytes from the start of the damaged batch, the suspect, up to where the search is.
pub(super) struct Trail {
    end: Position,
    checksum: Option<RunningChecksum>,
    /// Where the zeros that reach `end` begin.
    zeros_from: Position,
    longest_zeros: Range<Position>,
}

/// The suspect's checksum, as if the batch ended where the trail does.
struct RunningChecksum {
    crc: Crc,
    stored: u32,
    so_far: u32,
    covers_from: Position,
    earliest_end: Position,
    claimed_end: Position,
}

impl Trail {
    pub(super) fn new(suspect: &DamagedHeader) -> Self {
        let start = suspect.start;
        let checksum = suspect.plausible_head().map(|head| RunningChecksum {
            crc: head.version.crc(),
            stored: head.stored_crc(),
            so_far: 0,
            covers_from: start + head.version.crc_field().end as u64,
            earliest_end: start + head.version.min_bytes() as u64,
            claimed_end: suspect.claimed_end().unwrap_or(start),
        });
        Trail { end: start, checksum, zeros_from: start, longest_zeros: start..start }
    }

    pub(super) fn end(&self) -> Position {
        self.end
    }

    /// Takes in the bytes up to `end`.
    pub(super) fn extend<R: Read>(&mut self, window: &mut Window<'_, R>, end: Position) {
        while self.end < end {
            let block = window.peek(self.end, (end - self.end).min(BLOCK_BYTES) as usize);
            if block.is_empty() {
                break;
            }
            if let Some(running) = &mut self.checksum {
                let skipped = running.covers_from.saturating_sub(self.end).min(block.len() as u64);
                running.so_far = running.crc.append(running.so_far, &block[skipped as usize..]);
            }
            if !all_zero(block) {
                self.measure_zeros(block);
            }
            self.end += block.len() as u64;
            self.close_zeros(self.end);
        }
    }

    /// Tracks the runs of zeros in `block`, which begins at `end`. It ignores runs inside one 8-byte word.
    fn measure_zeros(&mut self, block: &[u8]) {
        let (words, rest) = block.as_chunks::<8>();
        let mut last = [0; 8];
        last[..rest.len()].copy_from_slice(rest);
        for (position, word) in (self.end..).step_by(8).zip(words.iter().chain([&last])) {
            let word = u64::from_le_bytes(*word);
            if word != 0 {
                self.close_zeros(position + u64::from(word.trailing_zeros() / 8));
                self.zeros_from = position + 8 - u64::from(word.leading_zeros() / 8);
            }
        }
    }

    /// Takes in a hole up to `end` without reading it, and says whether that was possible.
    pub(super) fn skip_hole(&mut self, end: Position) -> bool {
        let can_skip = (self.checksum.as_ref())
            .is_none_or(|running| self.end >= running.claimed_end && end - self.end >= LONG_ZEROS);
        if can_skip {
            self.end = end;
            self.close_zeros(end);
        }
        can_skip
    }

    #[inline]
    fn close_zeros(&mut self, end: Position) {
        let len = end - self.zeros_from;
        if len > self.longest_zeros.end - self.longest_zeros.start {
            self.longest_zeros = self.zeros_from..end;
        }
        if len >= LONG_ZEROS {
            self.checksum.take_if(|running| end > running.claimed_end);
        }
    }

    /// Whether the suspect's checksum holds if the batch ends here.
    pub(super) fn completes_suspect(&self) -> bool {
        self.checksum.as_ref().is_some_and(|running| {
            self.end >= running.earliest_end && running.so_far == running.stored
        })
    }

    pub(super) fn trailing_zeros(&self) -> Range<Position> {
        self.zeros_from..self.end
    }

    pub(super) fn longest_zeros(&self) -> Range<Position> {
        self.longest_zeros.clone()
    }
}
