//! Finds where two runs of spans disagree, however each side was cut.

use super::Span;
use crate::base::{Offsets, hull, overlap};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mismatch {
    pub(crate) offsets: Offsets,
    pub(crate) kind: MismatchKind,
    /// Whether the spans were single batches, so that every batch of the range differs.
    pub(crate) is_tight: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MismatchKind {
    Different,
    /// Only this side, 0 or 1, has batches here.
    OnlyIn(usize),
    /// A span reaches out of the window, so its digest says nothing about the part inside.
    Edge,
}

/// The parts of `window` in which the digests do not prove the two sides equal.
pub(crate) fn mismatches<I: Iterator<Item = Span>>(
    sides: [I; 2],
    window: &Offsets,
) -> Vec<Mismatch> {
    let mut sides = sides.map(|spans| {
        spans
            .skip_while(|span| span.last < *window.start())
            .take_while(|span| span.first <= *window.end())
            .peekable()
    });
    let mut found = Vec::new();
    loop {
        let mut groups = match [0, 1].map(|side| sides[side].peek().copied()) {
            [None, None] => return found,
            [Some(a), Some(b)] if a.first <= b.last && b.first <= a.last => [a, b],
            [a, b] => {
                let side = usize::from(a.is_none_or(|a| b.is_some_and(|b| b.last < a.last)));
                if let Some(span) = sides[side].next() {
                    add(&mut found, &[span], MismatchKind::OnlyIn(side), window);
                }
                continue;
            }
        };
        for spans in &mut sides {
            spans.next();
        }
        // Grows the side that ends first, until both end with the same batch.
        while groups[0].last != groups[1].last {
            let behind = usize::from(groups[1].last < groups[0].last);
            let goal = groups[1 - behind].last;
            let Some(next) = sides[behind].next_if(|next| next.first <= goal) else { break };
            let group = &mut groups[behind];
            group.last = next.last;
            group.batches = group.batches.saturating_add(next.batches);
            group.digest = group.digest.wrapping_add(next.digest);
        }
        if groups[0].digest != groups[1].digest {
            add(&mut found, &groups, MismatchKind::Different, window);
        }
    }
}

fn add(found: &mut Vec<Mismatch>, groups: &[Span], kind: MismatchKind, window: &Offsets) {
    let whole = hull(groups.iter().map(|group| group.first..=group.last)).unwrap_or(0..=0);
    let Some(offsets) = overlap(&whole, window) else { return };
    let is_single = groups.iter().all(|group| group.batches == 1);
    let kind = match kind {
        MismatchKind::Different if offsets != whole && !is_single => MismatchKind::Edge,
        kind => kind,
    };
    let is_tight = is_single || matches!(kind, MismatchKind::OnlyIn(_));
    match found.last_mut() {
        Some(before) if before.kind == kind && *before.offsets.end() >= offsets.start() - 1 => {
            before.offsets = *before.offsets.start()..=*offsets.end();
            before.is_tight &= is_tight;
        }
        _ => found.push(Mismatch { offsets, kind, is_tight }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::digest::Location;

    /// Batches of ten offsets whose digests are their first offsets, joined into these ranges.
    fn spans(ranges: &[(i64, i64)]) -> std::vec::IntoIter<Span> {
        let span = |&(first, last): &(i64, i64)| Span {
            first,
            last,
            batches: (last - first + 1) as u64 / 10,
            digest: (first..last).step_by(10).sum::<i64>() as u64 + (last - first + 1) as u64,
            at: Location::default(),
        };
        ranges.iter().map(span).collect::<Vec<_>>().into_iter()
    }

    fn kinds(a: &[(i64, i64)], b: &[(i64, i64)], window: Offsets) -> Vec<(Offsets, MismatchKind)> {
        let found = mismatches([spans(a), spans(b)], &window);
        found.into_iter().map(|mismatch| (mismatch.offsets, mismatch.kind)).collect()
    }

    #[test]
    fn other_cuts_of_the_same_batches_agree() {
        assert_eq!(
            kinds(&[(0, 29), (30, 59)], &[(0, 9), (10, 39), (40, 49), (50, 59)], 0..=59),
            []
        );
    }

    #[test]
    fn a_gap_and_a_cut_range_are_told_apart() {
        assert_eq!(
            kinds(&[(0, 9), (10, 19), (20, 29), (30, 59)], &[(0, 9), (20, 29), (30, 39)], 0..=39),
            [(10..=19, MismatchKind::OnlyIn(0)), (30..=39, MismatchKind::Edge)]
        );
    }
}
