//! The meaning of one log: the true offsets of its batches, and everything that is wrong with it.

use std::ops::Range;

use super::compaction::Compaction;
use super::durability::Durability;
use super::fault::{EpochMismatch, FaultId, LogFault};
use super::files::is_finished_swap;
use super::survey::partition::PartitionFacts;
use super::survey::segment::{SegmentFacts, SegmentRole};
use super::survey::stretches::Stretch;
use crate::base::{Offset, Offsets, Position};
use crate::format::MAX_RELATIVE_OFFSET;

/// One log as judged from the survey's facts, the checkpoints and the topic's settings, and nothing else.
pub(crate) struct LogModel<'f> {
    pub(crate) facts: &'f PartitionFacts<'f>,
    pub(crate) durability: Durability,
    pub(crate) compaction: Compaction,
    /// The live segments by base offset, then the other files of batches.
    pub(crate) segments: Vec<SegmentModel<'f>>,
    /// One cause is one fault. What follows from it is not listed again.
    pub(crate) faults: Vec<LogFault>,
    /// The offsets of the producer snapshots, in order.
    pub(super) snapshot_offsets: Vec<Offset>,
    /// How many gaps no other file speaks of.
    pub(crate) harmless_gaps: u64,
    /// The first batch that `leader-epoch-checkpoint` is wrong about.
    pub(crate) epoch_mismatch: Option<EpochMismatch>,
}

/// A file of batches, with its place in the log.
pub(crate) struct SegmentModel<'f> {
    pub(crate) facts: &'f SegmentFacts,
    /// The base of the next live segment.
    pub(crate) ceiling: Option<Offset>,
    /// Whether it is live and only empty segments follow it.
    pub(super) ends_the_log: bool,
    /// The stretches whose offsets are believed, corrected where that is certain.
    pub(crate) trusted: Vec<Stretch>,
    /// In the order of their bytes.
    pub(crate) misnumbered: Vec<Misnumbered>,
    /// Where bytes may have been inserted or removed, so that later index positions are off.
    pub(crate) shifted_from: Option<(Position, FaultId)>,
}

pub(crate) struct Misnumbered {
    pub(crate) bytes: Range<Position>,
    /// What to add to a stored offset to get the true one, when that is certain.
    pub(crate) correction: Option<i64>,
    pub(crate) fault: FaultId,
}

impl<'f> LogModel<'f> {
    pub(super) fn add(&mut self, fault: LogFault) -> FaultId {
        self.faults.push(fault);
        FaultId(self.faults.len() - 1)
    }

    pub(crate) fn live(&self) -> &[SegmentModel<'f>] {
        &self.segments[..self.facts.segments.len()]
    }

    /// The model of a surveyed file, unless it is a `.swap` that a start discards.
    pub(crate) fn segment(&self, facts: &SegmentFacts) -> Option<&SegmentModel<'f>> {
        let candidates = match facts.role {
            SegmentRole::Live => {
                let live = self.live();
                &live[live.partition_point(|other| other.facts.base() < facts.base())..]
            }
            _ => &self.segments[self.live().len()..],
        };
        candidates.iter().find(|segment| std::ptr::eq(segment.facts, facts))
    }

    /// The ranges of the live log that some fault accounts for.
    pub(crate) fn holes(&self) -> impl Iterator<Item = (&Offsets, FaultId)> {
        let faults = self.faults.iter().enumerate();
        faults.filter_map(|(id, fault)| Some((fault.hole.as_ref()?, FaultId(id))))
    }

    /// The fault that accounts for `offset` being unreadable or gone.
    pub(crate) fn hole_at(&self, offset: Offset) -> Option<FaultId> {
        Some(self.holes().find(|(hole, _)| hole.contains(&offset))?.1)
    }

    /// Whether any fault may hide `offset` or a later one.
    pub(crate) fn has_hole_from(&self, offset: Offset) -> bool {
        self.holes().any(|(hole, _)| *hole.end() >= offset)
    }

    /// The offset after the last intact batch, or the base of an empty last segment.
    pub(crate) fn end_offset(&self) -> Option<Offset> {
        let last = self.live().last()?;
        last.facts.is_known().then(|| last.next_offset())
    }

    /// The end offset, with any `.swap` in place, if it can be compared with the checkpoints. A running broker
    /// can truncate or replace a log after it wrote them, and a fault at the end explains any difference.
    pub(crate) fn settled_end(&self) -> Option<Offset> {
        let swaps = self.segments.iter().filter(|it| it.facts.role == SegmentRole::Swap);
        let end = swaps.map(SegmentModel::next_offset).fold(self.end_offset()?, Offset::max);
        let is_settled = self.facts.partition.scope.is_everything()
            && !self.durability.is_running
            && !self.has_hole_from(end)
            && self.live().last()?.misnumbered.is_empty();
        is_settled.then_some(end)
    }

    /// The recovery point and the log's end, if it was written to after its clean stop.
    pub(crate) fn written_after_the_stop(&self) -> Option<(Offset, Offset)> {
        let (flushed, end) = (self.durability.checkpointed.recovery_point?, self.settled_end()?);
        let last_with_data = self.live().iter().rfind(|segment| !segment.trusted.is_empty())?;
        (self.durability.is_clean() && flushed < last_with_data.next_offset())
            .then_some((flushed, end))
    }

    pub(crate) fn is_metadata_log(&self) -> bool {
        self.facts.partition.is_metadata_log()
    }
}

