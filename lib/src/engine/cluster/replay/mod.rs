//! What a cluster knew when it stopped, rebuilt from its metadata log and its coordinators' topics.
//!
//! Loading never fails. Each result names the copies it was read from and what was wrong with them.

pub(crate) mod cluster;
pub(crate) mod coordinators;
pub(crate) mod decisions;
mod fields;
pub(crate) mod groups;
pub(crate) mod metadata;
pub(crate) mod past;
pub(crate) mod reader;
pub(crate) mod remote;
pub(crate) mod share;
pub(crate) mod source;
pub(crate) mod transactions;
#[cfg(test)]
mod tests;
