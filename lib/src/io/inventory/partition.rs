use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::KafkaFile;
use super::listing::{Listing, Scope};
use super::segment::Segment;
use crate::base::Error;
use crate::format::{PartitionName, PartitionState};
use crate::io::store::Store;

/// A partition directory, or any other directory that holds a partition's files.
///
/// It is listed when asked, so that an inventory of many thousand partitions stays small.
#[derive(Clone, Debug)]
pub struct Partition {
    pub(super) store: Arc<dyn Store>,
    pub(super) path: PathBuf,
    /// The path of the log dir that it belongs to.
    pub(crate) log_dir: PathBuf,
    pub(crate) name: Option<PartitionName>,
    pub(crate) scope: Scope,
    /// Whether it was found inside a folder, not named by itself.
    pub(crate) was_found: bool,
    /// Its place among all log dirs and partitions of the inventory, whatever is selected.
    pub(crate) section: u64,
    /// Its uploads, if the directory is in a bucket.
    #[cfg(feature = "analysis")]
    pub(crate) remote: Option<Arc<crate::io::tier::RemotePartition>>,
    /// The files that it stands for, where those are not what the directory holds.
    pub(crate) assembled: Option<Arc<Listing>>,
}

impl Partition {
    /// The directory. It is empty for a file that was named without one.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The topic, if the directory is named like a partition.
    pub fn topic(&self) -> Option<&str> {
        self.name.as_ref().map(|name| name.topic.as_str())
    }

    /// The partition's number, if the directory is named like a partition.
    pub fn number(&self) -> Option<i32> {
        self.name.as_ref().map(|name| name.number)
    }

    /// Its name, unless it has none or a broker does not serve it.
    pub(crate) fn live_name(&self) -> Option<&PartitionName> {
        self.name.as_ref().filter(|name| name.state == PartitionState::Live)
    }

    pub(crate) fn is_metadata_log(&self) -> bool {
        self.name.as_ref().is_some_and(PartitionName::is_metadata_log)
    }

    /// The same directory, with other files asked for.
    pub(crate) fn with_scope(&self, scope: Scope) -> Partition {
        Partition { scope, ..self.clone() }
    }

    /// The directory that `file` lies in, as one that is not named after a partition.
    pub(crate) fn around(file: &KafkaFile) -> Partition {
        let path = file.path().parent().unwrap_or(Path::new("")).to_owned();
        Partition { was_found: false, ..Partition::new(&file.store, &path, &path, None) }
    }

    /// Nothing of it is asked for yet.
    pub(super) fn new(
        store: &Arc<dyn Store>,
        path: &Path,
        log_dir: &Path,
        name: Option<PartitionName>,
    ) -> Self {
        Partition {
            store: Arc::clone(store),
            path: path.to_owned(),
            log_dir: log_dir.to_owned(),
            name,
            scope: Scope::NOTHING,
            was_found: true,
            section: 0,
            #[cfg(feature = "analysis")]
            remote: None,
            assembled: None,
        }
    }

    /// Whether a broker serves this directory.
    pub fn state(&self) -> PartitionState {
        self.name.as_ref().map_or(PartitionState::Live, |name| name.state)
    }

    /// Whether a broker has renamed it, and will not serve it again.
    pub(crate) fn is_set_aside(&self) -> bool {
        matches!(self.state(), PartitionState::Delete | PartitionState::Stray)
    }

    /// Kafka's files in the directory, leftovers and copies included, by the offset in their names.
    pub fn files(&self) -> Result<Vec<KafkaFile>, Error> {
        Ok(self.list()?.files)
    }

    /// The live segments, by base offset.
    pub fn segments(&self) -> Result<Vec<Segment>, Error> {
        Ok(Segment::live_in(&Listing::read(&self.store, &self.path)?))
    }

    /// Whether its files can be read out of turn at no extra cost. In a compressed archive they cannot.
    pub(crate) fn has_random_access(&self) -> bool {
        self.store.has_random_access(&self.path)
    }

    pub(crate) fn list(&self) -> Result<Listing, Error> {
        if let Some(listing) = &self.assembled {
            return Ok(Listing::clone(listing));
        }
        let mut listing = Listing::read(&self.store, &self.path)?;
        listing.recognise_copies(&self.store, &self.scope);
        Ok(listing)
    }
}
