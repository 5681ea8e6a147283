//! Which log dirs are one broker's, and what that broker knows of its cluster.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::Context;
use super::replay::metadata::Metadata;
use crate::base::{Timestamp, Uuid};
use crate::engine::log::{RootFacts, TopicConfig, topic_id};
use crate::format::{FileKind, MetaProperties, PartitionName};
use crate::io::{LogDir, NodeConfig, Partition};

/// A broker or a controller. A copy of one of its log dirs makes another node.
pub(crate) struct Node<'c, 'a> {
    pub(crate) context: &'c Context<'a>,
    /// The id of the broker that registered these log dirs, or else the one in their `meta.properties`.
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
    /// Groups the log dirs of the clusters into nodes. Every log dir is in exactly one.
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
                    if let Some(own) = &dir.config {
                        return node.config().is_some_and(|other| std::ptr::eq(&**own, other));
                    }
                    std::ptr::eq(node.context, context)
                        && id.is_some_and(|id| node.id == Some(id))
                        && !node.disks.iter().any(|other| other.is_copy_of(&disk))
                });
                let own_metadata = OnceCell::new();
                match fellow {
                    Some(node) => node.disks.push(disk),
                    None => nodes.push(Node { context, id, disks: vec![disk], own_metadata }),
                }
            }
        }
        adopt_nameless(&mut nodes);
        nodes
    }

    pub(crate) fn is_in_cluster_of(&self, other: &Node<'_, '_>) -> bool {
        std::ptr::addr_eq(self.context, other.context)
    }

    pub(crate) fn config(&self) -> Option<&'a NodeConfig> {
        self.disks.iter().find_map(|disk| disk.dir.config.as_deref())
    }

    pub(crate) fn is_kraft(&self) -> Option<bool> {
        let roots = self.disks.iter().filter_map(|disk| self.context.root_of(disk.dir));
        let stated = roots.filter_map(|root| self.context.is_kraft(root)).max();
        stated.or(self.disks.iter().any(|disk| disk.looks_like_kraft).then_some(true))
    }

    /// How many of its log dirs are not among the paths, if anything tells.
    pub(crate) fn disks_not_given(&self) -> Option<usize> {
        if let Some(config) = self.config() {
            return Some(config.not_given);
        }
        let registered = self.context.metadata()?.brokers().get(&self.id?)?.directories.len();
        let given = self.disks.iter().filter(|disk| !disk.holds_only_metadata()).count();
        (registered > 0).then_some(registered.saturating_sub(given))
    }

    /// The index in `nodes` of the node that `dir` belongs to.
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

    /// The metadata in the node's own copy of the metadata log.
    pub(crate) fn own_metadata(&self) -> Option<&Metadata> {
        let (dir, log) = self.metadata_log()?;
        let replay = || Metadata::of_copy((&RootFacts::load(dir), log));
        let newest = self.context.metadata().filter(|it| it.source().path == log.path());
        newest.or_else(|| self.own_metadata.get_or_init(replay).as_ref())
    }

    /// The settings of the partition's topic on this node. They come from the cluster's newest metadata,
    /// since a broker catches up before it loads a log.
    pub(crate) fn config_of(&self, partition: &Partition) -> TopicConfig {
        match partition.topic() {
            Some(topic) => self.context.config(topic, self.id),
            None => TopicConfig::default(),
        }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.context.now()
    }
}

/// Gives a log dir with no usable `meta.properties` to the node that is assigned its first partition and
/// holds none of its partitions, if there is exactly one such node.
fn adopt_nameless(nodes: &mut Vec<Node<'_, '_>>) {
    for index in (0..nodes.len()).rev() {
        let [disk] = &nodes[index].disks[..] else { continue };
        let is_nameless = disk.properties.is_none() && disk.dir.listing.has_root_files();
        let Some((name, first)) =
            disk.live().find(|(name, _)| is_nameless && !name.is_metadata_log())
        else {
            continue;
        };
        let id = first.list().ok().and_then(|listing| topic_id(&listing));
        let is_owner = |node: &Node<'_, '_>| {
            let topic = node.context.topic_by_id(id);
            let assignment = topic.and_then(|topic| topic.partitions.get(&name.number));
            assignment.zip(node.id).is_some_and(|(it, broker)| it.replicas.contains(&broker))
                && node.disks.iter().all(|other| other.shared_with(disk) == 0)
        };
        if let [owner] = Vec::from_iter((0..nodes.len()).filter(|&at| is_owner(&nodes[at])))[..] {
            let disks = std::mem::take(&mut nodes[index].disks);
            nodes[owner].disks.extend(disks);
            nodes.remove(index);
        }
    }
}

impl<'a> Disk<'a> {
    /// Whether it is a controller's, or a `metadata.log.dir` of its own. No log manager reads it.
    pub(crate) fn holds_only_metadata(&self) -> bool {
        let has_checkpoints = self.dir.listing.live(FileKind::OffsetCheckpoint).next().is_some();
        !has_checkpoints && self.metadata_log.is_some() && self.live().count() == 1
    }

    fn new(dir: &'a LogDir, contexts: &[Context<'a>]) -> Self {
        let properties = dir.meta_properties();
        let disk = Disk { dir, properties, metadata_log: None, looks_like_kraft: false };
        let metadata_log = disk.live().find(|(name, _)| name.is_metadata_log()).map(|(_, log)| log);
        let has_a_known_topic = || {
            let id = disk.live().next().and_then(|(_, first)| topic_id(&first.list().ok()?));
            id.is_some() && contexts.iter().any(|context| context.topic_by_id(id).is_some())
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
        self.dir.all_partitions.iter().filter_map(|it| Some((it.live_name()?, it)))
    }

    /// How many partitions both hold.
    pub(crate) fn shared_with(&self, other: &Disk<'_>) -> usize {
        let own: HashSet<_> = self.live().map(|(name, _)| (&name.topic, name.number)).collect();
        other.live().filter(|(name, _)| own.contains(&(&name.topic, name.number))).count()
    }

    /// Whether both are copies of one log dir, such as two backups, and not two disks of one node.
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

    /// The cluster and the broker that registered this directory's id. Where several clusters claim it,
    /// the one with the most log dirs wins, and then `named`, which its `meta.properties` names.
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
