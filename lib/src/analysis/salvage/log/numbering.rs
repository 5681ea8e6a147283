//! Gives the batches of one file their true offsets, or gives them up.
//!
//! The base offset lies outside the checksum. A batch keeps the one it has while that fits, gets
//! another only where the evidence leaves one choice, and is otherwise left out: a record at the
//! wrong offset does more harm than a hole that is reported.

use std::collections::BTreeMap;
use std::ops::Range;

use super::piece::Piece;
use super::reading::{BatchRun, DiscardReason, DiscardedBytes};
use crate::base::{Offset, Position};

/// Outweighs any number of batches that nothing bears out.
const BORNE_OUT: u64 = 1 << 40;
/// More offsets than a byte holds under any likely compression.
const MAX_OFFSETS_PER_BYTE: i64 = 64;

/// What is known of a file's offsets from outside it.
#[derive(Clone, Debug)]
pub(super) struct FileBounds {
    /// The offset in its name.
    pub(super) base: Option<Offset>,
    /// The base of the next segment, or where a clean stop left the log.
    pub(super) end: Option<Offset>,
    /// Other offsets at which a batch is known to have ended.
    pub(super) landmarks: Vec<Offset>,
    /// Whether compaction may have left gaps.
    pub(super) has_gaps: bool,
}

/// Runs that touch and whose offsets follow on, so that they are right or wrong together.
struct RunGroup {
    runs: Range<usize>,
    bytes: Range<Position>,
    first: Offset,
    /// How many offsets it spans.
    span: i64,
    batches: u64,
    hints: Vec<i64>,
    is_pinned: bool,
    /// Its true first offset, once that is settled.
    placed: Option<Offset>,
}

impl RunGroup {
    fn end(&self) -> Offset {
        self.first.saturating_add(self.span)
    }
}

/// The nearest settled offset on one side of a stretch.
#[derive(Clone, Copy)]
struct Neighbour {
    offset: Option<Offset>,
    /// Whether no bytes lie between, in which offsets could hide.
    touches: bool,
}

impl Neighbour {
    fn tight(self) -> Option<Offset> {
        self.offset.filter(|_| self.touches)
    }
}

struct Numbering<'a> {
    stretches: Vec<RunGroup>,
    bounds: &'a FileBounds,
    file_size: u64,
}

/// The pieces, with rising offsets, and what has no place among them.
pub(super) fn settle(
    runs: Vec<BatchRun>,
    bounds: &FileBounds,
) -> (Vec<Piece>, Vec<DiscardedBytes>) {
    let file_size = runs.first().map_or(0, |run| run.piece.file.size());
    let mut numbering = Numbering { stretches: stretches(&runs), bounds, file_size };
    if numbering.is_misnamed() {
        numbering.stretches.iter_mut().for_each(|stretch| stretch.placed = Some(stretch.first));
    } else {
        numbering.believe_the_heaviest_chain();
        let doubted = numbering.doubt_jumps();
        numbering.place_the_rest();
        numbering.restore(&doubted);
    }

    let (mut pieces, mut discards) = (Vec::new(), Vec::new());
    let mut runs = runs.into_iter();
    for stretch in numbering.stretches {
        for BatchRun { mut piece, .. } in runs.by_ref().take(stretch.runs.len()) {
            match stretch.placed {
                Some(first) => {
                    piece.shift(first.wrapping_sub(stretch.first));
                    pieces.push(piece);
                }
                None => {
                    let why = "batches whose offsets fit nowhere in this segment";
                    discards.push(DiscardedBytes::of(&piece, DiscardReason::Unusable, why));
                }
            }
        }
    }
    (pieces, discards)
}

fn stretches(runs: &[BatchRun]) -> Vec<RunGroup> {
    let follows = |a: &BatchRun, b: &BatchRun| {
        a.piece.touches(&b.piece) && a.piece.last.checked_add(1) == Some(b.piece.first)
    };
    let mut next = 0;
    let stretches = runs.chunk_by(follows).map(|group| {
        let (first, last) = (&group[0].piece, &group[group.len() - 1].piece);
        next += group.len();
        RunGroup {
            runs: next - group.len()..next,
            bytes: first.bytes.start..last.bytes.end,
            first: first.first,
            span: last.last.wrapping_sub(first.first).saturating_add(1),
            batches: group.iter().map(|run| run.batches).sum(),
            hints: group.iter().flat_map(|run| run.hints.iter().copied()).collect(),
            is_pinned: group.iter().any(|run| run.is_pinned),
            placed: None,
        }
    });
    stretches.collect()
}

