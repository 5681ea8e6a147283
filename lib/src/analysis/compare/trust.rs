//! Which copy to trust, and what electing each of the others would lose.

use std::cmp::Reverse;
use std::path::Path;

use super::difference::{Blame, Cause, Difference, Stakes};
use super::history;
use super::outcome::Verdict;
use super::replica_set::Case;
use crate::base::{Offset, overlap};
use crate::engine::digest::Offsets;
use crate::engine::finding::{Committed, words};

pub(super) struct Decision {
    pub(super) trusted: Option<usize>,
    /// Why that one, or why none.
    pub(super) reason: &'static str,
}

pub(super) fn decide(case: &Case<'_>) -> Decision {
    match choose(case) {
        Ok(trusted) => Decision { trusted: Some(trusted), reason: praise(case, trusted) },
        Err(reason) => Decision { trusted: None, reason },
    }
}

/// The copies that another may be fetched from. There are none unless one is trusted.
pub(super) fn sound_copies<'c>(case: &'c Case<'_>, decision: &Decision) -> Vec<&'c Path> {
    let Some(trusted) = decision.trusted else { return Vec::new() };
    let sound = (0..case.members.len())
        .filter(|&member| case.are_one_topic(member, trusted) && !is_faulty(case, member));
    sound.map(|member| case.members[member].origin.path.as_path()).collect()
}

fn is_faulty(case: &Case<'_>, member: usize) -> bool {
    let mut differences = case.differences.iter().filter(|d| case.are_one_topic(d.odd, member));
    case.is_damaged(member)
        || case.is_unread(member)
        || differences.any(|difference| disqualifies(difference, member))
}

/// Whether the newer history has records of its own after the fork.
pub(super) fn has_two_histories(case: &Case<'_>, fork: &Difference) -> bool {
    fork.others.iter().any(|&newer| case.members[newer].print.end > fork.first())
}

