//! Any bytes as a segment: the entries tile them, and a stream gives what a slice does.

#![no_main]

use kfsck::{Decompressor, Scan, SegmentReader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut decompressor = Decompressor::with_limits(&kfsck_fuzz::limits());
    let mut stream = SegmentReader::new(bytes);
    let mut position = 0;
    for entry in Scan::new(bytes) {
        assert_eq!(entry.range().start, position);
        assert!(entry.range().end > position);
        position = entry.range().end;
        assert_eq!(format!("{:?}", stream.next_entry()), format!("{:?}", Some(&entry)));
        if let Some(batch) = entry.intact_batch() {
            assert_eq!(batch.stored_checksum(), batch.computed_checksum());
            kfsck_fuzz::drain(&batch, &mut decompressor);
        }
    }
    assert_eq!(position, bytes.len() as u64);
    assert!(stream.next_entry().is_none());
});
