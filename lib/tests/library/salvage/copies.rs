//! What other copies may add, and what they may not.

use kfsck::SalvageKind;
use kfsck_testdata::{Batch, Log, LogDir, Record, damage};

use super::{batches, lossy, plan, salvaged};
use crate::support::edit_batch;

fn with_a_hole(log: &Log) -> LogDir {
    let dir = LogDir::stopped(log);
    edit_batch(&dir, "t-0/0.log", 5, |bytes| bytes[30..].fill(0xee));
    dir
}

fn other_records() -> Batch {
    Batch::of_values(["other"; 10])
}

#[test]
fn holes_are_filled_by_offset_from_copies_that_are_cut_otherwise_and_damaged_too() {
    let dir = LogDir::stopped(&Log::sample());
    ["log", "index", "timeindex"].iter().for_each(|kind| dir.remove(&format!("t-0/200.{kind}")));
    let (one, other) = (Log::default().fill(25).roll().fill(35), Log::default().fill(60));
    let (one, other) = (LogDir::stopped(&one), LogDir::stopped(&other));
    edit_batch(&one, "t-0/250.log", 2, |bytes| bytes[99] ^= 1);

    assert!(salvaged(&dir, &[one.root()]).plan.loses_data());
    let copy = salvaged(&dir, &[one.root(), other.root()]);
    assert!(batches(&copy.output()) == Log::sample().bytes() && copy.has(".kafka_cleanshutdown"));
    let filled = copy.plan.items().filter(|item| item.kind() == SalvageKind::Filled);
    let from_other: Vec<_> = filled.filter(|item| item.path().starts_with(other.root())).collect();
    assert_eq!(from_other.iter().map(|item| item.offsets()).collect::<Vec<_>>(), [Some(270..=279)]);
}

#[test]
fn a_copy_lends_what_its_own_salvage_would_mend_unless_a_sound_copy_has_it() {
    let sound = LogDir::stopped(&Log::sample());
    // A bit of the base offset, and two of the leader epoch.
    for (byte, bit) in [(6, 0x10), (14, 0x01), (12, 0x80)] {
        for batch in [0, 7, 19] {
            let [dir, faulty] = [(); 2].map(|()| LogDir::stopped(&Log::sample()));
            dir.remove_segment("t-0/200");
            edit_batch(&faulty, "t-0/200.log", batch, |bytes| bytes[byte] ^= bit);
            let copy = salvaged(&dir, &[faulty.root()]);
            assert!(batches(&copy.output()) == Log::sample().bytes(), "{:?}", copy.news());
            assert!(copy.says(SalvageKind::Filled, "which had"));
            let copy = salvaged(&dir, &[faulty.root(), sound.root()]);
            assert!(!copy.plan.loses_data() && !copy.says(SalvageKind::Filled, "which had"));
        }
    }
}

#[test]
fn a_bit_of_a_copy_is_flipped_back_only_on_request() {
    let (dir, faulty) = (with_a_hole(&Log::sample()), LogDir::stopped(&Log::sample()));
    edit_batch(&faulty, "t-0/0.log", 5, |bytes| bytes[99] ^= 1);
    assert_eq!(salvaged(&dir, &[faulty.root()]).news(), ["lost 50-59"]);
    let copy = plan(lossy().fix_bits(true), dir.root(), &[faulty.root()]).written();
    assert_eq!(copy.news(), ["bit-fixed 50-59"]);
    assert!(batches(&copy.output()) == Log::sample().bytes());
}

#[test]
fn a_copy_lends_no_batch_that_was_written_to_the_wrong_place() {
    let log = Log::default().fill(5).push(Batch::of_values(["right"; 10])).push(other_records());
    let log = log.fill(1).push(other_records());
    let (dir, faulty) = (with_a_hole(&log), LogDir::stopped(&log));
    faulty.edit("t-0/0.log", |bytes| {
        let frames = damage::frames(bytes);
        bytes.copy_within(frames[8].clone(), frames[5].start);
    });
    assert_eq!(salvaged(&dir, &[faulty.root()]).news(), ["lost 50-59"]);
}

#[test]
fn a_deleted_file_fills_a_hole_and_brings_back_nothing_that_retention_took() {
    let dir = LogDir::stopped(&Log::sample());
    dir.rename("t-0/0.log", "t-0/0.log.deleted");
    dir.rename("t-0/200.log", "t-0/200.log.deleted");
    dir.write("t-0/200.log", &dir.read("t-0/200.log.deleted")[..5000]);
    let copy = salvaged(&dir, &[]);
    assert_eq!(copy.news(), ["caution 0-199", "filled 240-399"]);
    assert!(!copy.has("t-0/0.log") && !copy.has("t-0/200.log.deleted"));
}

#[test]
fn a_diverged_copy_is_never_used() {
    let dir = with_a_hole(&Log::default().fill(5).elect(2).fill(5));
    let common = || Log::default().fill(5);
    let deposed_leader = common().push(other_records());
    let longer_deposed_leader = common().push(other_records()).fill(4);
    let later_leader = common().elect(3).push(other_records());
    let same_epochs = common().elect(2).push(other_records()).push(other_records());
    for diverged in [deposed_leader, longer_deposed_leader, later_leader, same_epochs] {
        let copy = salvaged(&dir, &[LogDir::stopped(&diverged).root()]);
        assert_eq!(copy.news(), ["lost 50-59"]);
        assert!(copy.says(SalvageKind::Caution, "history"));
    }
    let lagging = LogDir::stopped(&common().elect(2).fill(1));
    assert_eq!(salvaged(&dir, &[lagging.root()]).news(), ["filled 50-59"]);
    // Only the checkpoint knows in which epoch the hole lies.
    dir.remove("t-0/leader-epoch-checkpoint");
    assert_eq!(salvaged(&dir, &[lagging.root()]).news(), ["lost 50-59"]);
}

