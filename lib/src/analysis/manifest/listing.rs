//! Lists and hashes an inventory's files, in the shape of a manifest.

use std::ops::ControlFlow;
use std::path::{Component, Path, PathBuf};

use crate::engine::digest::{FileContent, ListedFile};
use crate::engine::finding::{Finding, Summary, faults, words};
use crate::engine::run::{Progress, Resources};
use crate::format::FileKind;
use crate::io::{Inventory, KafkaFile, Listing, Scope};

/// Counts findings on their way to the caller.
pub(super) struct Reporter<F> {
    pub(super) summary: Summary,
    pub(super) report: F,
}

impl<F: FnMut(Finding) -> ControlFlow<()>> Reporter<F> {
    pub(super) fn emit(&mut self, finding: Finding) -> ControlFlow<()> {
        self.summary.count(&finding);
        (self.report)(finding)
    }
}

/// The name of each log dir, relative to the folder that holds them all.
pub(super) fn names_of_log_dirs(inventory: &Inventory) -> Vec<String> {
    let parts = |path: &Path| -> Vec<String> {
        let named = path.components().filter(|part| matches!(part, Component::Normal(_)));
        named.map(|part| part.as_os_str().to_string_lossy().into_owned()).collect()
    };
    let paths: Vec<_> = inventory.log_dirs().iter().map(|dir| parts(dir.path())).collect();
    let is_shared =
        |&at: &usize| paths.iter().all(|path| at < path.len() && path.get(at) == paths[0].get(at));
    let shared = (0..paths.first().map_or(0, Vec::len)).take_while(is_shared).count();
    let name = |path: &Vec<String>| {
        if path.len() == shared { ".".into() } else { path[shared..].join("/") }
    };
    paths.iter().map(name).collect()
}

/// The files of one directory that a manifest speaks of.
#[derive(Default)]
pub(super) struct FolderFiles {
    pub(super) files: Vec<KafkaFile>,
    pub(super) foreign: Vec<PathBuf>,
}

impl FolderFiles {
    pub(super) fn of(listing: &Listing, scope: &Scope) -> Self {
        let files = listing.files.iter().filter(|file| file.kind() != FileKind::Housekeeping);
        FolderFiles {
            files: files.filter(|file| scope.includes(file.path())).cloned().collect(),
            foreign: listing.foreign.iter().filter(|path| scope.includes(path)).cloned().collect(),
        }
    }
}

/// Hashes each folder's files, and delivers them with its label and what could not be read.
pub(super) fn hash<Label: Send>(
    folders: impl Iterator<Item = (Label, FolderFiles)>,
    resources: &Resources,
    mut deliver: impl FnMut(Label, Vec<ListedFile>, Vec<Finding>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let jobs = folders.flat_map(|(label, folder)| {
        let files = folder.files.into_iter().map(|file| (file.size(), Job::File(file)));
        files.chain([(0, Job::End(label, folder.foreign))]).map(|(bytes, job)| (job, bytes))
    });
    let hash = |job| match job {
        Job::File(file) => Job::File(hash_file(&file, &resources.progress)),
        Job::End(label, foreign) => Job::End(label, foreign),
    };
    let (mut files, mut failures) = (Vec::new(), Vec::new());
    resources.for_each(4 << 20, jobs, hash, |hashed| match hashed {
        // A hash that was cut short must not be delivered.
        _ if resources.progress.is_cancelled() => ControlFlow::Break(()),
        Job::File((file, failure)) => {
            files.push(file);
            failures.extend(failure);
            ControlFlow::Continue(())
        }
        Job::End(label, foreign) => {
            let names = foreign.iter().map(|path| words::file_name(path));
            files.extend(names.map(|name| ListedFile { name, content: FileContent::Foreign }));
            deliver(label, std::mem::take(&mut files), std::mem::take(&mut failures))
        }
    })
}

/// A file before or after it is hashed, or the end of a folder with its foreign files.
enum Job<File, Label> {
    File(File),
    End(Label, Vec<PathBuf>),
}

fn hash_file(file: &KafkaFile, progress: &Progress) -> (ListedFile, Option<Finding>) {
    let mut hasher = blake3::Hasher::new();
    let read = file.read_blocks(|block| {
        hasher.update(block);
        if progress.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let content = match read {
        Ok(_) => FileContent::Hashed { size: file.size(), blake3: hasher.finalize().into() },
        Err(_) => FileContent::Unreadable { size: file.size() },
    };
    let listed = ListedFile { name: words::file_name(file.path()), content };
    (listed, read.err().as_ref().map(faults::unreadable))
}
