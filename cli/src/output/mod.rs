//! What all commands print with. None of it knows a particular command.

// Lowest first. A module imports only from those before it.
pub mod escape;
pub mod flag_names;
pub mod stdout;
pub mod file;
pub mod style;
pub mod units;
pub mod table;
pub mod json;
pub mod lines;
pub mod finding;
pub mod report;
pub mod progress;
pub mod reporter;
