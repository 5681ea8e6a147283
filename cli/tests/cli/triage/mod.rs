//! `kfsck triage`: the verdict, and what following the plan does.

mod scene;

mod first_segments;
mod fleet;
mod page;
mod random;

use kfsck_testdata::{Assignment, Batch, Log, LogDir, Record, damage, fixtures, shared::Shared};
use serde_json::json;

use self::scene::*;
use crate::support::{kfsck, kfsck_in};

#[test]
fn with_nothing_wrong_the_answer_is_three_lines() {
    let run = kfsck_in(&cluster(), "triage b1 b2 b3");
    assert_eq!((run.status, run.stdout.lines().count()), (0, 3), "{}", run.stdout);
    assert!(run.stdout.starts_with("Safe to start: nothing is wrong"));
    assert_eq!(kfsck_in(&cluster(), "triage b1 b2 b3 --quiet").stdout, "");
    for name in fixtures::HEALTHY {
        let line = format!("triage --at {}", fixtures::WRITTEN_AT);
        let run = kfsck(&line, fixtures::copy(name).root());
        assert_eq!((run.status, run.stdout.lines().count()), (0, 3), "{name}: {}", run.stdout);
    }
}

#[test]
fn a_partition_that_is_damaged_differently_on_each_node_is_made_whole_on_all() {
    let dir = cluster();
    for (node, base) in [("b1", 0), ("b2", 200), ("b3", 400)] {
        wipe_a_page(&dir, &format!("{node}/t-0/{base}.log"));
        dir.copy_in(&dir.path(&format!("{node}/meta.properties")), &format!("{node}/notes.txt"));
    }
    let run = triage(&dir, ALL);
    assert_eq!((run.status, safety(&run)), (1, json!("after-repair")));
    assert_eq!(
        consequences(&run),
        ["recoverable 30-79", "recoverable 230-279", "recoverable 430-479"]
    );
    assert_eq!(run.stdout, triage(&dir, "b1 b2 b3 --threads 1").stdout);
    follow(&dir, &run, 0);
    assert_cured(&dir);
    // Only the partition was copied, and the old one is kept.
    assert_eq!(std::fs::read_dir(dir.path("b1.before-patch")).unwrap().count(), 1);
    assert_eq!(dir.read("b1.before-patch/t-0/0.log")[4096..8192], [0; 4096]);
    // What the repair leaves beside the log dirs is no node.
    assert_eq!(codes(&triage(&dir, ".")), [""; 0]);
}

#[test]
fn one_cause_is_one_finding_whoever_sees_it() {
    let last_in_sync = Assignment { isr: vec![3], leader: None, ..Assignment::in_sync(3) };
    let dir = cluster_of([Log::sample(), Log::sample(), Log::sample()], &last_in_sync, &[]);
    dir.remove("b3/t-0");
    let run = triage(&dir, ALL);
    assert_eq!(codes(&run), ["partition-directory-missing"]);
    let finding = &run.of_type("finding")[0];
    assert!(finding["remarks"].to_string().contains("can lead with an empty log"), "{finding}");
    assert_eq!(finding["advice"], "Follow the plan: see step 1.");
    follow(&dir, &run, 0);
    assert_cured(&dir);
}

#[test]
fn blockers_go_with_the_checkpoints_rewritten() {
    let dir = cluster();
    dir.write("b1/lost+found/file", "");
    dir.write("b2/t-0/._00000000000000000000.log", "fork");
    dir.write("b3/log-start-offset-checkpoint", "0\n2\nt 0 7\n");
    dir.edit("b3/__cluster_metadata-0/0.log", |log| log[70..90].fill(0));
    let run = triage(&dir, ALL);
    assert_eq!(safety(&run), "after-repair");
    follow(&dir, &run, 0);
    assert_eq!(codes(&triage(&dir, ALL)), [""; 0]);
    assert_eq!(dir.read("b3/log-start-offset-checkpoint"), b"0\n1\nt 0 7\n");
    assert_eq!(dir.read("b2.aside/t-0/._00000000000000000000.log"), b"fork");
}

