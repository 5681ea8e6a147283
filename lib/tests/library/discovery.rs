//! What is found under a path.

use std::path::Path;

use kfsck::{Code, ErrorKind, FileKind, FileState, Inventory, PartitionState};
use kfsck_testdata::{Log, LogDir};

use crate::support::{alarms_in, assert_alarms, edit_batch, findings};

fn names(inventory: &Inventory) -> Vec<String> {
    let name = |partition: &kfsck::Partition| {
        format!("{}-{}", partition.topic().unwrap_or("?"), partition.number().unwrap_or(-1))
    };
    inventory.partitions().map(name).collect()
}

#[test]
fn log_dirs_are_found_at_any_depth_and_partitions_sort_by_number() {
    let folder = LogDir::empty("backup");
    let broker = LogDir::stopped(&Log::sample());
    broker.copy_in(&broker.path("t-0"), "t-10");
    broker.copy_in(&broker.path("t-0"), "t-9");
    folder.copy_in(broker.root(), "hosts/broker-1");
    folder.copy_in(&broker.path("t-0"), "hosts/broker-2/kafka/u-3");
    let inventory = Inventory::open([folder.root()]).unwrap();
    assert_eq!(names(&inventory), ["t-0", "t-9", "t-10", "u-3"]);
    assert_eq!(inventory.log_dirs().len(), 2);
}

#[test]
fn leftovers_and_directories_set_aside_are_told_from_live_data() {
    let dir = LogDir::stopped(&Log::sample());
    for suffix in ["deleted", "cleaned", "swap"] {
        dir.copy_in(&dir.path("t-0/0.log"), &format!("t-0/0.log.{suffix}"));
    }
    for suffix in ["delete", "future", "stray"] {
        dir.copy_in(&dir.path("t-0"), &format!("t-0.dd3281040fff4715b75ebaf4dae71305-{suffix}"));
    }
    let inventory = Inventory::open([dir.root()]).unwrap();
    let states: Vec<_> = inventory.partitions().map(|partition| partition.state()).collect();
    assert_eq!(
        states,
        [
            PartitionState::Live,
            PartitionState::Delete,
            PartitionState::Future,
            PartitionState::Stray
        ]
    );

    let live = inventory.partitions().next().unwrap();
    assert_eq!(
        live.segments().unwrap().iter().map(|segment| segment.base_offset()).collect::<Vec<_>>(),
        [0, 200, 400]
    );
    let files = live.files().unwrap();
    let logs: Vec<_> = files
        .iter()
        .filter(|file| file.kind() == FileKind::Log && file.offset() == Some(0))
        .map(|file| file.state())
        .collect();
    assert_eq!(logs, [FileState::Live, FileState::Cleaned, FileState::Deleted, FileState::Swap]);
    assert_alarms(&dir, &[]);
}

#[test]
fn paths_that_overlap_count_once() {
    let dir = LogDir::stopped(&Log::sample());
    let paths = [
        dir.path("t-0/0.log"),
        dir.path("t-0/../t-0"),
        dir.root().to_owned(),
        dir.root().join("."),
    ];
    assert_eq!(names(&Inventory::open(&paths).unwrap()), ["t-0"]);
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_a_loop_ends() {
    let (folder, broker) = (LogDir::empty("links"), LogDir::stopped(&Log::sample()));
    std::os::unix::fs::symlink(broker.root(), folder.path("data")).unwrap();
    std::os::unix::fs::symlink(folder.root(), folder.path("loop")).unwrap();
    std::os::unix::fs::symlink("/no/such/disk", broker.path("gone-0")).unwrap();
    assert_eq!(names(&Inventory::open([folder.root()]).unwrap()), ["gone-0", "t-0"]);
    assert_alarms(&folder, &["warning unreadable"]);
}

#[test]
fn a_path_with_nothing_of_kafka_is_an_error_that_names_it() {
    let dir = LogDir::empty("nothing");
    dir.write("server.log", "[2026-01-01] INFO started\n".repeat(100));
    let kind = |path: &Path| {
        Inventory::open([path]).map(drop).map_err(|error| (error.kind(), error.path() == path))
    };
    assert_eq!(kind(&dir.path("absent")), Err((ErrorKind::Io, true)));
    assert_eq!(kind(dir.root()), Err((ErrorKind::NotKafka, true)));
    assert_eq!(kind(&dir.path("server.log")), Err((ErrorKind::NotKafka, true)));
}

#[test]
fn a_copy_of_a_segment_is_recognised_by_its_content() {
    let dir = LogDir::empty("evidence");
    dir.write("from-broker-2.bin", Log::starting_at(500).fill(9).bytes());
    assert_eq!(
        findings(dir.root()).iter().map(|finding| finding.code()).collect::<Vec<_>>(),
        [Code::SEGMENT_COPY]
    );

    edit_batch(&dir, "from-broker-2.bin", 0, |batch| batch[100] ^= 1);
    assert_alarms(&dir, &["error batch-crc-mismatch 500-509"]);
    // With its first page gone it is recognised only when it is named.
    dir.edit("from-broker-2.bin", |bytes| bytes[..4096].fill(0));
    assert_eq!(alarms_in(&findings(&dir.path("from-broker-2.bin"))), ["error zeroed-range"]);
}

#[test]
fn a_file_named_alone_is_judged_with_its_siblings_and_its_parents_checkpoints() {
    let dir = LogDir::stopped(&Log::sample());
    dir.edit("t-0/400.log", |bytes| bytes.truncate(bytes.len() - 5));
    dir.edit("t-0/200.index", |bytes| bytes[7] ^= 1);
    let alone = |file| alarms_in(&findings(&dir.path(file)));
    assert_eq!(alone("t-0/400.log"), ["error torn-tail 590-599"]);
    assert_eq!(alone("t-0/200.index"), ["error index-mismatch"]);
    assert_eq!(alone("t-0").len(), 2);
    for sound in [
        "t-0/0.log",
        "t-0/200.log",
        "t-0/leader-epoch-checkpoint",
        "t-0/200.snapshot",
        "meta.properties",
    ] {
        assert_eq!(alone(sound), [""; 0], "{sound}");
    }
}

#[test]
fn an_index_with_no_log_gets_the_checks_that_it_allows() {
    let (broker, dir) = (LogDir::stopped(&Log::sample()), LogDir::empty("ticket"));
    dir.copy_in(&broker.path("t-0/200.index"), "200.index");
    assert_eq!(
        findings(&dir.path("200.index")).iter().map(|finding| finding.code()).collect::<Vec<_>>(),
        [Code::INDEX_UNVERIFIED]
    );
    dir.edit("200.index", |bytes| bytes.rotate_left(8));
    assert_eq!(alarms_in(&findings(&dir.path("200.index"))), ["error index-corrupt"]);
}
