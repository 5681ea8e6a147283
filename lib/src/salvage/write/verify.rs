//! Checks a copy before it gets its name.

use std::ops::ControlFlow;
use std::path::Path;

use crate::base::error::Error;
use crate::check::Check;
use crate::finding::code::Code;
use crate::finding::{Finding, Severity};
use crate::layout::options::InventoryOptions;
use crate::salvage::SalvagePlan;
use crate::salvage::log::GAP_CODES;
use crate::salvage::topic::BEYOND_REPAIR;

/// Fails on any error but the gaps that the plan knows of. Returns what else is worth telling.
pub(super) fn run(plan: &SalvagePlan, copy: &Path) -> Result<Vec<Finding>, Error> {
    let inventory = InventoryOptions::new().limits(&plan.limits).open([copy])?;
    let mut alarms = Vec::new();
    let summary =
        Check::new().resources(plan.settings.resources.clone()).run(&inventory, |finding| {
            if finding.severity() > Severity::Note && !is_planned(&finding, plan) {
                alarms.push(finding.moved(copy, &plan.output));
            }
            ControlFlow::Continue(())
        });
    if summary.was_stopped() {
        return Err(crate::salvage::interrupted(&plan.output));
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

fn is_planned(finding: &Finding, plan: &SalvagePlan) -> bool {
    let Some(offsets) = finding.offsets().filter(|_| GAP_CODES.contains(&finding.code())) else {
        return false;
    };
    let is_in = |name: &Path| finding.path().ancestors().take(2).any(|path| path.ends_with(name));
    let mut partitions = plan.partitions.iter().filter(|partition| is_in(&partition.folder.name));
    partitions.any(|partition| partition.log.gaps.outside(&offsets).is_empty())
}
