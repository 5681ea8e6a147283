//! What a forecast says of each log dir and partition.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::base::Offset;
use crate::engine::broker::{KafkaRelease, Load, ReleaseSource, Start, StrayFate, merged};
use crate::format::PartitionName;

/// What a start would come to for one log dir.
#[derive(Clone, Debug)]
pub struct LogDirForecast {
    pub(super) path: PathBuf,
    pub(super) start: Start,
    pub(super) release: KafkaRelease,
    pub(super) release_source: ReleaseSource,
    pub(super) unexamined: Vec<Unexamined>,
    pub(super) scanned_bytes: u64,
    pub(super) partitions: Vec<PartitionForecast>,
}

/// Something that a start depends on, and that a forecast did not look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Unexamined {
    /// Who would lead and who would truncate, since peers or the metadata were not given.
    Rejoining,
    /// The metadata logs of controllers that were not given.
    Controllers,
    /// Log dirs of the node that were not given.
    OtherLogDirs,
    /// `server.properties`. Kafka's defaults stand in.
    BrokerSettings,
    /// The topics' own settings, which are in the metadata log or in ZooKeeper.
    TopicSettings,
    /// What retention would delete of tiered topics.
    RemoteRetention,
    /// In a triage: the groups whose coordinators' logs are not at hand.
    Groups,
    /// In a triage: whether the replicas agree, which a compressed archive cannot show.
    Comparison,
    /// In a triage: the starts of nodes whose manifests hold no forecast.
    StartsOfListedNodes,
    /// In a triage: deleted or stray records that are still on disk.
    DeletedData,
}

impl fmt::Display for Unexamined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Unexamined::Rejoining => "rejoining",
            Unexamined::Controllers => "controllers",
            Unexamined::OtherLogDirs => "other-log-dirs",
            Unexamined::BrokerSettings => "broker-settings",
            Unexamined::TopicSettings => "topic-settings",
            Unexamined::RemoteRetention => "remote-retention",
            Unexamined::Groups => "groups",
            Unexamined::DeletedData => "deleted-data",
            Unexamined::Comparison => "comparison",
            Unexamined::StartsOfListedNodes => "starts-of-listed-nodes",
        })
    }
}

impl LogDirForecast {
    /// The log dir.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The outcome. Whatever ends the process counts for all log dirs of its broker.
    pub fn start(&self) -> Start {
        self.start
    }

    /// The release whose start was played.
    pub fn release(&self) -> KafkaRelease {
        self.release
    }

    /// Why that release.
    pub fn release_source(&self) -> ReleaseSource {
        self.release_source
    }

    /// What the outcome does not cover.
    pub fn unexamined(&self) -> &[Unexamined] {
        &self.unexamined
    }

    /// How many bytes recovery would read and verify.
    pub fn scanned_bytes(&self) -> u64 {
        self.scanned_bytes
    }

    /// The partitions that would lose offsets, to retention too, be set aside or have their end misread.
    ///
    /// They are listed even if the start fails, since the one after the remedy does the same.
    pub fn partitions(&self) -> &[PartitionForecast] {
        &self.partitions
    }
}

/// How a start would change one partition.
#[derive(Clone, Debug)]
pub struct PartitionForecast {
    path: PathBuf,
    topic: String,
    number: i32,
    removed_offsets: Vec<RangeInclusive<Offset>>,
    intact_records: u64,
    log_end_offset: Option<Offset>,
    is_deleted: bool,
}

impl PartitionForecast {
    /// `None` if the partition would be served as it is.
    pub(super) fn of(path: &Path, name: &PartitionName, load: &Load<'_>) -> Option<Self> {
        let removed = load.removals.iter().flat_map(|removal| removal.offsets.iter().cloned());
        let expired = load.expiries.iter().filter_map(|expiry| expiry.offsets.clone());
        let deleted = load.stray.as_ref().filter(|stray| stray.fate == StrayFate::Deleted);
        let whole = deleted.and_then(|_| Some(load.parts.first()?.base..=load.end_offset - 1));
        let removed_offsets =
            merged(removed.chain(expired).chain(whole).filter(|it| !it.is_empty()).collect());
        let records = load.removals.iter().map(|removal| removal.intact_records);
        let records = records.chain(load.expiries.iter().map(|expiry| expiry.records));
        let changes =
            !removed_offsets.is_empty() || load.stray.is_some() || load.true_end.is_some();
        changes.then(|| PartitionForecast {
            path: path.to_owned(),
            topic: name.topic.clone(),
            number: name.number,
            removed_offsets,
            intact_records: records.chain(deleted.map(|stray| stray.records)).sum(),
            is_deleted: deleted.is_some(),
            log_end_offset: load.stray.is_none().then_some(load.end_offset),
        })
    }

    /// The partition directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The topic.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// The partition's number.
    pub fn number(&self) -> i32 {
        self.number
    }

    /// The offsets of the batches, whole or damaged, that would be deleted. A range can span gaps.
    pub fn removed_offsets(&self) -> &[RangeInclusive<Offset>] {
        &self.removed_offsets
    }

    /// How many data records among them are intact now.
    pub fn intact_records(&self) -> u64 {
        self.intact_records
    }

    /// Whether it is stray, and the release deletes those, as all before 3.7 do.
    pub fn is_deleted(&self) -> bool {
        self.is_deleted
    }

    /// Whether the directory would be renamed to `-stray` or deleted, and no longer served.
    pub fn is_stray(&self) -> bool {
        self.log_end_offset.is_none()
    }

    /// The offset that the next record would get, unless the partition is set aside.
    pub fn log_end_offset(&self) -> Option<Offset> {
        self.log_end_offset
    }
}
