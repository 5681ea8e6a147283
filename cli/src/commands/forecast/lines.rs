//! The JSON lines for what a start would do.

use kfsck::{FileAction, FileChange, LogDirForecast};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::output::json::{self, Location};

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "change")]
pub struct ChangeLine {
    #[serde(flatten)]
    location: Location,
    action: String,
    size: Option<u64>,
}

impl ChangeLine {
    pub fn of(change: &FileChange) -> Self {
        ChangeLine {
            location: change.path().into(),
            action: change.action().to_string(),
            size: size_after(change),
        }
    }
}

pub fn size_after(change: &FileChange) -> Option<u64> {
    match change.action() {
        FileAction::Cut { size, .. } => Some(size),
        _ => None,
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "forecast")]
pub struct ForecastLine<'a> {
    #[serde(flatten)]
    location: Location,
    start: String,
    kafka: String,
    kafka_source: String,
    not_examined: Vec<String>,
    scanned_bytes: u64,
    partitions: Vec<PartitionFields<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct PartitionFields<'a> {
    topic: &'a str,
    partition: i32,
    removed_offsets: Vec<[i64; 2]>,
    stray: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deleted: bool,
    intact_records: u64,
    log_end_offset: Option<i64>,
    #[serde(flatten)]
    location: Location,
}

impl<'a> ForecastLine<'a> {
    pub fn of(dir: &'a LogDirForecast) -> Self {
        let partitions = dir.partitions().iter().map(|partition| PartitionFields {
            topic: partition.topic(),
            partition: partition.number(),
            removed_offsets: partition.removed_offsets().iter().map(json::pair).collect(),
            stray: partition.is_stray(),
            deleted: partition.is_deleted(),
            intact_records: partition.intact_records(),
            log_end_offset: partition.log_end_offset(),
            location: partition.path().into(),
        });
        ForecastLine {
            location: dir.path().into(),
            start: dir.start().to_string(),
            kafka: dir.release().to_string(),
            kafka_source: dir.release_source().to_string(),
            not_examined: dir.unexamined().iter().map(ToString::to_string).collect(),
            scanned_bytes: dir.scanned_bytes(),
            partitions: partitions.collect(),
        }
    }
}
