//! Names the parts of a batch, for a hex dump.

use std::ops::Range;

use super::batch::Batch;
use super::codec::Compression;
use super::frame::{HEADER_BYTES, Version};
use super::record::Record;
use crate::base::{Position, WireCursor};

const V2_FIELDS: [(&str, usize); 13] = [
    ("base offset", 8),
    ("length", 4),
    ("leader epoch", 4),
    ("magic", 1),
    ("checksum", 4),
    ("attributes", 2),
    ("last offset delta", 4),
    ("base timestamp", 8),
    ("max timestamp", 8),
    ("producer id", 8),
    ("producer epoch", 2),
    ("base sequence", 4),
    ("record count", 4),
];
const V1_FIELDS: [(&str, usize); 6] = [
    ("offset", 8),
    ("length", 4),
    ("checksum", 4),
    ("magic", 1),
    ("attributes", 1),
    ("timestamp", 8),
];

impl Batch<'_> {
    /// The batch's bytes in parts, each with a label for people. The parts tile the batch.
    ///
    /// The wording of the labels may change.
    pub fn annotate(&self) -> Vec<(Range<Position>, String)> {
        let fields: &[_] = match self.head().version {
            Version::V2 => &V2_FIELDS,
            Version::V1 => &V1_FIELDS,
            Version::V0 => &V1_FIELDS[..5],
        };
        let mut parts = Vec::new();
        let mut at = 0;
        let mut add = |end: usize, label| {
            let start = std::mem::replace(&mut at, end);
            parts.push((self.position() + start as u64..self.position() + end as u64, label));
        };
        let bytes = self.as_bytes();
        let mut end = 0;
        for &(name, len) in fields {
            end += len;
            add(end, self.label(name, &bytes[end - len..end]));
        }
        if end == HEADER_BYTES && self.compression() == Compression::NONE {
            let mut records = WireCursor::new(&bytes[end..], end as u64);
            while let Ok(record) = Record::read_relative(&mut records) {
                end = records.position() as usize;
                add(end, self.record_label(&record));
            }
        }
        if end < bytes.len() {
            add(
                bytes.len(),
                match (self.compression(), self.head().version) {
                    (Compression::NONE, Version::V2) => "no valid record".into(),
                    (Compression::NONE, _) => "key and value, each after its size".into(),
                    (codec, _) => format!("records, compressed with {codec}"),
                },
            );
        }
        parts
    }

    fn label(&self, name: &str, field: &[u8]) -> String {
        let signed = field[1..]
            .iter()
            .fold(i64::from(field[0] as i8), |number, &byte| number << 8 | i64::from(byte));
        match name {
            "checksum" if self.passes_checksum() => {
                format!("checksum {}", self.stored_checksum())
            }
            "checksum" => format!(
                "checksum {}, but the bytes give {}",
                self.stored_checksum(),
                self.computed_checksum()
            ),
            "attributes" => {
                let flags = [
                    (self.is_transactional(), ", transactional"),
                    (self.is_control(), ", control"),
                ];
                let flags: String =
                    flags.iter().filter_map(|&(is_set, flag)| is_set.then_some(flag)).collect();
                format!("attributes: codec {}{flags}", self.compression())
            }
            _ => format!("{name} {signed}"),
        }
    }

    fn record_label(&self, record: &Record<'_>) -> String {
        let size = |field: Option<&[u8]>| {
            field.map_or("null".into(), |bytes| format!("{} bytes", bytes.len()))
        };
        let offset = self.head().known_first_offset().wrapping_add(record.offset());
        format!("record {offset}: key {}, value {}", size(record.key()), size(record.value()))
    }
}
