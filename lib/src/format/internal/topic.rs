//! Where each kind of record keeps its type and its version.
//!
//! ```text
//! coordinators (CoordinatorRecordSerde)   key: i16 type, body      value: i16 version, body
//! metadata (AbstractApiMessageSerde)      value: unsigned varints 1, type and version, then body
//! control records                         key: i16 version, i16 type      value: i16 version, ...
//! ```

use super::layout::RecordLayout;
use super::layouts;
use super::message::{Decoded, Message};
use super::secret::may_hold_secret;
use crate::base::{DecodeError, DecodeErrorKind, WireCursor};
use crate::format::control::ControlRecord;
use crate::format::record::Record;

pub(super) const FRAME_VERSION: i16 = 1;

/// A topic that Kafka writes for itself, and the decoder of its records.
///
/// ```
/// use kfsck::{Decompressor, Entry, InternalTopic, Scan};
///
/// let path = "../testdata/healthy/__consumer_offsets-0/00000000000000000000.log";
/// let segment = std::fs::read(path)?;
/// let mut decompressor = Decompressor::new();
/// let mut offsets = Vec::new();
/// for entry in Scan::new(&segment) {
///     let Entry::Batch(batch) = entry else { continue };
///     if batch.is_control() {
///         continue;
///     }
///     for record in batch.records(&mut decompressor)? {
///         let decoded = InternalTopic::ConsumerOffsets.decode(&record?)?;
///         offsets.extend(decoded.value().and_then(|value| value.get("offset")?.as_i64()));
///     }
/// }
/// assert!(offsets.contains(&756));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum InternalTopic {
    /// `__consumer_offsets`: committed offsets, and groups of every protocol.
    ConsumerOffsets,
    /// `__transaction_state`: the state of each transactional id.
    TransactionState,
    /// `__share_group_state`: what share groups have been delivered.
    ShareGroupState,
    /// `__cluster_metadata`: the KRaft log, its snapshots and `bootstrap.checkpoint`.
    ClusterMetadata,
    /// `__remote_log_metadata`: the segments in tiered storage.
    RemoteLogMetadata,
}

impl InternalTopic {
    pub(crate) const ALL: [Self; 5] = [
        Self::ConsumerOffsets,
        Self::TransactionState,
        Self::ShareGroupState,
        Self::ClusterMetadata,
        Self::RemoteLogMetadata,
    ];

    /// The internal topic with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        // The KRaft preview of Kafka 2.8 had its own name for the log.
        let preview = (name == "@metadata").then_some(Self::ClusterMetadata);
        Self::ALL.into_iter().find(|topic| topic.name() == name).or(preview)
    }

    /// The topic's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::ConsumerOffsets => "__consumer_offsets",
            Self::TransactionState => "__transaction_state",
            Self::ShareGroupState => "__share_group_state",
            Self::ClusterMetadata => "__cluster_metadata",
            Self::RemoteLogMetadata => "__remote_log_metadata",
        }
    }

    pub(super) fn layouts(self) -> &'static [RecordLayout] {
        match self {
            Self::ConsumerOffsets => layouts::consumer_offsets::RECORDS,
            Self::TransactionState => layouts::transaction_state::RECORDS,
            Self::ShareGroupState => layouts::share_group_state::RECORDS,
            Self::ClusterMetadata => layouts::cluster_metadata::RECORDS,
            Self::RemoteLogMetadata => layouts::remote_log_metadata::RECORDS,
        }
    }

    /// Whether some of the topic's records hold secrets, so that one that fails to decode may too.
    pub fn may_hold_secrets(self) -> bool {
        self.layouts().iter().any(|layout| may_hold_secret(layout.value))
    }

    /// Decodes a data record. For the records of a control batch, use [`Decoded::control`].
    ///
    /// An error's position counts from the start of the key or the value.
    pub fn decode<'a>(self, record: &Record<'a>) -> Result<Decoded<'a>, DecodeError> {
        self.decode_bytes(record.key(), record.value())
    }

    /// Like [`decode`](Self::decode), for a key and a value from elsewhere, such as a consumer.
    pub fn decode_bytes<'a>(
        self,
        key: Option<&'a [u8]>,
        value: Option<&'a [u8]>,
    ) -> Result<Decoded<'a>, DecodeError> {
        let value = value.map(|bytes| WireCursor::new(bytes, 0));
        if matches!(self, Self::ClusterMetadata | Self::RemoteLogMetadata) {
            let value = value.map(|value| metadata_value(self.layouts(), value)).transpose()?;
            return Ok(Decoded { key: None, value });
        }
        let key = key.ok_or_else(|| DecodeError::new(DecodeErrorKind::Invalid, "null key", 0))?;
        coordinator_record(self.layouts(), WireCursor::new(key, 0), value)
    }
}

