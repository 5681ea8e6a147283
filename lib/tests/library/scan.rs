//! The scanner: what it calls damage, and where it resumes.

use std::io::{self, Read};

use kfsck::{DamageCause, Entry, Limits, Scan, SegmentReader, UnreadableCause};
use kfsck_testdata::{Batch, Codec, Log, Record, Rng, damage};

use crate::support::{offsets_in, scan_everywhere};

/// Ten batches of ten records, and where each lies.
fn sample() -> (Vec<u8>, Vec<std::ops::Range<usize>>) {
    let segment = Log::default().fill(10).bytes();
    let frames = damage::frames(&segment);
    (segment, frames)
}

/// The one damaged range in `segment`, from every kind of source.
#[track_caller]
fn only_damage(segment: &[u8]) -> (std::ops::Range<usize>, DamageCause) {
    let entries = scan_everywhere(segment);
    let damage: Vec<_> = entries
        .iter()
        .filter_map(|entry| if let Entry::Damage(damage) = entry { Some(damage) } else { None })
        .collect();
    let [damage] = damage[..] else { panic!("{entries:#?}") };
    (damage.range().start as usize..damage.range().end as usize, damage.cause().clone())
}

fn all_but(lost: std::ops::Range<i64>, end: i64) -> Vec<i64> {
    (0..end).filter(|offset| !lost.contains(offset)).collect()
}

#[test]
fn every_flipped_bit_of_a_batch_is_placed_or_harmless_to_the_scan() {
    for magic in [0, 1, 2] {
        let segment = (0..3)
            .fold(Log::default(), |log, _| {
                log.push(Batch::of_values(["some value"]).stored_as(magic, Codec::None))
            })
            .bytes();
        let frame = damage::frames(&segment).swap_remove(1);
        for (byte, bit) in frame.clone().flat_map(|byte| (0..8).map(move |bit| (byte, bit))) {
            let mut damaged = segment.clone();
            damaged[byte] ^= 1 << bit;
            let entries: Vec<_> = Scan::new(&damaged).collect();
            assert_eq!(entries.len(), 3, "v{magic} byte {byte} bit {bit}: {entries:#?}");
            let cause =
                if let Entry::Damage(damage) = &entries[1] { Some(damage.cause()) } else { None };
            let is_right = match (byte - frame.start, magic) {
                (0..8, _) | (12..16, 2) => matches!(entries[1], Entry::Batch(_)),
                (8..12, _) => cause == Some(&DamageCause::WrongLength),
                (16, 2) => matches!(cause, Some(DamageCause::WrongMagic { .. })),
                _ => {
                    matches!(cause, Some(&DamageCause::FlippedBit { position, bit: found, .. }) if (position, found) == (byte as u64, bit))
                }
            };
            assert!(is_right, "v{magic} byte {byte} bit {bit}: {entries:#?}");
        }
    }
}

#[test]
fn a_cut_at_any_length_is_a_torn_tail() {
    let (segment, frames) = sample();
    for len in frames[1].start + 1..frames[1].end {
        let entries: Vec<_> = Scan::new(&segment[..len]).collect();
        assert!(
            matches!(&entries[..], [Entry::Batch(_), Entry::Damage(damage)] if damage.cause() == &DamageCause::Truncated),
            "{len}: {entries:#?}"
        );
    }
}

#[test]
fn zeros_garbage_and_shifts_lose_only_the_batches_that_they_touch() {
    let (segment, frames) = sample();
    let at = frames[3].start + 500;

    let mut zeroed = segment.clone();
    zeroed[at..at + 1024].fill(0);
    assert!(
        matches!(only_damage(&zeroed), (range, DamageCause::Zeroed { .. }) if range == (frames[3].start..frames[4].end))
    );
    assert_eq!(offsets_in(&zeroed), all_but(30..50, 100));

    let mut overwritten = segment.clone();
    damage::overwrite(&mut overwritten, at, b"two or more bits");
    assert_eq!(only_damage(&overwritten), (frames[3].clone(), DamageCause::ChecksumMismatch));

    for (removed, inserted) in [(0, 7), (33, 0), (3, 0)] {
        let mut shifted = segment.clone();
        shifted.splice(at..at + removed, Rng::new(1).bytes(inserted));
        assert_eq!(
            only_damage(&shifted),
            (frames[3].start..frames[3].end + inserted - removed, DamageCause::Garbage)
        );
        assert_eq!(offsets_in(&shifted), all_but(30..40, 100));
    }
}

