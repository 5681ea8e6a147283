//! What each metadata record changes (Kafka's `MetadataDelta` and `PartitionRegistration`).

use std::collections::{BTreeMap, HashMap};

use super::registry::{Registry, resource_type};
use super::{Assignment, Broker, Config, Configs, METADATA_VERSION, Topic};
use crate::base::Uuid;
use crate::engine::cluster::replay::fields::{int, ints, optional_int, structs, text, uuid, uuids};
use crate::format::{Message, Struct, Value};

pub(super) const NO_LEADER_CHANGE: i32 = -2;

#[derive(Debug, Default)]
pub(super) struct Image {
    pub(super) topics: HashMap<Uuid, Topic>,
    pub(super) topic_ids: BTreeMap<String, Uuid>,
    pub(super) removed_topics: BTreeMap<Uuid, Option<String>>,
    pub(super) topic_configs: HashMap<String, Configs>,
    /// By the broker's id as text, which is empty for the cluster's defaults.
    pub(super) broker_configs: HashMap<String, Configs>,
    pub(super) brokers: BTreeMap<i32, Broker>,
    next_producer_id: i64,
    pub(super) registry: Registry,
    pub(super) features: HashMap<String, i16>,
    /// The highest `metadata.version` that each broker or controller supports, by node id.
    pub(super) highest_levels: HashMap<i32, i16>,
    /// The first record that changed something unknown, or repeated one that must not come twice.
    pub(super) contradiction: Option<String>,
}

impl Image {
    /// Applies one record. A change to something unknown is skipped and noted as a contradiction: the
    /// record that created that thing was lost to a flaw.
    pub(super) fn apply(&mut self, record: &Message<'_>) {
        let Some((name, data)) = record.type_name().zip(record.data()) else { return };
        self.registry.apply(name, data);
        let fits = match name {
            "TopicRecord" => self.add_topic(data),
            "RemoveTopicRecord" => self.remove_topic(data),
            "PartitionRecord" => self.add_partition(data),
            "PartitionChangeRecord" => self.change_partition(data),
            "ClearElrRecord" => self.clear_elr(data),
            "ConfigRecord" => self.set_config(data).or(Some(())),
            "ProducerIdsRecord" => self.allot_producer_ids(data),
            "RegisterBrokerRecord" => self.register_broker(data),
            "UnregisterBrokerRecord" => self.unregister_broker(data),
            "BrokerRegistrationChangeRecord" => self.change_broker(data),
            "FenceBrokerRecord" | "UnfenceBrokerRecord" => {
                self.check_broker_epoch(int(data, "id"), int(data, "epoch"))
            }
            "RegisterControllerRecord" => {
                int(data, "controllerId").map(|id| self.note_level(id, data))
            }
            "FeatureLevelRecord" => self.set_feature(data),
            _ => Some(()),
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

    fn note_level(&mut self, node: i32, data: &Struct<'_>) {
        let is_it =
            |feature: &&Struct<'_>| text(feature, "name").as_deref() == Some(METADATA_VERSION);
        let feature = structs(data, "features").find(is_it);
        self.highest_levels
            .extend(feature.and_then(|it| Some((node, int(it, "maxSupportedVersion")?))));
    }

    /// Notes a contradiction if a record about a broker names another epoch than its registration has.
    fn check_broker_epoch(&mut self, broker: Option<i32>, epoch: Option<i64>) -> Option<()> {
        let (cited, registered) = (epoch?, self.brokers.get(&broker?)?.epoch);
        if cited != registered {
            let why = format!(
                "a record cites epoch {cited} of broker {}, and its registration has {registered}",
                broker?
            );
            self.contradiction.get_or_insert(why);
        }
        Some(())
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
            self.topic_configs.remove(name);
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
        let by_resource = match resource_type(data)? {
            "topic" => &mut self.topic_configs,
            "broker" => &mut self.broker_configs,
            _ => return None,
        };
        let configs = by_resource.entry(text(data, "resourceName")?).or_default();
        let (name, is_secret) = (text(data, "name")?, data.field("value")?.is_secret());
        match text(data, "value") {
            Some(value) => configs.insert(name, Config { value, is_secret }),
            None => configs.remove(&name),
        };
        Some(())
    }

    fn register_broker(&mut self, data: &Struct<'_>) -> Option<()> {
        let broker = Broker {
            epoch: int(data, "brokerEpoch")?,
            directories: uuids(data, "logDirs").unwrap_or_default(),
            is_migrating: matches!(data.get("isMigratingZkBroker"), Some(Value::Bool(true))),
        };
        let id = int(data, "brokerId")?;
        // For `metadata.version`, a ZooKeeper broker registers its inter-broker protocol version.
        if !broker.is_migrating {
            self.note_level(id, data);
        }
        self.brokers.insert(id, broker);
        Some(())
    }

    fn unregister_broker(&mut self, data: &Struct<'_>) -> Option<()> {
        self.brokers.remove(&int(data, "brokerId")?).map(drop)
    }

    /// In this record an empty list stands for no change.
    fn change_broker(&mut self, data: &Struct<'_>) -> Option<()> {
        let broker = self.brokers.get_mut(&int(data, "brokerId")?)?;
        update(&mut broker.directories, uuids(data, "logDirs").filter(|ids| !ids.is_empty()));
        self.check_broker_epoch(int(data, "brokerId"), int(data, "brokerEpoch"))
    }
}

fn update<T>(target: &mut T, change: Option<T>) {
    if let Some(value) = change {
        *target = value;
    }
}