#[test]
fn a_leader_that_lost_its_unflushed_end_gets_it_back() {
    let dir = cluster();
    dir.remove("b1");
    dir.copy_in(LogDir::killed(&Log::sample()).root(), "b1");
    dir.copy_in(&dir.path("b2/__cluster_metadata-0"), "b1/__cluster_metadata-0");
    dir.edit("b1/t-0/400.log", |log| log.truncate(damage::frames(log)[15].start));
    let run = triage(&dir, ALL);
    assert_eq!(consequences(&run), ["recoverable 550-599"]);
    follow(&dir, &run, 0);
    assert_cured(&dir);
}

#[test]
fn a_lagging_replica_is_left_alone_unless_an_unclean_election_can_choose_it() {
    let logs = || [Log::default().fill(9), Log::default().fill(9), Log::default().fill(5)];
    let lagging = Assignment { isr: vec![1, 2], ..Assignment::in_sync(3) };
    assert_eq!(outline(&triage(&cluster_of(logs(), &lagging, &[]), ALL)), ["start [1,2,3]"]);

    let unclean = [Record::config("t", "unclean.leader.election.enable", "true")];
    let dir = cluster_of(logs(), &lagging, &unclean);
    follow(&dir, &triage(&dir, ALL), 0);
    assert_cured(&dir);
}

#[test]
fn a_replica_that_differs_under_valid_checksums_is_replaced() {
    let dir = cluster();
    dir.edit("b1/t-0/0.log", |bytes| {
        bytes[100] ^= 1;
        damage::reseal(bytes, 0);
    });
    let run = triage(&dir, ALL);
    assert_eq!(codes(&run), ["content-differs"]);
    follow(&dir, &run, 0);
    assert_cured(&dir);
}

#[test]
fn a_loss_is_a_decision_and_depends_on_who_is_at_hand() {
    let dir = cluster();
    ALL.split(' ').for_each(|node| wipe_a_page(&dir, &format!("{node}/t-0/0.log")));
    assert_eq!(consequences(&triage(&dir, "b1 b2")), ["not-at-hand 30-79"]);
    let run = triage(&dir, ALL);
    assert_eq!((codes(&run).len(), consequences(&run)), (1, vec!["lost 30-79".into()]));
    assert_eq!(outline(&run), ["decide [1]", "decide [2]", "decide [3]", "start [1,2,3]"]);
    follow(&dir, &run, 1);
    let left = kfsck_in(&dir, "dump b2/t-0 --format json").of_type("record").len();
    assert_eq!((left, dir.path("b2/.kafka_cleanshutdown").exists()), (550, false));
}

#[test]
fn what_one_node_can_mend_is_not_lost_on_another() {
    // A bit of the base offset, of the leader epoch and of a record.
    for (byte, needs) in [(6, "after-repair"), (14, "after-repair"), (99, "after-decision")] {
        let dir = cluster();
        ["b1", "b3"].iter().for_each(|node| dir.remove_segment(&format!("{node}/t-0/200")));
        dir.edit("b2/t-0/200.log", |log| {
            let start = damage::frames(log)[7].start;
            log[start + byte] ^= 0x10;
        });
        let run = triage(&dir, ALL);
        assert!(consequences(&run).iter().all(|it| it.starts_with("recoverable")), "byte {byte}");
        assert_eq!(safety(&run), needs, "byte {byte}");
        follow(&dir, &run, 1);
        assert_cured(&dir);
    }
}

#[test]
fn a_node_that_has_lost_its_first_segment_is_not_started_without_a_decision() {
    let dir = cluster();
    dir.remove_segment("b1/t-0/0");
    let run = triage(&dir, "b1");
    assert_eq!(
        (safety(&run), consequences(&run)),
        (json!("after-decision"), vec!["not-at-hand 0-199".into()])
    );
    follow(&dir, &run, 1);
    assert_eq!(codes(&triage(&dir, "b1")), [""; 0]);
}

