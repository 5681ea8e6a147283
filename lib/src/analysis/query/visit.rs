//! The workers' part of a query: from batches to what is gathered.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::filter::Filter;
use super::selected::Selected;
use crate::base::{DecodeError, Position};
use crate::engine::finding::{Code, Finding};
use crate::engine::log::{BatchReader, Isolation, LogFiles};
use crate::format::{Batch, Decompressor};
use crate::io::{Partition, Place};

/// About what rendering adds to each record.
const RECORD_WEIGHT: usize = 128;

/// The part of a segment that a query reads.
#[derive(Debug)]
pub(super) struct QueriedPart<'a> {
    pub(super) log: Arc<LogFiles>,
    /// The segment's index in the log. `start` and `end` bound the part within that segment.
    pub(super) segment: usize,
    pub(super) start: Place,
    pub(super) end: Position,
    pub(super) partition: Option<&'a Partition>,
    pub(super) filter: Arc<Filter>,
    /// Nothing is read for it until a transactional batch is asked about.
    pub(super) isolation: OnceLock<Isolation>,
}

impl QueriedPart<'_> {
    #[cold]
    fn not_decoded(&self, why: String) -> Finding {
        let message = "some records could not be decoded, and were searched as they are stored";
        let finding = Finding::new(Code::CONTEXT_INCOMPLETE, self.log.path(), message);
        let advice = "Add a log dir with a sound copy of the registry's topic to the paths.";
        let mut finding = finding.with_shared_cause(&why).with_detail(why).with_advice(advice);
        finding.problem.hides_records = true;
        finding.in_partition(&self.log.partition)
    }

    /// How the transactions end that have records in the part.
    pub(super) fn isolation(&self) -> &Isolation {
        let follow = || Isolation::of_part(&self.log, self.segment, self.start, self.end);
        self.filter.committed_only.as_deref().unwrap_or_else(|| self.isolation.get_or_init(follow))
    }
}

#[derive(Default)]
pub(super) struct Gathered<T> {
    /// Absent until a batch is selected.
    pub(super) value: Option<T>,
    pub(super) batches: u64,
    pub(super) records: u64,
    /// Set if a search could not look into some record.
    pub(super) doubt: Option<Box<Finding>>,
    /// About how many bytes the records take, decompressed and rendered.
    weight: usize,
}

pub(super) struct Visitor<'a, T, Gather> {
    gather: Gather,
    types: PhantomData<fn(&'a ()) -> T>,
}

impl<T, Gather> Visitor<'_, T, Gather> {
    pub(super) fn new(gather: Gather) -> Self {
        Visitor { gather, types: PhantomData }
    }
}

impl<'a, T: Default + Send, Gather: Fn(&mut T, &Selected<'_>) + Sync> BatchReader
    for Visitor<'a, T, Gather>
{
    type Context = QueriedPart<'a>;
    type Gathered = Gathered<T>;

    const CHUNK_BYTES: u64 = 512 << 10;
    const KEEPS_FAULTS: bool = false;

    #[inline]
    fn wants(part: &QueriedPart<'a>, bytes: &Range<Position>) -> bool {
        part.filter.position.is_none_or(|position| bytes.contains(&position))
    }

    #[inline]
    fn weight(gathered: &Gathered<T>) -> usize {
        gathered.weight
    }

    #[inline]
    fn read(
        &self,
        part: &QueriedPart<'a>,
        gathered: &mut Gathered<T>,
        batch: &Batch<'_>,
        decompressor: &mut Decompressor,
    ) -> Result<(), DecodeError> {
        if part.filter.drops_as_aborted(part.segment, batch) {
            return Ok(());
        }
        let mut doubt = None;
        let kept = part.filter.apply(batch, decompressor, &mut doubt)?;
        if let Some(why) = doubt {
            gathered.doubt.get_or_insert_with(|| Box::new(part.not_decoded(why)));
        }
        let Some(kept) = kept else { return Ok(()) };
        gathered.batches += 1;
        gathered.records += if batch.is_control() { 0 } else { kept.kept_records };
        let expanded = kept.records.as_ref().map_or(0, |records| records.unread().len());
        gathered.weight += expanded + (kept.kept_records as usize + 1) * RECORD_WEIGHT;
        let selected = Selected { part, batch: *batch, kept: &kept };
        (self.gather)(gathered.value.get_or_insert_default(), &selected);
        Ok(())
    }
}
