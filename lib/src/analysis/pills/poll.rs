//! Reads what a consumer would get from one copy in its next poll.

use super::anomalies::{Anomalies, BadBytes};
use super::topic_scan::TopicScan;
use super::topics::TopicCopy;
use crate::base::Offset;
use crate::engine::finding::faults;
use crate::format::{Batch, Decompressor};
use crate::io::Buffer;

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
        replica: &TopicCopy<'_>,
        committed: Offset,
    ) -> (Poll, Anomalies) {
        let resources = &scan.settings.resources;
        let floor = committed.saturating_sub(LOOK_BACK_OFFSETS).max(replica.log_start);
        let (mut poll, mut anomalies) = (Poll::default(), Anomalies::default());
        let mut decompressor = Decompressor::new();
        for placed in replica.segments_from(floor) {
            decompressor.set_limits(placed.site.file.limits());
            poll.files += 1;
            let mut scanner = match placed.site.file.scanner(Buffer::default()) {
                Ok(scanner) => scanner,
                Err(error) => {
                    let finding = faults::unreadable(&error);
                    anomalies.obstacles.push(BadBytes {
                        finding,
                        next_good_offset: None,
                        producer_id: None,
                    });
                    continue;
                }
            };
            placed.segment.seek_index_entry(&mut scanner, floor);
            let examiner = scan.examiner(placed, floor);
            while let Some(entry) = scanner.next_entry() {
                if let Some(batch) = entry.intact_batch().filter(|it| it.last_offset() >= committed)
                {
                    poll.add(&batch, committed, scan.settings.poll_records, &mut decompressor);
                }
                examiner.entry(&mut anomalies, entry, &mut decompressor);
                if poll.is_full && !anomalies.ends_undecided() || resources.progress.is_cancelled()
                {
                    return (poll, anomalies);
                }
            }
        }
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