impl<'a> Decoded<'a> {
    /// Decodes a record of a [control batch](crate::Batch::is_control), in any topic.
    ///
    /// The value's type id is that of its [`ControlType`](crate::ControlType).
    pub fn control(record: &Record<'a>) -> Result<Self, DecodeError> {
        let type_id = ControlRecord::parse(record)?.control_type().id();
        let whole = WireCursor::new(record.value().unwrap_or_default(), 0);
        let value = match find(layouts::control::RECORDS, type_id) {
            Some(layout) => {
                let mut after_version = whole.clone();
                let version = version(&mut after_version)?;
                let has_version_field = layout.value[0].name == layouts::control::VERSION.name;
                let body = if has_version_field { whole } else { after_version };
                Message::value(layout, version, body)?
            }
            None => Message::unknown(type_id, None, whole),
        };
        Ok(Decoded { key: None, value: Some(value) })
    }
}

fn coordinator_record<'a>(
    layouts: &'static [RecordLayout],
    mut key: WireCursor<'a>,
    value: Option<WireCursor<'a>>,
) -> Result<Decoded<'a>, DecodeError> {
    let type_id = key.i16("record type")?;
    let Some(layout) = find(layouts, type_id) else {
        // A coordinator skips such a record unseen, so nothing in its value can be wrong.
        let value =
            value.map(|mut value| Message::unknown(type_id, value.i16("version").ok(), value));
        return Ok(Decoded { key: Some(Message::unknown(type_id, None, key)), value });
    };
    let key = Some(Message::key(layout, key)?);
    let value = value.map(|mut value| Message::value(layout, version(&mut value)?, value));
    Ok(Decoded { key, value: value.transpose()? })
}

fn metadata_value<'a>(
    layouts: &'static [RecordLayout],
    mut value: WireCursor<'a>,
) -> Result<Message<'a>, DecodeError> {
    if short_varint(&mut value, "frame version")? != FRAME_VERSION {
        return Err(DecodeError::new(DecodeErrorKind::Unsupported, "frame version", 0));
    }
    let type_id = short_varint(&mut value, "record type")?;
    let version = short_varint(&mut value, "record version")?;
    match find(layouts, type_id) {
        Some(layout) => Message::value(layout, version, value)?.finished(),
        None => Ok(Message::unknown(type_id, Some(version), value)),
    }
}

pub(super) fn find(
    layouts: &'static [RecordLayout],
    type_id: i16,
) -> Option<&'static RecordLayout> {
    layouts.iter().find(|layout| layout.id == type_id)
}

fn version(value: &mut WireCursor<'_>) -> Result<i16, DecodeError> {
    match value.i16("record version")? {
        version @ 0.. => Ok(version),
        _ => Err(DecodeError::new(DecodeErrorKind::Invalid, "record version", 0)),
    }
}

fn short_varint(value: &mut WireCursor<'_>, field: &'static str) -> Result<i16, DecodeError> {
    let start = value.position();
    i16::try_from(value.unsigned_varint(field)?)
        .map_err(|_| DecodeError::new(DecodeErrorKind::Invalid, field, start))
}
