//! The parallel pass over logs for those who want their batches: it reads the segments on all
//! threads, and delivers what was gathered from them and the model's faults in the order of the log.

use std::marker::PhantomData;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use super::files::LogFiles;
use super::watch::{ConfigOf, Coverage, FaultWatch, ReadFault, RisingRun};
use crate::base::{DecodeError, Offset, Offsets, Position};
use crate::engine::run::sweep::sweep;
use crate::engine::run::{Event, FileScan, Resources, SweepStep, Sweeper};
use crate::format::{Batch, Decompressor};
use crate::io::{Entry, Place, SoundBatches};

/// What an analysis does with each batch, on the worker threads.
pub(crate) trait BatchReader: Sync {
    /// What the workers need to know about the segment that they read.
    type Context: Send + Sync;
    /// What is gathered from neighbouring batches.
    type Gathered: Default + Send;

    const CHUNK_BYTES: u64;
    /// Whether faults cost memory until the log ends, so that a file with too many is given up.
    const KEEPS_FAULTS: bool = true;
    /// Whether the reader wants every batch and decodes no records, so that [`read_all`](Self::read_all) can
    /// take many batches at once.
    const READS_ALL_AT_ONCE: bool = false;

    fn read(
        &self,
        context: &Self::Context,
        gathered: &mut Self::Gathered,
        batch: &Batch<'_>,
        decompressor: &mut Decompressor,
    ) -> Result<(), DecodeError>;

    fn read_all(_gathered: &mut Self::Gathered, _batches: SoundBatches<'_>) {}

    /// Whether the entry in these bytes is to be looked at.
    fn wants(_context: &Self::Context, _bytes: &Range<Position>) -> bool {
        true
    }

    /// About how many bytes of memory `gathered` takes, if that can far exceed the bytes read.
    fn weight(_gathered: &Self::Gathered) -> usize {
        0
    }

    /// How many faults `gathered` holds besides those that break a log's offsets.
    fn own_faults(_gathered: &Self::Gathered) -> usize {
        0
    }
}

/// How much a chunk may gather before it is delivered.
const MAX_CHUNK_WEIGHT: usize = 4 << 20;

pub(crate) enum PassStep<Mark, Context> {
    /// Anything of the caller's that must keep its place among the logs.
    Mark(Mark),
    Log(LogRead<Context>),
}

/// The parts of one log that are to be read.
pub(crate) struct LogRead<Context> {
    pub(crate) log: Arc<LogFiles>,
    pub(crate) coverage: Coverage,
    /// In order, each with the place of its segment in the log.
    pub(crate) scans: Vec<(usize, FileScan<Context>)>,
}

impl<Context> LogRead<Context> {
    /// All segments that were asked for, each with what `context` makes of its place in the log.
    pub(crate) fn whole(log: &Arc<LogFiles>, context: impl Fn(usize) -> Context) -> Self {
        let scans = log
            .wanted()
            .map(|(index, segment)| (index, FileScan::whole(&segment.log, context(index))));
        LogRead::of(log, Some(Offset::MIN..=Offset::MAX), scans.collect())
    }

    pub(crate) fn of(
        log: &Arc<LogFiles>,
        offsets: Option<Offsets>,
        scans: Vec<(usize, FileScan<Context>)>,
    ) -> Self {
        let segments = match (scans.first(), scans.last()) {
            (Some((first, _)), Some((last, _))) => *first..last + 1,
            _ => 0..0,
        };
        LogRead { log: Arc::clone(log), coverage: Coverage { offsets, segments }, scans }
    }
}

/// What reaches the calling thread.
pub(crate) enum PassEvent<'e, Mark, Gathered> {
    Mark(Mark),
    /// The next of the log's scans begins.
    Segment,
    /// What the reader gathered, and how many bytes it came from, not counting padding.
    Gathered(Gathered, u64),
    Fault(&'e LogFiles, Box<ReadFault>),
}

/// The result is `Break` when `deliver` stopped the run, or it was cancelled.
pub(crate) fn read_logs<R: BatchReader, Mark: Send>(
    reader: &R,
    steps: impl Iterator<Item = PassStep<Mark, R::Context>>,
    config_of: ConfigOf<'_>,
    resources: &Resources,
    mut deliver: impl FnMut(PassEvent<'_, Mark, R::Gathered>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut current: Option<FaultWatch<'_>> = None;
    let sweeper = Pass { reader, marks: PhantomData };
    sweep(&sweeper, resources, steps.flat_map(sweep_steps), |event| {
        let (event, watch) = match (event, &mut current) {
            (Event::Outcome(Boundary::Mark(mark)), _) => return deliver(PassEvent::Mark(mark)),
            (Event::Outcome(Boundary::Log(log, coverage)), _) => {
                current = Some(FaultWatch::new(&log, coverage, config_of, resources));
                return ControlFlow::Continue(());
            }
            (event, Some(watch)) => (event, watch),
            (_, None) => unreachable!("a log is announced before it is read"),
        };
        match event {
            Event::Outcome(Boundary::Segment(index, start)) => {
                watch.enter((index, start));
                deliver(PassEvent::Segment)?;
            }
            Event::Outcome(Boundary::SegmentEnd { is_file_end }) => watch.leave(is_file_end),
            Event::Outcome(_) => watch.finish(),
            Event::Failed(error) => watch.fail(&error),
            Event::Chunk(chunk) => {
                for part in chunk.closed.into_iter().chain([chunk.open]) {
                    match part.after {
                        Some(Irregular::Flaw(position)) => watch.see_flaw(position),
                        Some(Irregular::Padding(position)) => watch.see_padding(position),
                        None => {}
                    }
                    watch.see_run(&part.run);
                    deliver_faults(watch, &mut deliver)?;
                    deliver(PassEvent::Gathered(part.gathered, part.bytes))?;
                }
            }
        }
        deliver_faults(watch, &mut deliver)
    })
}

fn deliver_faults<Mark, Gathered>(
    watch: &mut FaultWatch<'_>,
    deliver: &mut impl FnMut(PassEvent<'_, Mark, Gathered>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    for fault in watch.take() {
        deliver(PassEvent::Fault(watch.log(), Box::new(fault)))?;
    }
    ControlFlow::Continue(())
}

/// A mark, or the start or end of a log or segment. It is delivered in order with the chunks.
enum Boundary<Mark> {
    Mark(Mark),
    Log(Arc<LogFiles>, Coverage),
    Segment(usize, Place),
    SegmentEnd { is_file_end: bool },
    LogEnd,
}

fn sweep_steps<'r, R: BatchReader, Mark: Send>(
    step: PassStep<Mark, R::Context>,
) -> Vec<SweepStep<Pass<'r, R, Mark>>> {
    let boundary = |task| SweepStep::Task { task, bytes: 0 };
    let read = match step {
        PassStep::Mark(mark) => return vec![boundary(Boundary::Mark(mark))],
        PassStep::Log(read) => read,
    };
    let mut steps = vec![boundary(Boundary::Log(read.log, read.coverage))];
    for (index, scan) in read.scans {
        let end = Boundary::SegmentEnd { is_file_end: scan.end >= scan.file.size() };
        steps.extend([
            boundary(Boundary::Segment(index, scan.start)),
            SweepStep::Scan(scan),
            boundary(end),
        ]);
    }
    steps.push(boundary(Boundary::LogEnd));
    steps
}

