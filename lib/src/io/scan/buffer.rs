//! The memory that reads land in.

use crate::base::Position;

pub(super) const PAGE: usize = 4096;
/// Large enough to amortise the call, small enough to stay in the processor's cache.
pub(super) const READ_BYTES: usize = 256 << 10;
/// The most memory that a buffer keeps on a restart, after a large batch or damage made it grow.
const RETAINED_BYTES: usize = 8 << 20;

/// A run of a file's bytes, each at the same place in its page of memory as in its page of the file.
///
/// On some processors the kernel copies five times slower when the two are slightly out of step.
#[derive(Default)]
pub(crate) struct Buffer {
    memory: Vec<u8>,
    /// The index in `memory` of its first page boundary, which holds the byte at `start`.
    lead: usize,
    start: Position,
    filled: usize,
}

impl Buffer {
    /// Empties the buffer. Reading goes on at the start of the page that holds `position`.
    pub(super) fn restart(&mut self, position: Position) {
        if self.memory.len() > RETAINED_BYTES {
            *self = Buffer::default();
        }
        self.start = page_start(position);
        self.filled = 0;
    }

    /// The position after the last byte held.
    #[inline]
    pub(super) fn end(&self) -> Position {
        self.start + self.filled as u64
    }

    /// All that is held from `position` on.
    #[inline]
    pub(super) fn from(&self, position: Position) -> &[u8] {
        let skipped = (position - self.start).min(self.filled as u64) as usize;
        &self.memory[self.lead + skipped..self.lead + self.filled]
    }

    /// Room for `len` bytes after the end. Bytes before `keep` may be dropped to make it.
    pub(super) fn room(&mut self, len: usize, keep: Position) -> &mut [u8] {
        let dropped = (page_start(keep.clamp(self.start, self.end())) - self.start) as usize;
        // Bytes are moved only if as many are dropped, so that a long look ahead takes linear time.
        if dropped >= self.filled - dropped {
            self.memory.copy_within(self.lead + dropped..self.lead + self.filled, self.lead);
            self.start += dropped as u64;
            self.filled -= dropped;
        }
        if self.lead + self.filled + len > self.memory.len() {
            self.reallocate(2 * self.filled + len);
        }
        &mut self.memory[self.lead + self.filled..][..len]
    }

    /// Marks `len` bytes of the room as held.
    pub(super) fn advance(&mut self, len: usize) {
        self.filled += len;
    }

    fn reallocate(&mut self, capacity: usize) {
        let mut memory = vec![0; capacity + PAGE];
        let lead = memory.as_ptr().addr().wrapping_neg() % PAGE;
        memory[lead..][..self.filled].copy_from_slice(self.from(self.start));
        self.memory = memory;
        self.lead = lead;
    }
}

fn page_start(position: Position) -> Position {
    position - position % PAGE as u64
}