#[test]
fn a_length_that_lands_on_a_later_batch_swallows_nothing() {
    let (mut segment, frames) = sample();
    damage::overwrite(
        &mut segment,
        frames[2].start + 8,
        &(frames[5].end as u32 - frames[2].start as u32 - 12).to_be_bytes(),
    );
    assert_eq!(only_damage(&segment), (frames[2].clone(), DamageCause::WrongLength));
    assert_eq!(offsets_in(&segment), all_but(0..0, 100));
}

#[test]
fn a_write_torn_in_a_preallocated_file_is_damage_and_then_padding() {
    let (mut segment, frames) = sample();
    segment.truncate(frames[9].start + 300);
    for len in [frames[9].end + 100, 1 << 20, 9 << 20] {
        segment.resize(len, 0);
        assert_eq!(only_damage(&segment), (frames[9].clone(), DamageCause::Truncated));
        assert!(
            matches!(Scan::new(&segment).last(), Some(Entry::Padding(zeros)) if zeros.start == frames[9].end as u64)
        );
    }
}

#[test]
fn the_scan_resumes_after_damage_longer_than_it_looks_ahead() {
    let (segment, frames) = sample();
    for filler in [vec![0; 6 << 20], Rng::new(2).bytes(6 << 20)] {
        let damaged =
            [&segment[..frames[4].start + 20], &filler, &segment[frames[5].start..]].concat();
        assert_eq!(only_damage(&damaged).0, frames[4].start..frames[4].start + 20 + filler.len());
        assert_eq!(offsets_in(&damaged), all_but(40..50, 100));
    }
}

/// A log whose second batch holds, as values, whole batches that claim the offsets from `inner_base`.
fn mirror(inner_base: i64, envelope: &[u8], magic: u8, codec: Codec) -> Vec<u8> {
    let noise = |seed| Batch::of_values([Rng::new(seed).bytes(200)]);
    let inner = Log::starting_at(inner_base).push(noise(1)).push(noise(2)).push(noise(3)).bytes();
    let carrier = Batch::of_values([
        [envelope, &inner].concat(),
        [envelope, &noise(4).at(inner_base + 3).encode()].concat(),
    ]);
    Log::default().fill(1).push(carrier.stored_as(magic, codec)).skip(20).fill(2).bytes()
}

#[test]
fn a_batch_inside_a_value_is_never_taken_for_a_real_one() {
    let shapes = [(2, Codec::None), (2, Codec::Lz4), (1, Codec::None)];
    for (inner_base, envelope, (magic, codec)) in [0, 10, 12, 500].into_iter().flat_map(|base| {
        [&b""[..], b"envelope"]
            .into_iter()
            .flat_map(move |envelope| shapes.map(|shape| (base, envelope, shape)))
    }) {
        let segment = mirror(inner_base, envelope, magic, codec);
        let frames = damage::frames(&segment);
        let carrier = frames[1].clone();
        let mut edits = vec![
            (carrier.start + 30, vec![0x55]),
            (carrier.start + 9, vec![0x10]),
            (carrier.end - 40, vec![1; 30]),
        ];
        // With no header, no length and no record framing around them, only their offsets could tell.
        if (codec == Codec::None && (envelope.is_empty() || magic == 2)) || inner_base == 0 {
            edits.extend([(carrier.start, vec![0; 26]), (carrier.start, vec![0xee; 26])]);
        }
        for (at, with) in edits {
            let mut damaged = segment.clone();
            damage::overwrite(&mut damaged, at, &with);
            let found: Vec<_> = scan_everywhere(&damaged)
                .iter()
                .filter_map(|entry| entry.intact_batch())
                .map(|batch| batch.position() as usize)
                .collect();
            let context = format!(
                "inner base {inner_base}, envelope {envelope:?}, v{magic} {codec:?}, edit at {}",
                at - carrier.start
            );
            assert!(
                found.iter().all(|start| frames.iter().any(|frame| frame.start == *start)),
                "{context}: {found:?}"
            );
            assert!(found.len() >= frames.len() - 1, "{context}: {found:?}");
        }
    }
}

