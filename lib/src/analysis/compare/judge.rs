//! From the fingerprints of one partition's copies to the findings and the verdict.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::difference::Blame;
use super::matching::{CopyOrigin, MatchedCopies};
use super::outcome::{Comparison, HurtGroup, Replica, Verdict};
use super::pair::Pair;
use super::replica_set::{ClusterFacts, ReplicaSet, RunContext};
use super::{blame, findings, groups, history, lag, samples, trust};
use crate::base::Offsets;
use crate::engine::broker::MissingPartition;
use crate::engine::cluster::buckets::ALL_OFFSETS;
use crate::engine::cluster::{Advisor, Context};
use crate::engine::digest::{DigestedLog, Fingerprint, NO_EPOCH};
use crate::engine::finding::Finding;
use crate::format::PartitionName;

/// Compares one partition's copies. `missing` has the partitions that log dirs lack, by expected path.
pub(super) fn judge<'a>(
    copies: MatchedCopies<'a>,
    prints: Vec<(DigestedLog, Fingerprint)>,
    setting: RunContext<'a>,
    contexts: &'a [Context<'_>],
    missing: &HashMap<PathBuf, MissingPartition>,
) -> (Vec<Finding>, Comparison) {
    let MatchedCopies { name, origins, lacking } = copies;
    let mut found = Vec::new();
    for dir in &lacking {
        if setting.is_strict {
            found.push(findings::missing_replica(dir, &origins[0].path).in_named(name.as_ref()));
        } else if let Some(name) = &name {
            found.extend(missing.get(&dir.join(name.plain())).map(MissingPartition::finding));
        }
    }
    found.extend(lost_uploads(&origins, &prints, contexts));
    if let [only] = &origins[..] {
        return (found, single(name.as_ref(), &only.path));
    }
    let context = cluster_of(&origins, contexts).map(|context| context as &dyn ClusterFacts);
    let mut set = ReplicaSet::new(name, origins, prints, setting, context);
    find_differences(&mut set);
    let trusted = trust::choose(&set);
    let hurt = groups::hurt(&set);
    let sound = trusted.map(|trusted| trust::sound_copies(&set, trusted)).unwrap_or_default();
    for finding in findings::findings(&set, &hurt, !sound.is_empty()) {
        found.push(advise(&set, finding.in_named(set.name.as_ref()), &sound, contexts));
    }
    (found, comparison(&set, trusted, hurt))
}

/// The remote offsets of the copies, if the cluster's bucket is at hand and has nothing of the partition.
fn lost_uploads(
    origins: &[CopyOrigin<'_>],
    prints: &[(DigestedLog, Fingerprint)],
    contexts: &[Context<'_>],
) -> Vec<Finding> {
    let Some(context) = cluster_of(origins, contexts).filter(|it| !it.buckets.dirs.is_empty())
    else {
        return Vec::new();
    };
    let remote = prints.iter().filter_map(|(log, _)| context.remote_part(&log.files, &ALL_OFFSETS));
    remote.filter(|it| it.problem.is_proven()).collect()
}

fn find_differences(set: &mut ReplicaSet<'_>) {
    let count = set.members.len();
    // Copies that are identical to the same first one need no comparing.
    let first_twin = |at| (0..at).find(|&it| set.print(it).is_twin_of(set.print(at))).unwrap_or(at);
    let kinds = Vec::from_iter((0..count).map(first_twin));
    let mut pairwise = Vec::new();
    for [one, other] in (0..count).array_combinations() {
        if kinds[one] != kinds[other] && set.are_one_topic(one, other) {
            pairwise.extend(Pair::new(set, [one, other]).differences());
        }
    }
    set.differences = blame::settle(set, &pairwise);
    set.lags = (0..count).filter_map(|member| lag::lag(set, member)).collect();
}

/// The cluster of the copies, if they have only one. A copy outside a log dir names none, and fits any.
fn cluster_of<'c, 'i>(
    origins: &[CopyOrigin<'_>],
    contexts: &'c [Context<'i>],
) -> Option<&'c Context<'i>> {
    let all = origins.iter().filter_map(|origin| Context::of(contexts, origin.dir?));
    let mut named = all.clone().filter(|context| context.cluster.id().is_some());
    match named.next() {
        Some(first) => named.all(|other| std::ptr::eq(first, other)).then_some(first),
        None => all.clone().next(),
    }
}

/// Chooses the step for a finding about a copy whose files are at hand.
fn advise(
    set: &ReplicaSet<'_>,
    finding: Finding,
    sound: &[&Path],
    contexts: &[Context<'_>],
) -> Finding {
    let mut origins = set.members.iter().map(|member| &member.origin);
    match origins.find(|origin| finding.path().starts_with(&origin.path)).and_then(|it| it.dir) {
        Some(dir) => Advisor::new(contexts, dir).advise(finding, sound),
        None => finding,
    }
}

fn single(name: Option<&PartitionName>, path: &Path) -> Comparison {
    Comparison {
        name: name.cloned(),
        verdict: Verdict::Single,
        trust: None,
        reason: format!("{} is the only copy", path.display()),
        replicas: Vec::new(),
        lag: None,
        hurt_groups: Vec::new(),
        samples: Vec::new(),
    }
}

fn comparison(
    set: &ReplicaSet<'_>,
    trusted: Result<usize, &str>,
    hurt_groups: Vec<HurtGroup>,
) -> Comparison {
    let furthest_behind = set.lags.iter().min_by_key(|lag| lag.offsets.start() - lag.offsets.end());
    Comparison {
        name: set.name.clone(),
        verdict: set.verdict(),
        trust: trusted.ok().map(|member| set.path(member).to_owned()),
        reason: trusted.map_or_else(|why_none| why_none, |it| trust::reason(set, it)).to_owned(),
        replicas: (0..set.members.len()).map(|member| replica(set, member)).collect(),
        lag: if set.is_raft_log() { None } else { furthest_behind.map(|lag| lag.offsets.clone()) },
        hurt_groups,
        samples: samples::take(set),
    }
}

fn replica(set: &ReplicaSet<'_>, member: usize) -> Replica {
    let print = set.print(member);
    let differing = set.differences.iter().filter(|difference| {
        let is_party =
            difference.blame == Blame::Nobody && difference.sides().any(|side| side == member);
        (difference.cause.is_harmful() || difference.cause.is_fork())
            && (difference.odd == member || is_party)
    });
    let faults = print.faults.iter().filter(|fault| !fault.hidden.is_empty());
    let first = |offsets: &Offsets| *offsets.start()..=*offsets.start();
    let costs = trust::costs(set, member);
    Replica {
        path: set.path(member).to_owned(),
        offsets: print.start..print.end,
        high_watermark: print.high_watermark,
        leader_epoch: Some(history::latest_epoch(print)).filter(|&epoch| epoch != NO_EPOCH),
        damaged: faults
            .map(|fault| fault.finding.offsets().unwrap_or(first(&fault.hidden)))
            .collect(),
        differing: differing.map(|difference| difference.offsets.clone()).collect(),
        costs_in_words: costs.iter().map(ToString::to_string).collect(),
        costs,
    }
}
