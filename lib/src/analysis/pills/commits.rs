//! The committed offsets that apply to each cluster's topics.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::base::{Error, ErrorKind, Offset};
use crate::engine::cluster::{Context, Groups, Metadata};

/// Each group's commit, by topic and partition.
pub(super) type Commits = BTreeMap<String, BTreeMap<i32, Vec<GroupCommit>>>;

pub(super) struct GroupCommit {
    pub(super) group: String,
    pub(super) offset: Offset,
    /// The leader epoch of the last record that the group read, if its client committed one.
    pub(super) leader_epoch: Option<i32>,
    pub(super) is_stranded: bool,
}

/// Says whether a commit is wanted, given its group, topic, partition and offset.
type Filter<'a> = &'a dyn Fn(&str, &str, i32, Offset) -> bool;

/// The wanted commits for each of `clusters`.
pub(super) fn load(clusters: &[Context<'_>], is_wanted: Filter<'_>) -> Vec<Commits> {
    let groups = Vec::from_iter(clusters.iter().map(Context::groups));
    let has_coordinators = |&index: &usize| !groups[index].coordinators.present.is_empty();
    let commits = (0..clusters.len()).map(|own| {
        // Directories that were copied out one by one name no cluster, and still belong together.
        let may_lend = |&other: &usize| {
            clusters[own].cluster.id().is_none() || clusters[other].cluster.id().is_none()
        };
        let lenders = (0..clusters.len()).filter(has_coordinators).filter(may_lend);
        let source = match lenders.exactly_one() {
            Ok(lender) if !has_coordinators(&own) => lender,
            _ => own,
        };
        commits_of(groups[source], clusters[source].metadata(), is_wanted)
    });
    commits.collect()
}

/// The commits of the group `id` for each of `clusters`. It must have some.
pub(super) fn of_group(clusters: &[Context<'_>], id: &str) -> Result<Vec<Commits>, Error> {
    clusters.iter().for_each(|context| context.keep_to_group(id));
    let commits = load(clusters, &|group, _, _, _| group == id);
    let groups = Vec::from_iter(clusters.iter().map(Context::groups));
    // Damage may have taken all of a group's commits.
    let mut sources = groups.iter().filter_map(|it| it.coordinators.source_of(id));
    match clusters.first() {
        Some(context)
            if commits.iter().all(Commits::is_empty) && sources.all(|it| it.is_complete()) =>
        {
            Err(Error::new(ErrorKind::NoSuchGroup, context.path(), why_missing(id, &groups)))
        }
        _ => Ok(commits),
    }
}

fn commits_of(groups: &Groups, metadata: Option<&Metadata>, is_wanted: Filter<'_>) -> Commits {
    let mut commits = Commits::new();
    for (id, group) in &groups.by_id {
        for ((topic, partition), commit) in &group.offsets {
            let current = metadata.and_then(|metadata| metadata.topic(topic));
            let is_stale = current.is_some_and(|it| it.disowns(commit.topic_id));
            if commit.offset >= 0 && !is_stale && is_wanted(id, topic, *partition, commit.offset) {
                let partitions = commits.entry(topic.clone()).or_default();
                partitions.entry(*partition).or_default().push(GroupCommit {
                    group: id.clone(),
                    offset: commit.offset,
                    leader_epoch: commit.leader_epoch,
                    is_stranded: group.stranded_in.is_some(),
                });
            }
        }
    }
    commits
}

fn why_missing(id: &str, clusters: &[&Groups]) -> String {
    const ABSENT: &str = "is not among the paths";
    let mut coordinators =
        clusters.iter().map(|groups| &groups.coordinators).filter(|it| !it.present.is_empty());
    let Some(coordinators) = coordinators.next() else {
        return format!("group {id} cannot be looked up: __consumer_offsets {ABSENT}");
    };
    match coordinators.partition_of(id) {
        _ if clusters.iter().any(|groups| groups.by_id.contains_key(id)) => {
            format!("group {id} has no committed offsets")
        }
        Some(number) if coordinators.source_of(id).is_none() => {
            format!("group {id} is kept in __consumer_offsets-{number}, which {ABSENT}")
        }
        _ => format!("there is no group {id}; `kfsck describe groups` lists them"),
    }
}
