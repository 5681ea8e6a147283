//! The values of flags, as people type them.

use crate::support::{command, kfsck, run};

const HEALTHY: &str = "testdata/healthy";

#[test]
fn a_printed_time_selects_its_record() {
    let first = kfsck("dump --topic orders --partition 0 --limit 1 --format json", HEALTHY);
    let record = &first.of_type("record")[0];
    let seconds = (record["timestamp"].as_i64().unwrap() / 1000).to_string();
    let report = kfsck("check", "testdata/damaged").stdout;
    assert!(report.contains("(2026-12-25 07:10:00 UTC)"), "{report}");
    for (time, topic) in [("2026-12-25 07:10:00 UTC", "payments"), (&seconds, "orders")] {
        let flags = ["dump", "--format=json", "--topic", topic, "--since", time, "--until", time];
        assert!(!run(command().args(flags).arg(HEALTHY)).of_type("record").is_empty(), "{time}");
    }
}

#[test]
fn topics_and_partitions_come_in_lists_and_ranges() {
    let checked = |flags| kfsck(&format!("check --format json {flags}"), HEALTHY);
    assert_eq!(checked("--topic orders,payments").summary()["partitions"], 3);
    let ranged = checked("--topic orders --partition 1-3,7");
    assert_eq!(ranged.summary()["partitions"], 1);
    assert_eq!(ranged.lines()[0]["partitions"], serde_json::json!([1, 2, 3, 7]));
}

#[test]
fn a_topic_that_matches_nothing_shows_the_nearest_names() {
    for (typed, nearest) in [("odrers", "orders"), ("Pay", "payments")] {
        let refused = kfsck(&format!("check --topic {typed}"), HEALTHY);
        assert_eq!(refused.status, 2);
        let hint = format!("The nearest names are {nearest},");
        assert!(refused.stderr.contains(&hint), "{}", refused.stderr);
    }
}

#[test]
fn a_mistyped_topic_in_a_list_is_named() {
    let run = kfsck("check --topic orders,paymnts", HEALTHY);
    let hint = "no topic under these paths is named paymnts. The nearest names are payments,";
    assert!(run.status == 0 && run.stderr.contains(hint), "{}", run.stderr);
    assert_eq!(kfsck("check --topic orders,payments", HEALTHY).stderr, "");
}
