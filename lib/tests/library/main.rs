//! The library, through its public interface.

mod support;

mod batches;
mod check;
mod codecs;
mod discovery;
mod properties;
mod query;
mod scan;
mod seek;
mod traps;
