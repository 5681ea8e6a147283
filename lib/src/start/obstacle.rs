//! What stands in the way of a start, and the smallest safe remedy for each.

use std::path::{Path, PathBuf};

use super::Start;
use crate::base::{Offset, Position};
use crate::finding::code::Code;
use crate::finding::{Finding, words};
use crate::format::file_name;
use crate::format::index::TIME_ENTRY_BYTES;
use crate::survey::recovery::IndexSettings;

const REPLACE_THE_LOG: &str = "Do not start yet. If another replica is intact and in sync, \
    move this partition directory out of the log dir, so that it is fetched again. If this is the only \
    copy, write a repaired one with `kfsck salvage`.";
const REFETCH_METADATA: &str = "If the other voters are healthy, move __cluster_metadata-0 out of the \
    log dir, so that it is fetched again. Never do that to a sole voter: restore it from a backup.";

#[derive(Clone)]
pub(crate) struct Obstacle {
    /// [`Start::Ok`] if the broker comes up, and then does not work as it should.
    pub(crate) start: Start,
    pub(crate) cause: Cause,
    pub(crate) path: PathBuf,
    pub(crate) position: Option<Position>,
}

#[derive(Clone, Debug)]
pub(crate) enum Cause {
    // In the root of a log dir.
    NoMetaProperties,
    BadMetaProperties,
    /// What the file says, against what it should.
    WrongIdentity(String),
    BadBootstrap,
    ForeignDirectory,
    Checkpoint,
    Duplicate(PathBuf),
    // In a partition directory.
    FileName,
    EpochCheckpoint,
    PartitionMetadata,
    OtherTopic,
    SegmentTooLarge,
    TransactionIndexVersion,
    BadSwap,
    BadTail,
    OffsetOutOfRange,
    OffsetsGoBack,
    IndexFull {
        settings: IndexSettings,
        segment_bytes: u64,
    },
    Replay {
        from: Offset,
    },
    AlreadyOffline,
    // In the metadata log.
    NoSnapshot,
    BadSnapshot,
    BadMetadataBatch,
    Contradiction,
    QuorumState,
    // Anywhere.
    Unreadable,
    OtherOwner,
}

impl Obstacle {
    pub(crate) fn new(start: Start, cause: Cause, path: &Path) -> Self {
        Obstacle { start, cause, path: path.to_owned(), position: None }
    }

    pub(super) fn at(self, position: Position) -> Self {
        Obstacle { position: Some(position), ..self }
    }

