//! Creates files with the mode, owner and time of their originals, and syncs them in the background.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread::{Scope, ScopedJoinHandle};

use crate::base::{Error, Position};
use crate::engine::run::Resources;
use crate::io::platform::writing;
use crate::io::{FileNode, Store, is_url, or_current};

const BUFFER_BYTES: usize = 256 << 10;
/// How much of a large file is written before the disk is set to work on it.
const EARLY_SYNC_BYTES: u64 = 32 << 20;
/// Far below the usual limit on open files.
const MAX_UNSYNCED_FILES: usize = 64;
/// Concurrent syncs share one commit of the file system's journal, which pays off for small files.
const SYNC_THREADS: usize = 8;
const PAGE: u64 = 4096;

type Unsynced = (Arc<File>, PathBuf);
type Owner = (u32, u32);

pub(super) struct Files<'a> {
    /// The threads that sync the files in `queue`. Each stops at its first failure.
    syncers: Vec<ScopedJoinHandle<'a, Result<(), Error>>>,
    queue: SyncSender<Unsynced>,
    pub(super) resources: &'a Resources,
    /// The store through which the source is read.
    store: &'a dyn Store,
    /// The new directories, each with the one whose mode, owner and time it gets once it is complete.
    directories: Vec<(PathBuf, Option<PathBuf>)>,
    unkept_owner: Option<Owner>,
}

/// A file that is being written.
pub(super) struct NewFile {
    writer: BufWriter<Arc<File>>,
    path: PathBuf,
    unsynced_bytes: u64,
    queue: SyncSender<Unsynced>,
}

impl<'a> Files<'a> {
    pub(super) fn new(
        scope: &'a Scope<'a, '_>,
        resources: &'a Resources,
        store: &'a dyn Store,
    ) -> Self {
        let (queue, files) = mpsc::sync_channel::<Unsynced>(MAX_UNSYNCED_FILES);
        let files = Arc::new(Mutex::new(files));
        let start = |_| {
            let files = Arc::clone(&files);
            let next = move || files.lock().ok()?.recv().ok();
            let sync =
                |(file, path): Unsynced| file.sync_all().map_err(|cause| Error::io(&path, cause));
            scope.spawn(move || std::iter::from_fn(next).try_for_each(sync))
        };
        let syncers = (0..SYNC_THREADS).map(start).collect();
        Files { syncers, queue, resources, store, directories: Vec::new(), unkept_owner: None }
    }

    /// Creates a directory that gets the mode and owner of `template`. Without one, only its creator has access.
    pub(super) fn create_directory(
        &mut self,
        path: &Path,
        template: Option<&Path>,
    ) -> Result<(), Error> {
        writing::create_private_directory(path).map_err(|cause| Error::io(path, cause))?;
        self.directories
            .push((path.to_owned(), template.map(|template| or_current(template).to_owned())));
        Ok(())
    }

    pub(super) fn create(&self, path: &Path) -> Result<NewFile, Error> {
        let file = File::create_new(path).map_err(|cause| Error::io(path, cause))?;
        Ok(NewFile {
            writer: BufWriter::with_capacity(BUFFER_BYTES, Arc::new(file)),
            path: path.to_owned(),
            unsynced_bytes: 0,
            queue: self.queue.clone(),
        })
    }

    /// Gives `file` the mode, owner and time of the first of `templates` that exists.
    pub(super) fn close(&mut self, file: NewFile, templates: &[&Path]) -> Result<(), Error> {
        let NewFile { writer, path, queue, .. } = file;
        let failed = |cause| Error::io(&path, cause);
        let file = writer.into_inner().map_err(|error| failed(error.into_error()))?;
        let template = templates.iter().find_map(|path| fs::metadata(or_current(path)).ok());
        if let Some(template) = template {
            let permissions = writing::file_permissions(&template);
            let unkept = copy_metadata(&file, &template, permissions).map_err(failed)?;
            self.unkept_owner = self.unkept_owner.or(unkept);
        }
        // A syncer that has stopped tells why when it is joined.
        queue.send((file, path)).ok();
        Ok(())
    }

    pub(super) fn write(
        &mut self,
        path: &Path,
        bytes: &[u8],
        templates: &[&Path],
    ) -> Result<(), Error> {
        let mut file = self.create(path)?;
        file.put(bytes)?;
        self.close(file, templates)
    }

