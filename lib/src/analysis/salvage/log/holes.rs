//! The offsets that a partition lacks: which are worth filling, and which are a loss if they stay.

use std::collections::HashSet;
use std::path::PathBuf;

use super::discard::{DiscardReason, DiscardedBytes};
use super::evidence::PartitionEvidence;
use super::local::LocalLog;
use super::piece::Piece;
use crate::base::{Offset, OffsetSet, Offsets, hull, overlap};
use crate::engine::finding::Impact;
use crate::engine::log::{Checkpointed, LogFault, LogFaultKind};

/// The size of a commit or abort marker as a broker writes it.
const MARKER_BYTES: u64 = 78;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HolePlace {
    /// Before the first segment, where retention is as likely a cause as any.
    Head,
    Inside,
    Tail,
}

pub(super) struct Hole {
    pub(super) offsets: Offsets,
    pub(super) place: HolePlace,
    /// What is still to be filled, in order.
    pub(super) open: Vec<Offsets>,
    /// The part that is known to have held batches.
    required: Option<Offsets>,
    is_exact: bool,
    /// Whether the model says that it held the first segments.
    is_lost_start: bool,
    /// How far a broker has deleted another copy. First segments below that are no loss.
    pub(super) expired_below: Offset,
    /// From this offset on, only other copies show that there were batches.
    known_end: Offset,
    may_hide_a_marker: bool,
    marker_of: Option<i64>,
    /// How many bytes stand where the batches did.
    pub(super) damaged_bytes: u64,
    /// The batches in it that one flipped bit would restore.
    pub(super) fixable: Vec<Piece>,
    fills: Vec<Piece>,
}

/// Offsets that existed, and that nothing has filled.
#[derive(Clone, Debug)]
pub(super) struct Missing {
    pub(super) offsets: Offsets,
    pub(super) is_exact: bool,
    pub(super) may_hide_a_marker: bool,
    /// Whether it is one offset, in as many damaged bytes as a marker has.
    pub(super) is_marker_sized: bool,
    /// The producer whose marker those bytes claim to be.
    pub(super) marker_of: Option<i64>,
}

/// What became of all holes.
#[derive(Default)]
pub(super) struct FilledHoles {
    pub(super) pieces: Vec<Piece>,
    pub(super) missing: Vec<Missing>,
    /// Offsets that stay empty, and that may never have held a batch of this copy.
    pub(super) unexplained: Vec<(Offsets, HolePlace)>,
    pub(super) compacted_otherwise: HashSet<PathBuf>,
    /// How far back copies have answered for the offsets before the first segment.
    pub(super) restored_start: Option<Offset>,
}

/// What the model's faults say about offsets.
struct KnownGaps {
    /// The ranges that other files remember.
    remembered: Vec<Offsets>,
    in_proven_faults: OffsetSet,
}

impl Hole {
    /// In the order of their offsets. `known_start` is where other files say that the log begins.
    pub(super) fn all_in(own: &LocalLog<'_>, known_start: Option<Offset>) -> Vec<Hole> {
        let is_whole = own.evidence.facts.partition.scope.is_everything();
        let mut holes = Vec::new();
        if let Some(start) = known_start
            && is_whole
            && (!own.pieces.is_empty() || own.lost_start().is_some())
        {
            let head = Hole::new(start..=own.start - 1, HolePlace::Head, None, &[]);
            holes.push(Hole {
                is_lost_start: own.lost_start().is_some(),
                is_exact: !own.has_gaps,
                ..head
            });
        }

        let mut discards: Vec<_> =
            own.discards.iter().filter(|discard| discard.kind != DiscardReason::Repeated).collect();
        discards.sort_by_key(|discard| discard.after);
        let discards_after = |offset| {
            let from = &discards[discards.partition_point(|discard| discard.after < offset)..];
            &from[..from.partition_point(|discard| discard.after == offset)]
        };
        let known_gaps = KnownGaps::of(&own.evidence.model.faults);
        let mut next = own.start;
        for piece in &own.pieces {
            if next < piece.first {
                let gap = next..=piece.first - 1;
                holes.extend(Hole::inside(gap, discards_after(next), own, &known_gaps));
            }
            next = piece.last + 1;
        }
        holes.push(Hole::tail(discards_after(next), own, &known_gaps));
        holes.retain(|hole| !hole.offsets.is_empty());
        holes
    }

    fn new(
        offsets: Offsets,
        place: HolePlace,
        required: Option<Offsets>,
        discards: &[&DiscardedBytes],
    ) -> Hole {
        let is_one_data_batch =
            matches!(discards, [one] if one.is_only_data && one.claim == required);
        Hole {
            open: vec![offsets.clone()],
            known_end: Offset::MAX,
            offsets,
            place,
            required,
            is_exact: true,
            is_lost_start: false,
            expired_below: 0,
            may_hide_a_marker: !is_one_data_batch,
            marker_of: discards.first().and_then(|discard| discard.marker_of),
            damaged_bytes: discards.iter().map(|it| it.bytes.end - it.bytes.start).sum(),
            fixable: discards.iter().filter_map(|discard| discard.fixed.clone()).collect(),
            fills: Vec::new(),
        }
    }

