//! `kfsck compare`.

pub mod text;

use clap::Args;
use kfsck::{Code, Compare, CompareOutput, Finding, Severity};

use self::text::Tally;
use crate::exit::{Failure, Status, Totals};
use crate::options::flags::{Format, Input, Output};
use crate::options::{manifests, settings};
use crate::output::finding::{self, TextFindings};
use crate::output::stdout::Stdout;
use crate::output::style::Painter;
use crate::output::{progress, report};

#[derive(Debug, Args)]
#[command(mut_arg("paths", |paths| paths.help(
    "Two or more log dirs, partition directories, segments, plain tars or manifests, or one folder that holds them"
)))]
pub struct CompareArgs {
    /// Also fail when any copy lacks committed offsets or a partition, as a backup must not, and on a warning
    #[arg(long)]
    pub strict: bool,
    /// Print the first records that differ side by side. This puts payloads into the report
    #[arg(long)]
    pub show_records: bool,
    /// List the notes, and the partitions whose copies agree
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &CompareArgs) -> Result<Status, Failure> {
    let (inventory, manifests) = manifests::with_inventory(&args.input)?;
    let (resources, progress) = settings::resources(&args.input);
    let mut compare =
        manifests.into_iter().fold(Compare::new().resources(resources), Compare::manifest);
    if args.strict {
        compare = compare.strict();
    }
    if args.show_records {
        compare = compare.keep_samples();
    }
    let painter = Painter::for_stdout(args.output.color);
    let mut text = TextFindings::new(painter);
    let mut stdout = Stdout::new();
    let mut tally = Tally::default();
    let (mut hidden_notes, mut has_findings) = (0, false);

    // The first line goes out with the first result, so that a refusal prints nothing.
    let mut rendered = Vec::new();
    if args.output.format == Format::Json {
        report::run_line(&mut rendered, "compare", &args.input)
            .optional("strict", args.strict.then_some(true));
    }
    let summary = progress::showing(!args.output.quiet, &inventory, &progress, |bar| {
        compare.run(&inventory, |output| {
            match (output, args.output.format) {
                (CompareOutput::Finding(found), Format::Json) => {
                    finding::json(&mut rendered, &found)
                }
                (CompareOutput::Finding(found), Format::Text) if is_listed(&found, args) => {
                    has_findings = true;
                    rendered.extend(text.full(&found).into_bytes());
                }
                (CompareOutput::Finding(_), Format::Text) => hidden_notes += 1,
                (CompareOutput::Partition(partition), Format::Json) => {
                    text::json(&mut rendered, &partition)
                }
                (CompareOutput::Partition(partition), Format::Text) => {
                    tally.add(&partition);
                    let is_behind = partition.lag().is_some() && !args.output.quiet;
                    if std::mem::take(&mut has_findings) || is_behind || args.verbose {
                        rendered.extend(text::text(&partition, painter).into_bytes());
                    }
                }
                _ => {}
            }
            progress::print(bar, &mut stdout, &mut rendered)
        })
    })?;

    let mut totals = Totals::default();
    totals.add(&summary);
    rendered.extend(match args.output.format {
        Format::Json => report::summary_line(&totals),
        Format::Text if args.output.quiet && !totals.was_stopped => Vec::new(),
        Format::Text => tally.closing_lines(&totals, hidden_notes, painter).into_bytes(),
    });
    stdout.finish(rendered)?;
    Ok(totals.status(args.strict))
}

/// That some offsets were not compared changes what a verdict means, so it is never hidden.
fn is_listed(finding: &Finding, args: &CompareArgs) -> bool {
    finding.severity() > Severity::Note
        || args.verbose
        || (finding.code() == Code::EDGE_NOT_COMPARED && !args.output.quiet)
}
