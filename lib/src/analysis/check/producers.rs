//! Verdicts on producer snapshots.

use super::files::unusable;
use super::partition::PartitionCheck;
use crate::base::Offset;
use crate::engine::finding::{Code, Finding, Severity};
use crate::engine::log::{Shutdown, SnapshotFacts};
use crate::format::{FileKind, has_whole_entries};

pub(super) fn check(check: &mut PartitionCheck<'_>) {
    let facts = check.facts;
    let with_segments = facts.segments.iter().enumerate().flat_map(|(number, segment)| {
        segment.snapshots.iter().map(move |snapshot| (Some(number), snapshot))
    });
    for (segment, snapshot) in
        with_segments.chain(facts.lone_snapshots.iter().map(|snapshot| (None, snapshot)))
    {
        let log_is_sound = segment.is_none_or(|number| check.logs[number].misnumbered.is_empty());
        if let Some(finding) = verdict(check, snapshot, log_is_sound) {
            check.report(finding);
        }
    }

    let has_producers = facts.segments.iter().any(|segment| segment.totals.has_producers);
    let has_snapshot = facts.listing.live(FileKind::ProducerSnapshot).next().is_some();
    if has_producers && !has_snapshot && check.shutdown == Shutdown::Clean {
        let message = "the log has idempotent or transactional producers, and no .snapshot";
        check.report(Finding::new(
            Code::PRODUCER_SNAPSHOT_MISSING,
            facts.partition.path(),
            message,
        ));
    }
}

fn verdict(
    check: &PartitionCheck<'_>,
    facts: &SnapshotFacts,
    log_is_sound: bool,
) -> Option<Finding> {
    let file = facts.file();
    if let Err(why) = &facts.snapshot.content {
        let finding = unusable(Code::PRODUCER_SNAPSHOT_CORRUPT, file, why);
        // A snapshot is written in place, and flushed with its segment.
        let is_unflushed = check.shutdown == Shutdown::Unclean
            && file.offset() >= check.checkpointed.recovery_point;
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
    let end = check.end_offset().unwrap_or(Offset::MAX);
    (file.offset() > Some(end) && check.hole_at(end).is_none()).then(|| {
        Finding::new(
            Code::PRODUCER_SNAPSHOT_AHEAD,
            file.path(),
            format!("the log ends before it, at offset {end}"),
        )
    })
}
