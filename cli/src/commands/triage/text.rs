//! A triage as text: the verdict, the findings and the plan, on a screen or two.

use std::fmt::Write;

use kfsck::Severity;

use super::report::{Report, StepLine};
use super::verdict::{Verdict, some_of};
use crate::exit::Totals;
use crate::output::style::{self, Painter};
use crate::output::{escape, units};

/// With more findings than this, those of one code share a line.
const MAX_LISTED: usize = 6;
/// A longer command would fill the screen.
const MAX_COMMAND_CHARS: usize = 2400;
const MAX_TRANSFERS: usize = 8;

/// A finding, from the library or from a stored report.
pub struct Entry {
    pub severity: Severity,
    pub code: String,
    /// Its partition, or else its path.
    pub place: String,
    pub full: String,
}

pub fn render(
    report: &Report,
    entries: &[Entry],
    totals: &Totals,
    is_verbose: bool,
    painter: Painter,
) -> String {
    let verdict = Verdict::of(report, totals);
    let look = match &*report.verdict.safety {
        "safe" => style::GOOD,
        "unknown" => style::of(Severity::Warning),
        _ => style::of(Severity::Error),
    };
    let mut text = painter.paint(look, &verdict.headline) + "\n";
    let mut rows = verdict.impact;
    rows.push(("Examined", verdict.examined));
    rows.extend(Some(("Not examined", verdict.not_examined)).filter(|(_, what)| !what.is_empty()));
    for (label, row) in rows {
        text += &format!(
            "{} {}\n",
            painter.paint(style::BOLD, format!("{label}:")),
            escape::text(&row)
        );
    }
    if !entries.is_empty() {
        text.push('\n');
        text += findings(entries, is_verbose, painter).trim_end();
        text.push('\n');
    }
    if report.has_a_plan() || (is_verbose && !report.steps.is_empty()) {
        text += &format!("\n{}\n", painter.paint(style::BOLD, "Plan"));
        report
            .steps
            .iter()
            .for_each(|it| step(&mut text, it, is_verbose, painter).expect("a string grows"));
    }
    text
}

fn findings(entries: &[Entry], is_verbose: bool, painter: Painter) -> String {
    if is_verbose || entries.len() <= MAX_LISTED {
        return entries.iter().map(|entry| &*entry.full).collect();
    }
    let mut groups: Vec<(&Entry, Vec<String>)> = Vec::new();
    for entry in entries {
        match groups
            .iter_mut()
            .find(|(first, _)| (first.severity, &first.code) == (entry.severity, &entry.code))
        {
            Some((_, places)) => places.push(entry.place.clone()),
            None => groups.push((entry, vec![entry.place.clone()])),
        }
    }
    let mut text = String::new();
    for (first, mut places) in groups {
        let label = painter.paint(
            style::of(first.severity),
            format!("{}[{}]", first.severity, escape::text(&first.code)),
        );
        let title = kfsck::Code::from_name(&first.code).map_or("", |code| code.title());
        let times =
            if places.len() > 1 { format!(", {} times", places.len()) } else { String::new() };
        places.sort();
        places.dedup();
        text += &format!("{label}: {title}{times}: {}\n", escape::text(&some_of(&places)));
    }
    text + &format!("--verbose lists all {}.", units::count(entries.len() as u64, "finding"))
}

fn step(
    text: &mut String,
    step: &StepLine,
    is_verbose: bool,
    painter: Painter,
) -> std::fmt::Result {
    let ids = Vec::from_iter(step.nodes.iter().map(i32::to_string)).join(", ");
    let who = match step.nodes.len() {
        0 => "Cluster".into(),
        1 => format!("Node {ids}"),
        _ => format!("Nodes {ids}"),
    };
    let who =
        if step.action == "decide" { format!("Decide ({})", who.to_lowercase()) } else { who };
    let head = format!("{who}: {}.", step.reason);
    let head = style::wrap(&escape::text(&head), 5);
    let head = if step.action == "decide" { painter.paint(style::BOLD, head) } else { head };
    writeln!(text, "{:>3}. {head}", step.number)?;
    // A command is never wrapped or cut, so that it can be pasted.
    let command = |text: &mut String, indent: usize, command: &Option<String>| match command {
        Some(it) if it.len() > MAX_COMMAND_CHARS && !is_verbose => {
            writeln!(text, "{:indent$}(a long command, which --verbose prints)", "")
        }
        Some(it) => {
            writeln!(text, "{:indent$}{}", "", painter.paint(style::GUTTER, escape::text(it)))
        }
        None => Ok(()),
    };
    command(text, 7, &step.command)?;
    for option in &step.options {
        writeln!(text, "     - {}", style::wrap(&escape::text(&option.effect), 7))?;
        command(text, 9, &option.command)?;
    }
    let shown = if is_verbose { usize::MAX } else { MAX_TRANSFERS };
    for it in step.transfers.iter().take(shown) {
        let files = format!("{}/{{{}}}", it.directory, it.files.join(","));
        let files = if files.len() > MAX_COMMAND_CHARS && !is_verbose {
            format!(
                "{} of {} (see --verbose)",
                units::count(it.files.len() as u64, "file"),
                it.directory
            )
        } else {
            files
        };
        writeln!(
            text,
            "         {}",
            escape::text(&format!("from node {}, into {}: {files}", it.from_node, it.into))
        )?;
    }
    match step.transfers.len().saturating_sub(shown) {
        0 => Ok(()),
        more => writeln!(text, "         and {more} more, which --verbose lists"),
    }
}
