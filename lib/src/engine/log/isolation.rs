//! What a `read_committed` consumer does not see: aborted transactions,
//! and everything from the first open transaction on.
//!
//! The markers in the log decide, so a missing `.txnindex` does not matter. Its entries are taken
//! as well, since they still know an abort whose marker was lost.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use super::cursor::LogCursor;
use super::end::LogEnd;
use super::files::LogFiles;
use super::survey::aborts::read_index;
use super::survey::batch::BatchFacts;
use super::survey::producers::SnapshotFacts;
use super::survey::transactions::{OpenTransaction, TransactionSpan, TransactionTracker};
use crate::base::{Offset, Offsets, Position};
use crate::engine::run::Progress;
use crate::format::{AbortedTransaction, Batch, Decompressor, FileKind};
use crate::io::Place;

/// How the transactions in some part of a log end.
#[derive(Debug, Default)]
pub(crate) struct Isolation {
    tracker: TransactionTracker,
    /// By producer, in order. A committed transaction with no gap inside is not kept.
    ended: HashMap<i64, Vec<TransactionSpan>>,
    /// Where each producer's running transaction began, and where its aborted ones lie, in order.
    /// A batch is judged by its place, since its offset lies outside its checksum.
    begun: HashMap<i64, BatchPlace>,
    aborted: HashMap<i64, Vec<AbortedPlaces>>,
}

/// A segment's place in the log, and a position in it.
type BatchPlace = (usize, Position);

#[derive(Debug)]
struct AbortedPlaces {
    places: Range<BatchPlace>,
    /// The transaction's first offset by the `.txnindex`. Earlier batches lost their commit marker.
    first_offset: Offset,
}

impl Isolation {
    /// Follows all of a log. What cannot be read is for the reader of its records to report.
    pub(crate) fn of(log: &LogFiles, progress: &Progress) -> Self {
        Isolation::follow(log, LogCursor::at_start(&log.segments), |_, _, _| {
            progress.is_cancelled()
        })
    }

    /// Follows the segment at `index` from `start` to `end`, and then the log until the transactions
    /// that are open there have ended.
    pub(crate) fn of_part(log: &LogFiles, index: usize, start: Place, end: Position) -> Self {
        let cursor = LogCursor::at(&log.segments, index, start);
        Isolation::follow_past(log, cursor, |_, place, _| place < (index, end))
    }

    /// The same for some offsets of a log.
    pub(crate) fn of_offsets(log: &LogFiles, offsets: &Offsets) -> Self {
        let cursor = LogCursor::at_index_entry(&log.segments, *offsets.start());
        // One batch may have a wrong offset, so it takes two to show that the end is passed.
        Isolation::follow_past(log, cursor, |tracker, _, first| {
            tracker.next_offset().is_none_or(|next| next.min(first) <= *offsets.end())
        })
    }

    fn follow_past(
        log: &LogFiles,
        cursor: LogCursor,
        is_inside: impl Fn(&TransactionTracker, BatchPlace, Offset) -> bool,
    ) -> Self {
        let mut awaited: Option<Vec<(i64, TransactionSpan)>> = None;
        Isolation::follow(log, cursor, |tracker, place, first| {
            if awaited.is_none() && is_inside(tracker, place, first) {
                return false;
            }
            let awaited = awaited.get_or_insert_with(|| tracker.all_running().collect());
            let has_ended = |(id, span): &mut (i64, TransactionSpan)| {
                tracker.running(*id).is_none_or(|running| running.first != span.first)
            };
            while awaited.pop_if(has_ended).is_some() {}
            awaited.is_empty()
        })
    }

