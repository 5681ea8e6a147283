//! `kfsck manifest`.

use std::io::{self, BufWriter};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use clap::Args;
use kfsck::{Inventory, Manifest};

use crate::exit::{Failure, Status, Totals};
use crate::options::flags::{Format, Input, Output};
use crate::options::settings;
use crate::output::file::{Existing, OutputFile, cannot_write};
use crate::output::finding::{self, TextFindings};
use crate::output::stdout::{self, Stdout};
use crate::output::style::Painter;
use crate::output::{escape, progress, report, units};

#[derive(Debug, Args)]
pub struct ManifestArgs {
    /// Where to write the manifest, outside the log dirs. With - it goes to standard output
    #[arg(id = "file", short = 'o', long = "output", value_name = "FILE", default_value = "-")]
    pub file: PathBuf,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &ManifestArgs) -> Result<Status, Failure> {
    let inventory = settings::inventory(&args.input)?;
    let file = Some(args.file.as_path()).filter(|&path| path != Path::new("-"));
    let output = file.map(|path| admit(path, &inventory)).transpose()?;
    let (resources, progress) = settings::resources(&args.input);
    let color = args.output.color;
    let painter =
        if file.is_some() { Painter::for_stdout(color) } else { Painter::for_stderr(color) };
    let mut text = TextFindings::new(painter);

    // The report waits, since it says that the manifest was written.
    let mut rendered = Vec::new();
    if args.output.format == Format::Json {
        report::run_line(&mut rendered, "manifest", &args.input).optional("output", file);
    }
    let (manifest, summary) = progress::showing(!args.output.quiet, &inventory, &progress, |_| {
        Manifest::create(&inventory, &resources, |found| {
            match args.output.format {
                Format::Json => finding::json(&mut rendered, &found),
                Format::Text => rendered.extend(text.full(&found).into_bytes()),
            }
            ControlFlow::Continue(())
        })
    });
    let mut totals = Totals::default();
    totals.add(&summary);
    match output {
        _ if totals.was_stopped => {}
        Some(output) => output.write(|out| manifest.write(out))?,
        None => manifest.write(BufWriter::new(io::stdout().lock())).map_err(Failure::Output)?,
    }

    rendered.extend(match args.output.format {
        Format::Json => report::summary_line(&totals),
        Format::Text if totals.was_stopped => "interrupted: no manifest was written\n".into(),
        Format::Text if args.output.quiet => Vec::new(),
        Format::Text => format!(
            "wrote {}: {}, {}, {}\n{}\n",
            file.map_or("the manifest".into(), escape::path),
            units::count(totals.partitions, "partition"),
            units::count(totals.files, "file"),
            units::size(totals.bytes),
            report::verdict_or("every batch passes its checksum", &totals, 0, painter),
        )
        .into_bytes(),
    });
    match file {
        Some(_) => Stdout::new().finish(rendered)?,
        None => stdout::complain(&String::from_utf8_lossy(&rendered)),
    }
    Ok(totals.status(false))
}

/// Only an older manifest, or an empty file, is replaced.
fn admit(path: &Path, inventory: &Inventory) -> Result<OutputFile, Failure> {
    let file = OutputFile::at(path, &[inventory], Existing::Replace)?;
    if path.metadata().is_ok_and(|found| found.len() > 0) && !Manifest::is_at(path) {
        return Err(cannot_write(path, "it exists, and is not a manifest"));
    }
    Ok(file)
}
