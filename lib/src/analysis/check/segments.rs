//! What is odd about a segment, and hides none of its records.

use std::path::Path;

use super::partition::PartitionCheck;
use crate::engine::finding::{Code, Finding, words};
use crate::engine::log::{LogModel, SegmentFacts, SegmentModel, SegmentRole};
use crate::format::MAX_SEGMENT_BYTES;

pub(super) fn check(check: &mut PartitionCheck<'_>) {
    let model = check.model;
    for segment in &model.segments {
        check.report(overflow(segment));
        check.report(too_large(segment));
        check.report(odd_records(segment.facts));
        check.report(short_swap(model, segment));
    }
    if model.harmless_gaps > 0 {
        let why = match model.compaction.has_run() {
            true => "as compaction leaves them",
            false => "which no other file speaks of",
        };
        let message =
            format!("the offsets have {}, {why}", words::count(model.harmless_gaps, "gap"));
        check.report(Finding::new(Code::OFFSET_GAP, model.facts.partition.path(), message));
    }
}

fn overflow(segment: &SegmentModel<'_>) -> Option<Finding> {
    if !segment.is_live() || !segment.overflows() {
        return None;
    }
    let last = segment.trusted.last()?.last;
    let message = format!("offset {last} is too far above the segment's base for an index");
    Some(Finding::new(Code::SEGMENT_OFFSET_OVERFLOW, segment.facts.log().path(), message))
}

fn too_large(segment: &SegmentModel<'_>) -> Option<Finding> {
    let file = segment.facts.log();
    if !segment.is_live() || file.size() <= MAX_SEGMENT_BYTES {
        return None;
    }
    let message = format!("the segment has {} bytes", file.size());
    Some(Finding::new(Code::SEGMENT_TOO_LARGE, file.path(), message))
}

fn odd_records(facts: &SegmentFacts) -> Option<Finding> {
    let first = facts.totals.first_odd_batch?;
    let batches = words::count(facts.totals.odd_batches, "batch");
    let message = format!("records are numbered oddly in {batches}");
    let finding = Finding::new(Code::RECORD_OFFSETS_ODD, facts.log().path(), message);
    Some(finding.with_detail("the first of them").with_bytes(first.bytes()))
}

pub(super) fn is_short_swap(model: &LogModel<'_>, path: &Path) -> bool {
    model.segments.iter().any(|it| it.facts.log().path() == path && short_swap(model, it).is_some())
}

/// Reports a `.swap` that holds only the first part of the segment it replaces, in an uncompacted log.
fn short_swap(model: &LogModel<'_>, swap: &SegmentModel<'_>) -> Option<Finding> {
    let is_swap = |segment: &SegmentModel<'_>| segment.facts.role == SegmentRole::Swap;
    let [only] = swap.trusted.as_slice() else { return None };
    if !is_swap(swap) || model.compaction.allows_gaps() || only.first != swap.facts.base() {
        return None;
    }
    let replaced = model.live().iter().find(|live| live.facts.base() == swap.facts.base())?;
    let doomed = swap.next_offset()..=replaced.next_offset() - 1;
    // A segment that is being split has further .swap files for the rest.
    let has_sequel =
        model.segments.iter().any(|other| is_swap(other) && doomed.contains(&other.facts.base()));
    if has_sequel || doomed.is_empty() {
        return None;
    }
    let message = format!("the next start would delete intact {}", words::offsets(&doomed));
    let path = replaced.facts.log().path();
    let finding = Finding::new(Code::SWAP_LOSES_DATA, swap.facts.log().path(), message);
    let detail = format!("it holds only the first part of {}", words::file_name(path));
    Some(finding.with_detail(detail).with_related([path]))
}
