//! The file system as a store.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::throttle::{Throttle, Throttled};
use super::uncached::Uncached;
use super::{FileNode, ReadAt, Store};
use crate::base::{Limits, Position};
use crate::io::platform::or_current;
use crate::io::platform::reading;

/// The default reads at positions, through the page cache and at full speed.
#[derive(Debug, Default)]
pub(crate) struct DiskStore {
    pub(crate) limits: Limits,
    pub(super) throttle: Option<Arc<Throttle>>,
    /// It can be turned on late: only a look at the log dirs tells that a broker runs.
    spares_page_cache: AtomicBool,
    #[cfg(feature = "mmap")]
    mapper: Option<super::mmap::Mapper>,
}

impl DiskStore {
    /// # Safety
    ///
    /// No file opened through this store may change or shrink while it is open.
    #[cfg(feature = "mmap")]
    #[allow(unsafe_code)]
    pub(crate) unsafe fn mapped(self) -> Self {
        // SAFETY: the caller makes the same promise.
        DiskStore { mapper: Some(unsafe { super::mmap::Mapper::new() }), ..self }
    }

    pub(crate) fn limit_rate(&mut self, bytes_per_second: NonZeroU64) {
        self.throttle = Some(Arc::new(Throttle::new(bytes_per_second)));
    }

    pub(crate) fn is_rate_limited(&self) -> bool {
        self.throttle.is_some()
    }

    pub(crate) fn spare_page_cache(&self) {
        self.spares_page_cache.store(true, Relaxed);
    }

    pub(super) fn throttled(&self, source: Box<dyn ReadAt>) -> Box<dyn ReadAt> {
        match self.throttle.clone() {
            Some(throttle) => Box::new(Throttled { source, throttle }),
            None => source,
        }
    }

    fn open_at_full_speed(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        let file = File::open(path)?;
        if self.spares_page_cache.load(Relaxed) {
            return Ok(Uncached::source(path, file));
        }
        #[cfg(feature = "mmap")]
        if let Some(mapper) = &self.mapper {
            return Ok(mapper.map(file));
        }
        Ok(Box::new(file))
    }
}

impl Store for DiskStore {
    fn list(&self, directory: &Path) -> io::Result<Vec<(OsString, io::Result<FileNode>)>> {
        let entries = fs::read_dir(or_current(directory))?.map(|entry| {
            let entry = entry?;
            // Brokers follow links, and operators use them to move a partition to another disk.
            let metadata = match entry.metadata() {
                Ok(link) if link.is_symlink() => fs::metadata(entry.path()),
                other => other,
            };
            Ok((entry.file_name(), metadata.map(node)))
        });
        entries.collect()
    }

    fn stat(&self, path: &Path) -> io::Result<FileNode> {
        fs::metadata(path).map(node)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(or_current(path))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(self.throttled(self.open_at_full_speed(path)?))
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }
}

fn node(metadata: Metadata) -> FileNode {
    if metadata.is_dir() {
        FileNode::Directory
    } else if metadata.is_file() {
        FileNode::File { len: metadata.len(), owner: reading::owner(&metadata) }
    } else {
        FileNode::Special
    }
}

impl ReadAt for File {
    fn read_at(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        reading::read_at(self, buffer, position)
    }

    fn skip_hole(&self, position: Position) -> Position {
        reading::next_data(self, position).unwrap_or(position)
    }

    fn is_locked(&self) -> bool {
        reading::is_locked(self)
    }
}
