//! What a forecast says of each log dir and partition.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use fieldwork::Fieldwork;
use strum::Display;

use crate::base::{Offset, merged};
use crate::engine::broker::{KafkaRelease, Load, ReleaseSource, Start, StrayFate};
use crate::format::PartitionName;

/// What a start would come to for one log dir.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct LogDirForecast {
    /// The log dir.
    pub(super) path: PathBuf,
    /// The outcome. Whatever ends the process counts for all log dirs of its broker.
    #[field(copy)]
    pub(super) start: Start,
    /// The release whose start was played.
    #[field(copy)]
    pub(super) release: KafkaRelease,
    /// Why that release.
    #[field(copy)]
    pub(super) release_source: ReleaseSource,
    /// What the outcome does not cover.
    pub(super) unexamined: Vec<Unexamined>,
    /// How many bytes recovery would read and verify.
    pub(super) scanned_bytes: u64,
    /// The partitions that would lose offsets, to retention too, be set aside or have their end misread.
    ///
    /// They are listed even if the start fails, since the one after the remedy does the same.
    pub(super) partitions: Vec<PartitionForecast>,
}

/// Something that a start depends on, and that a forecast did not look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "kebab-case")]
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

/// How a start would change one partition.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct PartitionForecast {
    /// The partition directory.
    path: PathBuf,
    /// The topic.
    topic: String,
    /// The partition's number.
    number: i32,
    /// The offsets of the batches, whole or damaged, that would be deleted. A range can span gaps.
    removed_offsets: Vec<RangeInclusive<Offset>>,
    /// How many data records among them are intact now.
    intact_records: u64,
    /// The offset that the next record would get, unless the partition is set aside.
    #[field(copy)]
    log_end_offset: Option<Offset>,
    /// Whether it is stray, and the release deletes those, as all before 3.7 do.
    is_deleted: bool,
}

impl PartitionForecast {
    /// `None` if the partition would be served as it is.
    pub(super) fn of(path: &Path, name: &PartitionName, load: &Load<'_>) -> Option<Self> {
        let removed = load.removals.iter().flat_map(|removal| removal.offsets.iter().cloned());
        let expired = load.expiries.iter().filter_map(|expiry| expiry.offsets.clone());
        let deleted = load.stray.as_ref().filter(|stray| stray.fate == StrayFate::Deleted);
        let whole = deleted.and_then(|_| Some(load.segments.first()?.base..=load.end_offset - 1));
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

    /// Whether the directory would be renamed to `-stray` or deleted, and no longer served.
    pub fn is_stray(&self) -> bool {
        self.log_end_offset.is_none()
    }
}
