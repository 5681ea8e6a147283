use kfsck_testdata::{Batch, Codec, Log, LogDir, fixtures, index_bytes, time_index_bytes};

use crate::support::{assert_alarms, assert_quiet, frame};

/// Replaces the first segment's index with entries of an offset and a batch's number.
fn write_index(dir: &LogDir, entries: &[(i64, usize)]) {
    let entries: Vec<_> = entries
        .iter()
        .map(|&(offset, batch)| (offset, frame(dir, "t-0/0.log", batch).start))
        .collect();
    dir.write("t-0/0.index", index_bytes(0, &entries));
}

/// A closed segment of batches of one record each, at these times, and an active segment after it.
fn timed(times: &[i64]) -> Log {
    times
        .iter()
        .fold(Log::default(), |log, &time| log.push(Batch::sample(1).timed(time)))
        .roll()
        .fill(1)
}

#[test]
fn the_active_indexes_are_preallocated() {
    let dir = LogDir::killed(&Log::sample());
    assert_quiet(&dir);
    dir.resize("t-0/0.index", 10_485_760);
    dir.resize("t-0/0.timeindex", 10_485_756);
    assert_alarms(&dir, &["warning index-padded", "error timeindex-padded"]);
}

#[test]
fn padding_is_not_an_entry_at_position_zero() {
    let dir = LogDir::killed(&Log::default().fill(1));
    assert_quiet(&dir);
    dir.write(".kafka_cleanshutdown", "");
    dir.checkpoint("recovery-point", 10);
    assert_alarms(&dir, &["warning index-padded", "warning timeindex-padded"]);
}

#[test]
fn an_untrimmed_index_keeps_entries_from_before_a_truncation() {
    let dir = LogDir::killed(&Log::default().fill(9));
    dir.write(
        "t-0/0.index",
        index_bytes(0, &[(49, frame(&dir, "t-0/0.log", 4).start), (30, 700), (500, 90_000)]),
    );
    dir.write("t-0/0.timeindex", time_index_bytes(0, &[(i64::MAX, 500)]));
    assert_alarms(&dir, &["warning index-corrupt", "warning timeindex-mismatch"]);
    dir.resize("t-0/0.index", 10_485_760);
    dir.resize("t-0/0.timeindex", 10_485_756);
    assert_quiet(&dir);
}

#[test]
fn the_first_time_entry_can_be_at_the_base_and_even_all_zeros() {
    assert_quiet(&LogDir::stopped(&timed(&[9, 3, 5])));
    let dir = LogDir::stopped(&timed(&[0, 0]));
    assert_eq!(dir.read("t-0/0.timeindex"), [0; 12]);
    assert_quiet(&dir);

    let dir = LogDir::stopped(&timed(&[7, 8]));
    dir.write("t-0/0.timeindex", [0; 12]);
    assert_alarms(&dir, &["error timeindex-mismatch"]);
}

#[test]
fn an_index_can_be_empty_beside_data() {
    let dir = LogDir::stopped(&Log::sample());
    dir.write("t-0/0.index", "");
    assert_quiet(&dir);
    dir.write("t-0/0.index", [0, 0, 0]);
    assert_alarms(&dir, &["error index-corrupt"]);
    dir.remove("t-0/0.index");
    assert_alarms(&dir, &["warning index-missing"]);
}

#[test]
fn entries_can_be_far_apart_or_close_together() {
    let dir = LogDir::stopped(&Log::sample());
    write_index(&dir, &[(19, 1), (29, 2), (149, 14)]);
    assert_quiet(&dir);
    write_index(&dir, &[(19, 1), (149, 14), (29, 2)]);
    assert_alarms(&dir, &["error index-corrupt"]);
}

#[test]
fn an_entry_can_name_a_first_offset_a_middle_one_or_a_later_batch() {
    let dir = LogDir::stopped(&Log::sample());
    write_index(&dir, &[(30, 3), (65, 6), (149, 9), (199, 15)]);
    assert_quiet(&dir);
    // Each twin has one wrong entry, and not the last.
    for wrong in [
        [(29, 3), (65, 6), (199, 15)],
        [(30, 3), (59, 6), (199, 15)],
        [(30, 3), (200, 6), (201, 15)],
    ] {
        write_index(&dir, &wrong);
        assert_alarms(&dir, &["error index-mismatch"]);
    }
}

