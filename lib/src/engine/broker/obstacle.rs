//! What stands in the way of a start, and the smallest safe remedy for each.

use std::path::{Path, PathBuf};

use super::Start;
use crate::base::{Offset, Position};
use crate::engine::finding::{Code, Finding, words};
use crate::engine::log::IndexSettings;
use crate::format::{TIME_ENTRY_BYTES, file_name};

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
        let finding = Finding::new(code, &self.path, self.effect()).with_detail(self.detail());
        let finding = self.with_remedy(finding);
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

    fn with_remedy(&self, finding: Finding) -> Finding {
        let like = match &self.cause {
            Cause::IndexFull { settings, segment_bytes } => {
                let entries = segment_bytes / settings.interval_bytes.max(1) + 2;
                return finding.with_advice(format!(
                    "Raise the topic's segment.index.bytes to at least {}, or raise its \
                     index.interval.bytes, through a node that is up.",
                    entries * TIME_ENTRY_BYTES as u64
                ));
            }
            Cause::BadBootstrap => {
                return finding.with_advice(
                    "Copy the file from another node that was formatted for the same cluster.",
                );
            }
            Cause::AlreadyOffline => {
                return finding
                    .with_advice("Mend that checkpoint. The partition itself needs nothing.");
            }
            Cause::Checkpoint => Code::CHECKPOINT_MALFORMED,
            Cause::NoMetaProperties => Code::META_PROPERTIES_MISSING,
            Cause::BadMetaProperties => Code::META_PROPERTIES_MALFORMED,
            Cause::WrongIdentity(_) => Code::META_PROPERTIES_MISMATCH,
            Cause::ForeignDirectory => Code::FOREIGN_DIRECTORY,
            Cause::Duplicate(_) => Code::PARTITION_DUPLICATED,
            Cause::FileName => Code::FILE_NAME_INVALID,
            Cause::EpochCheckpoint => Code::EPOCH_CHECKPOINT_MALFORMED,
            Cause::PartitionMetadata => Code::PARTITION_METADATA_MALFORMED,
            Cause::OtherTopic => Code::TOPIC_ID_MISMATCH,
            Cause::SegmentTooLarge => Code::SEGMENT_TOO_LARGE,
            Cause::TransactionIndexVersion => Code::TXNINDEX_CORRUPT,
            Cause::BadSwap => Code::SWAP_LOSES_DATA,
            Cause::NoSnapshot => Code::KRAFT_SNAPSHOT_MISSING,
            Cause::BadSnapshot => Code::KRAFT_SNAPSHOT_INCOMPLETE,
            Cause::QuorumState => Code::QUORUM_STATE_MALFORMED,
            Cause::Unreadable => Code::UNREADABLE,
            Cause::OtherOwner => Code::FILE_OWNER_DIFFERS,
            Cause::BadTail
            | Cause::OffsetOutOfRange
            | Cause::OffsetsGoBack
            | Cause::Replay { .. }
            | Cause::BadMetadataBatch
            | Cause::Contradiction => Code::GARBAGE_RANGE,
        };
        finding.with_remedy_of(like)
    }
}
