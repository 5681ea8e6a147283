//! What one payload looks like by itself.

use super::frame::{Frame, Payload, SchemaId};
use super::json::{self, JsonProblem};

/// A guess from one payload, which can be wrong: many a number looks framed. It takes a sample to
/// know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Empty,
    Framed(SchemaId),
    /// An object or an array. A bare number or string is text.
    Json,
    /// UTF-8 with no control characters but those of a log line.
    Text,
    Binary,
}

/// Registries count from 1. Far larger ids are the start of something else, such as UTF-16.
const PLAUSIBLE_IDS: std::ops::Range<i32> = 1..1 << 24;

impl Class {
    pub(crate) fn of(payload: Payload<'_>) -> Self {
        match payload.frame().filter(is_plausible) {
            Some(frame) => Class::Framed(frame.id),
            None => Class::of_unframed(payload.bytes()),
        }
    }

    pub(super) fn of_unframed(bytes: &[u8]) -> Self {
        let is_json = || {
            json::validate(bytes).err().is_none_or(|error| error.problem == JsonProblem::TooDeep)
        };
        match bytes.trim_ascii_start() {
            _ if bytes.is_empty() => Class::Empty,
            [b'{' | b'[', ..] if is_json() => Class::Json,
            _ if is_text(bytes) => Class::Text,
            _ => Class::Binary,
        }
    }
}

/// Any 17 bytes that start with a 1 read as a GUID, so before the body only a registry confirms one.
pub(super) fn is_plausible(frame: &Frame<'_>) -> bool {
    frame.is_in_header() || matches!(frame.id, SchemaId::Number(id) if PLAUSIBLE_IDS.contains(&id))
}

fn is_text(bytes: &[u8]) -> bool {
    const ESCAPE: u8 = 0x1b;
    bytes.iter().all(|&byte| byte >= b' ' || matches!(byte, b'\t' | b'\n' | b'\r' | ESCAPE))
        && json::first_invalid_utf8(bytes).is_none()
}
