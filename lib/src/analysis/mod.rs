//! One module for each question that can be asked. They select, word and act on what the engine knows.

// A module imports only from those before it. Only `combined` and those after it do.
pub(crate) mod check;
pub(crate) mod forecast;
pub(crate) mod compare;
pub(crate) mod query;
#[cfg(feature = "schemas")]
pub(crate) mod pills;
pub(crate) mod combined;
pub(crate) mod manifest;
pub(crate) mod dump_log;
pub(crate) mod describe;
pub(crate) mod salvage;
pub(crate) mod undelete;
#[cfg(feature = "schemas")]
pub(crate) mod triage;
#[cfg(all(test, feature = "gzip"))]
mod bad_disks;
