//! Gathers the copies of each topic's partitions.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;

use crate::base::{Offset, Timestamp, overlap};
use crate::engine::cluster::{Metadata, TopicConfig, tiered};
use crate::engine::finding::{Finding, faults};
use crate::engine::log::{LogStart, RootFacts, Site};
use crate::format::{EpochHistory, FileKind, FileState, InternalTopic, PartitionState};
use crate::io::{KafkaFile, Partition, Segment};

/// A topic whose directories have not been listed yet.
pub(super) enum Unlisted<'a> {
    /// The copies of each partition, by number.
    Directories(BTreeMap<Option<i32>, Vec<(&'a Partition, &'a RootFacts<'a>)>>),
    /// A segment in the root of a log dir.
    File(&'a KafkaFile),
}

/// A topic, or a directory or file that is not named after one.
#[derive(Default)]
pub(super) struct ListedTopic<'a> {
    pub(super) name: Option<&'a str>,
    /// The copies of each partition. None is empty.
    pub(super) partitions: Vec<Vec<TopicCopy<'a>>>,
    pub(super) unreadable: Vec<Finding>,
    /// The partitions that are known to have a replica which is not at hand.
    pub(super) lack_a_replica: BTreeSet<i32>,
    pub(super) is_compacted: bool,
    pub(super) max_message_bytes: Option<usize>,
    /// The controller's clock when it last wrote.
    pub(super) cluster_time: Option<Timestamp>,
}

/// One copy of a partition.
pub(super) struct TopicCopy<'a> {
    pub(super) partition: Option<&'a Partition>,
    pub(super) segments: Vec<SegmentInLog>,
    pub(super) producer_snapshots: Vec<KafkaFile>,
    pub(super) epoch_checkpoint: Option<KafkaFile>,
    /// No consumer reads below it from this disk.
    pub(super) log_start: Offset,
    /// The offsets before that which it reads from remote storage.
    pub(super) remote: Option<RangeInclusive<Offset>>,
}

pub(super) struct SegmentInLog {
    pub(super) segment: Segment,
    pub(super) site: Site,
    /// False for the siblings of a file that was named alone.
    pub(super) is_wanted: bool,
}

/// The topics in the log dirs of one cluster, by name.
pub(super) fn all_in<'a>(roots: &'a [RootFacts<'a>]) -> Vec<Unlisted<'a>> {
    let mut files = Vec::new();
    let mut topics = BTreeMap::<Result<&str, &Path>, BTreeMap<_, Vec<_>>>::new();
    for root in roots {
        let is_named = |file: &&KafkaFile| is_log(file) && root.dir.scope.names(file.path());
        files.extend(root.dir.files().iter().filter(is_named).map(Unlisted::File));
        for partition in root.dir.partitions() {
            // No consumer reads the metadata log, or a directory that was set aside.
            let is_served = partition.state() == PartitionState::Live
                && partition.topic() != Some(InternalTopic::ClusterMetadata.name());
            if is_served || !partition.was_found {
                let copies = topics.entry(partition.topic().ok_or(partition.path())).or_default();
                copies.entry(partition.number()).or_default().push((partition, root));
            }
        }
    }
    topics.into_values().map(Unlisted::Directories).chain(files).collect()
}

fn is_log(file: &KafkaFile) -> bool {
    file.kind() == FileKind::Log
}

impl<'a> Unlisted<'a> {
    pub(super) fn name(&self) -> Option<&'a str> {
        match self {
            Unlisted::Directories(partitions) => partitions.values().flatten().next()?.0.topic(),
            Unlisted::File(_) => None,
        }
    }

    pub(super) fn list(&self, metadata: Option<&Metadata>) -> ListedTopic<'a> {
        let mut topic = ListedTopic {
            name: self.name(),
            cluster_time: metadata.and_then(Metadata::last_time),
            ..ListedTopic::default()
        };
        match self {
            Unlisted::File(file) => topic.partitions.push(vec![TopicCopy::alone(file, None)]),
            Unlisted::Directories(partitions) => {
                let config =
                    topic.name.zip(metadata).map(|(name, it)| TopicConfig::of(it, name, None));
                let is_tiered = config.and_then(|config| config.is_tiered);
                partitions.values().for_each(|copies| topic.add_partition(copies, is_tiered));
            }
        }
        if let Some((name, metadata)) = topic.name.zip(metadata) {
            topic.configure(name, metadata);
            topic.count_replicas(name, metadata);
        }
        topic
    }
}

