//! Reads logs front to back on all threads, verifying and hashing each batch.

use std::ops::ControlFlow;

use super::Fingerprint;
use super::builder::FingerprintBuilder;
use super::hashed::HashedChunk;
use super::log::DigestedLog;
use crate::base::DecodeError;
use crate::engine::log::{BatchReader, ConfigOf, LogRead, PassEvent, PassStep, read_logs};
use crate::engine::run::Resources;
use crate::format::{Batch, Decompressor};
use crate::io::SoundBatches;

/// Fingerprints each set of logs, and delivers it with its label, in order.
pub(crate) fn take_fingerprints<Label: Send>(
    sets: impl Iterator<Item = (Label, Vec<DigestedLog>)>,
    config_of: ConfigOf<'_>,
    resources: &Resources,
    mut deliver: impl FnMut(Label, Vec<(DigestedLog, Fingerprint)>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut builders: Vec<FingerprintBuilder> = Vec::new();
    read_logs(&Hasher, sets.flat_map(steps), config_of, resources, |event| {
        match (event, builders.last_mut()) {
            (PassEvent::Mark(SetMark::Log(log)), _) => builders.push(FingerprintBuilder::new(*log)),
            (PassEvent::Mark(SetMark::End(label)), _) => {
                let prints = builders.drain(..).map(FingerprintBuilder::finish);
                return deliver(label, prints.collect());
            }
            (PassEvent::Segment, Some(builder)) => builder.enter_next_segment(),
            (PassEvent::Gathered(chunk, _), Some(builder)) => builder.add_chunk(&chunk),
            (PassEvent::Fault(_, fault), Some(builder)) => builder.add_fault(*fault),
            (_, None) => unreachable!("a log is announced before it is read"),
        }
        ControlFlow::Continue(())
    })
}

enum SetMark<Label> {
    Log(Box<DigestedLog>),
    End(Label),
}

fn steps<Label>((label, logs): (Label, Vec<DigestedLog>)) -> Vec<PassStep<SetMark<Label>, ()>> {
    let mut steps = Vec::new();
    for log in logs {
        let read = log.taken.is_none().then(|| LogRead::whole(&log.files, |_| ()));
        steps.push(PassStep::Mark(SetMark::Log(Box::new(log))));
        steps.extend(read.map(PassStep::Log));
    }
    steps.push(PassStep::Mark(SetMark::End(label)));
    steps
}

struct Hasher;

impl BatchReader for Hasher {
    type Context = ();
    type Gathered = HashedChunk;

    const CHUNK_BYTES: u64 = 4 << 20;
    const READS_ALL_AT_ONCE: bool = true;

    fn read(
        &self,
        (): &(),
        chunk: &mut HashedChunk,
        batch: &Batch<'_>,
        _: &mut Decompressor,
    ) -> Result<(), DecodeError> {
        chunk.push(batch);
        Ok(())
    }

    fn read_all(chunk: &mut HashedChunk, batches: SoundBatches<'_>) {
        chunk.push_sound(batches);
    }

    fn own_faults(chunk: &HashedChunk) -> usize {
        chunk.falling_epochs()
    }
}
