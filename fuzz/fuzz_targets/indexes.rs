//! Any bytes as each of the three indexes.

#![no_main]

use kfsck::{OffsetIndex, TimeIndex, TransactionIndex};

libfuzzer_sys::fuzz_target!(|input: (i64, i64, &[u8])| {
    let (base, target, bytes) = input;
    let index = OffsetIndex::new(bytes, base);
    assert!(index.entries().count() <= bytes.len() / 8);
    assert!(index.lookup(target).is_none_or(|found| found.offset <= target));

    let index = TimeIndex::new(bytes, base);
    assert!(index.entries().count() <= bytes.len() / 12);
    assert!(index.lookup(target).is_none_or(|found| found.timestamp <= target));

    let entries: Result<Vec<_>, _> = TransactionIndex::new(bytes).collect();
    assert!(entries.is_err() || entries.unwrap().len() * 34 == bytes.len());
});
