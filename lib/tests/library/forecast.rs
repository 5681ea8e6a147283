//! The model of a start, a step at a time. `testdata/kafka/forecast_trials.py` holds it against a broker.

use std::ops::ControlFlow;
use std::path::Path;

use kfsck::{Forecast, ForecastOutput, Inventory};
use kfsck_testdata::{Assignment, Batch, Log, LogDir, Record, fixtures};

use crate::support::{alarms_in, assert_alarms, edit_batch, frame, threads};

const METADATA: &str = "__cluster_metadata-0/0.log";

/// Gives a lone broker the metadata that has `t-0` on it.
fn known(dir: LogDir) -> LogDir {
    dir.write_metadata(".", &Record::topic(&Assignment::in_sync(1)), &[1]);
    dir
}

fn stopped(log: &Log) -> LogDir {
    known(LogDir::stopped(log))
}

fn killed(log: &Log) -> LogDir {
    known(LogDir::killed(log))
}

/// Brokers 1, 2 and so on, each with one of `logs`.
fn cluster(logs: &[Log], assignment: &Assignment) -> LogDir {
    let dir = LogDir::cluster(logs);
    for node in &assignment.replicas {
        dir.write_metadata(&format!("b{node}"), &Record::topic(assignment), &assignment.replicas);
    }
    dir
}

/// For each log dir the start, then each partition's losses. Then the alarms and the changes.
struct Told {
    outcome: String,
    alarms: Vec<String>,
    changes: Vec<String>,
}

