//! A triage as text: the verdict, the findings and the plan, on a screen or two.

use itertools::Itertools;
use kfsck::Severity;

use super::report::{Report, StepLine, TransferFields};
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
        "unknown" => style::WARNING,
        _ => style::ERROR,
    };
    let mut text = painter.paint(look, &verdict.headline) + "\n";
    let mut rows = verdict.impact;
    rows.push(("Examined", verdict.examined));
    rows.extend(Some(("Not examined", verdict.not_examined)).filter(|(_, what)| !what.is_empty()));
    for (label, row) in rows {
        let label = painter.paint(style::BOLD, format!("{label}:"));
        text += &format!("{label} {}\n", escape::text(&row));
    }
    if !entries.is_empty() {
        text += &format!("\n{}\n", findings(entries, is_verbose, painter).trim_end());
    }
    if report.has_a_plan() || (is_verbose && !report.steps.is_empty()) {
        text += &format!("\n{}\n", painter.paint(style::BOLD, "Plan"));
        text.extend(report.steps.iter().map(|it| step(it, is_verbose, painter)));
    }
    text
}

fn findings(entries: &[Entry], is_verbose: bool, painter: Painter) -> String {
    if is_verbose || entries.len() <= MAX_LISTED {
        return entries.iter().map(|entry| &*entry.full).collect();
    }
    let mut text = String::new();
    for first in entries.iter().unique_by(|it| (it.severity, &it.code)) {
        let same =
            entries.iter().filter(|it| (it.severity, &it.code) == (first.severity, &first.code));
        let mut places = same.map(|it| it.place.clone()).sorted().collect_vec();
        let label = painter.paint(
            style::of(first.severity),
            format!("{}[{}]", first.severity, escape::text(&first.code)),
        );
        let title = kfsck::Code::from_name(&first.code).map_or("", |code| code.title());
        let times =
            if places.len() > 1 { format!(", {} times", places.len()) } else { String::new() };
        places.dedup();
        text += &format!("{label}: {title}{times}: {}\n", escape::text(&some_of(&places)));
    }
    text + &format!("--verbose lists all {}.", units::count(entries.len(), "finding"))
}

fn step(step: &StepLine, is_verbose: bool, painter: Painter) -> String {
    let who = match step.nodes[..] {
        [] => "Cluster".into(),
        [id] => format!("Node {id}"),
        _ => format!("Nodes {}", step.nodes.iter().join(", ")),
    };
    let head = |who| style::prose(&format!("{who}: {}.", step.reason), 5);
    let head = match &*step.action {
        "decide" => painter.paint(style::BOLD, head(format!("Decide ({})", who.to_lowercase()))),
        _ => head(who),
    };
    let is_too_long = |text: &str| text.len() > MAX_COMMAND_CHARS && !is_verbose;
    // A command is never wrapped or cut, so that it can be pasted.
    let command = |indent: usize, command: &String| match is_too_long(command) {
        true => format!("{:indent$}(a long command, which --verbose prints)", ""),
        false => format!("{:indent$}{}", "", painter.paint(style::GUTTER, escape::text(command))),
    };
    let mut lines = vec![format!("{:>3}. {head}", step.number)];
    lines.extend(step.command.iter().map(|it| command(7, it)));
    for option in &step.options {
        lines.push(format!("     - {}", style::prose(&option.effect, 7)));
        lines.extend(option.command.iter().map(|it| command(9, it)));
    }
    let shown = if is_verbose { usize::MAX } else { MAX_TRANSFERS };
    for TransferFields { from_node, directory, files, into } in step.transfers.iter().take(shown) {
        let mut listed = format!("{directory}/{{{}}}", files.join(","));
        if is_too_long(&listed) {
            listed =
                format!("{} of {directory} (see --verbose)", units::count(files.len(), "file"));
        }
        lines.push(escape::text(&format!("         from node {from_node}, into {into}: {listed}")));
    }
    if let more @ 1.. = step.transfers.len().saturating_sub(shown) {
        lines.push(format!("         and {more} more, which --verbose lists"));
    }
    lines.join("\n") + "\n"
}
