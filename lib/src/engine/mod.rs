//! What a log means, what its cluster knows, and what a broker would do with both.
//!
//! Every Kafka rule that two analyses share lives here.

// Lowest first. A module imports only from those before it.
pub(crate) mod run;
pub(crate) mod finding;
pub(crate) mod log;
pub(crate) mod cluster;
pub(crate) mod broker;
pub(crate) mod digest;
