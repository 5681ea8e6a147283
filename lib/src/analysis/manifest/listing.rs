//! Lists and hashes an inventory's files, in the shape of a manifest.

use std::ops::ControlFlow;
use std::path::{Component, Path, PathBuf};

use crate::base::Error;
use crate::engine::digest::{FileContent, ListedFile};
use crate::engine::finding::{Finding, Summary, faults, words};
use crate::engine::run::sweep::sweep;
use crate::engine::run::{Event, Resources, SweepStep, Sweeper};
use crate::format::{Decompressor, FileKind};
use crate::io::{Entry, Inventory, KafkaFile, Listing, Scope};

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
    let steps = folders.flat_map(|(label, folder)| {
        let files = folder.files.into_iter();
        let files =
            files.map(|file| SweepStep::Task { bytes: file.size(), task: HashJob::File(file) });
        files.chain([SweepStep::Task { task: HashJob::End(label, folder.foreign), bytes: 0 }])
    });
    let (mut files, mut failures) = (Vec::new(), Vec::new());
    sweep(&FileHasher(resources, std::marker::PhantomData), resources, steps, |event| {
        match event {
            Event::Outcome((HashJob::File(file), hash)) => {
                let size = file.size();
                let content = match hash {
                    Ok(blake3) => FileContent::Hashed { size, blake3 },
                    Err(error) => {
                        failures.push(faults::unreadable(&error));
                        FileContent::Unreadable { size }
                    }
                };
                files.push(ListedFile { name: words::file_name(file.path()), content });
            }
            Event::Outcome((HashJob::End(label, foreign), _)) => {
                let names = foreign.iter().map(|path| words::file_name(path));
                files.extend(names.map(|name| ListedFile { name, content: FileContent::Foreign }));
                return deliver(label, std::mem::take(&mut files), std::mem::take(&mut failures));
            }
            Event::Chunk(()) | Event::Failed(..) => {}
        }
        ControlFlow::Continue(())
    })
}

enum HashJob<Label> {
    File(KafkaFile),
    End(Label, Vec<PathBuf>),
}

/// Only performs tasks: a file's hash cannot be put together from its batches'.
struct FileHasher<'a, Label>(&'a Resources, std::marker::PhantomData<fn() -> Label>);

impl<Label: Send> Sweeper for FileHasher<'_, Label> {
    type Task = HashJob<Label>;
    type Outcome = (HashJob<Label>, Result<[u8; 32], Error>);
    type Context = ();
    type Chunk = ();

    const CHUNK_BYTES: u64 = 4 << 20;

    fn perform(&self, job: HashJob<Label>) -> Self::Outcome {
        let HashJob::File(file) = &job else { return (job, Ok([0; 32])) };
        let mut hasher = blake3::Hasher::new();
        let read = file.read_blocks(|block| {
            hasher.update(block);
            // The sweep drops this outcome once the run is cancelled.
            if self.0.progress.is_cancelled() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        (job, read.map(|()| hasher.finalize().into()))
    }

    fn new_chunk(&self) {}

    fn visit(&self, (): &(), (): &mut (), _: Entry<'_>, _: &mut Decompressor) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}
