//! The rebuilding of producer state (Kafka's `UnifiedLog.rebuildProducerState`).
//!
//! Without a snapshot at the right offset the broker replays the log, recovered or not. So a
//! missing snapshot can turn damage that a start never looks at into an abort.

use super::loader::Loader;
use super::obstacle::{Obstacle, ObstacleCause};
use super::outcome::FileAction;
use super::segment::IndexState;
use crate::base::Offset;
use crate::format::FileKind;

/// Brings the state up to `end`, from the newest snapshot that loads.
pub(super) fn rebuild(loader: &mut Loader<'_, '_>, log_start: Offset, end: Offset) {
    let snapshots = &mut loader.snapshots;
    while snapshots.last_key_value().is_some_and(|(&offset, &loads)| offset > end || !loads) {
        snapshots.pop_last();
    }
    while snapshots.first_key_value().is_some_and(|(&offset, _)| offset <= log_start) {
        snapshots.pop_first();
    }
    let from = snapshots.last_key_value().map_or(log_start, |(&offset, _)| offset);
    if from >= end {
        return;
    }
    snapshots.insert(end, true);
    let parts = &loader.out.segments;
    let first = parts.partition_point(|part| part.base <= from).saturating_sub(1);
    let replayed = parts[first..].iter().take_while(|part| part.base < end);
    // The last two segments get a snapshot on the way.
    let last_two = parts.iter().rev().take(2).map(|part| part.base);
    snapshots.extend(last_two.filter(|&base| from < base && base < end).map(|base| (base, true)));
    let obstacles =
        replayed.filter(|part| part.indexes == IndexState::Trusted).filter_map(|part| {
            let read = part.facts.reads.replay_from(from.max(part.base));
            let obstacle = Obstacle::abort(ObstacleCause::Replay { from }, part.facts.log().path());
            Some(obstacle.at(read.bad_marker.or(read.bad_header)?))
        });
    for obstacle in obstacles.collect::<Vec<_>>() {
        loader.add_obstacle(obstacle);
    }
}

/// The last step of loading.
pub(super) fn finish(loader: &mut Loader<'_, '_>) {
    // Of the snapshots that no segment starts at, only one beyond the last base is kept.
    let (parts, snapshots) = (&loader.out.segments, &mut loader.snapshots);
    let is_base = |offset: &Offset| parts.binary_search_by_key(offset, |part| part.base).is_ok();
    let newest = snapshots.keys().next_back().copied();
    let last_base = parts.last().map(|part| part.base);
    snapshots
        .retain(|offset, _| is_base(offset) || (Some(*offset) == newest && newest > last_base));

    // After a clean stop, no snapshot at all is taken to mean no producers.
    if !(loader.snapshots.is_empty() && loader.is_clean()) {
        rebuild(loader, loader.out.start_offset, loader.out.end_offset);
    }
    for file in loader.facts.listing.live(FileKind::ProducerSnapshot) {
        if file.offset().is_some_and(|offset| !loader.snapshots.contains_key(&offset)) {
            loader.change(file.path(), FileAction::Delete);
        }
    }
}

/// A log that starts afresh drops the snapshots that loading had kept.
pub(super) fn forget(loader: &mut Loader<'_, '_>) {
    let kept = std::mem::take(&mut loader.snapshots);
    for file in loader.facts.listing.live(FileKind::ProducerSnapshot) {
        if file.offset().is_some_and(|offset| kept.contains_key(&offset)) {
            loader.change(file.path(), FileAction::Delete);
        }
    }
}
