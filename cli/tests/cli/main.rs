//! The binary, as its users meet it.

mod support;

mod check;
mod corpus;
mod describe;
mod dump;
mod explain;
mod paths;
mod pills;
mod search;
