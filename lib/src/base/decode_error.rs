use std::fmt;

use super::Position;

/// Bytes that do not follow their format. It borrows nothing and allocates nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError {
    kind: DecodeErrorKind,
    field: &'static str,
    position: Position,
    place: ErrorPlace,
    is_bad_value: bool,
}

/// What is wrong with the field that a [`DecodeError`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecodeErrorKind {
    /// The input ends inside the field.
    Truncated,
    /// The field holds a value that the format forbids.
    Invalid,
    /// Bytes are left after the last field.
    TrailingBytes,
    /// The stored checksum does not match the bytes.
    ChecksumMismatch,
    /// A version or codec that this library does not know, or was built without.
    Unsupported,
    /// A cap of [`Limits`](crate::Limits) was reached.
    TooLarge,
}

/// Detail that a byte position alone does not give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ErrorPlace {
    File,
    Line(u32),
    Record(u32),
    ExpandedRecord { index: u32, position: u32 },
}

impl DecodeError {
    #[cold]
    pub(crate) fn new(kind: DecodeErrorKind, field: &'static str, position: Position) -> Self {
        DecodeError { kind, field, position, place: ErrorPlace::File, is_bad_value: false }
    }

    /// Marks a text file's entry that has the right shape, and a value that Java cannot take.
    pub(crate) fn of_a_value(self) -> Self {
        DecodeError { is_bad_value: true, ..self }
    }

    pub(crate) fn on_line(self, line: u32) -> Self {
        DecodeError { place: ErrorPlace::Line(line), ..self }
    }

    pub(crate) fn in_record(self, index: u32) -> Self {
        DecodeError { place: ErrorPlace::Record(index), ..self }
    }

    /// Restates an error met in decompressed bytes, which have no position in the file.
    pub(crate) fn in_expanded_record(self, index: u32, batch: Position) -> Self {
        let position = u32::try_from(self.position).unwrap_or(u32::MAX);
        DecodeError {
            position: batch,
            place: ErrorPlace::ExpandedRecord { index, position },
            ..self
        }
    }

    /// What is wrong.
    pub fn kind(&self) -> DecodeErrorKind {
        self.kind
    }

    /// The field that was being read, in words. The wording may change.
    pub fn field(&self) -> &'static str {
        self.field
    }

    /// Where the field starts in the file. Inside compressed data, where the batch starts.
    pub fn position(&self) -> Position {
        self.position
    }

    /// The line of a text file, counted from 1.
    pub fn line(&self) -> Option<u32> {
        match self.place {
            ErrorPlace::Line(line) => Some(line),
            _ => None,
        }
    }

    /// Which record of its batch failed, counted from 0.
    pub fn record_index(&self) -> Option<u32> {
        match self.place {
            ErrorPlace::Record(index) | ErrorPlace::ExpandedRecord { index, .. } => Some(index),
            _ => None,
        }
    }

    /// Where the field starts in the decompressed bytes of a compressed batch.
    pub fn expanded_position(&self) -> Option<Position> {
        match self.place {
            ErrorPlace::ExpandedRecord { position, .. } => Some(position.into()),
            _ => None,
        }
    }

    /// Whether a broker meets it as a runtime exception, where a bad shape is an I/O error.
    pub(crate) fn is_bad_value(&self) -> bool {
        self.is_bad_value
    }

    /// Whether the bytes may be sound, and only beyond a limit or newer than this library.
    pub(crate) fn is_unchecked(&self) -> bool {
        matches!(self.kind(), DecodeErrorKind::TooLarge | DecodeErrorKind::Unsupported)
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let DecodeError { field, position, .. } = self;
        match self.kind {
            DecodeErrorKind::Truncated => write!(f, "the {field} is cut short"),
            DecodeErrorKind::Invalid => write!(f, "invalid {field}"),
            DecodeErrorKind::TrailingBytes => write!(f, "bytes are left after the {field}"),
            DecodeErrorKind::ChecksumMismatch => write!(f, "the {field} does not match"),
            DecodeErrorKind::Unsupported => write!(f, "unsupported {field}"),
            DecodeErrorKind::TooLarge => write!(f, "the {field} exceeds the size limit"),
        }?;
        match self.place {
            ErrorPlace::File => write!(f, " at byte {position}"),
            ErrorPlace::Line(line) => write!(f, " on line {line}"),
            ErrorPlace::Record(index) => write!(f, " in record {index}, at byte {position}"),
            ErrorPlace::ExpandedRecord { index, position: inner } => write!(
                f,
                " in record {index}, at decompressed byte {inner} of the batch at byte {position}"
            ),
        }
    }
}

impl std::error::Error for DecodeError {}
