//! What a copy lacks at either end of its log.

use std::cmp::Reverse;

use super::replica_set::{ReplicaSet, Shortfall};
use crate::base::Offset;

/// The other copies of `member`'s topic, leaving out any pair in which one holds a fork's older history.
fn peers<'a>(set: &'a ReplicaSet<'_>, member: usize) -> impl Iterator<Item = usize> + Clone + 'a {
    (0..set.members.len()).filter(move |&peer| {
        let has_forked = set.differences.iter().any(|difference| {
            difference.cause.is_fork() && [member, peer].contains(&difference.odd)
        });
        peer != member && set.are_one_topic(member, peer) && !has_forked
    })
}

pub(super) fn lag(set: &ReplicaSet<'_>, member: usize) -> Option<Shortfall> {
    let own = &set.members[member].print;
    // A copy that is short because its end is damaged does not lag, and the damage has its own finding.
    if own.hides(&(own.end..=Offset::MAX)) {
        return None;
    }
    // The active segment is never uploaded, so a bucket can lag only behind another bucket.
    let is_remote = |at: usize| set.members[at].origin.is_remote;
    let holders = peers(set, member).filter(|&peer| is_remote(peer) || !is_remote(member));
    let holder = holders.min_by_key(|&peer| Reverse(set.credible_end(peer)))?;
    let offsets = own.end..=set.credible_end(holder) - 1;
    let committed = set.committed(own.end, peers(set, member).chain([member]), holder);
    (!offsets.is_empty()).then_some(Shortfall { member, holder, offsets, committed })
}

/// The offsets before the copy's start that another copy still serves.
pub(super) fn late_start(set: &ReplicaSet<'_>, member: usize) -> Option<Shortfall> {
    let serves_from = |peer: usize| {
        let print = &set.members[peer].print;
        print.start.max(print.log_start.unwrap_or(0))
    };
    let peers = (0..set.members.len()).filter(|&peer| set.are_one_topic(member, peer));
    let holder = peers.clone().min_by_key(|&peer| serves_from(peer))?;
    // A broker deletes local segments once they are uploaded, so it may start later than a bucket.
    if set.members[holder].origin.is_remote && !set.members[member].origin.is_remote {
        return None;
    }
    let offsets = serves_from(holder)
        ..=set.members[member].print.start.min(set.members[holder].print.end) - 1;
    let committed = set.committed(*offsets.start(), peers, holder);
    (!offsets.is_empty()).then_some(Shortfall { member, holder, offsets, committed })
}
