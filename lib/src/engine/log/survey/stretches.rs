//! A segment's offsets, as runs of batches that follow one another without a gap.

use std::ops::Range;

use super::batch::BatchFacts;
use super::row::Row;
use crate::base::{Offset, Position};

/// How many stretches are kept apart on either side of anything unusual.
const DETAIL: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Stretch {
    pub(crate) bytes: Range<Position>,
    pub(crate) first: Offset,
    pub(crate) last: Offset,
    pub(crate) batches: u64,
    /// Gaps inside it. Only a stretch that was joined from several has any.
    pub(crate) inner_gaps: u64,
}

impl Stretch {
    /// How many offsets it spans, or as many as can be told.
    pub(crate) fn span(&self) -> i64 {
        self.last.wrapping_sub(self.first).saturating_add(1)
    }

    fn leads_on_to(&self, next: &Stretch) -> bool {
        self.last < next.first && self.bytes.end == next.bytes.start
    }
}

/// Compaction can leave a gap after every batch, so stretches far from any disorder are joined.
pub(super) struct Stretches {
    list: Vec<Stretch>,
    /// How many of the last stretches lead on to one another.
    orderly: usize,
    base: Offset,
}

impl Stretches {
    pub(super) fn new(base: Offset) -> Self {
        Stretches { list: Vec::new(), orderly: 0, base }
    }

    #[inline]
    pub(super) fn add(&mut self, batch: &BatchFacts) {
        match self.list.last_mut() {
            Some(last)
                if last.last.checked_add(1) == Some(batch.first_offset)
                    && last.bytes.end == batch.position =>
            {
                last.last = batch.last_offset;
                last.bytes.end = batch.bytes().end;
                last.batches += 1;
            }
            _ => self.begin(batch),
        }
    }

    pub(super) fn add_row(&mut self, row: &Row) {
        if let Some(last) = self.list.last_mut() {
            (last.last, last.bytes.end) = (row.last.last_offset, row.last.bytes().end);
            last.batches += row.len() as u64;
        }
    }

    fn begin(&mut self, batch: &BatchFacts) {
        let stretch = Stretch {
            bytes: batch.bytes(),
            first: batch.first_offset,
            last: batch.last_offset,
            batches: 1,
            inner_gaps: 0,
        };
        let before = self.list.last();
        let is_orderly =
            before.is_some_and(|last| last.leads_on_to(&stretch) && last.first >= self.base);
        self.orderly = if is_orderly { self.orderly + 1 } else { 1 };
        self.list.push(stretch);
        if self.orderly > 2 * DETAIL + 1 {
            let at = self.list.len() - DETAIL - 1;
            let joined = self.list.remove(at);
            let into = &mut self.list[at - 1];
            into.bytes.end = joined.bytes.end;
            into.last = joined.last;
            into.batches += joined.batches;
            into.inner_gaps += 1;
            self.orderly -= 1;
        }
    }

    pub(super) fn finish(self) -> Vec<Stretch> {
        self.list
    }
}
