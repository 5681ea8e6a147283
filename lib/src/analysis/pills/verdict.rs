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
    /// The first departure of a habit. It counts the records of all that are like it.
    habit: Option<Pill>,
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
                Some(first) if first.part == pill.part => {
                    *first.records.get_or_insert(0) += records
                }
                Some(_) => {}
                None => self.habit = Some(pill),
            }
        }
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
        let mixed = match self.habit {
            Some(example) => wording::habit(&scan.profile, example, self.records),
            None => wording::no_usual_format(scan),
        };
        self.tombstones.into_iter().chain(mixed).collect()
    }
}
