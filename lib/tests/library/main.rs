//! The library, through its public interface.

mod support;

mod batches;
mod check;
mod codecs;
mod compare;
mod discovery;
mod embedding;
mod exhaustive;
mod forecast;
mod log_dir;
mod manifest;
mod properties;
mod query;
mod recorded;
mod salvage;
mod scan;
mod seek;
mod traps;
