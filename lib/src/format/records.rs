//! The walk over a batch's records, in any format and codec.

use std::iter::FusedIterator;

use super::batch::{Batch, TimestampType};
use super::codec::{Compression, Decompressor};
use super::frame::{self, Version};
use super::legacy;
use super::record::Record;
use crate::base::{
    DecodeError, DecodeErrorKind, NO_TIMESTAMP, Offset, Position, Timestamp, WireCursor,
};

/// An iterator over the records of a [`Batch`]. It allocates nothing, and ends after an error.
#[derive(Clone, Debug)]
pub struct Records<'a> {
    cursor: WireCursor<'a>,
    shape: RecordLayout<'a>,
    index: u32,
    base_offset: Offset,
    base_timestamp: Timestamp,
    append_time: Option<Timestamp>,
    /// The batch's position, when the cursor is in decompressed bytes.
    expanded_from: Option<Position>,
}

#[derive(Clone, Debug)]
enum RecordLayout<'a> {
    V2 { count: u32 },
    LegacySingle(Batch<'a>),
    LegacyWrapped,
    Done,
}

impl<'a> Records<'a> {
    #[inline(always)]
    pub(super) fn new(
        batch: &Batch<'a>,
        decompressor: &'a mut Decompressor,
    ) -> Result<Self, DecodeError> {
        let mut records = Records {
            cursor: WireCursor::new(&[], 0),
            shape: RecordLayout::Done,
            index: 0,
            base_offset: 0,
            base_timestamp: 0,
            append_time: (batch.timestamp_type() == Some(TimestampType::LogAppendTime))
                .then(|| batch.max_timestamp().unwrap_or(NO_TIMESTAMP)),
            expanded_from: None,
        };
        match (batch.head().version, batch.compression()) {
            (Version::V2, _) => records.open_v2(batch, decompressor)?,
            (_, Compression::NONE) => records.shape = RecordLayout::LegacySingle(*batch),
            _ => records.open_wrapper(batch, decompressor)?,
        }
        Ok(records)
    }

    #[inline(always)]
    fn open_v2(
        &mut self,
        batch: &Batch<'a>,
        decompressor: &'a mut Decompressor,
    ) -> Result<(), DecodeError> {
        let head = batch.head();
        let count = u32::try_from(head.i32_at(frame::RECORD_COUNT_AT)).map_err(|_| {
            let at = batch.position() + frame::RECORD_COUNT_AT as u64;
            DecodeError::new(DecodeErrorKind::Invalid, "record count", at)
        })?;
        // Kafka never looks at the payload of a batch that declares no records.
        if count == 0 {
            return Ok(());
        }
        self.shape = RecordLayout::V2 { count };
        self.base_offset = head.known_first_offset();
        self.base_timestamp = head.i64_at(frame::BASE_TIMESTAMP_AT);
        let payload = &batch.as_bytes()[frame::HEADER_BYTES..];
        if batch.compression() == Compression::NONE {
            self.cursor = WireCursor::new(payload, batch.position() + frame::HEADER_BYTES as u64);
            return Ok(());
        }
        (self.cursor, self.expanded_from) = expanded(batch, payload, decompressor)?;
        Ok(())
    }

    #[inline(always)]
    fn open_wrapper(
        &mut self,
        wrapper: &Batch<'a>,
        decompressor: &'a mut Decompressor,
    ) -> Result<(), DecodeError> {
        let invalid = |field| DecodeError::new(DecodeErrorKind::Invalid, field, wrapper.position());
        if wrapper.compression() == Compression::ZSTD {
            return Err(invalid("codec for a legacy message"));
        }
        let payload = legacy::fields(wrapper)?.value.ok_or_else(|| invalid("wrapper value"))?;
        (self.cursor, self.expanded_from) = expanded(wrapper, payload, decompressor)?;
        self.base_offset = legacy::inner_offset_base(wrapper, self.cursor.rest())?;
        self.shape = RecordLayout::LegacyWrapped;
        Ok(())
    }

