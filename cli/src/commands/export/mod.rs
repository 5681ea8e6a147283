//! `--export`, which `describe groups` and `pills` share.

pub mod offsets_csv;
pub mod files;
pub mod reset;
