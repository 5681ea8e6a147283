//! Turns the survey's facts into findings. Each file below holds the rules for one kind of fault.

mod broker;
mod partition;
mod checkpoints;
mod start_effects;
mod epochs;
mod files;
mod indexes;
mod kraft;
mod segments;
mod producers;
mod root;
mod running;
mod retention_blockers;
mod transactions;
mod bucket;

use std::cell::OnceCell;
use std::ops::ControlFlow;

use fieldwork::Fieldwork;

use self::bucket::BucketCheck;
use self::partition::PartitionCheck;
use crate::engine::broker::{
    Conditions, Knowledge, Load, MissingPartition, Obstacle, Software, cautions,
    known_to_be_missing, log_dir,
};
use crate::engine::cluster::{Advisor, Context, Node};
use crate::engine::finding::{Code, Finding, Summary, faults};
use crate::engine::log::survey::tally;
use crate::engine::log::{
    Depth, LogModel, Modelled, RootFacts, Shutdown, TopicConfig, model_log_dirs,
};
use crate::engine::run::Resources;
use crate::io::{Inventory, LogDir, Partition};

/// Verifies every file of an [`Inventory`], reading each byte once.
#[derive(Clone, Debug, Default, Fieldwork)]
#[fieldwork(opt_in, with(template = "{}", doc_template = "{}"))]
pub struct Check {
    /// Sets how far into each batch to look.
    #[field(with)]
    pub(crate) depth: Depth,
    /// Sets the threads and the progress handle.
    #[field(with)]
    resources: Resources,
}

impl Check {
    /// A check at the full depth, on all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs the check, and passes each finding to `report`, which may stop it.
    ///
    /// `report` runs on the calling thread. Findings come by log dir, partition, file and position,
    /// and are the same at any number of threads.
    pub fn run(
        &self,
        inventory: &Inventory,
        mut report: impl FnMut(Finding) -> ControlFlow<()>,
    ) -> Summary {
        let contexts = Context::all_in(inventory);
        let check = CheckRun::new(inventory, &contexts);
        let mut summary = Summary::default();
        let mut flow = check.outside_log_dirs(&mut summary).into_iter().try_for_each(&mut report);
        if flow.is_continue() {
            let (dirs, choose) =
                (inventory.log_dirs().iter(), |dir: &_, it: &_| check.choose(dir, it));
            flow = model_log_dirs(dirs, &choose, self.depth, &self.resources, |modelled| {
                check.findings(modelled, &mut summary).into_iter().try_for_each(&mut report)
            });
        }
        if flow.is_continue() {
            flow = check.buckets(self.depth, &self.resources, &mut summary, report);
        }
        summary.was_stopped = flow.is_break();
        summary
    }
}

/// The rules of a check, applied to models that the caller builds. Each method counts its findings in
/// the summary.
pub(crate) struct CheckRun<'r, 'a> {
    inventory: &'r Inventory,
    /// The clusters. They may include log dirs that are not in the inventory.
    contexts: &'r [Context<'a>],
    /// Loaded on first use, since that reads the cluster's metadata, which a single file does not need.
    nodes: OnceCell<Vec<Node<'r, 'a>>>,
    /// For each node.
    software: OnceCell<Vec<Software>>,
}

