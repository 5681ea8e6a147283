//! Makes a manifest.

use std::ops::ControlFlow;

use super::listing::{self, FolderFiles, Reporter};
use super::outlook::Outlook;
use crate::engine::broker::missing_among_the_selected;
use crate::engine::cluster::Context;
use crate::engine::digest::{
    DigestRider, DigestedLog, FileContent, ListedDir, ListedFile, ListedPartition, Manifest, Taken,
    log, take_fingerprints,
};
use crate::engine::finding::{Code, Concern, Finding, Summary, faults, words};
use crate::engine::log::{LogFiles, RootFacts, Shutdown};
use crate::engine::run::Resources;
use crate::io::{Inventory, Listing, LogDir, Partition};

/// A batch with a span of its own takes some 16 bytes of a manifest. These limits keep such spans to
/// 0.04% of the data, plus 100 bytes a file.
const DATA_BYTES_PER_SINGLE: u64 = 40_000;
const SINGLES_PER_FILE: u64 = 6;
const MAX_SINGLES: u64 = 16_384;

impl Manifest {
    /// Fingerprints `inventory`, and verifies every batch's checksum on the way.
    ///
    /// Damage and unreadable files go to `report`, and into the manifest. If the summary says that
    /// the run [was stopped](Summary::was_stopped), the manifest is of no use.
    pub fn create(
        inventory: &Inventory,
        resources: &Resources,
        report: impl FnMut(Finding) -> ControlFlow<()>,
    ) -> (Manifest, Summary) {
        let mut reporter = Reporter { summary: Summary::default(), report };
        let mut manifest = Manifest::default();
        let flow = (|| {
            inventory.unreadable().iter().try_for_each(|e| reporter.emit(faults::unreadable(e)))?;
            for bucket in &inventory.buckets {
                let message = "a manifest lists what is on the disks, and leaves this bucket out";
                reporter.emit(Finding::new(Code::OFFSETS_REMOTE, bucket.path(), message))?;
            }
            let contexts = Context::all_in(inventory);
            for missing in missing_among_the_selected(inventory, &contexts) {
                reporter.emit(missing.finding())?;
            }
            let prepare = |files| prepared(files, &contexts);
            let roots = || contexts.iter().flat_map(Context::roots);
            let mut rider = DigestRider::new(roots(), &prepare);
            // Only a whole log dir can stand in for its node.
            let outlook = match roots().any(is_checkable) {
                true => Outlook::of(inventory, &contexts, &mut rider, resources),
                false => Outlook::default(),
            };
            let mut taken = rider.taken;
            let names = listing::names_of_log_dirs(inventory);
            for (dir, name) in inventory.log_dirs().iter().zip(names) {
                let listed =
                    list_dir(dir, &contexts, &outlook, &mut taken, resources, &mut reporter)?;
                manifest.log_dirs.push(ListedDir { name, ..listed });
            }
            ControlFlow::Continue(())
        })();
        reporter.summary.was_stopped = flow.is_break();
        (manifest, reporter.summary)
    }
}

fn is_checkable(root: &RootFacts<'_>) -> bool {
    root.dir.listing.has_root_files() && log::was_named_whole(root.dir) && !root.is_running
}

fn prepared(files: LogFiles, contexts: &[Context<'_>]) -> DigestedLog {
    let mut log = DigestedLog::of(files);
    let files = log.files.listing.files.len() as u64;
    let singles = log.bytes() / DATA_BYTES_PER_SINGLE + files * SINGLES_PER_FILE;
    log.listed_singly = singles.min(MAX_SINGLES) as usize;
    log.compacts = Context::config_in(contexts, &log.files).compacts;
    log
}

fn list_dir(
    dir: &LogDir,
    contexts: &[Context<'_>],
    outlook: &Outlook,
    taken: &mut Taken,
    resources: &Resources,
    reporter: &mut Reporter<impl FnMut(Finding) -> ControlFlow<()>>,
) -> ControlFlow<(), ListedDir> {
    let root = RootFacts::load(dir);
    let context = if is_checkable(&root) { Context::of(contexts, dir) } else { None };
    let mut listed = ListedDir {
        is_checked: context.is_some(),
        stopped_cleanly: root.shutdown == Shutdown::Clean,
        alarms: if context.is_some() { outlook.alarms_in(dir) } else { Vec::new() },
        voters: context.map(Context::voters).unwrap_or_default(),
        identity: log::identity(&root),
        is_whole: log::was_named_whole(dir)
            && !dir.is_whole_in_first_shard
            && dir.all_partitions.iter().all(|partition| partition.scope.is_everything()),
        ..ListedDir::default()
    };
    // One listing serves both passes, so that they see a running broker's files at the same sizes.
    let mut partitions: Vec<(&Partition, Listing)> = Vec::new();
    for partition in dir.partitions() {
        match partition.list() {
            Ok(listing) => partitions.push((partition, listing)),
            Err(error) => {
                listed.is_whole = false;
                reporter.emit(faults::unreadable(&error).in_partition(partition))?;
            }
        }
    }

    let logs = partitions.iter().map(|(partition, listing)| {
        let mut log = prepared(LogFiles::of(&root, partition, listing.clone()), contexts);
        taken.give_to(&mut log);
        (*partition, vec![log])
    });
    let config_of = |log: &_| Context::config_in(contexts, log);
    take_fingerprints(logs, &config_of, resources, |partition, prints| {
        for (_, print) in prints {
            // What cannot be read is reported when it is hashed.
            for fault in
                print.faults.iter().filter(|it| it.finding.problem.concern != Concern::Disk)
            {
                reporter.emit(fault.finding.clone().in_partition(partition))?;
            }
            reporter.summary.partitions += 1;
            reporter.summary.batches += print.batches;
            reporter.summary.records += print.records;
            let after_start = context.map(|_| outlook.after_start(partition.path()));
            let known = context.zip(partition.name.as_ref());
            listed.partitions.push(ListedPartition {
                name: partition_name(partition),
                print,
                after_start: after_start.unwrap_or_default(),
                assignment: known
                    .and_then(|(it, name)| it.assignment(&name.topic, name.number).cloned()),
                elects_uncleanly: known.is_some_and(|(it, name)| {
                    it.config(&name.topic, root.node_id()).elects_uncleanly
                }),
                files: Vec::new(),
            });
        }
        ControlFlow::Continue(())
    })?;

    let folders = partitions.iter().enumerate();
    let folders = folders
        .map(|(at, (partition, listing))| (Some(at), FolderFiles::of(listing, &partition.scope)));
    let folders = [(None, FolderFiles::of(&dir.listing, &dir.scope))].into_iter().chain(folders);
    listing::hash(folders, resources, |at, files, failures| {
        tally(&mut reporter.summary, &files);
        *at.map_or(&mut listed.files, |at| &mut listed.partitions[at].files) = files;
        failures.into_iter().try_for_each(|failure| reporter.emit(failure))
    })?;
    ControlFlow::Continue(listed)
}

/// The directory's name, also when it was reached as `.`.
pub(super) fn partition_name(partition: &Partition) -> String {
    match (words::file_name(partition.path()), &partition.name) {
        (spelled, Some(name)) if spelled.is_empty() => format!("{}-{}", name.topic, name.number),
        (spelled, _) => spelled,
    }
}

fn tally(summary: &mut Summary, files: &[ListedFile]) {
    for file in files {
        if let FileContent::Hashed { size, .. } = file.content {
            summary.files += 1;
            summary.bytes += size;
        }
    }
}
