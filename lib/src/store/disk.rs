//! The file system as a store, read with positioned reads.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::{Node, Source, Store, platform};
use crate::base::Position;

#[derive(Debug)]
pub(crate) struct Disk;

impl Store for Disk {
    fn list(&self, directory: &Path) -> io::Result<Vec<(OsString, io::Result<Node>)>> {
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

    fn stat(&self, path: &Path) -> io::Result<Node> {
        fs::metadata(path).map(node)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(or_current(path))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        Ok(Box::new(File::open(path)?))
    }
}

/// The parent of a bare file name is the empty path, which the system does not take for `.`.
fn or_current(directory: &Path) -> &Path {
    if directory.as_os_str().is_empty() { Path::new(".") } else { directory }
}

fn node(metadata: Metadata) -> Node {
    if metadata.is_dir() {
        Node::Directory
    } else if metadata.is_file() {
        Node::File { len: metadata.len() }
    } else {
        Node::Special
    }
}

impl Source for File {
    fn read_at(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        platform::read_at(self, buffer, position)
    }

    fn skip_hole(&self, position: Position) -> Position {
        platform::next_data(self, position).unwrap_or(position)
    }

    fn is_locked(&self) -> bool {
        platform::is_locked(self)
    }
}
