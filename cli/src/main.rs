//! The `kfsck` command: arguments, rendering and exit statuses. Every Kafka rule is in the library.

// The layers, lowest first. A module imports only from those before it in this list.
mod exit;
mod escape;
mod stdout;
mod output_file;
mod reports;
mod args;
mod render;
mod settings;
mod manifests;
mod export;
mod command;

use std::process::ExitCode;

use clap::Parser;

use crate::args::{Arguments, Command};
use crate::exit::Status;

fn main() -> ExitCode {
    // It takes the spellings of Kafka's parser, and reports bad ones as Kafka does.
    if let Some(args) = args::DumpLogArgs::from_process() {
        return command::dump_log::run(args).into();
    }
    let outcome = match Arguments::parse().command {
        Command::Check(args) => command::check::run(&args),
        Command::Forecast(args) => command::forecast::run(&args),
        Command::Compare(args) => command::compare::run(&args),
        Command::Manifest(args) => command::manifest::run(&args),
        Command::Dump(args) => command::dump::run(&args),
        Command::DumpLog(args) => Ok(command::dump_log::run(Ok(args))),
        Command::Describe(subject) => command::describe::run(&subject),
        Command::Merge(args) => command::merge::run(&args),
        Command::Search(args) => command::search::run(&args),
        Command::Pills(args) => command::pills::run(&args),
        Command::Salvage(args) => command::salvage::run(&args),
        Command::Explain(args) => command::explain::run(&args),
        Command::Completions(args) => command::manuals::completions(&args),
        Command::Man(args) => command::manuals::man(&args),
    };
    let status = outcome.unwrap_or_else(|failure| {
        stdout::complain(&format!("kfsck: {}\n", escape::text(&failure.to_string())));
        Status::CouldNotRun
    });
    status.into()
}
