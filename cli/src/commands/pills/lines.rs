//! The JSON lines for pills, the shapes that were assumed, and where groups stand.

use kfsck::{GroupPosition, Pill, TopicShape};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::output::flag_names;
use crate::output::json::{Origin, Payload};
use crate::output::lines::FindingLine;

/// A `finding` line with more evidence.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct PillLine<'a> {
    #[serde(flatten)]
    finding: FindingLine<'a>,
    records: Option<u64>,
    field: Option<String>,
    field_path: Option<&'a str>,
    size: Option<usize>,
    excerpt: Option<Payload<'a>>,
    excerpt_position: Option<usize>,
    producer_id: Option<i64>,
    next_good_offset: Option<i64>,
}

impl<'a> PillLine<'a> {
    pub fn of(pill: &'a Pill) -> Self {
        PillLine {
            finding: pill.finding().into(),
            records: pill.records(),
            field: pill.part().map(|part| part.to_string()),
            field_path: pill.field(),
            size: pill.size(),
            excerpt: pill.excerpt().map(|(_, bytes)| bytes.into()),
            excerpt_position: pill.excerpt().map(|(start, _)| start),
            producer_id: pill.producer_id(),
            next_good_offset: pill.next_good_offset(),
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "shape")]
pub struct ShapeLine<'a> {
    #[serde(flatten)]
    origin: Origin<'a>,
    key: &'a str,
    value: &'a str,
    sampled_records: u64,
}

impl<'a> ShapeLine<'a> {
    pub fn of(shape: &'a TopicShape) -> Self {
        let origin = Origin::new(shape.path(), shape.topic(), None);
        ShapeLine {
            origin,
            key: shape.key(),
            value: shape.value(),
            sampled_records: shape.sampled_records(),
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "group")]
pub struct PositionLine<'a> {
    group: &'a str,
    topic: &'a str,
    partition: i32,
    offset: i64,
    end_offset: Option<i64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    remote: bool,
    leftover: Option<&'a str>,
    #[serde(flatten)]
    blocker: Option<BlockerFields<'a>>,
    pills_ahead: Option<&'a [i64]>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct BlockerFields<'a> {
    blocker: &'a str,
    code: Option<&'a str>,
    first_offset: i64,
    last_offset: i64,
    records_before: u64,
    resume_offset: Option<i64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    may_skip_readable: bool,
    message: &'a str,
    advice: String,
}

impl<'a> PositionLine<'a> {
    pub fn of(position: &'a GroupPosition) -> Self {
        PositionLine {
            group: position.group(),
            topic: position.topic(),
            partition: position.partition(),
            offset: position.offset(),
            end_offset: position.end_offset(),
            remote: position.is_remote(),
            leftover: position.leftover().map(|leftover| leftover.name()),
            blocker: position.blocker().map(|blocker| BlockerFields {
                blocker: blocker.kind().name(),
                code: blocker.code().map(|code| code.name()),
                first_offset: *blocker.offsets().start(),
                last_offset: *blocker.offsets().end(),
                records_before: blocker.records_before(),
                resume_offset: blocker.resume_offset(),
                may_skip_readable: blocker.may_skip_readable(),
                message: blocker.message(),
                advice: flag_names::of(blocker.advice()).into(),
            }),
            pills_ahead: position.pills_ahead(),
        }
    }
}
