//! What stands in the way of a start, and the smallest safe remedy for each.

use std::path::{Path, PathBuf};

use strum::Display;

use crate::base::{Offset, Position};
use crate::engine::finding::{Code, Finding, words};
use crate::engine::log::IndexSettings;
use crate::format::{TIME_ENTRY_BYTES, file_name};

#[derive(Clone)]
pub(crate) struct Obstacle {
    /// [`Start::Ok`] if the broker comes up, and then does not work as it should.
    pub(crate) start: Start,
    pub(crate) cause: ObstacleCause,
    pub(crate) path: PathBuf,
    pub(crate) position: Option<Position>,
}

#[derive(Clone, Debug)]
pub(crate) enum ObstacleCause {
    // Of the whole node.
    WrongRelease(String),
    AbsentLogDir,
    /// With the log dir that should hold it.
    MisplacedMetadata(PathBuf),
    // In the root of a log dir.
    NoMetaProperties,
    BadMetaProperties,
    /// What the file says, against what it should.
    WrongIdentity(String),
    BadBootstrap,
    EmptyBootstrap,
    ForeignDirectory,
    Checkpoint,
    Duplicate(PathBuf),
    // In a partition directory.
    FileName,
    EpochCheckpoint,
    PartitionMetadata,
    NoTopicId,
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
    Contradiction(String),
    QuorumState,
    // Anywhere.
    Unreadable,
    OtherOwner,
}

impl Obstacle {
    pub(crate) fn new(start: Start, cause: ObstacleCause, path: &Path) -> Self {
        Obstacle { start, cause, path: path.to_owned(), position: None }
    }

    pub(super) fn abort(cause: ObstacleCause, path: &Path) -> Self {
        Obstacle::new(Start::Abort, cause, path)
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
        self.finding_as(self.code())
    }

    pub(crate) fn code(&self) -> Code {
        match self.start {
            Start::Abort => Code::START_ABORTS,
            Start::Offline => Code::START_OFFLINE,
            Start::Unknown => Code::START_UNKNOWN,
            Start::Ok => Code::START_IMPAIRED,
        }
    }

    pub(crate) fn finding_as(&self, code: Code) -> Finding {
        let finding = Finding::new(code, &self.path, self.effect()).with_detail(self.detail());
        let finding = self.with_remedy(finding);
        match (&self.cause, self.position) {
            (ObstacleCause::Duplicate(other), _) => finding.with_related([other.as_path()]),
            (_, Some(position)) => finding.with_bytes(position..position),
            _ => finding,
        }
    }

    fn detail(&self) -> String {
        let name = words::file_name(&self.path);
        let text = match &self.cause {
            ObstacleCause::WrongIdentity(detail) | ObstacleCause::WrongRelease(detail) => detail,
            ObstacleCause::Contradiction(why) => return format!("the replay fails, since {why}"),
            ObstacleCause::MisplacedMetadata(expected) => {
                return format!("the settings put the metadata log in {}", expected.display());
            }
            ObstacleCause::AbsentLogDir if self.start == Start::Ok => {
                "this log dir is missing or empty, so its partitions would be created empty"
            }
            ObstacleCause::AbsentLogDir => {
                "this log dir is in the settings, and is missing or empty"
            }
            ObstacleCause::EmptyBootstrap => "the file holds no record",
            ObstacleCause::NoTopicId => "it has no partition.metadata, which this release refuses",
            ObstacleCause::Duplicate(other) => {
                return format!("the partition is also in {}", other.display());
            }
            ObstacleCause::IndexFull { settings, .. } => {
                let IndexSettings { interval_bytes, max_bytes } = settings;
                return format!(
                    "with an entry every {interval_bytes} bytes, the rebuilt indexes do not fit \
                     segment.index.bytes={max_bytes}"
                );
            }
            ObstacleCause::Replay { from } => {
                return format!(
                    "producer state is replayed from offset {from}, and meets no valid batch here"
                );
            }
            ObstacleCause::Checkpoint if self.start == Start::Ok => match name.as_str() {
                file_name::HIGH_WATERMARKS => "a number does not parse, so no partition is served",
                file_name::CLEANER_OFFSETS => "a number does not parse, so the cleaner dies",
                file_name::LOG_START_OFFSETS => {
                    "a number does not parse, so deleted records come back"
                }
                _ => {
                    "a number does not parse, so after a crash every log is recovered from its start"
                }
            },
            ObstacleCause::BadMetaProperties
            | ObstacleCause::Checkpoint
            | ObstacleCause::EpochCheckpoint
            | ObstacleCause::QuorumState => "the file is malformed",
            ObstacleCause::NoMetaProperties => "the file does not exist",
            ObstacleCause::BadBootstrap => "the file is damaged",
            ObstacleCause::ForeignDirectory => "the directory is not named like a partition",
            ObstacleCause::FileName => "no offset can be read from the name",
            ObstacleCause::PartitionMetadata => "the file does not hold the topic's id",
            ObstacleCause::OtherTopic => {
                "the id is another topic's, so the partition is not served"
            }
            ObstacleCause::SegmentTooLarge => "the segment has 2 GiB or more",
            ObstacleCause::TransactionIndexVersion => "an entry has an unknown version",
            ObstacleCause::BadSwap | ObstacleCause::BadTail => {
                "the search for the segment's end meets no valid header here"
            }
            ObstacleCause::OffsetOutOfRange => {
                "recovery meets an offset that cannot belong to this segment"
            }
            ObstacleCause::OffsetsGoBack => {
                "offsets go back here, and the index that is being rebuilt refuses them"
            }
            ObstacleCause::AlreadyOffline => {
                "it is loaded after a checkpoint has failed the log dir"
            }
            ObstacleCause::NoSnapshot => {
                "the log starts above 0, and no snapshot covers what came before"
            }
            ObstacleCause::BadSnapshot => "the newest snapshot is damaged, and no other is tried",
            ObstacleCause::BadMetadataBatch => "this batch passes recovery, and cannot be replayed",
            ObstacleCause::Unreadable => "the file could not be read in full",
            ObstacleCause::OtherOwner => {
                "it has another owner, and the log dir goes offline if it may not be written"
            }
        };
        text.to_owned()
    }

