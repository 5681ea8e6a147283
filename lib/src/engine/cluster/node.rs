//! Which log dirs are one broker's, and what that broker knows of its cluster.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::time::{SystemTime, UNIX_EPOCH};

use super::Context;
use super::replay::cluster::meta_properties;
use super::replay::metadata::Metadata;
use crate::base::{Timestamp, Uuid};
use crate::engine::log::{RootFacts, TopicConfig, topic_id};
use crate::format::{FileKind, MetaProperties, PartitionName, PartitionState};
use crate::io::{LogDir, Partition};

/// A broker or a controller. A copy of one of its log dirs makes another node.
pub(crate) struct Node<'c, 'a> {
    pub(crate) context: &'c Context<'a>,
    /// As the cluster has registered its log dirs, or else as they say themselves.
    pub(crate) id: Option<i32>,
    pub(crate) disks: Vec<Disk<'a>>,
    own_metadata: OnceCell<Option<Metadata>>,
}

/// One of a node's log dirs.
pub(crate) struct Disk<'a> {
    pub(crate) dir: &'a LogDir,
    pub(crate) properties: Option<MetaProperties>,
    pub(crate) metadata_log: Option<&'a Partition>,
    /// Whether anything but `meta.properties` shows that it is a KRaft node's.
    pub(crate) looks_like_kraft: bool,
}

impl<'c, 'a> Node<'c, 'a> {
    /// Every log dir of the clusters is in exactly one.
    pub(crate) fn all_in(contexts: &'c [Context<'a>]) -> Vec<Self> {
        let mut nodes: Vec<Self> = Vec::new();
        for named in contexts {
            for &dir in named.cluster.log_dirs() {
                let disk = Disk::new(dir, contexts);
                let (context, id) = match disk.registration(contexts, named) {
                    Some((context, id)) => (context, Some(id)),
                    None => (named, disk.properties.as_ref().and_then(MetaProperties::node_id)),
                };
                let fellow = nodes.iter_mut().rfind(|node| {
                    std::ptr::eq(node.context, context)
                        && id.is_some_and(|id| node.id == Some(id))
                        && !node.disks.iter().any(|other| other.is_copy_of(&disk))
                });
                match fellow {
                    Some(node) => node.disks.push(disk),
                    None => nodes.push(Node {
                        context,
                        id,
                        disks: vec![disk],
                        own_metadata: OnceCell::new(),
                    }),
                }
            }
        }
        nodes
    }

    /// The place of the node that `dir` belongs to.
    pub(crate) fn index_of(nodes: &[Self], dir: &LogDir) -> usize {
        let owns = |node: &Self| node.disks.iter().any(|disk| std::ptr::eq(disk.dir, dir));
        nodes.iter().position(owns).expect("every log dir has a node")
    }

    pub(crate) fn disk(&self, dir: &LogDir) -> &Disk<'a> {
        let disk = self.disks.iter().find(|disk| std::ptr::eq(disk.dir, dir));
        disk.expect("the log dir is one of this node's")
    }

    /// The node's own copy of the metadata log, and the log dir that holds it.
    pub(crate) fn metadata_log(&self) -> Option<(&'a LogDir, &'a Partition)> {
        self.disks.iter().find_map(|disk| Some((disk.dir, disk.metadata_log?)))
    }

    /// What that copy says.
    pub(crate) fn own_metadata(&self) -> Option<&Metadata> {
        let (dir, log) = self.metadata_log()?;
        match self.context.metadata() {
            Some(newest) if newest.source().path == log.path() => Some(newest),
            _ => self
                .own_metadata
                .get_or_init(|| Metadata::of_copy((&RootFacts::load(dir), log)))
                .as_ref(),
        }
    }

    /// A broker catches up with its cluster before it loads a log, so the newest metadata counts.
    pub(crate) fn config_of(&self, partition: &Partition) -> TopicConfig {
        match partition.topic() {
            Some(topic) => self.context.config(topic, self.id),
            None => TopicConfig::default(),
        }
    }

    /// The time of a start. This machine's clock may be behind the cluster's.
    pub(crate) fn now(&self) -> Timestamp {
        let clock = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let logged = self.context.metadata().and_then(Metadata::last_time);
        logged.unwrap_or(0).max(clock.as_millis() as Timestamp)
    }
}

impl<'a> Disk<'a> {
    fn new(dir: &'a LogDir, contexts: &[Context<'a>]) -> Self {
        let properties = meta_properties(dir);
        let disk = Disk { dir, properties, metadata_log: None, looks_like_kraft: false };
        let metadata_log = disk.live().find(|(name, _)| name.is_metadata_log()).map(|(_, log)| log);
        let has_a_known_topic = || {
            let id = disk.live().next().and_then(|(_, first)| topic_id(&first.list().ok()?));
            let mut all = contexts.iter().filter_map(Context::metadata);
            id.is_some_and(|id| all.any(|metadata| metadata.topic_by_id(id).is_some()))
        };
        let looks_like_kraft = metadata_log.is_some()
            || dir.listing.live(FileKind::KraftSnapshot).next().is_some()
            || (disk.properties.is_none() && dir.listing.has_root_files() && has_a_known_topic());
        Disk { metadata_log, looks_like_kraft, ..disk }
    }

    pub(crate) fn id(&self) -> Option<Uuid> {
        self.properties.as_ref()?.directory_id()
    }

    /// The partitions that a broker would serve from it, with the metadata log.
    pub(crate) fn live(
        &self,
    ) -> impl Iterator<Item = (&'a PartitionName, &'a Partition)> + use<'a> {
        let partitions = self.dir.all_partitions.iter();
        let named = partitions.filter_map(|partition| Some((partition.name.as_ref()?, partition)));
        named.filter(|(name, _)| name.state == PartitionState::Live)
    }

    /// How many partitions both hold.
    pub(crate) fn shared_with(&self, other: &Disk<'_>) -> usize {
        let own: HashSet<_> = self.live().map(|(name, _)| (&name.topic, name.number)).collect();
        other.live().filter(|(name, _)| own.contains(&(&name.topic, name.number))).count()
    }

    /// Two backups of one log dir must not pass for two disks with the same partitions.
    fn is_copy_of(&self, other: &Disk<'_>) -> bool {
        let shared = self.shared_with(other);
        let is_alike = 2 * shared > self.live().count().max(other.live().count());
        match self.id().zip(other.id()) {
            Some((own, others)) if own == others => shared > 0,
            // A disk that was replaced has a new id.
            Some(_) => is_alike && self.metadata_log.and(other.metadata_log).is_some(),
            None => is_alike,
        }
    }

    /// The cluster and the broker that registered this directory's id. Where several clusters
    /// claim it, the one with the most log dirs is believed, and then the one that it names.
    fn registration<'c>(
        &self,
        contexts: &'c [Context<'a>],
        named: &Context<'a>,
    ) -> Option<(&'c Context<'a>, i32)> {
        let id = self.id()?;
        let stated = self.properties.as_ref()?.node_id();
        let claims = contexts.iter().flat_map(|context| {
            let brokers = context.metadata().into_iter().flat_map(Metadata::brokers);
            let owners = brokers.filter(move |(_, broker)| broker.directories.contains(&id));
            owners.map(move |(&broker, _)| (context, broker))
        });
        claims.max_by_key(|&(context, broker)| {
            (context.cluster.log_dirs().len(), std::ptr::eq(context, named), Some(broker) == stated)
        })
    }
}
