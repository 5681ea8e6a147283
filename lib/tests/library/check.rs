//! Damage of each kind gives one finding, in the right file, with the right offsets.

use std::ops::ControlFlow;

use kfsck::{Check, Depth, Inventory, InventoryOptions, Limits, Progress};
use kfsck_testdata::{Batch, Codec, Log, LogDir, damage, fixtures};

use crate::support::{
    alarms_in, assert_alarms, assert_quiet, edit_batch, findings, findings_with, frame, threads,
};

const DEPTHS: [Depth; 3] = [Depth::Structure, Depth::Checksums, Depth::Records];

#[test]
fn what_real_brokers_wrote_raises_no_alarm_at_any_depth() {
    for name in fixtures::HEALTHY {
        let dir = fixtures::copy(name);
        for depth in DEPTHS {
            assert_eq!(
                alarms_in(&findings_with(Check::new().depth(depth), dir.root())),
                [""; 0],
                "{name} at {depth}"
            );
        }
    }
}

#[test]
fn the_damaged_fixture_loses_exactly_what_was_taken_from_it() {
    let found = findings(&fixtures::path("damaged"));
    let found: Vec<_> = found.iter().filter(|finding| finding.offsets().is_some()).collect();
    let expected = fixtures::expected("damaged");
    let faults = expected["faults"].as_array().unwrap();
    assert_eq!(found.len(), faults.len());
    for (finding, fault) in found.iter().zip(faults) {
        let (offsets, bytes) = (&fault["lost_offsets"], &fault["lost_bytes"]);
        assert!(finding.path().ends_with(fault["file"].as_str().unwrap()));
        assert_eq!(
            finding.offsets(),
            Some(offsets["first"].as_i64().unwrap()..=offsets["last"].as_i64().unwrap())
        );
        assert_eq!(
            finding.bytes(),
            Some(bytes["start"].as_u64().unwrap()..bytes["end"].as_u64().unwrap())
        );
        assert!(
            finding.offsets_are_exact()
                && finding.time_span().is_some()
                && finding.intact_records_after() > Some(0)
        );
    }
}

#[test]
fn each_depth_sees_what_the_one_before_cannot() {
    let dir = LogDir::stopped(&Log::sample());
    edit_batch(&dir, "t-0/0.log", 3, |batch| batch[9] ^= 1);
    edit_batch(&dir, "t-0/200.log", 3, |batch| batch[100] ^= 1);
    edit_batch(&dir, "t-0/400.log", 3, |batch| {
        batch[61] ^= 4;
        damage::reseal(batch, 0);
    });
    let expected = [
        "error batch-length-wrong 30-39",
        "error batch-crc-mismatch 230-239",
        "error batch-undecodable 430-439",
    ];
    for (depth, seen) in DEPTHS.into_iter().zip(1..) {
        assert_eq!(
            alarms_in(&findings_with(Check::new().depth(depth), dir.root())),
            expected[..seen]
        );
    }
}

#[test]
fn any_flip_outside_the_checksum_names_the_batch_that_is_wrong() {
    let log = Log::default().fill(6).elect(2).fill(2).roll().fill(3).elect(5).fill(4);
    let dir = LogDir::stopped(&log);
    for (segment, base, batches) in [("t-0/0.log", 0, 8), ("t-0/80.log", 80, 7)] {
        let sound = dir.read(segment);
        for (number, byte, bit) in (0..batches).flat_map(|number| {
            [(0, 7), (3, 0), (5, 4), (7, 0), (7, 3), (7, 6), (12, 7), (13, 4), (15, 0), (15, 1)]
                .map(|(byte, bit)| (number, byte, bit))
        }) {
            edit_batch(&dir, segment, number, |batch| batch[byte] ^= 1 << bit);
            let (code, first) = (if byte < 8 { "offset" } else { "epoch" }, base + number * 10);
            let found = alarms_in(&findings(dir.root()));
            assert_eq!(
                found,
                [format!("error batch-{code}-wrong {first}-{}", first + 9)],
                "{segment} byte {byte} bit {bit}"
            );
            dir.write(segment, &sound);
        }
    }
}

#[test]
fn a_wrong_last_base_offset_is_caught_after_a_crash_too() {
    let dir = LogDir::killed(&Log::default().fill(5));
    edit_batch(&dir, "t-0/0.log", 4, |batch| batch[5] ^= 0x10);
    assert_alarms(&dir, &["error batch-offset-wrong 40-49"]);
}

#[test]
fn a_wrong_base_offset_between_gaps_names_bounds_unless_one_bit_places_it() {
    let dir =
        LogDir::stopped(&(0..8).fold(Log::default(), |log, _| log.fill(1).skip(5)).roll().fill(1));
    edit_batch(&dir, "t-0/0.log", 2, |batch| batch[5] ^= 0x10);
    assert_alarms(&dir, &["error batch-offset-wrong 30-39"]);
    edit_batch(&dir, "t-0/0.log", 2, |batch| batch[5] ^= 0x03);
    assert_alarms(&dir, &["error batch-offset-wrong 25-44?"]);
}

#[test]
fn neighbouring_bad_batches_each_keep_their_own_offsets() {
    let dir = LogDir::stopped(&Log::sample());
    for number in [4, 5] {
        edit_batch(&dir, "t-0/0.log", number, |batch| batch[200..210].fill(b'?'));
    }
    assert_alarms(&dir, &["error batch-crc-mismatch 40-49", "error batch-crc-mismatch 50-59"]);
}

