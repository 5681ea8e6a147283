//! The forecast of the log dir as it will be once the copy is in place.
//!
//! It rests on the plan alone, so a dry run comes to the same answer as a real one.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::copies::Copy;
use super::item::SalvageKind;
use super::partition::{PartitionPlan, Planner};
use super::root::Root;
use super::subject::SourceShape;
use crate::analysis::forecast::rejoin::{self, LoadedReplica};
use crate::analysis::forecast::{Forecast, ForecastOutput};
use crate::base::Error;
use crate::engine::finding::{Code, Committed, Finding, Problem, words};
use crate::engine::log::RootFacts;
use crate::format::{CLEAN_MARKER, PartitionName, PartitionState};
use crate::io::Inventory;

#[derive(Clone, Debug, Default)]
pub(super) struct Outlook {
    pub(super) findings: Vec<Finding>,
    pub(super) is_safe: bool,
    /// Whether the place of the copy is a log dir, so that a start could be forecast at all.
    pub(super) is_known: bool,
    /// Whether the log dir is a KRaft node's, and no metadata log says which partitions the node keeps.
    pub(super) lacks_metadata: bool,
    pub(super) to_move_aside: Vec<(PathBuf, &'static str)>,
}

impl Outlook {
    pub(super) fn of(
        planner: &Planner<'_, '_>,
        source: &Inventory,
        root: &Root<'_>,
        partitions: &[PartitionPlan],
    ) -> Result<Self, Error> {
        let subject = planner.subject;
        let context = planner.context_of(subject.dir);
        let facts = context.root_of(subject.dir).expect("the context has every root");
        let is_known = subject.dir.listing.has_root_files()
            && !matches!(subject.shape, SourceShape::Segment | SourceShape::Patch);
        let mut findings = Vec::from_iter(root.missing_partitions.iter().map(|(_, it)| it.clone()));
        for partition in partitions {
            findings.extend(partition.uncured.iter().cloned());
            if subject.shape != SourceShape::Patch {
                findings.extend(among_peers(planner, facts, partition));
            }
        }
        if is_known && subject.shape != SourceShape::LogDir {
            findings.extend(untouched(planner, source, root, partitions)?);
        }
        Ok(Outlook {
            // A caution on the root means that a checkpoint row has to be corrected by hand first.
            is_safe: !findings.iter().any(|it| blocks_a_start(&it.problem))
                && !root.folder.has(SalvageKind::Caution),
            findings,
            is_known,
            lacks_metadata: context.is_kraft(facts) == Some(true) && context.metadata().is_none(),
            to_move_aside: root.to_move_aside.clone(),
        })
    }

    /// The outlook of a fitted copy, which is always safe: it only replaces replicas that hold nothing.
    pub(super) fn of_empty_replicas() -> Self {
        Outlook { is_safe: true, is_known: true, ..Outlook::default() }
    }

