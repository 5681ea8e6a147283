//! Words the faults of a log as findings, in the same way for every command.

use std::path::Path;

use super::fault::{EpochObjection, GapEvidence, GapShape, GapSign, LogFault, LogFaultKind};
use super::files::{is_orphan_index, newest_kraft_snapshot};
use super::model::{LogModel, SegmentModel};
use super::survey::batch::{BatchFlags, FlawKind};
use super::survey::segment::{SegmentFacts, SegmentFlaw, SegmentRole};
use crate::base::Offsets;
use crate::engine::finding::{
    Certainty, Code, Concern, Finding, Impact, Remedy, Residue, faults, words,
};
use crate::format::{FileKind, HIGH_WATERMARKS, PartitionState};
use crate::io::{Absence, DamageCause, DamageFacts, KafkaFile};

impl LogModel<'_> {
    pub(crate) fn finding(&self, fault: &LogFault) -> Finding {
        let segment = fault.segment.map(|index| &self.segments[index]);
        let finding = match (&fault.kind, segment) {
            (
                LogFaultKind::Unread,
                Some(SegmentModel { facts: SegmentFacts { failure: Some(error), .. }, .. }),
            ) => faults::unreadable(error),
            (LogFaultKind::Flaw(number, _), Some(segment)) => flaw(fault, segment.facts, *number),
            (LogFaultKind::ZeroTail, Some(segment)) => zero_tail(fault, segment.facts),
            (LogFaultKind::Misnumbered { stored, batches, correction }, Some(segment)) => {
                in_segment(misnumbered(fault, stored, *batches, *correction), fault, segment)
            }
            (LogFaultKind::WrongEpoch { stored, batches, objection }, Some(segment)) => {
                in_segment(wrong_epoch(fault, *stored, *batches, *objection), fault, segment)
            }
            (LogFaultKind::Overlap, Some(segment)) => overlap(fault, segment.facts.log().path()),
            (LogFaultKind::BelowName, _) => stating(
                Code::SEGMENT_NAME_MISMATCH,
                fault,
                "below the offset in the segment's name",
            ),
            (LogFaultKind::Gap(shape, evidence), _) => self.gap(fault, *shape, evidence),
            (LogFaultKind::LostStart, _) => lost_start(fault),
            (LogFaultKind::NoSegment { was_flushed }, _) => self.no_segment(fault, *was_flushed),
            (LogFaultKind::CommittedBeyondEnd, _) => self.committed_beyond_end(fault),
            _ => unreachable!("a fault in a file names its segment"),
        };
        let mut finding = finding.with_loss(fault.loss.as_ref()).in_partition(self.facts.partition);
        finding.certainty = match fault.impact {
            Impact::Residue(_) => Some(Certainty::CrashResidue),
            Impact::Likely => Some(Certainty::Likely),
            Impact::Proven => Some(Certainty::Proven),
            _ => None,
        };
        finding.problem.hides_records = fault.may_hide_records();
        if let Some(segment) = segment.filter(|it| it.facts.log().is_remote) {
            finding = in_an_upload(finding, fault, segment.facts);
        }
        finding = self.capped_if_deleted(finding);
        finding = match fault.impact {
            Impact::Residue(residue) => as_residue(finding, residue),
            Impact::Likely => finding.at_most(Impact::Likely),
            _ => finding,
        };
        let is_damage = matches!(fault.kind, LogFaultKind::Flaw(..) | LogFaultKind::ZeroTail);
        match segment.filter(|it| it.facts.role == SegmentRole::KraftSnapshot && is_damage) {
            Some(snapshot) => self.in_kraft_snapshot(snapshot.facts.log(), finding),
            None => finding,
        }
    }

    /// Lowers a finding in a `-delete` directory to a warning, since no consumer is served from there. A
    /// broker still loads the directory, so findings about loading or a start are not lowered.
    pub(crate) fn capped_if_deleted(&self, finding: Finding) -> Finding {
        let is_moot = self.facts.partition.state() == PartitionState::Delete
            && !matches!(finding.problem.concern, Concern::Loading | Concern::Start);
        if is_moot { finding.at_most(Impact::Tolerable) } else { finding }
    }

    /// Adapts a finding about a KRaft snapshot. A node loads only the newest, with no fallback if that fails.
    pub(crate) fn in_kraft_snapshot(&self, file: &KafkaFile, finding: Finding) -> Finding {
        // `bootstrap.checkpoint` has no offset, and is read only by a new cluster.
        if finding.problem.is_unchecked() || file.offset().is_none() {
            finding
        } else if file.offset()
            == newest_kraft_snapshot(&self.facts.listing).and_then(KafkaFile::offset)
        {
            finding
                .with_remark("this is the newest KRaft snapshot, the only one that a start reads")
                .with_remedy_of(Code::KRAFT_SNAPSHOT_INCOMPLETE)
        } else {
            finding
                .at_most(Impact::Tolerable)
                .with_remark("a newer KRaft snapshot takes this one's place")
                .with_advice("Find out what changed the file. The node does not need it.")
        }
    }

    /// A clean stop leaves a producer snapshot, if the log has any producer.
    pub(crate) fn missing_snapshot(&self) -> Option<Finding> {
        let has_producers = self.facts.segments.iter().any(|segment| segment.totals.has_producers);
        let has_snapshot = self.facts.listing.live(FileKind::ProducerSnapshot).next().is_some();
        let message = "the log has idempotent or transactional producers, and no .snapshot";
        (has_producers && !has_snapshot && self.durability.is_clean()).then(|| {
            Finding::new(Code::PRODUCER_SNAPSHOT_MISSING, self.facts.partition.path(), message)
        })
    }

    fn gap(&self, fault: &LogFault, shape: GapShape, evidence: &[GapEvidence]) -> Finding {
        let absence = fault.segment.and_then(|index| self.segments[index].facts.log().absence);
        let code = match (absence, shape) {
            (Some(Absence::NoUpload), _) => Code::REMOTE_OFFSETS_MISSING,
            (Some(Absence::ObjectMissing), _) => Code::REMOTE_OBJECT_MISSING,
            (Some(Absence::ObjectDamaged), _) => Code::REMOTE_OBJECT_DAMAGED,
            (None, GapShape::InsideSegment) => Code::OFFSETS_MISSING,
            (None, GapShape::EndOfSegment) => Code::SEGMENT_TRUNCATED,
            (None, GapShape::WholeSegments) => Code::SEGMENT_MISSING,
        };
        let state = if fault.impact == Impact::Proven { "missing" } else { "probably missing" };
        let strongest = evidence.iter().find(|it| it.proves).unwrap_or(&evidence[0]);
        let mut finding = hedging(code, fault, state)
            .with_detail(gap_evidence(strongest))
            .with_related(evidence.iter().map(|it| it.path.as_path()));
        if let Some(bytes) = &fault.bytes {
            finding = finding.with_bytes(bytes.clone());
        }
        match fault.segment {
            Some(index) if shape != GapShape::InsideSegment => {
                let before = self.segments[index].facts.totals.last_batch;
                let after =
                    self.live().get(index + 1).and_then(|next| next.facts.totals.first_batch);
                let from = before.and_then(|it| it.last_time());
                finding.with_times(from, after.and_then(|it| it.first_time()))
            }
            _ => finding,
        }
    }

    fn no_segment(&self, fault: &LogFault, was_flushed: bool) -> Finding {
        let listing = &self.facts.listing;
        let orphans = listing.files.iter().filter(|file| is_orphan_index(file, listing));
        let verb = if was_flushed { "flushed" } else { "committed" };
        let last = *offsets_of(fault).end();
        hedging(Code::SEGMENT_MISSING, fault, "missing")
            .with_detail(format!("there is no .log, and the broker had {verb} up to offset {last}"))
            .with_related(orphans.map(KafkaFile::path))
    }

    fn committed_beyond_end(&self, fault: &LogFault) -> Finding {
        let lost = offsets_of(fault);
        let (end, watermark) = (lost.start(), lost.end() + 1);
        let message = format!("{} committed, and not in the log", words::offsets_are(&lost));
        let checkpoint = self.facts.partition.log_dir.join(HIGH_WATERMARKS);
        Finding::new(Code::HIGH_WATERMARK_BEYOND_END, &checkpoint, message)
            .with_detail(format!("the high watermark is {watermark}, and the log ends at {end}"))
            .with_related([fault.path.as_path()])
    }
}

