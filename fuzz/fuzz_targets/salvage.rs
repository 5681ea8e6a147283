//! A partition with damage that is not resealed, through `Salvage`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| match input {
    [first, rest @ ..] if first % 2 == 1 => kfsck_fuzz::salvage::damage_pages(rest),
    _ => kfsck_fuzz::salvage::damage_bytes(input.get(1..).unwrap_or_default(), 1),
});
