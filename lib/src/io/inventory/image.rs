//! A disk as a source, with no knowledge of its file system.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use super::file::KafkaFile;
use super::sniff;
use crate::base::Error;
use crate::format::{FileKind, FileName, FileState};
use crate::io::platform::devices;
use crate::io::store::{DiskStore, FileNode, Store};

/// The raw image of a disk or of a partition, or a block device. It is only ever read.
#[derive(Clone, Debug)]
pub struct DiskImage {
    pub(crate) file: KafkaFile,
}

impl DiskImage {
    /// Opens the file or device at `path`. [`InventoryOptions`](crate::InventoryOptions) has more
    /// to say about how it is read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        DiskImage::in_store(Arc::new(DiskStore::default()), path.as_ref())
    }

    /// Whether `path` is a device, or a file that is neither Kafka's nor an archive.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        let path = path.as_ref();
        let is_kafkas = path.file_name().and_then(|name| FileName::parse(name.to_str()?)).is_some();
        let is_archive =
            || DiskImage::open(path).and_then(|it| sniff::is_archive(&it.file)).unwrap_or(false);
        path.metadata().is_ok_and(|it| {
            devices::is_block_device(&it) || (it.is_file() && !is_kafkas && !is_archive())
        })
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.file.size()
    }

    pub(crate) fn in_store(store: Arc<dyn Store>, path: &Path) -> Result<Self, Error> {
        let failed = |cause| Error::io(path, cause);
        let metadata = path.metadata().map_err(failed)?;
        if !metadata.is_file() && !devices::is_block_device(&metadata) {
            return Err(Error::not_kafka(path, "neither a regular file nor a block device"));
        }
        // The metadata of a device has no size.
        let len =
            File::open(path).and_then(|mut file| file.seek(SeekFrom::End(0))).map_err(failed)?;
        let name = FileName { kind: FileKind::Log, state: FileState::Copy, offset: None };
        let node = Ok(FileNode::File { len, owner: None });
        Ok(DiskImage { file: KafkaFile::new(&store, path.to_owned(), name, node) })
    }
}
