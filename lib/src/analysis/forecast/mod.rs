//! Says what a broker's next start would do, and what rejoining its peers would.

// Lowest first. A module imports only from those before it.
pub(crate) mod outcome;
mod quorum;
pub(crate) mod rejoin;
mod election;
pub(crate) mod listed;
pub(crate) mod replicas;
mod surviving_damage;
mod coordinators;
mod first_minutes;
mod limits;
mod unknowns;
pub(crate) mod run;

use std::ops::ControlFlow;

use fieldwork::Fieldwork;

use self::outcome::LogDirForecast;
use self::run::{ClusterAtStart, ForecastRun, Replaced};
use crate::base::Timestamp;
use crate::engine::broker::{FileChange, KafkaRelease};
use crate::engine::cluster::Context;
use crate::engine::digest::Manifest;
use crate::engine::finding::{Finding, Summary};
use crate::engine::log::{Depth, model_log_dirs};
use crate::engine::run::Resources;
use crate::io::Inventory;

/// Plays a broker's start over the log dirs of an [`Inventory`], and writes nothing.
///
/// It takes each node's `server.properties` from [`Inventory::configure`].
///
/// ```
/// use std::ops::ControlFlow;
/// use kfsck::{Forecast, ForecastOutput, Inventory, Start};
///
/// let inventory = Inventory::open(["../testdata/damaged"])?;
/// let summary = Forecast::new().at(1_798_200_000_000).without_indexes().run(&inventory, |output| {
///     if let ForecastOutput::LogDir(dir) = output {
///         assert_eq!(dir.start(), Start::Ok);
///         assert_eq!(dir.partitions()[0].removed_offsets(), [307..=444]);
///     }
///     ControlFlow::Continue(())
/// });
/// assert!(summary.records_lost_at_start() > 0);
/// # Ok::<(), kfsck::Error>(())
/// ```
#[derive(Clone, Debug, Default, Fieldwork)]
#[fieldwork(opt_in, with(template = "{}", doc_template = "{}"))]
pub struct Forecast {
    without_indexes: bool,
    after_crash: bool,
    /// Names the release that will start. The default is the one that last ran.
    #[field(with, option_set_some)]
    release: Option<KafkaRelease>,
    /// Sets the moment of the start, which decides what retention deletes. The default is now.
    #[field(with = at, option_set_some)]
    time: Option<Timestamp>,
    pub(crate) manifests: Vec<Manifest>,
    /// Whether other runs cover the partitions that are not selected.
    pub(crate) is_one_shard: bool,
    /// Sets the threads and the progress handle.
    #[field(with)]
    resources: Resources,
}

/// One result of a [`Forecast`].
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant)]
pub enum ForecastOutput {
    /// An obstacle, a loss, or damage that would remain.
    Finding(Finding),
    /// What would be done to a file.
    Change(FileChange),
    /// The outcome for a log dir. These come last.
    LogDir(LogDirForecast),
}

impl Forecast {
    /// A forecast for the files as they are, on all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Supposes that all index files were deleted first.
    #[must_use]
    pub fn without_indexes(mut self) -> Self {
        self.without_indexes = true;
        self
    }

    /// Supposes that the clean-shutdown marker were gone, as it is after a start that failed.
    #[must_use]
    pub fn after_crash(mut self) -> Self {
        self.after_crash = true;
        self
    }

    /// Lets `manifest` stand in for the nodes that it lists, as peers of those in the inventory.
    #[must_use]
    pub fn manifest(mut self, manifest: Manifest) -> Self {
        self.manifests.push(manifest);
        self
    }

    /// Runs the forecast, and passes each result to `report`, which may stop it.
    ///
    /// `report` runs on the calling thread. Results are the same at any number of threads.
    pub fn run(
        &self,
        inventory: &Inventory,
        report: impl FnMut(ForecastOutput) -> ControlFlow<()>,
    ) -> Summary {
        self.run_without(inventory, &Context::all_in(inventory), None, report)
    }

    pub(crate) fn named_release(&self) -> Option<KafkaRelease> {
        self.release
    }

    /// Runs the forecast. Given `replaced`, it covers every other partition directory, whatever was selected.
    /// `contexts` may know more log dirs than the inventory.
    pub(crate) fn run_without(
        &self,
        inventory: &Inventory,
        contexts: &[Context<'_>],
        replaced: Replaced<'_>,
        report: impl FnMut(ForecastOutput) -> ControlFlow<()>,
    ) -> Summary {
        let cluster = ClusterAtStart::of(contexts, self.release, &self.resources);
        let mut run = ForecastRun::new(self, inventory, &cluster, replaced, report);
        let mut flow = run.begin();
        if flow.is_continue() {
            let choose = |dir: &_, partition: &_| cluster.choose(dir, partition, replaced);
            let dirs = inventory.log_dirs().iter();
            flow =
                model_log_dirs(dirs, &choose, Depth::Records, &self.resources, |it| run.take(it));
        }
        run.finish(flow).0
    }
}
