use super::*;
use crate::engine::cluster::replay::coordinators::PartitionCount;
use crate::engine::cluster::replay::source::{ProblemKind, ReplayedCopy};
use crate::io::scan::reader::Scan;

const OFFSETS_LOG: &str = "__consumer_offsets-0/00000000000000000000.log";
const METADATA_LOG: &str = "__cluster_metadata-0/00000000000000000000.log";

fn healthy() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let dir = unpack("healthy", folder.path());
    (folder, dir)
}

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

fn flip_a_bit(bytes: &mut [u8]) {
    bytes[70] ^= 1;
}

/// Where the batch starts that is `from_end` batches before the end.
fn batch_start(bytes: &[u8], from_end: usize) -> usize {
    let starts: Vec<_> = Scan::new(bytes).map(|entry| entry.range().start as usize).collect();
    starts[starts.len() - from_end]
}

fn kinds(source: &ReplayedCopy) -> Vec<ProblemKind> {
    source.problems.iter().map(|flaw| flaw.kind).collect()
}

fn offsets_source(path: &Path) -> ReplayedCopy {
    load(path).groups.coordinators.present[&0].clone()
}

#[test]
fn crash_residue_is_no_flaw() {
    for (cut, zeros) in [(20, 0), (0, 4096), (20, 4096)] {
        let (_folder, dir) = healthy();
        edit(&dir.join(OFFSETS_LOG), |bytes| {
            bytes.truncate(bytes.len() - cut);
            bytes.resize(bytes.len() + zeros, 0);
        });
        let after_a_clean_stop = if cut > 0 { vec![ProblemKind::Damaged] } else { Vec::new() };
        assert_eq!(kinds(&offsets_source(&dir)), after_a_clean_stop);

        fs::remove_file(dir.join(".kafka_cleanshutdown")).unwrap();
        for checkpoint in ["recovery-point", "replication"] {
            fs::write(dir.join(format!("{checkpoint}-offset-checkpoint")), "0\n0\n").unwrap();
        }
        for file in
            fs::read_dir(dir.join("__consumer_offsets-0")).unwrap().map(|it| it.unwrap().path())
        {
            if file.extension() == Some("snapshot".as_ref()) {
                fs::remove_file(file).unwrap();
            }
        }
        assert_eq!(kinds(&offsets_source(&dir)), [], "{cut} bytes cut, {zeros} zeros");
    }
}

#[test]
fn damage_is_reported_and_the_rest_replayed() {
    let (_folder, dir) = healthy();
    edit(&dir.join(OFFSETS_LOG), |bytes| flip_a_bit(bytes));
    let groups = load(&dir).groups;
    assert_eq!(kinds(groups.coordinators.source_of("billing").unwrap()), [ProblemKind::Damaged]);
    assert_eq!(groups.by_id["billing"].offsets.len(), 2);
}

#[test]
fn records_of_another_topic_are_undecodable() {
    let (_folder, dir) = healthy();
    fs::copy(dir.join("orders-0/00000000000000000000.log"), dir.join(OFFSETS_LOG)).unwrap();
    assert_eq!(kinds(&offsets_source(&dir)), [ProblemKind::Undecodable]);
}

#[test]
fn a_missing_partition_is_named_and_a_stray_copy_does_not_count() {
    let (_folder, dir) = healthy();
    let stray = dir.join("__consumer_offsets-0.dd3281040fff4715b75ebaf4dae71305-stray");
    fs::rename(dir.join("__consumer_offsets-0"), stray).unwrap();
    let Groups { by_id, coordinators } = load(&dir).groups;
    assert!(by_id.is_empty());
    assert_eq!(coordinators.count, PartitionCount::Known(1));
    assert_eq!(Vec::from_iter(coordinators.missing()), [0]);
    assert_eq!(coordinators.partition_of("billing"), Some(0));
}

#[test]
fn the_epoch_decides_between_copies_then_the_length_then_the_damage() {
    let (folder, first) = healthy();
    let second = folder.path().join("second");
    fs::rename(fixtures::copy("healthy").root(), &second).unwrap();
    let chosen = || offsets_source(folder.path()).path.parent().unwrap().to_owned();
    assert_eq!(chosen(), first);

    edit(&first.join(OFFSETS_LOG), |bytes| flip_a_bit(bytes));
    assert_eq!(chosen(), second);

    edit(&second.join(OFFSETS_LOG), |bytes| bytes.truncate(batch_start(bytes, 1)));
    assert_eq!(chosen(), first);

    let end_offset = reach_of(&second.join("__consumer_offsets-0")).end_offset;
    let checkpoint = second.join("__consumer_offsets-0/leader-epoch-checkpoint");
    fs::write(&checkpoint, format!("0\n1\n99 {end_offset}\n")).unwrap();
    assert_eq!(chosen(), second);
    fs::write(&checkpoint, format!("0\n1\n99 {}\n", end_offset + 1)).unwrap();
    assert_eq!(chosen(), first);
}

