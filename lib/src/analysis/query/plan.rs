//! Which parts of which files a query reads.

use std::sync::Arc;

use super::filter::Filter;
use super::isolation::{Isolation, Outcomes};
use super::visit::QueriedFile;
use super::{Query, tail};
use crate::base::{Offset, overlap};
use crate::engine::cluster::{Context, tiered};
use crate::engine::finding::{Code, Finding, faults};
use crate::engine::log::{RootFacts, Site};
use crate::engine::run::{FileScan, SweepStep, Sweeper};
use crate::format::{FileKind, FileState, InternalTopic, PartitionState};
use crate::io::{Buffer, Inventory, Listing, Partition, Segment};

/// What must reach the calling thread in its place among the records.
pub(super) enum Mark {
    Partition,
    File,
    Finding(Box<Finding>),
}

pub(super) fn steps<'a, 'c, S>(
    query: &'a Query,
    inventory: &'a Inventory,
    contexts: &'a [Context<'c>],
) -> impl Iterator<Item = SweepStep<S>>
where
    S: Sweeper<Task = Mark, Context = QueriedFile<'a>>,
{
    let unreadable = inventory.unreadable().iter().map(|error| finding(faults::unreadable(error)));
    unreadable.chain(inventory.log_dirs().iter().flat_map(move |dir| {
        let mut in_root = Vec::new();
        for file in
            dir.files().iter().filter(|file| file.holds_batches() && dir.scope.names(file.path()))
        {
            QueryPlanner { query, partition: None, steps: &mut in_root }
                .alone(Segment::alone(file));
        }
        let root = RootFacts::load(dir);
        // A directory that was set aside is read only when it is asked for by name.
        let is_wanted = |partition: &&Partition| {
            partition.state() == PartitionState::Live || !partition.was_found
        };
        in_root.into_iter().chain(dir.partitions().filter(is_wanted).flat_map(move |partition| {
            let mut steps = vec![mark(Mark::Partition)];
            match partition.list() {
                Ok(listing) => {
                    QueryPlanner { query, partition: Some(partition), steps: &mut steps }.directory(
                        partition,
                        &root,
                        &listing,
                        Context::of(contexts, dir),
                    )
                }
                Err(error) => {
                    steps.push(finding(faults::unreadable(&error).in_partition(partition)))
                }
            }
            steps
        }))
    }))
}

fn mark<S: Sweeper<Task = Mark>>(task: Mark) -> SweepStep<S> {
    SweepStep::Task { task, bytes: 0 }
}

fn finding<S: Sweeper<Task = Mark>>(finding: Finding) -> SweepStep<S> {
    mark(Mark::Finding(Box::new(finding)))
}

/// The finding for the offsets that `filter` asks for, and only remote storage holds.
fn remote(
    context: &Context<'_>,
    partition: &Partition,
    log_start_row: Option<Offset>,
    first: &Segment,
    filter: &Filter,
) -> Option<Finding> {
    let before = Offset::MIN..=first.base_offset().saturating_sub(1);
    let wanted = overlap(filter.offsets.as_ref().unwrap_or(&before), &before)?;
    let remote = context.remote_offsets(partition, log_start_row, first.base_offset())?;
    // A position is one in a local file, and a time after the first local batch is taken to be too.
    let first_time = || first.read().ok()?.next_entry()?.intact_batch()?.max_timestamp();
    let since = filter.times.as_ref().map(|times| *times.start());
    if filter.position.is_some()
        || since.is_some_and(|since| first_time().is_some_and(|it| it < since))
    {
        return None;
    }
    Some(tiered::not_checked(partition, overlap(&wanted, &remote)?))
}

struct QueryPlanner<'a, 's, S: Sweeper> {
    query: &'a Query,
    partition: Option<&'a Partition>,
    steps: &'s mut Vec<SweepStep<S>>,
}

impl<'a, S: Sweeper<Task = Mark, Context = QueriedFile<'a>>> QueryPlanner<'a, '_, S> {
    fn directory(
        &mut self,
        partition: &Partition,
        root: &RootFacts<'_>,
        listing: &Listing,
        context: Option<&Context<'_>>,
    ) {
        let live: Arc<[Segment]> = Segment::live_in(listing).into();
        let wanted: Vec<_> = live
            .iter()
            .filter(|segment| partition.scope.includes(segment.log.path()))
            .cloned()
            .collect();
        if !wanted.is_empty() {
            let (filter, open_transaction) = self.resolve(&live, &wanted);
            if let Some(context) = context.filter(|_| partition.scope.is_everything()) {
                let row = root.checkpointed(partition).log_start;
                self.steps.extend(remote(context, partition, row, &live[0], &filter).map(finding));
            }
            for (index, segment) in live.iter().enumerate() {
                if partition.scope.includes(segment.log.path()) {
                    let site = Site::of(segment, &live, partition, root);
                    self.scan(&live, index, self.source(site, &filter));
                }
            }
            self.steps.extend(open_transaction.map(finding));
        }
        for file in
            listing.files.iter().filter(|file| file.holds_batches() && !file.is_live(FileKind::Log))
        {
            // A copy beside live segments would repeat their records.
            let is_only_data = file.state() == FileState::Copy && live.is_empty();
            if partition.scope.names(file.path()) || is_only_data {
                self.alone(Segment::alone(file));
            }
        }
    }

