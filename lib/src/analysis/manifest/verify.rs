//! Holds a copy against a manifest: what is missing, what is extra, and what has changed.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use itertools::Itertools;

use super::create::partition_name;
use super::listing::{self, FolderFiles, Reporter};
use crate::base::{Offset, Offsets, hull, overlap};
use crate::engine::digest::{
    DigestedLog, FileContent, ListedDir, ListedFile, ListedPartition, Manifest, Mismatch, Span,
    SpanCursor, inside, log, mismatches, take_fingerprints,
};
use crate::engine::finding::{Code, Finding, Impact, Summary, faults, words};
use crate::engine::log::{LogFiles, RootFacts, TopicConfig};
use crate::engine::run::Resources;
use crate::format::{FileKind, FileName, FileState, PartitionName};
use crate::io::{Inventory, LogDir, Partition, Scope};

impl Manifest {
    /// Reports each file of `inventory` that is missing, extra or changed, with the offsets affected.
    ///
    /// The summary counts findings only, so that it can be added to that of a [`Check`](crate::Check).
    pub fn verify(
        &self,
        inventory: &Inventory,
        resources: &Resources,
        report: impl FnMut(Finding) -> ControlFlow<()>,
    ) -> Summary {
        let mut reporter = Reporter { summary: Summary::default(), report };
        let flow = (|| {
            let mut unmatched: Vec<_> = self.log_dirs.iter().collect();
            let dirs = inventory.log_dirs();
            for (dir, name) in dirs.iter().zip(listing::names_of_log_dirs(inventory)) {
                let root = RootFacts::load(dir);
                let is_only_pair = dirs.len() == 1 && self.log_dirs.len() == 1;
                match counterpart(&unmatched, &root, &name).or(is_only_pair.then_some(0)) {
                    Some(at) => verify_dir(unmatched.remove(at), &root, resources, &mut reporter)?,
                    None if self.is_later_shard => {}
                    None => {
                        let message = "this log dir is not in the manifest";
                        let extra = Finding::new(Code::MANIFEST_FILE_EXTRA, dir.path(), message);
                        reporter.emit(extra)?;
                    }
                }
            }
            // Whoever names one partition does not ask about other log dirs.
            if self.is_later_shard || !dirs.iter().any(log::was_named_whole) {
                return ControlFlow::Continue(());
            }
            for dir in unmatched {
                let message = format!("the whole log dir {} is missing", dir.name);
                let path = self.path_of(dir);
                reporter.emit(Finding::new(Code::MANIFEST_FILE_MISSING, &path, message))?;
            }
            ControlFlow::Continue(())
        })();
        reporter.summary.was_stopped = flow.is_break();
        reporter.summary
    }
}

/// Which of `listed` is this log dir: by path, then by `meta.properties`, then by the directory's name.
fn counterpart(listed: &[&ListedDir], root: &RootFacts<'_>, name: &str) -> Option<usize> {
    let (identity, own_name) = (log::identity(root), words::file_name(root.dir.path()));
    let find = |fits: &dyn Fn(&ListedDir) -> bool| listed.iter().position(|dir| fits(dir));
    find(&|dir| dir.name == name)
        .or_else(|| find(&|dir| identity.directory_id.is_some() && dir.identity == identity))
        .or_else(|| find(&|dir| dir.name.rsplit('/').next() == Some(&own_name)))
        .or_else(|| find(&|dir| identity.node_id.is_some() && dir.identity == identity))
}

