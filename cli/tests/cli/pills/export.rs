//! `--export` moves no group past a record that its consumer could read, unless it is asked to.

use std::path::Path;

use kfsck_testdata::{Batch, Log, LogDir, Record, damage, fixtures, schemas};
use serde_json::json;

use super::{ORDER_SCHEMA, avro, json, json_but, log_of};
use crate::support::{command, kfsck, run};

/// The offset in the one row that is exported, without `--skip-readable` and with it.
fn moves(flags: &str, paths: &[&Path]) -> [Option<i64>; 2] {
    ["", "--skip-readable"].map(|asked| {
        let out = LogDir::empty("out");
        let line = format!("pills {flags} {asked} --export");
        let ran = run(command().args(line.split_whitespace()).arg(out.path("f")).args(paths));
        assert_ne!(ran.status, 2, "{}", ran.stderr);
        let row = std::fs::read_to_string(out.path("f")).ok()?;
        assert_eq!(row.lines().count(), 1, "{row}");
        Some(row.trim_end().rsplit(',').next().unwrap().parse().unwrap())
    })
}

fn group_at(offset: i64, log: &Log) -> LogDir {
    LogDir::stopped(log).with_commits(&[("g", offset)])
}

fn moves_of(dir: &LogDir) -> [Option<i64>; 2] {
    moves("", &[dir.root()])
}

/// 200 values that are `usual`, but for the `odd` ones from offset 50 on.
fn odd_at_50(usual: fn(usize) -> Vec<u8>, odd: &[&[u8]]) -> Log {
    let mut values: Vec<_> = (0..200).map(usual).collect();
    values.splice(50..50 + odd.len(), odd.iter().map(|value| value.to_vec()));
    log_of(values)
}

#[test]
fn only_a_group_right_at_a_run_of_pills_is_moved_and_only_to_its_end() {
    let log = json_but(200, &[50, 51, 53]);
    assert_eq!(moves_of(&group_at(50, &log)), [Some(52), Some(52)]);
    assert_eq!(moves_of(&group_at(49, &log)), [None, Some(52)]);
    // It has got past one of them.
    assert_eq!(moves_of(&group_at(51, &log)), [None, Some(52)]);

    let near = group_at(49, &log);
    assert!(kfsck("pills", near.root()).stdout.contains("unless --skip-readable is given"));
    let line = &kfsck("pills --format json", near.root()).of_type("group")[0];
    assert_eq!((&line["resume_offset"], &line["may_skip_readable"]), (&json!(52), &json!(true)));
}

#[test]
fn a_marker_before_the_pill_is_no_record() {
    let log = json_but(100, &[]).push(Batch::of_values([json(0)]).in_transaction(1));
    let log = log.push(Batch::marker(1, true)).push(Batch::of_values([b"{".into(), json(0)]));
    assert_eq!(moves_of(&group_at(101, &log)), [Some(103), Some(103)]);
}

#[test]
fn a_record_that_only_draws_a_warning_is_readable() {
    let record = |value| Record { key: Some(b"key".into()), value, ..Record::default() };
    let large = format!("\"{}\"", "x".repeat(200_000));
    let large = format!("{{\"note\":{large}}}");
    for (flags, batch) in [
        ("", Batch::new([record(None)])),
        ("", Batch::new([record(Some(large.into()))])),
        ("", Batch::new([record(Some(json(0)))]).timed(0)),
        ("--large-batch 2K", Batch::new([record(Some(json(0)))].iter().cycle().take(50).cloned())),
    ] {
        let log = json_but(200, &[]).push(batch);
        let resume = log.end_offset();
        let dir = group_at(200, &log.push(Batch::new([record(Some(json(0)))])));
        assert_eq!(moves(flags, &[dir.root()]), [None, Some(resume)], "{flags}");
    }
    let habit = (0..1000).map(|at| if at % 50 == 7 { b"plain".into() } else { json(at) });
    assert_eq!(moves_of(&group_at(57, &log_of(habit))), [None, Some(58)]);
}

