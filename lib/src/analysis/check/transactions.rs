//! Verdicts on `.txnindex` files, which are all that keeps aborted records from consumers.

use super::files::if_unusable;
use super::partition::PartitionCheck;
use super::retention_blockers;
use crate::engine::cluster::Context;
use crate::engine::finding::{Code, Finding, words};
use crate::engine::log::{Objection, SegmentFacts};
use crate::format::{FileKind, PartitionState, TXN_ENTRY_BYTES};

pub(super) fn check(check: &mut PartitionCheck<'_>) {
    let (facts, corrupt) = (check.facts, |index| if_unusable(Code::TXNINDEX_CORRUPT, index));
    for (number, segment) in facts.segments.iter().enumerate() {
        let finding = segment.aborts.index.as_ref().and_then(corrupt);
        // A broker reads the version before it decides to rebuild anything.
        if finding.is_some() && segment.aborts.objection == Some(Objection::UnknownVersion) {
            check.report(finding);
            continue;
        }
        let finding = finding
            .or_else(|| contradicted(check, number, segment))
            .or_else(|| incomplete(check, number, segment));
        check.report(finding.map(|it| check.unless_rebuilt(&check.model.segments[number], it)));
    }
    for index in &facts.lone_transaction_indexes {
        check.report(corrupt(index));
    }
}

/// Asks the coordinator about each open transaction, unless its marker may lie in a hole.
pub(super) fn check_open(check: &mut PartitionCheck<'_>, context: &Context<'_>) {
    let facts = check.facts;
    if facts.partition.state() != PartitionState::Live || !facts.partition.scope.is_everything() {
        return;
    }
    for open in facts.open_transactions() {
        if !check.model.has_hole_from(open.first_offset) {
            let message = format!(
                "producer {} has a transaction open from offset {}",
                open.producer_id, open.first_offset
            );
            let verdict = context.judge(facts, &open);
            let uncleaned = retention_blockers::uncleaned_from(check, open.first_offset);
            let code = match uncleaned {
                Some(_) if verdict.is_overdue() => Code::CLEANER_BLOCKED,
                _ => Code::OPEN_TRANSACTION,
            };
            let unended = || Finding::new(code, facts.partition.path(), message);
            let mut finding = verdict.hanging(context, facts, &open).unwrap_or_else(unended);
            if let Some(bytes) = uncleaned {
                let size = words::size(bytes);
                let remark = format!("the cleaner stops there, and leaves {size} uncompacted");
                finding.hold_back(bytes, remark);
            }
            check.report(finding);
        }
    }
}

fn contradicted(
    check: &mut PartitionCheck<'_>,
    number: usize,
    segment: &SegmentFacts,
) -> Option<Finding> {
    let aborts = &segment.aborts;
    let path = aborts.index.as_ref()?.file.path();
    let mut wrong = Vec::new();
    for &entry in &aborts.without_marker {
        match check.model.hole_at(aborts.entries()[entry].last_offset) {
            Some(fault) => check.relate_to_fault(fault, path),
            None => wrong.push((entry, "the log has no such abort marker")),
        }
    }
    // The transaction may have begun in an earlier segment, at an offset that is stored wrongly.
    if check.model.segments[..=number].iter().all(|log| log.misnumbered.is_empty()) {
        wrong.extend(
            aborts.misplaced.iter().map(|&entry| (entry, "the transaction begins elsewhere")),
        );
    }
    let &(first, fault) = wrong.iter().min()?;
    let entry = aborts.entries()[first];
    let verb = if wrong.len() == 1 { "contradicts" } else { "contradict" };
    let entries = words::count(aborts.entries().len() as u64, "entry");
    let message = format!("{} of {entries} {verb} the log", wrong.len());
    let aborted = words::offsets(&(entry.first_offset..=entry.last_offset));
    let position = (first * TXN_ENTRY_BYTES) as u64;
    let finding = Finding::new(Code::TXNINDEX_MISMATCH, path, message).with_detail(format!(
        "entry {} says that producer {} aborted {aborted}; {fault}",
        first + 1,
        entry.producer_id
    ));
    Some(finding.with_bytes(position..position + TXN_ENTRY_BYTES as u64))
}

fn incomplete(
    check: &PartitionCheck<'_>,
    number: usize,
    segment: &SegmentFacts,
) -> Option<Finding> {
    let log = &check.model.segments[number];
    let unindexed = segment.aborts.unindexed.iter();
    let unindexed: Vec<_> =
        unindexed.filter(|abort| log.misnumbered_at(abort.marker_position).is_none()).collect();
    let first = unindexed.first()?;
    if check.awaits(segment, FileKind::TransactionIndex) {
        return None;
    }
    let path = segment.log().path().with_extension("txnindex");
    let has_index = segment.aborts.index.is_some();
    let state = if has_index { "the index lacks them" } else { "the file does not exist" };
    let aborted = words::count(unindexed.len() as u64, "aborted transaction");
    let message = format!("read_committed consumers would be given {aborted}");
    let offsets = words::offsets(&(first.first_offset..=first.marker_offset));
    let detail = format!("{state}; the first is producer {}'s, at {offsets}", first.producer_id);
    let finding = Finding::new(Code::TXNINDEX_INCOMPLETE, &path, message)
        .with_detail(detail)
        .with_related((!has_index).then(|| segment.log().path()));
    // A segment that was copied alone has lost nothing by leaving its indexes behind.
    (check.is_partition_directory() || has_index).then_some(finding)
}
