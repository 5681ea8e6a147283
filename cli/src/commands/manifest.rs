//! `kfsck manifest`.

use std::io::{self, BufWriter};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use clap::Args;
use kfsck::{Inventory, Manifest};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::exit::{Failure, Status, Totals, refuse};
use crate::options::flags::{Input, Output};
use crate::options::settings;
use crate::output::file::{Existing, OutputFile, cannot_write};
use crate::output::lines::RunLine;
use crate::output::reporter::Reporter;
use crate::output::style::Painter;
use crate::output::{escape, json, units};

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

#[skip_serializing_none]
#[derive(Serialize)]
struct Settings {
    output: Option<String>,
}

pub fn run(args: &ManifestArgs) -> Result<Status, Failure> {
    let inventory = settings::inventory(&args.input)?;
    if inventory.log_dirs().is_empty() && inventory.remote_partitions().next().is_some() {
        let reason = "a manifest lists log dirs, and not a bucket. `kfsck check` verifies one, and \
            `kfsck compare` holds it against its copy";
        return refuse(reason);
    }
    let file = Some(args.file.as_path()).filter(|&path| path != Path::new("-"));
    let output = file.map(|path| admit(path, &inventory)).transpose()?;
    let (resources, progress) = settings::resources(&args.input);
    let color = args.output.color;
    let painter =
        if file.is_some() { Painter::for_stdout(color) } else { Painter::for_stderr(color) };

    // The report waits, since it says that the manifest was written.
    let mut reporter = Reporter::painted(&args.output, painter);
    let settings = Settings { output: file.map(json::path) };
    reporter.line(&RunLine::new("manifest", &args.input, settings));
    let (manifest, summary) = reporter.with_progress(1, &inventory, &progress, |reporter| {
        Manifest::create(&inventory, &resources, |finding| {
            reporter.finding(&finding);
            ControlFlow::Continue(())
        })
    });
    let totals = Totals::of(&summary);
    match output {
        _ if totals.was_stopped => {}
        Some(output) => output.write(|out| manifest.write(out))?,
        None => manifest.write(BufWriter::new(io::stdout().lock())).map_err(Failure::Output)?,
    }

    let written = format!(
        "wrote {}: {}, {}, {}\n{}\n",
        file.map_or("the manifest".into(), escape::path),
        units::count(totals.partitions, "partition"),
        units::count(totals.files, "file"),
        units::size(totals.bytes),
        reporter.verdict("every batch passes its checksum", &totals),
    );
    reporter.summary(
        &totals,
        if totals.was_stopped { "interrupted: no manifest was written\n" } else { &written },
    );
    match file {
        Some(_) => reporter.finish()?,
        None => reporter.finish_on_stderr(),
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
