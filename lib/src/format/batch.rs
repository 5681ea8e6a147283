//! One view of a batch for all three message formats. `frame.rs` has the byte layouts.

use std::fmt;
use std::ops::Range;

use super::codec::{Compression, Decompressor};
use super::frame::{self, Head, Version};
use super::record::Record;
use super::records::Records;
use crate::base::{
    DecodeError, DecodeErrorKind, NO_TIMESTAMP, Offset, Position, Timestamp, array_at,
};

/// A borrowed view of a v2 record batch, or of a v0 or v1 message.
///
/// An uncompressed legacy message is a batch of one record, and a compressed wrapper a batch of
/// its inner messages. A field that a format lacks, or that Kafka marks absent with -1, is `None`.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// Spans the whole batch, not only its header.
    head: Head<'a>,
    position: Position,
}

/// Whose clock a batch's timestamps come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimestampType {
    /// The producer's.
    CreateTime,
    /// The leader's, at the moment of the append.
    LogAppendTime,
}

impl<'a> Batch<'a> {
    /// Views the batch at the start of `bytes`, which lie at `position` in their file.
    ///
    /// The checksum is not verified, so a damaged batch can be looked into. To walk a whole
    /// segment, use [`Scan`](crate::Scan).
    pub fn parse(bytes: &'a [u8], position: Position) -> Result<Self, DecodeError> {
        use DecodeErrorKind::{Invalid, Truncated, Unsupported};
        let error = |kind, field, at: usize| DecodeError::new(kind, field, position + at as u64);
        let cut_header = || error(Truncated, "batch header", 0);

        let magic = *bytes.get(frame::MAGIC_AT).ok_or_else(cut_header)?;
        let version = Version::from_magic(magic)
            .ok_or_else(|| error(Unsupported, "message format", frame::MAGIC_AT))?;
        let head = Head::as_version(bytes, version).ok_or_else(cut_header)?;
        let size = head.size().ok_or_else(|| error(Invalid, "batch length", frame::LENGTH_AT))?;
        bytes
            .get(..size)
            .and_then(|bytes| Batch::framed(bytes, version, position))
            .ok_or_else(|| error(Truncated, "batch", 0))
    }

    /// Views exactly `bytes` as a batch of `version`, whatever its length and magic fields say.
    #[inline]
    pub(crate) fn framed(bytes: &'a [u8], version: Version, position: Position) -> Option<Self> {
        Some(Batch { head: Head::as_version(bytes, version)?, position })
    }