impl Numbering<'_> {
    /// Whether the file is whole and in order, and only its name is wrong.
    fn is_misnamed(&self) -> bool {
        let Some((first, last)) = self.stretches.first().zip(self.stretches.last()) else {
            return false;
        };
        let fills_its_room = self.bounds.base.zip(self.bounds.end).is_some_and(|(base, end)| {
            self.stretches.len() == 1 && end.checked_sub(base) == Some(first.span)
        });
        (0..self.bounds.base.unwrap_or(0)).contains(&first.first)
            && first.batches > 1
            && !fills_its_room
            && (first.bytes.start, last.bytes.end) == (0, self.file_size)
            && self.stretches.windows(2).all(|pair| {
                pair[0].bytes.end == pair[1].bytes.start && pair[0].end() <= pair[1].first
            })
    }

    /// Whether another file, or the file's name, agrees with the stored offsets.
    fn is_borne_out(&self, stretch: &RunGroup) -> bool {
        stretch.hints.contains(&0)
            || (stretch.bytes.start == 0 && Some(stretch.first) == self.bounds.base)
            || (stretch.bytes.end == self.file_size && Some(stretch.end()) == self.bounds.end)
            || self.bounds.landmarks.contains(&stretch.end())
    }

    /// Whether the file could hold these offsets at all. An old cleaner overflowed closed segments.
    fn is_possible(&self, stretch: &RunGroup) -> bool {
        let base = self.bounds.base.unwrap_or(0);
        let is_below_end = self.bounds.end.is_some_and(|end| stretch.first < end);
        let is_within_reach = stretch.first.saturating_sub(base) <= i32::MAX.into();
        stretch.first >= base
            && stretch.span > 0
            && stretch.end() < Offset::MAX
            && (is_below_end
                || self.bounds.base.is_none()
                || (is_within_reach && (self.bounds.end.is_none() || self.is_borne_out(stretch))))
    }

    /// Settles the stretches that rise and together have the most to say for them.
    fn believe_the_heaviest_chain(&mut self) {
        // By the offset after a chain: its weight, which rises with the key, and its last stretch.
        let mut chains = BTreeMap::<Offset, (u64, usize)>::new();
        let mut before = vec![None; self.stretches.len()];
        for (index, stretch) in self.stretches.iter().enumerate() {
            if !self.is_possible(stretch) {
                continue;
            }
            let best_below = |offset| chains.range(..=offset).next_back().map(|(_, &chain)| chain);
            let previous = best_below(stretch.first);
            let own = stretch.batches + if self.is_borne_out(stretch) { BORNE_OUT } else { 0 };
            let weight = previous.map_or(0, |(weight, _)| weight).saturating_add(own);
            if best_below(stretch.end()).is_some_and(|(rival, _)| rival >= weight) {
                continue;
            }
            before[index] = previous.map(|(_, previous)| previous);
            while let Some((&end, _)) =
                chains.range(stretch.end()..).next().filter(|(_, chain)| chain.0 <= weight)
            {
                chains.remove(&end);
            }
            chains.insert(stretch.end(), (weight, index));
        }
        let last = chains.last_key_value().map(|(_, &(_, last))| last);
        for index in std::iter::successors(last, |&index| before[index]) {
            self.stretches[index].placed = Some(self.stretches[index].first);
        }
    }

    /// Unsettles what rises well enough, but jumps where nothing explains a jump.
    fn doubt_jumps(&mut self) -> Vec<usize> {
        let settled: Vec<_> =
            (0..self.stretches.len()).filter(|&at| self.stretches[at].placed.is_some()).collect();
        let is_doubtful = |number: usize| {
            let (index, stretch) = (settled[number], &self.stretches[settled[number]]);
            let previous = number.checked_sub(1).map(|previous| settled[previous]);
            let left = self.left_of(index, previous);
            let right = self.right_of(index, settled.get(number + 1).copied());
            let jump = left.offset.map_or(0, |left| stretch.first.saturating_sub(left));
            let overshoots = jump > 0 && right.offset.is_some_and(|right| stretch.end() > right);
            let jumps_on_one_side = match (left.tight(), right.tight()) {
                (Some(_), None) => jump > 0,
                (None, Some(right)) => stretch.end() != right,
                _ => false,
            };
            let passed_over =
                stretch.bytes.start - previous.map_or(0, |at| self.stretches[at].bytes.end);
            let is_too_far = !left.touches
                && right.offset.is_none()
                && jump / MAX_OFFSETS_PER_BYTE > passed_over as i64;
            let is_odd = is_too_far || (stretch.batches == 1 && jumps_on_one_side);
            !self.is_borne_out(stretch)
                && !stretch.is_pinned
                && (overshoots || (is_odd && !self.bounds.has_gaps))
        };
        let doubted: Vec<_> =
            (0..settled.len()).filter(|&at| is_doubtful(at)).map(|at| settled[at]).collect();
        doubted.iter().for_each(|&index| self.stretches[index].placed = None);
        doubted
    }

    /// Several batches that agree with each other stand, if no better place was found for them.
    fn restore(&mut self, doubted: &[usize]) {
        for &index in doubted {
            let is_settled = |at: &usize| self.stretches[*at].placed.is_some();
            let left = self.left_of(index, (0..index).rfind(is_settled));
            let next = (index + 1..self.stretches.len()).find(is_settled);
            let (right, stretch) = (self.right_of(index, next), &self.stretches[index]);
            let fits = left.offset <= Some(stretch.first)
                && right.offset.is_some_and(|right| next.is_none() || stretch.end() <= right);
            if stretch.placed.is_none() && stretch.batches > 1 && fits {
                self.stretches[index].placed = Some(stretch.first);
            }
        }
    }

    fn left_of(&self, index: usize, settled: Option<usize>) -> Neighbour {
        let start = self.stretches[index].bytes.start;
        match settled.map(|at| &self.stretches[at]) {
            Some(left) => Neighbour {
                offset: left.placed.map(|first| first.saturating_add(left.span)),
                touches: left.bytes.end == start,
            },
            None => Neighbour { offset: self.bounds.base, touches: start == 0 },
        }
    }

    fn right_of(&self, index: usize, settled: Option<usize>) -> Neighbour {
        let end = self.stretches[index].bytes.end;
        match settled.map(|at| &self.stretches[at]) {
            Some(right) => Neighbour { offset: right.placed, touches: right.bytes.start == end },
            None => Neighbour { offset: self.bounds.end, touches: end == self.file_size },
        }
    }

    fn place_the_rest(&mut self) {
        let mut start = 0;
        while start < self.stretches.len() {
            let unsettled = self.stretches[start..].iter().take_while(|s| s.placed.is_none());
            let group = start..start + unsettled.count();
            start = group.end + 1;
            if group.is_empty() {
                continue;
            }
            let mut previous = group.start.checked_sub(1);
            let next = Some(group.end).filter(|&next| next < self.stretches.len());
            let sides = (self.left_of(group.start, previous), self.right_of(group.end - 1, next));
            if self.fill_exactly(group.clone(), sides) {
                continue;
            }
            for index in group {
                let sides = (self.left_of(index, previous), self.right_of(index, next));
                self.stretches[index].placed = self.only_place(&self.stretches[index], sides);
                previous = self.stretches[index].placed.map(|_| index).or(previous);
            }
        }
    }

    /// Settles stretches that fill the bytes and the offsets between their neighbours.
    fn fill_exactly(&mut self, group: Range<usize>, (left, right): (Neighbour, Neighbour)) -> bool {
        let group = &mut self.stretches[group];
        let Some((mut first, end)) = left.tight().zip(right.tight()) else { return false };
        let reached = group.iter().try_fold(first, |next, stretch| {
            next.checked_add(stretch.span).filter(|_| stretch.span > 0 && !stretch.is_pinned)
        });
        let fills = reached == Some(end)
            && group.windows(2).all(|pair| pair[0].bytes.end == pair[1].bytes.start);
        for stretch in group.iter_mut().filter(|_| fills) {
            stretch.placed = Some(first);
            first += stretch.span;
        }
        fills
    }

    /// The first offset of a stretch, if two independent signs point at one and the same.
    fn only_place(
        &self,
        stretch: &RunGroup,
        (left, right): (Neighbour, Neighbour),
    ) -> Option<Offset> {
        let lowest = left.offset.unwrap_or(0);
        let end = right.offset.unwrap_or(lowest.saturating_add(i32::MAX.into()));
        let room = lowest..=end.saturating_sub(stretch.span);
        let aligned = [left.tight(), right.tight().map(|end| end.saturating_sub(stretch.span))];
        let is_alone = stretch.batches == 1;
        // A log without gaps goes on where its neighbour ends. In one with gaps that is a guess.
        let by_neighbour = |first| !self.bounds.has_gaps && aligned.contains(&Some(first));
        let by_index = |first: Offset| {
            stretch.hints.contains(&first.wrapping_sub(stretch.first))
                || self.bounds.landmarks.contains(&first.saturating_add(stretch.span))
        };
        let by_one_bit = |first: Offset| is_alone && (first ^ stretch.first).count_ones() == 1;
        // Damage that ran into the field from before has left its last bytes.
        let by_remnant = |first: Offset| {
            is_alone
                && !left.touches
                && first as u8 == stretch.first as u8
                && first != stretch.first
        };
        let is_enclosed = left.tight().and(right.tight()).is_some();
        let is_proven = |first| match by_neighbour(first) {
            true => {
                by_index(first) || by_one_bit(first) || by_remnant(first) || first == stretch.first
            }
            // Any value of the lowest byte is one bit away from some offset nearby.
            false => {
                by_one_bit(first)
                    && (by_index(first) || (is_enclosed && first as u8 == stretch.first as u8))
            }
        };
        let flips = (0..64).map(|bit| stretch.first ^ (1 << bit));
        let mut places: Vec<_> = (aligned.into_iter().flatten().chain(flips))
            .filter(|&first| room.contains(&first) && is_proven(first))
            .collect();
        places.sort_unstable();
        places.dedup();
        if places.iter().any(|&first| by_index(first)) {
            places.retain(|&first| by_index(first));
        }
        match places[..] {
            [first] if stretch.span > 0 && !stretch.is_pinned => Some(first),
            _ => None,
        }
    }
}
