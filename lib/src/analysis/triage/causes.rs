//! One entry for each cause, however many analyses and replicas see it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::evidence::Evidence;
use super::members::Members;
use super::plan::Plan;
use crate::engine::finding::{Concern, Finding, Problem, Step};
use crate::engine::log::Unusable;
use crate::format::PartitionName;

/// A finding, and the place in the plan of the step that deals with it.
pub(super) struct Cause {
    pub(super) finding: Finding,
    pub(super) step: Option<usize>,
    /// Whether that step only leaves it to a person, who needs the finding's own advice.
    pub(super) is_undecided: bool,
}

pub(super) fn all(
    members: &Members<'_, '_>,
    evidence: &mut Evidence<'_>,
    plan: &Plan,
) -> Vec<Cause> {
    let mut causes =
        Causes { plan, list: Vec::new(), by_place: HashMap::new(), by_partition: HashMap::new() };
    for finding in std::mem::take(&mut evidence.checked) {
        causes.add(finding, true);
    }
    for finding in std::mem::take(&mut evidence.compared) {
        let problem = &finding.problem;
        let is_replaced = matches!(
            problem.step.as_deref(),
            Some(Step::Refetch { .. } | Step::HandOver { .. } | Step::RefetchMetadata(_))
        );
        // The comparison repeats the faults that the check has found in each copy.
        if !causes.at(problem).any(|at| causes.list[at].finding.is_like(&finding)) {
            let can_be_repaired =
                is_replaced || plan.patches(problem) || members.listed_at(&problem.path).is_some();
            causes.add(finding, can_be_repaired);
        }
    }
    let masked = masked_nodes(members, &causes.list);
    let mut foreseen = std::mem::take(&mut evidence.foreseen);
    foreseen.retain(|Finding { problem, .. }| {
        let follows =
            matches!(problem.concern, Concern::Assignment | Concern::Paths | Concern::Start);
        let is_masked = members.node_of(&problem.path).is_some_and(|node| masked.contains(&node));
        !(follows && is_masked && problem.step.is_none())
    });
    // A follower's truncation can be the effect of any other finding, so those findings are added last.
    foreseen.sort_by_key(|finding| finding.problem.concern == Concern::Histories);
    for finding in foreseen {
        causes.add_foreseen(finding);
    }
    // Every shard's plan mends the root for its own repairs, but only the first reports the root's findings.
    let tells_of_roots = plan.shard.is_none_or(|shard| shard.is_first());
    causes.list.retain(|it| tells_of_roots || it.finding.topic().is_some() || it.step.is_none());
    join_replicas(causes.list)
}

/// The nodes whose metadata log or checkpoints the plan mends. Until then a forecast finds fault with their
/// sound partitions. The forecast in the plan's verify step reports what is left.
fn masked_nodes(members: &Members<'_, '_>, causes: &[Cause]) -> HashSet<i32> {
    let checkpoints = members.disks.iter().flat_map(|disk| &disk.root.checkpoints);
    let malformed = checkpoints.filter(|it| matches!(it.content, Err(Unusable::Malformed(_))));
    let malformed: HashSet<_> = malformed.map(|it| it.file.path()).collect();
    let is_root = |problem: &&Problem| {
        malformed.contains(&*problem.path)
            || problem.partition.as_ref().is_some_and(PartitionName::is_metadata_log)
    };
    let mended = causes.iter().filter(|cause| cause.step.is_some()).map(|it| &it.finding.problem);
    mended.filter(is_root).filter_map(|problem| members.node_of(&problem.path)).collect()
}

struct Causes<'p> {
    plan: &'p Plan,
    list: Vec<Cause>,
    by_place: HashMap<PathBuf, Vec<usize>>,
    by_partition: HashMap<PartitionName, usize>,
}

impl Causes<'_> {
    /// The indexes in `list` of the causes that have the same place as `problem`.
    fn at(&self, problem: &Problem) -> impl Iterator<Item = usize> {
        self.by_place.get(place_of(problem)).into_iter().flatten().copied()
    }

    fn add(&mut self, finding: Finding, can_be_repaired: bool) {
        let (plan, problem) = (self.plan, &finding.problem);
        let step = match &problem.partition {
            _ if problem.concern.occurs_with_sound_files() => plan.own_step(problem),
            Some(name) if problem.concern.is_among_replicas() => {
                plan.step_by_partition.get(name).copied().or(plan.step_for(&problem.path))
            }
            _ if can_be_repaired => plan.step_for(&problem.path),
            _ => None,
        };
        self.by_place.entry(place_of(problem).to_owned()).or_default().push(self.list.len());
        if let Some(name) = &problem.partition
            && !problem.concern.occurs_with_sound_files()
        {
            self.by_partition.entry(name.clone()).or_insert(self.list.len());
        }
        self.list.push(Cause { finding, step, is_undecided: false });
    }

    /// Adds a finding of the forecast, unless a cause in the same place explains it: one that the plan
    /// repairs, or one that weighs at least as much. Sound files explain only a finding of their own kind.
    fn add_foreseen(&mut self, finding: Finding) {
        let problem = &finding.problem;
        let explains = |&at: &usize| {
            let Cause { finding: cause, step, .. } = &self.list[at];
            match problem.concern.occurs_with_sound_files()
                || cause.problem.concern.occurs_with_sound_files()
            {
                true => cause.is_like(&finding),
                false => {
                    (step.is_some() && !cause.problem.is_unchecked())
                        || cause.problem.impact.weight() >= problem.impact.weight()
                }
            }
        };
        let in_partition = match &problem.partition {
            Some(name) if problem.concern.is_among_replicas() => {
                self.by_partition.get(name).copied()
            }
            _ => None,
        };
        let Some(at) = self.at(problem).chain(in_partition).find(explains) else {
            return self.add(finding, true);
        };
        let cause = &mut self.list[at].finding;
        // The cause's remarks already say what a start does to this copy. Add what it does to the others.
        let is_new_effect = matches!(problem.concern, Concern::Election | Concern::Coordinator);
        if is_new_effect && place_of(&cause.problem) == place_of(problem) {
            cause.add_remark(finding.message());
        }
        cause.absorb(problem);
    }
}

/// The partition directory that a problem lies in, or else its own path.
pub(super) fn place_of(problem: &Problem) -> &Path {
    let is_partition = |path: &&Path| PartitionName::of_directory(path).is_some();
    problem.path.ancestors().take(2).find(is_partition).unwrap_or(&problem.path)
}

/// Findings that say the same of several replicas become one, with the others as related paths.
fn join_replicas(causes: Vec<Cause>) -> Vec<Cause> {
    let (mut joined, mut seen) = (Vec::<Cause>::new(), HashMap::new());
    for cause in causes {
        let at =
            *seen.entry((cause.finding.statement(), cause.step.is_some())).or_insert(joined.len());
        match joined.get_mut(at) {
            Some(first) => {
                first.finding.relate(cause.finding.path());
                first.finding.absorb(&cause.finding.problem);
            }
            None => joined.push(cause),
        }
    }
    joined.sort_by_key(|cause| !cause.finding.problem.is_proven());
    joined
}