fn choose(case: &Case<'_>) -> Result<usize, &'static str> {
    let current =
        case.current_incarnation().ok_or("nothing at hand says which topic is the current one")?;
    let members =
        || (0..case.members.len()).filter(|&member| case.members[member].incarnation == current);
    let differences =
        || case.differences.iter().filter(|d| case.members[d.odd].incarnation == current);
    for fork in differences() {
        match fork.cause {
            Cause::Fork(Stakes::Committed) if has_two_histories(case, fork) => {
                return Err(
                    "each history holds records that the other lacks, so either choice loses data",
                );
            }
            Cause::Fork(Stakes::Unknown) => {
                return Err("no high watermark says which history was committed");
            }
            _ => {}
        }
    }
    let is_faulty = |member: usize| is_faulty(case, member);
    let sound: Vec<_> = members().filter(|&member| !is_faulty(member)).collect();
    let rank = |&member: &usize| {
        let (origin, print) = (&case.members[member].origin, &case.members[member].print);
        let is_odd =
            !print.flaws.is_empty() || differences().any(|difference| difference.blames(member));
        (
            Reverse(print.end),
            origin.is_set_aside,
            print.start,
            is_odd,
            Reverse(history::latest_epoch(print)),
        )
    };
    let best = sound.iter().copied().min_by_key(rank).ok_or("every copy has a fault of its own")?;

    // A second sound copy outweighs a faulty one, even where that fault settles nothing.
    let is_outweighed = |side: usize| sound.len() > 1 && is_faulty(side);
    let is_open = |difference: &&Difference| {
        difference.blame == Blame::Nobody
            && difference.cause.is_harmful()
            && difference.sides().any(|side| side == best)
            && !difference.sides().any(is_outweighed)
    };
    match differences().find(is_open).map(|difference| difference.cause) {
        Some(Cause::FilesNeeded) => return Err("the manifests do not tell: compare the files"),
        Some(Cause::Changed) => return Err("a copy changed while it was compared"),
        Some(Cause::NotDecoded { .. }) => {
            return Err("some batches differ and could not be decoded");
        }
        Some(Cause::Content | Cause::Epoch) => {
            return Err("no majority within one leader epoch settles it");
        }
        Some(_) => return Err("either side may be the one at fault"),
        None => {}
    }
    let lacks_committed =
        case.lags.iter().any(|lag| lag.member == best && lag.committed != Committed::No);
    if lacks_committed {
        return Err("the only sound copies lack offsets that a faulty one holds");
    }
    Ok(best)
}

fn disqualifies(difference: &Difference, member: usize) -> bool {
    match difference.cause {
        // The new leader wrote nothing, so the older history holds every committed record.
        Cause::Fork(Stakes::Committed) => difference.others.contains(&member),
        Cause::Fork(_) => difference.odd == member,
        cause => cause.is_harmful() && difference.blames(member),
    }
}

fn praise(case: &Case<'_>, trusted: usize) -> &'static str {
    let has = |is: fn(Cause) -> bool| {
        case.differences.iter().any(|d| is(d.cause) && d.sides().any(|side| side == trusted))
    };
    match case.verdict() {
        Verdict::Identical => "all copies hold the same batches, byte for byte",
        Verdict::Equivalent => "all copies serve the same records, and none starts earlier",
        Verdict::OtherTopic => "it has the topic id that the cluster's metadata names",
        _ if has(|cause| cause == Cause::Fork(Stakes::Committed)) => {
            "it alone holds every committed record, though the cluster has moved on without them"
        }
        _ if has(|cause| matches!(cause, Cause::Content | Cause::Epoch)) => {
            "its checksums hold, and the rest of the evidence sides with it"
        }
        _ if has(|cause| matches!(cause, Cause::TombstoneLost | Cause::MarkerLost)) => {
            "its cleaner saw the tombstones and markers that the odd copy missed"
        }
        Verdict::Lagging if has(|cause| matches!(cause, Cause::Fork(_))) => {
            "it follows the latest leader, and holds every committed record"
        }
        Verdict::Lagging => "it reaches furthest, and the others agree with it as far as they go",
        _ => "its checksums hold, and it lacks no committed record",
    }
}

/// What electing a copy would do.
pub(super) fn costs(case: &Case<'_>, member: usize) -> Vec<String> {
    let lose = |offsets: Offsets, kind: &str| format!("lose {kind}{}", words::offsets(&offsets));
    let end = case.members.iter().map(|member| member.print.end).max().unwrap_or(0);
    let flaws =
        case.members[member].print.flaws.iter().filter(|f| !f.finding.code().means_unchecked());
    let hidden = flaws.filter_map(|flaw| {
        let is_bounded = *flaw.hidden.end() < Offset::MAX;
        overlap(
            &flaw.finding.offsets().filter(|_| is_bounded).unwrap_or(flaw.hidden.clone()),
            &(0..=end - 1),
        )
    });
    let mut costs: Vec<_> = hidden.map(|offsets| lose(offsets, "")).collect();
    for difference in &case.differences {
        let offsets = difference.offsets.clone();
        let serve = |what: &str| format!("serve {what} {}", words::offsets(&offsets));
        costs.extend(match difference.cause {
            Cause::Fork(stakes) if difference.others.contains(&member) => (stakes
                != Stakes::Uncommitted)
                .then(|| lose(offsets.clone(), "the older history's ")),
            _ if !difference.blames(member) => None,
            Cause::Fork(_) => {
                let ends = difference.others.iter().map(|&newer| case.members[newer].print.end);
                let newer = difference.first()..=ends.max().unwrap_or(0) - 1;
                (!newer.is_empty()).then(|| lose(newer, "the newer history's "))
            }
            Cause::Missing | Cause::Undecodable if !difference.is_exact => {
                Some(lose(offsets.clone(), "some of "))
            }
            Cause::Missing | Cause::Undecodable => Some(lose(offsets.clone(), "")),
            Cause::Content => Some(serve("altered records at")),
            Cause::Epoch => Some(serve("a wrong leader epoch at")),
            Cause::TombstoneLost => Some(serve("deleted keys from")),
            Cause::MarkerLost => Some(serve("the wrong outcome of a transaction at")),
            _ => None,
        });
    }
    let lags = case.lags.iter().filter(|lag| lag.member == member);
    costs.extend(lags.map(|lag| {
        lose(lag.offsets.clone(), if lag.committed == Committed::No { "uncommitted " } else { "" })
    }));
    costs
}
