//! The cluster that a copy is fitted to, and what a partition has to become there.
//!
//! The copy keeps its offsets. It gets the topic's id, leader epoch 0, and producer ids that no
//! cluster hands out, since a broker can rebuild a producer's state from its batches at any time.

use std::path::PathBuf;

use super::folder::Folder;
use super::item::SalvageKind;
use super::log::LogPlan;
use crate::base::{Crc, Error, Uuid};
use crate::engine::cluster::{Context, Metadata};
use crate::engine::finding::words;
use crate::engine::log::{LogCursor, LogEnd, LogFiles, PartitionFacts, RootFacts};
use crate::format::{
    Batch, EPOCH_CHECKPOINT, EpochEntry, EpochHistory, InternalTopic, PARTITION_METADATA,
    PartitionMetadata, PartitionName, PartitionState, Version, frame,
};
use crate::io::{Entry, Inventory, Partition};

/// The bit that is set in every producer id of a fitted copy. A controller counts producer ids up from 0,
/// and never gets this far.
const RETIRED_PRODUCER: i64 = 1 << 62;

pub(super) struct Target<'a> {
    pub(super) context: Context<'a>,
    topic: Option<&'a str>,
}

/// Where a fitted partition goes.
#[derive(Clone, Debug)]
pub(super) struct Destination {
    pub(super) name: PartitionName,
    pub(super) replicas: Vec<ReplicaPlace>,
    /// Whether retention would delete some of it at once.
    pub(super) would_expire: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ReplicaPlace {
    pub(super) broker: i32,
    /// The log dir that has the replica. `None` if it was not given.
    pub(super) log_dir: Option<PathBuf>,
}

impl<'a> Target<'a> {
    pub(super) fn of(cluster: &'a Inventory, topic: Option<&'a str>) -> Result<Self, Error> {
        let mut contexts = Context::all_in(cluster);
        let path = cluster.log_dirs().first().map(|dir| dir.path().to_owned()).unwrap_or_default();
        let reason = match contexts.pop() {
            Some(_) if !contexts.is_empty() => "the log dirs are of several clusters",
            Some(context) => match context.metadata().map(|it| it.source().is_complete()) {
                Some(true) => return Ok(Target { context, topic }),
                Some(false) => "its metadata log is damaged: name another node's",
                None => "it has no metadata log: name a log dir with __cluster_metadata-0 too",
            },
            None => "it is no log dir",
        };
        Err(Error::refused(&path, reason))
    }

    pub(super) fn metadata(&self) -> &Metadata {
        self.context.metadata().expect("a target has a metadata log")
    }

    pub(super) fn is_running(&self) -> bool {
        self.context.roots().iter().any(|root| root.is_running)
    }

    pub(super) fn name_for(&self, name: &PartitionName) -> PartitionName {
        PartitionName::live(self.topic.unwrap_or(&name.topic), name.number)
    }

    /// Whether to fit `partition` to the target. Internal topics, future replicas and the target's own
    /// replicas of the destination are left out.
    pub(super) fn wants(&self, partition: &Partition) -> bool {
        let Some(name) =
            partition.name.as_ref().filter(|it| InternalTopic::from_name(&it.topic).is_none())
        else {
            return false;
        };
        let own = partition.path().canonicalize().ok();
        let is_it = |(_, replica): (_, &Partition)| {
            own.is_some() && replica.path().canonicalize().ok() == own
        };
        let name_there = self.name_for(name);
        name.state != PartitionState::Future
            && !self.context.copies(&name_there.topic, name.number).any(is_it)
    }

    /// The target's context, if the topic is or was the target's, so that its coordinators know how the
    /// topic's transactions ended.
    pub(super) fn witness_of(&self, topic_id: Option<Uuid>) -> Option<&Context<'a>> {
        self.metadata().has_or_had(topic_id?).then_some(&self.context)
    }

