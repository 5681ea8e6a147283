//! Reads logs front to back on all threads, verifying and hashing each batch.

use std::marker::PhantomData;
use std::ops::ControlFlow;

use super::builder::{Builder, Seen, Sound};
use super::log::Log;
use super::{Fingerprint, NO_EPOCH, digest};
use crate::engine::run::sweep::sweep;
use crate::engine::run::{Event, FileScan, Resources, SweepStep, Sweeper, count_faults};
use crate::format::Decompressor;
use crate::io::Entry;

/// Fingerprints each set of logs, and delivers it with its label, in order.
pub(crate) fn take<Label: Send>(
    sets: impl Iterator<Item = (Label, Vec<Log>)>,
    resources: &Resources,
    mut deliver: impl FnMut(Label, Vec<(Log, Fingerprint)>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut builders: Vec<Builder> = Vec::new();
    sweep(&Hasher(PhantomData), resources, sets.flat_map(steps), |event| {
        match (event, builders.last_mut()) {
            (Event::Outcome(Mark::Log(log)), _) => builders.push(Builder::new(*log)),
            (Event::Outcome(Mark::End(label)), _) => {
                return deliver(label, builders.drain(..).map(Builder::finish).collect());
            }
            (Event::Outcome(Mark::Segment(index)), Some(builder)) => builder.enter_segment(index),
            (Event::Chunk(seen), Some(builder)) => seen.into_iter().for_each(|s| builder.add(s)),
            (Event::Failed((), error), Some(builder)) => builder.fail(&error),
            (_, None) => unreachable!("a log is announced before it is scanned"),
        }
        ControlFlow::Continue(())
    })
}

/// Keeps its place among the chunks.
enum Mark<Label> {
    Log(Box<Log>),
    Segment(usize),
    End(Label),
}

fn steps<Label: Send>((label, logs): (Label, Vec<Log>)) -> Vec<SweepStep<Hasher<Label>>> {
    let mark = |task| SweepStep::Task { task, bytes: 0 };
    let mut steps = Vec::new();
    for log in logs {
        let scans: Vec<_> = log.segments.iter().map(|file| FileScan::whole(file, ())).collect();
        steps.push(mark(Mark::Log(Box::new(log))));
        for (index, scan) in scans.into_iter().enumerate() {
            steps.extend([mark(Mark::Segment(index)), SweepStep::Scan(scan)]);
        }
    }
    steps.push(mark(Mark::End(label)));
    steps
}

struct Hasher<Label>(PhantomData<fn() -> Label>);

impl<Label: Send> Sweeper for Hasher<Label> {
    type Task = Mark<Label>;
    type Outcome = Mark<Label>;
    type Context = ();
    type Chunk = Vec<Seen>;

    const CHUNK_BYTES: u64 = 4 << 20;

    fn perform(&self, mark: Mark<Label>) -> Mark<Label> {
        mark
    }

    fn new_chunk(&self) -> Vec<Seen> {
        Vec::new()
    }

    fn faults_kept(seen: &Vec<Seen>) -> usize {
        count_faults(seen.iter().map(|seen| match seen {
            Seen::Batch(batch) => Some((batch.last, batch.epoch)),
            _ => None,
        }))
    }

    #[inline]
    fn visit(
        &self,
        (): &(),
        seen: &mut Vec<Seen>,
        entry: Entry<'_>,
        _: &mut Decompressor,
    ) -> ControlFlow<()> {
        match entry {
            Entry::Batch(batch) => seen.push(Seen::Batch(Sound {
                first: batch.head().known_first_offset(),
                last: batch.last_offset(),
                digest: digest(&batch),
                position: batch.position(),
                size: batch.as_bytes().len() as u32,
                epoch: batch.leader_epoch().unwrap_or(NO_EPOCH),
                count: batch.record_count().unwrap_or(1),
                is_wrapper: batch.base_offset().is_none(),
                is_control: batch.is_control(),
                has_horizon: batch.delete_horizon().is_some(),
            })),
            Entry::Damage(damage) => seen.push(Seen::Damage(damage.facts)),
            Entry::Unreadable(unreadable) => seen.push(Seen::Unreadable(Box::new(unreadable))),
            Entry::Padding(_) => {}
        }
        ControlFlow::Continue(())
    }
}
