//! Any key and value as a record of `__share_group_state`.

#![no_main]

use kfsck::InternalTopic;

libfuzzer_sys::fuzz_target!(|input: &[u8]| kfsck_fuzz::decode(
    InternalTopic::ShareGroupState,
    input
));
