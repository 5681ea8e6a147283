//! The changes in a metadata log, from as far back as it reaches, in names and not in ids.

use std::sync::Arc;

use itertools::Itertools;

use super::Metadata;
use super::configs::{ConfigChange, Configs};
use super::image::{Image, NO_LEADER_CHANGE};
use super::load::{Replayed, oldest_start};
use super::registry::{Acl, BrokerChange, quota};
use super::topic::Topic;
use crate::base::{Offset, Timestamp};
use crate::engine::cluster::replay::fields::{int, ints, optional_int, text, uuid};
use crate::engine::cluster::replay::reader::ReplayReader;
use crate::engine::log::LogFiles;
use crate::format::{ControlType, Decoded, Message, PartitionName, Struct};

/// In a partition's record, the state of a leader that was elected uncleanly.
const RECOVERING: i8 = 1;

pub(crate) enum Change {
    ControllerElected {
        node: i32,
        epoch: i32,
    },
    /// A node's process has started, and had run before if `is_again`.
    Registered {
        node: i32,
        is_controller: bool,
        is_again: bool,
    },
    Unregistered(i32),
    ShuttingDown(i32),
    Fenced(i32),
    Unfenced(i32),
    TopicCreated(String),
    PartitionCreated(PartitionName),
    /// With the topic as it was until then.
    TopicDeleted(Topic, Configs),
    Election {
        name: PartitionName,
        from: Option<i32>,
        to: Option<i32>,
        is_unclean: bool,
    },
    Isr {
        name: PartitionName,
        left: Vec<i32>,
        joined: Vec<i32>,
    },
    Reassigned {
        name: PartitionName,
        replicas: Vec<i32>,
    },
    Config(ConfigChange),
    Acl {
        acl: Acl,
        is_added: bool,
    },
    Quota {
        entity: String,
        key: String,
        value: Option<f64>,
    },
    Feature {
        name: String,
        level: i16,
    },
}

/// A log, replayed up to some time.
pub(crate) struct History {
    pub(crate) metadata: Metadata,
    /// The first offset whose change is known, and about when that was.
    pub(crate) begins_at: (Offset, Option<Timestamp>),
    /// The quorum's last leader.
    pub(crate) controller: Option<i32>,
}

impl History {
    /// Passes each change up to `until` to `see`, with its time and its offset.
    pub(crate) fn of(
        log: &Arc<LogFiles>,
        until: Timestamp,
        mut see: impl FnMut(Timestamp, Offset, Change),
    ) -> Self {
        let (mut replayed, start) = oldest_start(&log.listing, &log.segments);
        let (mut first_time, mut controller, mut has_passed) = (replayed.last_time, None, false);
        let mut reader = ReplayReader::default();
        reader.read_gapless_log(log, start, |batch, record| {
            let (time, offset) = (record.timestamp()?, record.offset());
            first_time.get_or_insert(time);
            has_passed |= time > until;
            if has_passed {
                return Some(());
            }
            replayed.last_time = Some(time);
            if !batch.is_control() {
                let mut watch = |image: &Image, record: &Message<'_>| {
                    for change in changes(image, record).unwrap_or_default() {
                        see(time, offset, change);
                    }
                };
                return replayed.apply_watched(record.value()?, &mut watch);
            }
            if let Some(node) = leader_in(&mut replayed, Decoded::control(record).ok()) {
                controller = Some(node);
                see(time, offset, Change::ControllerElected { node, epoch: batch.leader_epoch()? });
            }
            Some(())
        });
        let source = reader.into_replayed_copy(log.path());
        let metadata = Metadata { replayed, source };
        History { metadata, begins_at: (start, first_time), controller }
    }
}

fn leader_in(replayed: &mut Replayed, control: Option<Decoded<'_>>) -> Option<i32> {
    let control = control.as_ref()?.value()?;
    replayed.note_voters(control);
    if control.type_id() != ControlType::LEADER_CHANGE.id() {
        return None;
    }
    int(control.data()?, "leaderId")
}

