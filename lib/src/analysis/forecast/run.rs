//! Takes the models one by one, and gives each to the rules of a start.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;

use super::limits::{self, IndexFiles};
use super::listed::StandIn;
use super::outcome::{LogDirForecast, PartitionForecast};
use super::quorum::{self, OwnCopy};
use super::replicas::LoadedReplicas;
use super::{Forecast, ForecastOutput, coordinators, first_minutes, surviving_damage, unknowns};
use crate::base::Timestamp;
use crate::engine::broker::{
    Conditions, FileAction, FileChange, KafkaRelease, Knowledge, Load, Obstacle, Software, Start,
    cautions, log_dir, missing_partitions,
};
use crate::engine::cluster::{Advisor, Context, Node};
use crate::engine::finding::{Finding, Summary, faults};
use crate::engine::log::survey::tally;
use crate::engine::log::{LogModel, Modelled, RootFacts, Shutdown, TopicConfig};
use crate::engine::run::Resources;
use crate::format::PartitionState;
use crate::io::{Inventory, LogDir, Partition};

/// The nodes of all clusters, each with what its start would make of its own metadata log.
pub(crate) struct ClusterAtStart<'r, 'a> {
    contexts: &'r [Context<'a>],
    nodes: Vec<Node<'r, 'a>>,
    /// For each node.
    software: Vec<Software>,
    own_copies: Vec<OwnCopy>,
}

impl<'r, 'a> ClusterAtStart<'r, 'a> {
    pub(crate) fn of(
        contexts: &'r [Context<'a>],
        release: Option<KafkaRelease>,
        resources: &Resources,
    ) -> Self {
        let nodes = Node::all_in(contexts);
        let software = Vec::from_iter(nodes.iter().map(|node| Software::of(node, release)));
        let own_copy = |(node, &software)| quorum::own_copy(node, &nodes, software, resources);
        let own_copies = nodes.iter().zip(&software).map(own_copy).collect();
        ClusterAtStart { contexts, nodes, software, own_copies }
    }

    pub(super) fn choose(
        &self,
        dir: &LogDir,
        partition: &Partition,
        replaced: Replaced<'_>,
    ) -> Option<TopicConfig> {
        let node = &self.nodes[Node::index_of(&self.nodes, dir)];
        let config =
            || self.config_at_start(dir, partition).unwrap_or_else(|| node.config_of(partition));
        is_covered(partition, replaced).then(config)
    }

    /// A topic's settings, on a node that would start with other metadata than the newest at hand.
    pub(crate) fn config_at_start(
        &self,
        dir: &LogDir,
        partition: &Partition,
    ) -> Option<TopicConfig> {
        let number = Node::index_of(&self.nodes, dir);
        let (node, metadata) = (&self.nodes[number], self.own_copies[number].metadata.as_ref()?);
        if partition.is_metadata_log() {
            return None;
        }
        let topic = partition.topic()?;
        let file = node.config().map(|config| &config.file);
        Some(TopicConfig::of(Some(metadata), file, topic, node.id))
    }
}

/// The partition directories that a salvage is about to replace.
pub(super) type Replaced<'r> = Option<&'r HashSet<&'r Path>>;

fn is_covered(partition: &Partition, replaced: Replaced<'_>) -> bool {
    let is_wanted = match replaced {
        Some(replaced) => !replaced.contains(partition.path()),
        None => partition.scope.is_everything(),
    };
    is_wanted && partition.name.is_some()
}

/// A forecast under way. The caller builds the models, and passes each to `take`.
pub(crate) struct ForecastRun<'r, 'a, R> {
    forecast: &'r Forecast,
    inventory: &'r Inventory,
    contexts: &'r [Context<'a>],
    replaced: Replaced<'r>,
    nodes: &'r [Node<'r, 'a>],
    /// For each node.
    software: &'r [Software],
    own_copies: &'r [OwnCopy],
    index_files: Vec<IndexFiles>,
    stand_ins: Vec<StandIn<'r>>,
    /// For each cluster.
    replicas: Vec<LoadedReplicas<'a>>,
    /// The log dirs so far, each with the number of its node.
    dirs: Vec<(usize, LogDirForecast)>,
    summary: Summary,
    report: R,
}

impl<'r, 'a, R: FnMut(ForecastOutput) -> ControlFlow<()>> ForecastRun<'r, 'a, R> {
    pub(crate) fn new(
        forecast: &'r Forecast,
        inventory: &'r Inventory,
        cluster: &'r ClusterAtStart<'r, 'a>,
        replaced: Replaced<'r>,
        report: R,
    ) -> Self {
        ForecastRun {
            forecast,
            inventory,
            contexts: cluster.contexts,
            replaced,
            nodes: &cluster.nodes,
            software: &cluster.software,
            own_copies: &cluster.own_copies,
            index_files: cluster.nodes.iter().map(|_| IndexFiles::default()).collect(),
            stand_ins: StandIn::all_in(&forecast.manifests, cluster.contexts),
            replicas: cluster.contexts.iter().map(|_| LoadedReplicas::default()).collect(),
            dirs: Vec::new(),
            summary: Summary::default(),
            report,
        }
    }

