//! Searches for the pieces of one batch whose header is known. Only its checksum can accept them.

use std::ops::Range;

use itertools::{Itertools, iproduct};

use super::blocks::Blocks;
use super::run::one_extent;
use crate::base::{Crc, CrcShift, Position};
use crate::format::{HEADER_BYTES, Head, Version};

/// A wrong candidate passes the checksum once in 2^32 times, so a batch may try only so many.
const MAX_CANDIDATES: u64 = 1 << 16;
/// The cost of trying one candidate, as the number of bytes that could be read in that time.
const CANDIDATE_EFFORT: u64 = 32;

pub(super) type BatchExtents = Vec<Range<Position>>;

/// A batch, cut where the blocks of its file meet.
pub(super) struct BrokenBatch {
    /// Where it would lie if it were in one piece after its header.
    unbroken: BatchExtents,
    size: u64,
    checksum: u32,
    /// The places in the batch where each part begins, and its end.
    cuts: Vec<u64>,
    /// For each part, the shift that carries its checksum past all later parts.
    shifts: Vec<CrcShift>,
    /// For each cut, what the parts before it add to the checksum, if they lie unbroken.
    heads: Vec<u32>,
    pub(super) candidates: u64,
}

/// Where a batch may end.
pub(super) struct Tail {
    end: Position,
    /// For each cut, what the parts after it add to the checksum, if they lie unbroken before `end`.
    sums: Vec<u32>,
}

impl BrokenBatch {
    /// `unbroken` must begin with a plausible header, and be as long as that claims.
    pub(super) fn read(unbroken: BatchExtents, blocks: &mut Blocks<'_>) -> Option<Self> {
        let (bytes, grid) = (blocks.gather(&unbroken), blocks.grid);
        let (size, last) = (bytes.len() as u64, unbroken.last()?);
        let origin = last.end.checked_sub(size)?;
        let first_cut = grid.after(origin + HEADER_BYTES as u64 - 1) - origin;
        let mut cuts = vec![Version::V2.crc_field().end as u64];
        cuts.extend((first_cut..size).step_by(grid.size as usize).chain([size]));

        let (mut shifts, per_block) =
            (vec![CrcShift::NONE; cuts.len() - 1], CrcShift::past(grid.size));
        for at in (1..shifts.len()).rev() {
            let len = cuts[at + 1] - cuts[at];
            shifts[at - 1] =
                shifts[at].and(if len == grid.size { per_block } else { CrcShift::past(len) });
        }
        let checksum = Head::new(&bytes)?.stored_crc();
        let mut batch =
            BrokenBatch { unbroken, size, checksum, cuts, shifts, heads: vec![0], candidates: 0 };
        for part in 0..batch.shifts.len() {
            batch.heads.push(batch.heads[part] ^ batch.share(part, &bytes));
        }
        Some(batch)
    }

    /// What one part of `bytes` adds to the checksum of the whole batch.
    fn share(&self, part: usize, bytes: &[u8]) -> u32 {
        self.shifts[part]
            .of(Crc::Castagnoli.of(&bytes[self.cuts[part] as usize..self.cuts[part + 1] as usize]))
    }

    /// How many of its bytes lie in its last block, unless that is the block of its header.
    pub(super) fn bytes_in_last_block(&self) -> Option<u64> {
        (self.shifts.len() > 1).then(|| self.size - self.cuts[self.cuts.len() - 2])
    }

    pub(super) fn tail_at(&self, end: Position, blocks: &mut Blocks<'_>) -> Option<Tail> {
        if !blocks.can_afford(self.size) {
            return None;
        }
        let mut bytes = vec![0; self.size.saturating_sub(end) as usize];
        bytes.append(&mut blocks.read(end.saturating_sub(self.size)..end));
        let mut sums = vec![0; self.cuts.len()];
        for part in (1..self.shifts.len()).rev() {
            sums[part] = sums[part + 1] ^ self.share(part, &bytes);
        }
        Some(Tail { end, sums })
    }

    pub(super) fn in_one_piece(&mut self) -> Option<BatchExtents> {
        self.passes(self.heads[self.shifts.len()]).then(|| self.unbroken.clone())
    }

    pub(super) fn in_two_pieces(&mut self, tail: &Tail) -> Option<BatchExtents> {
        let cut =
            (1..self.shifts.len()).find(|&cut| self.passes(self.heads[cut] ^ tail.sums[cut]))?;
        self.pieces(cut, Vec::new(), cut, tail)
    }

    /// Searches for the batch as a head, `tail`, and one middle piece that begins at one of `starts`.
    pub(super) fn in_three_pieces(
        &mut self,
        tail: &Tail,
        starts: &[Position],
        blocks: &mut Blocks<'_>,
    ) -> Option<BatchExtents> {
        let (parts, size) = (self.shifts.len(), blocks.grid.size);
        if parts <= 2 {
            return None;
        }
        for &start in starts {
            if self.candidates >= MAX_CANDIDATES {
                break;
            }
            let checksums = Vec::from_iter(
                (0..parts as u64 - 2).map(|at| blocks.get(start + at * size).checksum),
            );
            blocks.spend((parts * parts / 2) as u64 * CANDIDATE_EFFORT);
            for from in 1..parts - 1 {
                let mut sum = self.heads[from];
                for (to, &checksum) in (from + 1..parts).zip(&checksums) {
                    sum ^= self.shifts[to - 1].of(checksum);
                    if self.passes(sum ^ tail.sums[to]) {
                        let middle = one_extent(start..start + (to - from) as u64 * size);
                        return self.pieces(from, middle, to, tail);
                    }
                }
            }
        }
        None
    }

    /// Searches for the batch as a head, `tail`, and two separate middle blocks, both among `starts`.
    pub(super) fn in_four_pieces(
        &mut self,
        tail: &Tail,
        starts: &[Position],
        blocks: &mut Blocks<'_>,
    ) -> Option<BatchExtents> {
        let (places, size) = (self.shifts.len().checked_sub(3)? as u64, blocks.grid.size);
        let reach =
            MAX_CANDIDATES.saturating_sub(self.candidates).checked_div(places)?.isqrt() as usize;
        let starts = &starts[..reach.min(starts.len())];
        let checksums = Vec::from_iter(starts.iter().map(|&start| blocks.get(start).checksum));
        for from in 1..=places as usize {
            let shares = |part: usize| {
                checksums.iter().map(|&it| self.shifts[part].of(it)).zip(starts).collect_vec()
            };
            let (firsts, seconds) = (shares(from), shares(from + 1));
            blocks.spend((starts.len() * starts.len()) as u64);
            for (&(one, &first), &(other, &second)) in iproduct!(&firsts, &seconds) {
                if self.passes(self.heads[from] ^ one ^ other ^ tail.sums[from + 2]) {
                    let middle = vec![first..first + size, second..second + size];
                    return self.pieces(from, middle, from + 2, tail);
                }
            }
        }
        None
    }

    fn passes(&mut self, checksum: u32) -> bool {
        if self.candidates >= MAX_CANDIDATES {
            return false;
        }
        self.candidates += 1;
        checksum == self.checksum
    }

    /// The parts before the cut `from`, then `middle`, then the parts from the cut `to` on.
    fn pieces(
        &self,
        from: usize,
        middle: BatchExtents,
        to: usize,
        tail: &Tail,
    ) -> Option<BatchExtents> {
        let mut pieces = self.unbroken.clone();
        pieces.last_mut()?.end -= self.size - self.cuts[from];
        pieces.extend(middle);
        pieces.push(tail.end.checked_sub(self.size - self.cuts[to])?..tail.end);
        Some(pieces)
    }
}
