//! What Kafka's names for files and directories mean (`LogFileUtils`, `LocalLog`, `Snapshots`).

use std::path::Path;

use super::internal::topic::InternalTopic;
use crate::base::Offset;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileKind {
    /// `N.log`: record batches.
    Log,
    /// `N.index`: see [`OffsetIndex`](crate::OffsetIndex).
    OffsetIndex,
    /// `N.timeindex`: see [`TimeIndex`](crate::TimeIndex).
    TimeIndex,
    /// `N.txnindex`: see [`TransactionIndex`](crate::TransactionIndex).
    TransactionIndex,
    /// `N.snapshot`: see [`ProducerSnapshot`](crate::ProducerSnapshot).
    ProducerSnapshot,
    /// `N-EPOCH.checkpoint` or `bootstrap.checkpoint`: record batches of KRaft metadata.
    KraftSnapshot,
    /// `leader-epoch-checkpoint`: see [`EpochCheckpoint`](crate::EpochCheckpoint).
    EpochCheckpoint,
    /// `partition.metadata`: see [`PartitionMetadata`](crate::PartitionMetadata).
    PartitionMetadata,
    /// `quorum-state`: one JSON object about the last KRaft election.
    QuorumState,
    /// One of a log dir's four checkpoints: see [`OffsetCheckpoint`](crate::OffsetCheckpoint).
    OffsetCheckpoint,
    /// `meta.properties`: see [`MetaProperties`](crate::MetaProperties).
    MetaProperties,
    /// `.kafka_cleanshutdown`, whose presence lets the next start skip recovery.
    CleanShutdown,
    /// A file of Kafka's that holds nothing to verify, such as `.lock`.
    Housekeeping,
}

/// Whether a file is in use, or a step in its replacement or removal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileState {
    /// In use under its proper name.
    Live,
    /// `.deleted`: intact, and about to be unlinked.
    Deleted,
    /// `.cleaned`: output that the cleaner is still writing.
    Cleaned,
    /// `.swap`: a finished replacement that the next start puts in place.
    Swap,
    /// `.tmp` or `.part`: still being written.
    Staging,
    /// A segment under a name that is not Kafka's, recognised by its content.
    Copy,
}

/// Whether a partition directory is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PartitionState {
    /// `TOPIC-N`: the broker's current replica.
    Live,
    /// `-delete`: queued for removal.
    Delete,
    /// `-future`: being filled for a move between log dirs.
    Future,
    /// `-stray`: not assigned to this broker, and set aside.
    Stray,
}

pub(crate) const RECOVERY_POINTS: &str = "recovery-point-offset-checkpoint";
pub(crate) const HIGH_WATERMARKS: &str = "replication-offset-checkpoint";
pub(crate) const LOG_START_OFFSETS: &str = "log-start-offset-checkpoint";
pub(crate) const CLEANER_OFFSETS: &str = "cleaner-offset-checkpoint";
pub(crate) const EPOCH_CHECKPOINT: &str = "leader-epoch-checkpoint";
pub(crate) const PARTITION_METADATA: &str = "partition.metadata";
pub(crate) const META_PROPERTIES: &str = "meta.properties";
pub(crate) const CLEAN_MARKER: &str = ".kafka_cleanshutdown";
pub(crate) const LOCK: &str = ".lock";
pub(crate) const LOST_AND_FOUND: &str = "lost+found";
/// The one directory in a log dir that is no partition. Tiered storage keeps it.
pub(crate) const REMOTE_INDEX_CACHE: &str = "remote-log-index-cache";

const STATE_SUFFIXES: [(&str, FileState); 5] = [
    (".deleted", FileState::Deleted),
    (".cleaned", FileState::Cleaned),
    (".swap", FileState::Swap),
    (".tmp", FileState::Staging),
    (".part", FileState::Staging),
];

const NUMBERED_SUFFIXES: [(&str, FileKind); 5] = [
    (".log", FileKind::Log),
    (".index", FileKind::OffsetIndex),
    (".timeindex", FileKind::TimeIndex),
    (".txnindex", FileKind::TransactionIndex),
    (".snapshot", FileKind::ProducerSnapshot),
];

/// What a file's name says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileName {
    pub(crate) kind: FileKind,
    pub(crate) state: FileState,
    pub(crate) offset: Option<Offset>,
}

impl FileKind {
    /// The name of the live file of this kind for `offset`.
    pub(crate) fn name_at(self, offset: Offset) -> String {
        let suffix = NUMBERED_SUFFIXES.iter().find(|(_, kind)| *kind == self);
        format!("{offset:020}{}", suffix.expect("this kind is named after an offset").0)
    }

    pub(crate) fn is_index(self) -> bool {
        matches!(self, FileKind::OffsetIndex | FileKind::TimeIndex | FileKind::TransactionIndex)
    }
}

impl FileName {
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let (name, state) = strip_any(name, &STATE_SUFFIXES).unwrap_or((name, FileState::Live));
        let (kind, offset) = if let Some(kind) = fixed_name(name) {
            (kind, None)
        } else if let Some(stem) = name.strip_suffix(".checkpoint") {
            (FileKind::KraftSnapshot, Some(number(stem.split_once('-')?.0)?))
        } else {
            let (stem, kind) = strip_any(name, &NUMBERED_SUFFIXES)?;
            (kind, Some(number(stem)?))
        };
        Some(FileName { kind, state, offset })
    }

    /// The kind that a name's ending suggests. A broker expects a number before such an ending.
    pub(crate) fn kind_by_suffix(name: &str) -> Option<FileKind> {
        strip_any(name, &NUMBERED_SUFFIXES).map(|(_, kind)| kind)
    }

    /// Whether such a file lives in the root of a log dir, not in a partition directory.
    pub(crate) fn belongs_in_root(&self) -> bool {
        match self.kind {
            FileKind::OffsetCheckpoint | FileKind::MetaProperties | FileKind::CleanShutdown => true,
            FileKind::KraftSnapshot => self.offset.is_none(),
            _ => false,
        }
    }
}

