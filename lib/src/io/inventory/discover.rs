//! The walk that turns paths into an [`Inventory`].

use std::collections::{HashMap, HashSet};
use std::iter::once;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::buckets::Buckets;
use super::listing::{Listing, Scope, named_copy};
use super::log_dir::LogDir;
use super::opened::Inventory;
use super::partition::Partition;
use crate::base::Error;
use crate::format::{FileKind, FileName, LOCK, LOST_AND_FOUND, PartitionName, REMOTE_INDEX_CACHE};
use crate::io::store::{FileNode, Store};

/// `damage` is what is wrong with the archives in `store`.
pub(crate) fn discover<P: AsRef<Path>>(
    store: Arc<dyn Store>,
    paths: impl IntoIterator<Item = P>,
    damage: Vec<Error>,
    buckets: Buckets,
) -> Result<Inventory, Error> {
    let mut walk = Walk {
        inventory: Inventory { limits: store.limits().clone(), ..Inventory::default() },
        store,
        buckets,
        log_dirs: HashMap::new(),
        partitions: HashMap::new(),
        visited: HashSet::new(),
    };
    for path in paths {
        let path = path.as_ref();
        // That a damaged archive lacks what was asked for is a result, not a mistake in the path.
        let is_explained = damage.iter().any(|error| path.starts_with(error.path()));
        match walk.add(path) {
            Err(error) if !is_explained => return Err(error),
            _ => {}
        }
    }
    walk.inventory.unreadable.splice(..0, damage);
    walk.inventory.walked.extend(walk.visited.drain());
    walk.inventory.walked.sort();
    walk.inventory.buckets = walk.buckets.finish(&walk.inventory.walked);
    let mut sections = 1..;
    for dir in walk.inventory.log_dirs.iter_mut().chain(&mut walk.inventory.buckets) {
        fn key(partition: &Partition) -> impl Ord {
            (partition.topic(), partition.number(), partition.path())
        }
        dir.all_partitions.sort_by(|a, b| key(a).cmp(&key(b)));
        dir.all_partitions.sort_by_cached_key(|partition| walk.store.turn_of(partition.path()));
        let of_partitions = dir.all_partitions.iter_mut().map(|partition| &mut partition.section);
        for (section, number) in once(&mut dir.section).chain(of_partitions).zip(&mut sections) {
            *section = number;
        }
    }
    walk.inventory.announce_visits();
    Ok(walk.inventory)
}

/// The maps are keyed by resolved paths, so that a directory reached twice counts once.
struct Walk {
    store: Arc<dyn Store>,
    inventory: Inventory,
    buckets: Buckets,
    log_dirs: HashMap<PathBuf, usize>,
    /// By log dir and directory name, to the partition's place in that log dir.
    partitions: HashMap<(usize, PathBuf), usize>,
    visited: HashSet<PathBuf>,
}

impl Walk {
    fn add(&mut self, path: &Path) -> Result<(), Error> {
        match self.store.stat(path).map_err(|cause| Error::io(path, cause))? {
            FileNode::Directory if self.add_directory(path, false)? => Ok(()),
            FileNode::Directory => Err(Error::not_kafka(path, "no Kafka files in this folder")),
            FileNode::File { .. } => self.add_file(path),
            FileNode::Special => Err(Error::not_kafka(path, "not a regular file or a directory")),
        }
    }

    fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let directory = path.parent().unwrap_or(Path::new(""));
        let file_name = path.file_name().unwrap_or_default();
        let scope = Scope::Files(vec![file_name.to_owned()]);
        match file_name.to_str().and_then(FileName::parse) {
            Some(name) if name.kind == FileKind::Housekeeping => {
                return Err(Error::not_kafka(path, "this file holds nothing to read"));
            }
            Some(name) if name.belongs_in_root() => {
                let dir = self.log_dir(directory);
                self.inventory.log_dirs[dir].scope.widen(scope);
                return Ok(());
            }
            Some(_) => {}
            None => drop(named_copy(&self.store, path)?),
        }
        self.ask_for_partition(directory, scope, false);
        Ok(())
    }

    /// Says whether the directory holds anything of Kafka's, or may.
    fn add_directory(&mut self, path: &Path, was_found: bool) -> Result<bool, Error> {
        if !self.visited.insert(self.resolve(path)) {
            return Ok(!was_found);
        }
        let mut listing = Listing::read(&self.store, path)?;
        let has_uploads = self.buckets.take_uploads(&self.store, path, &mut listing, was_found)?;
        listing.recognise_copies(&self.store, &Scope::Everything);
        let is_partition = listing.has_partition_files();
        if is_partition {
            self.ask_for_partition(path, Scope::Everything, was_found);
        }
        let is_root = listing.has_root_files();
        if is_root {
            let dir = self.log_dir(path);
            let dir = &mut self.inventory.log_dirs[dir];
            dir.scope = Scope::Everything;
            dir.all_partitions.iter_mut().for_each(|partition| partition.scope = Scope::Everything);
            listing.directories.clone_from(&dir.listing.directories);
        } else if !is_partition {
            self.inventory.foreign.append(&mut listing.foreign);
        }
        let mut found_any = is_partition || is_root || has_uploads;
        for directory in &listing.directories {
            found_any |= self.add_directory(directory, true).unwrap_or_else(|error| {
                // Only root may list an ext4 volume's `lost+found`. One inside a log dir has its own finding.
                let may_hold_data = !directory.ends_with(LOST_AND_FOUND);
                self.inventory.unreadable.extend(may_hold_data.then_some(error));
                may_hold_data
            });
        }
        Ok(found_any)
    }

    fn ask_for_partition(&mut self, path: &Path, scope: Scope, was_found: bool) {
        // `.` and `..` have no name and no parent of their own.
        let (named, parent) = match (path.file_name(), path.parent()) {
            (Some(_), Some(parent)) => (path.to_owned(), parent.to_owned()),
            _ => (self.resolve(path), path.join("..")),
        };
        let dir = self.log_dir(&parent);
        let partition = self.partition(dir, &named);
        partition.path = path.to_owned();
        partition.scope.widen(scope);
        partition.was_found &= was_found;
    }

    fn partition(&mut self, dir: usize, path: &Path) -> &mut Partition {
        let LogDir { path: log_dir, all_partitions: partitions, .. } =
            &mut self.inventory.log_dirs[dir];
        let key = (dir, path.file_name().unwrap_or_default().into());
        let index = *self.partitions.entry(key).or_insert_with(|| {
            let name = PartitionName::of_directory(path);
            partitions.push(Partition::new(&self.store, path, log_dir, name));
            partitions.len() - 1
        });
        &mut partitions[index]
    }

    /// The index of the log dir at `path`, which is added if it is new. If it has a broker's root files,
    /// all its partitions are added too.
    fn log_dir(&mut self, path: &Path) -> usize {
        let next = self.inventory.log_dirs.len();
        let dir = *self.log_dirs.entry(self.resolve(path)).or_insert(next);
        if dir != next {
            return dir;
        }
        // A parent that cannot be listed only means less evidence.
        let mut listing = Listing::read(&self.store, path).unwrap_or_default();
        let lock = listing.files.iter().find(|file| file.file_name() == LOCK).cloned();
        listing.files.retain(|file| file.name.belongs_in_root());
        if !listing.has_root_files() {
            listing = Listing::default();
        }
        let caches = listing.directories.extract_if(.., |it| it.ends_with(REMOTE_INDEX_CACHE));
        let has_remote_index_cache = caches.count() > 0;
        let partitions: Vec<_> = listing
            .directories
            .extract_if(.., |directory| PartitionName::of_directory(directory).is_some())
            .collect();
        let empty = LogDir::new(&self.store, path);
        self.inventory.log_dirs.push(LogDir { lock, listing, has_remote_index_cache, ..empty });
        for partition in partitions {
            self.partition(dir, &partition);
        }
        dir
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        self.store.resolve(path).unwrap_or_else(|_| path.to_owned())
    }
}
