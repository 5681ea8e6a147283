//! Selecting and printing records, which `dump` and `search` share.

pub mod template;
mod json_string;
mod writer;
mod hex;
mod batch;
mod record;
pub mod printer;
pub mod filters;
