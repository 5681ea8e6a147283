use kfsck::Code;
use kfsck_testdata::{Batch, Codec, Log, LogDir, Record, damage};

use crate::support::{assert_alarms, assert_quiet, edit_batch, findings};

/// `batches` in a closed segment, from offset 10 on, between ordinary ones.
fn holding(batches: impl IntoIterator<Item = Batch>) -> LogDir {
    LogDir::stopped(
        &batches.into_iter().fold(Log::default().fill(1), Log::push).fill(1).roll().fill(1),
    )
}

/// Sets a field of the first of those batches, under a fresh checksum.
fn set_field(dir: &LogDir, at: usize, value: i32) {
    edit_batch(dir, "t-0/0.log", 1, |batch| {
        damage::overwrite(batch, at, &value.to_be_bytes());
        damage::reseal(batch, 0);
    });
}

const LAST_OFFSET_DELTA: usize = 23;
const RECORD_COUNT: usize = 57;

#[test]
fn a_batch_can_hold_fewer_records_than_it_spans() {
    let dir = holding([Batch::sample(10).compacted_to(&[3, 7])]);
    assert_quiet(&dir);
    set_field(&dir, RECORD_COUNT, 3);
    assert_alarms(&dir, &["error batch-undecodable 10-19"]);

    let dir = holding([Batch::sample(10)]);
    set_field(&dir, LAST_OFFSET_DELTA, 4);
    assert_alarms(&dir, &["error batch-undecodable 10-19"]);
}

#[test]
fn a_batch_can_be_empty_even_a_control_batch() {
    let emptied =
        |batch: Batch| Batch { max_timestamp: Some(123), ..batch.compacted_to(&[]).timed(-1) };
    let dir =
        holding([emptied(Batch::sample(10).in_transaction(1)), emptied(Batch::marker(1, false))]);
    assert_quiet(&dir);
    set_field(&dir, RECORD_COUNT, 1);
    assert_alarms(&dir, &["error batch-undecodable 10-19"]);
}

#[test]
fn the_base_timestamp_can_lie_above_the_largest() {
    let rebased = Record { timestamp_delta: -86_400_000, key: Some(vec![1]), ..Record::default() };
    let horizon = Batch {
        attributes: Batch::DELETE_HORIZON,
        ..Batch::new([rebased]).timed(1_790_086_400_000)
    };
    let fast_clock =
        Batch { attributes: Batch::LOG_APPEND_TIME, max_timestamp: Some(5), ..Batch::sample(3) };
    assert_quiet(&holding([horizon, fast_clock]));
}

#[test]
fn producers_choose_any_time() {
    assert_quiet(&holding([5, -1, 0, i64::MAX, -77, 1].map(|time| Batch::sample(1).timed(time))));
}

#[test]
fn times_go_up_and_down_in_a_long_row_of_batches() {
    let time = |number: i64| 1_000_000 + 10 * number + number * number * 7919 % 500;
    let batches = (0..2000).map(|number| Batch::sample(1).timed(time(number)));
    assert_quiet(&LogDir::stopped(&batches.fold(Log::default(), Log::push).roll().fill(1)));
}

#[test]
fn a_batch_can_exceed_the_default_message_size() {
    let dir = holding([Batch::of_values([vec![b'x'; 9 << 20]])]);
    assert_quiet(&dir);
    edit_batch(&dir, "t-0/0.log", 1, |batch| batch[5 << 20] = b'y');
    assert_alarms(&dir, &["error batch-crc-mismatch 10-10"]);
}

#[test]
fn formats_and_codecs_change_along_the_log_in_any_order() {
    let stored = [
        (2, Codec::Zstd),
        (0, Codec::Gzip),
        (1, Codec::None),
        (2, Codec::RawSnappy),
        (1, Codec::Lz4),
        (0, Codec::None),
    ];
    let dir = holding(stored.map(|(magic, codec)| Batch::sample(4).stored_as(magic, codec)));
    assert_quiet(&dir);
    edit_batch(&dir, "t-0/0.log", 1, |batch| batch[16] = 0);
    assert_alarms(&dir, &["error batch-magic-wrong 10-13"]);
}

#[test]
fn a_compacted_topic_repeats_keys_and_keeps_tombstones() {
    let tombstone =
        Batch::new([Record { key: Some(b"key-0".to_vec()), ..Record::default() }]).timed(1);
    let dir = holding([Batch::sample(3), tombstone, Batch::sample(3)]);
    dir.checkpoint("cleaner", 10);
    assert_quiet(&dir);
}

#[test]
fn a_compacted_topic_can_hold_null_keys() {
    let dir = LogDir::stopped(
        &Log::default().fill(1).skip(40).roll().push(Batch::of_values(["no key"])).skip(5).fill(1),
    );
    dir.checkpoint("cleaner", 50);
    assert_quiet(&dir);

    // Where nothing shows compaction, they show that the cleaner did not make the gap.
    let dir = LogDir::stopped(&Log::default().push(Batch::of_values(["no key"])).skip(5).fill(1));
    assert_alarms(&dir, &["warning offsets-missing 1-5"]);
}

#[test]
fn a_client_can_number_its_records_oddly() {
    let mut odd = Batch { last_offset_delta: Some(2), ..Batch::sample(3) };
    odd.records.iter_mut().for_each(|record| record.offset_delta = 0);
    let dir = holding([odd]);
    assert_quiet(&dir);
    assert!(findings(dir.root()).iter().any(|finding| finding.code() == Code::RECORD_OFFSETS_ODD));
    edit_batch(&dir, "t-0/0.log", 1, |batch| batch[65] ^= 2);
    assert_alarms(&dir, &["error batch-crc-mismatch 10-12"]);
}

#[test]
fn clients_send_a_sequence_or_an_epoch_without_a_producer_id() {
    let mut late_first = Batch { producer_epoch: 0, base_sequence: 0, ..Batch::sample(2) };
    late_first.records[0].timestamp_delta = 50;
    assert_quiet(&holding([Batch { base_sequence: 0, ..Batch::sample(2) }, late_first]));
}

#[test]
fn only_the_wrapper_says_log_append_time() {
    let wrapper = Batch::sample(4).stored_as(1, Codec::Snappy);
    let dir =
        holding([Batch { attributes: Batch::LOG_APPEND_TIME, max_timestamp: Some(99), ..wrapper }]);
    assert_quiet(&dir);
    edit_batch(&dir, "t-0/0.log", 1, |batch| {
        *batch.last_mut().unwrap() ^= 1;
        damage::reseal(batch, 0);
    });
    assert_alarms(&dir, &["error batch-undecodable 10-13"]);
}