impl<'f> SegmentModel<'f> {
    pub(super) fn all_in(facts: &'f PartitionFacts<'f>) -> Vec<Self> {
        let model = |facts, ceiling, ends_the_log| SegmentModel {
            facts,
            ceiling,
            ends_the_log,
            trusted: Vec::new(),
            misnumbered: Vec::new(),
            shifted_from: None,
        };
        let last_with_data = facts.segments.iter().rposition(|segment| segment.log().size() > 0);
        let mut segments = Vec::new();
        for (index, segment) in facts.segments.iter().enumerate() {
            let ceiling = facts.segments.get(index + 1).map(SegmentFacts::base);
            segments.push(model(segment, ceiling, index >= last_with_data.unwrap_or(0)));
        }
        for other in &facts.others {
            let is_discarded = other.role == SegmentRole::Swap
                && !is_finished_swap(other.log(), &facts.listing)
                && !facts.partition.scope.names(other.log().path());
            if !is_discarded {
                segments.push(model(other, None, false));
            }
        }
        segments
    }

    pub(crate) fn is_live(&self) -> bool {
        self.facts.role == SegmentRole::Live
    }

    pub(crate) fn next_offset(&self) -> Offset {
        self.trusted.last().map_or(self.facts.base(), |last| last.last.saturating_add(1))
    }

    /// Whether offsets lie too far above the base for an index, whose entries then mean nothing.
    pub(crate) fn overflows(&self) -> bool {
        self.next_offset().saturating_sub(self.facts.base()) > MAX_RELATIVE_OFFSET + 1
    }

    /// The misnumbering fault that covers the batches at `from` and `to`. The batch just after a misnumbered
    /// range counts as covered, since the wrong offsets show there too.
    pub(crate) fn misnumbered_around(&self, from: Position, to: Position) -> Option<FaultId> {
        let touching = |position| {
            let next = self.misnumbered.partition_point(|wrong| wrong.bytes.end < position);
            self.misnumbered.get(next).filter(|wrong| wrong.bytes.start <= position)
        };
        touching(from).and(touching(to)).map(|wrong| wrong.fault)
    }

    pub(crate) fn misnumbered_at(&self, position: Position) -> Option<&Misnumbered> {
        let next = self.misnumbered.partition_point(|wrong| wrong.bytes.end <= position);
        self.misnumbered.get(next).filter(|wrong| wrong.bytes.start <= position)
    }

    /// The true offset of what the batch at `position` calls `stored`, if that is known.
    pub(crate) fn true_offset(&self, position: Position, stored: Offset) -> Option<Offset> {
        match self.misnumbered_at(position) {
            Some(wrong) => Some(stored.wrapping_add(wrong.correction?)),
            None => Some(stored),
        }
    }
}
