//! Plain batches that follow one another without a gap, kept in a few numbers each.
//!
//! A producer without linger writes millions of them into one segment. The calling thread takes a row
//! in as a whole, and looks only at the batches that an index or a snapshot points to.

use std::ops::Range;
use std::sync::Mutex;

use super::batch::{BatchFacts, BatchFlags, BatchRole, from_header};
use crate::base::{NO_TIMESTAMP, Offset, Position, Timestamp};
use crate::format::Batch;
use crate::io::SoundBatches;

/// Columns kept for reuse. Freed memory would go back to the system, and cost page faults for every chunk.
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
    /// The largest timestamp up to each batch. A time index holds only such running maxima.
    times: Vec<Timestamp>,
    /// Each batch's producer id and last sequence.
    producers: Vec<(i64, i32)>,
}

/// Whether `next` is plain data that goes on from `last`, in the same epoch and format. [`Row::extend`] asks this
/// of one batch, and takes the rest if they have that one's attributes and epoch. It must not take more than this would.
pub(super) fn follows(last: &BatchFacts, next: &BatchFacts) -> bool {
    next.role == BatchRole::Data
        && next.flags.is_plain()
        && (last.magic, next.magic) == (2, 2)
        && (next.codec, next.leader_epoch) == (last.codec, last.leader_epoch)
        && next.position == last.bytes().end
        && has_the_next_offsets(last.last_offset, next)
}

/// Whether the batch has a record for each offset from after `last_offset` to its own last.
#[inline(always)]
fn has_the_next_offsets(last_offset: Offset, batch: &BatchFacts) -> bool {
    batch.records > 0
        && last_offset.checked_add(batch.records.into()) == Some(batch.last_offset)
        && batch.first_offset == last_offset + 1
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

    pub(super) fn can_take(&self, batch: &BatchFacts) -> bool {
        follows(&self.last, batch) && self.is_near(batch)
    }

    /// Whether the batch's end and last offset, counted from the row's start, fit the 32-bit columns.
    #[inline(always)]
    fn is_near(&self, batch: &BatchFacts) -> bool {
        let end = batch.bytes().end.wrapping_sub(self.before.bytes().end);
        let last_offset = batch.last_offset.wrapping_sub(self.before.last_offset) as u64;
        end | last_offset <= u32::MAX.into()
    }

    pub(super) fn push(&mut self, batch: &BatchFacts) {
        self.add_to_columns(batch);
        self.last = *batch;
    }

    #[inline(always)]
    fn add_to_columns(&mut self, batch: &BatchFacts) {
        self.columns.ends.push((batch.bytes().end - self.before.bytes().end) as u32);
        self.columns.last_offsets.push((batch.last_offset - self.before.last_offset) as u32);
        self.columns.times.push(batch.max_timestamp.max(self.max_timestamp()));
        self.columns.producers.push((batch.producer_id, batch.last_sequence));
        if batch.first_timestamp != NO_TIMESTAMP {
            self.min_timestamp = self.min_timestamp.min(batch.first_timestamp);
        }
        self.flags.add_if(true, batch.flags);
        self.has_producers |= batch.producer_id >= 0;
    }

    /// Takes from `batches` those that are just like the first, if that one can join the row.
    ///
    /// `open` gives the flags that a batch's records call for, unless they do not decode.
    #[inline(never)]
    pub(super) fn extend(
        &mut self,
        batches: &mut SoundBatches<'_>,
        mut open: impl FnMut(&Batch<'_>) -> Option<BatchFlags>,
    ) {
        let mut rest = *batches;
        let Some(first) = rest.clone().next().filter(|it| self.can_take(&from_header(it))) else {
            return;
        };
        let kind = |batch: &Batch<'_>| (batch.attributes(), batch.leader_epoch());
        let (usual, mut last_offset, mut taken) = (kind(&first), self.last.last_offset, None);
        loop {
            let mut after = rest;
            let Some(batch) = after.next() else { break };
            let facts = from_header(&batch);
            let goes_on = kind(&batch) == usual
                && has_the_next_offsets(last_offset, &facts)
                && self.is_near(&facts);
            if !goes_on {
                break;
            }
            let Some(flags) = open(&batch).filter(|it| it.is_plain()) else { break };
            self.add_to_columns(&BatchFacts { flags, ..facts });
            (rest, last_offset, taken) = (after, facts.last_offset, Some((batch, flags)));
        }
        if let Some((batch, flags)) = taken {
            self.last = BatchFacts { flags, ..from_header(&batch) };
        }
        *batches = rest;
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

/// A linear search in rising `values`, for one that should come soon. Counting a group of them takes no branch.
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
