//! What the analyses say, from one read of the files.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use super::members::Members;
use crate::analysis::combined::{Analyses, AnalysisOutput};
use crate::analysis::compare::matching::Matching;
use crate::analysis::compare::outcome::{Comparison, Verdict};
use crate::analysis::compare::{Compare, CompareOutput};
use crate::analysis::forecast::outcome::Unexamined;
use crate::analysis::forecast::rejoin::LoadedReplica;
use crate::analysis::forecast::replicas::LoadedReplicas;
use crate::analysis::forecast::{Forecast, ForecastOutput};
use crate::analysis::pills::output::GroupPosition;
use crate::analysis::pills::settings::Pills;
use crate::engine::cluster::{Assignment, Context};
use crate::engine::digest::{DigestRider, DigestedLog, Taken};
use crate::engine::finding::{Concern, Finding, Problem, Summary};
use crate::engine::log::Depth;
use crate::engine::run::Resources;
use crate::io::Inventory;

/// The errors and warnings of each analysis, and the facts that a plan rests on.
#[derive(Default)]
pub(super) struct Evidence<'a> {
    pub(super) checked: Vec<Finding>,
    pub(super) foreseen: Vec<Finding>,
    pub(super) compared: Vec<Finding>,
    /// The comparisons of the partitions whose copies disagree.
    pub(super) comparisons: Vec<Comparison>,
    pub(super) replicas: LoadedReplicas<'a>,
    /// The positions of the groups that something blocks.
    pub(super) groups: Vec<GroupPosition>,
    pub(super) unexamined: BTreeSet<Unexamined>,
    pub(super) summary: Summary,
}

pub(super) struct Scene<'s, 'a> {
    pub(super) inventory: &'s Inventory,
    pub(super) contexts: &'s [Context<'a>],
    pub(super) members: &'s Members<'s, 'a>,
    pub(super) resources: &'s Resources,
}

