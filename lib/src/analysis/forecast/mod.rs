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
use crate::engine::log::{Depth, PartitionFacts, RootFacts, Shutdown, Surveyed, survey_for_start};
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
        replaced: Option<&HashSet<&Path>>,
        report: impl FnMut(ForecastOutput) -> ControlFlow<()>,
    ) -> Summary {
        let nodes = Node::all_in(contexts);
        let own_copies: Vec<_> =
            nodes.iter().map(|node| quorum::own_copy(node, &self.resources)).collect();
        let mut run = ForecastRun {
            forecast: self,
            contexts,
            replaced,
            nodes: &nodes,
            own_copies: &own_copies,
            replicas: contexts.iter().map(|_| LoadedReplicas::default()).collect(),
            dirs: Vec::new(),
            summary: Summary::default(),
            report,
        };
        let flow = run.all(inventory);
        run.summary.was_stopped = flow.is_break();
        run.summary
    }
}

struct ForecastRun<'r, 'a, R> {
    forecast: &'r Forecast,
    contexts: &'r [Context<'a>],
    replaced: Option<&'r HashSet<&'r Path>>,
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

impl<'r, R: FnMut(ForecastOutput) -> ControlFlow<()>> ForecastRun<'r, '_, R> {
    fn all(&mut self, inventory: &Inventory) -> ControlFlow<()> {
        self.findings(inventory.unreadable().iter().map(faults::unreadable))?;
        let (nodes, replaced) = (self.nodes, self.replaced);
        let choose = |dir: &LogDir, partition: &Partition| {
            let config = || nodes[Node::index_of(nodes, dir)].config_of(partition).indexes;
            let is_wanted = match replaced {
                Some(replaced) => !replaced.contains(partition.path()),
                None => partition.scope.is_everything(),
            };
            (is_wanted && partition.name.is_some()).then(config)
        };
        let (dirs, resources) = (inventory.log_dirs().iter(), &self.forecast.resources);
        survey_for_start(dirs, &choose, Depth::Records, resources, |surveyed| match surveyed {
            Surveyed::LogDir(root) => self.log_dir(root),
            Surveyed::Partition(root, facts) => self.partition(root, facts),
            Surveyed::Unlisted(partition, error) => {
                self.worsen(Start::Unknown);
                self.findings([faults::unreadable(&error).in_partition(partition)])
            }
        })?;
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

    fn partition(&mut self, root: &RootFacts<'_>, facts: &PartitionFacts<'_>) -> ControlFlow<()> {
        let partition = facts.partition;
        let Some(name) = &partition.name else { return ControlFlow::Continue(()) };
        let number = Node::index_of(self.nodes, root.dir);
        let node = &self.nodes[number];
        let conditions = Conditions {
            root,
            has_clean_marker: root.shutdown == Shutdown::Clean && !self.forecast.after_crash,
            has_indexes: !self.forecast.without_indexes,
            config: node.config_of(partition),
            knowledge: self.knowledge(number),
            now: node.now(),
        };
        let load = Load::of(name, facts, &conditions);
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
            findings.extend(surviving_damage::findings(&load));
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
