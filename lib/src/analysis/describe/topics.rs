//! Partitions: what their logs hold, and what the metadata says about them.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::description::{Description, caveat};
use crate::base::{NO_TIMESTAMP, Offset, Timestamp, Uuid};
use crate::engine::cluster::{Assignment, Context, Replicas, tiered};
use crate::engine::log::PartitionFacts;
use crate::engine::run::Resources;
use crate::format::Compression;

/// One partition of a topic.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PartitionDescription {
    /// The cluster, when its log dirs name one.
    pub cluster_id: Option<String>,
    /// The topic's name.
    pub topic: String,
    /// Which incarnation of that name it is.
    pub topic_id: Option<Uuid>,
    /// The partition's number.
    pub partition: i32,
    /// What its log holds, if a copy is at hand.
    pub log: Option<LogDescription>,
    /// What it has in a bucket, if that is among the paths.
    pub uploads: Option<UploadsDescription>,
    /// Where it lives, if the metadata log is at hand and knows it.
    pub placement: Option<Placement>,
    /// The configs that were set on the topic, by name. A secret's value is `None`.
    pub configs: Vec<(String, Option<String>)>,
}

/// The log of the copy that reaches furthest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LogDescription {
    /// That copy's directory.
    pub path: PathBuf,
    /// How many copies are at hand.
    pub copies: usize,
    /// The first offset that consumers are given.
    pub start_offset: Offset,
    /// The first of them on this disk. On a tiered topic, those before it are in remote storage.
    pub local_start_offset: Offset,
    /// The offset after the last batch.
    pub end_offset: Offset,
    /// The offset up to which records are known to be committed.
    pub high_watermark: Option<Offset>,
    /// The size of its batches.
    pub bytes: u64,
    /// The number of its segments.
    pub segments: usize,
    /// From the earliest time at which a batch begins to the latest time of any record.
    pub time_span: Option<RangeInclusive<Timestamp>>,
    /// The codecs of its data batches.
    pub codecs: Vec<Compression>,
    /// Its message formats.
    pub magics: Vec<i8>,
}

/// The uploads of a partition that are live, or are taken to be. None of their batches is read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UploadsDescription {
    /// Their directory.
    pub path: PathBuf,
    /// From the start of the first to the end of the last.
    pub offsets: Option<RangeInclusive<Offset>>,
    /// How many there are. They can overlap.
    pub segments: usize,
    /// The size of their objects, as they are stored.
    pub bytes: u64,
}

/// A partition's brokers, as the metadata log last recorded them.
///
/// A broker that stops cleanly gives up its leaderships and leaves the in-sync set.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Placement {
    /// The leader, unless the partition is offline.
    pub leader: Option<i32>,
    /// The number of the last election.
    pub leader_epoch: i32,
    /// The assigned brokers, the preferred leader first.
    pub replicas: Vec<i32>,
    /// The in-sync replicas.
    pub isr: Vec<i32>,
    /// The eligible leader replicas: out of the ISR, and still fit to be elected. Kafka 4 keeps them.
    pub elr: Vec<i32>,
    /// The replicas that were eligible until they crashed.
    pub last_known_elr: Vec<i32>,
}

pub(super) fn describe(
    resources: &Resources,
    context: &Context<'_>,
    description: &mut Description<PartitionDescription>,
) {
    description.note(context.unknown_metadata("leaders, replicas and configs"));
    let first = description.items.len();
    description.each_partition(context, resources, |replicas, facts, description| {
        let (partition, remote) = (facts.partition, replicas.log_start().remote());
        if let Some(remote) = remote
            && let Some(bucket) = context.bucket_that_lacks(partition, facts.topic_id())
        {
            description.note([caveat(tiered::not_in_bucket(partition, remote, bucket))]);
        }
        let name = facts.partition.name.as_ref();
        let name = name.filter(|name| !name.is_metadata_log() || !facts.partition.was_found);
        description.items.extend(name.map(|name| {
            let partition = from_metadata(context, &name.topic, name.number, replicas.assignment);
            let topic_id = replicas.best().topic_id.or(partition.topic_id);
            PartitionDescription { topic_id, log: Some(log(replicas, facts)), ..partition }
        }));
    });

    let is_whole = context.cluster.log_dirs().iter().any(|dir| dir.scope.is_everything());
    let metadata = if is_whole { context.metadata() } else { None };
    for topic in metadata.iter().flat_map(|metadata| metadata.topics()) {
        let elsewhere =
            topic.partitions.iter().filter(|&(&number, _)| !context.has_copy(&topic.name, number));
        description.items.extend(elsewhere.map(|(&number, assignment)| {
            from_metadata(context, &topic.name, number, Some(assignment))
        }));
    }
    add_uploads(context, description, first);
    description.items[first..]
        .sort_by(|a, b| (&a.topic, a.partition).cmp(&(&b.topic, b.partition)));
}