    fn inside(
        gap: Offsets,
        discards: &[&DiscardedBytes],
        own: &LocalLog<'_>,
        known_gaps: &KnownGaps,
    ) -> Option<Hole> {
        let witnessed = known_gaps.witnessed(&gap);
        let claim = match discards {
            [one] if witnessed.is_none() && (one.is_only_data || one.fixed.is_some()) => {
                one.claim.clone().filter(|claim| overlap(claim, &gap).as_ref() == Some(claim))
            }
            _ => None,
        };
        let required = (!discards.is_empty()).then(|| gap.clone()).or(witnessed);
        if !own.has_gaps {
            // The model folds a gap into any fault that it takes for its cause.
            let is_named = known_gaps.in_proven_faults.overlaps(&gap);
            let required = (required.is_some() || is_named).then(|| gap.clone());
            return Some(Hole::new(gap, HolePlace::Inside, required, discards));
        }
        // What the cleaner removed around the damage must not come back.
        let offsets = claim.clone().or(required)?;
        let hole = Hole::new(offsets.clone(), HolePlace::Inside, Some(offsets), discards);
        Some(Hole { is_exact: claim.is_some(), ..hole })
    }

    fn tail(discards: &[&DiscardedBytes], own: &LocalLog<'_>, known_gaps: &KnownGaps) -> Hole {
        let (evidence, next) = (own.evidence, own.next_offset());
        let is_clean = evidence.model.durability.is_clean();
        let after = |offsets: &Offsets| offsets.end().saturating_add(1);
        let Checkpointed { recovery_point, high_watermark, .. } = evidence.checkpointed;
        let (flushed, committed) =
            if own.ends_the_log { (recovery_point, high_watermark) } else { (None, None) };
        let closed_at = own.ceiling.or(Some(own.end()).filter(|&end| end > next));
        let clean_end = flushed.filter(|&end| is_clean && end >= next);
        let certain_end = closed_at.max(clean_end);
        let claimed = discards.iter().filter_map(|discard| discard.claim.as_ref());
        let claimed = claimed.fold(next, |end, claim| match *claim.start() == end {
            true => after(claim),
            false => end,
        });

        let witnessed_end = known_gaps.witnessed(&(next..=Offset::MAX)).as_ref().map(after);
        let written = if is_clean { flushed.max(committed) } else { flushed };
        let mut required_end = witnessed_end.max(written.filter(|&end| end > own.end()));
        if discards.iter().any(|it| closed_at.is_some() || is_more_than_residue(it, evidence)) {
            let at_least = Some(claimed.max(next + 1)).max(flushed).max(committed);
            required_end = required_end.max(certain_end.or(at_least));
        }
        let required = required_end.filter(|&end| end > next).map(|end| next..=end - 1);
        let end = required_end
            .max(committed.filter(|&end| !own.has_gaps || end > own.end()))
            .unwrap_or(next);
        // What a crash lost may have been committed, although no checkpoint had caught up with it.
        let reached = if own.ends_the_log { evidence.peers_end.unwrap_or(end) } else { end };
        let hole = Hole::new(next..=end.max(reached) - 1, HolePlace::Tail, required, discards);
        Hole { is_exact: !own.has_gaps && required_end == certain_end, known_end: end, ..hole }
    }

    /// Whether the hole still lacks offsets that this replica is known or likely to have had.
    pub(super) fn is_wanting(&self) -> bool {
        self.open.first().is_some_and(|open| *open.start() < self.known_end)
    }

    /// Takes in batches that lie in what is [open](Self::open).
    pub(super) fn add(&mut self, piece: Piece) {
        self.cover(&piece.offsets());
        self.fills.push(piece);
    }

    /// Records that nothing is missing at these offsets.
    pub(super) fn cover(&mut self, offsets: &Offsets) {
        self.open = self.open.iter().flat_map(|open| subtract(open, offsets)).collect();
    }

    pub(super) fn fix_bits(&mut self) {
        for fixed in std::mem::take(&mut self.fixable) {
            if self.open.iter().any(|it| it.contains(&fixed.first) && it.contains(&fixed.last)) {
                self.add(fixed);
            }
        }
    }

