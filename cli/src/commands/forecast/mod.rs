//! `kfsck forecast`.

mod lines;
mod text;

use clap::Args;
use kfsck::{Code, Forecast, ForecastOutput};
use serde::Serialize;

use self::lines::{ChangeLine, ForecastLine};
use self::text::Changes;
use crate::exit::{Failure, Status, Totals};
use crate::options::flags::{Input, Output};
use crate::options::settings;
use crate::output::lines::RunLine;
use crate::output::reporter::Reporter;

#[derive(Debug, Args)]
#[command(
    mut_arg("paths", |paths| paths.help(
        "All log dirs of a broker or of several, a folder that holds them, or a tar archive of one"
    )),
    mut_arg("shard", |shard| shard.hide(true)),
)]
pub struct ForecastArgs {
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
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Serialize)]
struct Settings {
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
];

pub fn run(args: &ForecastArgs) -> Result<Status, Failure> {
    if args.input.shard.is_some() {
        return Err(Failure::Refused(
            "a start concerns a whole broker, so a forecast has no --shard".into(),
        ));
    }
    let inventory = settings::inventory(&args.input)?;
    let (resources, progress) = settings::resources(&args.input);
    let mut forecast = Forecast::new().resources(resources);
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
    let ForecastArgs { without_indexes, after_crash, strict, .. } = *args;
    reporter.line(&RunLine::new(
        "forecast",
        &args.input,
        Settings { without_indexes, after_crash, strict },
    ));

    let mut hidden_changes = Changes::default();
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
    let verdict = reporter.verdict("nothing stands in the way", &totals);
    reporter.summary(&totals, &format!("{}{verdict}\n", hidden_changes.line()));
    reporter.finish()?;
    Ok(totals.status(args.strict))
}
