//! Metadata and coordinators' logs that a node cannot use.

use kfsck_testdata::{Assignment, Batch, Log, LogDir, Record, fixtures};
use serde_json::json;

use super::scene::*;
use crate::support::kfsck_in;

fn real(fixture: &str) -> LogDir {
    let dir = LogDir::empty("node");
    dir.copy_in(fixtures::copy(fixture).root(), "b1");
    dir
}

#[test]
fn a_controller_with_another_history_disowns_the_brokers_topics() {
    let dir = LogDir::cluster(&[Log::sample()]);
    let topic = Record::topic(&Assignment::in_sync(1));
    dir.write_metadata("b1", &topic, &[9]);
    dir.write("c9/meta.properties", "version=1\nnode.id=9\ncluster.id=kfsckTestClusterAAAAAA\n");
    dir.write_metadata("c9", &topic, &[9]);
    assert_eq!(alarms(&forecast(&dir, "b1 c9")), [""; 0]);

    dir.remove("c9/__cluster_metadata-0");
    dir.write_metadata("c9", &[Record::metadata_version(33), Record::metadata_version(33)], &[9]);
    let run = forecast(&dir, "b1 c9");
    assert_says(&finding(&run, "metadata-history-differs"), "lacks topic t");
    assert_eq!(of_dirs(&run, "partitions")[0][0]["stray"], true);
}

#[test]
fn a_record_that_cites_another_broker_epoch_cannot_be_replayed() {
    assert_eq!(alarms(&forecast(&broker(KAFKA_4_4, &[Record::fence(1, 1)]), "b1")), [""; 0]);
    let run = forecast(&broker(KAFKA_4_4, &[Record::fence(1, 24)]), "b1");
    assert_says(&finding(&run, "start-aborts"), "cites epoch 24");
}

#[test]
fn an_empty_or_zeroed_bootstrap_checkpoint_aborts() {
    let spoilers: [fn(&mut Vec<u8>); 2] = [Vec::clear, |bytes| bytes.fill(0)];
    for spoil in spoilers {
        let dir = real("healthy");
        dir.edit("b1/bootstrap.checkpoint", spoil);
        assert_eq!(of_dirs(&forecast(&dir, "b1"), "start"), [json!("abort")]);
    }
}

#[test]
fn a_snapshot_that_ends_inside_a_batch_is_a_warning() {
    let dir = real("kafka-4.4");
    let log = dir.read("b1/__cluster_metadata-0/0.log");
    let mut batches = kfsck::Scan::new(&log).filter_map(|entry| entry.intact_batch());
    let is_long =
        |it: &kfsck::Batch<'_>| it.base_offset() >= Some(158) && it.record_count() > Some(1);
    let inside = batches.find(is_long).unwrap().last_offset();
    let name = |end| format!("b1/__cluster_metadata-0/{end:020}-0000000002.checkpoint");
    dir.rename(&name(158), &name(inside));
    let run = kfsck_in(&dir, "check b1 --format json");
    assert_eq!(finding(&run, "kraft-snapshot-misaligned")["severity"], "warning");
}

#[test]
fn a_restored_log_with_later_epochs_than_the_metadata_is_a_warning() {
    let dir = broker(KAFKA_4_4, &[]);
    dir.remove("b1/t-0");
    Log::default().fill(30).elect(6).fill(30).write(&dir.path("b1/t-0"));
    let run = kfsck_in(&dir, "check b1 --format json");
    assert_eq!(alarms(&run), ["warning leader-epoch-ahead"]);
    assert_eq!(run.alarms()[0]["first_offset"], 300);
}

#[test]
fn a_coordinator_that_cannot_load_loses_its_groups_or_transactions() {
    for (topic, loser) in [("__consumer_offsets", "billing"), ("__transaction_state", "till-1")] {
        let dir = real("healthy");
        dir.edit(&format!("b1/{topic}-0/0.log"), |log| log[61..100].fill(0xff));
        let told = finding(&forecast(&dir, "b1"), "coordinator-load-fails");
        assert_eq!(told["severity"], "error");
        assert_says(&told, loser);
    }
}

#[test]
fn a_flood_of_producers_that_wrote_once_is_named() {
    let dir = broker(KAFKA_4_4, &[]);
    dir.remove("b1/t-0");
    let log = (0..1200).fold(Log::default(), |log, id| log.push(Batch::sample(1).by(id, 0)));
    log.write(&dir.path("b1/t-0"));
    let told = finding(&forecast(&dir, "b1"), "many-producers");
    assert_eq!(told["topic"], "t");
    assert_says(&told, "1200 producers, each used once");
}

#[test]
fn a_sole_voter_applies_the_retention_that_its_cut_metadata_log_leaves() {
    let dir = LogDir::stopped(&Log::sample());
    dir.write_metadata(".", &Record::topic(&Assignment::in_sync(1)), &[1]);
    dir.configure("t", "segment.ms", "1000");
    dir.configure("t", "retention.ms", "-1");
    let expires = || {
        alarms(&forecast_after(&dir, 0, 30 * DAY, "."))
            .contains(&"warning retention-deletes".into())
    };
    assert!(!expires());
    dir.edit("__cluster_metadata-0/0.log", |log| {
        let middle = kfsck_testdata::damage::frames(log).swap_remove(1);
        log[middle.end - 3] ^= 1;
    });
    assert!(expires());
}

#[test]
fn a_controller_cannot_write_below_an_offset_that_it_has_replayed() {
    let dir = LogDir::stopped(&Log::sample());
    dir.write_metadata(".", &Record::topic(&Assignment::in_sync(1)), &[1]);
    (0..2).for_each(|_| dir.configure("t", "segment.ms", "1000"));
    dir.edit("__cluster_metadata-0/0.log", |log| {
        let middle = kfsck_testdata::damage::frames(log).swap_remove(1);
        log[middle.start + 6] ^= 0x40;
    });
    assert_says(&finding(&forecast(&dir, "."), "start-aborts"), "the log ends at 3");
}

#[test]
fn a_log_behind_its_snapshot_goes_with_its_producer_snapshots() {
    let dir = real("kafka-4.4");
    let name = |end, epoch| format!("b1/__cluster_metadata-0/{end:020}-{epoch:010}.checkpoint");
    dir.rename(&name(158, 2), &name(9000, 99));
    let run = forecast(&dir, "b1");
    let files = std::fs::read_dir(dir.path("b1/__cluster_metadata-0")).unwrap();
    let mut names = Vec::from_iter(files.map(|file| file.unwrap().file_name()));
    names.retain(|name| name.to_string_lossy().ends_with(".snapshot"));
    assert!(!names.is_empty());
    for name in names {
        let path = format!("b1/__cluster_metadata-0/{}", name.display());
        assert!(deletes(&run, &path), "{path}");
    }
}
