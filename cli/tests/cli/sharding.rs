//! `--shard`, and `kfsck merge`.

use std::fs;
use std::path::Path;
use std::process::Command;

use kfsck_testdata::{Batch, Log, LogDir, fixtures, say_skipped};
use serde_json::json;

use crate::support::{Run, assert_current, command, kfsck, run};

const CHECK: &str = "check --format json";

/// Two log dirs, with findings outside them, in their roots and in their partitions.
fn two_brokers() -> LogDir {
    let dir = LogDir::empty("brokers");
    for broker in ["b1", "b2"] {
        dir.copy_in(&fixtures::path("damaged"), broker);
        dir.remove(&format!("{broker}/.kafka_cleanshutdown"));
        fs::create_dir(dir.root().join(broker).join("lost+found")).unwrap();
    }
    dir.copy_in(&fixtures::path("damaged/orders-0"), "saved");
    dir.write("notes.txt", "foreign");
    dir
}

fn shards(line: &str, path: &Path, count: u32) -> Vec<String> {
    let shard = |number| kfsck(&format!("{line} --shard {number}/{count}"), path).stdout;
    (1..=count).rev().map(shard).collect()
}

fn merge(flags: &str, reports: &[impl AsRef<[u8]>]) -> Run {
    let (folder, mut merge) = (LogDir::empty("reports"), command());
    merge.current_dir(folder.root()).arg("merge").args(flags.split_whitespace());
    for (number, report) in reports.iter().enumerate() {
        fs::write(folder.root().join(format!("{number}.json")), report).unwrap();
        merge.arg(format!("{number}.json"));
    }
    run(&mut merge)
}

/// A report that has `run` in its first line, and `summary` in its last.
fn report(run: &str, body: &str, summary: &str) -> String {
    format!("{{\"type\":\"run\",\"format\":1,{run}}}\n{body}{{\"type\":\"summary\",{summary}}}\n")
}

#[test]
fn merged_shards_are_one_run_byte_for_byte() {
    let dir = two_brokers();
    let whole = kfsck(CHECK, dir.root());
    // Most of the sixteen are empty or nearly so.
    for count in [1, 2, 3, 16] {
        let merged = merge("--format json", &shards(CHECK, dir.root(), count));
        assert_eq!((merged.status, &merged.stdout), (1, &whole.stdout), "{}", merged.stderr);
    }
}

#[test]
fn merged_shards_of_a_comparison_are_one_run_too() {
    let (dir, folder) = (LogDir::empty("brokers"), LogDir::empty("manifests"));
    dir.copy_in(&fixtures::path("damaged"), "b1");
    dir.copy_in(&fixtures::path("healthy"), "b2");
    // Neighbours fall into different shards, and each must notice what is missing.
    dir.remove("b2/orders-0");
    dir.remove("b2/orders-1");
    let manifest = folder.root().join("b1.manifest");
    run(command().arg("manifest").arg(dir.root().join("b1")).arg("--output").arg(&manifest));
    for first in [dir.root().join("b1"), manifest] {
        let compare = |flags: &str| {
            let mut compare = command();
            compare
                .args(["compare", "--strict", "--format", "json"])
                .args(flags.split_whitespace());
            run(compare.arg(&first).arg(dir.root().join("b2")))
        };
        let whole = compare("");
        let reports = [3, 1, 2].map(|number| compare(&format!("--shard {number}/3")).stdout);
        let merged = merge("--format json", &reports);
        assert_eq!((merged.status, &merged.stdout), (1, &whole.stdout), "{}", merged.stderr);
    }
}

#[test]
fn an_empty_shard_is_clean_but_a_mistyped_topic_is_not() {
    let healthy = fixtures::path("healthy");
    let runs = [1, 2].map(|k| kfsck(&format!("{CHECK} --topic audit --shard {k}/2"), &healthy));
    assert!(runs.iter().all(|run| run.status == 0));
    assert_eq!(runs.iter().filter(|run| run.summary()["partitions"] == 0).count(), 1);
    assert_eq!(kfsck("check --topic audti --shard 1/2", &healthy).status, 2);
    for shard in ["0/2", "3/2", "1/0", "1"] {
        assert_eq!(kfsck(&format!("check --shard {shard}"), &healthy).status, 2);
    }
}