#[test]
fn an_error_that_many_deserializers_let_pass_counts_once_the_format_is_given() {
    let latin_1 = group_at(50, &odd_at_50(json, &[b"{\"name\":\"Jos\xe9\"}"]));
    assert_eq!(moves_of(&latin_1), [None, Some(51)]);
    assert_eq!(moves("--expect json", &[latin_1.root()]), [Some(51), Some(51)]);
    assert_eq!(moves_of(&group_at(50, &odd_at_50(json, &[b"\xff\xfe"]))), [Some(51), Some(51)]);

    let of_avro = |flags, odd: &[&[u8]]| {
        let dir = group_at(50, &odd_at_50(avro, odd));
        schemas::registry_log(&[("AVRO", ORDER_SCHEMA)]).write(&dir.path("_schemas-0"));
        moves(flags, &[dir.root()])
    };
    let (cut, trailing) = (&avro(0)[..8], &[avro(0), vec![0]].concat());
    assert_eq!(of_avro("", &[cut]), [Some(51), Some(51)]);
    assert_eq!(of_avro("", &[cut, trailing]), [None, Some(52)]);
    assert_eq!(of_avro("--expect avro", &[cut, trailing]), [Some(52), Some(52)]);
    // The copy of the registry may be older than the record.
    assert_eq!(of_avro("--expect avro", &[b"\0\0\0\0\x09\x02a"]), [None, Some(51)]);
}

#[test]
fn a_shape_that_other_data_can_have_by_chance_is_no_reason_to_skip() {
    let text: fn(usize) -> Vec<u8> = |at| format!("line {at}").into();
    let long: fn(usize) -> Vec<u8> = |at| at.to_be_bytes().into();
    for usual in [text, long, avro] {
        let dir = group_at(50, &odd_at_50(usual, &[b"\xff\xfe\xfd"]));
        let ran = kfsck("pills --format json", dir.root());
        assert_eq!((ran.status, ran.alarms().len()), (0, 1));
        assert_eq!(moves_of(&dir), [None, Some(51)]);
    }
    let dir = group_at(50, &odd_at_50(text, &[b"\xff"]));
    assert_eq!(moves("--expect utf8", &[dir.root()]), [Some(51), Some(51)]);
}

#[test]
fn a_soft_deleted_schema_stops_no_group_and_a_purged_one_may() {
    let key = json!({ "keytype": "SCHEMA", "subject": "subject-2", "version": 1, "magic": 1 });
    let soft = json!({
        "subject": "subject-2", "version": 1, "id": 2, "schema": ORDER_SCHEMA, "deleted": true
    });
    let deleted = |value: Option<String>| {
        let dir = group_at(50, &odd_at_50(avro, &[&b"\0\0\0\0\x02\x02a"[..]; 20]));
        let (key, value) = (Some(key.to_string().into()), value.map(Vec::from));
        schemas::registry_log(&[("AVRO", ORDER_SCHEMA); 2])
            .push(Batch::new([Record { key, value, ..Record::default() }]))
            .write(&dir.path("_schemas-0"));
        dir
    };
    let dir = deleted(Some(soft.to_string()));
    let report = kfsck("pills --group g --format json", dir.root());
    assert_eq!(report.alarms()[0]["code"], "pill-deleted-schema");
    assert_eq!(report.of_type("group")[0].get("blocker"), None);
    assert_eq!(moves_of(&dir), [None, None]);
    assert_eq!(moves_of(&deleted(None)), [None, Some(70)]);
}

#[test]
fn damage_is_skipped_only_where_no_copy_has_the_records() {
    let log = json_but(500, &[]);
    let damaged = || {
        let dir = group_at(10, &log);
        let batch = damage::frames(&dir.read("t-0/0.log"))[1].clone();
        dir.edit("t-0/0.log", |bytes| bytes[batch.end - 5] ^= 1);
        dir
    };
    let (dir, twin, sound) = (damaged(), damaged(), LogDir::stopped(&log));
    assert_eq!(moves_of(&dir), [Some(20), Some(20)]);
    assert_eq!(moves("", &[dir.root(), twin.root()]), [Some(20), Some(20)]);
    assert_eq!(moves("", &[dir.root(), sound.root()]), [None, Some(20)]);
    assert_eq!(moves("", &[sound.root(), dir.root()]), [None, Some(20)]);
}

