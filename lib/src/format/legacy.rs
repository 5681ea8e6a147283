//! The messages of formats v0 and v1 (Kafka's `LegacyRecord`). `frame.rs` has the byte layout.
//!
//! A compressed set is one wrapper whose value expands to more messages. The wrapper carries the
//! offset of the last of them. Inner offsets are absolute in v0 and relative in v1.

use super::batch::Batch;
use super::codec::Compression;
use super::frame::Version;
use super::record::{Headers, Record};
use crate::base::{DecodeError, DecodeErrorKind, NO_TIMESTAMP, Offset, WireCursor};

/// The fields of one message, with its offset as stored.
pub(super) fn fields<'a>(message: &Batch<'a>) -> Result<Record<'a>, DecodeError> {
    let mut cursor = WireCursor::new(message.as_bytes(), message.position());
    cursor.bytes(message.head().version.legacy_key_at(), "message header")?;
    let mut sized = |field| cursor.i32(field).and_then(|len| cursor.nullable(len, field));
    Ok(Record {
        offset: message.last_offset(),
        timestamp: message.max_timestamp().unwrap_or(NO_TIMESTAMP),
        key: sized("key")?,
        value: sized("value")?,
        headers: Headers::default(),
    })
}

/// Reads and verifies the next message inside a wrapper.
pub(super) fn read_inner<'a>(messages: &mut WireCursor<'a>) -> Result<Record<'a>, DecodeError> {
    let start = messages.clone();
    let message = frame_inner(messages)?;
    if !message.passes_checksum() {
        return Err(start.error(DecodeErrorKind::ChecksumMismatch, "inner message's checksum"));
    }
    if message.compression() != Compression::NONE {
        return Err(start.error(DecodeErrorKind::Invalid, "nested compression"));
    }
    fields(&message)
}

/// The inner magic may differ from the wrapper's: an old cleaner wrote that, and Kafka reads it.
pub(super) fn frame_inner<'a>(messages: &mut WireCursor<'a>) -> Result<Batch<'a>, DecodeError> {
    let message = Batch::parse(messages.rest(), messages.position())
        .ok()
        .filter(|message| message.head().version != Version::V2)
        .ok_or_else(|| messages.error(DecodeErrorKind::Invalid, "inner message"))?;
    messages.bytes(message.as_bytes().len(), "inner message")?;
    Ok(message)
}

/// What to add to the stored offsets of the `expanded` messages of `wrapper`.
pub(super) fn inner_offset_base(
    wrapper: &Batch<'_>,
    expanded: &[u8],
) -> Result<Offset, DecodeError> {
    let mut messages = WireCursor::new(expanded, 0);
    let mut index = 0;
    let last_inner = loop {
        let message = frame_inner(&mut messages)
            .map_err(|error| error.in_expanded_record(index, wrapper.position()))?;
        if messages.rest().is_empty() {
            break message.last_offset();
        }
        index += 1;
    };
    // Some librdkafka versions left a v1 wrapper's offset at 0.
    if wrapper.head().version == Version::V0 || wrapper.last_offset() == 0 {
        return Ok(0);
    }
    wrapper.last_offset().checked_sub(last_inner).filter(|&base| base >= 0).ok_or_else(|| {
        DecodeError::new(DecodeErrorKind::Invalid, "wrapper offset", wrapper.position())
    })
}
