//! Replicas that differ in one known way.

use std::ops::ControlFlow;
use std::path::Path;

use kfsck::{Committed, Compare, CompareOutput, Comparison, Finding, Inventory, Verdict};
use kfsck_testdata::{Batch, Codec, Log, LogDir, Record, damage};
use proptest::prelude::*;

use crate::support::{alarms_in, threads};

pub struct Outcome {
    pub findings: Vec<Finding>,
    pub partition: Comparison,
}

pub fn run(compare: Compare, paths: &[&Path]) -> Outcome {
    let (mut findings, mut partitions) = (Vec::new(), Vec::new());
    let summary = compare.resources(threads(1)).run(&Inventory::open(paths).unwrap(), |output| {
        match output {
            CompareOutput::Finding(finding) => findings.push(finding),
            CompareOutput::Partition(partition) => partitions.push(partition),
            _ => {}
        }
        ControlFlow::Continue(())
    });
    assert!(!summary.unwrap().was_stopped());
    Outcome { findings, partition: partitions.remove(0) }
}

fn compare(dirs: &[&LogDir]) -> Outcome {
    run(Compare::new(), &dirs.iter().map(|dir| dir.root()).collect::<Vec<_>>())
}

impl Outcome {
    #[track_caller]
    pub fn is(&self, verdict: Verdict, alarms: &[&str]) -> &Self {
        assert_eq!(alarms_in(&self.findings), alarms, "{:#?}", self.findings);
        assert_eq!(self.partition.verdict(), verdict, "{:#?}", self.findings);
        self
    }

    #[track_caller]
    fn trusts(&self, dir: Option<&LogDir>) -> &Self {
        let expected = dir.map(|dir| dir.path("t-0"));
        assert_eq!(self.partition.trust(), expected.as_deref(), "{}", self.partition.reason());
        self
    }

    #[track_caller]
    fn blames(&self, dir: &LogDir) {
        assert!(self.findings[0].path().starts_with(dir.root()), "{:#?}", self.findings);
    }
}

/// Changes the last byte of a value in the batch with this number, and reseals it.
pub fn alter(dir: &LogDir, segment: &str, batch: usize) {
    dir.edit(segment, |bytes| {
        let frame = damage::frames(bytes)[batch].clone();
        bytes[frame.end - 2] ^= 1;
        damage::reseal(bytes, frame.start);
    });
}

fn put(key: &str, value: Option<&str>) -> Batch {
    let record =
        Record { key: Some(key.into()), value: value.map(Into::into), ..Record::default() };
    Batch::new([record]).timed(1_790_000_000_000)
}

/// A compacted replica of `batches`, each at its own offset, without those at `cleaned`.
fn compacted(batches: &[Batch], cleaned: &[usize]) -> LogDir {
    let log = batches.iter().enumerate().fold(Log::default(), |log, (offset, batch)| {
        if cleaned.contains(&offset) { log.skip(1) } else { log.push(batch.clone()) }
    });
    let dir = LogDir::stopped(&log.roll());
    dir.checkpoint("cleaner", batches.len() as i64);
    dir
}

#[test]
fn segments_do_not_matter_and_neither_does_retention() {
    let one = LogDir::stopped(&Log::default().fill(7).roll().fill(13));
    let other = LogDir::stopped(&Log::default().fill(12).roll().fill(8));
    compare(&[&one, &other]).is(Verdict::Identical, &[]);
    one.remove("t-0/0.log");
    compare(&[&one, &other]).is(Verdict::Equivalent, &[]).trusts(Some(&other));
    run(Compare::new().strict(), &[one.root(), other.root()])
        .is(Verdict::Equivalent, &["error replica-starts-later 0-69"]);
}

#[test]
fn lag_fails_only_a_strict_run_and_only_when_committed() {
    let (behind, ahead) =
        (LogDir::stopped(&Log::default().fill(5)), LogDir::stopped(&Log::default().fill(8)));
    let outcome = compare(&[&behind, &ahead]);
    outcome.is(Verdict::Lagging, &[]).trusts(Some(&ahead));
    assert_eq!(outcome.partition.lag(), Some(50..=79));
    let strictly = || run(Compare::new().strict(), &[behind.root(), ahead.root()]);
    strictly().is(Verdict::Lagging, &["error replica-lags 50-79"]);
    ahead.checkpoint("replication", 50);
    strictly().is(Verdict::Lagging, &[]);
    behind.remove("t-0");
    strictly().is(Verdict::Single, &["error replica-missing"]);
}

