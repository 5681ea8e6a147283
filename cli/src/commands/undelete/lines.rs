//! The JSON lines of an undelete.

use kfsck::{RecoveredPartition, SalvageItem, UndeletePlan};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::output::json::{self, Offsets, TimeRange};

#[skip_serializing_none]
#[derive(Serialize)]
pub struct Settings {
    pub output: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "recovered")]
pub struct PartitionLine<'a> {
    directory: &'a str,
    topic: Option<&'a str>,
    partition: Option<i32>,
    topic_id: Option<String>,
    #[serde(flatten)]
    offsets: Offsets,
    gaps: Vec<Offsets>,
    #[serde(flatten)]
    times: TimeRange,
    batches: u64,
    rejoined_batches: u64,
    records: u64,
    bytes: u64,
    sources: Vec<String>,
    evidence: &'a [String],
    description: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    candidates: &'a [String],
}

impl<'a> PartitionLine<'a> {
    pub fn of(it: &'a RecoveredPartition) -> Self {
        PartitionLine {
            directory: &it.directory,
            topic: it.name.as_ref().map(|(topic, _)| topic.as_str()),
            partition: it.name.as_ref().map(|&(_, number)| number),
            topic_id: it.topic_id.map(|id| id.to_string()),
            offsets: (&it.offsets).into(),
            gaps: it.gaps.iter().map(Offsets::from).collect(),
            times: it.times.clone().into(),
            batches: it.batches,
            rejoined_batches: it.rejoined_batches,
            records: it.records,
            bytes: it.bytes,
            sources: it.sources.iter().map(json::path).collect(),
            evidence: &it.evidence,
            description: &it.description,
            candidates: &it.candidates,
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct SummaryLine {
    complete: bool,
    written: bool,
    partitions: usize,
    unnamed: usize,
    records: u64,
    bytes: u64,
    in_doubt: usize,
    scanned_bytes: u64,
    unreadable_bytes: u64,
    broken_batches: u64,
    untried_batches: u64,
    left_out_batches: u64,
    tried_joins: u64,
}

impl SummaryLine {
    /// There are `doubts` once the plan is written.
    pub fn of(plan: &UndeletePlan, complete: bool, doubts: Option<&[SalvageItem]>) -> Self {
        SummaryLine {
            complete,
            written: doubts.is_some(),
            partitions: plan.partitions.len(),
            unnamed: plan.partitions.iter().filter(|it| it.name.is_none()).count(),
            records: plan.partitions.iter().map(|it| it.records).sum(),
            bytes: plan.partitions.iter().map(|it| it.bytes).sum(),
            in_doubt: doubts.map_or(0, <[_]>::len),
            scanned_bytes: plan.scanned_bytes,
            unreadable_bytes: plan.unreadable_bytes,
            broken_batches: plan.broken_batches,
            untried_batches: plan.untried_batches,
            left_out_batches: plan.left_out_batches,
            tried_joins: plan.tried_joins,
        }
    }
}
