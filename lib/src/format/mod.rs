//! Views of Kafka's files and of the entries in them. Nothing here opens a file or passes a verdict.

mod annotate;
pub(crate) mod batch;
pub(crate) mod control;
pub(crate) mod file_name;
pub(crate) mod frame;
pub(crate) mod index;
pub(crate) mod internal;
mod legacy;
pub(crate) mod marker;
pub(crate) mod producer_snapshot;
pub(crate) mod record;
pub(crate) mod records;
pub(crate) mod text;
