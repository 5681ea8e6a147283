//! The root's checkpoints and its clean marker, against one partition's log.
//!
//! Each is rewritten only now and then, so a row that is behind or absent means nothing.

use super::partition::PartitionCheck;
use crate::engine::finding::{Code, Finding, Impact};
use crate::format::{CLEAN_MARKER, LOG_START_OFFSETS};

pub(super) fn check(check: &mut PartitionCheck<'_>) {
    check.report(clean_marker(check));
    check.report(log_start(check));
}

fn clean_marker(check: &PartitionCheck<'_>) -> Option<Finding> {
    let (flushed, end) = check.model.written_after_the_stop()?;
    let path = check.root.dir.path().join(CLEAN_MARKER);
    let message = "the log goes on after its clean stop";
    let finding = Finding::new(Code::CLEAN_MARKER_CONTRADICTED, &path, message);
    let detail = format!("the recovery point is {flushed}, and the log ends at {end}");
    Some(finding.with_detail(detail).with_related([check.facts.partition.path()]))
}

fn log_start(check: &PartitionCheck<'_>) -> Option<Finding> {
    // A running broker can truncate or replace a log after it wrote the rows.
    if !check.facts.partition.scope.is_everything() || check.root.is_running {
        return None;
    }
    let rows = check.model.durability.checkpointed;
    let (start, end) = (rows.log_start?, check.model.end_offset()?);
    let has_data = check.model.live().iter().any(|log| !log.trusted.is_empty());
    // Only committed records can be deleted, so a true log start is at or below the high watermark.
    let is_vouched_for = rows.high_watermark.is_some_and(|mark| mark >= start);
    let (limit, impact) = if start > end {
        let impact = if has_data && !is_vouched_for { Impact::Proven } else { Impact::Likely };
        (format!("the log's end at {end}"), impact)
    } else if check.model.durability.is_clean() && !is_vouched_for && has_data {
        (format!("the high watermark of {}", rows.high_watermark?), Impact::Likely)
    } else {
        return None;
    };
    let path = check.root.dir.path().join(LOG_START_OFFSETS);
    let message = format!("the log start of {start} lies above {limit}");
    let finding = Finding::new(Code::LOG_START_WRONG, &path, message);
    Some(finding.at_most(impact).with_related([check.facts.partition.path()]))
}
