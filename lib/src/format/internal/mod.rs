//! The records of Kafka's internal topics, and control records, as trees of named values.
//!
//! `layouts/` lists every type, `topic.rs` finds a record's type and version, and `read.rs` follows
//! the layout. A new type or version changes only `layouts/`.

pub(crate) mod json;
mod layout;
mod layouts;
pub(crate) mod message;
mod read;
mod secret;
pub(crate) mod tool;
pub(crate) mod topic;
pub(crate) mod value;
#[cfg(test)]
mod tests;
