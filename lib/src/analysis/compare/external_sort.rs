//! Finds the last record of each key on two sides, for any number of keys in bounded memory.
//!
//! Keys are sorted by hash. What does not fit goes to a temporary file in sorted runs, and comes back
//! one bin of hashes at a time. Without room there, the logs are read again for fewer bins.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use crate::base::Offset;
use crate::io::TempSpace;

const BIN_BITS: u32 = 10;
const ENTRY_BYTES: usize = 32;
/// Fills 16 MiB.
const MAX_HELD: usize = 1 << 19;

/// A record that a copy serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Served {
    pub(super) offset: Offset,
    /// Of a transactional record, else -1.
    pub(super) producer: i64,
    pub(super) is_tombstone: bool,
}

#[derive(Clone, Copy)]
struct KeyEntry {
    /// The key's hash, with the side and the tombstone flag in place of its two lowest bits.
    tag: u128,
    offset: Offset,
    producer: i64,
}

/// Gathers the records whose keys lie in some bins.
pub(super) struct LastRecords<'a> {
    bins: Range<usize>,
    held: Vec<KeyEntry>,
    max_held: usize,
    space: &'a TempSpace,
    spill: Option<Spill>,
}

struct Spill {
    file: File,
    /// For each run, where each bin starts in the file, and where the last one ends.
    runs: Vec<Vec<u64>>,
    len: u64,
}

/// Passes each key's last records to `take`. `read` adds every record, and may be called again.
pub(super) fn for_each_key(
    space: &TempSpace,
    read: impl FnMut(&mut LastRecords<'_>) -> io::Result<()>,
    take: impl FnMut([Option<Served>; 2]),
) {
    holding_at_most(MAX_HELD, space, read, take);
}

fn holding_at_most(
    max_held: usize,
    space: &TempSpace,
    mut read: impl FnMut(&mut LastRecords<'_>) -> io::Result<()>,
    mut take: impl FnMut([Option<Served>; 2]),
) {
    let mut waiting = Vec::from_iter(Some(0..1 << BIN_BITS));
    while let Some(bins) = waiting.pop() {
        // One bin cannot be halved, so it stays in memory.
        let max_held = if bins.len() > 1 { max_held } else { usize::MAX };
        let mut records = LastRecords { bins, held: Vec::new(), max_held, space, spill: None };
        if read(&mut records).and_then(|()| records.deliver(&mut take)).is_err() {
            let Range { start, end } = records.bins;
            waiting.extend([start..start.midpoint(end), start.midpoint(end)..end]);
        }
    }
}

impl LastRecords<'_> {
    /// Fails when there is no room left, in memory or on disk.
    #[inline]
    pub(super) fn add(&mut self, key_hash: u128, side: usize, record: Served) -> io::Result<()> {
        let tag = key_hash & !3 | (side as u128) << 1 | u128::from(record.is_tombstone);
        let entry = KeyEntry { tag, offset: record.offset, producer: record.producer };
        if !self.bins.contains(&entry.bin()) {
            return Ok(());
        }
        if self.held.len() == self.max_held {
            self.keep_the_last();
            if self.held.len() > self.max_held / 2 {
                self.spill()?;
            }
        }
        self.held.push(entry);
        Ok(())
    }

    fn keep_the_last(&mut self) {
        self.held.sort_unstable_by_key(|one| (one.key_and_side(), Reverse(one.offset)));
        self.held.dedup_by_key(|one| one.key_and_side());
    }

    /// Moves what is held, which must be sorted, to the temporary file.
    fn spill(&mut self) -> io::Result<()> {
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill { file: self.space.new_file()?, runs: Vec::new(), len: 0 }),
        };
        let position = |index: usize| spill.len + (index * ENTRY_BYTES) as u64;
        let end = position(self.held.len());
        if end > self.space.bytes {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        let start_of = |bin| position(self.held.partition_point(|one| one.bin() < bin));
        let starts = (0..=1 << BIN_BITS).map(start_of).collect();
        spill.runs.push(starts);
        spill.len = end;
        let mut out = BufWriter::with_capacity(1 << 16, &spill.file);
        self.held.drain(..).try_for_each(|one| out.write_all(one.to_words().as_flattened()))?;
        out.flush()
    }

    /// Passes each key's last records to `take`. After a failure, `bins` are those not yet delivered.
    fn deliver(&mut self, take: &mut impl FnMut([Option<Served>; 2])) -> io::Result<()> {
        if self.spill.is_some() {
            self.keep_the_last();
            self.spill()?;
            while let Some(spill) = self.spill.as_mut()
                && !self.bins.is_empty()
            {
                spill.load(self.bins.start, &mut self.held)?;
                self.deliver_held(take);
                self.bins.start += 1;
            }
        }
        self.deliver_held(take);
        Ok(())
    }

    fn deliver_held(&mut self, take: &mut impl FnMut([Option<Served>; 2])) {
        self.keep_the_last();
        for of_one_key in self.held.chunk_by(|a, b| a.tag >> 2 == b.tag >> 2) {
            let mut last = [None; 2];
            for &KeyEntry { tag, offset, producer } in of_one_key {
                let record = Served { offset, producer, is_tombstone: tag & 1 == 1 };
                last[(tag >> 1 & 1) as usize] = Some(record);
            }
            take(last);
        }
        self.held.clear();
    }
}

