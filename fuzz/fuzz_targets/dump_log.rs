//! The reader that follows Kafka's dump tool, on a real partition with edits in its files.

#![no_main]

use std::ops::ControlFlow::Continue;
use std::path::PathBuf;
use std::sync::LazyLock;

use kfsck::__private::DumpLogFile;
use kfsck::{FileKind, InternalTopic, Inventory};
use kfsck_fuzz::Edit;
use kfsck_testdata::{LogDir, fixtures};

const TOPICS: [InternalTopic; 3] = [
    InternalTopic::ConsumerOffsets,
    InternalTopic::TransactionState,
    InternalTopic::ClusterMetadata,
];

static SCENE: LazyLock<([LogDir; 2], Vec<PathBuf>)> = LazyLock::new(|| {
    let dirs = ["healthy", "upgraded"].map(fixtures::copy);
    let inventory = Inventory::open(dirs.iter().map(LogDir::root)).unwrap();
    let files = inventory.partitions().flat_map(|partition| partition.files().unwrap());
    let files = files.filter(|file| (1..20_000).contains(&file.size()));
    let paths = files.map(|file| file.path().to_owned()).collect();
    (dirs, paths)
});

libfuzzer_sys::fuzz_target!(|edits: Vec<Edit<'_>>| {
    let undo = kfsck_fuzz::apply(&edits, &SCENE.1);
    for (path, bytes) in undo.changed() {
        let Some(mut file) = DumpLogFile::new(path) else { continue };
        let len = std::fs::metadata(path).map_or(0, |metadata| metadata.len() as usize);
        let listed = match file.kind() {
            FileKind::OffsetIndex => file.offset_entries(5 << 20).len() * 8,
            FileKind::TimeIndex => file.time_entries().len() * 12,
            FileKind::TransactionIndex => file.aborted_transactions().len() * 34,
            FileKind::ProducerSnapshot => file.producers().len() * 46,
            _ => batch_bytes(&mut file, TOPICS[bytes.len() % TOPICS.len()]),
        };
        assert!(listed <= len, "more was listed than the file holds");
        if matches!(file.kind(), FileKind::OffsetIndex | FileKind::TimeIndex) {
            assert!(file.check_sanity() || !file.findings().is_empty());
        }
    }
});

/// The bytes of the batches whose checksum holds.
fn batch_bytes(file: &mut DumpLogFile, topic: InternalTopic) -> usize {
    let mut total = 0;
    let _ = file.batches(
        None,
        |bytes: &mut usize, batch| {
            *bytes += if batch.is_valid() { batch.size() } else { 0 };
            batch.records(|record| {
                let _ = (record.decode(topic), record.control(), record.sequence());
                Ok(())
            });
        },
        |bytes| {
            total += std::mem::take(bytes);
            Continue(())
        },
    );
    total
}
