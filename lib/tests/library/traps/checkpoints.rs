use kfsck_testdata::{Batch, Codec, Log, LogDir};

use crate::support::{assert_alarms, assert_quiet};

const EPOCHS: &str = "t-0/leader-epoch-checkpoint";

/// Epoch 1 from offset 0, and epoch 6 from 100 to the end at 200.
fn two_epochs() -> Log {
    Log::default().elect(1).fill(10).elect(6).fill(10)
}

fn write_epochs(dir: &LogDir, rows: &[&str]) {
    dir.write(EPOCHS, format!("0\n{}\n{}", rows.len(), rows.join("\n")));
}

#[test]
fn an_epoch_can_have_no_batch_and_numbers_can_be_skipped() {
    let dir = LogDir::stopped(&two_epochs());
    write_epochs(&dir, &["1 0", "6 100", "9 200"]);
    assert_quiet(&dir);
    for rows in [["1 0", "6 100", "9 150"], ["1 0", "9 100", "6 200"]] {
        write_epochs(&dir, &rows);
        assert_alarms(&dir, &["warning epoch-checkpoint-mismatch"]);
    }
}

#[test]
fn an_epoch_can_start_inside_a_batch_in_a_gap_or_before_the_local_data() {
    let dir = LogDir::stopped(&Log::starting_at(500).elect(1).fill(5).skip(20).elect(6).fill(5));
    for rows in [["0 0", "1 300", "6 560"], ["1 515", "4 552", "6 570"]] {
        write_epochs(&dir, &rows);
        assert_quiet(&dir);
    }
    write_epochs(&dir, &["1 500", "6 600"]);
    assert_alarms(&dir, &["warning epoch-checkpoint-mismatch"]);
}

#[test]
fn a_crash_leaves_the_epoch_file_behind_ahead_empty_or_absent() {
    let dir = LogDir::killed(&two_epochs());
    for rows in [&["1 0"][..], &["1 0", "6 100", "7 900"], &[]] {
        write_epochs(&dir, rows);
        assert_quiet(&dir);
    }
    dir.remove(EPOCHS);
    assert_quiet(&dir);
    dir.write(EPOCHS, [0; 20]);
    assert_alarms(&dir, &["error epoch-checkpoint-malformed"]);

    let dir = LogDir::stopped(&two_epochs());
    dir.remove(EPOCHS);
    assert_alarms(&dir, &["warning epoch-checkpoint-missing"]);
}

#[test]
fn partition_metadata_is_absent_under_zookeeper_and_before_the_first_append() {
    let empty = LogDir::killed(&Log::default());
    empty.remove("t-0/partition.metadata");
    assert_quiet(&empty);

    let dir = LogDir::stopped(&Log::sample());
    dir.remove("t-0/partition.metadata");
    assert_alarms(&dir, &["error partition-metadata-missing"]);
    dir.write("meta.properties", "version=0\nbroker.id=1\n");
    assert_quiet(&dir);
}

#[test]
fn the_epoch_file_can_start_mid_log_or_be_empty() {
    let dir = LogDir::stopped(
        &Log::default().push(Batch::sample(9).stored_as(1, Codec::Gzip)).elect(3).fill(4),
    );
    assert_eq!(dir.read(EPOCHS), b"0\n1\n3 9\n");
    assert_quiet(&dir);
    write_epochs(&dir, &[]);
    assert_quiet(&dir);
    write_epochs(&dir, &["2 9"]);
    assert_alarms(&dir, &["warning epoch-checkpoint-mismatch"]);
}
