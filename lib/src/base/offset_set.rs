//! Ranges of offsets that stay quick to ask, however many faults a log has.

use std::collections::BTreeMap;

use super::{Offset, Offsets};

/// Ranges without overlap: the first offset of each, by its last.
#[derive(Clone, Debug, Default)]
pub(crate) struct OffsetSet(BTreeMap<Offset, Offset>);

impl OffsetSet {
    pub(crate) fn insert(&mut self, offsets: Offsets) {
        if offsets.is_empty() {
            return;
        }
        let (mut first, mut last) = (*offsets.start(), *offsets.end());
        for met in Vec::from_iter(self.overlapping(&offsets)) {
            self.0.remove(met.end());
            (first, last) = (first.min(*met.start()), last.max(*met.end()));
        }
        self.0.insert(last, first);
    }

    pub(crate) fn overlaps(&self, offsets: &Offsets) -> bool {
        self.overlapping(offsets).next().is_some()
    }

    /// The parts of `offsets` that are not in the set.
    pub(crate) fn outside(&self, offsets: &Offsets) -> Vec<Offsets> {
        let mut parts = Vec::new();
        let mut next = Some(*offsets.start());
        for met in self.overlapping(offsets) {
            parts.extend(next.filter(|next| next < met.start()).map(|next| next..=met.start() - 1));
            next = met.end().checked_add(1);
        }
        parts.extend(next.map(|next| next..=*offsets.end()).filter(|rest| !rest.is_empty()));
        parts
    }

    fn overlapping(&self, offsets: &Offsets) -> impl Iterator<Item = Offsets> {
        let ranges = self.0.range(offsets.start()..).map(|(&last, &first)| first..=last);
        ranges.take_while(|range| range.start() <= offsets.end() && !offsets.is_empty())
    }
}

/// The offsets that both ranges have, if there are any.
pub(crate) fn overlap(a: &Offsets, b: &Offsets) -> Option<Offsets> {
    Some(*a.start().max(b.start())..=*a.end().min(b.end())).filter(|shared| !shared.is_empty())
}

/// The same offsets, in order and in as few ranges as they take.
pub(crate) fn merged(mut ranges: Vec<Offsets>) -> Vec<Offsets> {
    ranges.sort_by_key(|range| *range.start());
    ranges.dedup_by(|next, last| {
        let touches = *next.start() <= last.end().saturating_add(1);
        if touches {
            *last = *last.start()..=*last.end().max(next.end());
        }
        touches
    });
    ranges
}

/// From the lowest offset in any of the ranges to the highest.
pub(crate) fn hull(ranges: impl IntoIterator<Item = Offsets>) -> Option<Offsets> {
    ranges.into_iter().reduce(|a, b| *a.start().min(b.start())..=*a.end().max(b.end()))
}

impl FromIterator<Offsets> for OffsetSet {
    fn from_iter<I: IntoIterator<Item = Offsets>>(ranges: I) -> Self {
        let mut set = OffsetSet::default();
        ranges.into_iter().for_each(|offsets| set.insert(offsets));
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_plain_list() {
        let mut rng = kfsck_testdata::Rng::new(1);
        let mut range = || {
            let first = rng.below(60) as Offset;
            first..=first + rng.below(12) as Offset - 2
        };
        for _ in 0..2000 {
            let (list, asked) = ([(); 5].map(|()| range()), range());
            let set = OffsetSet::from_iter(list.clone());
            let is_listed = |offset: &Offset| list.iter().any(|range| range.contains(offset));
            let outside = Vec::from_iter(set.outside(&asked).into_iter().flatten());
            assert_eq!(outside, Vec::from_iter(asked.clone().filter(|offset| !is_listed(offset))));
            assert_eq!(set.overlaps(&asked), asked.clone().any(|offset| is_listed(&offset)));
        }
        let all = Offset::MIN..=Offset::MAX;
        assert_eq!(OffsetSet::from_iter([5..=Offset::MAX]).outside(&all), [Offset::MIN..=4]);
    }
}
