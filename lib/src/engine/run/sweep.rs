//! Scans many files in parallel, splitting large ones, and delivers what one serial scan would.
//!
//! A file is cut into chunks at fixed positions, whatever the number of threads. Each chunk guesses
//! where its first batch starts. Its result stands only if the chunk before ended exactly there;
//! otherwise that stretch is scanned again, from the true place. So is a chunk with a batch that
//! expands beyond a worker's share of memory.

use std::io;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use super::Resources;
use super::large_batches::LargeBatches;
use super::pipeline::Pipeline;
use crate::base::{Error, Position};
use crate::format::Decompressor;
use crate::io::{Buffer, Entry, KafkaFile, Place, SoundBatches};

/// What all workers together may hold of decompressed batches, and what each gets at the least.
const SHARED_EXPANDED_BYTES: usize = 64 << 20;
const LEAST_SHARE: usize = 4 << 20;

/// What an analysis does on the worker threads.
pub(crate) trait Sweeper: Sync + Sized {
    /// Side work that must be delivered in order with the scans, such as loading an index.
    type Task: Send;
    type Outcome: Send;
    /// What the workers need to know about the file that they scan.
    type Context: Send + Sync;
    /// What is gathered from a run of entries.
    type Chunk: Default + Send;

    const CHUNK_BYTES: u64;

    fn verifies_checksums(&self) -> bool {
        true
    }

    fn perform(&self, task: Self::Task) -> Self::Outcome;

    /// How many faults of `chunk` stay in memory after it is delivered.
    fn faults_kept(chunk: &Self::Chunk) -> usize;

    /// Takes in an entry. `Break` says that the chunk is full and must be delivered first.
    fn visit(
        &self,
        context: &Self::Context,
        chunk: &mut Self::Chunk,
        entry: Entry<'_>,
        decompressor: &mut Decompressor,
    ) -> ControlFlow<()>;

    /// The same for some of `batches`, and at least the first.
    fn visit_sound(
        &self,
        context: &Self::Context,
        chunk: &mut Self::Chunk,
        batches: &mut SoundBatches<'_>,
        decompressor: &mut Decompressor,
    ) -> ControlFlow<()>;
}

pub(crate) enum SweepStep<S: Sweeper> {
    Task { task: S::Task, bytes: u64 },
    Scan(FileScan<S::Context>),
}

/// The entries of `file` from `start` to the first that begins at or after `end`.
pub(crate) struct FileScan<Context> {
    pub(crate) file: KafkaFile,
    pub(crate) start: Place,
    pub(crate) end: Position,
    pub(crate) context: Context,
}

impl<Context> FileScan<Context> {
    pub(crate) fn whole(file: &KafkaFile, context: Context) -> Self {
        FileScan { file: file.clone(), start: Place::default(), end: file.size(), context }
    }
}

/// What reaches the calling thread, in the order of the steps.
pub(crate) enum Event<S: Sweeper> {
    Outcome(S::Outcome),
    Chunk(S::Chunk),
    /// The file could not be opened or has too many faults, and the rest of it is passed over.
    Failed(Error),
}

enum Job<S: Sweeper> {
    Task(S::Task),
    /// A scan, the chunk's byte range, and the position from which its first batch is sought.
    Chunk(Arc<FileScan<S::Context>>, Range<Position>, Position),
}

enum Output<S: Sweeper> {
    Outcome(S::Outcome),
    Chunk(Arc<FileScan<S::Context>>, Range<Position>, Result<Option<Scanned<S::Chunk>>, Error>),
    Cancelled,
}

struct Scanned<Chunk> {
    start: Position,
    end: Place,
    faults: usize,
    chunk: Chunk,
}

struct Scratch {
    buffer: Buffer,
    decompressor: Decompressor,
}

