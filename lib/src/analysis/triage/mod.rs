//! From the files of a cluster to one verdict and one plan.
//!
//! The other analyses find the faults, and the advisor has chosen a step for each. This module
//! rehearses those steps together, sees what is left after them, and puts them in order.

// Lowest first. A module imports only from those before it.
pub(crate) mod report;
mod members;
mod evidence;
mod plan;
// The steps, in the order in which they are planned.
mod needs;
mod transfers;
mod repairs;
mod vanishing;
mod remote;
mod elsewhere;
mod forks;
mod clients;
mod causes;
mod starts;
mod verdict;

use fieldwork::Fieldwork;

use self::evidence::{Evidence, Scene};
use self::members::Members;
use self::needs::Needs;
use self::plan::Plan;
use self::repairs::Repair;
use self::report::TriageReport;
use crate::analysis::forecast::Forecast;
use crate::base::Error;
use crate::engine::cluster::Context;
use crate::engine::run::Resources;
use crate::io::{Inventory, Shard};

/// Checks, compares and forecasts the log dirs of one cluster, and plans its way back. It runs nothing.
///
/// ```
/// use kfsck::{Inventory, Safety, Triage};
///
/// // The second is a backup of the first.
/// let inventory = Inventory::open(["../testdata/damaged", "../testdata/healthy"])?;
/// let forecast = kfsck::Forecast::new().at(1_798_200_000_000);
/// let report = Triage::new().forecast(forecast).run(&inventory)?;
/// assert_eq!(report.safety, Safety::AfterRepair);
/// for step in &report.steps {
///     println!("{}: {}", step.reason, step.command.as_deref().unwrap_or_default());
/// }
/// # Ok::<(), kfsck::Error>(())
/// ```
#[derive(Clone, Debug, Default, Fieldwork)]
#[fieldwork(with(template = "{}", doc_template = "{}"))]
pub struct Triage {
    /// Sets the release and the moment of the start, and the manifests of absent nodes.
    forecast: Forecast,
    /// Says that the inventory and the manifests are [narrowed](Inventory::select_shard) to `shard`.
    /// The verdict is then about its partitions alone.
    #[field(option_set_some)]
    shard: Option<Shard>,
    /// Sets the threads and the progress handle.
    resources: Resources,
}

impl Triage {
    /// A triage for a start now, of the release that last ran, on all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs the triage. Sound logs are read once, and results are the same at any number of threads.
    ///
    /// It fails if the paths hold the nodes of several clusters. A run that was cancelled has no plan.
    pub fn run(&self, inventory: &Inventory) -> Result<TriageReport, Error> {
        let contexts = Context::all_in(inventory);
        let members = Members::of(&contexts, &self.forecast.manifests)?;
        let scene =
            Scene { inventory, contexts: &contexts, members: &members, resources: &self.resources };
        let mut forecast = self.forecast.clone();
        forecast.is_one_shard = self.shard.is_some();
        let mut evidence = Evidence::gather(&scene, forecast);
        let replicas = verdict::replicas(&members, &evidence);

        let mut plan = Plan::default();
        plan.shard = self.shard;
        vanishing::save_deleted(&members, &evidence, &mut plan);
        remote::note_losses(&members, &evidence, &mut plan);
        elsewhere::add_steps(&members, &evidence, &mut plan);
        let mut disks =
            Vec::from_iter(members.disks.iter().zip(Needs::of_all(&members, &evidence)));
        // A running node is stopped only once those that are down are repaired.
        disks.sort_by_key(|(disk, _)| disk.root.is_running);
        for (disk, needs) in disks {
            let replicas = &mut evidence.replicas;
            let repair = Repair { scene: &scene, disk, needs, replicas, plan: &mut plan };
            match repair.add_steps() {
                Err(_) if self.resources.progress.is_cancelled() => {
                    evidence.summary.was_stopped = true
                }
                outcome => outcome?,
            }
        }
        forks::add_steps(&scene, &evidence.replicas, &mut plan);
        starts::start_late(&members, &mut plan);
        clients::add_steps(&evidence, &mut plan);
        let mut causes = causes::all(&members, &mut evidence, &plan);
        starts::decide_the_rest(&members, &mut causes, &mut plan);
        starts::verify(&members, self.forecast.named_release(), &mut plan);
        starts::start_all(&members, &mut plan);
        Ok(TriageReport { replicas, ..verdict::report(&members, evidence, causes, plan) })
    }
}
