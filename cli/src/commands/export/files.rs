//! `--export`: which offsets go into which file.

use std::path::{Path, PathBuf};

use kfsck::Inventory;

use super::offsets_csv::{self, Row};
use crate::exit::Failure;
use crate::output::file::{Existing, OutputFile};
use crate::output::stdout;

/// A file that was written, and its rows.
pub struct Exported<'a> {
    pub path: PathBuf,
    pub rows: Vec<Row<'a>>,
}

/// An existing file is never replaced: it may be the only record of earlier offsets, or an input.
pub fn admit(path: &Path, inputs: &[&Inventory]) -> Result<OutputFile, Failure> {
    OutputFile::at(path, inputs, Existing::Keep)
}

/// Writes `rows`, which are in the order of their groups, to `path`.
///
/// A group whose name must not stand in a cell gets a numbered file beside it. The file of a single
/// group has no such column.
pub fn write<'a>(
    path: &Path,
    inputs: &[&Inventory],
    mut rows: Vec<Row<'a>>,
) -> Result<Vec<Exported<'a>>, Failure> {
    rows.retain(|row| {
        let Some(reason) = why_unusable(row) else { return true };
        leave_out(row, reason);
        false
    });
    let (shared, apart): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|row| offsets_csv::fits_a_cell(row.group));
    let mut parts = vec![&shared[..]];
    parts.extend(apart.chunk_by(|a, b| a.group == b.group));
    parts.retain(|rows| !rows.is_empty());

    let files = (1..=parts.len()).map(|number| admit(&numbered(path, number), inputs));
    let files = files.collect::<Result<Vec<_>, _>>()?;
    // The file that was asked for comes last, so that it is there only if all are.
    for (file, rows) in files.iter().zip(&parts).rev() {
        file.write(|out| out.write_all(offsets_csv::text(rows).as_bytes()))?;
    }
    let exported = files.iter().zip(parts);
    Ok(exported
        .map(|(file, rows)| Exported { path: file.path().into(), rows: rows.into() })
        .collect())
}

/// Says that an offset is not exported.
pub fn leave_out(row: &Row<'_>, reason: &str) {
    let Row { group, topic, partition, .. } = row;
    let message = format!("group {group} is not exported for {topic}-{partition}: {reason}");
    stdout::say(message);
}

fn why_unusable(row: &Row<'_>) -> Option<&'static str> {
    if row.group.contains('\0') {
        Some("no command line can hold the group's name")
    } else if !kfsck::__private::is_legal_topic(row.topic) {
        Some("no topic can have this name")
    } else {
        None
    }
}

/// `skip.csv`, then `skip.2.csv`.
fn numbered(path: &Path, number: usize) -> PathBuf {
    if number == 1 {
        return path.to_owned();
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!(".{number}"));
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}
