//! Turns the survey's facts into findings. Each file below holds the rules for one kind of fault.

mod case;
mod damage;
mod epochs;
mod files;
mod gaps;
mod indexes;
mod kraft;
mod numbering;
mod producers;
mod root;
mod tally;
mod transactions;

use std::ops::ControlFlow;

use self::case::Case;
use crate::context::Context;
use crate::finding::code::Code;
use crate::finding::summary::Summary;
use crate::finding::{Finding, faults};
use crate::layout::inventory::Inventory;
use crate::layout::partition::Partition;
use crate::parallel::Resources;
use crate::survey::partition::PartitionFacts;
use crate::survey::root::RootFacts;
use crate::survey::{Depth, Surveyed, survey};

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
        self.run_and_inspect(inventory, report, |_, _, _| ControlFlow::Continue(()))
    }

    /// Like [`run`](Self::run), and shows `inspect` the facts that each part's findings rest on.
    pub(crate) fn run_and_inspect(
        &self,
        inventory: &Inventory,
        mut report: impl FnMut(Finding) -> ControlFlow<()>,
        mut inspect: impl FnMut(&Surveyed<'_, '_>, &[Finding], &[Context<'_>]) -> ControlFlow<()>,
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
            let contexts = Context::all_in(inventory);
            let is_selected = |partition: &Partition| !partition.scope.is_nothing();
            flow = survey(
                inventory.log_dirs().iter(),
                &is_selected,
                self.depth,
                &self.resources,
                |surveyed| {
                    let (section, findings) = match &surveyed {
                        Surveyed::LogDir(root) => {
                            tally::add_root(&mut summary, root);
                            (root.dir.section, root::check(root))
                        }
                        Surveyed::Partition(root, facts) => {
                            tally::add_partition(&mut summary, facts);
                            let context = Context::of(&contexts, root.dir);
                            (facts.partition.section, check_partition(root, facts, context))
                        }
                        Surveyed::Unlisted(partition, error) => (
                            partition.section,
                            vec![faults::unreadable(error).in_partition(partition)],
                        ),
                    };
                    inspect(&surveyed, &findings, &contexts)?;
                    emit(&mut summary, section, findings)
                },
            );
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
) -> Vec<Finding> {
    let mut case = Case::new(root, facts);
    numbering::check(&mut case);
    damage::check(&mut case);
    gaps::check(&mut case);
    indexes::check(&mut case);
    transactions::check(&mut case);
    context.into_iter().for_each(|context| transactions::check_open(&mut case, context));
    producers::check(&mut case);
    epochs::check(&mut case);
    kraft::check(&mut case);
    files::check(&mut case);
    case.into_findings()
}
