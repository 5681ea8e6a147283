//! The flags of `kfsck check`.

use clap::{Args, ValueEnum};

use super::shared::{Input, Output};

#[derive(Debug, Args)]
pub struct CheckArgs {
    /// How far to look into each batch
    #[arg(long, value_enum, default_value_t)]
    pub depth: Depth,
    /// First hold the files against this manifest, made by `kfsck manifest`
    #[arg(long, value_name = "FILE", conflicts_with = "shard")]
    pub manifest: Option<std::path::PathBuf>,
    /// Exit with 1 on a warning too
    #[arg(long)]
    pub strict: bool,
    /// List the notes, which explain what looks odd and is fine
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Depth {
    /// Batch headers, indexes and the small files; no checksums
    Structure,
    /// Also every checksum
    Checksums,
    /// Also every compressed stream and every record
    #[default]
    Records,
}
