//! How far a copy of a log got, read from its tail alone.

use std::sync::Arc;

use super::cursor::LogCursor;
use super::files::{LogFiles, newest_kraft_snapshot};
use crate::base::Offset;
use crate::io::{Damage, DamageCause, Entry, KafkaFile, Segment};

/// The end of one copy. Ends compare by epoch, then offset: a leader would serve the greatest copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LogEnd {
    pub(crate) leader_epoch: Option<i32>,
    pub(crate) end_offset: Offset,
}

impl LogEnd {
    pub(crate) fn of(log: &LogFiles) -> Self {
        let mut tails = (0..log.segments.len()).rev().map(|index| LogEnd::of_segment(log, index));
        let tail = tails.find_map(|tail| tail).unwrap_or_default();
        let last_base = log.segments.last().map_or(0, Segment::base_offset);
        // A KRaft follower that has just fetched a snapshot has an empty log.
        let snapshot = newest_kraft_snapshot(&log.listing);
        let snapshot_end = snapshot.and_then(KafkaFile::offset).unwrap_or(0);
        let end_offset = tail.end_offset.max(last_base).max(snapshot_end);
        // A leader that wrote nothing shows only in the checkpoint.
        let recorded = log.epoch_history().epoch_at(end_offset);
        let leader_epoch = tail.leader_epoch.max(snapshot.and_then(snapshot_epoch)).max(recorded);
        LogEnd { leader_epoch, end_offset }
    }

    /// `None` if the segment has no batch.
    fn of_segment(log: &LogFiles, index: usize) -> Option<Self> {
        let segment = &log.segments[index];
        let mut cursor = LogCursor::at_index_entry(&Arc::from([segment.clone()]), Offset::MAX);
        let mut end: Option<LogEnd> = None;
        while let Some((_, entry)) = cursor.next_entry() {
            let before =
                end.unwrap_or(LogEnd { leader_epoch: None, end_offset: segment.base_offset() });
            if let Some(batch) = entry.intact_batch() {
                let end_offset = before.end_offset.max(batch.last_offset().saturating_add(1));
                end = Some(LogEnd { leader_epoch: batch.leader_epoch(), end_offset });
            } else if let Entry::Damage(damage) = entry
                && let Some(last) = counted_last_offset(log, &damage, before.end_offset)
            {
                end = Some(LogEnd { end_offset: last.saturating_add(1), ..before });
            }
        }
        end
    }
}

/// The last offset of a damaged batch, if a broker counts it towards the log end offset. A broker counts a
/// batch that fails its checksum, unless the batch is cut short or recovery removes it.
fn counted_last_offset(log: &LogFiles, damage: &Damage<'_>, next: Offset) -> Option<Offset> {
    let (first, last) = damage.claimed_offsets()?.into_inner();
    let is_believable = match damage.cause() {
        DamageCause::Truncated => false,
        DamageCause::FlippedBit { .. } => first >= next,
        cause => first == next && log.durability.explain(cause, Some(first)).is_none(),
    };
    is_believable.then_some(last)
}

/// The leader epoch in the name of a KRaft snapshot.
pub(crate) fn snapshot_epoch(snapshot: &KafkaFile) -> Option<i32> {
    snapshot.path().file_stem()?.to_str()?.split_once('-')?.1.parse().ok()
}
