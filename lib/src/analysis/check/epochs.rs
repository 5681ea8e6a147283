//! Leader epochs: along the log, and against `leader-epoch-checkpoint`.
//!
//! The epoch lies outside the checksum, so where batches and checkpoint disagree either can be wrong.

use super::files::unusable;
use super::partition::PartitionCheck;
use crate::base::{Offset, Offsets};
use crate::engine::cluster::Context;
use crate::engine::finding::{Code, Finding, Severity, words};
use crate::engine::log::{Extent, Shutdown};
use crate::format::EpochEntry;

/// No election history jumps this far, so such a step is a flipped bit even after a crash.
const IMPLAUSIBLE_JUMP: i32 = 1 << 16;

/// Neighbouring batches of one epoch, across segments, with their true offsets.
#[derive(Clone)]
struct Run {
    epoch: i32,
    first: Located,
    last: Located,
    batches: u64,
}

#[derive(Clone)]
struct Located {
    log: usize,
    extent: Extent,
}

/// The rows of a checkpoint that is in order.
#[derive(Clone, Copy)]
struct History<'a>(&'a [EpochEntry]);

impl History<'_> {
    /// Retention moves the first row up to the log start, so earlier offsets have no epoch.
    fn epoch_at(self, offset: Offset) -> Option<i32> {
        let after = self.0.partition_point(|row| row.start_offset <= offset);
        Some(self.0[after.checked_sub(1)?].epoch)
    }

    /// The other epoch that the rows give to `batch`, if they do.
    fn objection(self, batch: &Located, epoch: i32) -> Option<i32> {
        self.epoch_at(*batch.extent.offsets.end()).filter(|&expected| expected != epoch)
    }

    fn supports(self, run: &Run) -> bool {
        self.epoch_at(*run.last.extent.offsets.end()) == Some(run.epoch)
    }
}

pub(super) fn check(check: &mut PartitionCheck<'_>, context: Option<&Context<'_>>) {
    let history = read_checkpoint(check);
    let is_tiered = context.is_some_and(|context| check_remote(check, context));
    let live = runs(check, 0..check.live_logs().len());
    if check.facts.epoch_checkpoint.is_none()
        && !is_tiered
        && !live.is_empty()
        && check.is_partition_directory()
    {
        let path = check.facts.partition.path().join(crate::format::file_name::EPOCH_CHECKPOINT);
        let finding = Finding::new(
            Code::EPOCH_CHECKPOINT_MISSING,
            &path,
            "the batches carry leader epochs, and no file lists them",
        );
        check.report(finding.at_most(if check.shutdown == Shutdown::Clean {
            Severity::Warning
        } else {
            Severity::Note
        }));
    }
    let rising = drop_falling(check, live, history);
    compare(check, &rising, history);
    for index in check.live_logs().len()..check.logs.len() {
        let runs = runs(check, index..index + 1);
        drop_falling(check, runs, History(&[]));
    }
}

/// Holds the checkpoint against the offsets in remote storage, and says whether there are any.
fn check_remote(check: &mut PartitionCheck<'_>, context: &Context<'_>) -> bool {
    let facts = check.facts;
    let remote = facts.segments.first().and_then(|first| {
        context.remote_offsets(facts.partition, check.checkpointed.log_start, first.base())
    });
    let Some(remote) = remote.filter(|_| facts.partition.scope.is_everything()) else {
        return false;
    };
    let message = format!("{} in remote storage, and not checked", words::offsets_are(&remote));
    let note = Finding::new(Code::OFFSETS_REMOTE, facts.partition.path(), message);
    check.report(note.with_offsets(remote.clone(), true));
    if let Some(finding) = context.remote_epochs_missing(check.root, facts, &remote) {
        check.report(finding);
    } else if let Some(file) = facts.epoch_checkpoint.as_ref().filter(|file| file.get().is_none())
        && let Some(malformed) = check.alarm_at(file.file.path(), None)
    {
        let remote = words::offsets(&remote);
        malformed
            .add_remark(format!("without this file, a leader would delete the remote {remote}"));
    }
    true
}

fn read_checkpoint<'a>(check: &mut PartitionCheck<'a>) -> History<'a> {
    let Some(checkpoint) = &check.facts.epoch_checkpoint else { return History(&[]) };
    let rows = match &checkpoint.content {
        Ok(content) => content.entries(),
        Err(why) => {
            check.report(unusable(Code::EPOCH_CHECKPOINT_MALFORMED, &checkpoint.file, why));
            return History(&[]);
        }
    };
    // Releases before 2.1 kept the rows of epochs that wrote nothing, so starts can repeat.
    match rows.windows(2).position(|pair| {
        pair[0].epoch >= pair[1].epoch || pair[0].start_offset > pair[1].start_offset
    }) {
        Some(index) => {
            let message = format!(
                "the row for epoch {} does not rise above the one before",
                rows[index + 1].epoch
            );
            check.report(Finding::new(
                Code::EPOCH_CHECKPOINT_MISMATCH,
                checkpoint.file.path(),
                message,
            ));
            History(&[])
        }
        None => History(rows),
    }
}

