//! Verdicts on producer snapshots.

use super::files::unusable;
use super::partition::PartitionCheck;
use crate::engine::finding::{Code, Finding, Impact};
use crate::engine::log::{LastBatch, SnapshotFault};
use crate::io::KafkaFile;

pub(super) fn check(check: &mut PartitionCheck<'_>) {
    for (file, fault) in check.model.snapshots() {
        if let Some(fault) = fault {
            check.report(finding(file, &fault));
        }
    }

    check.report(check.model.missing_snapshot());
}

fn finding(file: &KafkaFile, fault: &SnapshotFault<'_>) -> Finding {
    let mismatch = |detail: String| {
        let message = "the snapshot does not describe this log";
        Finding::new(Code::PRODUCER_SNAPSHOT_MISMATCH, file.path(), message).with_detail(detail)
    };
    match fault {
        SnapshotFault::Unusable { why, is_residue } => {
            let finding = unusable(Code::PRODUCER_SNAPSHOT_CORRUPT, file, why);
            if *is_residue { finding.at_most(Impact::Harmless) } else { finding }
        }
        SnapshotFault::Impossible(state) => {
            let (producer, offset) =
                (state.producer_id, state.last_offset.max(state.transaction_first_offset));
            mismatch(format!(
                "it has producer {producer} at offset {offset}, which its name excludes"
            ))
        }
        SnapshotFault::Contradicted(LastBatch { producer_id, last_offset, .. }) => {
            mismatch(format!(
                "the batch at offset {last_offset} is not what it remembers of producer {producer_id}"
            ))
        }
        SnapshotFault::Ahead(end) => {
            let message = format!("the log ends before it, at offset {end}");
            Finding::new(Code::PRODUCER_SNAPSHOT_AHEAD, file.path(), message)
        }
    }
}