#[test]
fn another_topic_or_partition_is_never_used() {
    let (dir, other) = (with_a_hole(&Log::sample()), LogDir::stopped(&Log::sample()));
    other.rename("t-0", "t-1");
    assert_eq!(salvaged(&dir, &[other.root()]).news(), ["lost 50-59"]);
    other.rename("t-1", "t-0");
    other.write("t-0/partition.metadata", "version: 0\ntopic_id: q1Sh-9_ISia_zwGINzRvyQ");
    assert!(salvaged(&dir, &[other.root()]).says(SalvageKind::Caution, "another topic id"));
}

#[test]
fn a_loose_segment_is_used_only_if_it_shares_a_batch() {
    let (dir, folder) = (with_a_hole(&Log::sample()), LogDir::empty("loose"));
    folder.write("only-the-hole", Log::starting_at(50).fill(1).bytes());
    folder.write("with-a-neighbour", Log::starting_at(50).fill(2).bytes());
    assert_eq!(salvaged(&dir, &[&folder.path("only-the-hole")]).news(), ["lost 50-59"]);
    assert_eq!(salvaged(&dir, &[&folder.path("with-a-neighbour")]).news(), ["filled 50-59"]);
}

#[test]
fn a_copy_that_is_ahead_does_not_lengthen_the_log() {
    let (dir, ahead) = (LogDir::stopped(&Log::sample()), LogDir::stopped(&Log::sample().fill(5)));
    dir.resize("t-0/400.log", 5000);
    assert!(batches(&salvaged(&dir, &[ahead.root()]).output()) == Log::sample().bytes());
}

#[test]
fn a_copy_that_is_less_compacted_must_not_undo_a_deletion() {
    let keyed = |keys: &[&str], value: Option<&str>| {
        Batch::new(keys.iter().map(|key| Record {
            key: Some(key.as_bytes().to_vec()),
            value: value.map(|value| value.as_bytes().to_vec()),
            ..Record::default()
        }))
    };
    let start = |both: Batch| Log::default().fill(5).push(both).fill(1);
    let both = || keyed(&["stays", "goes"], Some("value"));
    let uncleaned = LogDir::stopped(&start(both()).push(keyed(&["goes"], None)).fill(1));

    let has_tombstone = start(both().compacted_to(&[0])).push(keyed(&["goes"], None)).fill(1);
    let dir = with_a_hole(&has_tombstone);
    dir.checkpoint("cleaner", 63);
    let copy = salvaged(&dir, &[uncleaned.root()]);
    assert_eq!(copy.news(), ["filled 50-51"]);
    assert_eq!(copy.read("cleaner-offset-checkpoint"), b"0\n1\nt 0 50\n");

    let dir = with_a_hole(&start(both().compacted_to(&[0])).skip(1).fill(1));
    dir.checkpoint("cleaner", 63);
    let never_saw_the_tombstone = LogDir::stopped(&start(both()));
    let copy = salvaged(&dir, &[never_saw_the_tombstone.root()]);
    assert!(copy.news() == ["lost 50-51"] && copy.says(SalvageKind::Caution, "bring back"));
    // The record is safe only together with its tombstone, so the whole copy is taken.
    assert!(batches(&salvaged(&dir, &[uncleaned.root()]).output()) == batches(uncleaned.root()));

    let dir = LogDir::stopped(&start(both().compacted_to(&[0])).skip(1).fill(1));
    dir.checkpoint("cleaner", 63);
    edit_batch(&dir, "t-0/0.log", 5, |bytes| bytes[70] ^= 1);
    let copy = plan(lossy().fix_bits(true), dir.root(), &[uncleaned.root()]).written();
    assert!(batches(&copy.output()) == batches(uncleaned.root()), "{:?}", copy.news());
}

#[test]
fn a_swap_file_counts_once_the_old_files_have_begun_to_go() {
    let dir = LogDir::stopped(&Log::sample());
    let cleaned = Log::default().fill(1).skip(380).fill(1).bytes();
    dir.checkpoint("cleaner", 0);
    dir.write("t-0/0.log.swap", &cleaned);
    assert!(batches(&salvaged(&dir, &[]).output()) == Log::sample().bytes());

    for kind in ["log", "index", "timeindex"] {
        dir.rename(&format!("t-0/0.{kind}"), &format!("t-0/0.{kind}.deleted"));
    }
    let copy = salvaged(&dir, &[]);
    assert!(batches(&copy.output()) == [cleaned, dir.read("t-0/400.log")].concat());
    assert!(!copy.plan.loses_data());
}

#[test]
fn an_end_that_a_crash_cost_is_taken_from_a_copy() {
    let (dir, peer) = (LogDir::killed(&Log::sample()), LogDir::killed(&Log::sample()));
    dir.resize("t-0/400.log", 5000);
    assert!(batches(&salvaged(&dir, &[peer.root()]).output()) == Log::sample().bytes());
}

#[test]
fn a_log_start_that_is_lost_is_taken_from_a_copy() {
    let (dir, peer) = (LogDir::stopped(&Log::sample()), LogDir::stopped(&Log::sample()));
    peer.checkpoint("log-start", 120);
    dir.write("log-start-offset-checkpoint", "\0\0\0");
    assert_eq!(
        salvaged(&dir, &[peer.root()]).read("log-start-offset-checkpoint"),
        b"0\n1\nt 0 120\n"
    );
}
