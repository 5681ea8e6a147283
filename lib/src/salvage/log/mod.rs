//! Plans the repaired log of one partition. Nothing here writes.
//!
//! The partition's own batches come first, then what other copies add to its holes, then the
//! markers that its indexes prove. The result is a list of [`Piece`]s, cut into segments.

mod piece;
mod reading;
mod numbering;
mod epochs;
mod own;
mod holes;
mod revival;
mod donors;
mod producers;
mod markers;
mod segments;
mod account;

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use self::donors::Donor;
pub(super) use self::donors::topic_id_of;
pub(super) use self::epochs::History;
pub(super) use self::holes::{GAP_CODES, overlap};
use self::holes::{Hole, Outcome};
use self::own::Own;
use self::piece::Origin;
pub(super) use self::producers::{Memory, Producers};
pub(super) use self::segments::SegmentPlan;
use super::folder::Folder;
use super::item::SalvageKind;
use crate::base::Offset;
use crate::base::error::Error;
use crate::base::uuid::Uuid;
use crate::finding::Finding;
use crate::format::file_name::PartitionName;
use crate::layout::inventory::Inventory;
use crate::parallel::Resources;
use crate::survey::partition::PartitionFacts;
use crate::survey::root::{Checkpointed, Shutdown};

/// All that is known of a partition before its repair.
pub(super) struct Evidence<'a> {
    pub(super) facts: &'a PartitionFacts<'a>,
    pub(super) findings: &'a [Finding],
    pub(super) checkpointed: Checkpointed,
    pub(super) shutdown: Shutdown,
    pub(super) topic_id: Option<Uuid>,
    /// Whether the topic's settings ask for compaction.
    pub(super) is_compacted: bool,
    pub(super) copies: Option<&'a Inventory>,
    pub(super) fixes_bits: bool,
    pub(super) resources: &'a Resources,
}

impl Evidence<'_> {
    pub(super) fn is_metadata_log(&self) -> bool {
        self.facts.partition.name.as_ref().is_some_and(PartitionName::is_metadata_log)
    }
}

pub(super) struct LogPlan {
    pub(super) segments: Vec<SegmentPlan>,
    /// The offset after the last batch, or the base of an empty last segment.
    pub(super) end: Offset,
    /// The checkpointed start, unless the log cannot have reached it.
    pub(super) start: Option<Offset>,
    pub(super) history: History,
    pub(super) memory: Memory,
    /// The offsets that no batch holds, where compaction is not known to be the reason.
    pub(super) gaps: Vec<RangeInclusive<Offset>>,
    /// The lowest offset that came from another copy.
    pub(super) first_borrowed: Option<Offset>,
    /// The files that made up the log.
    pub(super) own_files: HashSet<PathBuf>,
}

impl LogPlan {
    /// Ends the log with an empty segment, so that a start after a crash has nothing to recover.
    pub(super) fn roll(&mut self) {
        if let Some(last) = self.segments.last().filter(|last| last.base < self.end) {
            let model = last.model.clone();
            self.segments.push(SegmentPlan { base: self.end, pieces: Vec::new(), model });
        }
    }

    pub(super) fn has_segment(&self, base: Option<Offset>) -> bool {
        self.segments.binary_search_by_key(&base, |segment| Some(segment.base)).is_ok()
    }
}

pub(super) fn plan(evidence: &Evidence<'_>, folder: &mut Folder) -> Result<LogPlan, Error> {
    let (resources, is_whole) =
        (evidence.resources, evidence.facts.partition.scope.is_everything());
    let checkpoint = evidence.facts.epoch_checkpoint.as_ref().and_then(|parsed| parsed.get());
    let recorded = checkpoint.map(|rows| History::new(rows.entries())).unwrap_or_default();

    let mut own = Own::read(evidence, folder)?;
    own.pieces = epochs::mend(own.pieces, &recorded, evidence.findings, resources)?;
    let Checkpointed { log_start, recovery_point, high_watermark, .. } = evidence.checkpointed;
    let reached = recovery_point.max(high_watermark).max(Some(own.end()));
    let start = log_start.filter(|&start| Some(start) <= reached);
    let first_served = start.unwrap_or(0).max(recorded.start().unwrap_or(0));
    let trusted = Some(&recorded).filter(|rows| rows.describes(&own.pieces, first_served));

    let mut outcome = fill_holes(&own, trusted, start, evidence, folder)?;
    let borrowed = outcome.pieces.iter().filter(|piece| piece.origin == Origin::Borrowed);
    let first_borrowed = borrowed.map(|piece| piece.first).min();
    let may_have_transactions =
        !evidence.facts.transactions.is_empty() || !outcome.pieces.is_empty();
    let mut pieces = std::mem::take(&mut own.pieces);
    pieces.append(&mut outcome.pieces);
    pieces.sort_by_key(|piece| piece.first);
    // A batch whose bit was fixed has not had its epoch looked at yet.
    let mut pieces = epochs::mend(pieces, &recorded, &[], resources)?;

    let first = pieces.first().map_or(own.start, |piece| piece.first.min(own.start));
    let mut memory = Memory::gather(evidence, first, &outcome.missing);
    if may_have_transactions && !outcome.missing.is_empty() {
        let ends = markers::restore(&pieces, &outcome.missing, &memory, trusted, resources)?;
        outcome.add_markers(&ends.markers);
        pieces.extend(ends.markers);
        pieces.sort_by_key(|piece| piece.first);
        folder.items.extend(ends.doubts);
    }

    // A log that lost its end stays short, so that a follower fetches the rest again.
    let after_last = pieces.last().map_or(first, |piece| piece.last + 1);
    let is_short = outcome.missing.last().is_some_and(|last| *last.offsets.end() >= after_last);
    let written_end = if is_short { after_last } else { after_last.max(own.last_base()) };
    let end = written_end.max(start.filter(|_| is_whole).unwrap_or(0));
    // The metadata log starts at a snapshot, which can lie inside its first segment.
    let log_start = if evidence.is_metadata_log() { first_served } else { start.unwrap_or(0) };
    let history = recorded.for_log(&pieces, log_start.max(first), end);
    memory.forget_beyond(end);
    account::tell(&pieces, &own.scraps, &outcome, start.unwrap_or(0), evidence, folder);

    let segments = segments::cut(pieces, &own, written_end, resources)?;
    let (gaps, own_files) = (outcome.gaps(), own.files);
    let mut log =
        LogPlan { segments, end, start, history, memory, gaps, first_borrowed, own_files };
    // Recovery of the last segment would join a transaction in doubt to the producer's next.
    if is_whole && (end > written_end || folder.has(SalvageKind::InDoubt)) {
        log.roll();
    }
    Ok(log)
}

fn fill_holes(
    own: &Own,
    history: Option<&History>,
    start: Option<Offset>,
    evidence: &Evidence<'_>,
    folder: &mut Folder,
) -> Result<Outcome, Error> {
    let holes = Hole::all_in(own, evidence, history.and_then(History::start).max(start));
    let mut donors = if holes.is_empty() { Vec::new() } else { Donor::all_for(own, evidence) };
    let mut outcome = Outcome::default();
    for mut hole in holes {
        for donor in &mut donors {
            donor.fill(&mut hole, own, history, evidence.resources, folder)?;
        }
        if evidence.fixes_bits {
            hole.fix_bits();
        }
        hole.close(&mut outcome);
    }
    Ok(outcome)
}
