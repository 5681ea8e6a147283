//! Offsets that no batch holds. Compaction leaves gaps too, so a loss needs evidence.

use super::fault::{GapEvidence, GapShape, GapSign, LogFault, LogFaultKind};
use super::files::is_orphan_index;
use super::model::{LogModel, SegmentModel};
use super::start;
use super::survey::batch::BatchFlags;
use super::survey::index_audit::{IndexMismatch, IndexMismatchKind};
use super::survey::segment::{SegmentFacts, SegmentRole};
use crate::base::{Offset, OffsetSet, Offsets, Position};
use crate::engine::finding::{Impact, Loss};
use crate::format::{FileKind, FileState};
use crate::io::KafkaFile;

struct Gap {
    /// The live segment that it lies in or after. A gap before all live segments goes with the first.
    segment: usize,
    /// Where in that segment. `None` is after its last batch.
    position: Option<Position>,
    offsets: Offsets,
}

pub(super) fn find(model: &mut LogModel<'_>) {
    model.faults.extend(lost_start(model));
    let holes = model.holes().map(|(hole, _)| hole.clone());
    let (mut accounted_for, replaced) = (OffsetSet::from_iter(holes), being_replaced(model));
    for index in 0..model.live().len() {
        let trusted = &model.segments[index].trusted;
        model.harmless_gaps += trusted.iter().map(|stretch| stretch.inner_gaps).sum::<u64>();
        for gap in beside_swaps(model, gaps_in(model, index), &replaced) {
            if accounted_for.overlaps(&gap.offsets) {
                continue;
            }
            let Some(fault) = examine(model, &gap) else {
                model.harmless_gaps += 1;
                continue;
            };
            let id = model.add(fault);
            if let Some(position) = gap.position {
                model.segments[index].shifted_from.get_or_insert((position, id));
            }
            accounted_for.insert(gap.offsets);
        }
    }
    let at_the_end = no_segment(model).or_else(|| committed_beyond_end(model));
    model.faults.extend(at_the_end);
}

fn gaps_in(model: &LogModel<'_>, index: usize) -> Vec<Gap> {
    let segment = &model.segments[index];
    if !segment.facts.is_known() {
        return Vec::new();
    }
    let mut gaps = Vec::new();
    let mut next = segment.facts.base();
    if index == 0
        && let Some(swap) = model.segments.iter().find(|it| it.facts.role == SegmentRole::Swap)
    {
        gaps.push(Gap { segment: 0, position: None, offsets: swap.facts.base()..=next - 1 });
    }
    for stretch in &segment.trusted {
        let offsets = next..=stretch.first.saturating_sub(1);
        gaps.push(Gap { segment: index, position: Some(stretch.bytes.start), offsets });
        next = stretch.last.saturating_add(1);
    }
    if let Some(end) = segment.ceiling.or_else(|| former_end(model, segment)) {
        gaps.push(Gap { segment: index, position: None, offsets: next..=end.saturating_sub(1) });
    }
    gaps.retain(|gap| !gap.offsets.is_empty());
    gaps
}

/// How far other files say that the last segment, or segments after it, once reached.
fn former_end(model: &LogModel<'_>, last: &SegmentModel<'_>) -> Option<Offset> {
    let mut indexed = Vec::new();
    if !model.durability.has_crashed() {
        indexed.extend(last.facts.indexed_beyond());
    }
    let lone = model.facts.lone_indexes.iter();
    let orphans = lone.filter(|index| is_orphan_index(&index.file, &model.facts.listing));
    indexed.extend(orphans.filter_map(|index| index.highest_offset));

    let indexed_end = indexed.into_iter().max().map(|offset| offset.saturating_add(1));
    let flushed_end = model.durability.flushed_end();
    if model.durability.is_clean() {
        flushed_end.or(indexed_end)
    } else {
        flushed_end.max(indexed_end)
    }
}

