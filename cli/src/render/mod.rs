//! Turns the library's results into text and JSON.

pub mod batch;
pub mod dump_log;
pub mod comparison;
pub mod description;
pub mod entries;
pub mod finding;
pub mod forecast;
pub mod hex;
pub mod json;
mod json_text;
pub mod member;
pub mod merged;
pub mod pill;
pub mod offsets_csv;
pub mod progress;
pub mod record;
pub mod report;
pub mod reset;
pub mod salvage;
pub mod style;
pub mod table;
pub mod units;