    /// `is_done` is asked before each batch, with its place and its first offset.
    fn follow(
        log: &LogFiles,
        mut cursor: LogCursor,
        mut is_done: impl FnMut(&TransactionTracker, BatchPlace, Offset) -> bool,
    ) -> Self {
        let (mut isolation, mut decompressor) = (Isolation::default(), Decompressor::new());
        let (mut unentered, mut indexed) = (cursor.start().0, VecDeque::new());
        let mut is_after_damage = false;
        loop {
            let next = cursor.next_entry();
            // An empty segment has no entry, and can still have an index.
            while unentered < next.as_ref().map_or(log.segments.len(), |(segment, _)| segment + 1) {
                isolation.pass_entries(&mut indexed, Offset::MAX, Some((unentered, 0)));
                indexed = indexed_aborts(log, unentered);
                decompressor.set_limits(log.segments[unentered].log.limits());
                unentered += 1;
            }
            let Some((segment, entry)) = next else { break };
            let Some(batch) = entry.intact_batch() else {
                is_after_damage = true;
                continue;
            };
            let (place, first) = ((segment, batch.position()), batch.head().known_first_offset());
            let is_after_a_gap = isolation.next_offset().is_some_and(|next| next < first);
            let lost_before =
                (std::mem::take(&mut is_after_damage) || is_after_a_gap).then_some(place);
            isolation.pass_entries(&mut indexed, first, lost_before);
            if is_done(&isolation.tracker, place, first) {
                return isolation;
            }
            let entry = indexed.front().copied().filter(|it| it.last_offset == batch.last_offset());
            if entry.is_some() {
                indexed.pop_front();
            }
            isolation.add_at(place, &batch, entry.as_ref(), &mut decompressor);
        }
        isolation.pass_entries(&mut indexed, Offset::MAX, Some((log.segments.len(), 0)));
        isolation
    }

    /// The offset after the last batch that was followed.
    pub(crate) fn next_offset(&self) -> Option<Offset> {
        self.tracker.next_offset()
    }

    /// Drops the `.txnindex` entries whose markers lie below `offset`. If `lost_before` is set, damage or a gap
    /// that ends there has taken those markers, so their transactions are aborted there.
    fn pass_entries(
        &mut self,
        indexed: &mut VecDeque<AbortedTransaction>,
        offset: Offset,
        lost_before: Option<BatchPlace>,
    ) {
        while let Some(&entry) = indexed.front().filter(|entry| entry.last_offset < offset) {
            indexed.pop_front();
            if let Some(end) = lost_before {
                self.tracker.forget(entry.producer_id);
                self.abort(entry.producer_id, end, entry.first_offset);
            }
        }
    }

    fn abort(&mut self, producer_id: i64, end: BatchPlace, first_offset: Offset) {
        if let Some(start) = self.begun.remove(&producer_id) {
            let aborted = self.aborted.entry(producer_id).or_default();
            aborted.push(AbortedPlaces { places: start..end, first_offset });
        }
    }

    fn add_at(
        &mut self,
        place: BatchPlace,
        batch: &Batch<'_>,
        entry: Option<&AbortedTransaction>,
        decompressor: &mut Decompressor,
    ) {
        let facts = BatchFacts::of(batch, decompressor);
        let id = facts.producer_id;
        match self.tracker.add_batch(&facts).and_then(|end| end.ended) {
            Some(span) if span.is_aborted => {
                // If a commit marker was lost, the aborted transaction began later than it seems.
                let later = entry.filter(|it| it.producer_id == id && it.first_offset > span.first);
                self.abort(id, place, later.map_or(Offset::MIN, |entry| entry.first_offset));
            }
            Some(_) => _ = self.begun.remove(&id),
            None if batch.is_transactional_data() && facts.records > 0 => {
                _ = self.begun.entry(id).or_insert(place)
            }
            None => {}
        }
    }

    /// Takes in the next batch, for a caller that walks the log itself and then asks [`at`](Self::at).
    pub(crate) fn add(&mut self, batch: &Batch<'_>, decompressor: &mut Decompressor) {
        let facts = BatchFacts::of(batch, decompressor);
        let Some(span) = self.tracker.add_batch(&facts).and_then(|end| end.ended) else { return };
        if span.is_aborted || span.ends_in_a_gap || span.resumed_at.is_some() {
            self.ended.entry(facts.producer_id).or_default().push(span);
        }
    }