#[test]
fn a_hole_at_either_end_of_a_segment_takes_its_bounds_from_the_names() {
    let dir = LogDir::stopped(&Log::sample());
    dir.edit("t-0/200.log", |bytes| bytes[..2000].fill(0));
    let from = frame(&dir, "t-0/0.log", 17).start;
    dir.edit("t-0/0.log", |bytes| bytes[from..].fill(0));
    dir.edit("t-0/400.log", |bytes| bytes.fill(0xee));
    assert_alarms(
        &dir,
        &[
            "error zeroed-range 170-199",
            "error zeroed-range 200-219",
            "error garbage-range 400-599",
        ],
    );
}

#[test]
fn damage_to_a_legacy_wrapper_loses_its_inner_offsets() {
    let log =
        (0..5).fold(Log::default(), |log, _| log.push(Batch::sample(10).stored_as(1, Codec::Gzip)));
    let dir = LogDir::stopped(&log);
    edit_batch(&dir, "t-0/0.log", 2, |batch| batch[60] ^= 1);
    assert_alarms(&dir, &["error batch-crc-mismatch 20-29"]);
}

#[test]
fn a_wrong_offset_in_one_v0_wrapper_names_that_wrapper_alone() {
    let log =
        (0..5).fold(Log::default(), |log, _| log.push(Batch::sample(10).stored_as(0, Codec::Gzip)));
    let dir = LogDir::stopped(&log);
    edit_batch(&dir, "t-0/0.log", 2, |batch| batch[5] ^= 1);
    assert_alarms(&dir, &["error batch-offset-wrong 20-29"]);
}

#[test]
fn batches_cut_out_of_the_middle_are_proved_by_the_index() {
    let dir = LogDir::stopped(&Log::sample());
    let cut = frame(&dir, "t-0/200.log", 4).start..frame(&dir, "t-0/200.log", 10).end;
    dir.edit("t-0/200.log", |bytes| drop(bytes.drain(cut)));
    assert_alarms(&dir, &["error offsets-missing 240-309"]);
}

#[test]
fn a_log_that_ends_below_its_recovery_point_has_lost_its_end() {
    let dir = LogDir::stopped(&Log::sample());
    dir.resize("t-0/400.log", frame(&dir, "t-0/400.log", 19).start as u64);
    assert_alarms(&dir, &["error segment-truncated 590-599"]);
    dir.remove("t-0/400.log");
    assert_alarms(&dir, &["error segment-missing 400-599"]);
}

#[test]
fn a_start_that_would_cut_the_log_is_foreseen_in_the_finding() {
    let dir = LogDir::killed(&Log::sample());
    edit_batch(&dir, "t-0/200.log", 3, |batch| batch[100] ^= 1);
    let remarks = || {
        findings(dir.root())
            .into_iter()
            .flat_map(|finding| finding.remarks().to_vec())
            .collect::<String>()
    };
    assert_eq!(remarks(), "");
    dir.checkpoint("recovery-point", 0);
    assert!(remarks().contains("offsets 230-599, with 360 intact records"), "{}", remarks());
}

#[test]
fn what_is_too_large_or_too_new_leaves_the_run_incomplete() {
    let log = Log::default()
        .fill(1)
        .push(Batch::sample(99).stored_as(2, Codec::Zstd))
        .push(Batch { attributes: 7, ..Batch::sample(1) });
    let dir = LogDir::stopped(&log);
    let options = InventoryOptions::new().limits(&Limits::default().max_expanded_bytes(5000));
    let mut findings = Vec::new();
    let summary = Check::new().run(&options.open([dir.root()]).unwrap(), |finding| {
        findings.push(finding);
        ControlFlow::Continue(())
    });
    assert_eq!(
        alarms_in(&findings),
        ["warning limit-reached 10-108", "warning unsupported-format 109-109"]
    );
    assert_eq!((summary.is_complete(), summary.errors(), summary.unchecked()), (false, 0, 2));
}

#[test]
fn a_run_that_is_stopped_or_cancelled_is_not_complete() {
    let inventory = Inventory::open([fixtures::path("damaged")]).unwrap();
    let stopped = Check::new().run(&inventory, |_| ControlFlow::Break(()));
    assert_eq!((stopped.is_complete(), stopped.errors()), (false, 1));

    let progress = Progress::default();
    progress.cancel();
    assert!(
        Check::new()
            .resources(threads(2).progress(&progress))
            .run(&inventory, |_| ControlFlow::Continue(()))
            .was_stopped()
    );
}

/// Every value is a batch, so a chunk that starts inside one guesses wrongly.
#[test]
fn a_segment_split_across_threads_gives_the_same_findings_as_one_scan() {
    const CHUNK: usize = 4 << 20;
    let carrier = Batch::of_values(vec![Log::default().fill(3).bytes(); 30]);
    let dir = LogDir::stopped(&(0..190).fold(Log::default(), |log, _| log.push(carrier.clone())));
    assert_quiet(&dir);

    let frames = damage::frames(&dir.read("t-0/0.log"));
    dir.edit("t-0/0.log", |bytes| {
        bytes[CHUNK] ^= 1;
        bytes[2 * CHUNK - 5000..3 * CHUNK + 5000].fill(0);
    });
    let offset_at =
        |position| 30 * frames.iter().position(|frame| frame.contains(&position)).unwrap();
    let expected = [
        format!("error batch-crc-mismatch {}-{}", offset_at(CHUNK), offset_at(CHUNK) + 29),
        format!(
            "error zeroed-range {}-{}",
            offset_at(2 * CHUNK - 5000),
            offset_at(3 * CHUNK + 5000) + 29
        ),
    ];
    let serial = findings(dir.root());
    assert_eq!(alarms_in(&serial), expected);
    for count in [2, 7] {
        assert_eq!(
            format!("{:?}", findings_with(Check::new().resources(threads(count)), dir.root())),
            format!("{serial:?}")
        );
    }
}