    #[inline]
    pub(crate) fn head(&self) -> Head<'a> {
        self.head
    }

    #[inline]
    fn v2(&self) -> Option<Head<'a>> {
        (self.head.version == Version::V2).then_some(self.head)
    }

    #[inline]
    fn has_v2_attribute(&self, bit: u16) -> bool {
        self.v2().is_some_and(|head| head.attributes() & bit != 0)
    }

    /// The whole batch as stored.
    #[inline]
    pub fn as_bytes(&self) -> &'a [u8] {
        self.head.bytes()
    }

    /// Where the batch starts in its file.
    #[inline]
    pub fn position(&self) -> Position {
        self.position
    }

    /// The bytes that the batch takes in its file.
    #[inline]
    pub fn range(&self) -> Range<Position> {
        self.position..self.position + self.as_bytes().len() as u64
    }

    /// The message format: 0, 1 or 2.
    #[inline]
    pub fn magic(&self) -> i8 {
        self.head.version as i8
    }

    /// The first offset that the batch spans. Compaction may have removed the record there.
    ///
    /// A compressed legacy wrapper does not store it: take the offset of its first record.
    #[inline]
    pub fn base_offset(&self) -> Option<Offset> {
        self.head.base_offset()
    }

    /// The last offset that the batch spans. Compaction may have removed the record there.
    #[inline]
    pub fn last_offset(&self) -> Offset {
        self.head.last_offset()
    }

    /// How many records the header declares. A compressed legacy wrapper declares none.
    #[inline]
    pub fn record_count(&self) -> Option<i32> {
        match self.v2() {
            Some(head) => Some(head.i32_at(frame::RECORD_COUNT_AT)),
            None => (self.compression() == Compression::NONE).then_some(1),
        }
    }

    /// How many records it has for consumers. A compressed legacy wrapper counts as one.
    #[inline]
    pub(crate) fn data_records(&self) -> u64 {
        if self.is_control() { 0 } else { self.record_count().unwrap_or(1).max(0) as u64 }
    }

    /// The epoch of the leader that appended the batch. It lies outside the checksum.
    #[inline]
    pub fn leader_epoch(&self) -> Option<i32> {
        self.v2().map(|head| head.i32_at(frame::LEADER_EPOCH_AT)).filter(|&epoch| epoch != -1)
    }

    /// The checksum in the header.
    #[inline]
    pub fn stored_checksum(&self) -> u32 {
        self.head.stored_crc()
    }

    /// The checksum of the bytes as they are. In v2 it omits base offset, length, epoch and magic.
    #[inline]
    pub fn computed_checksum(&self) -> u32 {
        let version = self.head.version;
        version.crc().of(&self.as_bytes()[version.crc_field().end..])
    }

    #[inline]
    pub(crate) fn passes_checksum(&self) -> bool {
        self.stored_checksum() == self.computed_checksum()
    }

    /// The attribute bits as stored, for those that have no accessor.
    #[inline]
    pub fn attributes(&self) -> u16 {
        self.head.attributes()
    }

    /// The codec of the records.
    #[inline]
    pub fn compression(&self) -> Compression {
        Compression((self.attributes() & frame::CODEC_BITS) as u8)
    }

    /// Whose clock the timestamps come from. Format v0 has no timestamps.
    #[inline]
    pub fn timestamp_type(&self) -> Option<TimestampType> {
        match (self.head.version, self.attributes() & frame::LOG_APPEND_TIME_BIT) {
            (Version::V0, _) => None,
            (_, 0) => Some(TimestampType::CreateTime),
            _ => Some(TimestampType::LogAppendTime),
        }
    }

    /// The largest record timestamp, or the leader's append time.
    #[inline]
    pub fn max_timestamp(&self) -> Option<Timestamp> {
        match self.head.version {
            Version::V0 => None,
            Version::V1 => Some(self.head.i64_at(frame::LEGACY_TIMESTAMP_AT)),
            Version::V2 => Some(self.head.i64_at(frame::MAX_TIMESTAMP_AT)),
        }
        .filter(|&timestamp| timestamp != NO_TIMESTAMP)
    }

    /// What record timestamps are stored relative to: usually the first record's time.
    #[inline]
    pub fn base_timestamp(&self) -> Option<Timestamp> {
        self.v2()
            .map(|head| head.i64_at(frame::BASE_TIMESTAMP_AT))
            .filter(|&timestamp| timestamp != NO_TIMESTAMP)
    }

    /// When the cleaner may drop the batch's tombstones or marker, once it has set that time.
    #[inline]
    pub fn delete_horizon(&self) -> Option<Timestamp> {
        self.has_v2_attribute(frame::DELETE_HORIZON_BIT)
            .then(|| self.head.i64_at(frame::BASE_TIMESTAMP_AT))
    }

    /// The id of an idempotent or transactional producer.
    #[inline]
    pub fn producer_id(&self) -> Option<i64> {
        self.v2().map(|head| head.i64_at(frame::PRODUCER_ID_AT)).filter(|&id| id != -1)
    }

    /// The producer's epoch. Some clients send one without a producer id.
    #[inline]
    pub fn producer_epoch(&self) -> Option<i16> {
        self.v2()
            .map(|head| i16::from_be_bytes(array_at(head.bytes(), frame::PRODUCER_EPOCH_AT)))
            .filter(|&epoch| epoch != -1)
    }

    /// The producer's sequence number at the base offset. Some clients send one without an id.
    #[inline]
    pub fn base_sequence(&self) -> Option<i32> {
        self.v2().map(|head| head.i32_at(frame::BASE_SEQUENCE_AT)).filter(|&first| first != -1)
    }

    /// The producer's sequence number at `offset`. Sequences wrap to 0 after `i32::MAX`.
    #[inline(always)]
    pub fn sequence_at(&self, offset: Offset) -> Option<i32> {
        let delta = offset.wrapping_sub(self.base_offset()?) as i32;
        let base = self.base_sequence()?;
        Some(base.checked_add(delta).unwrap_or(base.wrapping_add(delta) & i32::MAX))
    }

    /// Whether the batch is part of a transaction, or ends one.
    #[inline]
    pub fn is_transactional(&self) -> bool {
        self.has_v2_attribute(frame::TRANSACTIONAL_BIT)
    }

    #[inline]
    pub(crate) fn is_transactional_data(&self) -> bool {
        self.is_transactional() && !self.is_control()
    }

    /// The producer, if this is a transaction's data or its marker.
    pub(crate) fn transaction_owner(&self) -> Option<i64> {
        if self.is_transactional() { self.producer_id() } else { None }
    }

    /// Whether the records are [control records](crate::ControlRecord), which consumers never see.
    #[inline]
    pub fn is_control(&self) -> bool {
        self.has_v2_attribute(frame::CONTROL_BIT)
    }

    /// Whether it bears a mark that only the cleaner leaves: fewer records than offsets, or a delete
    /// horizon.
    #[inline(always)]
    pub(crate) fn is_cleaned(&self) -> bool {
        let span = self.last_offset().wrapping_sub(self.head().known_first_offset());
        i64::from(self.record_count().unwrap_or(1)) <= span || self.delete_horizon().is_some()
    }

    /// How the header contradicts itself: a v2 batch spans an offset or more, and holds no more
    /// records than it spans.
    #[inline(always)]
    pub(crate) fn contradiction(&self) -> Option<DecodeError> {
        let span = self.last_offset().wrapping_sub(self.base_offset()?).wrapping_add(1);
        let count = i64::from(self.record_count()?);
        let (field, at) = match count {
            _ if span < 1 => ("last offset delta", frame::LAST_OFFSET_DELTA_AT),
            ..0 => ("record count", frame::RECORD_COUNT_AT),
            _ if count > span => ("record count for its offset range", frame::RECORD_COUNT_AT),
            _ => return None,
        };
        Some(DecodeError::new(DecodeErrorKind::Invalid, field, self.position + at as u64))
    }

    /// The records. Uncompressed ones borrow the batch; others are expanded into `decompressor`.
    ///
    /// This fails when the batch cannot be decompressed. A malformed record is an error item, and
    /// the last item.
    #[inline(always)]
    pub fn records<'r>(
        &self,
        decompressor: &'r mut Decompressor,
    ) -> Result<Records<'r>, DecodeError>
    where
        'a: 'r,
    {
        Records::new(self, decompressor)
    }

    /// The records before the first that does not decode.
    #[inline]
    pub(crate) fn decodable_records<'r>(
        &self,
        decompressor: &'r mut Decompressor,
    ) -> impl Iterator<Item = Record<'r>> + use<'r>
    where
        'a: 'r,
    {
        Records::new(self, decompressor).into_iter().flatten().map_while(Result::ok)
    }
}

impl fmt::Debug for Batch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("position", &self.position)
            .field("size", &self.as_bytes().len())
            .field("magic", &self.magic())
            .field("base_offset", &self.base_offset())
            .field("last_offset", &self.last_offset())
            .field("compression", &self.compression())
            .finish_non_exhaustive()
    }
}
