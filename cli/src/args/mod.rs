//! The command line. Flags are a promise: add to them, and never rename one.

mod check;
mod compare;
mod describe;
mod dump;
mod dump_log;
mod manuals;
mod forecast;
mod merge;
mod pills;
#[cfg(test)]
mod promises;
mod salvage;
mod search;
mod shared;
mod template;
mod values;

use clap::{Parser, Subcommand};

pub use self::check::{CheckArgs, Depth};
pub use self::compare::{CompareArgs, ManifestArgs};
pub use self::describe::{DescribeArgs, GroupsArgs, Subject};
pub use self::dump::{Decoding, DumpArgs, Filters, Isolation};
pub use self::dump_log::{Contents, DecoderClass, DumpLogArgs, KAFKA_VERSION};
pub use self::forecast::ForecastArgs;
pub use self::manuals::{CompletionsArgs, ExplainArgs, ManArgs};
pub use self::merge::MergeArgs;
pub use self::pills::{Expect, PillsArgs};
pub use self::salvage::SalvageArgs;
pub use self::search::{Part, SearchArgs};
pub use self::shared::{Color, Format, Input, LimitArgs, Output, PageCache};
pub use self::template::{Field, Template};
pub use self::values::hex;

const EXIT_STATUSES: &str = "\
Exit status:
  0  finished, and found no error
  1  errors found
  2  could not run
  3  no error found, but not everything was checked";

const WHERE_TO_START: &str = "\
Where to start:
  A consumer is stuck        kfsck pills LOG_DIR --group GROUP
  A disk or a segment fails  kfsck check LOG_DIR
  A broker will not start    kfsck forecast LOG_DIR...
  Replicas disagree          kfsck compare LOG_DIR OTHER_LOG_DIR
  Is this backup sound?      kfsck check BACKUP.tar.gz";

/// Checks and reads Apache Kafka's files on disk. It needs no broker, and never changes its input.
#[derive(Debug, Parser)]
#[command(name = "kfsck", version, max_term_width = 100)]
#[command(after_help = format!("{WHERE_TO_START}\n\n{EXIT_STATUSES}"))]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Verify every file, and say what is damaged and what is lost
    #[command(after_help = EXIT_STATUSES)]
    Check(CheckArgs),
    /// Say what a broker would delete or refuse if it were started here, or rejoined its peers
    #[command(after_help = EXIT_STATUSES)]
    Forecast(ForecastArgs),
    /// Compare replicas, backups or manifests by offset, and say which copy to trust
    #[command(after_help = EXIT_STATUSES)]
    Compare(CompareArgs),
    /// Write a fingerprint with no payloads, for `check --manifest` and `compare`
    #[command(after_help = EXIT_STATUSES)]
    Manifest(ManifestArgs),
    /// Print records, batches, or the entries of any other Kafka file
    #[command(after_help = EXIT_STATUSES)]
    Dump(DumpArgs),
    DumpLog(DumpLogArgs),
    /// Say what the cluster's own tools would, from its disks
    #[command(subcommand, after_help = EXIT_STATUSES)]
    Describe(Subject),
    /// Join the JSON reports of several shards or hosts into one
    #[command(after_help = EXIT_STATUSES)]
    Merge(MergeArgs),
    /// Find the records whose key, value or headers match a pattern
    #[command(after_help = search::EXIT_STATUSES)]
    Search(SearchArgs),
    /// Find the records that break consumers, and the groups that are stuck at them
    #[command(after_help = EXIT_STATUSES)]
    Pills(PillsArgs),
    /// Write a repaired copy that a broker starts on
    #[command(after_help = salvage::EXIT_STATUSES)]
    Salvage(SalvageArgs),
    /// Explain a finding's code, or list them all
    Explain(ExplainArgs),
    /// Print the script that makes a shell complete kfsck's commands and flags
    Completions(CompletionsArgs),
    /// Print the man page, or write those of all commands
    Man(ManArgs),
}
