//! Whether moving a group over some offsets would cost it a record that its consumer could read.

use std::ops::Range;

use super::topic_scan::TopicScan;
use super::topics::TopicCopy;
use crate::base::{DecodeError, Offset};
use crate::engine::log::LogCursor;
use crate::format::{Batch, Decompressor, Record};
use crate::io::Entry;
use crate::payload::Payload;

/// Whether `replica` holds a readable record at `offsets`. Bytes that cannot be examined may hold one.
pub(super) fn may_hold_readable(
    scan: &TopicScan<'_>,
    replica: &TopicCopy,
    offsets: Range<Offset>,
) -> bool {
    let offsets = offsets.start.max(replica.log_start)..offsets.end;
    if offsets.is_empty() {
        return false;
    }
    let mut decompressor = Decompressor::new();
    let mut cursor = LogCursor::at_offset(&replica.log.segments, offsets.start);
    while let Some((index, entry)) = cursor.next_entry() {
        let segment = &replica.log.segments[index];
        if segment.base_offset() >= offsets.end {
            return false;
        }
        if matches!(entry, Entry::Unreadable(_)) {
            return true;
        }
        let Some(batch) = entry.intact_batch() else { continue };
        if batch.is_control() || batch.last_offset() < offsets.start {
            continue;
        }
        if batch.base_offset().is_some_and(|first| first >= offsets.end) {
            return false;
        }
        decompressor.set_limits(segment.log.limits());
        if holds_readable(scan, &batch, &offsets, &mut decompressor)
            .unwrap_or_else(|it| it.is_unchecked())
        {
            return true;
        }
        if batch.last_offset() >= offsets.end - 1 {
            return false;
        }
    }
    false
}

/// Whether `batch` has a readable record at `offsets`. A consumer stops at the first that does not decode.
fn holds_readable(
    scan: &TopicScan<'_>,
    batch: &Batch<'_>,
    offsets: &Range<Offset>,
    decompressor: &mut Decompressor,
) -> Result<bool, DecodeError> {
    for record in batch.records(decompressor)? {
        let record = record?;
        if offsets.contains(&record.offset()) && is_readable(scan, &record) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_readable(scan: &TopicScan<'_>, record: &Record<'_>) -> bool {
    let key = Payload::key_of(record).map(|key| key.in_topic(scan.topic.name));
    let value = Payload::value_of(record).map(|value| value.in_topic(scan.topic.name));
    !key.is_some_and(|key| scan.profile.key.stops_consumers(key))
        && !value.is_some_and(|value| scan.profile.value.stops_consumers(value))
}
