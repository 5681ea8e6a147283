//! Gathers the copies of each topic's partitions.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::{Offset, Timestamp, overlap};
use crate::engine::cluster::buckets::ALL_OFFSETS;
use crate::engine::cluster::{Context, Metadata, tiered};
use crate::engine::finding::{Finding, faults};
use crate::engine::log::{Compaction, LogFiles, LogStart, RootFacts, TopicConfig};
use crate::format::{FileKind, InternalTopic, PartitionState};
use crate::io::{KafkaFile, Partition};
use crate::payload::SchemaRegistry;

/// A partition directory, with the root of its log dir. A partition in a bucket has no root.
type Directory<'a> = (&'a Partition, Option<&'a RootFacts<'a>>);

/// A topic, or a directory or file that is not named after one.
#[derive(Default)]
pub(super) struct ListedTopic<'a> {
    pub(super) name: Option<&'a str>,
    /// The copies of each partition. Every partition here has at least one.
    pub(super) partitions: Vec<Vec<TopicCopy>>,
    pub(super) unreadable: Vec<Finding>,
    /// The partitions that are known to have a replica which is not at hand.
    pub(super) lack_a_replica: BTreeSet<i32>,
    pub(super) is_compacted: bool,
    pub(super) config: TopicConfig,
    /// The controller's clock when it last wrote.
    pub(super) cluster_time: Option<Timestamp>,
}

/// One copy of a partition.
pub(super) struct TopicCopy {
    pub(super) log: Arc<LogFiles>,
    /// Its directory, or its one file if that lies in the root of a log dir.
    pub(super) path: PathBuf,
    /// The first offset that a consumer can read from this disk.
    pub(super) log_start: Offset,
    /// The offsets below `log_start` that a consumer reads from remote storage.
    pub(super) remote: Option<RangeInclusive<Offset>>,
    /// The bucket that should have those offsets, and has not.
    bucket: Option<PathBuf>,
}

/// The topics in the log dirs of one cluster, by name, and then the segments in their roots. Each is listed
/// when its turn comes, and only if `is_wanted` accepts its name.
pub(super) fn all_in<'a, 'i>(
    context: &'a Context<'i>,
    is_wanted: &dyn Fn(Option<&str>) -> bool,
) -> impl Iterator<Item = ListedTopic<'a>> + use<'a, 'i> {
    let mut files = Vec::new();
    let mut topics = BTreeMap::<Result<&str, &Path>, BTreeMap<_, Vec<_>>>::new();
    for root in context.roots() {
        let is_named =
            |file: &&KafkaFile| file.kind() == FileKind::Log && root.dir.scope.names(file.path());
        files.extend(root.dir.files().iter().filter(is_named));
        for partition in root.dir.partitions() {
            // No consumer reads the metadata log, or a directory that was set aside.
            let is_served = partition.state() == PartitionState::Live
                && partition.topic() != Some(InternalTopic::ClusterMetadata.name());
            if is_served || !partition.was_found {
                let copies = topics.entry(partition.topic().ok_or(partition.path())).or_default();
                copies.entry(partition.number()).or_default().push((partition, Some(root)));
            }
        }
    }
    for partition in context.buckets.partitions().filter(|it| context.stands_alone(it)) {
        let copies = topics.entry(partition.topic().ok_or(partition.path())).or_default();
        // Uploads of an earlier topic of this name are no replica of the one on the disks.
        copies.entry(partition.number()).or_insert_with(|| vec![(partition, None)]);
    }
    topics.retain(|name, _| is_wanted(name.ok()));
    files.retain(|_| is_wanted(None));

    let topics = topics.into_iter().map(|(name, partitions)| {
        let mut topic = ListedTopic::new(context, name.ok());
        partitions.values().for_each(|copies| topic.add_partition(context, copies));
        topic
    });
    topics.chain(files.into_iter().map(|file| {
        let copy = TopicCopy::lone(LogFiles::lone(file, None), file.path());
        ListedTopic { partitions: vec![vec![copy]], ..ListedTopic::new(context, None) }
    }))
}

impl<'a> ListedTopic<'a> {
    fn new(context: &Context<'_>, name: Option<&'a str>) -> Self {
        let config = name.map(|name| context.config(name, None)).unwrap_or_default();
        let cluster_time = context.metadata().and_then(Metadata::last_time);
        ListedTopic { name, config, cluster_time, ..ListedTopic::default() }
    }

    fn add_partition(&mut self, context: &Context<'_>, copies: &[Directory<'_>]) {
        let mut replicas = Vec::new();
        for &(partition, root) in copies {
            let log = match root {
                Some(root) => context.log(root, partition, &ALL_OFFSETS),
                None => Ok(context.uploaded_log(partition, &ALL_OFFSETS)),
            };
            let log = match log {
                Ok(log) => Arc::new(log),
                Err(error) => {
                    self.unreadable.push(faults::unreadable(&error).in_partition(partition));
                    self.lack_a_replica.extend(partition.number());
                    continue;
                }
            };
            self.is_compacted |= Compaction::of(&log.durability, self.config.compacts).goes_on();
            let lone =
                Vec::from_iter(log.lone_segments().map(|it| TopicCopy::lone(it, partition.path())));
            if log.counts_as_a_copy() {
                let row = log.served_from.or(log.durability.checkpointed.log_start);
                let start = LogStart::of(row, log.first_base().unwrap_or(0), self.config.is_tiered);
                let path = partition.path().to_owned();
                let remote = if log.has_a_bucket { None } else { start.remote() };
                let bucket = remote
                    .as_ref()
                    .and_then(|_| context.bucket_that_lacks(partition, log.topic_id()));
                let bucket = bucket.map(Path::to_owned);
                replicas.push(TopicCopy { log, path, log_start: start.local, remote, bucket });
            }
            replicas.extend(lone);
        }
        let Some(first) = replicas.first() else { return };
        if let Some((name, number)) = self.name.zip(first.number())
            && context.assignment(name, number).is_some_and(|it| replicas.len() < it.replicas.len())
        {
            self.lack_a_replica.insert(number);
        }
        self.partitions.push(replicas);
    }

    pub(super) fn first_copy(&self) -> Option<&TopicCopy> {
        self.partitions.first()?.first()
    }

    /// Whether Kafka or a schema registry writes it, so that only damage can be wrong with it.
    pub(super) fn is_internal(&self) -> bool {
        self.name.is_some_and(|name| {
            name == SchemaRegistry::TOPIC || InternalTopic::from_name(name).is_some()
        })
    }
}

impl TopicCopy {
    fn lone(log: LogFiles, path: &Path) -> Self {
        let (log, path) = (Arc::new(log), path.to_owned());
        TopicCopy { log, path, log_start: Offset::MIN, remote: None, bucket: None }
    }

    /// The first offset that a consumer can be given, from either tier.
    pub(super) fn first_served(&self) -> Offset {
        self.remote.as_ref().map_or(self.log_start, |remote| *remote.start())
    }

    /// The finding for its remote offsets from `first` on, if it has any.
    pub(super) fn remote_from(&self, first: Offset) -> Option<Finding> {
        let offsets = overlap(self.remote.as_ref()?, &(first..=Offset::MAX))?;
        Some(tiered::without_uploads(&self.log.partition, offsets, self.bucket.as_deref()))
    }

    pub(super) fn number(&self) -> Option<i32> {
        self.log.partition.number()
    }
}
