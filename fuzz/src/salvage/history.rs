//! The batches that a keyed partition was sent, and what a replica's cleaner leaves of them.

use std::collections::{HashMap, HashSet};

use kfsck_testdata::{Batch, Log, Record, Rng};

pub(super) const SEGMENT_BATCHES: usize = 60;
pub(super) const BATCHES: usize = 3 * SEGMENT_BATCHES;
const ELECTIONS: [usize; 2] = [80, 150];
const KEYS: usize = 150;

/// Values, tombstones and transactions, all of which end.
#[derive(Clone)]
pub(super) struct History(Vec<Batch>);

/// How far a cleaner has got.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cleaning {
    pub(super) segments: usize,
    /// Whether `delete.retention.ms` has passed, so that tombstones and markers are gone too.
    pub(super) is_old: bool,
}

impl History {
    /// Histories of one `shape` have batches of the same lengths, and differ in values and times.
    pub(super) fn new(shape: u64, content: u64) -> Self {
        let (mut shape, mut values) = (Rng::new(shape), Rng::new(content));
        let (mut batches, mut offset) = (Vec::new(), 0);
        for number in 0..BATCHES {
            let records = (0..1 + shape.below(3)).map(|_| Record {
                key: Some(format!("key-{:03}", shape.below(KEYS)).into_bytes()),
                value: (shape.below(6) > 0).then(|| values.bytes(60)),
                ..Record::default()
            });
            let (data, producer) = (Batch::new(Vec::from_iter(records)), shape.below(2) as i64);
            let batch = match shape.below(8) {
                _ if number >= BATCHES - 2 => Batch::marker(number as i64 % 2, true),
                0 => Batch::marker(producer, shape.below(2) == 0),
                1 | 2 => data.in_transaction(producer),
                _ => data,
            };
            let batch = batch.at(offset).timed(Log::time_at(offset) + content as i64);
            offset = batch.last_offset() + 1;
            batches.push(batch);
        }
        History(batches)
    }

    /// What a replica has that stopped fetching after `count` batches.
    pub(super) fn up_to(&self, count: usize) -> Self {
        History(self.0[..count].to_vec())
    }

    /// The log, and the offset up to which it is cleaned.
    pub(super) fn log(&self, cleaning: Cleaning) -> (Log, i64) {
        let cleaned = self.cleanable(cleaning.segments);
        let mut log = Log::default();
        for (number, (batch, left)) in
            self.0.iter().zip(self.clean(cleaned, cleaning.is_old)).enumerate()
        {
            if number > 0 && number % SEGMENT_BATCHES == 0 {
                log = log.roll();
            }
            log = log.elect(ELECTIONS.partition_point(|&at| at <= number) as i32);
            log = match left {
                Some(left) => log.push(left),
                None => log.skip(batch.records.len() as i64),
            };
        }
        (log, self.0[cleaned].base_offset)
    }

    /// The cleaner takes whole segments, and stops before the last one and at an open transaction.
    fn cleanable(&self, segments: usize) -> usize {
        let stable = (0..self.0.len()).find(|&number| self.is_committed(number).is_none());
        segments.min(stable.unwrap_or(self.0.len() - 1) / SEGMENT_BATCHES) * SEGMENT_BATCHES
    }

    /// `None` while the batch's transaction is open.
    fn is_committed(&self, number: usize) -> Option<bool> {
        let batch = &self.0[number];
        if batch.attributes != Batch::TRANSACTIONAL {
            return Some(true);
        }
        let ends_it = |later: &&Batch| is_marker(later) && later.producer_id == batch.producer_id;
        Some(self.0[number..].iter().find(ends_it)?.records[0].key.as_ref()?[3] == 1)
    }

    /// What is left of each batch, once the first `count` are cleaned.
    fn clean(&self, count: usize, is_old: bool) -> Vec<Option<Batch>> {
        let mut latest = HashMap::new();
        for (number, batch) in self.0[..count].iter().enumerate() {
            if self.is_committed(number) == Some(true) {
                latest.extend(batch.records.iter().map(|it| (&it.key, (number, it.offset_delta))));
            }
        }
        let mut has_data_left = HashSet::new();
        let mut clean = |(number, batch): (usize, &Batch)| {
            if number >= count {
                return Some(batch.clone());
            }
            if is_marker(batch) {
                return (has_data_left.remove(&batch.producer_id) || !is_old)
                    .then(|| batch.clone());
            }
            let kept = batch.records.iter().filter(|record| {
                latest.get(&record.key) == Some(&(number, record.offset_delta))
                    && (record.value.is_some() || !is_old)
            });
            let kept = Vec::from_iter(kept.map(|record| record.offset_delta));
            has_data_left.extend((!kept.is_empty()).then_some(batch.producer_id));
            (!kept.is_empty()).then(|| batch.clone().compacted_to(&kept))
        };
        self.0.iter().enumerate().map(&mut clean).collect()
    }
}

fn is_marker(batch: &Batch) -> bool {
    batch.attributes & Batch::CONTROL != 0
}
