//! The flags of `kfsck describe`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::shared::{Input, Output};

#[derive(Debug, Subcommand)]
pub enum Subject {
    /// Each partition's offsets, size and times, with its leader, replicas and configs
    Topics(DescribeArgs),
    /// Each group's committed offsets and lag
    Groups(GroupsArgs),
    /// The open transactions, and whether they are hanging
    Transactions(DescribeArgs),
}

#[derive(Debug, Args)]
pub struct DescribeArgs {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Debug, Args)]
pub struct GroupsArgs {
    /// Only this group. Repeat the flag for several
    #[arg(long, value_name = "ID")]
    pub group: Vec<String>,
    /// Write the offsets to a new CSV file, for `kafka-consumer-groups.sh --reset-offsets --from-file`
    #[arg(long, value_name = "FILE")]
    pub export: Option<PathBuf>,
    #[command(flatten)]
    pub shared: DescribeArgs,
}
