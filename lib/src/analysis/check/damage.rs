//! Bytes that cannot be read as batches: which offsets they hide, and whether a crash explains them.

use super::partition::{Log, PartitionCheck};
use crate::base::Offset;
use crate::engine::finding::{Bounds, Code, Finding, Loss, Remedy, Severity, faults, words};
use crate::engine::log::{BatchFlags, FlawKind, SegmentFlaw, SegmentRole, Shutdown};
use crate::io::{DamageCause, DamageFacts};

pub(super) fn check(check: &mut PartitionCheck<'_>) {
    let is_dense = !check.shows_compaction() && check.logs.iter().all(|log| log.inner_gaps() == 0);
    for index in 0..check.logs.len() {
        let facts = check.logs[index].facts;
        if let Some(error) = &facts.failure {
            check.report(faults::unreadable(error));
        }
        if facts.role == SegmentRole::Live && facts.log().size() > i32::MAX as u64 {
            let message = format!("the segment has {} bytes", facts.log().size());
            check.report(Finding::new(Code::SEGMENT_TOO_LARGE, facts.log().path(), message));
        }
        if let Some(first) = facts.totals.first_odd_batch {
            let message = format!(
                "records are numbered oddly in {}",
                words::count(facts.totals.odd_batches, "batch")
            );
            let finding = Finding::new(Code::RECORD_OFFSETS_ODD, facts.log().path(), message);
            check.report(finding.with_detail("the first of them").with_bytes(first.bytes()));
        }
        let mut next_unexplained = None;
        for (number, fault) in facts.flaws.iter().enumerate() {
            let previous = number.checked_sub(1).map(|previous| &facts.flaws[previous]);
            // Zeros after a torn write are the rest of a preallocated file.
            if matches!(fault.flaw.kind, FlawKind::Padding)
                && previous.is_some_and(|previous| previous.after.is_none())
            {
                continue;
            }
            let next = facts
                .flaws
                .get(number + 1)
                .filter(|next| next.flaw.bytes.start == fault.flaw.bytes.end);
            let mut bounds = bounds(check, &check.logs[index], fault, next, is_dense);
            bounds.lowest = bounds.lowest.max(next_unexplained);
            next_unexplained = report(check, index, fault, bounds)
                .map(|loss| loss.offsets.end().saturating_add(1));
        }
    }
}

fn bounds(
    check: &PartitionCheck<'_>,
    log: &Log<'_>,
    fault: &SegmentFlaw,
    next: Option<&SegmentFlaw>,
    is_dense: bool,
) -> Bounds {
    let bytes = &fault.flaw.bytes;
    let split = log.trusted.partition_point(|stretch| stretch.bytes.end <= bytes.start);
    let before = split.checked_sub(1).map(|before| log.trusted[before].last.saturating_add(1));
    let after = log.trusted.get(split).map(|stretch| stretch.first);
    let lowest = before.or(log.facts.log().offset());

    let next_damaged = match (&fault.flaw.kind, next) {
        (FlawKind::Damage(damage), Some(_)) => damage.offset_after,
        _ => None,
    };
    let certain_end = next_damaged.or(after).or(log.ceiling);
    let is_clean = check.shutdown == Shutdown::Clean;
    let written_end = written_end(check, log).filter(|&end| is_clean || Some(end) > lowest);
    let hides_first_offset =
        fault.after.is_some_and(|batch| batch.flags.has(BatchFlags::UNKNOWN_FIRST_OFFSET));
    Bounds {
        lowest,
        highest: certain_end.or(written_end).map(|end| end.saturating_sub(1)),
        are_tight: is_dense && !hides_first_offset && (certain_end.is_some() || is_clean),
    }
}

/// The offset that the log is known to have reached, by a checkpoint or by an index that was closed.
fn written_end(check: &PartitionCheck<'_>, log: &Log<'_>) -> Option<Offset> {
    let indexes = [&log.facts.offset_index, &log.facts.time_index].into_iter().flatten();
    let closed = indexes.filter(|index| !index.is_padded() && check.shutdown != Shutdown::Unclean);
    let indexed_end =
        || Some(closed.filter_map(|index| index.highest_offset).max()?.saturating_add(1));
    check.flushed_end().or_else(indexed_end).filter(|_| log.is_live())
}

/// Reports one fault, and returns what it loses.
fn report(
    check: &mut PartitionCheck<'_>,
    index: usize,
    fault: &SegmentFlaw,
    bounds: Bounds,
) -> Option<Loss> {
    let log = &check.logs[index];
    let (file, bytes) = (log.facts.log(), fault.flaw.bytes.clone());
    // The offsets inside a KRaft snapshot are not the log's.
    let loss = loss(log, fault, bounds).filter(|_| log.facts.role != SegmentRole::KraftSnapshot);
    let mut finding = match &fault.flaw.kind {
        FlawKind::Damage(damage) => {
            let finding = faults::damage(file, damage, loss.as_ref());
            match is_crash_residue(check, log, fault, damage, bounds) {
                true => as_crash_residue(check, finding, bounds),
                false => finding,
            }
        }
        FlawKind::Padding => padding(check, log, fault, loss.as_ref()),
        FlawKind::Unreadable(unreadable) => {
            faults::unreadable_bytes(file, unreadable, loss.as_ref())
        }
        FlawKind::Undecodable(error) | FlawKind::BadHeader { error, .. } => {
            faults::undecodable(file, bytes.clone(), error, loss.as_ref())
        }
    };
    if finding.severity() > Severity::Note {
        finding = with_surroundings(log, fault, finding);
    }
    if log.facts.role == SegmentRole::KraftSnapshot {
        finding = super::kraft::as_snapshot_finding(check, file, finding);
    }
    let is_live = log.is_live();
    let finding = check.report(finding);
    if is_live && !is_own_batch(fault) {
        let lowest = bounds.lowest.unwrap_or(0);
        let highest =
            bounds.highest.filter(|_| fault.after.is_some() || check.logs[index].ceiling.is_some());
        check.holes.push((lowest..=highest.unwrap_or(Offset::MAX), finding));
    }
    if matches!(&fault.flaw.kind, FlawKind::Damage(damage) if !damage.claim.as_ref().is_some_and(|claim| claim.is_whole_damage))
    {
        check.logs[index].shifted_from.get_or_insert((bytes.start, finding));
    }
    loss
}

