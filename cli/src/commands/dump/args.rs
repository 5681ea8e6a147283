//! The flags of `kfsck dump`.

use clap::Args;

use crate::commands::records::filters::{Decoding, Filters};
use crate::commands::records::template::Template;
use crate::options::flags::{Input, Output};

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
    /// %R the value's size as four bytes, %T timestamp, %h headers, %% a percent sign. \n, \r, \t,
    /// \0, \\ and \xNN are escapes. Bytes are exact in a pipe or a file, and escaped on a terminal.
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
