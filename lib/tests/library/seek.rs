//! Seeking gives the same batch whatever the indexes say.

use kfsck::{Entry, Inventory, Segment, SegmentReader};
use kfsck_testdata::{Batch, Log, LogDir, Rng, index_bytes, time_index_bytes};

use crate::support::frame;

fn segment(dir: &LogDir) -> Segment {
    Inventory::open([dir.root()])
        .unwrap()
        .partitions()
        .next()
        .unwrap()
        .segments()
        .unwrap()
        .remove(0)
}

fn first_offset(mut reader: SegmentReader) -> Option<i64> {
    reader.next_entry().map(|entry| entry.intact_batch().unwrap().base_offset().unwrap())
}

/// Forty batches from offset 1000, each with times from its base offset on, but for a late one.
fn log() -> Log {
    (0..40).fold(Log::starting_at(1000), |log, number| {
        let time = if number == 20 { 1305 } else { log.end_offset() };
        log.push(Batch::sample(10).timed(time))
    })
}

#[track_caller]
fn assert_seeks(dir: &LogDir) {
    let segment = segment(dir);
    for target in (990..1410).step_by(3) {
        let holding = (target < 1400).then(|| (target / 10 * 10).max(1000));
        assert_eq!(
            first_offset(segment.read_from_offset(target).unwrap()),
            holding,
            "offset {target}"
        );
        let reaching = if (1200..=1314).contains(&target) { Some(1200) } else { holding };
        assert_eq!(
            first_offset(segment.read_from_time(target).unwrap()),
            reaching,
            "time {target}"
        );
    }
}

#[test]
fn with_true_indexes_and_with_none() {
    let dir = LogDir::stopped(&log());
    assert_seeks(&dir);
    dir.remove("t-0/1000.index");
    dir.remove("t-0/1000.timeindex");
    assert_seeks(&dir);
}

#[test]
fn with_indexes_that_lie() {
    let dir = LogDir::stopped(&log());
    let at = |number| frame(&dir, "t-0/1000.log", number).start;
    let offset_lies = [
        index_bytes(1000, &[(1059, at(9)), (1109, at(30))]),
        index_bytes(1000, &[(1059, at(5) + 7), (1109, 1 << 30)]),
        Rng::new(1).bytes(80),
    ];
    let time_lies = [
        time_index_bytes(1000, &[(1059, 1259), (1109, 1399)]),
        time_index_bytes(1000, &[(1009, 1009), (5, 1100), (1259, 1259)]),
        Rng::new(2).bytes(120),
    ];
    for (offsets, times) in offset_lies.into_iter().zip(time_lies) {
        dir.write("t-0/1000.index", offsets);
        dir.write("t-0/1000.timeindex", times);
        assert_seeks(&dir);
    }
}

#[test]
fn the_index_is_used_and_damage_that_may_hide_the_target_is_not_skipped() {
    let dir = LogDir::stopped(&log());
    let (early, holding) = (frame(&dir, "t-0/1000.log", 2), frame(&dir, "t-0/1000.log", 31));
    dir.edit("t-0/1000.log", |bytes| {
        [early, holding.clone()].into_iter().for_each(|frame| bytes[frame].fill(0))
    });
    // A scan by time from the start would have had to stop at the first hole.
    assert_eq!(first_offset(segment(&dir).read_from_time(1155).unwrap()), Some(1150));
    assert_eq!(first_offset(segment(&dir).read_from_offset(1325).unwrap()), Some(1320));
    let mut reader = segment(&dir).read_from_offset(1315).unwrap();
    assert!(
        matches!(reader.next_entry(), Some(Entry::Damage(damage)) if damage.range().start == holding.start as u64)
    );
}
