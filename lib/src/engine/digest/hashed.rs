//! Hashes batches on the worker threads, and joins those that will fall into one range.

use super::{NO_EPOCH, digest, ends_a_range};
use crate::base::{Offset, Position};
use crate::format::Batch;
use crate::io::SoundBatches;

/// A batch whose checksum holds, or a row of them: batches of one leader epoch and one range, whose
/// offsets rise.
#[derive(Clone, Copy)]
pub(super) struct Hashed {
    pub(super) first: Offset,
    pub(super) last: Offset,
    pub(super) digest: u64,
    /// The data records.
    pub(super) records: u64,
    /// Where the first batch lies, and its size.
    pub(super) position: Position,
    pub(super) size: u32,
    pub(super) batches: u32,
    pub(super) epoch: i32,
    /// A compressed legacy message, which states only its last offset.
    pub(super) is_wrapper: bool,
    pub(super) is_cleaned: bool,
    pub(super) ends_range: bool,
}

impl Hashed {
    #[inline(always)]
    pub(super) fn of(batch: &Batch<'_>) -> Self {
        let (last, size) = (batch.last_offset(), batch.as_bytes().len() as u32);
        Hashed {
            first: batch.head().known_first_offset(),
            last,
            digest: digest(batch),
            records: batch.data_records(),
            position: batch.position(),
            size,
            batches: 1,
            epoch: batch.leader_epoch().unwrap_or(NO_EPOCH),
            is_wrapper: batch.base_offset().is_none(),
            is_cleaned: batch.is_cleaned(),
            ends_range: ends_a_range(last, size.into()),
        }
    }

    #[inline(always)]
    fn goes_on_with(&self, next: &Hashed) -> bool {
        let rises = self.first <= self.last && self.last < next.first && next.first <= next.last;
        rises
            && self.epoch == next.epoch
            && !(self.ends_range || self.is_wrapper || next.is_wrapper)
    }

    #[inline(always)]
    fn extend(&mut self, next: &Hashed) {
        self.last = next.last;
        self.digest = self.digest.wrapping_add(next.digest);
        self.records += next.records;
        self.batches += 1;
        self.is_cleaned |= next.is_cleaned;
        self.ends_range = next.ends_range;
    }
}

/// Neighbouring batches, both one by one and as rows.
#[derive(Default)]
pub(crate) struct HashedChunk {
    batches: Vec<Hashed>,
    rows: Vec<Hashed>,
}

impl HashedChunk {
    pub(super) fn push(&mut self, batch: &Batch<'_>) {
        self.batches.push(Hashed::of(batch));
        self.join_from(self.batches.len() - 1);
    }

    pub(super) fn push_sound(&mut self, batches: SoundBatches<'_>) {
        let first = self.batches.len();
        self.batches.extend(batches.map(|batch| Hashed::of(&batch)));
        self.join_from(first);
    }

    fn join_from(&mut self, first: usize) {
        for hashed in &self.batches[first..] {
            match self.rows.last_mut() {
                Some(row) if row.goes_on_with(hashed) => row.extend(hashed),
                _ => self.rows.push(*hashed),
            }
        }
    }

    /// Each row, with its batches.
    pub(super) fn rows(&self) -> impl Iterator<Item = (&Hashed, &[Hashed])> {
        self.rows.iter().scan(0, |taken, row| {
            let first = std::mem::replace(taken, *taken + row.batches as usize);
            Some((row, &self.batches[first..*taken]))
        })
    }

    /// How often the leader epoch goes back.
    pub(super) fn falling_epochs(&self) -> usize {
        self.rows.windows(2).filter(|pair| pair[1].epoch < pair[0].epoch).count()
    }
}
