//! The files that only the KRaft metadata log has: its snapshots and `quorum-state`.

use super::files::if_unusable;
use super::partition::PartitionCheck;
use crate::engine::finding::{Code, Finding, words};
use crate::engine::log::{SegmentFacts, newest_kraft_snapshot};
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
        check.report(check.model.in_kraft_snapshot(snapshot.log(), finding));
    }

    let start = facts.segments.first().map(|segment| segment.base()).filter(|&start| start > 0);
    let covered = newest_kraft_snapshot(&facts.listing).and_then(KafkaFile::offset);
    if let Some(start) = start
        .filter(|&start| check.model.is_metadata_log() && covered.is_none_or(|end| end < start))
    {
        let offsets = covered.unwrap_or(0)..=start - 1;
        let message = format!("{} in neither the log nor a snapshot", words::offsets_are(&offsets));
        let finding = Finding::new(Code::KRAFT_SNAPSHOT_MISSING, facts.partition.path(), message);
        check.report(finding.with_offsets(offsets, true));
    }
}
