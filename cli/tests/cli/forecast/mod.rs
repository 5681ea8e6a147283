//! `kfsck forecast`, and the line that `check` takes from it.

mod scene;

mod cases;
mod elections;
mod first_minutes;
mod metadata;
mod releases;
mod settings;

use kfsck_testdata::fixtures;
use serde_json::json;

use crate::support::{forecast, kfsck};

#[test]
fn the_json_has_a_line_for_the_log_dir_and_one_for_each_change() {
    let run = kfsck(&forecast("--without-indexes --format json"), "testdata/damaged");
    let [line] = &run.of_type("forecast")[..] else { panic!("{}", run.stdout) };
    assert_eq!((run.status, &line["start"]), (1, &json!("ok")));
    let orders = json!({"topic": "orders", "partition": 0, "removed_offsets": [[307, 444]], "stray": false,
        "intact_records": 105, "log_end_offset": 798, "path": "testdata/damaged/orders-0"});
    assert_eq!(line["partitions"][0], orders);
    let cut = json!({"type": "change", "path": "testdata/damaged/orders-0/00000000000000000223.log",
        "action": "cut", "size": 12034});
    assert!(run.of_type("change").contains(&cut));
    assert_eq!(
        run.stdout,
        kfsck(&forecast("--without-indexes --format json --threads 1"), "testdata/damaged").stdout
    );
}

#[test]
fn the_status_says_whether_a_start_is_safe() {
    assert_eq!(kfsck(&forecast("--strict --after-crash"), "testdata/healthy").status, 0);
    assert_eq!(kfsck(&forecast(""), "testdata/damaged").status, 0);
    assert_eq!(kfsck(&forecast("--strict"), "testdata/damaged").status, 1);
    assert_eq!(kfsck(&forecast("--shard 1/2"), "testdata/healthy").status, 2);
    let part = kfsck(&forecast("--format json"), "testdata/healthy/orders-0");
    assert_eq!((part.status, &part.of_type("forecast")[0]["start"]), (3, &json!("unknown")));
}

#[test]
fn an_archive_has_the_forecast_of_its_directory() {
    let dir = fixtures::copy("kafka-4.4-killed");
    let changes = |run: crate::support::Run| {
        (
            run.of_type("change").len(),
            run.of_type("forecast")[0]["scanned_bytes"].clone(),
            run.summary(),
        )
    };
    let archive = fixtures::path("archives/kafka-4.4-killed.tar.gz");
    assert_eq!(
        changes(kfsck(&forecast("--format json"), archive)),
        changes(kfsck(&forecast("--format json"), dir.root()))
    );
}

#[test]
fn check_ends_with_the_forecast_only_if_a_start_would_do_harm() {
    let dir = fixtures::copy("damaged");
    let last_line = || kfsck("check", dir.root()).stdout.lines().last().unwrap().to_owned();
    assert!(last_line().starts_with("2 errors"));
    dir.remove("orders-0/223.index");
    assert!(
        last_line()
            .starts_with("starting the broker would lose 105 intact records: run `kfsck forecast")
    );
    dir.write("lost+found/file", "");
    assert!(last_line().starts_with("starting the broker would fail, and can lose 105"));
}
