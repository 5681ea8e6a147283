//! Reads the primitives that Avro and Protobuf share, and fails with faults.

use crate::base::{DecodeError, DecodeErrorKind, Limits, WireCursor};
use crate::payload::fault::{Fault, FaultKind};

pub(super) struct Body<'a>(WireCursor<'a>);

impl<'a> Body<'a> {
    #[inline]
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Body(WireCursor::new(bytes, 0))
    }

    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        self.0.rest()
    }

    #[inline]
    pub(super) fn int(&mut self, what: &'static str) -> Result<i32, Fault> {
        self.0.varint(what).map_err(unreadable)
    }

    #[inline]
    pub(super) fn long(&mut self, what: &'static str) -> Result<i64, Fault> {
        self.0.varlong(what).map_err(unreadable)
    }

    /// A varint as stored, with the zigzag decoding undone.
    #[inline]
    pub(super) fn unsigned(&mut self, what: &'static str) -> Result<u64, Fault> {
        self.long(what).map(|signed| (signed << 1 ^ signed >> 63) as u64)
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self, what: &'static str) -> Result<[u8; N], Fault> {
        let mut array = [0; N];
        array.copy_from_slice(self.0.bytes(N, what).map_err(unreadable)?);
        Ok(array)
    }

    /// Bytes whose length the input or the schema claims.
    #[inline]
    pub(super) fn claimed(&mut self, len: i128) -> Result<&'a [u8], Fault> {
        let left = self.rest().len();
        usize::try_from(len).ok().and_then(|len| self.0.bytes(len, "bytes").ok()).ok_or_else(|| {
            Fault::undecodable(format_args!("a length of {len} with {left} left in the body"))
        })
    }
}

#[cold]
fn unreadable(error: DecodeError) -> Fault {
    match error.kind() {
        DecodeErrorKind::Truncated => {
            Fault::undecodable(format_args!("the body ends inside {}", error.field()))
        }
        _ => Fault::undecodable(format_args!("the varint of {} does not end", error.field())),
    }
}

#[inline]
pub(super) fn text(bytes: &[u8]) -> Result<&str, Fault> {
    simdutf8::basic::from_utf8(bytes)
        .map_err(|_| Fault::new(FaultKind::InvalidUtf8, "the string is not UTF-8"))
}

/// How many more levels of Avro values or Protobuf messages are followed.
#[derive(Clone, Copy, Debug)]
pub(in crate::payload) struct Levels(pub(in crate::payload) usize);

impl Levels {
    /// For a second look at a body that has passed its check.
    pub(super) const ALL: Levels = Levels(Limits::DEEPEST_NESTING);

    /// What is left one level further in.
    #[inline]
    pub(super) fn inside(self) -> Result<Levels, Fault> {
        let too_deep = || Fault::not_checked("nested deeper than `Limits::max_nesting` allows");
        self.0.checked_sub(1).map(Levels).ok_or_else(too_deep)
    }
}

impl Default for Levels {
    fn default() -> Self {
        Levels(Limits::DEFAULT.nesting)
    }
}
