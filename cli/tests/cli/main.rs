//! The binary, as its users meet it.

mod support;

mod check;
mod compare;
mod corpus;
mod describe;
mod dump;
mod explain;
mod paths;
