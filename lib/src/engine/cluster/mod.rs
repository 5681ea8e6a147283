//! What the rest of a cluster says about a partition: its metadata, coordinators and other replicas.
//!
//! Each part is read when it is first needed, whatever partitions were selected.

pub(crate) mod advisor;
pub(crate) mod buckets;
pub(crate) mod missing_context;
pub(crate) mod coordinator_faults;
pub(crate) mod node;
pub(crate) mod replay;
pub(crate) mod replicas;
pub(crate) mod tiered;
mod topic_config;
pub(crate) mod hanging;

pub(crate) use self::advisor::Advisor;
pub(crate) use self::hanging::TransactionStatus;
pub(crate) use self::missing_context::incomplete;
pub(crate) use self::node::{Disk, Node};
pub(crate) use self::replay::decisions::{Outcome, Unended};
pub(crate) use self::replay::groups::{Commit, Group, GroupProtocol, Groups};
pub(crate) use self::replay::metadata::Metadata;
pub(crate) use self::replay::metadata::history::{Change, History};
pub(crate) use self::replay::metadata::registry::{Acl, METADATA_VERSION};
pub(crate) use self::replay::metadata::topic::{Assignment, Topic};
pub(crate) use self::replay::share::Shares;
pub(crate) use self::replay::source::{ReplayProblem, ReplayedCopy};
pub(crate) use self::replicas::Replicas;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use self::buckets::Buckets;
use self::replay::cluster::Cluster;
use self::replay::decisions::Decisions;
use self::replay::past::Incarnation;
use self::replay::remote::RemoteLogs;
use self::replay::transactions::Transactions;
use crate::base::{Timestamp, Uuid};
use crate::engine::log::{LogFiles, RootFacts, TopicConfig, parse_quorum_state};
use crate::format::{FileKind, InternalTopic};
use crate::io::{Inventory, LogDir, Partition, ServerConfig};

#[derive(Default)]
pub(crate) struct Context<'a> {
    pub(crate) cluster: Cluster<'a>,
    pub(crate) buckets: Buckets<'a>,
    metadata: OnceCell<Option<Metadata>>,
    incarnations: OnceCell<Vec<Incarnation>>,
    transactions: OnceCell<Transactions>,
    /// By producer id.
    decisions: RefCell<HashMap<i64, Option<Rc<Decisions>>>>,
    groups: OnceCell<Groups>,
    remote_logs: OnceCell<RemoteLogs>,
}

impl<'a> Context<'a> {
    /// One for each cluster that the inventory holds log dirs of.
    pub(crate) fn all_in(inventory: &'a Inventory) -> Vec<Self> {
        Context::with_buckets(inventory.log_dirs(), &inventory.buckets)
    }

    /// Each partition of `buckets` joins the cluster that knows its topic id, or else the first.
    pub(crate) fn with_buckets(
        log_dirs: impl IntoIterator<Item = &'a LogDir>,
        buckets: impl IntoIterator<Item = &'a LogDir>,
    ) -> Vec<Self> {
        let mut all = Vec::new();
        for cluster in Cluster::all_of(log_dirs) {
            all.push(Context { cluster, ..Context::default() });
        }
        for bucket in buckets {
            if all.is_empty() {
                all.push(Context::default());
            }
            for partition in &bucket.all_partitions {
                let knows_it = |context: &Self| all.len() == 1 || context.knows(partition);
                let owner = all.iter().position(knows_it).unwrap_or(0);
                all[owner].buckets.add(bucket, partition);
            }
        }
        all
    }

