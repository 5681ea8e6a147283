//! Which copy to trust, and what electing each of the others would lose.

use std::cmp::Reverse;
use std::path::Path;

use super::cost::{CostKind, ElectionCost};
use super::difference::{Blame, Difference, DifferenceKind};
use super::history;
use super::outcome::Verdict;
use super::replica_set::ReplicaSet;
use crate::base::{Offset, overlap};
use crate::engine::finding::{Committed, Impact};

/// The copies that another may be fetched from, once one is `trusted`.
pub(super) fn sound_copies<'c>(set: &'c ReplicaSet<'_>, trusted: usize) -> Vec<&'c Path> {
    let sound = set.peers(trusted).filter(|&it| !is_faulty(set, it) && !may_have_a_hole(set, it));
    sound.map(|member| set.path(member)).collect()
}

fn may_have_a_hole(set: &ReplicaSet<'_>, member: usize) -> bool {
    set.print(member).likely_lost.overlaps(&(0..=Offset::MAX))
}

fn is_faulty(set: &ReplicaSet<'_>, member: usize) -> bool {
    let mut differences = set.differences.iter().filter(|d| set.are_one_topic(d.odd, member));
    set.is_damaged(member)
        || set.is_unread(member)
        || differences.any(|difference| disqualifies(difference, member))
}

/// Whether the newer history has records of its own after the fork.
pub(super) fn has_two_histories(set: &ReplicaSet<'_>, fork: &Difference) -> bool {
    set.print(set.newest(fork)).end > fork.first()
}

