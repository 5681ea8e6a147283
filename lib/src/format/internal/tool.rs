//! Records as the decoders of `kafka-dump-log.sh` read them, and their reasons for skipping one.
//!
//! The reasons are part of that tool's standard output, so they have its wording.

use super::layout::{FieldLayout, Fields, Kind, RecordLayout, uuid};
use super::layouts;
use super::message::{Decoded, Message};
use super::read::{named, read_value};
use super::topic::{FRAME_VERSION, InternalTopic, find};
use super::value::{Struct, Value};
use crate::base::{DecodeError, DecodeErrorKind, Uuid, WireCursor};
use crate::format::control::ControlType;

/// Why a decoder of `kafka-dump-log.sh` has nothing to print of a record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SkippedRecord {
    /// A coordinator's record has no key. The tool gives up there.
    NoKey,
    /// The coordinator has no record type with this number.
    UnknownType(i16),
    /// Any other reason, in the tool's words wherever they are known.
    Malformed(String),
}

const NULL_REMOTE_VALUE: &str = "Cannot invoke \"java.nio.ByteBuffer.remaining()\" because the \
    return value of \"org.apache.kafka.common.record.internal.Record.value()\" is null";
const PREVIEW_FRAME: &str = "Could not deserialize metadata record with frame version 0. Note \
    that upgrades from the preview release of KRaft in 2.8 to newer versions are not supported.";

pub(crate) fn decode<'a>(
    topic: InternalTopic,
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
) -> Result<Decoded<'a>, SkippedRecord> {
    let value = match (topic, value) {
        (InternalTopic::RemoteLogMetadata, None) => Err(NULL_REMOTE_VALUE.to_owned()),
        (InternalTopic::RemoteLogMetadata, Some(value)) => metadata(topic.layouts(), value)
            .and_then(|message| remote_objection(&message).map_or(Ok(message), Err)),
        (InternalTopic::ClusterMetadata, _) => metadata(topic.layouts(), value.unwrap_or_default()),
        _ => return coordinator(topic.layouts(), key.ok_or(SkippedRecord::NoKey)?, value),
    };
    Ok(Decoded { key: None, value: Some(value.map_err(SkippedRecord::Malformed)?) })
}

fn coordinator<'a>(
    layouts: &'static [RecordLayout],
    key: &'a [u8],
    value: Option<&'a [u8]>,
) -> Result<Decoded<'a>, SkippedRecord> {
    let malformed = SkippedRecord::Malformed;
    let leading_number = |bytes, part| {
        let mut body = WireCursor::new(bytes, 0);
        let number = body.i16("version");
        number
            .map(|number| (number, body.rest()))
            .map_err(|_| malformed(format!("Could not read version from {part}'s buffer.")))
    };
    let unreadable = |version, part, reason: String| {
        malformed(format!(
            "Could not read record with version {version} from {part}'s buffer due to: {reason}."
        ))
    };
    let (id, body) = leading_number(key, "key")?;
    let layout = find(layouts, id).ok_or(SkippedRecord::UnknownType(id))?;
    let read_key = |bytes| Message::key(layout, WireCursor::new(bytes, 0));
    let decoded_key = read_key(body).map_err(|error| {
        unreadable(id, "key", java_reason(&error, layout.key, body, false, read_key))
    })?;
    let Some(value) = value else { return Ok(Decoded { key: Some(decoded_key), value: None }) };

    let (version, body) = leading_number(value, "value")?;
    if !(0..=layout.newest_version).contains(&version) {
        return Err(malformed(format!("Found an unknown record version {version} for {id} type")));
    }
    let read = |bytes| Message::value(layout, version, WireCursor::new(bytes, 0));
    let decoded_value = read(body).map_err(|error| {
        let is_flexible = version >= layout.flexible_since;
        unreadable(version, "value", java_reason(&error, layout.value, body, is_flexible, read))
    })?;
    Ok(Decoded { key: Some(decoded_key), value: Some(decoded_value) })
}

fn metadata<'a>(layouts: &'static [RecordLayout], value: &'a [u8]) -> Result<Message<'a>, String> {
    let mut body = WireCursor::new(value, 0);
    let mut number = |name| {
        let number =
            body.unsigned_varint(name).map_err(|_| format!("Error while reading {name}"))?;
        // Kafka reads a signed number, and cuts a negative one to 16 bits.
        if number as i32 > i16::MAX.into() {
            return Err(format!("Value for {name} was too large."));
        }
        Ok(number as i16)
    };
    match number("frame version")? {
        FRAME_VERSION => {}
        0 => return Err(PREVIEW_FRAME.to_owned()),
        other => {
            return Err(format!(
                "Could not deserialize metadata record due to unknown frame version \
                 {other}(only frame version {FRAME_VERSION} is supported)"
            ));
        }
    }
    let (id, version) = (number("type")?, number("version")?);
    let layout = find(layouts, id).ok_or_else(|| {
        format!(
            "org.apache.kafka.common.errors.UnsupportedVersionException: Unknown metadata id {id}"
        )
    })?;
    let message = Message::value(layout, version, body)
        .and_then(|message| message.read_as_newest_known())
        .map_err(|_| format!("Failed to deserialize record with type {id}"))?;
    match message.raw().len() {
        0 => Ok(message),
        left => Err(format!("Found {left} byte(s) of garbage after {id}")),
    }
}

