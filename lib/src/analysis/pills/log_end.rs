//! What the end of one copy says, read without a pass over the whole log.

use std::collections::HashMap;

use super::topics::TopicCopy;
use crate::base::Offset;
use crate::format::ProducerSnapshot;
use crate::io::{Buffer, DamageCause, Entry};

/// How far a copy got. The greatest is the one that a leader would serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LogEnd {
    leader_epoch: Option<i32>,
    pub(super) offset: Offset,
}

impl LogEnd {
    pub(super) fn of(replica: &TopicCopy<'_>) -> Self {
        let base = replica.segments.last().map_or(0, |placed| placed.segment.base_offset());
        let mut end = LogEnd { leader_epoch: None, offset: base };
        entries_from(replica, Offset::MAX, |entry| {
            let last = match (entry.intact_batch(), entry) {
                (Some(batch), _) => {
                    end.leader_epoch = batch.leader_epoch();
                    Some(batch.last_offset())
                }
                // A broker counts a batch that fails its checksum, and not one that is cut short.
                (None, Entry::Damage(damage)) if *damage.cause() != DamageCause::Truncated => {
                    damage.claimed_offsets().map(|offsets| *offsets.end())
                }
                _ => None,
            };
            end.offset = end.offset.max(last.map_or(0, |last| last.saturating_add(1)));
        });
        // A leader that wrote nothing shows only in the checkpoint.
        let checkpointed = replica.epochs().epoch_at(end.offset);
        LogEnd { leader_epoch: end.leader_epoch.max(checkpointed), ..end }
    }
}

/// The first offset and the producer of the oldest transaction that is open at `end`.
pub(super) fn open_transaction(replica: &TopicCopy<'_>, end: LogEnd) -> Option<(Offset, i64)> {
    let snapshot = replica.producer_snapshots.iter().rev().find_map(|file| {
        let offset = file.offset().filter(|&offset| offset <= end.offset)?;
        let bytes = file.read().ok()?;
        let producers = ProducerSnapshot::parse(&bytes).ok()?.producers();
        let open = producers.filter(|state| state.transaction_first_offset >= 0);
        Some((
            offset,
            open.map(|state| (state.producer_id, state.transaction_first_offset)).collect(),
        ))
    });
    let (from, mut open): (_, HashMap<_, _>) = snapshot.unwrap_or_default();
    entries_from(replica, from, |entry| {
        let Some(batch) = entry.intact_batch() else { return };
        let is_new = batch.is_transactional() && batch.last_offset() >= from;
        let Some(producer) = batch.producer_id().filter(|_| is_new) else { return };
        if batch.is_control() {
            open.remove(&producer);
        } else if batch.record_count() > Some(0) {
            open.entry(producer).or_insert(batch.head().known_first_offset());
        }
    });
    open.into_iter().map(|(producer, offset)| (offset, producer)).min()
}

/// Visits the entries from the index entry for `offset` on.
fn entries_from(replica: &TopicCopy<'_>, offset: Offset, mut visit: impl FnMut(&Entry<'_>)) {
    for placed in replica.segments_from(offset) {
        let Ok(mut scanner) = placed.site.file.scanner(Buffer::default()) else { continue };
        placed.segment.seek_index_entry(&mut scanner, offset);
        while let Some(entry) = scanner.next_entry() {
            visit(&entry);
        }
    }
}
