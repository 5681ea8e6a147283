//! What a copy lacks at either end of its log.

use std::cmp::Reverse;

use super::difference::Cause;
use super::replica_set::Case;
use crate::base::Offset;
use crate::engine::digest::Offsets;
use crate::engine::finding::Committed;

pub(super) struct Shortfall {
    pub(super) member: usize,
    /// The copy that holds the offsets.
    pub(super) holder: usize,
    pub(super) offsets: Offsets,
    pub(super) committed: Committed,
}

/// The copies whose ends can be believed, and that share `member`'s history.
fn peers<'a>(case: &'a Case<'_>, member: usize) -> impl Iterator<Item = usize> + Clone + 'a {
    (0..case.members.len()).filter(move |&peer| {
        let has_forked = case.differences.iter().any(|difference| {
            matches!(difference.cause, Cause::Fork(_)) && [member, peer].contains(&difference.odd)
        });
        peer != member && case.are_one_topic(member, peer) && !has_forked
    })
}

pub(super) fn lag(case: &Case<'_>, member: usize) -> Option<Shortfall> {
    let own = &case.members[member].print;
    // Damage at the end is the reason, and has its own finding.
    if own.hides(&(own.end..=Offset::MAX)) {
        return None;
    }
    let holder = peers(case, member).min_by_key(|&peer| Reverse(case.credible_end(peer)))?;
    let offsets = own.end..=case.credible_end(holder) - 1;
    let committed = case.committed(own.end, peers(case, member).chain([member]), holder);
    (!offsets.is_empty()).then_some(Shortfall { member, holder, offsets, committed })
}

/// The offsets before the copy's start that another copy still serves.
pub(super) fn late_start(case: &Case<'_>, member: usize) -> Option<Shortfall> {
    let serves_from = |peer: usize| {
        let print = &case.members[peer].print;
        print.start.max(print.log_start.unwrap_or(0))
    };
    let peers = (0..case.members.len()).filter(|&peer| case.are_one_topic(member, peer));
    let holder = peers.clone().min_by_key(|&peer| serves_from(peer))?;
    let offsets = serves_from(holder)
        ..=case.members[member].print.start.min(case.members[holder].print.end) - 1;
    let committed = case.committed(*offsets.start(), peers, holder);
    (!offsets.is_empty()).then_some(Shortfall { member, holder, offsets, committed })
}
