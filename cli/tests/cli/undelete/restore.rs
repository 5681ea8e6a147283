//! `salvage --for-cluster`.

use kfsck_testdata::{Assignment, Batch, Log, LogDir, Record};
use serde_json::{Value, json};

use super::batches_in;
use crate::support::{Run, kfsck_in, shell};

const FIT: &str = "salvage old --for-cluster b1 --for-cluster b2 --output fitted --format json";

/// It ends in a transaction of producer 8 that is open.
fn old_log() -> Log {
    let aborted = Log::starting_at(100).elect(3).fill(2).push(Batch::sample(5).in_transaction(7));
    aborted
        .roll()
        .elect(9)
        .push(Batch::marker(7, false))
        .fill(2)
        .push(Batch::sample(5).in_transaction(8))
}

/// Two stopped brokers that have `replica` as `t-0`, and a backup in `old`.
fn scene(replica: &Log, more: &[Record]) -> LogDir {
    let dir = LogDir::cluster(&[replica.clone(), replica.clone()]);
    let records = [&Record::topic(&Assignment::in_sync(2))[..], more].concat();
    ["b1", "b2"].iter().for_each(|node| dir.write_metadata(node, &records, &[1, 2]));
    old_log().write(&dir.path("old/t-0"));
    dir.write("old/t-0/partition.metadata", "version: 0\ntopic_id: kfsckOtherTopicIdAAAAA");
    dir
}

fn of_kind(run: &Run, kind: &str) -> Vec<Value> {
    run.of_type("salvage").into_iter().filter(|it| it["kind"] == kind).collect()
}

fn committed(dir: &LogDir, path: &str) -> Vec<Value> {
    let dump = kfsck_in(dir, &format!("dump {path} --isolation read-committed --format json"));
    dump.of_type("record")
        .iter()
        .map(|it| json!([it["offset"], it["timestamp"], it["key"], it["value"]]))
        .collect()
}

#[test]
fn the_steps_give_every_replica_the_records_and_nothing_to_trip_on() {
    let dir = scene(&Log::default(), &[Record::config("t", "retention.ms", "-1")]);
    let run = kfsck_in(&dir, FIT);
    let steps = of_kind(&run, "step");
    let actions = Vec::from_iter(steps.iter().map(|it| it["action"].as_str().unwrap()));
    assert_eq!(
        actions,
        ["stop", "run", "run", "run", "run", "start"],
        "{}{}",
        run.stdout,
        run.stderr
    );
    assert_eq!(of_kind(&run, "in-doubt")[0]["producer_id"], 8);
    steps[1..5].iter().for_each(|step| assert_eq!(shell(&dir, &step["command"]).status, 0));

    for replica in ["b1/t-0", "b2/t-0"] {
        assert!(
            committed(&dir, replica).len() == 40
                && committed(&dir, replica) == committed(&dir, "old")
        );
        let batches = batches_in(&dir.path(replica));
        assert!(
            batches.len() == 8
                && batches.iter().all(|it| it[12..16] == [0; 4] && matches!(it[43], 0x40 | 0xff))
        );
        assert_eq!(dir.read(&format!("{replica}/leader-epoch-checkpoint")), b"0\n1\n0 100\n");
        assert_eq!(dir.read(&format!("{replica}/152.snapshot")).len(), 10);
    }
    for command in ["check", "forecast", "compare"] {
        let run = kfsck_in(&dir, &format!("{command} b1 b2"));
        assert_eq!(run.status, 0, "{}", run.stdout);
    }
    // A second run of a step must not replace what is there now.
    assert_ne!(shell(&dir, &steps[3]["command"]).status, 0);
}

#[test]
fn a_target_with_records_or_without_the_topic_is_refused() {
    let dir = scene(&Log::default().fill(1), &[]);
    let run = kfsck_in(&dir, FIT);
    assert!(
        run.status == 2 && run.stdout.contains("holds records") && !dir.path("fitted").exists()
    );

    let run = kfsck_in(&dir, &format!("{FIT} --as-topic u"));
    let create = r#"kafka-topics.sh --bootstrap-server "$BOOTSTRAP" --create --topic=u --partitions 1 --replication-factor 1 --config 'retention.ms=-1'"#;
    assert_eq!((run.status, &of_kind(&run, "refused")[0]["command"]), (2, &json!(create)));

    let dir = scene(&Log::starting_at(500), &[]);
    dir.write("b2/log-start-offset-checkpoint", "0\n1\nt 0 500\n");
    assert!(kfsck_in(&dir, FIT).stdout.contains("would delete all below"));
    assert!(
        kfsck_in(&dir, "salvage old --for-cluster b1/t-0/../../old --dry-run")
            .stderr
            .contains("no metadata log")
    );
}

#[test]
fn retention_is_lifted_first_and_no_offset_is_used_twice() {
    let dir = scene(&Log::starting_at(500), &[Record::config("t", "retention.ms", "1")]);
    let run = kfsck_in(&dir, FIT);
    assert!(
        of_kind(&run, "caution")[0]["message"].as_str().unwrap().contains("retention"),
        "{}",
        run.stdout
    );
    assert!(of_kind(&run, "step")[1]["command"].as_str().unwrap().contains("retention.ms=-1"));
    assert!(dir.path("fitted/t-0/500.log").exists());
}

#[test]
fn a_stray_directory_is_adopted_under_another_name_with_a_step_for_the_broker_not_at_hand() {
    let dir = scene(&Log::default(), &[Record::config("t", "retention.ms", "-1")]);
    dir.rename("old/t-0", "b1/before-0.00000000000000000000000000000000-stray");
    let run =
        kfsck_in(&dir, "salvage b1 --for-cluster b1 --as-topic t --output fitted --format json");
    assert_eq!(committed(&dir, "fitted/t-0").len(), 40, "{}{}", run.stdout, run.stderr);
    for step in of_kind(&run, "step").iter().filter(|it| it["action"] == "decide") {
        let command = step["message"].as_str().unwrap().split('`').nth(1).unwrap();
        assert_eq!(shell(&dir, &json!(format!("LOG_DIR=b2; {command}"))).status, 0, "{command}");
    }
    assert_eq!(committed(&dir, "b2/t-0").len(), 40);
}
