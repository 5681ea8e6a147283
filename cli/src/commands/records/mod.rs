//! Selecting and printing records, which `dump` and `search` share.

pub mod filters;
pub mod template;
pub mod hex;
pub mod batch;
pub mod record;
pub mod printer;
