//! Batches and records, against bytes written out by hand.

use kfsck::{
    Batch, Compression, ControlRecord, ControlType, DecodeErrorKind, Decompressor, Entry, Record,
    Scan, TimestampType,
};
use kfsck_testdata::{self as build, Codec};

fn records<'a>(batch: &Batch<'a>, decompressor: &'a mut Decompressor) -> Vec<Record<'a>> {
    batch.records(decompressor).unwrap().map(Result::unwrap).collect()
}

fn first_error(bytes: &[u8]) -> kfsck::DecodeError {
    let mut decompressor = Decompressor::new();
    let records = Batch::parse(bytes, 1000).unwrap().records(&mut decompressor);
    records.and_then(|records| records.collect::<Result<Vec<_>, _>>()).unwrap_err()
}

/// A batch of one record with a null key, field by field.
fn by_hand(offset: u8, crc: u32, timestamp: i64, value: &[u8]) -> Vec<u8> {
    let value_len = value.len() as u8;
    [
        &[0, 0, 0, 0, 0, 0, 0, offset][..], // base offset
        &[0, 0, 0, 56 + value_len],         // length
        &[0, 0, 0, 0, 2],                   // leader epoch, magic
        &crc.to_be_bytes(),
        &[0, 0, 0, 0, 0, 0], // attributes, last offset delta
        &timestamp.to_be_bytes(),
        &timestamp.to_be_bytes(),
        &[0xff; 14],   // no producer id, epoch or sequence
        &[0, 0, 0, 1], // record count
        &[2 * (6 + value_len), 0, 0, 0, 1, 2 * value_len], // size, attributes, deltas, null key
        value,
        &[0], // header count
    ]
    .concat()
}

#[test]
fn the_known_answer() {
    let known = [
        (77, 1773642166, 1623034799990, "Message 1"),
        (82, 1638234280, 1623034803631, "Test Message 2"),
    ];
    let batches = (0..)
        .zip(known)
        .map(|(offset, (_, crc, time, value))| by_hand(offset, crc, time, value.as_bytes()));
    let segment = batches.collect::<Vec<_>>().concat();

    let entries: Vec<_> = Scan::new(&segment).collect();
    assert_eq!(entries.len(), 2);
    for (entry, (offset, (size, crc, time, value))) in entries.iter().zip((0..).zip(known)) {
        let Entry::Batch(batch) = entry else { panic!("{entry:?}") };
        assert_eq!((batch.as_bytes().len(), batch.computed_checksum()), (size, crc));
        assert_eq!(
            (batch.leader_epoch(), batch.producer_id(), batch.base_sequence()),
            (Some(0), None, None)
        );
        assert_eq!(batch.timestamp_type(), Some(TimestampType::CreateTime));
        let mut decompressor = Decompressor::new();
        let [record] = &records(batch, &mut decompressor)[..] else { panic!("not one record") };
        assert_eq!((record.offset(), record.timestamp(), record.key()), (offset, Some(time), None));
        assert_eq!(record.value(), Some(value.as_bytes()));
        // The encoder that the other tests rely on must give the same bytes.
        assert_eq!(
            build::Batch::of_values([value]).at(offset).timed(time).encode(),
            batch.as_bytes()
        );
    }
}

#[test]
fn a_v0_message_has_no_time_and_a_v1_message_has() {
    let v0 = [
        &[0, 0, 0, 0, 0, 0, 0, 7, 0, 0, 0, 16][..], // offset, size
        &[0x1f, 0xec, 0xd7, 0x0a, 0, 0],            // checksum, magic, attributes
        &[0, 0, 0, 1, b'k', 0, 0, 0, 1, b'v'],
    ]
    .concat();
    let batch = Batch::parse(&v0, 0).unwrap();
    assert_eq!(batch.stored_checksum(), batch.computed_checksum());
    assert_eq!((batch.magic(), batch.base_offset(), batch.record_count()), (0, Some(7), Some(1)));
    assert_eq!(
        (batch.timestamp_type(), batch.max_timestamp(), batch.leader_epoch()),
        (None, None, None)
    );

    let v1 = build::Batch::sample(1).timed(99).stored_as(1, Codec::None).encode();
    assert_eq!(
        records(&Batch::parse(&v1, 0).unwrap(), &mut Decompressor::new())[0].timestamp(),
        Some(99)
    );
}

#[test]
fn a_compacted_wrapper_gives_absolute_offsets_in_both_legacy_formats() {
    for magic in [0, 1] {
        let bytes = build::Batch::sample(9)
            .compacted_to(&[2, 3, 8])
            .at(100)
            .stored_as(magic, Codec::Gzip)
            .encode();
        let batch = Batch::parse(&bytes, 0).unwrap();
        assert_eq!(
            (batch.base_offset(), batch.last_offset(), batch.record_count()),
            (None, 108, None)
        );
        let offsets: Vec<_> =
            records(&batch, &mut Decompressor::new()).iter().map(Record::offset).collect();
        assert_eq!(offsets, [102, 103, 108]);
    }
}

#[test]
fn a_v1_wrapper_at_offset_zero_keeps_the_inner_offsets_and_another_low_one_is_refused() {
    let mut bytes = build::Batch::sample(3).stored_as(1, Codec::Snappy).encode();
    bytes[7] = 0;
    assert_eq!(records(&Batch::parse(&bytes, 0).unwrap(), &mut Decompressor::new())[2].offset(), 2);
    bytes[7] = 1;
    assert_eq!(first_error(&bytes).field(), "wrapper offset");
}

