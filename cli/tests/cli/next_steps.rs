//! The step that is suggested in each state of a cluster, and what running it does.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use kfsck_testdata::{Assignment, Batch, Log, LogDir, Record, TransactionStatus, damage};
use serde_json::{Value, json};

use crate::support::{Run, kfsck_in, list, shell};

fn three_brokers(assignment: &Assignment) -> LogDir {
    let dir = LogDir::cluster(&[Log::sample(), Log::sample(), Log::sample()]);
    for node in ["b1", "b2", "b3"] {
        dir.write_metadata(node, &Record::topic(assignment), &[1, 2, 3]);
    }
    dir
}

fn wipe_a_page(dir: &LogDir, node: &str) {
    dir.edit(&format!("{node}/t-0/0.log"), |bytes| bytes[4096..8192].fill(0));
}

/// Changes a record and seals its batch again, so that only a comparison shows it.
fn alter(dir: &LogDir, node: &str) {
    dir.edit(&format!("{node}/t-0/0.log"), |bytes| {
        bytes[100] ^= 1;
        damage::reseal(bytes, 0);
    });
}

fn first_alarm(dir: &LogDir, line: &str) -> Value {
    kfsck_in(dir, &format!("{line} --format json")).alarms().remove(0)
}

fn steps(salvage: &Run) -> Vec<Value> {
    salvage.of_type("salvage").into_iter().filter(|line| line["kind"] == "step").collect()
}

/// Runs a suggested salvage and its closing steps, and returns the action of the last.
fn follow_salvage(dir: &LogDir, command: &Value) -> Value {
    let salvage = shell(dir, &json!(format!("{} --format json", command.as_str().unwrap())));
    assert_eq!(salvage.status, 0, "{}{}", salvage.stdout, salvage.stderr);
    for step in steps(&salvage).iter().filter(|step| step["action"] == "run") {
        assert_eq!(shell(dir, &step["command"]).status, 0, "{step}");
    }
    steps(&salvage).pop().unwrap()["action"].take()
}

#[test]
fn damage_is_repaired_from_the_peers_whoever_leads() {
    let stopped_last =
        Assignment { isr: vec![], elr: vec![1], leader: None, ..Assignment::in_sync(3) };
    let out_of_sync = Assignment { isr: vec![2, 3], leader: Some(2), ..Assignment::in_sync(3) };
    for assignment in [Assignment::in_sync(3), stopped_last, out_of_sync] {
        let dir = three_brokers(&assignment);
        wipe_a_page(&dir, "b1");
        let alarm = first_alarm(&dir, "check b1 b2 b3");
        assert_eq!(
            alarm["commands"],
            json!(["kfsck salvage b1 --from b2 --from b3 --output b1.repaired"])
        );
        assert_eq!(follow_salvage(&dir, &alarm["commands"][0]), "start");
        assert!(dir.read("b1/t-0/0.log") == dir.read("b2/t-0/0.log"));
        assert_eq!(kfsck_in(&dir, "check b1 b2 b3").status, 0);
    }
}

#[test]
fn a_peer_that_is_not_among_the_paths_is_named_by_its_broker() {
    let dir = three_brokers(&Assignment::in_sync(3));
    wipe_a_page(&dir, "b1");
    let alarm = first_alarm(&dir, "check b1");
    assert_eq!(alarm["step"], "salvage");
    assert!(alarm["advice"].as_str().unwrap().contains("broker 2 or 3"), "{alarm}");
    dir.remove("b2/t-0");
    let alarm = first_alarm(&dir, "check b1 b2");
    assert!(alarm["advice"].as_str().unwrap().contains("from broker 3 "), "{alarm}");
}

