//! `kfsck completions` and `kfsck man`, both made from the definition of the arguments.

use std::path::{Path, PathBuf};

use clap::{Args, Command, CommandFactory};
use clap_mangen::Man;

use super::Arguments;
use crate::exit::{Failure, Status};
use crate::output::file::{Existing, OutputFile, cannot_write};
use crate::output::stdout::Stdout;

#[derive(Debug, Args)]
pub struct CompletionsArgs {
    /// The shell that is to load the script
    pub shell: clap_complete::Shell,
}

#[derive(Debug, Args)]
pub struct ManArgs {
    /// The page of this command, in place of the main one
    pub command: Vec<String>,
    /// Write every page into this folder, such as /usr/local/share/man/man1
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    pub output: Option<PathBuf>,
}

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
