//! Walks records with either library, on one thread and in memory, so that only parsing is timed.

use std::fs::File;
use std::hint::black_box;
use std::io::{self, Read};
use std::path::Path;

use bytes::Bytes;
use kafka_protocol::records::RecordBatchDecoder;
use kfsck::{Decompressor, Entry, Scan};
use kfsck_testdata::damage;

const SAMPLE_BYTES: u64 = 4 << 20;
const PASSES: usize = 256;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Library {
    Kfsck,
    KafkaProtocol,
}

/// Verifies the checksums of the first batches of `segment` and visits each value, many times over.
pub fn run(library: Library, segment: &Path) -> io::Result<()> {
    let mut sample = Vec::new();
    File::open(segment)?.take(SAMPLE_BYTES).read_to_end(&mut sample)?;
    sample.truncate(damage::frames(&sample).last().map_or(0, |frame| frame.end));
    let sample = Bytes::from(sample);
    let value_bytes = with_kfsck(&sample)?;
    for _ in 0..PASSES {
        let walked = match library {
            Library::Kfsck => with_kfsck(black_box(&sample))?,
            Library::KafkaProtocol => with_kafka_protocol(black_box(sample.clone()))?,
        };
        assert_eq!(walked, value_bytes, "both libraries must see the same values");
    }
    Ok(())
}

fn with_kfsck(segment: &[u8]) -> io::Result<usize> {
    let (mut decompressor, mut value_bytes) = (Decompressor::new(), 0);
    for entry in Scan::new(segment) {
        let Entry::Batch(batch) = entry else { return Err(io::Error::other("damage")) };
        for record in batch.records(&mut decompressor).map_err(io::Error::other)? {
            value_bytes += record.map_err(io::Error::other)?.value().map_or(0, <[u8]>::len);
        }
    }
    Ok(value_bytes)
}

fn with_kafka_protocol(mut segment: Bytes) -> io::Result<usize> {
    let mut value_bytes = 0;
    while !segment.is_empty() {
        for record in RecordBatchDecoder::decode(&mut segment).map_err(io::Error::other)?.records {
            value_bytes += record.value.map_or(0, |value| value.len());
        }
    }
    Ok(value_bytes)
}