#[test]
fn a_torn_batch_gives_up_no_batch_from_its_values() {
    for envelope in [&b""[..], b"envelope"] {
        let segment = mirror(500, envelope, 2, Codec::None);
        let carrier = damage::frames(&segment).swap_remove(1);
        for len in carrier.start..carrier.end {
            assert_eq!(
                offsets_in(&segment[..len]),
                all_but(0..0, 10),
                "cut at {}",
                len - carrier.start
            );
        }
    }
}

#[test]
fn a_batch_in_the_last_header_does_not_lead_into_the_log() {
    let headers = vec![(b"original".to_vec(), Some(Batch::sample(2).encode()))];
    let mut segment = Log::default()
        .fill(1)
        .push(Batch::new([Record { headers, ..Record::default() }]))
        .fill(1)
        .bytes();
    let carrier = damage::frames(&segment).swap_remove(1);
    segment[carrier.start..carrier.start + 61].fill(0);
    assert_eq!(only_damage(&segment).0, carrier);
}

#[test]
fn a_misplaced_block_is_damage_although_its_batches_pass() {
    let segment = Log::default().fill(40).bytes();
    for (from, to) in [(28_672, 8192), (4096, 20_480)] {
        let mut damaged = segment.clone();
        damaged.copy_within(from..from + 4096, to);
        let (range, cause) = only_damage(&damaged);
        assert!(
            cause == DamageCause::Garbage
                && range.start <= to
                && to + 4096 <= range.end
                && range.len() < 6200
        );
    }
}

#[test]
fn a_few_intact_batches_between_two_holes_are_kept() {
    let (mut segment, frames) = sample();
    segment[frames[2].clone()].fill(0);
    segment[frames[4].clone()].fill(0xee);
    scan_everywhere(&segment);
    assert_eq!(
        offsets_in(&segment),
        (0..100).filter(|offset| ![2, 4].contains(&(offset / 10))).collect::<Vec<_>>()
    );
}

#[test]
fn a_newer_format_and_an_oversized_batch_are_unreadable_not_damaged() {
    let (mut segment, frames) = sample();
    damage::overwrite(&mut segment, frames[1].start + 16, &[3, 1, 2, 3, 4]);
    let entries = scan_everywhere(&segment);
    assert!(
        matches!(&entries[1], Entry::Unreadable(bytes) if matches!(bytes.cause(), UnreadableCause::NewerFormat { magic: 3, .. }))
    );
    assert_eq!(entries.len(), 10);

    let segment = Log::default().fill(1).push(Batch::sample(100)).fill(1).bytes();
    let entries: Vec<_> =
        Scan::new(&segment).limits(&Limits::default().max_batch_bytes(2000)).collect();
    assert!(
        matches!(&entries[..], [Entry::Batch(_), Entry::Unreadable(bytes), Entry::Batch(_)] if matches!(bytes.cause(), UnreadableCause::TooLarge))
    );
}

#[test]
fn oversized_batches_are_no_damage_in_a_row_before_padding_or_full_of_zeros() {
    let zeros = Batch::of_values([vec![0; 3 << 20]]);
    let log = Log::default().push(Batch::sample(100)).push(zeros).push(Batch::sample(100));
    let mut segment = log.bytes();
    let frames = damage::frames(&segment);
    segment.resize(segment.len() + 5000, 0);
    let scan = Scan::new(&segment).limits(&Limits::default().max_batch_bytes(2000));
    let too_large = scan.filter_map(|entry| match entry {
        Entry::Unreadable(bytes) => Some(bytes.range().start as usize..bytes.range().end as usize),
        Entry::Padding(_) => None,
        other => panic!("{other:?}"),
    });
    assert_eq!(too_large.collect::<Vec<_>>(), frames);
}

