//! Holds a stream, or the members of a compressed archive, in a temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use crate::base::Position;
use crate::io::store::{ReadAt, TempSpace, all_zero};

const BLOCK_BYTES: usize = 128 << 10;

impl TempSpace {
    /// The space has four shares: two for the first pass, and one for each of two later loads.
    pub(super) fn share(&self) -> u64 {
        self.bytes / 4
    }

    fn failure(&self, cause: &io::Error) -> io::Error {
        let directory = self.directory.display();
        io::Error::other(format!("cannot write to the temporary directory {directory}: {cause}"))
    }
}

/// Bytes appended to a temporary file. Runs of zeros, as in preallocated indexes, become holes.
#[derive(Debug)]
pub(crate) struct Spool {
    space: TempSpace,
    file: File,
    len: u64,
    occupied: u64,
}

impl Spool {
    pub(super) fn new(space: &TempSpace) -> io::Result<Self> {
        let file = space.new_file().map_err(|cause| space.failure(&cause))?;
        Ok(Spool { space: space.clone(), file, len: 0, occupied: 0 })
    }

    pub(crate) fn of_stream(space: &TempSpace, reader: impl Read) -> io::Result<Self> {
        let mut spool = Spool::new(space)?;
        spool.append(reader, u64::MAX)??;
        Ok(spool)
    }

    pub(super) fn len(&self) -> Position {
        self.len
    }

    /// The length without the holes.
    pub(super) fn occupied(&self) -> u64 {
        self.occupied
    }

    /// Appends up to `limit` bytes. The outer error is the spool's, and the inner one the reader's.
    /// What was read before the reader failed is kept.
    pub(super) fn append(&mut self, reader: impl Read, limit: u64) -> io::Result<io::Result<()>> {
        let mut reader = reader.take(limit);
        let mut block = Vec::with_capacity(limit.min(BLOCK_BYTES as u64) as usize);
        loop {
            block.clear();
            let outcome = reader.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block);
            self.write(&block).map_err(|cause| self.space.failure(&cause))?;
            if outcome.is_err() || block.len() < BLOCK_BYTES {
                return Ok(outcome.map(drop));
            }
        }
    }

    fn write(&mut self, block: &[u8]) -> io::Result<()> {
        if !all_zero(block) {
            self.file.seek(SeekFrom::Start(self.len))?;
            self.file.write_all(block)?;
            self.occupied += block.len() as u64;
        }
        self.len += block.len() as u64;
        Ok(())
    }

    pub(super) fn finish(self) -> io::Result<Arc<dyn ReadAt>> {
        self.file.set_len(self.len).map_err(|cause| self.space.failure(&cause))?;
        Ok(Arc::new(self.file))
    }
}
