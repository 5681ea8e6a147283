//! The plan under construction, and what it has dealt with so far.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::report::{Consequence, ConsequenceKind, PlanOption, PlanStep, Stage};
use crate::analysis::salvage::item::StepAction;
use crate::base::{OffsetSet, Offsets};
use crate::engine::finding::{Concern, Move, Problem};
use crate::format::PartitionName;
use crate::io::{Shard, unused_beside};

#[derive(Default)]
pub(super) struct Plan {
    /// The steps, in the order in which they were added. The report sorts them by stage.
    pub(super) steps: Vec<PlanStep>,
    pub(super) consequences: Vec<Consequence>,
    /// The step that deals with each file or directory, and with all in it.
    step_by_path: HashMap<PathBuf, usize>,
    /// The step that deals with what the replicas of a partition would truncate.
    pub(super) step_by_partition: HashMap<PartitionName, usize>,
    /// The step that deals with one kind of problem at a path, and no other.
    step_by_concern: HashMap<(Concern, PathBuf), usize>,
    /// The offsets that a patch mends, fills or gives up, in each partition directory.
    pub(super) patched: HashMap<PathBuf, OffsetSet>,
    /// The nodes that start once the others run.
    pub(super) late: Vec<LateNode>,
    pub(super) shard: Option<Shard>,
}

pub(super) struct LateNode {
    pub(super) node: i32,
    /// The metadata log or the log dir because of which the node starts late.
    pub(super) cause: PathBuf,
    /// What has to be moved aside before the node starts.
    pub(super) aside: Option<Move>,
}

impl Plan {
    pub(super) fn add(
        &mut self,
        stage: Stage,
        action: StepAction,
        nodes: &[i32],
        reason: String,
    ) -> &mut PlanStep {
        let nodes = Vec::from_iter(BTreeSet::from_iter(nodes.iter().copied()));
        let (command, options, transfers) = Default::default();
        self.steps.push(PlanStep { stage, action, nodes, command, reason, options, transfers });
        self.steps.last_mut().expect("a step was just added")
    }

    pub(super) fn run(&mut self, stage: Stage, nodes: &[i32], reason: String, commands: &[String]) {
        self.add(stage, StepAction::Run, nodes, reason).command = Some(commands.join(" && "));
    }

    pub(super) fn decide(
        &mut self,
        stage: Stage,
        nodes: &[i32],
        reason: String,
        options: impl IntoIterator<Item = (String, Option<String>)>,
    ) -> &mut PlanStep {
        let step = self.add(stage, StepAction::Decide, nodes, reason);
        step.options
            .extend(options.into_iter().map(|(effect, command)| PlanOption { effect, command }));
        step
    }

    /// Says that the last step deals with `path`, unless an earlier one does.
    pub(super) fn handles(&mut self, path: &Path) {
        self.step_by_path.entry(path.to_owned()).or_insert(self.steps.len() - 1);
    }

    /// Says that the last step deals with this problem of `path` alone.
    pub(super) fn handles_only(&mut self, concern: Concern, path: &Path) {
        self.step_by_concern.insert((concern, path.to_owned()), self.last());
    }

    pub(super) fn own_step(&self, problem: &Problem) -> Option<usize> {
        self.step_by_concern.get(&(problem.concern, problem.path.clone())).copied()
    }

    /// Whether a patch deals with all the offsets of `problem`.
    pub(super) fn patches(&self, problem: &Problem) -> bool {
        let both = self.patched.get(&problem.path).zip(problem.offsets.as_ref());
        both.is_some_and(|(patched, offsets)| patched.outside(offsets).is_empty())
    }

    pub(super) fn last(&self) -> usize {
        self.steps.len() - 1
    }

    pub(super) fn step_for(&self, path: &Path) -> Option<usize> {
        path.ancestors().find_map(|folder| self.step_by_path.get(folder).copied())
    }

    /// Adds a consequence for the partition `name`.
    pub(super) fn add_consequence(
        &mut self,
        kind: ConsequenceKind,
        name: &PartitionName,
        offsets: Option<Offsets>,
        message: String,
    ) -> &mut Consequence {
        let (topic, partition, group) = (name.topic.clone(), name.number, None);
        self.consequences.push(Consequence { kind, topic, partition, offsets, group, message });
        self.consequences.last_mut().expect("it was just added")
    }

    /// A new name beside a log dir. The plans of two shards never choose the same.
    pub(super) fn beside(&self, log_dir: &Path, ending: &str) -> PathBuf {
        let shard = self.shard.map(|shard| format!("-{shard}").replace('/', "-of-"));
        unused_beside(log_dir, &format!("{ending}{}", shard.unwrap_or_default()))
    }
}
