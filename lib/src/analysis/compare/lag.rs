//! What a copy lacks at either end of its log.

use std::cmp::Reverse;

use super::replica_set::{ReplicaSet, Shortfall};
use crate::base::Offset;

/// The other copies of `member`'s topic, leaving out any pair in which one holds a fork's older history.
fn peers<'a>(set: &'a ReplicaSet<'_>, member: usize) -> impl Iterator<Item = usize> + Clone + 'a {
    let has_forked = |at| set.differences.iter().any(|it| it.cause.is_fork() && it.odd == at);
    set.peers(member)
        .filter(move |&peer| peer != member && !has_forked(member) && !has_forked(peer))
}

pub(super) fn lag(set: &ReplicaSet<'_>, member: usize) -> Option<Shortfall> {
    let own = set.print(member);
    // A copy that is short because its end is damaged does not lag, and the damage has its own finding.
    if own.hides(&(own.end..=Offset::MAX)) {
        return None;
    }
    // The active segment is never uploaded, so a bucket can lag only behind another bucket.
    let holders = peers(set, member).filter(|&peer| set.is_remote(peer) || !set.is_remote(member));
    let holder = holders.min_by_key(|&peer| Reverse(set.credible_end(peer)))?;
    let offsets = own.end..=set.credible_end(holder) - 1;
    let committed = set.committed(own.end, peers(set, member).chain([member]), holder);
    (!offsets.is_empty()).then_some(Shortfall { member, holder, offsets, committed })
}

/// The offsets before the copy's start that another copy still serves.
pub(super) fn late_start(set: &ReplicaSet<'_>, member: usize) -> Option<Shortfall> {
    let serves_from = |peer: usize| {
        let print = set.print(peer);
        print.start.max(print.log_start.unwrap_or(0))
    };
    let holder = set.peers(member).min_by_key(|&peer| serves_from(peer))?;
    // A broker deletes local segments once they are uploaded, so it may start later than a bucket.
    if set.is_remote(holder) && !set.is_remote(member) {
        return None;
    }
    let offsets = serves_from(holder)..=set.print(member).start.min(set.print(holder).end) - 1;
    let committed = set.committed(*offsets.start(), set.peers(member), holder);
    (!offsets.is_empty()).then_some(Shortfall { member, holder, offsets, committed })
}
