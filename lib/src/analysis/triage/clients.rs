//! The steps on the running cluster: groups to move, and transactions to end.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::evidence::Evidence;
use super::plan::Plan;
use super::report::{ConsequenceKind, Stage};
use crate::analysis::pills::output::{BlockerKind, GroupPosition};
use crate::base::Offset;
use crate::engine::finding::{Concern, Step, reset_command, words};
use crate::format::PartitionName;

pub(super) fn add_steps(evidence: &Evidence<'_>, plan: &mut Plan) {
    end_transactions(evidence, plan);
    let moved = move_back(evidence, plan);
    let mut by_group = BTreeMap::<&str, Vec<&GroupPosition>>::new();
    for position in &evidence.groups {
        let name = PartitionName::live(position.topic(), position.partition());
        if !moved.contains(&(position.group(), name.clone()))
            && note_harm(position, &name, evidence, plan)
        {
            by_group.entry(position.group()).or_default().push(position);
        }
    }
    offer_skips(&by_group, plan);
}

/// The command that moves a group to `offset`. It greps the output, since Kafka's tool exits with 0 even if
/// it leaves an active group where it is.
fn reset(group: &str, name: &PartitionName, offset: Offset) -> String {
    let command = reset_command(group, &name.topic, name.number, offset);
    format!("{command} | grep -E '[[:space:]]{}[[:space:]]+{offset}[[:space:]]*$'", name.number)
}

fn end_transactions(evidence: &Evidence<'_>, plan: &mut Plan) {
    let mut ended = HashSet::new();
    for problem in evidence.about(Concern::Transaction) {
        let Some(step @ Step::AbortTransaction { name, first_offset }) = problem.step.as_deref()
        else {
            continue;
        };
        // A repair can bring the marker back.
        if plan.step_by_partition.contains_key(name) {
            continue;
        }
        if ended.insert((name, first_offset)) {
            let place = format!("offset {first_offset} of {}", name.plain());
            let reason = format!("Abort the transaction that hangs at {place}");
            plan.run(Stage::Clients, &[], reason, &step.commands());
        }
        plan.handles_only(problem.concern, &problem.path);
    }
}

/// Moves the groups that have read past a fork back to it. That skips nothing.
fn move_back<'e>(evidence: &'e Evidence<'_>, plan: &mut Plan) -> HashSet<(&'e str, PartitionName)> {
    let (mut moved, mut commands) = (HashSet::new(), Vec::new());
    for comparison in &evidence.comparisons {
        let Some(name) = &comparison.name else { continue };
        for group in comparison.hurt_groups() {
            let read = if group.is_certain() { "has read" } else { "may have read" };
            let (message, lost) =
                (format!("{read} records of the older history"), group.read_lost());
            plan.add_consequence(ConsequenceKind::GroupHurt, name, Some(lost), message).group =
                Some(group.id().to_owned());
            commands.push(reset(group.id(), name, group.reset_to()));
            moved.insert((group.id(), PartitionName::live(&name.topic, name.number)));
        }
    }
    let groups = Vec::from_iter(BTreeSet::from_iter(moved.iter().map(|&(group, _)| group)));
    if !groups.is_empty() {
        let reason = format!(
            "With its consumers stopped, move {} back to where the histories part",
            words::named(&groups, "group")
        );
        plan.run(Stage::Clients, &[], reason, &commands);
    }
    moved
}

/// Records how the group is hurt. Returns whether it stays stuck after the repairs unless it is moved.
fn note_harm(
    position: &GroupPosition,
    name: &PartitionName,
    evidence: &Evidence<'_>,
    plan: &mut Plan,
) -> bool {
    let Some(blocker) = position.blocker() else { return false };
    let hangs =
        || evidence.about(Concern::Transaction).any(|it| it.partition.as_ref() == Some(name));
    let is_repaired = plan.step_by_partition.contains_key(name);
    // A pill's own message can quote the record.
    let (message, stays) = match (blocker.kind(), blocker.code()) {
        (BlockerKind::Pill, Some(code)) if blocker.is_certain => (code.title(), true),
        (BlockerKind::LostCommit, _) => {
            ("its coordinator lacks the commit, which `kfsck pills --export` restores", false)
        }
        (BlockerKind::Damage, _) => ("the log is damaged there", false),
        (BlockerKind::OpenTransaction, _) if hangs() => ("a transaction hangs there", false),
        (BlockerKind::OutOfRange, _) if !is_repaired => ("its offset is not in the log", true),
        _ => return false,
    };
    let message = match blocker.records_before() {
        0 => format!("stuck at offset {}: {message}", position.offset()),
        _ => format!("stops at offset {}: {message}", blocker.offsets().start()),
    };
    plan.add_consequence(ConsequenceKind::GroupHurt, name, Some(blocker.offsets()), message)
        .group = Some(position.group().to_owned());
    stays
}

/// Adds a decision on the groups that stay stuck. A skip costs the group a record, so it is only an option.
fn offer_skips(stuck: &BTreeMap<&str, Vec<&GroupPosition>>, plan: &mut Plan) {
    if stuck.is_empty() {
        return;
    }
    let positions = || stuck.values().flatten();
    let name = |it: &GroupPosition| PartitionName::live(it.topic(), it.partition());
    let skips = Vec::from_iter(positions().filter_map(|it| {
        let blocker = it.blocker().filter(|blocker| !blocker.may_skip_readable())?;
        Some(reset(it.group(), &name(it), blocker.resume_offset()?))
    }));
    let groups = words::named(&Vec::from_iter(stuck.keys()), "group");
    let names = Vec::from_iter(positions().map(|it| name(it)));
    let reason = format!("No repair frees {groups} in {}", words::partitions(&names));
    let mend = "See what it sits at with `kfsck pills --group`, and mend the consumer. It stays stuck until then.";
    let mut options = vec![(mend.to_owned(), None)];
    if !skips.is_empty() {
        let effect = format!(
            "With the consumers stopped, move past what cannot be read, in {} of {}. The group never gets those records.",
            skips.len(),
            words::count(names.len() as u64, "place")
        );
        options.push((effect, Some(skips.join(" && "))));
    }
    plan.decide(Stage::Clients, &[], reason, options);
}
