//! The steps for what a sound start removes: deleted records that are still on disk.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use super::evidence::Evidence;
use super::members::Members;
use super::plan::Plan;
use super::repairs::move_out;
use super::report::{ConsequenceKind, Stage};
use crate::engine::finding::{Code, Finding, quoted_path, words};
use crate::format::{PartitionName, PartitionState};

/// No start reads these files, so moving them out costs neither room nor records.
pub(super) fn save_deleted(members: &Members<'_, '_>, evidence: &Evidence<'_>, plan: &mut Plan) {
    let mut by_disk = BTreeMap::<usize, Vec<&Finding>>::new();
    // One of several replicas that say the same is enough.
    let mut keepers = HashMap::new();
    for finding in evidence.foreseen.iter().filter(|it| it.code() == Code::START_REMOVES_DELETED) {
        let is_still =
            |&at: &usize| members.disks[at].is_writable() && !members.disks[at].root.is_running;
        if let Some(at) = members.disk_of(finding.path()).filter(is_still) {
            let keeper = keepers.entry((finding.name(), finding.message())).or_insert(at);
            by_disk.entry(*keeper).or_default().push(finding);
        }
    }
    for (at, findings) in by_disk {
        let disk = &members.disks[at];
        let aside = plan.beside(disk.path(), "deleted");
        let own = findings.iter().filter(|it| members.disk_of(it.path()) == Some(at));
        let is_gone = |path: &PathBuf| {
            PartitionName::parse(&words::file_name(path))
                .is_some_and(|it| it.state != PartitionState::Live)
        };
        let (gone, live): (Vec<_>, Vec<_>) = own.map(|it| it.path().to_owned()).partition(is_gone);
        let mut commands = move_out(disk, &gone, &aside);
        for directory in live {
            let into = quoted_path(&aside.join(words::file_name(&directory)));
            commands.push(format!(
                "mkdir -p {into} && mv {}/*.deleted {into}/",
                quoted_path(&directory)
            ));
        }
        let names = Vec::from_iter(findings.iter().filter_map(|finding| finding.name()));
        let reason = format!(
            "Unless they were meant to go, keep the deleted records of {}, which a start removes. \
             `kfsck undelete {}` brings them back",
            words::partitions(&names),
            quoted_path(&aside)
        );
        plan.run(Stage::Save, &[disk.node], reason, &commands);
        for (finding, name) in findings.iter().zip(&names) {
            plan.own.insert((finding.code(), finding.path().to_owned()), plan.last());
            plan.follows(
                ConsequenceKind::Saved,
                name,
                finding.offsets(),
                "deleted before the stop".into(),
            );
        }
    }
}
