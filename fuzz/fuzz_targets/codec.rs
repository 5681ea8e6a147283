//! Each codec: any payload is survived, and whatever an encoder wrote reads back.

#![no_main]

use kfsck::{Batch, Decompressor};
use kfsck_testdata::Codec;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, payload)) = input.split_first() else { return };
    let codec = Codec::ALL[usize::from(choice) % Codec::ALL.len()];
    let template = kfsck_testdata::Batch::of_values([payload]).stored_as(2, codec);
    let mut decompressor = Decompressor::with_limits(&kfsck_fuzz::limits());

    let raw = template.encode_v2_around(payload);
    kfsck_fuzz::drain(&Batch::parse(&raw, 0).unwrap(), &mut decompressor);

    // The same decompressor, to show that a failure leaves nothing behind in it.
    let sound = template.encode();
    let record = Batch::parse(&sound, 0).unwrap().records(&mut decompressor).unwrap().next();
    assert_eq!(record.unwrap().unwrap().value(), Some(payload));
});