    /// Moves the fills into `outcome`, and sorts the offsets that stay open into missing and unexplained.
    pub(super) fn close(mut self, outcome: &mut FilledHoles) {
        // A fill before the log's start or after its end is dropped if it would leave a new gap.
        let required_end = self.required.as_ref().map(|required| *required.end());
        let mut open = self.open.iter();
        match self.place {
            // If this replica led without them, the copies that still have them would delete them.
            HolePlace::Head if self.is_lost_start => {
                let first = *self.offsets.start();
                self.required = Some(first.max(self.expired_below)..=*self.offsets.end());
                let expired = open.clone().rfind(|it| *it.end() < self.expired_below);
                self.fills.retain(|fill| expired.is_none_or(|it| fill.first > *it.end()));
                // A copy can answer for offsets before its first batch, which the cleaner took.
                outcome.restored_start =
                    self.fills.iter().map(|fill| fill.first).min().map(|fill| {
                        open.rfind(|it| *it.end() < fill).map_or(first, |it| it.end() + 1)
                    });
            }
            HolePlace::Head => {
                let highest_open = open.next_back().map(|open| *open.end());
                self.fills.retain(|fill| highest_open.is_none_or(|highest| fill.first > highest));
            }
            HolePlace::Tail => {
                let beyond = open.find(|open| required_end.is_none_or(|end| *open.end() > end));
                self.fills.retain(|fill| beyond.is_none_or(|open| fill.last < *open.start()));
            }
            HolePlace::Inside => {}
        }

        outcome.pieces.append(&mut self.fills);
        let Hole { is_exact, may_hide_a_marker, marker_of, place, .. } = self;
        let known = Offset::MIN..=self.known_end - 1;
        for open in self.open.iter().filter_map(|open| overlap(open, &known)) {
            let Some(offsets) = self.required.as_ref().and_then(|it| overlap(&open, it)) else {
                outcome.unexplained.push((open, place));
                continue;
            };
            outcome.unexplained.extend(subtract(&open, &offsets).map(|rest| (rest, place)));
            let is_marker_sized =
                offsets.start() == offsets.end() && self.damaged_bytes == MARKER_BYTES;
            let lost = Missing { offsets, is_exact, may_hide_a_marker, is_marker_sized, marker_of };
            outcome.missing.push(lost);
        }
    }
}

impl FilledHoles {
    /// Takes the offsets of `markers`, which are written anew where they were, out of what is missing.
    pub(super) fn add_markers(&mut self, markers: &[Offset]) {
        for &marker in markers {
            let marker = marker..=marker;
            let rest = |(gap, place): &(Offsets, HolePlace)| {
                let place = *place;
                subtract(gap, &marker).map(move |rest| (rest, place))
            };
            self.unexplained = self.unexplained.iter().flat_map(rest).collect();
            let split = |one: &Missing| -> Vec<_> {
                let rest = subtract(&one.offsets, &marker);
                rest.map(|offsets| Missing { offsets, ..one.clone() }).collect()
            };
            self.missing = self.missing.iter().flat_map(split).collect();
        }
    }

    /// The gaps that the holes leave. Each reaches to the `pieces` on either side, since a check of the
    /// copy cannot tell it from a gap of the cleaner's next to it.
    pub(super) fn gaps(&self, pieces: &[Piece]) -> OffsetSet {
        let missing = self.missing.iter().map(|missing| &missing.offsets);
        let holes = missing.chain(self.unexplained.iter().map(|(offsets, _)| offsets));
        let widen = |hole: &Offsets| {
            let before = &pieces[..pieces.partition_point(|piece| piece.last < *hole.start())];
            let after = &pieces[pieces.partition_point(|piece| piece.first <= *hole.end())..];
            let first = before.last().map_or(0, |piece| piece.last + 1);
            first..=after.first().map_or(*hole.end(), |piece| piece.first - 1)
        };
        holes.map(widen).collect()
    }
}

/// Whether the discard is more than a write that a crash cut short.
fn is_more_than_residue(discard: &DiscardedBytes, evidence: &PartitionEvidence<'_>) -> bool {
    let is_proven_there = |fault: &LogFault| {
        fault.impact == Impact::Proven
            && !matches!(fault.kind, LogFaultKind::ZeroTail)
            && fault.path == discard.file.path()
            && fault.bytes.as_ref().is_some_and(|bytes| bytes.contains(&discard.bytes.start))
    };
    discard.kind == DiscardReason::Unusable || evidence.model.faults.iter().any(is_proven_there)
}

impl KnownGaps {
    fn of(faults: &[LogFault]) -> Self {
        let proven = faults.iter().filter(|fault| fault.impact == Impact::Proven);
        let gaps = faults.iter().filter(|fault| fault.is_gap());
        KnownGaps {
            remembered: gaps.filter_map(LogFault::offsets).collect(),
            in_proven_faults: proven.filter_map(LogFault::offsets).collect(),
        }
    }

    /// The part of `gap` that other files remember.
    fn witnessed(&self, gap: &Offsets) -> Option<Offsets> {
        hull(self.remembered.iter().filter_map(|offsets| overlap(offsets, gap)))
    }
}

fn subtract(from: &Offsets, taken: &Offsets) -> impl Iterator<Item = Offsets> + use<> {
    let below = *from.start()..=(*from.end()).min(taken.start().saturating_sub(1));
    let above = (*from.start()).max(taken.end().saturating_add(1))..=*from.end();
    [below, above].into_iter().filter(|rest| !rest.is_empty())
}
