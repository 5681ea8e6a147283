//! A segment's offsets, as runs of batches that follow one another without a gap.

use std::ops::Range;

use super::batch::BatchFacts;
use super::row::Row;
use crate::base::{Offset, Position};

/// How many stretches are kept apart on either side of anything unusual.
const DETAIL: usize = 8;
/// How many index entries may contradict a stretch before no more are noted.
const MAX_HINTS: usize = 8;

/// Batches that touch and whose offsets follow on, so that they are right or wrong together.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stretch {
    pub(crate) bytes: Range<Position>,
    pub(crate) first: Offset,
    pub(crate) last: Offset,
    pub(crate) batches: u64,
    /// Gaps inside it. Only a stretch that was joined from several has any.
    pub(crate) inner_gaps: u64,
    /// What index entries say must be added to the stored offsets. Zero confirms the stored offsets.
    pub(crate) hints: Vec<i64>,
    /// What must be added to the stored offsets, by a v0 wrapper's inner offsets, which its checksum covers.
    pub(crate) proven_shift: Option<i64>,
}

impl Stretch {
    pub(crate) fn of(batch: &BatchFacts) -> Self {
        let (first, last) = (batch.first_offset, batch.last_offset);
        Stretch {
            bytes: batch.bytes(),
            first,
            last,
            batches: 1,
            proven_shift: batch.proven_shift(),
            ..Stretch::default()
        }
    }

    /// The same batches, from the offset `first` on.
    pub(crate) fn moved_to(&self, first: Offset) -> Self {
        Stretch {
            first,
            last: self.last.wrapping_add(first.wrapping_sub(self.first)),
            ..self.clone()
        }
    }

    pub(crate) fn end(&self) -> Offset {
        self.first.saturating_add(self.span())
    }

    /// How many offsets it spans, or as many as can be told.
    pub(crate) fn span(&self) -> i64 {
        self.last.wrapping_sub(self.first).saturating_add(1)
    }

    fn leads_on_to(&self, next: &Stretch) -> bool {
        let is_as_stored = |it: &Stretch| it.proven_shift.unwrap_or(0) == 0;
        self.last < next.first
            && self.bytes.end == next.bytes.start
            && is_as_stored(self)
            && is_as_stored(next)
    }
}

/// Collects a segment's stretches.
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
                    && last.bytes.end == batch.position
                    && last.proven_shift.unwrap_or(0) == batch.inner_shift =>
            {
                last.proven_shift = last.proven_shift.or(batch.proven_shift());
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

    /// An index entry says that the latest batch ends `shift` offsets later than it claims.
    #[inline]
    pub(super) fn hint(&mut self, shift: i64) {
        if let Some(Stretch { hints, .. }) = self.list.last_mut()
            && hints.len() < MAX_HINTS
            && hints.last() != Some(&0)
        {
            hints.push(shift);
        }
    }

    fn begin(&mut self, batch: &BatchFacts) {
        let stretch = Stretch::of(batch);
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