/// Whether the flawed batch still counts as a batch, because its offsets are sound.
fn is_own_batch(fault: &SegmentFlaw) -> bool {
    fault.after.is_some_and(|batch| batch.position == fault.flaw.bytes.start)
}

fn loss(log: &Log<'_>, fault: &SegmentFlaw, bounds: Bounds) -> Option<Loss> {
    if let Some(batch) = fault.after.filter(|_| is_own_batch(fault)) {
        let [first, last] = [batch.first_offset, batch.last_offset]
            .map(|offset| log.true_offset(batch.position, offset));
        return Some(Loss { offsets: first?..=last?, is_exact: true });
    }
    let (offsets, is_exact) = match fault.flaw.kind {
        FlawKind::Damage(ref damage) => return Loss::within(bounds, damage),
        FlawKind::BadHeader { first_offset, count, .. } => {
            let counted = first_offset.saturating_add(i64::from(count.max(1)) - 1);
            let last = bounds.highest.map_or(counted, |highest| {
                if bounds.are_tight { highest } else { highest.min(counted) }
            });
            (first_offset..=last, bounds.are_tight && bounds.highest.is_some())
        }
        _ => (bounds.lowest?..=bounds.highest?, bounds.are_tight),
    };
    (!offsets.is_empty()).then_some(Loss { offsets, is_exact })
}

/// Whether a crash explains the damage: it ends the log, and no file says that it was flushed.
fn is_crash_residue(
    check: &PartitionCheck<'_>,
    log: &Log<'_>,
    fault: &SegmentFlaw,
    damage: &DamageFacts,
    bounds: Bounds,
) -> bool {
    let is_copy = log.facts.role == SegmentRole::Alone;
    let is_unflushed_tail = fault.after.is_none()
        && (is_copy || (log.ends_the_log && check.shutdown != Shutdown::Clean))
        && (log.ceiling.is_none() || check.shutdown == Shutdown::Unclean)
        && written_end(check, log) <= bounds.lowest;
    is_unflushed_tail
        && match damage.cause {
            DamageCause::Truncated => true,
            // A file can grow before its new blocks are written, and show what they held before.
            DamageCause::Zeroed { .. } | DamageCause::ChecksumMismatch | DamageCause::Garbage => {
                !is_copy
                    && check.shutdown == Shutdown::Unclean
                    && check.checkpointed.high_watermark <= bounds.lowest
            }
            _ => false,
        }
}

fn as_crash_residue(check: &PartitionCheck<'_>, finding: Finding, bounds: Bounds) -> Finding {
    let finding = finding.at_most(Severity::Warning);
    match check.checkpointed.high_watermark {
        Some(watermark) if Some(watermark) > bounds.lowest => finding
            .with_remark(format!("a crash lost this write although it was committed (the high watermark is {watermark})"))
            .with_remedy_of(Code::HIGH_WATERMARK_BEYOND_END),
        _ if check.shutdown == Shutdown::Unclean => finding
            .with_remark("a write that a crash or a copy cut short; nothing says that it was committed")
            .with_remedy(Remedy::Recover, "Nothing needs to be done if no error is reported: recovery cuts the fragment off."),
        _ => finding
            .with_remark("normal if the file was copied from a running or killed broker, and damage otherwise")
            .with_advice("Check the whole log dir, whose checkpoints tell the two apart."),
    }
}

fn padding(
    check: &PartitionCheck<'_>,
    log: &Log<'_>,
    fault: &SegmentFlaw,
    loss: Option<&Loss>,
) -> Finding {
    let (file, bytes) = (log.facts.log(), fault.flaw.bytes.clone());
    let zeros = words::count(bytes.end - bytes.start, "zero");
    let may_be_active = match log.facts.role {
        SegmentRole::Live => log.ceiling.is_none() && check.shutdown != Shutdown::Clean,
        SegmentRole::Alone => true,
        SegmentRole::Swap | SegmentRole::KraftSnapshot => false,
    };
    if loss.is_some() {
        let cause = DamageCause::Zeroed { zeros: bytes.clone() };
        faults::damage(file, &DamageFacts::bare(bytes, cause), loss)
    } else if may_be_active {
        Finding::new(Code::PREALLOCATED, file.path(), format!("the segment ends in {zeros}"))
            .with_bytes(bytes)
    } else {
        let finding =
            Finding::new(Code::ZERO_TAIL, file.path(), format!("{zeros} follow the last batch"));
        finding.with_segment_bytes(bytes, file.size())
    }
}

fn with_surroundings(log: &Log<'_>, fault: &SegmentFlaw, finding: Finding) -> Finding {
    let (from, to, own_records) = match fault.after {
        Some(own) if is_own_batch(fault) => {
            let counted = if own.is_data() && !own.flags.has(BatchFlags::UNDECODABLE) {
                own.records
            } else {
                0
            };
            (own.first_time(), own.last_time(), counted)
        }
        after => (
            fault.before.and_then(|batch| batch.last_time()),
            after.and_then(|batch| batch.first_time()),
            0,
        ),
    };
    let records_after = log.facts.totals.records - fault.records_before - u64::from(own_records);
    finding.with_times(from, to).with_records_after(records_after)
}
