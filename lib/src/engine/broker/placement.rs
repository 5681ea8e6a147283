//! Whether the cluster's metadata has a partition where it lies (Kafka's `BrokerMetadataPublisher`).

use super::loader::Loader;
use super::obstacle::{Obstacle, ObstacleCause, Start};
use super::outcome::FileAction;
use super::release::{StrayFate, WithoutTopicId};
use super::stray::{Stray, StrayReason};
use crate::base::Uuid;
use crate::engine::cluster::Metadata;
use crate::engine::finding::Impact;
use crate::engine::log::Shutdown;
use crate::format::PartitionState;

/// Says whether the broker goes on to serve the partition.
pub(super) fn keeps(loader: &mut Loader<'_, '_>) -> bool {
    let (facts, name) = (loader.facts, loader.name);
    let (root, knowledge) = (loader.conditions.root, loader.conditions.knowledge);
    let software = loader.conditions.software;
    let (reason, impact, path) = match &facts.metadata {
        // A ZooKeeper broker loads what is not assigned to it, and leaves it alone.
        _ if software.is_kraft == Some(false) => return true,
        None if software.needs_topic_ids() => {
            if software.rules.without_topic_id == WithoutTopicId::Aborts {
                loader.add_obstacle(Obstacle::abort(
                    ObstacleCause::NoTopicId,
                    facts.partition.path(),
                ));
                return true;
            }
            (StrayReason::NoTopicId, Impact::Proven, facts.partition.path())
        }
        None => return true,
        Some(file) => {
            let Some((id, newest)) = file.get().map(|file| file.topic_id()).zip(knowledge.newest)
            else {
                return true;
            };
            let objection = |metadata| objection(metadata, id, name.number, knowledge.broker);
            let Some(reason) = objection(newest) else {
                if newest.topic_by_id(id).is_some_and(|topic| topic.name != name.topic) {
                    let path = file.file.path();
                    loader.add_obstacle(Obstacle::new(Start::Ok, ObstacleCause::OtherTopic, path));
                    return false;
                }
                return true;
            };
            let is_unknown = matches!(reason, StrayReason::UnknownTopic(_));
            let impact = match knowledge.own.map(objection) {
                // The cluster moved on while the broker was down.
                Some(None) => Impact::Harmless,
                Some(Some(StrayReason::UnknownTopic(_))) => Impact::Proven,
                Some(Some(_)) if root.shutdown == Shutdown::Clean => Impact::Proven,
                // It was killed before it could act, or another node's copy may be behind.
                Some(Some(_)) => Impact::Likely,
                None if is_unknown => Impact::Likely,
                None => Impact::Harmless,
            };
            (reason, impact, if is_unknown { file.file.path() } else { facts.partition.path() })
        }
    };
    let is_empty = loader.out.segments.iter().all(|part| part.len() == part.facts.padding());
    let is_a_copy = name.state == PartitionState::Future;
    let fate = software.rules.strays;
    loader.out.stray = Some(Stray {
        fate,
        reason,
        impact: if is_empty || is_a_copy { Impact::Harmless } else { impact },
        records: loader.out.segments.iter().map(|part| part.records).sum(),
        path: path.to_owned(),
    });
    let action = if fate == StrayFate::Deleted { FileAction::Delete } else { FileAction::Rename };
    loader.change(facts.partition.path(), action);
    false
}

fn objection(
    metadata: &Metadata,
    topic: Uuid,
    number: i32,
    broker: Option<i32>,
) -> Option<StrayReason> {
    let Some(known) = metadata.topic_by_id(topic) else {
        let was_removed = metadata.removed_topics().contains_key(&topic);
        return Some(match was_removed {
            true => StrayReason::DeletedTopic,
            false => StrayReason::UnknownTopic(topic),
        });
    };
    let is_assigned = known.partitions.get(&number).is_some_and(|assignment| {
        broker.is_none_or(|broker| assignment.replicas.contains(&broker))
    });
    (!is_assigned).then_some(StrayReason::NotAssigned)
}
