//! Finds the records that break consumers, and the groups that are stuck at them.

// Lowest first: what is usual, what departs from it, what that means for groups.
pub(crate) mod settings;
pub(crate) mod output;
mod topics;
mod sample;
mod format_changes;
mod rule;
mod profile;
mod bad_bytes;
mod anomalies;
mod examine;
mod topic_scan;
mod scan;
mod runs;
mod wording;
mod verdict;
mod commits;
mod registry_faults;
mod poll;
mod leftovers;
mod skipped;
mod blocker;
mod run;

use std::ops::ControlFlow;

use self::commits::Commits;
use self::output::{GroupPosition, Pill, PillsOutput};
use self::run::PillsRun;
use self::settings::Pills;
use crate::base::{Error, Offset};
use crate::engine::broker::missing_among_the_selected;
use crate::engine::cluster::Context;
use crate::engine::finding::{Summary, faults};
use crate::engine::run::Resources;
use crate::format::PartitionName;
use crate::io::Inventory;
use crate::payload::SchemaRegistry;

impl Pills {
    /// Runs the search. `deliver` runs on the calling thread, and may stop it.
    ///
    /// It fails, before anything is delivered, when the [`group`](Self::group) has no offsets.
    pub fn run(
        &self,
        inventory: &Inventory,
        deliver: impl FnMut(PillsOutput) -> ControlFlow<()>,
    ) -> Result<Summary, Error> {
        let contexts = Context::all_in(inventory);
        let commits = match &self.group {
            Some(id) => commits::of_group(&contexts, id)?,
            None => commits::load(&contexts, &|_, _, _, _| true),
        };
        Ok(self.run_on(inventory, &contexts, commits, deliver))
    }

    /// The positions of all groups, but only for the commits that `is_behind(topic, partition, offset)`
    /// accepts.
    pub(crate) fn positions(
        inventory: &Inventory,
        contexts: &[Context<'_>],
        is_behind: &dyn Fn(&str, i32, Offset) -> bool,
        resources: &Resources,
    ) -> Vec<GroupPosition> {
        let all =
            commits::load(contexts, &|_, topic, number, offset| is_behind(topic, number, offset));
        let mut positions = Vec::new();
        if all.iter().any(|commits| !commits.is_empty()) {
            let pills = Pills { is_near_groups: true, ..Pills::new() }.resources(resources.clone());
            let _ = pills.run_on(inventory, contexts, all, |output| {
                if let PillsOutput::Group(position) = output {
                    positions.push(*position);
                }
                ControlFlow::Continue(())
            });
        }
        positions
    }

    fn run_on(
        &self,
        inventory: &Inventory,
        contexts: &[Context<'_>],
        commits: Vec<Commits>,
        deliver: impl FnMut(PillsOutput) -> ControlFlow<()>,
    ) -> Summary {
        let registry =
            self.registry.clone().unwrap_or_else(|| SchemaRegistry::find(inventory).into());
        let (summary, positions, schema_ids) = Default::default();
        let settings = self;
        let mut search = PillsRun { settings, registry, deliver, summary, positions, schema_ids };
        let run = || {
            search.report(inventory.unreadable().iter().map(faults::unreadable).map(Pill::bare))?;
            let is_wanted = |name: &PartitionName| {
                let has_a_commit = |it: &Commits| {
                    it.get(&name.topic).is_some_and(|it| it.contains_key(&name.number))
                };
                !self.is_near_groups || commits.iter().any(has_a_commit)
            };
            let mut missing = missing_among_the_selected(inventory, contexts);
            missing.retain(|it| is_wanted(&it.name));
            search.report(missing.iter().map(|it| Pill::bare(it.finding())))?;
            for (context, commits) in contexts.iter().zip(commits) {
                search.cluster(context, commits)?;
            }
            search.report_registry(contexts)?;
            search.report_groups()
        };
        search.summary.was_stopped = run().is_break();
        search.summary
    }
}
