use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::KafkaFile;
use super::listing::{Listing, Scope};
use super::log_dir::LogDir;
use super::options::InventoryOptions;
use super::partition::Partition;
use super::shard::Shard;
use crate::base::{Error, Limits};
use crate::format::PartitionName;
use crate::io::store::TempSpace;
use crate::io::store::spliced::Spliced;

/// Everything of Kafka's under some paths.
///
/// A path is one file, a partition directory, a log dir, or a folder with any of these at any
/// depth. A file or a partition named alone brings its siblings and its parent's checkpoints along,
/// as evidence. With the `archive` feature, a tar archive counts as a folder.
///
/// With `analysis`, the uploads in a bucket of tiered storage become part of their partitions' logs.
/// With `object-store`, a path can be an `s3://`, `gs://` or `az://` URL. Reading one blocks, so an
/// async program does it on a thread that may, and it pays to have more threads than cores.
#[derive(Debug, Default)]
pub struct Inventory {
    pub(super) log_dirs: Vec<LogDir>,
    /// The directories of tiered storage that hold topics. They have partitions, and no files.
    pub(crate) buckets: Vec<LogDir>,
    /// Files in plain folders that are not Kafka's.
    pub(crate) foreign: Vec<PathBuf>,
    /// Every directory at or under the paths, with its links resolved.
    pub(super) walked: Vec<PathBuf>,
    pub(super) unreadable: Vec<Error>,
    pub(crate) limits: Limits,
    /// What [`select_by_name`](Self::select_by_name) was given.
    pub(super) name_filters: Vec<NameFilter>,
    /// What [`select_shard`](Self::select_shard) was given.
    pub(super) shards: Vec<Shard>,
    pub(crate) temp_space: TempSpace,
    pub(super) archives: Vec<PathBuf>,
}

/// Tells by its topic and number whether a partition was asked for.
pub(super) struct NameFilter(Box<Keeps>);

type Keeps = dyn Fn(&str, i32) -> bool + Send + Sync;

impl std::fmt::Debug for NameFilter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NameFilter").finish_non_exhaustive()
    }
}

impl Inventory {
    /// Looks under `paths`. It fails when one of them is missing or holds nothing of Kafka's.
    ///
    /// [`InventoryOptions`] has more to say about how files are read.
    pub fn open<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Result<Self, Error> {
        InventoryOptions::new().open(paths)
    }

    /// The archives that the paths led into. The path of a member is its archive's path, followed
    /// by its name.
    #[cfg(feature = "archive")]
    pub fn archives(&self) -> impl Iterator<Item = &Path> {
        self.archives.iter().map(PathBuf::as_path)
    }

    /// The log dirs, in the order of the paths and then by name.
    pub fn log_dirs(&self) -> &[LogDir] {
        &self.log_dirs
    }

    /// The partitions that were asked for, in all log dirs.
    pub fn partitions(&self) -> impl Iterator<Item = &Partition> {
        self.log_dirs.iter().flat_map(LogDir::partitions)
    }

    /// The partitions in buckets of tiered storage that were asked for. They have no files of their
    /// own: the analyses and a `PartitionCursor` read their uploads.
    pub fn remote_partitions(&self) -> impl Iterator<Item = &Partition> {
        self.buckets.iter().flat_map(LogDir::partitions)
    }

    /// The size of all objects of those partitions.
    #[cfg(feature = "analysis")]
    pub fn remote_bytes(&self) -> u64 {
        let remote = self.remote_partitions().filter_map(|partition| partition.remote.as_ref());
        remote.flat_map(|it| &it.uploads).map(crate::io::tier::Upload::stored_bytes).sum()
    }

    /// The log dirs, and then the buckets.
    pub(crate) fn all_dirs(&self) -> impl Iterator<Item = &LogDir> {
        self.log_dirs.iter().chain(&self.buckets)
    }

    /// An inventory of `dir` alone, which is read like this one.
    pub(crate) fn only(&self, dir: LogDir) -> Self {
        let (limits, temp_space) = (self.limits.clone(), self.temp_space.clone());
        Inventory { log_dirs: vec![dir], limits, temp_space, ..Inventory::default() }
    }

