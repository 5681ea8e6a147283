//! What a broker is known to have made durable, and so which damage a crash explains.

use super::root::{Checkpointed, RootFacts, Shutdown};
use crate::base::Offset;
use crate::engine::finding::Residue;
use crate::format::FileKind;
use crate::io::{DamageCause, KafkaFile, Listing, Partition};

/// How one log was left, by the files of its log dir.
/// By default nothing is known, as for a file by itself.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Durability {
    pub(crate) shutdown: Shutdown,
    /// Whether a broker held the log dir when its checkpoints were read.
    pub(crate) is_running: bool,
    pub(crate) checkpointed: Checkpointed,
    /// Whether a missing row in the cleaner's checkpoint means that it never ran on the log.
    pub(crate) knows_the_cleaner: bool,
    /// The offset of the newest producer snapshot. A clean stop takes one at the log's end.
    pub(crate) newest_snapshot: Option<Offset>,
}

impl Durability {
    pub(crate) fn of(root: &RootFacts<'_>, partition: &Partition, listing: &Listing) -> Self {
        let newest_snapshot = listing.live(FileKind::ProducerSnapshot).next_back();
        Durability {
            shutdown: root.shutdown_of(partition),
            is_running: root.is_running,
            checkpointed: root.checkpointed(partition),
            knows_the_cleaner: root.knows_the_cleaner(),
            newest_snapshot: newest_snapshot.and_then(KafkaFile::offset),
        }
    }

    /// A broker uploads only closed segments of committed records. `end` is the offset after them.
    pub(super) fn uploaded(end: Option<Offset>) -> Self {
        let checkpointed =
            Checkpointed { recovery_point: end, high_watermark: end, ..Checkpointed::default() };
        Durability {
            shutdown: Shutdown::Clean,
            checkpointed,
            knows_the_cleaner: true,
            ..Durability::default()
        }
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.shutdown == Shutdown::Clean
    }

    pub(crate) fn has_crashed(&self) -> bool {
        self.shutdown == Shutdown::Unclean
    }

    /// The offset that a broker is known to have flushed the log up to.
    pub(crate) fn flushed_end(&self) -> Option<Offset> {
        match self.checkpointed.recovery_point {
            None if self.is_clean() => self.newest_snapshot,
            row => row,
        }
    }

    /// The highest offset that any checkpoint or snapshot says the log has reached.
    pub(crate) fn known_end(&self) -> Option<Offset> {
        self.checkpointed.written_end().max(self.newest_snapshot)
    }

    /// Whether a segment may still have the zeros that it was preallocated with.
    pub(crate) fn allows_padding(&self, is_last_segment: bool) -> bool {
        is_last_segment && !self.is_clean()
    }

    /// Explains damage that ends a log, and begins at `first`, where nothing was flushed yet.
    pub(super) fn explain(&self, cause: &DamageCause, first: Option<Offset>) -> Option<Residue> {
        let committed =
            self.checkpointed.high_watermark.filter(|&mark| first.is_none_or(|first| mark > first));
        match (self.shutdown, cause, committed) {
            (Shutdown::Unclean, DamageCause::Truncated, Some(high_watermark)) => {
                Some(Residue::Committed { high_watermark })
            }
            // A file can grow before its new blocks are written, and show what they held before.
            (
                Shutdown::Unclean,
                DamageCause::Truncated
                | DamageCause::Zeroed { .. }
                | DamageCause::ChecksumMismatch
                | DamageCause::Garbage,
                None,
            ) => Some(Residue::Uncommitted),
            (Shutdown::Unknown, DamageCause::Truncated, _) => Some(Residue::OfACopy),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn left(shutdown: Shutdown, high_watermark: Offset) -> Durability {
        let checkpointed =
            Checkpointed { high_watermark: Some(high_watermark), ..Checkpointed::default() };
        Durability { shutdown, checkpointed, ..Durability::default() }
    }

    #[test]
    fn a_crash_explains_stale_blocks_only_above_the_high_watermark() {
        let explain = |cause, mark| left(Shutdown::Unclean, mark).explain(&cause, Some(50));
        assert_eq!(explain(DamageCause::Garbage, 50), Some(Residue::Uncommitted));
        assert_eq!(explain(DamageCause::Garbage, 51), None);
        let committed = Residue::Committed { high_watermark: 51 };
        assert_eq!(explain(DamageCause::Truncated, 51), Some(committed));
        assert_eq!(explain(DamageCause::FlippedBit { position: 0, bit: 0 }, 50), None);
    }

    #[test]
    fn a_clean_stop_explains_nothing() {
        assert_eq!(left(Shutdown::Clean, 0).explain(&DamageCause::Truncated, Some(50)), None);
    }

    #[test]
    fn a_snapshot_marks_the_end_only_after_a_clean_stop() {
        let end = |shutdown| Durability { newest_snapshot: Some(7), ..left(shutdown, 0) };
        assert_eq!(end(Shutdown::Clean).flushed_end(), Some(7));
        assert_eq!(end(Shutdown::Unclean).flushed_end(), None);
    }
}
