//! A file of kfsck's own, such as a manifest, which can lie wherever Kafka's files can.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use super::store::{DiskStore, FileNode, ReadAt, Store, is_url};
use crate::base::Position;

pub(crate) fn is_regular(path: &Path) -> bool {
    matches!(store().stat(path), Ok(FileNode::File { .. }))
}

/// On disk it may be a pipe.
pub(crate) fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    match is_url(path) {
        true => Ok(Box::new(FrontToBack(store().open(path)?, 0))),
        false => Ok(Box::new(std::fs::File::open(path)?)),
    }
}

fn store() -> Arc<dyn Store> {
    let store = Arc::new(DiskStore::default());
    #[cfg(feature = "object-store")]
    let store = Arc::new(super::store::ObjectStores::new(store));
    store
}

struct FrontToBack(Box<dyn ReadAt>, Position);

impl Read for FrontToBack {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read_at(buffer, self.1)?;
        self.1 += read as u64;
        Ok(read)
    }
}
