//! Puts together the batches whose blocks are not adjacent.
//!
//! A batch ends where the one with the next offset begins, or where its file does. That gives its
//! last piece. The pieces between are sought among the blocks nearby that no batch accounts for.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::blocks::{Blocks, Extents, Grid};
use super::carve::{Carved, USUAL_ZEROS, claimed_size};
use super::disk::{Disk, PAGE};
use super::pieces::{BatchExtents, BrokenBatch};
use super::run::{Run, Source, one_extent};
use crate::base::{Offset, Position};
use crate::engine::run::Progress;
use crate::format::{Batch, Decompressor, HEADER_BYTES, Head, Version};
use crate::io::SECTOR;
use crate::io::store::all_zero;

const SECTORS: Grid = Grid { size: SECTOR, phase: 0 };
/// How many batches with the next offsets, and how many ends, are tried for one batch.
const MAX_SUCCESSORS: usize = 1024;
const MAX_TAILS: usize = 32;
/// How many of those ends are tried with a piece in the middle.
const MAX_TAILS_WITH_A_MIDDLE: usize = 3;
/// How many ends of files are tried for a batch that no other follows.
const MAX_FILE_ENDS: usize = 64;
const LEAST_EFFORT: u64 = 1 << 30;
/// What one batch may cost before all others have had their turn. A false header can cost any amount.
const FIRST_EFFORT: u64 = 8 << 20;

#[derive(Debug, Default)]
pub(super) struct Tally {
    /// The joins that were held against a checksum.
    pub(super) candidates: u64,
    /// The headers whose batches were not found.
    pub(super) broken: u64,
    /// The broken headers that were still unresolved when the budget ran out.
    pub(super) untried: u64,
    /// The base offset and the checksum of those, as far as they are known.
    pub(super) untried_headers: Vec<(Offset, u32)>,
}

/// How far the pieces of a batch are sought. Every batch gets each kind of search before any gets the
/// next, so that a few hopeless ones cannot use up the effort.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Search {
    /// Its last piece lies right before the batch with the next offset.
    BeforeTheNext,
    /// Its last piece ends a file or lies nearby, and its header may be split.
    TwoPieces,
    MorePieces,
}

/// A place where a batch with this base offset may begin.
type Stub = (Position, Offset);

struct Rejoiner<'r> {
    source: &'r Arc<Source>,
    progress: &'r Progress,
    blocks: Blocks<'r>,
    /// Where each run and each broken batch begins.
    starts: BTreeSet<(Offset, Position)>,
    /// Where the bytes of a file may end, by how far into a block that is.
    file_ends: BTreeSet<(u64, Position)>,
    joined: Vec<Run>,
    joined_extents: Extents,
    decompressor: Decompressor,
    tally: Tally,
}

