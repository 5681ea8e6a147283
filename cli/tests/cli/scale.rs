//! The shortcuts for large inputs give the answers of the long way.

use kfsck_testdata::{Batch, Codec, Log, LogDir, Rng};
use serde_json::Value;

use crate::support::kfsck;

fn offsets(flags: &str, dir: &LogDir) -> Vec<i64> {
    let records = kfsck(&format!("dump --format json {flags}"), dir.root()).of_type("record");
    records.iter().filter_map(|record| record["offset"].as_i64()).collect()
}

#[test]
fn a_part_of_the_committed_records_is_that_part_of_them_all() {
    for seed in 0..6 {
        let (mut rng, mut log) = (Rng::new(seed), Log::default());
        for step in 0..120 {
            let producer = 1 + rng.below(3) as i64;
            log = log.push(match rng.below(8) {
                0 => Batch::sample(3),
                1 | 2 => Batch::marker(producer, rng.below(3) == 0),
                _ => Batch::sample(6).in_transaction(producer),
            });
            log = if step % 50 == 49 { log.roll() } else { log };
        }
        let dir = LogDir::stopped(&log);
        let committed = |flags: &str| offsets(&format!("--isolation read-committed {flags}"), &dir);
        let all = committed("");
        for count in [1, 40, 1000] {
            assert_eq!(
                committed(&format!("--tail {count}")),
                all[all.len().saturating_sub(count)..],
                "{seed}"
            );
        }
        for range in [100..=220, 400..=9999] {
            let expected = Vec::from_iter(all.iter().copied().filter(|it| range.contains(it)));
            assert_eq!(
                committed(&format!("--offsets {}-{}", range.start(), range.end())),
                expected,
                "{seed}"
            );
        }
    }
}

#[test]
fn large_batches_are_read_alike_by_any_number_of_threads() {
    let large = |codec| Batch::of_values([vec![b'x'; 5 << 20]]).stored_as(2, codec);
    let codecs = [Codec::None, Codec::Zstd, Codec::None, Codec::None, Codec::None, Codec::Zstd];
    let log = codecs.into_iter().fold(Log::default(), |log, codec| log.push(large(codec)).fill(2));
    let dir = LogDir::stopped(&log);
    for line in ["check", "search -c x"] {
        let report = |threads| -> Vec<Value> {
            kfsck(&format!("{line} --format json --threads {threads}"), dir.root()).lines()
        };
        let alone = report(1);
        assert_eq!(alone.last().unwrap()["complete"], true);
        assert_eq!([report(2), report(16)], [alone.clone(), alone], "{line}");
    }
}

#[test]
fn one_group_takes_only_its_own_partition() {
    let dir = LogDir::stopped(&Log::sample()).with_commits(&[("g", 7)]);
    dir.rename("__consumer_offsets-0", "__consumer_offsets-3");
    Log::sample().write(&dir.path("__consumer_offsets-4"));
    assert_eq!(kfsck("describe groups", dir.root()).status, 3);
    let one = kfsck("describe groups --group g --format json", dir.root());
    assert_eq!((one.status, &one.of_type("group_offset")[0]["current_offset"]), (0, &7.into()));
}