#[test]
fn a_copy_outside_a_log_dir_is_named_if_it_is_of_use() {
    let dir = LogDir::cluster(&[Log::sample()]);
    ["saved/t-0", "saved/other-0"].iter().for_each(|to| dir.copy_in(&dir.path("b1/t-0"), to));
    wipe_a_page(&dir, "b1");
    let alarm = first_alarm(&dir, "check b1 saved");
    assert_eq!(alarm["commands"][0], "kfsck salvage b1 --from saved/t-0 --output b1.repaired");
}

#[test]
fn a_log_dir_behind_a_link_is_repaired_where_it_lies() {
    let dir = three_brokers(&Assignment::in_sync(3));
    wipe_a_page(&dir, "b1");
    std::os::unix::fs::symlink("b1", dir.path("link")).unwrap();
    assert_eq!(follow_salvage(&dir, &first_alarm(&dir, "check link/ b2")["commands"][0]), "start");
    assert!(dir.path("link").is_symlink() && kfsck_in(&dir, "check b1").status == 0);
}

#[test]
fn replicas_that_are_all_damaged_repair_one_another() {
    let dir = three_brokers(&Assignment::in_sync(3));
    for (node, page) in [("b1", 1), ("b2", 2), ("b3", 3)] {
        dir.edit(&format!("{node}/t-0/0.log"), |bytes| bytes[4096 * page..][..4096].fill(0));
    }
    for alarm in kfsck_in(&dir, "check b1 b2 b3 --format json").alarms() {
        assert_eq!(follow_salvage(&dir, &alarm["commands"][0]), "start");
    }
    let whole = Log::default().fill(20).bytes();
    assert!(["b1", "b2", "b3"].iter().all(|node| dir.read(&format!("{node}/t-0/0.log")) == whole));
}

#[test]
fn a_replica_that_can_be_elected_is_never_moved_away() {
    let leaderless = Assignment { isr: vec![], leader: None, ..Assignment::in_sync(3) };
    for assignment in [
        Assignment::in_sync(3),
        Assignment { leader: Some(2), ..Assignment::in_sync(3) },
        Assignment { elr: vec![1], ..leaderless.clone() },
        Assignment { last_known_elr: vec![1], ..leaderless },
    ] {
        let dir = three_brokers(&assignment);
        alter(&dir, "b1");
        let alarm = first_alarm(&dir, "compare b1 b2 b3");
        assert_eq!(
            (&alarm["step"], &alarm["commands"]),
            (&json!("hand-over"), &json!(null)),
            "{alarm}"
        );
    }
}

#[test]
fn a_move_happens_only_while_another_broker_leads() {
    let dir =
        three_brokers(&Assignment { isr: vec![2, 3], leader: Some(2), ..Assignment::in_sync(3) });
    alter(&dir, "b1");
    let alarm = first_alarm(&dir, "compare b1 b2 b3");
    assert_eq!(alarm["step"], "refetch");
    for (leader, is_moved) in [("none", false), ("1", false), ("23", false), ("3", true)] {
        let row = format!("\tTopic: t\tPartition: 0\tLeader: {leader}\tReplicas: 1,2,3");
        dir.write("bin/kafka-topics.sh", format!("#!/bin/sh\necho '{row}'\n"));
        fs::set_permissions(dir.path("bin/kafka-topics.sh"), fs::Permissions::from_mode(0o755))
            .unwrap();
        assert_eq!(shell(&dir, &alarm["commands"][0]).status == 0, is_moved);
        assert_eq!(
            [dir.path("b1/t-0").exists(), dir.path("b1.aside/t-0").exists()],
            [!is_moved, is_moved]
        );
    }
}

#[test]
fn who_can_be_elected_is_described() {
    let assignment = Assignment {
        isr: vec![2],
        elr: vec![1],
        last_known_elr: vec![3],
        ..Assignment::in_sync(3)
    };
    let dir = three_brokers(&assignment);
    let row =
        kfsck_in(&dir, "describe topics b1 --format json").of_type("topic_partition").remove(0);
    assert_eq!(json!([row["isr"], row["elr"], row["last_known_elr"]]), json!([[2], [1], [3]]));
}

