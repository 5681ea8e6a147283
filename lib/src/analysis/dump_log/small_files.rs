//! Producer snapshots and transaction indexes.

use super::DumpLogFile;
use super::finding::DumpLogFinding;
use crate::base::{Crc, DecodeError, DecodeErrorKind, WireCursor};
use crate::format::{
    AbortedTransaction, ProducerSnapshot, ProducerState, TransactionIndex, producer_snapshot,
};

impl DumpLogFile {
    /// The producers of a `.snapshot`. A corrupt one has none.
    pub fn producers(&mut self) -> Vec<ProducerState> {
        let Some(bytes) = self.load() else { return Vec::new() };
        match ProducerSnapshot::parse(&bytes) {
            Ok(snapshot) => snapshot.producers().collect(),
            Err(error) => {
                self.findings.push(snapshot_fault(&bytes, &error));
                Vec::new()
            }
        }
    }

    /// The entries of a `.txnindex`, up to the first that cannot be read.
    pub fn aborted_transactions(&mut self) -> Vec<AbortedTransaction> {
        // Most segments have no such file, and the tool takes that for an empty one.
        if !self.file.path().exists() {
            self.remark("there is no such file");
            return Vec::new();
        }
        let bytes = self.load().unwrap_or_default();
        let mut entries = Vec::new();
        for entry in TransactionIndex::new(&bytes) {
            match entry {
                Ok(entry) => entries.push(entry),
                Err(error) if error.kind() == DecodeErrorKind::Truncated => self.remark(error),
                Err(error) => self.fail(error),
            }
        }
        entries
    }
}

/// The tool looks at the version first, and at the checksum last.
fn snapshot_fault(bytes: &[u8], error: &DecodeError) -> DumpLogFinding {
    let mut cursor = WireCursor::new(bytes, 0);
    let reason = match (cursor.i16("version"), cursor.u32("checksum")) {
        (Err(_), _) => "null".to_owned(),
        (Ok(version), _) if version != producer_snapshot::VERSION => {
            format!("Snapshot contained an unknown file version {version}")
        }
        (_, Ok(stored)) if error.kind() == DecodeErrorKind::ChecksumMismatch => {
            let computed = Crc::Castagnoli.of(cursor.rest());
            return DumpLogFinding::SnapshotChecksum { stored, computed };
        }
        _ => error.to_string(),
    };
    DumpLogFinding::SnapshotLayout(reason)
}
