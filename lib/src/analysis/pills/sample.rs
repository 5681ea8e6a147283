//! Takes a sample that is spread over a topic. It depends on the files alone.

use std::rc::Rc;

use super::topics::{ListedTopic, TopicCopy};
use crate::base::{Offset, Position, Timestamp};
use crate::format::{Batch, Decompressor, Record, RecordPart};
use crate::io::{Buffer, KafkaFile, Place, Scanner};
use crate::payload::Payload;

/// The places that are read in a topic, shared among its partitions.
const POINTS: usize = 64;
const MAX_PARTITIONS: usize = 32;
const RECORDS_PER_POINT: usize = 48;
/// Batches are read whole, up to this many records of each.
const RECORDS_PER_BATCH: usize = 128;
const BYTES_PER_POINT: usize = 96 << 10;
/// Where the points are closer than this, the log is small, and what lies between them is read too.
const DENSE_SPACING: u64 = 4 << 10;
/// Past this much in all, only small records are kept.
const MAX_BYTES: usize = 16 << 20;
const SMALL_RECORD_BYTES: usize = 4 << 10;
/// How far before its end a log is searched for its last batches.
const TAIL_BYTES: [u64; 3] = [16 << 10, 256 << 10, 16 << 20];

/// Records in the order of their offsets, for each partition that was read.
pub(super) struct TopicSample(pub(super) Vec<Vec<Sampled>>);

pub(super) struct Sampled {
    pub(super) offset: Offset,
    pub(super) timestamp: Option<Timestamp>,
    pub(super) size: usize,
    key: Option<Owned>,
    value: Option<Owned>,
    topic: Option<Rc<str>>,
}

struct Owned {
    bytes: Box<[u8]>,
    schema_id_header: Option<Box<[u8]>>,
}

impl Sampled {
    fn of(record: &Record<'_>, topic: Option<Rc<str>>) -> Self {
        let own = |payload: Payload<'_>| Owned {
            bytes: payload.bytes().into(),
            schema_id_header: payload.schema_id_header().map(Box::from),
        };
        Sampled {
            offset: record.offset(),
            timestamp: record.timestamp(),
            size: record.payload_bytes(),
            key: Payload::key_of(record).map(own),
            value: Payload::value_of(record).map(own),
            topic,
        }
    }

    pub(super) fn payload(&self, part: RecordPart) -> Option<Payload<'_>> {
        let owned = if part == RecordPart::Key { &self.key } else { &self.value }.as_ref()?;
        let payload = Payload::new(&owned.bytes).with_header(owned.schema_id_header.as_deref());
        let payload = if part == RecordPart::Key { payload.into_key() } else { payload };
        Some(payload.in_topic(self.topic.as_deref()))
    }
}

impl TopicSample {
    pub(super) fn take(topic: &ListedTopic<'_>) -> Self {
        let largest = topic
            .partitions
            .iter()
            .filter_map(|replicas| replicas.iter().rev().max_by_key(|it| it.log.size()));
        let replicas = Vec::from_iter(largest.filter(|it| it.log.size() > 0));
        let stride = replicas.len().div_ceil(MAX_PARTITIONS).max(1);
        let points = POINTS / replicas.len().div_ceil(stride).max(1);
        let mut sampler = Sampler { topic: topic.name.map(Rc::from), ..Sampler::default() };
        let read = |replica| sampler.partition(replica, points as u64);
        TopicSample(replicas.into_iter().step_by(stride).map(read).collect())
    }

    pub(super) fn records(&self) -> impl Iterator<Item = &Sampled> {
        self.0.iter().flatten()
    }

    /// The keys or the values that are not null.
    pub(super) fn payloads(&self, part: RecordPart) -> impl Iterator<Item = Payload<'_>> {
        self.records().filter_map(move |record| record.payload(part))
    }
}

#[derive(Default)]
struct Sampler {
    buffer: Buffer,
    decompressor: Decompressor,
    records: Vec<Sampled>,
    bytes: usize,
    is_dense: bool,
    topic: Option<Rc<str>>,
}

