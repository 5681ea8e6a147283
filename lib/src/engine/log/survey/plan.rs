//! Which files the survey reads, and in which order.

use std::ops::Range;

use super::gather::SegmentFiles;
use super::rider::Rider;
use super::segment::SegmentRole;
use super::surveyor::{Loaded, Request, Surveyor};
use crate::engine::log::config::TopicConfig;
use crate::engine::log::files::LogFiles;
use crate::engine::log::root::RootFacts;
use crate::engine::run::{FileScan, SweepStep};
use crate::format::{FileKind, FileState};
use crate::io::{KafkaFile, Listing, LogDir, Partition, Scope, Segment};

/// The steps that survey one log dir. The root is read before any partition is listed, so that its
/// checkpoints are never ahead of the segments of a running broker.
pub(super) fn steps<'a, R: Rider>(
    dir: &'a LogDir,
    choose: Choose<'_>,
) -> impl Iterator<Item = SweepStep<Surveyor<'a, R>>> {
    let root = Request::Ready(Loaded::Root(Box::new(RootFacts::load(dir))));
    std::iter::once(root.step(0)).chain(
        dir.all_partitions
            .iter()
            .filter_map(move |partition| Some(partition_steps(partition, choose(dir, partition)?)))
            .flatten(),
    )
}

fn partition_steps<R: Rider>(
    partition: &Partition,
    config: TopicConfig,
) -> Vec<SweepStep<Surveyor<'_, R>>> {
    let listing = match partition.list() {
        Ok(listing) => listing,
        Err(error) => return vec![Request::Ready(Loaded::Unlisted(partition, error)).step(0)],
    };
    // A partition that the user did not select is surveyed only as context for another, and then in full.
    let scope = if partition.scope.is_nothing() { &Scope::Everything } else { &partition.scope };
    let mut subjects = live_subjects(&listing, scope);
    subjects.extend(other_subjects(&listing, scope));
    steps_for(partition, listing, subjects, config)
}

/// The steps for those of the log's segments that are in `range`. Of the others, only the names count.
pub(super) fn log_steps<R: Rider>(
    log: &LogFiles,
    config: TopicConfig,
    range: Range<usize>,
) -> Vec<SweepStep<Surveyor<'_, R>>> {
    let is_in_range =
        |file: &KafkaFile| log.index_of(file).is_some_and(|index| range.contains(&index));
    let mut subjects = live_subjects(&log.listing, &log.partition.scope);
    for subject in &mut subjects {
        subject.is_scanned &= is_in_range(&subject.segment.log);
    }
    let others = log.segments.iter().filter(|segment| !segment.log.is_live(FileKind::Log));
    subjects.extend(others.map(|segment| SegmentFiles::alone(&segment.log)));
    subjects.sort_by_key(|subject| subject.segment.base_offset());
    steps_for(&log.partition, log.listing.clone(), subjects, config)
}

fn steps_for<R: Rider>(
    partition: &Partition,
    listing: Listing,
    subjects: Vec<SegmentFiles>,
    config: TopicConfig,
) -> Vec<SweepStep<Surveyor<'_, R>>> {
    let mut steps = vec![Request::Partition(partition, listing, config).step(0)];
    for subject in subjects {
        let scan = subject.is_scanned.then(|| FileScan::whole(&subject.segment.log, ()));
        let bytes = subject.side_files().map(KafkaFile::size).sum();
        steps.push(Request::Segment(Box::new(subject), config.indexes).step(bytes));
        steps.extend(scan.map(SweepStep::Scan));
    }
    steps.push(Request::Ready(Loaded::PartitionEnd).step(0));
    steps
}

/// The live segments, each with the snapshots that were taken while it was active or as it rolled.
fn live_subjects(listing: &Listing, scope: &Scope) -> Vec<SegmentFiles> {
    let segments = Segment::live_in(listing);
    let next_bases: Vec<_> = segments.iter().skip(1).map(Segment::base_offset).collect();
    let mut snapshots = listing.live(FileKind::ProducerSnapshot).peekable();
    let needs_whole_log =
        listing.live(FileKind::EpochCheckpoint).any(|file| scope.includes(file.path()));

    let subjects = segments.into_iter().enumerate().map(|(index, segment)| {
        let next_base = next_bases.get(index).copied();
        let is_due = |file: &&KafkaFile| next_base.is_none() || file.offset() <= next_base;
        let snapshots = std::iter::from_fn(|| snapshots.next_if(is_due)).cloned().collect();
        let mut subject =
            SegmentFiles { segment, role: SegmentRole::Live, snapshots, is_scanned: false };
        subject.is_scanned = needs_whole_log
            || scope.includes(subject.segment.log.path())
            || subject.side_files().any(|file| scope.includes(file.path()));
        subject
    });
    subjects.collect()
}

/// The other files of batches. A leftover is read only if a broker would use it, or it was named.
fn other_subjects<'a>(
    listing: &'a Listing,
    scope: &'a Scope,
) -> impl Iterator<Item = SegmentFiles> {
    let is_read = |file: &&KafkaFile| match SegmentRole::of(file) {
        _ if !file.holds_batches() || !scope.includes(file.path()) => false,
        // `bootstrap.checkpoint` belongs to the root.
        _ if file.kind() == FileKind::KraftSnapshot && file.offset().is_none() => false,
        SegmentRole::Live => false,
        SegmentRole::Swap | SegmentRole::KraftSnapshot => true,
        SegmentRole::Alone => file.state() == FileState::Copy || scope.names(file.path()),
    };
    listing.files.iter().filter(is_read).map(SegmentFiles::alone)
}

/// Gives the settings of a partition that is to be surveyed, or `None` to pass it over.
pub(crate) type Choose<'c> = &'c dyn Fn(&LogDir, &Partition) -> Option<TopicConfig>;
