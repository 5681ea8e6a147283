//! The serial walk over a log, across its segments.

use std::sync::Arc;

use crate::base::{Offset, Timestamp};
use crate::format::Batch;
use crate::io::{Entry, EntrySpan, Place, Scanner, Segment};

/// Yields every entry from some place on. A file that cannot be opened is one unreadable entry.
pub(crate) struct LogCursor {
    segments: Arc<[Segment]>,
    /// The segment that the cursor is in, and where it came into it.
    index: usize,
    start: Place,
    scanner: Option<Scanner<'static>>,
    current: Option<EntrySpan>,
}

impl LogCursor {
    pub(crate) fn at_start(segments: &Arc<[Segment]>) -> Self {
        LogCursor::at(segments, 0, Place::default())
    }

    pub(crate) fn in_segment(segment: &Segment) -> Self {
        LogCursor::at_start(&Arc::from([segment.clone()]))
    }

    /// `start` must be where an entry begins in the segment at `index`.
    pub(crate) fn at(segments: &Arc<[Segment]>, index: usize, start: Place) -> Self {
        LogCursor { segments: Arc::clone(segments), index, start, scanner: None, current: None }
    }

    /// At the first batch that reaches `offset`, or at damage that may hide it.
    pub(crate) fn at_offset(segments: &Arc<[Segment]>, offset: Offset) -> Self {
        let index = segment_at(segments, offset);
        if segments.get(index).is_none_or(|segment| offset <= segment.base_offset()) {
            return LogCursor::at(segments, index, Place::default());
        }
        LogCursor::seeking(segments, index, |segment, scanner| segment.seek_offset(scanner, offset))
    }

    /// Where a broker starts its walk towards `offset`: at the index entry before it.
    pub(crate) fn at_index_entry(segments: &Arc<[Segment]>, offset: Offset) -> Self {
        let index = segment_at(segments, offset);
        LogCursor::seeking(segments, index, |segment, scanner| {
            segment.seek_index_entry(scanner, offset)
        })
    }

    /// At the first batch with a record at or after `time`, or at damage that may hide it.
    pub(crate) fn at_time(segments: &Arc<[Segment]>, time: Timestamp) -> Self {
        let mut before = None;
        for index in 0..segments.len() {
            let cursor = LogCursor::seeking(segments, index, |segment, scanner| {
                segment.seek_time(scanner, time)
            });
            if cursor.start.position < segments[index].log.size() {
                // A gap between two segments may hide records of that time.
                return match before {
                    Some(before) if cursor.start.position == 0 => before,
                    _ => cursor,
                };
            }
            before = Some(cursor);
        }
        before.unwrap_or_else(|| LogCursor::at_start(segments))
    }

    fn seeking(
        segments: &Arc<[Segment]>,
        index: usize,
        seek: impl FnOnce(&Segment, &mut Scanner<'static>),
    ) -> Self {
        let mut cursor = LogCursor::at(segments, index, Place::default());
        if let Some(segment) = segments.get(index)
            && let Ok(mut scanner) = segment.scanner()
        {
            seek(segment, &mut scanner);
            (cursor.start, cursor.scanner) = (scanner.place(), Some(scanner));
        }
        cursor
    }

    /// The segment that the cursor is in, and where it came into it.
    pub(crate) fn start(&self) -> (usize, Place) {
        (self.index, self.start)
    }

    /// The next entry, with the index of its segment.
    #[inline]
    pub(crate) fn next_entry(&mut self) -> Option<(usize, Entry<'_>)> {
        self.advance();
        self.entry()
    }

    /// The next batch whose checksum holds. Everything else is passed over.
    #[inline]
    pub(crate) fn next_batch(&mut self) -> Option<Batch<'_>> {
        self.advance();
        while !self.current.as_ref()?.is_intact() {
            self.advance();
        }
        self.entry()?.1.intact_batch()
    }

    /// Moves on to the next entry, which [`entry`](Self::entry) then gives any number of times.
    #[inline]
    pub(crate) fn advance(&mut self) {
        if self.scanner.is_none() && self.current.take().is_some() {
            self.enter_next_segment();
        }
        while let Some(segment) = self.segments.get(self.index) {
            let scanner = match &mut self.scanner {
                Some(scanner) => scanner,
                closed => match segment.scanner() {
                    Ok(mut scanner) => {
                        scanner.seek(self.start);
                        closed.insert(scanner)
                    }
                    Err(error) => {
                        self.current = Some(EntrySpan::unopened(segment.log.size(), &error));
                        return;
                    }
                },
            };
            self.current = scanner.next_span();
            if self.current.is_some() {
                return;
            }
            self.enter_next_segment();
        }
    }

    #[inline]
    pub(crate) fn entry(&mut self) -> Option<(usize, Entry<'_>)> {
        let span = self.current.clone()?;
        Some(match &mut self.scanner {
            Some(scanner) => (self.index, scanner.entry_of(span)),
            None => (self.index, span.borrow(|_, _| &[])),
        })
    }

    fn enter_next_segment(&mut self) {
        (self.index, self.start, self.scanner) = (self.index + 1, Place::default(), None);
    }
}

/// The index of the segment that holds `offset`, or 0 if `offset` lies before all segments.
pub(crate) fn segment_at(segments: &[Segment], offset: Offset) -> usize {
    segments.partition_point(|segment| segment.base_offset() <= offset).saturating_sub(1)
}