#[test]
fn what_is_not_a_whole_is_refused_before_anything_is_printed() {
    let healthy = fixtures::path("healthy");
    let [second, first] = shards(CHECK, &healthy, 2).try_into().unwrap();
    let without_summary = &first[..first.trim_end().rfind('\n').unwrap() + 1];
    let whole = kfsck(CHECK, &healthy).stdout;
    let cases: [(&[&str], &str); 12] = [
        (&[&second], "shard 1/2 is missing"),
        (&[&first, &second, &second], "shard 2/2 is there twice"),
        (&[&first, &second.replace("2/2", "2/3")], "one of 3 shards"),
        (&[&first, &second.replace("\"records\"}", "\"structure\"}")], "the same paths, flags"),
        (&[without_summary, &second], "cut short"),
        (&[&format!("{without_summary}{second}")], "cut short"),
        (&[&first[..first.len() - 5], &second], "cut or garbled"),
        (&[&whole, ""], "empty"),
        (&[&whole, &whole], "the same run"),
        (&[&whole, &whole.replace("\"check\"", "\"compare\"")], "of compare"),
        (&[&whole.replace("\"format\":1", "\"format\":2")], "a newer kfsck"),
        (&[&kfsck("check", &healthy).stdout], "--format json"),
    ];
    for (reports, reason) in cases {
        let refused = merge("", reports);
        assert_eq!((refused.status, refused.stdout.as_str()), (2, ""), "{reason}");
        assert!(refused.stderr.contains(reason), "{reason}: {}", refused.stderr);
    }
    assert_eq!(merge("--expect-runs 2", &[&first, &second]).status, 2);
    assert_eq!(merge("--expect-runs 1", &[&first, &second]).status, 0);
}

