//! The files that only the KRaft metadata log has: its snapshots and `quorum-state`.

use super::files::unusable;
use super::partition::PartitionCheck;
use crate::engine::finding::{Code, Finding, Severity, words};
use crate::engine::log::{BatchRole, SegmentRole};
use crate::format::FileKind;
use crate::io::KafkaFile;

pub(super) fn check(check: &mut PartitionCheck<'_>) {
    let facts = check.facts;
    if let Some(state) = &facts.quorum_state
        && let Err(why) = &state.content
    {
        check.report(unusable(Code::QUORUM_STATE_MALFORMED, &state.file, why));
    }

    let snapshots = facts
        .others
        .iter()
        .filter(|other| other.role == SegmentRole::KraftSnapshot && other.is_known());
    for snapshot in snapshots.filter(|snapshot| snapshot.flaws.is_empty()) {
        // The preview in Kafka 2.8 wrote neither header nor footer.
        let should_have_footer =
            snapshot.totals.first_batch.is_none_or(|batch| batch.role == BatchRole::SnapshotHeader);
        if should_have_footer
            && snapshot
                .totals
                .last_batch
                .is_none_or(|batch| batch.role != BatchRole::SnapshotFooter)
        {
            let finding = Finding::new(
                Code::KRAFT_SNAPSHOT_INCOMPLETE,
                snapshot.log().path(),
                "the snapshot ends before its footer",
            );
            check.report(as_snapshot_finding(check, snapshot.log(), finding));
        }
    }

    let start = facts.segments.first().map(|segment| segment.base()).filter(|&start| start > 0);
    if let Some(start) =
        start.filter(|&start| check.is_metadata_log() && newest_snapshot(check) < Some(start))
    {
        let covered = newest_snapshot(check).unwrap_or(0);
        let offsets = covered..=start - 1;
        let message = format!("{} in neither the log nor a snapshot", words::offsets_are(&offsets));
        check.report(
            Finding::new(Code::KRAFT_SNAPSHOT_MISSING, facts.partition.path(), message)
                .with_offsets(offsets, true),
        );
    }
}

fn newest_snapshot(check: &PartitionCheck<'_>) -> Option<i64> {
    check.facts.listing.live(FileKind::KraftSnapshot).next_back()?.offset()
}

/// A node loads only its newest snapshot, and has no fallback when that fails.
pub(super) fn as_snapshot_finding(
    check: &PartitionCheck<'_>,
    file: &KafkaFile,
    finding: Finding,
) -> Finding {
    if finding.code().means_unchecked() {
        finding
    } else if file.offset() == newest_snapshot(check) {
        finding
            .with_remark("this is the newest KRaft snapshot, the only one that a start reads")
            .with_remedy_of(Code::KRAFT_SNAPSHOT_INCOMPLETE)
    } else {
        finding
            .at_most(Severity::Warning)
            .with_remark("a newer KRaft snapshot takes this one's place")
            .with_advice("Find out what changed the file. The node does not need it.")
    }
}
