//! The metadata that a node would start with.
//!
//! A node catches up with its quorum, so damage to its own copy costs it nothing. A sole voter has
//! no one to ask: it starts on whatever recovery leaves, and disowns the topics that it forgot.

use std::ops::ControlFlow;

use crate::base::Offset;
use crate::engine::broker::{
    Conditions, Knowledge, Load, Obstacle, ObstacleCause, Software, Start,
};
use crate::engine::cluster::{Metadata, Node, Topic};
use crate::engine::finding::{Code, Finding, words};
use crate::engine::log::{
    Depth, LogCursor, LogEnd, LogFiles, Modelled, Parsed, PartitionFacts, RootFacts, TopicConfig,
    model_log_dirs, newest_kraft_snapshot,
};
use crate::engine::run::Resources;
use crate::io::{LogDir, Partition};

/// What a node would make of its own copy of the metadata log.
#[derive(Default)]
pub(super) struct OwnCopy {
    /// The metadata that the node would start with, if that is not the newest at hand.
    pub(super) metadata: Option<Metadata>,
    pub(super) obstacle: Option<Obstacle>,
    pub(super) other_history: Option<Finding>,
}

/// Plays the node's start on its metadata log. That log is surveyed first and by itself, since what happens
/// to every other partition depends on the result.
pub(super) fn own_copy(
    node: &Node<'_, '_>,
    nodes: &[Node<'_, '_>],
    software: Software,
    resources: &Resources,
) -> OwnCopy {
    let mut copy = OwnCopy::default();
    let Some(((dir, log), own)) = node.metadata_log().zip(node.own_metadata()) else { return copy };
    if let Some(overruled) = overruled(node, nodes) {
        return overruled;
    }
    if own.voters().len() > 1 && own.source().is_complete() && own.contradiction().is_none() {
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
                software,
                now: 0,
            };
            let load = Load::of(name, model, &conditions);
            if load.start() == Start::Ok {
                copy = replay(node, model.facts, &load, &voters(node, own, model.facts));
            }
        }
        ControlFlow::Continue(())
    });
    copy
}

fn replay(
    node: &Node<'_, '_>,
    facts: &PartitionFacts<'_>,
    load: &Load<'_>,
    voters: &[i32],
) -> OwnCopy {
    // The pieces of a split segment are still one file.
    let files = load.segments.iter().filter(|part| part.bytes.start == 0);
    let logs: Vec<_> = files.map(|part| part.facts.log().cut_at(part.bytes.end)).collect();
    let snapshot = newest_kraft_snapshot(&facts.listing);
    let metadata = Metadata::at_start(facts.partition, snapshot, &logs);

    // A record that this library cannot read may be the one that the others build on.
    let contradiction =
        if metadata.source().is_complete() { metadata.contradiction() } else { None };
    // A node that is no controller logs the failure, and goes on with what it has.
    let is_voter = if voters.is_empty() { None } else { node.id.map(|id| voters.contains(&id)) };
    let is_controller = node.config().and_then(|config| config.file.is_controller()).or(is_voter);
    let start = if is_controller == Some(false) { Start::Ok } else { Start::Abort };
    let obstacle = contradiction.map(|why| {
        Obstacle::new(start, ObstacleCause::Contradiction(why.into()), facts.partition.path())
    });
    let is_sole_voter = node.id.is_some_and(|id| voters == [id]);
    let metadata = (is_sole_voter && obstacle.is_none()).then_some(metadata);
    OwnCopy { metadata, obstacle, other_history: None }
}

fn voters(node: &Node<'_, '_>, own: &Metadata, facts: &PartitionFacts<'_>) -> Vec<i32> {
    let configured = node.config().map(|config| config.file.voters()).unwrap_or_default();
    let listed = facts.quorum_state.as_ref().and_then(Parsed::get).map_or(&[][..], Vec::as_slice);
    let sources = [&configured, listed, own.voters()];
    sources.into_iter().find(|it| !it.is_empty()).unwrap_or_default().to_vec()
}

/// The voters' metadata and a finding, if the node's own metadata log has another history than theirs.
fn overruled(node: &Node<'_, '_>, nodes: &[Node<'_, '_>]) -> Option<OwnCopy> {
    let fellows = nodes.iter().filter(|other| other.is_in_cluster_of(node));
    fellows.clone().find(|other| other.id != node.id)?;
    let voters = node.context.voters();
    let is_voter = |node: &Node<'_, '_>| node.id.is_some_and(|id| voters.contains(&id));
    let logs = Vec::from_iter(
        fellows.filter(|it| is_voter(it)).filter_map(|it| Some((it, metadata_files(it)?))),
    );
    let (leader, log) = logs.iter().max_by_key(|(_, log)| LogEnd::of(log))?;
    let (own_log, own, theirs) =
        (metadata_files(node)?, node.own_metadata()?, leader.own_metadata()?);
    if leader.id == node.id || !own.source().is_complete() || !theirs.source().is_complete() {
        return None;
    }
    let is_forgotten = |topic: &&Topic| !theirs.has_or_had(topic.id);
    let forgotten = Vec::from_iter(own.topics().filter(is_forgotten).map(|topic| &topic.name));
    // A node gets its records from a voter, so it cannot be ahead of all the voters in one history.
    let are_behind = logs.len() >= voters.len() && LogEnd::of(&own_log) > LogEnd::of(log);
    let detail = match first_difference(&own_log, log) {
        Some(offset) => format!("{} has another batch at offset {offset}", log.path().display()),
        None if are_behind && !forgotten.is_empty() => {
            format!("{} ends before this copy", log.path().display())
        }
        None => return None,
    };
    let mut message = String::from("the controllers have another history");
    if !forgotten.is_empty() {
        message += &format!(", which lacks {}", words::named(&forgotten, "topic"));
    }
    let finding = Finding::new(Code::METADATA_HISTORY_DIFFERS, own_log.path(), message);
    let (dir, partition) = leader.metadata_log()?;
    let finding = finding.with_detail(detail).with_related([log.path()]);
    let other_history = Some(finding.in_partition(&own_log.partition));
    let metadata = Metadata::of_copy((&RootFacts::load(dir), partition));
    Some(OwnCopy { metadata, obstacle: None, other_history })
}

fn metadata_files(node: &Node<'_, '_>) -> Option<LogFiles> {
    let (dir, log) = node.metadata_log()?;
    Some(LogFiles::as_context(node.context.root_of(dir)?, log))
}

/// The first offset that both logs hold, if the batches there prove two histories. In Raft, an offset and
/// an epoch identify one batch.
fn first_difference(one: &LogFiles, other: &LogFiles) -> Option<Offset> {
    let offset = one.first_base()?.max(other.first_base()?);
    let at_offset = |log: &LogFiles| {
        let mut cursor = LogCursor::at_offset(&log.segments, offset);
        let batch = cursor.next_batch().filter(|batch| batch.base_offset() == Some(offset))?;
        Some((batch.leader_epoch(), batch.stored_checksum()))
    };
    let ((epoch, checksum), (other_epoch, other_checksum)) = (at_offset(one)?, at_offset(other)?);
    // A leader that was deposed at once can leave one batch of its own, and no more.
    let both_go_on = [one, other].iter().all(|log| LogEnd::of(log).end_offset > offset + 1);
    (checksum != other_checksum && (epoch == other_epoch || (offset == 0 && both_go_on)))
        .then_some(offset)
}
