//! `kfsck forecast`.

pub mod text;

use clap::Args;
use kfsck::{Code, Finding, Forecast, ForecastOutput, Severity};

use self::text::Changes;
use crate::exit::{Failure, Status, Totals};
use crate::options::flags::{Format, Input, Output};
use crate::options::settings;
use crate::output::finding::{self, TextFindings};
use crate::output::stdout::Stdout;
use crate::output::style::Painter;
use crate::output::{progress, report};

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
    let painter = Painter::for_stdout(args.output.color);
    let mut text = TextFindings::new(painter);
    let mut stdout = Stdout::new();
    let (mut hidden_notes, mut hidden_changes) = (0, Changes::default());

    let mut rendered = Vec::new();
    if args.output.format == Format::Json {
        report::run_line(&mut rendered, "forecast", &args.input)
            .optional("without_indexes", args.without_indexes.then_some(true))
            .optional("after_crash", args.after_crash.then_some(true))
            .optional("strict", args.strict.then_some(true));
    }
    let summary = progress::showing(!args.output.quiet, &inventory, &progress, |bar| {
        forecast.run(&inventory, |output| {
            match (output, args.output.format) {
                (ForecastOutput::Finding(found), Format::Json) => {
                    finding::json(&mut rendered, &found)
                }
                (ForecastOutput::Change(change), Format::Json) => {
                    text::change_json(&mut rendered, &change)
                }
                (ForecastOutput::LogDir(dir), Format::Json) => {
                    text::log_dir_json(&mut rendered, &dir)
                }
                (ForecastOutput::Finding(found), Format::Text) if is_listed(&found, args) => {
                    rendered.extend(text.full(&found).into_bytes());
                }
                (ForecastOutput::Finding(_), Format::Text) => hidden_notes += 1,
                (ForecastOutput::Change(change), Format::Text) if args.verbose => {
                    rendered.extend(text::change_text(&change).into_bytes());
                }
                (ForecastOutput::Change(change), Format::Text) => hidden_changes.add(&change),
                (ForecastOutput::LogDir(dir), Format::Text) => {
                    rendered.extend(text::log_dir_text(&dir, painter).into_bytes());
                }
                _ => {}
            }
            progress::print(bar, &mut stdout, &mut rendered)
        })
    });

    let mut totals = Totals::default();
    totals.add_with_start(&summary);
    rendered.extend(match args.output.format {
        Format::Json => report::summary_line(&totals),
        Format::Text if args.output.quiet && !totals.was_stopped => Vec::new(),
        Format::Text => {
            let verdict =
                report::verdict_or("nothing stands in the way", &totals, hidden_notes, painter);
            format!("{}{verdict}\n", hidden_changes.line()).into_bytes()
        }
    });
    stdout.finish(rendered)?;
    Ok(totals.status(args.strict))
}

/// A loss is listed even if it is meant, and so is whatever limits the forecast.
fn is_listed(finding: &Finding, args: &ForecastArgs) -> bool {
    let changes_the_meaning = matches!(
        finding.code(),
        Code::START_REMOVES_OFFSETS
            | Code::PARTITION_STRAY
            | Code::METADATA_UNAVAILABLE
            | Code::BROKER_RUNNING
    );
    finding.severity() > Severity::Note
        || args.verbose
        || (changes_the_meaning && !args.output.quiet)
}