#[test]
fn a_lost_first_segment_comes_back_from_the_batch_that_holds_the_log_start() {
    let dir = cluster();
    for node in ALL.split(' ') {
        dir.write(&format!("{node}/log-start-offset-checkpoint"), "0\n1\nt 0 125\n");
    }
    dir.remove_segment("b1/t-0/0");
    let run = triage(&dir, ALL);
    assert_eq!(consequences(&run), ["recoverable 120-199"]);
    follow(&dir, &run, 0);
    assert_cured(&dir);
    assert_eq!(dir.read("b1/log-start-offset-checkpoint"), b"0\n1\nt 0 125\n");
}

#[test]
fn a_late_start_that_retention_or_tiering_explains_is_no_fault() {
    let dir = cluster();
    dir.remove_segment("b1/t-0/0");
    assert_eq!(
        kfsck_in(&dir, "compare b1 b2 --topic t --format json").of_type("partition")[0]["verdict"],
        "damaged"
    );
    dir.write("b1/t-0/leader-epoch-checkpoint", "0\n1\n0 200\n");
    assert_eq!(codes(&triage(&dir, ALL)), [""; 0]);

    let tiered = [Record::config("t", "remote.storage.enable", "true")];
    let dir = cluster_of([(); 3].map(|()| Log::sample()), &Assignment::in_sync(3), &tiered);
    dir.remove_segment("b1/t-0/0");
    assert!(kfsck_in(&dir, "compare b1 b2 b3 --format json").alarms().is_empty());
}

#[test]
fn a_replica_is_not_replaced_by_one_that_may_have_a_hole() {
    let dir = cluster();
    dir.write("b1/t-0/200.log", "");
    dir.remove_segment("b2/t-0/200");
    let with_a_gap = Log::default().fill(20).roll().fill(5).skip(10).fill(14).roll().fill(20);
    with_a_gap.write(&dir.path("b3/t-0"));
    let run = triage(&dir, ALL);
    assert_eq!(outline(&run), ["decide [1]", "decide [2]", "decide [3]", "start [1,2,3]"]);
    follow(&dir, &run, 1);
    assert_eq!(kfsck_in(&dir, "dump b2/t-0 --format json").of_type("record").len(), 590);
}

fn forked() -> LogDir {
    let common = Log::default().fill(40);
    let newer = common.clone().elect(1).push(Batch::of_values(["new"; 25]));
    let assignment =
        Assignment { isr: vec![2, 3], leader: Some(2), leader_epoch: 1, ..Assignment::in_sync(3) };
    cluster_of([common.fill(6), newer.clone(), newer], &assignment, &[])
}

