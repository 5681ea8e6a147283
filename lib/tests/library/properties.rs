//! Seeded random logs under seeded random damage.

use std::ops::Range;

use kfsck::{Decompressor, Entry, Scan, Severity};
use kfsck_testdata::{Batch, Codec, Log, LogDir, Record, Rng, damage};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{assert_quiet, findings, scan_everywhere};

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(20_260_101),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn record() -> impl Strategy<Value = Record> {
    let bytes = |most| prop::collection::vec(any::<u8>(), 0..most);
    let headers = prop::collection::vec((bytes(5), prop::option::of(bytes(9))), 0..3);
    (-5000i64..5000, prop::option::of(bytes(9)), prop::option::of(bytes(300)), headers).prop_map(
        |(timestamp_delta, key, value, headers)| Record {
            offset_delta: 0,
            timestamp_delta,
            key,
            value,
            headers,
        },
    )
}

fn batch() -> impl Strategy<Value = Batch> {
    (prop::collection::vec(record(), 1..6), 0u8..6, prop::sample::select(&Codec::ALL[..])).prop_map(
        |(records, magic, codec)| {
            let mut batch = Batch::new(records)
                .stored_as(if codec == Codec::Zstd { 2 } else { magic.min(2) }, codec);
            // Noise leaves a wrapper's inner messages as they are, and damage can lay those bare.
            if batch.magic < 2 && codec != Codec::None {
                batch
                    .records
                    .iter_mut()
                    .for_each(|record| record.value.get_or_insert_default().extend([b'x'; 64]));
            }
            batch
        },
    )
}

fn log() -> impl Strategy<Value = Log> {
    prop::collection::vec(batch(), 2..25)
        .prop_map(|batches| batches.into_iter().fold(Log::default(), Log::push))
}

/// Zeroes, overwrites, removes or inserts bytes. Returns the range of the original that is touched.
fn harm(segment: &mut Vec<u8>, seed: u64) -> Range<usize> {
    let mut rng = Rng::new(seed);
    let start = rng.below(segment.len());
    let longest = rng.pick(&[1, 8, 200, 3000]);
    let end = segment.len().min(start + 1 + rng.below(longest));
    let (touched, with) = match rng.below(4) {
        0 => (start..end, vec![0; end - start]),
        1 => (start..end, rng.bytes(end - start)),
        2 => (start..end, Vec::new()),
        _ => (start..start, rng.bytes(end - start)),
    };
    segment.splice(touched.clone(), with);
    touched
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn records_read_back_as_they_were_written(batch in batch(), base in 0i64..1 << 40) {
        let batch = batch.at(base).timed(1_000_000);
        let (bytes, mut decompressor, mut read) = (batch.encode(), Decompressor::new(), Vec::new());
        for entry in Scan::new(&bytes) {
            for record in entry.intact_batch().unwrap().records(&mut decompressor).unwrap().map(Result::unwrap) {
                read.push(Record {
                    offset_delta: (record.offset() - base) as i32,
                    timestamp_delta: record.timestamp().map_or(0, |time| time - 1_000_000),
                    key: record.key().map(Vec::from),
                    value: record.value().map(Vec::from),
                    headers: record.headers().map(|header| (header.key().into(), header.value().map(Vec::from))).collect(),
                });
            }
        }
        let as_stored = batch.records.iter().map(|record| Record {
            timestamp_delta: if batch.magic == 0 { 0 } else { record.timestamp_delta },
            headers: if batch.magic == 2 { record.headers.clone() } else { Vec::new() },
            ..record.clone()
        });
        prop_assert_eq!(read, as_stored.collect::<Vec<_>>());
    }

    #[test]
    fn damage_loses_only_touched_batches_and_invents_none(log in log(), seed: u64) {
        let sound = log.bytes();
        let mut segment = sound.clone();
        let touched = harm(&mut segment, seed);
        let entries = scan_everywhere(&segment);
        let found: Vec<_> = entries.iter().filter_map(Entry::intact_batch).map(|batch| batch.as_bytes()).collect();
        let frames = damage::frames(&sound);
        for frame in frames.iter().filter(|frame| frame.end <= touched.start || touched.end <= frame.start) {
            prop_assert!(found.contains(&&sound[frame.clone()]), "{frame:?} is lost to {touched:?}: {entries:#?}");
        }
        // The fields before byte 17 are not all under the checksum.
        prop_assert!(found.iter().all(|batch| frames.iter().any(|frame| sound[frame.start + 17..frame.end] == batch[17..])));
    }

    #[test]
    fn any_damage_to_a_stopped_log_is_one_error_that_covers_the_lost_offsets(log in log(), seed: u64) {
        let dir = LogDir::stopped(&log.roll().fill(1));
        assert_quiet(&dir);
        let sound = dir.read("t-0/0.log");
        dir.edit("t-0/0.log", |segment| _ = harm(segment, seed));
        let damaged = dir.read("t-0/0.log");
        let survivors: Vec<_> = Scan::new(&damaged).filter_map(|entry| entry.intact_batch()).map(|batch| &batch.as_bytes()[17..]).collect();
        let has_damage = Scan::new(&damaged).any(|entry| !matches!(entry, Entry::Batch(_)));
        prop_assume!(has_damage);

        let alarms: Vec<_> = findings(dir.root()).into_iter().filter(|finding| finding.severity() > Severity::Note).collect();
        prop_assert!(!alarms.is_empty() && alarms.iter().all(|alarm| alarm.path() == dir.path("t-0/0.log")), "{alarms:#?}");
        for batch in Scan::new(&sound).filter_map(|entry| entry.intact_batch()) {
            let is_named = alarms.iter().any(|alarm| alarm.offsets().is_some_and(|lost| lost.contains(&batch.last_offset())));
            prop_assert!(is_named || survivors.contains(&&batch.as_bytes()[17..]), "{batch:?}: {alarms:#?}");
        }
    }
}
