//! The flags of `kfsck compare` and `kfsck manifest`.

use std::path::PathBuf;

use clap::Args;

use super::shared::{Input, Output};

#[derive(Debug, Args)]
#[command(mut_arg("paths", |paths| paths.help(
    "Two or more log dirs, partition directories, segments, plain tars or manifests, or one folder that holds them"
)))]
pub struct CompareArgs {
    /// Also fail when any copy lacks committed offsets or a partition, as a backup must not, and on a warning
    #[arg(long)]
    pub strict: bool,
    /// Print the first records that differ side by side. This puts payloads into the report
    #[arg(long)]
    pub show_records: bool,
    /// List the notes, and the partitions whose copies agree
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Debug, Args)]
pub struct ManifestArgs {
    /// Where to write the manifest, outside the log dirs. With - it goes to standard output
    #[arg(id = "file", short = 'o', long = "output", value_name = "FILE", default_value = "-")]
    pub file: PathBuf,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}
