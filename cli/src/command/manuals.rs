//! `kfsck completions` and `kfsck man`, both made from the definition of the arguments.

use std::path::Path;

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use crate::args::{Arguments, CompletionsArgs, ManArgs};
use crate::exit::{Failure, Status};
use crate::output_file::{Existing, OutputFile, cannot_write};
use crate::stdout::Stdout;

pub fn completions(args: &CompletionsArgs) -> Result<Status, Failure> {
    // The generator panics when its output fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Arguments::command(), "kfsck", &mut script);
    Stdout::new().finish(script).map(|()| Status::Clean)
}

pub fn man(args: &ManArgs) -> Result<Status, Failure> {
    let mut root = Arguments::command().disable_help_subcommand(true);
    root.build();
    if let Some(folder) = &args.output {
        std::fs::create_dir_all(folder).map_err(|error| cannot_write(folder, error))?;
        write_pages(&root, folder)?;
        return Ok(Status::Clean);
    }
    let command = args.command.iter().try_fold(&root, |parent, name| {
        parent.find_subcommand(name).ok_or_else(|| {
            Failure::Refused(format!("there is no command {name}: `kfsck --help` lists them"))
        })
    })?;
    let mut page = Vec::new();
    Man::new(command.clone()).render(&mut page).map_err(Failure::Output)?;
    Stdout::new().finish(page).map(|()| Status::Clean)
}

fn write_pages(command: &Command, folder: &Path) -> Result<(), Failure> {
    let page = Man::new(command.clone());
    let file = OutputFile::at(&folder.join(page.get_filename()), &[], Existing::Replace)?;
    file.write(|out| page.render(out))?;
    let mut subcommands = command.get_subcommands().filter(|it| !it.is_hide_set());
    subcommands.try_for_each(|subcommand| write_pages(subcommand, folder))
}