    /// "a start would abort".
    pub(crate) fn effect(&self) -> &'static str {
        match self.start {
            Start::Abort => "a start would abort",
            Start::Offline => "a start would take the log dir offline",
            Start::Unknown => "what a start would do is not known",
            Start::Ok => "the broker would start, and not work",
        }
    }

    pub(crate) fn finding(&self) -> Finding {
        self.finding_as(match self.start {
            Start::Abort => Code::START_ABORTS,
            Start::Offline => Code::START_OFFLINE,
            Start::Unknown => Code::START_UNKNOWN,
            Start::Ok => Code::START_IMPAIRED,
        })
    }

    pub(crate) fn finding_as(&self, code: Code) -> Finding {
        let finding = Finding::new(code, &self.path, self.effect())
            .with_detail(self.detail())
            .with_advice(self.remedy());
        match (&self.cause, self.position) {
            (Cause::Duplicate(other), _) => finding.with_related([other.as_path()]),
            (_, Some(position)) => finding.with_bytes(position..position),
            _ => finding,
        }
    }

    fn detail(&self) -> String {
        let name = words::file_name(&self.path);
        let text = match &self.cause {
            Cause::WrongIdentity(detail) => detail,
            Cause::Duplicate(other) => {
                return format!("the partition is also in {}", other.display());
            }
            Cause::IndexFull { settings: IndexSettings { interval_bytes, max_bytes }, .. } => {
                return format!(
                    "with an entry every {interval_bytes} bytes, the rebuilt indexes do not fit \
                     segment.index.bytes={max_bytes}"
                );
            }
            Cause::Replay { from } => {
                return format!(
                    "producer state is replayed from offset {from}, and meets no valid batch here"
                );
            }
            Cause::Checkpoint if self.start == Start::Ok => match name.as_str() {
                file_name::HIGH_WATERMARKS => "a number does not parse, so no partition is served",
                file_name::CLEANER_OFFSETS => "a number does not parse, so the cleaner dies",
                file_name::LOG_START_OFFSETS => {
                    "a number does not parse, so deleted records come back"
                }
                _ => {
                    "a number does not parse, so after a crash every log is recovered from its start"
                }
            },
            Cause::BadMetaProperties
            | Cause::Checkpoint
            | Cause::EpochCheckpoint
            | Cause::QuorumState => "the file is malformed",
            Cause::NoMetaProperties => "the file does not exist",
            Cause::BadBootstrap => "the file is damaged",
            Cause::ForeignDirectory => "the directory is not named like a partition",
            Cause::FileName => "no offset can be read from the name",
            Cause::PartitionMetadata => "the file does not hold the topic's id",
            Cause::OtherTopic => "the id is another topic's, so the partition is not served",
            Cause::SegmentTooLarge => "the segment has 2 GiB or more",
            Cause::TransactionIndexVersion => "an entry has an unknown version",
            Cause::BadSwap | Cause::BadTail => {
                "the search for the segment's end meets no valid header here"
            }
            Cause::OffsetOutOfRange => {
                "recovery meets an offset that cannot belong to this segment"
            }
            Cause::OffsetsGoBack => {
                "offsets go back here, and the index that is being rebuilt refuses them"
            }
            Cause::AlreadyOffline => "it is loaded after a checkpoint has failed the log dir",
            Cause::NoSnapshot => "the log starts above 0, and no snapshot covers what came before",
            Cause::BadSnapshot => "the newest snapshot is damaged, and no other is tried",
            Cause::BadMetadataBatch => "this batch passes recovery, and cannot be replayed",
            Cause::Contradiction => {
                "records are missing or come twice, and the replay refuses what follows"
            }
            Cause::Unreadable => "the file could not be read in full",
            Cause::OtherOwner => {
                "it has another owner, and the log dir goes offline if it may not be written"
            }
        };
        text.to_owned()
    }

    fn remedy(&self) -> String {
        let text = match &self.cause {
            Cause::IndexFull { settings, segment_bytes } => {
                let entries = segment_bytes / settings.interval_bytes.max(1) + 2;
                return format!(
                    "Raise the topic's segment.index.bytes to at least {}, or raise its \
                     index.interval.bytes, through a node that is up.",
                    entries * TIME_ENTRY_BYTES as u64
                );
            }
            Cause::Checkpoint => match words::file_name(&self.path).as_str() {
                file_name::RECOVERY_POINTS => {
                    "Correct the line. Without the file, a start after a crash recovers every segment: \
                     move it away, and run the forecast again to see what that would cost."
                }
                file_name::LOG_START_OFFSETS => {
                    "Correct the line. Without the file, records that were deleted on request come back."
                }
                _ => "Correct the line, or move the file away: the broker writes it anew.",
            },
            Cause::NoMetaProperties => Code::META_PROPERTIES_MISSING.next_step(),
            Cause::BadMetaProperties => Code::META_PROPERTIES_MALFORMED.next_step(),
            Cause::WrongIdentity(_) => Code::META_PROPERTIES_MISMATCH.next_step(),
            Cause::BadBootstrap => {
                "Copy the file from another node that was formatted for the same cluster."
            }
            Cause::ForeignDirectory => Code::FOREIGN_DIRECTORY.next_step(),
            Cause::Duplicate(_) => Code::PARTITION_DUPLICATED.next_step(),
            Cause::FileName => Code::FILE_NAME_INVALID.next_step(),
            Cause::EpochCheckpoint => Code::EPOCH_CHECKPOINT_MALFORMED.next_step(),
            Cause::PartitionMetadata => Code::PARTITION_METADATA_MALFORMED.next_step(),
            Cause::OtherTopic => Code::TOPIC_ID_MISMATCH.next_step(),
            Cause::TransactionIndexVersion => Code::TXNINDEX_CORRUPT.next_step(),
            Cause::BadSwap => Code::SWAP_LOSES_DATA.next_step(),
            Cause::BadTail => {
                "Remove .kafka_cleanshutdown, so that recovery cuts the segment, but only if `kfsck \
                 forecast --after-crash` shows no loss. Otherwise write a repaired copy with `kfsck salvage`."
            }
            Cause::AlreadyOffline => "Mend that checkpoint. The partition itself needs nothing.",
            Cause::NoSnapshot => Code::KRAFT_SNAPSHOT_MISSING.next_step(),
            Cause::BadSnapshot => Code::KRAFT_SNAPSHOT_INCOMPLETE.next_step(),
            Cause::QuorumState => Code::QUORUM_STATE_MALFORMED.next_step(),
            Cause::Unreadable => Code::UNREADABLE.next_step(),
            Cause::OtherOwner => Code::FILE_OWNER_DIFFERS.next_step(),
            _ => replace_the_log(&self.path),
        };
        text.to_owned()
    }
}

/// The remedy for damage to the file at `path`, where nothing smaller is safe.
pub(super) fn replace_the_log(path: &Path) -> &'static str {
    let is_metadata_log = path.ancestors().take(2).any(|dir| dir.ends_with("__cluster_metadata-0"));
    if is_metadata_log { REFETCH_METADATA } else { REPLACE_THE_LOG }
}
