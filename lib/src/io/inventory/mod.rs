//! What lies under a path: log dirs, partition directories, segments and their files.

#[cfg_attr(not(feature = "analysis"), path = "no_buckets.rs")]
pub(crate) mod buckets;
pub(crate) mod discover;
mod evidence;
pub(crate) mod file;
#[cfg(feature = "analysis")]
pub(crate) mod image;
pub(crate) mod opened;
pub(crate) mod listing;
pub(crate) mod log_dir;
pub(crate) mod options;
pub(crate) mod partition;
pub(crate) mod segment;
pub(crate) mod shard;
pub(crate) mod side_files;
mod sniff;
#[cfg(feature = "analysis")]
pub(crate) mod server_config;
#[cfg(feature = "analysis")]
pub(crate) mod configure;
