//! Findings for what a scan meets, worded once for every analysis that reads segments.

use std::ops::Range;
use std::path::Path;

use super::code::Code;
use super::{Concern, Finding, words};
use crate::base::{DecodeError, DecodeErrorKind, Error, ErrorKind, Offsets, Position};
use crate::io::{DamageCause, DamageFacts, KafkaFile, Unreadable, UnreadableCause, is_url};

const PAGE: u64 = 4096;

/// The offsets that a fault keeps from being read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Loss {
    pub(crate) offsets: Offsets,
    pub(crate) is_exact: bool,
}

impl Loss {
    /// `None` for an empty range.
    pub(crate) fn new(offsets: Offsets, is_exact: bool) -> Option<Loss> {
        (!offsets.is_empty()).then_some(Loss { offsets, is_exact })
    }

    /// A sentence such as "offsets 7-9 are `state`", with a caveat where the range is only a bound.
    pub(crate) fn sentence(&self, state: &str) -> String {
        match self.is_exact {
            true => format!("{} {state}", words::offsets_are(&self.offsets)),
            false => {
                format!("{} {state}, as far as the files tell", words::offsets_are(&self.offsets))
            }
        }
    }
}

pub(crate) fn damage(file: &KafkaFile, damage: &DamageFacts, loss: Option<&Loss>) -> Finding {
    let size = damage.range.end - damage.range.start;
    let (code, detail) = match &damage.cause {
        DamageCause::FlippedBit { position, bit } => {
            (Code::BATCH_CRC_MISMATCH, format!("bit {bit} of byte {position} is flipped"))
        }
        DamageCause::ChecksumMismatch => (Code::BATCH_CRC_MISMATCH, "the checksum fails".into()),
        DamageCause::WrongLength => {
            (Code::BATCH_LENGTH_WRONG, format!("the length field should say {}", size - 12))
        }
        DamageCause::WrongMagic { stored } => {
            (Code::BATCH_MAGIC_WRONG, format!("the format byte says {stored} in place of 2"))
        }
        DamageCause::Truncated => (Code::TORN_TAIL, "the data ends inside this batch".into()),
        DamageCause::Zeroed { zeros } => (Code::ZEROED_RANGE, describe_zeros(zeros)),
        DamageCause::Garbage => (Code::GARBAGE_RANGE, "no batch of this log".into()),
    };
    let records_are_intact = damage.cause.is_only_framing();
    let message = match loss {
        Some(loss) if records_are_intact => loss.sentence("intact, but unreadable to Kafka"),
        Some(loss) => loss.sentence("unreadable"),
        None => format!("{} cannot be read as batches", words::count(size, "byte")),
    };
    let mut finding = Finding::new(code, file.path(), message);
    finding.problem.cause = Some(damage.cause.clone());
    finding
        .with_loss(loss)
        .with_detail(detail)
        .with_segment_bytes(damage.range.clone(), file.size())
}

fn describe_zeros(zeros: &Range<Position>) -> String {
    // Records end in a zero and headers start with some, so the run can be a little longer.
    let first_page = zeros.start.next_multiple_of(PAGE);
    let pages = zeros.end.saturating_sub(first_page) / PAGE;
    match zeros.end - zeros.start {
        len if pages > 0 && len - pages * PAGE < 32 => {
            format!("{} of zeros from byte {first_page}", words::count(pages, "page"))
        }
        len => format!("{len} zeros from byte {}", zeros.start),
    }
}

/// A batch whose checksum holds and whose content does not decode, or was not decoded.
pub(crate) fn undecodable(
    file: &KafkaFile,
    bytes: Range<Position>,
    error: &DecodeError,
    loss: Option<&Loss>,
) -> Finding {
    let code = undecodable_code(error);
    let state =
        if error.is_unchecked() { "not checked" } else { "malformed under a valid checksum" };
    let message = loss.map_or_else(|| format!("a batch is {state}"), |loss| loss.sentence(state));
    Finding::new(code, file.path(), message)
        .with_loss(loss)
        .with_detail(error.to_string())
        .with_segment_bytes(bytes, file.size())
}

fn undecodable_code(error: &DecodeError) -> Code {
    match error.kind() {
        DecodeErrorKind::TooLarge => Code::LIMIT_REACHED,
        DecodeErrorKind::Unsupported => Code::UNSUPPORTED_FORMAT,
        _ => Code::BATCH_UNDECODABLE,
    }
}

pub(crate) fn unreadable_bytes(
    file: &KafkaFile,
    unreadable: &Unreadable,
    loss: Option<&Loss>,
) -> Finding {
    let code = match unreadable.cause() {
        UnreadableCause::Io(_) => Code::UNREADABLE,
        UnreadableCause::TooLarge => Code::LIMIT_REACHED,
        UnreadableCause::NewerFormat { .. } => Code::UNSUPPORTED_FORMAT,
    };
    let message = loss.map_or_else(
        || "part of the file is not checked".into(),
        |loss| loss.sentence("not checked"),
    );
    let finding = Finding::new(code, file.path(), message)
        .with_loss(loss)
        .with_detail(unreadable.cause().to_string())
        .with_segment_bytes(unreadable.range(), file.size());
    once_for_a_store(finding, unreadable.cause().to_string())
}

/// Marks a failed read of an object store as a shared cause, so that a report shows it once. What keeps
/// one object from being read usually keeps all of them.
fn once_for_a_store(finding: Finding, cause: String) -> Finding {
    let is_shared = finding.problem.concern == Concern::Disk && is_url(finding.path());
    if is_shared { finding.with_shared_cause(cause) } else { finding }
}

pub(crate) fn unreadable(error: &Error) -> Finding {
    let (code, message) = match error.kind() {
        ErrorKind::ArchiveTruncated => (Code::ARCHIVE_TRUNCATED, "the archive is cut short"),
        ErrorKind::ArchiveCorrupt => (Code::ARCHIVE_CORRUPT, "the archive is corrupt"),
        ErrorKind::TooLarge => {
            let message = format!("not checked: {}", error.reason());
            return Finding::new(Code::LIMIT_REACHED, error.path(), message)
                .with_advice("Raise that limit and run again.");
        }
        _ => {
            let message = format!("cannot be read: {}", error.reason());
            let finding = Finding::new(Code::UNREADABLE, error.path(), message);
            return once_for_a_store(finding, error.reason().to_string());
        }
    };
    Finding::new(code, error.path(), message)
        .with_detail(error.reason().to_string())
        .with_remark("other findings in this archive may follow from this one")
}

/// A small file that does not parse. A version from the future is not the file's fault.
pub(crate) fn malformed(code: Code, path: &Path, error: &DecodeError) -> Finding {
    let name = words::file_name(path);
    let finding = match error.kind() {
        DecodeErrorKind::Unsupported => {
            Finding::new(Code::UNSUPPORTED_FORMAT, path, format!("{name} is not checked"))
        }
        _ => Finding::new(code, path, format!("{name} is malformed")),
    };
    finding.with_detail(error.to_string())
}
