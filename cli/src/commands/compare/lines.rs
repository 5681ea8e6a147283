//! The JSON line for the verdict on a partition.

use kfsck::{Comparison, HurtGroup, Replica, Sample, SampleRecord};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::output::json::{self, Location, Payload};

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "partition")]
pub struct ComparisonLine<'a> {
    topic: Option<&'a str>,
    partition: Option<i32>,
    verdict: String,
    trust: Option<String>,
    reason: &'a str,
    lag: Option<i64>,
    lag_offset: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replicas: Vec<ReplicaFields<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    groups: Vec<GroupFields<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    records: Vec<SampleFields<'a>>,
}

impl<'a> ComparisonLine<'a> {
    pub fn of(comparison: &'a Comparison) -> Self {
        ComparisonLine {
            topic: comparison.topic(),
            partition: comparison.partition(),
            verdict: comparison.verdict().to_string(),
            trust: comparison.trust().map(json::path),
            reason: comparison.reason(),
            lag: comparison.lag().map(|lag| lag.end() - lag.start() + 1),
            lag_offset: comparison.lag().map(|lag| *lag.start()),
            replicas: comparison.replicas().iter().map(replica).collect(),
            groups: comparison.hurt_groups().iter().map(group).collect(),
            records: comparison.samples().iter().map(sample).collect(),
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
struct ReplicaFields<'a> {
    #[serde(flatten)]
    location: Location,
    start_offset: i64,
    end_offset: i64,
    high_watermark: Option<i64>,
    leader_epoch: Option<i32>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    electing_would: &'a [String],
}

fn replica(replica: &Replica) -> ReplicaFields<'_> {
    ReplicaFields {
        location: replica.path().into(),
        start_offset: replica.offsets().start,
        end_offset: replica.offsets().end,
        high_watermark: replica.high_watermark(),
        leader_epoch: replica.leader_epoch(),
        electing_would: replica.costs_of_electing(),
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
struct GroupFields<'a> {
    group: &'a str,
    offset: i64,
    read_lost: [i64; 2],
    skips: Option<[i64; 2]>,
    past_end: bool,
    certain: bool,
    reset_to: i64,
}

fn group(group: &HurtGroup) -> GroupFields<'_> {
    GroupFields {
        group: group.id(),
        offset: group.offset(),
        read_lost: json::pair(&group.read_lost()),
        skips: group.skips().as_ref().map(json::pair),
        past_end: group.is_past_the_end(),
        certain: group.is_certain(),
        reset_to: group.reset_to(),
    }
}

#[derive(Serialize)]
struct SampleFields<'a> {
    offset: i64,
    sides: Vec<SampleSide<'a>>,
}

#[derive(Serialize)]
struct SampleSide<'a> {
    #[serde(flatten)]
    location: Location,
    #[serde(flatten)]
    record: Option<RecordFields<'a>>,
}

fn sample(sample: &Sample) -> SampleFields<'_> {
    let sides = sample
        .sides()
        .map(|(path, held)| SampleSide { location: path.into(), record: held.map(record) });
    SampleFields { offset: sample.offset(), sides: sides.collect() }
}

/// A key or a value that is null stays in the line, as it does in a dump.
#[derive(Serialize)]
struct RecordFields<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    leader_epoch: Option<i32>,
    timestamp: i64,
    key: Option<Payload<'a>>,
    value: Option<Payload<'a>>,
    headers: Vec<HeaderFields<'a>>,
}

#[derive(Serialize)]
struct HeaderFields<'a> {
    key: Payload<'a>,
    value: Option<Payload<'a>>,
}

fn record(record: &SampleRecord) -> RecordFields<'_> {
    let headers = record
        .headers()
        .map(|(key, value)| HeaderFields { key: key.into(), value: value.map(Payload::from) });
    RecordFields {
        leader_epoch: record.leader_epoch(),
        timestamp: record.timestamp().unwrap_or(-1),
        key: record.key().map(Payload::from),
        value: record.value().map(Payload::from),
        headers: headers.collect(),
    }
}