#[test]
fn a_batch_of_many_megabytes_is_read_and_diagnosed_alike_from_every_source() {
    let log = Log::default().fill(1).push(Batch::of_values([vec![b'x'; 9 << 20]])).fill(1);
    let mut segment = log.bytes();
    assert!(scan_everywhere(&segment).iter().all(|entry| matches!(entry, Entry::Batch(_))));
    segment[8 << 20] = 0;
    let entries = scan_everywhere(&segment);
    assert!(
        matches!(&entries[..], [Entry::Batch(_), Entry::Damage(damage), Entry::Batch(_)] if *damage.cause() == DamageCause::ChecksumMismatch)
    );
}

#[test]
fn a_failing_stream_ends_in_an_unreadable_entry() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the tape snapped"))
        }
    }
    let (segment, frames) = sample();
    for len in [frames[1].start, frames[1].start + 99] {
        let mut reader = SegmentReader::new(segment[..len].chain(Failing));
        assert!(matches!(reader.next_entry(), Some(Entry::Batch(_))));
        let Some(Entry::Unreadable(rest)) = reader.next_entry() else {
            panic!("the error is lost")
        };
        assert_eq!(
            (rest.range().end, rest.cause().to_string()),
            (len as u64, "the tape snapped".into())
        );
        assert!(reader.next_entry().is_none());
    }
}

#[test]
fn a_file_that_shrinks_is_unreadable_not_damaged() {
    let dir = kfsck_testdata::LogDir::empty("shrinking");
    let (segment, frames) = sample();
    dir.write("0.log", &segment);
    let mut reader = SegmentReader::open(dir.path("0.log")).unwrap();
    dir.resize("0.log", frames[1].start as u64 + 99);
    assert!(matches!(reader.next_entry(), Some(Entry::Batch(_))));
    let Some(Entry::Unreadable(rest)) = reader.next_entry() else {
        panic!("not reported as unreadable")
    };
    assert_eq!(rest.range(), frames[1].start as u64..segment.len() as u64);
}

/// Each header claims 3 MiB, so verifying all 100,000 would checksum 300 GB.
#[test]
fn headers_that_all_claim_huge_batches_do_not_make_the_search_quadratic() {
    let mut header = Batch::new([]).encode();
    damage::overwrite(&mut header, 8, &(3u32 << 20).to_be_bytes());
    let segment = [header.repeat(100_000), Log::starting_at(7).fill(2).bytes()].concat();
    assert_eq!(offsets_in(&segment), (7..27).collect::<Vec<_>>());
}

#[test]
fn a_long_run_of_damaged_batches_ends_in_one_range() {
    let mut segment = Log::default().fill(300).bytes();
    let frames = damage::frames(&segment);
    for frame in frames[1..250].iter().chain(&frames[251..253]) {
        segment[frame.end - 5] ^= 0x33;
    }
    let entries = scan_everywhere(&segment);
    let damaged = entries.iter().filter(|entry| matches!(entry, Entry::Damage(_)));
    let damaged = damaged.map(|entry| entry.range().start as usize..entry.range().end as usize);
    let rest = frames[101].start..frames[249].end;
    assert_eq!(Vec::from_iter(damaged), [&frames[1..101], &[rest], &frames[251..253]].concat());
    assert_eq!(entries.iter().filter_map(Entry::intact_batch).count(), 49);
}

#[test]
fn a_header_that_has_shifted_hides_no_batch_after_its_own() {
    for cut in 1..=16 {
        let mut bytes = Log::starting_at(384).fill(30).bytes();
        let second = damage::frames(&bytes)[1].start;
        bytes.drain(second + 3..second + 3 + cut);
        assert_eq!(Scan::new(&bytes).filter_map(|entry| entry.intact_batch()).count(), 29, "{cut}");
    }
}
