//! Files mapped into memory.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use memmap2::Mmap;

use super::ReadAt;
use crate::base::Position;

/// The private field makes the unsafe constructor the only way to have one.
#[derive(Debug)]
pub(super) struct Mapper(());

impl Mapper {
    /// # Safety
    ///
    /// No file given to it may change or shrink while it is open.
    pub(super) unsafe fn new() -> Self {
        Mapper(())
    }

    pub(super) fn map(&self, file: File) -> Box<dyn ReadAt> {
        // SAFETY: whoever called `new` promised that the file stays as it is.
        match unsafe { Mmap::map(&file) } {
            Ok(map) => Box::new(MappedFile { file, map }),
            // Some file systems cannot map, and reads give the same results.
            Err(_) => Box::new(file),
        }
    }
}

struct MappedFile {
    file: File,
    map: Mmap,
}

impl ReadAt for MappedFile {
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
