//! Reads again the batches that a fingerprint's spans were made of.

use super::log::DigestedLog;
use super::{Fingerprint, Location, Span, digest};
use crate::base::{Offset, Offsets};
use crate::engine::log::LogCursor;
use crate::format::Batch;
use crate::io::{Entry, Place};

pub(crate) struct SpanCursor<'a> {
    log: &'a DigestedLog,
    print: &'a Fingerprint,
    offsets: Offsets,
    cursor: LogCursor,
    /// The lowest offset that the next batch can hold.
    floor: Offset,
}

impl<'a> SpanCursor<'a> {
    /// A cursor over the batches that hold any of `offsets`.
    pub(crate) fn new(log: &'a DigestedLog, print: &'a Fingerprint, offsets: Offsets) -> Self {
        let span =
            print.spans.get(print.spans.partition_point(|span| span.last < *offsets.start()));
        let past_the_end = Location { segment: log.segments.len(), position: 0 };
        let (at, floor) = span.map_or((past_the_end, 0), |span| (span.at, span.first));
        let cursor = LogCursor::at(&log.segments, at.segment, Place::at(at.position));
        SpanCursor { log, print, offsets, cursor, floor }
    }

    /// The next batch, with a span of its own.
    ///
    /// Damage is passed over, since the fingerprint has it. Damage that it does not have marks the
    /// log as [changed](DigestedLog::has_changed).
    pub(crate) fn next_batch(&mut self) -> Option<(Batch<'_>, Span)> {
        let span = self.next_span()?;
        Some((self.cursor.entry()?.1.intact_batch()?, span))
    }

    pub(crate) fn next_span(&mut self) -> Option<Span> {
        while self.floor <= *self.offsets.end() {
            let (segment, entry) = self.cursor.next_entry()?;
            let Some(batch) = entry.intact_batch() else {
                let path = self.log.segments[segment].log.path();
                let is_known = self.print.faulty_files.contains(path);
                if !is_known && !matches!(entry, Entry::Padding(_)) {
                    self.log.has_changed.set(true);
                }
                continue;
            };
            let at = Location { segment, position: batch.position() };
            if self.print.is_misplaced(at) {
                continue;
            }
            let (first, last) = (batch.base_offset().unwrap_or(self.floor), batch.last_offset());
            self.floor = last.saturating_add(1);
            if first <= *self.offsets.end() && last >= *self.offsets.start() {
                return Some(Span { first, last, batches: 1, digest: digest(&batch), at });
            }
        }
        None
    }
}
