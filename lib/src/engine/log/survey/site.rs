//! Judges the damage in one segment by what lies around it, without a survey of the partition.

use std::ops::Range;

use super::root::{RootFacts, Shutdown};
use crate::base::{DecodeError, Offset, Offsets, Position};
use crate::engine::finding::{Bounds, Finding, Loss, Severity, faults};
use crate::format::{Batch, FileKind};
use crate::io::{DamageCause, DamageFacts, Entry, KafkaFile, Partition, Segment};

/// A file of batches, and its place in a log.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub(crate) file: KafkaFile,
    /// The base of the next segment.
    pub(crate) ceiling: Option<Offset>,
    shutdown: Shutdown,
    recovery_point: Option<Offset>,
}

impl Site {
    /// A file that is no live segment.
    pub(crate) fn alone(file: &KafkaFile) -> Self {
        Site {
            file: file.clone(),
            ceiling: None,
            shutdown: Shutdown::Unknown,
            recovery_point: None,
        }
    }

    /// One of the `live` segments of `partition`.
    pub(crate) fn of(
        segment: &Segment,
        live: &[Segment],
        partition: &Partition,
        root: &RootFacts<'_>,
    ) -> Self {
        let next = live.partition_point(|other| other.base_offset() <= segment.base_offset());
        Site {
            file: segment.log.clone(),
            ceiling: live.get(next).map(Segment::base_offset),
            shutdown: root.shutdown_of(partition),
            recovery_point: root.checkpointed(partition).recovery_point,
        }
    }

    fn bounds(&self, damage: &DamageFacts) -> Bounds {
        let after_last_intact = damage.offset_before.map(|before| before.saturating_add(1));
        Bounds {
            lowest: after_last_intact.or(self.file.offset()),
            highest: damage.offset_after.or(self.ceiling).map(|after| after.saturating_sub(1)),
            are_tight: false,
        }
    }

    /// The offsets that `damage` can hide, if the file is a log and there are any.
    pub(crate) fn hidden_by(&self, damage: &DamageFacts) -> Option<Offsets> {
        let Bounds { lowest, highest, .. } = self.bounds(damage);
        Some(lowest.unwrap_or(Offset::MIN)..=highest.unwrap_or(Offset::MAX))
            .filter(|hidden| self.file.kind() == FileKind::Log && !hidden.is_empty())
    }

    pub(crate) fn damage(&self, damage: &DamageFacts) -> Finding {
        let bounds = self.bounds(damage);
        let loss = Loss::within(bounds, damage).filter(|_| self.file.kind() == FileKind::Log);
        let finding = faults::damage(&self.file, damage, loss.as_ref());
        let is_crash_residue = damage.cause == DamageCause::Truncated
            && self.shutdown == Shutdown::Unclean
            && self.ceiling.is_none()
            && self.recovery_point <= bounds.lowest;
        if is_crash_residue { finding.at_most(Severity::Warning) } else { finding }
    }

    /// Zeros at the end are a fault once the segment is finished, unless they are part of the
    /// `previous` finding.
    pub(crate) fn padding(
        &self,
        zeros: Range<Position>,
        previous: Option<&Finding>,
    ) -> Option<Finding> {
        let follows_damage =
            previous.and_then(Finding::bytes).is_some_and(|bytes| bytes.end == zeros.start);
        let is_finished = self.ceiling.is_some() || self.shutdown == Shutdown::Clean;
        (is_finished && !follows_damage).then(|| {
            let cause = DamageCause::Zeroed { zeros: zeros.clone() };
            faults::damage(&self.file, &DamageFacts::bare(zeros, cause), None)
        })
    }

    pub(crate) fn undecodable(&self, batch: &Batch<'_>, error: &DecodeError) -> Finding {
        let loss = Loss {
            offsets: batch.head().known_first_offset()..=batch.last_offset(),
            is_exact: batch.base_offset().is_some() && batch.contradiction().is_none(),
        };
        let loss = Some(loss).filter(|loss| !loss.offsets.is_empty());
        faults::undecodable(&self.file, Entry::Batch(*batch).range(), error, loss.as_ref())
    }
}
