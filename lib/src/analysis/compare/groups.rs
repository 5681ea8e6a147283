//! The consumer groups that an unclean election hurts.

use super::difference::{Difference, DifferenceKind};
use super::outcome::HurtGroup;
use super::replica_set::ReplicaSet;
use crate::engine::cluster::Commit;
use crate::engine::finding::Committed;

/// The groups that read past a fork. Consumers read only committed records, so other forks hurt none.
pub(super) fn hurt(set: &ReplicaSet<'_>) -> Vec<HurtGroup> {
    let is_unclean = |d: &&Difference| {
        matches!(d.cause, DifferenceKind::Fork(Committed::Yes | Committed::Unknown))
    };
    let forks: Vec<_> = set.differences.iter().filter(is_unclean).collect();
    let (Some(name), Some(context), [_, ..]) = (&set.name, set.context, &forks[..]) else {
        return Vec::new();
    };
    let groups = context.groups();
    let key = (name.topic.clone(), name.number);
    let hurt = groups.by_id.iter().filter_map(|(id, group)| {
        let commit = group.offsets.get(&key)?;
        forks.iter().find_map(|fork| harm(set, fork, id, commit))
    });
    hurt.collect()
}

fn harm(set: &ReplicaSet<'_>, fork: &Difference, id: &str, commit: &Commit) -> Option<HurtGroup> {
    let older = set.print(fork.odd);
    let newest = set.newest(fork);
    let newer = set.print(newest);
    let (first, read_through) = (fork.first(), commit.offset.checked_sub(1)?);
    let ids = commit.topic_id.zip(older.topic_id);
    let is_other_topic = ids.is_some_and(|(read, own)| read != own);
    // The commit's epoch is that of the last record read, which tells the two histories apart.
    let epochs = commit.leader_epoch.zip(older.epoch_at(read_through));
    let read_the_newer = commit.offset > older.end || epochs.is_some_and(|(read, own)| read > own);
    if read_through < first || is_other_topic || (read_the_newer && commit.offset <= newer.end) {
        return None;
    }
    // With no epoch, a commit made before the newer history's record was written proves the older was read.
    let is_too_early = || {
        let mut cursor = set.cursor(newest, &(read_through..=read_through))?;
        Some(commit.time < cursor.next_batch()?.0.max_timestamp()?)
    };
    Some(HurtGroup {
        id: id.to_owned(),
        offset: commit.offset,
        read_lost: first..=read_through.min(older.end - 1),
        skips: Some(first..=read_through.min(newer.end - 1)).filter(|skipped| !skipped.is_empty()),
        is_past_the_end: commit.offset > newer.end,
        is_certain: commit.leader_epoch.is_some_and(|epoch| epoch >= 0)
            || commit.offset > newer.end
            || is_too_early() == Some(true),
    })
}