/// The offsets that `.swap` files hold. The cleaner has renamed the old files, and not yet these.
fn being_replaced(model: &LogModel<'_>) -> OffsetSet {
    let files = model.facts.listing.files.iter();
    let swaps =
        files.filter(|file| file.kind() == FileKind::Log && file.state() == FileState::Swap);
    let scanned = model.segments.iter().filter(|it| it.facts.role == SegmentRole::Swap);
    let by_name = swaps.filter_map(KafkaFile::offset).map(|base| base..=base);
    let held = scanned.map(|swap| swap.facts.base()..=swap.next_offset().saturating_sub(1));
    by_name.chain(held).collect()
}

/// The parts of `gaps` that no `.swap` accounts for. The cleaner may have dropped the offsets right after one,
/// but then it leaves no index of them.
fn beside_swaps(model: &LogModel<'_>, gaps: Vec<Gap>, replaced: &OffsetSet) -> Vec<Gap> {
    let listing = &model.facts.listing;
    let is_unexplained = |part: &Offsets, base: Offset| {
        let before = part.start().saturating_sub(1);
        let follows_a_swap = *part.start() != base && replaced.overlaps(&(before..=before));
        !follows_a_swap || listing.within(part).any(|file| is_orphan_index(file, listing))
    };
    let parts = gaps.into_iter().flat_map(|gap| {
        let mut parts = replaced.outside(&gap.offsets);
        parts.retain(|part| is_unexplained(part, model.segments[gap.segment].facts.base()));
        parts.into_iter().map(move |offsets| Gap { offsets, ..gap })
    });
    parts.collect()
}

/// The fault that `gap` is, if there is evidence of a loss.
fn examine(model: &LogModel<'_>, gap: &Gap) -> Option<LogFault> {
    let mut evidence = own_indexes(model, gap);
    evidence.extend(other_files(model, gap));
    if !model.compaction.has_run() {
        evidence.extend(signs_without_compaction(model, gap));
    }
    let segment = &model.segments[gap.segment];
    let file = segment.facts.log();
    if file.is_remote {
        evidence.insert(0, GapEvidence::of(file, GapSign::Uploaded, true));
    }
    if evidence.is_empty() {
        return None;
    }
    let shape = shape(gap, segment, &evidence);
    let impact = if evidence.iter().any(|it| it.proves) { Impact::Proven } else { Impact::Likely };
    let has_exact_end =
        gap.position.is_some() || segment.ceiling.is_some() || model.durability.is_clean();
    let position = gap.position.unwrap_or(file.size());
    let (path, bytes) = match shape {
        GapShape::WholeSegments if file.is_remote => (file.path(), None),
        GapShape::WholeSegments => (model.facts.partition.path(), None),
        _ => (file.path(), Some(position..position)),
    };
    Some(LogFault {
        segment: Some(gap.segment),
        bytes,
        loss: Loss::new(gap.offsets.clone(), has_exact_end && !model.compaction.has_run()),
        hole: Some(gap.offsets.clone()),
        ..LogFault::new(LogFaultKind::Gap(shape, evidence), impact, path)
    })
}

fn shape(gap: &Gap, segment: &SegmentModel<'_>, evidence: &[GapEvidence]) -> GapShape {
    let log = segment.facts.log().path();
    let is_its_own = |it: &GapEvidence| it.path.file_stem() == log.file_stem() && it.path != log;
    let names_a_segment = |it: &GapEvidence| match it.sign {
        GapSign::IndexEntry(_) | GapSign::RememberedBatch(_) => false,
        GapSign::IndexWithoutLog | GapSign::SnapshotAtRoll => true,
        _ => segment.ceiling.is_some(),
    };
    if gap.position.is_some() {
        GapShape::InsideSegment
    } else if segment.facts.log().is_remote {
        if segment.facts.log().size() == 0 {
            GapShape::WholeSegments
        } else {
            GapShape::EndOfSegment
        }
    } else if evidence.iter().any(names_a_segment) && !evidence.iter().any(is_its_own) {
        GapShape::WholeSegments
    } else {
        GapShape::EndOfSegment
    }
}

