//! Turns what each pair of copies shows into one account of who is at fault.

use super::difference::{Blame, Difference, DifferenceKind};
use super::history;
use super::replica_set::ReplicaSet;
use crate::base::{Offset, overlap};

/// Decides the blame for each of the `pairwise` differences, and merges those that several pairs show.
pub(super) fn settle(set: &ReplicaSet<'_>, pairwise: &[Difference]) -> Vec<Difference> {
    let mut settled: Vec<Difference> = Vec::new();
    for difference in pairwise.iter().filter(|difference| !is_overtaken(set, pairwise, difference))
    {
        let difference = weigh(set, pairwise, difference.clone());
        let is_same = |known: &&mut Difference| {
            let is_open = |difference: &Difference| difference.blame == Blame::Nobody;
            let is_one_story =
                matches!(known.cause, DifferenceKind::Compacted | DifferenceKind::FilesNeeded);
            known.cause == difference.cause
                && (is_one_story || known.first() == difference.first())
                && is_open(known) == is_open(&difference)
                && (is_open(known) || known.odd == difference.odd)
        };
        match settled.iter_mut().find(is_same) {
            Some(known) => join(known, difference),
            None => settled.push(difference),
        }
    }
    settled.sort_by_key(|difference| (difference.first(), difference.cause, difference.odd));
    settled
}

fn join(known: &mut Difference, more: Difference) {
    for side in more.sides() {
        if known.sides().all(|known| known != side) {
            known.others.push(side);
        }
    }
    known.others.sort_unstable();
    if more.offsets.end() > known.offsets.end() {
        (known.is_exact, known.scattered) = (more.is_exact, more.scattered);
    }
    known.offsets =
        known.first().min(*more.offsets.start())..=*known.offsets.end().max(more.offsets.end());
}

/// Whether a third copy shows that a still later leader continued the history that `fork` takes as older.
fn is_overtaken(set: &ReplicaSet<'_>, pairwise: &[Difference], fork: &Difference) -> bool {
    let epoch = |member: usize| history::latest_epoch(set.print(member));
    let carries_on = |third: usize| {
        fork.sides().all(|side| epoch(third) > epoch(side))
            && set.are_one_topic(third, fork.odd)
            && set.print(third).end > fork.first()
            && !pairwise.iter().any(|other| {
                other.cause.is_fork()
                    && other.is_between(third, fork.odd)
                    && other.first() <= fork.first()
            })
    };
    fork.cause.is_fork() && (0..set.members.len()).any(carries_on)
}

/// Counts the copies on either side, and leaves the blame `Certain` or with `Nobody`.
fn weigh(set: &ReplicaSet<'_>, pairwise: &[Difference], mut difference: Difference) -> Difference {
    use std::cmp::Ordering::{Equal, Greater, Less};
    if matches!(difference.blame, Blame::Certain | Blame::Nobody) {
        return difference;
    }
    let other = difference.others[0];
    let [for_odd, for_other] =
        [difference.odd, other].map(|side| support(set, pairwise, &difference, side));
    // Once a copy's numbering has gone wrong, what follows may be shifted, so it loses a tie.
    let keeps_count = |side: usize| {
        let mut faults = set.print(side).faults.iter();
        !faults.any(|fault| fault.is_misnumbering && *fault.hidden.start() <= difference.first())
    };
    let balance =
        for_odd.cmp(&for_other).then(keeps_count(difference.odd).cmp(&keeps_count(other)));
    difference.blame = match (difference.blame, balance) {
        (_, Less) | (Blame::Likely, Equal) => Blame::Certain,
        (Blame::Minority | Blame::Possible, Greater) => {
            if difference.blame == Blame::Possible {
                difference.cause = DifferenceKind::Missing;
            }
            (difference.odd, difference.others[0]) = (other, difference.odd);
            Blame::Certain
        }
        _ => Blame::Nobody,
    };
    difference
}

/// How many copies hold what `side` holds where the difference begins, itself included.
fn support(
    set: &ReplicaSet<'_>,
    pairwise: &[Difference],
    difference: &Difference,
    side: usize,
) -> usize {
    let at = difference.first()..=difference.first();
    let agrees = |member: usize| {
        let print = set.print(member);
        let objects = |other: &Difference| {
            let is_relevant = other.cause == difference.cause
                || !matches!(other.cause, DifferenceKind::Rewritten | DifferenceKind::Compacted);
            is_relevant && other.is_between(member, side) && overlap(&other.offsets, &at).is_some()
        };
        // A key is not judged in a copy whose damage may hide a later record of it.
        let was_judged = difference.cause != DifferenceKind::TombstoneLost
            || !print.hides(&(difference.first()..=Offset::MAX));
        set.are_one_topic(member, side)
            && (print.start..print.end).contains(&difference.first())
            && !print.hides(&at)
            && !pairwise.iter().any(objects)
            && (was_judged
                || has_record(set, member, difference.first())
                    == has_record(set, side, difference.first()))
    };
    (0..set.members.len()).filter(|&member| member == side || agrees(member)).count()
}

/// `None` if only a manifest is at hand.
fn has_record(set: &ReplicaSet<'_>, member: usize, offset: Offset) -> Option<bool> {
    let mut cursor = set.cursor(member, &(offset..=offset))?;
    let Some((batch, _)) = cursor.next_batch() else { return Some(false) };
    Some(batch.decodable_records(&mut set.decompressor()).any(|record| record.offset() == offset))
}
