//! Several analyses from one read of the files.

use std::cell::RefCell;
use std::ops::ControlFlow;

use crate::analysis::check::CheckRun;
use crate::analysis::forecast::replicas::LoadedReplicas;
use crate::analysis::forecast::run::{ClusterAtStart, ForecastRun};
use crate::analysis::forecast::{Forecast, ForecastOutput};
use crate::engine::cluster::Context;
use crate::engine::finding::{Finding, Summary};
use crate::engine::log::{Depth, Rider, model_with_rider};
use crate::engine::run::Resources;
use crate::io::Inventory;

/// Runs a [`Check`] and a [`Forecast`] together, in about the time of either.
///
/// Each gives the results that it gives alone, at the full [`Depth`].
///
/// ```
/// use std::ops::ControlFlow;
/// use kfsck::{Analyses, AnalysisOutput, Forecast, Inventory};
///
/// let inventory = Inventory::open(["../testdata/damaged"])?;
/// let summaries = Analyses::new().check().forecast(Forecast::new()).run(&inventory, |output| {
///     if let AnalysisOutput::Check(finding) = output {
///         println!("{finding}");
///     }
///     ControlFlow::Continue(())
/// });
/// assert!(summaries.check.is_some_and(|summary| summary.errors() == 2));
/// # Ok::<(), kfsck::Error>(())
/// ```
///
/// [`Check`]: crate::Check
#[derive(Clone, Debug, Default)]
pub struct Analyses {
    checks: bool,
    pub(crate) leaves_buckets_out: bool,
    forecast: Option<Forecast>,
    resources: Resources,
}

/// One result of [`Analyses`], by the analysis that it comes from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum AnalysisOutput {
    /// A finding of the check.
    Check(Finding),
    /// A result of the forecast.
    Forecast(ForecastOutput),
}

/// The summary of each analysis that was asked for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use = "a run that was not complete proves nothing"]
pub struct Summaries {
    /// That of the check.
    pub check: Option<Summary>,
    /// That of the forecast.
    pub forecast: Option<Summary>,
}

impl Analyses {
    /// No analysis yet, on all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a check.
    #[must_use]
    pub fn check(mut self) -> Self {
        self.checks = true;
        self
    }

    /// Adds a forecast. Its own resources are not used.
    #[must_use]
    pub fn forecast(mut self, forecast: Forecast) -> Self {
        self.forecast = Some(forecast);
        self
    }

    /// Sets the threads and the progress handle.
    #[must_use]
    pub fn resources(mut self, resources: Resources) -> Self {
        self.resources = resources;
        self
    }

    /// Runs them, and passes each result to `report`, which may stop them all.
    ///
    /// `report` runs on the calling thread. Results come partition by partition.
    pub fn run(
        &self,
        inventory: &Inventory,
        report: impl FnMut(AnalysisOutput) -> ControlFlow<()>,
    ) -> Summaries {
        self.run_with(inventory, &Context::all_in(inventory), Depth::Records, &mut (), report).0
    }

    /// With a forecast, it also gives the replicas as their starts would leave them.
    pub(crate) fn run_with<'a>(
        &self,
        inventory: &Inventory,
        contexts: &[Context<'a>],
        depth: Depth,
        rider: &mut impl Rider,
        report: impl FnMut(AnalysisOutput) -> ControlFlow<()>,
    ) -> (Summaries, Vec<LoadedReplicas<'a>>) {
        let report = RefCell::new(report);
        let report_checked = |findings: Vec<Finding>| {
            findings.into_iter().map(AnalysisOutput::Check).try_for_each(&mut *report.borrow_mut())
        };
        let report_forecast = |output| report.borrow_mut()(AnalysisOutput::Forecast(output));

        let check = CheckRun::new(inventory, contexts);
        let mut checked = self.checks.then(Summary::default);
        let at_start = self
            .forecast
            .as_ref()
            .map(|it| (it, ClusterAtStart::of(contexts, it.named_release(), &self.resources)));
        let mut forecast = at_start.as_ref().map(|(forecast, cluster)| {
            ForecastRun::new(forecast, inventory, cluster, None, report_forecast)
        });
        let mut read = || {
            if let Some(summary) = &mut checked {
                report_checked(check.outside_log_dirs(summary))?;
            }
            if let Some(forecast) = &mut forecast {
                forecast.begin()?;
            }
            // A forecast covers no partition that a check does not.
            let choose = |dir: &_, it: &_| {
                let newest = check.choose(dir, it)?;
                let own =
                    at_start.as_ref().and_then(|(_, cluster)| cluster.config_at_start(dir, it));
                Some(own.unwrap_or(newest))
            };
            let dirs = inventory.log_dirs().iter();
            model_with_rider(dirs, &choose, depth, &self.resources, rider, |modelled| {
                if let Some(summary) = &mut checked {
                    report_checked(check.findings(modelled, summary))?;
                }
                forecast
                    .as_mut()
                    .map_or(ControlFlow::Continue(()), |forecast| forecast.take(modelled))
            })?;
            match checked.as_mut() {
                Some(summary) if !self.leaves_buckets_out => {
                    check.buckets(depth, &self.resources, summary, |it| report_checked(vec![it]))
                }
                _ => ControlFlow::Continue(()),
            }
        };
        let flow = read();
        if let Some(summary) = &mut checked {
            summary.was_stopped = flow.is_break();
        }
        let (forecast, replicas) = forecast.map(|forecast| forecast.finish(flow)).unzip();
        (Summaries { check: checked, forecast }, replicas.unwrap_or_default())
    }
}
