//! The file system as a store, with files mapped into memory.

#![allow(unsafe_code)]

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use super::{Disk, Node, Source, Store};
use crate::base::Position;

/// The private field makes the unsafe constructor the only way to have one.
#[derive(Debug)]
pub(crate) struct MappedDisk(Disk);

impl MappedDisk {
    /// # Safety
    ///
    /// No file opened through this store may change or shrink while it is open.
    pub(crate) unsafe fn new() -> Self {
        MappedDisk(Disk)
    }
}

impl Store for MappedDisk {
    fn list(&self, directory: &Path) -> io::Result<Vec<(OsString, io::Result<Node>)>> {
        self.0.list(directory)
    }

    fn stat(&self, path: &Path) -> io::Result<Node> {
        self.0.stat(path)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.0.resolve(path)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        let file = File::open(path)?;
        // SAFETY: whoever called `new` promised that the file stays as it is.
        Ok(match unsafe { Mmap::map(&file) } {
            Ok(map) => Box::new(MappedFile { file, map }),
            // Some file systems cannot map, and reads give the same results.
            Err(_) => Box::new(file),
        })
    }
}

struct MappedFile {
    file: File,
    map: Mmap,
}

impl Source for MappedFile {
    fn read_at(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        self.file.read_at(buffer, position)
    }

    fn skip_hole(&self, position: Position) -> Position {
        self.file.skip_hole(position)
    }

    fn is_locked(&self) -> bool {
        self.file.is_locked()
    }

    fn in_memory(&self) -> Option<&[u8]> {
        Some(&self.map)
    }
}
