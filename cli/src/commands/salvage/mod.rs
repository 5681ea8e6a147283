//! `kfsck salvage`.

pub mod text;

use std::path::{Path, PathBuf};

use clap::Args;
use kfsck::{Finding, Salvage, SalvageItem, SalvageKind, SalvagePlan, Salvaged, Severity};

use crate::exit::{Failure, Status};
use crate::options::flags::{Format, Input, Output};
use crate::options::{member, settings};
use crate::output::finding::{self, TextFindings};
use crate::output::json::Object;
use crate::output::stdout::{self, Stdout};
use crate::output::style::{self, Painter};
use crate::output::{escape, progress, report, units};

pub const EXIT_STATUSES: &str = "\
Exit status:
  0  the copy is written, and nothing is lost
  1  the copy is written, and offsets are lost or a start is not safe
  2  nothing is written: it could not run, or it refused
  3  nothing is written: it was interrupted";

#[derive(Debug, Args)]
#[command(
    mut_arg("paths", |paths| paths.num_args(1).action(clap::ArgAction::Set).help(
        "A log dir, a partition directory or a segment"
    )),
    mut_arg("mmap", |flag| flag.hide(true)),
    mut_arg("shard", |flag| flag.hide(true)),
)]
pub struct SalvageArgs {
    /// Where to write the repaired copy. It must not exist
    #[arg(id = "directory", short = 'o', long = "output", value_name = "DIR")]
    #[arg(required_unless_present = "dry_run")]
    pub directory: Option<PathBuf>,
    /// Another node's log dir, a backup or a tar archive of one, to take what is lacking from. Earlier ones are preferred
    #[arg(long, value_name = "PATH")]
    pub from: Vec<PathBuf>,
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
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

/// The source is checked and then copied, and the copy is checked.
const PASSES: u64 = 3;

pub fn run(args: &SalvageArgs) -> Result<Status, Failure> {
    if args.input.mmap || args.input.shard.is_some() {
        return Err(Failure::Refused("salvage takes neither --mmap nor --shard".into()));
    }
    let source = settings::inventory(&args.input)?;
    let copies = (!args.from.is_empty()).then(|| settings::reading(&args.input).open(&args.from));
    let copies = copies.transpose()?;
    member::register_archives(copies.iter().flat_map(|copies| copies.archives()));
    let (resources, progress) = settings::resources(&args.input);
    let salvage = Salvage::new()
        .accept_loss(args.accept_loss)
        .fix_bits(args.fix_bits)
        .partitions_only(args.input.is_narrowed())
        .resources(resources);
    let salvage =
        args.index_interval_bytes.into_iter().fold(salvage, Salvage::index_interval_bytes);

    let painter = Painter::for_stdout(args.output.color);
    let mut stdout = Stdout::new();
    let passes = if args.dry_run { 1 } else { PASSES };
    let outcome = progress::showing_passes(passes, !args.output.quiet, &source, &progress, |bar| {
        let plan = match &args.directory {
            Some(output) => salvage.plan(&source, copies.as_ref(), output)?,
            None => salvage.preview(&source, copies.as_ref())?,
        };
        // A report that cannot be printed shows when the output is finished.
        let _ = bar.suspend(|| {
            stdout.write(opening(&plan, args, painter))?;
            stdout.flush()
        });
        let written = match args.dry_run {
            true => plan.can_be_written().map(|()| None),
            false => plan.write().map(Some),
        };
        Ok::<_, kfsck::Error>((plan, written))
    });
    let failure = match outcome {
        Ok((plan, written)) => {
            stdout.finish(match args.output.format {
                Format::Json => json_ending(&plan, &written),
                Format::Text => text_ending(&plan, &written, args, painter).into_bytes(),
            })?;
            match written {
                Ok(_) if plan.loses_data() || !is_safe_to_start(&plan, &written) => {
                    return Ok(Status::ErrorsFound);
                }
                Ok(_) => return Ok(Status::Clean),
                Err(error) => error,
            }
        }
        Err(error) => error,
    };
    if progress.is_cancelled() {
        stdout::complain("kfsck: interrupted, and nothing is written\n");
        return Ok(Status::Incomplete);
    }
    Err(failure.into())
}

fn opening(plan: &SalvagePlan, args: &SalvageArgs, painter: Painter) -> Vec<u8> {
    if args.output.format == Format::Text {
        return text::text(&plan.items().collect::<Vec<_>>(), args.verbose, painter).into_bytes();
    }
    let mut out = Vec::new();
    report::run_line(&mut out, "salvage", &args.input)
        .optional("output", args.directory.as_ref())
        .optional("from", Some(&args.from[..]).filter(|paths| !paths.is_empty()))
        .optional("dry_run", args.dry_run.then_some(true))
        .optional("accept_loss", args.accept_loss.then_some(true))
        .optional("fix_bits", args.fix_bits.then_some(true));
    plan.items().for_each(|item| text::json(&mut out, item));
    out
}

type Outcome = Result<Option<Salvaged>, kfsck::Error>;

fn json_ending(plan: &SalvagePlan, outcome: &Outcome) -> Vec<u8> {
    let mut out = Vec::new();
    let written = outcome.as_ref().ok().and_then(Option::as_ref);
    findings(plan, outcome).iter().for_each(|one| finding::json(&mut out, one));
    written.iter().flat_map(|it| it.steps()).for_each(|step| text::json(&mut out, step));
    Object::line(&mut out, "summary")
        .field("complete", outcome.is_ok())
        .field("written", written.is_some())
        .field("bytes", plan.bytes())
        .field("lost_offsets", lost_offsets(plan))
        .field("in_doubt", of_kind(plan, SalvageKind::InDoubt).count())
        .field(
            "safe_to_start",
            outcome.is_ok() && plan.has_forecast() && is_safe_to_start(plan, outcome),
        )
        .optional("quarantine", quarantine(plan).filter(|_| written.is_some()))
        .optional("failure", outcome.as_ref().err().map(ToString::to_string));
    out
}

fn text_ending(
    plan: &SalvagePlan,
    outcome: &Outcome,
    args: &SalvageArgs,
    painter: Painter,
) -> String {
    let Ok(written) = outcome else { return String::new() };
    let mut renderer = TextFindings::new(painter);
    let mut text: String = findings(plan, outcome).iter().map(|one| renderer.full(one)).collect();
    if args.output.quiet {
        return text;
    }
    let size = units::size(plan.bytes());
    text += &match (written, args.directory.as_deref().map(escape::path)) {
        (Some(_), Some(output)) => format!("wrote and checked {output}"),
        (_, Some(output)) => format!("dry run: would write {output}, about {size}"),
        (_, None) => format!("dry run: would write about {size}"),
    };
    if let Some(path) = quarantine(plan).filter(|_| args.directory.is_some()) {
        text += &format!(", with a quarantine in {}", escape::path(path));
    }
    text += &format!("\n{}", verdict(plan, is_safe_to_start(plan, outcome), painter));
    if plan.loses_data() && !args.accept_loss {
        text += ": writing the copy takes --accept-loss";
    }
    text.push('\n');
    text.extend(written.as_ref().map(|written| text::steps(written.steps(), painter)));
    text
}

fn verdict(plan: &SalvagePlan, is_safe_to_start: bool, painter: Painter) -> String {
    let bad = |text: String| painter.paint(style::of(Severity::Error), text);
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
        verdict += &format!(", {} in doubt", units::count(doubts as u64, "transaction"));
    }
    if !is_safe_to_start {
        verdict += &format!(", and {}", bad("a start is not safe".into()));
    } else if !plan.has_forecast() {
        verdict += ", and the files at hand cannot tell whether a start is safe";
    }
    verdict
}

fn findings<'a>(plan: &'a SalvagePlan, outcome: &'a Outcome) -> &'a [Finding] {
    match outcome {
        Ok(Some(written)) => written.findings(),
        Ok(None) => plan.findings(),
        Err(_) => &[],
    }
}

fn is_safe_to_start(plan: &SalvagePlan, outcome: &Outcome) -> bool {
    match outcome {
        Ok(Some(written)) => written.is_safe_to_start(),
        _ => plan.is_safe_to_start(),
    }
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
