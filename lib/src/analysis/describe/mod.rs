//! What a cluster's own tools would say, from its disks.

pub(crate) mod groups;
pub(crate) mod topics;
pub(crate) mod transactions;

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use self::groups::GroupDescription;
use self::topics::PartitionDescription;
use self::transactions::TransactionDescription;
use crate::engine::cluster::{Context, Replicas, missing_context};
use crate::engine::finding::{Finding, Summary, faults};
use crate::engine::log::survey::survey;
use crate::engine::log::{Depth, FlawKind, PartitionFacts, Surveyed};
use crate::engine::run::Resources;
use crate::io::{DamageCause, Inventory, Partition};

/// Describes the topics, groups and transactions of the clusters in an [`Inventory`].
///
/// Of several copies of a partition, the one with the highest last leader epoch counts, and then
/// the one with the highest end offset.
///
/// ```
/// let inventory = kfsck::Inventory::open(["../testdata/healthy"])?;
/// let description = kfsck::Describe::new().groups(&inventory, &["billing"]);
/// let lag: Option<i64> = description.items()[0].offsets.iter().map(|offset| offset.lag()).sum();
/// assert!(description.summary().is_complete() && lag > Some(0));
/// # Ok::<(), kfsck::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Describe {
    resources: Resources,
}

/// An answer, with what it could not take into account.
#[derive(Clone, Debug)]
pub struct Description<T> {
    items: Vec<T>,
    findings: Vec<Finding>,
    summary: Summary,
}

impl Describe {
    /// Uses all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the threads and the progress handle.
    #[must_use]
    pub fn resources(mut self, resources: Resources) -> Self {
        self.resources = resources;
        self
    }

    /// The selected partitions, and those of a whole log dir's cluster that only its metadata knows.
    ///
    /// It reads the batch headers of one copy of each.
    pub fn topics(&self, inventory: &Inventory) -> Description<PartitionDescription> {
        self.each_cluster(inventory, |context, description| {
            topics::describe(self, context, description)
        })
    }

    /// The groups with these ids, or all of them when none is given.
    ///
    /// It reads the internal topics, and only the ends of other partitions.
    pub fn groups(&self, inventory: &Inventory, ids: &[&str]) -> Description<GroupDescription> {
        self.each_cluster(inventory, |context, description| {
            groups::describe(context, ids, description)
        })
    }

    /// The transactions that are open in the selected partitions.
    ///
    /// It reads the batch headers of one copy of each.
    pub fn transactions(&self, inventory: &Inventory) -> Description<TransactionDescription> {
        self.each_cluster(inventory, |context, description| {
            transactions::describe(self, context, description)
        })
    }

    fn each_cluster<T>(
        &self,
        inventory: &Inventory,
        describe: impl Fn(&Context<'_>, &mut Description<T>),
    ) -> Description<T> {
        let mut description =
            Description { items: Vec::new(), findings: Vec::new(), summary: Summary::default() };
        description.note(inventory.unreadable().iter().map(faults::unreadable));
        for context in Context::all_in(inventory) {
            describe(&context, &mut description);
        }
        description.summary.was_stopped |= self.resources.progress.is_cancelled();
        description
    }

    /// Surveys the best copy of each selected partition.
    fn each_partition<T>(
        &self,
        context: &Context<'_>,
        description: &mut Description<T>,
        mut describe: impl FnMut(&Replicas<'_>, &PartitionFacts<'_>, &mut Description<T>),
    ) {
        let all: Vec<_> = context
            .selected()
            .filter_map(|(topic, number)| context.replicas(topic, number))
            .collect();
        let best: HashMap<*const Partition, _> = all
            .iter()
            .map(|replicas| (std::ptr::from_ref(replicas.best().partition), replicas))
            .collect();
        let is_best = |partition: &Partition| best.contains_key(&std::ptr::from_ref(partition));
        let log_dirs = context.cluster.log_dirs().iter().copied();
        let flow = survey(log_dirs, &is_best, Depth::Structure, &self.resources, |surveyed| {
            match surveyed {
                Surveyed::Partition(_, facts) => {
                    description.summary.partitions += 1;
                    description.note(gaps_in_survey(facts));
                    describe(best[&std::ptr::from_ref(facts.partition)], facts, description);
                }
                Surveyed::Unlisted(partition, error) => {
                    description.note([faults::unreadable(&error).in_partition(partition)])
                }
                Surveyed::LogDir(_) => {}
            }
            ControlFlow::Continue(())
        });
        description.summary.was_stopped |= flow.is_break();
    }
}

impl<T> Description<T> {
    /// What was asked for, cluster by cluster and sorted by name.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// What cannot be known from these files and what to bring, and any hanging transaction.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The counts of the findings, and whether the answer is complete.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    fn note(&mut self, findings: impl IntoIterator<Item = Finding>) {
        let mut findings = findings.into_iter().peekable();
        if findings.peek().is_none() {
            return;
        }
        let mut known: HashSet<_> = self.findings.iter().map(Finding::to_string).collect();
        for finding in findings.filter(|finding| known.insert(finding.to_string())) {
            self.summary.count(&finding);
            self.findings.push(finding);
        }
    }
}

/// The segments whose batches were not all seen. What a crash leaves at the end hides nothing.
fn gaps_in_survey<'a>(facts: &'a PartitionFacts<'_>) -> impl Iterator<Item = Finding> + 'a {
    facts.segments.iter().filter_map(|segment| {
        let hides_batches = |kind: &FlawKind| match kind {
            FlawKind::Padding => false,
            FlawKind::Damage(damage) => damage.cause != DamageCause::Truncated,
            _ => true,
        };
        let is_damaged = segment.flaws.iter().any(|fault| hides_batches(&fault.flaw.kind));
        let damaged =
            is_damaged.then(|| missing_context::incomplete(segment.log().path(), "is damaged"));
        Some(
            segment
                .failure
                .as_ref()
                .map(faults::unreadable)
                .or(damaged)?
                .in_partition(facts.partition),
        )
    })
}