/// The copy to trust, or why there is none.
pub(super) fn choose(set: &ReplicaSet<'_>) -> Result<usize, &'static str> {
    let current =
        set.current_incarnation().ok_or("nothing at hand says which topic is the current one")?;
    let differences = || set.differences.iter().filter(|d| set.are_one_topic(d.odd, current));
    for fork in differences() {
        match fork.cause {
            DifferenceKind::Fork(Committed::Yes) if has_two_histories(set, fork) => {
                return Err(
                    "each history holds records that the other lacks, so either choice loses data",
                );
            }
            DifferenceKind::Fork(Committed::Unknown) => {
                return Err("no high watermark says which history was committed");
            }
            _ => {}
        }
    }
    let is_faulty = |member: usize| is_faulty(set, member);
    let sound: Vec<_> = set.peers(current).filter(|&member| !is_faulty(member)).collect();
    let rank = |&member: &usize| {
        let (origin, print) = (&set.members[member].origin, set.print(member));
        let is_odd =
            !print.faults.is_empty() || differences().any(|difference| difference.blames(member));
        let epoch = history::latest_epoch(print);
        (Reverse(print.end), origin.is_set_aside, print.start, is_odd, Reverse(epoch))
    };
    let are_all_remote = set.peers(current).all(|member| set.is_remote(member));
    let can_be_chosen = |&member: &usize| are_all_remote || !set.is_remote(member);
    let best = sound.iter().copied().filter(can_be_chosen).min_by_key(rank);
    let best = best.ok_or("every copy has a fault of its own")?;

    // A second sound copy outweighs a faulty one, even where that fault settles nothing.
    let is_outweighed = |side: usize| sound.len() > 1 && is_faulty(side);
    let is_open = |difference: &&Difference| {
        difference.blame == Blame::Nobody
            && difference.cause.is_harmful()
            && difference.sides().any(|side| side == best)
            && !difference.sides().any(is_outweighed)
    };
    if let Some(open) = differences().find(is_open) {
        return Err(match open.cause {
            DifferenceKind::FilesNeeded => "the manifests do not tell: compare the files",
            DifferenceKind::Changed => "a copy changed while it was compared",
            DifferenceKind::NotDecoded { .. } => "some batches differ and could not be decoded",
            DifferenceKind::Content | DifferenceKind::Epoch => {
                "no majority within one leader epoch settles it"
            }
            _ => "either side may be the one at fault",
        });
    }
    let lacks_committed =
        set.lags.iter().any(|lag| lag.member == best && lag.committed != Committed::No);
    if lacks_committed {
        return Err("the only sound copies lack offsets that a faulty one holds");
    }
    Ok(best)
}

fn disqualifies(difference: &Difference, member: usize) -> bool {
    match difference.cause {
        // A copy is chosen only if the new leader wrote nothing, so the older history has all that was
        // committed.
        DifferenceKind::Fork(Committed::Yes) => difference.others.contains(&member),
        DifferenceKind::Fork(_) => difference.odd == member,
        cause => cause.is_harmful() && difference.blames(member),
    }
}

pub(super) fn reason(set: &ReplicaSet<'_>, trusted: usize) -> &'static str {
    let has = |is: fn(DifferenceKind) -> bool| {
        set.differences.iter().any(|d| is(d.cause) && d.sides().any(|side| side == trusted))
    };
    match set.verdict() {
        Verdict::Identical => "all copies hold the same batches, byte for byte",
        Verdict::Equivalent => "all copies serve the same records, and none starts earlier",
        Verdict::OtherTopic => "it has the topic id that the cluster's metadata names",
        _ if has(|cause| cause == DifferenceKind::Fork(Committed::Yes)) => {
            "it alone holds every committed record, though the cluster has moved on without them"
        }
        _ if has(|cause| matches!(cause, DifferenceKind::Content | DifferenceKind::Epoch)) => {
            "its checksums hold, and the rest of the evidence sides with it"
        }
        _ if has(|cause| {
            matches!(cause, DifferenceKind::TombstoneLost | DifferenceKind::MarkerLost)
        }) =>
        {
            "its cleaner saw the tombstones and markers that the odd copy missed"
        }
        Verdict::Lagging if has(DifferenceKind::is_fork) => {
            "it follows the latest leader, and holds every committed record"
        }
        Verdict::Lagging => "it reaches furthest, and the others agree with it as far as they go",
        _ if may_have_a_hole(set, trusted) => {
            "its checksums hold, and no other copy fills its gaps"
        }
        _ => "its checksums hold, and it lacks no committed record",
    }
}

/// What electing a copy would do.
pub(super) fn costs(set: &ReplicaSet<'_>, member: usize) -> Vec<ElectionCost> {
    let end = set.members.iter().map(|member| member.print.end).max().unwrap_or(0);
    let faults = set.print(member).faults.iter().filter(|f| f.impact != Impact::Unchecked);
    let hidden = faults.filter_map(|fault| {
        let is_bounded = *fault.hidden.end() < Offset::MAX;
        let lost = if is_bounded { fault.finding.offsets() } else { None };
        overlap(lost.as_ref().unwrap_or(&fault.hidden), &(0..=end - 1))
    });
    let mut costs =
        Vec::from_iter(hidden.map(|offsets| ElectionCost { kind: CostKind::Lost, offsets }));
    costs.extend(set.differences.iter().filter_map(|difference| cost_of(set, difference, member)));
    for lag in set.lags.iter().filter(|lag| lag.member == member) {
        let kind =
            if lag.committed == Committed::No { CostKind::UncommittedLost } else { CostKind::Lost };
        costs.push(ElectionCost { kind, offsets: lag.offsets.clone() });
    }
    // A gap that the copy's own files suggest is a difference too.
    costs.dedup();
    costs
}

fn cost_of(set: &ReplicaSet<'_>, difference: &Difference, member: usize) -> Option<ElectionCost> {
    let kind = match difference.cause {
        DifferenceKind::Fork(Committed::No) if difference.others.contains(&member) => {
            return None;
        }
        DifferenceKind::Fork(_) if difference.others.contains(&member) => {
            CostKind::OlderHistoryLost
        }
        _ if !difference.blames(member) => return None,
        DifferenceKind::Fork(_) => {
            let offsets = difference.first()..=set.print(set.newest(difference)).end - 1;
            return (!offsets.is_empty())
                .then_some(ElectionCost { kind: CostKind::NewerHistoryLost, offsets });
        }
        DifferenceKind::Missing | DifferenceKind::Undecodable if difference.is_exact => {
            CostKind::Lost
        }
        DifferenceKind::Missing | DifferenceKind::Undecodable => CostKind::PartlyLost,
        DifferenceKind::Content => CostKind::AlteredRecords,
        DifferenceKind::Epoch => CostKind::WrongEpoch,
        DifferenceKind::TombstoneLost => CostKind::DeletedKeys,
        DifferenceKind::MarkerLost => CostKind::WrongOutcome,
        _ => return None,
    };
    Some(ElectionCost { kind, offsets: difference.offsets.clone() })
}