fn verify_dir(
    listed: &ListedDir,
    root: &RootFacts<'_>,
    resources: &Resources,
    reporter: &mut Reporter<impl FnMut(Finding) -> ControlFlow<()>>,
) -> ControlFlow<()> {
    let dir = root.dir;
    let mut expected: BTreeMap<_, _> =
        listed.partitions.iter().map(|p| (p.name.clone(), p)).collect();
    let is_only_pair = listed.partitions.len() == 1 && dir.all_partitions.len() == 1;
    let mut pairs = Vec::new();
    for partition in dir.partitions() {
        // A partition that was copied by itself may have been given any name.
        let is_renamed = is_only_pair && partition.name.is_none();
        let name =
            if is_renamed { listed.partitions[0].name.clone() } else { partition_name(partition) };
        match expected.remove(&name) {
            Some(listed) => pairs.push((partition, listed)),
            None if listed.is_whole || !partition.was_found => {
                let message = "this partition is not in the manifest";
                let finding = Finding::new(Code::MANIFEST_FILE_EXTRA, partition.path(), message);
                reporter.emit(finding.in_partition(partition))?;
            }
            None => {}
        }
    }
    if log::was_named_whole(dir) {
        for partition in expected.into_values() {
            let is_present = |present: &Partition| partition_name(present) == partition.name;
            if !dir.all_partitions.iter().any(is_present) {
                reporter.emit(missing_partition(dir, partition))?;
            }
        }
    }

    // A partition that cannot be listed must not pass for an empty one.
    let folders = pairs.into_iter().map(|(partition, listed)| match partition.list() {
        Ok(listing) => (Ok(Some((partition, listed))), FolderFiles::of(&listing, &partition.scope)),
        Err(error) => {
            (Err(faults::unreadable(&error).in_partition(partition)), FolderFiles::default())
        }
    });
    let folders =
        [(Ok(None), FolderFiles::of(&dir.listing, &dir.scope))].into_iter().chain(folders);
    listing::hash(folders, resources, |subject, found, failures| {
        let findings = match subject {
            Err(unlisted) => vec![unlisted],
            Ok(None) => {
                let scope = if log::was_named_whole(dir) { &Scope::Everything } else { &dir.scope };
                let changes = changes(&listed.files, &found, dir.path(), scope, listed.is_whole);
                changes.into_iter().map(|(.., finding)| finding).collect()
            }
            Ok(Some((partition, listed))) => {
                verify_partition(listed, &found, root, partition, resources)
            }
        };
        failures.into_iter().chain(findings).try_for_each(|finding| reporter.emit(finding))
    })
}

fn missing_partition(dir: &LogDir, listed: &ListedPartition) -> Finding {
    let path = inside(dir.path(), &listed.name);
    let finding =
        Finding::new(Code::MANIFEST_FILE_MISSING, &path, "the whole partition is missing")
            .in_named(PartitionName::parse(&listed.name).as_ref());
    affecting(finding, &[listed.print.start..=listed.print.end - 1], true)
}

/// A finding for each file that differs, with the file's name and whether each side has it.
fn changes<'a>(
    listed: &'a [ListedFile],
    found: &'a [ListedFile],
    folder: &Path,
    scope: &Scope,
    lists_everything: bool,
) -> Vec<(&'a str, [bool; 2], Finding)> {
    let mut by_name = BTreeMap::<_, [Option<FileContent>; 2]>::new();
    for (side, files) in [listed, found].into_iter().enumerate() {
        for file in files {
            by_name.entry(file.name.as_str()).or_default()[side] = Some(file.content);
        }
    }
    let changes = by_name.into_iter().filter_map(|(name, contents)| {
        let path = inside(folder, name);
        let finding = |code, state: &str| Finding::new(code, &path, format!("{name} {state}"));
        let finding = match contents {
            _ if !scope.includes(&path) => return None,
            [Some(_), None] => finding(Code::MANIFEST_FILE_MISSING, "is missing"),
            [None, Some(_)] if lists_everything => {
                finding(Code::MANIFEST_FILE_EXTRA, "is not in the manifest")
            }
            [Some(FileContent::Unreadable { .. }), Some(_)] => {
                finding(Code::UNREADABLE, "could not be read when the manifest was made")
            }
            [Some(was), Some(is)] if was != is && !matches!(is, FileContent::Unreadable { .. }) => {
                finding(Code::MANIFEST_FILE_CHANGED, "has changed").with_detail(how(was, is))
            }
            _ => return None,
        };
        let is_foreign = contents.iter().flatten().all(|content| *content == FileContent::Foreign);
        let finding = if is_foreign { finding.at_most(Impact::Likely) } else { finding };
        Some((name, contents.map(|it| it.is_some()), finding))
    });
    changes.collect()
}