    /// The records not yet read, after decompression.
    #[inline]
    pub(crate) fn unread(&self) -> &'a [u8] {
        match self.shape {
            RecordLayout::LegacySingle(message) => message.as_bytes(),
            _ => self.cursor.rest(),
        }
    }

    /// The next record of a legacy batch with the message that holds it, whatever its checksum.
    pub(crate) fn next_message(&mut self) -> Option<Result<(Record<'a>, Batch<'a>), DecodeError>> {
        let message = match std::mem::replace(&mut self.shape, RecordLayout::Done) {
            RecordLayout::LegacySingle(message) => Ok(message),
            RecordLayout::LegacyWrapped if !self.cursor.rest().is_empty() => {
                self.shape = RecordLayout::LegacyWrapped;
                legacy::frame_inner(&mut self.cursor)
            }
            _ => return None,
        };
        Some(match message.and_then(|message| Ok((legacy::fields(&message)?, message))) {
            Ok((record, message)) => {
                self.index += 1;
                Ok((self.placed(record), message))
            }
            Err(error) => Err(self.fail(error)),
        })
    }

    /// Shows `visit` the records that are left, up to the first error. It is quicker than iterating,
    /// since the place in the batch can stay in registers.
    #[inline(always)]
    pub(crate) fn visit_all(
        mut self,
        mut visit: impl FnMut(&Record<'a>),
    ) -> Result<(), DecodeError> {
        if let RecordLayout::V2 { count } = self.shape {
            let (mut cursor, mut index) = (self.cursor.clone(), self.index);
            while index < count {
                let mut after = cursor.clone();
                let Ok(record) = Record::read_relative(&mut after) else { break };
                visit(&self.placed(record));
                (cursor, index) = (after, index + 1);
            }
            if index == count && cursor.rest().is_empty() {
                return Ok(());
            }
            (self.cursor, self.index) = (cursor, index);
        }
        // A copy, so that only this path needs the iterator in memory.
        self.clone().try_for_each(|record| record.map(|record| visit(&record)))
    }

    /// With the offset and the time that the batch gives it.
    #[inline(always)]
    fn placed(&self, mut record: Record<'a>) -> Record<'a> {
        record.offset = record.offset.wrapping_add(self.base_offset);
        record.timestamp =
            self.append_time.unwrap_or(record.timestamp.wrapping_add(self.base_timestamp));
        record
    }

    /// Everything but the next record of a v2 batch, kept out of the hot loop.
    fn next_rare(&mut self) -> Option<Result<Record<'a>, DecodeError>> {
        match std::mem::replace(&mut self.shape, RecordLayout::Done) {
            RecordLayout::V2 { .. } => self.cursor.finish("last record").err().map(Err),
            RecordLayout::LegacySingle(message) => Some(legacy::fields(&message)),
            RecordLayout::LegacyWrapped if !self.cursor.rest().is_empty() => {
                self.shape = RecordLayout::LegacyWrapped;
                Some(legacy::read_inner(&mut self.cursor))
            }
            RecordLayout::LegacyWrapped | RecordLayout::Done => None,
        }
    }

    #[cold]
    fn fail(&mut self, error: DecodeError) -> DecodeError {
        self.shape = RecordLayout::Done;
        match self.expanded_from {
            Some(batch) => error.in_expanded_record(self.index, batch),
            None => error.in_record(self.index),
        }
    }
}

/// A cursor over the decompressed `payload`, and the position of its batch.
fn expanded<'a>(
    batch: &Batch<'_>,
    payload: &[u8],
    decompressor: &'a mut Decompressor,
) -> Result<(WireCursor<'a>, Option<Position>), DecodeError> {
    let bytes =
        decompressor.expand(batch.compression(), batch.magic(), payload, batch.position())?;
    Ok((WireCursor::new(bytes, 0), Some(batch.position())))
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, DecodeError>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let read = match self.shape {
            RecordLayout::V2 { count } if self.index < count => {
                Record::read_relative(&mut self.cursor)
            }
            RecordLayout::V2 { .. } if self.cursor.rest().is_empty() => return None,
            _ => self.next_rare()?,
        };
        Some(match read {
            Ok(record) => {
                self.index += 1;
                Ok(self.placed(record))
            }
            Err(error) => Err(self.fail(error)),
        })
    }
}

impl FusedIterator for Records<'_> {}