impl GapEvidence {
    fn of(file: &KafkaFile, sign: GapSign, proves: bool) -> Self {
        GapEvidence { path: file.path().to_owned(), sign, proves }
    }
}

/// Evidence from the segment's own indexes. The cleaner rewrites them, so they never list what it removed.
fn own_indexes(model: &LogModel<'_>, gap: &Gap) -> Vec<GapEvidence> {
    let segment = &model.segments[gap.segment];
    if segment.overflows() || (segment.ceiling.is_none() && model.durability.has_crashed()) {
        return Vec::new();
    }
    let facts = segment.facts;
    let first_mismatch = facts.offset_index.as_ref().and_then(|index| index.mismatches.first());
    let tells_of_the_gap = |mismatch: &&IndexMismatch| {
        let is_consistent = match gap.position {
            // Batches that were cut out of the middle also shift every later position.
            Some(position) => first_mismatch.is_some_and(|first| first.seen_from >= position),
            None => mismatch.kind == IndexMismatchKind::BeyondLog,
        };
        is_consistent && gap.offsets.contains(&mismatch.first_offset)
    };
    let mut evidence = Vec::new();
    for index in facts.indexes().filter(|index| !index.is_padded()) {
        if let Some(mismatch) = index.mismatches.iter().find(tells_of_the_gap) {
            let sign = GapSign::IndexEntry(mismatch.first_offset);
            evidence.push(GapEvidence::of(&index.file, sign, true));
        }
    }
    let mut markers = facts.aborts.entries().iter().map(|entry| entry.last_offset);
    if gap.position.is_none()
        && !model.compaction.has_run()
        && let Some(index) = &facts.aborts.index
        && let Some(marker) = markers.find(|marker| gap.offsets.contains(marker))
    {
        evidence.push(GapEvidence::of(&index.file, GapSign::IndexEntry(marker), true));
    }
    evidence
}

fn other_files(model: &LogModel<'_>, gap: &Gap) -> Vec<GapEvidence> {
    let (segment, listing) = (&model.segments[gap.segment], &model.facts.listing);
    let mut evidence = Vec::new();
    let mut flushed_end = None;
    if gap.position.is_none() {
        for file in listing.within(&gap.offsets).filter(|file| is_orphan_index(file, listing)) {
            evidence.push(GapEvidence::of(file, GapSign::IndexWithoutLog, true));
        }
        if segment.ceiling.is_none() {
            flushed_end = model.durability.flushed_end();
        }
    }
    let log = segment.facts.log();
    if let Some(end) = flushed_end.filter(|end| end > gap.offsets.start()) {
        evidence.push(GapEvidence::of(log, GapSign::Flushed(end), true));
    } else if model.is_metadata_log() {
        evidence.push(GapEvidence::of(log, GapSign::MetadataLog, true));
    }
    evidence
}

