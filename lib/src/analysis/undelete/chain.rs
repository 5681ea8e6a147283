//! Runs that are known to be of one log, and that have no gap between them but the cleaner's.

use std::collections::HashMap;

use super::run::{Outline, Owner, Run};
use crate::base::Offsets;

#[derive(Debug)]
pub(super) struct Chain {
    /// By offset. There is at least one.
    pub(super) runs: Vec<Run>,
    pub(super) outline: Outline,
    pub(super) owner: Option<Owner>,
}

impl Chain {
    pub(super) fn of(runs: Vec<Run>, owner: Option<Owner>) -> Option<Self> {
        let mut outline = runs.first()?.outline.clone();
        runs[1..].iter().for_each(|run| outline.append(&run.outline));
        Some(Chain { runs, outline, owner })
    }

    /// Joins the runs of one source that touch and are of one file. `runs` must be sorted by position.
    pub(super) fn all_in(runs: Vec<Run>) -> Vec<Self> {
        let mut next_of = vec![None; runs.len()];
        let mut unlinked = HashMap::<_, _>::from_iter(runs.iter().map(Run::start).zip(0usize..));
        for (at, run) in runs.iter().enumerate() {
            let goes_on = |&next: &usize| run.goes_on_with(runs[next].start(), &runs[next].outline);
            if unlinked.get(&run.end()).is_some_and(goes_on) {
                next_of[at] = unlinked.remove(&run.end());
            }
        }
        let of_a_file = |runs: Vec<Run>| {
            let owner = runs[0].source.owner.clone();
            Chain::of(runs, owner)
        };
        into_lists(runs, &next_of).into_iter().filter_map(of_a_file).collect()
    }

    pub(super) fn append(&mut self, mut next: Chain) {
        self.outline.append(&next.outline);
        self.runs.append(&mut next.runs);
        self.owner = self.owner.take().or(next.owner);
    }

    pub(super) fn within(self, offsets: &Offsets) -> Option<Self> {
        Chain::of(self.runs.into_iter().filter_map(|run| run.within(offsets)).collect(), self.owner)
    }
}

/// Splits `items` into lists by `next_of`, the index of each one's successor. None may follow two, or itself.
pub(super) fn into_lists<T>(items: Vec<T>, next_of: &[Option<usize>]) -> Vec<Vec<T>> {
    let mut is_first = vec![true; items.len()];
    next_of.iter().flatten().for_each(|&next| is_first[next] = false);
    let mut items = Vec::from_iter(items.into_iter().map(Some));
    let row = |first| {
        std::iter::successors(Some(first), |&at: &usize| next_of[at])
            .filter_map(|at| items[at].take())
            .collect()
    };
    (0..is_first.len()).filter(|&at| is_first[at]).map(row).collect()
}
