//! The JSON lines of a salvage.

use std::borrow::Cow;

use kfsck::SalvageItem;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::output::flag_names;
use crate::output::json::{self, ByteRange, Location, Offsets};
use crate::output::lines::StepFields;

#[skip_serializing_none]
#[derive(Serialize)]
pub struct SalvageSettings {
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub from: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub for_cluster: Vec<String>,
    pub as_topic: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub accept_loss: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fix_bits: bool,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "salvage")]
pub struct ItemLine<'a> {
    kind: String,
    #[serde(flatten)]
    location: Location,
    directory: String,
    topic: Option<&'a str>,
    partition: Option<i32>,
    #[serde(flatten)]
    bytes: Option<ByteRange>,
    #[serde(flatten)]
    offsets: Option<Offsets>,
    offsets_exact: Option<bool>,
    producer_id: Option<i64>,
    wrong_once_in: Option<u64>,
    quarantined_as: Option<String>,
    action: Option<String>,
    command: Option<&'a str>,
    message: Cow<'a, str>,
    #[serde(flatten)]
    next_step: Option<StepFields<'a>>,
}

impl<'a> ItemLine<'a> {
    pub fn of(item: &'a SalvageItem) -> Self {
        ItemLine {
            kind: item.kind().to_string(),
            location: item.path().into(),
            directory: json::path(item.directory()),
            topic: item.topic(),
            partition: item.partition(),
            bytes: item.bytes().map(ByteRange::from),
            offsets: item.offsets().as_ref().map(Offsets::from),
            offsets_exact: item.offsets().map(|_| item.offsets_are_exact()),
            producer_id: item.producer_id(),
            wrong_once_in: item.wrong_once_in(),
            quarantined_as: item.quarantined_as().map(json::path),
            action: item.action().map(|action| action.to_string()),
            command: item.command(),
            message: flag_names::of(item.message()),
            next_step: item.next_step().map(StepFields::from),
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct SalvageSummaryLine {
    pub complete: bool,
    pub written: bool,
    pub bytes: u64,
    pub lost_offsets: u64,
    pub in_doubt: usize,
    pub safe_to_start: bool,
    pub quarantine: Option<String>,
    pub failure: Option<String>,
}