fn how(was: FileContent, is: FileContent) -> String {
    match (was, is) {
        (FileContent::Hashed { size: was, .. }, FileContent::Hashed { size, .. })
            if was != size =>
        {
            format!("{} in place of {was}", words::count(size, "byte"))
        }
        _ => "its content differs".into(),
    }
}

fn verify_partition(
    listed: &ListedPartition,
    found: &[ListedFile],
    root: &RootFacts<'_>,
    partition: &Partition,
    resources: &Resources,
) -> Vec<Finding> {
    let changes =
        changes(&listed.files, found, partition.path(), &partition.scope, !listed.print.is_partial);
    let needs_offsets = changes.iter().any(|(name, ..)| segment_base(name).is_some());
    let (differing, are_exact) = match needs_offsets {
        true => differing_offsets(listed, root, partition, resources),
        false => (vec![], true),
    };
    let findings = changes.into_iter().map(|(name, [is_listed, is_found], finding)| {
        let Some(base) = segment_base(name) else { return finding };
        let neighbours = if is_listed { &listed.files } else { found };
        let next =
            neighbours.iter().filter_map(|file| segment_base(&file.name)).filter(|&b| b > base);
        let segment = base..=next.min().map_or(Offset::MAX, |next| next - 1);
        let within: Vec<_> =
            differing.iter().filter_map(|offsets| overlap(offsets, &segment)).collect();
        let is_whole_file = is_listed != is_found;
        affecting(finding, &within, are_exact || is_whole_file)
    });
    findings.map(|finding| finding.in_partition(partition)).collect()
}

fn segment_base(name: &str) -> Option<Offset> {
    FileName::parse(name)
        .filter(|name| (name.kind, name.state) == (FileKind::Log, FileState::Live))?
        .offset
}

/// Where the copy's batches are not the manifest's, and whether that is known to the batch.
fn differing_offsets(
    listed: &ListedPartition,
    root: &RootFacts<'_>,
    partition: &Partition,
    resources: &Resources,
) -> (Vec<Offsets>, bool) {
    let log = DigestedLog::of(LogFiles::of(root, partition, partition.list().unwrap_or_default()));
    let (mut differing, mut are_exact) = (Vec::new(), true);
    // Only a cancelled run stops early, and the caller sees that too.
    let (logs, no_config) = ([((), vec![log])].into_iter(), |_: &_| TopicConfig::default());
    let _ = take_fingerprints(logs, &no_config, resources, |(), prints| {
        for (log, print) in prints {
            let everything = 0..=Offset::MAX;
            let mut cursor = SpanCursor::new(&log, &print, everything.clone());
            let sides: [&mut dyn Iterator<Item = Span>; 2] = [
                &mut listed.print.spans.iter().copied(),
                &mut std::iter::from_fn(|| cursor.next_span()),
            ];
            for Mismatch { offsets, is_tight, .. } in mismatches(sides, &everything) {
                // Damage inside a range that differs gives more exact offsets than the range does.
                let hidden = print.faults.iter().filter_map(|it| overlap(&it.hidden, &offsets));
                let hidden = Vec::from_iter(hidden);
                are_exact &= is_tight;
                differing.extend(if hidden.is_empty() { vec![offsets] } else { hidden });
            }
            for (run, was) in print.epochs.iter().cartesian_product(&listed.print.epochs) {
                if run.epoch != was.epoch {
                    differing.extend(overlap(&(run.first..=run.last), &(was.first..=was.last)));
                }
            }
        }
        ControlFlow::Continue(())
    });
    differing.sort_by_key(|offsets| *offsets.start());
    (differing, are_exact)
}

fn affecting(finding: Finding, ranges: &[Offsets], is_exact: bool) -> Finding {
    let Some(all) = hull(ranges.iter().cloned()).filter(|all| !all.is_empty()) else {
        return finding;
    };
    let is_exact = is_exact && ranges.is_sorted_by(|a, b| *a.end() >= b.start() - 1);
    let hedge = if is_exact { "" } else { "some of " };
    finding
        .with_remark(format!("this affects {hedge}{}", words::offsets(&all)))
        .with_offsets(all, is_exact)
}
