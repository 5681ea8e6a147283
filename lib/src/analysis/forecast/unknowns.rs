//! What a forecast cannot know, so that it never calls a start safe without the evidence.

use std::collections::HashSet;

use super::listed::StandIn;
use super::outcome::Unexamined;
use super::quorum::OwnCopy;
use crate::engine::broker::{Knowledge, Software};
use crate::engine::cluster::{Assignment, Node};
use crate::engine::finding::{Code, Finding, words};
use crate::engine::log::RootFacts;
use crate::io::{LogDir, Partition};

/// What keeps the outcome for `dir` from being known. A salvage tells of a missing
/// metadata log itself.
pub(super) fn doubts(
    node: &Node<'_, '_>,
    dir: &LogDir,
    own: &OwnCopy,
    is_for_salvage: bool,
) -> Vec<Finding> {
    let doubt = |message: &str| Finding::new(Code::START_UNKNOWN, dir.path(), message);
    let mut doubts = Vec::new();
    if own.metadata.as_ref().is_some_and(|metadata| !metadata.source().is_complete()) {
        doubts.push(doubt(
            "the metadata log cannot be replayed in full, so any partition might be set aside",
        ));
    }
    if is_for_salvage {
        return doubts;
    }
    if node.is_kraft() == Some(true) && node.metadata_log().is_none() {
        let message =
            "the node's metadata log is not among the paths, so any partition might be set aside";
        doubts.push(doubt(message).with_advice(
            "Add the directory that holds __cluster_metadata-0. If that is lost, do not start a sole \
             voter: it begins a new history, and treats every partition as stray.",
        ));
    }
    if let Some(config) = node.config().filter(|config| config.not_given > 0) {
        let dirs = words::count(config.not_given as u64, "more log dir");
        let file = config.file.path.display();
        doubts.push(doubt(&format!("{file} names {dirs}, which the paths lack")));
    }
    doubts
}

pub(super) fn left_out(dir: &LogDir) -> Option<Finding> {
    let message = "only some of its partitions were looked at";
    let is_left_out = |it: &Partition| it.name.is_some() && !it.scope.is_everything();
    let is_partial = dir.all_partitions.iter().any(is_left_out);
    is_partial.then(|| Finding::new(Code::START_UNKNOWN, dir.path(), message))
}

/// What limits the forecast without putting the start in doubt.
pub(super) fn notes(
    root: &RootFacts<'_>,
    knowledge: Knowledge<'_>,
    software: &Software,
) -> Vec<Finding> {
    let mut notes = Vec::new();
    if root.is_running {
        let message = "a broker is running here: this is its start after a crash at this moment";
        notes.push(Finding::new(Code::BROKER_RUNNING, root.dir.path(), message));
    }
    if knowledge.newest.is_none() {
        let message =
            "without the cluster's metadata, stray partitions and topic settings are not known";
        notes.push(Finding::new(Code::METADATA_UNAVAILABLE, root.dir.path(), message));
    }
    if software.stands_in {
        let message = format!(
            "the release is newer than the model, and is forecast as Kafka {}",
            software.release
        );
        notes.push(Finding::new(Code::RELEASE_NEWER, root.dir.path(), message));
    }
    notes
}

pub(super) fn unexamined(
    node: &Node<'_, '_>,
    nodes: &[Node<'_, '_>],
    stand_ins: &[StandIn<'_>],
    knowledge: Knowledge<'_>,
) -> Vec<Unexamined> {
    let fellows = nodes.iter().filter(|other| other.is_in_cluster_of(node));
    let mut at_hand: HashSet<_> = fellows.filter_map(|other| other.id).collect();
    at_hand.extend(stand_ins.iter().filter(|it| it.is_in(node.context)).map(|it| it.node));
    let (mut lacks_a_peer, mut is_tiered) = (false, false);
    for topic in knowledge.newest.iter().flat_map(|metadata| metadata.topics()) {
        let is_own = |it: &&Assignment| node.id.is_some_and(|id| it.replicas.contains(&id));
        let mut own = topic.partitions.values().filter(is_own).peekable();
        is_tiered |= own.peek().is_some() && node.context.is_tiered(&topic.name) == Some(true);
        lacks_a_peer |= own.any(|it| it.replicas.iter().any(|broker| !at_hand.contains(broker)));
    }
    let lacks_metadata = knowledge.newest.is_none();
    let lacks_voters = node.is_kraft() == Some(true)
        && node.context.voters().iter().any(|it| !at_hand.contains(it));
    let all = [
        (Unexamined::Rejoining, lacks_a_peer || lacks_metadata),
        (Unexamined::Controllers, lacks_voters),
        (Unexamined::OtherLogDirs, node.disks_not_given().is_some_and(|count| count > 0)),
        (Unexamined::BrokerSettings, node.config().is_none()),
        (Unexamined::TopicSettings, lacks_metadata),
        (Unexamined::RemoteRetention, is_tiered),
    ];
    all.into_iter().filter(|&(_, applies)| applies).map(|(what, _)| what).collect()
}
