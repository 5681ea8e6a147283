//! Checks a copy before it gets its name.

use std::ops::ControlFlow;
use std::path::Path;

use crate::analysis::check::Check;
use crate::analysis::salvage::SalvagePlan;
use crate::analysis::salvage::topic::BEYOND_REPAIR;
use crate::base::Error;
use crate::engine::finding::{Code, Finding, Severity};
use crate::io::InventoryOptions;

/// Fails on any error but the gaps that the plan knows of. Returns what else is worth telling.
pub(super) fn run(plan: &SalvagePlan, copy: &Path) -> Result<Vec<Finding>, Error> {
    let inventory = InventoryOptions::new().limits(plan.store.limits()).open([copy])?;
    let mut alarms = Vec::new();
    let summary =
        Check::new().resources(plan.settings.resources.clone()).run(&inventory, |finding| {
            if finding.severity() > Severity::Note && !is_planned(&finding, plan) {
                alarms.push(finding.moved(copy, &plan.output));
            }
            ControlFlow::Continue(())
        });
    if summary.was_stopped() {
        return Err(crate::analysis::salvage::interrupted(&plan.output));
    }
    let is_fatal = |alarm: &&Finding| {
        (alarm.severity() == Severity::Error && !BEYOND_REPAIR.contains(&alarm.code()))
            || alarm.code() == Code::UNREADABLE
    };
    match alarms.iter().find(is_fatal) {
        Some(error) => {
            let reason = format!("the copy did not pass its check, and is removed: {error}");
            Err(Error::refused(&plan.output, reason))
        }
        None => Ok(alarms),
    }
}

/// The codes by which a check tells of offsets that other files remember.
const GAP_CODES: [Code; 3] =
    [Code::SEGMENT_MISSING, Code::SEGMENT_TRUNCATED, Code::OFFSETS_MISSING];

fn is_planned(finding: &Finding, plan: &SalvagePlan) -> bool {
    let Some(offsets) = finding.offsets().filter(|_| GAP_CODES.contains(&finding.code())) else {
        return false;
    };
    let is_in = |name: &Path| finding.path().ancestors().take(2).any(|path| path.ends_with(name));
    let mut partitions = plan.partitions.iter().filter(|partition| is_in(&partition.folder.name));
    partitions.any(|partition| partition.log.gaps.outside(&offsets).is_empty())
}
