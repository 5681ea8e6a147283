//! Every flipped bit and every cut of every file, in a log dir with every format and codec.

use std::collections::BTreeMap;
use std::fs;
use std::ops::{ControlFlow, Range};

use kfsck::{
    EpochCheckpoint, Inventory, MetaProperties, OffsetCheckpoint, PartitionMetadata, Query,
    QueryOutput,
};
use kfsck_testdata::{Batch, Codec, Log, LogDir, damage, index_bytes};

use crate::support::{alarms_in, findings, threads};

#[derive(Clone, Copy, Debug)]
enum Change {
    Flip { byte: usize, bit: u8 },
    Cut { len: usize },
}

/// Each value is unique, so that a record is known wherever it turns up.
fn log() -> Log {
    let legacy = [Codec::None, Codec::Gzip, Codec::Snappy, Codec::Lz4];
    let pair = |log: &Log| Batch::of_values([0, 1].map(|n| (log.end_offset() + n).to_string()));
    let mut log = Log::default();
    for (magic, codecs) in [(0, &legacy[..]), (1, &legacy[..]), (2, &Codec::ALL[..])] {
        log = if magic == 2 { log.roll().elect(2) } else { log };
        for &codec in codecs {
            let batch = pair(&log).stored_as(magic, codec);
            log = log.push(batch);
        }
    }
    let aborted = pair(&log).in_transaction(7);
    let log = log.push(aborted).push(Batch::marker(7, false)).roll().elect(3);
    let last = pair(&log).by(8, 0);
    log.push(last)
}

fn fixture() -> LogDir {
    let dir = LogDir::stopped(&log());
    // The segments are too small to get entries by the usual interval.
    let frames = damage::frames(&dir.read("t-0/16.log"));
    dir.write("t-0/16.index", index_bytes(16, &[(21, frames[2].start), (27, frames[5].start)]));
    dir.checkpoint("log-start", 0);
    dir
}

/// A record's value and time, and then its offset and the bytes of its batch.
type Records = BTreeMap<(Vec<u8>, Option<i64>), (i64, String, Range<u64>)>;

fn records(dir: &LogDir) -> Records {
    let mut all = Records::new();
    let _ = Query::new().resources(threads(1)).run(
        &Inventory::open([dir.path("t-0")]).unwrap(),
        |found: &mut Records, selected| {
            let (file, batch) = (selected.file().path().file_name().unwrap(), selected.batch());
            let bytes = batch.position()..batch.position() + batch.as_bytes().len() as u64;
            for record in selected.records() {
                let place = (record.offset(), format!("t-0/{}", file.display()), bytes.clone());
                found.insert((record.value().unwrap().to_vec(), record.timestamp()), place);
            }
        },
        |output| {
            if let QueryOutput::Gathered(found) = output {
                all.extend(found);
            }
            ControlFlow::Continue(())
        },
    );
    all
}

fn files(dir: &LogDir) -> Vec<String> {
    let names = |folder: &'static str| {
        let entries = fs::read_dir(dir.path(folder)).unwrap().map(Result::unwrap);
        let files = entries.filter(|entry| entry.path().is_file());
        files.map(move |entry| format!("{folder}{}", entry.file_name().display()))
    };
    let mut files: Vec<_> = names("").chain(names("t-0/")).collect();
    files.sort();
    files
}

impl Change {
    fn all(len: usize) -> impl Iterator<Item = Change> {
        let flips = (0..len).flat_map(|byte| (0..8).map(move |bit| Change::Flip { byte, bit }));
        flips.chain((0..len).map(|len| Change::Cut { len }))
    }

    fn applied_to(self, original: &[u8]) -> Vec<u8> {
        let mut bytes = original.to_vec();
        match self {
            Change::Flip { byte, bit } => bytes[byte] ^= 1 << bit,
            Change::Cut { len } => bytes.truncate(len),
        }
        bytes
    }

    fn byte(self) -> usize {
        let (Change::Flip { byte, .. } | Change::Cut { len: byte }) = self;
        byte
    }

    fn touches(self, bytes: &Range<u64>) -> bool {
        match self {
            Change::Flip { byte, .. } => bytes.contains(&(byte as u64)),
            Change::Cut { len } => bytes.end > len as u64,
        }
    }
}

