//! Work on many cores whose results arrive in order, in bounded memory.

mod large_batches;
pub(crate) mod pipeline;
pub(crate) mod progress;
pub(crate) mod sweep;

pub(crate) use self::pipeline::Pipeline;
pub(crate) use self::progress::Progress;
pub(crate) use self::sweep::{Event, FileScan, SweepStep, Sweeper};

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::OnceLock;

use crate::io::platform::process::address_space;

/// glibc reserves 64 MiB for each thread's heap, and a thread has its buffers besides.
const ADDRESS_SPACE_PER_THREAD: u64 = 192 << 20;

/// How an analysis runs. None of this changes what it finds.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    threads: Option<NonZeroUsize>,
    pub(crate) progress: Progress,
}

impl Resources {
    /// Sets the number of worker threads. The default is one per core, and one means the caller's.
    /// Under a limit on address space (`ulimit -v`), there are no more than fit into it.
    #[must_use]
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Reports to `progress`, and stops when that is cancelled.
    #[must_use]
    pub fn progress(mut self, progress: &Progress) -> Self {
        self.progress = progress.clone();
        self
    }

    /// For work inside a pass that already has the threads, or that is too small for a pool.
    pub(crate) fn serial() -> Self {
        Resources::default().threads(NonZeroUsize::MIN)
    }

    /// Does `work` on all threads, and passes on the results in order. `jobs` come with their weights.
    pub(crate) fn for_each<Job: Send, Output: Send>(
        &self,
        bundle_weight: u64,
        jobs: impl Iterator<Item = (Job, u64)>,
        work: impl Fn(Job) -> Output + Sync,
        mut consume: impl FnMut(Output) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let (threads, work) = (self.thread_count(), |(): &mut (), job| work(job));
        Pipeline { threads, bundle_weight, new_scratch: || (), work }
            .run(jobs, |(), it| consume(it))
    }

    pub(crate) fn thread_count(&self) -> usize {
        // Asking reads several files, and a salvage would ask for each segment.
        static CORES: OnceLock<Option<NonZeroUsize>> = OnceLock::new();
        let wanted =
            self.threads.or(*CORES.get_or_init(|| std::thread::available_parallelism().ok()));
        let room =
            address_space().map_or(usize::MAX, |bytes| (bytes / ADDRESS_SPACE_PER_THREAD) as usize);
        wanted.map_or(1, usize::from).min(room).max(1)
    }
}