    /// Changes the plan so that it writes the target's partition. `None` if the target lacks the topic.
    pub(super) fn fit(
        &self,
        facts: &PartitionFacts<'_>,
        log: &mut LogPlan,
        folder: &mut Folder,
    ) -> Option<Destination> {
        let (name, path) = (self.name_for(facts.partition.name.as_ref()?), facts.partition.path());
        folder.name = name.plain().into();
        let topic = self.metadata().topic(&name.topic)?;
        let mut destination =
            Destination { name: name.clone(), replicas: Vec::new(), would_expire: false };
        let Some(assignment) = topic.partitions.get(&name.number) else {
            let count = words::count(topic.partitions.len() as u64, "partition");
            let why = format!("the cluster's {} has only {count}", name.topic);
            folder.say(SalvageKind::Refused, path, format!("{why}. Add more, and run this again"));
            return Some(destination);
        };
        let mut refusals = Vec::new();
        for &broker in &assignment.replicas {
            let mut copies = self.context.copies(&name.topic, name.number);
            let replica = copies.find(|(root, _)| root.node_id() == Some(broker));
            if let Some((root, replica)) = replica {
                refusals.extend(extend_past_replica(root, replica, log).err());
            }
            let log_dir = replica.map(|(root, _)| root.dir.path().to_owned());
            destination.replicas.push(ReplicaPlace { broker, log_dir });
        }
        if self.context.is_tiered(&name.topic) == Some(true) {
            let risk = "remote storage may hold records of it";
            refusals.push(format!("the cluster's {} is tiered, and {risk}", name.topic));
        }
        if let Some(why) = refusals.first() {
            let message =
                format!("{why}. Create another topic, and name it with `Salvage::as_topic`");
            folder.say(SalvageKind::Refused, path, message);
        }

        log.roll();
        log.history = EpochHistory::new(&[EpochEntry { epoch: 0, start_offset: log.first_base() }]);
        folder.put(&path.join(EPOCH_CHECKPOINT), log.history.text());
        folder.put(&path.join(PARTITION_METADATA), PartitionMetadata::text(topic.id));
        let message = format!("it becomes {}, with the topic id {}", name.plain(), topic.id);
        folder.say(SalvageKind::Fitted, path, message);
        destination.would_expire = self.add_cautions(facts, log, &destination, folder);
        Some(destination)
    }

    /// Adds cautions about the log start, compaction and retention. Returns whether retention would delete
    /// some of the log.
    fn add_cautions(
        &self,
        facts: &PartitionFacts<'_>,
        log: &LogPlan,
        destination: &Destination,
        folder: &mut Folder,
    ) -> bool {
        let (topic, path) = (&destination.name.topic, facts.partition.path());
        let config = self.context.config(topic, destination.replicas.first().map(|it| it.broker));
        let mut say = |message: String| folder.say(SalvageKind::Caution, path, message);
        if let Some(start) = log.start.filter(|&start| start > log.first_base()) {
            say(format!(
                "the records below offset {start} had been deleted, and will be served again"
            ));
        }
        if config.compacts == Some(true) && facts.config.compacts != Some(true) {
            say(format!(
                "{topic} is compacted in the cluster, which will keep only the last record of each key"
            ));
        }
        let oldest =
            facts.segments.iter().map(|it| it.totals.max_timestamp).find(|&time| time >= 0);
        let is_old =
            |&ms: &i64| oldest.is_some_and(|time| time < self.context.now().saturating_sub(ms));
        let size: u64 = log.segments.iter().map(|segment| segment.size()).sum();
        let limit = match (config.retention.ms.value, config.retention.bytes.value) {
            (Some(ms), _) if is_old(&ms) => format!("retention.ms is {}", words::duration(ms)),
            (_, Some(bytes)) if size > bytes as u64 => {
                format!("retention.bytes is {}", words::size(bytes as u64))
            }
            _ => return false,
        };
        say(format!(
            "retention would delete these records again, since {limit}. The steps lift that first"
        ));
        true
    }
}

/// Makes `log` end no earlier than the replica that it replaces, so that no offset is used twice.
fn extend_past_replica(
    root: &RootFacts<'_>,
    replica: &Partition,
    log: &mut LogPlan,
) -> Result<(), String> {
    let files = LogFiles::list(root, replica).map_err(|error| error.to_string())?;
    let (path, mut cursor) = (replica.path().display(), LogCursor::at_start(&files.segments));
    if cursor.next_entry().is_some_and(|(_, entry)| !matches!(entry, Entry::Padding(_))) {
        return Err(format!("{path} holds records, which would be overwritten"));
    }
    if let Some(start) =
        root.checkpointed(replica).log_start.filter(|&start| start > log.first_base())
    {
        return Err(format!(
            "the log start of {path} is {start}, and its broker would delete all below"
        ));
    }
    log.end = log.end.max(LogEnd::of(&files).end_offset);
    Ok(())
}

pub(super) fn retired(producer_id: i64) -> i64 {
    producer_id | RETIRED_PRODUCER
}

/// The batch with leader epoch 0 and a retired producer id. The caller must have verified its checksum,
/// since a new one is computed.
pub(super) fn refit<'b>(batch: &Batch<'_>, bytes: &'b mut Vec<u8>) -> &'b [u8] {
    batch.as_bytes().clone_into(bytes);
    if batch.head().version == Version::V2 {
        bytes[frame::LEADER_EPOCH_AT..][..4].fill(0);
    }
    if let Some(id) = batch.producer_id() {
        bytes[frame::PRODUCER_ID_AT..][..8].copy_from_slice(&retired(id).to_be_bytes());
        let field = Version::V2.crc_field();
        let checksum = Crc::Castagnoli.of(&bytes[field.end..]);
        bytes[field].copy_from_slice(&checksum.to_be_bytes());
    }
    bytes
}
