//! The buckets of a cluster, and which local logs their partitions belong to.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use super::Context;
use crate::base::{Error, Offset, Offsets, Uuid};
use crate::engine::finding::{Code, Finding, quoted_path};
use crate::engine::log::{LogFiles, RemoteLog, RootFacts, Tier};
use crate::format::InternalTopic;
use crate::io::tier::RemotePartition;
use crate::io::{LogDir, Partition, or_current};

pub(crate) const ALL_OFFSETS: Offsets = Offset::MIN..=Offset::MAX;

/// The metadata of a topic that the cluster does not have. All its uploads are orphans.
static NO_SEGMENTS: LazyLock<RemoteLog> =
    LazyLock::new(|| RemoteLog { last_start: Some(Offset::MAX), ..RemoteLog::default() });

#[derive(Default)]
pub(crate) struct Buckets<'a> {
    pub(crate) dirs: Vec<&'a LogDir>,
    partitions: Vec<&'a Partition>,
    /// The first directory of each topic id and number.
    by_id: HashMap<(Uuid, i32), &'a Partition>,
}

impl<'a> Buckets<'a> {
    pub(super) fn add(&mut self, bucket: &'a LogDir, partition: &'a Partition) {
        if !self.dirs.last().is_some_and(|&last| std::ptr::eq(last, bucket)) {
            self.dirs.push(bucket);
        }
        let key = &remote(partition).key;
        self.by_id.entry((key.topic_id, key.name.number)).or_insert(partition);
        self.partitions.push(partition);
    }

    /// The partitions in the buckets that were asked for.
    pub(crate) fn partitions(&self) -> impl Iterator<Item = &'a Partition> {
        self.partitions.iter().copied().filter(|partition| !partition.scope.is_nothing())
    }

    /// The directory with the uploads of a local partition.
    pub(crate) fn of(
        &self,
        partition: &Partition,
        topic_id: Option<Uuid>,
    ) -> Option<&'a Partition> {
        let name = partition.live_name()?;
        self.by_id.get(&(topic_id?, name.number)).copied()
    }

    /// The arguments with which a salvage reads the buckets, each after a space.
    pub(crate) fn salvage_arguments(&self) -> String {
        let paths = self.dirs.iter().flat_map(|dir| match dir.scope.is_everything() {
            true => vec![or_current(dir.path())],
            false => dir.all_partitions.iter().map(Partition::path).collect(),
        });
        let keys = self.partitions.iter().take(1).flat_map(|it| &remote(it).reader.keys.files);
        let keys = keys.map(|key| format!(" --decryption-key {}", quoted_path(key)));
        paths.map(|path| format!(" --from {}", quoted_path(path))).chain(keys).collect()
    }

    fn owns(&self, partition: &Partition) -> bool {
        let key = &remote(partition).key;
        self.by_id.contains_key(&(key.topic_id, key.name.number))
    }
}

pub(crate) fn remote(partition: &Partition) -> &RemotePartition {
    partition.remote.as_ref().expect("the partition is in a bucket")
}

