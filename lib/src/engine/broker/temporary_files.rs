//! The loader's first steps: leftovers are deleted, and finished `.swap` files are put in place.

use std::collections::HashSet;
use std::path::Path;

use super::loader::{Loader, finished_swaps};
use super::obstacle::{Obstacle, ObstacleCause};
use super::outcome::FileAction;
use super::removal::{Reason, Removal};
use super::segment::{IndexState, LoadedSegment};
use crate::base::{Offset, OffsetSet};
use crate::engine::finding::{Impact, words};
use crate::engine::log::{SegmentFacts, is_finished_swap};
use crate::format::{FileKind, FileName, FileState};
use crate::io::KafkaFile;

pub(super) fn resolve(loader: &mut Loader<'_, '_>) {
    let facts = loader.facts;
    let files = &facts.listing.files;
    let is_finished = |file: &KafkaFile| is_finished_swap(file, &facts.listing);
    for file in files {
        match file.state() {
            FileState::Swap if is_finished(file) => loader.change(file.path(), FileAction::Rename),
            FileState::Swap | FileState::Cleaned | FileState::Deleted => {
                loader.change(file.path(), FileAction::Delete);
            }
            _ => {}
        }
    }
    unreadable_names(loader);

    if loader.rules().recovers_swaps {
        let swaps = files.iter().filter(|file| file.state() == FileState::Swap);
        let bases: HashSet<_> = swaps.map(KafkaFile::offset).collect();
        for part in loader.out.segments.iter_mut().filter(|part| bases.contains(&Some(part.base))) {
            part.indexes = IndexState::Missing;
        }
        return delete_orphans(loader);
    }
    // Opening a `.swap` file gives it a blank index, so it is not recovered for want of one.
    swap_in(loader, &finished_swaps(facts), IndexState::Trusted);
    if loader.conditions.has_indexes {
        let indexes =
            files.iter().filter(|file| file.kind() == FileKind::OffsetIndex && is_finished(file));
        for index in indexes {
            let part =
                loader.out.segments.iter_mut().find(|part| Some(part.base) == index.offset());
            if let Some(part) = part {
                part.indexes = IndexState::Trusted;
            }
        }
        delete_orphans(loader);
    }
}

/// Before Kafka 3.0, each `.swap` file is recovered and put in place after the segments are open.
pub(super) fn recover_swaps(loader: &mut Loader<'_, '_>) {
    if loader.rules().recovers_swaps {
        for swap in finished_swaps(loader.facts) {
            swap_in(loader, &[swap], IndexState::Missing);
            while !loader.open_segments() {}
        }
    }
}

/// Aborts on a file with one of Kafka's suffixes whose name does not start with an offset, as a broker does.
fn unreadable_names(loader: &mut Loader<'_, '_>) {
    let listing = &loader.facts.listing;
    let copies = listing.files.iter().filter(|file| file.state() == FileState::Copy);
    for path in copies.map(KafkaFile::path).chain(listing.foreign.iter().map(Path::new)) {
        let name = words::file_name(path);
        let is_parsed = FileName::kind_by_suffix(&name).is_some()
            || name.ends_with(".swap")
            || name.ends_with(".cleaned")
            || (name.ends_with(".checkpoint") && loader.name.is_metadata_log());
        if is_parsed && name.split('.').next().is_some_and(|stem| stem.parse::<Offset>().is_err()) {
            loader.abort(ObstacleCause::FileName, path);
        }
    }
}

/// Puts `swaps` in place.
/// Every segment whose base lies within their offsets is deleted, whether or not they hold its records.
fn swap_in<'f>(loader: &mut Loader<'_, 'f>, swaps: &[&'f SegmentFacts], indexes: IndexState) {
    let Some(first) = swaps.first() else { return };
    let mut replaced = first.base()..Offset::MIN;
    for swap in swaps {
        if indexes == IndexState::Missing {
            replaced.end = replaced.end.max(swap.recovery.next_offset.unwrap_or(swap.base()));
            continue;
        }
        if let Some(position) = swap.reads.tail.bad_header {
            loader.add_obstacle(
                Obstacle::abort(ObstacleCause::BadSwap, swap.log().path()).at(position),
            );
        }
        replaced.end = replaced.end.max(swap.reads.tail.next_offset.unwrap_or(swap.base()));
    }
    let new: Vec<_> =
        swaps.iter().map(|swap| LoadedSegment { indexes, ..loader.part(swap) }).collect();
    let is_replaced = |part: &mut LoadedSegment<'_>| {
        replaced.contains(&part.base) || new.iter().any(|new| new.base == part.base)
    };
    let old: Vec<_> = loader.out.segments.extract_if(.., is_replaced).collect();

    let mut removal = Removal::new(Reason::Swap, first.log().path());
    let kept = new.iter().flat_map(LoadedSegment::true_stretches);
    let kept: OffsetSet = kept.map(|run| run.first..=run.last).collect();
    for part in &old {
        loader.change(part.facts.log().path(), FileAction::Delete);
        for lost in part.offsets_from(0).iter().flat_map(|offsets| kept.outside(offsets)) {
            removal.add_apart(lost);
        }
    }
    let records = |parts: &[LoadedSegment<'_>]| parts.iter().map(|part| part.records).sum::<u64>();
    removal.intact_records = records(&old).saturating_sub(records(&new));
    let is_compacted = loader.model.compaction.allows_gaps()
        || swaps.iter().any(|swap| {
            swap.stretches.len() > 1
                || swap.totals.first_batch.is_some_and(|batch| batch.first_offset > swap.base())
        });
    if is_compacted && swaps.iter().all(|swap| swap.flaws.is_empty()) {
        removal.impact = Impact::Harmless;
    }
    loader.out.removals.push(removal);
    loader.snapshots.retain(|offset, _| !replaced.contains(offset));
    loader.out.segments.extend(new);
    loader.out.segments.sort_by_key(|part| part.base);
}

fn delete_orphans(loader: &mut Loader<'_, '_>) {
    let listing = &loader.facts.listing;
    let logs = listing.live(FileKind::Log).filter_map(KafkaFile::offset);
    let bases: HashSet<_> = logs.chain(loader.out.segments.iter().map(|part| part.base)).collect();
    let kinds = [FileKind::OffsetIndex, FileKind::TimeIndex, FileKind::TransactionIndex];
    for index in kinds.into_iter().flat_map(|kind| listing.live(kind)) {
        if index.offset().is_some_and(|base| !bases.contains(&base)) {
            loader.change(index.path(), FileAction::Delete);
        }
    }
}
