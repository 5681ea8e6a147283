//! Any bytes as a producer snapshot, with and without a fresh checksum.

#![no_main]

use kfsck::ProducerSnapshot;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut sealed = bytes.to_vec();
    kfsck_testdata::damage::reseal_snapshot(&mut sealed);
    for snapshot in [bytes, &sealed].into_iter().flat_map(ProducerSnapshot::parse) {
        assert_eq!(10 + 46 * snapshot.producers().count(), bytes.len());
    }
});