    /// Copies a file, or a directory with all in it. A link to a file is followed, as a broker would.
    pub(super) fn copy(&mut self, from: &Path, to: &Path) -> Result<(), Error> {
        let unreadable = |cause| Error::io(from, cause);
        if self.resources.progress.is_cancelled() {
            return Err(Error::interrupted(to));
        }
        if is_url(from) {
            return self.download(from, to);
        }
        let kind = from.symlink_metadata().map_err(unreadable)?.file_type();
        if from.is_file() {
            let mut source = File::open(from).map_err(unreadable)?;
            let mut file = self.create(to)?;
            if !file.reflink(&source) {
                let mut block = vec![0; BUFFER_BYTES];
                while let read @ 1.. = source.read(&mut block).map_err(unreadable)? {
                    file.put(&block[..read])?;
                }
            }
            self.close(file, &[from])
        } else if kind.is_symlink() {
            writing::copy_link(from, to).map_err(|cause| Error::io(to, cause))
        } else if kind.is_dir() {
            let mut entries = fs::read_dir(from).map_err(unreadable)?;
            self.create_directory(to, Some(from))?;
            entries.try_for_each(|entry| {
                let name = entry.map_err(unreadable)?.file_name();
                self.copy(&from.join(&name), &to.join(&name))
            })
        } else {
            Ok(())
        }
    }

    fn download(&mut self, from: &Path, to: &Path) -> Result<(), Error> {
        let unreadable = |cause| Error::io(from, cause);
        let FileNode::File { len, .. } = self.store.stat(from).map_err(unreadable)? else {
            self.create_directory(to, None)?;
            let mut entries = self.store.list(from).map_err(unreadable)?.into_iter();
            return entries.try_for_each(|(name, _)| self.copy(&from.join(&name), &to.join(&name)));
        };
        let (source, mut file) = (self.store.open(from).map_err(unreadable)?, self.create(to)?);
        let mut block = vec![0; BUFFER_BYTES];
        for position in (0..len).step_by(BUFFER_BYTES) {
            let read = source.read_fully(&mut block, position).map_err(unreadable)?;
            file.put(&block[..read])?;
        }
        self.close(file, &[])
    }

    /// Copies some bytes of a file page by page, with zeros for the pages that cannot be read.
    pub(super) fn copy_forgivingly(
        &mut self,
        from: &Path,
        bytes: Range<Position>,
        to: &Path,
    ) -> Result<(), Error> {
        let source = self.store.open(from).map_err(|cause| Error::io(from, cause))?;
        let (mut file, mut position, mut page) =
            (self.create(to)?, bytes.start, [0; PAGE as usize]);
        while position < bytes.end {
            let page = &mut page[..(PAGE - position % PAGE).min(bytes.end - position) as usize];
            if source.read_fully(page, position).ok() != Some(page.len()) {
                page.fill(0);
            }
            file.put(page)?;
            position += page.len() as u64;
        }
        self.close(file, &[from])
    }

    /// Waits until all is on the disk. Returns an owner that could not be kept.
    pub(super) fn finish(self) -> Result<Option<Owner>, Error> {
        drop(self.queue);
        for thread in self.syncers {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        self.directories.iter().rev().try_fold(self.unkept_owner, |unkept, (path, template)| {
            Ok(unkept.or(finish_directory(path, template.as_deref())?))
        })
    }
}

/// Makes a directory take after `template`, and syncs it. Returns an owner that could not be kept.
pub(super) fn finish_directory(
    path: &Path,
    template: Option<&Path>,
) -> Result<Option<Owner>, Error> {
    let finish = || {
        let Some(directory) = writing::open_directory(path)? else { return Ok(None) };
        let unkept = match template.map(fs::metadata) {
            Some(Ok(template)) => copy_metadata(&directory, &template, template.permissions())?,
            _ => None,
        };
        directory.sync_all().map(|()| unkept)
    };
    finish().map_err(|cause| Error::io(path, cause))
}

fn copy_metadata(
    file: &File,
    template: &Metadata,
    permissions: fs::Permissions,
) -> io::Result<Option<Owner>> {
    file.set_modified(template.modified()?)?;
    // A change of owner clears the set-id bits, so it comes first.
    let unkept = writing::keep_owner(file, template);
    file.set_permissions(permissions)?;
    Ok(unkept)
}

impl NewFile {
    /// Makes this empty file share the blocks of `source`. Returns whether the file system could do that.
    pub(super) fn reflink(&self, source: &File) -> bool {
        writing::reflink(source, self.writer.get_ref())
    }

    #[inline]
    pub(super) fn put(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.writer.write_all(bytes).map_err(|cause| Error::io(&self.path, cause))?;
        self.unsynced_bytes += bytes.len() as u64;
        // While the syncer still has the file, asking again would gain nothing.
        if self.unsynced_bytes >= EARLY_SYNC_BYTES && Arc::strong_count(self.writer.get_ref()) == 1
        {
            self.unsynced_bytes = 0;
            self.queue.try_send((Arc::clone(self.writer.get_ref()), self.path.clone())).ok();
        }
        Ok(())
    }
}
