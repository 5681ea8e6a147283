//! Each codec accepts and refuses what Kafka's own reader does.

use kfsck::{Batch, DecodeErrorKind, Decompressor, Limits};
use kfsck_testdata::{self as build, Codec, Rng, damage};

fn sample() -> build::Batch {
    build::Batch::sample(40)
}

/// The records' two halves, which are split in the middle of a record.
fn halves(codec: Codec) -> (Vec<u8>, Vec<u8>) {
    let plain = sample().encode_records();
    let (first, second) = plain.split_at(1001);
    (codec.compress(first), codec.compress(second))
}

fn count(bytes: &[u8], decompressor: &mut Decompressor) -> Result<usize, DecodeErrorKind> {
    let records = Batch::parse(bytes, 0).unwrap().records(decompressor);
    records
        .and_then(|records| records.collect::<Result<Vec<_>, _>>())
        .map(|all| all.len())
        .map_err(|error| error.kind())
}

fn accepts(codec: Codec, parts: &[&[u8]]) -> bool {
    count(&sample().stored_as(2, codec).encode_v2_around(&parts.concat()), &mut Decompressor::new())
        == Ok(40)
}

fn whole(codec: Codec) -> Vec<u8> {
    codec.compress(&sample().encode_records())
}

#[test]
fn gzip_joins_members_ignores_junk_and_verifies_the_trailer() {
    let ((first, second), mut stream) = (halves(Codec::Gzip), whole(Codec::Gzip));
    assert!(accepts(Codec::Gzip, &[&first, &second]));
    assert!(accepts(Codec::Gzip, &[&stream, b"junk"]));
    assert!(accepts(
        Codec::Gzip,
        &[&[0x1f, 0x8b, 8, 0x0c], &stream[4..10], b"\x02\0xxname\0", &stream[10..]]
    ));
    assert!(!accepts(Codec::Gzip, &[&stream[..stream.len() - 1]]));
    *stream.iter_mut().nth_back(5).unwrap() ^= 1;
    assert!(!accepts(Codec::Gzip, &[&stream]));
}

#[test]
fn snappy_is_raw_or_xerial_with_any_versions_and_repeated_headers() {
    let ((first, second), stream) = (halves(Codec::Snappy), whole(Codec::Snappy));
    assert!(accepts(Codec::Snappy, &[&whole(Codec::RawSnappy)]));
    assert!(accepts(Codec::Snappy, &[&first, &second]));
    assert!(accepts(Codec::Snappy, &[&stream[..8], &[1, 0, 0, 0, 1, 0, 0, 0], &stream[16..]]));
    assert!(!accepts(Codec::Snappy, &[b"\xff\x06\0\0sNaPpY", &stream[16..]]));
    assert!(!accepts(Codec::Snappy, &[&stream[..stream.len() - 1]]));
}

#[test]
fn lz4_reads_one_frame_of_independent_blocks() {
    let ((first, second), stream) = (halves(Codec::Lz4), whole(Codec::Lz4));
    assert_eq!(stream[..7], [0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x82]);
    let with_header = |descriptor: [u8; 3], tail: &[u8]| {
        accepts(Codec::Lz4, &[&stream[..4], &descriptor, &stream[7..], tail])
    };
    assert!(with_header([0x60, 0x40, 0x82], b"junk"));
    assert!(with_header([0x64, 0x40, 0xa7], b"oops"), "the content checksum is not verified");
    assert!(!with_header([0x40, 0x40, 0xc0], b""), "linked blocks");
    assert!(!with_header([0x60, 0x40, 0x1a], b""), "the header checksum of v0");
    assert!(!accepts(Codec::Lz4, &[&first, &second]));
}

#[test]
fn only_v0_may_have_the_broken_lz4_header_checksum() {
    for (magic, checksum_at, expected) in
        [(0, 26 + 6, Ok(40)), (1, 34 + 6, Err(DecodeErrorKind::Invalid))]
    {
        let mut bytes = sample().stored_as(magic, Codec::Lz4).encode();
        assert_eq!(std::mem::replace(&mut bytes[checksum_at], 0x1a), 0x82);
        damage::reseal(&mut bytes, 0);
        assert_eq!(count(&bytes, &mut Decompressor::new()), expected);
    }
}

#[test]
fn zstd_joins_frames_skips_skippable_ones_and_refuses_junk() {
    let ((first, second), stream) = (halves(Codec::Zstd), whole(Codec::Zstd));
    assert!(accepts(Codec::Zstd, &[&first, b"\x50\x2a\x4d\x18\x02\0\0\0hi", &second]));
    assert!(!accepts(Codec::Zstd, &[&stream, b"junk"]));
    let legacy = sample().stored_as(1, Codec::Zstd).encode();
    assert_eq!(count(&legacy, &mut Decompressor::new()), Err(DecodeErrorKind::Invalid));
}

#[test]
fn a_batch_of_many_blocks_expands_up_to_the_limit_and_no_further() {
    let batch = build::Batch::of_values([Rng::new(1).bytes(150_000), vec![0; 500_000]]);
    let size = batch.encode_records().len();
    for codec in &Codec::ALL[1..] {
        let bytes = batch.clone().stored_as(2, *codec).encode();
        let within = |limit| {
            count(
                &bytes,
                &mut Decompressor::with_limits(&Limits::default().max_expanded_bytes(limit)),
            )
        };
        assert_eq!(within(size + 1), Ok(2), "{codec:?}");
        assert_eq!(within(size - 1), Err(DecodeErrorKind::TooLarge), "{codec:?}");
    }
}
