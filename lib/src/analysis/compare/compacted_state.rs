//! Compares the final states that a read_committed consumer would build from two compacted copies.
//!
//! Only a key with a record on one side alone can differ, so only those are followed.

use std::collections::BTreeMap;
use std::io;

use twox_hash::XxHash3_128;

use super::difference::{Blame, Difference, DifferenceKind, Scattered};
use super::external_sort::{self, LastRecords, Served};
use super::gaps::Gaps;
use super::key_filter::KeyFilter;
use super::pair::Pair;
use crate::base::{Offset, Offsets};
use crate::engine::log::Isolation;
use crate::format::Marker;

/// The offsets that differ, by cause, by the side at fault, and by whether a lost segment looks the same.
#[derive(Default)]
struct Found(BTreeMap<(DifferenceKind, usize, bool), Scattered>);

struct States<'a> {
    pair: &'a Pair<'a>,
    shared: &'a Offsets,
    /// From the start of `shared` to each log's end. Later records explain what a copy's cleaner removed.
    readable: Offsets,
    transactions: [Isolation; 2],
    gaps: [Gaps; 2],
}

/// What compaction cannot explain in `shared`, where both copies have the same history.
pub(super) fn differences(pair: &Pair<'_>, shared: &Offsets) -> Vec<Difference> {
    let readable = *shared.start()..=Offset::MAX;
    let mut gaps = [0, 1].map(|_| Gaps::starting_at(*shared.start()));
    let mut transactions = [0, 1].map(|_| Isolation::default());
    let mut decompressor = pair.set.decompressor();
    for side in 0..2 {
        let (Some(mut cursor), Some(log)) = (pair.cursor(side, &readable), pair.log(side)) else {
            continue;
        };
        while let Some((batch, span)) = cursor.next_batch() {
            gaps[side].add(&batch, span, log);
            transactions[side].add(&batch, &mut decompressor);
        }
        gaps[side].end_at(pair.print(side).end);
    }
    let states = States { pair, shared, readable, transactions, gaps };
    let mut found = Found::default();
    for side in 0..2 {
        states.find_lost_markers(side, &mut found);
    }
    external_sort::for_each_key(
        pair.set.setting.temp_space,
        |records| (0..2).try_for_each(|side| states.read_keys(side, records)),
        |last| states.judge(last, &mut found),
    );

    let found = found.0.into_iter().map(|((cause, odd, is_ambiguous), scattered)| {
        let difference = scattered.into_difference(cause, pair.from(odd));
        if is_ambiguous { Difference { blame: Blame::Possible, ..difference } } else { difference }
    });
    found.collect()
}

impl Found {
    fn note(&mut self, cause: DifferenceKind, odd: usize, offset: Offset, is_ambiguous: bool) {
        self.0.entry((cause, odd, is_ambiguous)).or_default().add(offset);
    }
}

