//! The steps for what the replicas would still truncate once they are repaired.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::evidence::Scene;
use super::plan::Plan;
use super::repairs::{Patch, move_out};
use super::report::{ConsequenceKind, Stage};
use crate::analysis::forecast::rejoin::{LoadedReplica, Truncation};
use crate::analysis::forecast::replicas::{LoadedReplicas, PartitionReplicas};
use crate::engine::finding::{Committed, Step, words};
use crate::format::PartitionName;

/// A partition with two histories, of which the older holds committed records.
struct Fork<'f> {
    name: PartitionName,
    replicas: &'f PartitionReplicas<'f>,
    /// What a replica with the older history would truncate.
    cut: Truncation<'f>,
}

pub(super) fn add_steps<'a>(scene: &Scene<'_, 'a>, replicas: &LoadedReplicas<'a>, plan: &mut Plan) {
    let mut saves = BTreeMap::<i32, Vec<(PartitionName, String)>>::new();
    let (mut forks, mut risks, mut saved) = (Vec::<Fork<'_>>::new(), Vec::new(), HashSet::new());
    for ((topic, number, _), replicas) in &replicas.0 {
        let name = PartitionName::live(topic, *number);
        for cut in replicas.truncations() {
            let (step, is_committed) = (cut.save(), cut.committed() == Committed::Yes);
            if let Step::SaveRecords { file, .. } = &step
                && let Some(at) = scene.members.disk_of(&cut.follower.path)
                && saved.insert(file.clone())
            {
                let node = scene.members.disks[at].node;
                saves.entry(node).or_default().push((name.clone(), step.commands().concat()));
                let state = if is_committed { "committed" } else { "not known to be committed" };
                let message = format!("{state}, and kept in {}", file.display());
                plan.add_consequence(ConsequenceKind::Saved, &name, Some(cut.offsets()), message);
            }
            if is_committed && forks.last().is_none_or(|fork| fork.name != name) {
                forks.push(Fork { name: name.clone(), replicas, cut });
            }
        }
        for risk in replicas.risks().iter().filter(|risk| risk.last_committed.is_some()) {
            risks.push((name.clone(), &*risk.leader.path));
        }
    }
    for (node, saves) in saves {
        let (names, commands): (Vec<_>, Vec<_>) = saves.into_iter().unzip();
        let reason =
            format!("Save the records that it will truncate from {}", words::partitions(&names));
        plan.run(Stage::SaveTails, &[node], reason, &commands);
        plan.step_by_partition.extend(names.into_iter().map(|name| (name, plan.steps.len() - 1)));
    }
    choose_a_history(scene, &forks, plan);
    // An election that a fork's decision or a loss explains is no decision of its own.
    risks.retain(|(name, path)| {
        plan.step_for(path).is_none_or(|step| plan.steps[step].stage != Stage::Decide)
            && scene.members.listed_at(path).is_none()
            && forks.iter().all(|fork| fork.name != *name)
    });
    risk_an_election(scene, &risks, plan);
}

fn choose_a_history(scene: &Scene<'_, '_>, forks: &[Fork<'_>], plan: &mut Plan) {
    if forks.is_empty() {
        return;
    }
    let nodes = Vec::from_iter(
        forks.iter().filter_map(|fork| scene.members.node_of(&fork.cut.follower.path)),
    );
    let reason = format!(
        "After an unclean election, {} two histories, and the log can keep only one",
        words::partitions(forks.iter().map(|fork| &fork.name))
            + if forks.len() == 1 { " has" } else { " have" }
    );
    let offsets = forks.iter().map(|fork| fork.cut.offsets());
    let older =
        words::count(offsets.map(|it| it.end().abs_diff(*it.start()) + 1).sum::<u64>(), "offset");
    let newer = format!(
        "Keep the newer history: go on with the plan. {older} of the older leave the log. Their \
         records stay in the saved files, and can be produced again at new offsets."
    );
    let mut options = vec![(newer, None)];
    if let Some((commands, count)) = keep_the_older(scene, forks, plan) {
        let effect = format!(
            "Keep the older history: run this, and go on. {} of the newer leave the log, and are \
             saved first. A group that has read them has to be moved back too.",
            words::count(count, "offset")
        );
        options.push((effect, Some(commands.join(" && "))));
    }
    plan.decide(Stage::Decide, &nodes, reason, options);
    plan.step_by_partition
        .extend(forks.iter().map(|fork| (fork.name.clone(), plan.steps.len() - 1)));
}

/// The commands that give every replica the older history, and how many offsets that costs. `None`
/// unless all that have to change are at hand and stopped.
fn keep_the_older(
    scene: &Scene<'_, '_>,
    forks: &[Fork<'_>],
    plan: &Plan,
) -> Option<(Vec<String>, u64)> {
    let members = scene.members;
    let (mut commands, mut count) = (Vec::new(), 0);
    // The partitions to replace, by the disk that changes and the disk that has the older history.
    let mut changes = BTreeMap::<(usize, usize), Vec<PartitionName>>::new();
    for Fork { name, replicas, cut } in forks {
        let (older, leader, first) = (cut.follower, cut.leader, cut.offset);
        if first < leader.end {
            commands.extend(Step::save_records(&leader.path, first..=leader.end - 1).commands());
            count += leader.end.abs_diff(first);
        }
        let all_are_here = replicas.assignment.as_ref()?.replicas.len() == replicas.loaded.len();
        let differs =
            |it: &&LoadedReplica| (it.end, it.last_epoch) != (older.end, older.last_epoch);
        for replica in replicas.loaded.iter().filter(differs) {
            if !all_are_here {
                return None;
            }
            let at = members.disk_of(&replica.path)?;
            changes.entry((at, members.disk_of(&older.path)?)).or_default().push(name.clone());
        }
    }
    for (&(at, from), names) in &changes {
        let (disk, from) = (&members.disks[at], &members.disks[from]);
        if disk.root.is_running || from.root.is_running || !disk.is_writable() {
            return None;
        }
        let patch = Patch::new(plan, disk, &format!("history-of-{}", from.node));
        let paths = names.iter().map(|name| disk.root.dir.path().join(name.plain()));
        commands.extend(move_out(disk, &Vec::from_iter(paths), &patch.replaced));
        let write = patch.write(names, &[from.path().to_owned()]);
        commands.push(format!("({write} --accept-loss || test $? = 1)"));
        commands.extend(patch.apply(&[]));
    }
    Some((commands, count))
}

fn risk_an_election(scene: &Scene<'_, '_>, risks: &[(PartitionName, &Path)], plan: &mut Plan) {
    if risks.is_empty() {
        return;
    }
    let names = Vec::from_iter(risks.iter().map(|(name, _)| name.clone()));
    let nodes = Vec::from_iter(risks.iter().filter_map(|(_, path)| scene.members.node_of(path)));
    let reason = format!(
        "In {}, a replica that lacks committed records can be elected, and no copy can complete it",
        words::partitions(&names)
    );
    let wait = format!(
        "Start the other nodes first, and {} only once another broker leads these partitions. If \
         none does, add the other replicas to the paths, and run the triage again.",
        words::nodes(&nodes)
    );
    let options =
        [wait, "Start all nodes. If that replica leads, its peers truncate to it.".into()];
    plan.decide(Stage::Decide, &nodes, reason, options.map(|effect| (effect, None)));
    plan.step_by_partition.extend(names.into_iter().map(|name| (name, plan.steps.len() - 1)));
}
