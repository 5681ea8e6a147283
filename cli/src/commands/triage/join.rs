//! Makes one verdict and one plan of those of several shards or hosts.

use std::collections::BTreeSet;

use itertools::Itertools;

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
    consequences: Vec<ConsequenceLine>,
    steps: Vec<StepLine>,
) -> Report {
    let all =
        |of: fn(&VerdictLine) -> &Vec<i32>| verdicts.iter().flat_map(of).copied().sorted().dedup();
    let names = |of: fn(&VerdictLine) -> &Vec<String>| {
        verdicts.iter().flat_map(of).cloned().sorted().dedup()
    };
    let own =
        verdicts.iter().flat_map(|it| it.nodes.iter().filter(|id| !it.listed_nodes.contains(id)));
    let own = BTreeSet::from_iter(own.copied());
    let safety = verdicts.iter().map(|it| &it.safety).max_by_key(|it| rank(&SAFETIES, it));
    let verdict = VerdictLine {
        safety: safety.cloned().unwrap_or_else(|| "unknown".into()),
        nodes: all(|it| &it.nodes).collect(),
        listed_nodes: all(|it| &it.listed_nodes).filter(|id| !own.contains(id)).collect(),
        copies: names(|it| &it.copies).collect(),
        not_examined: names(|it| &it.not_examined).collect(),
    };
    let consequences = consequences.into_iter().unique().collect();
    Report { verdict, consequences, steps: one_plan(steps, &own) }
}

/// `own` are the nodes whose own hosts have reported.
fn one_plan(mut steps: Vec<StepLine>, own: &BTreeSet<i32>) -> Vec<StepLine> {
    let late = steps.iter().filter(|it| it.stage == "start-late").flat_map(|it| it.nodes.clone());
    let late = BTreeSet::from_iter(late);
    let expects_errors = !late.is_empty() || steps.iter().any(|it| it.stage == "decide");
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
