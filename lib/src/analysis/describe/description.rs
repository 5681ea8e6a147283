//! An answer of `describe`, and the findings that limit it.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use fieldwork::Fieldwork;

use crate::engine::broker::MissingPartition;
use crate::engine::cluster::{Context, ReplayProblem, ReplayedCopy, Replicas, incomplete};
use crate::engine::finding::{Code, Finding, Loss, Summary, faults};
use crate::engine::log::{
    Depth, LogFault, LogFaultKind, LogModel, Modelled, PartitionFacts, model_log_dirs,
};
use crate::engine::run::Resources;
use crate::io::{Inventory, LogDir, Partition};

/// An answer, with what it could not take into account.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct Description<T> {
    /// What was asked for, cluster by cluster and sorted by name.
    pub(super) items: Vec<T>,
    /// What cannot be known from these files and what to bring, and any hanging transaction.
    findings: Vec<Finding>,
    /// The counts of the findings, and whether the answer is complete.
    pub(super) summary: Summary,
    #[field(skip)]
    told: HashSet<String>,
}

impl<T> Description<T> {
    pub(super) fn of(inventory: &Inventory) -> Self {
        let (items, findings, summary, told) = Default::default();
        let mut description = Description { items, findings, summary, told };
        description.note(inventory.unreadable().iter().map(faults::unreadable));
        description
    }

    /// Notes that `what` cannot be known without the metadata log, which leaves the answer incomplete.
    pub(super) fn note_unanswerable(&mut self, context: &Context<'_>, what: &str) {
        for why in context.unknown_metadata(what) {
            self.note([Finding::new(Code::CONTEXT_INCOMPLETE, why.path(), why.message())
                .with_advice(why.advice())]);
        }
    }

    /// Notes the partitions whose directory is gone, unless another copy reaches as far as they did.
    pub(super) fn note_gone<'m>(
        &mut self,
        context: &Context<'_>,
        gone: impl Iterator<Item = &'m MissingPartition>,
    ) {
        for missing in gone {
            let (name, loss) = (&missing.name, missing.loss());
            let end = context.replicas(&name.topic, name.number).map(|it| it.best().end.end_offset);
            let message = match end {
                None => "the partition's directory is gone, and no other copy is at hand",
                Some(end) if loss.as_ref().is_some_and(|it| *it.offsets.end() >= end) => {
                    "the partition's directory is gone, and the other copies end earlier"
                }
                Some(_) => continue,
            };
            let finding = Finding::new(Code::CONTEXT_INCOMPLETE, &missing.path, message);
            self.note([finding.in_named(Some(name)).with_loss(loss.as_ref())]);
        }
    }

    pub(super) fn note_problems(&mut self, source: &ReplayedCopy) {
        self.note(source.problems.iter().map(incomplete));
    }

    pub(super) fn note(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            if self.told.insert(finding.to_string()) {
                self.summary.count(&finding);
                self.findings.push(finding);
            }
        }
    }

    /// Surveys the best copy of each selected partition.
    pub(super) fn each_partition(
        &mut self,
        context: &Context<'_>,
        resources: &Resources,
        mut describe: impl FnMut(&Replicas<'_>, &PartitionFacts<'_>, &mut Self),
    ) {
        let all = context.selected().filter_map(|(topic, number)| context.replicas(topic, number));
        let best: HashMap<_, _> = all.map(|it| (it.best().partition.path(), it)).collect();
        let choose = |_: &LogDir, partition: &Partition| {
            let replica = best.get(partition.path())?.best();
            Some(context.config(partition.topic()?, replica.node_id))
        };
        let log_dirs = context.cluster.log_dirs().iter().copied();
        let flow = model_log_dirs(log_dirs, &choose, Depth::Checksums, resources, |modelled| {
            match modelled {
                Modelled::Partition(_, model) => {
                    self.summary.partitions += 1;
                    let replicas = &best[model.facts.partition.path()];
                    self.note(unseen_batches(model));
                    let name = model.facts.partition.name.as_ref();
                    let lost_ends = replicas.lost_ends(model.facts.config).into_iter();
                    self.note(lost_ends.map(|problem| incomplete(&problem).in_named(name)));
                    describe(replicas, model.facts, self);
                }
                Modelled::Unlisted(partition, error) => {
                    self.note([faults::unreadable(error).in_partition(partition)])
                }
                Modelled::LogDir(_) => {}
            }
            ControlFlow::Continue(())
        });
        self.summary.was_stopped |= flow.is_break();
    }
}

/// A finding for each fault that may keep batches of the live log from the answer.
pub(super) fn unseen_batches(model: &LogModel<'_>) -> Vec<Finding> {
    let is_served = |fault: &&LogFault| {
        fault.segment.is_none_or(|index| model.segments[index].facts.role.has_log_offsets())
    };
    let mut findings = Vec::new();
    for fault in model.faults.iter().filter(is_served) {
        if matches!(fault.kind, LogFaultKind::Unread) {
            findings.push(model.finding(fault));
        } else if let Some(problem) = ReplayProblem::of(fault) {
            findings.push(incomplete(&problem).in_partition(model.facts.partition));
        }
    }
    findings
}

/// `describe` judges no file. A loss only makes its answer incomplete.
pub(super) fn caveat(finding: Finding) -> Finding {
    if finding.problem.is_unchecked() {
        return finding;
    }
    let message = format!("the answer may be out of date or partial: {}", finding.message());
    let caveat = Finding::new(Code::CONTEXT_INCOMPLETE, finding.path(), message);
    let loss =
        finding.offsets().and_then(|offsets| Loss::new(offsets, finding.offsets_are_exact()));
    caveat.in_named(finding.problem.partition.as_ref()).with_loss(loss.as_ref())
}
