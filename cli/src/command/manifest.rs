//! `kfsck manifest`.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::ops::ControlFlow;
use std::path::Path;

use kfsck::{Inventory, Manifest};

use crate::args::{Format, ManifestArgs};
use crate::exit::{Failure, Status, Totals};
use crate::render::finding::{self, TextFindings};
use crate::render::style::Painter;
use crate::render::{progress, report, units};
use crate::stdout::{self, Stdout};
use crate::{escape, settings};

pub fn run(args: &ManifestArgs) -> Result<Status, Failure> {
    let inventory = settings::inventory(&args.input)?;
    let file = Some(args.file.as_path()).filter(|&path| path != Path::new("-"));
    file.map(|path| admit(path, &inventory)).transpose()?;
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
    match file {
        _ if totals.was_stopped => {}
        Some(path) => save(&manifest, path).map_err(|error| cannot_write(path, &error))?,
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

fn cannot_write(path: &Path, error: &dyn std::fmt::Display) -> Failure {
    Failure::Refused(format!("cannot write {}: {error}", path.display()))
}

/// Refuses, before any work, a place among the evidence and a file that is not an older manifest.
fn admit(path: &Path, inventory: &Inventory) -> Result<(), Failure> {
    let folder =
        path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let folder = folder.canonicalize().map_err(|error| cannot_write(path, &error))?;
    let roots =
        inventory.log_dirs().iter().filter(|dir| !dir.files().is_empty()).map(|dir| dir.path());
    let partitions = inventory.partitions().filter(|partition| partition.topic().is_some());
    let mut evidence = roots.chain(partitions.map(|partition| partition.path()));
    if evidence
        .any(|dir| Path::new(".").join(dir).canonicalize().is_ok_and(|dir| folder.starts_with(dir)))
    {
        return Err(cannot_write(path, &"it would lie among the files that it describes"));
    }
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => Err(cannot_write(path, &"it is a directory")),
        Ok(found) if found.len() > 0 && !Manifest::is_at(path) => {
            Err(cannot_write(path, &"it exists, and is not a manifest"))
        }
        _ => Ok(()),
    }
}

/// An older manifest is replaced only by a whole one. A pipe or a device is written directly.
fn save(manifest: &Manifest, path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        return manifest.write(BufWriter::new(File::create(path)?));
    }
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{}.part", std::process::id()));
    let file = File::create_new(&name)?;
    let saved = manifest.write(BufWriter::new(&file)).and_then(|()| file.sync_all());
    saved.and_then(|()| fs::rename(&name, path)).inspect_err(|_| _ = fs::remove_file(&name))
}
