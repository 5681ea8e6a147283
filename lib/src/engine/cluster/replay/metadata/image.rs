//! What each metadata record changes (Kafka's `MetadataDelta` and `PartitionRegistration`).

use std::collections::{BTreeMap, HashMap};

use super::configs::{ConfigChange, Configs};
use super::registry::{BrokerChange, Registry};
use super::topic::{Assignment, Topic};
use crate::base::Uuid;
use crate::engine::cluster::replay::fields::{int, ints, optional_int, text, uuid, uuids};
use crate::format::{Message, Struct};

pub(super) const NO_LEADER_CHANGE: i32 = -2;

#[derive(Debug, Default)]
pub(super) struct Image {
    pub(super) topics: HashMap<Uuid, Topic>,
    pub(super) topic_ids: BTreeMap<String, Uuid>,
    pub(super) removed_topics: BTreeMap<Uuid, Option<String>>,
    /// By the type of the resource, and its name.
    pub(super) configs: BTreeMap<&'static str, BTreeMap<String, Configs>>,
    next_producer_id: i64,
    pub(super) registry: Registry,
    pub(super) features: HashMap<String, i16>,
    /// The first record that changed something unknown, or repeated one that must not come twice.
    pub(super) contradiction: Option<String>,
}

impl Image {
    /// Applies one record. A change to something unknown is skipped and noted as a contradiction: the
    /// record that created that thing was lost to a flaw.
    pub(super) fn apply(&mut self, record: &Message<'_>) {
        let Some((name, data)) = record.type_name().zip(record.data()) else { return };
        let fits = match name {
            "TopicRecord" => self.add_topic(data),
            "RemoveTopicRecord" => self.remove_topic(data),
            "PartitionRecord" => self.add_partition(data),
            "PartitionChangeRecord" => self.change_partition(data),
            "ClearElrRecord" => self.clear_elr(data),
            "ConfigRecord" => self.set_config(data).or(Some(())),
            "ProducerIdsRecord" => self.allot_producer_ids(data),
            "RegisterBrokerRecord" => self.registry.register_broker(data),
            "UnregisterBrokerRecord" => self.unregister_broker(data),
            "BrokerRegistrationChangeRecord" | "FenceBrokerRecord" | "UnfenceBrokerRecord" => {
                self.change_broker(name, data)
            }
            "RegisterControllerRecord" => self.registry.register_controller(data),
            "FeatureLevelRecord" => self.set_feature(data),
            _ => self.registry.apply(name, data).or(Some(())),
        };
        if fits.is_none() {
            self.contradiction
                .get_or_insert_with(|| format!("a {name} does not fit the records before it"));
        }
    }

    fn set_feature(&mut self, data: &Struct<'_>) -> Option<()> {
        self.features.insert(text(data, "name")?, int(data, "featureLevel")?);
        Some(())
    }

    pub(super) fn configs_of(&self, resource_type: &str, resource: &str) -> &Configs {
        static NONE: Configs = Configs::new();
        self.configs.get(resource_type).and_then(|of_type| of_type.get(resource)).unwrap_or(&NONE)
    }

    fn allot_producer_ids(&mut self, data: &Struct<'_>) -> Option<()> {
        let next = int(data, "nextProducerId")?;
        (std::mem::replace(&mut self.next_producer_id, next) < next).then_some(())
    }

    fn add_topic(&mut self, data: &Struct<'_>) -> Option<()> {
        let (name, id) = (text(data, "name")?, uuid(data, "topicId")?);
        let is_new = !self.topic_ids.contains_key(&name);
        if let Some(replaced) = self.topic_ids.insert(name.clone(), id).filter(|&old| old != id) {
            self.topics.remove(&replaced);
            self.removed_topics.insert(replaced, Some(name.clone()));
        }
        self.topics.insert(id, Topic { name, id, partitions: BTreeMap::new() });
        is_new.then_some(())
    }