    /// Adds what the check of the written copy has found. What was foreseen is told once.
    pub(super) fn with(&self, mut found: Vec<Finding>) -> Self {
        let is_safe = self.is_safe && !found.iter().any(|it| blocks_a_start(&it.problem));
        let foreseen = self.findings.iter().into_group_map_by(|it| &it.problem.partition);
        found.retain(|new| {
            !foreseen
                .get(&new.problem.partition)
                .is_some_and(|it| it.iter().any(|it| it.is_like(new)))
        });
        Outlook { is_safe, findings: [self.findings.clone(), found].concat(), ..self.clone() }
    }
}

fn blocks_a_start(problem: &Problem) -> bool {
    problem.is_proven() || problem.is_unchecked() || problem.concern.is_placement()
}

/// What a start would do to the root and the partitions that stay as they are.
fn untouched(
    planner: &Planner<'_, '_>,
    source: &Inventory,
    root: &Root<'_>,
    partitions: &[PartitionPlan],
) -> Result<Vec<Finding>, Error> {
    let replaced: HashSet<&Path> = partitions.iter().map(|plan| &*plan.folder.source).collect();
    let mut forecast = Forecast::new().resources(planner.settings.resources.clone());
    if root.to_move_aside.iter().any(|(path, _)| path.ends_with(CLEAN_MARKER)) {
        forecast = forecast.after_crash();
    }
    let mut findings = Vec::new();
    let summary = forecast.run_without(source, planner.contexts, Some(&replaced), |output| {
        if let ForecastOutput::Finding(finding) = output
            && finding.problem.is_alarm()
        {
            findings.push(finding);
        }
        ControlFlow::Continue(())
    });
    if summary.was_stopped() {
        return Err(Error::interrupted(&root.folder.source));
    }
    Ok(findings)
}

/// What the repaired replica and its peers would truncate on meeting again.
fn among_peers(
    planner: &Planner<'_, '_>,
    root: &RootFacts<'_>,
    plan: &PartitionPlan,
) -> Vec<Finding> {
    let name = plan.name.as_ref().filter(|name| name.state == PartitionState::Live);
    let Some(name) = name.filter(|name| plan.is_whole && !name.is_metadata_log()) else {
        return Vec::new();
    };
    let (log, broker) = (&plan.log, root.node_id());
    let assignment = planner.context_of(root.dir).assignment(&name.topic, name.number);
    let own = as_repaired(root, name, plan);
    let mut peers = planner.copies.of_topic(name, plan.topic_id);
    peers.retain(|peer| {
        let id = peer.root.node_id();
        id.is_some() && id != broker && peer.root.cluster_id() == root.cluster_id()
    });

    let mut findings = Vec::new();
    if let Some((assignment, broker)) = assignment.zip(broker)
        && assignment.can_elect(broker)
        && let Some(committed) = own.high_watermark.filter(|&committed| committed > own.end)
    {
        let mut unseen = assignment.peers_of(Some(broker));
        unseen.retain(|&other| peers.iter().all(|peer| peer.root.node_id() != Some(other)));
        findings.extend((!unseen.is_empty()).then(|| ends_too_early(&own, committed, &unseen)));
    }

    // A peer that merely ends earlier loses nothing to this copy, and is judged by its own check.
    let is_a_prefix = |peer: &Copy<'_>| {
        let end = peer.end.end_offset;
        end < log.end && peer.end.leader_epoch <= log.history.epoch_at(end)
    };
    let peers = peers.iter().filter(|peer| !is_a_prefix(peer)).map(as_replica);
    let replicas = Vec::from_iter(std::iter::once(own).chain(peers));
    for cut in rejoin::truncations(&replicas, assignment) {
        let is_party = [cut.follower, cut.leader].iter().any(|it| it.path == plan.folder.source);
        if is_party && cut.committed() == Committed::Yes {
            findings.push(cut.finding());
        }
    }
    findings.into_iter().map(|finding| finding.in_named(Some(name))).collect()
}

pub(super) fn as_repaired(
    root: &RootFacts<'_>,
    name: &PartitionName,
    plan: &PartitionPlan,
) -> LoadedReplica {
    let log = &plan.log;
    LoadedReplica {
        path: plan.folder.source.clone(),
        broker: root.node_id(),
        epochs: log.history.below(log.end),
        last_epoch: log.history.latest(),
        start: log.first_base(),
        end: log.end,
        high_watermark: root.rows_of(&name.topic, name.number).high_watermark,
    }
}

fn as_replica(peer: &Copy<'_>) -> LoadedReplica {
    let end = peer.end.end_offset;
    LoadedReplica {
        path: peer.partition.path().to_owned(),
        broker: peer.root.node_id(),
        epochs: peer.log.epoch_history().below(end),
        last_epoch: peer.end.leader_epoch,
        start: peer.log.first_base().unwrap_or(0),
        end,
        high_watermark: peer.root.checkpointed(peer.partition).high_watermark,
    }
}

fn ends_too_early(own: &LoadedReplica, committed: i64, unseen: &[i32]) -> Finding {
    let (lost, brokers) = (own.end..=committed - 1, words::any_broker(unseen));
    let message = format!("{} committed, and not in the copy", words::offsets_are(&lost));
    Finding::new(Code::HIGH_WATERMARK_BEYOND_END, &own.path, message)
        .with_offsets(lost, true)
        .with_remark(format!(
            "this replica can be elected, and {brokers} would then delete them too"
        ))
        .with_advice(format!(
            "Salvage it again with the log dir of {brokers} in `Salvage::plan`'s copies, or \
             start this broker only while another one leads."
        ))
}
