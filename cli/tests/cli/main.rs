//! The binary, as its users meet it.

mod support;

mod archives;
mod check;
mod compare;
mod corpus;
mod describe;
mod dump;
mod dump_log;
mod explain;
mod layers;
mod paths;
mod sharding;
mod pills;
mod salvage;
mod search;
mod unattended;
