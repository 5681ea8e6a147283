//! Reads what a consumer would get from one copy in its next poll.

use super::anomalies::Anomalies;
use super::bad_bytes::BadBytes;
use super::topic_scan::TopicScan;
use super::topics::TopicCopy;
use crate::base::Offset;
use crate::engine::log::{Coverage, FaultWatch, LogCursor};
use crate::format::{Batch, Decompressor};
use crate::io::{Entry, Segment};

/// How far back the examination starts, so that a change of format is seen against what was before.
const LOOK_BACK_OFFSETS: i64 = 32;

#[derive(Default)]
pub(super) struct Poll {
    /// The offsets of its data records.
    pub(super) offsets: Vec<Offset>,
    /// The first and the last record from the committed offset on, markers included.
    pub(super) occupied: Option<(Offset, Offset)>,
    pub(super) is_full: bool,
    pub(super) has_transactions: bool,
    pub(super) files: u64,
}

impl Poll {
    /// The anomalies goes on to the end of a run of bad records that the poll ends in.
    pub(super) fn read(
        scan: &TopicScan<'_>,
        replica: &TopicCopy,
        committed: Offset,
    ) -> (Poll, Anomalies) {
        let resources = &scan.settings.resources;
        let floor = committed.saturating_sub(LOOK_BACK_OFFSETS).max(replica.log_start);
        let (mut poll, mut anomalies) = (Poll::default(), Anomalies::default());
        let mut decompressor = Decompressor::new();
        let (log, mut cursor) =
            (&replica.log, LogCursor::at_index_entry(&replica.log.segments, floor));
        // Damage to the framing also catches the fetches that start after it. Only the segments that
        // the poll comes to are surveyed.
        let first = log.segments.get(cursor.start().0).map_or(Offset::MIN, Segment::base_offset);
        let coverage = Coverage { offsets: Some(first..=Offset::MAX), segments: 0..0 };
        let mut watch = FaultWatch::new(log, coverage, |_| scan.topic.config, resources);
        watch.enter(cursor.start());
        let mut current = None;
        loop {
            let Some((segment, entry)) = cursor.next_entry() else { break watch.see_the_end() };
            let file = &log.segments[segment].log;
            poll.files += u64::from(current.replace(segment) != Some(segment));
            watch.see(segment, &entry);
            if !matches!(entry, Entry::Padding(_)) {
                anomalies.bytes += entry.range().end - entry.range().start;
            }
            if let Some(batch) = entry.intact_batch() {
                decompressor.set_limits(file.limits());
                if batch.last_offset() >= committed {
                    poll.add(&batch, committed, scan.settings.poll_records, &mut decompressor);
                }
                if scan
                    .examiner(file, floor)
                    .batch(&mut anomalies, &batch, &mut decompressor)
                    .is_err()
                {
                    watch.see_flaw(batch.position());
                }
            }
            if (poll.is_full && !anomalies.ends_undecided()) || resources.progress.is_cancelled() {
                break watch.leave(false);
            }
        }
        anomalies
            .obstacles
            .extend(watch.take().into_iter().filter_map(|it| BadBytes::of(log, it, floor)));
        (poll, anomalies)
    }

    fn add(
        &mut self,
        batch: &Batch<'_>,
        committed: Offset,
        size: usize,
        decompressor: &mut Decompressor,
    ) {
        if self.is_full {
            return;
        }
        self.has_transactions |= batch.is_transactional();
        let records = batch.records(decompressor).into_iter().flatten().map_while(Result::ok);
        for offset in records.map(|record| record.offset()).filter(|&offset| offset >= committed) {
            self.occupied.get_or_insert((offset, offset)).1 = offset;
            self.offsets.extend((!batch.is_control()).then_some(offset));
            if self.offsets.len() >= size {
                self.is_full = true;
                return;
            }
        }
    }

    /// Whether the poll gets as far as `offset`.
    pub(super) fn reaches(&self, offset: Offset) -> bool {
        !self.is_full || self.offsets.last() >= Some(&offset)
    }

    pub(super) fn records_before(&self, offset: Offset) -> u64 {
        self.offsets.iter().filter(|&&own| own < offset).count() as u64
    }
}
