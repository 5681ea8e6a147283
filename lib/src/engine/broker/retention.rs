//! The first pass of retention, moments after the start (Kafka's `UnifiedLog.deleteOldSegments`).

use super::loader::{Loader, live_path};
use super::outcome::FileAction;
use super::removal::{Expiry, Reason, Removal};
use super::segment::{IndexState, LoadedSegment};
use crate::base::{NO_TIMESTAMP, Timestamp};
use crate::engine::finding::Impact;
use crate::engine::log::{Limit, Retention, SettingOrigin};

pub(super) fn first_pass(loader: &mut Loader<'_, '_>) {
    let config = &loader.facts.config;
    // A tiered log deletes only what it has uploaded. Without a config, the cleaner's traces show compaction.
    let is_compacted = !config.is_known && loader.model.compaction.allows_gaps();
    let is_exempt = config.is_tiered == Some(true) || is_compacted;
    let Retention { ms, bytes } = if is_exempt { Retention::NEVER } else { config.retention };
    // Expired segments stay among the parts, so each step says how many have gone so far.
    if loader.rules().expires_by_time_first {
        let gone = by_time(loader, ms, 0);
        let gone = by_size(loader, bytes, gone);
        by_log_start(loader, gone);
    } else {
        by_log_start(loader, 0);
        let gone = by_size(loader, bytes, 0);
        by_time(loader, ms, gone);
    }
}

fn by_log_start(loader: &mut Loader<'_, '_>, gone: usize) {
    let start = loader.out.start_offset;
    let below = loader.out.segments.iter().skip(1).take_while(|next| next.base <= start).count();
    let mut removal = Removal::new(Reason::BelowStart(start), loader.facts.partition.path());
    loader.delete(gone..below.max(gone), &mut removal);
    loader.out.removals.push(removal);
}

/// A segment goes only if all before it do, and if it lies below the end of the log.
fn can_go(loader: &Loader<'_, '_>, index: usize) -> bool {
    let parts = &loader.out.segments;
    match parts.get(index + 1) {
        Some(next) => next.base <= loader.out.end_offset,
        None => parts.get(index).is_some_and(|last| size(last) > 0),
    }
}

fn size(part: &LoadedSegment<'_>) -> u64 {
    let is_whole = part.bytes.end == part.facts.log().size();
    part.len().saturating_sub(if is_whole { part.facts.padding() } else { 0 })
}

/// Applies `retention.bytes`, leaving at least the limit. Takes and returns how many segments have expired.
fn by_size(loader: &mut Loader<'_, '_>, limit: Limit, gone: usize) -> usize {
    let total: u64 = loader.out.segments[gone..].iter().map(size).sum();
    let mut excess = limit.value.and_then(|bytes| total.checked_sub(bytes as u64));
    let mut expiry = Expiry { is_by_size: true, limit, offsets: None, records: 0 };
    let mut index = gone;
    while can_go(loader, index)
        && let Some(left) = excess.and_then(|it| it.checked_sub(size(&loader.out.segments[index])))
    {
        expire(loader, index, &mut expiry);
        (excess, index) = (Some(left), index + 1);
    }
    loader.out.expiries.extend((index > gone).then_some(expiry));
    index
}

fn by_time(loader: &mut Loader<'_, '_>, limit: Limit, mut index: usize) -> usize {
    let Some(ms) = limit.value else { return index };
    let oldest_kept = loader.conditions.now.saturating_sub(ms);
    let mut expiry = Expiry { is_by_size: false, limit, offsets: None, records: 0 };
    while can_go(loader, index)
        && believed_time(&loader.out.segments[index]).is_some_and(|time| time < oldest_kept)
    {
        let facts = loader.out.segments[index].facts;
        if true_time(&loader.out.segments[index]) < oldest_kept {
            expire(loader, index, &mut expiry);
            index += 1;
            continue;
        }
        let mut removal =
            Removal::new(Reason::Expiry, &facts.log().path().with_extension("timeindex"));
        if limit.origin == SettingOrigin::Assumed {
            removal.impact = Impact::Likely;
        }
        loader.delete(index..=index, &mut removal);
        loader.out.removals.push(removal);
    }
    loader.out.expiries.extend(expiry.offsets.is_some().then_some(expiry));
    index
}

fn expire(loader: &mut Loader<'_, '_>, index: usize, expiry: &mut Expiry) {
    let part = &loader.out.segments[index];
    if let Some(offsets) = part.offsets_from(part.bytes.start) {
        let first = expiry.offsets.as_ref().unwrap_or(&offsets).start();
        expiry.offsets = Some(*first..=*offsets.end());
    }
    expiry.records += part.records;
    loader.change(&live_path(part.facts), FileAction::Delete);
}

/// The largest time in what recovery has left of the segment.
fn true_time(part: &LoadedSegment<'_>) -> Timestamp {
    match part.bytes.end {
        0 => NO_TIMESTAMP,
        end if end == part.facts.recovery.valid_bytes => part.facts.recovery.max_timestamp,
        _ => part.facts.totals.max_timestamp,
    }
}

/// The largest time as the broker sees it. With none, it goes by when the file was last written.
fn believed_time(part: &LoadedSegment<'_>) -> Option<Timestamp> {
    let time = match part.indexes {
        IndexState::Rebuilt(_) => true_time(part),
        _ => part.facts.time_index.as_ref()?.last_value?,
    };
    Some(time).filter(|&time| time >= 0)
}
