//! The replicas of each partition as their starts would leave them, gathered from all nodes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::election::{Election, ElectionRisk};
use super::listed::StandIn;
use super::rejoin::{self, LoadedReplica, Truncation};
use crate::base::{Offset, Offsets, Uuid};
use crate::engine::broker::{Knowledge, Load, absent_partitions, belongs_on};
use crate::engine::cluster::{Advisor, Assignment, Context, Node};
use crate::engine::digest::AfterStart;
use crate::engine::finding::{Concern, Finding};
use crate::engine::log::{Parsed, PartitionFacts, RootFacts, Shutdown};
use crate::format::{EpochHistory, PartitionName};
use crate::io::LogDir;

/// The replicas in one cluster, by topic, partition number and topic id.
#[derive(Default)]
pub(crate) struct LoadedReplicas<'a>(
    pub(crate) BTreeMap<(String, i32, Option<Uuid>), PartitionReplicas<'a>>,
);

#[derive(Default)]
pub(crate) struct PartitionReplicas<'a> {
    pub(crate) loaded: Vec<LoadedReplica>,
    /// The replicas that a start would create empty.
    pub(crate) empty: Vec<LoadedReplica>,
    /// The newest assignment in any node's metadata.
    pub(crate) assignment: Option<Assignment>,
    /// The paths of the replicas that are known only from a manifest.
    listed: Vec<PathBuf>,
    elects_uncleanly: bool,
    stopped_cleanly: Vec<i32>,
    /// The log dir of each broker's replica, if that is at hand.
    dirs: BTreeMap<i32, &'a LogDir>,
}

impl<'a> LoadedReplicas<'a> {
    pub(super) fn add(
        &mut self,
        node: &Node<'_, 'a>,
        root: &RootFacts<'_>,
        facts: &PartitionFacts<'_>,
        load: &Load<'_>,
    ) {
        let Some(name) = &facts.partition.name else { return };
        let path = facts.partition.path().to_owned();
        let high_watermark = root.checkpointed(facts.partition).high_watermark;
        let topic = node.context.metadata().and_then(|metadata| metadata.topic(&name.topic));
        // A stray directory makes way for an empty one, if the broker has a partition of that name.
        let id = if load.stray.is_some() { topic.map(|topic| topic.id) } else { facts.topic_id() };
        let replicas = self.of(&name.topic, name.number, id, node, root);
        if load.stray.is_some() {
            // The watermark of another topic of this name says nothing of this one.
            let is_same = facts.topic_id().is_none() || facts.topic_id() == id;
            let high_watermark = if is_same { high_watermark } else { None };
            return replicas.empty.push(empty(path, node.id, high_watermark));
        }
        let checkpoint = facts.epoch_checkpoint.as_ref().and_then(Parsed::get);
        let listed = checkpoint.and_then(|file| file.entries().last());
        replicas.loaded.push(LoadedReplica {
            path,
            broker: node.id,
            epochs: EpochHistory::new(&load.epochs),
            last_epoch: listed.into_iter().chain(load.epochs.last()).map(|entry| entry.epoch).max(),
            start: load.start_offset,
            end: load.end_offset,
            high_watermark,
        });
    }

    /// Adds the partitions whose directory the node lacks, unless that may be on a disk that is not at hand.
    pub(super) fn add_missing(&mut self, node: &Node<'_, 'a>) {
        let Some((metadata, broker)) = Knowledge::of(node).newest.zip(node.id) else { return };
        let roots = node.disks.iter().filter(|disk| !disk.holds_only_metadata());
        let roots =
            Vec::from_iter(roots.filter_map(|disk| Some((disk, node.context.root_of(disk.dir)?))));
        if roots.iter().any(|(_, root)| root.is_running) {
            return;
        }
        let is_whole = node.disks_not_given() == Some(0);
        for (topic, number, assignment) in absent_partitions(node, metadata) {
            let rows = |root: &RootFacts<'_>| root.rows_of(&topic.name, number);
            let home =
                roots.iter().find(|(disk, root)| belongs_on(disk, broker, assignment, &rows(root)));
            let home = if is_whole { home.or(roots.first()) } else { home };
            if let Some((disk, root)) = home {
                let path = disk.dir.path().join(format!("{}-{number}", topic.name));
                let replica = empty(path, node.id, rows(root).high_watermark);
                self.of(&topic.name, number, Some(topic.id), node, root).empty.push(replica);
            }
        }
    }

