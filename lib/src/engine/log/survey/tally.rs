//! Counts what a survey has covered.

use super::partition::PartitionFacts;
use super::segment::{SegmentFacts, SegmentRole};
use crate::engine::finding::Summary;
use crate::engine::log::root::RootFacts;
use crate::format::FileState;
use crate::io::KafkaFile;

pub(crate) fn add_root(summary: &mut Summary, root: &RootFacts<'_>) {
    let files = root.dir.files().iter();
    for file in
        files.filter(|file| file.state() == FileState::Live && root.dir.scope.includes(file.path()))
    {
        add_file(summary, file, 0);
    }
}

pub(crate) fn add_partition(summary: &mut Summary, facts: &PartitionFacts<'_>) {
    summary.partitions += 1;
    for log in facts.segments.iter().chain(&facts.others).filter(|log| log.is_known()) {
        add_file(summary, log.log(), log.padding());
        if matches!(log.role, SegmentRole::Live | SegmentRole::Alone)
            || facts.partition.scope.names(log.log().path())
        {
            summary.batches += log.totals.batches;
            summary.records += log.totals.records;
        }
    }

    let segments = || facts.segments.iter();
    let indexes = segments().flat_map(SegmentFacts::indexes);
    for index in indexes.chain(&facts.lone_indexes).filter(|index| index.failure.is_none()) {
        let padding = index.file.size().saturating_sub(index.entries * index.entry_bytes);
        add_file(summary, &index.file, padding);
    }
    let aborts =
        segments().flat_map(|segment| &segment.aborts.index).chain(&facts.lone_transaction_indexes);
    let snapshots = segments().flat_map(|segment| &segment.snapshots).chain(&facts.lone_snapshots);
    let singles = [
        facts.epoch_checkpoint.as_ref().map(|parsed| &parsed.file),
        facts.metadata.as_ref().map(|parsed| &parsed.file),
        facts.quorum_state.as_ref().map(|parsed| &parsed.file),
    ];
    let small_files =
        aborts.map(|index| &index.file).chain(snapshots.map(|snapshot| snapshot.file()));
    for file in small_files.chain(singles.into_iter().flatten()) {
        add_file(summary, file, 0);
    }
}

fn add_file(summary: &mut Summary, file: &KafkaFile, padding: u64) {
    summary.files += 1;
    summary.bytes += file.size() - padding;
}
