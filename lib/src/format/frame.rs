//! The framing that all message formats share: where a batch ends, and what its checksum covers.
//!
//! ```text
//! byte  v2 (DefaultRecordBatch)      v0 and v1 (LegacyRecord)
//!    0  i64 base offset              i64 offset
//!    8  i32 length of the rest       i32 length of the rest
//!   12  i32 leader epoch             u32 CRC-32 from byte 16
//!   16  i8  magic                    i8  magic
//!   17  u32 CRC-32C from byte 21     i8  attributes
//!   18                               i64 timestamp (v1), then i32-sized key and value
//!   21  i16 attributes
//!   23  i32 last offset delta
//!   27  i64 base timestamp
//!   35  i64 max timestamp
//!   43  i64 producer id
//!   51  i16 producer epoch
//!   53  i32 base sequence
//!   57  i32 record count, then the records
//! ```

use std::ops::Range;

use crate::base::{Crc, Offset, array_at};

pub(crate) const LENGTH_AT: usize = 8;
/// The offset and the length, which the length does not count.
pub(crate) const PREFIX_BYTES: usize = 12;
pub(crate) const LEADER_EPOCH_AT: usize = 12;
pub(crate) const MAGIC_AT: usize = 16;
pub(crate) const LEGACY_ATTRIBUTES_AT: usize = 17;
pub(crate) const LEGACY_TIMESTAMP_AT: usize = 18;
pub(crate) const ATTRIBUTES_AT: usize = 21;
pub(crate) const LAST_OFFSET_DELTA_AT: usize = 23;
pub(crate) const BASE_TIMESTAMP_AT: usize = 27;
pub(crate) const MAX_TIMESTAMP_AT: usize = 35;
pub(crate) const PRODUCER_ID_AT: usize = 43;
pub(crate) const PRODUCER_EPOCH_AT: usize = 51;
pub(crate) const BASE_SEQUENCE_AT: usize = 53;
pub(crate) const RECORD_COUNT_AT: usize = 57;
/// The v2 header, which is the longest.
pub(crate) const HEADER_BYTES: usize = 61;

pub(crate) const CODEC_BITS: u16 = 0x07;
pub(crate) const LOG_APPEND_TIME_BIT: u16 = 0x08;
pub(crate) const TRANSACTIONAL_BIT: u16 = 0x10;
pub(crate) const CONTROL_BIT: u16 = 0x20;
pub(crate) const DELETE_HORIZON_BIT: u16 = 0x40;
/// What a v0 or v1 message can set: a codec before zstd, and the type of its timestamp.
const LEGACY_ATTRIBUTE_BITS: u16 = 0x03 | LOG_APPEND_TIME_BIT;

/// A message format. Kafka calls its number the magic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    V0 = 0,
    V1 = 1,
    V2 = 2,
}

impl Version {
    #[inline]
    pub(crate) fn from_magic(magic: u8) -> Option<Self> {
        match magic {
            0 => Some(Version::V0),
            1 => Some(Version::V1),
            2 => Some(Version::V2),
            _ => None,
        }
    }

    /// The size of a batch with no payload. Every fixed field lies within it.
    #[inline]
    pub(crate) fn min_bytes(self) -> usize {
        match self {
            Version::V0 => 26,
            Version::V1 => 34,
            Version::V2 => HEADER_BYTES,
        }
    }

    /// Where a legacy message keeps its key's length.
    pub(crate) fn legacy_key_at(self) -> usize {
        self.min_bytes() - 8
    }

    #[inline]
    pub(crate) fn crc(self) -> Crc {
        if self == Version::V2 { Crc::Castagnoli } else { Crc::Ieee }
    }

    /// Where the checksum lies. It covers everything after itself.
    #[inline]
    pub(crate) fn crc_field(self) -> Range<usize> {
        if self == Version::V2 { 17..21 } else { 12..16 }
    }
}

/// The fixed fields at the start of what may be a batch. Nothing about them is verified.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Head<'a> {
    bytes: &'a [u8],
    pub(crate) version: Version,
}

impl<'a> Head<'a> {
    /// Reads `bytes` in the format that their magic names.
    #[inline]
    pub(crate) fn new(bytes: &'a [u8]) -> Option<Self> {
        Self::as_version(bytes, Version::from_magic(*bytes.get(MAGIC_AT)?)?)
    }

