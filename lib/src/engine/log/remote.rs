//! The remote segments of a tiered log, against the epochs that a leader finds them by.
//!
//! A leader looks an offset up in its own `leader-epoch-checkpoint`, and then looks for a segment of
//! that epoch. It deletes the segments whose epochs lie below the file's first row.

use std::collections::{BTreeMap, HashSet};

use crate::base::{Offset, OffsetSet, Offsets, Uuid, hull, overlap};
use crate::format::tier::RemoteSegment;
use crate::format::{EpochEntry, EpochHistory};

/// What `__remote_log_metadata` says of one partition.
#[derive(Debug, Default)]
pub(crate) struct RemoteLog {
    /// The segments whose copy has finished, and whose deletion has not begun.
    pub(crate) live: Vec<RemoteSegment>,
    /// The last offset of any segment that was deleted.
    pub(crate) deleted_up_to: Option<Offset>,
    /// The ids of those whose copy or deletion has begun, and not finished.
    pub(crate) unfinished: HashSet<Uuid>,
    /// The highest start of any segment. An upload beyond it is newer than these records.
    pub(crate) last_start: Option<Offset>,
}

fn agrees(segment: &RemoteSegment, history: &EpochHistory, wanted: &Offsets) -> bool {
    overlap(&segment.offsets, wanted)
        .is_none_or(|held| segment.epochs.first_difference(history, held).is_none())
}

impl RemoteLog {
    /// The range that covers the offsets of `wanted` which a remote segment holds, but which a leader with
    /// the epochs of `history` would not find.
    pub(crate) fn out_of_reach(&self, history: &EpochHistory, wanted: &Offsets) -> Option<Offsets> {
        let agreeing = self.live.iter().filter(|segment| agrees(segment, history, wanted));
        let reached: OffsetSet = agreeing.map(|segment| segment.offsets.clone()).collect();
        let held = self.live.iter().filter_map(|segment| overlap(&segment.offsets, wanted));
        hull(held.flat_map(|offsets| reached.outside(&offsets)))
    }

    /// The parts of `wanted` that no segment holds, and that retention has not deleted.
    pub(crate) fn gaps(&self, wanted: &Offsets) -> Vec<Offsets> {
        let held = self.live.iter().map(|segment| segment.offsets.clone());
        let first_held = held.clone().map(|offsets| *offsets.start()).min();
        let expired = self.deleted_up_to.map(|last| match first_held {
            Some(first) => 0..=last.min(first - 1),
            None => 0..=last,
        });
        OffsetSet::from_iter(held.chain(expired)).outside(wanted)
    }

    /// The epochs of `wanted`, if the segments hold all of it and tell one history.
    pub(crate) fn epochs(&self, wanted: &Offsets) -> Option<EpochHistory> {
        let mut starts = BTreeMap::<i32, Offset>::new();
        let parts =
            self.live.iter().filter_map(|it| Some(it.epochs.parts(overlap(&it.offsets, wanted)?)));
        for (epoch, offsets) in parts.flatten() {
            let start = starts.entry(epoch).or_insert(Offset::MAX);
            *start = (*start).min(*offsets.start());
        }
        *starts.first_entry()?.get_mut() = *wanted.start();
        let rows =
            starts.into_iter().map(|(epoch, start_offset)| EpochEntry { epoch, start_offset });
        let history = EpochHistory::new(&Vec::from_iter(rows));
        let is_one_history = self.live.iter().all(|segment| agrees(segment, &history, wanted));
        (is_one_history && self.gaps(wanted).is_empty()).then_some(history)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::epoch_history::tests::history;

    fn remote(segments: &[(Offsets, &[(i32, Offset)])]) -> RemoteLog {
        let live = segments.iter().map(|(offsets, rows)| RemoteSegment {
            offsets: offsets.clone(),
            epochs: history(rows),
            id: Uuid::ZERO,
            max_timestamp: 0,
            bytes: 0,
        });
        RemoteLog { live: live.collect(), ..RemoteLog::default() }
    }

    #[test]
    fn overlapping_uploads_give_one_history() {
        let log = remote(&[(0..=99, &[(0, 0)]), (80..=199, &[(0, 80), (2, 150)])]);
        assert_eq!(log.epochs(&(10..=179)), Some(history(&[(0, 10), (2, 150)])));
        assert_eq!(log.out_of_reach(&history(&[(0, 0), (2, 150)]), &(0..=179)), None);
        assert_eq!(log.out_of_reach(&history(&[(2, 180)]), &(0..=179)), Some(0..=179));
        assert_eq!(log.out_of_reach(&history(&[(0, 0)]), &(0..=179)), Some(100..=179));
    }

    #[test]
    fn a_gap_or_a_second_history_gives_none() {
        let mut late = remote(&[(100..=199, &[(1, 100)])]);
        assert_eq!([late.epochs(&(0..=199)), late.epochs(&(100..=200))], [None, None]);
        late.deleted_up_to = Some(99);
        assert_eq!(late.epochs(&(0..=199)), Some(history(&[(1, 0)])));
        let forked = remote(&[(0..=99, &[(0, 0)]), (50..=99, &[(1, 50)])]);
        assert_eq!(forked.epochs(&(0..=99)), None);
    }
}
