//! The files that only the KRaft metadata log has: its snapshots and `quorum-state`.

use super::files::if_unusable;
use super::partition::PartitionCheck;
use crate::engine::finding::{Code, Finding, Impact, words};
use crate::engine::log::{PartitionFacts, SegmentFacts};
use crate::format::FileKind;
use crate::io::KafkaFile;

pub(super) fn check(check: &mut PartitionCheck<'_>) {
    let facts = check.facts;
    if let Some(state) = &facts.quorum_state {
        check.report(if_unusable(Code::QUORUM_STATE_MALFORMED, state));
    }

    let is_intact = |file: &&SegmentFacts| file.is_known() && file.flaws.is_empty();
    for snapshot in facts.others.iter().filter(is_intact).filter(|file| file.lacks_footer()) {
        let message = "the snapshot ends before its footer";
        let finding = Finding::new(Code::KRAFT_SNAPSHOT_INCOMPLETE, snapshot.log().path(), message);
        check.report(as_snapshot_finding(facts, snapshot.log(), finding));
    }

    let start = facts.segments.first().map(|segment| segment.base()).filter(|&start| start > 0);
    if let Some(start) =
        start.filter(|&start| check.model.is_metadata_log() && newest_snapshot(facts) < Some(start))
    {
        let covered = newest_snapshot(facts).unwrap_or(0);
        let offsets = covered..=start - 1;
        let message = format!("{} in neither the log nor a snapshot", words::offsets_are(&offsets));
        let finding = Finding::new(Code::KRAFT_SNAPSHOT_MISSING, facts.partition.path(), message);
        check.report(finding.with_offsets(offsets, true));
    }
}

fn newest_snapshot(facts: &PartitionFacts<'_>) -> Option<i64> {
    facts.listing.live(FileKind::KraftSnapshot).next_back()?.offset()
}

/// A node loads only its newest snapshot, and has no fallback when that fails.
pub(super) fn as_snapshot_finding(
    facts: &PartitionFacts<'_>,
    file: &KafkaFile,
    finding: Finding,
) -> Finding {
    if finding.problem.is_unchecked() {
        finding
    } else if file.offset() == newest_snapshot(facts) {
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
