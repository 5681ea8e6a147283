//! Reads the records of an inventory through filters, in parallel and in order.

pub(crate) mod cursor;
mod filter;
#[cfg(feature = "search")]
pub(crate) mod pattern;
mod plan;
mod predicate;
#[cfg(feature = "search")]
pub(crate) mod search;
pub(crate) mod selected;
mod tail;
mod committed;
mod visit;

use std::ops::{Bound, ControlFlow, RangeBounds, RangeInclusive};
use std::sync::Arc;

use self::filter::Filter;
use self::plan::Mark;
use self::selected::Selected;
use self::visit::{Gathered, Visitor};
use crate::base::{Offset, Position, Timestamp};
use crate::engine::cluster::Context;
use crate::engine::finding::{Finding, Summary};
use crate::engine::log::{PassEvent, read_logs};
use crate::engine::run::Resources;
use crate::format::Record;
use crate::io::{Inventory, KafkaFile};

/// Selects records from the live segments of an [`Inventory`], and from files that were named.
///
/// Every checksum is verified. Whatever a [`Check`](crate::Check) would find missing or damaged
/// among the selected offsets is reported, and reading goes on after it. Filters on offset
/// and time use the indexes where the log bears them out.
///
/// ```
/// use std::ops::ControlFlow;
/// use kfsck::{Inventory, Query, QueryOutput};
///
/// let inventory = Inventory::open(["../testdata/healthy/orders-0"])?;
/// let mut offsets = Vec::new();
/// let summary = Query::new().offsets(100..103).run(
///     &inventory,
///     |found: &mut Vec<i64>, selected| found.extend(selected.records().map(|r| r.offset())),
///     |output| {
///         if let QueryOutput::Gathered(found) = output {
///             offsets.extend(found);
///         }
///         ControlFlow::Continue(())
///     },
/// );
/// assert_eq!(offsets, [100, 101, 102]);
/// assert!(summary.is_complete());
/// # Ok::<(), kfsck::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Query {
    filter: Filter,
    is_read_committed: bool,
    tail: Option<u64>,
    resources: Resources,
}

/// What a [`Query`] hands to the calling thread, in the order of files and positions.
#[derive(Debug)]
#[non_exhaustive]
pub enum QueryOutput<T> {
    /// What was gathered from a run of batches.
    Gathered(T),
    /// Something that kept records from being read.
    #[non_exhaustive]
    Finding {
        /// What it was.
        finding: Box<Finding>,
        /// The file, when the finding is about bytes in one.
        file: Option<KafkaFile>,
    },
}

impl Query {
    /// A query for every record, aborted ones and control records too.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the records at these offsets.
    #[must_use]
    pub fn offsets(mut self, offsets: impl RangeBounds<Offset>) -> Self {
        self.filter.offsets = Some(inclusive(&offsets));
        self
    }

    /// Keeps the records with a timestamp in this range.
    #[must_use]
    pub fn times(mut self, times: impl RangeBounds<Timestamp>) -> Self {
        self.filter.times = Some(inclusive(&times));
        self
    }

    /// Keeps the records with exactly this key.
    #[must_use]
    pub fn key(mut self, key: impl Into<Vec<u8>>) -> Self {
        self.filter.key = Some(key.into());
        self
    }

