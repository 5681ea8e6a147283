//! Which release is forecast, and where releases differ.

use kfsck_testdata::{Log, LogDir, Record};
use serde_json::json;

use super::scene::*;
use crate::support::kfsck_in;

const OTHER_ID: &str = "version: 0\ntopic_id: kfsckOtherTopicIdAAAAA";

fn zookeeper_broker() -> LogDir {
    let dir = LogDir::cluster(&[Log::sample()]);
    dir.write("b1/meta.properties", "version=0\nbroker.id=1\ncluster.id=kfsckTestClusterAAAAAA\n");
    dir.write("b1/.kafka_cleanshutdown", "");
    dir
}

#[test]
fn the_release_is_the_one_that_last_ran_unless_another_is_named() {
    let told = |dir: &LogDir, line| {
        let run = forecast(dir, line);
        json!([of_dirs(&run, "kafka")[0], of_dirs(&run, "kafka_source")[0]])
    };
    assert_eq!(told(&broker(KAFKA_3_6, &[]), "b1"), json!(["3.6", "registered"]));
    assert_eq!(told(&broker(KAFKA_3_6, &[]), "b1 --kafka 3.9.2"), json!(["3.9.2", "named"]));
    assert_eq!(told(&zookeeper_broker(), "b1"), json!(["2.8", "assumed"]));
}

#[test]
fn a_newer_release_is_forecast_as_the_newest_and_an_unknown_one_is_refused() {
    for (level, line) in [(KAFKA_4_4 + 5, "b1"), (KAFKA_4_4, "b1 --kafka 5.1")] {
        let run = forecast(&broker(level, &[]), line);
        assert_eq!((run.status, of_dirs(&run, "kafka")), (0, vec![json!("4.4")]));
        finding(&run, "release-newer");
    }
    let run = kfsck_in(&broker(KAFKA_4_4, &[]), "forecast b1 --kafka 3.1");
    assert!(run.status == 2 && run.stderr.contains("3.3 to 3.9"), "{}", run.stderr);
}

#[test]
fn an_upgrade_to_4_0_needs_kraft_at_level_7() {
    let start = |dir: &LogDir, line| of_dirs(&forecast(dir, line), "start").remove(0);
    let at_level = |level| broker(KAFKA_3_9, &[Record::metadata_version(level)]);
    assert_eq!(start(&at_level(6), "b1"), "ok");
    assert_eq!(start(&at_level(6), "b1 --kafka 4.0"), "abort");
    assert_eq!(start(&at_level(7), "b1 --kafka 4.0"), "ok");
    assert_eq!(start(&at_level(KAFKA_3_9), "b1 --kafka 3.6"), "abort");
    assert_eq!(start(&zookeeper_broker(), "b1 --kafka 3.9"), "ok");
    assert_eq!(start(&zookeeper_broker(), "b1 --kafka 4.0"), "abort");
}

#[test]
fn a_stray_partition_is_deleted_up_to_3_6() {
    for (level, fate) in [(KAFKA_3_6, "delete the partition"), (KAFKA_3_9, "aside")] {
        let dir = broker(level, &[]);
        dir.write("b1/t-0/partition.metadata", OTHER_ID);
        let run = forecast(&dir, "b1");
        assert_says(&finding(&run, "partition-stray"), fate);
        assert_eq!(of_dirs(&run, "partitions")[0][0]["deleted"] == true, level == KAFKA_3_6);
    }
}

#[test]
fn a_partition_without_an_id_is_adopted_up_to_3_6() {
    let dir = broker(KAFKA_3_6, &[]);
    dir.remove("b1/t-0/partition.metadata");
    let told = |release| alarms(&forecast(&dir, &format!("b1 --kafka {release}")));
    assert_eq!(told("3.6"), [""; 0]);
    assert_eq!(told("3.7.0"), ["error start-aborts"]);
    assert_eq!(told("3.7.1"), ["error partition-stray"]);
}

#[test]
fn a_migrated_broker_runs_kraft_whatever_its_meta_properties_say() {
    for (is_migrating, expected) in [(true, vec![]), (false, vec!["error partition-stray"])] {
        let dir = broker(KAFKA_3_9, &[Record::broker(1, KAFKA_3_9, is_migrating)]);
        dir.write("b1/meta.properties", zookeeper_broker().read("b1/meta.properties"));
        dir.remove("b1/t-0/partition.metadata");
        assert_eq!(alarms(&forecast(&dir, "b1")), expected);
    }
}

#[test]
fn a_malformed_meta_properties_takes_a_second_disk_offline_from_3_7_on() {
    let dir = broker(KAFKA_4_4, &[]);
    dir.write("d2/meta.properties", "version=x");
    dir.rename("b1/t-0", "d2/t-0");
    let starts = |line| json!(of_dirs(&forecast(&dir, line), "start"));
    assert_eq!(starts("b1 d2"), json!(["ok", "offline"]));
    assert_eq!(starts("b1 d2 --kafka 3.6"), json!(["abort", "abort"]));
}

#[test]
fn kafka_2_8_recovers_a_swap_file_and_the_segment_under_it() {
    let dir = zookeeper_broker();
    let sound = dir.read("b1/t-0/200.log");
    dir.write("b1/t-0/200.log.swap", &sound);
    dir.edit("b1/t-0/200.log", |log| log[5000] ^= 1);
    assert_eq!(alarms(&forecast(&dir, "b1")), [""; 0]);

    dir.write("b1/t-0/200.log.swap", dir.read("b1/t-0/200.log"));
    assert_eq!(of_dirs(&forecast(&dir, "b1"), "partitions")[0][0]["removed_offsets"][0][1], 399);
    assert_eq!(of_dirs(&forecast(&dir, "b1 --kafka 3.9"), "partitions")[0][0]["intact_records"], 0);
}

#[test]
fn kafka_2_8_runs_retention_by_time_before_that_by_size() {
    let dir = zookeeper_broker();
    dir.edit("b1/t-0/200.timeindex", |index| index.extend([0; 120]));
    let all_but_the_first = dir.read("b1/t-0/200.log").len() + dir.read("b1/t-0/400.log").len();
    dir.write("b1.properties", format!("log.dirs=b1\nlog.retention.bytes={all_but_the_first}"));
    let removed = |release| {
        let run = forecast(&dir, &format!("--config b1.properties --kafka {release}"));
        of_dirs(&run, "partitions")[0][0]["removed_offsets"].clone()
    };
    assert_eq!([removed("2.8"), removed("3.3")], [json!([[0, 199]]), json!([[0, 399]])]);
}

#[test]
fn a_quorum_state_that_is_no_json_is_forgotten_up_to_3_7() {
    for (level, start) in [(KAFKA_3_6, "ok"), (KAFKA_3_9, "abort")] {
        let dir = broker(level, &[]);
        dir.write("b1/__cluster_metadata-0/quorum-state", "????");
        assert_eq!(of_dirs(&forecast(&dir, "b1"), "start"), [json!(start)]);
    }
}
