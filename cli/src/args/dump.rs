//! The flags of `kfsck dump`.

use std::ops::RangeInclusive;

use clap::{Args, ValueEnum};

use super::shared::{Input, Output};
use super::template::Template;
use super::values;

#[derive(Debug, Args)]
pub struct DumpArgs {
    /// Print a line for each batch, in place of its records
    #[arg(long)]
    pub batches: bool,
    /// Show each batch, and each damaged range, as annotated bytes
    #[arg(long, conflicts_with_all = ["batches", "template", "format", "decode", "decode_as"])]
    pub hex: bool,
    /// Print each data record by a template, as kcat does
    ///
    /// %t topic, %p partition, %o offset, %k key, %s value, %K and %S their sizes (-1 for null),
    /// %T timestamp, %h headers, %% a percent sign. \n, \r, \t, \\ and \xNN are escapes. Bytes are
    /// exact in a pipe or a file, and escaped on a terminal.
    #[arg(short = 'f', long, value_parser = Template::parse, conflicts_with_all = ["batches", "format"])]
    pub template: Option<Template>,
    #[command(flatten)]
    pub decoding: Decoding,
    #[command(flatten)]
    pub filters: Filters,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Decoding")]
pub struct Decoding {
    /// Decode as JSON: Avro and Protobuf that name their schema, Kafka's internal topics, and control records
    #[arg(long)]
    pub decode: bool,
    /// Take the schemas from this copy of a registry's topic [default: _schemas under the PATHs]
    #[arg(long, value_name = "PATH", requires = "decode")]
    pub registry: Option<std::path::PathBuf>,
    /// Decode as this internal topic, for files that were taken out of their directory
    #[arg(long, value_name = "TOPIC", value_parser = values::internal_topic)]
    pub decode_as: Option<kfsck::InternalTopic>,
    /// Do not mask passwords, SCRAM keys and tokens when decoding
    #[arg(long)]
    pub show_secrets: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Only these offsets: N, FIRST-LAST or FIRST-
    #[arg(long, visible_alias = "offset", value_name = "RANGE", value_parser = values::offsets)]
    pub offsets: Option<RangeInclusive<i64>>,
    /// Only records from this time on: RFC 3339, a date (UTC), or epoch milliseconds
    #[arg(long, value_name = "TIME", value_parser = values::first_instant)]
    pub since: Option<i64>,
    /// Only records up to and including this time, or this whole date
    #[arg(long, value_name = "TIME", value_parser = values::last_instant)]
    pub until: Option<i64>,
    /// Only records with exactly this key
    #[arg(long, value_name = "TEXT")]
    pub key: Option<std::ffi::OsString>,
    /// Only records with exactly this key, given in hexadecimal
    #[arg(long, value_name = "HEX", value_parser = values::hex, conflicts_with = "key")]
    pub key_hex: Option<Box<[u8]>>,
    /// Only the batches of this producer
    #[arg(long, value_name = "ID")]
    pub producer_id: Option<i64>,
    /// Only the batch, or the damage, that holds this byte of the file
    #[arg(long, value_name = "BYTE")]
    pub position: Option<u64>,
    /// Whether to leave out aborted transactions, and all from the first open one on
    #[arg(long, value_enum, default_value_t)]
    pub isolation: Isolation,
    /// Stop after this many records in all
    #[arg(short = 'n', long, value_name = "COUNT")]
    pub limit: Option<u64>,
    /// Only the last this many records of each partition
    #[arg(long, value_name = "COUNT")]
    pub tail: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Isolation {
    #[default]
    #[value(alias = "read_uncommitted")]
    ReadUncommitted,
    #[value(alias = "read_committed")]
    ReadCommitted,
}
