//! Which records are pills.

use kfsck_testdata::schemas::registry_log;
use kfsck_testdata::{Batch, Codec, Log, LogDir, Record, Rng, damage, fixtures};

use super::{ORDER_SCHEMA, avro, found, json, json_but, log_of};
use crate::support::kfsck;

const NOTHING: [&str; 0] = [];

fn with_registry(log: &Log) -> LogDir {
    let dir = LogDir::stopped(log);
    registry_log(&[("AVRO", ORDER_SCHEMA)]).write(&dir.path("_schemas-0"));
    dir
}

#[test]
fn what_real_brokers_wrote_has_no_error() {
    for name in fixtures::HEALTHY {
        let run = kfsck("pills", fixtures::copy(name).root());
        assert_eq!(run.status, 0, "{name}: {}", run.stdout);
    }
}

#[test]
fn the_first_record_can_be_a_pill_and_a_run_in_all_replicas_is_one_finding() {
    let log = json_but(300, &[0, 108, 109, 110, 111]);
    let dir = LogDir::empty("cluster");
    for broker in ["b1", "b2"] {
        log.write(&dir.path(&format!("{broker}/t-0")));
    }
    assert_eq!(found("", &dir), ["pill-malformed-json 0-0 1", "pill-malformed-json 108-111 112"]);
    let run = kfsck("pills", dir.root());
    assert_eq!(run.status, 1);
    for part in
        ["(4 records)", r#"|  {"order":"#, "also in 1 other replica", "UTF-8 text      JSON"]
    {
        assert!(run.stdout.contains(part), "{part}: {}", run.stdout);
    }
}

#[test]
fn a_run_across_chunks_and_segments_is_the_same_at_any_thread_count() {
    let filler =
        |text: &str| Batch::of_values(vec![format!(r#"{{"a":"{}{text}"#, "x".repeat(8000)); 10]);
    let log = (0..80).fold(Log::default(), |log, at| match at {
        24..27 => log.push(filler("")),
        27 => log.roll().push(filler("")),
        _ => log.push(filler(r#""}"#)),
    });
    let dir = LogDir::stopped(&log);
    assert_eq!(found("--threads 1", &dir), ["pill-malformed-json 240-279 280"]);
    assert_eq!(
        kfsck("pills --threads 1", dir.root()).stdout,
        kfsck("pills --threads 3", dir.root()).stdout
    );
}

#[test]
fn framed_values_are_held_against_their_schemas() {
    let dir = with_registry(&log_of((0..400).map(|at| match at {
        10 => json(at),
        20 => b"\0\0\0\0\x09\0".into(),
        30 => avro(at)[..8].into(),
        40 => [avro(at), b"more".into()].concat(),
        41 => Vec::new(),
        _ => avro(at),
    })));
    let expected = [
        "pill-wrong-magic 10-10 11",
        "pill-unknown-schema 20-20 21",
        "pill-undecodable 30-30 31",
        "pill-trailing-bytes 40-41 42",
    ];
    assert_eq!(found("", &dir), expected);
    assert!(kfsck("pills", dir.root()).stdout.contains("avro.fail.on.trailing.data"));

    dir.rename("_schemas-0", "../registry-0");
    assert_eq!(found("", &dir), ["pill-wrong-magic 10-10 11", "pill-empty 41-41 42"]);
    assert_eq!(
        found(&format!("--registry {}", dir.path("../registry-0").display()), &dir),
        expected
    );
}

#[test]
fn a_lasting_change_of_format_is_one_warning_and_a_passing_one_an_error() {
    let changing = |is_json: &dyn Fn(usize) -> bool| {
        let values = (0..1000).map(|at| if is_json(at) { json(at) } else { avro(at) });
        found("", &with_registry(&log_of(values)))
    };
    assert_eq!(changing(&|at| at >= 600), ["pill-format-change 600-600 -"]);
    assert_eq!(changing(&|at| at >= 970), ["pill-format-change 970-970 -"]);
    assert_eq!(changing(&|at| at < 40), ["pill-format-change 40-40 -"]);
    assert_eq!(
        changing(&|at| at >= 650 || at >= 600 && at % 2 == 0),
        ["pill-format-change 600-600 -"]
    );
    assert_eq!(
        changing(&|at| at == 77 || at >= 600),
        ["pill-wrong-magic 77-77 78", "pill-format-change 600-600 -"]
    );
    assert_eq!(changing(&|at| (300..600).contains(&at)), ["pill-wrong-magic 300-599 600"]);
}

#[test]
fn a_mixed_topic_gets_one_warning_unless_a_format_is_given() {
    let mut rng = Rng::new(1);
    for every in [3, 50] {
        let values = (0..1000).map(|at| if at % every == 1 { rng.bytes(40) } else { json(at) });
        let dir = LogDir::stopped(&log_of(values));
        assert_eq!(found("", &dir), ["pill-mixed-formats --- -"]);
        assert_eq!(found("--expect json", &dir).len(), 999usize.div_ceil(every));
        assert!(kfsck("pills --expect json", dir.root()).stdout.contains("JSON, as given"));
    }
    assert_eq!(found("", &LogDir::stopped(&log_of((0..500).map(|_| rng.bytes(40))))), NOTHING);
}

#[test]
fn a_consumers_own_schema_overrules_the_topic() {
    let dir = LogDir::stopped(&log_of((0..100).map(json)));
    dir.write("../own.json", r#"{"properties":{"order":{"maximum":97}}}"#);
    let flags = format!("--schema {}", dir.path("../own.json").display());
    assert_eq!(found(&flags, &dir), ["pill-schema-violation 98-99 100"]);

    dir.write("../own.avsc", r#"{"type":"record"}"#);
    let refused =
        kfsck(&format!("pills --schema {}", dir.path("../own.avsc").display()), dir.root());
    assert_eq!(refused.status, 2);
    assert!(refused.stderr.contains("own.avsc: not usable as Avro"), "{}", refused.stderr);
}

#[test]
fn odd_times_sizes_and_nulls_are_warnings() {
    let one = |value: Option<Vec<u8>>| Batch::new([Record { value, ..Record::default() }]);
    let mut log = json_but(200, &[]);
    for time in [-5, 0, 1_790_000_000, 1_790_000_000_000_000, 3_000_000_000_000] {
        log = log.push(one(Some(json(0))).timed(time)).push(one(Some(json(0))));
    }
    let large = format!("[{}0]", "0,".repeat(100_000));
    let dir = LogDir::stopped(&log.push(one(Some(large.into()))).push(one(None)));
    let times = (200..210).step_by(2).map(|at| format!("pill-timestamp {at}-{at} {}", at + 1));
    let others =
        ["pill-large-record 210-210 211".to_owned(), "pill-tombstone 211-211 212".to_owned()];
    assert_eq!(found("", &dir), times.chain(others).collect::<Vec<_>>());
    assert_eq!(
        [kfsck("pills", dir.root()).status, kfsck("pills --strict", dir.root()).status],
        [0, 1]
    );

    dir.checkpoint("cleaner", 0);
    assert!(found("--large-record 1M", &dir).ends_with(&[
        "pill-null-key 200-211 212".to_owned(),
        "pill-timestamp 202-202 203".to_owned(),
        "pill-timestamp 204-204 205".to_owned(),
        "pill-timestamp 206-206 207".to_owned(),
        "pill-timestamp 208-208 209".to_owned(),
    ]));
}

#[test]
fn batches_are_measured_as_stored_and_as_expanded() {
    let batch = Batch::of_values(vec![json(0); 100]);
    let log = json_but(100, &[]).push(batch.clone()).push(Batch::of_values([json(0)]));
    let dir = LogDir::stopped(&log.push(batch.stored_as(2, Codec::Zstd)));
    assert_eq!(found("", &dir), NOTHING);
    assert_eq!(found("--large-batch 4K", &dir), ["pill-large-batch 100-199 200"]);
    assert_eq!(found("--large-expanded 4K", &dir).len(), 2);
}

#[test]
fn broken_offset_deltas_are_an_error() {
    let mut batch = Batch::of_values((0..3).map(json));
    batch.records[1].offset_delta = 0;
    assert_eq!(
        found("", &LogDir::stopped(&json_but(50, &[]).push(batch))),
        ["pill-offset-deltas 50-52 53"]
    );
}

#[test]
fn json_that_is_nested_too_deeply_is_not_checked() {
    let deep = ["[".repeat(5000), "]".repeat(5000)].concat();
    let dir = LogDir::stopped(&json_but(50, &[]).push(Batch::of_values([deep])));
    assert_eq!(found("", &dir), ["pill-not-checked 50-50 51"]);
    assert_eq!(kfsck("pills", dir.root()).status, 3);
}

#[test]
fn after_framing_damage_the_next_good_offset_comes_from_the_index() {
    let dir = LogDir::stopped(&json_but(500, &[]));
    let frames = damage::frames(&dir.read("t-0/0.log"));
    dir.edit("t-0/0.log", |bytes| bytes[frames[1].end - 5] ^= 1);
    assert_eq!(found("", &dir), ["batch-crc-mismatch 10-19 20"]);

    dir.edit("t-0/0.log", |bytes| bytes[frames[1].start..frames[2].end].fill(0));
    let index = dir.read("t-0/0.index");
    let indexed = u32::from_be_bytes(index[..4].try_into().unwrap());
    assert!(indexed > 30);
    assert_eq!(found("", &dir), [format!("zeroed-range 10-29 {indexed}")]);
}

#[test]
fn records_below_the_log_start_are_no_pills() {
    let dir = LogDir::stopped(&json_but(200, &[5, 150]));
    dir.checkpoint("log-start", 6);
    assert_eq!(found("", &dir), ["pill-malformed-json 150-150 151"]);
}
