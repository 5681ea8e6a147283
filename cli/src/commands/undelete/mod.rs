//! `kfsck undelete`.

mod lines;
mod text;

use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use kfsck::{DiskImage, FileKind, FileState, Inventory, PartitionState, Undelete, UndeletePlan};

use self::lines::{PartitionLine, Settings, SummaryLine};
use super::salvage::lines::ItemLine;
use super::salvage::not_written;
use crate::exit::{Failure, Status, refuse};
use crate::options::flags::{Input, Output};
use crate::options::settings;
use crate::options::with::With;
use crate::output::lines::RunLine;
use crate::output::reporter::Reporter;
use crate::output::{json, progress, stdout};

pub const EXIT_STATUSES: &str = "\
Exit status:
  0  records came back, with no gap
  1  there are gaps, or nothing was found
  2  nothing is written: it could not run, or it refused
  3  no gap shows, but not everything could be searched or placed; or it was interrupted";

#[derive(Debug, Args)]
#[command(
    mut_arg("paths", |paths| paths.value_name("SOURCE").help(
        "A log dir, a disk image or a block device. Beside a disk, its log dir tells what is alive, and whose the rest is"
    )),
    mut_arg("mmap", |flag| flag.hide(true)),
    mut_arg("shard", |flag| flag.hide(true)),
    mut_arg("decryption_key", |flag| flag.hide(true)),
)]
pub struct UndeleteArgs {
    /// Where to write the partition directories. It must not exist, and belongs on another disk
    #[arg(id = "directory", short = 'o', long = "output", value_name = "DIR")]
    #[arg(required_unless_present = "dry_run")]
    pub directory: Option<PathBuf>,
    /// Say what would come back, and write nothing. It needs no --output
    #[arg(long)]
    pub dry_run: bool,
    /// List every partition, gap and sign
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub output: Output,
}

/// What was found is checked and then copied, and the copy is checked.
const WRITING_PASSES: u64 = 3;

pub fn run(args: &UndeleteArgs) -> Result<Status, Failure> {
    if args.input.mmap || args.input.shard.is_some() {
        return refuse("undelete takes neither --mmap nor --shard");
    }
    let (images, paths): (Vec<_>, Vec<_>) =
        args.input.paths.iter().cloned().partition(|it| DiskImage::is_at(it));
    let open = |path| Ok::<_, Failure>(settings::reading(&args.input)?.open_image(path)?);
    let images = images.iter().map(open).collect::<Result<Vec<_>, _>>()?;
    let has_log_dirs = !paths.is_empty();
    let log_dirs = settings::whole_inventory(&Input { paths, ..args.input.clone() })?;
    let (resources, progress) = settings::resources(&args.input);
    let undelete = Undelete::new()
        .resources(resources)
        .with(images.iter().cloned(), Undelete::image)
        .with(&args.directory, Undelete::output);

    let to_scan = || images.iter().map(DiskImage::size).sum::<u64>() + leftover_bytes(&log_dirs);
    let shows_progress = !args.output.quiet;
    let outcome =
        progress::over(shows_progress.then_some(to_scan), &progress, |_| undelete.plan(&log_dirs));
    let outcome = outcome.and_then(|mut plan| {
        let unselected = select(&mut plan, &args.input);
        let to_write = progress.bytes()
            + WRITING_PASSES * plan.partitions.iter().map(|it| it.bytes).sum::<u64>();
        let writes = !args.dry_run && !plan.partitions.is_empty();
        let doubts = writes.then(|| {
            progress::over(shows_progress.then_some(|| to_write), &progress, |_| plan.write())
        });
        Ok((plan, unselected, doubts.transpose()?))
    });
    let (plan, unselected, doubts) = match outcome {
        Ok(outcome) => outcome,
        Err(error) => return not_written(error, &progress),
    };

    let mut reporter = Reporter::new(&args.output);
    let settings =
        Settings { output: args.directory.as_ref().map(json::path), dry_run: args.dry_run };
    reporter.line(&RunLine::new("undelete", &args.input, settings));
    plan.partitions.iter().for_each(|it| reporter.line(&PartitionLine::of(it)));
    doubts.iter().flatten().for_each(|it| reporter.line(&ItemLine::of(it)));
    let unsure = maybe_partial(&plan);
    let is_complete = plan.unreadable_bytes == 0
        && plan.untried_batches == 0
        && log_dirs.unreadable().is_empty()
        && unsure.is_empty();
    reporter.line(&SummaryLine::of(&plan, is_complete, doubts.as_deref()));
    log_dirs.unreadable().iter().for_each(stdout::say);
    let report = text::Report {
        plan: &plan,
        args,
        doubts: doubts.as_deref(),
        unselected,
        maybe_partial: unsure,
        has_images: !images.is_empty(),
        has_log_dirs,
    };
    reporter.text(report.render(reporter.painter));
    reporter.finish()?;
    Ok(if plan.partitions.iter().any(|it| !it.gaps.is_empty()) {
        Status::ErrorsFound
    } else if !is_complete {
        Status::Incomplete
    } else if plan.partitions.is_empty() {
        Status::NO_MATCH
    } else {
        Status::Clean
    })
}

/// The named directories that unnamed records may belong in.
fn maybe_partial(plan: &UndeletePlan) -> Vec<&str> {
    let candidates = HashSet::<_>::from_iter(plan.partitions.iter().flat_map(|it| &it.candidates));
    let directories = plan.partitions.iter().map(|it| &it.directory);
    directories.filter(|it| candidates.contains(it)).map(String::as_str).collect()
}

/// Keeps what `--topic` and `--partition` ask for, or may. Says how much else there was.
fn select(plan: &mut UndeletePlan, input: &Input) -> usize {
    let found = plan.partitions.len();
    let is_selected = |directory: &String| {
        directory
            .rsplit_once('-')
            .is_some_and(|(topic, number)| number.parse().is_ok_and(|it| input.selects(topic, it)))
    };
    plan.partitions.retain(|it| match &it.name {
        Some((topic, number)) => input.selects(topic, *number),
        None => is_selected(&it.directory) || it.candidates.iter().any(is_selected),
    });
    found - plan.partitions.len()
}

fn leftover_bytes(log_dirs: &Inventory) -> u64 {
    let bytes = |partition: &kfsck::Partition| {
        let mut files = partition.files().unwrap_or_default();
        files.retain(|it| {
            it.kind() == FileKind::Log
                && (it.state() == FileState::Deleted || partition.state() != PartitionState::Live)
        });
        files.iter().map(|file| file.size()).sum::<u64>()
    };
    log_dirs.partitions().map(bytes).sum()
}
