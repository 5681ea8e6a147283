//! The first and the last lines of a report.

use std::path::PathBuf;

use kfsck::Severity;

use super::json::{Object, Text};
use super::style::{self, Painter};
use super::units;
use crate::exit::{StartTotals, Totals};
use crate::options::flags::Input;

/// The version of the JSON lines. Adding types, fields or values does not raise it.
const FORMAT: u32 = 1;

/// Starts the `run` line, to which a command adds its own settings.
pub fn run_line<'a>(out: &'a mut Vec<u8>, command: &str, input: &Input) -> Object<'a> {
    let paths: &[PathBuf] = &input.paths;
    let pattern = input
        .topic
        .as_ref()
        .and_then(|regex| regex.as_str().strip_prefix("^(?:")?.strip_suffix(")$"));
    let mut line = Object::line(out, "run");
    line.field("format", FORMAT)
        .field("command", command)
        .field("paths", paths)
        .optional("topic_pattern", pattern)
        .optional("partitions", Some(&input.partition[..]).filter(|numbers| !numbers.is_empty()))
        .optional("label", input.label.as_ref())
        .optional("shard", input.shard.map(Text));
    line
}

/// Tells `kfsck merge` where the lines after it stand among those of other shards.
pub fn section_line(out: &mut Vec<u8>, section: u64) {
    Object::line(out, "section").field("order", section);
}

pub fn summary_line(totals: &Totals) -> Vec<u8> {
    let mut out = Vec::new();
    Object::line(&mut out, "summary")
        .field("complete", totals.is_complete())
        .field("errors", totals.errors)
        .field("warnings", totals.warnings)
        .field("notes", totals.notes)
        .field("unchecked", totals.unchecked)
        .field("partitions", totals.partitions)
        .field("files", totals.files)
        .field("bytes", totals.bytes)
        .field("batches", totals.batches)
        .field("records", totals.records)
        .optional("start_blockers", totals.start.map(|start| start.blockers))
        .optional("records_lost_at_start", totals.start.map(|start| start.lost_records));
    out
}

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

/// The last line of a text report. `hidden_notes` were counted and not listed.
pub fn verdict(totals: &Totals, hidden_notes: u64, painter: Painter) -> String {
    verdict_or("no damage found", totals, hidden_notes, painter)
}

/// The same line, with other words for a run that found nothing.
pub fn verdict_or(clean: &str, totals: &Totals, hidden_notes: u64, painter: Painter) -> String {
    let mut parts = Vec::new();
    for (number, severity) in
        [(totals.errors, Severity::Error), (totals.warnings, Severity::Warning)]
    {
        if number > 0 {
            parts.push(
                painter.paint(style::of(severity), units::count(number, &severity.to_string())),
            );
        }
    }
    if parts.is_empty() && totals.is_complete() {
        parts.push(painter.paint(style::GOOD, clean));
    }
    if !totals.is_complete() {
        let why = if totals.was_stopped {
            "the run was interrupted"
        } else {
            "not everything could be checked"
        };
        parts.push(painter.paint(style::of(Severity::Warning), format!("incomplete: {why}")));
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
    let effect =
        painter.paint(style::of(Severity::Error), format!("starting the broker would {effect}"));
    format!("{effect}: run {}\n", command_on("forecast", paths))
}
