//! Which groups are stuck, and how to move them.

use kfsck_testdata::{Batch, Log, LogDir, damage};

use super::{found, json, json_but, log_of};
use crate::support::kfsck;

/// A broker with `log`, in which each of these groups has committed an offset.
fn with_groups(log: &Log, commits: &[(&str, i64)]) -> LogDir {
    LogDir::stopped(log).with_commits(commits)
}

/// Each as "group blocker first-offset resume-offset".
fn blocked(flags: &str, dir: &LogDir) -> Vec<String> {
    let lines = kfsck(&format!("pills --format json {flags}"), dir.root()).of_type("group");
    let brief = |line: &serde_json::Value| {
        let fields = ["group", "blocker", "first_offset", "resume_offset"];
        fields.map(|key| line[key].to_string().replace('"', "")).join(" ")
    };
    lines.iter().map(brief).collect()
}

#[test]
fn a_group_at_or_within_a_poll_of_a_pill_is_listed_with_those_ahead() {
    let commits = [("at", 600), ("done", 1500), ("far", 100), ("near", 101), ("past", 1401)];
    let dir = with_groups(&json_but(1500, &[600, 601, 1400]), &commits);
    assert_eq!(blocked("", &dir), ["at pill 600 602", "near pill 600 602"]);
    assert_eq!(blocked("--poll-records 10", &dir), ["at pill 600 602"]);
    let text = kfsck("pills", dir.root()).stdout;
    for part in [
        "stuck[pill]: group at: t-0 at offset 600, lag 900",
        "1 pill still ahead, at 1400",
        "skips the 499 records",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
}

#[test]
fn one_group_is_judged_by_its_next_poll_alone() {
    let dir = with_groups(&json_but(5000, &[600, 4000]), &[("at", 600), ("fine", 700)]);
    assert_eq!(found("--group at", &dir), ["pill-malformed-json 600-600 601"]);
    let fine = kfsck("pills --group fine", dir.root());
    assert_eq!(fine.status, 0);
    assert!(fine.stdout.contains("look at the client or the network"), "{}", fine.stdout);
    let summary = kfsck("pills --group fine --format json", dir.root()).summary();
    assert!(summary["records"].as_u64() < Some(600));

    let unknown = kfsck("pills --group nobody --format json", dir.root());
    assert_eq!((unknown.status, unknown.stdout.as_str()), (2, ""));
    dir.remove("t-0");
    assert_eq!(kfsck("pills --group at", dir.root()).status, 3);
}

#[test]
fn transactions_gaps_and_offsets_out_of_range_are_explained() {
    let batch = || Batch::of_values((0..10).map(json));
    let log = (Log::starting_at(100).push(batch()).skip(10).push(batch().in_transaction(1)))
        .push(Batch::marker(1, true))
        .push(batch().in_transaction(2));
    let commits = [("above", 900), ("below", 7), ("gap", 115), ("open", 131), ("uncommitted", 135)];
    let dir = with_groups(&log, &commits);
    assert_eq!(
        blocked("--poll-records 5", &dir),
        [
            "above out-of-range 900 141",
            "below out-of-range 7 100",
            "gap compaction-gap 115 120",
            "open open-transaction 131 null",
        ]
    );
}

#[test]
fn framing_damage_also_holds_a_group_just_past_it() {
    let dir = with_groups(&json_but(500, &[]), &[("clear", 200), ("past", 35)]);
    let frames = damage::frames(&dir.read("t-0/0.log"));
    dir.edit("t-0/0.log", |bytes| bytes[frames[1].start..frames[2].end].fill(0));
    let indexed = u32::from_be_bytes(dir.read("t-0/0.index")[..4].try_into().unwrap());
    assert_eq!(blocked("", &dir), [format!("past damage 10 {indexed}")]);
}

#[test]
fn a_group_at_a_damaged_last_batch_has_not_caught_up() {
    let dir = with_groups(&json_but(100, &[]), &[("done", 100), ("last", 90)]);
    dir.edit("t-0/0.log", |bytes| *bytes.iter_mut().nth_back(5).unwrap() ^= 1);
    assert_eq!(blocked("", &dir), ["last damage 90 100"]);
}

#[test]
fn a_habit_of_the_topic_counts_only_for_a_group_right_at_it() {
    let values = (0..1000).map(|at| if at % 50 == 7 { b"plain".into() } else { json(at) });
    let dir = with_groups(&log_of(values), &[("at", 57), ("before", 56)]);
    assert_eq!(blocked("", &dir), ["at pill 57 58"]);
    assert_eq!(kfsck("pills --group at", dir.root()).status, 0);
}

#[test]
fn the_export_moves_each_group_past_its_blocker_and_replaces_no_file() {
    let dir = with_groups(&json_but(200, &[50]), &[("a b", 50), ("c", 50)]);
    let export = |flags: &str, name: &str| {
        kfsck(&format!("pills {flags} --export {}", dir.path(name).display()), dir.root())
    };
    let all = export("", "../all.csv");
    assert_eq!(dir.read("../all.csv"), b"\"a b\",t,0,51\nc,t,0,51\n");
    assert!(
        all.stdout.contains("--group 'a b' --group c --reset-offsets --from-file "),
        "{}",
        all.stdout
    );
    assert!(all.stdout.contains("all.csv --dry-run\n"));

    assert_eq!(export("--group c", "../one.csv").status, 1);
    assert_eq!(dir.read("../one.csv"), b"t,0,51\n");
    assert_eq!(export("", "../one.csv").status, 2);
    assert_eq!(dir.read("../one.csv"), b"t,0,51\n");
}