#[test]
fn intact_records_up_to_the_next_index_entry_are_not_skipped() {
    let dir = group_at(10, &json_but(500, &[]));
    let batch = damage::frames(&dir.read("t-0/0.log"))[1].clone();
    dir.edit("t-0/0.log", |bytes| bytes[batch].fill(0));
    let indexed = u32::from_be_bytes(dir.read("t-0/0.index")[..4].try_into().unwrap());
    assert_eq!(moves_of(&dir), [None, Some(indexed.into())]);
}

#[test]
fn a_replica_that_is_not_among_the_paths_may_have_what_is_damaged() {
    let dir = fixtures::copy("healthy");
    let flags = "--group billing --partition 0";
    let position = &kfsck(&format!("pills {flags} --format json"), dir.root()).of_type("group")[0];
    let line = format!("dump --batches --format json --offsets {}", position["offset"]);
    let batch = &kfsck(&line, dir.path("orders-0")).of_type("batch")[0];
    let inside = batch["position"].as_u64().unwrap() as usize + 100;
    dir.edit("orders-0/674.log", |bytes| bytes[inside] ^= 1);
    let next = Some(batch["last_offset"].as_i64().unwrap() + 1);
    assert_eq!(moves(flags, &[dir.root()]), [next, next]);

    // A PartitionChangeRecord whose one tagged field sets the replicas to brokers 1 and 2.
    let metadata = dir.read("orders-0/partition.metadata");
    let topic_id = kfsck::PartitionMetadata::parse(&metadata).unwrap().topic_id().to_bytes();
    let replicas = [1, 2, 9, 3, 0, 0, 0, 1, 0, 0, 0, 2];
    dir.append_metadata(&[[&[1, 5, 0, 0, 0, 0, 0][..], &topic_id, &replicas].concat()]);
    assert_eq!(moves(flags, &[dir.root()]), [None, next]);
}

#[test]
fn offsets_that_one_copy_lacks_are_not_skipped_while_another_has_them() {
    let batch = || Batch::of_values((0..10).map(json));
    let whole = LogDir::stopped(&(0..3).fold(Log::default(), |log, _| log.push(batch())));
    let with_gap = Log::default().push(batch()).skip(10).push(batch()).push(batch());
    let trimmed = Log::starting_at(20).push(batch()).push(batch());
    for log in [with_gap, trimmed] {
        let dir = group_at(15, &log);
        assert_eq!(moves_of(&dir), [Some(20), Some(20)]);
        assert_eq!(moves("", &[dir.root(), whole.root()]), [None, Some(20)]);
    }
}

#[test]
fn a_group_beyond_the_end_goes_back_to_what_was_written_after_the_truncation() {
    let log = json_but(100, &[]).elect(2).push(Batch::of_values((0..10).map(json)));
    let committed_in = |epoch| {
        let dir = LogDir::stopped(&log);
        let commit = Batch::new([Record::commit("g", "t", 150, epoch)]);
        Log::default().push(commit).write(&dir.path("__consumer_offsets-0"));
        moves_of(&dir)
    };
    assert_eq!(committed_in(0), [Some(100), Some(100)]);
    // The logs may have parted before epoch 1 began, and this one does not show where that was.
    assert_eq!(committed_in(1), [None, Some(100)]);
    assert_eq!(committed_in(-1), [None, Some(110)]);
}

#[test]
fn no_group_is_moved_over_an_open_transaction() {
    let log = json_but(100, &[]).push(Batch::of_values([json(0), b"{".into()]).in_transaction(1));
    assert_eq!(moves_of(&group_at(100, &log)), [None, None]);
}
