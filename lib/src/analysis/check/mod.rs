//! Turns the survey's facts into findings. Each file below holds the rules for one kind of fault.

mod broker;
mod partition;
mod checkpoints;
mod damage;
mod start_effects;
mod epochs;
mod files;
mod gaps;
mod indexes;
mod kraft;
mod numbering;
mod producers;
mod root;
mod running;
mod retention_blockers;
mod transactions;

use std::cell::LazyCell;
use std::ops::ControlFlow;

use self::partition::PartitionCheck;
use crate::engine::broker::{Conditions, Knowledge, Load};
use crate::engine::cluster::{Advisor, Context, Node};
use crate::engine::finding::{Code, Finding, Severity, Summary, faults};
use crate::engine::log::survey::tally;
use crate::engine::log::{Depth, PartitionFacts, RootFacts, Shutdown, Surveyed, survey_for_start};
use crate::engine::run::Resources;
use crate::io::{Inventory, LogDir, Partition};

/// Verifies every file of an [`Inventory`], reading each byte once.
#[derive(Clone, Debug, Default)]
pub struct Check {
    depth: Depth,
    resources: Resources,
}

impl Check {
    /// A check at the full depth, on all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how far into each batch to look.
    #[must_use]
    pub fn depth(mut self, depth: Depth) -> Self {
        self.depth = depth;
        self
    }

    /// Sets the threads and the progress handle.
    #[must_use]
    pub fn resources(mut self, resources: Resources) -> Self {
        self.resources = resources;
        self
    }

    /// Runs the check, and passes each finding to `report`, which may stop it.
    ///
    /// `report` runs on the calling thread. Findings come by log dir, partition, file and position,
    /// and are the same at any number of threads.
    pub fn run(
        &self,
        inventory: &Inventory,
        report: impl FnMut(Finding) -> ControlFlow<()>,
    ) -> Summary {
        let contexts = Context::all_in(inventory);
        self.run_and_inspect(inventory, &contexts, &|_| true, report, |_, _| {
            ControlFlow::Continue(())
        })
    }

    /// Like [`run`](Self::run), and shows `inspect` the facts that each part's findings rest on.
    ///
    /// `contexts` may know more log dirs than the inventory. `is_wanted` narrows its partitions.
    pub(crate) fn run_and_inspect(
        &self,
        inventory: &Inventory,
        contexts: &[Context<'_>],
        is_wanted: &dyn Fn(&Partition) -> bool,
        mut report: impl FnMut(Finding) -> ControlFlow<()>,
        mut inspect: impl FnMut(&Surveyed<'_, '_>, &[Finding]) -> ControlFlow<()>,
    ) -> Summary {
        let mut summary = Summary::default();
        let mut emit = |summary: &mut Summary, section, findings: Vec<Finding>| {
            findings.into_iter().try_for_each(|mut finding| {
                finding.section = section;
                summary.count(&finding);
                report(finding)
            })
        };
        let mut flow = emit(&mut summary, 0, outside_log_dirs(inventory));
        if flow.is_continue() {
            // Telling brokers apart takes their metadata, which one file alone does not need.
            let nodes = LazyCell::new(|| Node::all_in(contexts));
            let node_of = |dir: &LogDir| &nodes[Node::index_of(&nodes, dir)];
            let node_for = |dir: &LogDir, partition: &Partition| {
                (partition.scope.is_everything() && partition.name.is_some()).then(|| node_of(dir))
            };
            let choose = |dir: &LogDir, partition: &Partition| {
                let config = || node_for(dir, partition).map(|node| node.config_of(partition));
                (!partition.scope.is_nothing() && is_wanted(partition))
                    .then(|| config().unwrap_or_default().indexes)
            };
            let dirs = inventory.log_dirs().iter();
            flow = survey_for_start(dirs, &choose, self.depth, &self.resources, |surveyed| {
                let (section, findings) = match &surveyed {
                    Surveyed::LogDir(root) => {
                        tally::add_root(&mut summary, root);
                        let more = match root.dir.scope.is_everything() {
                            true => broker::check(inventory, &nodes, root, &mut summary),
                            false => Vec::new(),
                        };
                        let advisor = Advisor::new(contexts, root.dir);
                        (root.dir.section, advisor.advise_all(root::check(root, more)))
                    }
                    Surveyed::Partition(root, facts) => {
                        tally::add_partition(&mut summary, facts);
                        let context = Context::of(contexts, root.dir);
                        let node = node_for(root.dir, facts.partition);
                        let findings = check_partition(root, facts, context, node, &mut summary);
                        let advisor = Advisor::new(contexts, root.dir);
                        (facts.partition.section, advisor.advise_all(findings))
                    }
                    Surveyed::Unlisted(partition, error) => {
                        (partition.section, vec![running::unlisted(inventory, partition, error)])
                    }
                };
                inspect(&surveyed, &findings)?;
                emit(&mut summary, section, findings)
            });
        }
        summary.was_stopped = flow.is_break();
        summary
    }
}

fn outside_log_dirs(inventory: &Inventory) -> Vec<Finding> {
    let foreign = inventory
        .foreign
        .iter()
        .map(|path| Finding::new(Code::FOREIGN_FILE, path, "not a Kafka file"));
    inventory.unreadable().iter().map(faults::unreadable).chain(foreign).collect()
}

/// The order matters: a rule folds what it sees into the findings of the rules before it.
fn check_partition(
    root: &RootFacts<'_>,
    facts: &PartitionFacts<'_>,
    context: Option<&Context<'_>>,
    node: Option<&Node<'_, '_>>,
    summary: &mut Summary,
) -> Vec<Finding> {
    let config = node.map(|node| node.config_of(facts.partition)).unwrap_or_default();
    let mut check = PartitionCheck::new(root, facts, config);
    numbering::check(&mut check);
    damage::check(&mut check);
    gaps::check(&mut check);
    indexes::check(&mut check);
    transactions::check(&mut check);
    context.into_iter().for_each(|context| transactions::check_open(&mut check, context));
    producers::check(&mut check);
    epochs::check(&mut check, context);
    kraft::check(&mut check);
    files::check(&mut check);
    checkpoints::check(&mut check);

    let load = node.zip(facts.partition.name.as_ref()).map(|(node, name)| {
        let conditions = Conditions {
            root,
            has_clean_marker: root.shutdown != Shutdown::Unclean,
            has_indexes: true,
            config,
            knowledge: Knowledge::of(node),
            now: node.now(),
        };
        retention_blockers::check(&mut check, conditions.now);
        let load = Load::of(name, facts, &conditions);
        start_effects::add(&mut check, &load);
        load
    });
    let mut findings = check.into_findings();
    running::drop_races(root, facts, &mut findings);
    let has_error = findings.iter().any(|finding| finding.severity() == Severity::Error);
    if let Some(load) = load.filter(|_| has_error && root.shutdown != Shutdown::Unknown) {
        summary.start_blockers += load.blockers();
        summary.start_losses += load.lost_records();
    }
    findings
}