#[test]
fn a_voter_gives_up_its_files_only_if_the_quorum_can_do_without_it() {
    for (voters, step) in [(&[1, 2, 3][..], json!("refetch")), (&[1, 2], json!(null))] {
        let dir = three_brokers(&Assignment::in_sync(3));
        dir.write_metadata("b2", &Record::topic(&Assignment::in_sync(3)), voters);
        dir.write("b1/__cluster_metadata-0/quorum-state", "{");
        assert_eq!(first_alarm(&dir, "check b1 b2")["step"], step);
    }
}

#[test]
fn a_lost_metadata_log_is_refused_by_a_dry_run_as_by_the_real_one() {
    let dir = LogDir::cluster(&[Log::sample()]);
    dir.write_metadata("b1", &Record::topic(&Assignment::in_sync(1)), &[1]);
    dir.remove("b1/__cluster_metadata-0/0.log");
    for flags in ["--dry-run", "--output new", "--output new --accept-loss"] {
        let salvage = kfsck_in(&dir, &format!("salvage b1 {flags} --format json"));
        let refusal = salvage.of_type("salvage").into_iter().find(|line| line["kind"] == "refused");
        // Nobody could give a sole voter its metadata back.
        assert_eq!((salvage.status, &refusal.unwrap()["step"]), (2, &json!(null)));
    }
}

#[test]
fn a_topic_id_comes_from_the_metadata_log_in_another_directory_of_the_node() {
    let dir = LogDir::cluster(&[Log::sample()]);
    dir.write("meta/meta.properties", dir.read("b1/meta.properties"));
    dir.write_metadata("meta", &Record::topic(&Assignment::in_sync(1)), &[1]);
    let right = dir.read("b1/t-0/partition.metadata");
    dir.edit("b1/t-0/partition.metadata", |bytes| bytes[25] ^= 1);

    let blind = kfsck_in(&dir, "salvage b1 --output blind --format json");
    assert_eq!(blind.summary()["safe_to_start"], false);
    assert_eq!(steps(&blind).pop().unwrap()["action"], "decide");
    assert!(!kfsck_in(&dir, "salvage b1 --dry-run").stdout.contains("nothing is lost"));

    assert_eq!(follow_salvage(&dir, &json!("kfsck salvage b1 --from meta --output new")), "start");
    assert_eq!(dir.read("b1/t-0/partition.metadata"), right);
}

#[test]
fn a_partition_that_is_gone_is_taken_whole_from_a_peer() {
    let dir = three_brokers(&Assignment::in_sync(3));
    dir.remove("b1/t-0");
    assert_eq!(follow_salvage(&dir, &first_alarm(&dir, "check b1 b2 b3")["commands"][0]), "start");
    assert_eq!(kfsck_in(&dir, "compare b1 b2 b3 --strict").status, 0);
    assert!(dir.read("b1/t-0/400.log") == dir.read("b2/t-0/400.log"));
}

#[test]
fn the_clean_marker_stays_while_its_removal_would_cut_another_partition() {
    let dir = three_brokers(&Assignment::in_sync(3));
    dir.copy_in(&dir.path("b1/t-0"), "b1/other-0");
    dir.edit("b1/other-0/0.log", |bytes| bytes[4096..8192].fill(0));
    dir.edit("b1/t-0/400.log", |bytes| bytes[5000] ^= 1);
    dir.remove("b1/__cluster_metadata-0");

    let salvage =
        kfsck_in(&dir, "salvage b1 --topic other --accept-loss --output new --format json");
    assert!(salvage.alarms().iter().any(|alarm| alarm["topic"] == "t"), "{}", salvage.stdout);
    let steps = steps(&salvage);
    assert!(steps.iter().all(|step| !step["command"].to_string().contains("cleanshutdown")));
    assert!(steps.iter().all(|step| step["action"] != "start"));
}

