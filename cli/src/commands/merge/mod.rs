//! `kfsck merge`.

pub mod reports;
pub mod text;
mod triage;

use std::collections::BTreeMap;
use std::fs::File;
use std::iter::once;
use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use kfsck::Severity;

use self::reports::{Line, Merged};
use super::triage::status;
use super::triage::text::render;
use crate::exit::{Failure, StartTotals, Status, Totals, refuse};
use crate::options::flags::{Format, Output};
use crate::options::settings;
use crate::output::finding::TextFindings;
use crate::output::stdout::Stdout;
use crate::output::style::Painter;
use crate::output::{escape, json, report, units};

#[derive(Debug, Args)]
pub struct MergeArgs {
    /// A file with one or more reports written by --format json (- for standard input)
    #[arg(value_name = "REPORT", required = true)]
    pub reports: Vec<PathBuf>,
    /// Refuse unless the reports make up this many runs, so that a silent host is noticed
    #[arg(long, value_name = "N")]
    pub expect_runs: Option<usize>,
    /// Exit with 1 on a warning too, as is the default when a report was made with --strict
    #[arg(long)]
    pub strict: bool,
    /// List the notes, and the partitions whose copies are identical
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &MergeArgs) -> Result<Status, Failure> {
    let mut merged = load(args)?;
    if let Some(expected) = args.expect_runs.filter(|&expected| expected != merged.runs) {
        let found = units::count(merged.runs, "run");
        return refuse(format!("the reports make up {found}, not {expected}"));
    }
    let is_triage = merged.run.text("command").is_some_and(|command| command == "triage");
    let report =
        is_triage.then(|| triage::unite(&mut merged)).transpose().map_err(Failure::Refused)?;
    let totals = totals(&merged.summary);
    let mut stdout = Stdout::new();
    match (args.output.format, &report) {
        (Format::Json, _) => {
            let mut lines = once(&merged.run).chain(&merged.body).chain([&merged.summary]);
            let _ = lines.try_for_each(|line| {
                let mut out = Vec::new();
                json::push_inert(&mut out, &format!("{line}\n"));
                stdout.write(out)
            });
        }
        (Format::Text, Some(report)) => {
            let painter = Painter::for_stdout(args.output.color);
            let entries = triage::entries(&merged, painter);
            let _ = stdout.write(render(report, &entries, &totals, args.verbose, painter));
        }
        (Format::Text, None) => print_text(&merged, &totals, args, &mut stdout),
    }
    stdout.finish([])?;
    let is_strict = args.strict || merged.run.get("strict") == Some(true);
    Ok(report.map_or(totals.status(is_strict), |report| status(&report, &totals, is_strict)))
}

fn load(args: &MergeArgs) -> Result<Merged, Failure> {
    let mut all = Vec::new();
    for path in &args.reports {
        let name = path.to_string_lossy();
        let read = if name == settings::STDIN {
            reports::read("standard input", settings::piped_stdin()?)
        } else {
            File::open(path)
                .map_err(|error| format!("{name}: {error}"))
                .and_then(|file| reports::read(&name, file))
        };
        all.extend(read.map_err(Failure::Refused)?);
    }
    reports::merge(all).map_err(Failure::Refused)
}

fn totals(summary: &Line) -> Totals {
    let count = |key| summary.get(key).unwrap_or(0);
    let is_complete = summary.get("complete") == Some(true);
    Totals {
        was_stopped: !is_complete && count("unchecked") == 0,
        errors: count("errors"),
        warnings: count("warnings"),
        notes: count("notes"),
        unchecked: count("unchecked"),
        partitions: count("partitions"),
        files: count("files"),
        bytes: count("bytes"),
        batches: count("batches"),
        records: count("records"),
        start: summary
            .get("start_blockers")
            .map(|blockers| StartTotals { blockers, lost_records: count("records_lost_at_start") }),
    }
}

fn print_text(merged: &Merged, totals: &Totals, args: &MergeArgs, stdout: &mut Stdout) {
    let painter = Painter::for_stdout(args.output.color);
    let mut findings = TextFindings::new(painter);
    let mut hidden_notes = 0;
    let mut verdicts = BTreeMap::<String, u64>::new();
    for line in &merged.body {
        let rendered = if line.is("finding") {
            if text::severity(line) == Severity::Note && !args.verbose {
                hidden_notes += 1;
                continue;
            }
            text::finding(&mut findings, line)
        } else if let Some(verdict) = line.text("verdict")
            && line.is("partition")
        {
            *verdicts.entry(escape::text(&verdict)).or_default() += 1;
            if verdict == "identical" && !args.verbose {
                continue;
            }
            text::verdict(line, painter)
        } else {
            text::unknown(line)
        };
        let _ = stdout.write(rendered);
    }
    if args.output.quiet && totals.is_complete() {
        return;
    }
    let mut closing = report::coverage(totals);
    if merged.runs > 1 {
        closing += &format!(", in {} runs", merged.runs);
    }
    if let Some(depth) = merged.run.text("depth").filter(|depth| depth != "records") {
        closing += &format!(" ({} only)", escape::text(&depth));
    }
    if !verdicts.is_empty() {
        let mut counts = verdicts.iter().map(|(verdict, count)| format!("{count} {verdict}"));
        closing += &format!("\n{}", counts.join(", "));
    }
    let verdict = report::verdict(report::NO_DAMAGE, totals, hidden_notes, painter);
    let start = report::start_warning(totals.start, &[], painter);
    let _ = stdout.write(format!("{closing}\n{verdict}\n{start}"));
}