/// Adds the rejoined batches to the runs of `carved`, and takes out what was only their payload.
pub(super) fn rejoin(
    source: &Arc<Source>,
    disk: &Disk,
    carved: &mut Carved,
    progress: &Progress,
) -> Tally {
    let heads = std::mem::take(&mut carved.stubs);
    let starts = carved.runs.iter().map(|run| (run.outline.first, run.start()));
    let mut rejoiner = Rejoiner {
        source,
        progress,
        blocks: Blocks::new(disk, SECTORS),
        starts: starts.chain(heads.iter().map(|&(position, offset)| (offset, position))).collect(),
        file_ends: BTreeSet::new(),
        joined: Vec::new(),
        joined_extents: Extents::default(),
        decompressor: Decompressor::with_limits(source.file.limits()),
        tally: Tally::default(),
    };
    carved.runs.iter().for_each(|run| rejoiner.blocks.claimed.insert(&run.extents[0]));

    // Easy joins come first. They show the block size, and leave fewer blocks for the later searches.
    rejoiner.blocks.effort = LEAST_EFFORT + 2 * disk.size;
    let costly = rejoiner.try_each(heads.clone(), Search::BeforeTheNext, FIRST_EFFORT);
    let mut untried = rejoiner.try_each(costly, Search::BeforeTheNext, u64::MAX);
    let grid = grid_of(&rejoiner.joined);
    rejoiner.blocks.grid = grid;
    rejoiner.file_ends = carved.file_ends.iter().map(|&end| (grid.within(end), end)).collect();
    for search in [Search::TwoPieces, Search::MorePieces] {
        rejoiner.blocks.effort = LEAST_EFFORT / 2 + disk.size / 16;
        // A batch that was joined shows where the one before it ends.
        for _ in 0..2 {
            let joined_before = rejoiner.joined.len();
            let runs = carved.runs.iter().chain(&rejoiner.joined);
            let ends = runs.map(|run| (run.end(), run.outline.end()));
            let stubs = BTreeSet::from_iter(ends.chain(heads.iter().copied()));
            untried = rejoiner.try_each(Vec::from_iter(stubs), search, FIRST_EFFORT);
            if rejoiner.joined.len() == joined_before {
                break;
            }
        }
        untried = rejoiner.try_each(untried, search, u64::MAX);
    }
    untried.into_iter().for_each(|stub| rejoiner.leave_untried(stub));

    let Rejoiner { blocks, mut joined, joined_extents, mut tally, .. } = rejoiner;
    tally.broken = carved.surplus_stubs
        + heads.iter().filter(|(at, _)| blocks.claimed.around(*at).is_none()).count() as u64;
    tally.untried = (tally.untried_headers.len() as u64 + carved.surplus_stubs).min(tally.broken);
    carved
        .runs
        .retain(|run| joined_extents.around(run.start()).is_none_or(|it| it.end < run.end()));
    carved.runs.append(&mut joined);
    carved.runs.sort_by_key(Run::start);
    tally
}

/// The largest blocks that explain how far apart the pieces of `joined` lie.
fn grid_of(joined: &[Run]) -> Grid {
    let breaks =
        joined.iter().filter_map(|run| Some((run.extents[0].end, run.extents.get(1)?.start)));
    let distances = breaks.clone().fold(PAGE, |bits, (end, start)| bits | end.abs_diff(start));
    let size = (1 << distances.trailing_zeros()).max(SECTOR);
    let phases = breaks.map(|(end, _)| end % size).counts();
    let commonest = phases.into_iter().max_by_key(|&(phase, count)| (count, Reverse(phase)));
    Grid { size, phase: commonest.map_or(0, |(phase, _)| phase) }
}

/// Whether `bytes` begin like the batch at `offset`, as far as they go.
fn begins_like(bytes: &[u8], offset: Offset) -> bool {
    bytes.iter().zip(offset.to_be_bytes()).all(|(&found, expected)| found == expected)
}