    pub(crate) fn begin(&mut self) -> ControlFlow<()> {
        self.findings(self.inventory.unreadable().iter().map(faults::unreadable))
    }

    pub(crate) fn take(&mut self, modelled: &Modelled<'_>) -> ControlFlow<()> {
        match modelled {
            Modelled::LogDir(root) => self.log_dir(root),
            Modelled::Partition(root, model)
                if is_covered(model.facts.partition, self.replaced) =>
            {
                self.partition(root, model)
            }
            Modelled::Unlisted(partition, error) if is_covered(partition, self.replaced) => {
                self.worsen(Start::Unknown);
                self.findings([faults::unreadable(error).in_partition(partition)])
            }
            _ => ControlFlow::Continue(()),
        }
    }

    /// Reports what needs all the replicas, and then the outcomes. `flow` says whether all models were taken.
    pub(crate) fn finish(mut self, flow: ControlFlow<()>) -> (Summary, Vec<LoadedReplicas<'a>>) {
        self.summary.was_stopped =
            flow.is_break() || self.among_replicas().is_break() || self.outcomes().is_break();
        (self.summary, self.replicas)
    }

    fn among_replicas(&mut self) -> ControlFlow<()> {
        let mut strangers = Vec::from_iter(&self.stand_ins);
        for (replicas, context) in self.replicas.iter_mut().zip(self.contexts) {
            let members = self.nodes.iter().filter(|node| std::ptr::eq(node.context, context));
            if self.replaced.is_none() {
                members.for_each(|node| replicas.add_missing(node));
            }
            replicas.add_listed(&Vec::from_iter(strangers.extract_if(.., |it| it.is_in(context))));
        }
        strangers.sort_by_key(|it| &it.dir.identity.cluster_id);
        for cluster in
            strangers.chunk_by(|a, b| a.dir.identity.cluster_id == b.dir.identity.cluster_id)
        {
            let mut replicas = LoadedReplicas::default();
            replicas.add_listed(cluster);
            self.replicas.push(replicas);
        }
        let findings = self.replicas.iter().flat_map(|replicas| replicas.findings(self.contexts));
        self.findings(Vec::from_iter(findings))
    }

    fn outcomes(&mut self) -> ControlFlow<()> {
        let (nodes, inventory) = (self.nodes, self.inventory);
        for context in self.contexts {
            let mut members = nodes.iter().filter(|node| std::ptr::eq(node.context, context));
            if let Some(node) = members.next()
                && self.replaced.is_none()
            {
                self.findings(first_minutes::commits(context, self.now(node)))?;
            }
        }
        for (files, node) in std::mem::take(&mut self.index_files).iter().zip(nodes) {
            self.findings(files.finding(node))?;
        }
        let dirs = std::mem::take(&mut self.dirs);
        for (node, dir) in &dirs {
            // A broker survives an offline log dir, unless that holds its metadata log.
            let is_vital = |dir: &LogDirForecast| {
                nodes[*node].metadata_log().is_some_and(|(holder, _)| holder.path() == dir.path)
            };
            let fellows = dirs.iter().filter(|(other, _)| other == node).map(|(_, dir)| dir);
            let fatal = fellows.filter(|dir| {
                dir.start == Start::Abort || (dir.start == Start::Offline && is_vital(dir))
            });
            let doubt = (!inventory.unreadable().is_empty()).then_some(Start::Unknown);
            let start = fatal.map(|dir| dir.start).chain(doubt).fold(dir.start, Start::max);
            (self.report)(ForecastOutput::LogDir(LogDirForecast { start, ..dir.clone() }))?;
        }
        ControlFlow::Continue(())
    }