fn fixed_name(name: &str) -> Option<FileKind> {
    Some(match name {
        RECOVERY_POINTS | HIGH_WATERMARKS | LOG_START_OFFSETS | CLEANER_OFFSETS => {
            FileKind::OffsetCheckpoint
        }
        EPOCH_CHECKPOINT => FileKind::EpochCheckpoint,
        PARTITION_METADATA => FileKind::PartitionMetadata,
        "quorum-state" => FileKind::QuorumState,
        META_PROPERTIES => FileKind::MetaProperties,
        "bootstrap.checkpoint" => FileKind::KraftSnapshot,
        CLEAN_MARKER => FileKind::CleanShutdown,
        LOCK | "remote_log_snapshot" | "_rlmm_committed_offsets" => FileKind::Housekeeping,
        _ => return None,
    })
}

/// What a partition directory's name says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PartitionName {
    pub(crate) topic: String,
    pub(crate) number: i32,
    pub(crate) state: PartitionState,
}

impl PartitionName {
    pub(crate) fn of_directory(path: &Path) -> Option<Self> {
        PartitionName::parse(path.file_name()?.to_str()?)
    }

    pub(crate) fn live(topic: &str, number: i32) -> Self {
        PartitionName { topic: topic.to_owned(), number, state: PartitionState::Live }
    }

    /// The name of its live directory.
    pub(crate) fn plain(&self) -> String {
        format!("{}-{}", self.topic, self.number)
    }

    pub(crate) fn parse(name: &str) -> Option<Self> {
        const SUFFIXES: [(&str, PartitionState); 3] = [
            ("-delete", PartitionState::Delete),
            ("-future", PartitionState::Future),
            ("-stray", PartitionState::Stray),
        ];
        let (name, state) = match strip_any(name, &SUFFIXES) {
            Some((with_unique_id, state)) => (with_unique_id.rsplit_once('.')?.0, state),
            None => (name, PartitionState::Live),
        };
        let (topic, digits) = name.rsplit_once('-').filter(|(topic, _)| !topic.is_empty())?;
        let number = number(digits)?.try_into().ok()?;
        Some(PartitionName { topic: topic.to_owned(), number, state })
    }

    /// Whether this is the KRaft log, under its name or that of the 2.8 preview.
    pub(crate) fn is_metadata_log(&self) -> bool {
        InternalTopic::from_name(&self.topic) == Some(InternalTopic::ClusterMetadata)
    }
}

/// Whether Kafka lets a topic have this name (its `Topic.validate`).
pub fn is_legal_topic(name: &str) -> bool {
    (1..=249).contains(&name.len())
        && !matches!(name, "." | "..")
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

fn strip_any<'a, T: Copy>(name: &'a str, suffixes: &[(&str, T)]) -> Option<(&'a str, T)> {
    suffixes.iter().find_map(|&(suffix, meaning)| Some((name.strip_suffix(suffix)?, meaning)))
}

fn number(digits: &str) -> Option<i64> {
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_give_kind_state_and_offset() {
        use {FileKind::*, FileState::*};
        for (name, kind, state, offset) in [
            ("00000000000000001000.log", Log, Live, Some(1000)),
            ("00000000000000000007.timeindex.deleted", TimeIndex, Deleted, Some(7)),
            ("00000000000000000007.log.swap", Log, Swap, Some(7)),
            ("00000000000000000007.index.cleaned", OffsetIndex, Cleaned, Some(7)),
            ("00000000000000000043-0000000001.checkpoint", KraftSnapshot, Live, Some(43)),
            (
                "00000000000000000043-0000000001-99.checkpoint.part",
                KraftSnapshot,
                Staging,
                Some(43),
            ),
            ("bootstrap.checkpoint", KraftSnapshot, Live, None),
            ("leader-epoch-checkpoint.tmp", EpochCheckpoint, Staging, None),
        ] {
            assert_eq!(FileName::parse(name), Some(FileName { kind, state, offset }), "{name}");
        }
        for name in ["copy.log", "._00000000000000000000.log", "-5.log", "0.log.bak", ".log"] {
            assert_eq!(FileName::parse(name), None, "{name}");
        }
    }

    #[test]
    fn partition_names_split_at_the_last_hyphen() {
        use PartitionState::*;
        for (name, topic, number, state) in [
            ("shop.eu.price-changes-12", "shop.eu.price-changes", 12, Live),
            ("a.b-0.dd3281040fff4715b75ebaf4dae71305-delete", "a.b", 0, Delete),
            ("a-1.dd3281040fff4715b75ebaf4dae71305-future", "a", 1, Future),
            ("to-delete-3", "to-delete", 3, Live),
            ("a-2.dd3281040fff4715b75ebaf4dae71305-stray", "a", 2, Stray),
        ] {
            let expected = PartitionName { topic: topic.into(), number, state };
            assert_eq!(PartitionName::parse(name), Some(expected));
        }
        for name in ["lost+found", "kafka-logs", "-1", "a-1-delete", "a-99999999999"] {
            assert_eq!(PartitionName::parse(name), None, "{name}");
        }
    }
}