    /// Keeps the data records that `predicate` accepts, and that pass any given before.
    ///
    /// It runs on the worker threads, and may be asked about a record more than once.
    #[must_use]
    pub fn matching(
        mut self,
        predicate: impl Fn(&Record<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.filter.predicates.push(Arc::new(predicate::Custom(predicate)));
        self
    }

    /// Keeps the data records that `search` selects.
    ///
    /// The records of a batch are walked only if its bytes, decompressed, may hold a match.
    #[cfg(feature = "search")]
    #[must_use]
    pub fn search(mut self, search: search::Search) -> Self {
        self.filter.predicates.push(Arc::new(search));
        self
    }

    /// Keeps the batches of this producer.
    #[must_use]
    pub fn producer_id(mut self, id: i64) -> Self {
        self.filter.producer_id = Some(id);
        self
    }

    /// Keeps the batch, or the damage, that holds this byte of each file.
    #[must_use]
    pub fn position(mut self, position: Position) -> Self {
        self.filter.position = Some(position);
        self
    }

    /// Leaves out aborted transactions, and all from the first open one on, as a `read_committed`
    /// consumer does. It takes an extra pass over each partition.
    #[must_use]
    pub fn read_committed(mut self) -> Self {
        self.is_read_committed = true;
        self
    }

    /// Keeps the last `count` data records of each partition that pass the other filters.
    #[must_use]
    pub fn tail(mut self, count: u64) -> Self {
        self.tail = Some(count);
        self
    }

    /// Selects batches by their headers, without decoding records unless their content is asked for.
    /// [`tail`](Self::tail) then counts batches.
    #[must_use]
    pub fn batches_only(mut self) -> Self {
        self.filter.is_for_batches = true;
        self
    }

    /// Sets the threads and the progress handle.
    #[must_use]
    pub fn resources(mut self, resources: Resources) -> Self {
        self.resources = resources;
        self
    }

    /// Runs the query.
    ///
    /// `gather` runs on the worker threads, and adds each selected batch to a `T`. Its work can be
    /// discarded and done again, so it should have no other effect. `deliver` runs on the calling
    /// thread, gets the `T`s in order, and may stop the run.
    pub fn run<T: Default + Send>(
        &self,
        inventory: &Inventory,
        gather: impl Fn(&mut T, &Selected<'_>) + Sync,
        mut deliver: impl FnMut(QueryOutput<T>) -> ControlFlow<()>,
    ) -> Summary {
        let mut summary = Summary::default();
        let contexts = Context::all_in(inventory);
        let config_of = |log: &_| Context::config_in(&contexts, log);
        let steps = plan::steps(self, inventory, &contexts);
        let mut last_doubted = None;
        let flow = read_logs(&Visitor::new(gather), steps, &config_of, &self.resources, |event| {
            let (finding, file) = match event {
                PassEvent::Mark(Mark::Partition) => {
                    summary.partitions += 1;
                    return ControlFlow::Continue(());
                }
                PassEvent::Segment => {
                    summary.files += 1;
                    return ControlFlow::Continue(());
                }
                PassEvent::Gathered(Gathered { value, batches, records, doubt, .. }, bytes) => {
                    summary.bytes += bytes;
                    summary.batches += batches;
                    summary.records += records;
                    if let Some(value) = value {
                        deliver(QueryOutput::Gathered(value))?;
                    }
                    // A log has one such finding, however it was cut into chunks.
                    match doubt.filter(|it| last_doubted.as_deref() != Some(it.path())) {
                        Some(doubt) => {
                            last_doubted = Some(doubt.path().to_owned());
                            (doubt, None)
                        }
                        None => return ControlFlow::Continue(()),
                    }
                }
                PassEvent::Mark(Mark::Finding(finding)) => (finding, None),
                PassEvent::Fault(log, read) => {
                    let has_bytes = read.fault.bytes.is_some_and(|bytes| !bytes.is_empty());
                    let file = has_bytes.then(|| log.segments[read.segment].log.clone());
                    (Box::new(read.finding), file)
                }
            };
            summary.count(&finding);
            deliver(QueryOutput::Finding { finding, file })
        });
        summary.was_stopped = flow.is_break();
        summary
    }
}

fn inclusive(range: &impl RangeBounds<i64>) -> RangeInclusive<i64> {
    let first = match range.start_bound() {
        Bound::Included(&first) => first,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => i64::MIN,
    };
    let last = match range.end_bound() {
        Bound::Included(&last) => last,
        Bound::Excluded(&after) => after.saturating_sub(1),
        Bound::Unbounded => i64::MAX,
    };
    first..=last
}