/// Tries every change of the files that `is_wanted` takes, and counts them by outcome.
fn try_all(is_wanted: impl Fn(&str) -> bool) -> BTreeMap<&'static str, usize> {
    let dir = fixture();
    assert_eq!(alarms_in(&findings(dir.root())), [""; 0]);
    let sound = records(&dir);
    assert_eq!(sound.len(), 33);
    let mut outcomes = BTreeMap::new();
    let mut missed = Vec::new();
    for file in files(&dir).into_iter().filter(|file| is_wanted(file)) {
        let original = dir.read(&file);
        for change in Change::all(original.len()) {
            let changed = change.applied_to(&original);
            dir.write(&file, &changed);
            let is_reported = !alarms_in(&findings(dir.root())).is_empty();
            let outcome = if is_reported {
                Some("reported")
            } else {
                unseen(&file, &original, &changed, change)
            };
            match outcome {
                Some(outcome) => *outcomes.entry(outcome).or_default() += 1,
                None => missed.push(format!("{file} {change:?}")),
            }

            let read = records(&dir);
            for (record, (offset, in_file, batch)) in &sound {
                let is_touched = *in_file == file && change.touches(batch);
                let is_kept = read.get(record).is_some_and(|(now, ..)| now == offset);
                assert!(is_kept || is_touched, "{file} {change:?} loses offset {offset}");
            }
            let invented = read.keys().find(|record| !sound.contains_key(record));
            assert_eq!(invented, None, "{file} {change:?}");
        }
        dir.write(&file, original);
    }
    assert!(missed.is_empty(), "{} changes pass in silence:\n{}", missed.len(), missed.join("\n"));
    println!("{outcomes:#?}");
    outcomes
}

/// The kind of `docs/robustness.md` that excuses a change which `check` passes over.
fn unseen(file: &str, original: &[u8], changed: &[u8], change: Change) -> Option<&'static str> {
    let kind = file.rsplit(['.', '-']).next().unwrap();
    let (byte, text) = (change.byte(), String::from_utf8_lossy(changed));
    let holds_at = |name: &str| text.find(name).is_some_and(|at| byte >= at + name.len());
    let is_cut = matches!(change, Change::Cut { .. });
    match kind {
        "kafka_cleanshutdown" => Some("the same meaning"),
        "index" if is_cut && byte % 8 == 0 => Some("fewer entries"),
        "timeindex" | "checkpoint" if is_cut && byte <= 2 => Some("fewer entries"),
        "index" if byte % 8 == 3 => Some("an entry that still serves"),
        "timeindex" if byte % 12 == 11 => Some("an entry that still serves"),
        "txnindex" if byte == 17 && changed[17] < original[17] => {
            Some("an entry that still serves")
        }
        "txnindex" if !is_cut && byte >= 26 => Some("last stable offset"),
        "metadata" if byte < 21 => Some("the same meaning"),
        "metadata" => PartitionMetadata::parse(changed).ok().map(|_| "another id"),
        "properties" if holds_at("node.id=") => {
            MetaProperties::parse(changed).ok().map(|_| "another id")
        }
        "checkpoint" if changed.trim_ascii_end() == original.trim_ascii_end() => {
            Some("the same meaning")
        }
        "checkpoint" if changed.ends_with(b"\x0b") => Some("the same meaning"),
        "checkpoint" if file.contains("epoch") => {
            // Offsets below 16 are in the old formats, which have no epoch, and 17 is in the same batch.
            let first = EpochCheckpoint::parse(changed).ok()?.entries()[0];
            (first.epoch == 2 && first.start_offset <= 17).then_some("an entry that still serves")
        }
        "checkpoint" => match OffsetCheckpoint::parse(changed).ok()?.entries() {
            [row] if (row.topic, row.partition) != ("t", 0) => Some("a row of another partition"),
            [row] if row.offset <= 33 => Some("another offset inside the log"),
            _ => None,
        },
        _ => None,
    }
}

#[test]
fn in_the_legacy_segment() {
    let outcomes = try_all(|file| file.ends_with("00.log"));
    assert_eq!(Vec::from_iter(outcomes.into_keys()), ["reported"]);
}

#[test]
fn in_the_other_segments() {
    let outcomes = try_all(|file| file.ends_with(".log") && !file.ends_with("00.log"));
    assert_eq!(Vec::from_iter(outcomes.into_keys()), ["reported"]);
}

#[test]
fn in_every_other_file() {
    assert!(try_all(|file| !file.ends_with(".log"))["reported"] > 0);
}
