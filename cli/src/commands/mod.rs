//! The commands. Each has its arguments, its run and its rendering in one place.
//!
//! Flags are a promise: add to them, and never rename one.

// What several commands share.
mod export;
mod records;

mod check;
mod compare;
mod describe;
mod dump;
pub mod dump_log;
mod explain;
mod forecast;
mod manifest;
mod manuals;
mod pills;
mod salvage;
mod search;
mod triage;
mod undelete;
mod merge;
#[cfg(test)]
mod promises;

use clap::{Parser, Subcommand};

use crate::exit::{Failure, Status};

const EXIT_STATUSES: &str = "\
Exit status:
  0  finished, and found no error
  1  errors found
  2  could not run
  3  no error found, but not everything was checked";

const WHERE_TO_START: &str = "\
Where to start:
  The cluster is down        kfsck triage LOG_DIR...
  A consumer is stuck        kfsck pills LOG_DIR --group GROUP
  A disk or a segment fails  kfsck check LOG_DIR
  A broker will not start    kfsck forecast LOG_DIR...
  Replicas disagree          kfsck compare LOG_DIR OTHER_LOG_DIR
  A topic was deleted        kfsck undelete DISK LOG_DIR --output DIR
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
    /// Start here: one verdict on a cluster, and one plan that brings it back
    #[command(after_help = EXIT_STATUSES)]
    Triage(triage::TriageArgs),
    /// Verify every file, and say what is damaged and what is lost
    #[command(after_help = EXIT_STATUSES)]
    Check(check::CheckArgs),
    /// Say what a broker would delete or refuse if it were started here, or rejoined its peers
    #[command(after_help = EXIT_STATUSES)]
    Forecast(forecast::ForecastArgs),
    /// Compare replicas, backups or manifests by offset, and say which copy to trust
    #[command(after_help = EXIT_STATUSES)]
    Compare(compare::CompareArgs),
    /// Write a fingerprint with no payloads, for `check --manifest` and `compare`
    #[command(after_help = EXIT_STATUSES)]
    Manifest(manifest::ManifestArgs),
    /// Print records, batches, or the entries of any other Kafka file
    #[command(after_help = EXIT_STATUSES)]
    Dump(dump::args::DumpArgs),
    DumpLog(dump_log::args::DumpLogArgs),
    /// Say what the cluster's own tools would, from its disks
    #[command(subcommand, after_help = EXIT_STATUSES)]
    Describe(describe::Subject),
    /// Join the JSON reports of several shards or hosts into one
    #[command(after_help = EXIT_STATUSES)]
    Merge(merge::MergeArgs),
    /// Find the records whose key, value or headers match a pattern
    #[command(after_help = search::args::EXIT_STATUSES)]
    Search(search::args::SearchArgs),
    /// Find the records that break consumers, and the groups that are stuck at them
    #[command(after_help = EXIT_STATUSES)]
    Pills(pills::args::PillsArgs),
    /// Write a repaired copy that a broker starts on
    #[command(after_help = salvage::EXIT_STATUSES)]
    Salvage(salvage::SalvageArgs),
    /// Bring back deleted records, from leftover files and from a disk or its image
    #[command(after_help = undelete::EXIT_STATUSES)]
    Undelete(undelete::UndeleteArgs),
    /// Explain a finding's code, or list them all
    Explain(explain::ExplainArgs),
    /// Print the script that makes a shell complete kfsck's commands and flags
    Completions(manuals::CompletionsArgs),
    /// Print the man page, or write those of all commands
    Man(manuals::ManArgs),
}

impl Command {
    pub fn run(self) -> Result<Status, Failure> {
        match self {
            Command::Triage(args) => triage::run(&args),
            Command::Check(args) => check::run(&args),
            Command::Forecast(args) => forecast::run(&args),
            Command::Compare(args) => compare::run(&args),
            Command::Manifest(args) => manifest::run(&args),
            Command::Dump(args) => dump::run(&args),
            Command::DumpLog(args) => Ok(dump_log::run(Ok(args))),
            Command::Describe(subject) => describe::run(&subject),
            Command::Merge(args) => merge::run(&args),
            Command::Search(args) => search::run(&args),
            Command::Pills(args) => pills::run(&args),
            Command::Salvage(args) => salvage::run(&args),
            Command::Undelete(args) => undelete::run(&args),
            Command::Explain(args) => explain::run(&args),
            Command::Completions(args) => manuals::completions(&args),
            Command::Man(args) => manuals::man(&args),
        }
    }
}
