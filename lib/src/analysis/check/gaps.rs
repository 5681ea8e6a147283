//! Offsets that no batch holds. Compaction leaves such gaps too, so a loss needs another file's word.

use std::path::Path;

use super::partition::{Log, PartitionCheck};
use crate::base::{Offset, OffsetSet, Offsets, Position};
use crate::engine::finding::{Code, Finding, Loss, Severity, faults, words};
use crate::engine::log::{BatchFlags, IndexMismatchKind, SegmentRole, Shutdown};
use crate::format::{FileKind, FileState};
use crate::io::KafkaFile;

struct Gap {
    /// Which live segment it lies in or after.
    log: usize,
    /// Where in that segment. `None` is after its last batch.
    position: Option<Position>,
    offsets: Offsets,
}

/// A file that knows of offsets in a gap.
struct Witness<'a> {
    path: &'a Path,
    says: String,
    /// Whether compaction cannot be the reason.
    proves: bool,
    /// Whether it tells of a segment of their own.
    names_a_segment: bool,
}

pub(super) fn check(check: &mut PartitionCheck<'_>) {
    let shows_compaction = check.shows_compaction();
    let holes = check.holes.iter().map(|(hole, _)| hole.clone());
    let mut accounted_for: OffsetSet = holes.chain(being_replaced(check)).collect();
    let mut harmless = 0;
    for index in 0..check.live_logs().len() {
        let log = &check.logs[index];
        harmless += log.trusted.iter().map(|stretch| stretch.inner_gaps).sum::<u64>();
        for gap in gaps_in(check, index) {
            if accounted_for.overlaps(&gap.offsets) {
                continue;
            }
            match examine(check, &gap, shows_compaction) {
                true => accounted_for.insert(gap.offsets),
                false => harmless += 1,
            }
        }
    }
    if harmless > 0 {
        let why = if shows_compaction {
            "as compaction leaves them"
        } else {
            "which no other file speaks of"
        };
        let message = format!("the offsets have {}, {why}", words::count(harmless, "gap"));
        check.report(Finding::new(Code::OFFSET_GAP, check.facts.partition.path(), message));
    }
    no_segment_at_all(check);
    short_swaps(check, shows_compaction || check.config.compacts == Some(true));
}

fn gaps_in(check: &PartitionCheck<'_>, index: usize) -> Vec<Gap> {
    let log = &check.logs[index];
    let mut gaps = Vec::new();
    let mut next = log.facts.base();
    let mut add = |position, offsets: Offsets| {
        if log.facts.is_known() && !offsets.is_empty() {
            gaps.push(Gap { log: index, position, offsets });
        }
    };
    for stretch in &log.trusted {
        add(Some(stretch.bytes.start), next..=stretch.first.saturating_sub(1));
        next = stretch.last.saturating_add(1);
    }
    if let Some(end) = log.ceiling.or_else(|| former_end(check, log)) {
        add(None, next..=end.saturating_sub(1));
    }
    gaps
}

/// How far other files say that the last segment, or segments after it, once reached.
fn former_end(check: &PartitionCheck<'_>, log: &Log<'_>) -> Option<Offset> {
    let own_indexes = [&log.facts.offset_index, &log.facts.time_index].into_iter().flatten();
    let beyond = own_indexes
        .filter(|index| !index.is_padded() && check.shutdown != Shutdown::Unclean)
        .flat_map(|index| {
            index
                .mismatches
                .iter()
                .filter(|mismatch| mismatch.kind == IndexMismatchKind::BeyondLog)
                .map(|mismatch| mismatch.last_offset)
        });
    let orphans = check.facts.lone_indexes.iter().filter(|index| is_orphan(check, &index.file));
    let indexed = beyond.chain(orphans.filter_map(|index| index.highest_offset)).max();
    let indexed_end = indexed.map(|offset| offset.saturating_add(1));
    match check.shutdown {
        Shutdown::Clean => check.flushed_end().or(indexed_end),
        _ => check.flushed_end().max(indexed_end),
    }
}

