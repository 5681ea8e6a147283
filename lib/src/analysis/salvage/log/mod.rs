//! Plans the repaired log of one partition. Nothing here writes.
//!
//! The partition's own batches come first, then what other copies add to its holes, then the
//! markers that its indexes prove. The result is a list of [`Piece`]s, cut into segments.

// Lowest first.
mod evidence;
mod piece;
mod discard;
mod sorting;
mod epochs;
mod local;
mod holes;
mod revival;
mod islands;
mod fringes;
mod donor_segment;
mod donor_log;
mod donors;
mod misdirected;
mod producers;
mod markers;
mod segments;
mod report;

use std::collections::HashSet;
use std::path::PathBuf;

use itertools::Itertools;

use self::donor_log::Mending;
use self::donors::{Donor, TopicMatch};
use self::holes::{FilledHoles, Hole, HolePlace};
use self::local::LocalLog;
use self::piece::{Piece, PieceOrigin};
use super::folder::Folder;
use super::item::SalvageKind;
use crate::base::{Error, Offset, OffsetSet};
use crate::engine::log::expired_segments;
use crate::format::EpochHistory;

pub(super) use self::evidence::PartitionEvidence;
pub(super) use self::producers::{OldProducerState, Producers};
pub(super) use self::segments::SegmentPlan;

pub(super) struct LogPlan {
    pub(super) segments: Vec<SegmentPlan>,
    /// The offset after the last batch, or the base of an empty last segment.
    pub(super) end: Offset,
    /// The checkpointed start, unless the log cannot have reached it.
    pub(super) start: Option<Offset>,
    pub(super) history: EpochHistory,
    pub(super) memory: OldProducerState,
    /// The gaps between its batches that compaction is not known to explain in full.
    pub(super) gaps: OffsetSet,
    /// The copies that could not fill a hole, because they are compacted otherwise.
    pub(super) compacted_otherwise: HashSet<PathBuf>,
    /// Whether a checkpoint tells of offsets before its first segment, which may have expired.
    pub(super) lacks_its_start: bool,
    /// The lowest offset that came from another copy.
    pub(super) first_borrowed: Option<Offset>,
    /// The files that made up the log.
    pub(super) own_files: HashSet<PathBuf>,
}

impl LogPlan {
    /// Ends the log with an empty segment, so that a start after a crash has nothing to recover.
    pub(super) fn roll(&mut self) {
        if let Some(last) = self.segments.last().filter(|last| last.base < self.end) {
            let template = last.template.clone();
            self.segments.push(SegmentPlan { base: self.end, pieces: Vec::new(), template });
        }
    }

    pub(super) fn first_base(&self) -> Offset {
        self.segments.first().map_or(0, |segment| segment.base)
    }

    /// Whether it has no batch.
    pub(super) fn is_empty(&self) -> bool {
        self.segments.iter().all(|segment| segment.pieces.is_empty())
    }

    /// Whether this plan, which is of another copy, serves every record that `own` serves, and none that
    /// `own` has deleted.
    pub(super) fn can_stand_in_for(&self, own: &LogPlan) -> Result<bool, Error> {
        let (ours, theirs) = (own.pieces(), self.pieces());
        let Some(last) = ours.last() else { return Ok(true) };
        let first_served = |log: &LogPlan| log.first_base().max(log.start.unwrap_or(0));
        Ok(first_served(self) <= first_served(own)
            && self.history.epoch_at(last.last) == last.epoch
            && !revival::has_missed_a_deletion(&theirs, &ours, &own.gaps)?)
    }

    /// Marks every piece as borrowed, and makes the segments take their owner and mode from their new place.
    pub(super) fn borrow_whole(&mut self) {
        self.first_borrowed = Some(self.first_base());
        for segment in &mut self.segments {
            segment.template = None;
            segment.pieces.iter_mut().for_each(Piece::borrow);
        }
    }

    fn pieces(&self) -> Vec<Piece> {
        self.segments.iter().flat_map(|segment| &segment.pieces).cloned().collect()
    }

    pub(super) fn has_segment(&self, base: Option<Offset>) -> bool {
        self.segments.binary_search_by_key(&base, |segment| Some(segment.base)).is_ok()
    }
}

