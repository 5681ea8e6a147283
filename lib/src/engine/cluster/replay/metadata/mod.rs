//! Topics, configs and brokers, from the KRaft log and its snapshots.

// Lowest first.
pub(crate) mod topic;
pub(crate) mod configs;
pub(crate) mod registry;
mod image;
mod load;
mod startup;
pub(crate) mod history;

use std::collections::BTreeMap;

use self::configs::Configs;
use self::load::Replayed;
use self::registry::{Registration, Registry};
use self::topic::Topic;
use super::cluster::Cluster;
use super::reader::ReplayReader;
use super::source::{CopyInDir, ReplayedCopy, replay_best};
use crate::base::{Timestamp, Uuid};
use crate::format::InternalTopic;
use crate::io::{KafkaFile, Partition};

/// The cluster's metadata at the end of its log. The last records may not have been committed.
#[derive(Debug)]
pub(crate) struct Metadata {
    replayed: Replayed,
    source: ReplayedCopy,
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

    /// Whether the copy is sound, and has no record at all.
    pub(crate) fn is_blank(&self) -> bool {
        self.source().is_complete()
            && self.last_time().is_none()
            && self.features().into_iter().next().is_none()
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
