//! What a check and a forecast say of a log dir, for those who will have only its manifest.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::analysis::combined::{Analyses, AnalysisOutput};
use crate::analysis::forecast::{Forecast, ForecastOutput};
use crate::engine::cluster::Context;
use crate::engine::digest::{AfterStart, DigestRider, ListedAlarm};
use crate::engine::finding::{Code, Finding, Severity};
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
                AnalysisOutput::Check(finding) if is_lasting(&finding) => {
                    outlook.alarms.push(finding)
                }
                AnalysisOutput::Forecast(ForecastOutput::LogDir(dir)) => {
                    outlook.after_start.extend(dir.partitions().iter().map(|partition| {
                        let end = partition.log_end_offset();
                        (
                            partition.path().to_owned(),
                            end.map_or(AfterStart::Stray, AfterStart::EndsAt),
                        )
                    }));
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
        let listed = |finding: &Finding| {
            let parts = finding.path().strip_prefix(dir.path()).ok()?.iter();
            Some(ListedAlarm {
                code: finding.code(),
                severity: finding.severity(),
                path: Vec::from_iter(parts.map(|part| part.to_string_lossy())).join("/"),
                offsets: finding.offsets(),
            })
        };
        self.alarms.iter().filter_map(listed).collect()
    }
}

/// Whether it is about the bytes of the files, and not about this host or this hour.
fn is_lasting(finding: &Finding) -> bool {
    match finding.severity() {
        Severity::Error => {
            ![Code::ARCHIVE_CORRUPT, Code::ARCHIVE_TRUNCATED, Code::REMOTE_OFFSETS_MISSING]
                .contains(&finding.code())
        }
        Severity::Warning => finding.code().remedy().is_some(),
        Severity::Note => false,
    }
}
