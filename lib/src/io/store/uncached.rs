//! Reads around the page cache, which then holds what it held before.

use std::fs::File;
use std::io;
use std::path::Path;

use super::ReadAt;
use crate::base::Position;
use crate::io::platform::reading;

/// Direct reads must start and end on a block, in the file and in memory.
const BLOCK: usize = 4096;
const LARGEST_READ: usize = 256 << 10;

pub(super) struct Uncached {
    direct: File,
    /// For what is not a read, and for a file system that refuses these direct reads.
    plain: File,
}

impl Uncached {
    /// `plain` is the open file at `path`. It is used as it is where the system has no direct reads.
    pub(super) fn source(path: &Path, plain: File) -> Box<dyn ReadAt> {
        match reading::open_uncached(path) {
            Ok(direct) => Box::new(Uncached { direct, plain }),
            Err(_) => Box::new(plain),
        }
    }

    fn read_directly(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        let lead = (position % BLOCK as u64) as usize;
        if [lead, buffer.as_ptr().addr(), buffer.len()].iter().all(|it| it.is_multiple_of(BLOCK)) {
            return self.direct.read_at(buffer, position);
        }
        let len = (lead + buffer.len()).min(LARGEST_READ).next_multiple_of(BLOCK);
        let mut memory = vec![0; len + BLOCK];
        let skipped = memory.as_ptr().addr().wrapping_neg() % BLOCK;
        let blocks = &mut memory[skipped..][..len];
        let read = self.direct.read_at(blocks, position - lead as u64)?;
        let read = read.saturating_sub(lead).min(buffer.len());
        buffer[..read].copy_from_slice(&blocks[lead..][..read]);
        Ok(read)
    }
}

impl ReadAt for Uncached {
    fn read_at(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        match self.read_directly(buffer, position) {
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
                self.plain.read_at(buffer, position)
            }
            outcome => outcome,
        }
    }

    fn skip_hole(&self, position: Position) -> Position {
        self.plain.skip_hole(position)
    }

    fn is_locked(&self) -> bool {
        self.plain.is_locked()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_reads_as_it_does_through_the_cache() {
        let bytes: Vec<u8> = (0..600_001u32).map(|n| (n % 251) as u8).collect();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &bytes).unwrap();
        let source = Uncached::source(file.path(), File::open(&file).unwrap());
        for start in [0, 1, 4095, 4096, 300_000, 600_000, 600_001, 700_000] {
            for len in [0, 1, 4096, 5000, 400_000] {
                let mut buffer = vec![0; len];
                let read = source.read_fully(&mut buffer, start as u64).unwrap();
                let expected = &bytes[start.min(bytes.len())..(start + len).min(bytes.len())];
                assert!(buffer[..read] == *expected, "{len} bytes at {start}");
            }
        }
    }
}