    /// An inventory of a made-up folder at `path`, whose partition directories hold the given files.
    pub(crate) fn assembled(
        path: &Path,
        partitions: impl Iterator<Item = (PartitionName, Vec<KafkaFile>)>,
        limits: &Limits,
    ) -> Self {
        let store = Arc::new(Spliced::new(std::iter::empty(), limits)) as _;
        let mut dir = LogDir::new(&store, path);
        for (name, files) in partitions {
            let empty = Partition::new(&store, &path.join(name.plain()), path, Some(name));
            let assembled = Some(Arc::new(Listing::of(files)));
            dir.all_partitions.push(Partition { assembled, scope: Scope::Everything, ..empty });
        }
        Inventory { log_dirs: vec![dir], limits: limits.clone(), ..Inventory::default() }
    }

    /// Narrows the analyses to the partitions that `keep` accepts. The rest still serve as context.
    pub fn select(&mut self, mut keep: impl FnMut(&Partition) -> bool) {
        let dirs = self.log_dirs.iter_mut().chain(&mut self.buckets);
        for partition in dirs.flat_map(|dir| &mut dir.all_partitions) {
            if !partition.scope.is_nothing() && !keep(partition) {
                partition.scope = Scope::NOTHING;
            }
        }
        self.announce_visits();
    }

    /// Like [`select`](Self::select), by topic and partition number. This filter also decides which of the
    /// partitions whose directory is gone are reported.
    pub fn select_by_name(&mut self, keep: impl Fn(&str, i32) -> bool + Send + Sync + 'static) {
        self.select(|it| it.name.as_ref().is_some_and(|name| keep(&name.topic, name.number)));
        self.name_filters.push(NameFilter(Box::new(keep)));
    }

    /// Whether this partition would be among those asked for, if it had a directory.
    pub(crate) fn selects(&self, topic: &str, number: i32) -> bool {
        self.name_filters.iter().all(|keep| keep.0(topic, number))
    }

    /// Whether this partition would be in the selected shard, if it had a directory.
    pub(crate) fn is_in_shard(&self, topic: &str, number: i32) -> bool {
        self.shards.iter().all(|shard| shard.holds(topic, number))
    }

    /// Narrows the analyses to one shard of the partitions, which may be empty.
    ///
    /// Whatever belongs to no named partition is left to the first shard, so that all shards
    /// together report each finding once.
    pub fn select_shard(&mut self, shard: Shard) {
        self.select(|partition| match &partition.name {
            Some(name) => shard.holds(&name.topic, name.number),
            None => shard.is_first(),
        });
        self.shards.push(shard);
        if !shard.is_first() {
            for dir in &mut self.log_dirs {
                dir.is_whole_in_first_shard |= dir.scope.is_everything();
                dir.scope = Scope::NOTHING;
            }
            self.foreign.clear();
            self.unreadable.clear();
        }
    }

    pub(super) fn announce_visits(&self) {
        let all = || self.partitions().chain(self.remote_partitions());
        if let Some(first) = all().next() {
            first.store.expect_visits(&all().map(Partition::path).collect::<Vec<_>>());
        }
    }

    /// Whether more than one log dir holds a live copy of some partition that was asked for.
    pub fn holds_replicas(&self) -> bool {
        let mut seen = HashSet::new();
        let mut live = self.partitions().filter_map(Partition::live_name);
        live.any(|name| !seen.insert((&name.topic, name.number)))
    }

    /// The files that were among the paths themselves, each with its partition if it has one.
    pub fn named_files(&self) -> Result<Vec<(KafkaFile, Option<&Partition>)>, Error> {
        let mut named = Vec::new();
        for dir in &self.log_dirs {
            let in_root = dir.files().iter().filter(|file| dir.scope.names(file.path()));
            named.extend(in_root.map(|file| (file.clone(), None)));
            for partition in dir.partitions().filter(|partition| !partition.scope.is_everything()) {
                let files = partition.files()?.into_iter();
                let files = files.filter(|file| partition.scope.names(file.path()));
                named.extend(files.map(|file| (file, Some(partition))));
            }
        }
        Ok(named)
    }

    /// The folders that could not be looked into, and the archives that are cut or corrupt.
    pub fn unreadable(&self) -> &[Error] {
        &self.unreadable
    }
}
