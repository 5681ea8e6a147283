//! Verdicts on producer snapshots.

use super::files::unusable;
use super::partition::Case;
use crate::base::Offset;
use crate::engine::finding::{Code, Finding, Severity};
use crate::engine::log::{Shutdown, SnapshotFacts};
use crate::format::{FileKind, has_whole_entries};

pub(super) fn check(case: &mut Case<'_>) {
    let facts = case.facts;
    let with_segments = facts.segments.iter().enumerate().flat_map(|(number, segment)| {
        segment.snapshots.iter().map(move |snapshot| (Some(number), snapshot))
    });
    for (segment, snapshot) in
        with_segments.chain(facts.lone_snapshots.iter().map(|snapshot| (None, snapshot)))
    {
        let log_is_sound = segment.is_none_or(|number| case.logs[number].misnumbered.is_empty());
        if let Some(finding) = verdict(case, snapshot, log_is_sound) {
            case.report(finding);
        }
    }

    let has_producers = facts.segments.iter().any(|segment| segment.totals.has_producers);
    let has_snapshot = facts.listing.live(FileKind::ProducerSnapshot).next().is_some();
    if has_producers && !has_snapshot && case.shutdown == Shutdown::Clean {
        let message = "the log has idempotent or transactional producers, and no .snapshot";
        case.report(Finding::new(Code::PRODUCER_SNAPSHOT_MISSING, facts.partition.path(), message));
    }
}

fn verdict(case: &Case<'_>, facts: &SnapshotFacts, log_is_sound: bool) -> Option<Finding> {
    let file = facts.file();
    if let Err(why) = &facts.snapshot.content {
        let finding = unusable(Code::PRODUCER_SNAPSHOT_CORRUPT, file, why);
        // A snapshot is written in place, and flushed with its segment.
        let is_unflushed =
            case.shutdown == Shutdown::Unclean && file.offset() >= case.checkpointed.recovery_point;
        let is_residue = is_unflushed && !has_whole_entries(file.size());
        return Some(if is_residue { finding.at_most(Severity::Note) } else { finding });
    }
    let mismatch = |detail: String| {
        Finding::new(
            Code::PRODUCER_SNAPSHOT_MISMATCH,
            file.path(),
            "the snapshot does not describe this log",
        )
        .with_detail(detail)
    };
    if let Some(producer) = facts.impossible {
        let offset = producer.last_offset.max(producer.transaction_first_offset);
        return Some(mismatch(format!(
            "it has producer {} at offset {offset}, which its name excludes",
            producer.producer_id
        )));
    }
    if let Some(batch) = facts.contradicted.filter(|_| log_is_sound) {
        let (producer, offset) = (batch.producer_id, batch.last_offset);
        return Some(mismatch(format!(
            "the batch at offset {offset} is not what it remembers of producer {producer}"
        )));
    }
    let end = case.end_offset().unwrap_or(Offset::MAX);
    (file.offset() > Some(end) && case.hole_at(end).is_none()).then(|| {
        Finding::new(
            Code::PRODUCER_SNAPSHOT_AHEAD,
            file.path(),
            format!("the log ends before it, at offset {end}"),
        )
    })
}
