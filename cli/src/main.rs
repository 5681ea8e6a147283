//! The `kfsck` command: arguments, rendering and exit statuses. Every Kafka rule is in the library.

// The layers, lowest first. A module imports only from those before it in this list.
mod exit;
mod options;
mod output;
mod commands;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Arguments;
use crate::commands::dump_log::args::DumpLogArgs;
use crate::exit::Status;
use crate::output::stdout;

fn main() -> ExitCode {
    // It takes the spellings of Kafka's parser, and reports bad ones as Kafka does.
    if let Some(args) = DumpLogArgs::from_process() {
        return commands::dump_log::run(args).into();
    }
    let status = Arguments::parse().command.run().unwrap_or_else(|failure| {
        stdout::say(failure);
        Status::CouldNotRun
    });
    status.into()
}