/// The offsets that `.swap` files hold. The cleaner has renamed the old files, and not yet these.
fn being_replaced(check: &PartitionCheck<'_>) -> Vec<Offsets> {
    let files = check.facts.listing.files.iter();
    let swaps =
        files.filter(|file| file.kind() == FileKind::Log && file.state() == FileState::Swap);
    let scanned = check.logs.iter().filter(|log| log.facts.role == SegmentRole::Swap);
    let by_name = swaps.filter_map(KafkaFile::offset).map(|base| base..=base);
    by_name.chain(scanned.map(|swap| swap.facts.base()..=swap.next_offset())).collect()
}

/// Reports the gap if some file speaks of it, and says whether one did.
fn examine(check: &mut PartitionCheck<'_>, gap: &Gap, shows_compaction: bool) -> bool {
    let mut witnesses = own_indexes(check, gap);
    witnesses.extend(other_files(check, gap));
    if !shows_compaction {
        witnesses.extend(signs_without_compaction(check, gap));
        witnesses.extend(topic_config(check, gap));
    }
    let Some(strongest) = witnesses.iter().find(|witness| witness.proves).or(witnesses.first())
    else {
        return false;
    };
    let log = &check.logs[gap.log];
    let file = log.facts.log();
    let was_cut = witnesses.iter().any(|witness| {
        witness.path.file_stem() == file.path().file_stem() && witness.path != file.path()
    });
    let (code, path) = match gap.position {
        Some(_) => (Code::OFFSETS_MISSING, file.path()),
        None if !was_cut && witnesses.iter().any(|witness| witness.names_a_segment) => {
            (Code::SEGMENT_MISSING, check.facts.partition.path())
        }
        None => (Code::SEGMENT_TRUNCATED, file.path()),
    };
    let has_exact_end =
        gap.position.is_some() || log.ceiling.is_some() || check.shutdown == Shutdown::Clean;
    let loss = Loss { offsets: gap.offsets.clone(), is_exact: has_exact_end && !shows_compaction };
    let state = if strongest.proves { "missing" } else { "probably missing" };
    let mut finding =
        faults::with_loss(Finding::new(code, path, loss.sentence(state)), Some(&loss))
            .with_detail(strongest.says.clone())
            .with_related(witnesses.iter().map(|witness| witness.path))
            .at_most(if strongest.proves { Severity::Error } else { Severity::Warning });
    if gap.position.is_none() {
        let next =
            check.live_logs().get(gap.log + 1).and_then(|next| next.facts.totals.first_batch);
        finding = finding.with_times(
            log.facts.totals.last_batch.and_then(|batch| batch.last_time()),
            next.and_then(|batch| batch.first_time()),
        );
    }
    if code != Code::SEGMENT_MISSING {
        let position = gap.position.unwrap_or(file.size());
        finding = finding.with_bytes(position..position);
    }
    let finding = check.report(finding);
    check.holes.push((gap.offsets.clone(), finding));
    if let Some(position) = gap.position {
        check.logs[gap.log].shifted_from.get_or_insert((position, finding));
    }
    true
}

/// The cleaner writes new indexes, so a segment's own never tell of what it removed.
fn own_indexes<'a>(check: &PartitionCheck<'a>, gap: &Gap) -> Vec<Witness<'a>> {
    let log = &check.logs[gap.log];
    let facts = log.facts;
    let is_unreliable =
        log.overflows() || (log.ceiling.is_none() && check.shutdown == Shutdown::Unclean);
    let indexes = [&facts.offset_index, &facts.time_index]
        .into_iter()
        .flatten()
        .filter(|index| !index.is_padded());
    let indexed = indexes.filter_map(|index| {
        // Batches that were cut out of the middle also shift every later position.
        let is_shifted = |position| {
            facts
                .offset_index
                .iter()
                .flat_map(|index| index.mismatches.first())
                .any(|first| first.seen_from >= position)
        };
        let mismatch = index.mismatches.iter().find(|mismatch| {
            let is_consistent =
                gap.position.map_or(mismatch.kind == IndexMismatchKind::BeyondLog, is_shifted);
            is_consistent && gap.offsets.contains(&mismatch.first_offset)
        })?;
        Some((&index.file, mismatch.first_offset))
    });
    let aborted = facts
        .aborts
        .index
        .iter()
        .filter(|_| gap.position.is_none() && !check.shows_compaction())
        .filter_map(|index| {
            let entry =
                index.get()?.iter().find(|entry| gap.offsets.contains(&entry.last_offset))?;
            Some((&index.file, entry.last_offset))
        });
    let witnesses =
        indexed.chain(aborted).filter(|_| !is_unreliable).map(|(file, offset)| Witness {
            path: file.path(),
            says: format!("{} has an entry for offset {offset}", words::file_name(file.path())),
            proves: true,
            names_a_segment: false,
        });
    witnesses.collect()
}

