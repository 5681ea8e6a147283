//! Reads JSON reports back, and joins them.
//!
//! Only the few fields that say what a report covers are interpreted. The rest passes through, so
//! that reports of older and newer releases merge alike. Nothing here depends on the rest of the
//! program, which lets the fuzz target include it.

mod line;
mod read;
mod summary;
mod runs;
mod join;

pub use self::join::{Merged, merge};
pub use self::line::Line;
pub use self::read::read;
