//! The committed offsets that apply to each cluster's topics.

use std::collections::BTreeMap;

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

/// The commits for each of `clusters`, of all groups or of `only` one, which must have some.
pub(super) fn load(clusters: &[Context<'_>], only: Option<&str>) -> Result<Vec<Commits>, Error> {
    let groups = Vec::from_iter(clusters.iter().map(Context::groups));
    let has_coordinators = |&index: &usize| !groups[index].coordinators.present.is_empty();
    let commits: Vec<_> = (0..clusters.len())
        .map(|own| {
            // Directories that were copied out one by one name no cluster, and still belong together.
            let may_lend = |&other: &usize| {
                clusters[own].cluster.id().is_none() || clusters[other].cluster.id().is_none()
            };
            let lenders: Vec<_> =
                (0..clusters.len()).filter(has_coordinators).filter(may_lend).collect();
            let source = match lenders[..] {
                [lender] if !has_coordinators(&own) => lender,
                _ => own,
            };
            commits_of(groups[source], clusters[source].metadata(), only)
        })
        .collect();
    // Damage may have taken all of a group's commits.
    let is_sound = |id| {
        groups.iter().filter_map(|it| it.coordinators.source_of(id)).all(|it| it.is_complete())
    };
    match (only, clusters.first()) {
        (Some(id), Some(context)) if commits.iter().all(Commits::is_empty) && is_sound(id) => {
            Err(Error::new(ErrorKind::NoSuchGroup, context.path(), why_missing(id, &groups)))
        }
        _ => Ok(commits),
    }
}

fn commits_of(groups: &Groups, metadata: Option<&Metadata>, only: Option<&str>) -> Commits {
    let mut commits = Commits::new();
    for (id, group) in groups.by_id.iter().filter(|(id, _)| only.is_none_or(|only| only == *id)) {
        for ((topic, partition), commit) in &group.offsets {
            let current = metadata.and_then(|metadata| metadata.topic(topic));
            let is_stale = current.is_some_and(|it| it.disowns(commit.topic_id));
            if commit.offset >= 0 && !is_stale {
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
