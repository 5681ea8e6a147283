//! A second reader of the batches, which shares the survey's one read of the files.

use super::partition::PartitionFacts;
use super::segment::SegmentRole;
use crate::io::Entry;

pub(crate) trait Rider {
    /// What is gathered from neighbouring entries.
    type Gathered: Default + Send;

    /// Runs on the worker threads. The other methods run on the calling thread, in the log's order.
    fn gather(gathered: &mut Self::Gathered, entry: &Entry<'_>);

    fn begin_partition(&mut self, _facts: &PartitionFacts<'_>) {}

    fn begin_segment(&mut self, _role: SegmentRole) {}

    fn take(&mut self, _gathered: Self::Gathered) {}

    /// `is_sound` says that the model has no fault.
    fn end_partition(&mut self, _is_sound: bool) {}
}

/// No rider.
impl Rider for () {
    type Gathered = ();

    #[inline(always)]
    fn gather((): &mut (), _: &Entry<'_>) {}
}