impl<'r, 'a> CheckRun<'r, 'a> {
    pub(crate) fn new(inventory: &'r Inventory, contexts: &'r [Context<'a>]) -> Self {
        CheckRun { inventory, contexts, nodes: OnceCell::new(), software: OnceCell::new() }
    }

    /// The topic's settings to model `partition` with, or `None` if the partition is not selected.
    pub(crate) fn choose(&self, dir: &LogDir, partition: &Partition) -> Option<TopicConfig> {
        if partition.scope.is_nothing() {
            return None;
        }
        Some(self.node_of(dir, partition).map(|node| node.config_of(partition)).unwrap_or_default())
    }

    /// What stands in the way of a start in the root of a log dir.
    pub(crate) fn obstacles(&self, root: &RootFacts<'_>) -> Vec<Obstacle> {
        let node = self.node(root.dir);
        log_dir::obstacles(node, node.disk(root.dir), root, &self.software_of(root.dir))
    }

    /// The partitions that the log dir of `root` should hold, and does not.
    pub(crate) fn missing_partitions(&self, root: &RootFacts<'_>) -> Vec<MissingPartition> {
        if !root.dir.scope.is_everything() {
            return Vec::new();
        }
        known_to_be_missing(self.inventory, self.node(root.dir), root)
    }

    pub(crate) fn outside_log_dirs(&self, summary: &mut Summary) -> Vec<Finding> {
        let mut findings =
            Vec::from_iter(self.inventory.unreadable().iter().map(faults::unreadable));
        for path in &self.inventory.foreign {
            findings.push(Finding::new(Code::FOREIGN_FILE, path, "not a Kafka file"));
        }
        counted(findings, 0, summary)
    }

    pub(crate) fn findings(&self, modelled: &Modelled<'_>, summary: &mut Summary) -> Vec<Finding> {
        let advised = |dir, findings| Advisor::new(self.contexts, dir).advise_all(findings);
        match modelled {
            Modelled::LogDir(root) => {
                tally::add_root(summary, root);
                let mut of_the_broker = Vec::new();
                if root.dir.scope.is_everything() {
                    let obstacles = self.obstacles(root);
                    of_the_broker = broker::check(self.nodes(), root, &obstacles, summary);
                    of_the_broker
                        .extend(self.missing_partitions(root).iter().map(|it| it.finding()));
                }
                let findings = advised(root.dir, root::check(root, of_the_broker));
                counted(findings, root.dir.section, summary)
            }
            Modelled::Partition(root, model) => {
                tally::add_partition(summary, model.facts);
                let findings = advised(root.dir, self.partition(root, model, summary));
                counted(findings, model.facts.partition.section, summary)
            }
            Modelled::Unlisted(partition, error) => {
                let finding = running::unlisted(self.inventory, partition, error);
                counted(vec![finding], partition.section, summary)
            }
        }
    }

    /// Checks the partitions in buckets, which no pass over the log dirs comes to.
    pub(crate) fn buckets(
        &self,
        depth: Depth,
        resources: &Resources,
        summary: &mut Summary,
        mut report: impl FnMut(Finding) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        for bucket in &self.inventory.buckets {
            for partition in bucket.partitions() {
                let context = Context::of_remote(self.contexts, partition);
                let check = BucketCheck { context, bucket, partition, depth, resources };
                let Some(findings) = check.findings(summary) else { return ControlFlow::Break(()) };
                let findings = counted(findings, partition.section, summary);
                findings.into_iter().try_for_each(&mut report)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Runs every rule on one partition. The order matters: a rule can add to the findings of earlier rules.
    fn partition(
        &self,
        root: &RootFacts<'_>,
        model: &LogModel<'_>,
        summary: &mut Summary,
    ) -> Vec<Finding> {
        let (partition, context) = (model.facts.partition, Context::of(self.contexts, root.dir));
        let mut check = PartitionCheck::new(root, model);
        segments::check(&mut check);
        indexes::check(&mut check);
        transactions::check(&mut check);
        if let Some(context) = context {
            transactions::check_open(&mut check, context);
        }
        producers::check(&mut check);
        epochs::check(&mut check, context);
        kraft::check(&mut check);
        let is_in_a_log_dir = root.dir.listing.has_root_files() && partition.scope.is_everything();
        files::check(&mut check, is_in_a_log_dir && self.software_of(root.dir).needs_topic_ids());
        checkpoints::check(&mut check);

        let mut load = None;
        if let (Some(node), Some(name)) = (self.node_of(root.dir, partition), &partition.name) {
            let conditions = Conditions {
                root,
                has_clean_marker: root.shutdown != Shutdown::Unclean,
                has_indexes: true,
                knowledge: Knowledge::of(node),
                software: self.software_of(root.dir),
                now: node.now(),
            };
            for finding in cautions::findings(model, &conditions) {
                check.report(finding);
            }
            retention_blockers::check(&mut check, conditions.now);
            start_effects::add(&mut check, load.insert(Load::of(name, model, &conditions)));
        }
        let mut findings = check.into_findings();
        running::drop_races(root, model.facts, &mut findings);
        let is_proven = findings.iter().any(|finding| finding.problem.is_proven());
        if let Some(load) = load
            && is_proven
            && root.shutdown != Shutdown::Unknown
        {
            summary.start_blockers += load.blockers();
            summary.start_losses += load.lost_records();
        }
        findings
    }

    fn nodes(&self) -> &[Node<'r, 'a>] {
        self.nodes.get_or_init(|| Node::all_in(self.contexts))
    }

    fn node(&self, dir: &LogDir) -> &Node<'r, 'a> {
        &self.nodes()[Node::index_of(self.nodes(), dir)]
    }

    fn software_of(&self, dir: &LogDir) -> Software {
        let all = || self.nodes().iter().map(|node| Software::of(node, None)).collect();
        self.software.get_or_init(all)[Node::index_of(self.nodes(), dir)]
    }

    /// The broker that would load `partition`, if the directory is selected whole and named like a partition.
    fn node_of(&self, dir: &LogDir, partition: &Partition) -> Option<&Node<'r, 'a>> {
        let is_whole = partition.scope.is_everything() && partition.name.is_some();
        is_whole.then(|| self.node(dir))
    }
}

fn counted(mut findings: Vec<Finding>, section: u64, summary: &mut Summary) -> Vec<Finding> {
    for finding in &mut findings {
        finding.section = section;
        summary.count(finding);
    }
    findings
}
