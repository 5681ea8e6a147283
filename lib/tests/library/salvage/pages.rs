//! Pages that a disk wrote to the wrong place. The batches inside them have good checksums.

use kfsck::{Entry, Inventory, SalvageKind};
use kfsck_testdata::{Batch, Log, LogDir, damage};

use super::{batches, salvaged};
use crate::support::{alarms_in, findings, offsets_in};

const PAGE: usize = 4096;
const SEGMENT: &str = "t-0/0.log";

/// Batches of one record, of which a page holds about thirty. Every topic has the same lengths.
fn log_of(topic: &str) -> Log {
    (0..400).fold(Log::default(), |log, number| {
        let batch = Batch::of_values([format!("{number} {}", topic.repeat(60))]);
        log.push(batch.timed(Log::time_at(number) + i64::from(topic.as_bytes()[0])))
    })
}

fn page(number: usize) -> std::ops::Range<usize> {
    number * PAGE..(number + 1) * PAGE
}

/// The offsets of the batches that do not reach into any of `pages`.
fn untouched(pages: &[usize]) -> Vec<i64> {
    let frames = (0..).zip(damage::frames(&log_of("a").bytes()));
    let apart = frames.filter(|(_, frame)| {
        pages
            .iter()
            .all(|&number| frame.end <= page(number).start || frame.start >= page(number).end)
    });
    apart.map(|(offset, _)| offset).collect()
}

/// The offsets of the batches that every command reads in the segment.
fn read(dir: &LogDir) -> Vec<i64> {
    let inventory = Inventory::open([dir.path(SEGMENT)]).unwrap();
    let segment = inventory.partitions().next().unwrap().segments().unwrap().remove(0);
    let (mut reader, mut offsets) = (segment.read().unwrap(), Vec::new());
    while let Some(entry) = reader.next_entry() {
        if let Entry::Batch(batch) = entry {
            offsets.push(batch.last_offset());
        }
    }
    offsets
}

#[test]
fn a_page_of_another_partition_is_damage_although_its_offsets_fit() {
    let (dir, good) = (LogDir::stopped(&log_of("a")), LogDir::stopped(&log_of("a")));
    dir.edit(SEGMENT, |bytes| bytes[page(5)].copy_from_slice(&log_of("b").bytes()[page(5)]));
    assert_eq!(read(&dir), untouched(&[5]));
    assert_eq!(alarms_in(&findings(dir.root())).len(), 1);
    assert_eq!(offsets_in(&batches(&salvaged(&dir, &[]).output())), untouched(&[5]));
    assert!(batches(&salvaged(&dir, &[good.root()]).output()) == log_of("a").bytes());

    // Without the indexes, only the other copy can tell.
    ["t-0/0.index", "t-0/0.timeindex"].iter().for_each(|index| dir.remove(index));
    assert!(salvaged(&dir, &[]).says(SalvageKind::Caution, "nothing confirms"));
    assert!(batches(&salvaged(&dir, &[good.root()]).output()) == log_of("a").bytes());
}

#[test]
fn a_copy_that_is_cut_short_gives_the_batches_before_the_cut() {
    let (dir, cut) = (LogDir::stopped(&Log::sample()), LogDir::stopped(&Log::sample()));
    dir.edit(SEGMENT, Vec::clear);
    cut.edit(SEGMENT, |bytes| bytes.truncate(damage::frames(bytes)[1].end - 1));
    assert!(!salvaged(&cut, &[]).says(SalvageKind::Caution, "nothing confirms"));
    let kept = offsets_in(&batches(&salvaged(&dir, &[cut.root()]).output()));
    assert_eq!((kept[0] < 10, kept.iter().any(|it| (10..200).contains(it))), (true, false));
}

#[test]
fn batches_of_a_copy_that_may_be_from_elsewhere_are_named_and_not_taken() {
    let (dir, other) = (LogDir::stopped(&log_of("a")), LogDir::stopped(&log_of("a")));
    dir.edit(SEGMENT, |bytes| bytes[page(5)].fill(0));
    other.edit(SEGMENT, |bytes| bytes[page(5)].copy_from_slice(&log_of("b").bytes()[page(5)]));
    ["t-0/0.index", "t-0/0.timeindex"].iter().for_each(|index| other.remove(index));
    let copy = salvaged(&dir, &[other.root()]);
    assert_eq!(offsets_in(&batches(&copy.output())), untouched(&[5]));
    assert!(copy.says(SalvageKind::Caution, "not used, since nothing confirms"));
}

#[test]
fn swapped_pages_cost_only_the_batches_that_they_touch() {
    for (low, high) in [(0, 6), (2, 9), (4, 5)] {
        let dir = LogDir::stopped(&log_of("a"));
        dir.edit(SEGMENT, |bytes| {
            let (before, after) = bytes.split_at_mut(page(high).start);
            before[page(low)].swap_with_slice(&mut after[..PAGE]);
        });
        for kept in [read(&dir), offsets_in(&batches(&salvaged(&dir, &[]).output()))] {
            assert!(
                kept.is_sorted() && untouched(&[low, high]).iter().all(|it| kept.contains(it)),
                "{kept:?}"
            );
        }
    }
}

#[test]
fn a_page_that_is_there_twice_counts_once() {
    for (from, to) in [(2, 9), (9, 2)] {
        let dir = LogDir::stopped(&log_of("a"));
        dir.edit(SEGMENT, |bytes| bytes.copy_within(page(from), page(to).start));
        assert_eq!(read(&dir), untouched(&[to]));
        assert_eq!(offsets_in(&batches(&salvaged(&dir, &[]).output())), untouched(&[to]));
    }
}

#[test]
fn a_copy_tells_a_page_that_leaves_damage_at_one_edge_only() {
    let (frames, other) = (damage::frames(&log_of("a").bytes()), log_of("b").bytes());
    for bytes in [page(5).start..frames[170].end, frames[170].start..page(6).end, 0..5120] {
        let (dir, good) = (LogDir::stopped(&log_of("a")), LogDir::stopped(&log_of("a")));
        dir.edit(SEGMENT, |own| own[bytes.clone()].copy_from_slice(&other[bytes.clone()]));
        let copy = salvaged(&dir, &[good.root()]);
        assert!(batches(&copy.output()) == log_of("a").bytes(), "{bytes:?}: {:?}", copy.news());
    }
}
