//! The library's own speed on one thread, with the data in the processor's cache.

#![allow(missing_docs)]

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use kfsck::{Decompressor, Entry, Scan};
use kfsck_testdata::{Batch, Codec, Log, Rng};

const RECORDS: usize = 9600;

fn segment(records_in_a_batch: usize, codec: Codec) -> Vec<u8> {
    let batch = Batch::sample(records_in_a_batch).stored_as(2, codec);
    (0..RECORDS / records_in_a_batch).fold(Log::default(), |log, _| log.push(batch.clone())).bytes()
}

fn walk(segment: &[u8], decompressor: &mut Decompressor) -> usize {
    let mut bytes = 0;
    for entry in Scan::new(segment) {
        let Entry::Batch(batch) = entry else { panic!("the segment is sound") };
        let records = batch.records(decompressor).unwrap();
        bytes +=
            records.map(|record| record.unwrap().value().map_or(0, <[u8]>::len)).sum::<usize>();
    }
    bytes
}

fn record_walk(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("record walk with checksums");
    group.throughput(Throughput::Elements(RECORDS as u64));
    let batched = Codec::ALL.map(|codec| (format!("{codec:?}"), segment(160, codec)));
    for (name, segment) in
        batched.into_iter().chain([("one-record batches".into(), segment(1, Codec::None))])
    {
        let mut decompressor = Decompressor::new();
        group.bench_function(name, |bencher| {
            bencher.iter(|| walk(black_box(&segment), &mut decompressor))
        });
    }
}

fn search_after_damage(criterion: &mut Criterion) {
    const BYTES: usize = 1 << 20;
    let mut group = criterion.benchmark_group("search for the next batch");
    group.throughput(Throughput::Bytes(BYTES as u64));
    for (name, mut damaged) in [("noise", Rng::new(1).bytes(BYTES)), ("zeros", vec![0; BYTES])] {
        damaged.extend(Batch::sample(1).encode());
        group.bench_function(name, |bencher| {
            bencher.iter(|| Scan::new(black_box(&damaged)).count())
        });
    }
}

criterion_group!(benches, record_walk, search_after_damage);
criterion_main!(benches);
