//! Puts the report together.

use std::collections::HashMap;

use itertools::Itertools;

use super::causes::{Cause, place_of};
use super::evidence::Evidence;
use super::members::Members;
use super::plan::Plan;
use super::report::{PlanStep, ReplicaState, Safety, Stage, TriageReport};
use crate::analysis::salvage::item::StepAction;
use crate::engine::finding::Concern;

/// The replicas as they are before any repair.
pub(super) fn replicas(members: &Members<'_, '_>, evidence: &Evidence<'_>) -> Vec<ReplicaState> {
    let own = evidence.problems().filter(|it| it.concern != Concern::Election);
    let faults = own.into_group_map_by(|problem| place_of(problem));
    let mut states = Vec::new();
    for ((topic, partition, _), replicas) in &evidence.replicas.0 {
        for replica in replicas.loaded.iter().chain(&replicas.empty) {
            let own = faults.get(&*replica.path).map_or(&[][..], Vec::as_slice);
            let mut faulty_offsets = Vec::from_iter(own.iter().filter_map(|it| it.offsets.clone()));
            faulty_offsets.sort_by_key(|offsets| (*offsets.start(), *offsets.end()));
            faulty_offsets.dedup();
            states.extend(members.node_of(&replica.path).map(|node| ReplicaState {
                topic: topic.clone(),
                partition: *partition,
                node,
                offsets: replica.start..replica.end,
                is_at_fault: !own.is_empty(),
                faulty_offsets,
            }));
        }
    }
    states.sort_by(|a, b| (&a.topic, a.partition, a.node).cmp(&(&b.topic, b.partition, b.node)));
    states
}

pub(super) fn report(
    members: &Members<'_, '_>,
    evidence: Evidence<'_>,
    causes: Vec<Cause>,
    plan: Plan,
) -> TriageReport {
    let mut summary = evidence.summary.without_findings();
    let is_unknown = |cause: &Cause| cause.is_undecided && cause.finding.problem.is_unchecked();
    let mut safety =
        match members.is_empty() || summary.was_stopped() || causes.iter().any(is_unknown) {
            true => Safety::Unknown,
            false => Safety::Safe,
        };
    let mut steps = Vec::from_iter(plan.steps.into_iter().enumerate());
    // A decision about something unchecked leaves the verdict at `Unknown`, rather than `AfterDecision`.
    let unknowns =
        Vec::from_iter(causes.iter().filter(|it| is_unknown(it)).filter_map(|it| it.step));
    let known = steps.iter().filter(|(at, _)| !unknowns.contains(at));
    safety = known.map(|(_, step)| safety_before(step)).fold(safety, Safety::max);
    steps.sort_by_key(|(_, step)| step.stage);
    let numbers = HashMap::<_, _>::from_iter(
        steps.iter().zip(1usize..).map(|((at, _), number)| (*at, number)),
    );

    let mut findings = Vec::new();
    for Cause { finding, step, is_undecided } in causes {
        summary.count(&finding);
        let step = if is_undecided || summary.was_stopped() { None } else { step };
        findings.push(match step {
            // The steps of shards and of hosts get other numbers once they are merged.
            Some(_) if plan.shard.is_some() || !members.listed.is_empty() => {
                finding.with_advice("Follow the plan.")
            }
            Some(step) => {
                finding.with_advice(format!("Follow the plan: see step {}.", numbers[&step]))
            }
            None => finding,
        });
    }
    let mut consequences = plan.consequences;
    consequences.sort_by_cached_key(|it| {
        let offsets = it.offsets.as_ref().map(|it| (*it.start(), *it.end()));
        (it.kind, it.group.clone(), it.topic.clone(), it.partition, offsets)
    });
    consequences.dedup();
    if summary.was_stopped() {
        steps.clear();
    }
    TriageReport {
        safety,
        consequences,
        findings,
        unexamined: evidence.unexamined.into_iter().collect(),
        steps: steps.into_iter().map(|(_, step)| step).collect(),
        nodes: members.ids().into_iter().collect(),
        listed_nodes: members.listed.iter().map(|it| it.node).collect(),
        copies: members.copies.clone(),
        replicas: Vec::new(),
        summary,
    }
}

fn safety_before(step: &PlanStep) -> Safety {
    match (step.stage, step.action) {
        (Stage::Decide, _) => Safety::AfterDecision,
        (Stage::Save | Stage::Clients, _)
        | (Stage::Start | Stage::StartControllers, StepAction::Start) => Safety::Safe,
        _ => Safety::AfterRepair,
    }
}
