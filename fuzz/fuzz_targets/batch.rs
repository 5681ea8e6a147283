//! One batch of any format, whatever its checksum, so that mutations reach the records.

#![no_main]

use kfsck::{Batch, Decompressor};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(batch) = Batch::parse(bytes, 0) {
        kfsck_fuzz::drain(&batch, &mut Decompressor::with_limits(&kfsck_fuzz::limits()));
    }
});
