//! Verdicts on `.index` and `.timeindex` files.
//!
//! Entries are judged only by what lookups need, since each release and role writes its own style.

use super::partition::PartitionCheck;
use crate::base::NO_TIMESTAMP;
use crate::engine::finding::{Code, Finding, Impact, faults, words};
use crate::engine::log::{
    FaultId, IndexFacts, IndexMismatch, IndexMismatchKind, SegmentFacts, SegmentModel,
    is_orphan_index,
};
use crate::format::{FileKind, FileState};
use crate::io::KafkaFile;

struct Codes {
    corrupt: Code,
    mismatch: Code,
    padded: Code,
}

fn codes(index: &IndexFacts) -> Codes {
    match index.file.kind() {
        FileKind::TimeIndex => Codes {
            corrupt: Code::TIMEINDEX_CORRUPT,
            mismatch: Code::TIMEINDEX_MISMATCH,
            padded: Code::TIMEINDEX_PADDED,
        },
        _ => Codes {
            corrupt: Code::INDEX_CORRUPT,
            mismatch: Code::INDEX_MISMATCH,
            padded: Code::INDEX_PADDED,
        },
    }
}

pub(super) fn check(check: &mut PartitionCheck<'_>) {
    let facts = check.facts;
    for (number, segment) in facts.segments.iter().enumerate() {
        if check.model.segments[number].overflows() {
            continue;
        }
        for index in [&segment.offset_index, &segment.time_index].into_iter().flatten() {
            let mismatches = unexplained(check, number, index);
            check.report(verdict(check, &check.model.segments[number], index, &mismatches));
        }
    }
    missing(check);
    for index in &facts.lone_indexes {
        let finding = malformed(index)
            .map(|finding| if index.is_padded() { as_stale(&finding) } else { finding });
        check.report(index.failure.as_ref().map(faults::unreadable).or(finding));
    }
    let lone = facts.lone_indexes.iter().map(|index| &index.file);
    let aborts = facts.lone_transaction_indexes.iter().map(|index| &index.file);
    without_log(check, lone.chain(aborts).collect());
}

/// Folds the mismatches that follow from a fault of the log into its finding, and returns the rest.
fn unexplained<'a>(
    check: &mut PartitionCheck<'_>,
    number: usize,
    index: &'a IndexFacts,
) -> Vec<&'a IndexMismatch> {
    let mut rest = Vec::new();
    for mismatch in &index.mismatches {
        match cause_in_log(check, &check.model.segments[number], index, mismatch) {
            Some(fault) => check.relate_to_fault(fault, index.file.path()),
            None => rest.push(mismatch),
        }
    }
    rest
}

fn cause_in_log(
    check: &PartitionCheck<'_>,
    log: &SegmentModel<'_>,
    index: &IndexFacts,
    mismatch: &IndexMismatch,
) -> Option<FaultId> {
    let is_by_position = index.file.kind() == FileKind::OffsetIndex;
    let shifted = log.shifted_from.filter(|&(from, _)| is_by_position && mismatch.seen_to >= from);
    let in_hole =
        check.model.hole_at(mismatch.first_offset).and(check.model.hole_at(mismatch.last_offset));
    log.misnumbered_around(mismatch.seen_from, mismatch.seen_to)
        .or(shifted.map(|(_, finding)| finding))
        .or(in_hole)
}

fn verdict(
    check: &PartitionCheck<'_>,
    log: &SegmentModel<'_>,
    index: &IndexFacts,
    mismatches: &[&IndexMismatch],
) -> Option<Finding> {
    if let Some(error) = &index.failure {
        return Some(faults::unreadable(error));
    }
    let path = index.file.path();
    let is_last = log.ceiling.is_none();
    // Kafka 4.4 leaves the metadata log's last indexes untrimmed even at a clean stop.
    let may_be_untrimmed =
        check.is_recovered(log) || (is_last && !check.model.durability.is_clean());
    let fault = malformed(index).or_else(|| contradicted(index, mismatches));
    let finding = match fault {
        Some(fault) if index.is_padded() && may_be_untrimmed && is_last => as_stale(&fault),
        Some(fault) => fault,
        None if index.is_padded() => {
            let entries = format!("{} followed by zeros", words::count(index.entries, "entry"));
            if may_be_untrimmed {
                return Some(Finding::new(
                    Code::PREALLOCATED,
                    path,
                    format!("the index has {entries}"),
                ));
            }
            Finding::new(codes(index).padded, path, format!("a finished index has {entries}"))
                .with_bytes(index.entries * index.entry_bytes..index.file.size())
                .at_most(if is_last { Impact::Tolerable } else { Impact::Proven })
        }
        None if is_last || index.file.kind() != FileKind::TimeIndex => return None,
        None => closing_entry(log, index)?,
    };
    Some(check.unless_rebuilt(log, finding))
}

fn malformed(index: &IndexFacts) -> Option<Finding> {
    let finding = |message: String| Finding::new(codes(index).corrupt, index.file.path(), message);
    if let Some(entry) = index.first_disorder {
        let detail = if entry == 0 {
            "it lies below the segment's start"
        } else {
            "it does not rise above the one before"
        };
        let message = format!("entry {} of {} is out of order", entry + 1, index.entries);
        return Some(
            finding(message).with_detail(detail).with_bytes(index.bytes_of(&(entry..entry + 1))),
        );
    }
    let size = index.file.size();
    (index.failure.is_none() && index.has_partial_entry()).then(|| {
        finding("the index ends inside an entry".into())
            .with_bytes(size - size % index.entry_bytes..size)
    })
}