    fn of(
        &mut self,
        topic: &str,
        number: i32,
        id: Option<Uuid>,
        node: &Node<'_, 'a>,
        root: &RootFacts<'_>,
    ) -> &mut PartitionReplicas<'a> {
        let replicas = self.0.entry((topic.to_owned(), number, id)).or_default();
        let known = node.context.topic_by_id(id);
        replicas.learn(known.and_then(|topic| topic.partitions.get(&number)));
        replicas.elects_uncleanly |= node.context.config(topic, node.id).elects_uncleanly;
        if root.shutdown == Shutdown::Clean {
            replicas.stopped_cleanly.extend(node.id);
        }
        replicas.dirs.extend(node.id.map(|broker| (broker, node.disk(root.dir).dir)));
        replicas
    }

    pub(super) fn add_listed(&mut self, stand_ins: &[&StandIn<'_>]) {
        let mut absent = Vec::new();
        for &stand_in in stand_ins {
            let clean = stand_in.dir.stopped_cleanly.then_some(stand_in.node);
            for (name, listed) in stand_in.partitions().filter(|(name, _)| !name.is_metadata_log())
            {
                if listed.after_start == AfterStart::Stray {
                    absent.push((stand_in, name, None));
                    continue;
                }
                let key = (name.topic, name.number, listed.print.topic_id);
                let replicas = self.0.entry(key).or_default();
                replicas.listed.push(stand_in.path.join(&listed.name));
                replicas.loaded.push(stand_in.replica(listed));
                replicas.learn(listed.assignment.as_ref());
                replicas.elects_uncleanly |= listed.elects_uncleanly;
                replicas.stopped_cleanly.extend(clean);
            }
            for alarm in &stand_in.dir.alarms {
                let problem = alarm.finding(&stand_in.path).problem;
                if let (Concern::Directory, Some(name)) = (problem.concern, problem.partition) {
                    absent.push((stand_in, name, problem.offsets.map(|it| it.end() + 1)));
                }
            }
        }
        // Only its peers know the id of a partition that a node lacks.
        for (stand_in, name, high_watermark) in absent {
            if let Some(replicas) = self.named(&name).find(|it| it.assignment.is_some()) {
                let path = stand_in.path.join(name.plain());
                replicas.listed.push(path.clone());
                replicas.empty.push(empty(path, Some(stand_in.node), high_watermark));
                replicas
                    .stopped_cleanly
                    .extend(stand_in.dir.stopped_cleanly.then_some(stand_in.node));
            }
        }
    }

    /// The replicas of the incarnation that the one at `path` belongs to.
    pub(crate) fn holding(
        &mut self,
        name: &PartitionName,
        path: &Path,
    ) -> Option<&mut PartitionReplicas<'a>> {
        self.named(name)
            .find(|it| it.loaded.iter().chain(&it.empty).any(|replica| replica.path == path))
    }

    fn named(
        &mut self,
        name: &PartitionName,
    ) -> impl Iterator<Item = &mut PartitionReplicas<'a>> + use<'_, 'a> {
        let key = |id| (name.topic.clone(), name.number, id);
        let last = Uuid::from_bytes([u8::MAX; 16]);
        self.0.range_mut(key(None)..=key(Some(last))).map(|(_, replicas)| replicas)
    }

    pub(super) fn findings(&self, contexts: &[Context<'a>]) -> Vec<Finding> {
        let each = self.0.iter().flat_map(|((topic, number, _), replicas)| {
            replicas.findings(&PartitionName::live(topic, *number), contexts)
        });
        each.collect()
    }
}

impl<'a> PartitionReplicas<'a> {
    fn learn(&mut self, assignment: Option<&Assignment>) {
        let partition_epoch =
            |assignment: Option<&Assignment>| assignment.map(|it| it.partition_epoch);
        if partition_epoch(assignment) > partition_epoch(self.assignment.as_ref()) {
            self.assignment = assignment.cloned();
        }
    }

    /// Puts `replica` in the place of the one that has its path.
    pub(crate) fn put(&mut self, replica: LoadedReplica) {
        self.empty.retain(|it| it.path != replica.path);
        match self.loaded.iter_mut().find(|it| it.path == replica.path) {
            Some(old) => *old = replica,
            None => self.loaded.push(replica),
        }
    }

    fn election(&self) -> Option<Election<'_>> {
        let assignment = rejoin::if_current(self.assignment.as_ref(), &self.loaded)?;
        (assignment.replicas.len() > 1).then(|| Election {
            assignment,
            stopped_cleanly: self.stopped_cleanly.clone(),
            is_unclean_allowed: self.elects_uncleanly,
            loaded: &self.loaded,
            empty: &self.empty,
        })
    }

    /// Whether `broker` may lead. With no election to play, any broker that did not stop cleanly may.
    fn can_lead(&self, broker: i32) -> bool {
        match self.election() {
            Some(election) => election.can_lead(broker),
            None => !self.stopped_cleanly.contains(&broker),
        }
    }

    /// The offsets that `replica` lacks of its peers' logs, if it could lead without them.
    pub(crate) fn lacking_as_leader(
        &self,
        replica: &LoadedReplica,
        broker: i32,
    ) -> Option<Offsets> {
        let peers = self.loaded.iter().filter(|it| it.path != replica.path);
        let end = peers.filter(|it| replica.lags_behind(it)).map(|it| it.end).max()?;
        self.can_lead(broker).then_some(replica.end..=end - 1)
    }

    /// What the followers would truncate under the last leader.
    pub(crate) fn truncations(&self) -> Vec<Truncation<'_>> {
        rejoin::truncations(&self.loaded, self.assignment.as_ref())
    }

    /// What the followers would truncate if another replica became the leader.
    pub(crate) fn risks(&self) -> Vec<ElectionRisk<'_>> {
        self.election().map(|election| election.risks()).unwrap_or_default()
    }

    fn findings(&self, name: &PartitionName, contexts: &[Context<'a>]) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.truncations().iter().map(Truncation::finding));
        if let Some(chance) = self.election().and_then(|it| it.last_leaders_chance()) {
            findings.iter_mut().for_each(|finding| finding.add_remark(&chance));
        }
        for risk in self.risks() {
            let finding = risk.finding().in_named(Some(name));
            findings.push(match self.dirs.get(&risk.broker) {
                Some(dir) => Advisor::new(contexts, dir).advise(finding, &[]),
                None => finding,
            });
        }
        let on_its_host = |finding: Finding| match self.listed.iter().any(|it| it == finding.path())
        {
            true => finding.with_advice(ON_ITS_HOST),
            false => finding,
        };
        findings.into_iter().map(|finding| on_its_host(finding.in_named(Some(name)))).collect()
    }
}

const ON_ITS_HOST: &str = "Before any start, run `kfsck triage` on that node's host, with its log dirs \
    and the other nodes' manifests.";

fn empty(path: PathBuf, broker: Option<i32>, high_watermark: Option<Offset>) -> LoadedReplica {
    LoadedReplica { path, broker, high_watermark, ..LoadedReplica::default() }
}
