//! `kfsck triage`.

pub mod report;
mod verdict;
pub mod text;
mod html;
pub mod join;

use std::path::PathBuf;

use clap::Args;
use kfsck::{Describe, Finding, Triage};
use serde::Serialize;

use self::report::Report;
use self::text::Entry;
use crate::exit::{Failure, Status, Totals};
use crate::options::flags::{ConfigFiles, Input, Output, StartFlags};
use crate::options::with::With;
use crate::options::{manifests, settings};
use crate::output::file::{Existing, OutputFile};
use crate::output::json;
use crate::output::lines::RunLine;
use crate::output::reporter::Reporter;

#[derive(Debug, Args)]
#[command(mut_arg("paths", |paths| settings::paths_or_config(paths).help(
    "The log dirs of the cluster's nodes or their manifests, or a folder that holds them. Backups go last [default: those of --config]"
)))]
pub struct TriageArgs {
    /// Also write one page for the ticket. It needs no network, and holds no payloads
    #[arg(long, value_name = "FILE", conflicts_with = "shard")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub start: StartFlags,
    /// Exit with 1 on a warning too
    #[arg(long)]
    pub strict: bool,
    /// List every finding, and print every command however long
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub config: ConfigFiles,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Serialize)]
struct Settings<'a> {
    #[serde(flatten)]
    start: &'a StartFlags,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    config: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    strict: bool,
}

pub fn run(args: &TriageArgs) -> Result<Status, Failure> {
    let (inventory, manifests, input) = manifests::with_configured(&args.input, &args.config)?;
    let page =
        args.html.as_ref().map(|path| OutputFile::at(path, &[&inventory], Existing::Replace));
    let page = page.transpose()?;
    let (resources, progress) = settings::resources(&args.input);
    let triage = Triage::new()
        .forecast(args.start.forecast(manifests))
        .resources(resources)
        .with(args.input.shard, Triage::shard);
    let mut reporter = Reporter::new(&args.output);
    let outcome = reporter.with_progress(1, &inventory, &progress, |_| triage.run(&inventory))?;
    let (report, mut totals) = (Report::of(&outcome), Totals::default());
    totals.add_with_start(&outcome.summary);

    let config = args.config.files.iter().map(json::path).collect();
    let settings = Settings { start: &args.start, config, strict: args.strict };
    reporter.line(&RunLine::new("triage", &input, settings));
    if reporter.is_json() {
        reporter.line(&report.verdict);
        report.consequences.iter().for_each(|line| reporter.line(line));
        outcome.findings.iter().for_each(|finding| _ = reporter.finding(finding));
        report.steps.iter().for_each(|line| reporter.line(line));
    } else if !args.output.quiet || !outcome.findings.is_empty() || report.has_a_plan() {
        let entries = Vec::from_iter(outcome.findings.iter().map(|it| entry(it, &mut reporter)));
        reporter.text(text::render(&report, &entries, &totals, args.verbose, reporter.painter));
    }
    reporter.summary(&totals, "");
    reporter.finish()?;
    if let Some(page) = page
        && !totals.was_stopped
    {
        let timeline = Describe::new().timeline(&inventory, |_, _| true);
        page.write(|out| {
            html::write(out, &input.paths, &outcome, &report, &totals, timeline.items())
        })?;
    }
    Ok(status(&report, &totals, args.strict))
}

/// A hurt group is an error, though no file is at fault.
pub fn status(report: &Report, totals: &Totals, is_strict: bool) -> Status {
    match totals.status(is_strict) {
        Status::Clean if report.verdict.safety == "unknown" => Status::Incomplete,
        Status::Clean if report.consequences.iter().any(|it| it.kind == "group-hurt") => {
            Status::ErrorsFound
        }
        status => status,
    }
}

fn entry(finding: &Finding, reporter: &mut Reporter) -> Entry {
    let partition = finding.topic().zip(finding.partition());
    let related = Vec::from_iter(finding.related_paths().iter().map(|it| it.display().to_string()));
    let related = (!related.is_empty()).then(|| format!("see also {}", verdict::some_of(&related)));
    // Each names its own step, so "as above" would save nothing.
    reporter.findings.forget_advice();
    Entry {
        severity: finding.severity(),
        code: finding.code().name().into(),
        place: partition
            .map_or(finding.path().display().to_string(), |(topic, n)| format!("{topic}-{n}")),
        full: reporter.findings.with_evidence(finding, None, related),
    }
}
