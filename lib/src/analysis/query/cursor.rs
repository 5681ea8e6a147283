//! Reads one partition in order, batch by batch, on the caller's thread.

use std::fmt;
use std::sync::Arc;

use super::plan::held_back;
use crate::base::{Error, Offset, Timestamp};
use crate::engine::cluster::Context;
use crate::engine::cluster::buckets::ALL_OFFSETS;
use crate::engine::finding::Finding;
use crate::engine::log::{Coverage, FaultWatch, Isolation, LogCursor, LogFiles, RootFacts};
use crate::engine::run::Resources;
use crate::format::Batch;
use crate::io::{Inventory, LogDir, Partition, Scope};

/// Says where a [`PartitionCursor`] starts, and what it leaves out.
#[derive(Clone, Debug, Default)]
pub struct CursorOptions {
    start: CursorStart,
    is_read_committed: bool,
}

#[derive(Clone, Copy, Debug, Default)]
enum CursorStart {
    #[default]
    FirstSegment,
    Offset(Offset),
    Time(Timestamp),
}

/// Yields the batches of a partition across its segments, and the faults between them.
///
/// ```
/// use kfsck::{CursorOptions, Inventory};
///
/// let inventory = Inventory::open(["../testdata/damaged/orders-0"])?;
/// let partition = inventory.partitions().next().expect("the path is a partition");
/// let mut cursor = CursorOptions::new().from_offset(100).open(&inventory, partition)?;
/// while let Some(batch) = cursor.next_batch() {
///     assert!(batch.last_offset() >= 100);
/// }
/// assert!(cursor.take_findings().iter().any(|finding| finding.may_hide_records()));
/// # Ok::<(), kfsck::Error>(())
/// ```
pub struct PartitionCursor<'a> {
    cursor: LogCursor,
    watch: FaultWatch<'a>,
    /// For a `read_committed` cursor, with the oldest open transaction and its producer.
    isolation: Option<(Isolation, Option<(Offset, i64)>)>,
    held_back: Option<Finding>,
    is_held_back: bool,
    is_finished: bool,
}

impl CursorOptions {
    /// From the first segment on, with aborted batches and control batches too.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts at the batch that reaches `offset`. That may hold earlier records too.
    #[must_use]
    pub fn from_offset(self, offset: Offset) -> Self {
        CursorOptions { start: CursorStart::Offset(offset), ..self }
    }

    /// Starts at the first batch with a record at or after `time`. Later ones can hold earlier times.
    #[must_use]
    pub fn from_time(self, time: Timestamp) -> Self {
        CursorOptions { start: CursorStart::Time(time), ..self }
    }

    /// Leaves out aborted batches, and ends at the first open transaction. It takes an extra pass.
    #[must_use]
    pub fn read_committed(self) -> Self {
        CursorOptions { is_read_committed: true, ..self }
    }

    /// Opens all of `partition`, with its uploads if a bucket is among the paths.
    ///
    /// It fails if that cannot be listed, or is not one of `inventory`'s.
    pub fn open<'a>(
        &self,
        inventory: &'a Inventory,
        partition: &Partition,
    ) -> Result<PartitionCursor<'a>, Error> {
        let is_its_own =
            |dir: &&LogDir| dir.all_partitions.iter().any(|it| it.path() == partition.path());
        let Some(dir) =
            inventory.all_dirs().filter(|dir| dir.path() == partition.log_dir).find(is_its_own)
        else {
            return Err(Error::refused(partition.path(), "it is not in this inventory"));
        };
        let (root, whole) = (RootFacts::load(dir), partition.with_scope(Scope::Everything));
        let log = Arc::new(if inventory.buckets.is_empty() {
            LogFiles::list(&root, &whole)?
        } else {
            let contexts = Context::all_in(inventory);
            let context = Context::of(&contexts, dir)
                .unwrap_or_else(|| Context::of_remote(&contexts, partition));
            context.log(&root, &whole, &ALL_OFFSETS)?
        });
        let (cursor, first) = match self.start {
            CursorStart::FirstSegment => (LogCursor::at_start(&log.segments), Offset::MIN),
            CursorStart::Offset(offset) => (LogCursor::at_offset(&log.segments, offset), offset),
            CursorStart::Time(time) => {
                let cursor = LogCursor::at_time(&log.segments, time);
                let passed = cursor.start().1.last_offset;
                (cursor, passed.map_or(Offset::MIN, |last| last.saturating_add(1)))
            }
        };
        let resources = Resources::serial();
        let config_of = |log: &LogFiles| Context::config_in(&Context::all_in(inventory), log);
        let mut watch =
            FaultWatch::new(&log, Coverage::from_offset(&log, first), config_of, &resources);
        watch.enter(cursor.start());
        let isolation = self.is_read_committed.then(|| {
            let isolation = Isolation::of(&log, &resources.progress);
            let first_open = isolation.first_open(&log);
            (isolation, first_open)
        });
        Ok(PartitionCursor {
            cursor,
            watch,
            isolation,
            held_back: None,
            is_held_back: false,
            is_finished: false,
        })
    }
}

impl PartitionCursor<'_> {
    /// The next batch whose checksum holds. It borrows the cursor's buffer until the next call.
    pub fn next_batch(&mut self) -> Option<Batch<'_>> {
        while !self.is_finished {
            if self.advance() {
                return self.cursor.entry()?.1.intact_batch();
            }
        }
        None
    }

    /// What the cursor has found missing or damaged since the last call, in the words of a
    /// [`Check`](crate::Check). A gap can come as late as the end of its segment, so ask once more
    /// after the last batch.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        let faults = self.watch.take().into_iter().map(|read| read.finding);
        faults.chain(self.held_back.take()).collect()
    }

    /// Moves on by one entry, and says whether that has a batch to yield.
    fn advance(&mut self) -> bool {
        let Some((segment, entry)) = self.cursor.next_entry() else {
            self.watch.see_the_end();
            self.is_finished = true;
            return false;
        };
        self.watch.see(segment, &entry);
        let Some(batch) = entry.intact_batch() else { return false };
        match &self.isolation {
            Some((_, Some((first, producer)))) if batch.last_offset() >= *first => {
                // The walk goes on, since the transaction may look open only because its marker is lost.
                if !std::mem::replace(&mut self.is_held_back, true) {
                    self.held_back = Some(held_back(self.watch.log(), *first, *producer));
                }
                false
            }
            Some((isolation, _)) => !self.is_held_back && !isolation.is_aborted(segment, &batch),
            None => true,
        }
    }
}

impl fmt::Debug for PartitionCursor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PartitionCursor")
            .field("path", &self.watch.log().path())
            .finish_non_exhaustive()
    }
}
