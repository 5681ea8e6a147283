//! `check` on a log dir whose lock this process holds, as a broker would.
//! `testdata/kafka/check_running_broker.py` does the same with a real one.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use kfsck_testdata::{Batch, Log, LogDir, fixtures};
use rustix::fs::{FlockOperation, fcntl_lock};

use crate::support::kfsck;

pub fn hold(log_dir: &Path) -> File {
    let lock = File::create(log_dir.join(".lock")).unwrap();
    fcntl_lock(&lock, FlockOperation::NonBlockingLockExclusive).unwrap();
    lock
}

fn running(log: &Log) -> (LogDir, File) {
    let dir = LogDir::killed(log);
    let lock = hold(dir.root());
    (dir, lock)
}

fn codes(dir: &LogDir) -> Vec<String> {
    let findings = kfsck("check --format json", dir.root()).of_type("finding");
    let codes = findings.iter().map(|finding| finding["code"].as_str().unwrap().to_owned());
    codes.filter(|code| code != "preallocated").collect()
}

#[test]
fn a_write_under_way_is_no_alarm_and_damage_in_a_closed_segment_is() {
    let (dir, lock) = running(&Log::sample());
    dir.edit("t-0/400.log", |log| log.extend(&Batch::sample(10).at(600).encode()[..300]));
    assert_eq!(codes(&dir), ["broker-running", "files-changed"]);
    dir.edit("t-0/200.log", |log| log[5000] ^= 1);
    assert_eq!(codes(&dir), ["broker-running", "batch-crc-mismatch", "files-changed"]);
    drop(lock);
    assert_eq!(codes(&dir), ["unclean-shutdown", "batch-crc-mismatch", "torn-tail"]);
}

#[test]
fn committed_damage_in_the_active_segment_is_an_error() {
    let (dir, _lock) = running(&Log::sample());
    dir.edit("t-0/400.log", |log| log[5000] ^= 1);
    dir.checkpoint("replication", 600);
    assert_eq!(codes(&dir), ["broker-running", "batch-crc-mismatch"]);
}

#[test]
fn segments_that_vanish_and_checkpoints_that_grow_are_no_alarm() {
    const SEGMENTS: i64 = 150;
    let (dir, _lock) = running(&(0..SEGMENTS).fold(Log::default(), |log, _| log.fill(1).roll()));
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for base in (0..SEGMENTS).map(|segment| segment * 10) {
                for file in ["log", "index", "timeindex"].map(|kind| format!("t-0/{base}.{kind}")) {
                    dir.rename(&file, &format!("{file}.deleted"));
                }
                let rows = format!("0\n1\n{} 0 1\n", "x".repeat(base as usize / 10 + 1));
                dir.write("cleaner-offset-checkpoint.tmp", rows);
                dir.rename("cleaner-offset-checkpoint.tmp", "cleaner-offset-checkpoint");
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
            is_done.store(true, Ordering::Relaxed);
        });
        while !is_done.load(Ordering::Relaxed) {
            let run = kfsck("check --strict", dir.root());
            assert_eq!(run.status, 0, "{}", run.stdout);
        }
    });
}

#[test]
fn the_files_of_a_deleted_partition_may_vanish() {
    let (dir, _lock) = running(&Log::default().fill(1));
    let deleted = Vec::from_iter((0..150).map(|number| format!("d-{number}.{number:032x}-delete")));
    for partition in &deleted {
        dir.copy_in(&dir.path("t-0"), partition);
    }
    std::thread::scope(|scope| {
        let broker = scope.spawn(|| {
            for partition in deleted.iter().cycle().step_by(7).take(deleted.len()) {
                dir.remove(&format!("{partition}/leader-epoch-checkpoint"));
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
        });
        while !broker.is_finished() {
            let codes = codes(&dir);
            assert!(!codes.contains(&"unreadable".to_owned()), "{codes:?}");
        }
    });
}

#[test]
fn a_broker_that_could_not_start_again_is_told_so() {
    let dir = fixtures::copy("kafka-4.4-killed");
    dir.configure("orders", "segment.index.bytes", "24");
    let _lock = hold(dir.root());
    let alarms = kfsck("check --format json", dir.root()).alarms();
    assert_eq!(Vec::from_iter(alarms.iter().map(|alarm| &alarm["code"])), ["start-aborts"; 2]);
}