fn other_files<'a>(check: &PartitionCheck<'a>, gap: &Gap) -> Vec<Witness<'a>> {
    let files = check.facts.listing.files.iter().filter(|_| gap.position.is_none());
    let orphans = files.filter(|file| {
        is_orphan(check, file) && file.offset().is_some_and(|base| gap.offsets.contains(&base))
    });
    let mut witnesses: Vec<_> = orphans
        .map(|file| Witness {
            path: file.path(),
            says: format!("{} has no .log", words::file_name(file.path())),
            proves: true,
            names_a_segment: true,
        })
        .collect();
    let log = &check.logs[gap.log];
    let mut add_proof = |says| {
        witnesses.push(Witness {
            path: log.facts.log().path(),
            says,
            proves: true,
            names_a_segment: gap.position.is_none() && log.ceiling.is_some(),
        });
    };
    let is_end_of_log = gap.position.is_none() && log.ceiling.is_none();
    match check.flushed_end().filter(|end| is_end_of_log && end > gap.offsets.start()) {
        Some(end) => add_proof(format!("the broker had flushed the log up to offset {}", end - 1)),
        None if check.is_metadata_log() => add_proof("the metadata log is never compacted".into()),
        None => {}
    }
    witnesses
}

/// What would mean nothing in a partition that the cleaner works on.
fn signs_without_compaction<'a>(check: &PartitionCheck<'a>, gap: &Gap) -> Vec<Witness<'a>> {
    let segments = &check.facts.segments;
    let has_keyless_data =
        segments[..=gap.log].iter().any(|segment| segment.totals.flags.has(BatchFlags::KEYLESS));
    let mut witnesses = Vec::new();
    for snapshot in segments[gap.log..].iter().take(2).flat_map(|segment| &segment.snapshots) {
        let (path, name) = (snapshot.file().path(), words::file_name(snapshot.file().path()));
        if let Some(offset) = snapshot.absent.iter().find(|offset| gap.offsets.contains(offset)) {
            let says = format!(
                "{name} remembers a batch at offset {offset}, and nothing shows compaction"
            );
            witnesses.push(Witness {
                path,
                says,
                proves: check.root.knows_the_cleaner(),
                names_a_segment: false,
            });
        }
        if gap.position.is_none() && snapshot.file().offset() == Some(*gap.offsets.start()) {
            let says =
                format!("{name} was taken where a segment began, and nothing shows compaction");
            witnesses.push(Witness { path, says, proves: has_keyless_data, names_a_segment: true });
        }
    }
    // A head gap in the first segment has no earlier data that the cleaner would have met.
    if has_keyless_data && gap.position != Some(0) {
        let says =
            "the log holds records without a key, which the cleaner would have dropped".into();
        let path = segments[gap.log].log().path();
        witnesses.push(Witness {
            path,
            says,
            proves: false,
            names_a_segment: gap.position.is_none() && check.logs[gap.log].ceiling.is_some(),
        });
    }
    witnesses
}