    fn with_remedy(&self, finding: Finding) -> Finding {
        let like = match &self.cause {
            ObstacleCause::IndexFull { settings, segment_bytes } => {
                let entries = segment_bytes / settings.interval_bytes.max(1) + 2;
                // A salvage begins a new segment, so that no start rebuilds the full one.
                return finding.with_remedy_of(Code::INDEX_CORRUPT).with_remark(format!(
                    "it will happen again unless the topic's segment.index.bytes is raised to at \
                     least {}, or its index.interval.bytes is",
                    entries * TIME_ENTRY_BYTES as u64
                ));
            }
            ObstacleCause::WrongRelease(_) => {
                return finding.with_advice(
                    "Start the release that last ran here. Before an upgrade to 4.0 or later, migrate \
                     to KRaft and raise metadata.version with kafka-features.sh.",
                );
            }
            ObstacleCause::AbsentLogDir => {
                return finding.with_advice(
                    "Mount the disk, or restore it. Do not format it or take it out of log.dirs \
                     before `kfsck forecast` on all brokers shows that this one would not lead.",
                );
            }
            ObstacleCause::MisplacedMetadata(_) => {
                return finding.with_advice(
                    "Set metadata.log.dir to the log dir that holds the metadata log.",
                );
            }
            ObstacleCause::NoTopicId => Code::PARTITION_METADATA_MISSING,
            ObstacleCause::BadBootstrap | ObstacleCause::EmptyBootstrap => {
                return finding.with_advice(
                    "Copy the file from another node that was formatted for the same cluster.",
                );
            }
            ObstacleCause::AlreadyOffline => {
                return finding
                    .with_advice("Mend that checkpoint. The partition itself needs nothing.");
            }
            ObstacleCause::Checkpoint => Code::CHECKPOINT_MALFORMED,
            ObstacleCause::NoMetaProperties => Code::META_PROPERTIES_MISSING,
            ObstacleCause::BadMetaProperties => Code::META_PROPERTIES_MALFORMED,
            ObstacleCause::WrongIdentity(_) => Code::META_PROPERTIES_MISMATCH,
            ObstacleCause::ForeignDirectory => Code::FOREIGN_DIRECTORY,
            ObstacleCause::Duplicate(_) => Code::PARTITION_DUPLICATED,
            ObstacleCause::FileName => Code::FILE_NAME_INVALID,
            ObstacleCause::EpochCheckpoint => Code::EPOCH_CHECKPOINT_MALFORMED,
            ObstacleCause::PartitionMetadata => Code::PARTITION_METADATA_MALFORMED,
            ObstacleCause::OtherTopic => Code::TOPIC_ID_MISMATCH,
            ObstacleCause::SegmentTooLarge => Code::SEGMENT_TOO_LARGE,
            ObstacleCause::TransactionIndexVersion => Code::TXNINDEX_CORRUPT,
            ObstacleCause::BadSwap => Code::SWAP_LOSES_DATA,
            ObstacleCause::NoSnapshot => Code::KRAFT_SNAPSHOT_MISSING,
            ObstacleCause::BadSnapshot => Code::KRAFT_SNAPSHOT_INCOMPLETE,
            ObstacleCause::QuorumState => Code::QUORUM_STATE_MALFORMED,
            ObstacleCause::Unreadable => Code::UNREADABLE,
            ObstacleCause::OtherOwner => Code::FILE_OWNER_DIFFERS,
            ObstacleCause::BadTail
            | ObstacleCause::OffsetOutOfRange
            | ObstacleCause::OffsetsGoBack
            | ObstacleCause::Replay { .. }
            | ObstacleCause::BadMetadataBatch => Code::GARBAGE_RANGE,
            // Salvage finds no byte to mend there.
            ObstacleCause::Contradiction(_) => Code::KRAFT_SNAPSHOT_MISSING,
        };
        finding.with_remedy_of(like)
    }
}

/// What a start comes to, for one log dir. A worse outcome compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Start {
    /// The broker comes up with this log dir. It may delete data on the way.
    Ok,
    /// Nothing is known to stop it, but not everything that it depends on was seen.
    Unknown,
    /// The log dir is taken out of service. A broker with no other halts.
    Offline,
    /// The process exits.
    Abort,
}
