//! The binary, as its users meet it.

mod support;

mod agreement;
mod archives;
mod check;
mod compare;
mod corpus;
mod describe;
mod dump;
mod dump_log;
mod explain;
mod forecast;
mod layers;
mod manuals;
#[cfg(unix)]
mod next_steps;
#[cfg(unix)]
mod outputs;
mod paths;
// Some file systems of other platforms refuse a name that is not UTF-8.
#[cfg(target_os = "linux")]
mod promises;
mod sharding;
mod pills;
mod salvage;
#[cfg(target_os = "linux")]
mod running;
mod runbooks;
mod search;
mod tiered;
mod unattended;
mod windows_files;
