//! Verdicts on `.txnindex` files, which are all that keeps aborted records from consumers.

use super::files::unusable;
use super::partition::PartitionCheck;
use super::retention_blockers;
use crate::engine::cluster::Context;
use crate::engine::finding::{Code, Finding, words};
use crate::engine::log::{Objection, SegmentFacts};
use crate::format::{FileKind, PartitionState, TXN_ENTRY_BYTES};

pub(super) fn check(check: &mut PartitionCheck<'_>) {
    let facts = check.facts;
    for (number, segment) in facts.segments.iter().enumerate() {
        let finding = match segment.aborts.is_unusable() {
            // A broker reads the version before it decides to rebuild anything.
            Some((file, why)) if segment.aborts.objection == Some(Objection::UnknownVersion) => {
                Some(unusable(Code::TXNINDEX_CORRUPT, file, why))
            }
            Some((file, why)) => Some(check.unless_rebuilt(
                &check.model.segments[number],
                unusable(Code::TXNINDEX_CORRUPT, file, why),
            )),
            None => {
                let finding = contradicted(check, number, segment)
                    .or_else(|| incomplete(check, number, segment));
                finding.map(|finding| check.unless_rebuilt(&check.model.segments[number], finding))
            }
        };
        if let Some(finding) = finding {
            check.report(finding);
        }
    }
    for index in &facts.lone_transaction_indexes {
        if let Err(why) = &index.content {
            check.report(unusable(Code::TXNINDEX_CORRUPT, &index.file, why));
        }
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
                finding.hold_back(
                    bytes,
                    format!("the cleaner stops there, and leaves {size} uncompacted"),
                );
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
            Some(finding) => check.fold(finding, path),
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
    let message = format!(
        "{} of {} {verb} the log",
        wrong.len(),
        words::count(aborts.entries().len() as u64, "entry")
    );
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
    let first = unindexed.first().filter(|_| !check.awaits(segment, FileKind::TransactionIndex))?;
    let path = segment.log().path().with_extension("txnindex");
    let state = if segment.aborts.index.is_some() {
        "the index lacks them"
    } else {
        "the file does not exist"
    };
    let aborted = words::count(unindexed.len() as u64, "aborted transaction");
    let finding = Finding::new(
        Code::TXNINDEX_INCOMPLETE,
        &path,
        format!("read_committed consumers would be given {aborted}"),
    );
    let offsets = words::offsets(&(first.first_offset..=first.marker_offset));
    let finding = finding
        .with_detail(format!(
            "{state}; the first is producer {}'s, at {offsets}",
            first.producer_id
        ))
        .with_related(segment.aborts.index.is_none().then(|| segment.log().path()));
    // A segment that was copied alone has lost nothing by leaving its indexes behind.
    (check.is_partition_directory() || segment.aborts.index.is_some()).then_some(finding)
}
