//! The root's checkpoints and its clean marker, against one partition's log.
//!
//! Each is rewritten only now and then, so a row that is behind or absent means nothing.

use super::partition::PartitionCheck;
use crate::base::Offset;
use crate::engine::finding::{Code, Finding, Severity, words};
use crate::engine::log::Shutdown;
use crate::format::{CLEAN_MARKER, HIGH_WATERMARKS, LOG_START_OFFSETS};

pub(super) fn check(check: &mut PartitionCheck<'_>) {
    // A running broker can truncate or replace a log after it wrote the rows.
    if !check.facts.partition.scope.is_everything() || check.root.is_running {
        return;
    }
    let Some(end) = check.end_offset() else { return };
    // Where the log's own end is damaged, that finding says it all.
    let is_end_sound = check.holes.iter().all(|(hole, _)| *hole.end() < end)
        && check.live_logs().last().is_some_and(|log| log.misnumbered.is_empty());
    let findings = [
        high_watermark(check, end).filter(|_| is_end_sound),
        clean_marker(check, end).filter(|_| is_end_sound),
        log_start(check, end),
    ];
    for finding in findings.into_iter().flatten() {
        check.report(finding);
    }
}

fn high_watermark(check: &PartitionCheck<'_>, end: Offset) -> Option<Finding> {
    let rows = check.checkpointed;
    let watermark = rows.high_watermark.filter(|&watermark| watermark > end)?;
    let lost = end..=watermark - 1;
    let path = check.root.dir.path().join(HIGH_WATERMARKS);
    let message = format!("{} committed, and not in the log", words::offsets_are(&lost));
    let finding = Finding::new(Code::HIGH_WATERMARK_BEYOND_END, &path, message)
        .with_detail(format!("the high watermark is {watermark}, and the log ends at {end}"))
        .with_offsets(lost, true)
        .with_related([check.facts.partition.path()]);
    Some(if check.shutdown == Shutdown::Clean {
        finding
    } else {
        finding.at_most(Severity::Warning)
    })
}

fn clean_marker(check: &PartitionCheck<'_>, end: Offset) -> Option<Finding> {
    let last = check.live_logs().iter().rfind(|log| !log.trusted.is_empty())?;
    let flushed =
        check.checkpointed.recovery_point.filter(|_| check.shutdown == Shutdown::Clean)?;
    (flushed < last.next_offset()).then(|| {
        let path = check.root.dir.path().join(CLEAN_MARKER);
        Finding::new(Code::CLEAN_MARKER_CONTRADICTED, &path, "the log goes on after its clean stop")
            .with_detail(format!("the recovery point is {flushed}, and the log ends at {end}"))
            .with_related([check.facts.partition.path()])
    })
}

fn log_start(check: &PartitionCheck<'_>, end: Offset) -> Option<Finding> {
    let rows = check.checkpointed;
    let start = rows.log_start?;
    let has_data = check.live_logs().iter().any(|log| !log.trusted.is_empty());
    // Records can be deleted only once they are committed, so a true start is at or below that.
    let is_vouched_for = rows.high_watermark >= Some(start);
    let (limit, severity) = if start > end {
        let severity =
            if has_data && !is_vouched_for { Severity::Error } else { Severity::Warning };
        (format!("the log's end at {end}"), severity)
    } else if check.shutdown == Shutdown::Clean && !is_vouched_for && has_data {
        (format!("the high watermark of {}", rows.high_watermark?), Severity::Warning)
    } else {
        return None;
    };
    let path = check.root.dir.path().join(LOG_START_OFFSETS);
    let finding = Finding::new(
        Code::LOG_START_WRONG,
        &path,
        format!("the log start of {start} lies above {limit}"),
    );
    Some(finding.at_most(severity).with_related([check.facts.partition.path()]))
}
