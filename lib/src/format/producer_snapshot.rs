//! A producer `.snapshot` (Kafka's `ProducerStateManager`).
//!
//! ```text
//! i16 version (1), u32 CRC-32C of the rest, i32 count, then for each producer:
//! i64 id, i16 epoch, i32 last sequence, i64 last offset, i32 offset delta, i64 timestamp,
//! i32 coordinator epoch, i64 first offset of the open transaction
//! ```

use nom::combinator::{peek, rest};
use nom::number::complete::{be_i16, be_i32, be_i64, be_u32};

use crate::base::{Crc, DecodeError, DecodeErrorKind, Offset, Timestamp, WireCursor};

pub(crate) const VERSION: i16 = 1;
const HEADER_BYTES: u64 = 10;
const ENTRY_BYTES: usize = 46;

/// A view of a `.snapshot` file: the producers' state below the offset in the file's name.
#[derive(Clone, Debug)]
pub struct ProducerSnapshot<'a> {
    entries: &'a [[u8; ENTRY_BYTES]],
}

/// What a broker remembers of one producer. Fields hold -1 where Kafka has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProducerState {
    /// The producer's id.
    pub producer_id: i64,
    /// Its current epoch.
    pub producer_epoch: i16,
    /// The last sequence number of its last batch.
    pub last_sequence: i32,
    /// The last offset of that batch.
    pub last_offset: Offset,
    /// That batch's last offset minus its base offset.
    pub offset_delta: i32,
    /// When the producer last wrote.
    pub timestamp: Timestamp,
    /// The epoch of the coordinator that wrote its last marker.
    pub coordinator_epoch: i32,
    /// Where its open transaction begins.
    pub transaction_first_offset: Offset,
}

impl ProducerState {
    /// The first sequence number of the last batch, if there is one. Sequences wrap at `i32::MAX`.
    pub fn first_sequence(&self) -> Option<i32> {
        let first = self.last_sequence.wrapping_sub(self.offset_delta);
        let has_wrapped = self.last_sequence < self.offset_delta;
        (self.last_offset >= 0).then_some(if has_wrapped { first ^ i32::MIN } else { first })
    }
}

impl<'a> ProducerSnapshot<'a> {
    /// Verifies the version, the checksum and the size.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let mut cursor = WireCursor::new(bytes, 0);
        let version = cursor.parse("snapshot version", be_i16)?;
        let at_checksum = cursor.clone();
        let (stored, sealed) = cursor.parse("snapshot checksum", (be_u32, peek(rest)))?;
        if stored != Crc::Castagnoli.of(sealed) {
            return Err(at_checksum.error(DecodeErrorKind::ChecksumMismatch, "snapshot checksum"));
        }
        let at_count = cursor.clone();
        let count = cursor.parse("producer count", be_i32)?;
        let (entries, remainder) = cursor.rest().as_chunks();
        let fits = remainder.is_empty() && usize::try_from(count) == Ok(entries.len());
        let bad_version = |kind| Err(DecodeError::new(kind, "snapshot version", 0));
        match version {
            VERSION if fits => Ok(ProducerSnapshot { entries }),
            VERSION => Err(at_count.error(DecodeErrorKind::Invalid, "producer count")),
            // The version lies outside the checksum: on this layout, another one is damage.
            _ if fits => bad_version(DecodeErrorKind::Invalid),
            _ => bad_version(DecodeErrorKind::Unsupported),
        }
    }

    /// The producers, in no particular order.
    pub fn producers(&self) -> impl ExactSizeIterator<Item = ProducerState> + use<'a> {
        self.entries
            .iter()
            .map(|entry| read_producer(entry).expect("an entry holds all its fields"))
    }
}

/// The file that holds `producers`.
pub(crate) fn encode(producers: &[ProducerState]) -> Vec<u8> {
    let mut sealed = (producers.len() as i32).to_be_bytes().to_vec();
    for state in producers {
        sealed.extend(state.producer_id.to_be_bytes());
        sealed.extend(state.producer_epoch.to_be_bytes());
        sealed.extend(state.last_sequence.to_be_bytes());
        sealed.extend(state.last_offset.to_be_bytes());
        sealed.extend(state.offset_delta.to_be_bytes());
        sealed.extend(state.timestamp.to_be_bytes());
        sealed.extend(state.coordinator_epoch.to_be_bytes());
        sealed.extend(state.transaction_first_offset.to_be_bytes());
    }
    [&VERSION.to_be_bytes()[..], &Crc::Castagnoli.of(&sealed).to_be_bytes(), &sealed].concat()
}

/// Whether a snapshot can have this size. One that cannot was cut short.
pub(crate) fn has_whole_entries(size: u64) -> bool {
    size % ENTRY_BYTES as u64 == HEADER_BYTES
}

/// The snapshot that `bytes` begin with, whatever follows it.
pub(crate) fn at_start_of(bytes: &[u8]) -> Option<ProducerSnapshot<'_>> {
    let header = WireCursor::new(bytes, 0).parse("snapshot header", (be_i16, be_u32, be_u32));
    let (VERSION, _, count) = header.ok()? else { return None };
    let size = (count as usize).checked_mul(ENTRY_BYTES)?.checked_add(HEADER_BYTES as usize)?;
    ProducerSnapshot::parse(bytes.get(..size)?).ok()
}

#[inline]
fn read_producer(entry: &[u8; ENTRY_BYTES]) -> Result<ProducerState, DecodeError> {
    let mut entry = WireCursor::new(entry, 0);
    Ok(ProducerState {
        producer_id: entry.parse("producer id", be_i64)?,
        producer_epoch: entry.parse("producer epoch", be_i16)?,
        last_sequence: entry.parse("last sequence", be_i32)?,
        last_offset: entry.parse("last offset", be_i64)?,
        offset_delta: entry.parse("offset delta", be_i32)?,
        timestamp: entry.parse("timestamp", be_i64)?,
        coordinator_epoch: entry.parse("coordinator epoch", be_i32)?,
        transaction_first_offset: entry.parse("transaction's first offset", be_i64)?,
    })
}
