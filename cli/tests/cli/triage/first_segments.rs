//! A replica whose first segments were removed, and the healthy states that look like one.

use std::ops::Range;

use kfsck_testdata::{Assignment, Batch, Log, LogDir, Record};
use serde_json::json;

use super::scene::*;
use crate::support::kfsck_in;

/// Three replicas with segments at 0, 20 and 40, and an empty one at 60.
fn cluster(config: &[Record]) -> LogDir {
    let log = Log::default().fill(2).roll().fill(2).roll().fill(2).roll();
    let dir = cluster_of([&log; 3].map(Log::clone), &Assignment::in_sync(3), config);
    ["b1", "b2", "b3"].iter().for_each(|node| set_first_row(&dir, node, 0));
    dir
}

fn set_first_row(dir: &LogDir, node: &str, offset: i64) {
    dir.write(&format!("{node}/t-0/leader-epoch-checkpoint"), format!("0\n1\n0 {offset}\n"));
}

fn remove(dir: &LogDir, node: &str, bases: &[i64]) {
    bases.iter().for_each(|base| dir.remove_segment(&format!("{node}/t-0/{base}")));
}

fn missing(dir: &LogDir, line: &str) -> Vec<String> {
    let alarms = kfsck_in(dir, &format!("{line} --format json")).alarms();
    let word = |it: &serde_json::Value| format!("{}-{}", it["first_offset"], it["last_offset"]);
    alarms.iter().map(word).collect()
}

#[test]
fn first_segments_that_no_broker_deleted_are_brought_back() {
    let keyed =
        |key: i32| Batch::new([Record { key: Some(format!("{key}").into()), ..Record::default() }]);
    let put = |log: Log, keys: Range<i32>| keys.fold(log, |log, key| log.push(keyed(key)));
    let end = |log: Log| put(put(log.roll(), 0..5).roll(), 10..12);
    let (whole, cleaned) =
        (end(put(Log::default(), 0..10)), end(put(Log::default().skip(5), 5..10)));
    let emptied = end(Log::default().skip(10));
    let compact = [Record::config("t", "cleanup.policy", "compact")];
    for (logs, config) in [
        ([&whole; 3], &[][..]),
        ([&whole, &cleaned, &cleaned], &compact),
        ([&cleaned, &cleaned, &whole], &compact),
        ([&emptied; 3], &compact),
    ] {
        let dir = cluster_of(logs.map(Log::clone), &Assignment::in_sync(3), config);
        dir.remove_segment("b1/t-0/0");
        dir.write("b1/t-0/leader-epoch-checkpoint", "0\n1\n0 0\n");
        let run = triage(&dir, ALL);
        assert_eq!(
            (safety(&run), codes(&run)),
            (json!("after-repair"), vec![json!("segment-missing")]),
            "{}",
            run.stdout
        );
        follow(&dir, &run, 0);
        let records = |node| {
            kfsck_in(&dir, &format!("dump {node}/t-0 --format json")).of_type("record").len()
        };
        assert_eq!(records("b1"), records("b2"));
        assert_eq!(codes(&triage(&dir, ALL)), [""; 0]);
    }
}

#[test]
fn a_log_of_which_only_an_empty_segment_is_left_is_filled() {
    let dir = cluster(&[]);
    remove(&dir, "b1", &[0, 20, 40]);
    follow(&dir, &triage(&dir, ALL), 0);
    assert_eq!(kfsck_in(&dir, "dump b1/t-0 --format json").of_type("record").len(), 60);
}

#[test]
fn what_a_copy_lacks_too_is_a_loss_unless_a_broker_deleted_it_there() {
    for (first_row, status) in [(0, 2), (20, 0)] {
        let dir = cluster(&[]);
        remove(&dir, "b1", &[0, 20]);
        remove(&dir, "b2", &[0]);
        set_first_row(&dir, "b2", first_row);
        let run = kfsck_in(&dir, "salvage b1 --from b2 --output out");
        assert_eq!(run.status, status, "{}", run.stdout);
    }
}

#[test]
fn a_deleted_file_explains_only_a_deletion_that_is_under_way() {
    let dir = cluster(&[]);
    dir.rename("b1/t-0/0.log", "b1/t-0/0.log.deleted");
    ["index", "timeindex"].iter().for_each(|ending| dir.remove(&format!("b1/t-0/0.{ending}")));
    assert_eq!(missing(&dir, "check b1"), [""; 0]);
    kfsck_in(&dir, "salvage b1 --output out");
    assert_eq!(missing(&dir, "check out"), [""; 0]);

    set_first_row(&dir, "b1", 20);
    remove(&dir, "b1", &[20]);
    assert_eq!(missing(&dir, "check b1"), ["20-39"]);
}

#[test]
fn a_topic_whose_tiering_was_turned_off_has_lost_nothing() {
    let dir = cluster(&[Record::config("t", "remote.log.delete.on.disable", "true")]);
    remove(&dir, "b1", &[0]);
    assert_eq!(missing(&dir, "check b1"), [""; 0]);
}

#[test]
fn archives_and_manifests_tell_of_the_loss_once_and_hold_the_start_back() {
    let dir = cluster(&[]);
    remove(&dir, "b1", &[0]);
    for node in ["b1", "b2", "b3"] {
        kfsck_in(&dir, &format!("manifest {node} --output {node}.manifest"));
        let mut tar = std::process::Command::new("tar");
        tar.current_dir(dir.root()).args(["-cf", &format!("{node}.tar"), node]).status().unwrap();
    }
    for ending in ["manifest", "tar"] {
        let run = triage(&dir, &format!("b1.{ending} b2.{ending} b3.{ending}"));
        assert_eq!(codes(&run), ["segment-missing"], "{ending}");
        assert_ne!(safety(&run), "safe", "{ending}");
    }
}