impl<'a> ListedTopic<'a> {
    fn add_partition(
        &mut self,
        copies: &[(&'a Partition, &RootFacts<'_>)],
        is_tiered: Option<bool>,
    ) {
        let mut replicas = Vec::new();
        for &(partition, root) in copies {
            let listing = match partition.list() {
                Ok(listing) => listing,
                Err(error) => {
                    self.unreadable.push(faults::unreadable(&error).in_partition(partition));
                    self.lack_a_replica.extend(partition.number());
                    continue;
                }
            };
            let checkpointed = root.checkpointed(partition);
            self.is_compacted |= checkpointed.first_dirty.is_some();
            let live = Segment::live_in(&listing);
            let place = |segment: &Segment| SegmentInLog {
                segment: segment.clone(),
                site: Site::of(segment, &live, partition, root),
                is_wanted: partition.scope.includes(segment.log.path()),
            };
            if let Some(first) = live.first() {
                let start = LogStart::of(checkpointed.log_start, first.base_offset(), is_tiered);
                replicas.push(TopicCopy {
                    partition: Some(partition),
                    segments: live.iter().map(place).collect(),
                    producer_snapshots: listing.live(FileKind::ProducerSnapshot).cloned().collect(),
                    epoch_checkpoint: listing.live(FileKind::EpochCheckpoint).next().cloned(),
                    log_start: start.local,
                    remote: start.remote(),
                });
            }
            let is_asked_for = |file: &&KafkaFile| {
                partition.scope.names(file.path())
                    || file.state() == FileState::Copy && live.is_empty()
            };
            let others =
                listing.files.iter().filter(|file| is_log(file) && !file.is_live(FileKind::Log));
            replicas.extend(
                others.filter(is_asked_for).map(|file| TopicCopy::alone(file, Some(partition))),
            );
        }
        self.partitions.extend((!replicas.is_empty()).then_some(replicas));
    }

    fn configure(&mut self, name: &str, metadata: &Metadata) {
        let config = |own, default| {
            let config = metadata.topic_configs(name).get(own);
            Some(&config.or(metadata.default_broker_configs().get(default))?.value)
        };
        if let Some(policy) = config("cleanup.policy", "log.cleanup.policy") {
            self.is_compacted = policy.contains("compact");
        }
        self.max_message_bytes =
            config("max.message.bytes", "message.max.bytes").and_then(|bytes| bytes.parse().ok());
    }

    fn count_replicas(&mut self, name: &str, metadata: &Metadata) {
        let Some(topic) = metadata.topic(name) else { return };
        for replicas in &self.partitions {
            let Some(number) = replicas[0].number() else { continue };
            let assigned = topic.partitions.get(&number).map_or(0, |it| it.replicas.len());
            if replicas.len() < assigned {
                self.lack_a_replica.insert(number);
            }
        }
    }

    /// Whether Kafka or a schema registry writes it, so that only damage can be wrong with it.
    pub(super) fn is_internal(&self) -> bool {
        self.name.is_some_and(|name| name == "_schemas" || InternalTopic::from_name(name).is_some())
    }
}

impl<'a> TopicCopy<'a> {
    fn alone(file: &KafkaFile, partition: Option<&'a Partition>) -> Self {
        let placed = SegmentInLog {
            segment: Segment::alone(file),
            site: Site::alone(file),
            is_wanted: true,
        };
        TopicCopy {
            partition,
            segments: vec![placed],
            producer_snapshots: Vec::new(),
            epoch_checkpoint: None,
            log_start: Offset::MIN,
            remote: None,
        }
    }

    pub(super) fn path(&self) -> &Path {
        match (self.partition, self.segments.first()) {
            (None, Some(placed)) => placed.site.file.path(),
            (partition, _) => partition.map_or(Path::new(""), Partition::path),
        }
    }

    /// The first offset that a consumer can be given, from either tier.
    pub(super) fn first_served(&self) -> Offset {
        self.remote.as_ref().map_or(self.log_start, |remote| *remote.start())
    }

    /// The finding for its remote offsets from `first` on, if it has any.
    pub(super) fn remote_from(&self, first: Offset) -> Option<Finding> {
        let offsets = overlap(self.remote.as_ref()?, &(first..=Offset::MAX))?;
        Some(tiered::not_checked(self.partition?, offsets))
    }

    pub(super) fn number(&self) -> Option<i32> {
        self.partition?.number()
    }

    /// The rows of its `leader-epoch-checkpoint`, or none if that cannot be read.
    pub(super) fn epochs(&self) -> EpochHistory {
        let bytes = self.epoch_checkpoint.as_ref().and_then(|file| file.read().ok());
        EpochHistory::parse(&bytes.unwrap_or_default())
    }

    pub(super) fn size(&self) -> u64 {
        self.segments.iter().map(|placed| placed.site.file.size()).sum()
    }

    /// The segments from the one that holds `offset` on.
    pub(super) fn segments_from(&self, offset: Offset) -> &[SegmentInLog] {
        let after = self.segments.partition_point(|placed| placed.segment.base_offset() <= offset);
        &self.segments[after.saturating_sub(1)..]
    }

    pub(super) fn name(&self, finding: Finding) -> Finding {
        self.partition.into_iter().fold(finding, Finding::in_partition)
    }
}
