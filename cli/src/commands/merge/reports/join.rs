//! Joins whole runs, such as one for each host, into one report.

use serde_json::Value;

use super::line::Line;
use super::read::Report;
use super::{runs, summary};

/// The commands whose result is their findings, and whose exit status follows from their summary.
const COMMANDS: [&str; 4] = ["check", "compare", "pills", "triage"];

#[derive(Debug)]
pub struct Merged {
    pub run: Line,
    pub body: Vec<Line>,
    pub summary: Line,
    /// How many runs the reports made up, with all shards of one counted once.
    pub runs: usize,
}

/// The error says why these reports do not make a whole.
pub fn merge(reports: Vec<Report>) -> Result<Merged, String> {
    check_commands(&reports)?;
    let mut runs = runs::join_shards(reports)?;
    // Hosts finish in any order.
    runs.sort_by_cached_key(|report| report.run.text("label"));
    let mut merged = Merged {
        run: run_line(&runs),
        body: Vec::new(),
        summary: Line::default(),
        runs: runs.iter().map(|report| run_lines(&report.run).len()).sum(),
    };
    let are_several = runs.len() > 1;
    for Report { run, mut body, summary, .. } in runs {
        if let Some(label) = run.raw("label")
            && are_several
        {
            let unlabelled = body.iter_mut().filter(|line| line.raw("label").is_none());
            unlabelled.for_each(|line| line.set("label", label.to_owned()));
        }
        merged.body.append(&mut body);
        summary::add(&mut merged.summary, &summary);
    }
    Ok(merged)
}

fn check_commands(reports: &[Report]) -> Result<(), String> {
    let command = |report: &Report| report.run.text("command").unwrap_or_default();
    let first = reports.first().ok_or("there is no report")?;
    let fact = format!("{} is a report of {}", first.origin, command(first));
    if let Some(other) = reports.iter().find(|other| command(other) != command(first)) {
        return Err(format!("{fact}, but {} of {}", other.origin, command(other)));
    }
    if !COMMANDS.contains(&command(first).as_str()) {
        return Err(format!("{fact}; only these merge: {}", COMMANDS.join(", ")));
    }
    Ok(())
}

/// What all runs agree on, with every path, and with each run's own line under `runs`.
fn run_line(runs: &[Report]) -> Line {
    let mut line = runs.first().map(|report| report.run.clone()).unwrap_or_default();
    if runs.len() == 1 {
        return line;
    }
    let mut paths: Vec<Value> = Vec::new();
    for path in runs.iter().filter_map(|report| report.run.get::<Vec<Value>>("paths")).flatten() {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    line.retain(|key, value| {
        matches!(key, "format" | "command" | "paths")
            || runs.iter().all(|report| report.run.raw(key) == Some(value))
    });
    line.set("paths", Value::from(paths).to_string());
    if runs.iter().any(|report| report.run.get("strict") == Some(true)) {
        line.set("strict", true.to_string());
    }
    let own = runs.iter().flat_map(|report| run_lines(&report.run)).map(|run| run.to_string());
    line.set("runs", format!("[{}]", own.collect::<Vec<_>>().join(",")));
    line
}

/// A merged report stands for the runs that went into it.
fn run_lines(run: &Line) -> Vec<Line> {
    run.get("runs").unwrap_or_else(|| vec![run.clone()])
}
