//! The causes of a stuck group that lie outside the partitions it reads.

use kfsck_testdata::schemas::registry_log;
use kfsck_testdata::{Assignment, Batch, Log, LogDir, Record, damage};
use serde_json::json;

use super::{ORDER_SCHEMA, avro, json, json_but, log_of};
use crate::support::kfsck;

/// Each as "severity code".
fn alarms(line: &str, dir: &LogDir) -> Vec<String> {
    let findings = kfsck(&format!("{line} --format json"), dir.root()).alarms();
    findings
        .iter()
        .map(|it| format!("{} {}", it["severity"], it["code"]).replace('"', ""))
        .collect()
}

fn commits(offsets: std::ops::Range<i64>) -> Log {
    let commit = |offset| Batch::new([Record::commit("g", "t", offset, -1)]);
    offsets.map(commit).fold(Log::default(), Log::push)
}

#[test]
fn a_coordinator_that_cannot_load_is_found_in_any_copy() {
    let dir = LogDir::empty("cluster");
    for broker in ["b1", "b2"] {
        json_but(100, &[]).write(&dir.path(&format!("{broker}/t-0")));
        commits(0..9).roll().write(&dir.path(&format!("{broker}/__consumer_offsets-0")));
    }
    assert_eq!(kfsck("pills --group g", dir.root()).status, 0);
    let log = "b2/__consumer_offsets-0/0.log";
    let frames = damage::frames(&dir.read(log));
    dir.edit(log, |bytes| bytes[frames[3].clone()].fill(0xee));
    for line in ["pills --group g", "describe groups --group g"] {
        assert_eq!(alarms(line, &dir), ["error coordinator-load-fails"], "{line}");
    }
}

#[test]
fn commits_that_added_partitions_left_behind_are_exported() {
    // Of two partitions, the group hashes to the second.
    let dir = LogDir::stopped(&json_but(100, &[]));
    let assignment = Assignment::in_sync(1);
    let mut metadata = Vec::from(Record::topic(&assignment));
    metadata.extend(Record::topic_of_partitions("__consumer_offsets", 2));
    dir.write_metadata(".", &metadata, &[1]);
    commits(40..43).write(&dir.path("__consumer_offsets-0"));
    Log::default().write(&dir.path("__consumer_offsets-1"));
    assert_eq!(alarms("pills --group g", &dir), ["error commits-stranded"]);
    assert_eq!(alarms("describe groups", &dir), ["warning commits-stranded"]);
    kfsck(&format!("pills --group g --export {}", dir.path("../g.csv").display()), dir.root());
    assert_eq!(dir.read("../g.csv"), b"t,0,42\n");

    commits(7..8).write(&dir.path("__consumer_offsets-1"));
    assert_eq!(kfsck("pills --strict --group g", dir.root()).status, 0);
}

#[test]
fn a_registry_that_reused_an_id_or_lost_its_beginning_is_named() {
    let dir = LogDir::stopped(&log_of((0..100).map(avro))).with_commits(&[("g", 10)]);
    let registered = |subject: &str, id: i32, schema: &str| {
        let key = json!({ "keytype": "SCHEMA", "subject": subject, "version": 1 }).to_string();
        let value = json!({ "id": id, "schema": schema }).to_string();
        Batch::new([Record {
            key: Some(key.into()),
            value: Some(value.into()),
            ..Record::default()
        }])
    };
    let registry = registry_log(&[("AVRO", ORDER_SCHEMA)]);
    registry.push(registered("t-value", 1, r#""string""#)).write(&dir.path("_schemas-0"));
    assert_eq!(alarms("pills --group g", &dir), ["error schema-id-reused"]);

    dir.remove("_schemas-0");
    Log::starting_at(9).push(registered("u-value", 2, r#""int""#)).write(&dir.path("_schemas-0"));
    assert_eq!(
        alarms("pills --group g", &dir),
        ["warning pill-not-checked", "warning schemas-expired"]
    );
    dir.write_metadata(".", &Record::other_topic("_schemas"), &[1]);
    assert!(alarms("pills --group g", &dir).contains(&"error schemas-expired".to_owned()));
}

#[test]
fn lag_that_is_no_record_is_explained() {
    let batch = |producer| Batch::of_values((0..10).map(json)).in_transaction(producer);
    let log = json_but(100, &[]).push(batch(1)).push(Batch::marker(1, true));
    let log = log.push(batch(2)).push(Batch::marker(2, false));
    let dir = LogDir::stopped(&log).with_commits(&[("a", 109), ("b", 110), ("c", 121), ("d", 122)]);
    let leftovers = ["a", "b", "c", "d"].map(|group| {
        let run = kfsck(&format!("pills --format json --group {group}"), dir.root());
        run.of_type("group")[0]["leftover"].clone()
    });
    assert_eq!(leftovers, [json!(null), json!("aborted-records"), json!("markers"), json!(null)]);
    assert!(kfsck("pills --group c", dir.root()).stdout.contains("the group is not stuck"));
}

#[test]
fn many_groups_get_the_answers_that_each_gets_alone() {
    let offsets = (0..40).map(|number| (format!("g{number:02}"), number * 47));
    let groups = Vec::from_iter(offsets);
    let commits = Vec::from_iter(groups.iter().map(|(group, offset)| (group.as_str(), *offset)));
    let dir = LogDir::stopped(&json_but(2000, &[94, 95, 700, 701, 1880])).with_commits(&commits);
    let blockers = |flags: &str| {
        let run = kfsck(&format!("pills --poll-records 60 --format json {flags}"), dir.root());
        let lines = run.of_type("group").into_iter().filter(|it| it.get("blocker").is_some());
        let keys =
            ["group", "first_offset", "records_before", "resume_offset", "may_skip_readable"];
        Vec::from_iter(lines.map(|line| keys.map(|key| line[key].clone())))
    };
    let alone = groups.iter().flat_map(|(group, _)| blockers(&format!("--group {group}")));
    let together = blockers("");
    assert_eq!(together, Vec::from_iter(alone));
    assert_eq!(together.len(), 4);
}
