//! Builds and damages Kafka's files, for tests, fuzz targets and benchmarks.
//!
//! It shares no code with the parser, so that one mistake cannot hide another. Everything here
//! panics on failure, as a test should.

mod batch;
mod bucket;
mod codec;
pub mod damage;
mod disk;
pub mod fixtures;
pub mod hostile;
mod log;
mod log_dir;
pub mod minio;
pub mod promises;
pub mod proxy;
mod records;
mod rng;
pub mod schemas;
pub mod shared;

use std::io::Write;

pub use crate::batch::{Batch, Record};
pub use crate::bucket::{Plugin, Upload};
pub use crate::codec::Codec;
pub use crate::disk::Disk;
pub use crate::log::{
    Log, Producer, index_bytes, snapshot_bytes, time_index_bytes, txn_index_bytes,
};
pub use crate::log_dir::LogDir;
pub use crate::records::{Assignment, TransactionStatus};
pub use crate::rng::{Rng, seeds};

/// Writes past the test harness, which hides what a passing test prints.
pub fn say_skipped(test: &str, reason: &str) {
    std::io::stderr().write_all(format!("skipped {test}: {reason}\n").as_bytes()).unwrap();
}
