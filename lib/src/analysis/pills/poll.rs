//! Reads what consumers would get from one copy in their next polls.

use super::anomalies::Anomalies;
use super::bad_bytes::BadBytes;
use super::topic_scan::TopicScan;
use super::topics::TopicCopy;
use crate::base::Offset;
use crate::engine::log::{Coverage, FaultWatch, LogCursor};
use crate::format::{Batch, Decompressor};
use crate::io::{Entry, Segment};

/// A consumer's default `max.poll.records`.
const POLL_RECORDS: usize = 500;
/// How far back the examination starts, so that a change of format is seen against what was before.
const LOOK_BACK_OFFSETS: i64 = 32;
/// A window takes in no further polls once it has this many records, which bounds its memory.
const WINDOW_RECORDS: usize = 100_000;

/// A part of a copy that is read once for all the polls that overlap in it.
#[derive(Default)]
pub(super) struct PollWindow {
    /// How many of the committed offsets, from the first on, have their polls in this window.
    pub(super) polls: usize,
    pub(super) anomalies: Anomalies,
    pub(super) files: u64,
    /// The offsets of its data records, of its markers, and of the end of each transactional batch.
    data: Vec<Offset>,
    markers: Vec<Offset>,
    transactional: Vec<Offset>,
    poll_records: usize,
}

pub(super) struct Poll<'a> {
    /// The offsets of its data records.
    pub(super) offsets: &'a [Offset],
    /// The first and the last record from the committed offset on, markers included.
    pub(super) occupied: Option<(Offset, Offset)>,
    pub(super) is_full: bool,
    pub(super) has_transactions: bool,
}

impl PollWindow {
    /// Reads the polls from the first `needed` of these rising offsets, and those that overlap them.
    /// It goes on to the end of a run of bad records that the last poll ends in.
    pub(super) fn read(
        scan: &TopicScan<'_>,
        replica: &TopicCopy,
        committed: &[Offset],
        needed: usize,
    ) -> PollWindow {
        let resources = &scan.settings.resources;
        let floor = committed[0].saturating_sub(LOOK_BACK_OFFSETS).max(replica.log_start);
        let poll_records = scan.settings.poll_records.map_or(POLL_RECORDS, usize::from);
        let mut window = PollWindow { polls: needed, poll_records, ..PollWindow::default() };
        window.anomalies.is_divisible = true;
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
            let Some((segment, entry)) = cursor.next_entry() else {
                window.polls = committed.len();
                break watch.see_the_end();
            };
            let file = &log.segments[segment].log;
            window.files += u64::from(current.replace(segment) != Some(segment));
            watch.see(segment, &entry);
            if !matches!(entry, Entry::Padding(_)) {
                window.anomalies.bytes += entry.range().end - entry.range().start;
            }
            if let Some(batch) = entry.intact_batch() {
                decompressor.set_limits(file.limits());
                window.add(&batch, floor, &mut decompressor);
                let examiner = scan.examiner(file, floor);
                if examiner.batch(&mut window.anomalies, &batch, &mut decompressor).is_err() {
                    watch.see_flaw(batch.position());
                }
                if window.data.len() < WINDOW_RECORDS {
                    let reach = batch.last_offset().saturating_add(LOOK_BACK_OFFSETS);
                    window.polls = window.polls.max(committed.partition_point(|&it| it <= reach));
                }
            }
            let is_full = window.poll(committed[window.polls - 1]).is_full;
            if is_full && !window.anomalies.ends_undecided() || resources.progress.is_cancelled() {
                break watch.leave(false);
            }
        }
        let log_faults = watch.take().into_iter().filter_map(|it| BadBytes::of(log, it, floor));
        window.anomalies.log_faults.extend(log_faults);
        window
    }

    fn add(&mut self, batch: &Batch<'_>, floor: Offset, decompressor: &mut Decompressor) {
        if batch.last_offset() < floor {
            return;
        }
        self.transactional.extend(batch.is_transactional().then(|| batch.last_offset()));
        let records = batch.decodable_records(decompressor);
        let offsets = records.map(|record| record.offset()).filter(|&offset| offset >= floor);
        if batch.is_control() { &mut self.markers } else { &mut self.data }.extend(offsets);
    }

    pub(super) fn poll(&self, committed: Offset) -> Poll<'_> {
        let (data, markers) = (from(&self.data, committed), from(&self.markers, committed));
        let is_full = data.len() >= self.poll_records;
        let offsets = &data[..data.len().min(self.poll_records)];
        let first = offsets.first().into_iter().chain(markers.first()).min().copied();
        let last =
            if is_full { offsets.last() } else { offsets.last().max(markers.last()) }.copied();
        let has_transactions = !from(&self.transactional, committed).is_empty();
        Poll { offsets, occupied: first.zip(last), is_full, has_transactions }
    }

    /// What lies in the poll from `committed`, and just before it.
    pub(super) fn anomalies_near(&self, committed: Offset) -> Anomalies {
        let (floor, poll) = (committed.saturating_sub(LOOK_BACK_OFFSETS), self.poll(committed));
        let last = match poll.offsets.last() {
            Some(&last) if poll.is_full => last,
            _ => Offset::MAX,
        };
        let place_of = |offset| (self.data.len() - from(&self.data, offset).len()) as u64;
        let end = place_of(committed) + poll.offsets.len() as u64;
        self.anomalies.part(floor..=last, place_of(floor).min(end)..end)
    }
}

fn from(offsets: &[Offset], first: Offset) -> &[Offset] {
    &offsets[offsets.partition_point(|&offset| offset < first)..]
}

impl Poll<'_> {
    /// Whether the poll gets as far as `offset`.
    pub(super) fn reaches(&self, offset: Offset) -> bool {
        !self.is_full || self.offsets.last().is_some_and(|&last| last >= offset)
    }

    pub(super) fn records_before(&self, offset: Offset) -> u64 {
        self.offsets.iter().filter(|&&own| own < offset).count() as u64
    }
}
