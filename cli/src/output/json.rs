//! Writes serde types as JSON lines, and has the values that many lines share.

use std::ops::{Range, RangeInclusive};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::options::member;

pub fn line(value: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::new();
    let json = serde_json::to_string(value).expect("every key is a string");
    push_inert(&mut out, &json);
    out.push(b'\n');
    out
}

/// Appends JSON, with an escape for each character that JSON allows and a terminal acts on.
pub fn push_inert(out: &mut Vec<u8>, json: &str) {
    // No early exit, so that the common case vectorises.
    if json.bytes().fold(0, u8::max) < 0x7f {
        return out.extend_from_slice(json.as_bytes());
    }
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' => out.extend(format!("\\u{:04x}", u32::from(character)).bytes()),
            _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

/// A path where the exact bytes do not matter.
pub fn path(path: impl AsRef<Path>) -> String {
    match path.as_ref().to_string_lossy() {
        text if text.is_empty() => ".".into(),
        text => text.into_owned(),
    }
}

pub fn pair(range: &RangeInclusive<i64>) -> [i64; 2] {
    [*range.start(), *range.end()]
}

/// A file, and its member if it is an archive. A name that is not UTF-8 comes as base64 too.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct Location {
    path: String,
    path_base64: Option<String>,
    member: Option<String>,
    member_base64: Option<String>,
}

impl From<&Path> for Location {
    fn from(joined: &Path) -> Self {
        let exact = |path: &Path| {
            path.to_str().is_none().then(|| STANDARD.encode(path.as_os_str().as_encoded_bytes()))
        };
        let (file, member) = member::split(joined);
        Location {
            path: path(file),
            path_base64: exact(file),
            member: member.map(path),
            member_base64: member.and_then(exact),
        }
    }
}

/// A file, and the partition that it belongs to.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct Origin<'a> {
    #[serde(flatten)]
    location: Location,
    topic: Option<&'a str>,
    partition: Option<i32>,
}

impl<'a> Origin<'a> {
    pub fn new(path: &Path, topic: Option<&'a str>, partition: Option<i32>) -> Self {
        Origin { location: path.into(), topic, partition }
    }

    pub fn of(path: &Path, partition: Option<&'a kfsck::Partition>) -> Self {
        Origin::new(path, partition.and_then(|it| it.topic()), partition.and_then(|it| it.number()))
    }
}

#[derive(Serialize)]
pub struct ByteRange {
    position: u64,
    length: u64,
}

impl From<Range<u64>> for ByteRange {
    fn from(bytes: Range<u64>) -> Self {
        ByteRange { position: bytes.start, length: bytes.end - bytes.start }
    }
}

#[derive(Serialize)]
pub struct Offsets {
    first_offset: i64,
    last_offset: i64,
}

impl From<&RangeInclusive<i64>> for Offsets {
    fn from(offsets: &RangeInclusive<i64>) -> Self {
        Offsets { first_offset: *offsets.start(), last_offset: *offsets.end() }
    }
}

#[derive(Serialize)]
pub struct TimeRange {
    first_timestamp: i64,
    last_timestamp: i64,
}

impl From<RangeInclusive<i64>> for TimeRange {
    fn from(times: RangeInclusive<i64>) -> Self {
        TimeRange { first_timestamp: *times.start(), last_timestamp: *times.end() }
    }
}

/// Bytes, in whichever form holds them without loss.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload<'a> {
    Text(&'a str),
    Base64(String),
}

impl<'a> From<&'a [u8]> for Payload<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        str::from_utf8(bytes)
            .map_or_else(|_| Payload::Base64(STANDARD.encode(bytes)), Payload::Text)
    }
}
