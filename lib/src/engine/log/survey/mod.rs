//! One pass that turns files into compact facts. It reads each byte once and passes no verdict.
//!
//! Worker threads verify and decode. They hand over a few words for each batch, or for each row of
//! plain ones. Everything that depends on order runs on the calling thread as sequential code.

pub(crate) mod single_segment;
pub(crate) mod aborts;
pub(crate) mod batch;
pub(crate) mod index_audit;
pub(crate) mod partition;
mod plan;
pub(crate) mod producers;
pub(crate) mod recovery;
pub(crate) mod rider;
mod row;
pub(crate) mod segment;
pub(crate) mod stretches;
pub(crate) mod tally;
pub(crate) mod transactions;
pub(crate) mod broker_reads;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;
use std::ops::{ControlFlow, Range};

use strum::Display;

use self::batch::ScanItem;
use self::partition::PartitionFacts;
use self::plan::{Loaded, Request};
use self::rider::Rider;
use self::segment::SegmentSurvey;
use super::config::TopicConfig;
use super::files::LogFiles;
use super::root::RootFacts;
use crate::base::{Error, Offset};
use crate::engine::run::sweep::sweep;
use crate::engine::run::{Event, Resources, SweepStep, Sweeper};
use crate::format::Decompressor;
use crate::io::{Entry, LogDir, Partition, SoundBatches};

/// How far into a batch a check looks. Each depth includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Depth {
    /// Batch headers, indexes and the small files. A changed payload goes unnoticed.
    Structure,
    /// Every checksum.
    Checksums,
    /// Every compressed stream and every record.
    #[default]
    Records,
}

/// Gives the settings of a partition that is to be surveyed, or `None` to pass it over.
pub(crate) type Choose<'c> = &'c dyn Fn(&LogDir, &Partition) -> Option<TopicConfig>;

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
    let surveyor = Surveyor::<R> { depth, types: PhantomData };
    sweep(&surveyor, resources, steps, |event| {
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

struct Surveyor<'a, R> {
    depth: Depth,
    types: PhantomData<fn(&'a LogDir) -> R>,
}

impl<'a, R: Rider> Sweeper for Surveyor<'a, R> {
    type Task = Request<'a>;
    type Outcome = Loaded<'a>;
    type Context = ();
    type Chunk = (Vec<ScanItem>, R::Gathered);

    const CHUNK_BYTES: u64 = 4 << 20;

    fn verifies_checksums(&self) -> bool {
        self.depth >= Depth::Checksums
    }

    fn perform(&self, request: Request<'a>) -> Loaded<'a> {
        request.load()
    }

    /// The flaws, and the batches whose last offset or leader epoch steps back.
    fn faults_kept((items, _): &Self::Chunk) -> usize {
        let mut before = (Offset::MIN, i32::MIN);
        let is_fault = |item: &&ScanItem| {
            let batch = match item {
                ScanItem::Batch(batch) => batch,
                ScanItem::Row(row) => &row.last,
                ScanItem::Flaw(_) => return true,
            };
            let (offset, epoch) =
                std::mem::replace(&mut before, (batch.last_offset, batch.leader_epoch));
            batch.last_offset <= offset || batch.leader_epoch < epoch
        };
        items.iter().filter(is_fault).count()
    }

    fn visit(
        &self,
        (): &(),
        (items, gathered): &mut Self::Chunk,
        entry: Entry<'_>,
        decompressor: &mut Decompressor,
    ) -> ControlFlow<()> {
        R::gather(gathered, &entry);
        batch::summarise(entry, self.depth, decompressor, items);
        ControlFlow::Continue(())
    }

    fn visit_sound(
        &self,
        (): &(),
        (items, gathered): &mut Self::Chunk,
        batches: &mut SoundBatches<'_>,
        decompressor: &mut Decompressor,
    ) -> ControlFlow<()> {
        R::gather_sound(gathered, *batches);
        batch::summarise_sound(batches, self.depth, decompressor, items);
        ControlFlow::Continue(())
    }
}
