//! What every other layer needs: units, errors, limits, checksums and the wire cursor.

pub(crate) mod checksum;
#[cfg(target_arch = "x86_64")]
mod crc32c_x86;
pub(crate) mod decode_error;
mod crc_shift;
pub(crate) mod error;
pub(crate) mod java_text;
pub(crate) mod limits;
pub(crate) mod offset_set;
pub(crate) mod uuid;
pub(crate) mod wire;

pub(crate) use self::checksum::{Crc, Flip};
pub(crate) use self::crc_shift::CrcShift;
pub(crate) use self::decode_error::{DecodeError, DecodeErrorKind};
pub(crate) use self::error::{Error, ErrorKind};
pub(crate) use self::limits::Limits;
pub(crate) use self::offset_set::{OffsetSet, hull, merged, overlap};
pub(crate) use self::uuid::Uuid;
pub(crate) use self::wire::{WireCursor, array_at, read_entry};

/// A record's place in a partition's log. Never a byte count: see [`Position`].
pub type Offset = i64;

/// A range of offsets, with both its ends.
pub(crate) type Offsets = std::ops::RangeInclusive<Offset>;

/// A byte's place in a file. Never a log offset: see [`Offset`].
pub type Position = u64;

/// Milliseconds since the Unix epoch, as Kafka stores them. Producers may send any value.
pub type Timestamp = i64;

/// What Kafka stores where a timestamp is absent.
pub(crate) const NO_TIMESTAMP: Timestamp = -1;
