use std::fs::File;
use std::time::SystemTime;

use kfsck::Code;
use kfsck_testdata::{Batch, Log, LogDir};

use crate::support::{assert_alarms, assert_quiet, edit_batch, findings};

fn remove_segment(dir: &LogDir, base: i64) {
    ["log", "index", "timeindex"]
        .iter()
        .for_each(|suffix| dir.remove(&format!("t-0/{base}.{suffix}")));
}

fn rename_segment(dir: &LogDir, base: i64, to: impl Fn(&str) -> String) {
    ["log", "index", "timeindex"]
        .iter()
        .for_each(|suffix| dir.rename(&format!("t-0/{base}.{suffix}"), &to(suffix)));
}

#[test]
fn the_active_log_is_preallocated() {
    let dir = LogDir::killed(&Log::sample());
    dir.resize("t-0/400.log", 1 << 30);
    assert_quiet(&dir);
    dir.resize("t-0/0.log", 1 << 20);
    assert_alarms(&dir, &["error zero-tail"]);

    let dir = LogDir::stopped(&Log::sample());
    dir.resize("t-0/400.log", 1 << 20);
    assert_alarms(&dir, &["error zero-tail"]);
}

#[test]
fn a_crash_tears_the_last_batch() {
    let tear = |dir: &LogDir, segment| dir.edit(segment, |bytes| bytes.truncate(bytes.len() - 300));
    let dir = LogDir::killed(&Log::sample());
    tear(&dir, "t-0/400.log");
    assert_alarms(&dir, &["warning torn-tail 590-599"]);
    dir.checkpoint("recovery-point", 600);
    assert_alarms(&dir, &["error torn-tail 590-599"]);

    for (dir, segment, alarm) in [
        (LogDir::stopped(&Log::sample()), "t-0/400.log", "error torn-tail 590-599"),
        (LogDir::killed(&Log::sample()), "t-0/200.log", "error torn-tail 390-399"),
    ] {
        tear(&dir, segment);
        assert_alarms(&dir, &[alarm]);
    }
}

#[test]
fn a_flipped_bit_is_never_crash_residue() {
    let dir = LogDir::killed(&Log::sample());
    edit_batch(&dir, "t-0/400.log", 19, |batch| batch[100] ^= 1);
    assert_alarms(&dir, &["error batch-crc-mismatch 590-599"]);
}

#[test]
fn a_segment_can_be_empty() {
    assert_quiet(&LogDir::stopped(&Log::sample().roll()));
    assert_quiet(&LogDir::stopped(&Log::starting_at(900)));
    assert_quiet(&LogDir::stopped(&Log::default().skip(200).roll().fill(1)));

    let dir = LogDir::stopped(&Log::sample());
    dir.write("t-0/200.log", "");
    assert_alarms(&dir, &["error segment-truncated 200-399"]);
}

#[test]
fn the_first_batch_can_start_above_the_name() {
    let dir = LogDir::stopped(&Log::default().skip(50).fill(2).roll().skip(7).fill(1));
    assert_quiet(&dir);
    rename_segment(&dir, 0, |suffix| format!("t-0/55.{suffix}"));
    dir.write("t-0/55.timeindex", "");
    assert_alarms(&dir, &["error segment-name-mismatch 50-54"]);
}

#[test]
fn compaction_leaves_gaps_everywhere() {
    let sparse = Batch::sample(10).compacted_to(&[1, 4]);
    let log = (0..50)
        .fold(Log::default(), |log, _| log.push(sparse.clone()).skip(3))
        .roll()
        .skip(90)
        .fill(1);
    let dir = LogDir::stopped(&log);
    assert_quiet(&dir);
    assert!(findings(dir.root()).iter().any(|finding| finding.code() == Code::OFFSET_GAP));

    let dir = LogDir::stopped(&Log::sample());
    dir.remove("t-0/200.log");
    assert_alarms(&dir, &["error segment-missing 200-399"]);
}

#[test]
fn a_whole_segment_can_be_compacted_away_but_not_without_a_cleaner() {
    let log = (0..3)
        .fold(Log::default(), |log, number| log.push(Batch::sample(10).by(1, number * 10)).roll());
    let dir = LogDir::stopped(&log);
    remove_segment(&dir, 10);
    assert_alarms(&dir, &["error segment-missing 10-19"]);
    dir.checkpoint("cleaner", 30);
    assert_quiet(&dir);
}

#[test]
fn a_follower_copies_gaps_into_its_active_segment() {
    let dir = LogDir::stopped(&Log::default().fill(2).roll().fill(2).skip(10).fill(1));
    assert_quiet(&dir);
    dir.checkpoint("cleaner", 20);
    assert_quiet(&dir);
    edit_batch(&dir, "t-0/20.log", 2, |batch| batch[7] = 35);
    assert_alarms(&dir, &["error batch-offset-wrong 40-59?"]);
}

#[test]
fn segments_can_be_very_uneven() {
    let ancient = Batch::sample(1).timed(86_400_000);
    assert_quiet(&LogDir::stopped(
        &Log::default().push(ancient).roll().fill(300).roll().fill(1).roll(),
    ));
}

#[test]
fn data_can_lie_below_the_log_start() {
    let dir = LogDir::stopped(&Log::sample());
    dir.checkpoint("log-start", 215);
    dir.write("t-0/leader-epoch-checkpoint", "0\n1\n0 215\n");
    assert_quiet(&dir);
    // Recovery still verifies it, so damage there still costs what comes after.
    edit_batch(&dir, "t-0/200.log", 0, |batch| batch[100] ^= 1);
    assert_alarms(&dir, &["error batch-crc-mismatch 200-209"]);
}

#[test]
fn a_new_file_can_have_an_old_modification_time() {
    let dir = LogDir::stopped(&Log::sample());
    File::options()
        .write(true)
        .open(dir.path("t-0/200.log"))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    assert_quiet(&dir);
}

#[test]
fn leftovers_overlap_live_segments() {
    let dir = LogDir::killed(&Log::sample());
    let segment = dir.read("t-0/200.log");
    dir.write("t-0/0.log.deleted", &segment);
    dir.write("t-0/400.log.cleaned", &segment[..999]);
    dir.write("t-0/200.log.swap", &segment);
    assert_quiet(&dir);
    rename_segment(&dir, 200, |suffix| format!("t-0/200.{suffix}.deleted"));
    assert_quiet(&dir);

    let dir = LogDir::stopped(&Log::sample());
    dir.write("t-0/300.log", &segment[segment.len() / 2..]);
    dir.write("t-0/300.index", "");
    dir.write("t-0/300.timeindex", "");
    assert_alarms(&dir, &["error segment-overlap 300-399"]);
    dir.remove("t-0/300.log");
    dir.write("t-0/200.log.swap", &segment[..segment.len() / 2]);
    assert_alarms(&dir, &["error swap-loses-data", "warning index-orphan"]);
}

#[test]
fn an_old_cleaner_let_offsets_overflow_the_index() {
    let dir = LogDir::stopped(&Log::default().fill(5).skip(1 << 32).fill(5).roll().fill(1));
    assert_alarms(&dir, &["warning segment-offset-overflow"]);

    let dir = LogDir::stopped(&Log::sample());
    edit_batch(&dir, "t-0/0.log", 19, |batch| batch[3] = 1);
    assert_alarms(&dir, &["error batch-offset-wrong 190-199"]);
}
