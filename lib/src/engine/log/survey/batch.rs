//! What the survey keeps of one batch, or of bytes that are none.

use std::ops::Range;

use strum::Display;

use crate::base::{DecodeError, NO_TIMESTAMP, Offset, Position, Timestamp};
use crate::format::{Batch, Compression, ControlRecord, ControlType, Decompressor, frame};
use crate::io::{DamageFacts, Unreadable};

/// Bytes of a segment that a consumer cannot read, or that were not judged.
#[derive(Debug)]
pub(crate) struct Flaw {
    pub(crate) bytes: Range<Position>,
    pub(crate) kind: FlawKind,
}

#[derive(Clone, Debug)]
pub(crate) enum FlawKind {
    Damage(Box<DamageFacts>),
    Padding,
    Unreadable(Unreadable),
    /// The batch also follows as an item of its own, since its header is sound.
    Undecodable(DecodeError),
    /// The header's count and offset range contradict each other, so its offsets mean nothing.
    BadHeader {
        error: DecodeError,
        first_offset: Offset,
        count: i32,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BatchFacts {
    pub(crate) position: Position,
    /// For a compressed legacy wrapper that was not opened, its last offset.
    pub(crate) first_offset: Offset,
    pub(crate) last_offset: Offset,
    pub(crate) first_timestamp: Timestamp,
    pub(crate) max_timestamp: Timestamp,
    pub(crate) producer_id: i64,
    /// How much higher the offsets inside a v0 wrapper are than its header says.
    pub(crate) inner_shift: i64,
    pub(crate) size: u32,
    pub(crate) records: u32,
    pub(crate) leader_epoch: i32,
    pub(crate) last_sequence: i32,
    pub(crate) producer_epoch: i16,
    pub(crate) magic: u8,
    pub(crate) codec: Compression,
    pub(crate) role: BatchRole,
    pub(crate) flags: BatchFlags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BatchRole {
    Data,
    TransactionalData,
    Commit,
    Abort,
    /// A marker that the cleaner emptied, or that does not decode.
    UnknownMarker,
    SnapshotHeader,
    SnapshotFooter,
    OtherControl,
}

/// What is unusual about a batch, or about any batch of a segment. Each flag but `KEYLESS` keeps a batch out of
/// rows, and opening a legacy wrapper sets them all anew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct BatchFlags(u8);

impl BatchFlags {
    /// Only the cleaner removes records from a batch, or sets a delete horizon.
    pub(crate) const CLEANED: BatchFlags = BatchFlags(1);
    /// The cleaner never leaves a record without a key behind.
    pub(crate) const KEYLESS: BatchFlags = BatchFlags(2);
    pub(crate) const ODD_OFFSETS: BatchFlags = BatchFlags(4);
    pub(crate) const UNKNOWN_FIRST_OFFSET: BatchFlags = BatchFlags(8);
    pub(crate) const UNDECODABLE: BatchFlags = BatchFlags(16);

    #[inline]
    pub(crate) fn has(self, other: BatchFlags) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether nothing is odd about a batch. Many producers send no keys.
    #[inline]
    pub(super) fn is_plain(self) -> bool {
        self.0 & !Self::KEYLESS.0 == 0
    }

    #[inline]
    pub(crate) fn add_if(&mut self, condition: bool, other: BatchFlags) {
        self.0 |= other.0 * u8::from(condition);
    }
}

impl BatchFacts {
    /// What the header says, and what kind of marker it is. It opens no data batch.
    #[inline]
    pub(crate) fn of(batch: &Batch<'_>, decompressor: &mut Decompressor) -> Self {
        let mut facts = from_header(batch);
        if batch.is_control() && open_control(batch, decompressor, &mut facts).is_err() {
            facts.flags.add_if(true, BatchFlags::UNDECODABLE);
        }
        facts
    }

    /// The same after a look at every record, unless one does not decode.
    pub(crate) fn decoded(
        batch: &Batch<'_>,
        decompressor: &mut Decompressor,
    ) -> Result<Self, DecodeError> {
        batch.contradiction().map_or(Ok(()), Err)?;
        let mut facts = from_header(batch);
        open(batch, Depth::Records, decompressor, &mut facts).map(|()| facts)
    }

    /// How far the stored offset is off. Only a v0 wrapper proves that: the offsets inside it are
    /// absolute, and its checksum covers them.
    #[inline]
    pub(super) fn proven_shift(&self) -> Option<i64> {
        let is_wrapper = self.magic == 0 && self.codec != Compression::NONE;
        (is_wrapper && self.knows_its_first_offset()).then_some(self.inner_shift)
    }

    #[inline]
    pub(crate) fn bytes(&self) -> Range<Position> {
        self.position..self.position + u64::from(self.size)
    }

    #[inline]
    pub(crate) fn knows_its_first_offset(&self) -> bool {
        !self.flags.has(BatchFlags::UNKNOWN_FIRST_OFFSET)
    }

    pub(crate) fn first_time(&self) -> Option<Timestamp> {
        (self.first_timestamp != NO_TIMESTAMP).then_some(self.first_timestamp)
    }

    pub(crate) fn last_time(&self) -> Option<Timestamp> {
        (self.max_timestamp != NO_TIMESTAMP).then_some(self.max_timestamp)
    }

    #[inline]
    pub(crate) fn is_data(&self) -> bool {
        matches!(self.role, BatchRole::Data | BatchRole::TransactionalData)
    }
}

#[inline(always)]
pub(super) fn from_header(batch: &Batch<'_>) -> BatchFacts {
    let first_offset = batch.head().known_first_offset();
    let last_offset = batch.last_offset();
    let records = batch.record_count().unwrap_or(1);
    let max_timestamp = batch.max_timestamp().unwrap_or(NO_TIMESTAMP);
    let mut flags = BatchFlags::default();
    flags.add_if(batch.base_offset().is_none(), BatchFlags::UNKNOWN_FIRST_OFFSET);
    flags.add_if(batch.is_cleaned(), BatchFlags::CLEANED);
    BatchFacts {
        position: batch.position(),
        first_offset,
        last_offset,
        // The base is no record's time under a delete horizon or the leader's clock.
        first_timestamp: match batch.attributes()
            & (frame::LOG_APPEND_TIME_BIT | frame::DELETE_HORIZON_BIT)
        {
            0 => batch.base_timestamp().unwrap_or(max_timestamp),
            _ => max_timestamp,
        },
        max_timestamp,
        producer_id: batch.producer_id().unwrap_or(-1),
        inner_shift: 0,
        size: batch.as_bytes().len() as u32,
        records: records.max(0) as u32,
        leader_epoch: batch.leader_epoch().unwrap_or(-1),
        last_sequence: batch.sequence_at(last_offset).unwrap_or(-1),
        producer_epoch: batch.producer_epoch().unwrap_or(-1),
        magic: batch.magic() as u8,
        codec: batch.compression(),
        role: match (batch.is_control(), batch.is_transactional()) {
            (false, false) => BatchRole::Data,
            (false, true) => BatchRole::TransactionalData,
            (true, true) => BatchRole::UnknownMarker,
            (true, false) => BatchRole::OtherControl,
        },
        flags,
    }
}

#[inline]
pub(super) fn open(
    batch: &Batch<'_>,
    depth: Depth,
    decompressor: &mut Decompressor,
    facts: &mut BatchFacts,
) -> Result<(), DecodeError> {
    match depth {
        _ if batch.is_control() => open_control(batch, decompressor, facts),
        Depth::Records if batch.base_offset().is_none() => open_wrapper(batch, decompressor, facts),
        Depth::Records => {
            open_data(batch, decompressor, facts).map(|flags| facts.flags.add_if(true, flags))
        }
        _ => Ok(()),
    }
}

/// The flags that the records call for.
#[inline(always)]
pub(super) fn open_data(
    batch: &Batch<'_>,
    decompressor: &mut Decompressor,
    facts: &BatchFacts,
) -> Result<BatchFlags, DecodeError> {
    let (mut next_offset, mut flags) = (facts.first_offset, BatchFlags::default());
    let (mut is_odd, mut is_keyless) = (false, false);
    batch.records(decompressor)?.visit_all(|record| {
        is_odd |= record.offset() < next_offset || record.offset() > facts.last_offset;
        is_keyless |= record.key().is_none();
        next_offset = record.offset().wrapping_add(1);
    })?;
    flags.add_if(is_odd, BatchFlags::ODD_OFFSETS);
    flags.add_if(is_keyless, BatchFlags::KEYLESS);
    Ok(flags)
}

/// Decodes a compressed v0 or v1 wrapper, whose record count and first offset are stored only inside it.
fn open_wrapper(
    batch: &Batch<'_>,
    decompressor: &mut Decompressor,
    facts: &mut BatchFacts,
) -> Result<(), DecodeError> {
    let (mut first, mut last, mut records) = (None, None, 0);
    let (mut is_odd, mut is_keyless) = (false, false);
    batch.records(decompressor)?.visit_all(|record| {
        first.get_or_insert(record.offset());
        is_odd |= last.replace(record.offset()).is_some_and(|before| before >= record.offset());
        is_keyless |= record.key().is_none();
        records += 1;
    })?;
    facts.records = records;
    // Some librdkafka versions left the offset of a v1 wrapper at 0.
    is_odd |= facts.magic == 1 && last.is_some_and(|last| last > facts.last_offset);
    if let Some((first, last)) = first.zip(last)
        && !is_odd
    {
        facts.inner_shift = last.wrapping_sub(facts.last_offset);
        facts.first_offset = first.wrapping_sub(facts.inner_shift);
        facts.flags = BatchFlags::default();
        facts.flags.add_if(i64::from(records) <= last.wrapping_sub(first), BatchFlags::CLEANED);
    }
    facts.flags.add_if(is_odd, BatchFlags::ODD_OFFSETS);
    facts.flags.add_if(is_keyless, BatchFlags::KEYLESS);
    Ok(())
}

fn open_control(
    batch: &Batch<'_>,
    decompressor: &mut Decompressor,
    facts: &mut BatchFacts,
) -> Result<(), DecodeError> {
    for record in batch.records(decompressor)? {
        let control = ControlRecord::parse(&record?)
            .map_err(|error| DecodeError::new(error.kind(), error.field(), batch.position()))?;
        facts.role = match control.control_type() {
            ControlType::COMMIT => BatchRole::Commit,
            ControlType::ABORT => BatchRole::Abort,
            ControlType::SNAPSHOT_HEADER => BatchRole::SnapshotHeader,
            ControlType::SNAPSHOT_FOOTER => BatchRole::SnapshotFooter,
            _ if facts.role == BatchRole::UnknownMarker => BatchRole::OtherControl,
            _ => facts.role,
        };
    }
    Ok(())
}

/// How far into a batch a check looks. Each depth includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Depth {
    /// Batch headers, indexes and the small files. A changed payload goes unnoticed.
    Structure,
    /// Every checksum.
    Checksums,
    /// Every compressed stream and every record.
    #[default]
    Records,
}
