//! The flags of `kfsck pills`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::options::flags::{Input, Output};
use crate::options::values;

#[derive(Debug, Args)]
pub struct PillsArgs {
    /// Look only where this consumer group stands
    #[arg(long, value_name = "GROUP")]
    pub group: Option<String>,
    /// Write the CSV that moves each stuck partition past its blocker, for kafka-consumer-groups.sh
    #[arg(long, value_name = "FILE")]
    pub export: Option<PathBuf>,
    /// Also export the moves that may skip records which the consumer can read
    #[arg(long, requires = "export")]
    pub skip_readable: bool,
    /// The consumers' max.poll.records: how far ahead of a group to look [default: 500]
    #[arg(long, value_name = "N")]
    pub poll_records: Option<NonZeroUsize>,
    /// Exit with 1 on a warning or a stuck group too
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub expectations: Expectations,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Overruling what is learned")]
pub struct Expectations {
    /// What every value must be. Each departure is an error
    #[arg(long, value_enum, value_name = "FORMAT", conflicts_with = "schema")]
    pub expect: Option<Expect>,
    /// What every key must be
    #[arg(long, value_enum, value_name = "FORMAT", conflicts_with = "key_schema")]
    pub expect_key: Option<Expect>,
    /// Test the values against the consumer's own schema: .avsc, .proto or JSON Schema
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,
    /// Test the keys against such a schema
    #[arg(long, value_name = "FILE")]
    pub key_schema: Option<PathBuf>,
    /// Take the schemas from this copy of a registry's topic [default: _schemas under the PATHs]
    #[arg(long, value_name = "PATH")]
    pub registry: Option<PathBuf>,
    /// Warn of records above this size [default: 128K, or 16 times the topic's usual size]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub large_record: Option<usize>,
    /// Warn of batches above this size as stored [default: 1M, or the topic's max.message.bytes]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub large_batch: Option<usize>,
    /// Warn of batches that decompress to more than this [default: 16M]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub large_expanded: Option<usize>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Expect {
    Json,
    Utf8,
    /// In Confluent's framing
    Avro,
    /// In Confluent's framing
    Protobuf,
}
