//! Narrows a filter to what a `read_committed` consumer gets, reading no more of the log than that takes.

use std::sync::Arc;

use super::filter::Filter;
use super::{Query, tail};
use crate::base::{Offset, Offsets};
use crate::engine::log::{Isolation, LogEnd, LogFiles, oldest_open_transaction};

/// The first offset and the producer of an open transaction.
type Open = (Offset, i64);

/// Narrows `filter`, and returns the open transaction that holds back some of the wanted records, if any.
pub(super) fn narrow(filter: &mut Filter, query: &Query, log: &LogFiles) -> Option<Open> {
    if filter.offsets.is_none() && query.tail.is_none() {
        let isolation = Isolation::of(log, &query.resources.progress);
        let open = isolation.first_open(log);
        return apply(filter, isolation, open);
    }
    let end = LogEnd::of(log);
    let to_a_broker = oldest_open_transaction(log, end).map(|it| (it.first_offset, it.producer_id));
    let (first, last) =
        filter.offsets.clone().map_or((Offset::MIN, Offset::MAX), |it| it.into_inner());
    let top = last.min(to_a_broker.map_or(end.end_offset, |(first, _)| first));
    // The tail lies further back if aborted records are in it. So look back until it is covered.
    let mut reach = query.tail.map_or(Offset::MAX, |count| count.clamp(1, i64::MAX as u64) as i64);
    loop {
        let from = top.saturating_sub(reach).max(first);
        let isolation = Isolation::of_offsets(log, &(from..=last));
        let in_sight = isolation.open().map(|(producer, span)| (span.first, producer));
        let open = in_sight.chain(to_a_broker).min();
        let mut narrowed = filter.clone();
        let open = apply(&mut narrowed, isolation, open);
        let tail_is_covered =
            |count| tail::first_offset(log, &narrowed, count).is_some_and(|first| first >= from);
        if from == first
            || log.first_base().is_none_or(|base| from <= base)
            || reach == Offset::MAX
            || query.tail.is_none_or(tail_is_covered)
        {
            *filter = narrowed;
            return open;
        }
        reach = reach.saturating_mul(tail::GROWTH);
    }
}

/// The offsets after those of a narrowed `filter` in which a lost marker would change what it keeps.
pub(super) fn deciding_offsets(filter: &Filter, open: Option<Open>) -> Option<Offsets> {
    let first = filter.offsets.as_ref()?.end().checked_add(1)?;
    let last = match open {
        Some(_) => Offset::MAX,
        None => filter.committed_only.as_ref()?.next_offset()? - 1,
    };
    (first <= last).then_some(first..=last)
}

fn apply(filter: &mut Filter, isolation: Isolation, open: Option<Open>) -> Option<Open> {
    filter.committed_only = Some(Arc::new(isolation));
    let (first, producer) = open.filter(|&(first, _)| filter.overlaps(&(first..=Offset::MAX)))?;
    filter.narrow_offsets(Offset::MIN..=first.saturating_sub(1));
    Some((first, producer))
}