impl Rejoiner<'_> {
    /// Tries to rejoin each stub. Returns those that need more effort than `allowance`, or than is left.
    fn try_each(&mut self, mut stubs: Vec<Stub>, search: Search, allowance: u64) -> Vec<Stub> {
        let (searches, mut unfinished) = (search > Search::BeforeTheNext, Vec::new());
        stubs.reverse();
        while let Some(stub) = stubs.pop()
            && !self.progress.is_cancelled()
        {
            if self.blocks.claimed.around(stub.0).is_some() {
                continue;
            } else if self.blocks.effort == 0 {
                unfinished.push(stub);
                continue;
            }
            self.blocks.allow(allowance);
            let run = self
                .with_whole_header(stub, search)
                .or_else(|| searches.then(|| self.with_split_header(stub, search))?);
            let Some(run) = run else {
                unfinished.extend(self.blocks.is_spent().then_some(stub));
                continue;
            };
            for extent in &run.extents {
                self.blocks.claimed.insert(extent);
                self.joined_extents.insert(extent);
            }
            self.starts.insert((run.outline.first, run.start()));
            stubs.extend(searches.then_some((run.end(), run.outline.end())));
            self.joined.push(run);
        }
        unfinished
    }

    fn leave_untried(&mut self, (position, offset): Stub) {
        if self.starts.contains(&(offset, position)) {
            let checksum = Head::new(&self.header_at(position)).map_or(0, |head| head.stored_crc());
            self.tally.untried_headers.push((offset, checksum));
        }
    }

    fn header_at(&mut self, position: Position) -> Vec<u8> {
        self.blocks.read(position..position + HEADER_BYTES as u64)
    }

    fn with_whole_header(&mut self, (position, offset): Stub, search: Search) -> Option<Run> {
        let header = self.header_at(position);
        let (size, next) = self.claims(&header, offset)?;
        self.join(one_extent(position..position + size), next, search)
    }

    /// Rejoins a batch whose header crosses a block boundary. The rest of the header is sought in the blocks
    /// near the stub, and near the batches with the next offsets.
    fn with_split_header(&mut self, (position, offset): Stub, search: Search) -> Option<Run> {
        let lead = position..self.blocks.grid.after(position);
        let lead_bytes = lead.end - lead.start;
        let rest_bytes = (HEADER_BYTES as u64).checked_sub(lead_bytes).filter(|&it| it > 0)?;
        let begun = self.blocks.read(lead.clone());
        if !begins_like(&begun, offset) {
            return None;
        }
        let later = self.starts.range((offset + 1, 0)..).take(2).map(|&(_, position)| position);
        let places = Vec::from_iter([position].into_iter().chain(later));
        // If the header's first part ends before the checksum does, the rest of any batch would pass with it.
        let is_anonymous = lead_bytes < Version::V2.crc_field().end as u64;
        let mut found: Option<Run> = None;
        for start in self.blocks.near(&places) {
            let header = [&begun, &self.blocks.get(start).bytes[..rest_bytes as usize]].concat();
            let Some((size, next)) = self.claims(&header, offset) else { continue };
            let unbroken = vec![lead.clone(), start..start + size - lead_bytes];
            let Some(run) = self.join(unbroken, next, search) else { continue };
            match &found {
                _ if !is_anonymous => return Some(run),
                _ if !self.can_end_at(run.end(), next) => {}
                Some(other) if other.outline.anchors != run.outline.anchors => return None,
                _ => found = found.or(Some(run)),
            }
        }
        // A search that was cut short may have missed a rival.
        if self.blocks.is_spent() { None } else { found }
    }

    /// The size of the batch and the offset after it, if `header` is that of one at `offset`.
    fn claims(&self, header: &[u8], offset: Offset) -> Option<(u64, Offset)> {
        let (size, head) = (claimed_size(header, self.source)?, Head::new(header)?);
        (head.known_first_offset() == offset && size as u64 <= self.blocks.disk.size)
            .then(|| (size as u64, head.last_offset() + 1))
    }

    /// Whether the block goes on with the batch at offset `next`, or with the zeros after a file.
    fn can_end_at(&mut self, end: Position, next: Offset) -> bool {
        let boundary = self.blocks.grid.after(end - 1);
        let Some(start) = boundary.checked_sub(self.blocks.grid.size) else { return false };
        let rest = &self.blocks.get(start).bytes[(end - start) as usize..];
        begins_like(rest, next) || all_zero(rest)
    }

    /// How many bytes of its block just before `end` are zero.
    fn zeros_before(&mut self, end: Position) -> usize {
        let start = self.blocks.grid.after(end - 1) - self.blocks.grid.size;
        let block = self.blocks.get(start);
        block.bytes[..(end - start) as usize].iter().rev().take_while(|&&byte| byte == 0).count()
    }

    fn join(&mut self, unbroken: BatchExtents, next: Offset, search: Search) -> Option<Run> {
        let (start, end, grid) = (unbroken.last()?.start, unbroken.last()?.end, self.blocks.grid);
        if !self.blocks.can_afford(end - start) {
            return None;
        }
        let successors = self.starts.range((next, 0)..).take(MAX_SUCCESSORS);
        let successors =
            successors.filter(|&&(_, position)| position.abs_diff(end).is_multiple_of(grid.size));
        // After a gap of the cleaner's, the next batch has a later offset.
        let (exact, later): (Vec<_>, Vec<_>) =
            successors.copied().partition(|&(offset, _)| offset == next);
        let mut ends = Vec::from_iter(
            exact.iter().chain(later.iter().take(2)).map(|&(_, position)| position).take(MAX_TAILS),
        );
        self.blocks.spend(MAX_SUCCESSORS as u64);

        let mut batch = BrokenBatch::read(unbroken, &mut self.blocks)?;
        let mut pieces = batch.in_one_piece().or_else(|| self.in_two_pieces(&mut batch, &ends));
        let last_bytes =
            if search > Search::BeforeTheNext { batch.bytes_in_last_block() } else { None };
        if let Some(last_bytes) = last_bytes
            && pieces.is_none()
        {
            let ends = self.ends_of_files(last_bytes, start);
            pieces = self.in_two_pieces(&mut batch, &ends);
        }
        if let Some(last_bytes) = last_bytes
            && pieces.is_none()
        {
            ends.truncate(exact.len());
            let places = Vec::from_iter([start].into_iter().chain(ends.first().copied()));
            let near = self.blocks.near(&places);
            let others =
                near.iter().map(|block| block + last_bytes).filter(|end| !ends.contains(end));
            let mut others = Vec::from_iter(others.filter(|&end| self.can_end_at(end, next)));
            // Any small file leaves zeros there. Those that begin right at the end are likelier.
            others.sort_by_cached_key(|&end| self.zeros_before(end) / USUAL_ZEROS);
            others.truncate(MAX_TAILS);
            pieces = self.in_two_pieces(&mut batch, &others);
            if pieces.is_none() && search == Search::MorePieces {
                ends.extend(others);
                pieces = self.with_a_middle(&mut batch, &ends, &near);
            }
        }
        self.tally.candidates += batch.candidates;
        self.verified(pieces?)
    }

    /// The places where a file may end with `last_bytes` in its last block, the nearest to `start` first.
    fn ends_of_files(&mut self, last_bytes: u64, start: Position) -> Vec<Position> {
        let mut ends = Vec::new();
        for zeros in 0..last_bytes.min(USUAL_ZEROS as u64) {
            let used = (last_bytes - zeros) % self.blocks.grid.size;
            let after = self.file_ends.range((used, start)..=(used, Position::MAX));
            let before = self.file_ends.range((used, 0)..(used, start)).rev();
            let nearest = after.take(MAX_FILE_ENDS).chain(before.take(MAX_FILE_ENDS));
            ends.extend(nearest.map(|(_, end)| end + zeros));
        }
        ends.retain(|end| self.blocks.claimed.around(end - 1).is_none());
        ends.sort_unstable_by_key(|&end| (end.abs_diff(start), end));
        ends.truncate(MAX_FILE_ENDS);
        ends
    }

    fn in_two_pieces(
        &mut self,
        batch: &mut BrokenBatch,
        ends: &[Position],
    ) -> Option<BatchExtents> {
        ends.iter().find_map(|&end| {
            let tail = batch.tail_at(end, &mut self.blocks)?;
            batch.in_two_pieces(&tail)
        })
    }

    fn with_a_middle(
        &mut self,
        batch: &mut BrokenBatch,
        ends: &[Position],
        near: &[Position],
    ) -> Option<BatchExtents> {
        let ends = ends.iter().take(MAX_TAILS_WITH_A_MIDDLE);
        let tails = Vec::from_iter(ends.filter_map(|&end| batch.tail_at(end, &mut self.blocks)));
        let in_three =
            tails.iter().find_map(|tail| batch.in_three_pieces(tail, near, &mut self.blocks));
        in_three.or_else(|| batch.in_four_pieces(tails.first()?, near, &mut self.blocks))
    }

    /// Makes a run of the joined batch if it decodes. A join that passed its checksum by chance hardly would.
    fn verified(&mut self, extents: BatchExtents) -> Option<Run> {
        let bytes = self.blocks.gather(&extents);
        let batch = Batch::parse(&bytes, 0).ok().filter(Batch::passes_checksum)?;
        let decoded = batch.records(&mut self.decompressor).and_then(|it| it.visit_all(|_| {}));
        let is_on_disk = extents.iter().all(|it| it.end <= self.blocks.disk.size);
        (is_on_disk && decoded.err().is_none_or(|error| error.is_unchecked()))
            .then(|| Run { extents, ..Run::of(self.source, &batch) })
    }
}
