//! Plain batches that follow one another without a gap, kept in a few numbers each.
//!
//! A producer without linger writes millions of them into one segment. The calling thread takes a row
//! in as a whole, and looks only at the batches that an index or a snapshot points to.

use std::ops::Range;
use std::sync::Mutex;

use super::batch::{BatchFacts, BatchFlags, BatchRole};
use crate::base::{NO_TIMESTAMP, Offset, Position, Timestamp};

/// Memory that was freed would go back to the system, and cost page faults for every chunk.
static SPARE: Mutex<Vec<Columns>> = Mutex::new(Vec::new());
const MAX_SPARE: usize = 8;
const LONG_ROW: usize = 1024;

pub(crate) struct Row {
    /// The batch just before it, which is not part of it.
    before: BatchFacts,
    pub(super) last: BatchFacts,
    pub(super) flags: BatchFlags,
    pub(super) min_timestamp: Timestamp,
    pub(super) has_producers: bool,
    columns: Columns,
}

#[derive(Default)]
struct Columns {
    /// Where each batch ends, and its last offset. Both count from the end of the batch before the row.
    ends: Vec<u32>,
    last_offsets: Vec<u32>,
    /// The largest timestamp up to each batch. An index knows no others.
    times: Vec<Timestamp>,
    /// Each batch's producer id and last sequence.
    producers: Vec<(i64, i32)>,
}

/// Whether `next` is plain data that goes on from `last`, in the same epoch and format.
#[inline(always)]
pub(super) fn follows(last: &BatchFacts, next: &BatchFacts) -> bool {
    next.role == BatchRole::Data
        && (next.flags == BatchFlags::default() || next.flags == BatchFlags::KEYLESS)
        && (last.magic, next.magic) == (2, 2)
        && (next.codec, next.leader_epoch) == (last.codec, last.leader_epoch)
        && next.position == last.bytes().end
        && Some(next.first_offset) == last.last_offset.checked_add(1)
        && next.last_offset >= next.first_offset
        && next.last_offset.abs_diff(last.last_offset) == u64::from(next.records)
}

impl Row {
    pub(super) fn after(before: BatchFacts) -> Self {
        Row {
            before,
            last: before,
            flags: BatchFlags::default(),
            min_timestamp: Timestamp::MAX,
            has_producers: false,
            columns: SPARE.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_default(),
        }
    }

    /// Leaves the memory of a long row to a later one.
    pub(super) fn recycle(self) {
        let mut columns = self.columns;
        if columns.ends.capacity() >= LONG_ROW
            && let Ok(mut spare) = SPARE.lock()
            && spare.len() < MAX_SPARE
        {
            columns.ends.clear();
            columns.last_offsets.clear();
            columns.times.clear();
            columns.producers.clear();
            spare.push(columns);
        }
    }

    /// Takes in the batch, if it [`follows`] the last.
    #[inline(always)]
    pub(super) fn extend(&mut self, batch: &BatchFacts) -> bool {
        let end = batch.bytes().end.wrapping_sub(self.before.bytes().end);
        let last_offset = batch.last_offset.wrapping_sub(self.before.last_offset) as u64;
        if !follows(&self.last, batch) || end.max(last_offset) > u32::MAX.into() {
            return false;
        }
        self.columns.ends.push(end as u32);
        self.columns.last_offsets.push(last_offset as u32);
        self.columns.times.push(batch.max_timestamp.max(self.max_timestamp()));
        self.columns.producers.push((batch.producer_id, batch.last_sequence));
        if batch.first_timestamp != NO_TIMESTAMP {
            self.min_timestamp = self.min_timestamp.min(batch.first_timestamp);
        }
        self.flags.add_if(true, batch.flags);
        self.has_producers |= batch.producer_id >= 0;
        self.last = *batch;
        true
    }

    pub(super) fn len(&self) -> usize {
        self.columns.ends.len()
    }

    pub(super) fn records(&self) -> u64 {
        self.last.last_offset.abs_diff(self.before.last_offset)
    }

    #[inline(always)]
    pub(super) fn max_timestamp(&self) -> Timestamp {
        self.columns.times.last().copied().unwrap_or(Timestamp::MIN)
    }

    /// The largest timestamp up to the batch at `index`.
    #[inline(always)]
    pub(super) fn time_at(&self, index: usize) -> Timestamp {
        self.columns.times[index]
    }

    #[inline(always)]
    pub(super) fn bytes_at(&self, index: usize) -> Range<Position> {
        let start = index.checked_sub(1).map_or(0, |before| self.columns.ends[before]);
        let origin = self.before.bytes().end;
        origin + u64::from(start)..origin + u64::from(self.columns.ends[index])
    }

    #[inline(always)]
    pub(super) fn last_offset_at(&self, index: usize) -> Offset {
        self.before.last_offset + i64::from(self.columns.last_offsets[index])
    }

    /// The facts that an audit needs of one batch. Its times are those of the row so far.
    #[inline(always)]
    pub(super) fn batch(&self, index: usize) -> BatchFacts {
        let before =
            index.checked_sub(1).map_or(self.before.last_offset, |it| self.last_offset_at(it));
        let (bytes, last_offset) = (self.bytes_at(index), self.last_offset_at(index));
        BatchFacts {
            position: bytes.start,
            size: (bytes.end - bytes.start) as u32,
            first_offset: before + 1,
            last_offset,
            records: (last_offset - before) as u32,
            first_timestamp: NO_TIMESTAMP,
            max_timestamp: self.columns.times[index],
            producer_id: self.columns.producers[index].0,
            last_sequence: self.columns.producers[index].1,
            ..self.last
        }
    }

    /// The first batch from `from` on that ends after `position`.
    #[inline(always)]
    pub(super) fn ending_after(&self, position: Position, from: usize) -> Option<usize> {
        let inside = u32::try_from(position.saturating_sub(self.before.bytes().end)).ok()?;
        first_that(&self.columns.ends, from, |end| end > inside)
    }

    /// The first batch from `from` on that reaches `offset`.
    pub(super) fn reaching_offset(&self, offset: Offset, from: usize) -> Option<usize> {
        let inside = offset.saturating_sub(self.before.last_offset);
        first_that(&self.columns.last_offsets, from, |last| i64::from(last) >= inside)
    }

    /// The first batch from `from` on that reaches `time`.
    #[inline(always)]
    pub(super) fn reaching_time(&self, time: Timestamp, from: usize) -> Option<usize> {
        first_that(&self.columns.times, from, |own| own >= time)
    }
}

/// A search in rising `values` for one that is near. Counting a group of them takes no branch.
#[inline(always)]
fn first_that<T: Copy>(
    values: &[T],
    mut from: usize,
    is_there: impl Fn(T) -> bool,
) -> Option<usize> {
    const GROUP: usize = 16;
    if !is_there(*values.last()?) {
        return None;
    }
    while let Some(group) = values.get(from..)?.first_chunk::<GROUP>() {
        let passed = group.iter().map(|&value| usize::from(!is_there(value))).sum::<usize>();
        from += passed;
        if passed < GROUP {
            return Some(from);
        }
    }
    (from..values.len()).find(|&at| is_there(values[at]))
}