    fn log_dir(&mut self, root: &RootFacts<'_>) -> ControlFlow<()> {
        let (dir, number) = (root.dir, Node::index_of(self.nodes, root.dir));
        let node = &self.nodes[number];
        let (software, knowledge) = (self.software[number], self.knowledge(number));
        let outcome = LogDirForecast {
            path: dir.path().to_owned(),
            start: Start::Ok,
            release: software.release,
            release_source: software.source,
            unexamined: unknowns::unexamined(node, self.nodes, &self.stand_ins, knowledge),
            scanned_bytes: 0,
            partitions: Vec::new(),
        };
        self.dirs.push((number, outcome));
        tally::add_root(&mut self.summary, root);

        let disk = node.disk(dir);
        let mut obstacles = log_dir::obstacles(node, disk, root, &software);
        let replay_fails = self.own_copies[number].obstacle.clone();
        let stays = |log: &Partition| self.replaced.is_none_or(|it| !it.contains(log.path()));
        if disk.metadata_log.is_some_and(stays) {
            obstacles.extend(replay_fails);
        }
        obstacles.iter().for_each(|obstacle| self.worsen(obstacle.start));
        self.summary.start_blockers +=
            obstacles.iter().filter(|obstacle| obstacle.start >= Start::Offline).count() as u64;
        let advisor = Advisor::new(self.contexts, dir);
        self.findings(advisor.advise_all(obstacles.iter().map(Obstacle::finding).collect()))?;

        let is_first_disk = std::ptr::eq(node.disks[0].dir, dir);
        let mut doubts =
            unknowns::doubts(node, dir, &self.own_copies[number], self.replaced.is_some());
        let covers_all = self.replaced.is_some() || self.forecast.is_one_shard;
        if !covers_all {
            doubts.extend(unknowns::left_out(dir));
        }
        if !doubts.is_empty() {
            self.worsen(Start::Unknown);
        }
        self.findings(doubts)?;
        self.findings(unknowns::notes(root, knowledge, &software))?;
        if is_first_disk {
            self.findings(self.own_copies[number].other_history.clone())?;
        }
        if (root.shutdown == Shutdown::Unclean || self.forecast.after_crash)
            && !disk.holds_only_metadata()
        {
            self.findings(limits::full_disk(dir, &software))?;
        }
        let missing = knowledge.newest.map(|metadata| missing_partitions(node, root, metadata));
        for partition in missing.into_iter().flatten() {
            let created = FileChange::new(&partition.path, FileAction::Create);
            self.findings([advisor.advise(partition.finding(), &[])])?;
            (self.report)(ForecastOutput::Change(created))?;
        }
        ControlFlow::Continue(())
    }

    fn partition(&mut self, root: &RootFacts<'_>, model: &LogModel<'_>) -> ControlFlow<()> {
        let (facts, partition) = (model.facts, model.facts.partition);
        let Some(name) = &partition.name else { return ControlFlow::Continue(()) };
        let number = Node::index_of(self.nodes, root.dir);
        let node = &self.nodes[number];
        let conditions = Conditions {
            root,
            has_clean_marker: root.shutdown == Shutdown::Clean && !self.forecast.after_crash,
            has_indexes: !self.forecast.without_indexes,
            knowledge: self.knowledge(number),
            software: self.software[number],
            now: self.now(node),
        };
        let load = Load::of(name, model, &conditions);
        tally::add_partition(&mut self.summary, facts);
        self.summary.start_blockers += load.blockers();
        self.summary.start_losses += load.lost_records();
        self.worsen(load.start());
        self.index_files[number].add(name, facts);
        if let Some((_, dir)) = self.dirs.last_mut() {
            dir.scanned_bytes += load.scanned_bytes;
            dir.partitions.extend(PartitionForecast::of(partition.path(), name, &load));
        }

        let mut findings: Vec<_> = load.obstacles.iter().map(Obstacle::finding).collect();
        findings.extend(load.removals.iter().filter_map(|removal| removal.finding()));
        findings.extend(load.stray.iter().map(|stray| stray.finding()));
        if name.state == PartitionState::Live && load.stray.is_none() {
            findings.extend(load.misread_end());
            findings.extend(surviving_damage::findings(model, &load));
            findings.extend(coordinators::load_failure(node, name, &load));
            let row = root.checkpointed(partition).log_start;
            if let Some(remote) = node.context.remote_offsets(partition, row, load.start_offset) {
                findings.extend(node.context.remote_epochs_missing(root, facts, &remote));
            }
        }
        findings.extend(cautions::findings(model, &conditions));
        // A salvage asks only whether the start itself does harm.
        if self.replaced.is_none() {
            findings.extend(first_minutes::retention(facts, &load, &conditions.software));
            findings.extend(first_minutes::deleted_records(node.context, model, &load));
        }
        if name.state == PartitionState::Live && !name.is_metadata_log() {
            let cluster = self.contexts.iter().position(|it| std::ptr::eq(it, node.context));
            self.replicas[cluster.unwrap_or(0)].add(node, root, facts, &load);
        }
        let findings = findings.into_iter().map(|finding| finding.in_partition(partition));
        self.findings(Advisor::new(self.contexts, root.dir).advise_all(findings.collect()))?;
        load.changes.into_iter().map(ForecastOutput::Change).try_for_each(&mut self.report)
    }

    fn knowledge(&self, node: usize) -> Knowledge<'r> {
        let known = Knowledge::of(&self.nodes[node]);
        match &self.own_copies[node].metadata {
            Some(left) => {
                let left = Some(left).filter(|left| left.source().is_complete());
                Knowledge { own: left, newest: left, ..known }
            }
            None => known,
        }
    }

    fn now(&self, node: &Node<'_, '_>) -> Timestamp {
        self.forecast.time.unwrap_or_else(|| node.now())
    }

    /// Makes the outcome for the current log dir at least as bad as `start`.
    fn worsen(&mut self, start: Start) {
        if let Some((_, dir)) = self.dirs.last_mut() {
            dir.start = dir.start.max(start);
        }
    }

    fn findings(&mut self, findings: impl IntoIterator<Item = Finding>) -> ControlFlow<()> {
        findings.into_iter().try_for_each(|finding| {
            self.summary.count(&finding);
            (self.report)(ForecastOutput::Finding(finding))
        })
    }
}
