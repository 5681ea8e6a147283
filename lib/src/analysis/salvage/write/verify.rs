//! Checks a copy before it gets its name.

use std::ops::ControlFlow;
use std::path::Path;

use crate::analysis::check::Check;
use crate::analysis::salvage::SalvagePlan;
use crate::base::Error;
use crate::engine::finding::{Concern, Finding, Problem};
use crate::io::InventoryOptions;

/// Fails on any proven fault but the gaps that the plan knows of. Returns what else is worth telling.
pub(super) fn run(plan: &SalvagePlan, copy: &Path) -> Result<Vec<Finding>, Error> {
    let inventory = InventoryOptions::new().limits(plan.store.limits()).open([copy])?;
    let mut alarms = Vec::new();
    let summary =
        Check::new().resources(plan.settings.resources.clone()).run(&inventory, |finding| {
            if finding.problem.is_alarm() && !is_planned(&finding.problem, plan) {
                alarms.push(finding.moved(copy, &plan.output));
            }
            ControlFlow::Continue(())
        });
    if summary.was_stopped() {
        return Err(Error::interrupted(&plan.output));
    }
    // A copy that lies in the wrong place is still worth having.
    let is_fatal = |Finding { problem, .. }: &&Finding| {
        (problem.is_proven() && !problem.concern.is_placement()) || problem.concern == Concern::Disk
    };
    match alarms.iter().find(is_fatal) {
        Some(error) => {
            let reason = format!("the copy did not pass its check, and is removed: {error}");
            Err(Error::refused(&plan.output, reason))
        }
        None => Ok(alarms),
    }
}

fn is_planned(problem: &Problem, plan: &SalvagePlan) -> bool {
    let (Concern::Gap, Some(offsets)) = (problem.concern, &problem.offsets) else {
        return false;
    };
    let is_in = |name: &Path| problem.path.ancestors().take(2).any(|path| path.ends_with(name));
    let mut partitions = plan.partitions.iter().filter(|partition| is_in(&partition.folder.name));
    partitions.any(|partition| partition.log.gaps.outside(offsets).is_empty())
}