fn contradicted(index: &IndexFacts, mismatches: &[&IndexMismatch]) -> Option<Finding> {
    let first = mismatches.first()?;
    let (offset, value) = (first.first_offset, first.first_value);
    let entry = match index.file.kind() {
        FileKind::TimeIndex => format!("time {value} at offset {offset}"),
        _ => format!("offset {offset} at byte {value}"),
    };
    let fault = match first.kind {
        IndexMismatchKind::InsideBatch => {
            format!("that is inside the batch at byte {}", first.seen_from)
        }
        IndexMismatchKind::SkipsOffset => {
            "the offset lies before that byte, so a fetch would skip it".into()
        }
        IndexMismatchKind::WrongTime => format!(
            "the batch at byte {} is the first to reach that time, and differs",
            first.seen_from
        ),
        IndexMismatchKind::BeyondLog | IndexMismatchKind::OutOfRange => {
            "the segment ends before that".into()
        }
    };
    let wrong: u64 =
        mismatches.iter().map(|mismatch| mismatch.entries.end - mismatch.entries.start).sum();
    let verb = if wrong == 1 { "contradicts" } else { "contradict" };
    let message =
        format!("{wrong} of {} {verb} the log", words::count(index.entries, "index entry"));
    let finding = Finding::new(codes(index).mismatch, index.file.path(), message)
        .with_detail(format!("entry {} says {entry}; {fault}", first.entries.start + 1));
    Some(finding.with_bytes(index.bytes_of(&(first.entries.start..first.entries.start + 1))))
}

/// Checks that a closed segment's time index ends with its largest timestamp, which retention reads there.
fn closing_entry(log: &SegmentModel<'_>, index: &IndexFacts) -> Option<Finding> {
    let (path, largest) = (index.file.path(), log.facts.totals.max_timestamp);
    if index.entries == 0 {
        return (largest > NO_TIMESTAMP)
            .then(|| Finding::new(Code::TIMEINDEX_EMPTY, path, "the time index is empty"));
    }
    let holds_foreign_batches = log.misnumbered.iter().any(|wrong| wrong.correction.is_none());
    if holds_foreign_batches {
        return None;
    }
    let last = index.stale_maximum?;
    let message = "the time index makes the segment look older than it is";
    let detail = format!("its last time is {last}, and the segment's largest is {largest}");
    Some(Finding::new(Code::TIMEINDEX_MISMATCH, path, message).with_detail(detail))
}

fn as_stale(fault: &Finding) -> Finding {
    let message = format!("in an untrimmed index, {}", fault.message());
    Finding::new(Code::INDEX_STALE_ENTRIES, fault.path(), message)
}

/// Reports missing indexes, in one finding for each kind, since they are usually deleted all at once.
fn missing<'a>(check: &mut PartitionCheck<'a>) {
    let with_data = || {
        check.facts.segments.iter().filter(|segment| segment.is_known() && segment.log().size() > 0)
    };
    let without_index = with_data().filter(|facts| {
        facts.segment.offset_index.is_none() && !check.awaits(facts, FileKind::OffsetIndex)
    });
    // A missing `.index` has the broker rebuild both, and v0 messages have no time to index.
    let without_time_index = with_data().filter(|facts| {
        facts.segment.offset_index.is_some()
            && facts.segment.time_index.is_none()
            && !check.awaits(facts, FileKind::TimeIndex)
            && facts.totals.max_timestamp > NO_TIMESTAMP
    });
    let path = |facts: &'a SegmentFacts| facts.log().path();
    let groups: [(_, _, Vec<_>); 2] = [
        (Code::INDEX_MISSING, "index", without_index.map(path).collect()),
        (Code::TIMEINDEX_MISSING, "timeindex", without_time_index.map(path).collect()),
    ];
    for (code, extension, logs) in groups {
        let Some(first) = logs.first() else { continue };
        let message = match logs.len() {
            1 => format!("the segment has no .{extension}"),
            count => format!("{count} segments have no .{extension}"),
        };
        let finding = Finding::new(code, &first.with_extension(extension), message)
            .with_related(logs.iter().copied());
        let cap = if check.is_partition_directory() { Impact::Tolerable } else { Impact::Harmless };
        check.report(finding.at_most(cap));
    }
}

fn without_log(check: &mut PartitionCheck<'_>, mut lone: Vec<&KafkaFile>) {
    let scope = &check.facts.partition.scope;
    lone.sort_by_key(|file| file.offset());
    for files in lone.chunk_by(|a, b| a.offset() == b.offset()) {
        let is_expected = scope.is_everything() && check.is_partition_directory();
        if !is_expected {
            for file in files {
                let message = "no .log is beside it, so only its order and size were checked";
                check.report(Finding::new(Code::INDEX_UNVERIFIED, file.path(), message));
            }
            continue;
        }
        let file = files[0];
        let is_reported = file.offset().and_then(|base| check.model.hole_at(base)).is_some();
        if file.state() == FileState::Live
            && is_orphan_index(file, &check.facts.listing)
            && !is_reported
        {
            let finding = Finding::new(Code::INDEX_ORPHAN, file.path(), "the index has no .log");
            let finding = finding.with_detail("only its order and size were checked");
            check.report(finding.with_related(files.iter().map(|file| file.path())));
        }
    }
}
