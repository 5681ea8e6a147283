//! Carries a plan out. All files are created inside one temporary directory beside the output.

mod files;
pub(super) mod room;
mod indexes;
mod partition;
mod verify;

use std::fs;
use std::path::{Path, PathBuf};

use self::files::Files;
use super::SalvagePlan;
use super::folder::{Folder, PlannedContent};
use super::item::SalvageItem;
use super::subject::SourceShape;
use crate::base::Error;
use crate::engine::finding::Finding;
use crate::io::platform::writing;
use crate::io::{beside, or_current, parent_of};

pub(super) struct Written {
    pub(super) findings: Vec<Finding>,
    /// The user and group that some file should have had, and could not be given.
    pub(super) unkept_owner: Option<(u32, u32)>,
}

/// The temporary directory. It goes when the run ends, with all that is still in it.
struct Staging(PathBuf);

impl Drop for Staging {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).ok();
    }
}

pub(super) fn run(plan: &SalvagePlan) -> Result<Written, Error> {
    let path = beside(&plan.output, &format!("unfinished-{}", std::process::id()));
    writing::create_private_directory(&path).map_err(|cause| Error::io(&path, cause))?;
    let staging = Staging(path);
    let need = room::Need::of(plan);
    need.ensure(&plan.output, need.can_reflink_into(&staging.0))?;

    let (copy, quarantine) = (staging.0.join("copy"), staging.0.join("quarantine"));
    let (top, top_template) = match (plan.shape, &plan.partitions[..]) {
        (SourceShape::Partition | SourceShape::Segment, [only]) => {
            (copy.join(&only.folder.name), &only.folder.source)
        }
        _ => (copy.clone(), &plan.root.source),
    };
    let (findings, unkept_owner) = std::thread::scope(|scope| {
        let mut files = Files::new(scope, &plan.settings.resources, plan.store.as_ref());
        files.create_directory(&copy, None)?;
        for partition in &plan.partitions {
            let directory = copy.join(&partition.folder.name);
            let template = (directory != top).then(|| partition.folder.template());
            files.create_directory(&directory, template)?;
            partition::write(partition, &directory, &mut files)?;
        }
        let is_a_patch = plan.shape == SourceShape::Patch;
        for folder in plan.folders() {
            // With checkpoints beside it, the check would take a patch for a whole log dir.
            if !(is_a_patch && std::ptr::eq(folder, &plan.root)) {
                write_small_files(folder, &copy.join(&folder.name), &mut files)?;
            }
            for item in &folder.items {
                set_aside(item, &quarantine, &mut files)?;
            }
        }
        // The disk is still catching up while the check reads from the page cache.
        let is_empty = is_a_patch && plan.partitions.is_empty();
        let findings = if is_empty { Vec::new() } else { verify::run(plan, &top)? };
        if is_a_patch {
            write_small_files(&plan.root, &copy, &mut files)?;
        }
        Ok::<_, Error>((findings, files.finish()?))
    })?;
    if plan.settings.resources.progress.is_cancelled() {
        return Err(Error::interrupted(&plan.output));
    }

    let mut moves = vec![(top, &plan.output)];
    if quarantine.exists() {
        moves.insert(0, (quarantine, &plan.quarantine));
    }
    let mut done = 0;
    let mut publish = || {
        for (from, to) in &moves {
            writing::rename_without_replacing(from, to).map_err(|cause| Error::io(to, cause))?;
            done += 1;
        }
        files::finish_directory(parent_of(&plan.output), None)?;
        // A directory that may not be written to cannot be moved, so its mode comes last.
        files::finish_directory(&plan.output, Some(or_current(top_template)))
    };
    match publish() {
        Ok(unkept_too) => Ok(Written { findings, unkept_owner: unkept_owner.or(unkept_too) }),
        Err(error) => {
            // A failure must leave nothing behind, so what is already renamed goes back into staging.
            for (from, to) in &moves[..done] {
                fs::rename(to, from).ok();
            }
            Err(error)
        }
    }
}

fn write_small_files(
    folder: &Folder,
    directory: &Path,
    files: &mut Files<'_>,
) -> Result<(), Error> {
    for (name, content) in &folder.files {
        let (from, to) = (folder.source.join(name), directory.join(name));
        match content {
            PlannedContent::Unchanged => files.copy(&from, &to)?,
            PlannedContent::Bytes(bytes) => files.write(&to, bytes, &[&from, folder.template()])?,
        }
    }
    Ok(())
}

/// Copies what `item` leaves out into the quarantine. An unreadable file is skipped, so the repair goes on.
fn set_aside(item: &SalvageItem, quarantine: &Path, files: &mut Files<'_>) -> Result<(), Error> {
    let Some(name) = item.quarantined_as() else { return Ok(()) };
    let to = quarantine.join(name);
    for directory in [quarantine, parent_of(&to)] {
        if !directory.exists() {
            files.create_directory(directory, None)?;
        }
    }
    let Some(bytes) = item.bytes() else {
        return match files.copy(item.path(), &to) {
            Err(error) if error.path().starts_with(item.path()) => Ok(()),
            outcome => outcome,
        };
    };
    files.copy_forgivingly(item.path(), bytes, &to)
}
