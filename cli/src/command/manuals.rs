//! `kfsck completions` and `kfsck man`, both made from the definition of the arguments.

use clap::CommandFactory;
use clap_mangen::Man;

use crate::args::{Arguments, CompletionsArgs, ManArgs};
use crate::exit::{Failure, Status};
use crate::stdout::Stdout;

pub fn completions(args: &CompletionsArgs) -> Result<Status, Failure> {
    // The generator panics when its output fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Arguments::command(), "kfsck", &mut script);
    Stdout::new().finish(script).map(|()| Status::Clean)
}

pub fn man(args: &ManArgs) -> Result<Status, Failure> {
    let mut root = Arguments::command().disable_help_subcommand(true);
    if let Some(folder) = &args.output {
        let written =
            std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(root, folder));
        return written.map(|()| Status::Clean).map_err(|error| {
            Failure::Refused(format!("cannot write to {}: {error}", folder.display()))
        });
    }
    root.build();
    let command = args.command.iter().try_fold(&root, |parent, name| {
        parent.find_subcommand(name).ok_or_else(|| {
            Failure::Refused(format!("there is no command {name}: `kfsck --help` lists them"))
        })
    })?;
    let mut page = Vec::new();
    Man::new(command.clone()).render(&mut page).map_err(Failure::Output)?;
    Stdout::new().finish(page).map(|()| Status::Clean)
}
