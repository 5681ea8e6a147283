use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::discover::discover;
use super::inventory::Inventory;
use crate::base::error::Error;
use crate::store::archive::{Mounts, Spool, TempSpace};
use crate::store::{Disk, Store};

/// Opens an [`Inventory`] with a say in how archives are read.
///
/// A plain tar is read in place. The members of a compressed one pass through temporary files, which
/// have no name and vanish with the process.
///
/// ```no_run
/// let inventory = kfsck::ArchiveOptions::new()
///     .temp_dir("/var/tmp")
///     .stream("-", std::io::stdin())?
///     .open(["-"])?;
/// # Ok::<(), kfsck::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct ArchiveOptions {
    space: TempSpace,
    streams: Vec<(PathBuf, Spool)>,
}

impl ArchiveOptions {
    /// The options that [`Inventory::open`] uses: 2 GiB in the system's temporary directory.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the directory for temporary files.
    #[must_use]
    pub fn temp_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.space.directory = directory.into();
        self
    }

    /// Sets the temporary space for each compressed archive.
    ///
    /// A partition is always decompressed whole, so the space in use can exceed this by the size of
    /// two partitions.
    #[must_use]
    pub fn temp_bytes(mut self, bytes: u64) -> Self {
        self.space.bytes = bytes;
        self
    }

    /// Copies the archive in `reader` to the temporary directory, for the path `name` to lead to.
    pub fn stream(mut self, name: impl Into<PathBuf>, reader: impl Read) -> Result<Self, Error> {
        let name = name.into();
        let spool =
            Spool::of_stream(&self.space, reader).map_err(|cause| Error::io(&name, cause))?;
        self.streams.push((name, spool));
        Ok(self)
    }

    /// Like [`Inventory::open`], with these options.
    pub fn open<P: AsRef<Path>>(
        self,
        paths: impl IntoIterator<Item = P>,
    ) -> Result<Inventory, Error> {
        self.open_in(Arc::new(Disk), paths)
    }

    /// Like [`Inventory::open_mapped`], with these options. Archives themselves are never mapped.
    ///
    /// # Safety
    ///
    /// As for [`Inventory::open_mapped`].
    #[cfg(feature = "mmap")]
    #[allow(unsafe_code)]
    pub unsafe fn open_mapped<P: AsRef<Path>>(
        self,
        paths: impl IntoIterator<Item = P>,
    ) -> Result<Inventory, Error> {
        // SAFETY: the caller makes the same promise.
        self.open_in(Arc::new(unsafe { crate::store::MappedDisk::new() }), paths)
    }

    pub(super) fn open_in<P: AsRef<Path>>(
        self,
        disk: Arc<dyn Store>,
        paths: impl IntoIterator<Item = P>,
    ) -> Result<Inventory, Error> {
        let paths: Vec<P> = paths.into_iter().collect();
        let mut mounts = Mounts::new(disk, self.space);
        let mut damage = Vec::new();
        for (name, spool) in self.streams {
            damage.extend(mounts.mount_stream(&name, spool)?);
        }
        for path in &paths {
            damage.extend(mounts.mount_along(path.as_ref())?);
        }
        let archives = mounts.paths().map(Path::to_owned).collect();
        Ok(Inventory { archives, ..discover(Arc::new(mounts), paths, damage)? })
    }
}
