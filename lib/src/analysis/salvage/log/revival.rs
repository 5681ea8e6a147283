//! Whether batches from a copy that is compacted otherwise would undo a deletion or an abort.
//!
//! The cleaner removes a tombstone or a marker once nothing that it speaks of is left. So a record
//! must never be joined to a log from which its tombstone or marker has gone: neither a record of a
//! copy that is less compacted, nor one of this log when the copy is compacted further.

use std::collections::{HashMap, HashSet};

use twox_hash::XxHash3_64;

use super::piece::Piece;
use crate::base::{Error, Offset, OffsetSet, Offsets};
use crate::format::{Batch, Decompressor, Marker, Record};

/// The offsets at which a log has records, as ranges in order.
pub(super) struct Occupied(Vec<Offsets>);

impl Occupied {
    pub(super) fn by(pieces: &[Piece]) -> Result<Self, Error> {
        let mut ranges: Vec<Offsets> = Vec::new();
        each_record(pieces, |_, record| match ranges.last_mut() {
            Some(last) if last.end().checked_add(1) == Some(record.offset()) => {
                *last = *last.start()..=record.offset();
            }
            _ => ranges.push(record.offset()..=record.offset()),
        })?;
        Ok(Occupied(ranges))
    }

    pub(super) fn has_all(&self, offsets: &Offsets) -> bool {
        self.first_lacking(offsets).is_none()
    }

    /// The first offset at which `other` has a record, and this log has none.
    pub(super) fn first_beyond(&self, other: &Occupied) -> Option<Offset> {
        other.0.iter().find_map(|offsets| self.first_lacking(offsets))
    }

    fn first_lacking(&self, offsets: &Offsets) -> Option<Offset> {
        let holder = self.0.get(self.0.partition_point(|range| range.end() < offsets.start()));
        match holder.filter(|range| range.contains(offsets.start())) {
            Some(range) => (range.end() < offsets.end()).then(|| range.end() + 1),
            None => Some(*offsets.start()),
        }
    }
}

/// Whether `donor` has a tombstone or a marker for something in `taken`, and the batches that
/// `follow` the hole have nothing in its place. `taken` must not be empty.
pub(super) fn would_revive(
    taken: &[Piece],
    donor: &[Piece],
    follow: &[Piece],
) -> Result<bool, Error> {
    let (mut keys, mut in_transaction) = (HashSet::new(), HashSet::new());
    each_record(taken, |batch, record| match key_of(batch, record) {
        _ if batch.is_control() => _ = in_transaction.remove(&batch.producer_id()),
        key => {
            keys.extend(key);
            in_transaction.extend(batch.is_transactional().then(|| batch.producer_id()));
        }
    })?;

    // What the donor has at offsets that the copy will have too is no danger.
    let (kept, borrowed) = (Occupied::by(follow)?, Occupied::by(taken)?);
    let is_gone =
        |offset| !kept.has_all(&(offset..=offset)) && !borrowed.has_all(&(offset..=offset));
    let (first, last_taken) = (taken[0].first, taken[taken.len() - 1].last);
    let last = follow.last().map_or(last_taken, |piece| piece.last.max(last_taken));
    let (mut deleted, mut has_lost_a_marker) = (HashMap::new(), false);
    each_record(donor, |batch, record| {
        let offset = record.offset();
        if offset < first || offset > last {
            return;
        }
        if batch.is_control() {
            let ends_one = offset > last_taken && in_transaction.remove(&batch.producer_id());
            has_lost_a_marker |= ends_one && is_gone(offset);
        } else if let Some(key) = key_of(batch, record).filter(|key| keys.contains(key))
            && record.value().is_none()
            && is_gone(offset)
        {
            deleted.insert(key, offset);
        }
    })?;

    if !deleted.is_empty() {
        each_committed(follow, |record| {
            if deleted.get(&record.key).is_some_and(|&tombstone| tombstone < record.offset) {
                deleted.remove(&record.key);
            }
        })?;
    }
    Ok(has_lost_a_marker || !deleted.is_empty())
}

/// Whether `copy` still serves a record that `own` has cleaned away for good. It then missed a
/// tombstone or an abort. `holes` are where `own` cannot tell.
pub(super) fn has_missed_a_deletion(
    copy: &[Piece],
    own: &[Piece],
    holes: &OffsetSet,
) -> Result<bool, Error> {
    let Some(known) = own.first().zip(own.last()).map(|(a, b)| a.first..=b.last) else {
        return Ok(false);
    };
    let kept = Occupied::by(own)?;
    let is_cleaned = |offset| {
        known.contains(&offset)
            && !kept.has_all(&(offset..=offset))
            && !holes.overlaps(&(offset..=offset))
    };
    // By key, the offset of the last record, while that is one which `own` lacks.
    let mut suspects = HashMap::new();
    let unended = each_committed(copy, |record| {
        if suspects.get(&record.key).is_none_or(|&offset| offset < record.offset) {
            match !record.is_tombstone && is_cleaned(record.offset) {
                true => suspects.insert(record.key, record.offset),
                false => suspects.remove(&record.key),
            };
        }
    })?;
    Ok(!suspects.is_empty() || unended.iter().any(|record| is_cleaned(record.offset)))
}

struct Keyed {
    key: u64,
    offset: Offset,
    is_tombstone: bool,
}

/// Passes on each keyed record once it is committed. Returns those of the transactions left open.
fn each_committed(pieces: &[Piece], mut visit: impl FnMut(&Keyed)) -> Result<Vec<Keyed>, Error> {
    let mut pending = HashMap::<_, Vec<Keyed>>::new();
    let mut decompressor = Decompressor::new();
    each_record(pieces, |batch, record| {
        if let Some(marker) = Marker::of(batch, &mut decompressor) {
            let records = pending.remove(&batch.producer_id()).unwrap_or_default();
            if marker.is_commit {
                records.iter().for_each(&mut visit);
            }
        } else if let Some(key) = key_of(batch, record) {
            let keyed =
                Keyed { key, offset: record.offset(), is_tombstone: record.value().is_none() };
            match batch.is_transactional() {
                true => pending.entry(batch.producer_id()).or_default().push(keyed),
                false => visit(&keyed),
            }
        }
    })?;
    Ok(pending.into_values().flatten().collect())
}

fn key_of(batch: &Batch<'_>, record: &Record<'_>) -> Option<u64> {
    if batch.is_control() { None } else { record.key().map(XxHash3_64::oneshot) }
}

fn each_record(
    pieces: &[Piece],
    mut visit: impl FnMut(&Batch<'_>, &Record<'_>),
) -> Result<(), Error> {
    pieces.iter().try_for_each(|piece| {
        let mut decompressor = Decompressor::with_limits(piece.file.limits());
        piece.for_each(|batch| {
            // Only batches that decode have become pieces.
            batch.decodable_records(&mut decompressor).for_each(|record| visit(batch, &record));
        })
    })
}
