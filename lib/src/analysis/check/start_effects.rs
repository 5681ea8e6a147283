//! What the model of a start adds to a partition's findings.
//!
//! Each effect is a remark on the finding that causes it, or its own finding if no rule has proven harm.

use super::partition::PartitionCheck;
use super::segments;
use crate::engine::broker::{Load, ObstacleCause, Reason, Start, StrayReason};
use crate::engine::finding::{Code, Finding, Impact};
use crate::engine::log::Shutdown;
use crate::format::LOG_START_OFFSETS;

pub(super) fn add(check: &mut PartitionCheck<'_>, load: &Load<'_>) {
    // Outside its log dir, nothing says how a partition would be started.
    let is_in_log_dir = check.root.shutdown != Shutdown::Unknown;
    let mut own: Vec<Finding> = Vec::new();
    for obstacle in &load.obstacles {
        match obstacle.cause {
            ObstacleCause::OtherTopic => check.report(obstacle.finding_as(Code::TOPIC_ID_MISMATCH)),
            // The file that is at fault has its own finding.
            ObstacleCause::AlreadyOffline | ObstacleCause::NoTopicId => {}
            _ if obstacle.start < Start::Offline || !is_in_log_dir => {}
            // The topic's settings cause it, so it holds on a running broker too.
            ObstacleCause::IndexFull { .. } => check.report(obstacle.finding()),
            _ => {
                if let Some(cause) = check.alarm_at(&obstacle.path, obstacle.position) {
                    cause.add_remark(obstacle.effect());
                }
                own.extend((!check.root.is_running).then(|| obstacle.finding()));
            }
        }
    }
    let log_starts = check.root.dir.path().join(LOG_START_OFFSETS);
    for removal in &load.removals {
        if removal.impact != Impact::Proven || removal.intact_records == 0 {
            continue;
        }
        let Some(loss) = removal.loss() else { continue };
        // The rule for the log start has weighed whether the records were meant to go.
        let is_judged = matches!(removal.reason, Reason::EndBelowStart(_))
            && check.alarm_at(&log_starts, None).is_some();
        let cause = if is_judged { &log_starts } else { &removal.path };
        let is_told = removal.reason == Reason::Swap && segments::is_short_swap(check.model, cause);
        if let Some(cause) = check.alarm_at(cause, removal.position)
            && !is_told
        {
            cause.add_remark(format!("starting the broker now would delete {loss}"));
        }
        if is_in_log_dir && !is_judged {
            own.extend(removal.finding());
        }
    }
    if !check.has_proven_harm() {
        for finding in own {
            check.report(finding);
        }
    }
    // A missing partition.metadata has its own rule. A running broker has acted by now.
    let stray = load.stray.as_ref().filter(|stray| stray.reason != StrayReason::NoTopicId);
    if !check.root.is_running {
        check.report(stray.map(|stray| stray.finding()));
    }
}
