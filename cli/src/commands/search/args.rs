//! The flags of `kfsck search`.

use std::ffi::OsString;

use clap::{Args, ValueEnum};

use crate::commands::records::filters::{Decoding, Filters};
use crate::commands::records::template::Template;
use crate::options::flags::{Input, Output};

pub const EXIT_STATUSES: &str = "\
Exit status:
  0  a record matched
  1  none did
  2  could not run
  3  damage or a limit kept it from looking everywhere";

#[derive(Debug, Args)]
pub struct SearchArgs {
    /// A regular expression, as in ripgrep. ^ and $ stand for the ends of a field
    pub pattern: OsString,
    /// Take the pattern as plain text
    #[arg(short = 'F', long)]
    pub fixed_strings: bool,
    /// Match upper and lower case alike
    #[arg(short, long)]
    pub ignore_case: bool,
    /// Take the pattern as bytes in hexadecimal, such as 'ca fe'
    #[arg(long, conflicts_with_all = ["fixed_strings", "ignore_case"])]
    pub hex_pattern: bool,
    /// Select the records that have no match
    #[arg(short = 'v', long)]
    pub invert_match: bool,
    /// Look only in these parts of a record [default: all]
    #[arg(long = "in", value_enum, value_name = "PART", value_delimiter = ',')]
    pub parts: Vec<Part>,
    /// Print only how many records match, for each file that has any
    #[arg(short, long, conflicts_with_all = ["batches", "hex", "template"])]
    pub count: bool,
    /// Print only the names of the files that have a match
    #[arg(short = 'l', long, conflicts_with_all = ["count", "batches", "hex", "template"])]
    pub files_with_matches: bool,
    /// Print a line for each batch that has a match
    #[arg(long)]
    pub batches: bool,
    /// Show each batch that has a match as annotated bytes
    #[arg(long, conflicts_with_all = ["batches", "template", "format", "decode", "decode_as"])]
    pub hex: bool,
    /// Print each record by a template, as `kfsck dump` does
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

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Part {
    Key,
    Value,
    /// The keys and the values of headers
    #[value(alias = "headers")]
    Header,
}
