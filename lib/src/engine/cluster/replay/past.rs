//! What a cluster's logs still tell of topics that are gone, and of who wrote and read them.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::cluster::Cluster;
use super::fields::{int, text};
use super::metadata::Metadata;
use super::metadata::configs::Configs;
use super::metadata::history::{Change, History};
use super::metadata::topic::Topic;
use super::reader::Visit;
use super::source::replay_best;
use super::transactions::read_record;
use crate::base::{Offset, Timestamp};
use crate::engine::log::LogFiles;
use crate::format::{InternalTopic, PartitionName};

/// A topic from its creation to its deletion. Several can have had one name.
#[derive(Debug)]
pub(crate) struct Incarnation {
    /// As it was at the end.
    pub(crate) topic: Topic,
    pub(crate) configs: Configs,
    /// `None` if the log does not reach back so far.
    pub(crate) created: Option<Timestamp>,
    pub(crate) deleted: Option<Timestamp>,
    /// The topic's partition count, from the earliest that is known to the last.
    pub(crate) counts: RangeInclusive<i32>,
    pub(crate) was_reassigned: bool,
}

#[derive(Default)]
struct Life {
    created: Option<Timestamp>,
    added_partitions: i32,
    was_reassigned: bool,
}

impl Incarnation {
    /// The deleted ones in the order of their deletion, and then those of `metadata`.
    pub(crate) fn all(log: &Arc<LogFiles>, metadata: &Metadata) -> Vec<Self> {
        let (mut all, mut lives) = (Vec::new(), HashMap::<String, Life>::new());
        History::of(log, Timestamp::MAX, |time, _, change| match change {
            Change::TopicCreated(name) => {
                _ = lives.insert(name, Life { created: Some(time), ..Life::default() })
            }
            Change::PartitionCreated(name) => {
                let life = lives.entry(name.topic).or_default();
                life.added_partitions += i32::from(life.created != Some(time));
            }
            Change::Reassigned { name, .. } => {
                lives.entry(name.topic).or_default().was_reassigned = true
            }
            Change::TopicDeleted(topic, configs) => {
                let life = lives.remove(&topic.name).unwrap_or_default();
                all.push(life.of(topic, configs, Some(time)));
            }
            _ => {}
        });
        for topic in metadata.topics() {
            let life = lives.remove(&topic.name).unwrap_or_default();
            all.push(life.of(topic.clone(), metadata.topic_configs(&topic.name).clone(), None));
        }
        all
    }
}

impl Life {
    fn of(self, topic: Topic, configs: Configs, deleted: Option<Timestamp>) -> Incarnation {
        let Life { created, added_partitions, was_reassigned } = self;
        let count = topic.partitions.len() as i32;
        let counts = count - added_partitions..=count;
        Incarnation { topic, configs, created, deleted, counts, was_reassigned }
    }
}

/// Where a transactional producer has written, as far back as its coordinator's log reaches.
#[derive(Debug)]
pub(crate) struct Written {
    pub(crate) since: Timestamp,
    pub(crate) partitions: HashSet<PartitionName>,
}

/// By producer id.
pub(crate) fn written_in_transactions(cluster: &Cluster<'_>) -> HashMap<i64, Written> {
    let mut written = HashMap::new();
    read_all(cluster, InternalTopic::TransactionState, |batch, record| {
        if batch.is_control() {
            return None;
        }
        let (_, state) = read_record(record)?;
        let (state, since) = (state?, record.timestamp()?);
        let own = written
            .entry(state.producer_id)
            .or_insert(Written { since, partitions: HashSet::new() });
        for (topic, numbers) in &state.partitions {
            own.partitions.extend(numbers.iter().map(|&number| PartitionName::live(topic, number)));
        }
        Some(())
    });
    written
}

/// The highest offset that any group has committed in each partition, deleted commits included.
pub(crate) fn highest_commits(cluster: &Cluster<'_>) -> HashMap<PartitionName, Offset> {
    let mut highest = HashMap::<_, Offset>::new();
    read_all(cluster, InternalTopic::ConsumerOffsets, |batch, record| {
        if batch.is_control() {
            return None;
        }
        let decoded = InternalTopic::ConsumerOffsets.decode(record).ok()?;
        let (key, offset) = (decoded.key()?.data()?, int(decoded.value()?.data()?, "offset")?);
        let name = PartitionName::live(&text(key, "topic")?, int(key, "partition")?);
        let so_far = highest.entry(name).or_insert(offset);
        *so_far = offset.max(*so_far);
        Some(())
    });
    highest
}

fn read_all(cluster: &Cluster<'_>, topic: InternalTopic, mut visit: impl Visit) {
    for copies in cluster.copies(topic).into_values() {
        replay_best(&copies, |log, reader| {
            // Most records are of no interest here, which is no flaw of the copy.
            reader.read_log(log, |batch, record| visit(batch, record).or(Some(())))
        });
    }
}
