//! A cursor over Kafka's wire types, which also runs the layouts that are written with nom.
//!
//! Integers are big-endian. Varints hold 7 bits a byte, low group first, and the signed ones are
//! zigzag-encoded (Kafka's `ByteUtils`).

use nom::Parser;
use nom::error::{Error, ErrorKind};
use nom::number::complete as number;

use super::Position;
use super::decode_error::{DecodeError, DecodeErrorKind};

/// Reads fields in order and knows the file position of each, so that errors need no rebasing.
#[derive(Clone, Debug)]
pub(crate) struct WireCursor<'a> {
    rest: &'a [u8],
    /// Kept in place of the current position, because reading does not change it.
    end: Position,
}

type Read<T> = Result<T, DecodeError>;

/// A nom parser over bytes.
pub(crate) trait WireLayout<'a, T>:
    Parser<&'a [u8], Output = T, Error = Error<&'a [u8]>>
{
}

impl<'a, T, P: Parser<&'a [u8], Output = T, Error = Error<&'a [u8]>>> WireLayout<'a, T> for P {}

/// Reads an entry of a fixed size, which `layout` must not exceed.
#[inline]
pub(crate) fn read_entry<'a, T>(entry: &'a [u8], mut layout: impl WireLayout<'a, T>) -> T {
    layout.parse(entry).expect("an entry holds all its fields").1
}

macro_rules! fixed_width {
    ($($name:ident: $parser:path;)*) => {$(
        #[inline]
        pub(crate) fn $name(&mut self, field: &'static str) -> Read<$name> {
            self.parse(field, $parser)
        }
    )*};
}