/// The metadata holds neither a topic's earlier settings nor the broker's defaults, so it proves nothing.
fn topic_config<'a>(check: &PartitionCheck<'a>, gap: &Gap) -> Option<Witness<'a>> {
    let log = &check.logs[gap.log];
    let is_deleted = check.checkpointed.log_start > Some(*gap.offsets.end());
    // A follower names its first segment after an offset that its leader may no longer have.
    let is_inside = (gap.log, gap.position) != (0, Some(0)) && !is_deleted;
    (check.config.is_known && check.config.compacts != Some(true) && is_inside).then(|| Witness {
        path: log.facts.log().path(),
        says: "the topic is not set to be compacted, and nothing shows that it ever was".into(),
        proves: false,
        names_a_segment: gap.position.is_none() && log.ceiling.is_some(),
    })
}

/// Whether `file` is a live index whose `.log` is neither there nor on its way in or out.
pub(super) fn is_orphan(check: &PartitionCheck<'_>, file: &KafkaFile) -> bool {
    let files = &check.facts.listing.files;
    let same_offset = &files[files.partition_point(|other| other.offset() < file.offset())..];
    let mut siblings = same_offset.iter().take_while(|other| other.offset() == file.offset());
    [FileKind::OffsetIndex, FileKind::TimeIndex, FileKind::TransactionIndex]
        .iter()
        .any(|&kind| file.is_live(kind))
        && !siblings.any(|sibling| sibling.kind() == FileKind::Log)
}

/// A broker keeps at least an empty segment in every partition that it has loaded.
fn no_segment_at_all(check: &mut PartitionCheck<'_>) {
    let files = &check.facts.listing.files;
    let has_any_log =
        files.iter().any(|file| file.kind() == FileKind::Log && file.state() != FileState::Copy);
    // The metadata log has no recovery point, and is flushed before any snapshot of its producers.
    let snapshot = check.facts.listing.live(FileKind::ProducerSnapshot).next_back();
    let snapshot = snapshot.and_then(KafkaFile::offset).filter(|_| check.is_metadata_log());
    let Some(end) = check.checkpointed.recovery_point.or(snapshot).filter(|_| !has_any_log) else {
        return;
    };
    let orphans = || files.iter().filter(|file| is_orphan(check, file));
    let first =
        orphans().next().and_then(KafkaFile::offset).or(check.checkpointed.log_start).unwrap_or(0);
    if first < end {
        let loss = Loss { offsets: first..=end - 1, is_exact: false };
        let finding = Finding::new(
            Code::SEGMENT_MISSING,
            check.facts.partition.path(),
            loss.sentence("missing"),
        )
        .with_detail(format!(
            "there is no .log, and the broker had flushed up to offset {}",
            end - 1
        ))
        .with_related(orphans().map(KafkaFile::path));
        let finding = check.report(faults::with_loss(finding, Some(&loss)));
        check.holes.push((first..=Offset::MAX, finding));
    }
}

/// A replacement that is just the first part of its segment, where nothing is compacted.
fn short_swaps(check: &mut PartitionCheck<'_>, shows_compaction: bool) {
    let swaps =
        check.logs.iter().filter(|log| log.facts.role == SegmentRole::Swap && !shows_compaction);
    let findings: Vec<_> = swaps
        .filter_map(|swap| {
            let [only] = swap.trusted.as_slice() else { return None };
            let replaced =
                check.live_logs().iter().find(|log| log.facts.base() == swap.facts.base())?;
            let doomed = swap.next_offset()..=replaced.next_offset() - 1;
            let is_prefix = only.first == swap.facts.base()
                && !swap.facts.totals.flags.has(BatchFlags::CLEANED);
            // A segment that is being split has further .swap files for the rest.
            let has_sequel = check.logs.iter().any(|log| {
                log.facts.role == SegmentRole::Swap && doomed.contains(&log.facts.base())
            });
            (is_prefix && !has_sequel && !doomed.is_empty()).then(|| {
                let message =
                    format!("the next start would delete intact {}", words::offsets(&doomed));
                let path = replaced.facts.log().path();
                Finding::new(Code::SWAP_LOSES_DATA, swap.facts.log().path(), message)
                    .with_detail(format!(
                        "it holds only the first part of {}",
                        words::file_name(path)
                    ))
                    .with_related([path])
            })
        })
        .collect();
    for finding in findings {
        check.report(finding);
    }
}
