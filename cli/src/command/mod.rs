//! A file for each command. Each validates its arguments, calls the library and renders the result.

pub mod check;
pub mod compare;
mod counts;
pub mod describe;
pub mod dump;
mod dump_entries;
pub mod dump_log;
pub mod explain;
pub mod forecast;
pub mod manifest;
pub mod manuals;
pub mod merge;
pub mod pills;
mod records;
pub mod salvage;
pub mod search;
