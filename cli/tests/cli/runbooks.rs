//! Runs the commands in `docs/runbooks` on the incident that each page is about.

use std::path::Path;
use std::process::Command;

use kfsck::{Decompressor, Describe, Inventory, Scan};
use kfsck_testdata::{Assignment, Batch, Disk, Log, LogDir, Record, Rng, damage, fixtures};

use crate::support::{assert_current, run};

/// Holds the page against what its `$` lines print in `scene`.
fn replay(name: &str, scene: &LogDir) {
    let page = format!("docs/runbooks/{name}.md");
    let text = std::fs::read_to_string(fixtures::path("..").join(&page)).unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_kfsck")).parent().unwrap();
    let search_path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let (mut replayed, mut is_transcript) = (String::new(), false);
    for line in text.lines() {
        if line.starts_with("```") {
            is_transcript = line == "```console";
        } else if let Some(command) = line.strip_prefix("$ ").filter(|_| is_transcript) {
            let mut shell = Command::new("sh");
            shell.current_dir(scene.root()).env("PATH", &search_path).env_remove("CLICOLOR_FORCE");
            // The scene must not age.
            let command =
                ["kfsck forecast", "kfsck triage"].iter().fold(command.to_owned(), |line, it| {
                    line.replace(it, &format!("{it} --at {}", fixtures::WRITTEN_AT))
                });
            let printed = run(shell.args(["-c", &format!("exec 2>&1; {command}")])).stdout;
            replayed += &format!("{line}\n{printed}");
            continue;
        } else if is_transcript {
            continue;
        }
        replayed += &format!("{line}\n");
    }
    assert_current(&page, &replayed);
}

fn scene(log_dirs: &[(&str, &Path)]) -> LogDir {
    let scene = LogDir::empty("scene");
    log_dirs.iter().for_each(|(name, from)| scene.copy_in(from, name));
    scene
}

#[test]
fn a_stuck_consumer() {
    let scene = scene(&[("data", &fixtures::path("healthy"))]);
    let inventory = Inventory::open([scene.path("data/orders-0")]).unwrap();
    let groups = Describe::new().groups(&inventory, &["billing"]);
    let stuck_at = groups.items()[0].offsets[0].offset;
    let segments = inventory.partitions().next().unwrap().segments().unwrap();
    let log = segments.iter().rfind(|segment| segment.base_offset() <= stuck_at).unwrap().log();
    let mut bytes = log.read().unwrap();
    let mut batches = Scan::new(&bytes).filter_map(|entry| entry.intact_batch());
    let batch = batches.find(|batch| batch.last_offset() >= stuck_at).unwrap();
    let mut decompressor = Decompressor::new();
    let mut records = batch.records(&mut decompressor).unwrap().map(Result::unwrap);
    let value = records.find(|record| record.offset() == stuck_at).unwrap().value().unwrap();
    let last_byte = value.as_ptr_range().end.addr() - bytes.as_ptr().addr() - 1;
    bytes[last_byte] = b',';
    damage::reseal_all(&mut bytes);
    std::fs::write(log.path(), bytes).unwrap();
    replay("stuck-consumer", &scene);
}

#[test]
fn a_cluster_that_is_down() {
    let (data, backup) = (fixtures::path("damaged"), fixtures::path("healthy"));
    replay("cluster-is-down", &scene(&[("data", &data), ("backup", &backup)]));
}

#[test]
fn a_hole_in_a_segment() {
    let (data, backup) = (fixtures::path("damaged"), fixtures::path("healthy"));
    replay("hole-in-a-segment", &scene(&[("data", &data), ("backup", &backup)]));
}

#[test]
fn a_broker_that_will_not_start() {
    let scene = scene(&[("data", &fixtures::path("healthy"))]);
    std::fs::create_dir(scene.path("data/lost+found")).unwrap();
    scene.edit("data/orders-1/leader-epoch-checkpoint", |bytes| bytes.fill(0));
    replay("broker-will-not-start", &scene);
}

#[test]
fn replicas_that_disagree() {
    let common = Log::default().fill(40);
    let old_leader = LogDir::stopped(&common.clone().fill(6));
    let new_leader = LogDir::stopped(&common.elect(1).push(Batch::of_values(["new"; 25])));
    new_leader.write("meta.properties", "version=1\nnode.id=2\ncluster.id=kfsckTestClusterAAAAAA");
    let brokers = [("broker-1", old_leader.root()), ("broker-2", new_leader.root())];
    let scene = scene(&brokers);
    let assignment =
        Assignment { isr: vec![2], leader: Some(2), leader_epoch: 1, ..Assignment::in_sync(2) };
    let keep = Record::config("t", "retention.ms", "-1");
    let records = [&Record::topic(&assignment)[..], &[keep]].concat();
    for (node, _) in brokers {
        scene.write_metadata(node, &records, &[1, 2]);
    }
    replay("replicas-disagree", &scene);
}

#[test]
fn a_nightly_backup_check() {
    replay("nightly-backup-check", &scene(&[("snapshot", &fixtures::path("healthy"))]));
}

#[test]
fn a_deleted_topic() {
    let (dir, rng) = (LogDir::empty("scene"), &mut Rng::new(1));
    let mut log = |number| {
        (0..40).fold(Log::default(), |log, _| {
            log.push(Batch::of_topic("order", Some((number, 2)), 9 + rng.below(9), rng))
        })
    };
    let logs = [log(0), log(1)];
    let rows =
        format!("0\n2\norders 0 {}\norders 1 {}\n", logs[0].end_offset(), logs[1].end_offset());
    let files = [logs[0].bytes(), logs[1].bytes(), rows.into_bytes(), Log::sample().bytes()];
    dir.write("disk.img", Disk::of(&files, 4096, 2..9, rng).bytes);
    dir.copy_in(LogDir::stopped(&Log::sample()).root(), "data");
    replay("a-topic-was-deleted", &dir);
}

#[test]
fn a_restore() {
    let dir = LogDir::cluster(&[Log::default(), Log::default()]);
    let records =
        [&Record::topic(&Assignment::in_sync(2))[..], &[Record::config("t", "retention.ms", "-1")]]
            .concat();
    ["b1", "b2"].iter().for_each(|node| dir.write_metadata(node, &records, &[1, 2]));
    Log::sample().write(&dir.path("backup/t-0"));
    replay("restore-into-another-cluster", &dir);
}
