//! Which directories and manifest entries are copies of the same partition.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::engine::broker::MissingPartition;
use crate::engine::cluster::Context;
use crate::engine::cluster::buckets::ALL_OFFSETS;
use crate::engine::digest::{DigestedLog, DirIdentity, Fingerprint, ListedDir, inside, log};
use crate::engine::finding::{Concern, Finding};
use crate::engine::log::{LogFiles, RootFacts};
use crate::format::{PartitionName, PartitionState};
use crate::io::{Inventory, LogDir, Partition};

/// A topic and a partition number, by which results are ordered. `None` is for a directory of another name.
pub(super) type PartitionKey = Option<(String, i32)>;

pub(super) fn key_of(name: Option<&PartitionName>) -> PartitionKey {
    name.map(|name| (name.topic.clone(), name.number))
}

/// A log dir, on disk or in a manifest.
struct Holder<'a> {
    path: PathBuf,
    identity: DirIdentity,
    root: Option<RootFacts<'a>>,
    /// Whether all its partitions are in view, so that one that is not there is missing.
    is_whole: bool,
}

struct FoundCopy<'a> {
    holder: usize,
    name: Option<PartitionName>,
    source: CopySource<'a>,
}

enum CopySource<'a> {
    Files(&'a Partition),
    /// Gives the log that a partition's uploads make.
    Uploads(Box<dyn Fn() -> LogFiles + 'a>),
    Listed(PathBuf, &'a Fingerprint),
}

/// The copies of one partition. Those with files get their fingerprints later, in order.
pub(super) struct MatchedCopies<'a> {
    pub(super) name: Option<PartitionName>,
    pub(super) origins: Vec<CopyOrigin<'a>>,
    /// The log dirs that have no copy.
    pub(super) lacking: Vec<PathBuf>,
}

pub(super) struct CopyOrigin<'a> {
    pub(super) path: PathBuf,
    pub(super) dir: Option<&'a LogDir>,
    pub(super) cluster_id: Option<String>,
    /// A `-future`, `-delete` or `-stray` directory, which no broker serves.
    pub(super) is_set_aside: bool,
    /// Uploads in a bucket, which no broker can be elected with, and which always end early.
    pub(super) is_remote: bool,
    pub(super) listed: Option<&'a Fingerprint>,
}

pub(crate) struct Matching<'a> {
    holders: Vec<Holder<'a>>,
    by_name: BTreeMap<PartitionKey, Vec<FoundCopy<'a>>>,
    /// The partition directories that were gone when a manifest was made.
    listed_as_gone: BTreeMap<PartitionKey, Vec<Finding>>,
}

