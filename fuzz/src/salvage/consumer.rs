//! What a consumer gets from the files of a partition.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use kfsck::{ControlRecord, ControlType, Decompressor, Entry, Scan, TransactionIndex};

pub(super) type Files = BTreeMap<PathBuf, Vec<u8>>;

pub(super) fn is_log(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "log")
}

/// Every file below `root`, by its path from there.
pub fn files(root: &Path) -> Files {
    let (mut files, mut directories) = (Files::new(), vec![root.to_owned()]);
    while let Some(directory) = directories.pop() {
        for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                directories.push(path);
            } else {
                files.insert(path.strip_prefix(root).unwrap().to_owned(), fs::read(&path).unwrap());
            }
        }
    }
    files
}

/// A data record, as consumers meet it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Served {
    /// Its timestamp, key and value.
    pub content: String,
    /// Its key.
    pub key: Option<Vec<u8>>,
    /// Whether its value is null.
    pub is_tombstone: bool,
    /// Its producer, if it is part of a transaction.
    pub producer_id: Option<i64>,
    /// Whether a `read_committed` consumer is given it.
    pub is_committed: bool,
}

/// Reads one partition as Kafka's consumer does: a producer's records are skipped from the first
/// offset of an indexed abort up to its next abort marker.
pub fn consume(files: &Files) -> BTreeMap<i64, Served> {
    let indexes = files.iter().filter(|(path, _)| path.extension() == Some("txnindex".as_ref()));
    let mut aborts: Vec<_> =
        indexes.flat_map(|(_, bytes)| TransactionIndex::new(bytes)).map(Result::unwrap).collect();
    let (mut served, mut skipped) = (BTreeMap::new(), HashSet::new());
    let mut decompressor = Decompressor::new();
    let logs = files.iter().filter(|(path, _)| is_log(path));
    for entry in logs.flat_map(|(_, bytes)| Scan::new(bytes)) {
        let Entry::Batch(batch) = entry else { panic!("{entry:?}") };
        let begun = aborts.extract_if(.., |abort| abort.first_offset <= batch.last_offset());
        let begun = begun.filter(|abort| abort.last_offset >= batch.last_offset());
        skipped.extend(begun.map(|abort| Some(abort.producer_id)));
        let producer_id = batch.producer_id().filter(|_| batch.is_transactional());
        for record in batch.records(&mut decompressor).unwrap().map(Result::unwrap) {
            if !batch.is_control() {
                let content = format!("{:?}", (record.timestamp(), record.key(), record.value()));
                let is_committed = !skipped.contains(&producer_id);
                assert!(served.keys().next_back() < Some(&record.offset()));
                let (key, is_tombstone) = (record.key().map(Vec::from), record.value().is_none());
                served.insert(
                    record.offset(),
                    Served { content, key, is_tombstone, producer_id, is_committed },
                );
            } else if ControlRecord::parse(&record).unwrap().control_type() == ControlType::ABORT {
                skipped.remove(&producer_id);
            }
        }
    }
    served
}