/// Adds each bucket partition's uploads to its item, looked for from index `first` on, or to a new item.
fn add_uploads(
    context: &Context<'_>,
    description: &mut Description<PartitionDescription>,
    first: usize,
) {
    let items = description.items.iter().enumerate().skip(first);
    let places =
        HashMap::<_, _>::from_iter(items.map(|(at, it)| ((it.topic_id, it.partition), at)));
    for partition in context.buckets.partitions() {
        let tier = context.tier(partition);
        let (served, key) = (tier.served(), &tier.bucket.key);
        let Some((oldest, _)) = served.first() else { continue };
        let newest = tier.open(&served[served.len().saturating_sub(2)..]);
        let uploads = Some(UploadsDescription {
            path: partition.path().to_owned(),
            offsets: newest.iter().filter_map(|it| it.end).max().map(|end| oldest.start..=end),
            segments: served.len(),
            bytes: served.iter().map(|(upload, _)| upload.stored_bytes()).sum(),
        });
        description.note(context.unknown_liveness(partition));
        for offsets in tier.known_to_be_missing() {
            description
                .note([caveat(tiered::missing(partition.path(), offsets).in_partition(partition))]);
        }
        match places.get(&(Some(key.topic_id), key.name.number)) {
            Some(&at) => description.items[at].uploads = uploads,
            None => {
                let unplaced = from_metadata(context, &key.name.topic, key.name.number, None);
                let topic_id = Some(key.topic_id);
                description.items.push(PartitionDescription { topic_id, uploads, ..unplaced });
            }
        }
    }
}

fn from_metadata(
    context: &Context<'_>,
    topic: &str,
    partition: i32,
    assignment: Option<&Assignment>,
) -> PartitionDescription {
    let metadata = assignment.and(context.metadata());
    let configs = metadata.iter().flat_map(|metadata| metadata.topic_configs(topic));
    PartitionDescription {
        cluster_id: context.cluster.id().map(str::to_owned),
        topic: topic.to_owned(),
        topic_id: metadata.and_then(|metadata| Some(metadata.topic(topic)?.id)),
        partition,
        log: None,
        uploads: None,
        placement: assignment.map(|assignment| Placement {
            leader: assignment.leader,
            leader_epoch: assignment.leader_epoch,
            replicas: assignment.replicas.clone(),
            isr: assignment.isr.clone(),
            elr: assignment.elr.clone(),
            last_known_elr: assignment.last_known_elr.clone(),
        }),
        configs: configs
            .map(|(name, config)| (name.clone(), config.shown().map(str::to_owned)))
            .collect(),
    }
}

fn log(replicas: &Replicas<'_>, facts: &PartitionFacts<'_>) -> LogDescription {
    let segments = facts.served();
    let totals = || segments.iter().map(|segment| &segment.totals);
    let ids_in = |bits: u8| (0..8).filter(move |id| bits >> id & 1 != 0);
    let latest =
        totals().map(|totals| totals.max_timestamp).max().filter(|&latest| latest != NO_TIMESTAMP);
    let earliest = totals().map(|totals| totals.min_timestamp).min();
    LogDescription {
        path: facts.partition.path().to_owned(),
        copies: replicas.count(),
        start_offset: replicas.log_start().offset,
        local_start_offset: replicas.log_start().local,
        end_offset: replicas.best().end.end_offset,
        high_watermark: replicas.high_watermark(),
        bytes: segments.iter().map(|segment| segment.log().size() - segment.padding()).sum(),
        segments: segments.len(),
        time_span: earliest.zip(latest).map(|(earliest, latest)| earliest.min(latest)..=latest),
        codecs: ids_in(totals().fold(0, |all, it| all | it.codecs)).map(Compression).collect(),
        magics: ids_in(totals().fold(0, |all, it| all | it.magics)).map(|it| it as i8).collect(),
    }
}
