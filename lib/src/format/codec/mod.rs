//! Bounded decompression of a batch's records, under the framing that real clients use.

// With no codec compiled in, nothing writes to the output buffer.
#![cfg_attr(
    not(all(feature = "gzip", feature = "snappy", feature = "lz4", feature = "zstd")),
    allow(dead_code, unused_variables)
)]

#[cfg(feature = "gzip")]
mod gzip;
#[cfg(feature = "lz4")]
mod lz4;
mod output;
#[cfg(feature = "snappy")]
mod snappy;
#[cfg(feature = "zstd")]
mod zstd;

use std::fmt;

use self::output::Output;
use crate::base::{DecodeError, DecodeErrorKind, Limits, Position};

/// A batch's codec. Numbers that Kafka has not assigned are kept, and display as such.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Compression(pub(crate) u8);

impl Compression {
    /// Not compressed.
    pub const NONE: Self = Compression(0);
    /// gzip, in one member or several.
    pub const GZIP: Self = Compression(1);
    /// snappy, under xerial framing or as one raw block.
    pub const SNAPPY: Self = Compression(2);
    /// An LZ4 frame.
    pub const LZ4: Self = Compression(3);
    /// Zstandard frames.
    pub const ZSTD: Self = Compression(4);

    /// The number stored in the batch's attributes.
    pub fn id(self) -> u8 {
        self.0
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match ["none", "gzip", "snappy", "lz4", "zstd"].get(usize::from(self.0)) {
            Some(name) => f.pad(name),
            None => f.pad(&format!("codec-{}", self.0)),
        }
    }
}

impl fmt::Debug for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Scratch space for [`Batch::records`](crate::Batch::records). Keep one per thread and reuse it.
pub struct Decompressor {
    output: Output,
    has_met_its_limit: bool,
    #[cfg(feature = "gzip")]
    gzip: gzip::Decoder,
    #[cfg(feature = "zstd")]
    zstd: zstd::Decoder,
}

/// Why a codec gave up. The caller adds the place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Failure {
    Corrupt(&'static str),
    TooLarge,
}

impl Decompressor {
    /// A decompressor with the default [`Limits`]. It allocates on first use.
    pub fn new() -> Self {
        Self::with_limits(&Limits::default())
    }

    /// A decompressor that expands no batch beyond the given limits.
    pub fn with_limits(limits: &Limits) -> Self {
        Decompressor {
            output: Output::new(limits.expanded_bytes),
            has_met_its_limit: false,
            #[cfg(feature = "gzip")]
            gzip: gzip::Decoder::default(),
            #[cfg(feature = "zstd")]
            zstd: zstd::Decoder::default(),
        }
    }

    pub(crate) fn set_limits(&mut self, limits: &Limits) {
        self.set_limit(limits.expanded_bytes);
    }

    pub(crate) fn set_limit(&mut self, expanded_bytes: usize) {
        self.output.set_limit(expanded_bytes);
        self.has_met_its_limit = false;
    }

    /// Whether a batch was too large since the limit was set.
    pub(crate) fn has_met_its_limit(&self) -> bool {
        self.has_met_its_limit
    }

    /// Expands `input`, which belongs to the batch of format `magic` at `position`.
    pub(crate) fn expand(
        &mut self,
        codec: Compression,
        magic: i8,
        input: &[u8],
        position: Position,
    ) -> Result<&[u8], DecodeError> {
        let output = &mut self.output;
        output.clear();
        let result = match codec {
            #[cfg(feature = "gzip")]
            Compression::GZIP => Some(self.gzip.expand(input, output)),
            #[cfg(feature = "snappy")]
            Compression::SNAPPY => Some(snappy::expand(input, output)),
            #[cfg(feature = "lz4")]
            Compression::LZ4 => Some(lz4::expand(input, magic, output)),
            #[cfg(feature = "zstd")]
            Compression::ZSTD => Some(self.zstd.expand(input, output)),
            _ => None,
        };
        let (kind, field) = match result {
            Some(Ok(())) => return Ok(output.filled()),
            Some(Err(Failure::Corrupt(part))) => (DecodeErrorKind::Invalid, part),
            Some(Err(Failure::TooLarge)) => {
                self.has_met_its_limit = true;
                (DecodeErrorKind::TooLarge, "decompressed batch")
            }
            None => (DecodeErrorKind::Unsupported, "compression codec"),
        };
        Err(DecodeError::new(kind, field, position))
    }
}

impl Default for Decompressor {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Decompressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decompressor").finish_non_exhaustive()
    }
}
