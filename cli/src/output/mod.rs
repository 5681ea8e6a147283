//! What all commands print with. None of it knows a particular command.

pub mod escape;
pub mod stdout;
pub mod file;
pub mod style;
pub mod units;
pub mod table;
pub mod json_text;
pub mod json;
pub mod finding;
pub mod report;
pub mod progress;
