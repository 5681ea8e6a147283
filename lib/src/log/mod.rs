//! Rules about one partition's log that every command shares. They are functions of plain values,
//! and open no file.

pub(crate) mod epochs;
#[cfg(feature = "analysis")]
pub(crate) mod remote;
pub(crate) mod start;
