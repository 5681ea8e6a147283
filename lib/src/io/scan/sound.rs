//! Sound v2 batches that lie side by side in memory.
//!
//! A producer without linger writes millions of short ones into a segment. A processor works on
//! several of them at once only in a small loop, so each step goes over many before the next begins.

use crate::base::{Crc, Offset, Position};
use crate::format::{Batch, Head, MAGIC_AT, Version};

/// How many bytes are verified in one go. So many stay in the fastest cache until the next step.
const VERIFIED_AT_ONCE: usize = 8 << 10;

/// How many bytes at the start of `held` are v2 batches whose checksums hold, to about `VERIFIED_AT_ONCE`.
#[inline(never)]
pub(super) fn verified_bytes(held: &[u8], max_batch_bytes: usize) -> usize {
    let mut verified = 0;
    while verified < VERIFIED_AT_ONCE
        && let Some(size) = sound_size(&held[verified..], max_batch_bytes)
    {
        verified += size;
    }
    verified
}

#[inline(always)]
fn sound_size(bytes: &[u8], max_batch_bytes: usize) -> Option<usize> {
    let head = Head::as_version(bytes, Version::V2)?;
    let size = head.size().filter(|&size| size <= max_batch_bytes)?;
    let covered = bytes.get(Version::V2.crc_field().end..size)?;
    (bytes[MAGIC_AT] == Version::V2 as u8 && head.stored_crc() == Crc::Castagnoli.of(covered))
        .then_some(size)
}

/// An iterator over batches that are verified already.
#[derive(Clone, Copy)]
pub(crate) struct SoundBatches<'a> {
    rest: &'a [u8],
    position: Position,
    /// It yields no batch that begins here or later.
    stop: Position,
    /// The last offset of the last batch that it has yielded.
    last_offset: Option<Offset>,
}

impl<'a> SoundBatches<'a> {
    #[inline(always)]
    pub(super) fn new(verified: &'a [u8], position: Position, stop: Position) -> Self {
        SoundBatches { rest: verified, position, stop, last_offset: None }
    }

    /// The end and the last offset of the last batch that it has yielded.
    #[inline(always)]
    pub(super) fn reached(&self) -> Option<(Position, Offset)> {
        Some((self.position, self.last_offset?))
    }
}

impl<'a> Iterator for SoundBatches<'a> {
    type Item = Batch<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Batch<'a>> {
        if self.position >= self.stop {
            return None;
        }
        let head = Head::as_version(self.rest, Version::V2)?;
        let (bytes, rest) = self.rest.split_at_checked(head.size()?)?;
        let batch = Batch::framed(bytes, Version::V2, self.position)?;
        (self.rest, self.position) = (rest, batch.range().end);
        self.last_offset = Some(batch.last_offset());
        Some(batch)
    }
}
