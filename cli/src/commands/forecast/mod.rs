//! `kfsck forecast`.

mod lines;
mod text;

use std::collections::BTreeSet;

use clap::Args;
use kfsck::{Code, ForecastOutput};
use serde::Serialize;

use self::lines::{ChangeLine, ForecastLine};
use self::text::Changes;
use crate::exit::{Failure, Status, Totals, refuse};
use crate::options::flags::{ConfigFiles, Input, Output, StartFlags};
use crate::options::{manifests, settings};
use crate::output::json;
use crate::output::lines::RunLine;
use crate::output::reporter::Reporter;

#[derive(Debug, Args)]
#[command(
    mut_arg("paths", |paths| settings::paths_or_config(paths).help(
        "All log dirs of a broker or of several, a folder that holds them, or a tar archive of one. Manifests stand in for its peers [default: those of --config]"
    )),
    mut_arg("shard", |shard| shard.hide(true)),
)]
pub struct ForecastArgs {
    #[command(flatten)]
    pub start: StartFlags,
    /// Suppose that all index files were deleted first
    #[arg(long)]
    pub without_indexes: bool,
    /// Suppose that the clean-shutdown marker were gone, as it is after a start that failed
    #[arg(long)]
    pub after_crash: bool,
    /// Exit with 1 on a warning too
    #[arg(long)]
    pub strict: bool,
    /// List the notes, and every file that would change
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
    without_indexes: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    after_crash: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    strict: bool,
}

/// A loss is listed even if it is meant, and so is whatever limits the forecast.
const LISTED_NOTES: &[Code] = &[
    Code::START_REMOVES_OFFSETS,
    Code::PARTITION_STRAY,
    Code::METADATA_UNAVAILABLE,
    Code::BROKER_RUNNING,
    Code::RELEASE_NEWER,
];

pub fn run(args: &ForecastArgs) -> Result<Status, Failure> {
    if args.input.shard.is_some() {
        return refuse("a start concerns a whole broker, so a forecast has no --shard");
    }
    let (inventory, manifests, input) = manifests::with_configured(&args.input, &args.config)?;
    if inventory.log_dirs().is_empty() {
        let reason = "a forecast needs a node's log dirs. `kfsck triage` takes manifests alone";
        return refuse(reason);
    }
    let (resources, progress) = settings::resources(&args.input);
    let mut forecast = args.start.forecast(manifests).resources(resources);
    if args.without_indexes {
        forecast = forecast.without_indexes();
    }
    if args.after_crash {
        forecast = forecast.after_crash();
    }
    let mut reporter = Reporter::new(&args.output);
    if !args.verbose {
        reporter.hide_notes_but(LISTED_NOTES);
    }
    let ForecastArgs { ref start, without_indexes, after_crash, strict, .. } = *args;
    let config = args.config.files.iter().map(json::path).collect();
    let settings = Settings { start, config, without_indexes, after_crash, strict };
    reporter.line(&RunLine::new("forecast", &input, settings));

    let (mut hidden_changes, mut unexamined) = (Changes::default(), BTreeSet::new());
    let summary = reporter.with_progress(1, &inventory, &progress, |reporter| {
        forecast.run(&inventory, |output| {
            match output {
                ForecastOutput::Finding(finding) => _ = reporter.finding(&finding),
                ForecastOutput::Change(change) if reporter.is_json() => {
                    reporter.line(&ChangeLine::of(&change))
                }
                ForecastOutput::Change(change) if args.verbose => {
                    reporter.text(text::change(&change))
                }
                ForecastOutput::Change(change) => hidden_changes.add(&change),
                ForecastOutput::LogDir(dir) => {
                    unexamined.extend(dir.unexamined());
                    reporter.line(&ForecastLine::of(&dir));
                    reporter.text(text::log_dir(&dir, reporter.painter));
                }
                _ => {}
            }
            reporter.flush()
        })
    });

    let mut totals = Totals::default();
    totals.add_with_start(&summary);
    let clean = if unexamined.is_empty() {
        "nothing stands in the way"
    } else {
        "nothing stands in the way in what was examined"
    };
    let verdict = reporter.verdict(clean, &totals);
    let limits = hidden_changes.line() + &text::unexamined(&unexamined);
    reporter.summary(&totals, &format!("{limits}{verdict}\n"));
    reporter.finish()?;
    Ok(totals.status(args.strict))
}
