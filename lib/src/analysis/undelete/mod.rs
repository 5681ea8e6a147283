//! Brings back deleted batches, from the files that are left and from the blocks of a disk.
//!
//! Batches are found as runs, and runs that touch make chains. Chains are rid of repeats, linked and
//! named. Salvage writes the result.

// Lowest first. A module imports only from those before it.
mod run;
mod disk;
mod chain;
mod snapshots;
mod carve;
mod blocks;
mod pieces;
mod rejoin;
mod payload;
mod files;
mod repeats;
mod sample;
mod link;
mod candidates;
mod naming;
pub(crate) mod recovered;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use fieldwork::Fieldwork;

use self::candidates::Candidates;
use self::carve::Rows;
use self::chain::Chain;
use self::disk::Disk;
use self::link::Sampled;
use self::recovered::RecoveredPartition;
use self::run::Source;
use self::sample::Sample;
use self::snapshots::Snapshots;
use crate::analysis::salvage::ensure_free;
use crate::analysis::salvage::item::{SalvageItem, SalvageKind};
use crate::analysis::salvage::settings::Salvage;
use crate::base::{Error, Limits, Offset};
use crate::engine::cluster::Context;
use crate::engine::log::LogFiles;
use crate::engine::run::{Pipeline, Resources};
use crate::format::{Decompressor, PartitionName, PartitionState};
use crate::io::platform::devices;
use crate::io::{DiskImage, Inventory, parent_of};

/// Looks for the records of deleted topics and expired segments.
///
/// ```no_run
/// use kfsck::{DiskImage, Inventory, Undelete};
///
/// let surviving = Inventory::open(["/mnt/snapshot/data"])?;
/// let undelete = Undelete::new().image(DiskImage::open("disk.img")?).output("undeleted");
/// let plan = undelete.plan(&surviving)?;
/// for partition in &plan.partitions {
///     println!("{}: offsets {:?}", partition.directory, partition.offsets);
/// }
/// plan.write()?;
/// # Ok::<(), kfsck::Error>(())
/// ```
#[derive(Clone, Debug, Default, Fieldwork)]
#[fieldwork(opt_in, with(template = "{}", doc_template = "{}"))]
pub struct Undelete {
    images: Vec<DiskImage>,
    /// Sets the directory to write, which must not exist. Without one, a plan can only be read.
    #[field(with, option_set_some, into)]
    output: Option<PathBuf>,
    /// Sets the threads and the progress handle.
    #[field(with)]
    resources: Resources,
}

/// What an [`Undelete`] has found. The sources must not change until it is written.
#[derive(Debug)]
#[non_exhaustive]
pub struct UndeletePlan {
    /// The partitions that will be written. Remove those that are not wanted.
    pub partitions: Vec<RecoveredPartition>,
    /// The size of the disks and the deleted files.
    pub scanned_bytes: u64,
    /// The part of them that could not be read, and was passed over.
    pub unreadable_bytes: u64,
    /// The headers whose batches are overwritten, damaged or in too many pieces.
    pub broken_batches: u64,
    /// The broken batches that the search had no budget left to rejoin, and that no other disk has.
    pub untried_batches: u64,
    /// How many ways to join a batch's pieces were tested against its checksum. A wrong join passes once
    /// in 2^32 times, and then has to decode as well.
    pub tried_joins: u64,
    /// The batches that were left out because a live log still has them, or they are of an internal topic.
    pub left_out_batches: u64,
    settings: Undelete,
    limits: Limits,
}

impl Undelete {
    /// A search of log dirs alone, on all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a disk to search. Those of several replicas fill one another's gaps.
    #[must_use]
    pub fn image(mut self, image: DiskImage) -> Self {
        self.images.push(image);
        self
    }

