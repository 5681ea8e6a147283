//! `kfsck salvage`.

pub mod lines;
pub mod text;

use std::path::{Path, PathBuf};

use clap::Args;
use itertools::Itertools;
use kfsck::{Progress, Salvage, SalvageItem, SalvageKind, SalvagePlan, Salvaged};

use self::lines::{ItemLine, SalvageSettings, SalvageSummaryLine};
use crate::exit::{Failure, Status, refuse};
use crate::options::flags::{ConfigFiles, Input, Output};
use crate::options::with::With;
use crate::options::{member, settings, values};
use crate::output::lines::RunLine;
use crate::output::reporter::Reporter;
use crate::output::style::{self, Painter};
use crate::output::{escape, flag_names, json, stdout, units};

pub const EXIT_STATUSES: &str = "\
Exit status:
  0  the copy is written, and nothing is lost
  1  the copy is written, and offsets are lost or a start is not safe
  2  nothing is written: it could not run, or it refused
  3  nothing is written: it was interrupted";

#[derive(Debug, Args)]
#[command(
    mut_arg("paths", |paths| settings::paths_or_config(paths).num_args(1).action(clap::ArgAction::Set).help(
        "A log dir, a partition directory, a segment or a bucket [default: the log dir of --config]"
    )),
    mut_arg("mmap", |flag| flag.hide(true)),
    mut_arg("shard", |flag| flag.hide(true)),
)]
pub struct SalvageArgs {
    /// Where to write the repaired copy. It must not exist
    #[arg(id = "directory", short = 'o', long = "output", value_name = "DIR")]
    #[arg(required_unless_present = "dry_run")]
    pub directory: Option<PathBuf>,
    /// Another node's log dir, a bucket, a backup or a tar archive of one, to take what is lacking from. Earlier ones are preferred
    #[arg(long, value_name = "PATH")]
    pub from: Vec<PathBuf>,
    /// Write only these partitions, such as orders-0,orders-3, and the checkpoints that change. No start is forecast
    #[arg(long, value_name = "PARTITION", value_parser = values::partition, value_delimiter = ',')]
    #[arg(num_args = 0..=1, require_equals = true, conflicts_with_all = ["topic", "partition"])]
    pub patch: Option<Vec<(String, i32)>>,
    /// Fit the copy to the cluster that this log dir belongs to. Repeat it for each node; one must have the metadata log
    #[arg(long, value_name = "PATH", conflicts_with = "patch")]
    pub for_cluster: Vec<PathBuf>,
    /// The topic of that cluster to restore into [default: the same name]
    #[arg(long, value_name = "TOPIC", requires = "for_cluster", value_parser = values::topic)]
    pub as_topic: Option<String>,
    /// Print the plan, and write nothing. It needs no --output
    #[arg(long)]
    pub dry_run: bool,
    /// Write the copy even if it lacks offsets
    #[arg(long)]
    pub accept_loss: bool,
    /// Flip back a single bit that a checksum locates, where no other copy has the batch
    #[arg(long)]
    pub fix_bits: bool,
    /// The index.interval.bytes to rebuild indexes with [default: what the metadata log says, or 4096]
    #[arg(long, value_name = "N", hide_short_help = true)]
    pub index_interval_bytes: Option<u32>,
    /// List every range of every partition, also where nothing changes
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub config: ConfigFiles,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

/// The source is checked and then copied, and the copy is checked.
const PASSES: u64 = 3;

pub fn run(args: &SalvageArgs) -> Result<Status, Failure> {
    if args.input.mmap || args.input.shard.is_some() {
        return refuse("salvage takes neither --mmap nor --shard");
    }
    let (source, input) = settings::configured(&args.input, &args.config)?;
    if input.paths.len() > 1 {
        let paths = input.paths.iter().map(|path| path.display()).join(", ");
        return refuse(format!("salvage takes one log dir: name one of {paths}"));
    }
    let reading = settings::reading(&args.input)?;
    let copies = (!args.from.is_empty()).then(|| reading.open(&args.from)).transpose()?;
    member::register_archives(copies.iter().flat_map(|copies| copies.archives()));
    let (resources, progress) = settings::resources(&args.input);
    let mut salvage = Salvage::new()
        .accept_loss(args.accept_loss)
        .fix_bits(args.fix_bits)
        .partitions_only(args.input.is_narrowed())
        .resources(resources)
        .with(args.index_interval_bytes, Salvage::index_interval_bytes)
        .with(args.patch.clone(), Salvage::patch)
        .with(&args.as_topic, Salvage::as_topic);
    if !args.for_cluster.is_empty() {
        salvage = salvage.for_cluster(settings::reading(&args.input)?.open(&args.for_cluster)?);
    }

    let mut reporter = Reporter::new(&args.output);
    let passes = if args.dry_run { 1 } else { PASSES };
    let outcome = reporter.with_progress(passes, &source, &progress, |reporter| {
        let plan = match &args.directory {
            Some(output) => salvage.plan(&source, copies.as_ref(), output)?,
            None => salvage.preview(&source, copies.as_ref())?,
        };
        report_plan(&plan, args, &input, reporter);
        let _ = reporter.flush();
        let written = match args.dry_run {
            true => plan.can_be_written().map(|()| None),
            false => plan.write().map(Some),
        };
        Ok::<_, kfsck::Error>((plan, written))
    });
    let (plan, outcome) = match outcome {
        Ok(planned) => planned,
        Err(error) => return not_written(error, &progress),
    };
    report_outcome(&plan, &outcome, args, &mut reporter);
    reporter.finish()?;
    match outcome {
        Ok(written) if !plan.loses_data() && is_safe_to_start(&plan, written.as_ref()) => {
            Ok(Status::Clean)
        }
        Ok(_) => Ok(Status::ErrorsFound),
        Err(error) => not_written(error, &progress),
    }
}

/// Ends a run that failed to plan or to write, which an interrupt makes it do.
pub fn not_written(error: kfsck::Error, progress: &Progress) -> Result<Status, Failure> {
    if progress.is_cancelled() {
        stdout::say("interrupted, and nothing is written");
        return Ok(Status::Incomplete);
    }
    Err(error.into())
}

fn report_plan(plan: &SalvagePlan, args: &SalvageArgs, input: &Input, reporter: &mut Reporter) {
    if !reporter.is_json() {
        let items = plan.items().collect_vec();
        return reporter.text(text::plan(&items, args.verbose, reporter.painter));
    }
    let settings = SalvageSettings {
        output: args.directory.as_ref().map(json::path),
        from: args.from.iter().map(json::path).collect(),
        for_cluster: args.for_cluster.iter().map(json::path).collect(),
        as_topic: args.as_topic.clone(),
        dry_run: args.dry_run,
        accept_loss: args.accept_loss,
        fix_bits: args.fix_bits,
    };
    reporter.line(&RunLine::new("salvage", input, settings));
    plan.items().for_each(|item| reporter.line(&ItemLine::of(item)));
}

fn report_outcome(
    plan: &SalvagePlan,
    outcome: &Result<Option<Salvaged>, kfsck::Error>,
    args: &SalvageArgs,
    reporter: &mut Reporter,
) {
    let written = outcome.as_ref().ok().and_then(Option::as_ref);
    if outcome.is_ok() {
        let findings = written.map_or(plan.findings(), Salvaged::findings);
        findings.iter().for_each(|finding| _ = reporter.finding(finding));
    }
    for step in written.map_or(&[][..], Salvaged::steps) {
        reporter.line(&ItemLine::of(step));
    }
    reporter.line(&SalvageSummaryLine {
        complete: outcome.is_ok(),
        written: written.is_some(),
        bytes: plan.bytes(),
        lost_offsets: lost_offsets(plan),
        in_doubt: of_kind(plan, SalvageKind::InDoubt).count(),
        safe_to_start: outcome.is_ok() && plan.has_forecast() && is_safe_to_start(plan, written),
        quarantine: written.and(quarantine(plan)).map(json::path),
        failure: outcome.as_ref().err().map(|error| flag_names::of(&error.to_string()).into()),
    });
    if outcome.is_ok() && !args.output.quiet {
        reporter.text(closing_text(plan, written, args, reporter.painter));
    }
}

fn closing_text(
    plan: &SalvagePlan,
    written: Option<&Salvaged>,
    args: &SalvageArgs,
    painter: Painter,
) -> String {
    let size = units::size(plan.bytes());
    let mut text = match (written, args.directory.as_deref().map(escape::path)) {
        (Some(_), Some(output)) => format!("wrote and checked {output}"),
        (_, Some(output)) => format!("dry run: would write {output}, about {size}"),
        (_, None) => format!("dry run: would write about {size}"),
    };
    if let Some(path) = quarantine(plan)
        && args.directory.is_some()
    {
        text += &format!(", with a quarantine in {}", escape::path(path));
    }
    text += &format!("\n{}", verdict(plan, is_safe_to_start(plan, written), painter));
    if plan.loses_data() && !args.accept_loss {
        text += ": writing the copy takes --accept-loss";
    }
    text.push('\n');
    text.extend(written.map(|written| text::steps(written.steps(), painter)));
    text
}

fn verdict(plan: &SalvagePlan, is_safe_to_start: bool, painter: Painter) -> String {
    let bad = |text: String| painter.paint(style::ERROR, text);
    let is_exact = of_kind(plan, SalvageKind::Lost).all(SalvageItem::offsets_are_exact);
    let has_doubts = of_kind(plan, SalvageKind::Caution).any(|item| item.offsets().is_some());
    let mut verdict = match lost_offsets(plan) {
        0 if has_doubts => "no loss is proven, but the cautions name offsets in doubt".to_owned(),
        0 if is_safe_to_start && plan.has_forecast() => {
            painter.paint(style::GOOD, "nothing is lost")
        }
        0 => "no offset is lost in the partitions of the copy".to_owned(),
        lost if is_exact => bad(format!("{} lost", units::count(lost, "offset"))),
        lost => bad(format!("about {} lost", units::count(lost, "offset"))),
    };
    if let doubts @ 1.. = of_kind(plan, SalvageKind::InDoubt).count() {
        verdict += &format!(", {} in doubt", units::count(doubts, "transaction"));
    }
    if !is_safe_to_start {
        verdict += &format!(", and {}", bad("a start is not safe".into()));
    } else if !plan.has_forecast() {
        verdict += ", and the files at hand cannot tell whether a start is safe";
    }
    verdict
}

fn is_safe_to_start(plan: &SalvagePlan, written: Option<&Salvaged>) -> bool {
    written.map_or_else(|| plan.is_safe_to_start(), Salvaged::is_safe_to_start)
}

fn of_kind(plan: &SalvagePlan, kind: SalvageKind) -> impl Iterator<Item = &SalvageItem> {
    plan.items().filter(move |item| item.kind() == kind)
}

fn lost_offsets(plan: &SalvagePlan) -> u64 {
    let ranges = of_kind(plan, SalvageKind::Lost).filter_map(SalvageItem::offsets);
    ranges.fold(0, |sum, lost| sum.saturating_add(lost.end().abs_diff(*lost.start()) + 1))
}

fn quarantine(plan: &SalvagePlan) -> Option<&Path> {
    plan.items().any(|item| item.quarantined_as().is_some()).then(|| plan.quarantine())
}
