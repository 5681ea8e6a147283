//! Where a log begins (Kafka's `LogLoader`).

use super::config::TopicConfig;
use super::deleted::expired_segments;
use super::files::{LogFiles, sound_end};
use crate::base::{Offset, Offsets};
use crate::format::{EpochHistory, FileKind, FileState};
use crate::io::{KafkaFile, Listing, Partition, Segment};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LogStart {
    /// The first offset that consumers are given.
    pub(crate) offset: Offset,
    /// The first of them that is on this disk.
    pub(crate) local: Offset,
}

impl LogStart {
    /// `row` is the partition's entry in `log-start-offset-checkpoint`, and `first_base` the base offset of
    /// its first segment. `is_tiered` is what the topic's config says, if that is known.
    pub(crate) fn of(row: Option<Offset>, first_base: Offset, is_tiered: Option<bool>) -> Self {
        let local = row.unwrap_or(0).max(first_base);
        // Only a tiered log is checkpointed below its first segment, though retention can pass any log's row
        // later. In doubt, assume tiering: records that may exist must not be called deleted.
        let is_tiered = is_tiered.unwrap_or(row.is_some());
        LogStart { offset: if is_tiered { row.unwrap_or(0) } else { local }, local }
    }

    /// The offsets that only remote storage holds.
    pub(crate) fn remote(self) -> Option<Offsets> {
        (self.offset < self.local).then(|| self.offset..=self.local - 1)
    }
}

/// The offsets before a log's first segment that no broker has deleted. Whenever a broker moves a log's start,
/// it moves the first row of `leader-epoch-checkpoint` too. Only tiering leaves that row behind.
///
/// `row` is the checkpointed log start. The epochs and the settings are asked for only if they matter.
pub(super) fn lost_start(
    (partition, listing): (&Partition, &Listing),
    row: Option<Offset>,
    epochs: impl FnOnce() -> EpochHistory,
    config: impl FnOnce() -> TopicConfig,
) -> Option<Offsets> {
    if partition.live_name().is_none()
        || !partition.scope.is_everything()
        || partition.assembled.is_some()
    {
        return None;
    }
    let is_served = |file: &&KafkaFile| {
        file.kind() == FileKind::Log && matches!(file.state(), FileState::Live | FileState::Swap)
    };
    let first_base = listing.files.iter().find(is_served)?.offset().filter(|&it| it > 0)?;
    let first = epochs().start()?.max(row.unwrap_or(0));
    if first >= first_base || !config().was_never_tiered() {
        return None;
    }
    // A broker can rename a segment to `.deleted` before it has written the new row.
    let is_being_deleted = expired_segments(partition, listing)
        .last()
        .is_some_and(|file| sound_end(&Segment::alone(file)).is_none_or(|end| end > first));
    (!is_being_deleted).then(|| first..=first_base - 1)
}

/// The offset below which a broker has deleted the records of `log`, as its checkpoints show.
pub(crate) fn deleted_below(log: &LogFiles) -> Offset {
    let by_epochs = log.epoch_history().start().min(log.first_base());
    by_epochs.max(log.durability.checkpointed.log_start).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tiered_log_begins_before_its_first_segment() {
        let remote = |row, is_tiered| LogStart::of(row, 500, is_tiered).remote();
        assert_eq!(remote(Some(20), Some(true)), Some(20..=499));
        assert_eq!(remote(None, Some(true)), Some(0..=499));
        assert_eq!(remote(Some(20), None), Some(20..=499));
        assert_eq!([remote(Some(20), Some(false)), remote(None, None)], [None, None]);
        assert_eq!(LogStart::of(Some(510), 500, Some(true)), LogStart { offset: 510, local: 510 });
    }
}