#[test]
fn null_and_empty_stay_distinct_and_header_keys_may_repeat() {
    let headers = vec![
        (b"h".to_vec(), None),
        (b"h".to_vec(), Some(Vec::new())),
        (b"\xff".to_vec(), Some(vec![1])),
    ];
    let bytes =
        build::Batch::new([build::Record { key: Some(Vec::new()), headers, ..Default::default() }])
            .encode();
    let mut decompressor = Decompressor::new();
    let record = records(&Batch::parse(&bytes, 0).unwrap(), &mut decompressor).remove(0);
    assert_eq!((record.key(), record.value(), record.timestamp()), (Some(&[][..]), None, None));
    let headers: Vec<_> = record.headers().map(|header| (header.key(), header.value())).collect();
    assert_eq!(headers, [(&b"h"[..], None), (b"h", Some(&[][..])), (b"\xff", Some(&[1][..]))]);
}

#[test]
fn log_append_time_overrides_every_record() {
    for (magic, codec) in [(2, Codec::None), (1, Codec::Lz4)] {
        let batch = build::Batch::sample(3).timed(5).stored_as(magic, codec);
        let bytes = build::Batch {
            attributes: build::Batch::LOG_APPEND_TIME,
            max_timestamp: Some(1000),
            ..batch
        }
        .encode();
        let batch = Batch::parse(&bytes, 0).unwrap();
        assert!(
            records(&batch, &mut Decompressor::new())
                .iter()
                .all(|record| record.timestamp() == Some(1000))
        );
    }
}

#[test]
fn sequences_wrap_to_zero() {
    let bytes = build::Batch::sample(3).at(10).by(1, i32::MAX - 1).encode();
    let batch = Batch::parse(&bytes, 0).unwrap();
    assert_eq!(
        [10, 11, 12].map(|offset| batch.sequence_at(offset)),
        [Some(i32::MAX - 1), Some(i32::MAX), Some(0)]
    );
}

#[test]
fn markers_and_unknown_control_types() {
    let mut marker = build::Batch::marker(4, true);
    marker.records[0].value = Some(vec![0, 0, 0, 0, 0, 9]);
    let parse = |batch: &build::Batch| {
        ControlRecord::parse(
            &records(&Batch::parse(&batch.encode(), 0).unwrap(), &mut Decompressor::new())[0],
        )
    };
    assert_eq!(marker.encode().len(), 78);
    let control = parse(&marker).unwrap();
    assert_eq!(
        (control.control_type(), control.coordinator_epoch()),
        (ControlType::COMMIT, Some(9))
    );

    marker.records[0].key = Some(vec![0, 3, 0, 77]);
    assert_eq!(parse(&marker).unwrap().control_type().to_string(), "type-77");
    marker.records[0].key = Some(vec![0xff, 0xff, 0, 1]);
    assert_eq!(parse(&marker).unwrap_err().kind(), DecodeErrorKind::Invalid);
}

#[test]
fn malformed_records_are_refused_with_their_place() {
    let two = build::Batch::of_values(["a", "b"]);
    let payload = two.encode_records();
    let cut = first_error(&two.encode_v2_around(&payload[..payload.len() - 1]));
    assert_eq!(
        (cut.kind(), cut.record_index(), cut.position()),
        (DecodeErrorKind::Truncated, Some(1), 1000 + 61 + 9)
    );

    let left_over = [&payload[..], &[0]].concat();
    assert_eq!(
        first_error(&two.encode_v2_around(&left_over)).kind(),
        DecodeErrorKind::TrailingBytes
    );

    let compressed = first_error(
        &two.stored_as(2, Codec::Zstd).encode_v2_around(&Codec::Zstd.compress(&left_over)),
    );
    assert_eq!((compressed.position(), compressed.expanded_position()), (1000, Some(16)));
}

#[test]
fn a_claim_of_two_billion_records_fails_at_the_first() {
    let mut bytes = build::Batch::new([]).encode();
    build::damage::overwrite(&mut bytes, 57, &i32::MAX.to_be_bytes());
    assert_eq!(first_error(&bytes).record_index(), Some(0));
}

#[test]
fn an_unassigned_codec_keeps_its_number_and_is_unsupported() {
    let bytes = build::Batch { attributes: 6, ..build::Batch::sample(1) }.encode();
    let codec = Batch::parse(&bytes, 0).unwrap().compression();
    assert!(codec != Compression::NONE && codec.id() == 6);
    assert_eq!(first_error(&bytes).kind(), DecodeErrorKind::Unsupported);
}

#[test]
fn the_public_types_can_cross_threads() {
    fn assert_shareable<T: Send + Sync>() {}
    fn assert_sendable<T: Send>() {}
    assert_shareable::<(
        Batch<'_>,
        Record<'_>,
        Entry<'_>,
        Scan<'_>,
        kfsck::SegmentReader,
        kfsck::Inventory,
    )>();
    assert_shareable::<(
        kfsck::Finding,
        kfsck::Error,
        kfsck::DecodeError,
        kfsck::Check,
        kfsck::Query,
    )>();
    assert_sendable::<Decompressor>();
}
