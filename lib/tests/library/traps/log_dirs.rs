use kfsck_testdata::{Batch, Log, LogDir, fixtures};

use crate::support::{assert_alarms, assert_quiet};

const SET_ASIDE: &str = "t-0.dd3281040fff4715b75ebaf4dae71305";

#[test]
fn the_recovery_point_can_be_far_behind_or_missing() {
    let dir = LogDir::killed(&Log::sample());
    dir.checkpoint("recovery-point", 0);
    assert_quiet(&dir);
    dir.remove("recovery-point-offset-checkpoint");
    assert_quiet(&dir);
    dir.checkpoint("recovery-point", 700);
    assert_alarms(&dir, &["error segment-truncated 600-699?"]);

    let dir = LogDir::stopped(&Log::sample());
    dir.checkpoint("recovery-point", 400);
    assert_alarms(&dir, &["warning clean-marker-contradicted"]);
}

#[test]
fn the_high_watermark_can_be_behind_and_after_a_crash_ahead() {
    for dir in [LogDir::killed(&Log::sample()), LogDir::stopped(&Log::sample())] {
        dir.checkpoint("replication", 17);
        assert_quiet(&dir);
    }
    let dir = LogDir::killed(&Log::sample());
    dir.checkpoint("replication", 620);
    assert_alarms(&dir, &["warning high-watermark-beyond-end 600-619"]);

    let dir = LogDir::stopped(&Log::sample());
    dir.checkpoint("replication", 620);
    assert_alarms(&dir, &["error high-watermark-beyond-end 600-619"]);
}

#[test]
fn the_log_start_can_be_absent_or_below_the_first_segment() {
    let dir = LogDir::stopped(&Log::starting_at(500).fill(10));
    assert_quiet(&dir);
    for start in [555, 600] {
        dir.checkpoint("log-start", start);
        assert_quiet(&dir);
    }
    // A clean stop rewrites the row, so only a crash leaves it stale.
    let killed = LogDir::killed(&Log::starting_at(500).fill(10));
    killed.checkpoint("log-start", 499);
    assert_quiet(&killed);
    let tiered = LogDir::stopped(&Log::starting_at(500).fill(10));
    tiered.checkpoint("log-start", 0);
    tiered.write("t-0/leader-epoch-checkpoint", "0\n1\n0 0\n");
    assert_quiet(&tiered);

    dir.checkpoint("log-start", 601);
    assert_alarms(&dir, &["error log-start-wrong"]);
    dir.checkpoint("log-start", 555);
    dir.checkpoint("replication", 520);
    assert_alarms(&dir, &["warning log-start-wrong"]);
}

#[test]
fn rows_can_be_absent_name_absent_partitions_or_put_the_cleaner_anywhere() {
    let dir = LogDir::stopped(&Log::sample());
    dir.write("recovery-point-offset-checkpoint", "0\n1\ngone 3 900\n");
    dir.write("replication-offset-checkpoint", "0\n0\n");
    dir.checkpoint("cleaner", 99_999);
    assert_quiet(&dir);

    // Only the metadata can tell that a partition should be there.
    let dir = fixtures::copy("kafka-4.4");
    dir.remove("orders-1");
    assert_alarms(&dir, &["error partition-directory-missing 0-777?"]);
}

#[test]
fn a_partition_can_also_be_there_as_future_delete_or_stray() {
    let dir = LogDir::empty("broker");
    dir.copy_in(LogDir::stopped(&Log::sample()).root(), "a");
    for (disk, id) in [("a", "kfsckTestDirectoryAAAA"), ("b", "kfsckTestDirectoryBBBA")] {
        let properties = format!("version=1\nnode.id=1\ncluster.id=c\ndirectory.id={id}\n");
        dir.write(&format!("{disk}/meta.properties"), properties);
    }
    for state in ["future", "delete", "stray"] {
        Log::default().fill(3).write(&dir.path(&format!("b/{SET_ASIDE}-{state}")));
    }
    assert_quiet(&dir);
    dir.rename(&format!("b/{SET_ASIDE}-future"), "b/t-0");
    assert_alarms(&dir, &["error partition-duplicated"]);
}

#[test]
fn a_start_aborts_on_a_directory_that_it_was_about_to_delete() {
    let (dir, doomed) = (LogDir::stopped(&Log::sample()), format!("{SET_ASIDE}-delete"));
    Log::default().fill(3).write(&dir.path(&doomed));
    assert_quiet(&dir);
    // Anywhere else this would be an error, and would stand for the abort.
    dir.write(&format!("{doomed}/00000000000000000000.txnindex"), [7; 34]);
    assert_alarms(&dir, &["warning txnindex-corrupt", "error start-aborts"]);
}

#[test]
fn a_start_never_opens_a_metadata_log_that_was_set_aside() {
    let dir = LogDir::stopped(&Log::sample());
    let doomed = format!("__cluster_metadata-0.{}-delete", "a".repeat(32));
    Log::default().fill(3).write(&dir.path(&doomed));
    dir.write(&format!("{doomed}/quorum-state"), "{}");
    assert_alarms(&dir, &["warning quorum-state-malformed"]);
}

#[test]
fn there_can_be_no_marker_with_or_without_a_lock() {
    let dir = fixtures::copy("kafka-4.4-killed");
    dir.write(".lock", "");
    assert_quiet(&dir);
    dir.remove(".lock");
    assert_quiet(&dir);

    let controller = LogDir::empty("controller");
    for name in ["meta.properties", "__cluster_metadata-0"] {
        controller.copy_in(&dir.path(name), name);
    }
    controller.write("meta.properties", "version=1\nnode.id=9\ncluster.id=c\n");
    assert_quiet(&controller);

    // With a marker, the next start trusts what a crash left.
    let dir = LogDir::killed(&Log::sample());
    dir.edit("t-0/400.log", |log| log.extend(&Batch::sample(10).at(600).encode()[..300]));
    assert_alarms(&dir, &["warning torn-tail 600-609"]);
    dir.write(".kafka_cleanshutdown", "");
    dir.checkpoint("recovery-point", 610);
    assert_alarms(
        &dir,
        &["warning index-padded", "error torn-tail 600-609", "warning timeindex-padded"],
    );
}

#[test]
fn the_metadata_log_can_idle_and_end_inside_a_transaction() {
    let dir = fixtures::copy("kafka-4.4-killed");
    let (no_op, begin, end) = (vec![1, 20, 0, 0], vec![1, 23, 0, 0], vec![1, 24, 0, 0]);
    let text = String::from_utf8(dir.read("clicks-0/partition.metadata")).unwrap();
    let id = kfsck::PartitionMetadata::parse(text.as_bytes()).unwrap().topic_id().to_bytes();
    dir.append_metadata(&vec![no_op; 50]);
    dir.append_metadata(&[begin, [&[1, 9, 0][..], &id, &[0]].concat()]);
    // Another node would have other snapshots.
    dir.remove("__cluster_metadata-0/00000000000000000158-0000000002.checkpoint");
    assert_quiet(&dir);

    dir.append_metadata(&[end]);
    assert_alarms(&dir, &["warning partition-stray"]);
}
