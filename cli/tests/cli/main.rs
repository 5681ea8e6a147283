//! The binary, as its users meet it.

mod harm;
mod support;

mod agreement;
mod archives;
mod buckets;
mod check;
mod compare;
mod corpus;
mod describe;
mod dump;
mod dump_log;
mod explain;
mod forecast;
mod indirect_losses;
mod layers;
mod manuals;
#[cfg(unix)]
mod next_steps;
#[cfg(unix)]
mod outputs;
mod scale;
// Some file systems of other platforms refuse a name that is not UTF-8.
#[cfg(target_os = "linux")]
mod paths;
mod pills;
mod post_mortem;
mod promises;
#[cfg(unix)]
mod runbooks;
#[cfg(target_os = "linux")]
mod running;
mod salvage;
mod search;
mod sharding;
mod tiered;
#[cfg(target_os = "linux")]
mod triage;
mod unattended;
#[cfg(unix)]
mod undelete;
mod values;
mod windows_files;
