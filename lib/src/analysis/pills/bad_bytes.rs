//! What a fault of the log means to a consumer: where it can go on.

use super::output::{Effect, Pill};
use crate::base::Offset;
use crate::engine::finding::Impact;
use crate::engine::log::{FlawKind, LogCursor, LogFault, LogFaultKind, LogFiles, ReadFault};
use crate::io::{DamageCause, DamageFacts, Place, Segment};

/// Bytes that no client gets past, offsets that are gone, or bytes that were not checked.
#[derive(Clone, Debug)]
pub(super) struct BadBytes {
    pub(super) pill: Pill,
    /// The last offset from which a fetch meets it.
    pub(super) last_in_the_way: Offset,
}

impl BadBytes {
    /// `None` if no fetch from `floor` on can meet the fault.
    pub(super) fn of(log: &LogFiles, read: ReadFault, floor: Offset) -> Option<Self> {
        let (mut next_good_offset, mut producer_id) = (None, None);
        let ceiling = log.ceiling(read.segment);
        match &read.fault.kind {
            LogFaultKind::Flaw(_, FlawKind::Damage(damage)) => {
                next_good_offset =
                    offset_past(damage, &read.fault, &log.segments[read.segment], ceiling);
            }
            LogFaultKind::Flaw(_, FlawKind::Padding) | LogFaultKind::ZeroTail => {
                next_good_offset = ceiling
            }
            LogFaultKind::Flaw(_, FlawKind::Undecodable(_) | FlawKind::BadHeader { .. }) => {
                let start = Place::at(read.fault.bytes.as_ref()?.start);
                let mut cursor = LogCursor::at(&log.segments, read.segment, start);
                if let Some(batch) = cursor.next_batch() {
                    producer_id = batch.producer_id();
                    // A header that counts more records than it spans has used up only those it spans.
                    let last = batch.last_offset().max(batch.head().known_first_offset());
                    next_good_offset = match read.fault.impact {
                        Impact::Unchecked => None,
                        _ => last.checked_add(1),
                    };
                }
            }
            _ => {}
        }
        // A consumer steps over a gap, and reads a batch with a wrong offset all the same.
        let stops_consumers = matches!(
            read.fault.kind,
            LogFaultKind::Unread | LogFaultKind::Flaw(..) | LogFaultKind::ZeroTail
        );
        let last_in_the_way = match next_good_offset {
            Some(next) => next - 1,
            None if stops_consumers => Offset::MAX,
            None => read.fault.offsets().map_or(Offset::MAX, |offsets| *offsets.end()),
        };
        let effect = match read.fault.impact {
            _ if !stops_consumers => Effect::Harmless,
            Impact::Proven => Effect::Stops,
            Impact::Unchecked => Effect::Unchecked,
            _ => Effect::MayStop,
        };
        // The loss of the first segments is what has raised the floor.
        let is_met = last_in_the_way >= floor || matches!(read.fault.kind, LogFaultKind::LostStart);
        let finding = read.finding.in_partition(&log.partition);
        let pill = Pill { next_good_offset, producer_id, effect, ..Pill::bare(finding) };
        is_met.then_some(BadBytes { pill, last_in_the_way })
    }
}

/// The first offset that a fetch can ask for without meeting `damage`.
fn offset_past(
    damage: &DamageFacts,
    fault: &LogFault,
    segment: &Segment,
    ceiling: Option<Offset>,
) -> Option<Offset> {
    let is_walkable = !matches!(damage.cause, DamageCause::WrongLength | DamageCause::Truncated);
    match &damage.claim {
        Some(claim) if claim.is_whole_damage && is_walkable => {
            // The model knows where the hole ends, even if the next batch has a wrong offset.
            let hole = fault.hole.clone().or_else(|| fault.offsets());
            hole.and_then(|hole| hole.end().checked_add(1))
                .or(ceiling)
                .or(claim.last_offset.checked_add(1))
        }
        // A broker finds an offset by walking the batch headers from an index entry.
        _ => segment.first_indexed_from(damage.range.end).or(ceiling),
    }
}
