//! Which producer snapshots describe the log that they lie beside.

use super::model::LogModel;
use super::parsed::Unusable;
use super::survey::producers::{LastBatch, SnapshotFacts};
use crate::base::Offset;
use crate::format::{ProducerState, has_whole_entries};
use crate::io::KafkaFile;

pub(crate) enum SnapshotFault<'f> {
    Unusable {
        why: &'f Unusable,
        is_residue: bool,
    },
    /// It tells of offsets at or above the one in its name.
    Impossible(ProducerState),
    /// The log has another batch where it remembers this one.
    Contradicted(LastBatch),
    /// The log ends before it, at this offset.
    Ahead(Offset),
}

impl<'f> LogModel<'f> {
    /// The producer snapshots that were read, by offset, each with what is wrong with it.
    pub(crate) fn snapshots(&self) -> Vec<(&'f KafkaFile, Option<SnapshotFault<'f>>)> {
        let beside_segments = self.live().iter().flat_map(|segment| {
            segment.facts.snapshots.iter().map(|it| (it, segment.misnumbered.is_empty()))
        });
        let all = beside_segments.chain(self.facts.lone_snapshots.iter().map(|it| (it, true)));
        all.map(|(it, has_true_offsets)| (it.file(), self.snapshot_fault(it, has_true_offsets)))
            .collect()
    }

    fn snapshot_fault(
        &self,
        facts: &'f SnapshotFacts,
        has_true_offsets: bool,
    ) -> Option<SnapshotFault<'f>> {
        let (file, durability) = (facts.file(), &self.durability);
        if let Err(why) = &facts.snapshot.content {
            // A snapshot is written in place, and flushed with its segment.
            let is_unflushed =
                durability.has_crashed() && file.offset() >= durability.checkpointed.recovery_point;
            let is_residue = is_unflushed && !has_whole_entries(file.size());
            return Some(SnapshotFault::Unusable { why, is_residue });
        }
        if let Some(producer) = facts.impossible {
            return Some(SnapshotFault::Impossible(producer));
        }
        if has_true_offsets && let Some(batch) = facts.contradicted {
            return Some(SnapshotFault::Contradicted(batch));
        }
        let end = self.end_offset()?;
        (file.offset()? > end && self.hole_at(end).is_none()).then_some(SnapshotFault::Ahead(end))
    }
}