/// Adapts a finding to an upload. Salvage cannot mend one, and its zeros can stand for an undecodable chunk.
fn in_an_upload(finding: Finding, fault: &LogFault, segment: &SegmentFacts) -> Finding {
    if fault.impact == Impact::Unchecked {
        let failure = segment.failure.as_ref();
        let why = failure.map_or(finding.phrase().to_owned(), |it| it.reason().to_string());
        let finding = finding.with_advice(Code::REMOTE_UNREADABLE.next_step());
        return match finding.problem.concern {
            Concern::Disk => finding.with_shared_cause(why),
            _ => finding,
        };
    }
    let finding = finding.with_remedy_of(Code::REMOTE_OBJECT_DAMAGED);
    match fault.bytes.as_ref().and_then(|bytes| segment.log().undecodable(bytes)) {
        Some(why) => finding.with_detail(why),
        None => finding,
    }
}

/// Only for the kinds of fault that always have offsets.
fn offsets_of(fault: &LogFault) -> Offsets {
    fault.offsets().expect("this kind of fault has offsets")
}

/// A finding whose message is "offsets 7-9 are" followed by `state`.
fn stating(code: Code, fault: &LogFault, state: &str) -> Finding {
    Finding::new(code, &fault.path, format!("{} {state}", words::offsets_are(&offsets_of(fault))))
}