fn told(forecast: Forecast, dir: &LogDir) -> Told {
    let (mut outcomes, mut findings, mut changes) = (Vec::new(), Vec::new(), Vec::new());
    let inventory = Inventory::open([dir.root()]).unwrap();
    let is_of_the_metadata = |path: &Path| path.starts_with(dir.path("__cluster_metadata-0"));
    let _ = forecast.at(Log::time_at(600)).resources(threads(1)).run(&inventory, |output| {
        match output {
            ForecastOutput::Finding(finding) => findings.push(finding),
            ForecastOutput::Change(change) if !is_of_the_metadata(change.path()) => {
                let name = change.path().file_name().unwrap().to_str().unwrap();
                let short = name.get(17..).filter(|_| name.starts_with("000")).unwrap_or(name);
                changes.push(format!("{} {short}", change.action()));
            }
            ForecastOutput::LogDir(dir) => {
                outcomes.push(dir.start().to_string());
                outcomes.extend(dir.partitions().iter().map(|partition| {
                    match partition.log_end_offset() {
                        None => format!("{} stray", partition.topic()),
                        Some(end) => format!(
                            "{} loses {:?} with {} and ends at {end}",
                            partition.topic(),
                            partition.removed_offsets(),
                            partition.intact_records()
                        ),
                    }
                }));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    });
    Told { outcome: outcomes.join("; "), alarms: alarms_in(&findings), changes }
}

fn outcome(dir: &LogDir) -> String {
    told(Forecast::new(), dir).outcome
}

fn after_crash(dir: &LogDir) -> String {
    dir.checkpoint("recovery-point", 0);
    told(Forecast::new().after_crash(), dir).outcome
}

/// The sample log, with a change to one batch of its middle segment. Every fourth is indexed.
fn with_batch(number: usize, change: impl FnOnce(&mut [u8])) -> LogDir {
    let dir = stopped(&Log::sample());
    edit_batch(&dir, "t-0/200.log", number, change);
    dir
}

#[test]
fn healthy_fixtures_start_and_lose_nothing_whatever_is_supposed() {
    for name in fixtures::HEALTHY {
        let dir = fixtures::copy(name);
        for forecast in [Forecast::new(), Forecast::new().after_crash().without_indexes()] {
            let told = told(forecast, &dir);
            assert_eq!((told.outcome.as_str(), told.alarms), ("ok", vec![]), "{name}");
        }
    }
}

#[test]
fn one_flipped_bit_stays_leaves_a_hole_or_ends_the_log() {
    let dir = with_batch(5, |batch| batch[100] ^= 1);
    let as_it_is = told(Forecast::new(), &dir);
    assert_eq!(as_it_is.outcome, "ok");
    assert_eq!(as_it_is.alarms, ["warning damage-remains 250-259"]);
    let hole = "ok; t loses [250..=399] with 140 and ends at 600";
    assert_eq!(told(Forecast::new().without_indexes(), &dir).outcome, hole);
    assert_eq!(told(Forecast::new().after_crash(), &dir).outcome, "ok");

    dir.checkpoint("recovery-point", 399);
    let crashed = told(Forecast::new().after_crash(), &dir);
    assert_eq!(crashed.outcome, "ok; t loses [250..=599] with 340 and ends at 250");
    let changes = [
        "rebuild 200.index",
        "cut 200.log",
        "delete 400.log",
        "delete 400.snapshot",
        "delete 600.snapshot",
    ];
    assert_eq!(crashed.changes, changes);
    // The cut is made before recovery looks, which then finds nothing to stop at.
    assert_eq!(told(Forecast::new().after_crash().without_indexes(), &dir).outcome, hole);
}

#[test]
fn a_wrong_base_offset_matters_only_if_it_gets_an_index_entry() {
    assert_eq!(after_crash(&with_batch(5, |batch| batch[5] ^= 1)), "ok");
    let dir = with_batch(4, |batch| batch[5] ^= 1);
    assert_eq!(after_crash(&dir), "ok; t loses [200..=599] with 400 and ends at 200");
    assert_eq!(told(Forecast::new().without_indexes(), &dir).outcome, "abort");
}

#[test]
fn an_offset_out_of_range_aborts_unless_it_ends_its_segment() {
    assert_eq!(after_crash(&with_batch(5, |batch| batch[3] ^= 1)), "abort");
    let end = (1i64 << 32) + 400;
    assert_eq!(
        after_crash(&with_batch(19, |batch| batch[3] ^= 1)),
        format!("ok; t loses [] with 0 and ends at {end}")
    );
}

#[test]
fn recovery_passes_a_higher_magic_and_not_a_lower_one() {
    assert_eq!(after_crash(&with_batch(5, |batch| batch[16] = 3)), "ok");
    let lost = "ok; t loses [250..=599] with 350 and ends at 250";
    assert_eq!(after_crash(&with_batch(5, |batch| batch[16] = 0)), lost);
}

#[test]
fn a_torn_write_is_cut_off_with_no_offset_lost() {
    let dir = killed(&Log::sample());
    dir.edit("t-0/400.log", |log| log.extend(&Batch::sample(10).at(600).encode()[..300]));
    let told = told(Forecast::new(), &dir);
    assert_eq!((told.outcome.as_str(), told.alarms), ("ok", vec![]));
    assert_eq!(told.changes, ["rebuild 400.index", "cut 400.log"]);
}

#[test]
fn after_a_clean_stop_only_the_headers_behind_the_last_index_entry_count() {
    for (batch, expected) in [(15, "ok"), (17, "abort")] {
        let dir = stopped(&Log::sample());
        edit_batch(&dir, "t-0/400.log", batch, |batch| batch[8..12].fill(0));
        assert_eq!(outcome(&dir), expected);
    }
    let dir = stopped(&Log::sample());
    dir.edit("t-0/400.index", |index| *index.iter_mut().nth_back(2).unwrap() = 9);
    assert_eq!(outcome(&dir), "ok; t loses [] with 0 and ends at 400");
}

#[test]
fn a_wrong_last_offset_is_seen_behind_a_damaged_batch() {
    let dir = stopped(&Log::sample());
    edit_batch(&dir, "t-0/400.log", 18, |batch| batch[100] ^= 1);
    edit_batch(&dir, "t-0/400.log", 19, |batch| batch[7] ^= 0x80);
    assert_eq!(outcome(&dir), "ok; t loses [] with 0 and ends at 728");
    assert_alarms(&dir, &["error batch-crc-mismatch 580-589", "error batch-offset-wrong 590-599"]);
}

#[test]
fn a_stale_snapshot_does_not_move_the_batches_behind_damage() {
    let dir = killed(&Log::sample());
    edit_batch(&dir, "t-0/400.log", 2, |batch| batch.fill(0xaa));
    dir.copy_in(&dir.path("t-0/400.snapshot"), "t-0/590.snapshot");
    assert_eq!(outcome(&dir), "ok; t loses [420..=599] with 170 and ends at 420");
}

#[test]
fn a_gap_before_the_last_batch_is_a_flipped_bit_only_if_nothing_is_compacted() {
    let dir = killed(&Log::default().fill(4));
    edit_batch(&dir, "t-0/0.log", 3, |batch| batch[7] ^= 64);
    assert_eq!(told(Forecast::new(), &dir).alarms[0], "error start-misreads-end");
    dir.checkpoint("cleaner", 0);
    assert_eq!(told(Forecast::new(), &dir).alarms, [""; 0]);
}

#[test]
fn a_jump_past_the_end_of_a_clean_stop_is_a_flipped_bit_in_a_compacted_log_too() {
    let dir = stopped(&Log::sample());
    dir.checkpoint("cleaner", 400);
    dir.resize("t-0/400.log", frame(&dir, "t-0/400.log", 19).start as u64);
    edit_batch(&dir, "t-0/400.log", 18, |batch| batch[5] ^= 2);
    assert_eq!(told(Forecast::new(), &dir).alarms[0], "error start-misreads-end");
}

#[test]
fn a_replay_for_want_of_a_snapshot_meets_damage_that_nothing_else_reads() {
    let dir = with_batch(5, |batch| batch.fill(0));
    dir.remove("t-0/600.snapshot");
    assert_eq!(outcome(&dir), "ok");
    dir.remove("t-0/400.snapshot");
    assert_eq!(outcome(&dir), "abort");
    dir.remove("t-0/200.snapshot");
    assert_eq!(outcome(&dir), "ok");
}

#[test]
fn a_swap_file_replaces_whatever_is_named_within_it() {
    let dir = stopped(&Log::sample());
    dir.write("t-0/200.log.swap", &dir.read("t-0/200.log")[..frame(&dir, "t-0/200.log", 5).start]);
    assert_eq!(outcome(&dir), "ok; t loses [250..=399] with 150 and ends at 600");
    dir.write("t-0/0.log.cleaned", "");
    assert_eq!(
        told(Forecast::new(), &dir).changes,
        ["delete 000.log.cleaned", "delete 200.log.swap"]
    );
}

#[test]
fn a_log_start_takes_the_segments_below_it_or_all_of_them() {
    let dir = stopped(&Log::sample());
    dir.checkpoint("log-start", 450);
    let meant = told(Forecast::new(), &dir);
    assert_eq!(
        (meant.outcome.as_str(), meant.alarms),
        ("ok; t loses [0..=399] with 400 and ends at 600", vec![])
    );
    dir.checkpoint("log-start", 601);
    assert_eq!(outcome(&dir), "ok; t loses [0..=599] with 600 and ends at 601");
}

#[test]
fn the_kind_of_exception_decides_between_abort_and_offline() {
    let id = "version: 0\ntopic_id: kfsckTestTopicIdAAAAAA";
    let cases: [(&str, Vec<u8>, &str); 8] = [
        ("t-0/leader-epoch-checkpoint", "0\n2\n0 0\n".into(), "offline"),
        ("t-0/leader-epoch-checkpoint", "0\n1\n0 x\n".into(), "abort"),
        ("t-0/leader-epoch-checkpoint", b"0\n1\n0 x\n\xff".into(), "offline"),
        ("t-0/partition.metadata", "".into(), "abort"),
        ("t-0/partition.metadata", vec![0; 43], "offline"),
        ("t-0/partition.metadata", format!("{id}\0\0\0").into(), "abort"),
        ("replication-offset-checkpoint", "0\n1\nt 0\n".into(), "offline"),
        ("replication-offset-checkpoint", "0\n1\nt 0 x\n".into(), "ok"),
    ];
    for (file, content, expected) in cases {
        let dir = stopped(&Log::sample());
        dir.write(file, &content);
        let told = told(Forecast::new(), &dir);
        assert_eq!((told.outcome.as_str(), told.alarms.len()), (expected, 1), "{content:?}");
    }
}

#[test]
fn an_open_transaction_turns_a_failed_log_dir_into_an_abort() {
    for (fixture, expected) in [("kafka-4.4", "offline"), ("kafka-4.4-killed", "abort")] {
        let dir = fixtures::copy(fixture);
        dir.edit("log-start-offset-checkpoint", |text| text[0] = b'4');
        assert_eq!(outcome(&dir), expected);
    }
}

#[test]
fn all_blockers_are_listed_in_one_run() {
    let dir = stopped(&Log::sample());
    dir.write("lost+found/file", "");
    dir.write("t-0/leader-epoch-checkpoint", [0; 9]);
    dir.write("t-0/._x.log", "");
    dir.resize("t-0/400.log", 40_000);
    let expected =
        ["aborts", "offline", "aborts", "aborts"].map(|what| format!("error start-{what}"));
    assert_eq!(told(Forecast::new(), &dir).alarms, expected);
}

#[test]
fn a_rebuilt_index_must_fit_the_topics_settings() {
    let dir = fixtures::copy("kafka-4.4-killed");
    dir.configure("orders", "segment.index.bytes", "120");
    assert_eq!(outcome(&dir), "ok");
    dir.configure("orders", "index.interval.bytes", "512");
    assert_eq!(outcome(&dir), "abort");
    assert_alarms(&dir, &["error start-aborts"; 2]);

    // The cut that the start after the remedy would make is foreseen too.
    dir.edit("orders-0/674.log", |log| *log.last_mut().unwrap() ^= 1);
    assert!(outcome(&dir).starts_with("abort; orders loses"));
}

#[test]
fn a_sole_voter_disowns_what_its_cut_metadata_log_forgets() {
    let dir = fixtures::copy("kafka-4.4");
    for snapshot in ["65-0000000001", "158-0000000002"] {
        dir.remove(&format!("__cluster_metadata-0/{snapshot:0>31}.checkpoint"));
    }
    edit_batch(&dir, METADATA, 2, |batch| batch[65] ^= 1);
    assert_eq!(outcome(&dir).matches("stray").count(), 11);

    let voters = r#""currentVoters":[{"voterId":2},"#;
    let state = String::from_utf8(dir.read("__cluster_metadata-0/quorum-state")).unwrap();
    dir.write("__cluster_metadata-0/quorum-state", state.replace(r#""currentVoters":["#, voters));
    assert_eq!(outcome(&dir).matches("stray").count(), 0);
}

#[test]
fn a_wrong_offset_in_the_metadata_log_aborts_only_if_it_has_old_records_replayed() {
    // The search for the snapshot's offset 158 begins at byte 8248. A topic is removed at 9.4 kB.
    for (position, expected) in [(6627, "ok"), (9275, "abort")] {
        let dir = fixtures::copy("kafka-4.4");
        let frames = kfsck_testdata::damage::frames(&dir.read(METADATA));
        let number = frames.iter().position(|frame| frame.end > position).unwrap();
        edit_batch(&dir, METADATA, number, |batch| batch[5] ^= 1);
        assert_eq!(outcome(&dir), expected);
    }
}

#[test]
fn a_snapshot_that_lost_only_its_footer_is_loaded() {
    let snapshot = "__cluster_metadata-0/00000000000000000158-0000000002.checkpoint";
    for (cut, expected) in [(10, "ok"), (200, "abort")] {
        let dir = fixtures::copy("kafka-4.4");
        let bytes = dir.read(snapshot);
        dir.remove(snapshot);
        dir.write(snapshot, &bytes[..bytes.len() - cut]);
        assert_eq!(outcome(&dir), expected);
    }
}

fn led_by_the_first(brokers: i32, leader_epoch: i32) -> Assignment {
    Assignment { isr: vec![1], leader_epoch, ..Assignment::in_sync(brokers) }
}

#[test]
fn a_follower_truncates_to_where_its_history_leaves_the_leaders() {
    let shared = Log::default().elect(1).fill(5);
    let leader = shared.clone().fill(1).elect(3).fill(2).elect(5).fill(4);
    let behind = shared.clone();
    let deposed = shared.clone().fill(3);
    let twice_deposed = shared.elect(2).fill(1).elect(4).fill(9);
    let dir = cluster(&[leader, behind, deposed, twice_deposed], &led_by_the_first(4, 5));
    let alarms = told(Forecast::new(), &dir).alarms;
    assert_eq!(alarms, ["error rejoin-truncates 60-79", "error rejoin-truncates 50-149"]);

    dir.write("b3/replication-offset-checkpoint", "0\n1\nt 0 60\n");
    assert_eq!(told(Forecast::new(), &dir).alarms[0], "warning rejoin-truncates 60-79");
}

#[test]
fn a_follower_behind_the_leaders_retention_has_not_diverged() {
    let logs = [Log::starting_at(500).elect(4).fill(3), Log::default().elect(1).fill(3)];
    let dir = cluster(&logs, &led_by_the_first(2, 4));
    assert_eq!(told(Forecast::new(), &dir).alarms, [""; 0]);
}