impl<'a> Matching<'a> {
    /// `listed` are log dirs in manifests, each with what reports call it.
    pub(crate) fn new(
        log_dirs: impl Iterator<Item = &'a LogDir>,
        listed: impl Iterator<Item = (PathBuf, &'a ListedDir)>,
    ) -> Self {
        let mut matching = Matching {
            holders: Vec::new(),
            by_name: BTreeMap::new(),
            listed_as_gone: BTreeMap::new(),
        };
        for dir in log_dirs {
            for partition in dir.partitions() {
                let source = CopySource::Files(partition);
                matching.add(partition.name.clone(), !partition.was_found, source);
            }
            let root = RootFacts::load(dir);
            let names = dir.all_partitions.iter().map(|partition| partition.name.clone());
            let is_whole = log::was_named_whole(dir) && !is_a_controller(names);
            let (path, identity) = (dir.path().to_owned(), log::identity(&root));
            matching.holders.push(Holder { path, identity, root: Some(root), is_whole });
        }
        for (path, dir) in listed {
            let names =
                dir.partitions.iter().map(|partition| PartitionName::parse(&partition.name));
            for (partition, name) in dir.partitions.iter().zip(names.clone()) {
                let source = CopySource::Listed(inside(&path, &partition.name), &partition.print);
                // A partition that was named by itself comes without the files of its root.
                let was_named = !dir.is_whole && dir.partitions.len() == 1 && dir.files.is_empty();
                matching.add(name, was_named, source);
            }
            for alarm in &dir.alarms {
                let finding = alarm.finding(&path);
                if finding.problem.concern == Concern::Directory {
                    let key = key_of(alarm.partition().as_ref());
                    matching.listed_as_gone.entry(key).or_default().push(finding);
                }
            }
            let is_whole = dir.is_whole && !is_a_controller(names);
            let identity = dir.identity.clone();
            matching.holders.push(Holder { path, identity, root: None, is_whole });
        }
        // If just one partition has a name, directories that are not named like a partition are its copies.
        if matching.by_name.len() == 2
            && let Some(nameless) = matching.by_name.remove(&None)
            && let Some(entries) = matching.by_name.values_mut().next()
        {
            entries.extend(nameless);
            entries.sort_by_key(|entry| entry.holder);
        }
        matching
    }

    /// Adds the buckets of a cluster as further holders.
    pub(super) fn add_buckets(&mut self, context: &'a Context<'_>) {
        for bucket in &context.buckets.dirs {
            for partition in context.buckets.partitions().filter(|it| it.log_dir == bucket.path()) {
                let is_superseded = partition.name.as_ref().is_some_and(|name| {
                    context.has_copy(&name.topic, name.number)
                        && context.replicas_of(partition).is_empty()
                });
                if !is_superseded && !context.tier(partition).served().is_empty() {
                    let log = Box::new(|| context.uploaded_log(partition, &ALL_OFFSETS));
                    self.add(partition.name.clone(), true, CopySource::Uploads(log));
                }
            }
            let (path, identity) = (bucket.path().to_owned(), DirIdentity::default());
            self.holders.push(Holder { path, identity, root: None, is_whole: false });
        }
    }

    /// Adds a copy to the holder that is about to be pushed.
    fn add(&mut self, name: Option<PartitionName>, was_named: bool, source: CopySource<'a>) {
        let state = name.as_ref().map(|name| name.state);
        if was_named || !matches!(state, Some(PartitionState::Delete | PartitionState::Stray)) {
            let key = key_of(name.as_ref());
            let holder = self.holders.len();
            self.by_name.entry(key).or_default().push(FoundCopy { holder, name, source });
        }
    }

    /// The findings for directories that are gone, and that no comparison of copies would tell of: those in
    /// manifests, and those of the `missing` partitions that have no copy at all.
    pub(super) fn gone(
        &self,
        missing: &[MissingPartition],
        inventory: &Inventory,
        contexts: &[Context<'_>],
    ) -> BTreeMap<PartitionKey, Vec<Finding>> {
        let mut gone = self.listed_as_gone.clone();
        for partition @ MissingPartition { name, .. } in missing {
            let key = key_of(Some(name));
            if inventory.selects(&name.topic, name.number)
                && inventory.is_in_shard(&name.topic, name.number)
                && !self.by_name.contains_key(&key)
                && !contexts.iter().any(|it| it.has_copy(&name.topic, name.number))
            {
                gone.entry(key).or_default().push(partition.finding());
            }
        }
        gone
    }

    /// Whether there is anything to compare. Two log dirs suffice, even with no partition in common.
    pub(super) fn has_two_copies(&self) -> bool {
        self.holders.len() > 1
            || self.by_name.values().any(|set| self.open(set).0.origins.len() > 1)
    }

    /// Each set with the logs to fingerprint. A partition is listed only when its turn comes.
    pub(super) fn sets(&self) -> impl Iterator<Item = (MatchedCopies<'a>, Vec<DigestedLog>)> {
        let sets = self.by_name.values().map(|entries| self.open(entries));
        sets.filter(|(set, _)| !set.origins.is_empty())
    }

    fn open(&self, entries: &[FoundCopy<'a>]) -> (MatchedCopies<'a>, Vec<DigestedLog>) {
        let (mut origins, mut logs) = (Vec::new(), Vec::new());
        for entry in entries {
            let holder = &self.holders[entry.holder];
            let origin = |path: &Path, listed| CopyOrigin {
                path: path.to_owned(),
                dir: holder.root.as_ref().map(|root| root.dir),
                cluster_id: holder.identity.cluster_id.clone(),
                is_set_aside: entry.name.as_ref().is_some_and(|n| n.state != PartitionState::Live),
                is_remote: matches!(entry.source, CopySource::Uploads(_)),
                listed,
            };
            match (&entry.source, &holder.root) {
                (CopySource::Listed(path, print), _) => origins.push(origin(path, Some(*print))),
                (CopySource::Files(partition), Some(root)) => {
                    for log in DigestedLog::all_in(root, partition) {
                        origins.push(origin(log.files.path(), None));
                        logs.push(log);
                    }
                }
                (CopySource::Uploads(log), _) => {
                    let log = log();
                    origins.push(origin(log.path(), None));
                    logs.push(DigestedLog::of(log));
                }
                (CopySource::Files(_), None) => {}
            }
        }
        if origins.len() == 1 {
            logs.clear();
        }
        let name = entries.iter().find_map(|entry| entry.name.clone());
        let has_it = |at: usize| {
            let is_at = |entry: &FoundCopy<'_>| {
                entry.holder == at
                    || are_disks_of_one_broker(&self.holders[at], &self.holders[entry.holder])
            };
            entries.iter().any(is_at)
        };
        let lacking =
            self.holders.iter().enumerate().filter(|&(at, holder)| holder.is_whole && !has_it(at));
        let lacking = lacking.map(|(_, holder)| holder.path.clone()).collect();
        (MatchedCopies { name, origins, lacking }, logs)
    }
}

/// Whether a log dir holds the metadata log and nothing else.
fn is_a_controller(names: impl Iterator<Item = Option<PartitionName>>) -> bool {
    let names: Vec<_> = names.take(2).collect();
    matches!(&names[..], [Some(name)] if name.is_metadata_log())
}

/// Whether both are log dirs of one broker. A backup has the same node id too, but it also has the same
/// directory id, or lies in another folder.
fn are_disks_of_one_broker(one: &Holder<'_>, other: &Holder<'_>) -> bool {
    let (a, b) = (&one.identity, &other.identity);
    a.node_id.is_some()
        && (a.node_id, &a.cluster_id) == (b.node_id, &b.cluster_id)
        && a.directory_id != b.directory_id
        && one.path.parent() == other.path.parent()
}