impl States<'_> {
    /// Whether damage in `side` may hide anything from `offset` on.
    fn is_damaged_from(&self, side: usize, offset: Offset) -> bool {
        self.pair.print(side).hides(&(offset..=Offset::MAX))
    }

    /// Whether `side` has `offset` in a transaction of `producer` that is aborted or open.
    fn withholds(&self, side: usize, producer: i64, offset: Offset) -> bool {
        let transaction = self.transactions[side].at(producer, offset);
        transaction.is_some_and(|it| it.is_aborted || it.marker.is_none())
    }

    /// Finds the transactions of `side` that go on where the other copy shows that they ended.
    fn find_lost_markers(&self, side: usize, found: &mut Found) {
        let other = 1 - side;
        let Some(mut cursor) = self.pair.cursor(other, self.shared) else { return };
        let mut decompressor = self.pair.set.decompressor();
        let mut lost = BTreeMap::new();
        while let Some((batch, span)) = cursor.next_batch() {
            if let Some(marker) = Marker::of(&batch, &mut decompressor)
                && let Some(own) = self.transactions[side].at(marker.producer_id, span.first)
                && (own.marker.is_none() || own.is_aborted == marker.is_commit)
            {
                lost.entry(own.first).or_insert(span.first);
            }
        }

        // The cleaner stops at an open transaction, so a transaction below its checkpoint has ended.
        let cleaned = self.pair.print(other).first_dirty.filter(|&at| at - 1 <= *self.shared.end());
        for (producer, open) in self.transactions[side].open() {
            let there = self.transactions[other].at(producer, open.first);
            let is_open_there = there.is_some_and(|it| it.marker.is_none());
            if cleaned.is_some_and(|cleaned| open.first < cleaned) && !is_open_there {
                lost.entry(open.first).or_insert(open.first);
            }
        }
        for (first, marker) in lost {
            if !self.is_damaged_from(side, first) {
                found.note(DifferenceKind::MarkerLost, side, first, false);
                if marker > first {
                    found.note(DifferenceKind::MarkerLost, side, marker, false);
                }
            }
        }
    }

    fn read_keys(&self, side: usize, records: &mut LastRecords<'_>) -> io::Result<()> {
        let Some(mut cursor) = self.pair.cursor(side, &self.readable) else { return Ok(()) };
        let mut decompressor = self.pair.set.decompressor();
        let one_sided = self.pair.one_sided_keys.borrow();
        while let Some((batch, _)) = cursor.next_batch()
            && !self.pair.set.is_cancelled()
        {
            let producer = batch.transaction_owner();
            if batch.is_control()
                || producer.is_some_and(|id| self.withholds(side, id, batch.last_offset()))
            {
                continue;
            }
            for record in batch.decodable_records(&mut decompressor) {
                // The cleaner drops records without a key. If the topic may be uncompacted, the offset
                // is the key.
                let hash = match record.key() {
                    _ if record.offset() < *self.readable.start() => continue,
                    Some(key) if !one_sided.may_hold(KeyFilter::hash(key)) => continue,
                    Some(key) => XxHash3_128::oneshot(key),
                    None if self.pair.set.is_compacted() == Some(true) => continue,
                    None => XxHash3_128::oneshot_with_seed(1, &record.offset().to_le_bytes()),
                };
                let (offset, is_tombstone) = (record.offset(), record.value().is_none());
                let producer = producer.unwrap_or(-1);
                records.add(hash, side, Served { offset, producer, is_tombstone })?;
            }
        }
        Ok(())
    }

    /// Notes in `found` what it means if the two sides' `last` records of one key differ.
    fn judge(&self, last: [Option<Served>; 2], found: &mut Found) {
        let offsets = last.map(|last| last.map(|last| last.offset));
        let (holder, other) = if offsets[0] > offsets[1] { (0, 1) } else { (1, 0) };
        if offsets[0] == offsets[1] {
            return;
        }
        let Some(record) = last[holder] else { return };
        let offset = record.offset;
        let earlier_value = last[other].filter(|last| !last.is_tombstone);
        // The other copy may hold the record in a transaction that it has yet to see end.
        let is_undecided_there = self.withholds(other, record.producer, offset);
        if offset > *self.shared.end()
            || is_undecided_there
            || (0..2).any(|side| self.is_damaged_from(side, offset))
        {
            return;
        }
        if record.is_tombstone {
            if let Some(stale) = earlier_value {
                found.note(DifferenceKind::TombstoneLost, other, stale.offset, false);
            }
            return;
        }
        let own = self.transactions[holder].at(record.producer, offset);
        let may_be_two_transactions = own
            .is_some_and(|own| own.resumed_at.is_some_and(|at| at > offset))
            && self.transactions[other].at(record.producer, offset).is_none();
        let (holding, lacking) = (&self.gaps[holder], &self.gaps[other]);
        if may_be_two_transactions {
            found.note(DifferenceKind::MarkerLost, holder, offset, false);
        } else if earlier_value.is_some() {
            // A tombstone would have removed the earlier value too, so the record was lost.
            found.note(DifferenceKind::Missing, other, offset, false);
        } else if lacking.has_gap_after(*self.shared.end()) {
            found.note(DifferenceKind::TombstoneAhead, holder, offset, false);
        } else if holding.has_gap_after(offset) {
            let is_ambiguous = lacking.may_lack_segment_at(offset);
            found.note(DifferenceKind::TombstoneLost, holder, offset, is_ambiguous);
        } else {
            found.note(DifferenceKind::Missing, other, offset, false);
        }
    }
}