#[test]
fn the_status_is_that_of_one_run_over_everything() {
    let host = |label: &str, run: &str, summary| {
        report(&format!(r#""command":"check","label":"{label}"{run}"#), "", summary)
    };
    let clean = host("a", "", r#""complete":true,"errors":0"#);
    let stopped = host("b", "", r#""complete":false,"errors":0"#);
    let damaged = host("c", "", r#""complete":true,"errors":1"#);
    let warned = |run| host("d", run, r#""complete":true,"errors":0,"warnings":1"#);
    assert_eq!(merge("", &[&clean, &warned("")]).status, 0);
    assert_eq!(merge("", &[&clean, &stopped]).status, 3);
    assert_eq!(merge("", &[&stopped, &damaged]).status, 1);
    assert_eq!(merge("--strict", &[&clean, &warned("")]).status, 1);
    assert_eq!(merge("", &[&clean, &warned(r#","strict":true"#)]).status, 1);
}

#[test]
fn a_strict_report_of_pills_stays_strict_when_it_is_merged() {
    let ahead = Batch::sample(1).timed(3_000_000_000_000);
    let dir = LogDir::stopped(&Log::default().fill(20).push(ahead).fill(1));
    for (flags, status) in [("", 0), ("--strict", 1)] {
        let pills = kfsck(&format!("pills --format json {flags}"), dir.root());
        assert_eq!([pills.status, merge("", &[&pills.stdout]).status], [status; 2], "{flags}");
    }
}

#[test]
fn hosts_are_told_apart_by_their_labels_and_merge_in_stages() {
    let damaged = fixtures::path("damaged");
    let of_b2 = kfsck(&format!("{CHECK} --label b2"), &damaged).stdout;
    let of_b1 = shards(&format!("{CHECK} --label b1"), &damaged, 2).concat();
    let merged = merge("--format json", &[&of_b2, &of_b1]);
    let labels: Vec<_> = merged.alarms().iter().map(|line| line["label"].clone()).collect();
    assert_eq!(labels, ["b1", "b1", "b2", "b2"]);
    assert_eq!(merged.summary()["errors"], 4);
    assert_eq!(merge("--format json --expect-runs 2", &[&merged.stdout]).stdout, merged.stdout);
}

#[test]
fn partition_lines_are_ordered_and_what_is_unknown_passes_through_whole() {
    let partition = |number: u32| {
        format!(
            "{{\"type\":\"partition\",\"topic\":\"t\",\"partition\":{number},\"verdict\":\"lagging\"}}\n\
             {{\"z\":[1.50,{{\"b\":1,\"a\":2}}],\"type\":\"novel\",\"n\":{number}0000000000000000000001}}\n"
        )
    };
    let compare = |shard: &str, body: &str, more: &str| {
        let summary = format!(r#""complete":true,"errors":0,{more}"#);
        report(&format!(r#""command":"compare"{shard},"new":true"#), body, &summary)
    };
    let first = compare(r#","shard":"1/2""#, &partition(10), r#""max_lag":7,"novel":1"#);
    let second = compare(r#","shard":"2/2""#, &partition(9), r#""max_lag":3,"novel":2"#);
    let from_windows = format!("\u{feff}{}", first.replace('\n', "\r\n"));
    let whole = compare("", &(partition(9) + &partition(10)), r#""max_lag":7,"novel":3"#);
    assert_eq!(merge("--format json", &[from_windows, second]).stdout, whole);
    assert!(merge("", &[whole]).stdout.contains("t-9: lagging\n{\"z\""));
}

#[test]
fn text_from_a_report_cannot_drive_the_terminal() {
    let evil = "\u{1b}[2J";
    let finding = json!({"type": "finding", "code": evil, "severity": evil, "path": evil,
        "member": evil, "label": evil, "message": evil, "remarks": [evil], "advice": evil});
    let body = format!("{finding}\n{}\n", json!({"type": "partition", "verdict": evil}));
    let printed =
        merge("", &[report(r#""command":"check""#, &body, r#""complete":true,"errors":1"#)]);
    assert!(printed.stdout.contains(r"\x1b[2J") && !printed.stdout.contains('\u{1b}'));
}

/// The sample is never regenerated: it stands for the reports that users have kept.
#[test]
fn reports_of_the_first_format_still_open() {
    let sample = fixtures::path("expected/reports-format-1.jsonl");
    let merged = kfsck("merge --format json --expect-runs 2", &sample);
    assert_eq!((merged.status, merged.alarms().len()), (1, 2));
    assert_eq!(merged.summary()["records"], 8026);
    assert_current("testdata/expected/reports-format-1.txt", &kfsck("merge", &sample).stdout);
}

/// The recipes of `docs/sharding.md`, with `:` for the logins of a fleet.
#[test]
fn gnu_parallel_runs_the_shards_and_the_fleet() {
    let version = Command::new("parallel").arg("--version").output();
    if !version.is_ok_and(|output| output.stdout.starts_with(b"GNU parallel")) {
        return say_skipped("GNU parallel", "it is not installed");
    }
    let (dir, home) = (two_brokers(), LogDir::empty("home"));
    let binaries = Path::new(env!("CARGO_BIN_EXE_kfsck")).parent().unwrap().display();
    let shell = |script: &str| {
        let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).env("PATH", path).env("PARALLEL_HOME", home.root());
        run(shell.current_dir(dir.root()))
    };
    let whole = shell("kfsck check . --format json");
    let sharded = shell(
        "parallel --sshlogin : kfsck check . --threads 1 --format json --shard {}/4 ::: $(seq 4) \
         | kfsck merge - --format json",
    );
    assert_eq!((sharded.status, &sharded.stdout), (1, &whole.stdout), "{}", sharded.stderr);

    let fleet = shell(
        "parallel --nonall --sshlogin : 'kfsck check . --format json --label \"$(uname -n)\"' \
         | kfsck merge - --expect-runs 1 --format json",
    );
    assert_eq!((fleet.status, fleet.alarms()), (1, whole.alarms()), "{}", fleet.stderr);
    assert!(fleet.lines()[0]["label"].is_string());
}