#[test]
fn a_bad_snapshot_gives_way_to_an_older_one_or_to_the_log() {
    let (_folder, dir) = healthy();
    let sound = load(&dir).metadata.unwrap();
    let files =
        fs::read_dir(dir.join("__cluster_metadata-0")).unwrap().map(|file| file.unwrap().path());
    let snapshot = &files
        .filter(|path| path.extension().is_some_and(|end| end == "checkpoint"))
        .max()
        .unwrap();

    let newer = snapshot.with_file_name("00000000000000000100-0000000001.checkpoint");
    fs::copy(snapshot, &newer).unwrap();
    edit(&newer, |bytes| bytes.truncate(batch_start(bytes, 1)));
    // With the log's first batch damaged, only the older snapshot gives a complete replay.
    edit(&dir.join(METADATA_LOG), |bytes| flip_a_bit(bytes));
    let from_older = load(&dir).metadata.unwrap();
    edit(&dir.join(METADATA_LOG), |bytes| flip_a_bit(bytes));

    edit(snapshot, |bytes| flip_a_bit(bytes));
    let from_log = load(&dir).metadata.unwrap();
    for metadata in [from_older, from_log] {
        assert!(metadata.source().is_complete());
        assert!(metadata.topics().eq(sound.topics()));
        assert_eq!(metadata.brokers(), sound.brokers());
    }
}

#[test]
fn a_shorter_copy_of_the_metadata_stands_in_for_what_the_longest_has_lost() {
    let (folder, longest) = healthy();
    let sound = load(&longest).metadata.unwrap();
    let shorter = folder.path().join("shorter");
    fs::rename(fixtures::copy("healthy").root(), &shorter).unwrap();
    edit(&longest.join(METADATA_LOG), |bytes| {
        let start = batch_start(bytes, 2);
        flip_a_bit(&mut bytes[start..]);
    });
    edit(&shorter.join(METADATA_LOG), |bytes| bytes.truncate(batch_start(bytes, 1)));
    // These would show that the copy once was longer.
    let files = fs::read_dir(shorter.join("__cluster_metadata-0")).unwrap();
    for file in files.map(|it| it.unwrap().path()) {
        if file
            .extension()
            .is_some_and(|end| end == "snapshot" || end == "index" || end == "timeindex")
        {
            fs::remove_file(file).unwrap();
        }
    }
    let pieced = load(folder.path()).metadata.unwrap();
    assert_eq!(kinds(pieced.source()), []);
    assert!(pieced.topics().eq(sound.topics()));
    assert_eq!(pieced.last_time(), sound.last_time());

    edit(&shorter.join(METADATA_LOG), |bytes| bytes.truncate(batch_start(bytes, 1)));
    assert_eq!(kinds(load(folder.path()).metadata.unwrap().source()), [ProblemKind::Damaged]);
}

#[test]
fn only_the_log_after_the_snapshot_matters() {
    let (_folder, dir) = healthy();
    edit(&dir.join(METADATA_LOG), |bytes| flip_a_bit(bytes));
    assert_eq!(kinds(load(&dir).metadata.unwrap().source()), []);

    edit(&dir.join(METADATA_LOG), |bytes| {
        bytes.drain(batch_start(bytes, 2)..batch_start(bytes, 1));
    });
    assert_eq!(kinds(load(&dir).metadata.unwrap().source()), [ProblemKind::Gap]);
}

#[test]
fn a_copy_of_an_earlier_offsets_topic_is_not_replayed_for_its_higher_epoch() {
    let (folder, current) = healthy();
    let stale = folder.path().join("stale");
    fs::rename(fixtures::copy("healthy").root(), &stale).unwrap();
    let chosen = || offsets_source(folder.path()).path.parent().unwrap().to_owned();
    let offsets = stale.join("__consumer_offsets-0");
    let epochs = format!("0\n1\n99 {}\n", reach_of(&offsets).end_offset);
    fs::write(offsets.join("leader-epoch-checkpoint"), epochs).unwrap();
    assert_eq!(chosen(), stale);

    fs::write(offsets.join("partition.metadata"), "version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAHAA")
        .unwrap();
    assert_eq!(chosen(), current);
}
