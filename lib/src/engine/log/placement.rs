//! Where the batches of one file truly belong.
//!
//! The base offset lies outside the checksum. Batches keep the one they have while that fits, and
//! get another only where the evidence leaves one choice.

use std::collections::BTreeMap;
use std::ops::Range;

use super::survey::stretches::Stretch;
use crate::base::Offset;
use crate::format::MAX_RELATIVE_OFFSET;

/// The extra weight of a stretch that another file confirms. It outweighs any number of unconfirmed batches.
const BORNE_OUT: u64 = 1 << 40;
/// More offsets than a byte holds under any likely compression.
const MAX_OFFSETS_PER_BYTE: i64 = 64;

/// What is known of a file's offsets from outside it.
#[derive(Clone, Debug)]
pub(crate) struct FileBounds {
    pub(crate) size: u64,
    /// The offset in its name.
    pub(crate) base: Option<Offset>,
    /// The base of the next segment, or where a clean stop left the log.
    pub(crate) end: Option<Offset>,
    /// Other offsets at which a batch is known to have ended.
    pub(crate) landmarks: Vec<Offset>,
    /// Whether compaction may have left gaps.
    pub(crate) has_gaps: bool,
}

impl Stretch {
    /// Whether another file says that it begins at `first`.
    pub(super) fn is_indexed_at(&self, first: Offset, bounds: &FileBounds) -> bool {
        self.hints.contains(&first.wrapping_sub(self.first))
            || self.ends_at_a_landmark(first.saturating_add(self.span()), bounds)
    }

    /// One flipped bit can make a batch end where its file does, although more batches follow.
    fn ends_at_a_landmark(&self, end: Offset, bounds: &FileBounds) -> bool {
        let is_by_chance =
            self.batches == 1 && Some(end) == bounds.end && self.bytes.end < bounds.size;
        bounds.landmarks.contains(&end) && !is_by_chance
    }
}

/// The nearest settled offset on one side of a claim. A claim is a stretch with the offsets that it states.
#[derive(Clone, Copy)]
struct Neighbour {
    offset: Option<Offset>,
    /// Whether no bytes lie between, in which offsets could hide.
    touches: bool,
}

impl Neighbour {
    /// The offset, if nothing can lie between it and the claim.
    fn tight(self) -> Option<Offset> {
        if self.touches { self.offset } else { None }
    }
}

struct Numbering<'a> {
    claims: &'a [Stretch],
    bounds: &'a FileBounds,
    /// The true first offset of each claim, once that is settled.
    placed: Vec<Option<Offset>>,
}

/// The true first offset of each stretch, or `None` where it is not proven. The offsets returned rise.
///
/// Take the stretches 0-9, 1034-1043 and 20-29. The first and the last make the heaviest chain that rises, and are
/// believed. The second fills the bytes and the ten offsets between them, so it is placed at 10.
pub(crate) fn place(stretches: &[Stretch], bounds: &FileBounds) -> Vec<Option<Offset>> {
    let pinned =
        stretches.iter().map(|it| it.moved_to(it.first.wrapping_add(it.proven_shift.unwrap_or(0))));
    let claims = &Vec::from_iter(pinned);
    let mut numbering = Numbering { claims, bounds, placed: vec![None; claims.len()] };
    if numbering.is_misnamed() {
        return claims.iter().map(|claim| Some(claim.first)).collect();
    }
    // The first step settles claims, the next two unsettle some, and the last two settle what they can.
    numbering.believe_the_heaviest_chain();
    numbering.blame_flipped_neighbours();
    let doubted = numbering.doubt_jumps();
    numbering.place_the_rest();
    numbering.restore(&doubted);
    numbering.placed
}

