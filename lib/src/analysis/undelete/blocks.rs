//! The blocks of a disk that no batch accounts for. The missing parts of a batch are among them.

use std::collections::{BTreeMap, HashMap};
use std::iter::successors;
use std::ops::Range;
use std::rc::Rc;

use super::disk::Disk;
use crate::base::{Crc, Position};

/// How many free blocks are tried after a position and before it. A file's blocks tend to lie close.
const AHEAD: usize = 384;
const BEHIND: usize = 128;
const MAX_CACHED: usize = 8192;

/// Where a file system's blocks lie.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub(super) size: u64,
    pub(super) phase: u64,
}

impl Grid {
    /// The first boundary after `position`.
    pub(super) fn after(self, position: Position) -> Position {
        position + self.size - self.within(position)
    }

    /// How far `position` lies into its block.
    pub(super) fn within(self, position: Position) -> u64 {
        (position + self.size - self.phase) % self.size
    }
}

pub(super) struct Block {
    pub(super) bytes: Vec<u8>,
    pub(super) checksum: u32,
}

/// Ranges of a disk: the end of each, by its start.
#[derive(Default)]
pub(super) struct Extents(BTreeMap<Position, Position>);

impl Extents {
    pub(super) fn insert(&mut self, bytes: &Range<Position>) {
        let end = self.0.entry(bytes.start).or_default();
        *end = bytes.end.max(*end);
    }

    pub(super) fn around(&self, position: Position) -> Option<Range<Position>> {
        let (&start, &end) = self.0.range(..=position).next_back()?;
        (position < end).then_some(start..end)
    }
}

pub(super) struct Blocks<'d> {
    pub(super) disk: &'d Disk,
    pub(super) grid: Grid,
    pub(super) claimed: Extents,
    cache: HashMap<Position, Rc<Block>>,
    /// The budget that is left for the search, in bytes read. Other work is converted to bytes.
    pub(super) effort: u64,
    /// How much of that the batch at hand may spend.
    allowance: u64,
}

impl<'d> Blocks<'d> {
    pub(super) fn new(disk: &'d Disk, grid: Grid) -> Self {
        let (claimed, cache) = Default::default();
        Blocks { disk, grid, claimed, cache, effort: 0, allowance: 0 }
    }

    /// Begins the search for another batch, which may spend up to `effort`.
    pub(super) fn allow(&mut self, effort: u64) {
        self.allowance = effort.min(self.effort);
    }

    /// Whether the allowance covers `effort`. If not, the search for this batch is over.
    pub(super) fn can_afford(&mut self, effort: u64) -> bool {
        if effort > self.allowance {
            self.allowance = 0;
        }
        !self.is_spent()
    }

    pub(super) fn is_spent(&self) -> bool {
        self.allowance == 0
    }

    pub(super) fn spend(&mut self, effort: u64) {
        self.effort = self.effort.saturating_sub(effort);
        self.allowance = self.allowance.saturating_sub(effort);
    }

    pub(super) fn gather(&mut self, extents: &[Range<Position>]) -> Vec<u8> {
        let bytes = self.disk.gather(extents);
        self.spend(bytes.len().max(1024) as u64);
        bytes
    }

    pub(super) fn read(&mut self, extent: Range<Position>) -> Vec<u8> {
        self.gather(&[extent])
    }

    pub(super) fn get(&mut self, position: Position) -> Rc<Block> {
        self.spend(16);
        if let Some(block) = self.cache.get(&position) {
            return Rc::clone(block);
        }
        if self.cache.len() == MAX_CACHED {
            self.cache.clear();
        }
        let bytes = self.read(position..position + self.grid.size);
        let block = Rc::new(Block { checksum: Crc::Castagnoli.of(&bytes), bytes });
        self.cache.insert(position, Rc::clone(&block));
        block
    }

    /// The blocks around `places` whose first byte is no batch's and that are not empty, nearest first.
    pub(super) fn near(&mut self, places: &[Position]) -> Vec<Position> {
        let mut found = Vec::new();
        for &place in places {
            let next = self.grid.after(place);
            let ahead = successors(self.free_from(next), |at| self.free_from(at + self.grid.size));
            let behind = successors(self.free_before(next), |&at| self.free_before(at));
            found.extend(ahead.take(AHEAD).chain(behind.take(BEHIND)));
        }
        found.sort_unstable_by_key(|&at| (places.iter().map(|place| place.abs_diff(at)).min(), at));
        found.dedup();
        found.retain(|&at| self.get(at).bytes.iter().any(|&byte| byte != 0));
        found
    }

    fn free_from(&self, mut boundary: Position) -> Option<Position> {
        // A long row of claimed extents ends the search, which keeps its cost bounded.
        for _ in 0..AHEAD {
            let Some(claimed) = self.claimed.around(boundary) else {
                return (boundary < self.disk.size).then_some(boundary);
            };
            boundary = self.grid.after(claimed.end - 1);
        }
        None
    }

    fn free_before(&self, mut boundary: Position) -> Option<Position> {
        for _ in 0..BEHIND {
            boundary = boundary.checked_sub(self.grid.size)?;
            let Some(claimed) = self.claimed.around(boundary) else { return Some(boundary) };
            boundary = self.grid.after(claimed.start.checked_sub(1)?);
        }
        None
    }
}