#[test]
fn only_committed_records_are_saved_from_a_truncation() {
    let shared = Log::default().fill(2);
    let [aborted, committed] = [7, 8].map(|producer| Batch::sample(10).in_transaction(producer));
    let old = shared.clone().push(aborted).push(Batch::marker(7, false));
    let old = old.push(committed).push(Batch::marker(8, true));
    let dir = LogDir::cluster(&[old, shared.elect(1).fill(1)]);

    let assignment =
        Assignment { isr: vec![2], leader: Some(2), leader_epoch: 1, ..Assignment::in_sync(2) };
    for node in ["b1", "b2"] {
        dir.write_metadata(node, &Record::topic(&assignment), &[1, 2]);
    }

    let alarm = first_alarm(&dir, &format!("forecast b1 b2 --at {}", Log::time_at(0)));
    assert_eq!(alarm["step"], "save-records");
    assert_eq!(shell(&dir, &alarm["commands"][0]).status, 0);
    let saved = Run {
        stdout: fs::read_to_string(dir.path("t-0.offsets-20-41.jsonl")).unwrap(),
        ..shell(&dir, &json!("true"))
    };
    let offsets =
        Vec::from_iter(saved.of_type("record").iter().map(|it| it["offset"].as_i64().unwrap()));
    assert_eq!(offsets, Vec::from_iter(31..=40));
}

/// Producer 7 has a transaction at 0-9 that the coordinator has ended, as `log` should show at 20.
fn with_a_decision(log: Log, is_commit: bool) -> LogDir {
    use TransactionStatus::*;
    let ended =
        if is_commit { [PrepareCommit, CompleteCommit] } else { [PrepareAbort, CompleteAbort] };
    let mut coordinator = Log::default();
    for (status, offset) in [Empty, Ongoing].into_iter().chain(ended).zip([-2, -1, 19, 21]) {
        let time = Log::time_at(offset);
        coordinator =
            coordinator.push(Batch::new([Record::transaction(7, status, time)]).timed(time));
    }
    let dir = LogDir::cluster(&[log]);
    coordinator.write(&dir.path("b1/__transaction_state-0"));
    dir
}

fn begun() -> Log {
    Log::default().push(Batch::sample(10).in_transaction(7)).fill(1)
}

#[test]
fn a_lost_marker_is_written_as_the_coordinator_decided() {
    for is_commit in [true, false] {
        let dir = with_a_decision(begun().push(Batch::marker(7, is_commit)).fill(1), is_commit);
        let _ = fs::remove_file(dir.path("b1/t-0/0.txnindex"));
        dir.edit("b1/t-0/0.log", |bytes| {
            let marker = damage::frames(bytes).swap_remove(2);
            bytes[marker][40..].fill(0x55);
        });
        let salvage = kfsck_in(&dir, "salvage b1 --output new --format json");
        assert_eq!(
            (salvage.status, &salvage.summary()["in_doubt"]),
            (0, &json!(0)),
            "{}",
            salvage.stdout
        );
        let served = kfsck_in(&dir, "dump new/t-0 --isolation read-committed --format json");
        assert_eq!(served.of_type("record").len(), if is_commit { 30 } else { 20 });
    }
}

#[test]
fn a_transaction_that_the_coordinator_committed_is_never_aborted() {
    let a_day_later = Batch::sample(1).timed(Log::time_at(86_400));
    for is_commit in [true, false] {
        let dir = with_a_decision(begun().push(a_day_later.clone()), is_commit);
        let alarm = first_alarm(&dir, "check b1");
        assert_eq!(alarm["code"], "hanging-transaction");
        let aborts = alarm["step"] == "abort-transaction" && list(&alarm["commands"]).len() == 2;
        assert_eq!(aborts, !is_commit, "{alarm}");
        let described = kfsck_in(&dir, "describe transactions b1").stdout;
        assert_eq!(described.contains("--start-offset"), !is_commit, "{described}");
    }
}