    /// Searches the disks, and the `.deleted`, `-delete` and `-stray` data in `log_dirs`. The log dirs, which
    /// may be none, also show which batches on the disks are still live, and which partitions had the rest.
    ///
    /// It fails at once if the output exists, or lies in a log dir or on one of the disks.
    pub fn plan(&self, log_dirs: &Inventory) -> Result<UndeletePlan, Error> {
        if let Some(output) = &self.output {
            ensure_free(output, &[log_dirs])?;
            if let Some(image) =
                self.images.iter().find(|it| devices::lies_on(parent_of(output), it.file.path()))
            {
                let reason = format!(
                    "it lies on {}, where writing would destroy what is to be recovered",
                    image.file.path().display()
                );
                return Err(Error::refused(output, reason));
            }
        }
        let sources = files::sources(log_dirs)?;
        let from_files = files::read(&sources, &self.resources);
        let limits = self.images.first().map_or(&log_dirs.limits, |image| image.file.limits());
        let mut plan = UndeletePlan {
            partitions: Vec::new(),
            scanned_bytes: sources.iter().map(|source| source.file.size()).sum(),
            unreadable_bytes: from_files.unreadable_bytes,
            broken_batches: from_files.damaged,
            untried_batches: 0,
            tried_joins: 0,
            left_out_batches: 0,
            settings: self.clone(),
            limits: limits.clone(),
        };
        let (mut on_disks, mut rows, mut untried) = (Vec::new(), Rows::new(), Vec::new());
        let mut snapshots = Snapshots::new();
        for image in &self.images {
            on_disks.append(&mut plan.search(image, &mut rows, &mut snapshots, &mut untried)?);
        }
        if self.images.len() > 1 {
            let found_elsewhere = repeats::count_held(&untried, &on_disks);
            plan.untried_batches = plan.untried_batches.saturating_sub(found_elsewhere);
        }
        let contexts = Context::all_in(log_dirs);
        let live = if self.images.is_empty() { Vec::new() } else { live_logs(&contexts) };
        let batches = |chains: &[Chain]| chains.iter().map(|it| it.outline.batches).sum::<u64>();
        let found = batches(&on_disks);
        let lost = repeats::without_the_living(on_disks, &live, &self.resources);
        plan.left_out_batches = found - batches(&lost);

        let chains = from_files.chains.into_iter().chain(lost).collect();
        let mut chains = plan.sample(repeats::without_copies(chains, &self.resources));
        for own in chains
            .extract_if(.., |it| it.chain.owner.is_none() && it.sample.is_of_an_internal_topic())
        {
            plan.left_out_batches += own.chain.outline.batches;
        }
        let chains = link::link(chains);
        let mut candidates = Candidates::gather(&contexts, &live, &rows, !self.images.is_empty());
        let names = naming::name(&chains, &snapshots, &mut candidates);
        plan.partitions = recovered::all(chains, names, &candidates);
        match self.resources.progress.is_cancelled() {
            true => Err(Error::interrupted(self.output.as_deref().unwrap_or(Path::new(".")))),
            false => Ok(plan),
        }
    }
}

fn live_logs(contexts: &[Context<'_>]) -> Vec<LogFiles> {
    let roots = contexts.iter().flat_map(Context::roots);
    let partitions = roots
        .flat_map(|root| root.dir.all_partitions.iter().map(move |partition| (root, partition)));
    let served =
        partitions.filter(|(_, it)| it.name.is_some() && it.state() == PartitionState::Live);
    served
        .map(|(root, partition)| LogFiles::as_context(root, partition))
        .filter(|log| !log.segments.is_empty())
        .collect()
}

impl UndeletePlan {
    /// Writes a directory for each partition, and checks them. After a failure nothing is left.
    ///
    /// Returns the transactions whose marker may lie in a gap. No batch is made up in its place.
    pub fn write(&self) -> Result<Vec<SalvageItem>, Error> {
        let (Some(output), [_, ..]) = (&self.settings.output, &self.partitions[..]) else {
            let reason = "the plan has no output, or nothing to write";
            return Err(Error::refused(Path::new("."), reason));
        };
        let directories = self.partitions.iter().filter_map(|it| {
            Some((PartitionName::parse(&it.directory)?, it.files(&output.join(&it.directory))))
        });
        let source = Inventory::assembled(output, directories, &self.limits);
        let salvage = Salvage::new().accept_loss(true).resources(self.settings.resources.clone());
        let plan = salvage.plan(&source, None, output)?;
        plan.write()?;
        Ok(plan.items().filter(|item| item.kind() == SalvageKind::InDoubt).cloned().collect())
    }

    fn search(
        &mut self,
        image: &DiskImage,
        rows: &mut Rows,
        snapshots: &mut Snapshots,
        untried: &mut Vec<(Offset, u32)>,
    ) -> Result<Vec<Chain>, Error> {
        let (source, disk) = (Source::new(&image.file, None), Disk::open(&image.file)?);
        let mut carved = carve::carve(&source, &disk, &self.settings.resources)?;
        let tally = rejoin::rejoin(&source, &disk, &mut carved, &self.settings.resources.progress);
        self.scanned_bytes += disk.size;
        self.unreadable_bytes += carved.unreadable_bytes;
        self.broken_batches += tally.broken;
        self.untried_batches += tally.untried;
        self.tried_joins += tally.candidates;
        untried.extend(tally.untried_headers);
        carve::add_rows(rows, carved.rows);
        snapshots.extend(carved.snapshots);
        let chains = Chain::all_in(carved.runs).into_iter();
        Ok(chains.filter(|it| !payload::is_a_payload(it, &disk)).collect())
    }

    fn sample(&self, chains: Vec<Chain>) -> Vec<Sampled> {
        let pipeline = Pipeline {
            threads: self.settings.resources.thread_count(),
            bundle_weight: 1 << 20,
            new_scratch: || Decompressor::with_limits(&self.limits),
            work: |decompressor: &mut Decompressor, chain: Chain| Sampled {
                sample: Sample::of_chain(&chain, decompressor),
                chain,
            },
        };
        let mut sampled = Vec::new();
        let _ = pipeline.run(chains.into_iter().map(|chain| (chain, 0)), |_, one| {
            sampled.push(one);
            ControlFlow::Continue(())
        });
        sampled
    }
}
