//! A file for each command. Each validates its arguments, calls the library and renders the result.

pub mod check;
mod counts;
pub mod describe;
pub mod dump;
mod dump_entries;
pub mod explain;
pub mod pills;
mod records;
pub mod search;