/// Evidence of a loss that counts only if the cleaner has never run on the log.
fn signs_without_compaction(model: &LogModel<'_>, gap: &Gap) -> Vec<GapEvidence> {
    let segments = &model.facts.segments;
    let is_keyless = |segment: &SegmentFacts| segment.totals.flags.has(BatchFlags::KEYLESS);
    let has_keyless_data = segments[..=gap.segment].iter().any(is_keyless);
    let mut evidence = Vec::new();
    for snapshot in segments[gap.segment..].iter().take(2).flat_map(|segment| &segment.snapshots) {
        if let Some(&offset) = snapshot.absent.iter().find(|offset| gap.offsets.contains(offset)) {
            let (sign, proves) =
                (GapSign::RememberedBatch(offset), model.durability.knows_the_cleaner);
            evidence.push(GapEvidence::of(snapshot.file(), sign, proves));
        }
        if gap.position.is_none() && snapshot.file().offset() == Some(*gap.offsets.start()) {
            let sign = GapSign::SnapshotAtRoll;
            evidence.push(GapEvidence::of(snapshot.file(), sign, has_keyless_data));
        }
    }
    // At the head of a segment, the cleaner would have met no such record before the gap.
    let log = segments[gap.segment].log();
    if has_keyless_data && gap.position != Some(0) {
        evidence.push(GapEvidence::of(log, GapSign::KeylessRecords, false));
    }
    // A follower names its first segment after an offset that its leader may no longer have.
    let is_before_the_log = (gap.segment, gap.position) == (0, Some(0))
        || model.durability.checkpointed.log_start.is_some_and(|start| start > *gap.offsets.end());
    // The metadata holds neither a topic's earlier settings nor the broker's defaults.
    let config = model.facts.config;
    if config.is_known && config.compacts != Some(true) && !is_before_the_log {
        evidence.push(GapEvidence::of(log, GapSign::NotSetToCompact, false));
    }
    evidence
}

/// The fault of a log whose first segments are gone. The cleaner may have emptied them, so it is no proof.
fn lost_start(model: &LogModel<'_>) -> Option<LogFault> {
    let (facts, row) = (model.facts, model.durability.checkpointed.log_start);
    let files = (facts.partition, &facts.listing);
    let lost = start::lost_start(files, row, || facts.epoch_history(), || facts.config)?;
    Some(LogFault {
        loss: Loss::new(lost.clone(), !model.compaction.allows_gaps()),
        hole: Some(lost),
        ..LogFault::new(LogFaultKind::LostStart, Impact::Likely, facts.partition.path())
    })
}

/// The fault of a directory with no `.log`. A broker keeps at least an empty segment in a loaded partition.
fn no_segment(model: &LogModel<'_>) -> Option<LogFault> {
    let (listing, durability) = (&model.facts.listing, &model.durability);
    let is_log = |file: &KafkaFile| match file.state() {
        FileState::Copy => false,
        // A broker rolls a new segment before it deletes the last one, unless the directory goes too.
        FileState::Deleted if model.facts.partition.live_name().is_some() => false,
        _ => file.kind() == FileKind::Log,
    };
    if listing.files.iter().any(is_log) {
        return None;
    }
    let mut orphans = listing.files.iter().filter(|file| is_orphan_index(file, listing));
    let first = orphans
        .next()
        .and_then(KafkaFile::offset)
        .or(durability.checkpointed.log_start)
        .unwrap_or(0);
    // The metadata log has no recovery point, and is flushed before any snapshot of its producers.
    let flushed = match durability.checkpointed.recovery_point {
        None if model.is_metadata_log() => durability.newest_snapshot,
        row => row,
    };
    let end = flushed.max(durability.checkpointed.high_watermark)?;
    let kind = LogFaultKind::NoSegment { was_flushed: flushed == Some(end) };
    Some(LogFault {
        loss: Some(Loss::new(first..=end.saturating_sub(1), false)?),
        hole: Some(first..=Offset::MAX),
        ..LogFault::new(kind, Impact::Proven, model.facts.partition.path())
    })
}

/// The fault of a high watermark beyond the log's end. After a crash that is expected of a replica that had
/// not flushed, and the other replicas have the rest.
fn committed_beyond_end(model: &LogModel<'_>) -> Option<LogFault> {
    let offsets =
        model.settled_end()?..=model.durability.checkpointed.high_watermark?.saturating_sub(1);
    let impact = if model.durability.is_clean() { Impact::Proven } else { Impact::Likely };
    Some(LogFault {
        segment: Some(model.live().len() - 1),
        loss: Some(Loss::new(offsets, true)?),
        ..LogFault::new(LogFaultKind::CommittedBeyondEnd, impact, model.facts.partition.path())
    })
}