impl Sampler {
    fn partition(&mut self, replica: &TopicCopy, points: u64) -> Vec<Sampled> {
        let spacing = replica.log.size().div_ceil(points).max(1);
        self.is_dense = spacing <= DENSE_SPACING;
        let files = replica.log.segments.iter().map(|segment| &segment.log);
        let last = files.clone().rfind(|file| file.size() > 0).map(KafkaFile::path);
        let mut passed = 0u64;
        for file in files {
            let first = passed.next_multiple_of(spacing) - passed;
            passed += file.size();
            let is_last = Some(file.path()) == last;
            if first < file.size() || is_last || self.is_dense {
                self.decompressor.set_limits(file.limits());
                // A file that cannot be opened is reported when it is scanned.
                let Ok(mut scanner) = file.scanner(std::mem::take(&mut self.buffer)) else {
                    continue;
                };
                let mut reached = 0;
                for point in
                    (if self.is_dense { 0 } else { first }..file.size()).step_by(spacing as usize)
                {
                    let next = point.saturating_add(spacing);
                    if seek(&mut scanner, reached, point, next) {
                        self.read_point(&mut scanner, next);
                        reached = scanner.place().position;
                    }
                }
                if is_last {
                    self.read_tail(&mut scanner, reached, file.size());
                }
                self.buffer = scanner.into_buffer();
            }
        }
        std::mem::take(&mut self.records)
    }

    fn read_point(&mut self, scanner: &mut Scanner<'_>, next_point: Position) {
        let (before, mut bytes) = (self.records.len(), 0);
        while match self.records.len() - before {
            taken if self.is_dense => {
                taken < 4 * RECORDS_PER_BATCH && scanner.place().position < next_point
            }
            taken => taken < RECORDS_PER_POINT && bytes < BYTES_PER_POINT,
        } {
            let Some(batch) = scanner.next_entry().and_then(|entry| entry.intact_batch()) else {
                return;
            };
            bytes += batch.as_bytes().len().max(self.add(&batch));
        }
    }

    /// Samples the log's last records, where alone a change of format that has just begun shows.
    fn read_tail(&mut self, scanner: &mut Scanner<'_>, reached: Position, size: u64) {
        if TAIL_BYTES.iter().any(|&back| seek(scanner, reached, size.saturating_sub(back), size)) {
            let before = self.records.len();
            while let Some(batch) = scanner.next_entry().and_then(|entry| entry.intact_batch()) {
                self.add(&batch);
                let surplus = (self.records.len() - before).saturating_sub(RECORDS_PER_BATCH);
                let dropped = self.records.drain(before..before + surplus);
                self.bytes -= dropped.map(|record| record.size).sum::<usize>();
            }
        }
    }

    /// Returns the bytes that were kept.
    fn add(&mut self, batch: &Batch<'_>) -> usize {
        let before = self.bytes;
        if batch.is_control() {
            return 0;
        }
        let Ok(records) = batch.records(&mut self.decompressor) else { return 0 };
        let records = records.map_while(Result::ok);
        let (count, bytes) = (records.clone()).fold((0usize, 0), |(count, bytes), record| {
            (count + 1, bytes + record.payload_bytes())
        });
        let room = if self.is_dense { MAX_BYTES / 16 } else { 2 * BYTES_PER_POINT };
        let stride = count.div_ceil(RECORDS_PER_BATCH).max(bytes.div_ceil(room));
        for record in records.step_by(stride.max(1)) {
            let size = record.payload_bytes();
            if self.bytes + size <= MAX_BYTES || size <= SMALL_RECORD_BYTES {
                self.bytes += size;
                self.records.push(Sampled::of(&record, self.topic.clone()));
            }
        }
        self.bytes - before
    }
}

/// Moves to the first batch that starts at or after both `point` and `reached`, and before `end`.
fn seek(scanner: &mut Scanner<'_>, reached: Position, point: Position, end: Position) -> bool {
    let start = point.max(reached);
    scanner.seek(Place::at(start));
    scanner.expect_to_stop_at(start.saturating_add(BYTES_PER_POINT as u64));
    start < end && (start == reached || scanner.guess_start(start..end))
}
