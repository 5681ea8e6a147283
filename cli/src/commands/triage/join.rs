//! Makes one verdict and one plan of those of several shards or hosts.

use std::collections::{BTreeSet, HashSet};

use super::report::{ConsequenceLine, Report, StepLine, VerdictLine};

/// From best to worst. What a later release adds counts as the worst.
const SAFETIES: [&str; 4] = ["safe", "after-repair", "unknown", "after-decision"];
const STAGES: [&str; 10] = [
    "save",
    "fetch",
    "repair",
    "save-tails",
    "decide",
    "verify",
    "start-controllers",
    "start",
    "start-late",
    "clients",
];

fn rank(order: &[&str], name: &str) -> usize {
    order.iter().position(|it| *it == name).unwrap_or(order.len())
}

pub fn join(
    verdicts: &[VerdictLine],
    mut consequences: Vec<ConsequenceLine>,
    steps: Vec<StepLine>,
) -> Report {
    let all = |of: fn(&VerdictLine) -> &Vec<i32>| {
        BTreeSet::from_iter(verdicts.iter().flat_map(of).copied())
    };
    let own = verdicts
        .iter()
        .flat_map(|it| it.nodes.iter().filter(|node| !it.listed_nodes.contains(node)));
    let own = BTreeSet::from_iter(own.copied());
    let safety = verdicts.iter().map(|it| &it.safety).max_by_key(|it| rank(&SAFETIES, it));
    let not_examined =
        BTreeSet::from_iter(verdicts.iter().flat_map(|it| &it.not_examined).cloned());
    let verdict = VerdictLine {
        safety: safety.cloned().unwrap_or_else(|| "unknown".into()),
        nodes: all(|it| &it.nodes).into_iter().collect(),
        listed_nodes: all(|it| &it.listed_nodes).difference(&own).copied().collect(),
        copies: BTreeSet::from_iter(verdicts.iter().flat_map(|it| &it.copies).cloned())
            .into_iter()
            .collect(),
        not_examined: not_examined.into_iter().collect(),
    };
    let mut seen = HashSet::new();
    consequences.retain(|it| seen.insert(it.clone()));
    Report { verdict, consequences, steps: one_plan(steps, &own) }
}

/// `own` are the nodes whose own hosts have reported.
fn one_plan(mut steps: Vec<StepLine>, own: &BTreeSet<i32>) -> Vec<StepLine> {
    let of_stage = |steps: &[StepLine], stage| {
        Vec::from_iter(steps.iter().filter(|it| it.stage == stage).cloned())
    };
    let late =
        BTreeSet::from_iter(of_stage(&steps, "start-late").into_iter().flat_map(|it| it.nodes));
    let expects_errors = !late.is_empty() || !of_stage(&steps, "decide").is_empty();
    steps.retain(|step| match &*step.stage {
        "fetch" => !step.transfers.is_empty() || !step.nodes.iter().all(|node| own.contains(node)),
        "verify" => !expects_errors,
        _ => true,
    });
    let is_a_start = |step: &StepLine| step.action == "start" && step.stage != "repair";
    steps.sort_by_key(|step| (rank(&STAGES, &step.stage), is_a_start(step)));
    let (mut plan, mut started) = (Vec::<StepLine>::new(), BTreeSet::new());
    for mut step in steps {
        step.number = 0;
        if is_a_start(&step) {
            step.nodes.retain(|node| {
                (step.stage == "start-late" || !late.contains(node)) && started.insert(*node)
            });
            match plan.last_mut().filter(|last| is_a_start(last) && last.stage == step.stage) {
                Some(last) => last.nodes.append(&mut step.nodes),
                None => plan.extend(Some(step).filter(|it| !it.nodes.is_empty())),
            }
        } else if step.stage == "repair" || !plan.contains(&step) {
            plan.push(step);
        }
    }
    plan.iter_mut().zip(1..).for_each(|(step, number)| step.number = number);
    plan
}