impl<'a> WireCursor<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8], position: Position) -> Self {
        WireCursor { rest: bytes, end: position + bytes.len() as u64 }
    }

    #[inline]
    pub(crate) fn position(&self) -> Position {
        self.end - self.rest.len() as u64
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// An error about the field that starts here.
    #[inline]
    pub(crate) fn error(&self, kind: DecodeErrorKind, field: &'static str) -> DecodeError {
        DecodeError::new(kind, field, self.position())
    }

    /// Fails unless everything was read. `last_field` names what should have been the end.
    #[inline]
    pub(crate) fn finish(&self, last_field: &'static str) -> Read<()> {
        match self.rest {
            [] => Ok(()),
            _ => Err(self.error(DecodeErrorKind::TrailingBytes, last_field)),
        }
    }

    /// Runs a nom parser. What it refuses to `verify` is invalid, and any other failure is a cut.
    #[inline]
    pub(crate) fn parse<T>(
        &mut self,
        field: &'static str,
        mut layout: impl WireLayout<'a, T>,
    ) -> Read<T> {
        match layout.parse(self.rest) {
            Ok((rest, value)) => {
                self.rest = rest;
                Ok(value)
            }
            Err(nom::Err::Error(Error { input, code })) => {
                let kind = match code {
                    ErrorKind::Verify => DecodeErrorKind::Invalid,
                    _ => DecodeErrorKind::Truncated,
                };
                Err(DecodeError::new(kind, field, self.end - input.len() as u64))
            }
            Err(_) => Err(self.error(DecodeErrorKind::Truncated, field)),
        }
    }

    fixed_width! {
        u8: number::be_u8;
        i8: number::be_i8;
        i16: number::be_i16;
        i32: number::be_i32;
        u32: number::be_u32;
    }

    #[inline(always)]
    pub(crate) fn bytes(&mut self, len: usize, field: &'static str) -> Read<&'a [u8]> {
        let Some((bytes, rest)) = self.rest.split_at_checked(len) else {
            return Err(self.error(DecodeErrorKind::Truncated, field));
        };
        self.rest = rest;
        Ok(bytes)
    }

    /// Splits off a cursor over the next `len` bytes.
    #[inline]
    pub(crate) fn section(&mut self, len: usize, field: &'static str) -> Read<WireCursor<'a>> {
        let rest = self.bytes(len, field)?;
        Ok(WireCursor { rest, end: self.position() })
    }

    /// Bytes whose length was just read. Kafka takes any negative length for null.
    #[inline]
    pub(crate) fn nullable(&mut self, len: i32, field: &'static str) -> Read<Option<&'a [u8]>> {
        usize::try_from(len).ok().map(|len| self.bytes(len, field)).transpose()
    }

    /// Like Kafka, accepts padded encodings and drops surplus bits of the last byte.
    #[inline(always)]
    fn unsigned<const MAX_BYTES: usize>(&mut self, field: &'static str) -> Read<u64> {
        let (value, rest) = match *self.rest {
            [low, ref rest @ ..] if low < 0x80 => (low.into(), rest),
            [low, high, ref rest @ ..] if high < 0x80 => {
                (u64::from(low & 0x7f) | u64::from(high) << 7, rest)
            }
            _ => long_varint(self.rest, MAX_BYTES).map_err(|kind| self.error(kind, field))?,
        };
        self.rest = rest;
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn unsigned_varint(&mut self, field: &'static str) -> Read<u32> {
        Ok(self.unsigned::<5>(field)? as u32)
    }

    #[inline(always)]
    pub(crate) fn varint(&mut self, field: &'static str) -> Read<i32> {
        let zigzag = self.unsigned_varint(field)?;
        Ok((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32))
    }

    #[inline(always)]
    pub(crate) fn varlong(&mut self, field: &'static str) -> Read<i64> {
        let zigzag = self.unsigned::<10>(field)?;
        Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// A varint that is a length or a count, and so cannot be negative.
    #[inline(always)]
    pub(crate) fn varint_size(&mut self, field: &'static str) -> Read<usize> {
        let start = self.position();
        self.varint_len(field)?
            .ok_or_else(|| DecodeError::new(DecodeErrorKind::Invalid, field, start))
    }

    /// `None` if it is negative, which the lowest bit of a zigzag number says.
    #[inline(always)]
    fn varint_len(&mut self, field: &'static str) -> Read<Option<usize>> {
        let zigzag = self.unsigned_varint(field)?;
        Ok((zigzag & 1 == 0).then_some(zigzag as usize >> 1))
    }

    /// A varint length and that many bytes, or null.
    #[inline(always)]
    pub(crate) fn varint_bytes(&mut self, field: &'static str) -> Read<Option<&'a [u8]>> {
        match self.varint_len(field)? {
            Some(len) => self.bytes(len, field).map(Some),
            None => Ok(None),
        }
    }
}

fn long_varint(bytes: &[u8], max_bytes: usize) -> Result<(u64, &[u8]), DecodeErrorKind> {
    let mut value = 0;
    for index in 0..max_bytes {
        let byte = *bytes.get(index).ok_or(DecodeErrorKind::Truncated)?;
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Ok((value, &bytes[index + 1..]));
        }
    }
    Err(DecodeErrorKind::Invalid)
}

/// The `N` bytes at a fixed place in a header whose length the caller has checked.
#[inline]
pub(crate) fn array_at<const N: usize>(header: &[u8], at: usize) -> [u8; N] {
    header[at..at + N].try_into().expect("the range is N bytes long")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn varint(bytes: &[u8]) -> Result<i32, DecodeErrorKind> {
        WireCursor::new(bytes, 0).varint("n").map_err(|error| error.kind())
    }

    #[test]
    fn varints_are_zigzag_with_the_low_group_first() {
        assert_eq!(varint(&[0x00]), Ok(0));
        assert_eq!(varint(&[0x01]), Ok(-1));
        assert_eq!(varint(&[0xd8, 0x04]), Ok(300));
        assert_eq!(varint(&[0xfe, 0xff, 0xff, 0xff, 0x0f]), Ok(i32::MAX));
        assert_eq!(varint(&[0xff, 0xff, 0xff, 0xff, 0x0f]), Ok(i32::MIN));
        let lowest = [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x01];
        assert_eq!(WireCursor::new(&lowest, 0).varlong("n"), Ok(i64::MIN));
    }

    #[test]
    fn padding_and_surplus_bits_are_accepted() {
        assert_eq!(varint(&[0x82, 0x80, 0x00]), Ok(1));
        assert_eq!(varint(&[0x82, 0x80, 0x80, 0x80, 0x70]), Ok(1));
    }

    #[test]
    fn endless_and_cut_varints_are_refused() {
        assert_eq!(varint(&[0x80; 6]), Err(DecodeErrorKind::Invalid));
        assert_eq!(varint(&[0x80; 2]), Err(DecodeErrorKind::Truncated));
    }

    #[test]
    fn errors_carry_the_file_position_of_their_field() {
        let mut cursor = WireCursor::new(&[0, 1, 2], 1000);
        assert_eq!(cursor.i16("first"), Ok(1));
        let error = cursor.i32("second").unwrap_err();
        assert_eq!((error.field(), error.position()), ("second", 1002));
    }
}
