use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::KafkaFile;
use super::listing::{Listing, Scope};
use super::partition::Partition;
use crate::format::{FileKind, MetaProperties};
use crate::io::store::Store;

/// A directory that holds partition directories: one of a broker's `log.dirs`, or a part of one.
#[derive(Debug)]
pub struct LogDir {
    pub(crate) store: Arc<dyn Store>,
    pub(super) path: PathBuf,
    /// The file that a running broker keeps locked.
    pub(super) lock: Option<KafkaFile>,
    /// The files in the root, and the subdirectories that are not partitions.
    pub(crate) listing: Listing,
    pub(crate) scope: Scope,
    /// Whether the whole log dir was asked for, but this shard leaves its root files to the first shard.
    pub(crate) is_whole_in_first_shard: bool,
    /// Every partition known, with those that only serve as context.
    pub(crate) all_partitions: Vec<Partition>,
    /// Its place among all log dirs and partitions of the inventory, whatever is selected.
    pub(crate) section: u64,
    /// Whether it has the directory in which tiered storage keeps indexes.
    pub(crate) has_remote_index_cache: bool,
    #[cfg(feature = "analysis")]
    pub(crate) config: Option<Arc<super::configure::NodeConfig>>,
}

impl LogDir {
    /// Whether all of it was asked for, if only by all shards together.
    pub(crate) fn is_whole_in_some_shard(&self) -> bool {
        self.scope.is_everything() || self.is_whole_in_first_shard
    }

    /// It has no files and no partitions yet.
    pub(crate) fn new(store: &Arc<dyn Store>, path: &Path) -> Self {
        LogDir {
            store: Arc::clone(store),
            path: path.to_owned(),
            lock: None,
            listing: Listing::default(),
            scope: Scope::NOTHING,
            is_whole_in_first_shard: false,
            all_partitions: Vec::new(),
            section: 0,
            has_remote_index_cache: false,
            #[cfg(feature = "analysis")]
            config: None,
        }
    }

    /// The directory. It is the parent of a partition directory that was named alone.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Kafka's files in the root, such as the checkpoints and `meta.properties`.
    pub fn files(&self) -> &[KafkaFile] {
        &self.listing.files
    }

    /// Whether a running broker holds the directory's lock now. Asking takes no lock.
    ///
    /// A `.lock` file alone proves nothing, since a crash leaves it behind. A broker on another host
    /// shows only if the file system shares its locks.
    pub fn is_held_by_a_broker(&self) -> bool {
        self.lock.as_ref().is_some_and(|lock| lock.open().is_ok_and(|lock| lock.is_locked()))
    }

    pub(crate) fn meta_properties(&self) -> Option<MetaProperties> {
        MetaProperties::parse(&self.listing.read_live(FileKind::MetaProperties)?).ok()
    }

    /// The partitions that were asked for, by topic and number. In a compressed archive that is too
    /// large for the temporary space, they come in the order in which it holds them.
    pub fn partitions(&self) -> impl Iterator<Item = &Partition> {
        self.all_partitions.iter().filter(|partition| !partition.scope.is_nothing())
    }
}
