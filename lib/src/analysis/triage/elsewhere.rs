//! The nodes that only a manifest tells of. They are repaired on their own hosts.

use std::path::Path;

use super::evidence::Evidence;
use super::members::Members;
use super::plan::Plan;
use super::report::{ConsequenceKind, Stage};
use crate::engine::finding::{Concern, Problem, words};
use crate::format::PartitionName;

pub(super) fn add_steps(members: &Members<'_, '_>, evidence: &Evidence<'_>, plan: &mut Plan) {
    for stand_in in &members.listed {
        let is_here = |path: &Path| path.starts_with(&stand_in.path);
        let own = Vec::from_iter(
            evidence.problems().filter(|it| is_here(&it.path) && !it.is_unchecked()),
        );
        let mut names = Vec::from_iter(own.iter().filter_map(|it| it.partition.clone()));
        for ((topic, number, _), replicas) in &evidence.replicas.0 {
            let mut its = replicas.loaded.iter().filter(|it| is_here(&it.path));
            if its.any(|it| replicas.lacking_as_leader(it, stand_in.node).is_some()) {
                names.push(PartitionName::live(topic, *number));
            }
        }
        if own.is_empty() && names.is_empty() {
            continue;
        }
        let node = stand_in.node;
        let what = if names.is_empty() { "its log dir".into() } else { words::partitions(&names) };
        let effect = "On that host, run `kfsck triage` on its log dirs and the other nodes' manifests, \
            and follow that plan up to the start.";
        let reason = format!("Node {node} needs work on its own host, for {what}");
        plan.decide(Stage::Fetch, &[node], reason, [(effect.to_owned(), None)]);
        plan.handles(&stand_in.path);
        for name in names {
            plan.step_by_partition.entry(name).or_insert(plan.steps.len() - 1);
        }
        for problem in own {
            add_consequence(problem, node, evidence, plan);
        }
    }
}

fn add_consequence(problem: &Problem, node: i32, evidence: &Evidence<'_>, plan: &mut Plan) {
    let Some(name) = &problem.partition else { return };
    let has_a_copy = match problem.sides.len() {
        0 if problem.concern == Concern::Directory => {
            let mut all = evidence.replicas.0.iter();
            all.any(|(key, it)| {
                (&key.0, key.1) == (&name.topic, name.number) && !it.loaded.is_empty()
            })
        }
        // A comparison lists the copies that have the damaged offsets after the damaged one.
        sides @ 1.. if problem.remedy.is_some() => sides > 1,
        _ => return,
    };
    let (kind, why) = match has_a_copy {
        true => (ConsequenceKind::Recoverable, "a peer has them"),
        false => (ConsequenceKind::NotAtHand, "no one copy among the paths has them all"),
    };
    plan.add_consequence(kind, name, problem.offsets.clone(), format!("on node {node}: {why}"));
}
