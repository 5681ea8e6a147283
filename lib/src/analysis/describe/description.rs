//! An answer of `describe`, and the findings that limit it.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use fieldwork::Fieldwork;

use crate::engine::cluster::{Context, ReplayProblem, ReplayedCopy, Replicas, incomplete};
use crate::engine::finding::{Code, Finding, Summary, faults};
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
                    self.note(unseen_batches(model));
                    describe(&best[model.facts.partition.path()], model.facts, self);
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
