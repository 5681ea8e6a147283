//! `kfsck check`: its report, its JSON and its exit statuses.

use std::process::Stdio;

use kfsck_testdata::{Batch, Log, LogDir, fixtures};
use serde_json::json;

use crate::support::{command, kfsck};

#[test]
fn a_clean_run_is_two_lines() {
    let run = kfsck("check", "testdata/healthy");
    assert_eq!((run.status, run.stdout.lines().count(), &*run.stderr), (0, 2, ""));
    assert!(run.stdout.contains("no damage found"));
    assert_eq!(kfsck("check --quiet", "testdata/healthy").stdout, "");
    assert!(
        kfsck("check --verbose", "testdata/healthy")
            .stdout
            .contains("note[offset-gap]: profiles-0")
    );
}

#[test]
fn the_readme_shows_what_the_damaged_fixture_gives() {
    let run = kfsck("triage --at 2026-12-26", "testdata/damaged");
    assert_eq!(run.status, 1);
    let readme = std::fs::read_to_string(fixtures::path("../README.md")).unwrap();
    let example = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    for part in example.split("...\n").map(str::trim) {
        assert!(run.stdout.contains(part), "the README should quote from:\n{}", run.stdout);
    }
}

#[test]
fn json_starts_with_the_run_and_ends_with_the_summary() {
    let run = kfsck("check --format json --depth checksums", "testdata/damaged/payments-0/");
    let lines = run.lines();
    let paths = ["testdata/damaged/payments-0/"];
    assert_eq!(
        lines[0],
        json!({"type": "run", "format": 1, "command": "check", "paths": paths, "depth": "checksums"})
    );

    let fault = &fixtures::expected("damaged")["faults"][1];
    let [_, finding, summary] = &lines[..] else { panic!("{lines:?}") };
    for (key, expected) in [
        ("code", json!("batch-crc-mismatch")),
        ("severity", json!("error")),
        ("path", json!(format!("testdata/damaged/{}", fault["file"].as_str().unwrap()))),
        ("topic", json!("payments")),
        ("partition", json!(0)),
        ("position", fault["lost_bytes"]["start"].clone()),
        ("first_offset", fault["lost_offsets"]["first"].clone()),
        ("last_offset", fault["lost_offsets"]["last"].clone()),
        ("offsets_exact", json!(true)),
        ("flipped_byte", fault["changed_bytes"]["start"].clone()),
    ] {
        assert_eq!(finding[key], expected, "{key}");
    }
    assert!(
        finding["message"].is_string()
            && finding["advice"].is_string()
            && finding["length"].is_u64()
    );
    assert_eq!(
        [&summary["complete"], &summary["errors"], &summary["warnings"]],
        [&json!(true), &json!(1), &json!(0)]
    );
}

#[test]
fn the_summary_counts_the_records_that_kafka_reads() {
    for name in fixtures::HEALTHY {
        let partitions = fixtures::expected(name)["partitions"].as_array().unwrap().clone();
        let records: u64 =
            partitions.iter().map(|partition| partition["records"].as_u64().unwrap()).sum();
        assert_eq!(
            kfsck("check --format json", fixtures::copy(name).root()).summary()["records"],
            records,
            "{name}"
        );
    }
}

#[test]
fn the_output_is_the_same_at_any_thread_count_and_through_a_map() {
    let expected = kfsck("check --format json --threads 1", "testdata/damaged").stdout;
    for flags in ["--threads 2", "--threads 9", "--mmap"] {
        assert_eq!(
            kfsck(&format!("check --format json {flags}"), "testdata/damaged").stdout,
            expected
        );
    }
}

#[test]
fn a_warning_fails_only_a_strict_run() {
    let dir = LogDir::stopped(&Log::sample());
    dir.remove("t-0/200.index");
    assert_eq!(
        (kfsck("check", dir.root()).status, kfsck("check --strict", dir.root()).status),
        (0, 1)
    );
}

#[test]
fn what_was_not_checked_gives_3_unless_there_is_an_error() {
    let dir = LogDir::stopped(&Log::sample().push(Batch::sample(500)));
    for strictness in ["", "--strict"] {
        let run = kfsck(&format!("check --max-batch-bytes 16K {strictness}"), dir.root());
        assert_eq!(run.status, 3);
        assert!(
            run.stdout.contains("incomplete") && !run.stdout.contains("no damage"),
            "{}",
            run.stdout
        );
    }
    dir.edit("t-0/0.log", |bytes| bytes[100] ^= 1);
    let run = kfsck("check --max-batch-bytes 16K --format json", dir.root());
    assert_eq!((run.status, &run.summary()["complete"]), (1, &json!(false)));
}

#[test]
fn topics_match_by_their_whole_name() {
    let partitions = |flags: &str| {
        kfsck(&format!("check --format json {flags}"), "testdata/damaged").summary()["partitions"]
            .clone()
    };
    assert_eq!(partitions("--topic orders|audit"), 3);
    assert_eq!(partitions("--topic orders --partition 1"), 1);
    assert_eq!(kfsck("check --topic orders --partition 1", "testdata/damaged").status, 0);
    let mistyped = kfsck("check --topic order", "testdata/damaged");
    assert_eq!((mistyped.status, &*mistyped.stdout), (2, ""));
}

#[test]
fn an_index_with_no_log_is_said_to_be_unverified() {
    let dir = LogDir::empty("ticket");
    dir.copy_in(&fixtures::path("healthy/orders-0/00000000000000000000.index"), "0.index");
    let run = kfsck("check", dir.path("0.index"));
    assert_eq!(run.status, 0);
    assert!(run.stdout.contains("no .log is beside it"), "{}", run.stdout);
}

#[test]
fn colour_comes_only_when_asked_for_in_a_pipe() {
    assert!(!kfsck("check", "testdata/damaged").stdout.contains('\x1b'));
    assert!(kfsck("check --color always", "testdata/damaged").stdout.contains("\x1b[31m"));
}

#[test]
fn a_check_whose_reader_goes_away_does_not_succeed() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = command()
        .args(["check", "--verbose", "testdata/healthy"])
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((run.status.code(), run.stderr.len()), (Some(3), 0));
}
