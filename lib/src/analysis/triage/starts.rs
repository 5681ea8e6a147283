//! The steps that bring the nodes up, and the decisions that have to come before them.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::causes::Cause;
use super::members::Members;
use super::plan::{LateNode, Plan};
use super::report::Stage;
use crate::analysis::salvage::item::StepAction;
use crate::engine::broker::KafkaRelease;
use crate::engine::cluster::advisor::have_a_majority_without;
use crate::engine::finding::{Concern, Impact, Step, quoted_path, words};

/// Adds the late starts. A voter without its metadata log could help to elect a leader that lacks records.
/// So it waits until the other voters have a leader, which they can elect only if they are a majority.
pub(super) fn start_late(members: &Members<'_, '_>, plan: &mut Plan) {
    let mut late = std::mem::take(&mut plan.late);
    for disk in members.disks.iter().filter(|disk| disk.lacks_metadata && !disk.root.is_running) {
        let cause = disk.root.dir.path().to_owned();
        late.push(LateNode { node: disk.node, cause, aside: None });
    }
    let nodes = BTreeSet::from_iter(late.iter().map(|it| it.node));
    let (ids, voters) = (members.ids(), &members.voters);
    let knows_enough =
        late.iter().all(|it| it.aside.is_some()) || voters.iter().all(|id| ids.contains(id));
    let can_elect = have_a_majority_without(voters, |voter| nodes.contains(&voter));
    if late.is_empty() || !knows_enough || !can_elect {
        return;
    }
    for LateNode { node, cause, aside } in &late {
        if let Some(aside) = aside {
            let name = words::file_name(cause);
            let reason = format!("Move its {name} aside, once the other voters have a leader");
            let commands = Step::RefetchMetadata(aside.clone()).commands();
            plan.run(Stage::StartLate, &[*node], reason, &commands);
            plan.handles(cause);
        }
    }
    let reason = "Start it only now, so that it learns the metadata from the others";
    plan.add(Stage::StartLate, StepAction::Start, &Vec::from_iter(nodes), reason.into());
    for LateNode { cause, .. } in late.iter().filter(|it| it.aside.is_none()) {
        plan.handles_only(Concern::Paths, cause);
    }
}

/// A decision for each kind of fault that no step deals with, and that a start would make worse.
#[expect(clippy::disallowed_methods, reason = "the catalogue has the words for each decision")]
pub(super) fn decide_the_rest(members: &Members<'_, '_>, causes: &mut [Cause], plan: &mut Plan) {
    let mut by_code = BTreeMap::<&str, Vec<&mut Cause>>::new();
    for cause in causes.iter_mut().filter(|cause| cause.step.is_none()) {
        let problem = &cause.finding.problem;
        cause.step = plan.own_step(problem);
        let is_grave = matches!(problem.impact, Impact::Proven | Impact::Costly)
            || (problem.impact, problem.concern) == (Impact::Likely, Concern::Gap);
        if cause.step.is_none() && (is_grave || problem.is_unchecked()) {
            by_code.entry(cause.finding.code().name()).or_default().push(cause);
        }
    }
    for causes in by_code.into_values() {
        let findings = || causes.iter().map(|cause| &cause.finding);
        let paths = findings().flat_map(|it| {
            std::iter::once(it.path()).chain(it.related_paths().iter().map(|it| &**it))
        });
        let nodes = Vec::from_iter(paths.filter_map(|path| members.node_of(path)));
        let (first, names) = (
            &causes[0].finding,
            Vec::from_iter(findings().filter_map(|it| it.problem.partition.clone())),
        );
        let place = match names[..] {
            [] => first.path().display().to_string(),
            _ => words::partitions(&names),
        };
        let reason = format!("No step is known to be safe for {place}: {}", first.code().title());
        let is_alike = findings().all(|it| it.advice() == first.advice());
        let mend = if is_alike { first.advice() } else { "Do what each of these findings says." };
        let options = [
            format!("{mend} Then run the triage again."),
            format!("Start as it is. {}", first.code().broker_behaviour()),
        ];
        plan.decide(Stage::Decide, &nodes, reason, options.map(|effect| (effect, None)));
        for cause in causes {
            cause.is_undecided = true;
            cause.step = Some(plan.last());
        }
    }
}

/// Adds a forecast of the repaired log dirs, which stops the plan if a fault is left. It is not added after
/// a decision or before a late start, where errors are still to be expected.
pub(super) fn verify(members: &Members<'_, '_>, release: Option<KafkaRelease>, plan: &mut Plan) {
    let has = |stage| plan.steps.iter().any(|step| step.stage == stage);
    let is_running = members.disks.iter().any(|disk| disk.root.is_running);
    if !has(Stage::Repair) || has(Stage::Decide) || has(Stage::StartLate) || is_running {
        return;
    }
    let mut command = String::from("kfsck forecast");
    command.extend(members.disks.iter().map(|disk| format!(" {}", quoted_path(disk.path()))));
    let configs =
        members.disks.iter().filter_map(|disk| Some(&disk.root.dir.config.as_ref()?.file.path));
    command.extend(configs.sorted().dedup().map(|it| format!(" --config {}", quoted_path(it))));
    command.extend(release.map(|release| format!(" --kafka {release}")));
    let nodes = Vec::from_iter(members.disks.iter().map(|disk| disk.node));
    let reason = "Make sure that a start now loses nothing. If this fails, run triage again";
    plan.run(Stage::Verify, &nodes, reason.into(), &[command]);
}

pub(super) fn start_all(members: &Members<'_, '_>, plan: &mut Plan) {
    let mut waiting = members.ids();
    let late = plan.steps.iter().filter(|it| it.stage == Stage::StartLate).flat_map(|it| &it.nodes);
    let running = members.disks.iter().filter(|disk| disk.root.is_running).map(|disk| &disk.node);
    for node in late.chain(running) {
        waiting.remove(node);
    }
    let (controllers, brokers): (Vec<_>, Vec<_>) =
        waiting.into_iter().partition(|&it| members.is_only_a_controller(it));
    // Controllers that are no majority by themselves would wait for the rest.
    let (first, rest) = match 2 * controllers.len() > members.voters.len() {
        true => (controllers, brokers),
        false => (Vec::new(), [controllers, brokers].concat()),
    };
    if !first.is_empty() {
        let reason = "Start the controllers";
        plan.add(Stage::StartControllers, StepAction::Start, &first, reason.into());
    }
    if !rest.is_empty() {
        let reason = if rest.len() > 1 { "Start them together" } else { "Start it" };
        plan.add(Stage::Start, StepAction::Start, &rest, reason.into());
    }
}
