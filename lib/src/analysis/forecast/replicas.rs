//! The replicas of each partition as their starts would leave them, gathered from all nodes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::election::Election;
use super::rejoin::{self, LoadedReplica};
use crate::base::{Offset, Uuid};
use crate::engine::broker::{Knowledge, Load, absent_partitions, belongs_on};
use crate::engine::cluster::{Advisor, Context, Node};
use crate::engine::finding::Finding;
use crate::engine::log::{Parsed, PartitionFacts, RootFacts, Shutdown};
use crate::format::{EpochHistory, PartitionName, PartitionState};
use crate::io::LogDir;

/// Those of one cluster, by topic, number and topic id.
#[derive(Default)]
pub(super) struct LoadedReplicas<'a>(BTreeMap<(String, i32, Option<Uuid>), PartitionReplicas<'a>>);

#[derive(Default)]
struct PartitionReplicas<'a> {
    loaded: Vec<LoadedReplica>,
    /// Those that a start would create empty.
    empty: Vec<LoadedReplica>,
    /// The log dir of each broker's replica, and whether it was stopped cleanly.
    dirs: BTreeMap<i32, (&'a LogDir, bool)>,
}

impl<'a> LoadedReplicas<'a> {
    pub(super) fn add(
        &mut self,
        node: &Node<'_, 'a>,
        root: &RootFacts<'_>,
        facts: &PartitionFacts<'_>,
        load: &Load<'_>,
    ) {
        let Some(name) = &facts.partition.name else { return };
        let path = facts.partition.path().to_owned();
        let high_watermark = root.checkpointed(facts.partition).high_watermark;
        let topic = node.context.metadata().and_then(|metadata| metadata.topic(&name.topic));
        // A stray directory makes way for an empty one, if the broker has a partition of that name.
        let id = if load.stray.is_some() { topic.map(|topic| topic.id) } else { facts.topic_id() };
        let replicas = self.of(&name.topic, name.number, id, node, root);
        if load.stray.is_some() {
            // The watermark of another topic of this name says nothing of this one.
            let is_same = facts.topic_id().is_none() || facts.topic_id() == id;
            return replicas.empty.push(empty(path, node.id, high_watermark.filter(|_| is_same)));
        }
        let listed = facts
            .epoch_checkpoint
            .as_ref()
            .and_then(Parsed::get)
            .and_then(|file| file.entries().last());
        replicas.loaded.push(LoadedReplica {
            path,
            broker: node.id,
            epochs: EpochHistory::new(&load.epochs),
            last_epoch: listed.into_iter().chain(load.epochs.last()).map(|entry| entry.epoch).max(),
            start: load.start_offset,
            end: load.end_offset,
            high_watermark,
        });
    }

    /// Adds the partitions whose directory the node lacks, unless that may be on a disk that is not at hand.
    pub(super) fn add_missing(&mut self, node: &Node<'_, 'a>) {
        let Some((metadata, broker)) = Knowledge::of(node).newest.zip(node.id) else { return };
        let roots = node.disks.iter().filter(|disk| !disk.holds_only_metadata());
        let roots =
            Vec::from_iter(roots.filter_map(|disk| Some((disk, node.context.root_of(disk.dir)?))));
        if roots.iter().any(|(_, root)| root.is_running) {
            return;
        }
        let is_whole = node.disks_not_given() == Some(0);
        for (topic, number, assignment) in absent_partitions(node, metadata) {
            let rows = |root: &RootFacts<'_>| root.rows_of(&topic.name, number);
            let home =
                roots.iter().find(|(disk, root)| belongs_on(disk, broker, assignment, &rows(root)));
            if let Some((disk, root)) = home.or(roots.first().filter(|_| is_whole)) {
                let path = disk.dir.path().join(format!("{}-{number}", topic.name));
                let replica = empty(path, node.id, rows(root).high_watermark);
                self.of(&topic.name, number, Some(topic.id), node, root).empty.push(replica);
            }
        }
    }

    fn of(
        &mut self,
        topic: &str,
        number: i32,
        id: Option<Uuid>,
        node: &Node<'_, 'a>,
        root: &RootFacts<'_>,
    ) -> &mut PartitionReplicas<'a> {
        let replicas = self.0.entry((topic.to_owned(), number, id)).or_default();
        let dir = (node.disk(root.dir).dir, root.shutdown == Shutdown::Clean);
        replicas.dirs.extend(node.id.map(|broker| (broker, dir)));
        replicas
    }

    pub(super) fn findings(&self, contexts: &[Context<'a>], context: &Context<'a>) -> Vec<Finding> {
        let mut all = Vec::new();
        for ((topic, number, id), replicas) in &self.0 {
            let name = PartitionName {
                topic: topic.clone(),
                number: *number,
                state: PartitionState::Live,
            };
            let known =
                context.metadata().zip(*id).and_then(|(metadata, id)| metadata.topic_by_id(id));
            let assignment = known.and_then(|topic| topic.partitions.get(number));
            let mut truncations = rejoin::truncations(&replicas.loaded, assignment);
            if let Some(assignment) =
                rejoin::if_current(assignment, &replicas.loaded).filter(|it| it.replicas.len() > 1)
            {
                let clean = replicas.dirs.iter().filter(|(_, (_, is_clean))| *is_clean);
                let election = Election {
                    assignment,
                    stopped_cleanly: clean.map(|(&broker, _)| broker).collect(),
                    is_unclean_allowed: replicas
                        .dirs
                        .keys()
                        .any(|&it| context.config(topic, Some(it)).elects_uncleanly),
                    loaded: &replicas.loaded,
                    empty: &replicas.empty,
                };
                election.explain(&mut truncations);
                for (broker, finding) in election.findings() {
                    let advisor = Advisor::new(contexts, replicas.dirs[&broker].0);
                    truncations.push(advisor.advise(finding.in_named(Some(&name)), &[]));
                }
            }
            all.extend(truncations.into_iter().map(|finding| finding.in_named(Some(&name))));
        }
        all
    }
}

fn empty(path: PathBuf, broker: Option<i32>, high_watermark: Option<Offset>) -> LoadedReplica {
    LoadedReplica {
        path,
        broker,
        epochs: EpochHistory::default(),
        last_epoch: None,
        start: 0,
        end: 0,
        high_watermark,
    }
}
