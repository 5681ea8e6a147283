//! The file system, with each archive among the paths standing in as a directory.

use std::ffi::OsString;
use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::headers::{self, BLOCK};
use super::opened::Archive;
use super::spool::Spool;
use super::stream::{Codec, Stored, Stream};
use crate::base::{Error, ErrorKind, Limits};
use crate::format::FileName;
use crate::io::store::{FileNode, ReadAt, Store, TempSpace};

const SUFFIXES: [&str; 7] = [".tar", ".tar.gz", ".tgz", ".tar.zst", ".tzst", ".tar.xz", ".txz"];

pub(crate) struct Mounts {
    disk: Arc<dyn Store>,
    space: TempSpace,
    mounts: Vec<Mount>,
}

struct Mount {
    path: PathBuf,
    resolved: PathBuf,
    archive: Arc<Archive>,
}

impl Mounts {
    pub(crate) fn new(disk: Arc<dyn Store>, space: TempSpace) -> Self {
        Mounts { disk, space, mounts: Vec::new() }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.mounts.iter().map(|mount| mount.path.as_path())
    }

    /// Mounts the archive that `path` names or leads into, if any, and says what is wrong with it.
    pub(crate) fn mount_along(&mut self, path: &Path) -> Result<Option<Error>, Error> {
        let existing = path.ancestors().find_map(|path| Some((path, self.disk.stat(path).ok()?)));
        let Some((file, FileNode::File { len, .. })) = existing else { return Ok(None) };
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if self.find(file).is_some() || FileName::parse(&name).is_some() {
            return Ok(None);
        }
        let failed = |cause| Error::io(file, cause);
        let resolved = self.disk.resolve(file).map_err(failed)?;
        if let Some(same) = self.mounts.iter().find(|mount| mount.resolved == resolved) {
            let archive = Arc::clone(&same.archive);
            self.mounts.push(Mount { path: file.to_owned(), resolved, archive });
            return Ok(None);
        }
        let source = self.disk.open(file).map_err(failed)?;
        let stored = self.stored(source.into(), len).map_err(failed)?;
        // The name speaks for an archive whose very start is damaged.
        if SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) || may_be_tar(&stored) {
            return self.mount(file, resolved, &stored);
        }
        Ok(None)
    }

    pub(crate) fn mount_stream(
        &mut self,
        name: &Path,
        spool: Spool,
    ) -> Result<Option<Error>, Error> {
        let len = spool.len();
        let stored = spool.finish().and_then(|source| self.stored(source, len));
        match stored.map_err(|cause| Error::io(name, cause))? {
            stored if may_be_tar(&stored) => self.mount(name, name.to_owned(), &stored),
            _ if len == 0 => Err(Error::not_kafka(name, "the stream is empty")),
            _ => Err(Error::not_kafka(name, "the stream is not a tar archive")),
        }
    }

    fn mount(
        &mut self,
        path: &Path,
        resolved: PathBuf,
        stored: &Stored,
    ) -> Result<Option<Error>, Error> {
        let (archive, fault) =
            Archive::read(stored, &self.space).map_err(|cause| Error::io(path, cause))?;
        self.mounts.push(Mount { path: path.to_owned(), resolved, archive: Arc::new(archive) });
        let Some(fault) = fault else { return Ok(None) };
        let kind = match fault.kind() {
            io::ErrorKind::UnexpectedEof => ErrorKind::ArchiveTruncated,
            io::ErrorKind::InvalidData => ErrorKind::ArchiveCorrupt,
            io::ErrorKind::OutOfMemory => ErrorKind::TooLarge,
            _ => return Ok(Some(Error::io(path, fault))),
        };
        Ok(Some(Error::caused_by(kind, path, fault)))
    }

    fn stored(&self, source: Arc<dyn ReadAt>, len: u64) -> io::Result<Stored> {
        let mut start = [0; BLOCK as usize];
        source.read_fully(&mut start, 0)?;
        let codec = if headers::is_header(&start) { None } else { Codec::of(&start) };
        Ok(Stored { source, len, codec, limits: self.limits().clone() })
    }

    /// The mount that `path` lies in, and the member's name.
    fn find<'a>(&self, path: &'a Path) -> Option<(&Mount, &'a Path)> {
        self.mounts.iter().find_map(|mount| Some((mount, path.strip_prefix(&mount.path).ok()?)))
    }
}

/// Compression that fails within the first block may hide an archive too.
fn may_be_tar(stored: &Stored) -> bool {
    let mut stream = Stream::new(stored);
    let mut block = [0; BLOCK as usize];
    let _ = stream.read_exact(&mut block);
    headers::is_header(&block)
        || block[257..].starts_with(b"ustar")
        || (stream.has_failed() && stored.codec.is_some())
}

impl Store for Mounts {
    fn list(&self, directory: &Path) -> io::Result<Vec<(OsString, io::Result<FileNode>)>> {
        match self.find(directory) {
            Some((mount, member)) => mount.archive.list(member),
            None => self.disk.list(directory),
        }
    }

    fn stat(&self, path: &Path) -> io::Result<FileNode> {
        match self.find(path) {
            Some((mount, member)) => mount.archive.stat(member),
            None => self.disk.stat(path),
        }
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        match self.find(path) {
            Some((mount, member)) => Ok(mount.resolved.join(mount.archive.resolve(member)?)),
            None => self.disk.resolve(path),
        }
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        match self.find(path) {
            Some((mount, member)) => mount.archive.open(member),
            None => self.disk.open(path),
        }
    }

    fn limits(&self) -> &Limits {
        self.disk.limits()
    }

    fn has_random_access(&self, path: &Path) -> bool {
        self.find(path).is_none_or(|(mount, _)| !mount.archive.is_compressed)
    }

    fn turn_of(&self, directory: &Path) -> Option<u64> {
        self.find(directory).and_then(|(mount, member)| mount.archive.turn_of(member))
    }

    fn expect_visits(&self, directories: &[&Path]) {
        for Mount { archive, .. } in &self.mounts {
            let found = directories.iter().filter_map(|directory| self.find(directory));
            let inside = found.filter(|(mount, _)| Arc::ptr_eq(&mount.archive, archive));
            archive.expect_visits(inside.map(|(_, member)| member));
        }
    }
}

impl fmt::Debug for Mounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entry(&self.disk).entries(self.paths()).finish()
    }
}