#[test]
fn a_time_index_can_be_empty() {
    let untimed =
        [Batch::sample(3).stored_as(0, Codec::None), Batch::of_values(["no time"]).timed(-1)];
    for batch in untimed {
        let dir = LogDir::stopped(&Log::default().push(batch).roll());
        assert_eq!(dir.read("t-0/0.timeindex"), b"");
        assert_quiet(&dir);
        dir.remove("t-0/0.timeindex");
        assert_quiet(&dir);
    }
    let dir = LogDir::stopped(&Log::sample());
    dir.write("t-0/0.timeindex", "");
    assert_quiet(&dir);
    dir.remove("t-0/0.timeindex");
    assert_alarms(&dir, &["warning timeindex-missing"]);
}

#[test]
fn one_time_entry_can_serve_a_whole_segment() {
    let dir =
        LogDir::stopped(&Log::default().push(Batch::sample(1).timed(i64::MAX)).fill(30).roll());
    assert_eq!(dir.read("t-0/0.timeindex").len(), 12);
    assert_quiet(&dir);

    let dir = LogDir::stopped(&Log::sample());
    dir.resize("t-0/0.timeindex", 12);
    assert_alarms(&dir, &["error timeindex-mismatch"]);
}

#[test]
fn time_entries_need_not_pair_with_offset_entries() {
    let dir = LogDir::stopped(&timed(&[10, 30, 20, 40]));
    dir.write("t-0/0.timeindex", time_index_bytes(0, &[(10, 0), (30, 1), (40, 3)]));
    assert_quiet(&dir);
    for wrong in
        [[(10, 0), (20, 2), (40, 3)], [(11, 0), (30, 1), (40, 3)], [(10, 0), (30, 2), (40, 3)]]
    {
        dir.write("t-0/0.timeindex", time_index_bytes(0, &wrong));
        assert_alarms(&dir, &["error timeindex-mismatch"]);
    }
}

#[test]
fn the_active_segment_lacks_its_closing_time_entry() {
    let without_closing_entry =
        |dir: &LogDir, index| dir.edit(index, |bytes| bytes[48..60].fill(0));
    let dir = LogDir::killed(&Log::sample());
    without_closing_entry(&dir, "t-0/400.timeindex");
    assert_quiet(&dir);
    dir.resize("t-0/200.timeindex", 36);
    assert_alarms(&dir, &["error timeindex-mismatch"]);
}

#[test]
fn an_empty_last_segment_has_no_indexes() {
    let dir = LogDir::stopped(&Log::sample());
    dir.write("t-0/600.log", "");
    assert_quiet(&dir);
    dir.remove("t-0/400.index");
    assert_alarms(&dir, &["warning index-missing"]);
}

#[test]
fn the_same_log_can_have_different_indexes() {
    let dir = LogDir::stopped(&Log::sample());
    let by_recovery = dir.read("t-0/0.index");
    write_index(&dir, &[(99, 5), (199, 10)]);
    assert_ne!(dir.read("t-0/0.index"), by_recovery);
    assert_quiet(&dir);
    dir.edit("t-0/0.index", |bytes| bytes[7] += 7);
    assert_alarms(&dir, &["error index-mismatch"]);
}

#[test]
fn a_clean_stop_leaves_some_indexes_padded() {
    let dir = fixtures::copy("kafka-4.4");
    let files = std::fs::read_dir(dir.path("__cluster_metadata-0")).unwrap();
    assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).any(|len| len == 10_485_760));
    assert_quiet(&dir);

    let (dir, killed) = (LogDir::stopped(&Log::sample()), LogDir::killed(&Log::sample()));
    for suffix in ["delete", "stray"] {
        dir.copy_in(&killed.path("t-0"), &format!("t-0.dd3281040fff4715b75ebaf4dae71305-{suffix}"));
    }
    assert_quiet(&dir);
    dir.copy_in(&killed.path("t-0"), "t-1");
    assert_alarms(&dir, &["warning index-padded", "warning timeindex-padded"]);
}

#[test]
fn v0_data_can_have_time_entries() {
    let dir = LogDir::stopped(
        &Log::default().push(Batch::sample(9).stored_as(0, Codec::None)).roll().fill(1),
    );
    dir.write("t-0/0.timeindex", time_index_bytes(0, &[(1000, 3), (2000, 8)]));
    assert_quiet(&dir);
    dir.write("t-0/0.timeindex", time_index_bytes(0, &[(1000, 3), (2000, 80)]));
    assert_alarms(&dir, &["error timeindex-mismatch"]);
}
