//! Who wrote what and when, by the headers of the batches.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::description::{Description, caveat, unseen_batches};
use crate::base::{Error, Offset, Timestamp};
use crate::engine::cluster::Context;
use crate::engine::cluster::buckets::ALL_OFFSETS;
use crate::engine::finding::faults;
use crate::engine::log::{Depth, LogFiles, PartitionFacts, Rider, SegmentRole, model_logs};
use crate::engine::run::Resources;
use crate::format::PartitionName;
use crate::io::{Entry, Partition, Scope};

const MAX_LISTED_REPEATS: usize = 20;

/// What one producer wrote to one partition, and is still in its log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProducerDescription {
    /// The cluster, when its log dirs name one.
    pub cluster_id: Option<String>,
    /// The partition's topic.
    pub topic: String,
    /// The partition's number.
    pub partition: i32,
    /// `None` stands for all producers that are not idempotent.
    pub producer_id: Option<i64>,
    /// Its epoch when it last wrote.
    pub producer_epoch: Option<i16>,
    /// Its transactional id, if the coordinator's log knows it.
    pub transactional_id: Option<String>,
    /// Its data batches.
    pub batches: u64,
    /// Their records, aborted ones included.
    pub records: u64,
    /// Their size.
    pub bytes: u64,
    /// From the first of them to the last.
    pub offsets: RangeInclusive<Offset>,
    /// From the earliest to the latest of the batches' largest timestamps.
    pub time_span: Option<RangeInclusive<Timestamp>>,
    /// How many batches have a sequence that the producer had used in the same epoch: duplicates.
    pub repeats: u64,
    /// The offsets of the first twenty of those.
    pub repeated_offsets: Vec<RangeInclusive<Offset>>,
}

pub(super) fn describe(
    resources: &Resources,
    context: &Context<'_>,
    description: &mut Description<ProducerDescription>,
) {
    let mut tally = Tally::default();
    for (partition, log) in logs(context) {
        let log = log.map_err(|error| {
            description.note([faults::unreadable(&error).in_partition(partition)])
        });
        let Ok(log) = log else { continue };
        description.note(context.remote_part(&log, &ALL_OFFSETS).map(caveat));
        let config = context.config(partition.topic().unwrap_or_default(), log.node_id);
        let flow =
            model_logs(&[log], config, Depth::Checksums, resources, &mut tally, |_, model, _| {
                description.summary.partitions += 1;
                description.note(unseen_batches(model));
            });
        if flow.is_break() {
            break;
        }
    }
    tally.all.sort_by(|a, b| {
        (&a.topic, a.partition, a.producer_id).cmp(&(&b.topic, b.partition, b.producer_id))
    });
    for mut producer in tally.all {
        let known = producer.producer_id.and_then(|id| context.transactions().of_producer(id));
        producer.transactional_id = known.map(|(id, _)| id.to_owned());
        producer.cluster_id = context.cluster.id().map(str::to_owned);
        description.items.push(producer);
    }
}

/// The best copy of each selected partition, from both tiers.
fn logs<'c>(
    context: &'c Context<'_>,
) -> impl Iterator<Item = (&'c Partition, Result<LogFiles, Error>)> {
    let local = context.selected().filter_map(|(topic, number)| {
        let replicas = context.replicas(topic, number)?;
        let (root, partition) = (context.root_of(replicas.best().dir)?, replicas.best().partition);
        let asked = if partition.scope.is_nothing() {
            &partition.with_scope(Scope::Everything)
        } else {
            partition
        };
        Some((partition, context.log(root, asked, &ALL_OFFSETS)))
    });
    let remote = context.buckets.partitions().filter(|it| context.stands_alone(it));
    local.chain(remote.map(|it| (it, Ok(context.uploaded_log(it, &ALL_OFFSETS)))))
}

/// The header of a data batch.
struct Write {
    producer: Option<(i64, i16)>,
    sequences: Option<(i32, i32)>,
    offsets: RangeInclusive<Offset>,
    time: Option<Timestamp>,
    records: u64,
    bytes: u64,
}

#[derive(Default)]
struct Tally {
    all: Vec<ProducerDescription>,
    name: Option<PartitionName>,
    is_served: bool,
    /// The producers of the current partition by id, each with the highest sequence of its current epoch.
    own: BTreeMap<Option<i64>, (ProducerDescription, Option<i32>)>,
}

impl Rider for Tally {
    type Gathered = Vec<Write>;

    fn gather(writes: &mut Vec<Write>, entry: &Entry<'_>) {
        writes.extend(entry.intact_batch().filter(|batch| !batch.is_control()).map(|batch| {
            Write {
                producer: batch.producer_id().zip(batch.producer_epoch()),
                sequences: batch.base_sequence().zip(batch.sequence_at(batch.last_offset())),
                offsets: batch.head().known_first_offset()..=batch.last_offset(),
                time: batch.max_timestamp(),
                records: batch.record_count().unwrap_or(1).max(0) as u64,
                bytes: batch.as_bytes().len() as u64,
            }
        }));
    }

    fn begin_partition(&mut self, facts: &PartitionFacts<'_>) {
        self.name = facts.partition.name.clone().filter(|name| !name.is_metadata_log());
    }

    fn begin_segment(&mut self, role: SegmentRole) {
        self.is_served = matches!(role, SegmentRole::Live | SegmentRole::Swap);
    }

    fn take(&mut self, writes: Vec<Write>) {
        if !self.is_served {
            return;
        }
        let Some(name) = &self.name else { return };
        for write in writes {
            let id = write.producer.map(|(id, _)| id);
            let (producer, highest) =
                self.own.entry(id).or_insert_with(|| (first(name, id, &write), None));
            add(producer, highest, write);
        }
    }

    fn end_partition(&mut self, _: bool) {
        self.all.extend(std::mem::take(&mut self.own).into_values().map(|(producer, _)| producer));
    }
}

fn first(name: &PartitionName, producer_id: Option<i64>, write: &Write) -> ProducerDescription {
    ProducerDescription {
        cluster_id: None,
        topic: name.topic.clone(),
        partition: name.number,
        producer_id,
        producer_epoch: None,
        transactional_id: None,
        batches: 0,
        records: 0,
        bytes: 0,
        offsets: write.offsets.clone(),
        time_span: None,
        repeats: 0,
        repeated_offsets: Vec::new(),
    }
}

fn add(producer: &mut ProducerDescription, highest: &mut Option<i32>, write: Write) {
    let epoch = write.producer.map(|(_, epoch)| epoch);
    if std::mem::replace(&mut producer.producer_epoch, epoch) != epoch {
        *highest = None;
    }
    if let Some((first, last)) = write.sequences
        && epoch.is_some()
    {
        // Sequences wrap around to 0, so one that is far below the highest is a later one.
        let is_used = |sequence: i32| {
            highest.is_some_and(|it| (0..i32::MAX / 2).contains(&it.wrapping_sub(sequence)))
        };
        if is_used(first) {
            producer.repeats += 1;
            let has_room = producer.repeated_offsets.len() < MAX_LISTED_REPEATS;
            producer.repeated_offsets.extend(has_room.then(|| write.offsets.clone()));
        }
        if !is_used(last) {
            *highest = Some(last);
        }
    }
    producer.batches += 1;
    producer.records += write.records;
    producer.bytes += write.bytes;
    producer.offsets = *producer.offsets.start()..=*write.offsets.end();
    if let Some(time) = write.time {
        let (earliest, latest) =
            producer.time_span.take().map_or((time, time), RangeInclusive::into_inner);
        producer.time_span = Some(earliest.min(time)..=latest.max(time));
    }
}
