//! Whether batches from a copy that is less compacted would undo a deletion or an abort.
//!
//! The cleaner removes a tombstone or a marker once nothing that it speaks of is left. Batches that
//! come back without it are served as if they had never been deleted, or had been committed.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use twox_hash::XxHash3_64;

use super::piece::Piece;
use crate::base::Offset;
use crate::base::error::Error;
use crate::codec::Decompressor;
use crate::format::batch::Batch;
use crate::format::record::Record;
use crate::parallel::Resources;

/// Whether the cleaner has removed anything from the batches that `follow` a hole, beyond the end of
/// `donor`. The donor cannot tell whether that was a tombstone.
pub(super) fn has_missed_a_cleaning(
    donor: &[Piece],
    follow: &[Piece],
    resources: &Resources,
) -> Result<bool, Error> {
    let seen = donor.last().map_or(0, |piece| piece.last + 1);
    let unseen = &follow[follow.partition_point(|piece| piece.last < seen)..];
    let mut records = 0;
    each_record(unseen, resources, |_, record| records += i64::from(record.offset() >= seen))?;
    Ok(unseen.last().is_some_and(|last| records <= last.last - seen))
}

/// Whether `donor` has a tombstone or a marker for something in `taken`, and the batches that
/// `follow` the hole have nothing in its place.
pub(super) fn would_revive(
    taken: &[Piece],
    donor: &[Piece],
    follow: &[Piece],
    resources: &Resources,
) -> Result<bool, Error> {
    let (mut keys, mut in_transaction) = (HashSet::new(), HashSet::new());
    each_record(taken, resources, |batch, record| match key_of(batch, record) {
        _ if batch.is_control() => _ = in_transaction.remove(&batch.producer_id()),
        key => {
            keys.extend(key);
            in_transaction.extend(batch.is_transactional().then(|| batch.producer_id()));
        }
    })?;

    let last_taken = taken.iter().map(|piece| piece.last).max();
    let end = follow.last().map(|piece| piece.last);
    let (mut deleted, mut markers) = (HashSet::new(), HashMap::<_, Offset>::new());
    each_record(donor, resources, |batch, record| match key_of(batch, record) {
        _ if Some(record.offset()) <= last_taken || Some(record.offset()) > end => {}
        Some(key) if record.value().is_none() && keys.contains(&key) => _ = deleted.insert(key),
        None if batch.is_control() && in_transaction.remove(&batch.producer_id()) => {
            markers.insert(batch.producer_id(), record.offset());
        }
        _ => {}
    })?;

    if !deleted.is_empty() || !markers.is_empty() {
        each_record(follow, resources, |batch, record| match key_of(batch, record) {
            Some(key) => _ = deleted.remove(&key),
            None if markers.get(&batch.producer_id()) == Some(&record.offset()) => {
                markers.remove(&batch.producer_id());
            }
            None => {}
        })?;
    }
    Ok(!deleted.is_empty() || !markers.is_empty())
}

fn key_of(batch: &Batch<'_>, record: &Record<'_>) -> Option<u64> {
    record.key().filter(|_| !batch.is_control()).map(XxHash3_64::oneshot)
}

fn each_record(
    pieces: &[Piece],
    resources: &Resources,
    mut visit: impl FnMut(&Batch<'_>, &Record<'_>),
) -> Result<(), Error> {
    pieces.iter().try_for_each(|piece| {
        let mut decompressor = Decompressor::with_limits(piece.file.limits());
        piece.walk(resources, |batch| {
            // Only batches that decode have become pieces.
            let records = batch.records(&mut decompressor).into_iter().flatten().flatten();
            records.for_each(|record| visit(batch, &record));
            Ok(ControlFlow::Continue(()))
        })
    })
}