#[test]
fn every_differing_range_is_found_and_only_a_majority_decides() {
    let [odd, one, other] = [(); 3].map(|()| LogDir::stopped(&Log::sample()));
    alter(&odd, "t-0/0.log", 3);
    alter(&odd, "t-0/400.log", 1);
    let alarms = ["error content-differs 39-39", "error content-differs 419-419"];
    compare(&[&odd, &one]).is(Verdict::Diverged, &alarms).trusts(None);
    compare(&[&one, &odd, &other]).is(Verdict::Diverged, &alarms).trusts(Some(&one)).blames(&odd);
}

#[test]
fn a_sound_copy_is_trusted_only_if_it_holds_everything() {
    let [broken, whole] = [(); 2].map(|()| LogDir::stopped(&Log::sample()));
    broken.edit("t-0/200.log", |bytes| bytes[100] ^= 1);
    let alarms = ["error batch-crc-mismatch 200-209"];
    compare(&[&broken, &whole]).is(Verdict::Damaged, &alarms).trusts(Some(&whole));
    let behind = LogDir::stopped(&Log::default().fill(30));
    compare(&[&broken, &behind]).is(Verdict::Damaged, &alarms).trusts(None);
}

#[test]
fn a_torn_write_after_a_crash_is_no_error() {
    let (torn, whole) = (LogDir::killed(&Log::sample()), LogDir::stopped(&Log::sample()));
    torn.edit("t-0/400.log", |bytes| bytes.truncate(bytes.len() - 100));
    compare(&[&torn, &whole])
        .is(Verdict::Lagging, &["warning torn-tail 590-599"])
        .trusts(Some(&whole));
}

#[test]
fn a_lost_segment_is_not_taken_for_compaction() {
    let [holed, whole] = [(); 2].map(|()| LogDir::stopped(&Log::sample()));
    holed.remove("t-0/200.log");
    compare(&[&holed, &whole])
        .is(Verdict::Damaged, &["error segment-missing 200-399"])
        .trusts(Some(&whole));
    // With its indexes gone too, only the other copy can prove it.
    holed.remove_segment("t-0/200");
    compare(&[&holed, &whole])
        .is(Verdict::Diverged, &["error records-missing 200-399"])
        .trusts(Some(&whole));
    // Later records have the same keys, so without the cleaner's checkpoint nothing is proven.
    [&holed, &whole].iter().for_each(|dir| dir.remove("cleaner-offset-checkpoint"));
    compare(&[&holed, &whole])
        .is(Verdict::Undecided, &["warning records-missing 200-399"])
        .trusts(Some(&whole));
}

#[test]
fn the_high_watermark_tells_an_unclean_election_from_an_uncommitted_tail() {
    let old = LogDir::stopped(&Log::default().fill(8));
    let other_old = LogDir::stopped(&Log::default().fill(8));
    let new = LogDir::stopped(&Log::default().fill(5).elect(1).push(Batch::of_values(["x"; 40])));
    let outcome = compare(&[&old, &new]);
    outcome.is(Verdict::Diverged, &["error unclean-election 50-79"]).trusts(None).blames(&old);
    let epochs: Vec<_> =
        outcome.findings[0].sides().iter().map(|side| side.leader_epoch()).collect();
    assert_eq!(
        (epochs, outcome.findings[0].committed()),
        (vec![Some(0), Some(1)], Some(Committed::Yes))
    );
    assert!(outcome.findings[0].advice().contains("--offsets 50-79"));
    compare(&[&old, &other_old, &new]).trusts(None);

    old.checkpoint("replication", 50);
    compare(&[&old, &new])
        .is(Verdict::Lagging, &["warning uncommitted-tail 50-79"])
        .trusts(Some(&new));
    old.remove("replication-offset-checkpoint");
    compare(&[&old, &new])
        .is(Verdict::Undecided, &["warning histories-undecided 50-79"])
        .trusts(None);
}

#[test]
fn a_leader_that_wrote_nothing_shows_in_its_checkpoint() {
    let (old, new) =
        (LogDir::stopped(&Log::default().fill(8)), LogDir::stopped(&Log::default().fill(5)));
    new.write("t-0/leader-epoch-checkpoint", "0\n2\n0 0\n1 50\n");
    compare(&[&old, &new])
        .is(Verdict::Diverged, &["error unclean-election 50-79"])
        .trusts(Some(&old));
    // The old leader was elected again afterwards, so nothing is lost.
    old.write("t-0/leader-epoch-checkpoint", "0\n2\n0 0\n2 80\n");
    compare(&[&old, &new]).is(Verdict::Lagging, &[]).trusts(Some(&old));
}

#[test]
fn recompression_is_no_divergence() {
    let stored = |codec| {
        LogDir::stopped(&Log::default().fill(2).push(Batch::sample(10).stored_as(2, codec)))
    };
    compare(&[&stored(Codec::Gzip), &stored(Codec::Zstd)]).is(Verdict::Equivalent, &[]);
}

