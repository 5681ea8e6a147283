//! The binary, as its users meet it.

mod support;

mod check;
mod corpus;
mod describe;
mod dump;
mod dump_log;
mod explain;
mod paths;