impl<'a> Evidence<'a> {
    /// What the plan is made from.
    pub(super) fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.checked.iter().chain(&self.foreseen).chain(&self.compared).map(|it| &it.problem)
    }

    pub(super) fn about(&self, concern: Concern) -> impl Iterator<Item = &Problem> {
        self.problems().filter(move |problem| problem.concern == concern)
    }

    pub(super) fn gather(scene: &Scene<'_, 'a>, forecast: Forecast) -> Self {
        let mut evidence = Evidence::default();
        let taken = evidence.check_and_forecast(scene, forecast);
        evidence.read_manifests(scene.members);
        evidence.compare(scene, taken);
        evidence.find_stuck_groups(scene);
        evidence.summary.was_stopped |= scene.resources.progress.is_cancelled();
        evidence
    }

    fn check_and_forecast(&mut self, scene: &Scene<'_, 'a>, forecast: Forecast) -> Taken {
        let Scene { inventory, contexts, members, resources } = *scene;
        // A backup's own faults are no reason to touch a node.
        let is_wanted = |it: &Problem| {
            let may_be_a_members =
                members.nameless.iter().any(|dir| it.path.starts_with(dir.path()));
            let is_a_members = members.is_empty()
                || members.node_of(&it.path).is_some()
                || (may_be_a_members && it.partition.is_none());
            let is_in_a_copy =
                || inventory.log_dirs().iter().any(|dir| it.path.starts_with(dir.path()));
            it.is_alarm() && (is_a_members || !is_in_a_copy())
        };
        let has_peers = members.ids().len() > 1;
        let digested = if has_peers { &members.disks[..] } else { &[] };
        let roots = digested.iter().map(|disk| disk.root);
        let mut rider = DigestRider::new(roots, &DigestedLog::of);
        let analyses = Analyses::new().check().forecast(forecast).resources(resources.clone());
        let (summaries, replicas) =
            analyses.run_with(inventory, contexts, Depth::Records, &mut rider, |output| {
                match output {
                    AnalysisOutput::Check(it) if is_wanted(&it.problem) => self.checked.push(it),
                    AnalysisOutput::Check(it)
                        if it.problem.concern == Concern::DeletedRecords
                            && members.disk_of(it.path()).is_some() =>
                    {
                        self.unexamined.insert(Unexamined::DeletedData);
                    }
                    AnalysisOutput::Forecast(ForecastOutput::Finding(it))
                        if is_wanted(&it.problem) =>
                    {
                        self.foreseen.push(it)
                    }
                    AnalysisOutput::Forecast(ForecastOutput::LogDir(dir))
                        if members.disk_of(dir.path()).is_some() =>
                    {
                        self.unexamined.extend(dir.unexamined());
                    }
                    _ => {}
                }
                ControlFlow::Continue(())
            });
        self.summary = summaries.check.unwrap_or_default();
        // `replicas` has an entry for each context, and then those of manifests that match no context.
        let own =
            members.context.and_then(|own| contexts.iter().position(|it| std::ptr::eq(it, own)));
        self.replicas = replicas.into_iter().nth(own.unwrap_or(contexts.len())).unwrap_or_default();
        let is_a_members = |it: &LoadedReplica| members.node_of(&it.path).is_some();
        for replicas in self.replicas.0.values_mut() {
            replicas.loaded.retain(is_a_members);
            replicas.empty.retain(is_a_members);
        }
        rider.taken
    }

    fn read_manifests(&mut self, members: &Members<'_, '_>) {
        for stand_in in &members.listed {
            self.summary.partitions += stand_in.dir.partitions.len() as u64;
            if !stand_in.dir.is_checked {
                self.unexamined.insert(Unexamined::StartsOfListedNodes);
            }
            self.checked.extend(stand_in.dir.alarms.iter().map(|it| it.finding(&stand_in.path)));
        }
        if members.disks.is_empty() && !members.listed.is_empty() {
            self.unexamined.extend([Unexamined::Groups, Unexamined::BrokerSettings]);
            let ids = members.ids();
            let is_whole = |it: &Assignment| it.replicas.iter().all(|id| ids.contains(id));
            if !self.replicas.0.values().all(|it| it.assignment.as_ref().is_some_and(is_whole)) {
                self.unexamined.insert(Unexamined::Rejoining);
            }
        }
    }

    fn compare(&mut self, scene: &Scene<'_, '_>, taken: Taken) {
        let members = scene.members;
        let dirs = || members.disks.iter().map(|disk| disk.root.dir);
        if members.ids().len() < 2 {
            return;
        }
        if dirs().flat_map(|dir| dir.partitions()).any(|it| !it.has_random_access()) {
            self.unexamined.insert(Unexamined::Comparison);
            return;
        }
        let matching =
            Matching::new(dirs(), members.listed.iter().map(|it| (it.path.clone(), it.dir)));
        let compare = Compare::new().resources(scene.resources.clone());
        let _ = compare.run_on(scene.inventory, scene.contexts, &matching, taken, |output| {
            match output {
                CompareOutput::Finding(it) if it.problem.is_alarm() => self.compared.push(it),
                CompareOutput::Partition(it) if it.verdict() >= Verdict::Diverged => {
                    self.comparisons.push(it)
                }
                _ => {}
            }
            ControlFlow::Continue(())
        });
    }

    fn find_stuck_groups(&mut self, scene: &Scene<'_, '_>) {
        let Some(context) = scene.members.context else { return };
        if !context.groups().coordinators.is_complete() {
            self.unexamined.insert(Unexamined::Groups);
        }
        let mut ends = HashMap::new();
        for ((topic, number, _), replicas) in &self.replicas.0 {
            ends.insert((topic.as_str(), *number), replicas.loaded.iter().map(|it| it.end).max());
        }
        let is_behind = |topic: &str, number, offset| {
            ends.get(&(topic, number)).is_some_and(|&end| end != Some(offset))
        };
        self.groups =
            Pills::positions(scene.inventory, scene.contexts, &is_behind, scene.resources);
        self.groups.retain(|position| position.blocker().is_some());
    }
}
