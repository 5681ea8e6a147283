//! Which parts of which files a query reads.

use std::sync::{Arc, OnceLock};

use super::filter::Filter;
use super::visit::QueriedPart;
use super::{Query, committed, tail};
use crate::base::{Error, Offset, Offsets, Position};
use crate::engine::broker::missing_among_the_selected;
use crate::engine::cluster::Context;
use crate::engine::cluster::buckets::ALL_OFFSETS;
use crate::engine::finding::{Code, Finding, faults};
use crate::engine::log::{
    LogCursor, LogFiles, LogRead, PassStep, RootFacts, deleted_data, faults_among,
};
use crate::engine::run::FileScan;
use crate::format::{FileKind, InternalTopic, PartitionState};
use crate::io::{Inventory, KafkaFile, Partition, Place, Segment};

/// What must reach the calling thread in its place among the records.
pub(super) enum Mark {
    Partition,
    Finding(Box<Finding>),
}

type QueryStep<'a> = PassStep<Mark, QueriedPart<'a>>;

pub(super) fn steps<'a>(
    query: &'a Query,
    inventory: &'a Inventory,
    contexts: &'a [Context<'_>],
) -> impl Iterator<Item = QueryStep<'a>> {
    let unreadable = inventory.unreadable().iter().map(|error| finding(faults::unreadable(error)));
    let local = inventory.log_dirs().iter().flat_map(move |dir| {
        let is_named = |file: &&KafkaFile| file.holds_batches() && dir.scope.names(file.path());
        let in_root = dir.files().iter().filter(is_named);
        let in_root =
            in_root.flat_map(|file| log_steps(query, LogFiles::lone(file, None), None, None));
        let context = Context::of(contexts, dir).expect("every log dir is in a cluster");
        let root = RootFacts::load(dir);
        in_root.chain(dir.partitions().flat_map(move |partition| {
            // A directory that was set aside is read only when it is asked for by name.
            if partition.state() != PartitionState::Live && partition.was_found {
                let note =
                    partition.list().ok().and_then(|listing| deleted_data(partition, &listing));
                return Vec::from_iter(note.map(finding));
            }
            let log = context.log(&root, partition, &needed(query));
            partition_steps(query, log, partition, context)
        }))
    });
    let remote = inventory.remote_partitions().flat_map(move |partition| {
        let context = Context::of_remote(contexts, partition);
        let mut steps = Vec::from_iter(context.unknown_liveness(partition).map(finding));
        if context.stands_alone(partition) {
            let log = context.uploaded_log(partition, &needed(query));
            steps.extend(partition_steps(query, Ok(log), partition, context));
        }
        steps
    });
    let missing = missing_among_the_selected(inventory, contexts).into_iter();
    unreadable.chain(missing.map(|it| finding(it.finding()))).chain(local).chain(remote)
}

/// The offsets whose uploads the query may read. A transaction can end anywhere after them.
fn needed(query: &Query) -> Offsets {
    let wanted = query.filter.offsets.clone().unwrap_or(ALL_OFFSETS);
    *wanted.start()..=if query.is_read_committed { Offset::MAX } else { *wanted.end() }
}

fn finding<'a>(finding: Finding) -> QueryStep<'a> {
    PassStep::Mark(Mark::Finding(Box::new(finding)))
}

fn partition_steps<'a>(
    query: &Query,
    log: Result<LogFiles, Error>,
    partition: &'a Partition,
    context: &Context<'_>,
) -> Vec<QueryStep<'a>> {
    let mut steps = vec![PassStep::Mark(Mark::Partition)];
    match log {
        Ok(log) => {
            if partition.state() == PartitionState::Live {
                steps.extend(deleted_data(partition, &log.listing).map(finding));
            }
            let lone_logs = Vec::from_iter(log.lone_logs());
            let logs = (log.is_whole() || log.wanted().next().is_some()).then_some(log);
            for log in logs.into_iter().chain(lone_logs) {
                steps.extend(log_steps(query, log, Some(partition), Some(context)));
            }
        }
        Err(error) => steps.push(finding(faults::unreadable(&error).in_partition(partition))),
    }
    steps
}

