//! The closing lines of a text report.

use std::path::PathBuf;

use super::style::{self, Painter};
use super::units;
use crate::exit::{StartTotals, Totals};

/// "checked 9 partitions: ...".
pub fn coverage(totals: &Totals) -> String {
    let partitions = match totals.partitions {
        0 => String::new(),
        partitions => format!("{}: ", units::count(partitions, "partition")),
    };
    let (batches, records) =
        (units::count(totals.batches, "batch"), units::count(totals.records, "record"));
    format!(
        "checked {partitions}{}, {}, {batches}, {records}",
        units::count(totals.files, "file"),
        units::size(totals.bytes)
    )
}

pub const NO_DAMAGE: &str = "no damage found";

/// `clean` is said of a run that found nothing. `hidden_notes` were counted and not listed.
pub fn verdict(clean: &str, totals: &Totals, hidden_notes: u64, painter: Painter) -> String {
    let mut parts = Vec::new();
    if totals.errors > 0 {
        parts.push(painter.paint(style::ERROR, units::count(totals.errors, "error")));
    }
    if totals.warnings > 0 {
        parts.push(painter.paint(style::WARNING, units::count(totals.warnings, "warning")));
    }
    if totals.was_stopped {
        parts.push(painter.paint(style::WARNING, "incomplete: the run was interrupted"));
    } else if !totals.is_complete() {
        parts.push(painter.paint(style::WARNING, "incomplete: not everything could be checked"));
    } else if parts.is_empty() {
        parts.push(painter.paint(style::GOOD, clean));
    }
    if hidden_notes > 0 {
        parts.push(format!("{} (see --verbose)", units::count(hidden_notes, "note")));
    }
    parts.join(", ")
}

/// A command to run next. Paths that a shell would need quoted are not spelled out.
pub fn command_on(command: &str, paths: &[PathBuf]) -> String {
    let is_plain = |word: &&str| {
        !word.starts_with('-')
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./+".contains(&byte))
    };
    match paths.iter().map(|path| path.to_str().filter(is_plain)).collect::<Option<Vec<_>>>() {
        Some(words) if !words.is_empty() => format!("`kfsck {command} {}`", words.join(" ")),
        _ => format!("`kfsck {command}` on the same paths"),
    }
}

/// The line that `check` ends with, if a start would fail or destroy intact data.
pub fn start_warning(start: Option<StartTotals>, paths: &[PathBuf], painter: Painter) -> String {
    let Some(StartTotals { blockers, lost_records }) = start else { return String::new() };
    let loss = format!("lose {}", units::count(lost_records, "intact record"));
    let effect = match (blockers, lost_records) {
        (0, 0) => return String::new(),
        (0, _) => loss,
        (_, 0) => "fail".into(),
        _ => format!("fail, and can {loss}"),
    };
    let effect = painter.paint(style::ERROR, format!("starting the broker would {effect}"));
    format!("{effect}: run {}\n", command_on("forecast", paths))
}
