//! Where each share group's unfinished records begin (Kafka's `ShareCoordinatorShard`).

use std::collections::BTreeMap;

use super::cluster::Cluster;
use super::coordinators::{CoordinatorState, Coordinators};
use super::fields::{int, optional_int, text, uuid};
use super::metadata::Metadata;
use crate::base::{Offset, Timestamp, Uuid};
use crate::format::{Batch, InternalTopic, Record};

/// The share partitions in the partitions of `__share_group_state` that are at hand.
#[derive(Debug)]
pub(crate) struct Shares {
    pub(crate) partitions: Vec<SharePartition>,
    pub(crate) coordinators: Coordinators,
}

#[derive(Clone, Debug)]
pub(crate) struct SharePartition {
    pub(crate) group: String,
    pub(crate) topic_id: Uuid,
    pub(crate) partition: i32,
    /// Everything below is acknowledged or archived. It is absent until the group first reads.
    pub(crate) start_offset: Option<Offset>,
    pub(crate) time: Option<Timestamp>,
}

impl Shares {
    pub(crate) fn load(cluster: &Cluster<'_>, metadata: Option<&Metadata>) -> Self {
        let (coordinators, by_key) = Coordinators::replay::<ShareShard>(cluster, metadata);
        Shares { partitions: by_key.into_values().collect(), coordinators }
    }
}

#[derive(Default)]
struct ShareShard(BTreeMap<String, SharePartition>);

impl CoordinatorState for ShareShard {
    const TOPIC: InternalTopic = InternalTopic::ShareGroupState;
    type Item = SharePartition;

    fn apply(&mut self, batch: &Batch<'_>, record: &Record<'_>) -> Option<()> {
        if batch.is_control() {
            return Some(());
        }
        let decoded = Self::TOPIC.decode(record).ok()?;
        let key = decoded.key()?.data()?;
        let (group, topic_id, partition) =
            (text(key, "groupId")?, uuid(key, "topicId")?, int(key, "partition")?);
        // This text is what Kafka hashes to choose the coordinator.
        let id = format!("{group}:{topic_id}:{partition}");
        let Some(value) = decoded.value() else {
            self.0.remove(&id);
            return Some(());
        };
        let is_update = value.type_name()? == "ShareUpdate";
        let earlier = match self.0.get(&id) {
            Some(earlier) if is_update => earlier.start_offset,
            _ => None,
        };
        let start_offset = optional_int(value.data()?, "startOffset").or(earlier);
        self.0.insert(
            id,
            SharePartition { group, topic_id, partition, start_offset, time: record.timestamp() },
        );
        Some(())
    }

    fn finish(self) -> BTreeMap<String, SharePartition> {
        self.0
    }
}
