//! Every difference between two copies, as far as those two can tell.

use itertools::Itertools;

use super::difference::{Blame, Difference, DifferenceKind};
use super::pair::Pair;
use super::records::{self, Unequal};
use super::{compacted_state, history};
use crate::base::{Offset, Offsets, merged};
use crate::engine::digest::{Mismatch, MismatchKind, Span, mismatches};
use crate::engine::finding::Committed;

/// The most differences that two copies get. Any further one widens an earlier one of its kind.
const MAX_RANGES: usize = 1000;

impl<'a> Pair<'a> {
    pub(super) fn differences(&self) -> Vec<Difference> {
        let prints = [0, 1].map(|side| self.print(side));
        let start = prints[0].start.max(prints[1].start);
        let mut found: Vec<Difference> = Vec::new();
        let mut fork = None;
        for disagreement in history::disagreements(prints) {
            // An idempotent producer's retry gives the same batch under a new leader, legitimately.
            let are_both_real = disagreement.is_borne_out == [Some(true); 2];
            let odd = match disagreement.is_borne_out {
                [Some(false), Some(false)] => None,
                sides => sides.iter().position(|&side| side == Some(false)),
            };
            let is_same_data =
                || !self.content(&disagreement.offsets).iter().any(|d| d.cause.is_harmful());
            if are_both_real || (odd.is_none() && !is_same_data()) {
                fork = Some(*disagreement.offsets.start());
                break;
            }
            let (offsets, sides) = (disagreement.offsets, self.from(odd.unwrap_or(0)));
            let mut new = Difference::new(DifferenceKind::Epoch, offsets, sides);
            if odd.is_some() {
                new.blame = Blame::Likely;
            }
            let is_full = found.len() >= MAX_RANGES;
            match found
                .iter_mut()
                .rfind(|old| is_full && (old.odd, old.blame) == (new.odd, new.blame))
            {
                Some(old) => {
                    (old.offsets, old.is_exact) = (old.first()..=*new.offsets.end(), false)
                }
                None => found.push(new),
            }
        }
        let common_end = prints[0].end.min(prints[1].end);
        let is_cut_off = |side: usize| history::was_cut_off(prints[side], prints[1 - side]);
        if found.is_empty() && (is_cut_off(0) || is_cut_off(1)) {
            fork = fork.or(Some(common_end));
        }

        let shared = start..=fork.unwrap_or(common_end) - 1;
        found.extend(self.content(&shared));
        let has_files = (0..2).all(|side| self.log(side).is_some());
        if has_files && found.iter().any(|difference| difference.cause == DifferenceKind::Compacted)
        {
            let unexplained = compacted_state::differences(self, &shared);
            if self.set.is_compacted() == Some(true) {
                found.extend(unexplained);
            } else if !unexplained.is_empty() {
                // A record that nothing replaced is gone, so this was not the cleaner's work.
                let missing =
                    found.iter_mut().filter(|found| found.cause == DifferenceKind::PerhapsMissing);
                missing.for_each(|difference| difference.cause = DifferenceKind::Missing);
            }
        }
        let has_changed = |&side: &usize| self.log(side).is_some_and(|log| log.has_changed.get());
        if let Some(side) = (0..2).find(has_changed) {
            return vec![Difference::new(DifferenceKind::Changed, shared, self.from(side))];
        }
        if let Some(fork) = fork {
            let epochs = prints.map(|print| (history::latest_epoch(print), print.epoch_at(fork)));
            found.push(self.fork_of(usize::from(epochs[1] < epochs[0]), fork));
        }
        self.recognise_legacy_fork(&mut found, common_end);
        found
    }

    fn fork_of(&self, older: usize, fork: Offset) -> Difference {
        let print = self.print(older);
        let cause = DifferenceKind::Fork(history::committed(print, fork, self.set.is_raft_log()));
        Difference::new(cause, fork..=(print.end - 1).max(fork), self.from(older))
    }

    /// Before Kafka 0.11 there are no epochs, so a fork shows only as tails that differ.
    fn recognise_legacy_fork(&self, found: &mut [Difference], common_end: Offset) {
        let is_legacy_tail = |difference: &&mut Difference| {
            difference.cause == DifferenceKind::Content
                && *difference.offsets.end() == common_end - 1
                && (0..2).all(|side| self.print(side).epoch_at(difference.first()).is_none())
        };
        if let Some(tail) = found.iter_mut().find(is_legacy_tail) {
            let forks = [0, 1].map(|side| self.fork_of(side, tail.first()));
            let is_uncommitted = |it: &Difference| it.cause == DifferenceKind::Fork(Committed::No);
            match forks.into_iter().filter(is_uncommitted).exactly_one() {
                Ok(fork) => *tail = fork,
                // It may be an unclean election, which no majority settles.
                _ if tail.first() < common_end - 1 => tail.blame = Blame::Nobody,
                _ => {}
            }
        }
    }