struct Pass<'r, R, Mark> {
    reader: &'r R,
    marks: PhantomData<fn() -> Mark>,
}

/// A chunk is cut into parts wherever the calling thread may have a fault to tell.
#[derive(Default)]
struct Chunk<Gathered> {
    closed: Vec<Part<Gathered>>,
    closed_weight: usize,
    open: Part<Gathered>,
}

#[derive(Default)]
struct Part<Gathered> {
    after: Option<Irregular>,
    run: RisingRun,
    gathered: Gathered,
    bytes: u64,
}

enum Irregular {
    Flaw(Position),
    Padding(Position),
}

impl<R: BatchReader, Mark> Pass<'_, R, Mark> {
    #[cold]
    fn begin_part(chunk: &mut Chunk<R::Gathered>, after: Option<Irregular>) {
        chunk.closed_weight += R::weight(&chunk.open.gathered) + size_of::<Part<R::Gathered>>();
        chunk.closed.push(std::mem::replace(&mut chunk.open, Part { after, ..Part::default() }));
    }
}

impl<R: BatchReader, Mark: Send> Sweeper for Pass<'_, R, Mark> {
    type Task = Boundary<Mark>;
    type Outcome = Boundary<Mark>;
    type Context = R::Context;
    type Chunk = Chunk<R::Gathered>;

    const CHUNK_BYTES: u64 = R::CHUNK_BYTES;

    fn perform(&self, boundary: Boundary<Mark>) -> Boundary<Mark> {
        boundary
    }

    fn faults_kept(chunk: &Self::Chunk) -> usize {
        let parts = chunk.closed.iter().chain([&chunk.open]);
        let own: usize = parts.map(|part| R::own_faults(&part.gathered)).sum();
        if R::KEEPS_FAULTS { chunk.closed.len() + own } else { 0 }
    }

    #[inline(always)]
    fn visit_sound(
        &self,
        context: &R::Context,
        chunk: &mut Self::Chunk,
        batches: &mut SoundBatches<'_>,
        decompressor: &mut Decompressor,
    ) -> ControlFlow<()> {
        if R::READS_ALL_AT_ONCE {
            let (mut run, mut bytes, mut after) = (chunk.open.run, 0, *batches);
            if after.all(|batch| {
                bytes += batch.as_bytes().len() as u64;
                run.add(&batch)
            }) {
                R::read_all(&mut chunk.open.gathered, std::mem::replace(batches, after));
                chunk.open.run = run;
                chunk.open.bytes += bytes;
            }
        }
        for batch in batches {
            self.visit(context, chunk, Entry::Batch(batch), decompressor)?;
        }
        ControlFlow::Continue(())
    }

    #[inline(always)]
    fn visit(
        &self,
        context: &R::Context,
        chunk: &mut Self::Chunk,
        entry: Entry<'_>,
        decompressor: &mut Decompressor,
    ) -> ControlFlow<()> {
        let bytes = entry.range();
        if !R::wants(context, &bytes) {
            return ControlFlow::Continue(());
        }
        match entry {
            Entry::Batch(_) => {}
            Entry::Padding(_) => {
                Self::begin_part(chunk, Some(Irregular::Padding(bytes.start)));
                return ControlFlow::Continue(());
            }
            Entry::Damage(_) | Entry::Unreadable(_) => {
                Self::begin_part(chunk, Some(Irregular::Flaw(bytes.start)));
            }
        }
        chunk.open.bytes += bytes.end - bytes.start;
        if let Some(batch) = entry.intact_batch() {
            if !chunk.open.run.add(&batch) {
                Self::begin_part(chunk, None);
                chunk.open.run.add(&batch);
            }
            let read = self.reader.read(context, &mut chunk.open.gathered, &batch, decompressor);
            if read.is_err() && matches!(entry, Entry::Batch(_)) {
                Self::begin_part(chunk, Some(Irregular::Flaw(bytes.start)));
            }
        }
        match chunk.closed_weight + R::weight(&chunk.open.gathered) > MAX_CHUNK_WEIGHT {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }
}