/// The same, with a hedge where the offsets are only bounds.
fn hedging(code: Code, fault: &LogFault, state: &str) -> Finding {
    let loss = fault.loss.as_ref().expect("this kind of fault has offsets");
    Finding::new(code, &fault.path, loss.sentence(state))
}

fn lost_start(fault: &LogFault) -> Finding {
    hedging(Code::SEGMENT_MISSING, fault, "probably missing")
        .with_detail("leader-epoch-checkpoint still lists them, so no broker deleted them")
        .with_remark("once this replica leads, its followers delete them too")
}

fn in_segment(finding: Finding, fault: &LogFault, segment: &SegmentModel<'_>) -> Finding {
    finding.with_segment_bytes(fault.bytes.clone().unwrap_or_default(), segment.facts.log().size())
}

fn flaw(fault: &LogFault, facts: &SegmentFacts, number: usize) -> Finding {
    let (file, loss, flaw) = (facts.log(), fault.loss.as_ref(), &facts.flaws[number]);
    let bytes = flaw.bytes.clone();
    let finding = match &flaw.kind {
        FlawKind::Damage(damage) => faults::damage(file, damage, loss),
        FlawKind::Padding => {
            let cause = DamageCause::Zeroed { zeros: bytes.clone() };
            faults::damage(file, &DamageFacts::bare(bytes, cause), loss)
        }
        FlawKind::Unreadable(unreadable) => faults::unreadable_bytes(file, unreadable, loss),
        FlawKind::Undecodable(error) | FlawKind::BadHeader { error, .. } => {
            faults::undecodable(file, bytes, error, loss)
        }
    };
    with_surroundings(finding, facts, flaw)
}

fn zero_tail(fault: &LogFault, facts: &SegmentFacts) -> Finding {
    let (zeros, bytes) =
        (words::count(facts.padding(), "zero"), fault.bytes.clone().unwrap_or_default());
    match facts.flaws.last() {
        Some(padding) if fault.impact != Impact::Harmless => {
            let message = format!("{zeros} follow the last batch");
            let finding = Finding::new(Code::ZERO_TAIL, &fault.path, message);
            with_surroundings(finding.with_segment_bytes(bytes, facts.log().size()), facts, padding)
        }
        _ => Finding::new(Code::PREALLOCATED, &fault.path, format!("the segment ends in {zeros}"))
            .with_bytes(bytes),
    }
}

/// Adds the times on either side of a flaw, and the count of the records after it.
fn with_surroundings(finding: Finding, facts: &SegmentFacts, flaw: &SegmentFlaw) -> Finding {
    let records_after = facts.totals.records - flaw.records_before;
    let Some(own) = flaw.own_batch() else {
        let from = flaw.before.and_then(|batch| batch.last_time());
        let to = flaw.after.and_then(|batch| batch.first_time());
        return finding.with_times(from, to).with_records_after(records_after);
    };
    let is_counted = own.is_data() && !own.flags.has(BatchFlags::UNDECODABLE);
    let own_records = if is_counted { own.records.into() } else { 0 };
    finding
        .with_times(own.first_time(), own.last_time())
        .with_records_after(records_after - own_records)
}

