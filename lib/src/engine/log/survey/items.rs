//! The workers' part of the survey: an item for each entry of a scan, or for each row of plain batches.

use super::batch::{BatchFacts, BatchFlags, Depth, Flaw, FlawKind, from_header, open, open_data};
use super::row::{self, Row};
use crate::format::{Batch, Decompressor};
use crate::io::{Entry, SoundBatches};

pub(crate) enum ScanItem {
    Batch(BatchFacts),
    /// A row always comes right after the item for the batch that it continues.
    Row(Box<Row>),
    Flaw(Box<Flaw>),
}

pub(super) fn summarise_sound(
    batches: &mut SoundBatches<'_>,
    depth: Depth,
    decompressor: &mut Decompressor,
    items: &mut Vec<ScanItem>,
) {
    loop {
        if let Some(ScanItem::Row(row)) = items.last_mut() {
            match depth {
                Depth::Records => row.extend(batches, |batch| {
                    open_data(batch, decompressor, &from_header(batch)).ok()
                }),
                _ => row.extend(batches, |_| Some(BatchFlags::default())),
            }
        }
        let Some(batch) = batches.next() else { return };
        summarise_batch(&batch, depth, decompressor, items);
    }
}

pub(super) fn summarise(
    entry: Entry<'_>,
    depth: Depth,
    decompressor: &mut Decompressor,
    items: &mut Vec<ScanItem>,
) {
    let bytes = entry.range();
    let (kind, intact) = match entry {
        Entry::Batch(batch) => return summarise_batch(&batch, depth, decompressor, items),
        Entry::Padding(_) => (FlawKind::Padding, None),
        Entry::Unreadable(unreadable) => (FlawKind::Unreadable(unreadable), None),
        Entry::Damage(damage) => {
            let intact = damage.intact_batch();
            (FlawKind::Damage(damage.facts), intact)
        }
    };
    items.push(ScanItem::Flaw(Box::new(Flaw { bytes, kind })));
    if let Some(batch) = intact {
        // These bytes already have a flaw, so records that do not decode get no second one.
        let is_opened =
            depth == Depth::Records && BatchFacts::decoded(&batch, decompressor).is_ok();
        summarise_batch(
            &batch,
            if is_opened { depth } else { Depth::Checksums },
            decompressor,
            items,
        );
    }
}

fn summarise_batch(
    batch: &Batch<'_>,
    depth: Depth,
    decompressor: &mut Decompressor,
    items: &mut Vec<ScanItem>,
) {
    let mut facts = from_header(batch);
    let flaw =
        |facts: &BatchFacts, kind| ScanItem::Flaw(Box::new(Flaw { bytes: facts.bytes(), kind }));
    if let Some(error) = batch.contradiction() {
        let count = batch.record_count().unwrap_or(0);
        let kind = FlawKind::BadHeader { error, first_offset: facts.first_offset, count };
        return items.push(flaw(&facts, kind));
    }
    if let Err(error) = open(batch, depth, decompressor, &mut facts) {
        facts.flags.add_if(true, BatchFlags::UNDECODABLE);
        items.push(flaw(&facts, FlawKind::Undecodable(error)));
    }
    push_batch(items, facts);
}

fn push_batch(items: &mut Vec<ScanItem>, batch: BatchFacts) {
    match &mut items[..] {
        [.., ScanItem::Row(row)] if row.can_take(&batch) => row.push(&batch),
        // A row begins only after a few plain batches, since a short one costs more than it saves.
        [.., ScanItem::Batch(first), ScanItem::Batch(second), ScanItem::Batch(last)]
            if row::follows(first, second)
                && row::follows(second, last)
                && row::follows(last, &batch) =>
        {
            let mut row = Box::new(Row::after(*last));
            row.push(&batch);
            items.push(ScanItem::Row(row));
        }
        _ => items.push(ScanItem::Batch(batch)),
    }
}
