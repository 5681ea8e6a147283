//! The three routines that are written by hand, each beside the best crates for its job.
//!
//! The routines are private, so their files are compiled into this program.

#![allow(missing_docs, dead_code, unused_imports)]

#[cfg(target_arch = "x86_64")]
#[path = "../../lib/src/base/crc32c_x86.rs"]
mod crc32c_x86;
#[path = "../../lib/src/payload/json.rs"]
mod json;
#[path = "../../cli/src/commands/records/json_string.rs"]
mod json_string;

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use kfsck::{Decompressor, Entry, Scan};
use kfsck_testdata::{Batch, Log};
use serde::de::IgnoredAny;

/// The JSON values that the other benchmarks' segments hold.
fn values() -> Vec<String> {
    let segment = Log::default().push(Batch::sample(200)).bytes();
    let Some(Entry::Batch(batch)) = Scan::new(&segment).next() else { panic!("it is sound") };
    let mut decompressor = Decompressor::default();
    let records = batch.records(&mut decompressor).unwrap();
    records.map(|record| str::from_utf8(record.unwrap().value().unwrap()).unwrap().into()).collect()
}

fn checksums(criterion: &mut Criterion) {
    // A batch of one record, a short batch, and a producer's full one.
    for size in [283, 700, 16 << 10] {
        let bytes = Vec::from_iter((0..size).map(|at| (at * 31 / 7) as u8));
        let mut group = criterion.benchmark_group(format!("CRC-32C of {size} bytes"));
        group.throughput(Throughput::Bytes(size));
        #[cfg(target_arch = "x86_64")]
        if crc32c_x86::of_short(&bytes).is_some() {
            group.bench_function("by hand", |b| b.iter(|| crc32c_x86::of_short(black_box(&bytes))));
        }
        group.bench_function("crc32c", |b| b.iter(|| crc32c::crc32c(black_box(&bytes))));
        group.bench_function("crc-fast", |b| b.iter(|| crc_fast::crc32_iscsi(black_box(&bytes))));
    }
}

/// Runs each rival over all values.
fn contest(criterion: &mut Criterion, name: &str, rivals: &[(&str, Routine)]) {
    let (values, mut out) = (values(), Vec::new());
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Bytes(values.iter().map(|value| value.len() as u64).sum()));
    for (rival, routine) in rivals {
        group.bench_function(*rival, |b| {
            b.iter(|| {
                out.clear();
                values.iter().for_each(|value| routine(black_box(value), &mut out));
            })
        });
    }
}

type Routine = fn(&str, &mut Vec<u8>);

fn escaping(criterion: &mut Criterion) {
    contest(
        criterion,
        "JSON escaping",
        &[
            ("by hand", |value, out| json_string::push_printable(out, value.as_bytes())),
            ("serde_json", |value, out| serde_json::to_writer(out, value).unwrap()),
            ("json-escape-simd", |value, out| json_escape_simd::escape_into(value, out)),
        ],
    );
}

fn validation(criterion: &mut Criterion) {
    fn text(value: &str) -> &str {
        simdutf8::basic::from_utf8(value.as_bytes()).unwrap()
    }
    contest(
        criterion,
        "JSON validation",
        &[
            ("by hand", |value, _| json::validate(value.as_bytes()).unwrap()),
            ("serde_json", |value, _| _ = serde_json::from_str::<IgnoredAny>(text(value)).unwrap()),
            ("sonic-rs", |value, _| _ = sonic_rs::from_str::<IgnoredAny>(text(value)).unwrap()),
        ],
    );
}

criterion_group!(benches, checksums, escaping, validation);
criterion_main!(benches);
