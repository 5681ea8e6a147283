//! `.deleted`, `-delete` and `-stray` data.

use kfsck_testdata::{Batch, Codec, Log, LogDir};
use serde_json::json;

use super::{names, recovered, split, undelete};
use crate::support::kfsck_in;

const GONE: &str = "t-0.00000000000000000000000000000000-delete";

#[test]
fn deleted_files_and_directories_come_back_and_every_reader_points_at_them() {
    let log =
        Log::default().push(Batch::sample(3).stored_as(1, Codec::Gzip)).fill(5).roll().fill(5);
    for name in [GONE, "t-0.00000000000000000000000000000000-stray"] {
        let dir = LogDir::cluster(std::slice::from_ref(&log));
        dir.rename("b1/t-0", &format!("b1/{name}"));
        let run = undelete(&dir, "b1");
        assert!(
            run.status == 0 && recovered(&dir) == [("t-0".into(), split(&log.bytes()))].into(),
            "{}",
            run.stdout
        );
        for line in ["search nothing b1", "dump b1", "check b1", "triage b1"] {
            let run = kfsck_in(&dir, line);
            assert!((run.stdout + &run.stderr).contains("kfsck undelete"), "{line}");
        }
    }
}

#[test]
fn only_segments_before_the_live_log_count_as_deleted() {
    let dir = LogDir::cluster(&[Log::sample()]);
    dir.copy_in(&dir.path("b1/t-0/200.log"), "b1/t-0/200.log.deleted");
    let run = undelete(&dir, "b1");
    assert!(
        run.status == 1
            && !dir.path("out").exists()
            && !kfsck_in(&dir, "check b1").stdout.contains("undelete")
    );

    dir.rename("b1/t-0/0.log", "b1/t-0/0.log.deleted");
    let found = undelete(&dir, "b1").of_type("recovered").remove(0);
    assert_eq!(
        json!([found["topic"], found["first_offset"], found["last_offset"]]),
        json!(["t", 0, 199])
    );
    assert_eq!(undelete(&dir, "b1 --topic other").status, 1);
}

#[test]
fn replicas_fill_one_anothers_gaps_and_two_incarnations_stay_apart() {
    let dir = LogDir::cluster(&[Log::sample(), Log::default().fill(33).roll().fill(27)]);
    dir.edit("b1/t-0/200.log", |log| log[4096..8192].fill(0));
    for node in ["b1", "b2"] {
        dir.rename(&format!("{node}/t-0"), &format!("{node}/{GONE}"));
    }
    let alone = undelete(&dir, "b1");
    assert_eq!(
        (alone.status, &alone.of_type("recovered")[0]["gaps"]),
        (1, &json!([{"first_offset": 230, "last_offset": 279}]))
    );
    assert_eq!(undelete(&dir, "b1 b2").status, 0);
    assert!(recovered(&dir)["t-0"] == split(&Log::sample().bytes()));

    let later = "b2/t-0.11111111111111111111111111111111-delete";
    Log::starting_at(600).fill(3).write(&dir.path(later));
    dir.write(
        &format!("{later}/partition.metadata"),
        "version: 0\ntopic_id: kfsckOtherTopicIdAAAAA",
    );
    undelete(&dir, "b1 b2");
    assert_eq!(names(&dir), ["t-0", "t.earlier-1-0"]);
}

#[test]
fn two_topics_with_the_same_batches_stay_two() {
    let dir = LogDir::cluster(&[Log::sample()]);
    dir.copy_in(&dir.path("b1/t-0"), &format!("b1/u{GONE}"));
    dir.write(
        &format!("b1/u{GONE}/partition.metadata"),
        "version: 0\ntopic_id: kfsckOtherTopicIdAAAAA",
    );
    dir.rename("b1/t-0", &format!("b1/{GONE}"));
    assert_eq!(
        (undelete(&dir, "b1").summary()["records"].clone(), names(&dir).len()),
        (json!(1200), 2)
    );
}

#[test]
fn nothing_is_written_in_a_dry_run_or_into_a_source() {
    let dir = LogDir::cluster(&[Log::sample()]);
    dir.rename("b1/t-0", &format!("b1/{GONE}"));
    let dry = kfsck_in(&dir, "undelete b1 --dry-run --output out");
    assert!(dry.status == 0 && dry.stdout.contains("600 records") && !dir.path("out").exists());
    for line in
        ["b1 --output b1/out", "b1 --output b1", "nothing --output out", "/dev/null --output out"]
    {
        assert_eq!(kfsck_in(&dir, &format!("undelete {line}")).status, 2, "{line}");
    }
}
