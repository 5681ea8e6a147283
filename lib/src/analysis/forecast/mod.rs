//! Says what a broker's next start would do, and what rejoining its peers would.

pub(crate) mod outcome;
mod quorum;
pub(crate) mod rejoin;
mod surviving_damage;

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;

use self::outcome::{LogDirForecast, PartitionForecast};
use self::quorum::OwnCopy;
use self::rejoin::LoadedReplicas;
use crate::engine::broker::{
    Conditions, FileAction, FileChange, Knowledge, Load, Obstacle, Start, log_dir,
    missing_partitions,
};
use crate::engine::cluster::{Advisor, Context, Node};
use crate::engine::finding::{Code, Finding, Summary, faults};
use crate::engine::log::survey::tally;
use crate::engine::log::{
    Depth, LogModel, Modelled, RootFacts, Shutdown, TopicConfig, model_log_dirs,
};
use crate::engine::run::Resources;
use crate::format::PartitionState;
use crate::io::{Inventory, LogDir, Partition};

/// Plays Kafka 4.4's start over the log dirs of an [`Inventory`], and writes nothing.
///
/// ```
/// use std::ops::ControlFlow;
/// use kfsck::{Forecast, ForecastOutput, Inventory, Start};
///
/// let inventory = Inventory::open(["../testdata/damaged"])?;
/// let summary = Forecast::new().without_indexes().run(&inventory, |output| {
///     if let ForecastOutput::LogDir(dir) = output {
///         assert_eq!(dir.start(), Start::Ok);
///         assert_eq!(dir.partitions()[0].removed_offsets(), [307..=444]);
///     }
///     ControlFlow::Continue(())
/// });
/// assert!(summary.records_lost_at_start() > 0);
/// # Ok::<(), kfsck::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Forecast {
    without_indexes: bool,
    after_crash: bool,
    resources: Resources,
}

/// One result of a [`Forecast`].
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant)]
pub enum ForecastOutput {
    /// An obstacle, a loss, or damage that would remain.
    Finding(Finding),
    /// What would be done to a file.
    Change(FileChange),
    /// The outcome for a log dir. These come last.
    LogDir(LogDirForecast),
}

impl Forecast {
    /// A forecast for the files as they are, on all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Supposes that all index files were deleted first.
    #[must_use]
    pub fn without_indexes(mut self) -> Self {
        self.without_indexes = true;
        self
    }

    /// Supposes that the clean-shutdown marker were gone, as it is after a start that failed.
    #[must_use]
    pub fn after_crash(mut self) -> Self {
        self.after_crash = true;
        self
    }

    /// Sets the threads and the progress handle.
    #[must_use]
    pub fn resources(mut self, resources: Resources) -> Self {
        self.resources = resources;
        self
    }

    /// Runs the forecast, and passes each result to `report`, which may stop it.
    ///
    /// `report` runs on the calling thread. Results are the same at any number of threads.
    pub fn run(
        &self,
        inventory: &Inventory,
        report: impl FnMut(ForecastOutput) -> ControlFlow<()>,
    ) -> Summary {
        self.run_without(inventory, &Context::all_in(inventory), None, report)
    }

    /// With `replaced`, it covers all the other partition directories, whatever was selected.
    /// `contexts` may know more log dirs than the inventory.
    pub(crate) fn run_without(
        &self,
        inventory: &Inventory,
        contexts: &[Context<'_>],
        replaced: Replaced<'_>,
        report: impl FnMut(ForecastOutput) -> ControlFlow<()>,
    ) -> Summary {
        let cluster = ClusterAtStart::of(contexts, &self.resources);
        let mut run = ForecastRun::new(self, inventory, &cluster, replaced, report);
        let mut flow = run.begin();
        if flow.is_continue() {
            let choose = |dir: &_, partition: &_| cluster.choose(dir, partition, replaced);
            let dirs = inventory.log_dirs().iter();
            flow =
                model_log_dirs(dirs, &choose, Depth::Records, &self.resources, |it| run.take(it));
        }
        run.finish(flow)
    }
}

/// The nodes of all clusters, each with what its start would make of its own metadata log.
pub(crate) struct ClusterAtStart<'r, 'a> {
    contexts: &'r [Context<'a>],
    nodes: Vec<Node<'r, 'a>>,
    own_copies: Vec<OwnCopy>,
}

impl<'r, 'a> ClusterAtStart<'r, 'a> {
    pub(crate) fn of(contexts: &'r [Context<'a>], resources: &Resources) -> Self {
        let nodes = Node::all_in(contexts);
        let own_copies = nodes.iter().map(|node| quorum::own_copy(node, resources)).collect();
        ClusterAtStart { contexts, nodes, own_copies }
    }

    fn choose(
        &self,
        dir: &LogDir,
        partition: &Partition,
        replaced: Replaced<'_>,
    ) -> Option<TopicConfig> {
        let node = &self.nodes[Node::index_of(&self.nodes, dir)];
        is_covered(partition, replaced).then(|| node.config_of(partition))
    }
}

/// The partition directories that a salvage is about to replace.
type Replaced<'r> = Option<&'r HashSet<&'r Path>>;

