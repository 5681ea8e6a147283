//! Narrows a filter to what a `read_committed` consumer gets, reading no more of the log than that takes.

use std::sync::Arc;

use super::filter::Filter;
use super::{Query, tail};
use crate::base::Offset;
use crate::engine::log::{Isolation, LogEnd, LogFiles, oldest_open_transaction};

/// The first offset and the producer of an open transaction.
type Open = (Offset, i64);

/// Narrows `filter`, and returns the open transaction that holds back some of the wanted records, if any.
pub(super) fn narrow(filter: &mut Filter, query: &Query, log: &LogFiles) -> Option<Open> {
    if filter.offsets.is_none() && query.tail.is_none() {
        let isolation = Isolation::of(&log.segments, &query.resources.progress);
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
        let isolation = Isolation::of_offsets(&log.segments, &(from..=last));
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

fn apply(filter: &mut Filter, isolation: Isolation, open: Option<Open>) -> Option<Open> {
    filter.committed_only = Some(Arc::new(isolation));
    let (first, producer) = open.filter(|&(first, _)| filter.overlaps(&(first..=Offset::MAX)))?;
    filter.narrow_offsets(Offset::MIN..=first.saturating_sub(1));
    Some((first, producer))
}
