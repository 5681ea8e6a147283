//! The JSON lines for partitions, groups and transactions.

use std::collections::BTreeMap;

use kfsck::{
    GroupDescription, GroupOffset, PartitionDescription, TransactionDescription, TransactionStatus,
};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::output::json::{self, Location, Offsets, TimeRange};

/// Stands for a config whose value is a secret.
pub const HIDDEN: &str = "[hidden]";

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "topic_partition")]
pub struct PartitionLine<'a> {
    cluster_id: Option<&'a str>,
    topic: &'a str,
    topic_id: Option<String>,
    partition: i32,
    #[serde(flatten)]
    log: Option<LogFields<'a>>,
    uploads: Option<UploadsFields>,
    #[serde(flatten)]
    placement: Option<PlacementFields<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct LogFields<'a> {
    #[serde(flatten)]
    location: Location,
    copies: usize,
    log_start_offset: i64,
    local_log_start_offset: i64,
    log_end_offset: i64,
    high_watermark: Option<i64>,
    bytes: u64,
    segments: usize,
    #[serde(flatten)]
    times: Option<TimeRange>,
    codecs: Vec<String>,
    magics: &'a [i8],
}

#[derive(Serialize)]
struct UploadsFields {
    path: String,
    #[serde(flatten)]
    offsets: Option<Offsets>,
    segments: usize,
    bytes: u64,
}

#[derive(Serialize)]
struct PlacementFields<'a> {
    leader: i32,
    leader_epoch: i32,
    replicas: &'a [i32],
    isr: &'a [i32],
    elr: &'a [i32],
    last_known_elr: &'a [i32],
    configs: BTreeMap<&'a str, &'a str>,
}

impl<'a> PartitionLine<'a> {
    pub fn of(partition: &'a PartitionDescription) -> Self {
        let configs = partition
            .configs
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_deref().unwrap_or(HIDDEN)));
        PartitionLine {
            cluster_id: partition.cluster_id.as_deref(),
            topic: &partition.topic,
            topic_id: partition.topic_id.map(|id| id.to_string()),
            partition: partition.partition,
            log: partition.log.as_ref().map(|log| LogFields {
                location: log.path.as_path().into(),
                copies: log.copies,
                log_start_offset: log.start_offset,
                local_log_start_offset: log.local_start_offset,
                log_end_offset: log.end_offset,
                high_watermark: log.high_watermark,
                bytes: log.bytes,
                segments: log.segments,
                times: log.time_span.clone().map(TimeRange::from),
                codecs: log.codecs.iter().map(ToString::to_string).collect(),
                magics: &log.magics,
            }),
            uploads: partition.uploads.as_ref().map(|it| UploadsFields {
                path: json::path(&it.path),
                offsets: it.offsets.as_ref().map(Offsets::from),
                segments: it.segments,
                bytes: it.bytes,
            }),
            placement: partition.placement.as_ref().map(|placement| PlacementFields {
                leader: placement.leader.unwrap_or(-1),
                leader_epoch: placement.leader_epoch,
                replicas: &placement.replicas,
                isr: &placement.isr,
                elr: &placement.elr,
                last_known_elr: &placement.last_known_elr,
                configs: configs.collect(),
            }),
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "group")]
pub struct GroupLine<'a> {
    cluster_id: Option<&'a str>,
    group: &'a str,
    protocol: Option<String>,
    members: usize,
}

impl<'a> GroupLine<'a> {
    pub fn of(group: &'a GroupDescription) -> Self {
        let protocol = group.protocol.map(|protocol| protocol.to_string());
        GroupLine {
            cluster_id: group.cluster_id.as_deref(),
            group: &group.id,
            protocol,
            members: group.members,
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "group_offset")]
pub struct GroupOffsetLine<'a> {
    cluster_id: Option<&'a str>,
    group: &'a str,
    topic: &'a str,
    partition: i32,
    current_offset: i64,
    log_start_offset: Option<i64>,
    log_end_offset: Option<i64>,
    lag: Option<i64>,
    out_of_range: Option<String>,
    timestamp: Option<i64>,
}

impl<'a> GroupOffsetLine<'a> {
    pub fn of(group: &'a GroupDescription, offset: &'a GroupOffset) -> Self {
        GroupOffsetLine {
            cluster_id: group.cluster_id.as_deref(),
            group: &group.id,
            topic: &offset.topic,
            partition: offset.partition,
            current_offset: offset.offset,
            log_start_offset: offset.log_start_offset,
            log_end_offset: offset.log_end_offset,
            lag: offset.lag(),
            out_of_range: offset.out_of_range.map(|how| how.to_string()),
            timestamp: offset.time,
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "transaction")]
pub struct TransactionLine<'a> {
    cluster_id: Option<&'a str>,
    topic: &'a str,
    partition: i32,
    producer_id: i64,
    producer_epoch: i16,
    first_offset: i64,
    start_timestamp: Option<i64>,
    age_ms: Option<i64>,
    status: &'a str,
    transactional_id: Option<&'a str>,
    coordinator_state: Option<&'a str>,
}

impl<'a> TransactionLine<'a> {
    pub fn of(open: &'a TransactionDescription) -> Self {
        TransactionLine {
            cluster_id: open.cluster_id.as_deref(),
            topic: &open.topic,
            partition: open.partition,
            producer_id: open.producer_id,
            producer_epoch: open.producer_epoch,
            first_offset: open.first_offset,
            start_timestamp: open.start_time,
            age_ms: open.age_ms,
            status: status(open.status),
            transactional_id: open.transactional_id.as_deref(),
            coordinator_state: open.coordinator_state.as_deref(),
        }
    }
}

pub fn status(status: TransactionStatus) -> &'static str {
    match status {
        TransactionStatus::InProgress => "in-progress",
        TransactionStatus::Hanging => "hanging",
        _ => "unknown",
    }
}
