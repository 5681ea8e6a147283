//! Finds the batches, checkpoints and producer snapshots on a disk, by their bytes alone.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use super::disk::{Disk, PAGE, Pages};
use super::run::{Run, Source};
use super::snapshots::{Remembered, Snapshots};
use crate::base::{Error, Offset, Position, Timestamp, array_at};
use crate::engine::run::{Pipeline, Resources};
use crate::format::{
    Batch, HEADER_BYTES, Head, MAGIC_AT, OffsetCheckpoint, PartitionName, Version, frame,
};
use crate::io::SECTOR;
use crate::io::store::all_zero;

const CHUNK: u64 = 1 << 20;
/// How many zeros a batch may end in: one after a record without headers, a few after a compressed stream.
pub(super) const USUAL_ZEROS: usize = 8;
/// How many bytes a chunk may spend on checksums that fail. Further headers are left to `rejoin`.
const CREDIT: u64 = 4 * CHUNK;
/// How many producer snapshots are kept. Each takes up to 3 KiB.
const MAX_SNAPSHOTS: usize = 20_000;
/// No real offset is higher: a million records a second would take two thousand years to get there.
const MAX_OFFSET: Offset = 1 << 56;

/// The highest offset that a checkpoint has given each partition.
pub(super) type Rows = HashMap<PartitionName, Offset>;

#[derive(Default)]
pub(super) struct Carved {
    /// The runs, in the order of their positions.
    pub(super) runs: Vec<Run>,
    /// The position and base offset of each header that is not followed by its whole batch.
    pub(super) stubs: Vec<(Position, Offset)>,
    /// How many more stubs were found than the limit lets `stubs` hold.
    pub(super) surplus_stubs: u64,
    /// Where bytes give way to the zeros that fill up a block, as at the end of a file.
    pub(super) file_ends: Vec<Position>,
    pub(super) rows: Rows,
    pub(super) snapshots: Snapshots,
    pub(super) unreadable_bytes: u64,
}

