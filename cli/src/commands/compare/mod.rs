//! `kfsck compare`.

mod lines;
mod text;

use clap::Args;
use kfsck::{Code, Compare, CompareOutput};
use serde::Serialize;

use self::lines::ComparisonLine;
use self::text::Tally;
use crate::exit::{Failure, Status, Totals};
use crate::options::flags::{Input, Output};
use crate::options::with::With;
use crate::options::{manifests, settings};
use crate::output::lines::RunLine;
use crate::output::reporter::Reporter;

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

#[derive(Serialize)]
struct Settings {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    strict: bool,
}

pub fn run(args: &CompareArgs) -> Result<Status, Failure> {
    let (inventory, manifests) = manifests::with_inventory(&args.input)?;
    let (resources, progress) = settings::resources(&args.input);
    let mut compare = Compare::new().resources(resources).with(manifests, Compare::manifest);
    if args.strict {
        compare = compare.strict();
    }
    if args.show_records {
        compare = compare.keep_samples();
    }
    let mut reporter = Reporter::new(&args.output);
    if !args.verbose {
        reporter.hide_notes_but(&[Code::EDGE_NOT_COMPARED]);
    }
    reporter.line(&RunLine::new("compare", &args.input, Settings { strict: args.strict }));

    let (mut tally, mut has_findings) = (Tally::default(), false);
    let summary = reporter.with_progress(1, &inventory, &progress, |reporter| {
        compare.run(&inventory, |output| {
            match output {
                CompareOutput::Finding(finding) => has_findings |= reporter.finding(&finding),
                CompareOutput::Partition(partition) => {
                    tally.add(&partition);
                    reporter.line(&ComparisonLine::of(&partition));
                    let is_behind = partition.lag().is_some() && !args.output.quiet;
                    if std::mem::take(&mut has_findings) || is_behind || args.verbose {
                        reporter.text(text::partition(&partition, reporter.painter));
                    }
                }
                _ => {}
            }
            reporter.flush()
        })
    })?;

    let totals = Totals::of(&summary);
    reporter.summary(&totals, &tally.closing_lines(&totals, &reporter));
    reporter.finish()?;
    Ok(totals.status(args.strict))
}
