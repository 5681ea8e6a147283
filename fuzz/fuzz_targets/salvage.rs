//! A partition with damage that is not resealed, through `Salvage`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| kfsck_fuzz::salvage::run(input, 1));
