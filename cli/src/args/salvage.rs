//! The flags of `kfsck salvage`.

use std::path::PathBuf;

use clap::Args;

use super::shared::{Input, Output};

pub const EXIT_STATUSES: &str = "\
Exit status:
  0  the copy is written, and nothing is lost
  1  the copy is written, and offsets are lost or a start is not safe
  2  nothing is written: it could not run, or it refused
  3  nothing is written: it was interrupted";

#[derive(Debug, Args)]
#[command(
    mut_arg("paths", |paths| paths.num_args(1).action(clap::ArgAction::Set).help(
        "A log dir, a partition directory or a segment"
    )),
    mut_arg("mmap", |flag| flag.hide(true)),
    mut_arg("shard", |flag| flag.hide(true)),
)]
pub struct SalvageArgs {
    /// Where to write the repaired copy. It must not exist
    #[arg(id = "directory", short = 'o', long = "output", value_name = "DIR")]
    #[arg(required_unless_present = "dry_run")]
    pub directory: Option<PathBuf>,
    /// Another node's log dir, a backup or a tar archive of one, to take what is lacking from. Earlier ones are preferred
    #[arg(long, value_name = "PATH")]
    pub from: Vec<PathBuf>,
    /// Print the plan, and write nothing. It needs no --output
    #[arg(long)]
    pub dry_run: bool,
    /// Write the copy even if it lacks offsets
    #[arg(long)]
    pub accept_loss: bool,
    /// Flip back a single bit that a checksum locates, where no other copy has the batch
    #[arg(long)]
    pub fix_bits: bool,
    /// The index.interval.bytes to rebuild indexes with [default: what the metadata log says, or 4096]
    #[arg(long, value_name = "N", hide_short_help = true)]
    pub index_interval_bytes: Option<u32>,
    /// List every range of every partition, also where nothing changes
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}
