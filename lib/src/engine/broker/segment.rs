//! A segment as the loader holds it, and the offsets that its bytes stand for.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use crate::base::{Offset, Offsets, Position};
use crate::engine::log::{SegmentFacts, SegmentFlaw, SegmentModel, Stretch};
use crate::io::DamageCause;

/// A file of batches, or what is left of it after a cut or a split.
#[derive(Clone)]
pub(crate) struct LoadedSegment<'f> {
    pub(crate) facts: &'f SegmentFacts,
    pub(crate) model: &'f SegmentModel<'f>,
    pub(crate) base: Offset,
    pub(crate) bytes: Range<Position>,
    /// The intact data records in those bytes.
    pub(crate) records: u64,
    pub(crate) indexes: IndexState,
    /// The base of the segment that followed it on disk.
    pub(crate) ceiling: Option<Offset>,
    /// The offset that a checkpoint or a snapshot says the log had reached.
    pub(super) written_end: Option<Offset>,
    /// Shared by the pieces of a split, which can be thousands.
    pub(super) true_stretches: Rc<OnceCell<Vec<Stretch>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IndexState {
    Missing,
    /// Used as they are on disk.
    Trusted,
    /// Rebuilt by this start. Holds the segment's end offset, as a search through the new indexes finds it.
    Rebuilt(Offset),
}

impl<'f> LoadedSegment<'f> {
    pub(super) fn len(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    /// The flaws that begin in these bytes.
    pub(crate) fn flaws(&self) -> impl Iterator<Item = &'f SegmentFlaw> {
        self.facts.flaws.iter().filter(|flaw| self.bytes.contains(&flaw.bytes.start))
    }

    /// The file's stretches, with a base offset that cannot be right replaced by the next free one.
    pub(crate) fn true_stretches(&self) -> &[Stretch] {
        self.true_stretches.get_or_init(|| self.place_stretches())
    }

    fn place_stretches(&self) -> Vec<Stretch> {
        let mut next = self.facts.base();
        let mut placed = Vec::new();
        for stretch in &self.facts.stretches {
            let first = self.model.true_offset(stretch.bytes.start, stretch.first);
            let first = first.unwrap_or(next).max(next);
            next = first.saturating_add(stretch.span());
            placed.push(Stretch { first, last: next.saturating_sub(1), ..stretch.clone() });
        }
        placed
    }

    /// The offset after its last batch, intact or damaged.
    pub(super) fn true_end(&self) -> Offset {
        let intact_end = self.offset_at(self.bytes.end);
        self.damaged_end(intact_end).unwrap_or(intact_end)
    }

    /// The offsets of the batches, intact or damaged, that have bytes from `position` on.
    pub(super) fn offsets_from(&self, position: Position) -> Option<Offsets> {
        let (lowest, end) = (self.offset_at(position), self.true_end());
        // Compaction can have left a gap before the first of them.
        let stretch = self.true_stretches().get(self.stretches_before(position));
        let stretch = stretch.filter(|next| next.bytes.start == position);
        let claimed = || self.flaw_at(position)?.damage()?.claim.as_ref()?.first_offset;
        let first = stretch.map(|stretch| stretch.first).or_else(claimed);
        let first = first.filter(|first| (lowest..end).contains(first)).unwrap_or(lowest);
        Some(first..=end.saturating_sub(1))
            .filter(|offsets| position < self.bytes.end && !offsets.is_empty())
    }

    /// The offset after the intact batches before `position`.
    fn offset_at(&self, position: Position) -> Offset {
        let Some(index) = self.stretches_before(position).checked_sub(1) else {
            return self.facts.base();
        };
        let (placed, stored) = (&self.true_stretches()[index], &self.facts.stretches[index]);
        // Only recovery cuts inside a stretch.
        match self.facts.recovery.next_offset {
            Some(next) if position < placed.bytes.end => {
                next.wrapping_sub(stored.first).wrapping_add(placed.first)
            }
            _ => placed.last.saturating_add(1),
        }
    }

    pub(crate) fn stretches_before(&self, position: Position) -> usize {
        self.facts.stretches.partition_point(|stretch| stretch.bytes.start < position)
    }

    /// The offset after the damaged batches that it ends in. A write that a crash tore has none.
    fn damaged_end(&self, intact_end: Offset) -> Option<Offset> {
        let mut tail = self.flaws().filter(|flaw| flaw.after.is_none());
        let damage = tail.find_map(SegmentFlaw::damage)?;
        let known_end = self.ceiling.or(self.written_end).filter(|&end| end > intact_end);
        let claimed_end = damage.claim.as_ref().filter(|claim| claim.is_whole_damage);
        let claimed_end = claimed_end.map(|claim| claim.last_offset.saturating_add(1));
        let claimed_end = claimed_end
            .filter(|&end| end > intact_end && known_end.is_none_or(|known| end <= known));
        match damage.cause {
            DamageCause::FlippedBit { .. } => claimed_end.or(known_end),
            _ => known_end.map(|known| claimed_end.unwrap_or(known)),
        }
    }

    fn flaw_at(&self, position: Position) -> Option<&'f SegmentFlaw> {
        self.facts.flaws.iter().find(|flaw| flaw.bytes.start == position)
    }
}
