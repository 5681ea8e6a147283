//! Groups: their committed offsets, against the logs that they read.

use std::collections::{BTreeMap, HashMap};

use strum::Display;

use super::description::Description;
use crate::base::{Offset, Timestamp, Uuid};
use crate::engine::broker::MissingPartition;
use crate::engine::cluster::{Commit, Context, Group, GroupProtocol, Groups, Shares, incomplete};
use crate::engine::finding::{Code, Finding};
use crate::format::PartitionName;

/// A group, with its progress in each partition.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GroupDescription {
    /// The cluster, when its log dirs name one.
    pub cluster_id: Option<String>,
    /// The group's id.
    pub id: String,
    /// How its members coordinate. A group that only commits offsets has no protocol.
    pub protocol: Option<GroupProtocol>,
    /// How many members the coordinator last stored.
    pub members: usize,
    /// By topic and partition.
    pub offsets: Vec<GroupOffset>,
}

/// A group's progress in one partition. The fields about its log are `None` if no copy is at hand.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GroupOffset {
    /// The topic's name. For a share group without the metadata log, its id.
    pub topic: String,
    /// The partition's number.
    pub partition: i32,
    /// The next offset that the group would read. For a share group, the first that is not finished.
    pub offset: Offset,
    /// When that was stored.
    pub time: Option<Timestamp>,
    /// The first offset that consumers are given.
    pub log_start_offset: Option<Offset>,
    /// The high watermark, or the end of the log where no checkpoint gives one.
    pub log_end_offset: Option<Offset>,
    /// Why a consumer could not go on from the offset, if it could not.
    pub out_of_range: Option<OutOfRange>,
}

/// How a committed offset lies outside its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum OutOfRange {
    /// Its records were deleted before the group read them.
    BelowLogStart,
    /// The log has lost records that the group had read.
    BeyondLogEnd,
    /// It was committed for an earlier topic of this name.
    OtherTopic,
}

impl GroupOffset {
    /// The offsets between the group and the end of the log. It is negative beyond the end.
    pub fn lag(&self) -> Option<i64> {
        Some(self.log_end_offset?.saturating_sub(self.offset))
    }
}

/// A commit, or a share partition's start.
struct GroupProgress {
    offset: Offset,
    time: Option<Timestamp>,
    topic_id: Option<Uuid>,
}

#[derive(Clone, Copy)]
struct LogBounds {
    start: Offset,
    high_watermark: Offset,
    end: Offset,
    topic_id: Option<Uuid>,
}

pub(super) fn describe(
    context: &Context<'_>,
    ids: &[&str],
    gone: &[MissingPartition],
    description: &mut Description<GroupDescription>,
) {
    let groups = match ids {
        [] => Groups::load(&context.cluster, context.metadata()),
        _ => Groups::load_only(&context.cluster, context.metadata(), ids),
    };
    if ids.is_empty() {
        description.note(context.stranded_groups(&groups));
        description.note(context.unknown_coordinators(&groups.coordinators, "groups"));
    }
    description.note(ids.iter().flat_map(|id| context.faults_of_group(&groups, id)));
    let Groups { by_id, coordinators } = groups;
    description.note(ids.iter().flat_map(|id| context.unknown_id(&coordinators, "group", id)));
    if context.cluster.uses_zookeeper() && context.metadata().is_none() {
        description
            .note(context.unknown_metadata("the offsets of consumers that do not commit to Kafka"));
    }
    let has_share_group = by_id.values().any(|group| group.protocol == Some(GroupProtocol::Share));
    let shares = has_share_group.then(|| Shares::load(&context.cluster, context.metadata()));
    if let Some(shares) = &shares {
        description.note(
            context.unknown_coordinators(&shares.coordinators, "the offsets of share groups"),
        );
    }

    let (mut bounds, mut lost_ends) = (HashMap::new(), Vec::new());
    for (id, group) in by_id {
        let positions = positions(context, &id, &group, shares.as_ref());
        let offsets = positions.into_iter().map(|(name, position)| {
            let read = || read_bounds(context, &name.0, name.1, &mut lost_ends);
            let bounds = *bounds.entry(name.clone()).or_insert_with(read);
            against_log(name, &position, bounds)
        });
        description.items.push(GroupDescription {
            cluster_id: context.cluster.id().map(str::to_owned),
            offsets: offsets.collect(),
            id,
            protocol: group.protocol,
            members: group.members.len(),
        });
    }
    description.note(lost_ends);
    let is_read =
        |it: &&MissingPartition| bounds.contains_key(&(it.name.topic.clone(), it.name.number));
    description.note_gone(context, gone.iter().filter(is_read));
    bounds.retain(|_, bounds| bounds.is_none());
    if let Some((topic, number)) = bounds.keys().min() {
        let more = match bounds.len() - 1 {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        let message = format!(
            "the lag cannot be known in {topic}-{number}{more}: no copy is among the paths"
        );
        description.note([Finding::new(Code::PARTITION_UNAVAILABLE, context.path(), message)]);
    }
}

fn positions(
    context: &Context<'_>,
    id: &str,
    group: &Group,
    shares: Option<&Shares>,
) -> BTreeMap<(String, i32), GroupProgress> {
    let mut positions = BTreeMap::new();
    for (name, &Commit { offset, time, topic_id, .. }) in &group.offsets {
        positions.insert(name.clone(), GroupProgress { offset, time: Some(time), topic_id });
    }
    for share in shares.iter().flat_map(|shares| &shares.partitions).filter(|it| it.group == id) {
        let Some(offset) = share.start_offset else { continue };
        let topic = context.metadata().and_then(|metadata| metadata.topic_by_id(share.topic_id));
        let name = topic.map_or_else(|| share.topic_id.to_string(), |topic| topic.name.clone());
        let start = GroupProgress { offset, time: share.time, topic_id: Some(share.topic_id) };
        positions.insert((name, share.partition), start);
    }
    positions
}

/// It adds a finding to `lost_ends` if the log is known to have gone further.
fn read_bounds(
    context: &Context<'_>,
    topic: &str,
    number: i32,
    lost_ends: &mut Vec<Finding>,
) -> Option<LogBounds> {
    let replicas = context.replicas(topic, number)?;
    let name = PartitionName::live(topic, number);
    let problems = replicas.lost_ends(context.config(topic, None)).into_iter();
    lost_ends.extend(problems.map(|problem| incomplete(&problem).in_named(Some(&name))));
    let end = replicas.best().end.end_offset;
    Some(LogBounds {
        start: replicas.log_start().offset,
        high_watermark: replicas.high_watermark().unwrap_or(end),
        end,
        topic_id: replicas.best().topic_id,
    })
}

fn against_log(
    (topic, partition): (String, i32),
    position: &GroupProgress,
    bounds: Option<LogBounds>,
) -> GroupOffset {
    let offset = position.offset;
    let out_of_range = bounds.and_then(|bounds| match position.topic_id.zip(bounds.topic_id) {
        Some((committed, current)) if committed != current => Some(OutOfRange::OtherTopic),
        _ if offset < bounds.start => Some(OutOfRange::BelowLogStart),
        _ => (offset > bounds.end).then_some(OutOfRange::BeyondLogEnd),
    });
    // A checkpointed high watermark can be seconds old. The true one is at least what the group has read.
    let read_up_to = if out_of_range.is_none() { offset } else { 0 };
    GroupOffset {
        topic,
        partition,
        offset,
        time: position.time,
        log_start_offset: bounds.map(|bounds| bounds.start),
        log_end_offset: bounds.map(|bounds| bounds.high_watermark.max(read_up_to)),
        out_of_range,
    }
}
