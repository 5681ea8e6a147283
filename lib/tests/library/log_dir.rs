//! `check` on what lies outside a partition: identity, placement, owners, and why a disk stays full.

use kfsck::{Code, Finding};
use kfsck_testdata::{Batch, Log, LogDir, Record, damage, fixtures};

use crate::support::{assert_alarms, assert_quiet, edit_batch, findings};

const YEAR_2500: i64 = 16_725_225_600_000;

fn only(dir: &LogDir, code: Code) -> Finding {
    let mut found = findings(dir.root()).into_iter().filter(|finding| finding.code() == code);
    found.next().filter(|_| found.next().is_none()).expect("one finding with this code")
}

fn replace(dir: &LogDir, file: &str, old: &str, new: &str) {
    let text = String::from_utf8(dir.read(file)).unwrap();
    assert!(text.contains(old));
    dir.write(file, text.replace(old, new));
}

/// A real broker's log dir, in which `log` stands in for the partition `clicks-0`.
fn with_metadata(log: &Log) -> LogDir {
    let dir = fixtures::copy("kafka-4.4");
    let id = dir.read("clicks-0/partition.metadata");
    dir.remove("clicks-0");
    log.write(&dir.path("clicks-0"));
    dir.write("clicks-0/partition.metadata", id);
    dir.write("recovery-point-offset-checkpoint", "");
    dir.write("replication-offset-checkpoint", "");
    dir
}

#[test]
fn a_node_id_is_held_against_the_registration_of_its_directory() {
    let dir = fixtures::copy("kafka-4.4");
    replace(&dir, "meta.properties", "node.id=1", "node.id=2");
    assert_alarms(&dir, &["error meta-properties-mismatch"]);
    dir.remove("meta.properties");
    assert_alarms(&dir, &["error meta-properties-missing"]);
}

#[test]
fn disks_of_one_broker_must_agree_and_its_backups_need_not_differ() {
    let dir = LogDir::empty("host");
    dir.copy_in(fixtures::copy("kafka-4.4").root(), "a");
    dir.copy_in(&dir.path("a"), "backup");
    assert_quiet(&dir);
    dir.remove("backup");

    dir.write("b/meta.properties", dir.read("a/meta.properties"));
    assert_alarms(&dir, &["error meta-properties-mismatch"]);
    replace(&dir, "b/meta.properties", "cluster.id=", "cluster.id=x");
    assert!(only(&dir, Code::META_PROPERTIES_MISMATCH).detail().unwrap().contains("cluster.id=x"));
    replace(&dir, "b/meta.properties", "directory.id=", "#");
    assert_alarms(&dir, &["warning meta-properties-mismatch"]);

    dir.rename("b/meta.properties", "b/cleaner-offset-checkpoint.tmp");
    dir.copy_in(&dir.path("a/clicks-0"), "b/clicks-0");
    assert_alarms(&dir, &["error meta-properties-missing"]);
}

#[test]
fn a_partition_that_the_metadata_does_not_know_fails_unless_it_is_empty() {
    let dir = fixtures::copy("kafka-4.4");
    Log::default().write(&dir.path("empty-0"));
    assert_quiet(&dir);
    Log::sample().write(&dir.path("restored-0"));
    assert_alarms(&dir, &["error partition-stray"]);
    dir.remove("restored-0");
    dir.copy_in(&dir.path("orders-1"), "orders-7");
    assert_alarms(&dir, &["error partition-stray"]);
}

#[test]
fn a_topic_that_was_deleted_while_the_broker_was_down_is_no_alarm() {
    let (dir, newer) = (LogDir::empty("cluster"), fixtures::copy("kafka-4.4"));
    dir.copy_in(newer.root(), "broker");
    let id = kfsck::PartitionMetadata::parse(&newer.read("clicks-0/partition.metadata")).unwrap();
    newer.append_metadata(&[[&[1, 9, 0][..], &id.topic_id().to_bytes(), &[0]].concat()]);
    dir.write("controller/meta.properties", newer.read("meta.properties"));
    replace(&dir, "controller/meta.properties", "directory.id=", "#");
    replace(&dir, "controller/meta.properties", "node.id=1", "node.id=9");
    dir.copy_in(&newer.path("__cluster_metadata-0"), "controller/__cluster_metadata-0");
    assert_quiet(&dir);
    assert_eq!(only(&dir, Code::PARTITION_STRAY).topic(), Some("clicks"));
}

#[test]
fn a_gap_is_a_warning_unless_the_topic_may_be_compacted() {
    let log = Log::default().fill(3).skip(20).fill(3);
    assert_quiet(&LogDir::stopped(&log));
    let dir = with_metadata(&log);
    assert_alarms(&dir, &["warning offsets-missing 30-49"]);
    dir.configure("clicks", "cleanup.policy", "compact,delete");
    assert_quiet(&dir);
}