/// Runs `steps`. The result is `Break` when `deliver` stopped the run, or it was cancelled.
pub(crate) fn sweep<S: Sweeper>(
    sweeper: &S,
    resources: &Resources,
    steps: impl Iterator<Item = SweepStep<S>>,
    mut deliver: impl FnMut(Event<S>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let threads = resources.thread_count();
    let share =
        if threads > 1 { (SHARED_EXPANDED_BYTES / threads).max(LEAST_SHARE) } else { usize::MAX };
    let (worker, caller) =
        (Worker { sweeper, resources, share }, Worker { sweeper, resources, share: usize::MAX });
    let large_batches = LargeBatches::default();
    let pipeline = Pipeline {
        threads,
        bundle_weight: S::CHUNK_BYTES,
        new_scratch: || Scratch { buffer: Buffer::default(), decompressor: Decompressor::new() },
        work: |scratch: &mut Scratch, job| worker.run(scratch, job),
    };
    let (mut reached, mut faults) = (Place::default(), 0);
    pipeline.run(steps.flat_map(|step| jobs(step, &large_batches)), |scratch, output| {
        if resources.progress.is_cancelled() {
            return ControlFlow::Break(());
        }
        let (scan, range, mut result) = match output {
            Output::Outcome(outcome) => return deliver(Event::Outcome(outcome)),
            Output::Chunk(scan, range, result) => (scan, range, result),
            Output::Cancelled => return ControlFlow::Break(()),
        };
        resources.progress.advance(range.end - range.start);
        if range.start == scan.start.position {
            (reached, faults) = (scan.start, 0);
        } else if reached.position >= range.end {
            return ControlFlow::Continue(());
        }
        loop {
            if faults > scan.file.limits().faults {
                result = Err(too_many_faults(&scan.file, reached.position));
            }
            match result {
                Ok(Some(scanned)) if scanned.start == reached.position => {
                    reached = scanned.end;
                    large_batches.note(&scan.file, range.end, reached.position);
                    faults += scanned.faults;
                    deliver(Event::Chunk(scanned.chunk))?;
                }
                Ok(_) => {}
                Err(error) => {
                    reached.position = Position::MAX;
                    deliver(Event::Failed(error))?;
                }
            }
            if reached.position >= range.end {
                return ControlFlow::Continue(());
            }
            if resources.progress.is_cancelled() {
                return ControlFlow::Break(());
            }
            result = caller.scan(scratch, &scan, Some(reached), reached.position..range.end);
        }
    })
}

fn too_many_faults(file: &KafkaFile, position: Position) -> Error {
    let reason =
        format!("it has more faults before byte {position} than `Limits::max_faults` allows");
    Error::io(file.path(), io::Error::new(io::ErrorKind::FileTooLarge, reason))
}

fn jobs<S: Sweeper>(
    step: SweepStep<S>,
    large_batches: &LargeBatches,
) -> impl Iterator<Item = (Job<S>, u64)> {
    let (task, scan) = match step {
        SweepStep::Task { task, bytes } => (Some((Job::Task(task), bytes)), None),
        SweepStep::Scan(scan) => (None, Some(Arc::new(scan))),
    };
    let chunks = scan.into_iter().flat_map(move |scan| {
        let (start, end) = (scan.start.position, scan.end.max(scan.start.position));
        // An empty file has one chunk too, so that it is opened.
        (start..end.max(start + 1)).step_by(S::CHUNK_BYTES as usize).map(move |from| {
            let to = end.min(from + S::CHUNK_BYTES);
            let sought_from = large_batches.boundary_from(&scan.file, from).unwrap_or(from);
            (Job::Chunk(Arc::clone(&scan), from..to, sought_from), to - from)
        })
    });
    task.into_iter().chain(chunks)
}

struct Worker<'a, S> {
    sweeper: &'a S,
    resources: &'a Resources,
    /// The most bytes that this worker may decompress a batch to, unless the file's limit is lower.
    share: usize,
}

impl<S: Sweeper> Worker<'_, S> {
    fn run(&self, scratch: &mut Scratch, job: Job<S>) -> Output<S> {
        match job {
            _ if self.resources.progress.is_cancelled() => Output::Cancelled,
            Job::Task(task) => Output::Outcome(self.sweeper.perform(task)),
            Job::Chunk(scan, range, sought_from) => {
                let known_start = (range.start == scan.start.position).then_some(scan.start);
                let result = self.scan(scratch, &scan, known_start, sought_from..range.end);
                Output::Chunk(scan, range, result)
            }
        }
    }

    /// Scans the entries that begin in `range`. Without `known_start`, there may seem to be none.
    fn scan(
        &self,
        scratch: &mut Scratch,
        scan: &FileScan<S::Context>,
        known_start: Option<Place>,
        range: Range<Position>,
    ) -> Result<Option<Scanned<S::Chunk>>, Error> {
        let buffer = std::mem::take(&mut scratch.buffer);
        let mut scanner = scan.file.scanner(buffer)?;
        let limit = scan.file.limits().expanded_bytes;
        scratch.decompressor.set_limit(limit.min(self.share));
        if !self.sweeper.verifies_checksums() {
            scanner.skip_checksums();
        }
        scanner.expect_to_stop_at(range.end);
        let has_start = match known_start {
            Some(place) => {
                scanner.seek(place);
                true
            }
            None => scanner.guess_start(range.clone()),
        };
        let scanned = has_start.then(|| {
            let start = scanner.place().position;
            let mut chunk = S::Chunk::default();
            let mut is_exhausted = false;
            while scanner.place().position < range.end || scanner.has_read_ahead() {
                let (context, decompressor) = (&scan.context, &mut scratch.decompressor);
                let flow = scanner.with_sound_batches(range.end, |batches| {
                    self.sweeper.visit_sound(context, &mut chunk, batches, decompressor)
                });
                let flow = flow.or_else(|| {
                    let entry = scanner.next_entry()?;
                    Some(self.sweeper.visit(context, &mut chunk, entry, decompressor))
                });
                is_exhausted = flow.is_none();
                if flow != Some(ControlFlow::Continue(()))
                    || self.resources.progress.is_cancelled()
                    || decompressor.has_met_its_limit() && limit > self.share
                {
                    break;
                }
            }
            let end = if is_exhausted { Place::at(Position::MAX) } else { scanner.place() };
            Scanned { start, end, faults: S::faults_kept(&chunk), chunk }
        });
        scratch.buffer = scanner.into_buffer();
        let was_held_back = limit > self.share && scratch.decompressor.has_met_its_limit();
        Ok(if was_held_back { None } else { scanned })
    }
}
