//! Walking records allocates nothing for each record. It has its own binary for its own allocator.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use kfsck::{Decompressor, Entry, Scan, SegmentReader};
use kfsck_testdata::{Batch, Codec, Log, LogDir, hostile};

struct Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });
thread_local!(static LARGEST: Cell<usize> = const { Cell::new(0) });

// SAFETY: every request is passed on unchanged, and the counter itself never allocates.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller's promises are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the pointer came from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations_in(work: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

fn segment(batches: usize, magic: u8, codec: Codec) -> Vec<u8> {
    let mut batch = Batch::sample(100).stored_as(magic, codec);
    batch.records.iter_mut().for_each(|record| record.headers.push((b"trace".to_vec(), None)));
    (0..batches).fold(Log::default(), |log, _| log.push(batch.clone())).bytes()
}

/// The number of records, after touching every field of each.
fn walk(entry: Entry<'_>, decompressor: &mut Decompressor) -> usize {
    let Entry::Batch(batch) = entry else { panic!("{entry:?}") };
    let records = batch.records(decompressor).unwrap().map(Result::unwrap);
    records
        .filter(|record| {
            record.key().and(record.value()).is_some()
                && record.headers().all(|header| header.key() == b"trace")
        })
        .count()
}

#[test]
fn a_warm_decompressor_allocates_nothing_in_any_format_or_codec() {
    let formats = (0..=2).flat_map(|magic| Codec::ALL.map(|codec| (magic, codec)));
    for (magic, codec) in formats.filter(|&(magic, codec)| magic == 2 || codec != Codec::Zstd) {
        let segment = segment(20, magic, codec);
        let mut decompressor = Decompressor::new();
        let mut walk_all = || {
            assert_eq!(
                Scan::new(&segment).map(|entry| walk(entry, &mut decompressor)).sum::<usize>(),
                2000
            )
        };
        let cold = allocations_in(&mut walk_all);
        assert_eq!(cold > 0, codec != Codec::None, "v{magic} {codec:?}");
        assert_eq!(allocations_in(walk_all), 0, "v{magic} {codec:?}");
    }
}

#[test]
fn headers_that_claim_huge_batches_get_no_room_for_them() {
    let dir = LogDir::empty("t-0");
    let mut segment = Log::default().fill(1).bytes();
    segment.extend(&hostile::near_valid_headers(61, 40 << 20));
    let frame_end = segment.len() - 61 + (40 << 20) / 61 * 61;
    segment.resize(frame_end, b'x');
    segment.extend(Batch::sample(1).at(1).encode());
    dir.write("0.log", segment);

    LARGEST.set(0);
    let mut reader = SegmentReader::open(dir.path("0.log")).unwrap();
    let mut is_batch = Vec::new();
    while let Some(entry) = reader.next_entry() {
        is_batch.push(matches!(entry, Entry::Batch(_)));
    }
    assert_eq!(is_batch, [true, false, true]);
    assert!(LARGEST.get() < 20 << 20, "{}", LARGEST.get());
}

#[test]
fn a_reader_allocates_the_same_for_a_long_stream_as_for_a_short_one() {
    let [short, long] = [100, 400].map(|batches| {
        let segment = segment(batches, 2, Codec::None);
        allocations_in(|| {
            let (mut reader, mut records) = (SegmentReader::new(&segment[..]), 0);
            while let Some(entry) = reader.next_entry() {
                records += walk(entry, &mut Decompressor::new());
            }
            assert_eq!(records, batches * 100);
        })
    });
    assert_eq!(short, long);
}
