//! Leader epochs: along the log, and against `leader-epoch-checkpoint`.
//!
//! The epoch lies outside the checksum, so where batches and checkpoint disagree either can be wrong.

use std::cmp::Reverse;
use std::ops::Range;

use super::fault::{EpochMismatch, EpochObjection, LogFault, LogFaultKind};
use super::model::LogModel;
use super::survey::segment::Extent;
use crate::base::Offset;
use crate::engine::finding::{Impact, Loss};
use crate::format::EpochHistory;

/// No election history jumps this far, so such a step is a flipped bit even after a crash.
const IMPLAUSIBLE_JUMP: u32 = 1 << 16;

/// Neighbouring batches of one epoch, across segments, with their true offsets.
#[derive(Clone)]
struct OneEpoch {
    epoch: i32,
    first: Located,
    last: Located,
    batches: u64,
}

#[derive(Clone)]
struct Located {
    segment: usize,
    extent: Extent,
}

impl Located {
    fn last_offset(&self) -> Offset {
        *self.extent.offsets.end()
    }
}

pub(super) fn verify(model: &mut LogModel<'_>) {
    let history = model.facts.epoch_history();
    let live = runs(model, 0..model.live().len());
    for run in drop_falling(model, live, &history) {
        compare(model, &run, &history);
    }
    for index in model.live().len()..model.segments.len() {
        let runs = runs(model, index..index + 1);
        drop_falling(model, runs, &EpochHistory::default());
    }
}

fn runs(model: &LogModel<'_>, segments: Range<usize>) -> Vec<OneEpoch> {
    let mut runs: Vec<OneEpoch> = Vec::new();
    for index in segments {
        let segment = &model.segments[index];
        // A segment that overlaps the one before has its own fault, and repeats that one's epochs.
        if index > 0
            && segment.is_live()
            && model.segments[index - 1].next_offset() > segment.facts.base()
        {
            continue;
        }
        let locate = |Extent { bytes, offsets }: &Extent| {
            let first = segment.true_offset(bytes.start, *offsets.start())?;
            let last = segment.true_offset(bytes.start, *offsets.end())?;
            let extent = Extent { bytes: bytes.clone(), offsets: first..=last };
            Some(Located { segment: index, extent })
        };
        for run in segment.facts.epochs() {
            let (first, last) = match (locate(&run.first), locate(&run.last)) {
                (Some(first), Some(last)) => (first, last),
                (Some(only), None) | (None, Some(only)) => (only.clone(), only),
                (None, None) => continue,
            };
            match runs.last_mut() {
                Some(previous) if previous.epoch == run.epoch => {
                    previous.last = last;
                    previous.batches += run.batches;
                }
                _ => runs.push(OneEpoch { epoch: run.epoch, first, last, batches: run.batches }),
            }
        }
    }
    runs
}

/// Makes faults of the runs that make epochs fall, and returns the others.
fn drop_falling(
    model: &mut LogModel<'_>,
    runs: Vec<OneEpoch>,
    history: &EpochHistory,
) -> Vec<OneEpoch> {
    // Of two runs that conflict, the one with the greater `blame` is the likelier to be wrong.
    let blame = |run: &OneEpoch, mends_the_order: bool| {
        let is_recorded = history.epoch_at(run.last.last_offset()) == Some(run.epoch);
        (!is_recorded, mends_the_order, Reverse(run.batches))
    };
    let mut rising: Vec<OneEpoch> = Vec::new();
    let mut runs = runs.into_iter().peekable();
    'runs: while let Some(run) = runs.next() {
        while let Some(previous) = rising.last().filter(|previous| previous.epoch > run.epoch) {
            let earlier = rising.iter().nth_back(1);
            let previous_blame = blame(previous, earlier.is_none_or(|it| it.epoch <= run.epoch));
            let own_blame =
                blame(&run, runs.peek().is_none_or(|next| next.epoch >= previous.epoch));
            if own_blame >= previous_blame || run.epoch < 0 {
                add_wrong(model, &run, EpochObjection::HigherBefore(previous.epoch));
                continue 'runs;
            }
            add_wrong(model, previous, EpochObjection::LowerAfter(run.epoch));
            rising.pop();
        }
        if run.epoch < 0 {
            add_wrong(model, &run, EpochObjection::Negative);
        } else {
            rising.push(run);
        }
    }
    rising
}

/// Holds both ends of `run` against the checkpoint.
fn compare(model: &mut LogModel<'_>, run: &OneEpoch, history: &EpochHistory) {
    let objection =
        |batch: &'_ Located| history.epoch_at(batch.last_offset()).filter(|&it| it != run.epoch);
    let (batch, recorded) = match (objection(&run.first), objection(&run.last)) {
        (Some(recorded), _) => (&run.first, recorded),
        (None, Some(recorded)) => (&run.last, recorded),
        (None, None) => return,
    };
    let is_far = run.epoch.abs_diff(recorded) >= IMPLAUSIBLE_JUMP;
    let is_newer_than_the_rows = history.latest() == Some(recorded) && recorded < run.epoch;
    let may_be_unflushed = is_newer_than_the_rows && !model.durability.is_clean() && !is_far;
    let is_one_bit = (run.epoch ^ recorded).count_ones() == 1;
    if (is_one_bit || is_far) && !may_be_unflushed && stands_alone(run, batch, history) {
        let alone =
            OneEpoch { epoch: run.epoch, first: batch.clone(), last: batch.clone(), batches: 1 };
        add_wrong(model, &alone, EpochObjection::Checkpoint(recorded));
    } else {
        let (offset, stored) = (batch.last_offset(), run.epoch);
        let mismatch = EpochMismatch { offset, stored, recorded, may_be_unflushed };
        model.epoch_mismatch.get_or_insert(mismatch);
    }
}

/// Whether `batch`, at one end of `run`, is the only batch of it that the rows object to.
fn stands_alone(run: &OneEpoch, batch: &Located, history: &EpochHistory) -> bool {
    let offsets = &batch.extent.offsets;
    let is_first = *offsets == run.first.extent.offsets;
    let inside =
        if is_first { offsets.end().saturating_add(1) } else { offsets.start().saturating_sub(1) };
    run.batches == 1 || history.epoch_at(inside) == Some(run.epoch)
}

fn add_wrong(model: &mut LogModel<'_>, run: &OneEpoch, objection: EpochObjection) {
    let (first, last) = (&run.first, &run.last);
    let file = model.segments[first.segment].facts.log();
    let end = if last.segment == first.segment { last.extent.bytes.end } else { file.size() };
    let kind = LogFaultKind::WrongEpoch { stored: run.epoch, batches: run.batches, objection };
    let offsets = *first.extent.offsets.start()..=last.last_offset();
    model.add(LogFault {
        segment: Some(first.segment),
        bytes: Some(first.extent.bytes.start..end),
        loss: Some(Loss { offsets, is_exact: true }),
        ..LogFault::new(kind, Impact::Proven, file.path())
    });
}
