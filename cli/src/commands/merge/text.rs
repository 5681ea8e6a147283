//! The lines of a JSON report, as text.

use kfsck::Severity;

use super::reports::Line;
use crate::output::escape;
use crate::output::finding::{TextFindings, place_in_file};
use crate::output::style::{self, Painter};

/// A severity of a later release is shown, like an error.
pub fn severity(finding: &Line) -> Severity {
    match finding.text("severity").as_deref() {
        Some("note") => Severity::Note,
        Some("warning") => Severity::Warning,
        _ => Severity::Error,
    }
}

/// A `finding` line, followed by a blank line.
pub fn finding(findings: &mut TextFindings, line: &Line) -> String {
    let (painter, severity, code) = (findings.painter, severity(line), text(line, "code"));
    let length = line.get("length").unwrap_or(0);
    let bytes = line.get::<u64>("position").map(|first| first..first.saturating_add(length));
    let member = line.raw("member").map(|_| format!("/{}", text(line, "member")));
    let headline = format!(
        "{}: {}\n  {} {}{}{}{}\n",
        painter.paint(style::of(severity), format!("{}[{code}]", text(line, "severity"))),
        painter.paint(style::BOLD, partition(line) + &text(line, "message")),
        painter.paint(style::GUTTER, "-->"),
        label(line),
        text(line, "path"),
        member.unwrap_or_default(),
        bytes.map(place_in_file).unwrap_or_default(),
    );
    let mut remarks: Vec<String> = line.get("remarks").unwrap_or_default();
    if severity > Severity::Note
        && let Some(advice) = line.text("advice")
    {
        remarks.push(findings.advice(&advice, &code));
    }
    headline + &String::from_iter(remarks.iter().map(|remark| painter.remark(remark))) + "\n"
}

/// A `partition` line.
pub fn verdict(line: &Line, painter: Painter) -> String {
    let trust = line.raw("trust").map(|_| format!(", trust {}", text(line, "trust")));
    let verdict = painter.paint(style::BOLD, partition(line) + &text(line, "verdict"));
    format!("{}{verdict}{}\n", label(line), trust.unwrap_or_default())
}

/// A line of a type that this release does not know.
pub fn unknown(line: &Line) -> String {
    escape::text(&line.to_string()) + "\n"
}

fn text(line: &Line, key: &str) -> String {
    escape::text(&line.text(key).unwrap_or_default())
}

fn label(line: &Line) -> String {
    line.raw("label").map(|_| format!("{}: ", text(line, "label"))).unwrap_or_default()
}

fn partition(line: &Line) -> String {
    let number = line.get::<i64>("partition");
    number.map(|number| format!("{}-{number}: ", text(line, "topic"))).unwrap_or_default()
}
