//! Topics, configs and brokers, from the KRaft log and its snapshots.

pub(crate) mod configs;
pub(crate) mod history;
mod image;
mod load;
pub(crate) mod registry;
mod startup;

use std::collections::BTreeMap;

use self::configs::Configs;
use self::load::Replayed;
use self::registry::{Registration, Registry};
use super::cluster::Cluster;
use super::reader::ReplayReader;
use super::source::{CopyInDir, ReplayedCopy, replay_best};
use crate::base::{Timestamp, Uuid};
use crate::format::InternalTopic;
use crate::io::{KafkaFile, Partition};

pub(crate) const METADATA_VERSION: &str = "metadata.version";

/// The cluster's metadata at the end of its log. The last records may not have been committed.
#[derive(Debug)]
pub(crate) struct Metadata {
    replayed: Replayed,
    source: ReplayedCopy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Topic {
    pub(crate) name: String,
    pub(crate) id: Uuid,
    pub(crate) partitions: BTreeMap<i32, Assignment>,
}

impl Topic {
    /// Whether `id`, from a directory or a commit, is that of an earlier topic of this name.
    pub(crate) fn disowns(&self, id: Option<Uuid>) -> bool {
        id.is_some_and(|id| id != self.id)
    }
}

/// Where a partition lives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Assignment {
    pub(crate) replicas: Vec<i32>,
    /// The log dir of each replica, in the same order. It is empty before Kafka 3.7.
    pub(crate) directories: Vec<Uuid>,
    pub(crate) isr: Vec<i32>,
    /// The eligible leader replicas: out of the ISR, and known to hold every committed record.
    pub(crate) elr: Vec<i32>,
    /// Those that were eligible until they crashed. One of them is elected if nobody else can be.
    pub(crate) last_known_elr: Vec<i32>,
    /// `None` while the partition is offline, as it is after its last replica stopped cleanly.
    pub(crate) leader: Option<i32>,
    pub(crate) leader_epoch: i32,
    /// It rises with every change, so it tells the newer of two assignments.
    pub(crate) partition_epoch: i32,
}

impl Assignment {
    /// Whether the controller may make `broker` the leader before it has caught up with another.
    pub(crate) fn can_elect(&self, broker: i32) -> bool {
        let has_no_candidate = self.isr.is_empty() && self.elr.is_empty();
        self.leader == Some(broker)
            || has_no_candidate
            || [&self.isr, &self.elr, &self.last_known_elr].iter().any(|set| set.contains(&broker))
    }

    /// The replicas on other brokers than `own`.
    pub(crate) fn peers_of(&self, own: Option<i32>) -> Vec<i32> {
        self.replicas.iter().copied().filter(|&broker| Some(broker) != own).collect()
    }
}

impl Metadata {
    /// `None` if the cluster's dirs hold no metadata log: it uses ZooKeeper, or keeps it elsewhere.
    pub(crate) fn load(cluster: &Cluster<'_>) -> Option<Self> {
        let copies = cluster.copies(InternalTopic::ClusterMetadata).remove(&0)?;
        let best = replay_best(&copies, load::replay)?;
        let (replayed, source) = match best.1.is_complete() {
            true => best,
            false => load::replay_around_damage(&copies).unwrap_or(best),
        };
        Some(Metadata { replayed, source })
    }

    /// What one copy of the metadata log says.
    pub(crate) fn of_copy(copy: CopyInDir<'_, '_>) -> Option<Self> {
        let (replayed, source) = replay_best(&[copy], load::replay)?;
        Some(Metadata { replayed, source })
    }

    /// What a node would make of its copy, once recovery has left it these files.
    pub(crate) fn at_start(
        copy: &Partition,
        snapshot: Option<&KafkaFile>,
        logs: &[KafkaFile],
    ) -> Self {
        let mut reader = ReplayReader::default();
        let replayed = startup::replay(snapshot, logs, &mut reader);
        let source = reader.into_replayed_copy(copy.path());
        Metadata { replayed, source }
    }

    /// The first record that did not fit what came before it. A node halts on such a record.
    pub(crate) fn contradiction(&self) -> Option<&str> {
        self.replayed.image.contradiction.as_deref()
    }

    /// The level to which the cluster has raised a feature, such as `metadata.version`.
    pub(crate) fn feature(&self, name: &str) -> Option<i16> {
        self.replayed.image.features.get(name).copied()
    }

    pub(crate) fn features(&self) -> BTreeMap<&String, &i16> {
        self.replayed.image.features.iter().collect()
    }

    pub(crate) fn registry(&self) -> &Registry {
        &self.replayed.image.registry
    }

    /// The highest `metadata.version` that a node's software knew when it last registered.
    pub(crate) fn highest_level_of(&self, node: i32) -> Option<i16> {
        self.registry().highest_levels.get(&node).copied()
    }

    /// The quorum's voters. A snapshot of a static quorum does not list them.
    pub(crate) fn voters(&self) -> &[i32] {
        &self.replayed.voters
    }

    /// By name.
    pub(crate) fn topics(&self) -> impl Iterator<Item = &Topic> {
        self.replayed.image.topic_ids.values().filter_map(|&id| self.topic_by_id(id))
    }

    pub(crate) fn topic(&self, name: &str) -> Option<&Topic> {
        self.topic_by_id(*self.replayed.image.topic_ids.get(name)?)
    }

    pub(crate) fn topic_by_id(&self, id: Uuid) -> Option<&Topic> {
        self.replayed.image.topics.get(&id)
    }

    /// Whether the cluster has the topic, or is known to have removed it.
    pub(crate) fn has_or_had(&self, id: Uuid) -> bool {
        self.topic_by_id(id).is_some() || self.removed_topics().contains_key(&id)
    }

    /// The ids of removed topics, with their names where known. Only the log that is still on disk
    /// tells of them, since a snapshot does not. The first call reads the log that a snapshot covers.
    pub(crate) fn removed_topics(&self) -> &BTreeMap<Uuid, Option<String>> {
        self.replayed.removed_topics()
    }

    /// Whether the log that is still on disk tells of an earlier topic called `name`.
    pub(crate) fn has_removed_a_topic_named(&self, name: &str) -> bool {
        self.removed_topics().values().any(|removed| removed.as_deref() == Some(name))
    }

    /// The registered brokers, by id.
    pub(crate) fn brokers(&self) -> &BTreeMap<i32, Registration> {
        &self.registry().brokers
    }

    pub(crate) fn topic_configs(&self, name: &str) -> &Configs {
        self.replayed.image.configs_of("topic", name)
    }

    /// The dynamic configs of one broker, without the cluster's defaults.
    pub(crate) fn broker_configs(&self, id: i32) -> &Configs {
        self.replayed.image.configs_of("broker", &id.to_string())
    }

    /// The dynamic configs of all brokers.
    pub(crate) fn default_broker_configs(&self) -> &Configs {
        self.replayed.image.configs_of("broker", "")
    }

    /// The configs of neither topics nor brokers, each with the type and the name of its resource.
    pub(crate) fn other_configs(&self) -> impl Iterator<Item = (&'static str, String, &Configs)> {
        let types =
            self.replayed.image.configs.iter().filter(|(it, _)| !["topic", "broker"].contains(it));
        types.flat_map(|(&kind, all)| all.iter().map(move |(name, it)| (kind, name.clone(), it)))
    }

    /// The time of the last record. An idle controller writes twice a second, so this is about
    /// when the copy stopped following the cluster.
    pub(crate) fn last_time(&self) -> Option<Timestamp> {
        self.replayed.last_time
    }

    pub(crate) fn source(&self) -> &ReplayedCopy {
        &self.source
    }
}
