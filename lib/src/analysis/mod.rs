//! One module for each question that can be asked. They select, word and act on what the engine knows.

// A module imports only from those before it. Only the last three do.
pub(crate) mod check;
pub(crate) mod forecast;
pub(crate) mod compare;
pub(crate) mod manifest;
pub(crate) mod describe;
pub(crate) mod query;
#[cfg(feature = "schemas")]
pub(crate) mod pills;
pub(crate) mod combined;
pub(crate) mod dump_log;
pub(crate) mod salvage;
#[cfg(all(test, feature = "gzip"))]
mod bad_disks;
