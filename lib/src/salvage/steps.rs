//! How to put a copy in place.

use std::path::{Path, PathBuf};

use super::SalvagePlan;
use super::folder::Folder;
use super::item::{SalvageItem, SalvageKind};
use super::root;
use super::subject::{Shape, beside, or_current};
use super::write::Written;
use crate::finding::words::quoted_path;
use crate::format::file_name::CLEAN_MARKER;

pub(super) fn to_put_in_place(plan: &SalvagePlan, written: &Written) -> Vec<SalvageItem> {
    let (root, output) = (named(&plan.root.source), &plan.output);
    let copy = quoted_path(output);
    let replaced = quoted_path(&beside(output, "replaced"));
    let mut steps = vec!["Keep the broker stopped.".to_owned()];
    if let Some((user, group)) = written.unkept_owner {
        steps.push(format!("Give the copy its owner: `sudo chown -R {user}:{group} {copy}`"));
    }
    match (plan.shape, &plan.partitions[..]) {
        (Shape::LogDir, _) => steps.push(format!(
            "Exchange the directories: `mv {root} {} && mv {copy} {root}`. If the old one is a \
             mount point, name the copy in log.dirs instead.",
            quoted_path(&beside(&root, "replaced")),
            root = quoted_path(&root),
        )),
        (Shape::Segment, [only]) => steps.push(format!(
            "Move the old segment and its indexes out of {}, and the files of {copy} into it. Only \
             a salvage of the whole partition also renews its epochs and producer state.",
            quoted_path(or_current(&only.folder.source)),
        )),
        (shape, partitions) => {
            steps.push(format!(
                "Make room for the old files outside the log dir: `mkdir {replaced}`"
            ));
            for partition in partitions {
                let old = quoted_path(&named(&partition.folder.source));
                let new = match shape {
                    Shape::Partition => copy.clone(),
                    _ => quoted_path(&output.join(&partition.folder.name)),
                };
                steps.push(format!(
                    "Exchange the directories: `mv {old} {replaced}/ && mv {new} {old}`"
                ));
            }
        }
    }
    let marker = plan.root.source.join(CLEAN_MARKER);
    if plan.shape != Shape::LogDir
        && root::objection_to_the_marker(&plan.partitions).is_some()
        && marker.exists()
    {
        steps.push(format!(
            "Remove the clean marker, which must not vouch for these files: `rm {}`",
            quoted_path(&marker)
        ));
    }
    if plan.shape != Shape::LogDir && plan.root.has(SalvageKind::Caution) {
        steps.push("Correct the root's files as the cautions above say.".into());
    }
    steps.push(
        "Start the broker. Keep the old files until it has served this data for a while.".into(),
    );
    let mut folder = Folder::new(&plan.root.source, PathBuf::new());
    steps.into_iter().for_each(|step| folder.say(SalvageKind::Step, output, step));
    folder.finish(None).items
}

/// A path that ends in the directory's own name, which `.` and a trailing slash do not.
fn named(directory: &Path) -> PathBuf {
    match directory.file_name() {
        Some(name) => directory.with_file_name(name),
        None => or_current(directory).canonicalize().unwrap_or_else(|_| directory.to_owned()),
    }
}