#[test]
fn another_topic_id_is_another_topic() {
    let [one, other] = [(); 2].map(|()| LogDir::stopped(&Log::sample()));
    other.write("t-0/partition.metadata", "version: 0\ntopic_id: b3RoZXItdG9waWMtaWQtMQ");
    compare(&[&one, &other]).is(Verdict::OtherTopic, &["error other-topic"]).trusts(None);
}

#[test]
fn cleaners_may_differ_while_the_final_state_does_not() {
    let batches = [
        put("a", Some("1")),
        put("b", Some("1")),
        put("a", Some("2")),
        put("b", None),
        put("c", Some("1")),
    ];
    let untouched = compacted(&batches, &[]);
    for cleaned in [&[0][..], &[0, 1], &[0, 1, 3]] {
        compare(&[&untouched, &compacted(&batches, cleaned)]).is(Verdict::Equivalent, &[]);
    }
    let (away, cleaned) = (compacted(&batches, &[3]), compacted(&batches, &[0, 1, 3]));
    compare(&[&away, &cleaned])
        .is(Verdict::Diverged, &["error tombstone-lost 1-1"])
        .trusts(Some(&cleaned))
        .blames(&away);
    compare(&[&away, &untouched])
        .is(Verdict::Diverged, &["error tombstone-lost 1-1"])
        .trusts(Some(&untouched));
    let stale = compacted(&batches, &[2]);
    compare(&[&stale, &untouched])
        .is(Verdict::Diverged, &["error records-missing 2-2"])
        .trusts(Some(&untouched));
}

#[test]
fn a_lost_segment_of_a_compacted_topic_never_makes_its_copy_the_trusted_one() {
    let log = Log::default().push(put("a", Some("1"))).roll().push(put("b", Some("1"))).roll();
    let [holed, one, other] = [(); 3].map(|()| {
        let dir = LogDir::stopped(&log.clone().skip(1).push(put("c", Some("1"))).roll());
        dir.checkpoint("cleaner", 4);
        dir
    });
    holed.remove("t-0/1.log");
    compare(&[&holed, &one])
        .is(Verdict::Damaged, &["error segment-missing 1-1?"])
        .trusts(Some(&one));
    holed.remove_segment("t-0/1");
    compare(&[&holed, &one]).is(Verdict::Diverged, &["error tombstone-lost 1-1"]).trusts(None);
    compare(&[&holed, &one, &other])
        .is(Verdict::Diverged, &["error records-missing 1-1"])
        .trusts(Some(&one))
        .blames(&holed);
}

#[test]
fn a_damaged_copy_sides_with_the_one_that_has_the_same_record() {
    let batches = ["a", "b", "a", "c", "a", "d"].map(|key| put(key, Some("1")));
    let (holed, whole) = (compacted(&batches, &[0, 1, 2]), compacted(&batches, &[0, 2]));
    for (cleaned, trusted) in [(&[0, 2][..], None), (&[0, 1, 2], Some(&holed))] {
        let damaged = compacted(&batches, cleaned);
        damaged.edit("t-0/0.log", |bytes| *bytes.last_mut().unwrap() ^= 1);
        compare(&[&holed, &whole, &damaged]).trusts(trusted);
    }
}

#[test]
fn a_lost_marker_is_told_from_a_lost_tombstone() {
    let within = |key| put(key, Some("1")).in_transaction(7);
    let marker = |is_commit| Batch::marker(7, is_commit).timed(1_790_000_000_000);
    let batches = [within("a"), marker(false), within("b"), marker(true), put("c", Some("1"))];
    let (away, cleaned) = (compacted(&batches, &[1]), compacted(&batches, &[0, 1]));
    compare(&[&compacted(&batches, &[]), &cleaned]).is(Verdict::Equivalent, &[]);
    compare(&[&away, &cleaned])
        .is(Verdict::Diverged, &["error marker-lost 0-0"])
        .trusts(Some(&cleaned));
    compare(&[&away, &compacted(&batches, &[])])
        .is(Verdict::Diverged, &["error marker-lost 0-1"])
        .blames(&away);

    let hanging = [within("a"), marker(false), put("c", Some("1"))];
    let (away, cleaned) = (compacted(&hanging, &[1]), compacted(&hanging, &[0, 1]));
    compare(&[&away, &cleaned])
        .is(Verdict::Diverged, &["error marker-lost 0-0"])
        .trusts(Some(&cleaned));
}

