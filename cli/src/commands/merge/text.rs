//! The lines of a JSON report, as text.

use std::collections::HashSet;

use kfsck::Severity;

use super::reports::Line;
use crate::output::escape;
use crate::output::style::{self, Painter};

/// A severity of a later release is shown, like an error.
pub fn severity(finding: &Line) -> Severity {
    match finding.text("severity").as_deref() {
        Some("note") => Severity::Note,
        Some("warning") => Severity::Warning,
        _ => Severity::Error,
    }
}

/// Renders lines for people, and remembers which advice it has already given.
pub struct TextLines {
    painter: Painter,
    given_advice: HashSet<String>,
}

impl TextLines {
    pub fn new(painter: Painter) -> Self {
        TextLines { painter, given_advice: HashSet::new() }
    }

    /// A `finding` line, followed by a blank line.
    pub fn finding(&mut self, line: &Line) -> String {
        let gutter = |mark| self.painter.paint(style::GUTTER, mark);
        let (severity, code) = (severity(line), text(line, "code"));
        let bytes = match (line.get::<u64>("position"), line.get::<u64>("length")) {
            (Some(first), Some(length @ 2..)) => {
                format!(", bytes {first}-{}", first.saturating_add(length - 1))
            }
            (Some(first), _) => format!(", byte {first}"),
            (None, _) => String::new(),
        };
        let member = line.raw("member").map(|_| format!("/{}", text(line, "member")));
        let mut out = format!(
            "{}: {}\n  {} {}{}{}{bytes}\n",
            self.painter.paint(style::of(severity), format!("{}[{code}]", text(line, "severity"))),
            self.painter.paint(style::BOLD, partition(line) + &text(line, "message")),
            gutter("-->"),
            label(line),
            text(line, "path"),
            member.unwrap_or_default(),
        );
        let mut remarks: Vec<String> = line.get("remarks").unwrap_or_default();
        if let Some(advice) = line.text("advice").filter(|_| severity > Severity::Note) {
            remarks.push(match self.given_advice.insert(advice.clone()) {
                true => format!("next: {advice}"),
                false => format!("next: as above (kfsck explain {code})"),
            });
        }
        for remark in remarks {
            out += &format!("   {} {}\n", gutter("="), style::wrap(&escape::text(&remark), 5));
        }
        out + "\n"
    }

    /// A `partition` line.
    pub fn verdict(&self, line: &Line) -> String {
        let trust = line.raw("trust").map(|_| format!(", trust {}", text(line, "trust")));
        let verdict = self.painter.paint(style::BOLD, partition(line) + &text(line, "verdict"));
        format!("{}{verdict}{}\n", label(line), trust.unwrap_or_default())
    }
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
