//! From where on a log holds nothing for a `read_committed` consumer.

use super::output::Leftover;
use super::topics::TopicCopy;
use crate::base::Offset;
use crate::engine::log::{Isolation, LogCursor};
use crate::format::Decompressor;

/// The end of a log, after its last record that every consumer gets or waits for.
pub(super) struct IdleEnd {
    start: Offset,
    last_aborted: Option<Offset>,
}

impl IdleEnd {
    /// Reads the log from `first` on.
    pub(super) fn read(replica: &TopicCopy, first: Offset) -> Self {
        let mut cursor = LogCursor::at_offset(&replica.log.segments, first);
        let (mut isolation, mut decompressor) = (Isolation::default(), Decompressor::new());
        let (mut start, mut transactional) = (first, Vec::new());
        while let Some((_, entry)) = cursor.next_entry() {
            let Some(batch) = entry.intact_batch() else { continue };
            isolation.add(&batch, &mut decompressor);
            match batch.transaction_owner() {
                _ if batch.is_control() => {}
                Some(producer) => transactional.push((producer, batch.last_offset())),
                None => start = start.max(batch.last_offset().saturating_add(1)),
            }
        }
        let is_aborted = |&&(producer, offset): &&(i64, Offset)| {
            isolation.at(producer, offset).is_some_and(|span| span.is_aborted)
        };
        let last_wanted = transactional.iter().rfind(|it| !is_aborted(it));
        IdleEnd {
            start: last_wanted.map_or(start, |(_, last)| start.max(last.saturating_add(1))),
            last_aborted: transactional.iter().rfind(is_aborted).map(|&(_, last)| last),
        }
    }

    pub(super) fn left_from(&self, committed: Offset) -> Option<Leftover> {
        (committed >= self.start).then(|| {
            match self.last_aborted.is_some_and(|last| last >= committed) {
                true => Leftover::AbortedRecords,
                false => Leftover::Markers,
            }
        })
    }
}