    pub(crate) fn of<'c>(contexts: &'c [Self], dir: &LogDir) -> Option<&'c Self> {
        contexts.iter().find(|context| context.cluster.contains(dir))
    }

    pub(crate) fn metadata(&self) -> Option<&Metadata> {
        self.metadata.get_or_init(|| Metadata::load(&self.cluster)).as_ref()
    }

    /// The copy of the metadata log that [`metadata`](Self::metadata) comes from.
    pub(crate) fn metadata_log(&self) -> Option<Arc<LogFiles>> {
        let source = &self.metadata().filter(|it| !it.is_blank())?.source().path;
        let mut copies = self.copies(InternalTopic::ClusterMetadata.name(), 0);
        let (root, log) = copies.find(|(_, log)| log.path() == source)?;
        Some(Arc::new(LogFiles::as_context(root, log)))
    }

    /// The time at which a broker is taken to start: this machine's clock, or the time of the last metadata
    /// record if that is later.
    pub(crate) fn now(&self) -> Timestamp {
        let clock = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let last_time = self.metadata().and_then(Metadata::last_time);
        last_time.unwrap_or(0).max(clock.as_millis() as Timestamp)
    }

    /// The topics that the metadata log tells of, deleted ones first.
    pub(crate) fn incarnations(&self) -> &[Incarnation] {
        let read = || Some(Incarnation::all(&self.metadata_log()?, self.metadata()?));
        self.incarnations.get_or_init(|| read().unwrap_or_default())
    }

    /// The voters of the metadata quorum. It is empty if no file lists them.
    pub(crate) fn voters(&self) -> Vec<i32> {
        if let Some(voters) =
            self.configs().map(|(_, file)| file.voters()).find(|it| !it.is_empty())
        {
            return voters;
        }
        let in_the_log = self.metadata().map_or(&[][..], Metadata::voters);
        let logs = self.copies(InternalTopic::ClusterMetadata.name(), 0);
        let mut states = logs.filter_map(|(_, log)| {
            let state = log.list().ok()?.live(FileKind::QuorumState).next()?.read().ok()?;
            parse_quorum_state(&state).ok()
        });
        states.find(|voters| !voters.is_empty()).unwrap_or_else(|| in_the_log.to_vec())
    }

    pub(crate) fn transactions(&self) -> &Transactions {
        self.transactions.get_or_init(|| Transactions::load(&self.cluster, self.metadata()))
    }

    /// How the coordinator ended a producer's transactions, if its log is at hand and whole.
    pub(crate) fn decisions(&self, producer_id: i64) -> Option<Rc<Decisions>> {
        let load = || {
            Decisions::load(&self.cluster, self.metadata(), self.transactions(), producer_id)
                .map(Rc::new)
        };
        self.decisions.borrow_mut().entry(producer_id).or_insert_with(load).clone()
    }

    pub(crate) fn topic_by_id(&self, id: Option<Uuid>) -> Option<&Topic> {
        self.metadata()?.topic_by_id(id?)
    }

    pub(crate) fn assignment(&self, topic: &str, number: i32) -> Option<&Assignment> {
        self.metadata()?.topic(topic)?.partitions.get(&number)
    }

    /// The settings of `topic` on `broker`, or on any broker.
    pub(crate) fn config(&self, topic: &str, broker: Option<i32>) -> TopicConfig {
        // The metadata log has no settings, and is needed to read any others.
        if topic == InternalTopic::ClusterMetadata.name() {
            return TopicConfig::by_name(topic);
        }
        let file = broker.and_then(|id| {
            self.configs().find(|(root, file)| root.node_id().or(file.node_id()) == Some(id))
        });
        TopicConfig::of(self.metadata(), file.map(|(_, file)| file), topic, broker)
    }

    /// The log dirs whose `server.properties` is at hand.
    pub(crate) fn configs(&self) -> impl Iterator<Item = (&RootFacts<'a>, &'a ServerConfig)> {
        self.roots().iter().filter_map(|root| Some((root, &root.dir.config.as_ref()?.file)))
    }

    /// Whether the log dir's node runs under KRaft, if anything tells. A migration leaves
    /// `meta.properties` as ZooKeeper mode wrote it.
    pub(crate) fn is_kraft(&self, root: &RootFacts<'_>) -> Option<bool> {
        if let Some(is_kraft) = root.dir.config.as_ref().and_then(|config| config.file.is_kraft()) {
            return Some(is_kraft);
        }
        let properties = root.meta_properties.as_ref()?.get()?;
        let registered = || self.metadata()?.brokers().get(&properties.node_id()?);
        Some(properties.version() >= 1 || registered().is_some_and(|broker| !broker.is_migrating))
    }

    /// The settings of a log that lies in one of the clusters.
    pub(crate) fn config_in(contexts: &[Self], log: &LogFiles) -> TopicConfig {
        let holds_it = |context: &&Self| {
            context.cluster.log_dirs().iter().any(|dir| dir.path() == log.partition.log_dir)
        };
        match (contexts.iter().find(holds_it), log.partition.topic()) {
            (Some(context), Some(topic)) if log.is_whole() => context.config(topic, log.node_id),
            _ => TopicConfig::default(),
        }
    }

    pub(crate) fn is_tiered(&self, topic: &str) -> Option<bool> {
        self.config(topic, None).is_tiered
    }

    pub(crate) fn groups(&self) -> &Groups {
        self.groups.get_or_init(|| Groups::load(&self.cluster, self.metadata()))
    }

    /// Makes [`groups`](Self::groups) hold only the group `id`. It has no effect once they are loaded.
    pub(crate) fn keep_to_group(&self, id: &str) {
        self.groups.get_or_init(|| Groups::load_only(&self.cluster, self.metadata(), &[id]));
    }

    pub(crate) fn roots(&self) -> &[RootFacts<'a>] {
        self.cluster.roots()
    }

    pub(crate) fn root_of(&self, dir: &LogDir) -> Option<&RootFacts<'a>> {
        self.roots().iter().find(|root| std::ptr::eq(root.dir, dir))
    }

    /// The partitions of which a live directory was asked for, by topic and number.
    pub(crate) fn selected(&self) -> impl Iterator<Item = (&str, i32)> {
        let is_selected = |(_, partition): &(usize, &Partition)| !partition.scope.is_nothing();
        self.cluster
            .directories()
            .iter()
            .filter(move |(_, copies)| copies.iter().any(is_selected))
            .map(|((topic, number), _)| (topic.as_str(), *number))
    }

    pub(crate) fn has_copy(&self, topic: &str, number: i32) -> bool {
        self.cluster.directories().contains_key(&(topic.to_owned(), number))
    }

    /// The live directories of a partition, each with the root of its log dir.
    pub(crate) fn copies(
        &self,
        topic: &str,
        number: i32,
    ) -> impl Iterator<Item = (&RootFacts<'a>, &'a Partition)> + use<'_, 'a> {
        let copies =
            self.cluster.directories().get(&(topic.to_owned(), number)).into_iter().flatten();
        copies.map(|&(root, partition)| (&self.roots()[root], partition))
    }

    /// The copies of a partition that are at hand, if there are any.
    pub(crate) fn replicas(&self, topic: &str, number: i32) -> Option<Replicas<'_>> {
        let copies = self.copies(topic, number).map(|(root, partition)| (root, partition as &_));
        let known = self.metadata().and_then(|metadata| metadata.topic(topic));
        Replicas::read(copies, known, number, self.is_tiered(topic))
    }
}
