//! The flags of `kfsck merge`.

use std::path::PathBuf;

use clap::Args;

use super::shared::Output;

#[derive(Debug, Args)]
pub struct MergeArgs {
    /// A file with one or more reports written by --format json (- for standard input)
    #[arg(value_name = "REPORT", required = true)]
    pub reports: Vec<PathBuf>,
    /// Refuse unless the reports make up this many runs, so that a silent host is noticed
    #[arg(long, value_name = "N")]
    pub expect_runs: Option<usize>,
    /// Exit with 1 on a warning too, as is the default when a report was made with --strict
    #[arg(long)]
    pub strict: bool,
    /// List the notes, and the partitions whose copies are identical
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub output: Output,
}
