use kfsck_testdata::{Batch, Log, LogDir, Producer, snapshot_bytes, txn_index_bytes};

use crate::support::{assert_alarms, assert_quiet};

fn log_of(batches: impl IntoIterator<Item = Batch>) -> Log {
    batches.into_iter().fold(Log::default(), Log::push)
}

fn data(producer: i64) -> Batch {
    Batch::sample(5).in_transaction(producer)
}

fn abort(producer: i64) -> Batch {
    Batch::marker(producer, false)
}

fn commit(producer: i64) -> Batch {
    Batch::marker(producer, true)
}

#[test]
fn sequences_jump_repeat_and_wrap() {
    let dir = LogDir::stopped(&log_of(
        [77, 500, 0, 0, i32::MAX - 1].map(|first| Batch::sample(5).by(1, first)),
    ));
    assert_quiet(&dir);
    dir.write(
        "t-0/25.snapshot",
        snapshot_bytes(&[Producer { id: 1, last_sequence: 9, last_offset: 24, open_since: None }]),
    );
    assert_alarms(&dir, &["warning producer-snapshot-mismatch"]);
}

#[test]
fn a_producer_can_write_without_sequences() {
    let unsequenced = Batch { base_sequence: -1, ..data(1) };
    assert_quiet(&LogDir::stopped(&log_of([
        unsequenced.clone(),
        unsequenced,
        commit(1),
        data(2),
        data(2),
        commit(2),
    ])));
}

#[test]
fn a_marker_needs_no_data_and_an_empty_abort_no_entry() {
    assert_quiet(&LogDir::stopped(&log_of([abort(1), data(1), commit(1), commit(1), abort(1)])));

    let dir = LogDir::stopped(&log_of([data(1), abort(1), abort(1)]));
    assert_quiet(&dir);
    dir.remove("t-0/0.txnindex");
    assert_alarms(&dir, &["error txnindex-incomplete"]);
}

#[test]
fn a_marker_can_have_a_higher_epoch_than_its_data() {
    let dir = LogDir::stopped(&log_of([data(1), Batch { producer_epoch: 1, ..abort(1) }]));
    assert_quiet(&dir);
    dir.write("t-0/0.txnindex", txn_index_bytes(&[[2, 0, 5, 6]]));
    assert_alarms(&dir, &["error txnindex-mismatch"]);
}

#[test]
fn producer_and_coordinator_epochs_can_fall() {
    let mut later_coordinator = Batch { producer_epoch: 9, ..commit(1) };
    later_coordinator.records[0].value = Some(vec![0, 0, 0, 0, 0, 9]);
    assert_quiet(&LogDir::stopped(&log_of([
        Batch { producer_epoch: 9, ..data(1) },
        later_coordinator,
        data(1),
        commit(1),
    ])));
}

#[test]
fn a_transaction_can_be_open_at_the_end() {
    let log = log_of([data(1), commit(1), data(1)]);
    assert_quiet(&LogDir::killed(&log));
    let dir = LogDir::stopped(&log);
    assert_quiet(&dir);
    dir.write("t-0/0.txnindex", txn_index_bytes(&[[1, 6, 10, 11]]));
    assert_alarms(&dir, &["error txnindex-mismatch"]);
}

#[test]
fn a_txnindex_can_be_absent_empty_or_reach_back_to_a_deleted_segment() {
    let dir =
        LogDir::stopped(&log_of([data(1)]).roll().push(data(1)).push(abort(1)).roll().fill(1));
    dir.write("t-0/11.txnindex", "");
    assert_quiet(&dir);
    ["log", "index", "timeindex"].iter().for_each(|suffix| dir.remove(&format!("t-0/0.{suffix}")));
    assert_quiet(&dir);
    dir.write("t-0/5.txnindex", "");
    assert_alarms(&dir, &["error txnindex-incomplete"]);
}

#[test]
fn the_last_stable_offset_can_be_anywhere_but_the_first_offset_cannot() {
    let dir = LogDir::stopped(&log_of([data(1), commit(1), data(1), abort(1)]));
    for stable in [0, 12, 9000] {
        dir.write("t-0/0.txnindex", txn_index_bytes(&[[1, 6, 11, stable]]));
        assert_quiet(&dir);
    }
    for (first, alarm) in [
        (0, "error txnindex-mismatch"),
        (7, "error txnindex-mismatch"),
        (11, "error txnindex-corrupt"),
    ] {
        dir.write("t-0/0.txnindex", txn_index_bytes(&[[1, first, 11, 12]]));
        assert_alarms(&dir, &[alarm]);
    }
}

#[test]
fn an_entry_outlives_its_aborted_data() {
    let dir = LogDir::stopped(&Log::default().fill(1).skip(5).push(abort(1)).push(commit(2)));
    dir.write("t-0/0.txnindex", txn_index_bytes(&[[1, 10, 15, 16]]));
    assert_quiet(&dir);
    dir.write("t-0/0.txnindex", txn_index_bytes(&[[2, 10, 16, 17]]));
    assert_alarms(&dir, &["error txnindex-mismatch"]);
}

#[test]
fn a_snapshot_needs_no_segment_of_its_name() {
    let dir = LogDir::stopped(&log_of([0, 5, 10].map(|first| Batch::sample(5).by(1, first))));
    let at = |last_offset| {
        snapshot_bytes(&[Producer { id: 1, last_sequence: 9, last_offset, open_since: None }])
    };
    dir.write("t-0/10.snapshot", at(9));
    assert_quiet(&dir);
    dir.write("t-0/10.snapshot", at(14));
    assert_alarms(&dir, &["warning producer-snapshot-mismatch"]);
}

#[test]
fn a_segment_needs_no_snapshot() {
    let dir = LogDir::stopped(&log_of([Batch::sample(5).by(1, 0)]).roll().fill(1));
    dir.remove("t-0/5.snapshot");
    assert_quiet(&dir);
    dir.remove("t-0/15.snapshot");
    assert_alarms(&dir, &["warning producer-snapshot-missing"]);
}

#[test]
fn a_snapshot_can_be_empty_or_list_producers_that_the_log_no_longer_has() {
    let dir = LogDir::stopped(&Log::starting_at(100).push(Batch::sample(5).by(1, 0)));
    dir.write("t-0/105.snapshot", snapshot_bytes(&[]));
    assert_quiet(&dir);
    let only_a_marker = Producer { id: 9, last_sequence: -1, last_offset: -1, open_since: None };
    dir.write(
        "t-0/105.snapshot",
        snapshot_bytes(&[
            only_a_marker,
            Producer { id: 2, last_offset: 40, ..Producer::default() },
        ]),
    );
    assert_quiet(&dir);
    dir.edit("t-0/105.snapshot", |bytes| bytes[20] ^= 1);
    assert_alarms(&dir, &["warning producer-snapshot-corrupt"]);
}

#[test]
fn a_crash_leaves_the_newest_snapshot_empty_torn_or_ahead() {
    let dir = LogDir::killed(&Log::sample());
    let ahead = snapshot_bytes(&[Producer { id: 1, last_offset: 640, ..Producer::default() }]);
    for bytes in [&ahead[..], &ahead[..30], &[]] {
        dir.write("t-0/650.snapshot", bytes);
        assert_quiet(&dir);
    }
    let dir = LogDir::stopped(&Log::sample());
    dir.write("t-0/600.snapshot", "");
    assert_alarms(&dir, &["warning producer-snapshot-corrupt"]);
}