impl Numbering<'_> {
    /// Whether the file is whole and in order, and only its name is wrong.
    fn is_misnamed(&self) -> bool {
        let Some((first, last)) = self.claims.first().zip(self.claims.last()) else {
            return false;
        };
        let fills_its_room = self.bounds.base.zip(self.bounds.end).is_some_and(|(base, end)| {
            self.claims.len() == 1 && end.checked_sub(base) == Some(first.span())
        });
        (0..self.bounds.base.unwrap_or(0)).contains(&first.first)
            && first.batches > 1
            && !fills_its_room
            && (first.bytes.start, last.bytes.end) == (0, self.bounds.size)
            && self.claims.windows(2).all(|pair| {
                pair[0].bytes.end == pair[1].bytes.start && pair[0].end() <= pair[1].first
            })
    }

    /// Whether another file, or the file's name, agrees with the stored offsets.
    fn is_borne_out(&self, claim: &Stretch) -> bool {
        claim.hints.contains(&0)
            || (claim.bytes.start == 0 && Some(claim.first) == self.bounds.base)
            || (claim.bytes.end == self.bounds.size && Some(claim.end()) == self.bounds.end)
            || claim.ends_at_a_landmark(claim.end(), self.bounds)
    }

    /// Whether the file could hold these offsets at all. An old cleaner overflowed closed segments.
    fn is_possible(&self, claim: &Stretch) -> bool {
        let base = self.bounds.base.unwrap_or(0);
        let is_below_end = self.bounds.end.is_some_and(|end| claim.first < end);
        let is_within_reach = claim.first.saturating_sub(base) <= MAX_RELATIVE_OFFSET;
        claim.first >= base
            && claim.span() > 0
            && claim.end() < Offset::MAX
            && (is_below_end
                || self.bounds.base.is_none()
                || (is_within_reach && (self.bounds.end.is_none() || self.is_borne_out(claim))))
    }

    /// Settles the chain of rising claims with the most weight: batches count, and confirmation counts more.
    fn believe_the_heaviest_chain(&mut self) {
        // By the offset after a chain: its weight, which rises with the key, and its last claim.
        let mut chains = BTreeMap::<Offset, (u64, usize)>::new();
        let mut before = vec![None; self.claims.len()];
        for (index, claim) in self.claims.iter().enumerate() {
            if !self.is_possible(claim) {
                continue;
            }
            let best_below = |offset| chains.range(..=offset).next_back().map(|(_, &chain)| chain);
            let previous = best_below(claim.first);
            let own = claim.batches + if self.is_borne_out(claim) { BORNE_OUT } else { 0 };
            let weight = previous.map_or(0, |(weight, _)| weight).saturating_add(own);
            if best_below(claim.end()).is_some_and(|(rival, _)| rival >= weight) {
                continue;
            }
            before[index] = previous.map(|(_, previous)| previous);
            while let Some((&end, _)) =
                chains.range(claim.end()..).next().filter(|(_, chain)| chain.0 <= weight)
            {
                chains.remove(&end);
            }
            chains.insert(claim.end(), (weight, index));
        }
        let last = chains.last_key_value().map(|(_, &(_, last))| last);
        for index in std::iter::successors(last, |&index| before[index]) {
            self.placed[index] = Some(self.claims[index].first);
        }
    }

    /// Of two neighbours that overlap, unsettles the one that a flipped bit would explain, or both if it could
    /// be either. Their weights alone do not tell.
    fn blame_flipped_neighbours(&mut self) {
        for first in 0..self.claims.len().saturating_sub(1) {
            if self.placed[first].is_some() == self.placed[first + 1].is_some() {
                continue;
            }
            let (before, after) =
                (first.checked_sub(1), Some(first + 2).filter(|&at| at < self.claims.len()));
            let (left, right) = (self.left_of(first, before), self.right_of(first + 1, after));
            let (a, b) = (&self.claims[first], &self.claims[first + 1]);
            let Some((lowest, end)) = left.tight().zip(right.tight()) else { continue };
            if a.bytes.end != b.bytes.start || a.first < lowest || b.end() > end {
                continue;
            }
            let a_may_be_flipped = b.first >= lowest && self.is_one_bit_from(a, lowest..b.first);
            let b_may_be_flipped = a.end() <= end && self.is_one_bit_from(b, a.end()..end);
            if a_may_be_flipped || b_may_be_flipped {
                self.placed[first] = (!a_may_be_flipped).then_some(a.first);
                self.placed[first + 1] = (!b_may_be_flipped).then_some(b.first);
            }
        }
    }

    /// Whether `claim` is one unconfirmed batch, which would lie within `room` but for one bit.
    fn is_one_bit_from(&self, claim: &Stretch, room: Range<Offset>) -> bool {
        let fits =
            |first: Offset| first >= room.start && first.saturating_add(claim.span()) <= room.end;
        let can_move =
            claim.batches == 1 && claim.proven_shift.is_none() && !self.is_borne_out(claim);
        can_move && (0..64).any(|bit| fits(claim.first ^ (1 << bit)))
    }

    /// Unsettles the claims whose offsets rise but jump without an explanation. Returns their indexes.
    fn doubt_jumps(&mut self) -> Vec<usize> {
        let settled: Vec<_> =
            (0..self.claims.len()).filter(|&at| self.placed[at].is_some()).collect();
        let is_doubtful = |number: usize| {
            let (index, claim) = (settled[number], &self.claims[settled[number]]);
            let previous = number.checked_sub(1).map(|previous| settled[previous]);
            let left = self.left_of(index, previous);
            let right = self.right_of(index, settled.get(number + 1).copied());
            let jump = left.offset.map_or(0, |left| claim.first.saturating_sub(left));
            let overshoots = jump > 0 && right.offset.is_some_and(|right| claim.end() > right);
            let jumps_on_one_side = match (left.tight(), right.tight()) {
                (Some(_), None) => jump > 0,
                (None, Some(right)) => claim.end() != right,
                _ => false,
            };
            let passed_over =
                claim.bytes.start - previous.map_or(0, |at| self.claims[at].bytes.end);
            let is_too_far = !left.touches
                && right.offset.is_none()
                && jump / MAX_OFFSETS_PER_BYTE > passed_over as i64;
            let is_odd = is_too_far || (claim.batches == 1 && jumps_on_one_side);
            !self.is_borne_out(claim)
                && claim.proven_shift.is_none()
                && (overshoots || (is_odd && !self.bounds.has_gaps))
        };
        let doubted: Vec<_> =
            (0..settled.len()).filter(|&at| is_doubtful(at)).map(|at| settled[at]).collect();
        doubted.iter().for_each(|&index| self.placed[index] = None);
        doubted
    }

    /// A doubted claim of several batches keeps its stated offsets, if they fit and it got no other place.
    fn restore(&mut self, doubted: &[usize]) {
        for &index in doubted {
            let is_settled = |at: &usize| self.placed[*at].is_some();
            let left = self.left_of(index, (0..index).rfind(is_settled));
            let next = (index + 1..self.claims.len()).find(is_settled);
            let (right, claim) = (self.right_of(index, next), &self.claims[index]);
            let fits = left.offset.is_none_or(|offset| offset <= claim.first)
                && right.offset.is_some_and(|right| next.is_none() || claim.end() <= right);
            if self.placed[index].is_none() && claim.batches > 1 && fits {
                self.placed[index] = Some(claim.first);
            }
        }
    }

    fn left_of(&self, index: usize, settled: Option<usize>) -> Neighbour {
        let start = self.claims[index].bytes.start;
        match settled.map(|at| (&self.claims[at], self.placed[at])) {
            Some((left, placed)) => Neighbour {
                offset: placed.map(|first| first.saturating_add(left.span())),
                touches: left.bytes.end == start,
            },
            None => Neighbour { offset: self.bounds.base, touches: start == 0 },
        }
    }

    fn right_of(&self, index: usize, settled: Option<usize>) -> Neighbour {
        let end = self.claims[index].bytes.end;
        match settled {
            Some(at) => {
                Neighbour { offset: self.placed[at], touches: self.claims[at].bytes.start == end }
            }
            None => Neighbour { offset: self.bounds.end, touches: end == self.bounds.size },
        }
    }

    fn place_the_rest(&mut self) {
        let mut start = 0;
        while start < self.claims.len() {
            let unsettled = self.placed[start..].iter().take_while(|first| first.is_none());
            let group = start..start + unsettled.count();
            start = group.end + 1;
            if group.is_empty() {
                continue;
            }
            let mut previous = group.start.checked_sub(1);
            let next = Some(group.end).filter(|&next| next < self.claims.len());
            let sides = (self.left_of(group.start, previous), self.right_of(group.end - 1, next));
            if self.fill_exactly(group.clone(), sides) {
                continue;
            }
            for index in group {
                let sides = (self.left_of(index, previous), self.right_of(index, next));
                self.placed[index] = self.only_place(&self.claims[index], sides);
                previous = self.placed[index].map(|_| index).or(previous);
            }
        }
    }

    /// Settles claims that fill the bytes and the offsets between their neighbours.
    fn fill_exactly(&mut self, group: Range<usize>, (left, right): (Neighbour, Neighbour)) -> bool {
        let (placed, group) = (&mut self.placed[group.clone()], &self.claims[group]);
        let Some((mut first, end)) = left.tight().zip(right.tight()) else { return false };
        let reached = group.iter().try_fold(first, |next, claim| {
            let can_move = claim.span() > 0 && claim.proven_shift.is_none();
            if can_move { next.checked_add(claim.span()) } else { None }
        });
        let fills = reached == Some(end)
            && group.windows(2).all(|pair| pair[0].bytes.end == pair[1].bytes.start);
        if !fills {
            return false;
        }
        for (claim, placed) in group.iter().zip(placed) {
            *placed = Some(first);
            first += claim.span();
        }
        true
    }

    /// The first offset of a claim, if two independent signs point at one and the same.
    fn only_place(&self, claim: &Stretch, (left, right): (Neighbour, Neighbour)) -> Option<Offset> {
        let lowest = left.offset.unwrap_or(0);
        let end = right.offset.unwrap_or(lowest.saturating_add(MAX_RELATIVE_OFFSET));
        let room = lowest..=end.saturating_sub(claim.span());
        let aligned = [left.tight(), right.tight().map(|end| end.saturating_sub(claim.span()))];
        let is_alone = claim.batches == 1;
        // A log without gaps goes on where its neighbour ends. In one with gaps that is a guess.
        let by_neighbour = |first| !self.bounds.has_gaps && aligned.contains(&Some(first));
        let by_index = |first| claim.is_indexed_at(first, self.bounds);
        let by_one_bit = |first: Offset| is_alone && (first ^ claim.first).count_ones() == 1;
        // Damage just before the batch can overwrite the base offset's high bytes, and leave its lowest.
        let by_remnant = |first: Offset| {
            is_alone && !left.touches && first as u8 == claim.first as u8 && first != claim.first
        };
        let is_enclosed = left.tight().and(right.tight()).is_some();
        // A snapshot or a checkpoint at the neighbour's own offset is no second sign.
        let by_another_file = |first: Offset| {
            claim.hints.contains(&first.wrapping_sub(claim.first))
                || (by_index(first) && Some(first) != aligned[1])
        };
        let is_proven = |first| match by_neighbour(first) {
            true => {
                by_another_file(first)
                    || by_one_bit(first)
                    || by_remnant(first)
                    || first == claim.first
            }
            // Any value of the lowest byte is one bit away from some offset nearby.
            false => {
                by_one_bit(first)
                    && (by_index(first) || (is_enclosed && first as u8 == claim.first as u8))
            }
        };
        let flips = (0..64).map(|bit| claim.first ^ (1 << bit));
        let mut places: Vec<_> = (aligned.into_iter().flatten().chain(flips))
            .filter(|&first| room.contains(&first) && is_proven(first))
            .collect();
        places.sort_unstable();
        places.dedup();
        if places.iter().any(|&first| by_index(first)) {
            places.retain(|&first| by_index(first));
        }
        match places[..] {
            [first] if claim.span() > 0 && claim.proven_shift.is_none() => Some(first),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Places batches of ten offsets that claim these first offsets, in a segment from 100 to `end`.
    fn placed(firsts: &[Offset], end: Option<Offset>, has_gaps: bool) -> Vec<Option<Offset>> {
        let claim = |(at, &first): (u64, &Offset)| Stretch {
            bytes: at * 100..(at + 1) * 100,
            first,
            last: first + 9,
            batches: 1,
            ..Stretch::default()
        };
        let size = firsts.len() as u64 * 100;
        let bounds = FileBounds { size, base: Some(100), end, landmarks: Vec::new(), has_gaps };
        place(&Vec::from_iter((0..).zip(firsts).map(claim)), &bounds)
    }

    #[test]
    fn a_batch_that_fills_the_room_between_its_neighbours_is_put_there() {
        for wrong in [110 ^ 4096, 110 ^ 64, 12345] {
            assert_eq!(placed(&[100, wrong, 120], Some(130), true), [100, 110, 120].map(Some));
        }
    }

    #[test]
    fn of_two_batches_that_overlap_between_gaps_the_one_that_a_bit_explains_is_moved() {
        for wrong in [126 ^ 16, 126 ^ 8] {
            assert_eq!(
                placed(&[100, 116, wrong, 136], Some(146), true),
                [100, 116, 126, 136].map(Some)
            );
        }
    }

    #[test]
    fn two_batches_that_overlap_get_no_offsets_if_a_bit_explains_either() {
        assert_eq!(
            placed(&[100, 140, 145, 200], Some(210), true),
            [Some(100), None, None, Some(200)]
        );
    }

    #[test]
    fn the_end_of_the_log_does_not_vouch_for_a_batch_that_another_follows() {
        let batch = |at: u64, first, last| Stretch {
            bytes: at..at + 100,
            first,
            last,
            batches: 1,
            ..Stretch::default()
        };
        let bounds = FileBounds {
            size: 300,
            base: Some(0),
            end: Some(21),
            landmarks: vec![21],
            has_gaps: true,
        };
        let claims = [batch(0, 0, 9), batch(100, 10 ^ 1, 20), batch(200, 20, 20)];
        assert_eq!(place(&claims, &bounds), [0, 10, 20].map(Some));
    }

    #[test]
    fn a_batch_with_more_room_than_it_needs_gets_no_offsets() {
        assert_eq!(placed(&[100, 7, 150], Some(160), false), [Some(100), None, Some(150)]);
    }

    #[test]
    fn batches_after_damage_are_not_moved_to_fit_an_end_that_is_out_of_date() {
        let claim = |bytes, first| Stretch {
            bytes,
            first,
            last: first + 9,
            batches: 3,
            ..Stretch::default()
        };
        let bounds = FileBounds {
            size: 900,
            base: Some(0),
            end: Some(38),
            landmarks: vec![38],
            has_gaps: false,
        };
        assert_eq!(place(&[claim(0..300, 0), claim(600..900, 30)], &bounds), [Some(0), Some(30)]);
    }

    #[test]
    fn a_wrapper_goes_where_the_offsets_inside_it_say_and_nowhere_else() {
        let wrapper = |proven_shift| Stretch {
            bytes: 0..100,
            first: 356,
            last: 365,
            batches: 1,
            proven_shift: Some(proven_shift),
            ..Stretch::default()
        };
        let bounds = FileBounds {
            size: 100,
            base: Some(100),
            end: Some(110),
            landmarks: Vec::new(),
            has_gaps: false,
        };
        assert_eq!(place(&[wrapper(-256)], &bounds), [Some(100)]);
        assert_eq!(place(&[wrapper(0)], &bounds), [None]);
    }

    #[test]
    fn a_last_batch_that_is_one_bit_off_is_moved_only_in_a_log_without_gaps() {
        assert_eq!(placed(&[100, 110 ^ 1024], None, false), [100, 110].map(Some));
        assert_eq!(placed(&[100, 110 ^ 1024], None, true), [100, 110 ^ 1024].map(Some));
    }
}