pub(super) fn carve(
    source: &Arc<Source>,
    disk: &Disk,
    resources: &Resources,
) -> Result<Carved, Error> {
    let work = |pages: &mut [Pages; 2], start: Position| {
        let bytes = start..(start + CHUNK).min(disk.size);
        let carved = if disk.is_a_hole(&bytes) {
            Carved::default()
        } else {
            Chunk::carve(source, disk, &bytes, pages)
        };
        resources.progress.advance(bytes.end - bytes.start);
        carved
    };
    let pipeline = Pipeline {
        threads: resources.thread_count(),
        bundle_weight: 8 * CHUNK,
        new_scratch: Default::default,
        work,
    };
    let (mut all, limit) = (Carved::default(), source.file.limits().members);
    let jobs = (0..disk.size).step_by(CHUNK as usize).map(|start| (start, CHUNK));
    let _ = pipeline.run(jobs, |_, carved| {
        all.append(carved, limit);
        match all.runs.len() > limit || resources.progress.is_cancelled() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    let reason = "its batches lie in more pieces than `Limits::max_members` allows";
    if all.runs.len() > limit { Err(Error::refused(source.file.path(), reason)) } else { Ok(all) }
}

impl Carved {
    /// Adds the next chunk's finds. If that chunk begins inside a batch, what it found there is dropped.
    fn append(&mut self, mut next: Carved, limit: usize) {
        let covered = self.runs.last().map_or(0, |run| run.end() - USUAL_ZEROS as u64);
        for run in next.runs.into_iter().filter(|run| run.start() >= covered) {
            if !self.runs.last_mut().is_some_and(|last| last.absorb(run.start(), &run.outline)) {
                self.runs.push(run);
            }
        }
        next.stubs.retain(|&(position, _)| position >= covered);
        let room = limit.saturating_sub(self.stubs.len());
        self.surplus_stubs += next.stubs.len().saturating_sub(room) as u64;
        self.stubs.extend(next.stubs.into_iter().take(room));
        let room = limit.saturating_sub(self.file_ends.len());
        self.file_ends.extend(next.file_ends.into_iter().take(room));
        if self.snapshots.len() < MAX_SNAPSHOTS {
            self.snapshots.extend(next.snapshots);
        }
        if self.rows.len() < limit {
            add_rows(&mut self.rows, next.rows);
        }
        self.unreadable_bytes += next.unreadable_bytes;
    }
}

pub(super) fn add_rows(rows: &mut Rows, more: impl IntoIterator<Item = (PartitionName, Offset)>) {
    for (name, offset) in more {
        let highest = rows.entry(name).or_insert(offset);
        *highest = offset.max(*highest);
    }
}

/// The size of the batch that `bytes` begin with, if a broker can have written that header.
#[inline]
pub(super) fn claimed_size(bytes: &[u8], source: &Source) -> Option<usize> {
    let head = Head::new(bytes).filter(|head| head.version == Version::V2)?;
    let is_likely =
        head.is_plausible() && head.known_first_offset() < MAX_OFFSET && head.stored_crc() != 0;
    let size = head.size().filter(|&size| is_likely && size <= source.file.limits().batch_bytes)?;
    // The journal of XFS is full of bytes that only this test tells from a header.
    (!head.is_falsely_empty(size)).then_some(size)
}

/// Some bytes of the disk, with a page of margin on either side.
struct Chunk<'c> {
    source: &'c Arc<Source>,
    disk: &'c Disk,
    bytes: &'c [u8],
    /// The position of `bytes`.
    base: Position,
    /// The part of `bytes` in which what is found must begin.
    own: Range<usize>,
}

impl Chunk<'_> {
    fn carve(
        source: &Arc<Source>,
        disk: &Disk,
        own: &Range<Position>,
        [pages, spare]: &mut [Pages; 2],
    ) -> Carved {
        let base = own.start.saturating_sub(PAGE);
        let bytes = pages.take((own.end + PAGE - base) as usize);
        let unreadable =
            disk.read(bytes, base).into_iter().filter(|page| own.contains(&page.start));
        let unreadable_bytes = unreadable.map(|page| page.end - page.start).sum();
        let own = (own.start - base) as usize..(own.end - base) as usize;
        let chunk = Chunk { source, disk, bytes, base, own };
        let mut carved =
            Carved { unreadable_bytes, rows: chunk.checkpoints(), ..Carved::default() };
        chunk.find_batches(&mut carved, spare);
        carved.snapshots = chunk.snapshots();
        carved.file_ends = chunk.file_ends(&carved.runs);
        carved
    }

    fn find_batches(&self, carved: &mut Carved, spare: &mut Pages) {
        let (mut from, mut credits) = (self.own.start, [CREDIT; 2]);
        while let Some((at, size)) = self.next_header(from) {
            let position = self.base + at as u64;
            let is_first = carved.runs.last().is_none_or(|run| run.end() != position);
            let is_usual = has_usual_times(&self.bytes[at..]);
            let credit = &mut credits[usize::from(is_usual)];
            let is_affordable = *credit > if is_usual || !is_first { 0 } else { size as u64 };
            let is_worth_a_try = is_affordable && position + size as u64 <= self.disk.size;
            let batch = is_worth_a_try.then(|| self.batch_at(at, size, spare)).flatten();
            match batch {
                Some(_) if is_first && self.begins_in_padding(at) => from = at + size,
                Some(batch) => {
                    Run::add_to(&mut carved.runs, self.source, &batch);
                    from = self.next_start(at + size);
                }
                None => {
                    *credit = credit.saturating_sub(if is_worth_a_try { size as u64 } else { 0 });
                    carved.stubs.extend(
                        is_usual.then(|| (position, i64::from_be_bytes(array_at(self.bytes, at)))),
                    );
                    from = at + 1;
                }
            }
        }
    }

    #[inline]
    fn next_header(&self, from: usize) -> Option<(usize, usize)> {
        let header =
            |at: usize| Some((at, claimed_size(&self.bytes[at..at + HEADER_BYTES], self.source)?));
        let magics =
            self.bytes.get(from + MAGIC_AT..self.own.end + MAGIC_AT).filter(|it| !it.is_empty())?;
        let others = || {
            let candidates =
                memchr::memchr_iter(Version::V2 as u8, magics).map(|skipped| from + skipped);
            candidates.filter(|at| self.bytes[at + frame::ATTRIBUTES_AT] == 0).find_map(header)
        };
        header(from).or_else(others)
    }

    #[inline]
    fn batch_at<'b>(&'b self, at: usize, size: usize, spare: &'b mut Pages) -> Option<Batch<'b>> {
        let position = self.base + at as u64;
        let bytes = self.bytes.get(at..at + size).unwrap_or_else(|| {
            let lead = position % PAGE;
            let bytes = spare.take(lead as usize + size);
            self.disk.read(bytes, position - lead);
            &bytes[lead as usize..]
        });
        Batch::framed(bytes, Version::V2, position).filter(Batch::passes_checksum)
    }

    /// Whether the base offset of the batch at `at` lies in the zeros that end another file. The checksum
    /// omits that field, so only the batch before can tell the true offset.
    fn begins_in_padding(&self, at: usize) -> bool {
        let boundary = at.next_multiple_of(SECTOR as usize);
        (3..frame::PREFIX_BYTES).contains(&(boundary - at))
            && self.bytes[boundary - 16..boundary] == [0; 16]
    }

    /// Where to search on after a batch that ends at `end`. If it ends in a few zeros past a sector
    /// boundary, at that boundary: the zeros may begin another header, and the batch's own lie elsewhere.
    #[inline]
    fn next_start(&self, end: usize) -> usize {
        let boundary = end - end % SECTOR as usize;
        let has_borrowed =
            end - boundary < USUAL_ZEROS && self.bytes.get(boundary..end).is_some_and(all_zero);
        if has_borrowed { boundary } else { end }
    }

    /// Where the zeros begin in each sector that ends in some, unless one of `runs` is there.
    fn file_ends(&self, runs: &[Run]) -> Vec<Position> {
        let mut ends = Vec::new();
        for start in self.own.clone().step_by(SECTOR as usize) {
            // A few zeros at the end of the sector before are not enough to count there.
            let from = start.saturating_sub(USUAL_ZEROS);
            let bytes = &self.bytes[from..start + SECTOR as usize];
            if !bytes.ends_with(&[0; USUAL_ZEROS]) || all_zero(bytes) {
                continue;
            }
            let zeros = bytes.iter().rev().take_while(|&&byte| byte == 0).count();
            let end = self.base + (from + bytes.len() - zeros) as u64;
            let run = runs.get(runs.partition_point(|run| run.end() < end));
            if run.is_none_or(|run| run.start() >= end) {
                ends.push(end);
            }
        }
        ends
    }

    fn snapshots(&self) -> Snapshots {
        let sectors = self.own.clone().step_by(SECTOR as usize);
        sectors.filter_map(|at| Remembered::all_in(&self.bytes[at..])).collect()
    }

    /// The rows of the offset checkpoints in this chunk. A broker rewrites those files every few seconds,
    /// so old versions lie all over its disk.
    fn checkpoints(&self) -> Rows {
        let (mut rows, mut at) = (Rows::new(), self.own.start);
        while at < self.own.end {
            let rest = &self.bytes[at..];
            let text_len = || memchr::memchr(0, rest).unwrap_or(rest.len());
            let len = if rest.starts_with(b"0\n") { text_len() } else { 1 };
            if len > 1
                && let Ok(checkpoint) = OffsetCheckpoint::parse(&rest[..len])
            {
                let found = checkpoint.entries().iter();
                let found =
                    found.map(|it| (PartitionName::live(it.topic, it.partition), it.offset));
                add_rows(&mut rows, found);
            }
            at += len.next_multiple_of(SECTOR as usize);
        }
        rows
    }
}

/// Whether a header's largest timestamp is realistic. In bytes that only look like a header, it rarely is.
fn has_usual_times(header: &[u8]) -> bool {
    /// From 2001 to 2109.
    const USUAL: Range<Timestamp> = 1_000_000_000_000..1 << 42;
    Head::new(header).is_some_and(|head| USUAL.contains(&head.i64_at(frame::MAX_TIMESTAMP_AT)))
}
