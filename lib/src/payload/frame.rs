//! A key or value, and the Confluent framing that says which schema wrote it.
//!
//! ```text
//! u8 0, i32 schema id  |  u8 1, 16-byte schema GUID
//! Protobuf only: varint count, varint message index*    (a count of 0 stands for the path [0])
//! ```
//!
//! This stands before the body, or alone in the `__key_schema_id` or `__value_schema_id` header.
//! The last such header wins over the payload (Confluent's `DualSchemaIdDeserializer`).

use std::fmt;

use super::fault::{Fault, FaultKind};
use crate::base::WireCursor;
use crate::format::Record;

/// A key or a value that is not null, with the header that names its schema if there is one.
#[derive(Clone, Copy, Debug)]
pub struct Payload<'a> {
    bytes: &'a [u8],
    schema_id_header: Option<&'a [u8]>,
    topic: Option<&'a str>,
    is_key: bool,
}

impl<'a> Payload<'a> {
    /// Bytes that come with no header.
    pub fn new(bytes: &'a [u8]) -> Self {
        Payload { bytes, schema_id_header: None, topic: None, is_key: false }
    }

    /// The record's key, unless it is null.
    #[inline]
    pub fn key_of(record: &Record<'a>) -> Option<Self> {
        let key = Payload::new(record.key()?).into_key();
        Some(key.with_header(last_header(record, b"__key_schema_id")))
    }

    /// The record's value, unless it is null.
    #[inline]
    pub fn value_of(record: &Record<'a>) -> Option<Self> {
        Some(Payload::new(record.value()?).with_header(last_header(record, b"__value_schema_id")))
    }

    /// Names the record's topic. Where several schemas have one id, as in a registry with contexts,
    /// that of the topic's subject is meant. Bytes that come from no record count as a value.
    #[inline]
    #[must_use]
    pub fn in_topic(self, topic: impl Into<Option<&'a str>>) -> Self {
        Payload { topic: topic.into(), ..self }
    }

    #[inline]
    pub(crate) fn into_key(self) -> Self {
        Payload { is_key: true, ..self }
    }

    /// The bytes as stored.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    #[inline]
    pub(crate) fn with_header(self, schema_id_header: Option<&'a [u8]>) -> Self {
        Payload { schema_id_header, ..self }
    }

    pub(crate) fn schema_id_header(&self) -> Option<&'a [u8]> {
        self.schema_id_header
    }

    pub(super) fn without_last(self, len: usize) -> Self {
        Payload { bytes: &self.bytes[..self.bytes.len().saturating_sub(len)], ..self }
    }

    /// The framing, if the bytes can be read as one. Many that are not framed can.
    #[inline]
    pub(super) fn frame(&self) -> Option<Frame<'a>> {
        let (id, rest) = match self.schema_id_header.unwrap_or(self.bytes) {
            [0, rest @ ..] => {
                let (id, rest) = rest.split_first_chunk()?;
                (SchemaId::Number(i32::from_be_bytes(*id)), rest)
            }
            [1, rest @ ..] => {
                let (guid, rest) = rest.split_first_chunk()?;
                (SchemaId::Guid(*guid), rest)
            }
            _ => return None,
        };
        Some(Frame { id, after_id: rest, payload: *self })
    }

    #[inline]
    pub(super) fn require_frame(&self) -> Result<Frame<'a>, Fault> {
        self.frame().ok_or_else(|| self.framing_fault())
    }

    #[cold]
    fn framing_fault(&self) -> Fault {
        let reason = match (self.schema_id_header, self.bytes) {
            (Some(_), _) => "the schema id header is malformed".to_owned(),
            (None, []) => return Fault::empty(),
            (None, [0, ..]) => "it ends inside the schema id".to_owned(),
            (None, [b'{' | b'[', ..]) => "it has no magic byte and starts like JSON".to_owned(),
            (None, [first, ..]) => format!("the magic byte is {first:#04x}, not 0x00"),
        };
        Fault::new(FaultKind::WrongMagic, reason)
    }
}

#[inline]
fn last_header<'a>(record: &Record<'a>, key: &[u8]) -> Option<&'a [u8]> {
    record.headers().filter(|header| header.key() == key).last()?.value()
}

/// How a payload names its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum SchemaId {
    Number(i32),
    Guid([u8; 16]),
}

impl fmt::Display for SchemaId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SchemaId::Number(id) => id.fmt(f),
            SchemaId::Guid(guid) => guid.iter().enumerate().try_for_each(|(index, byte)| {
                let dash = if matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" };
                write!(f, "{dash}{byte:02x}")
            }),
        }
    }
}

/// A payload whose schema id has been read. Only the schema says whether message indexes follow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame<'a> {
    pub(super) id: SchemaId,
    after_id: &'a [u8],
    payload: Payload<'a>,
}

/// Deeper than Protobuf compilers let messages nest.
const MAX_MESSAGE_INDEXES: usize = 32;

/// The path to a Protobuf message: its place in the file, then in each message around it.
pub(super) struct MessageIndexes {
    indexes: [u32; MAX_MESSAGE_INDEXES],
    len: usize,
}

impl MessageIndexes {
    pub(super) fn as_slice(&self) -> &[u32] {
        &self.indexes[..self.len]
    }

    fn read(cursor: &mut WireCursor<'_>) -> Option<Self> {
        let count = cursor.varint_size("message index count").ok()?;
        let mut indexes = [0; MAX_MESSAGE_INDEXES];
        for index in indexes.get_mut(..count)? {
            *index = cursor.varint_size("message index").ok()? as u32;
        }
        Some(MessageIndexes { indexes, len: count.max(1) })
    }
}

impl<'a> Frame<'a> {
    pub(super) fn is_in_header(&self) -> bool {
        self.payload.schema_id_header.is_some()
    }

    /// Whether serializers register the payload's schemas under this name, by default.
    pub(super) fn has_subject(&self, subject: &str) -> bool {
        let ending = if self.payload.is_key { "-key" } else { "-value" };
        subject.strip_suffix(ending).is_some_and(|topic| Some(topic) == self.payload.topic)
    }

    /// The body under an Avro or JSON schema.
    pub(super) fn body(&self) -> &'a [u8] {
        if self.is_in_header() { self.payload.bytes } else { self.after_id }
    }

    /// Where [`body`](Self::body) starts in the payload.
    pub(super) fn body_start(&self) -> usize {
        self.payload.bytes.len() - self.body().len()
    }

    /// The message and the body under a Protobuf schema.
    pub(super) fn protobuf(&self) -> Result<(MessageIndexes, &'a [u8]), Fault> {
        let encoded =
            if self.is_in_header() && self.after_id.is_empty() { &[0] } else { self.after_id };
        let mut cursor = WireCursor::new(encoded, 0);
        let indexes = MessageIndexes::read(&mut cursor).ok_or_else(|| {
            Fault::new(FaultKind::BadMessageIndex, "the message indexes are malformed or missing")
        })?;
        Ok((indexes, if self.is_in_header() { self.payload.bytes } else { cursor.rest() }))
    }
}
