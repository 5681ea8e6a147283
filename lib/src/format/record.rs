//! A record and its headers, and the v2 encoding of both (Kafka's `DefaultRecord`).
//!
//! ```text
//! varint size of the rest, i8 attributes, varlong timestamp delta, varint offset delta,
//! varint-sized key, varint-sized value, varint header count, (varint-sized key and value)*
//! ```

use std::iter::FusedIterator;

use crate::base::{DecodeError, DecodeErrorKind, NO_TIMESTAMP, Offset, Timestamp, WireCursor};

/// A borrowed view of one record. Null and empty keys or values stay distinct.
#[derive(Clone, Debug)]
pub struct Record<'a> {
    pub(super) offset: Offset,
    pub(super) timestamp: Timestamp,
    pub(super) key: Option<&'a [u8]>,
    pub(super) value: Option<&'a [u8]>,
    pub(super) headers: Headers<'a>,
}

impl<'a> Record<'a> {
    /// Reads one v2 record. Its offset and timestamp are still relative to the batch.
    #[inline(always)]
    pub(crate) fn read_relative(records: &mut WireCursor<'a>) -> Result<Self, DecodeError> {
        let size = records.varint_size("record size")?;
        let mut body = records.section(size, "record")?;
        body.bytes(1, "record attributes")?;
        let timestamp = body.varlong("timestamp delta")?;
        let offset = body.varint("offset delta")?.into();
        let key = body.varint_bytes("key")?;
        let value = body.varint_bytes("value")?;
        let headers = Headers::read(&mut body)?;
        body.finish("record's last field")?;
        Ok(Record { offset, timestamp, key, value, headers })
    }

    /// The record's offset in its partition.
    #[inline]
    pub fn offset(&self) -> Offset {
        self.offset
    }

    /// The time that a consumer would see: the producer's, or the leader's under `LogAppendTime`.
    #[inline]
    pub fn timestamp(&self) -> Option<Timestamp> {
        (self.timestamp != NO_TIMESTAMP).then_some(self.timestamp)
    }

    /// The key, unless it is null.
    #[inline]
    pub fn key(&self) -> Option<&'a [u8]> {
        self.key
    }

    /// The value, unless it is null: a tombstone.
    #[inline]
    pub fn value(&self) -> Option<&'a [u8]> {
        self.value
    }

    /// The headers in stored order. Keys may repeat.
    #[inline]
    pub fn headers(&self) -> Headers<'a> {
        self.headers.clone()
    }

    /// The size of the key, the value and the headers together.
    #[inline]
    pub(crate) fn payload_bytes(&self) -> usize {
        let len = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
        len(self.key) + len(self.value) + self.headers.bytes.len()
    }
}

/// A part of a [`Record`] that holds bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum RecordPart {
    /// The key.
    Key,
    /// The value.
    Value,
    /// The key or the value of any header.
    Header,
}

impl std::fmt::Display for RecordPart {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            RecordPart::Key => "key",
            RecordPart::Value => "value",
            RecordPart::Header => "header",
        })
    }
}

/// One header of a [`Record`].
#[derive(Clone, Debug)]
pub struct Header<'a> {
    key: &'a [u8],
    value: Option<&'a [u8]>,
}

impl<'a> Header<'a> {
    #[inline]
    fn read(cursor: &mut WireCursor<'a>) -> Result<Self, DecodeError> {
        let len = cursor.varint_size("header key size")?;
        let key = cursor.bytes(len, "header key")?;
        Ok(Header { key, value: cursor.varint_bytes("header value")? })
    }

    /// The key. It is meant to be UTF-8, but no broker checks that.
    pub fn key(&self) -> &'a [u8] {
        self.key
    }

    /// The value, unless it is null.
    pub fn value(&self) -> Option<&'a [u8]> {
        self.value
    }
}

/// An iterator over a record's headers. It cannot fail: they were validated with the record.
#[derive(Clone, Debug, Default)]
pub struct Headers<'a> {
    bytes: &'a [u8],
    left: usize,
}

impl<'a> Headers<'a> {
    /// Reads the count and validates that many headers.
    #[inline(always)]
    pub(crate) fn read(cursor: &mut WireCursor<'a>) -> Result<Self, DecodeError> {
        let left = cursor.varint_size("header count")?;
        let bytes = cursor.rest();
        if left > bytes.len() {
            return Err(cursor.error(DecodeErrorKind::Invalid, "header count"));
        }
        for _ in 0..left {
            Header::read(cursor)?;
        }
        Ok(Headers { bytes, left })
    }
}

impl<'a> Iterator for Headers<'a> {
    type Item = Header<'a>;

    fn next(&mut self) -> Option<Header<'a>> {
        self.left = self.left.checked_sub(1)?;
        let mut cursor = WireCursor::new(self.bytes, 0);
        let header = Header::read(&mut cursor).ok()?;
        self.bytes = cursor.rest();
        Some(header)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Headers<'_> {}
impl FusedIterator for Headers<'_> {}