impl<'a> Context<'a> {
    /// The cluster that a partition in a bucket has joined.
    pub(crate) fn of_remote<'c>(contexts: &'c [Self], partition: &Partition) -> &'c Self {
        let owner = contexts.iter().find(|context| context.buckets.owns(partition));
        owner.expect("every partition of a bucket is in a cluster")
    }

    /// Whether a local replica or the metadata has the topic id of this partition in a bucket.
    pub(super) fn knows(&self, partition: &Partition) -> bool {
        let id = remote(partition).key.topic_id;
        !self.replicas_of(partition).is_empty()
            || self.metadata().is_some_and(|it| it.has_or_had(id))
    }

    /// A bucket that was named whole and holds uploads of this cluster, if it has none of `partition`.
    pub(crate) fn bucket_that_lacks(
        &self,
        partition: &Partition,
        topic_id: Option<Uuid>,
    ) -> Option<&'a Path> {
        if topic_id.is_none() || self.buckets.of(partition, topic_id).is_some() {
            return None;
        }
        let is_own = |dir: &&&LogDir| {
            dir.scope.is_everything() && dir.all_partitions.iter().any(|it| self.knows(it))
        };
        Some(self.buckets.dirs.iter().find(is_own)?.path())
    }

    /// A partition's log from both tiers, whether its directory is local or in a bucket. Uploads that hold
    /// none of the `wanted` offsets may be left out.
    pub(crate) fn log(
        &self,
        root: &RootFacts<'_>,
        partition: &Partition,
        wanted: &Offsets,
    ) -> Result<LogFiles, Error> {
        if partition.remote.is_some() {
            return Ok(self.uploaded_log(partition, wanted));
        }
        let log = LogFiles::list(root, partition)?;
        let has_buckets = !self.buckets.partitions.is_empty() && log.is_whole();
        Ok(match has_buckets.then(|| self.buckets.of(partition, log.topic_id())).flatten() {
            Some(uploads) => {
                let tier = self.tier_with(uploads, Some(&log));
                log.after_uploads(&tier, wanted)
            }
            None => log,
        })
    }

    /// The log that the uploads in a bucket's directory make by themselves.
    pub(crate) fn uploaded_log(&self, partition: &Partition, wanted: &Offsets) -> LogFiles {
        LogFiles::of_uploads(partition, &self.tier(partition), wanted)
    }

    /// Whether a partition in a bucket has to be read by itself, since no selected local log includes its
    /// uploads. A partition with only orphans is not read, unless its own path was named.
    pub(crate) fn stands_alone(&self, partition: &Partition) -> bool {
        let takes_it_in = |(replica, log): &(&Partition, LogFiles)| {
            replica.scope.is_everything() && !log.segments.is_empty()
        };
        let is_orphaned = || partition.was_found && self.tier(partition).served().is_empty();
        !self.replicas_of(partition).iter().any(takes_it_in) && !is_orphaned()
    }

    /// The local copies of a partition in a bucket, whether or not they were asked for.
    pub(crate) fn replicas_of(&self, partition: &Partition) -> Vec<(&'a Partition, LogFiles)> {
        let key = &remote(partition).key;
        let copies = self.copies(&key.name.topic, key.name.number);
        let logs = copies.map(|(root, replica)| (replica, LogFiles::as_context(root, replica)));
        logs.filter(|(_, log)| log.topic_id() == Some(key.topic_id)).collect()
    }

    /// A partition in a bucket, as the replica with the newest leader epoch sees it.
    pub(crate) fn tier<'t>(&'t self, partition: &'t Partition) -> Tier<'t> {
        let replicas = self.replicas_of(partition);
        let logs = replicas.iter().map(|(_, log)| log);
        let newest = logs.max_by_key(|log| {
            (log.epoch_history().latest(), log.durability.checkpointed.log_start)
        });
        self.tier_with(partition, newest)
    }

    fn tier_with<'t>(&'t self, partition: &'t Partition, replica: Option<&LogFiles>) -> Tier<'t> {
        let bucket = remote(partition);
        let metadata = self.remote_metadata(partition);
        let mut tier = Tier { bucket, metadata, log_start: None, history: None };
        let Some(replica) = replica else { return tier };
        // After a crash the checkpointed log start can be a minute old. Only `__remote_log_metadata` tells
        // what has expired since, so without it the log starts no earlier than the first upload.
        let first_upload = bucket.uploads.first().map(|upload| upload.start);
        let is_current = replica.durability.is_clean() || metadata.is_some();
        let row = replica.durability.checkpointed.log_start;
        tier.log_start =
            row.map(|row| if is_current { row } else { row.max(first_upload.unwrap_or(0)) });

        let history = replica.epoch_history();
        let first = tier.log_start.or(first_upload).unwrap_or(0);
        let leads_to_all = match metadata {
            Some(log) => log
                .out_of_reach(&history, &(first..=replica.first_base().unwrap_or(0) - 1))
                .is_none(),
            None => history.start().is_none_or(|start| start <= first),
        };
        tier.history = Some(history).filter(|history| history.start().is_some() && leads_to_all);
        tier
    }

    /// The partition's remote segments, as `__remote_log_metadata` lists them. A deleted topic that it does
    /// not mention has none, provided that all of `__remote_log_metadata` is at hand.
    fn remote_metadata(&self, partition: &Partition) -> Option<&RemoteLog> {
        let key = &remote(partition).key;
        self.remote_log(Some(key.topic_id), key.name.number).or_else(|| {
            let metadata = self.metadata()?;
            let topic = metadata.topic(InternalTopic::RemoteLogMetadata.name())?;
            let is_gone = metadata.removed_topics().contains_key(&key.topic_id);
            (is_gone && self.remote_logs().replayed == topic.partitions.len())
                .then_some(&*NO_SEGMENTS)
        })
    }

    /// The note for a partition in a bucket whose uploads have to be taken on trust.
    pub(crate) fn unknown_liveness(&self, partition: &Partition) -> Option<Finding> {
        let message = "without __remote_log_metadata, every whole upload is taken to be live";
        let detail = "uploads that are gone from either end do not show, nor do orphans";
        let note = Finding::new(Code::REMOTE_METADATA_MISSING, partition.path(), message)
            .with_detail(detail)
            .with_shared_cause(detail);
        self.remote_metadata(partition).is_none().then(|| note.in_partition(partition))
    }
}
