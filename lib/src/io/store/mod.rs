//! The one seam through which all input is read. Nothing behind it can write to an input.

#[cfg(feature = "archive")]
pub(crate) mod archive;
mod disk;
pub(crate) mod memory;
#[cfg(feature = "mmap")]
mod mmap;
mod temp;
#[cfg(feature = "object-store")]
mod objects;
pub(crate) mod spliced;
mod throttle;
mod uncached;

use std::ffi::OsString;
use std::fmt::Debug;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::base::{Limits, Position};

pub(crate) use self::disk::DiskStore;
#[cfg(feature = "object-store")]
pub(crate) use self::objects::ObjectStores;
pub(crate) use self::temp::TempSpace;

/// The smallest block that a disk has. A write is lost or misplaced in whole ones.
pub(crate) const SECTOR: u64 = 512;

/// A tree of files. A store of one file has no tree, and keeps the first three defaults.
pub(crate) trait Store: Debug + Send + Sync {
    /// The entries of a directory, in any order. An entry may fail by itself.
    fn list(&self, _directory: &Path) -> io::Result<Vec<(OsString, io::Result<FileNode>)>> {
        Err(io::ErrorKind::NotADirectory.into())
    }

    fn stat(&self, _path: &Path) -> io::Result<FileNode> {
        Err(io::ErrorKind::NotFound.into())
    }

    /// The one absolute name of `path`, with `.`, `..` and links resolved.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>>;

    /// How much a file of this store may make its reader allocate.
    fn limits(&self) -> &Limits;

    /// Whether files under `path` can be read in any order at no extra cost. Those in a compressed
    /// archive cannot: going back may mean decompressing it again.
    fn has_random_access(&self, _path: &Path) -> bool {
        true
    }

    /// The turn of `directory` among its siblings, where the order of visits decides their cost.
    fn turn_of(&self, _directory: &Path) -> Option<u64> {
        None
    }

    /// Announces the directories whose files will be read, so that no others are fetched with them.
    fn expect_visits(&self, _directories: &[&Path]) {}

    /// Why some of these bytes have read as zeros, in a file that is stored compressed or encrypted.
    fn undecodable(&self, _bytes: &Range<Position>) -> Option<String> {
        None
    }
}

/// Whether `path` leads into an object store, where every request takes a while.
pub fn is_url(path: &Path) -> bool {
    let path = path.as_os_str().as_encoded_bytes();
    ["s3://", "gs://", "az://"].iter().any(|scheme| path.starts_with(scheme.as_bytes()))
}

/// What a path leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileNode {
    Directory,
    File {
        len: u64,
        /// The user id, where the store has one.
        owner: Option<u32>,
    },
    /// A FIFO, socket or device, which opening or reading could block on.
    Special,
}

/// An open file.
pub(crate) trait ReadAt: Send + Sync {
    /// Reads at `position`. Zero means the end of the file.
    fn read_at(&self, buffer: &mut [u8], position: Position) -> io::Result<usize>;

    /// Announces that the next reads go front to back up to about `end`, so that one request can
    /// fetch them all.
    fn expect_reads_until(&self, _end: Position) {}

    /// Where the hole at `position` ends, in a sparse file. `position` itself is always right.
    fn skip_hole(&self, position: Position) -> Position {
        position
    }

    /// Whether another process holds a lock on the file. Asking takes none.
    fn is_locked(&self) -> bool {
        false
    }

    /// The whole file, when it is in memory anyway.
    fn in_memory(&self) -> Option<&[u8]> {
        None
    }

    /// Fills `buffer` unless the file ends first, and says how much was read.
    fn read_fully(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.read_at(&mut buffer[filled..], position + filled as u64) {
                Ok(0) => break,
                Ok(read) => filled += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }
}

/// The error for a file or an object that ends before the size with which it was listed.
pub(super) fn shrank(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, format!("the {what} shrank while it was read"))
}

/// Repeats an error that was kept.
pub(super) fn repeated(error: &Arc<io::Error>) -> io::Error {
    io::Error::new(error.kind(), Arc::clone(error))
}

/// Locks `mutex`, even if a thread has panicked with it.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether all bytes are zero. Written without an early exit inside a block, so that it vectorises.
pub(crate) fn all_zero(bytes: &[u8]) -> bool {
    bytes.chunks(256).all(|block| block.iter().fold(0, |any, byte| any | byte) == 0)
}
