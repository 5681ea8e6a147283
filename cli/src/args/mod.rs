//! The command line. Flags are a promise: add to them, and never rename one.

mod template;
mod values;

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use regex::Regex;

pub use self::template::{Field, Template};

const EXIT_STATUSES: &str = "\
Exit status:
  0  finished, and found no error
  1  errors found
  2  could not run
  3  no error found, but not everything was checked";

/// Checks and reads Apache Kafka's files on disk. It needs no broker, and never changes a file.
#[derive(Debug, Parser)]
#[command(name = "kfsck", version, after_help = EXIT_STATUSES, max_term_width = 100)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Verify every file, and say what is damaged and what is lost
    #[command(after_help = EXIT_STATUSES)]
    Check(CheckArgs),
    /// Print records, batches, or the entries of any other Kafka file
    #[command(after_help = EXIT_STATUSES)]
    Dump(DumpArgs),
    /// Explain a finding's code, or list them all
    Explain(ExplainArgs),
}

#[derive(Debug, Args)]
pub struct CheckArgs {
    /// How far to look into each batch
    #[arg(long, value_enum, default_value_t)]
    pub depth: Depth,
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
pub struct ExplainArgs {
    /// A code, such as batch-crc-mismatch
    pub code: Option<String>,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Decoding")]
pub struct Decoding {
    /// Decode the records of Kafka's internal topics, and control records
    #[arg(long)]
    pub decode: bool,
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

#[derive(Debug, Args)]
#[command(next_help_heading = "Input")]
pub struct Input {
    /// A file, a partition directory, a log dir, or a folder that holds any of these
    #[arg(value_name = "PATH", required = true, help_heading = "Arguments")]
    pub paths: Vec<PathBuf>,
    /// Only topics whose whole name matches
    #[arg(long, value_name = "REGEX", value_parser = values::whole_name)]
    pub topic: Option<Regex>,
    /// Only these partitions of each topic
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub partition: Vec<i32>,
    /// How many threads verify and decode [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Map files into memory. Only for a stable copy: a file that shrinks, or a bad disk, kills the process
    #[arg(long)]
    pub mmap: bool,
    /// The largest batch to load, such as 512M [default: 128M]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub max_batch_bytes: Option<usize>,
    /// The largest size to decompress a batch to [default: 128M]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub max_expanded_bytes: Option<usize>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// When to use colour
    #[arg(long, value_enum, value_name = "WHEN", default_value_t)]
    pub color: Color,
    /// No progress bar, headings or closing lines: only results, errors and warnings
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Text,
    /// One JSON object on each line
    Json,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Color {
    #[default]
    Auto,
    Always,
    Never,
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Isolation {
    #[default]
    #[value(alias = "read_uncommitted")]
    ReadUncommitted,
    #[value(alias = "read_committed")]
    ReadCommitted,
}