impl Spill {
    fn load(&mut self, bin: usize, into: &mut Vec<KeyEntry>) -> io::Result<()> {
        for starts in &self.runs {
            let mut bytes = vec![0; (starts[bin + 1] - starts[bin]) as usize];
            self.file.seek(SeekFrom::Start(starts[bin]))?;
            self.file.read_exact(&mut bytes)?;
            into.extend(bytes.as_chunks().0.as_chunks().0.iter().map(KeyEntry::from_words));
        }
        Ok(())
    }
}

impl KeyEntry {
    fn bin(&self) -> usize {
        (self.tag >> (u128::BITS - BIN_BITS)) as usize
    }

    fn key_and_side(&self) -> u128 {
        self.tag >> 1
    }

    fn to_words(self) -> [[u8; 8]; 4] {
        [(self.tag >> 64) as i64, self.tag as i64, self.offset, self.producer].map(i64::to_ne_bytes)
    }

    fn from_words(words: &[[u8; 8]; 4]) -> Self {
        let [high, low, offset, producer] = words.map(i64::from_ne_bytes);
        KeyEntry { tag: (high as u128) << 64 | u128::from(low as u64), offset, producer }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use twox_hash::XxHash3_128;

    use super::*;

    /// Holds the result against a plain map, and returns how often the records were read.
    fn readings_with(space: &TempSpace) -> usize {
        let mut rng = kfsck_testdata::Rng::new(1);
        let records = Vec::from_iter((0..5000).map(|offset| {
            let record = Served { offset, producer: offset % 7 - 1, is_tombstone: offset % 3 == 0 };
            (XxHash3_128::oneshot(&rng.below(1500).to_le_bytes()), rng.below(2), record)
        }));
        let mut by_key = BTreeMap::<_, [Option<Served>; 2]>::new();
        for &(key, side, record) in &records {
            by_key.entry(key).or_default()[side] = Some(record);
        }

        let (mut readings, mut found) = (0, Vec::new());
        let read = |last: &mut LastRecords<'_>| {
            readings += 1;
            records.iter().try_for_each(|&(key, side, record)| last.add(key, side, record))
        };
        holding_at_most(256, space, read, |last| found.push(last));
        let mut expected = Vec::from_iter(by_key.into_values());
        for list in [&mut found, &mut expected] {
            list.sort_by_key(|last| last.map(|last| last.map(|last| last.offset)));
        }
        assert_eq!(found, expected);
        readings
    }

    #[test]
    fn with_temporary_space_the_logs_are_read_once() {
        assert_eq!(readings_with(&TempSpace::default()), 1);
    }

    #[test]
    fn with_little_or_none_they_are_read_again() {
        let little = readings_with(&TempSpace { bytes: 100_000, ..TempSpace::default() });
        let none = readings_with(&TempSpace { directory: "missing".into(), bytes: u64::MAX });
        assert!(1 < little && little < none, "{little} and {none}");
    }
}