fn as_residue(finding: Finding, residue: Residue) -> Finding {
    let finding = finding.at_most(Impact::Residue(residue));
    match residue {
        Residue::Committed { high_watermark } => finding
            .with_remark(format!(
                "a crash lost this write although it was committed (the high watermark is {high_watermark})"
            ))
            .with_remedy_of(Code::HIGH_WATERMARK_BEYOND_END),
        Residue::Uncommitted => finding
            .with_remark("a write that a crash or a copy cut short; nothing says that it was committed")
            .with_remedy(
                Some(Remedy::Recover),
                "Nothing needs to be done if no error is reported: recovery cuts the fragment off.",
            ),
        Residue::OfACopy => finding
            .with_remark("normal if the file was copied from a running or killed broker, and damage otherwise")
            .with_advice("Check the whole log dir, whose checkpoints tell the two apart."),
    }
}

fn misnumbered(
    fault: &LogFault,
    stored: &Offsets,
    batches: u64,
    correction: Option<i64>,
) -> Finding {
    let batches = words::count(batches, "batch");
    let mut message = format!("{} out of order", words::offsets_are(stored));
    let mut detail = format!("the base offset is wrong in {batches}");
    if let Some(correction) = correction {
        let right = stored.start().wrapping_add(correction)..=stored.end().wrapping_add(correction);
        message = format!("{} stored as {}", words::offsets_are(&right), words::offsets(stored));
        let difference = stored.start() ^ right.start();
        if difference.count_ones() == 1 {
            let bit = difference.trailing_zeros();
            detail = format!("bit {bit} of the base offset is flipped in {batches}");
        }
    }
    Finding::new(Code::BATCH_OFFSET_WRONG, &fault.path, message).with_detail(detail)
}

fn wrong_epoch(fault: &LogFault, stored: i32, batches: u64, objection: EpochObjection) -> Finding {
    let objection = match objection {
        EpochObjection::HigherBefore(epoch) => format!("it follows epoch {epoch}"),
        EpochObjection::LowerAfter(epoch) => format!("epoch {epoch} follows it"),
        EpochObjection::Negative => "no leader has such an epoch".into(),
        EpochObjection::Checkpoint(epoch) => format!("leader-epoch-checkpoint says {epoch}"),
    };
    let batches = words::count(batches, "batch");
    stating(Code::BATCH_EPOCH_WRONG, fault, "stored with the wrong leader epoch")
        .with_detail(format!("epoch {stored} in {batches}, but {objection}"))
}

fn overlap(fault: &LogFault, earlier: &Path) -> Finding {
    let (name, last) = (words::file_name(earlier), *offsets_of(fault).end());
    stating(Code::SEGMENT_OVERLAP, fault, "claimed by two segments")
        .with_detail(format!("{name} runs on to offset {last}"))
        .with_related([earlier])
}

fn gap_evidence(evidence: &GapEvidence) -> String {
    let name = words::file_name(&evidence.path);
    match evidence.sign {
        GapSign::IndexEntry(offset) => format!("{name} has an entry for offset {offset}"),
        GapSign::IndexWithoutLog => format!("{name} has no .log"),
        GapSign::Flushed(end) => format!("the broker had flushed the log up to offset {}", end - 1),
        GapSign::Uploaded => {
            "they were uploaded, and the bucket has no object that gives them".into()
        }
        GapSign::MetadataLog => "the metadata log is never compacted".into(),
        GapSign::RememberedBatch(offset) => {
            format!("{name} remembers a batch at offset {offset}, and nothing shows compaction")
        }
        GapSign::SnapshotAtRoll => {
            format!("{name} was taken where a segment began, and nothing shows compaction")
        }
        GapSign::KeylessRecords => {
            "the log holds records without a key, which the cleaner would have dropped".into()
        }
        GapSign::NotSetToCompact => {
            "the topic is not set to be compacted, and nothing shows that it ever was".into()
        }
    }
}