#[test]
fn at_a_fork_the_records_are_saved_before_the_decision() {
    for (option, end) in [(0, 425), (1, 460)] {
        let dir = forked();
        let run = triage(&dir, ALL);
        assert_eq!(
            (safety(&run), codes(&run)),
            (json!("after-decision"), vec![json!("unclean-election")])
        );
        assert_eq!(outline(&run), ["run [1]", "decide [1]", "start [1,2,3]"]);
        follow(&dir, &run, option);
        let saved = String::from_utf8(dir.read("t-0.offsets-400-459.jsonl")).unwrap();
        assert_eq!(saved.matches(r#""type":"record""#).count(), 60);
        assert_eq!(kfsck_in(&dir, "dump b3/t-0 --format json").of_type("record").len(), end);
        assert_eq!(dir.path("t-0.offsets-400-424.jsonl").exists(), option == 1);
    }
}

#[test]
fn a_voter_without_its_metadata_starts_last_if_the_others_are_a_majority() {
    let dir = cluster();
    dir.remove("b2/__cluster_metadata-0");
    assert_eq!(outline(&triage(&dir, ALL)), ["start [1,3]", "start [2]"]);
    dir.write("b3/__cluster_metadata-0/quorum-state", "?");
    assert_eq!(safety(&triage(&dir, ALL)), "after-decision");
    dir.copy_in(&dir.path("b1/__cluster_metadata-0"), "b2/__cluster_metadata-0");
    assert_eq!(outline(&triage(&dir, ALL)), ["start [1,2]", "run [3]", "start [3]"]);
}

#[test]
fn what_no_step_covers_is_never_passed_over() {
    let dir = cluster();
    dir.write(
        "b2/meta.properties",
        dir.read("b2/meta.properties")
            .iter()
            .map(|it| if *it == b'1' { b'x' } else { *it })
            .collect::<Vec<_>>(),
    );
    let run = triage(&dir, ALL);
    assert!(
        run.status != 0 && outline(&run).iter().any(|step| step.starts_with("decide")),
        "{}",
        run.stdout
    );

    let old = cluster_of(
        [Log::sample(), Log::sample(), Log::sample()],
        &Assignment::in_sync(3),
        &[Record::config("t", "retention.ms", "1")],
    );
    let run = triage(&old, ALL);
    assert_eq!(
        (codes(&run), outline(&run)[0].as_str()),
        (vec![json!("retention-deletes")], "decide [1,2,3]")
    );

    let part = triage(&cluster(), "b1/t-0");
    assert_eq!((part.status, safety(&part)), (3, json!("unknown")));
}

#[test]
fn a_backup_is_a_copy_and_another_cluster_is_refused() {
    let dir = cluster();
    dir.copy_in(&dir.path("b1"), "backup");
    ALL.split(' ').for_each(|node| wipe_a_page(&dir, &format!("{node}/t-0/0.log")));
    wipe_a_page(&dir, "backup/t-0/200.log");
    let run = triage(&dir, "b1 b2 b3 backup");
    assert_eq!(run.of_type("verdict")[0]["copies"], json!(["backup"]));
    follow(&dir, &run, 0);
    assert_cured(&dir);

    dir.copy_in(&fixtures::path("healthy"), "other");
    let run = kfsck_in(&dir, "triage b1 other");
    assert!(run.status == 2 && run.stderr.contains("another cluster"), "{}", run.stderr);
}

#[test]
fn hundreds_of_faults_fit_two_screens() {
    let dir = cluster();
    let log = Log::default().fill(2);
    for (node, number) in ALL.split(' ').flat_map(|node| (0..300).map(move |number| (node, number)))
    {
        dir.write(
            &format!("{node}/meta.properties"),
            format!("version=0\nbroker.id={}\n", &node[1..]),
        );
        log.write(&dir.path(&format!("{node}/many-{number}")));
        if node[1..] == (1 + number % 3).to_string() {
            dir.edit(&format!("{node}/many-{number}/0.log"), |bytes| bytes[200] ^= 1);
        }
    }
    let run = kfsck_in(&dir, &format!("triage b1 b2 b3 --at {}", Log::time_at(0)));
    let rows: usize = run.stdout.lines().map(|line| 1 + line.len() / 120).sum();
    assert!(run.stdout.contains("300 times") && rows < 100, "{rows} rows: {}", run.stdout);
}

#[test]
fn the_shared_clusters_get_plans_that_leave_only_what_no_repair_mends() {
    let Some(shared) = Shared::find("the triage of the clusters") else { return };
    let line = format!(". --at {}", fixtures::WRITTEN_AT);
    for (name, left) in [("killed", 0), ("unbootable", 0), ("jbod", 0), ("diverged", 3)] {
        let dir = shared.unpack(&format!("clusters/{name}"));
        let run = triage(&dir, &line);
        follow(&dir, &run, 0);
        let again = triage(&dir, &line);
        assert_eq!(again.summary()["errors"], left, "{name}: {}", again.stdout);
        assert!(again.of_type("step").iter().all(|step| step["stage"] != "repair"), "{name}");
    }
}