    /// The transaction of `producer_id` that is under way at `offset`, if it is open or kept in `ended`.
    pub(crate) fn at(&self, producer_id: i64, offset: Offset) -> Option<TransactionSpan> {
        let has_begun = |span: &TransactionSpan| span.first <= offset;
        self.tracker.running(producer_id).filter(has_begun).or_else(|| {
            let ended = self.ended.get(&producer_id)?;
            let next =
                ended.partition_point(|span| span.marker.is_some_and(|marker| marker <= offset));
            ended.get(next).copied().filter(has_begun)
        })
    }

    /// Whether `batch` is data of an aborted transaction. `segment` is the index of its segment in the log.
    pub(crate) fn is_aborted(&self, segment: usize, batch: &Batch<'_>) -> bool {
        if !batch.is_transactional_data() {
            return false;
        }
        let Some(aborted) = batch.producer_id().and_then(|id| self.aborted.get(&id)) else {
            return false;
        };
        let place = (segment, batch.position());
        let next = aborted.get(aborted.partition_point(|it| it.places.end <= place));
        next.is_some_and(|it| it.places.contains(&place) && batch.last_offset() >= it.first_offset)
    }

    pub(crate) fn is_open(&self, segment: usize, batch: &Batch<'_>) -> bool {
        let begun = batch.producer_id().and_then(|id| self.begun.get(&id));
        batch.is_transactional_data()
            && begun.is_some_and(|&begun| begun <= (segment, batch.position()))
    }

    /// The transactions that no marker has ended, with their producers, in no order.
    pub(crate) fn open(&self) -> impl Iterator<Item = (i64, TransactionSpan)> {
        self.tracker.all_running()
    }

    /// The first offset and the producer of the oldest transaction that is open in `log`, which was
    /// followed whole. Only a producer snapshot knows one whose data has expired.
    pub(crate) fn first_open(&self, log: &LogFiles) -> Option<(Offset, i64)> {
        let to_a_broker = self.tracker.open(newest_snapshot(log, LogEnd::of(log)).as_ref());
        let to_a_broker = to_a_broker.iter().map(|open| (open.first_offset, open.producer_id));
        self.open().map(|(producer_id, span)| (span.first, producer_id)).chain(to_a_broker).min()
    }
}

/// The entries in the `.txnindex` of the segment at `index`, and of any segments that are gone after it.
fn indexed_aborts(log: &LogFiles, index: usize) -> VecDeque<AbortedTransaction> {
    let last = log.ceiling(index).map_or(Offset::MAX, |ceiling| ceiling - 1);
    let files = log.listing.within(&(log.segments[index].base_offset()..=last));
    let indexes = files.filter(|file| file.is_live(FileKind::TransactionIndex));
    indexes.flat_map(|file| read_index(file).content.unwrap_or_default()).collect()
}

/// The oldest transaction that a broker would find open. It reads from the newest snapshot on.
pub(crate) fn oldest_open_transaction(log: &LogFiles, end: LogEnd) -> Option<OpenTransaction> {
    let snapshot = newest_snapshot(log, end);
    let cursor =
        LogCursor::at_offset(&log.segments, snapshot.as_ref().map_or(0, SnapshotFacts::offset));
    let followed = Isolation::follow(log, cursor, |_, _, _| false);
    followed.tracker.open(snapshot.as_ref()).first().copied()
}

/// The producer snapshot that a broker would load.
fn newest_snapshot(log: &LogFiles, end: LogEnd) -> Option<SnapshotFacts> {
    let mut snapshots = log.listing.live(FileKind::ProducerSnapshot).map(SnapshotFacts::load_alone);
    snapshots.rfind(|facts| facts.is_usable(end.end_offset))
}
