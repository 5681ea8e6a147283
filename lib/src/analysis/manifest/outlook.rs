//! What a check and a forecast say of a log dir, for those who will have only its manifest.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::analysis::combined::{Analyses, AnalysisOutput};
use crate::analysis::forecast::{Forecast, ForecastOutput};
use crate::engine::cluster::Context;
use crate::engine::digest::{AfterStart, DigestRider, ListedAlarm};
use crate::engine::finding::{Concern, Finding, Problem};
use crate::engine::log::Depth;
use crate::engine::run::Resources;
use crate::io::{Inventory, LogDir};

#[derive(Default)]
pub(super) struct Outlook {
    alarms: Vec<Finding>,
    /// By partition directory.
    after_start: HashMap<PathBuf, AfterStart>,
}

impl Outlook {
    pub(super) fn of(
        inventory: &Inventory,
        contexts: &[Context<'_>],
        rider: &mut DigestRider<'_, '_>,
        resources: &Resources,
    ) -> Self {
        let mut outlook = Outlook::default();
        // Nothing has expired at time 0, so the manifest does not depend on the day.
        let analyses = Analyses::new().check().forecast(Forecast::new().at(0));
        let mut analyses = analyses.resources(resources.clone());
        analyses.leaves_buckets_out = true;
        let _ = analyses.run_with(inventory, contexts, Depth::Checksums, rider, |output| {
            match output {
                AnalysisOutput::Check(finding) if is_lasting(&finding.problem) => {
                    outlook.alarms.push(finding)
                }
                AnalysisOutput::Forecast(ForecastOutput::LogDir(dir)) => {
                    for it in dir.partitions() {
                        let fate =
                            it.log_end_offset().map_or(AfterStart::Stray, AfterStart::EndsAt);
                        outlook.after_start.insert(it.path().to_owned(), fate);
                    }
                }
                _ => {}
            }
            ControlFlow::Continue(())
        });
        outlook
    }

    pub(super) fn after_start(&self, partition: &Path) -> AfterStart {
        self.after_start.get(partition).copied().unwrap_or_default()
    }

    pub(super) fn alarms_in(&self, dir: &LogDir) -> Vec<ListedAlarm> {
        self.alarms.iter().filter_map(|it| ListedAlarm::of(it, dir.path())).collect()
    }
}

/// Whether a manifest stores `problem`: an alarm about the files' bytes, not about this host or this hour.
fn is_lasting(problem: &Problem) -> bool {
    let is_elsewhere = matches!(problem.concern, Concern::Archive | Concern::Bucket);
    !is_elsewhere && (problem.is_proven() || (problem.is_alarm() && problem.remedy.is_some()))
}
