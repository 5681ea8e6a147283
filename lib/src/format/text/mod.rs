//! Kafka's text files. All accept the line ends that Java does: LF, CRLF and CR.

pub(crate) mod checkpoint;
pub(crate) mod meta_properties;
pub(crate) mod partition_metadata;

use std::str::FromStr;

use crate::base::{DecodeError, DecodeErrorKind, Position};

/// One line, with what an error about it needs.
#[derive(Clone, Copy)]
struct Line<'a> {
    bytes: &'a [u8],
    number: u32,
    position: Position,
}

impl<'a> Line<'a> {
    fn invalid(&self, field: &'static str) -> DecodeError {
        DecodeError::new(DecodeErrorKind::Invalid, field, self.position).on_line(self.number)
    }

    /// The line as text. It names the causes that an editor would not show.
    fn text(&self) -> Result<&'a str, DecodeError> {
        match std::str::from_utf8(self.bytes) {
            Ok(_) if has_byte_order_mark(self.bytes) => Err(self.invalid("text (byte-order mark)")),
            Ok(text) if text.contains('\0') => Err(self.invalid("text (NUL bytes)")),
            Ok(text) => Ok(text),
            Err(_) => Err(self.not_utf8()),
        }
    }

    fn not_utf8(&self) -> DecodeError {
        self.invalid(match self.bytes {
            [0xff | 0xfe, ..] if has_byte_order_mark(self.bytes) => {
                "text (UTF-16, with a byte-order mark)"
            }
            _ => "text (not UTF-8)",
        })
    }

    fn number<T: FromStr>(&self, digits: &str, field: &'static str) -> Result<T, DecodeError> {
        digits.parse().map_err(|_| self.invalid(field))
    }

    /// A number in a row of a checkpoint.
    fn value<T: FromStr>(&self, digits: &str, field: &'static str) -> Result<T, DecodeError> {
        self.number(digits, field).map_err(DecodeError::of_a_value)
    }
}

/// A broker does not skip the mark, so these files are never decoded by it.
fn has_byte_order_mark(bytes: &[u8]) -> bool {
    matches!(bytes, [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

struct Lines<'a> {
    rest: &'a [u8],
    next_number: u32,
    position: Position,
}

impl<'a> Lines<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Lines { rest: bytes, next_number: 1, position: 0 }
    }

    /// Java decodes ahead of the line in hand, so bad UTF-8 anywhere is the first fault that it sees.
    fn of_utf8(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        match Lines::new(bytes).find(|line| std::str::from_utf8(line.bytes).is_err()) {
            Some(line) => Err(line.not_utf8()),
            None => Ok(Lines::new(bytes)),
        }
    }

    /// The next line, which must exist.
    fn require(&mut self, field: &'static str) -> Result<Line<'a>, DecodeError> {
        self.next().ok_or_else(|| {
            DecodeError::new(DecodeErrorKind::Truncated, field, self.position)
                .on_line(self.next_number)
        })
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        if self.rest.is_empty() {
            return None;
        }
        let len = self.rest.iter().position(|byte| b"\r\n".contains(byte));
        let (bytes, ending) = self.rest.split_at(len.unwrap_or(self.rest.len()));
        let ending_len = if ending.starts_with(b"\r\n") { 2 } else { ending.len().min(1) };
        let line = Line { bytes, number: self.next_number, position: self.position };
        self.rest = &ending[ending_len..];
        self.next_number = self.next_number.saturating_add(1);
        self.position += (bytes.len() + ending_len) as u64;
        Some(line)
    }
}