#[test]
fn more_keys_than_memory_holds_are_all_judged() {
    let keys = |from: u32| {
        let record = |key: u32| Record {
            key: Some(key.to_be_bytes().into()),
            value: Some(vec![]),
            ..Record::default()
        };
        Batch::new((from..from + 10_000).map(record)).timed(1_790_000_000_000)
    };
    let [away, cleaned] = [true, false].map(|keeps_the_deleted| {
        let log = Log::default().push(put("first", Some("1")));
        let log = if keeps_the_deleted {
            (0..54).fold(log, |log, batch| log.push(keys(batch * 10_000)))
        } else {
            log.skip(540_000)
        };
        let dir = LogDir::stopped(&log.skip(540_000).push(put("last", Some("1"))));
        dir.checkpoint("cleaner", 1_080_001);
        dir
    });
    compare(&[&away, &cleaned]).is(Verdict::Diverged, &["error tombstone-lost 1-540000"]);
}

#[test]
fn segments_under_any_name_are_copies() {
    let dir = LogDir::empty("segments");
    dir.write("a.log", Log::starting_at(500).fill(4).bytes());
    dir.write("b.bin", Log::starting_at(500).fill(4).bytes());
    let both = || run(Compare::new().keep_samples(), &[&dir.path("a.log"), &dir.path("b.bin")]);
    both().is(Verdict::Identical, &[]);
    alter(&dir, "b.bin", 0);
    let outcome = both();
    outcome.is(Verdict::Diverged, &["error content-differs 509-509"]);
    let values: Vec<_> =
        outcome.partition.samples()[0].sides().map(|(_, record)| record.unwrap().value()).collect();
    assert_ne!(values[0], values[1]);
}

/// Small batches, so that most bytes are header fields.
fn varied_log() -> Log {
    Log::default()
        .push(Batch::of_values(["a", "b"]).stored_as(1, Codec::None))
        .push(Batch::of_values(["c", "d"]).stored_as(1, Codec::Gzip))
        .push(Batch::of_values(["e", "f"]).by(3, 0))
        .roll()
        .elect(1)
        .push(Batch::of_values(["g"]).in_transaction(4))
        .push(Batch::marker(4, true))
        .push(Batch::of_values(["h", "i", "j"]).stored_as(2, Codec::Zstd))
        .push(Batch::of_values(["k", "l"]))
}

proptest! {
    #![proptest_config(crate::properties::config(1500))]

    #[test]
    fn any_changed_byte_shows_and_its_replica_is_named(
        segment in prop::sample::select(&["t-0/0.log", "t-0/6.log"][..]),
        byte: prop::sample::Index,
        flips in 1..=255u8,
        is_resealed: bool,
        place in 0..3usize,
    ) {
        thread_local!(static DIRS: [LogDir; 3] = [(); 3].map(|()| LogDir::stopped(&varied_log())));
        let (two, three, odd) = DIRS.with(|dirs| {
            let (odd, original) = (&dirs[place], dirs[place].read(segment));
            let mut changed = original.clone();
            let at = byte.index(changed.len());
            changed[at] ^= flips;
            let unsealed = changed.clone();
            let frames = damage::frames(&original);
            let start = frames.iter().find(|frame| frame.contains(&at)).unwrap().start;
            // Another format byte would have a legacy message sealed as a batch, which no fault does.
            if is_resealed && at != start + 16 {
                damage::reseal(&mut changed, start);
            }
            // Resealing undoes a change to the checksum itself.
            odd.write(segment, if changed == original { unsealed } else { changed });
            let outcomes = (compare(&[odd, &dirs[(place + 1) % 3]]), compare(&dirs.each_ref()));
            odd.write(segment, original);
            (outcomes.0, outcomes.1, odd.root().to_owned())
        });
        for outcome in [&two, &three] {
            prop_assert_ne!(outcome.partition.verdict(), Verdict::Identical);
        }
        let is_harmless = two.partition.verdict() == Verdict::Equivalent;
        prop_assert!(is_harmless || two.partition.trust().is_none_or(|path| !path.starts_with(&odd)), "{:#?}", two.findings);
        prop_assert!(three.partition.trust().is_some_and(|path| !path.starts_with(&odd)), "{:#?}", three.findings);
        // A delete horizon under a fresh checksum is just what a cleaner leaves.
        prop_assert!(is_harmless || !three.findings.is_empty());
        prop_assert!(three.findings.iter().all(|finding| finding.path().starts_with(&odd)), "{:#?}", three.findings);
    }
}

#[test]
fn beyond_a_thousand_wrong_epochs_the_last_range_takes_in_the_rest() {
    let log = (0..3300).fold(Log::default(), |log, _| log.push(Batch::sample(1)));
    let (sound, odd) = (LogDir::stopped(&log), LogDir::stopped(&log));
    odd.edit("t-0/0.log", |segment| {
        for frame in damage::frames(segment).iter().skip(1).step_by(3) {
            segment[frame.start + 13] ^= 0x10;
        }
    });
    let findings = compare(&[&sound, &odd]).findings;
    let last = findings.last().unwrap();
    assert_eq!(findings.len(), 1000);
    assert_eq!((last.offsets(), last.offsets_are_exact()), (Some(2998..=3298), false));
}