#[test]
fn the_record_that_pins_retention_is_named_with_the_bytes_behind_it() {
    let mut odd = Batch::sample(10).timed(1_790_000_300_000);
    odd.records[4] = Record { timestamp_delta: YEAR_2500, ..odd.records[4].clone() };
    let dir = with_metadata(&Log::default().fill(2).roll().push(odd).fill(1).roll().fill(2));
    dir.configure("clicks", "retention.ms", "-1");
    assert_quiet(&dir);
    dir.configure("clicks", "retention.ms", "604800000");
    assert_alarms(&dir, &["warning retention-pinned 24-24"]);
    let held = dir.read("clicks-0/20.log").len() + dir.read("clicks-0/40.log").len();
    assert_eq!(only(&dir, Code::RETENTION_PINNED).held_bytes(), Some(held as u64));
}

#[test]
fn a_batch_that_stops_the_cleaner_says_how_much_stays_dirty() {
    let dir = LogDir::stopped(&Log::sample());
    edit_batch(&dir, "t-0/200.log", 3, |batch| {
        batch[61] = 0x7f;
        damage::reseal(batch, 0);
    });
    assert_eq!(only(&dir, Code::BATCH_UNDECODABLE).held_bytes(), None);
    dir.checkpoint("cleaner", 200);
    let held = dir.read("t-0/200.log").len() as u64;
    assert_eq!(only(&dir, Code::BATCH_UNDECODABLE).held_bytes(), Some(held));
}

#[test]
fn an_old_open_transaction_holds_the_cleaner_up() {
    let open = Log::default().fill(2).roll().push(Batch::sample(5).in_transaction(7));
    let dir = LogDir::stopped(&open.clone().fill(2).roll().fill(1));
    dir.checkpoint("cleaner", 20);
    assert_quiet(&dir);
    let held = dir.read("t-0/20.log").len() as u64;
    assert_eq!(only(&dir, Code::OPEN_TRANSACTION).held_bytes(), Some(held));

    let dir = LogDir::stopped(&open.roll().push(Batch::sample(1).timed(1_790_100_000_000)));
    assert_quiet(&dir);
    dir.checkpoint("cleaner", 20);
    assert_alarms(&dir, &["warning cleaner-blocked"]);
}

#[test]
fn a_padded_time_index_is_an_error_once_retention_would_act_on_it() {
    let dir = with_metadata(&Log::default().fill(20));
    dir.resize("clicks-0/0.timeindex", 1200);
    assert_alarms(&dir, &["warning timeindex-padded"]);
    dir.configure("clicks", "retention.ms", "1500000000000");
    assert_alarms(&dir, &["error start-removes-offsets 0-199", "warning timeindex-padded"]);
}

#[test]
fn a_swap_that_has_yet_to_rename_its_indexes_is_no_alarm() {
    let log = Log::default().push(Batch::sample(3).in_transaction(7)).push(Batch::marker(7, false));
    let dir = LogDir::stopped(&log.fill(10).roll().fill(1));
    for index in ["txnindex", "timeindex", "index"] {
        dir.rename(&format!("t-0/0.{index}"), &format!("t-0/0.{index}.swap"));
        assert_quiet(&dir);
    }
}

/// An archive carries owners that a test could not give to files.
#[cfg(feature = "archive")]
#[test]
fn files_of_another_user_are_one_warning() {
    let (dir, folder) = (LogDir::stopped(&Log::sample()), LogDir::empty("archives"));
    let mut archive = tar::Builder::new(Vec::new());
    for directory in ["", "t-0"] {
        let files =
            std::fs::read_dir(dir.path(directory)).unwrap().map(|file| file.unwrap().path());
        for file in files.filter(|file| file.is_file()) {
            let (bytes, mut header) = (std::fs::read(&file).unwrap(), tar::Header::new_gnu());
            let is_roots =
                file.ends_with("meta.properties") || file.extension() == Some("index".as_ref());
            header.set_uid(if is_roots { 0 } else { 1001 });
            header.set_size(bytes.len() as u64);
            archive
                .append_data(&mut header, file.strip_prefix(dir.root()).unwrap(), &bytes[..])
                .unwrap();
        }
    }
    folder.write("logs.tar", archive.into_inner().unwrap());
    let found = findings(&folder.path("logs.tar"));
    assert_eq!(crate::support::alarms_in(&found), ["warning file-owner-differs"]);
    assert_eq!(found[0].related_paths().len(), 2);
}

#[test]
fn many_strays_are_an_alarm_only_among_users_topics() {
    for (topic, alarms) in [("__consumer_offsets", 0), ("orders", 1)] {
        let dir = LogDir::stopped(&Log::default().fill(1));
        for number in 0..2 {
            let stray = format!("{topic}-{number}.{}-stray", "a".repeat(32));
            dir.copy_in(&dir.path("t-0"), &stray);
        }
        assert_alarms(&dir, &["warning partition-stray"][..alarms]);
    }
}