    /// The differences in `window` that digests, and then records, show.
    fn content(&self, window: &Offsets) -> Vec<Difference> {
        let mut found = FoundDifferences::default();
        let spans = [0, 1].map(|side| self.print(side).spans.iter().copied());
        let regions = mismatches(spans, window);
        if (0..2).all(|side| self.log(side).is_some()) {
            for region in merged(regions.into_iter().map(|region| region.offsets).collect()) {
                records::compare(self, &region, |unequal, offsets, continues| {
                    self.add_unequal(&mut found, unequal, offsets, continues);
                });
            }
        } else {
            for region in regions.iter().flat_map(|region| self.narrow(region)) {
                self.add_mismatch(&mut found, &region);
            }
        }
        found.0
    }

    /// Cuts the side that has files into single batches, to meet the manifest's ranges.
    fn narrow(&self, region: &Mismatch) -> Vec<Mismatch> {
        let sides = [0, 1].map(|side| -> Box<dyn Iterator<Item = Span> + 'a> {
            let spans = &self.print(side).spans;
            let from = spans.partition_point(|span| span.last < *region.offsets.start());
            match self.cursor(side, &region.offsets) {
                Some(mut cursor) => Box::new(std::iter::from_fn(move || cursor.next_span())),
                None => Box::new(spans[from..].iter().copied()),
            }
        });
        mismatches(sides, &region.offsets)
    }

    fn add_unequal(
        &self,
        found: &mut FoundDifferences,
        (cause, odd): Unequal,
        offsets: Offsets,
        continues: bool,
    ) {
        let mut add = |cause, side| {
            for offsets in self.visible(offsets.clone()) {
                found.add(Difference::new(cause, offsets, self.from(side)), continues);
            }
        };
        if cause != DifferenceKind::Missing || self.set.is_compacted() == Some(false) {
            return add(cause, odd);
        }
        add(DifferenceKind::Compacted, 0);
        if self.set.is_compacted().is_none() {
            add(DifferenceKind::PerhapsMissing, odd);
        }
    }

    fn add_mismatch(&self, found: &mut FoundDifferences, region: &Mismatch) {
        let offsets = region.offsets.clone();
        let is_damaged = (0..2).any(|side| self.print(side).hides(&offsets));
        let (cause, side) = match (region.kind, self.set.is_compacted()) {
            (MismatchKind::Edge, _) => (DifferenceKind::Edge, 0),
            (MismatchKind::Different, _) if is_damaged => return,
            (MismatchKind::OnlyIn(side), Some(false)) => (DifferenceKind::Missing, 1 - side),
            (MismatchKind::Different, Some(false) | None) => (DifferenceKind::Content, 0),
            _ => (DifferenceKind::FilesNeeded, 0),
        };
        for offsets in self.visible(offsets) {
            let difference = Difference::new(cause, offsets, self.from(side));
            // A digest tells that a batch differs, and not which of its records.
            let is_exact = cause == DifferenceKind::Missing;
            found.add(Difference { is_exact, ..difference }, false);
        }
    }

    /// The parts of `offsets` that no fault of either copy hides.
    fn visible(&self, offsets: Offsets) -> Vec<Offsets> {
        let [one, other] = [0, 1].map(|side| &self.print(side).hidden);
        one.outside(&offsets).iter().flat_map(|part| other.outside(part)).collect()
    }
}

#[derive(Default)]
struct FoundDifferences(Vec<Difference>);

impl FoundDifferences {
    /// `continues` says that the copies agree on nothing since the difference before.
    fn add(&mut self, new: Difference, continues: bool) {
        let is_full = self.0.len() >= MAX_RANGES;
        let is_told_once = matches!(
            new.cause,
            DifferenceKind::Rewritten | DifferenceKind::Compacted | DifferenceKind::FilesNeeded
        );
        let same = self.0.iter_mut().rfind(|old| (old.cause, old.odd) == (new.cause, new.odd));
        let touches = |old: &Difference| continues || *old.offsets.end() >= new.first() - 1;
        match same {
            Some(old) if is_full || is_told_once || touches(old) => {
                old.is_exact &= new.is_exact && touches(old);
                old.offsets = old.first()..=*new.offsets.end().max(old.offsets.end());
            }
            _ => self.0.push(new),
        }
    }
}