/// What `record` is about to do to `image`.
fn changes(image: &Image, record: &Message<'_>) -> Option<Vec<Change>> {
    let (data, registry) = (record.data()?, &image.registry);
    let topic = || Some(image.topics.get(&uuid(data, "topicId")?)?.name.clone());
    let change = match record.type_name()? {
        "RegisterBrokerRecord" => {
            let node = int(data, "brokerId")?;
            let is_again = registry.brokers.contains_key(&node);
            Change::Registered { node, is_controller: false, is_again }
        }
        "RegisterControllerRecord" => {
            let node = int(data, "controllerId")?;
            let is_again = registry.controllers.contains_key(&node);
            Change::Registered { node, is_controller: true, is_again }
        }
        "UnregisterBrokerRecord" => Change::Unregistered(int(data, "brokerId")?),
        name @ ("BrokerRegistrationChangeRecord" | "FenceBrokerRecord" | "UnfenceBrokerRecord") => {
            let change = BrokerChange::of(name, data)?;
            match change.is_fenced {
                Some(true) => Change::Fenced(change.id),
                Some(false) => Change::Unfenced(change.id),
                None if change.begins_to_stop => Change::ShuttingDown(change.id),
                None => return None,
            }
        }
        "TopicRecord" => Change::TopicCreated(text(data, "name")?),
        "RemoveTopicRecord" => {
            let topic = image.topics.get(&uuid(data, "topicId")?)?;
            Change::TopicDeleted(topic.clone(), image.configs_of("topic", &topic.name).clone())
        }
        "PartitionRecord" => {
            Change::PartitionCreated(PartitionName::live(&topic()?, int(data, "partitionId")?))
        }
        "PartitionChangeRecord" => return partition_changes(image, data),
        "ConfigRecord" => Change::Config(ConfigChange::of(data)?),
        "AccessControlEntryRecord" => Change::Acl { acl: Acl::of(data)?, is_added: true },
        "RemoveAccessControlEntryRecord" => {
            Change::Acl { acl: registry.acls.get(&uuid(data, "id")?)?.clone(), is_added: false }
        }
        "ClientQuotaRecord" => {
            let ((entity, key), value) = quota(data)?;
            Change::Quota { entity, key, value }
        }
        "FeatureLevelRecord" => {
            Change::Feature { name: text(data, "name")?, level: int(data, "featureLevel")? }
        }
        _ => return None,
    };
    Some(vec![change])
}

fn partition_changes(image: &Image, data: &Struct<'_>) -> Option<Vec<Change>> {
    let (topic, number) = (image.topics.get(&uuid(data, "topicId")?)?, int(data, "partitionId")?);
    let (old, name) = (topic.partitions.get(&number)?, || PartitionName::live(&topic.name, number));
    let mut changes = Vec::new();
    let to = optional_int(data, "leader");
    if to != Some(NO_LEADER_CHANGE) && to != old.leader {
        let was_fit = |node| old.isr.contains(&node) || old.elr.contains(&node);
        // A reassignment can bring a leader in through the new ISR.
        let is_unclean = int(data, "leaderRecoveryState") == Some(RECOVERING)
            || (to.is_some_and(|node| !was_fit(node)) && ints(data, "replicas").is_none());
        changes.push(Change::Election { name: name(), from: old.leader, to, is_unclean });
    }
    if let Some(isr) = ints(data, "isr") {
        let only_in = |one: &[i32], other: &[i32]| {
            one.iter().copied().filter(|it| !other.contains(it)).sorted().collect_vec()
        };
        let (left, joined) = (only_in(&old.isr, &isr), only_in(&isr, &old.isr));
        if !left.is_empty() || !joined.is_empty() {
            changes.push(Change::Isr { name: name(), left, joined });
        }
    }
    let replicas = ints(data, "replicas").filter(|replicas| *replicas != old.replicas);
    changes.extend(replicas.map(|replicas| Change::Reassigned { name: name(), replicas }));
    Some(changes)
}
