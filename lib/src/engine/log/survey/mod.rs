//! One pass that turns files into compact facts. It reads each byte once and passes no verdict.
//!
//! Worker threads verify and decode. They hand over a few words for each batch, or for each row of
//! plain ones. Everything that depends on order runs on the calling thread as sequential code.

// Lowest first.
pub(crate) mod batch;
mod row;
mod items;
mod totals;
pub(crate) mod stretches;
pub(crate) mod producers;
pub(crate) mod transactions;
pub(crate) mod aborts;
pub(crate) mod index_audit;
pub(crate) mod recovery;
pub(crate) mod broker_reads;
pub(crate) mod segment;
mod gather;
pub(crate) mod partition;
pub(crate) mod rider;
mod surveyor;
pub(super) mod plan;
pub(crate) mod single_segment;
pub(crate) mod tally;
#[cfg(test)]
mod tests;

use std::ops::{ControlFlow, Range};

use self::batch::Depth;
use self::gather::SegmentSurvey;
use self::partition::PartitionFacts;
use self::plan::Choose;
use self::rider::Rider;
use self::surveyor::{Loaded, Surveyor};
use super::config::TopicConfig;
use super::files::LogFiles;
use super::root::RootFacts;
use crate::base::Error;
use crate::engine::run::sweep::sweep;
use crate::engine::run::{Event, Resources, SweepStep};
use crate::io::{LogDir, Partition};

pub(super) fn survey_log_dirs<'a, R: Rider>(
    log_dirs: impl Iterator<Item = &'a LogDir>,
    choose: Choose<'_>,
    depth: Depth,
    resources: &Resources,
    rider: &mut R,
    deliver: impl FnMut(Finished<'a>, &mut R) -> ControlFlow<()>,
) -> ControlFlow<()> {
    run(log_dirs.flat_map(|dir| plan::steps(dir, choose)), depth, resources, rider, deliver)
}

/// Surveys logs that are already listed, one after another.
pub(super) fn survey_logs<'a, R: Rider>(
    logs: impl Iterator<Item = &'a LogFiles>,
    config: TopicConfig,
    depth: Depth,
    resources: &Resources,
    rider: &mut R,
    deliver: impl FnMut(Finished<'a>, &mut R) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let steps = logs.flat_map(|log| plan::log_steps(log, config, 0..log.segments.len()));
    run(steps, depth, resources, rider, deliver)
}

/// Surveys some segments of a log that is already listed. `None` if the run was cancelled.
pub(super) fn survey_log<'a>(
    log: &'a LogFiles,
    config: TopicConfig,
    segments: Range<usize>,
    resources: &Resources,
) -> Option<PartitionFacts<'a>> {
    let mut surveyed = None;
    let steps = plan::log_steps(log, config, segments).into_iter();
    let _ = run(steps, Depth::Records, resources, &mut (), |finished, ()| {
        if let Finished::Partition(facts) = finished {
            surveyed = Some(*facts);
        }
        ControlFlow::Continue(())
    });
    surveyed
}

/// A log dir comes before its partitions.
pub(super) enum Finished<'a> {
    Root(Box<RootFacts<'a>>),
    Partition(Box<PartitionFacts<'a>>),
    Unlisted(&'a Partition, Error),
}

fn run<'a, R: Rider>(
    steps: impl Iterator<Item = SweepStep<Surveyor<'a, R>>>,
    depth: Depth,
    resources: &Resources,
    rider: &mut R,
    mut deliver: impl FnMut(Finished<'a>, &mut R) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut partition: Option<Box<PartitionFacts<'a>>> = None;
    let mut segment: Option<SegmentSurvey> = None;
    sweep(&Surveyor::new(depth), resources, steps, |event| {
        let loaded = match (event, &mut segment, &mut partition) {
            (Event::Outcome(loaded), ..) => loaded,
            (Event::Chunk((items, gathered)), Some(segment), Some(partition)) => {
                segment.take_in(items, &mut partition.transactions);
                rider.take(gathered);
                return ControlFlow::Continue(());
            }
            (Event::Failed(error), Some(segment), _) => {
                segment.fail(error);
                return ControlFlow::Continue(());
            }
            _ => unreachable!("a segment is announced before it is scanned"),
        };
        if let (Some(finished), Some(partition)) = (segment.take(), &mut partition) {
            partition.add(finished.finish());
        }
        match loaded {
            Loaded::Root(facts) => deliver(Finished::Root(facts), rider)?,
            Loaded::Unlisted(unlisted, error) => {
                deliver(Finished::Unlisted(unlisted, error), rider)?
            }
            Loaded::Partition(facts) => rider.begin_partition(partition.insert(facts)),
            Loaded::Segment(survey) => rider.begin_segment(segment.insert(*survey).role()),
            Loaded::PartitionEnd => {
                if let Some(facts) = partition.take() {
                    deliver(Finished::Partition(facts), rider)?;
                }
            }
        }
        ControlFlow::Continue(())
    })
}