fn runs(check: &PartitionCheck<'_>, logs: std::ops::Range<usize>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for index in logs {
        let log = &check.logs[index];
        let locate = |extent: &Extent| {
            let [first, last] = [extent.offsets.start(), extent.offsets.end()]
                .map(|&offset| log.true_offset(extent.bytes.start, offset));
            Some(Located {
                log: index,
                extent: Extent { bytes: extent.bytes.clone(), offsets: first?..=last? },
            })
        };
        // A segment that overlaps the one before has its own finding, and repeats that one's epochs.
        let overlaps =
            index > 0 && log.is_live() && check.logs[index - 1].next_offset() > log.facts.base();
        for run in log.facts.epochs.iter().filter(|_| !overlaps) {
            let (first, last) = (locate(&run.first), locate(&run.last));
            let Some((first, last)) = first.clone().or(last.clone()).zip(last.or(first)) else {
                continue;
            };
            match runs.last_mut() {
                Some(previous) if previous.epoch == run.epoch => {
                    previous.last = last;
                    previous.batches += run.batches;
                }
                _ => runs.push(Run { epoch: run.epoch, first, last, batches: run.batches }),
            }
        }
    }
    runs
}

/// Reports the runs that make epochs fall, and returns the others.
fn drop_falling(check: &mut PartitionCheck<'_>, runs: Vec<Run>, history: History<'_>) -> Vec<Run> {
    let mut rising: Vec<Run> = Vec::new();
    let mut runs = runs.into_iter().peekable();
    'runs: while let Some(run) = runs.next() {
        while let Some(previous) = rising.last().filter(|previous| previous.epoch > run.epoch) {
            let earlier = rising.iter().nth_back(1).map(|earlier| earlier.epoch);
            let blame = |suspect: &Run, mends_order: bool| {
                (!history.supports(suspect), mends_order, std::cmp::Reverse(suspect.batches))
            };
            let previous_blame = blame(previous, run.epoch >= 0 && earlier <= Some(run.epoch));
            let own_blame =
                blame(&run, runs.peek().is_none_or(|next| next.epoch >= previous.epoch));
            if own_blame >= previous_blame || run.epoch < 0 {
                report_wrong(check, &run, format!("it follows epoch {}", previous.epoch));
                continue 'runs;
            }
            report_wrong(check, previous, format!("epoch {} follows it", run.epoch));
            rising.pop();
        }
        match run.epoch {
            ..0 => report_wrong(check, &run, "no leader has such an epoch".into()),
            _ => rising.push(run),
        }
    }
    rising
}

fn compare(check: &mut PartitionCheck<'_>, runs: &[Run], history: History<'_>) {
    let is_clean = check.shutdown == Shutdown::Clean;
    let mut disagreement = None;
    for run in runs {
        let ends = [&run.first, &run.last];
        let Some((batch, expected)) =
            ends.into_iter().find_map(|batch| Some((batch, history.objection(batch, run.epoch)?)))
        else {
            continue;
        };
        let is_newer_than_rows =
            history.0.last().is_some_and(|row| row.epoch < run.epoch && row.epoch == expected);
        let may_be_unflushed =
            is_newer_than_rows && !is_clean && run.epoch - expected < IMPLAUSIBLE_JUMP;
        let is_one_bit = (run.epoch ^ expected).count_ones() == 1;
        if (is_one_bit || run.epoch.abs_diff(expected) >= IMPLAUSIBLE_JUMP as u32)
            && !may_be_unflushed
            && stands_alone(run, batch, history)
        {
            let alone =
                Run { first: batch.clone(), last: batch.clone(), batches: 1, ..run.clone() };
            report_wrong(check, &alone, format!("leader-epoch-checkpoint says {expected}"));
        } else {
            disagreement.get_or_insert((batch, run.epoch, expected, may_be_unflushed));
        }
    }
    let (Some((batch, epoch, expected, may_be_unflushed)), Some(checkpoint)) =
        (disagreement, &check.facts.epoch_checkpoint)
    else {
        return;
    };
    let offset = batch.extent.offsets.end();
    let message =
        format!("it puts offset {offset} in epoch {expected}, and the batch there says {epoch}");
    let finding = Finding::new(Code::EPOCH_CHECKPOINT_MISMATCH, checkpoint.file.path(), message);
    check.report(finding.at_most(if may_be_unflushed {
        Severity::Note
    } else {
        Severity::Warning
    }));
}

/// Whether `batch`, at one end of `run`, is the only batch of it that the rows object to.
fn stands_alone(run: &Run, batch: &Located, history: History<'_>) -> bool {
    let offsets = &batch.extent.offsets;
    let is_first = batch.extent.offsets == run.first.extent.offsets;
    let inside =
        if is_first { offsets.end().saturating_add(1) } else { offsets.start().saturating_sub(1) };
    run.batches == 1 || history.epoch_at(inside) == Some(run.epoch)
}

fn report_wrong(check: &mut PartitionCheck<'_>, run: &Run, evidence: String) {
    let file = check.logs[run.first.log].facts.log();
    let end = if run.last.log == run.first.log { run.last.extent.bytes.end } else { file.size() };
    let offsets: Offsets = *run.first.extent.offsets.start()..=*run.last.extent.offsets.end();
    let message = format!("{} stored with the wrong leader epoch", words::offsets_are(&offsets));
    let finding = Finding::new(Code::BATCH_EPOCH_WRONG, file.path(), message)
        .with_detail(format!(
            "epoch {} in {}, but {evidence}",
            run.epoch,
            words::count(run.batches, "batch")
        ))
        .with_segment_bytes(run.first.extent.bytes.start..end, file.size());
    check.report(finding.with_offsets(offsets, true));
}