    /// Reads `bytes` as `version`, whatever their magic says.
    #[inline]
    pub(crate) fn as_version(bytes: &'a [u8], version: Version) -> Option<Self> {
        (bytes.len() >= version.min_bytes()).then_some(Head { bytes, version })
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    #[inline]
    pub(crate) fn i32_at(&self, at: usize) -> i32 {
        i32::from_be_bytes(array_at(self.bytes, at))
    }

    #[inline]
    pub(crate) fn i64_at(&self, at: usize) -> i64 {
        i64::from_be_bytes(array_at(self.bytes, at))
    }

    /// The whole size that the length field claims, if a batch of this format can have it.
    #[inline]
    pub(crate) fn size(&self) -> Option<usize> {
        claimed_size(self.bytes).filter(|&size| size >= self.version.min_bytes())
    }

    #[inline]
    pub(crate) fn stored_crc(&self) -> u32 {
        self.i32_at(self.version.crc_field().start) as u32
    }

    #[inline]
    pub(crate) fn attributes(&self) -> u16 {
        match self.version {
            Version::V2 => u16::from_be_bytes(array_at(self.bytes, ATTRIBUTES_AT)),
            _ => self.bytes[LEGACY_ATTRIBUTES_AT].into(),
        }
    }

    /// Absent for a compressed legacy wrapper, which stores only its last offset.
    #[inline]
    pub(crate) fn base_offset(&self) -> Option<Offset> {
        (self.version == Version::V2 || self.attributes() & CODEC_BITS == 0).then(|| self.i64_at(0))
    }

    #[inline]
    pub(crate) fn last_offset(&self) -> Offset {
        match self.version {
            Version::V2 => self.i64_at(0).wrapping_add(self.i32_at(LAST_OFFSET_DELTA_AT).into()),
            _ => self.i64_at(0),
        }
    }

    /// The lowest offset that the batch is known to hold.
    #[inline]
    pub(crate) fn known_first_offset(&self) -> Offset {
        self.i64_at(0)
    }

    /// Whether it counts no records in a batch of `size` bytes that has more than a header. No broker
    /// writes that: a batch that the cleaner has emptied is a bare header.
    #[inline]
    pub(crate) fn is_falsely_empty(&self, size: usize) -> bool {
        self.version == Version::V2 && self.i32_at(RECORD_COUNT_AT) == 0 && size > HEADER_BYTES
    }

    /// Whether a broker could have written these fields. The length field is not judged.
    #[inline]
    pub(crate) fn is_plausible(&self) -> bool {
        if self.i64_at(0) < 0 {
            return false;
        }
        if self.version == Version::V2 {
            let span = i64::from(self.i32_at(LAST_OFFSET_DELTA_AT)) + 1;
            return span > 0
                && self.attributes() <= 0xff
                && (0..=span).contains(&self.i32_at(RECORD_COUNT_AT).into())
                && self.i32_at(LEADER_EPOCH_AT) >= -1
                && self.i64_at(PRODUCER_ID_AT) >= -1;
        }
        self.stored_crc() != 0
            && self.attributes() & !LEGACY_ATTRIBUTE_BITS == 0
            && self.i32_at(self.version.legacy_key_at()) >= -1
    }
}

/// How many positions [`header_candidates`] tries at once.
pub(crate) const CANDIDATES: usize = 512;

/// For each of the first positions of `bytes`, whether single bytes of a header there allow that
/// it [is plausible](Head::is_plausible). It has no branch, so it compiles to vector instructions.
pub(crate) fn header_candidates(bytes: &[u8; CANDIDATES + ATTRIBUTES_AT]) -> [u8; CANDIDATES] {
    let shortest = (Version::V0.min_bytes() - PREFIX_BYTES) as u8;
    let mut passes = [0; CANDIDATES];
    for (first, pass) in passes.iter_mut().enumerate() {
        let at = |field: usize| bytes[first + field];
        let high_bytes = |field: usize| at(field) | at(field + 1) | at(field + 2);
        let is_framed = ((at(0) | at(LENGTH_AT)) < 0x80)
            & ((high_bytes(LENGTH_AT) != 0) | (at(LENGTH_AT + 3) >= shortest));
        let is_v2 = (at(MAGIC_AT) == 2) & (at(ATTRIBUTES_AT) == 0);
        let is_legacy = (at(MAGIC_AT) < 2)
            & (at(LEGACY_ATTRIBUTES_AT) & !(LEGACY_ATTRIBUTE_BITS as u8) == 0)
            & ((high_bytes(PREFIX_BYTES) | at(PREFIX_BYTES + 3)) != 0);
        *pass = u8::from(is_framed & (is_v2 | is_legacy));
    }
    passes
}

/// The whole size that the length field claims, in any format.
#[inline]
pub(crate) fn claimed_size(bytes: &[u8]) -> Option<usize> {
    let length = i32::from_be_bytes(*bytes.get(LENGTH_AT..)?.first_chunk()?);
    let size = usize::try_from(length).ok()? + PREFIX_BYTES;
    (size >= Version::V0.min_bytes()).then_some(size)
}