fn is_covered(partition: &Partition, replaced: Replaced<'_>) -> bool {
    let is_wanted = match replaced {
        Some(replaced) => !replaced.contains(partition.path()),
        None => partition.scope.is_everything(),
    };
    is_wanted && partition.name.is_some()
}

/// A forecast under way, for whoever has the models.
pub(crate) struct ForecastRun<'r, 'a, R> {
    forecast: &'r Forecast,
    inventory: &'r Inventory,
    contexts: &'r [Context<'a>],
    replaced: Replaced<'r>,
    nodes: &'r [Node<'r, 'a>],
    /// For each node.
    own_copies: &'r [OwnCopy],
    /// For each cluster.
    replicas: Vec<LoadedReplicas>,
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
            own_copies: &cluster.own_copies,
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

    /// `flow` says whether all models were taken.
    pub(crate) fn finish(mut self, flow: ControlFlow<()>) -> Summary {
        self.summary.was_stopped = flow.is_break() || self.outcomes().is_break();
        self.summary
    }

    fn outcomes(&mut self) -> ControlFlow<()> {
        let (nodes, inventory) = (self.nodes, self.inventory);
        for (replicas, context) in std::mem::take(&mut self.replicas).iter().zip(self.contexts) {
            self.findings(replicas.findings(context.metadata()))?;
        }
        let dirs = std::mem::take(&mut self.dirs);
        for (node, dir) in &dirs {
            // A broker outlives any log dir but the one with its metadata log.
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
        let path = dir.path().to_owned();
        let outcome =
            LogDirForecast { path, start: Start::Ok, scanned_bytes: 0, partitions: Vec::new() };
        self.dirs.push((number, outcome));
        tally::add_root(&mut self.summary, root);

        let disk = node.disk(dir);
        let mut obstacles = log_dir::obstacles(node, disk, root);
        let replay_fails = self.own_copies[number].obstacle.clone();
        let stays = |log: &Partition| self.replaced.is_none_or(|it| !it.contains(log.path()));
        obstacles.extend(replay_fails.filter(|_| disk.metadata_log.is_some_and(stays)));
        obstacles.iter().for_each(|obstacle| self.worsen(obstacle.start));
        self.summary.start_blockers +=
            obstacles.iter().filter(|obstacle| obstacle.start >= Start::Offline).count() as u64;
        let advisor = Advisor::new(self.contexts, dir);
        self.findings(advisor.advise_all(obstacles.iter().map(Obstacle::finding).collect()))?;

        let knowledge = self.knowledge(number);
        let is_left_out =
            |partition: &Partition| partition.name.is_some() && !partition.scope.is_everything();
        let doubt = if self.replaced.is_none() && dir.all_partitions.iter().any(is_left_out) {
            Some("only some of its partitions were looked at")
        } else if knowledge.newest.is_none() && self.own_copies[number].metadata.is_some() {
            Some("the metadata log cannot be replayed in full, so any partition might be set aside")
        } else {
            None
        };
        if let Some(doubt) = doubt {
            self.worsen(Start::Unknown);
            self.findings([Finding::new(Code::START_UNKNOWN, dir.path(), doubt)])?;
        }
        self.findings(notes(root, knowledge))?;
        let missing =
            knowledge.newest.map(|metadata| missing_partitions(node, disk, root, metadata));
        for finding in missing.into_iter().flatten().filter(|_| !root.is_running) {
            let created = FileChange::new(finding.path(), FileAction::Create);
            self.findings([advisor.advise(finding, &[])])?;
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
            now: node.now(),
        };
        let load = Load::of(name, model, &conditions);
        tally::add_partition(&mut self.summary, facts);
        self.summary.start_blockers += load.blockers();
        self.summary.start_losses += load.lost_records();
        self.worsen(load.start());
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
            let row = root.checkpointed(partition).log_start;
            if let Some(remote) = node.context.remote_offsets(partition, row, load.start_offset) {
                findings.extend(node.context.remote_epochs_missing(root, facts, &remote));
            }
            if self.nodes.len() > 1 && !name.is_metadata_log() {
                let cluster =
                    self.contexts.iter().position(|context| std::ptr::eq(context, node.context));
                self.replicas[cluster.unwrap_or(0)].add(name, node.id, root, facts, &load);
            }
        }
        let findings = findings.into_iter().map(|finding| finding.in_partition(partition));
        self.findings(Advisor::new(self.contexts, root.dir).advise_all(findings.collect()))?;
        load.changes
            .into_iter()
            .try_for_each(|change| (self.report)(ForecastOutput::Change(change)))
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

    /// Lowers the outcome for the log dir in hand.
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

/// What limits the forecast without putting the start in doubt.
fn notes(root: &RootFacts<'_>, knowledge: Knowledge<'_>) -> Vec<Finding> {
    let mut notes = Vec::new();
    if root.is_running {
        let message = "a broker is running here: this is its start after a crash at this moment";
        notes.push(Finding::new(Code::BROKER_RUNNING, root.dir.path(), message));
    }
    if knowledge.newest.is_none() {
        let message =
            "without the cluster's metadata, stray partitions and topic settings are not known";
        notes.push(Finding::new(Code::METADATA_UNAVAILABLE, root.dir.path(), message));
    }
    notes
}
