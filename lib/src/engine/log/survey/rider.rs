//! A second reader of the batches, which shares the survey's one read of the files.

use super::partition::PartitionFacts;
use super::segment::SegmentRole;
use crate::io::{Entry, SoundBatches};

pub(crate) trait Rider {
    /// What is gathered from neighbouring entries.
    type Gathered: Default + Send;

    /// This and the next run on the worker threads. The other methods run on the calling thread,
    /// in the log's order.
    fn gather(gathered: &mut Self::Gathered, entry: &Entry<'_>);

    fn gather_sound(gathered: &mut Self::Gathered, batches: SoundBatches<'_>) {
        batches.for_each(|batch| Self::gather(gathered, &Entry::Batch(batch)));
    }

    fn begin_partition(&mut self, _facts: &PartitionFacts<'_>) {}

    fn begin_segment(&mut self, _role: SegmentRole) {}

    fn take(&mut self, _gathered: Self::Gathered) {}

    /// `is_sound` says that the model has no fault.
    fn end_partition(&mut self, _is_sound: bool) {}
}

/// No rider.
impl Rider for () {
    type Gathered = ();

    fn gather((): &mut (), _: &Entry<'_>) {}

    fn gather_sound((): &mut (), _: SoundBatches<'_>) {}
}