    fn alone(&mut self, segment: Segment) {
        let segments: Arc<[Segment]> = Arc::new([segment]);
        let (filter, open_transaction) = self.resolve(&segments, &segments);
        self.scan(&segments, 0, self.source(Site::alone(&segments[0].log), &filter));
        self.steps.extend(open_transaction.map(finding));
    }

    /// Turns isolation and tail into a filter for one log, of which `wanted` is to be read.
    fn resolve(&self, log: &[Segment], wanted: &[Segment]) -> (Arc<Filter>, Option<Finding>) {
        let Query { filter, is_read_committed, tail, .. } = self.query;
        let mut filter = filter.clone();
        filter.internal_topic = match log[0].log.kind() {
            FileKind::KraftSnapshot => Some(InternalTopic::ClusterMetadata),
            _ => self.partition.and_then(Partition::topic).and_then(InternalTopic::from_name),
        };
        let mut open_transaction = None;
        if *is_read_committed {
            let isolation = Isolation::of(log);
            if let Some((first, producer)) =
                isolation.first_open().filter(|&(first, _)| filter.overlaps(&(first..=Offset::MAX)))
            {
                filter.narrow_offsets(Offset::MIN..=first.saturating_sub(1));
                let message = format!(
                    "records from offset {first} on are held back by an open transaction of producer {producer}"
                );
                let finding = Finding::new(
                    Code::OPEN_TRANSACTION,
                    self.partition.map_or(log[0].log.path(), Partition::path),
                    message,
                );
                open_transaction =
                    Some(self.partition.into_iter().fold(finding, Finding::in_partition));
            }
            filter.aborted = Some(Arc::new(isolation.aborted));
        }
        if let Some(first) = tail.and_then(|count| tail::first_offset(wanted, &filter, count)) {
            filter.narrow_offsets(first..=Offset::MAX);
        }
        (Arc::new(filter), open_transaction)
    }

    fn source(&self, site: Site, filter: &Arc<Filter>) -> QueriedFile<'a> {
        QueriedFile { site, partition: self.partition, filter: Arc::clone(filter), outcomes: None }
    }

    /// Plans the reading of the segment at `index` in `log`.
    fn scan(&mut self, log: &Arc<[Segment]>, index: usize, source: QueriedFile<'a>) {
        let segment = &log[index];
        let filter = Arc::clone(&source.filter);
        let last = source.site.ceiling.map_or(Offset::MAX, |ceiling| ceiling - 1);
        if !filter.overlaps(&(segment.base_offset()..=last)) {
            return;
        }
        let mut scan = FileScan::whole(&segment.log, source);
        let from_offset = filter
            .offsets
            .as_ref()
            .map(|offsets| *offsets.start())
            .filter(|&first| first > segment.base_offset());
        let to_offset =
            filter.offsets.as_ref().map(|offsets| *offsets.end()).filter(|&end| end < last);
        let from_time =
            filter.times.as_ref().map(|times| *times.start()).filter(|&first| first > 0);
        // Seeking without an index would read the same bytes serially. A file that cannot be opened
        // is reported when it is scanned.
        if segment.offset_index.is_some()
            && from_offset.or(to_offset).or(from_time).is_some()
            && let Ok(mut scanner) = segment.log.scanner(Buffer::default())
        {
            scan.end = to_offset
                .and_then(|end| segment.position_after(&mut scanner, end))
                .unwrap_or(scan.end);
            if let Some(offset) = from_offset {
                segment.seek_offset(&mut scanner, offset);
                scan.start = scanner.place();
            } else if let Some(time) = from_time {
                segment.seek_time(&mut scanner, time);
                scan.start = scanner.place();
            }
        }
        scan.end =
            filter.position.map_or(scan.end, |position| scan.end.min(position.saturating_add(1)));
        if !self.query.is_read_committed {
            scan.context.outcomes = Some(Outcomes::new(log, index, scan.start, scan.end));
        }
        self.steps.extend([mark(Mark::File), SweepStep::Scan(scan)]);
    }
}
