//! Runs jobs on a pool and hands over their results in order. All use of rayon stays in this file.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError, mpsc};

/// What a job counts for at the least, so that a run of empty files is bounded too.
const MIN_WEIGHT: u64 = 16 << 10;
/// How many full bundles each thread may be ahead of the consumer.
const BUNDLES_PER_THREAD: u64 = 3;

pub(crate) struct Pipeline<NewScratch, Work> {
    pub(crate) threads: usize,
    /// Light jobs are handed to a thread together, up to about this weight in bytes.
    pub(crate) bundle_weight: u64,
    pub(crate) new_scratch: NewScratch,
    pub(crate) work: Work,
}

impl<NewScratch, Work> Pipeline<NewScratch, Work> {
    /// `jobs` come with their weights. Both they and `consume` run on the calling thread.
    pub(crate) fn run<Job: Send, Output: Send, Scratch: Send>(
        &self,
        jobs: impl Iterator<Item = (Job, u64)>,
        mut consume: impl FnMut(&mut Scratch, Output) -> ControlFlow<()>,
    ) -> ControlFlow<()>
    where
        NewScratch: Fn() -> Scratch + Sync,
        Work: Fn(&mut Scratch, Job) -> Output + Sync,
    {
        let mut jobs = jobs.fuse();
        // A single job is not worth starting threads for.
        let first = Vec::from_iter(jobs.by_ref().take(2.min(self.threads)));
        let has_several = first.len() > 1;
        let mut jobs = first.into_iter().chain(jobs);
        let mut own = (self.new_scratch)();
        let pool = has_several
            .then(|| rayon::ThreadPoolBuilder::new().num_threads(self.threads).build().ok());
        // A process that may start no more threads still gets its answer.
        let Some(pool) = pool.flatten() else {
            return jobs.try_for_each(|(job, _)| {
                let output = (self.work)(&mut own, job);
                consume(&mut own, output)
            });
        };
        let scratches: Vec<_> =
            (0..self.threads).map(|_| Mutex::new((self.new_scratch)())).collect();
        let max_weight = self.bundle_weight * BUNDLES_PER_THREAD * self.threads as u64;

        pool.in_place_scope_fifo(|scope| {
            let mut queue = VecDeque::new();
            let mut queued_weight = 0;
            loop {
                while queued_weight < max_weight {
                    let Some((bundle, weight)) = self.next_bundle(&mut jobs) else { break };
                    let (sender, receiver) = mpsc::sync_channel(1);
                    let scratches = &scratches;
                    scope.spawn_fifo(move |_| {
                        let scratch = &scratches[rayon::current_thread_index().unwrap_or(0)];
                        let mut scratch = scratch.lock().unwrap_or_else(PoisonError::into_inner);
                        let outputs = bundle.into_iter().map(|job| (self.work)(&mut scratch, job));
                        // Nobody listens any more when the consumer has stopped the run.
                        sender.send(outputs.collect::<Vec<_>>()).ok();
                    });
                    queue.push_back((receiver, weight));
                    queued_weight += weight;
                }
                let Some((receiver, weight)) = queue.pop_front() else {
                    return ControlFlow::Continue(());
                };
                queued_weight -= weight;
                // A worker that panicked sends nothing, and the scope passes its panic on.
                let Ok(outputs) = receiver.recv() else { return ControlFlow::Break(()) };
                outputs.into_iter().try_for_each(|output| consume(&mut own, output))?;
            }
        })
    }

    fn next_bundle<Job>(
        &self,
        jobs: &mut impl Iterator<Item = (Job, u64)>,
    ) -> Option<(Vec<Job>, u64)> {
        let mut bundle = Vec::new();
        let mut total = 0;
        while total < self.bundle_weight / 2 {
            let Some((job, weight)) = jobs.next() else { break };
            bundle.push(job);
            total += weight.clamp(MIN_WEIGHT.min(self.bundle_weight), self.bundle_weight);
        }
        (!bundle.is_empty()).then_some((bundle, total))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn results_keep_their_order_and_the_queue_stays_bounded() {
        for threads in [1, 2, 5] {
            let pipeline = Pipeline {
                threads,
                bundle_weight: 1 << 20,
                new_scratch: || (),
                work: |_: &mut (), n: u64| n * n,
            };
            let started = Cell::new(0);
            let jobs = (0..500).map(|n| (n, 1 << 20)).inspect(|_| started.set(started.get() + 1));
            let mut squares = Vec::new();
            let flow = pipeline.run(jobs, |_, square| {
                assert!(started.get() - squares.len() <= 3 * threads);
                squares.push(square);
                if squares.len() == 400 {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
            assert_eq!(flow, ControlFlow::Break(()));
            assert_eq!(squares, (0..400).map(|n| n * n).collect::<Vec<_>>());
        }
    }
}