/// What the constructors of Kafka's classes for tiered storage refuse.
fn remote_objection(message: &Message<'_>) -> Option<String> {
    let number = |name| message.get(name).and_then(Value::as_i64);
    let is_segment = message.get("remoteLogSegmentId").is_some();
    let epochs = message.get("segmentLeaderEpochs").and_then(Value::as_array);
    let offsets = if is_segment { number("startOffset").zip(number("endOffset")) } else { None };
    Some(match offsets {
        Some((start @ ..0, _)) => format!(
            "Unexpected start offset = {start}. StartOffset for a remote segment cannot be negative"
        ),
        Some((start, end)) if end < start => format!(
            "Unexpected end offset = {end}. EndOffset for a remote segment cannot be less than \
             startOffset = {start}"
        ),
        _ if epochs.is_some_and(<[_]>::is_empty) => {
            "segmentLeaderEpochs can not be null or empty".to_owned()
        }
        _ if number("remoteLogSegmentState").is_some_and(|state| !(0..4).contains(&state)) => {
            "state can not be null".to_owned()
        }
        _ if number("remotePartitionDeleteState").is_some_and(|state| !(0..3).contains(&state)) => {
            "null".to_owned()
        }
        _ => return None,
    })
}

/// The message of the exception that Kafka's reader throws where `read` gave `error` on `body`.
fn java_reason<'a>(
    error: &DecodeError,
    fields: Fields,
    body: &'a [u8],
    is_flexible: bool,
    read: impl Fn(&'a [u8]) -> Result<Message<'a>, DecodeError>,
) -> String {
    let at = (error.position() as usize).min(body.len());
    let left = body.len() - at;
    let field = field_named(fields, error.field());
    // If it was a string that did not fit, then one byte less cuts its length short.
    let stated_length = || {
        let earlier = read(&body[..at.checked_sub(1)?]).err()?;
        let mut length = WireCursor::new(body.get(earlier.position() as usize..at)?, 0);
        if earlier.field() != error.field() {
            return None;
        }
        let stated = match field?.kind {
            _ if is_flexible => i64::from(length.unsigned_varint("length").ok()?) - 1,
            Kind::String => length.i16("length").ok()?.into(),
            _ => length.i32("length").ok()?.into(),
        };
        let is_sized = matches!(field?.kind, Kind::String | Kind::Bytes);
        (is_sized && length.rest().is_empty() && stated > left as i64).then_some(stated)
    };
    match (error.kind(), field) {
        (DecodeErrorKind::Invalid, Some(field)) => {
            format!("non-nullable field {} was serialized as null", field.name)
        }
        (DecodeErrorKind::Truncated, _) => match stated_length() {
            Some(length) => format!(
                "Error reading byte array of {length} byte(s): only {left} byte(s) available"
            ),
            // Java's buffers run out without a message.
            None => "null".to_owned(),
        },
        _ => error.to_string(),
    }
}

fn field_named(fields: Fields, name: &str) -> Option<&'static FieldLayout> {
    fields.iter().find_map(|field| match field.kind {
        _ if field.name == name => Some(field),
        Kind::Struct(inner) => field_named(inner, name),
        _ => None,
    })
}

/// The value of one of KRaft's control records. The tool reads each as version 0, whatever it says.
pub(crate) fn kraft_control(
    control_type: ControlType,
    value: &[u8],
) -> Result<Option<Struct<'_>>, DecodeError> {
    let layout = find(layouts::control::RECORDS, control_type.id());
    let Some(layout) = layout.filter(|layout| layout.flexible_since == 0) else { return Ok(None) };
    let read_as = |version| read_value(&mut WireCursor::new(value, 0), layout, version);
    let version = WireCursor::new(value, 0).i16("version")?;
    // Where that makes the tool throw, the record may still be a sound one of its own version.
    let Ok(mut read) = read_as(0) else { return read_as(version.max(0)).map(Some) };
    if control_type == ControlType::LEADER_CHANGE && version > 0 {
        add_unread_directory_ids(&mut read);
    }
    Ok(Some(read))
}

/// The tool prints the fields of the stated version, and so these at their default.
fn add_unread_directory_ids(leader_change: &mut Struct<'_>) {
    for field in &mut leader_change.fields {
        let Value::Array(voters) = &mut field.value else { continue };
        for voter in voters {
            let Value::Struct(voter) = voter else { continue };
            voter.fields.push(named(&uuid("voterDirectoryId"), Value::Uuid(Uuid::ZERO)));
        }
    }
}
