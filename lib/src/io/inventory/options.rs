use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::buckets::Buckets;
use super::discover::discover;
use super::log_dir::LogDir;
use super::opened::Inventory;
use crate::base::{Error, Limits};
#[cfg(feature = "archive")]
use crate::io::store::archive::{Mounts, Spool};
use crate::io::store::{DiskStore, TempSpace};

/// Opens an [`Inventory`] with a say in how its files are read, by whatever reads them later.
///
/// ```no_run
/// use kfsck::{InventoryOptions, Limits};
///
/// let inventory = InventoryOptions::new()
///     .limits(&Limits::default().max_expanded_bytes(1 << 30))
///     .spare_page_cache(true)
///     .open(["/var/lib/kafka"])?;
/// # Ok::<(), kfsck::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct InventoryOptions {
    disk: DiskStore,
    buckets: Buckets,
    spares_page_cache: Option<bool>,
    space: TempSpace,
    #[cfg(feature = "archive")]
    streams: Vec<(PathBuf, Spool)>,
}

impl InventoryOptions {
    /// The options that [`Inventory::open`] uses.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn limits(mut self, limits: &Limits) -> Self {
        self.disk.limits = limits.clone();
        self
    }

    /// Holds the reads of all threads together to this rate.
    #[must_use]
    pub fn rate_limit(mut self, bytes_per_second: NonZeroU64) -> Self {
        self.disk.limit_rate(bytes_per_second);
        self
    }

    /// Sets whether reads pass the page cache by, so that they push out nothing that a broker needs.
    ///
    /// By default they do under a rate limit, and when a running broker holds one of the log dirs.
    #[must_use]
    pub fn spare_page_cache(mut self, spares: bool) -> Self {
        self.spares_page_cache = Some(spares);
        self
    }

    /// Maps segments into memory to read them, unless the page cache is spared or the rate limited.
    ///
    /// # Safety
    ///
    /// No file under the paths may change while the inventory, or anything made from it, is in use.
    /// If one shrinks, or the disk fails, the process is killed by `SIGBUS`.
    #[cfg(feature = "mmap")]
    #[allow(unsafe_code)]
    #[must_use]
    pub unsafe fn mapped(mut self) -> Self {
        // SAFETY: the caller makes the same promise.
        self.disk = unsafe { self.disk.mapped() };
        self
    }

    /// Adds an RSA private key of an encrypted tier, from a PEM file as brokers read it. After a
    /// rotation, add each key.
    #[cfg(feature = "decryption")]
    pub fn decryption_key(mut self, file: impl AsRef<Path>) -> Result<Self, Error> {
        self.buckets.add_key(file.as_ref())?;
        Ok(self)
    }

    /// Like [`Inventory::open`], with these options.
    pub fn open<P: AsRef<Path>>(
        mut self,
        paths: impl IntoIterator<Item = P>,
    ) -> Result<Inventory, Error> {
        let disk = self.take_disk();
        let (choice, temp_space) = (self.spares_page_cache, self.space.clone());
        let paths = Vec::from_iter(paths.into_iter().map(|path| path.as_ref().to_owned()));
        let inventory = self.discover(Arc::clone(&disk), &paths)?;
        if choice.is_none() && inventory.log_dirs().iter().any(LogDir::is_held_by_a_broker) {
            disk.spare_page_cache();
        }
        Ok(Inventory { temp_space, ..inventory })
    }

    /// Like [`DiskImage::open`](crate::DiskImage::open), with these options.
    #[cfg(feature = "analysis")]
    pub fn open_image(mut self, path: impl AsRef<Path>) -> Result<super::image::DiskImage, Error> {
        super::image::DiskImage::in_store(self.take_disk(), path.as_ref())
    }

    fn take_disk(&mut self) -> Arc<DiskStore> {
        if self.spares_page_cache.unwrap_or(self.disk.is_rate_limited()) {
            self.disk.spare_page_cache();
        }
        Arc::new(std::mem::take(&mut self.disk))
    }

    #[cfg(not(feature = "archive"))]
    fn discover(self, disk: Arc<DiskStore>, paths: &[PathBuf]) -> Result<Inventory, Error> {
        discover(disk, paths, Vec::new(), self.buckets)
    }
}

/// Temporary files hold the members of a compressed archive, and the key hashes of a large compacted
/// comparison. They have no name and vanish with the process.
#[cfg(any(feature = "analysis", feature = "archive"))]
impl InventoryOptions {
    /// Sets the directory for temporary files. The default is the system's.
    #[must_use]
    pub fn temp_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.space.directory = directory.into();
        self
    }

    /// Sets the temporary space for each compressed archive, and for a comparison. The default is 2 GiB.
    ///
    /// A partition is always decompressed whole, so the space in use can exceed this by the size of
    /// two partitions.
    #[must_use]
    pub fn temp_bytes(mut self, bytes: u64) -> Self {
        self.space.bytes = bytes;
        self
    }
}

#[cfg(feature = "archive")]
impl InventoryOptions {
    /// Copies the archive in `reader` to the temporary directory, for the path `name` to lead to.
    pub fn stream(
        mut self,
        name: impl Into<PathBuf>,
        reader: impl std::io::Read,
    ) -> Result<Self, Error> {
        let name = name.into();
        let spool =
            Spool::of_stream(&self.space, reader).map_err(|cause| Error::io(&name, cause))?;
        self.streams.push((name, spool));
        Ok(self)
    }

    fn discover(self, disk: Arc<DiskStore>, paths: &[PathBuf]) -> Result<Inventory, Error> {
        #[cfg(feature = "object-store")]
        let disk = Arc::new(crate::io::store::ObjectStores::new(disk));
        #[cfg(feature = "object-store")]
        for path in paths {
            disk.list_all_under(path).map_err(|cause| Error::io(path, cause))?;
        }
        let mut mounts = Mounts::new(disk, self.space);
        let mut damage = Vec::new();
        for (name, spool) in self.streams {
            damage.extend(mounts.mount_stream(&name, spool)?);
        }
        for path in paths {
            damage.extend(mounts.mount_along(path)?);
        }
        let archives = mounts.paths().map(Path::to_owned).collect();
        Ok(Inventory { archives, ..discover(Arc::new(mounts), paths, damage, self.buckets)? })
    }
}
