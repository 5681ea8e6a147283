//! The walk over a segment, which accounts for every byte and goes on after damage.
//!
//! One [`Scanner`](scanner::Scanner) serves every kind of input through a
//! [`Window`](window::Window). It never looks back, and looks ahead by a bounded amount, so a
//! stream gives the same entries as a slice.

pub(crate) mod buffer;
mod chain;
mod diagnose;
pub(crate) mod entry;
pub(crate) mod evidence;
mod probe;
pub(crate) mod reader;
pub(crate) mod scanner;
mod damaged_header;
mod trail;
pub(crate) mod sound;
pub(crate) mod window;

/// How far a decision about damage may look ahead, or keep bytes behind. It exceeds the 1 MiB
/// that a record may have by default, so that batches inside a value end within it.
pub(crate) const MAX_LOOKAHEAD_BYTES: u64 = 4 << 20;
