//! The metadata that a node would start with.
//!
//! A node catches up with its quorum, so damage to its own copy costs it nothing. A sole voter has
//! no one to ask: it starts on whatever recovery leaves, and disowns the topics that it forgot.

use std::ops::ControlFlow;

use crate::engine::broker::{Conditions, Knowledge, Load, Obstacle, ObstacleCause, Start};
use crate::engine::cluster::{Metadata, Node};
use crate::engine::log::{
    BatchRole, Depth, Modelled, Parsed, PartitionFacts, SegmentFacts, TopicConfig, model_log_dirs,
};
use crate::engine::run::Resources;
use crate::format::FileKind;
use crate::io::{KafkaFile, LogDir, Partition};

/// What a node would make of its own copy of the metadata log.
#[derive(Default)]
pub(super) struct OwnCopy {
    /// All that it would know, if it is the sole voter.
    pub(super) metadata: Option<Metadata>,
    pub(super) obstacle: Option<Obstacle>,
}

/// This takes a survey of its own, since every other partition's fate depends on the result.
pub(super) fn own_copy(node: &Node<'_, '_>, resources: &Resources) -> OwnCopy {
    let mut copy = OwnCopy::default();
    let Some(((dir, log), own)) = node.metadata_log().zip(node.own_metadata()) else { return copy };
    if own.voters().len() > 1 && own.source().is_complete() {
        return copy;
    }
    let is_log = |_: &LogDir, it: &Partition| std::ptr::eq(it, log).then(TopicConfig::default);
    let dirs = std::iter::once::<&LogDir>(dir);
    let _ = model_log_dirs(dirs, &is_log, Depth::Checksums, resources, |surveyed| {
        if let Modelled::Partition(root, model) = surveyed
            && let Some(name) = &log.name
        {
            let conditions = Conditions {
                root,
                has_clean_marker: false,
                has_indexes: true,
                knowledge: Knowledge::default(),
                now: 0,
            };
            let load = Load::of(name, model, &conditions);
            if load.start() == Start::Ok {
                copy = replay(model.facts, &load, is_sole_voter(node, own, model.facts));
            }
        }
        ControlFlow::Continue(())
    });
    copy
}

fn replay(facts: &PartitionFacts<'_>, load: &Load<'_>, is_sole_voter: bool) -> OwnCopy {
    // The pieces of a split segment are still one file.
    let files = load.parts.iter().filter(|part| part.bytes.start == 0);
    let logs: Vec<_> = files.map(|part| part.facts.log().cut_at(part.bytes.end)).collect();
    let snapshot = facts.listing.live(FileKind::KraftSnapshot).next_back();
    let metadata = Metadata::at_start(facts.partition, snapshot, &logs);

    // Files that are as a node wrote them replay, whatever this library makes of their records.
    let is_whole = |file: &SegmentFacts| {
        file.flaws.is_empty()
            && file.totals.last_batch.is_some_and(|last| last.role == BatchRole::SnapshotFooter)
    };
    let mut end = load.start_offset;
    let is_in_order = load.parts.iter().flat_map(|part| &part.facts.stretches).all(|stretch| {
        stretch.first == std::mem::replace(&mut end, stretch.last.saturating_add(1))
    });
    let newest =
        facts.others.iter().find(|other| Some(other.log().path()) == snapshot.map(KafkaFile::path));
    let fails = metadata.is_contradictory() && !(is_in_order && newest.is_none_or(is_whole));
    OwnCopy {
        obstacle: fails.then(|| {
            Obstacle::new(Start::Abort, ObstacleCause::Contradiction, facts.partition.path())
        }),
        metadata: (is_sole_voter && !fails).then_some(metadata),
    }
}

fn is_sole_voter(node: &Node<'_, '_>, own: &Metadata, facts: &PartitionFacts<'_>) -> bool {
    let listed = facts.quorum_state.as_ref().and_then(Parsed::get).map_or(&[][..], Vec::as_slice);
    let voters = if listed.is_empty() { own.voters() } else { listed };
    node.id.is_some_and(|id| voters == [id])
}
