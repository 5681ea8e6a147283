//! Any key and value as a record of `__remote_log_metadata`.

#![no_main]

use kfsck::InternalTopic;

libfuzzer_sys::fuzz_target!(|input: &[u8]| kfsck_fuzz::decode(
    InternalTopic::RemoteLogMetadata,
    input
));
