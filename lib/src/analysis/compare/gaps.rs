//! The offsets at which a compacted copy has no record. They help to tell a lost tombstone from lost data.

use crate::base::{Offset, Offsets};
use crate::engine::digest::{DigestedLog, Span};
use crate::format::Batch;

pub(super) struct Gaps {
    next: Offset,
    /// The highest offset that may have no record.
    highest: Option<Offset>,
    /// The gaps that end where a segment's name says that it begins.
    before_segments: Vec<Offsets>,
}

impl Gaps {
    pub(super) fn starting_at(next: Offset) -> Self {
        Gaps { next, highest: None, before_segments: Vec::new() }
    }

    pub(super) fn add(&mut self, batch: &Batch<'_>, span: Span, log: &DigestedLog) {
        if let Some(base) = log.base_of(span.at.segment).filter(|&base| base > self.next) {
            self.before_segments.push(self.next..=base - 1);
        }
        self.end_at(span.first);
        // A legacy wrapper does not say how many records it holds.
        if batch.record_count().is_none_or(|count| i64::from(count) <= span.last - span.first) {
            self.highest = Some(span.last);
        }
        self.next = span.last.saturating_add(1);
    }

    pub(super) fn end_at(&mut self, offset: Offset) {
        if offset > self.next {
            self.highest = Some(offset - 1);
        }
    }

    /// Whether a tombstone can have stood above `offset`.
    pub(super) fn has_gap_after(&self, offset: Offset) -> bool {
        self.highest.is_some_and(|highest| highest > offset)
    }

    /// Whether `offset` is where a whole segment file would be, had it been lost.
    pub(super) fn may_lack_segment_at(&self, offset: Offset) -> bool {
        let at = self.before_segments.partition_point(|gap| *gap.end() < offset);
        self.before_segments.get(at).is_some_and(|gap| gap.contains(&offset))
    }
}
