//! Why a disk does not empty: what holds up retention and the cleaner, and how many bytes.

use super::partition::PartitionCheck;
use crate::base::{Offset, Timestamp};
use crate::engine::finding::{Code, Finding, Impact, words};
use crate::engine::log::{CLOCK_SLACK_MS, FlawKind, SegmentFacts, SegmentFlaw, SettingOrigin};
use crate::format::{Decompressor, PartitionState};
use crate::io::Place;

pub(super) fn check(check: &mut PartitionCheck<'_>, now: Timestamp) {
    if check.facts.partition.state() != PartitionState::Live || check.model.is_metadata_log() {
        return;
    }
    check.report(pinned_retention(check, now));
    let facts = check.facts;
    let mut flaws =
        closed(check).iter().flat_map(|log| log.flaws.iter().map(move |flaw| (log, flaw)));
    let Some((log, flaw)) = flaws.find(|(_, flaw)| stops_the_cleaner(flaw)) else { return };
    // A round of cleaning fails as a whole, so all that is dirty stays so.
    let dirty_from =
        check.model.durability.checkpointed.first_dirty.unwrap_or(facts.segments[0].base());
    if let Some(bytes) = uncleaned_from(check, dirty_from)
        && let Some(finding) = check.alarm_at(log.log().path(), Some(flaw.bytes.start))
    {
        let size = words::size(bytes);
        finding.hold_back(bytes, format!("the cleaner fails on it, and leaves {size} uncompacted"));
    }
}

/// The bytes that the cleaner would work on from `offset`, if it works here and there are any.
pub(super) fn uncleaned_from(check: &PartitionCheck<'_>, offset: Offset) -> Option<u64> {
    let is_compacted = check.model.compaction.goes_on();
    let first = check.facts.segments.partition_point(|log| log.base() <= offset).saturating_sub(1);
    let bytes = closed(check).iter().skip(first).map(|log| log.log().size()).sum();
    (is_compacted && bytes > 0).then_some(bytes)
}

fn closed<'a>(check: &PartitionCheck<'a>) -> &'a [SegmentFacts] {
    check.facts.segments.split_last().map_or(&[], |(_, closed)| closed)
}

/// Whether the log cleaner fails at this flaw. It verifies no checksum, so it can pass a changed payload.
fn stops_the_cleaner(flaw: &SegmentFlaw) -> bool {
    match &flaw.kind {
        FlawKind::Damage(damage) => !damage.cause.keeps_the_framing(),
        FlawKind::Undecodable(error) => !error.is_unchecked(),
        FlawKind::Padding => true,
        FlawKind::BadHeader { .. } | FlawKind::Unreadable(_) => false,
    }
}

fn pinned_retention(check: &PartitionCheck<'_>, now: Timestamp) -> Option<Finding> {
    let segments = &check.facts.segments;
    let is_ahead =
        |log: &SegmentFacts| log.totals.max_timestamp > now.saturating_add(CLOCK_SLACK_MS);
    let first = segments.iter().position(is_ahead)?;
    let retention = check.facts.config.retention.ms;
    retention.value?;
    let is_assumed = retention.origin == SettingOrigin::Assumed;
    let impact = if is_assumed { Impact::Harmless } else { Impact::Tolerable };
    let log = &segments[first];
    let (time, newest) = (log.totals.max_timestamp, log.totals.newest);
    let offset = record_with_the_largest_time(log).unwrap_or(newest.last_offset);
    let message = format!("the record at offset {offset} has a timestamp in the future");
    let mut finding = Finding::new(Code::RETENTION_PINNED, log.log().path(), message)
        .at_most(impact)
        .with_offsets(offset..=offset, true)
        .with_times(Some(time), Some(time))
        .with_bytes(newest.position..newest.position);
    let held = &segments[first..];
    let bytes = held.iter().map(|log| log.log().size() - log.padding()).sum();
    let (size, count) = (words::size(bytes), words::count(held.len() as u64, "segment"));
    let remark = format!("until then, retention by time deletes none of {size} in {count}");
    finding.hold_back(bytes, remark);
    Some(finding)
}

/// The offset of the segment's newest record. The survey does not keep it, so its batch is read again.
fn record_with_the_largest_time(log: &SegmentFacts) -> Option<Offset> {
    let mut scanner = log.segment.scanner().ok()?;
    let position = log.totals.newest.position;
    scanner.expect_to_stop_at(position + 1);
    scanner.seek(Place::at(position));
    let batch = scanner.next_entry()?.intact_batch()?;
    let mut decompressor = Decompressor::with_limits(log.log().limits());
    let mut records = batch.decodable_records(&mut decompressor);
    Some(records.find(|record| record.timestamp() == Some(log.totals.max_timestamp))?.offset())
}