pub(super) fn plan(
    evidence: &PartitionEvidence<'_>,
    folder: &mut Folder,
) -> Result<LogPlan, Error> {
    let is_whole = evidence.facts.partition.scope.is_everything();
    let recorded = evidence.facts.epoch_history();

    let mut own = LocalLog::read(evidence, folder)?;
    misdirected::leave_out(&mut own, folder)?;
    own.pieces = epochs::mend(own.pieces, &recorded, &evidence.model.faults)?;
    let reached = evidence.checkpointed.written_end().map_or(own.end(), |end| end.max(own.end()));
    let start = evidence.checkpointed.log_start.filter(|&start| start <= reached);
    let first_served = start.unwrap_or(0).max(recorded.start().unwrap_or(0));
    if !epochs::describes(&recorded, &own.pieces, first_served) {
        own.history = EpochHistory::default();
    }

    let mut outcome = fill_holes(&own, start, folder)?;
    // A restored first segment is named after its first offset, even if the cleaner has left no batch there.
    own.start = outcome.restored_start.unwrap_or(own.start);
    let borrowed = outcome.pieces.iter().filter(|piece| piece.origin == PieceOrigin::Borrowed);
    let first_borrowed = borrowed.map(|piece| piece.first).min();
    let may_have_transactions =
        !evidence.facts.transactions.is_empty() || !outcome.pieces.is_empty();
    let mut pieces = std::mem::take(&mut own.pieces);
    pieces.append(&mut outcome.pieces);
    pieces.sort_by_key(|piece| piece.first);
    // A batch whose bit was fixed has not had its epoch looked at yet.
    let mut pieces = epochs::mend(pieces, &recorded, &[])?;

    let first = pieces.first().map_or(own.start, |piece| piece.first.min(own.start));
    let mut memory = OldProducerState::gather(&own, first, &outcome.missing);
    if may_have_transactions {
        let ends = markers::restore(&pieces, &outcome, &memory, &own)?;
        outcome.add_markers(&ends.at_their_offsets);
        pieces.extend(ends.markers);
        pieces.sort_by_key(|piece| piece.first);
        folder.items.extend(ends.doubts);
    }

    // A log that lost its end stays short, so that a follower fetches the rest again.
    let after_last = pieces.last().map_or(first, |piece| piece.last + 1);
    let is_short = outcome.missing.last().is_some_and(|last| *last.offsets.end() >= after_last);
    let written_end = if is_short { after_last } else { after_last.max(own.last_base()) };
    let end = written_end.max(if is_whole { start.unwrap_or(0) } else { 0 });
    // The metadata log starts at a snapshot, which can lie inside its first segment.
    let log_start =
        if evidence.model.is_metadata_log() { first_served } else { start.unwrap_or(0) };
    let mut history = epochs::for_log(&recorded, &pieces, log_start.max(first), end);
    // Once the `.deleted` files are left out, a row before the first segment would tell of a loss.
    let facts = evidence.facts;
    let was_being_deleted = facts.config.was_never_tiered()
        && !expired_segments(facts.partition, &facts.listing).is_empty();
    if own.lost_start().is_some() || (is_whole && was_being_deleted) {
        history = history.since(first);
    }
    memory.forget_beyond(end);
    report::describe_ranges(&pieces, &own, &outcome, start.unwrap_or(0), folder);

    let gaps = outcome.gaps(&pieces);
    let (mut written_end, mut end) = (written_end, end);
    if may_have_transactions && evidence.leaves_its_cluster {
        let ends = markers::close(&pieces, end, &memory, &own)?;
        end += ends.markers.len() as Offset;
        written_end = end;
        pieces.extend(ends.markers);
        folder.items.extend(ends.doubts);
    }
    let mut log = LogPlan {
        segments: segments::cut(pieces, &own, written_end)?,
        end,
        start,
        history,
        memory,
        gaps,
        lacks_its_start: outcome.unexplained.iter().any(|(_, place)| *place == HolePlace::Head),
        compacted_otherwise: outcome.compacted_otherwise,
        first_borrowed,
        own_files: own.files,
    };
    // Recovery of the last segment would join a transaction in doubt to the producer's next.
    if is_whole && (end > written_end || folder.has(SalvageKind::InDoubt)) {
        log.roll();
    }
    Ok(log)
}

fn fill_holes(
    own: &LocalLog<'_>,
    start: Option<Offset>,
    folder: &mut Folder,
) -> Result<FilledHoles, Error> {
    let evidence = own.evidence;
    let first_row = own.history.start().or(own.lost_start());
    let holes = Hole::all_in(own, first_row.max(start).max(evidence.remote_end));
    let mut donors = if holes.is_empty() { Vec::new() } else { Donor::all_for(own) };
    let uploads =
        holes.first().and_then(|first| (evidence.uploads_from)(first.offsets.start() - 1));
    donors.extend(uploads.map(|log| Donor::new(own, log, TopicMatch::SameTopic)));
    let mended = |mending| Vec::from_iter(donors.iter().map(|donor| donor.mended(mending)));
    let (mut with_fields, mut with_bits) = (mended(Mending::Fields), mended(Mending::Bits));
    let mut outcome = FilledHoles::default();
    for mut hole in holes {
        for donor in &mut donors {
            donor.fill(&mut hole, folder)?;
        }
        let faulty = Vec::from_iter(donors.iter().positions(Donor::has_faults));
        for &at in &faulty {
            with_fields[at].fill(&mut hole, folder)?;
        }
        if evidence.fixes_bits {
            hole.fix_bits();
            for &at in &faulty {
                with_bits[at].fill(&mut hole, folder)?;
            }
        }
        hole.close(&mut outcome);
    }
    let set_aside = donors.into_iter().filter(|donor| donor.is_compacted_otherwise);
    outcome.compacted_otherwise = set_aside.map(|donor| donor.path).collect();
    Ok(outcome)
}