    fn remove_topic(&mut self, data: &Struct<'_>) -> Option<()> {
        let id = uuid(data, "topicId")?;
        let name = self.topics.remove(&id).map(|topic| topic.name);
        if let Some(name) = &name {
            self.topic_ids.remove(name);
            self.configs.entry("topic").or_default().remove(name);
        }
        let was_known = name.is_some();
        self.removed_topics.insert(id, name);
        was_known.then_some(())
    }

    fn add_partition(&mut self, data: &Struct<'_>) -> Option<()> {
        let assignment = Assignment {
            replicas: ints(data, "replicas")?,
            directories: uuids(data, "directories").unwrap_or_default(),
            isr: ints(data, "isr")?,
            elr: ints(data, "eligibleLeaderReplicas").unwrap_or_default(),
            last_known_elr: ints(data, "lastKnownElr").unwrap_or_default(),
            leader: optional_int(data, "leader"),
            leader_epoch: int(data, "leaderEpoch")?,
            partition_epoch: int(data, "partitionEpoch")?,
        };
        let topic = self.topics.get_mut(&uuid(data, "topicId")?)?;
        topic.partitions.insert(int(data, "partitionId")?, assignment);
        Some(())
    }

    fn change_partition(&mut self, data: &Struct<'_>) -> Option<()> {
        let topic = self.topics.get_mut(&uuid(data, "topicId")?)?;
        let assignment = topic.partitions.get_mut(&int(data, "partitionId")?)?;
        update(&mut assignment.replicas, ints(data, "replicas"));
        update(&mut assignment.directories, uuids(data, "directories"));
        update(&mut assignment.isr, ints(data, "isr"));
        update(&mut assignment.elr, ints(data, "eligibleLeaderReplicas"));
        update(&mut assignment.last_known_elr, ints(data, "lastKnownElr"));
        assignment.partition_epoch = assignment.partition_epoch.saturating_add(1);
        // The record holds no leader epoch. Naming a leader, even the same one, raises the epoch by one.
        if int(data, "leader") != Some(NO_LEADER_CHANGE) {
            assignment.leader = optional_int(data, "leader");
            assignment.leader_epoch = assignment.leader_epoch.saturating_add(1);
        }
        Some(())
    }

    /// An empty name stands for every topic.
    fn clear_elr(&mut self, data: &Struct<'_>) -> Option<()> {
        let name = text(data, "topicName")?;
        for topic in self.topics.values_mut().filter(|topic| name.is_empty() || topic.name == name)
        {
            for assignment in topic.partitions.values_mut() {
                assignment.elr.clear();
                assignment.last_known_elr.clear();
            }
        }
        Some(())
    }

    fn set_config(&mut self, data: &Struct<'_>) -> Option<()> {
        let ConfigChange { resource_type, resource, name, config } = ConfigChange::of(data)?;
        let configs = self.configs.entry(resource_type).or_default().entry(resource).or_default();
        match config {
            Some(config) => configs.insert(name, config),
            None => configs.remove(&name),
        };
        Some(())
    }

    fn unregister_broker(&mut self, data: &Struct<'_>) -> Option<()> {
        self.registry.brokers.remove(&int(data, "brokerId")?).map(drop)
    }

    /// Notes a contradiction if the record names another epoch than the broker's registration has.
    fn change_broker(&mut self, name: &str, data: &Struct<'_>) -> Option<()> {
        let change = BrokerChange::of(name, data)?;
        let broker = self.registry.brokers.get_mut(&change.id)?;
        let (id, cited, registered) = (change.id, change.epoch, broker.epoch?);
        change.apply(broker);
        if cited != registered {
            let why = format!(
                "a record cites epoch {cited} of broker {id}, and its registration has {registered}"
            );
            self.contradiction.get_or_insert(why);
        }
        Some(())
    }
}

fn update<T>(target: &mut T, change: Option<T>) {
    if let Some(value) = change {
        *target = value;
    }
}