fn log_steps<'a>(
    query: &Query,
    log: LogFiles,
    partition: Option<&'a Partition>,
    context: Option<&Context<'_>>,
) -> Vec<QueryStep<'a>> {
    let log = Arc::new(log);
    let (filter, after) = resolve(query, &log, context);
    let filter = Arc::new(filter);
    let mut covered = filter.offsets.clone().unwrap_or(Offset::MIN..=Offset::MAX);
    let (mut scans, mut has_records) = (Vec::new(), false);
    for (index, segment) in log.wanted() {
        let last = log.ceiling(index).map_or(Offset::MAX, |ceiling| ceiling - 1);
        if !filter.overlaps(&(segment.base_offset()..=last)) {
            continue;
        }
        let (start, end) = wanted_part(segment, last, &filter);
        // What a seek by time passes over is older than anything that was asked for.
        if !has_records && let Some(passed) = start.last_offset {
            covered = passed.saturating_add(1).max(*covered.start())..=*covered.end();
        }
        has_records |= start.position < segment.log.size();
        let (log, filter, isolation) = (Arc::clone(&log), Arc::clone(&filter), OnceLock::new());
        let context = QueriedPart { log, segment: index, start, end, partition, filter, isolation };
        scans.push((index, FileScan { file: segment.log.clone(), start, end, context }));
    }
    let covered = filter.position.is_none().then_some(covered);
    let remote = context.and_then(|context| remote(context, &log, &filter));
    let read = PassStep::Log(LogRead::of(&log, covered, scans));
    remote.map(finding).into_iter().chain([read]).chain(after.into_iter().map(finding)).collect()
}

/// The finding for the offsets that `filter` asks for, and only remote storage holds.
fn remote(context: &Context<'_>, log: &LogFiles, filter: &Filter) -> Option<Finding> {
    // A query for a byte position is about local files only.
    if filter.position.is_some() {
        return None;
    }
    let remote = context.remote_part(log, filter.offsets.as_ref().unwrap_or(&ALL_OFFSETS))?;
    // A time after the first local batch is taken to be local too.
    let first_time = || LogCursor::at_start(&log.segments).next_batch()?.max_timestamp();
    if filter.times.as_ref().is_some_and(|times| first_time().is_some_and(|it| it < *times.start()))
    {
        return None;
    }
    Some(remote)
}

/// Turns isolation and tail into a filter for one log. The findings say what is held back, and which later
/// losses may have taken a marker.
fn resolve(
    query: &Query,
    log: &Arc<LogFiles>,
    context: Option<&Context<'_>>,
) -> (Filter, Vec<Finding>) {
    let mut filter = query.filter.clone();
    filter.topic.name = log.partition.topic().map(str::to_owned);
    filter.topic.internal = match log.segments.first().map(|first| first.log.kind()) {
        Some(FileKind::KraftSnapshot) => Some(InternalTopic::ClusterMetadata),
        _ => log.partition.topic().and_then(InternalTopic::from_name),
    };
    if let Some(start) = log.served_from {
        filter.narrow_offsets(start..=Offset::MAX);
    }
    let open =
        query.is_read_committed.then(|| committed::narrow(&mut filter, query, log)).flatten();
    let mut findings =
        Vec::from_iter(open.map(|(first, producer)| held_back(log, first, producer)));
    if let Some(deciding) = committed::deciding_offsets(&filter, open) {
        let config_of =
            |log: &_| Context::config_in(context.map_or(&[], std::slice::from_ref), log);
        for read in faults_among(log, deciding, &config_of, &query.resources) {
            let is_read = read.fault.doubtful_offsets().is_some_and(|it| filter.overlaps(&it));
            if read.fault.may_hide_records() && !is_read {
                findings.push(
                    read.finding.with_remark("the marker of an earlier transaction may lie there"),
                );
            }
        }
    }
    if let Some(first) = query.tail.and_then(|count| tail::first_offset(log, &filter, count)) {
        filter.narrow_offsets(first..=Offset::MAX);
    }
    (filter, findings)
}

pub(super) fn held_back(log: &LogFiles, first: Offset, producer: i64) -> Finding {
    let message = format!(
        "records from offset {first} on are held back by an open transaction of producer {producer}"
    );
    Finding::new(Code::OPEN_TRANSACTION, log.partition.path(), message).in_partition(&log.partition)
}

/// Where to start and stop in a segment whose offsets go up to `last`.
fn wanted_part(segment: &Segment, last: Offset, filter: &Filter) -> (Place, Position) {
    let (mut start, mut end) = (Place::default(), segment.log.size());
    let offsets = filter.offsets.clone().unwrap_or(Offset::MIN..=Offset::MAX);
    let (starts_inside, ends_inside) =
        (*offsets.start() > segment.base_offset(), *offsets.end() < last);
    let since = filter.times.as_ref().map_or(0, |times| *times.start());
    // Seeking without an index would read the same bytes serially. A file that cannot be opened is
    // reported when it is scanned.
    if segment.offset_index.is_some()
        && (starts_inside || ends_inside || since > 0)
        && let Ok(mut scanner) = segment.scanner()
    {
        if ends_inside {
            end = segment.position_after(&mut scanner, *offsets.end()).unwrap_or(end);
        }
        if starts_inside {
            segment.seek_offset(&mut scanner, *offsets.start());
            start = scanner.place();
        } else if since > 0 {
            segment.seek_time(&mut scanner, since);
            start = scanner.place();
        }
    }
    (start, filter.position.map_or(end, |position| end.min(position.saturating_add(1))))
}
