//! The command that applies an exported CSV of offsets.

use std::path::Path;

use kfsck::__private::{quoted, quoted_path};
use serde::Serialize;

use super::offsets_csv::Row;
use crate::output::json::Location;
use crate::output::{escape, units};

pub const HINT: &str =
    "--export FILE writes the offsets that move these groups on, for kafka-consumer-groups.sh\n\n";

pub const HELD_BACK: &str = "--export leaves out a move that may skip readable records, unless --skip-readable is given\n\n";

pub fn text(path: &Path, rows: &[Row<'_>]) -> String {
    format!(
        "wrote {} to {}. Set BOOTSTRAP to a broker's address, and stop the consumers.\n\
         Try this, then repeat it with --execute for --dry-run:\n  {}\n\n",
        units::count(rows.len(), "offset"),
        escape::path(path),
        command(path, rows)
    )
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "export")]
pub struct ExportLine {
    #[serde(flatten)]
    location: Location,
    rows: usize,
    command: String,
}

impl ExportLine {
    pub fn of(path: &Path, rows: &[Row<'_>]) -> Self {
        ExportLine { location: path.into(), rows: rows.len(), command: command(path, rows) }
    }
}

/// `rows` are in the order of their groups.
fn command(path: &Path, rows: &[Row<'_>]) -> String {
    let groups = rows.chunk_by(|a, b| a.group == b.group).map(|rows| rows[0].group);
    let groups: String =
        groups.map(|group| format!(" --group {}", quoted(group.as_bytes()))).collect();
    format!(
        "kafka-consumer-groups.sh --bootstrap-server \"$BOOTSTRAP\"{groups} --reset-offsets --from-file {} --dry-run",
        quoted_path(path)
    )
}
