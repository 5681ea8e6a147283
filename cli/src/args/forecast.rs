//! The flags of `kfsck forecast`.

use clap::Args;

use super::shared::{Input, Output};

#[derive(Debug, Args)]
#[command(
    mut_arg("paths", |paths| paths.help(
        "All log dirs of a broker or of several, a folder that holds them, or a tar archive of one"
    )),
    mut_arg("shard", |shard| shard.hide(true)),
)]
pub struct ForecastArgs {
    /// Suppose that all index files were deleted first
    #[arg(long)]
    pub without_indexes: bool,
    /// Suppose that the clean-shutdown marker were gone, as it is after a start that failed
    #[arg(long)]
    pub after_crash: bool,
    /// Exit with 1 on a warning too
    #[arg(long)]
    pub strict: bool,
    /// List the notes, and every file that would change
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}
