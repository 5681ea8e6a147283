//! What the worker threads do for a survey: load the small files, and scan the segments.

use std::marker::PhantomData;
use std::ops::ControlFlow;

use super::batch::Depth;
use super::gather::{SegmentFiles, SegmentSurvey};
use super::items::{self, ScanItem};
use super::partition::PartitionFacts;
use super::rider::Rider;
use crate::base::{Error, Offset};
use crate::engine::log::config::{IndexSettings, TopicConfig};
use crate::engine::log::root::RootFacts;
use crate::engine::run::{SweepStep, Sweeper};
use crate::format::Decompressor;
use crate::io::{Entry, Listing, LogDir, Partition, SoundBatches};

/// Small files to be loaded on a worker, or a mark that must keep its place among them.
pub(super) enum Request<'a> {
    Partition(&'a Partition, Listing, TopicConfig),
    Segment(Box<SegmentFiles>, IndexSettings),
    Ready(Loaded<'a>),
}

pub(super) enum Loaded<'a> {
    Root(Box<RootFacts<'a>>),
    Partition(Box<PartitionFacts<'a>>),
    Unlisted(&'a Partition, Error),
    Segment(Box<SegmentSurvey>),
    PartitionEnd,
}

impl<'a> Request<'a> {
    fn load(self) -> Loaded<'a> {
        match self {
            Request::Partition(partition, listing, config) => {
                Loaded::Partition(Box::new(PartitionFacts::load(partition, listing, config)))
            }
            Request::Segment(subject, settings) => {
                Loaded::Segment(Box::new(SegmentSurvey::load(*subject, settings)))
            }
            Request::Ready(loaded) => loaded,
        }
    }

    pub(super) fn step<R: Rider>(self, bytes: u64) -> SweepStep<Surveyor<'a, R>> {
        SweepStep::Task { task: self, bytes }
    }
}

pub(super) struct Surveyor<'a, R> {
    depth: Depth,
    types: PhantomData<fn(&'a LogDir) -> R>,
}

impl<R> Surveyor<'_, R> {
    pub(super) fn new(depth: Depth) -> Self {
        Surveyor { depth, types: PhantomData }
    }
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
        items::summarise(entry, self.depth, decompressor, items);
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
        items::summarise_sound(batches, self.depth, decompressor, items);
        ControlFlow::Continue(())
    }
}
