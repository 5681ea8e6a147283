//! Holds back the pills that only a whole topic can decide: mixed formats, and stray tombstones.

use super::anomalies::{Anomalies, AnomalyKind};
use super::output::Pill;
use super::profile::MAX_STRAY_TOMBSTONES;
use super::topic_scan::TopicScan;
use super::topics::TopicCopy;
use super::{runs, wording};

/// Tombstones are strays while they are at most one record in so many.
const STRAY_TOMBSTONE_ONE_IN: u64 = 20;

#[derive(Default)]
pub(super) struct TopicVerdict {
    /// The number of records, counted in the longest copy of each partition.
    records: u64,
    tombstones: Vec<Pill>,
    /// The first departure of a habit, how many there are like it, and the place of its partition.
    habit: Option<(Pill, u64, usize)>,
    partitions: usize,
}

impl TopicVerdict {
    /// Takes in the next partition, and gives the pills that need not wait.
    pub(super) fn add(
        &mut self,
        scan: &TopicScan<'_>,
        replicas: &[TopicCopy],
        mut per_copy: Vec<Anomalies>,
    ) -> Vec<Pill> {
        self.records += per_copy.iter().map(|anomalies| anomalies.records).max().unwrap_or(0);
        let (held, runs): (Vec<_>, _) =
            (runs::merge(&mut per_copy).into_iter()).partition(|merged| {
                matches!(merged.kind, AnomalyKind::Habit(_) | AnomalyKind::Tombstone)
            });
        for merged in held {
            let (kind, records) = (merged.kind, merged.run.records);
            let pill = wording::of_run(&scan.profile, &replicas[merged.replica], merged);
            match &mut self.habit {
                _ if kind == AnomalyKind::Tombstone => self.tombstones.push(pill),
                Some((first, count, _)) if first.part == pill.part => *count += records,
                Some(_) => {}
                None => self.habit = Some((pill, records, self.partitions)),
            }
        }
        self.partitions += 1;
        wording::pills(&scan.profile, replicas, runs, per_copy)
    }

    pub(super) fn finish(mut self, scan: &TopicScan<'_>) -> Vec<Pill> {
        let tombstones: u64 = self.tombstones.iter().filter_map(Pill::records).sum();
        let are_strays = self.tombstones.len() <= MAX_STRAY_TOMBSTONES
            && self.tombstones.iter().all(|pill| pill.finding.offsets_are_exact())
            && tombstones * STRAY_TOMBSTONE_ONE_IN <= self.records;
        if !are_strays {
            self.tombstones.clear();
        }
        let partition = self.habit.as_ref().map_or(0, |&(.., partition)| partition);
        let replica = scan.topic.partitions.get(partition).and_then(|replicas| replicas.first());
        let example = self.habit.map(|(pill, count, _)| (pill, count));
        let mixed = replica.and_then(|it| wording::mixed(&scan.profile, it, example, self.records));
        self.tombstones.into_iter().chain(mixed).collect()
    }
}
