//! A decoded record, and the typed message in its key or its value.

use super::layout::RecordLayout;
use super::read::{read_key, read_value};
use super::secret::may_hold_secret;
use super::value::{Struct, Value};
use crate::base::{DecodeError, DecodeErrorKind, WireCursor};

/// A record of an [internal topic](crate::InternalTopic), or a control record.
#[derive(Clone, Debug)]
pub struct Decoded<'a> {
    pub(super) key: Option<Message<'a>>,
    pub(super) value: Option<Message<'a>>,
}

impl<'a> Decoded<'a> {
    /// The key of a coordinator's record. Metadata and control records say all in their values.
    pub fn key(&self) -> Option<&Message<'a>> {
        self.key.as_ref()
    }

    /// The value, unless the record is a tombstone.
    pub fn value(&self) -> Option<&Message<'a>> {
        self.value.as_ref()
    }

    /// Whether the record deletes what its key names.
    pub fn is_tombstone(&self) -> bool {
        self.value.is_none()
    }

    /// Whether any part is secret, in which case the record's raw bytes are secret too.
    pub fn has_secret(&self) -> bool {
        self.key.iter().chain(&self.value).any(Message::has_secret)
    }
}

/// The key or the value of a [`Decoded`] record.
///
/// A type or a version newer than this library is no error: the message has no
/// [`data`](Self::data), and its body is [`raw`](Self::raw).
#[derive(Clone, Debug)]
pub struct Message<'a> {
    type_id: i16,
    layout: Option<&'static RecordLayout>,
    version: Option<i16>,
    data: Option<Struct<'a>>,
    /// At the first byte that `data` does not cover.
    unread: WireCursor<'a>,
}

impl<'a> Message<'a> {
    pub(super) fn unknown(type_id: i16, version: Option<i16>, body: WireCursor<'a>) -> Self {
        Message { type_id, layout: None, version, data: None, unread: body }
    }

    pub(super) fn key(
        layout: &'static RecordLayout,
        mut body: WireCursor<'a>,
    ) -> Result<Self, DecodeError> {
        let data = Some(read_key(&mut body, layout)?);
        Ok(Message { layout: Some(layout), data, ..Message::unknown(layout.id, None, body) })
    }

    pub(super) fn value(
        layout: &'static RecordLayout,
        version: i16,
        body: WireCursor<'a>,
    ) -> Result<Self, DecodeError> {
        let raw =
            Message { layout: Some(layout), ..Message::unknown(layout.id, Some(version), body) };
        if version > layout.newest_version { Ok(raw) } else { raw.read_as(layout, version) }
    }

    fn read_as(mut self, layout: &RecordLayout, version: i16) -> Result<Self, DecodeError> {
        self.data = Some(read_value(&mut self.unread, layout, version)?);
        Ok(self)
    }

    /// Fails if bytes follow the fields.
    pub(super) fn finished(self) -> Result<Self, DecodeError> {
        if self.data.is_some() {
            self.unread.finish("last field")?;
        }
        Ok(self)
    }

    /// Kafka's name for the type, such as `OffsetCommit` or `TopicRecord`, if the type is known.
    pub fn type_name(&self) -> Option<&'static str> {
        self.layout.map(|layout| layout.name)
    }

    /// The number of the type. Each topic counts by itself, and so do control records.
    pub fn type_id(&self) -> i16 {
        self.type_id
    }

    /// The version of a value. Keys have none.
    pub fn version(&self) -> Option<i16> {
        self.version
    }

    /// The fields, if both the type and the version are known.
    pub fn data(&self) -> Option<&Struct<'a>> {
        self.data.as_ref()
    }

    /// The value of one field of the [`data`](Self::data).
    pub fn get(&self, name: &str) -> Option<&Value<'a>> {
        self.data()?.get(name)
    }

    /// The bytes that were not decoded: the whole body if there is no [`data`](Self::data), and
    /// otherwise what follows the fields, which a coordinator ignores.
    pub fn raw(&self) -> &'a [u8] {
        self.unread.rest()
    }

    /// Reads a newer version as the newest known one, as `kafka-dump-log.sh` does with metadata.
    ///
    /// This is a guess, and its fields may be wrong. As in Kafka, an unknown type is unsupported,
    /// and so is a body with a struct inside.
    pub(super) fn read_as_newest_known(&self) -> Result<Self, DecodeError> {
        match self.layout.zip(self.version) {
            _ if self.data.is_some() => Ok(self.clone()),
            Some((layout, version)) => self.clone().read_as(layout, version),
            None => Err(self.unread.error(DecodeErrorKind::Unsupported, "record type")),
        }
    }

    /// Whether any field is secret, or the raw bytes belong to a type that has secrets.
    pub fn has_secret(&self) -> bool {
        self.is_raw_secret() || self.data.as_ref().is_some_and(Struct::has_secret)
    }

    pub(super) fn is_raw_secret(&self) -> bool {
        !self.raw().is_empty() && self.layout.is_some_and(|layout| may_hold_secret(layout.value))
    }
}
