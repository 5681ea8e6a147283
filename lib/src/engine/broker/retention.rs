//! The first pass of retention, moments after the start (Kafka's `UnifiedLog.deleteOldSegments`).
//!
//! What has really expired is the topic's policy, and is left out.

use super::loader::Loader;
use super::removal::{Reason, Removal};
use super::segment::{IndexState, LoadedSegment};
use crate::base::Timestamp;
use crate::engine::log::Retention;

pub(super) fn first_pass(loader: &mut Loader<'_, '_>) {
    let start = loader.out.start_offset;
    let below = loader.out.parts.iter().skip(1).take_while(|next| next.base <= start).count();
    let mut removal = Removal::new(Reason::BelowStart(start), loader.facts.partition.path());
    loader.delete(..below, &mut removal);
    loader.out.removals.push(removal);

    let Retention::AfterMs(retention) = loader.facts.config.retention else { return };
    let oldest_kept = loader.conditions.now.saturating_sub(retention);
    let mut index = 0;
    // A segment goes only if all before it do, and if it lies below the end of the log.
    while let Some(part) = loader.out.parts.get(index)
        && part.len() > 0
        && believed_time(part).is_some_and(|time| time < oldest_kept)
        && loader.out.parts.get(index + 1).is_none_or(|next| next.base <= loader.out.end_offset)
    {
        if part.facts.totals.max_timestamp < oldest_kept {
            index += 1;
            continue;
        }
        let path = part.facts.log().path().with_extension("timeindex");
        let mut removal = Removal::new(Reason::Expiry, &path);
        loader.delete(index..=index, &mut removal);
        loader.out.removals.push(removal);
    }
}

/// The largest time as the broker sees it. With none, it goes by when the file was last written.
fn believed_time(part: &LoadedSegment<'_>) -> Option<Timestamp> {
    let time = match part.indexes {
        IndexState::Rebuilt(_) => part.facts.totals.max_timestamp,
        _ => part.facts.time_index.as_ref()?.last_value?,
    };
    Some(time).filter(|&time| time >= 0)
}
