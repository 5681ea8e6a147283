//! The steps for what a sound start removes: deleted records that are still on disk.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use super::evidence::Evidence;
use super::members::Members;
use super::plan::Plan;
use super::repairs::move_out;
use super::report::{ConsequenceKind, Stage};
use crate::engine::finding::{Concern, Problem, quoted_path, words};
use crate::format::{PartitionName, PartitionState};

/// Adds steps that move deleted records out of the log dirs. No start reads those files, so the move costs
/// neither disk space nor records.
pub(super) fn save_deleted(members: &Members<'_, '_>, evidence: &Evidence<'_>, plan: &mut Plan) {
    let mut by_disk = BTreeMap::<usize, Vec<&Problem>>::new();
    // One of several replicas that have the same records is enough.
    let mut keepers = HashMap::new();
    for problem in evidence.about(Concern::DeletedRecords) {
        let is_still =
            |&at: &usize| members.disks[at].is_writable() && !members.disks[at].root.is_running;
        if let Some(at) = members.disk_of(&problem.path).filter(is_still) {
            let keeper = keepers
                .entry((&problem.partition, &problem.offsets, problem.records))
                .or_insert(at);
            by_disk.entry(*keeper).or_default().push(problem);
        }
    }
    for (at, problems) in by_disk {
        let disk = &members.disks[at];
        let aside = plan.beside(disk.path(), "deleted");
        let own = problems.iter().filter(|it| members.disk_of(&it.path) == Some(at));
        let is_gone = |path: &PathBuf| {
            PartitionName::of_directory(path).is_some_and(|it| it.state != PartitionState::Live)
        };
        let (gone, live): (Vec<_>, Vec<_>) = own.map(|it| it.path.clone()).partition(is_gone);
        let mut commands = move_out(disk, &gone, &aside);
        for directory in live {
            let (from, into) =
                (quoted_path(&directory), quoted_path(&aside.join(words::file_name(&directory))));
            commands.push(format!("mkdir -p {into} && mv {from}/*.deleted {into}/"));
        }
        let names = Vec::from_iter(problems.iter().filter_map(|it| it.partition.clone()));
        let reason = format!(
            "Unless they were meant to go, keep the deleted records of {}, which a start removes. \
             `kfsck undelete {}` brings them back",
            words::partitions(&names),
            quoted_path(&aside)
        );
        plan.run(Stage::Save, &[disk.node], reason, &commands);
        for problem in problems {
            plan.handles_only(problem.concern, &problem.path);
            let Some(name) = &problem.partition else { continue };
            let message = "deleted before the stop".into();
            plan.add_consequence(ConsequenceKind::Saved, name, problem.offsets.clone(), message);
        }
    }
}
