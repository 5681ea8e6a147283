//! The JSON lines that every report has. Keys are a promise: add to them, and never rename one.

use std::borrow::Cow;

use kfsck::{DamageCause, Finding, NextStep};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::flag_names;
use super::json::{self, ByteRange, Location, Offsets, Origin, TimeRange};
use crate::exit::Totals;
use crate::options::flags::Input;

/// The version of the JSON lines. Adding types, fields or values does not raise it.
const FORMAT: u32 = 1;

/// The first line, which ends with the settings of the command.
#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "run")]
pub struct RunLine<'a, Settings> {
    format: u32,
    command: &'a str,
    paths: Vec<String>,
    topic_pattern: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    partitions: Vec<i32>,
    label: Option<&'a str>,
    shard: Option<String>,
    #[serde(flatten)]
    settings: Settings,
}

impl<'a, Settings> RunLine<'a, Settings> {
    pub fn new(command: &'a str, input: &'a Input, settings: Settings) -> Self {
        RunLine {
            format: FORMAT,
            command,
            paths: input.paths.iter().map(json::path).collect(),
            topic_pattern: input.topic_pattern(),
            partitions: input.partition.iter().cloned().flatten().collect(),
            label: input.label.as_deref(),
            shard: input.shard.map(|shard| shard.to_string()),
            settings,
        }
    }
}

/// Tells `kfsck merge` where the lines after it stand among those of other shards.
#[derive(Serialize)]
#[serde(tag = "type", rename = "section")]
pub struct SectionLine {
    pub order: u64,
}

/// The last line.
#[derive(Serialize)]
#[serde(tag = "type", rename = "summary")]
pub struct SummaryLine<'a> {
    complete: bool,
    #[serde(flatten)]
    totals: &'a Totals,
}

impl<'a> From<&'a Totals> for SummaryLine<'a> {
    fn from(totals: &'a Totals) -> Self {
        SummaryLine { complete: totals.is_complete(), totals }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "finding")]
pub struct FindingLine<'a> {
    code: &'a str,
    severity: String,
    #[serde(flatten)]
    origin: Origin<'a>,
    #[serde(flatten)]
    bytes: Option<ByteRange>,
    #[serde(flatten)]
    offsets: Option<Offsets>,
    offsets_exact: Option<bool>,
    #[serde(flatten)]
    times: Option<TimeRange>,
    flipped_byte: Option<u64>,
    flipped_bit: Option<u8>,
    committed: Option<String>,
    sides: Option<Vec<SideFields>>,
    intact_records_after: Option<u64>,
    held_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    related: Vec<String>,
    message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    remarks: Vec<Cow<'a, str>>,
    advice: Cow<'a, str>,
    #[serde(flatten)]
    next_step: Option<StepFields<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct SideFields {
    #[serde(flatten)]
    location: Location,
    leader_epoch: Option<i32>,
}

impl<'a> From<&'a Finding> for FindingLine<'a> {
    fn from(finding: &'a Finding) -> Self {
        let flipped = match finding.cause() {
            Some(DamageCause::FlippedBit { position, bit, .. }) => Some((*position, *bit)),
            _ => None,
        };
        let sides = finding.sides().iter();
        let sides = sides.map(|side| SideFields {
            location: side.path().into(),
            leader_epoch: side.leader_epoch(),
        });
        let message = match finding.detail() {
            Some(detail) => format!("{}: {detail}", finding.message()),
            None => finding.message().to_owned(),
        };
        FindingLine {
            code: finding.code().name(),
            severity: finding.severity().to_string(),
            origin: Origin::new(finding.path(), finding.topic(), finding.partition()),
            bytes: finding.bytes().map(ByteRange::from),
            offsets: finding.offsets().as_ref().map(Offsets::from),
            offsets_exact: finding.offsets().map(|_| finding.offsets_are_exact()),
            times: finding.time_span().map(TimeRange::from),
            flipped_byte: flipped.map(|(position, _)| position),
            flipped_bit: flipped.map(|(_, bit)| bit),
            committed: finding.committed().map(|committed| committed.to_string()),
            sides: finding.committed().map(|_| sides.collect()),
            intact_records_after: finding.intact_records_after(),
            held_bytes: finding.held_bytes(),
            related: finding.related_paths().iter().map(json::path).collect(),
            message: flag_names::of(&message).into_owned(),
            remarks: finding.remarks().iter().map(|remark| flag_names::of(remark)).collect(),
            advice: flag_names::of(finding.advice()),
            next_step: finding.next_step().map(StepFields::from),
        }
    }
}

#[derive(Serialize)]
pub struct StepFields<'a> {
    step: String,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    commands: &'a [String],
}

impl<'a> From<&'a NextStep> for StepFields<'a> {
    fn from(step: &'a NextStep) -> Self {
        StepFields { step: step.kind().to_string(), commands: step.commands() }
    }
}
