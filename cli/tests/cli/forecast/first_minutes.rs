//! What a broker deletes soon after a start that went well.

use kfsck_testdata::{Log, LogDir, Record};
use serde_json::{Value, json};

use super::scene::*;

/// What retention takes `later` after the time of offset 250, which is in the second segment.
fn expired(dir: &LogDir, later: i64, line: &str) -> Value {
    let run = forecast_after(dir, 250, later, line);
    of_dirs(&run, "partitions")[0][0]["removed_offsets"].clone()
}

#[test]
fn routine_expiry_is_a_note_and_most_of_a_partition_a_warning() {
    let dir = broker(KAFKA_4_4, &[]);
    let routine = finding(&forecast_after(&dir, 250, 7 * DAY, "b1"), "retention-deletes");
    assert_eq!(routine["severity"], "note");
    assert_says(&routine, "200 of its 600 records, offsets 0-199");
    assert_says(&routine, "assumed");
    assert_says(&routine, "log.retention.ms=-1");

    let run = forecast_after(&dir, 0, 30 * DAY, "b1");
    assert_eq!((run.status, alarms(&run)), (0, vec!["warning retention-deletes".into()]));
    assert_says(&run.alarms()[0], "all its 600 records");
}

#[test]
fn the_strongest_of_kafkas_synonyms_counts() {
    let one_hour = |dir: &LogDir, lines| {
        configure(dir, lines);
        expired(dir, 3_600_000, "--config b1.properties") == json!([[0, 199]])
    };
    let dir = broker(KAFKA_4_4, &[]);
    assert!(one_hour(&dir, "log.retention.hours=1"));
    assert!(one_hour(&dir, "log.retention.minutes=60\nlog.retention.hours=0"));
    assert!(one_hour(&dir, "log.retention.ms=3600000\nlog.retention.minutes=-1"));
    assert!(!one_hour(&dir, "log.retention.hours=1\nlog.cleanup.policy=compact"));

    let dir = broker(KAFKA_4_4, &[Record::config("t", "retention.ms", "3600000")]);
    assert!(one_hour(&dir, "log.retention.ms=-1"));
    let run = forecast_after(&dir, 250, 3_600_000, "b1");
    assert_says(&finding(&run, "retention-deletes"), "--topic=t --add-config retention.ms=-1");
}

#[test]
fn retention_by_size_leaves_at_least_the_limit() {
    let last_two = ["200", "400"].map(|base| format!("b1/t-0/{base}.log"));
    let dir = broker(KAFKA_4_4, &[]);
    let size: usize = last_two.iter().map(|file| dir.read(file).len()).sum();
    for (limit, gone) in [(size, json!([[0, 199]])), (size + 1, Value::Null)] {
        let dir = broker(KAFKA_4_4, &[Record::config("t", "retention.bytes", &limit.to_string())]);
        assert_eq!(expired(&dir, 0, "b1"), gone);
    }
}

#[test]
fn deleted_records_are_counted_while_they_can_be_saved() {
    let dir = broker(KAFKA_4_4, &[]);
    let told = || finding(&forecast(&dir, "b1"), "start-removes-deleted");
    for (base, severity, count) in [(0, "note", 200), (200, "warning", 400)] {
        dir.rename(&format!("b1/t-0/{base}.log"), &format!("b1/t-0/{base}.log.deleted"));
        assert_eq!(told()["severity"], severity);
        assert_says(&told(), &format!("{count} deleted records"));
    }

    let dir = broker(KAFKA_4_4, &[]);
    let gone = "b1/old-0.dd3281040fff4715b75ebaf4dae71305-delete";
    dir.copy_in(&dir.path("b1/t-0"), gone);
    assert_eq!(alarms(&forecast(&dir, "b1")), [""; 0], "it is what a move leaves");
    dir.write(
        &format!("{gone}/partition.metadata"),
        "version: 0\ntopic_id: kfsckOtherTopicIdAAAAA",
    );
    assert_eq!(alarms(&forecast(&dir, "b1")), ["warning start-removes-deleted"]);
}

#[test]
fn commits_expire_unless_the_file_keeps_them() {
    let dir = LogDir::empty("node");
    dir.copy_in(&kfsck_testdata::fixtures::path("healthy"), "b1");
    let later = |days| kfsck_testdata::fixtures::WRITTEN_AT + days * DAY - Log::time_at(0);
    let told = |days, lines: &str| {
        configure(&dir, &format!("log.retention.ms=-1\n{lines}"));
        forecast_after(&dir, 0, later(days), "--config b1.properties")
    };
    assert_eq!(alarms(&told(6, "")), [""; 0]);
    assert_eq!(alarms(&told(8, "")), ["warning commits-expire"]);
    assert_says(&told(8, "").alarms()[0], "billing");
    assert_eq!(alarms(&told(8, "offsets.retention.minutes=20000")), [""; 0]);
}

#[test]
fn a_segment_that_recovery_cuts_is_as_old_as_what_is_left_of_it() {
    let dir = broker(KAFKA_4_4, &[]);
    dir.remove("b1/.kafka_cleanshutdown");
    dir.write("b1/recovery-point-offset-checkpoint", "0\n1\nt 0 200\n");
    dir.edit("b1/t-0/200.log", |log| log[2100] ^= 1);
    let run = forecast_after(&dir, 390, 7 * DAY, "b1");
    assert!(deletes(&run, "b1/t-0/00000000000000000200.log"), "{}", run.stdout);
}

#[test]
fn a_partition_that_is_not_served_does_not_expire() {
    let dir = broker(KAFKA_4_4, &[]);
    dir.rename("b1/t-0", "b1/other-0");
    let run = forecast_after(&dir, 0, 30 * DAY, "b1");
    finding(&run, "start-impaired");
    assert!(!run.stdout.contains("retention-deletes"), "{}", run.stdout);
}
