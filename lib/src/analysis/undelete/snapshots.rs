//! Ties chains together by the producer snapshots on a disk.
//!
//! A snapshot has lost its name, but all the batches that it remembers are of one partition.

use std::collections::{BTreeMap, BTreeSet};

use super::chain::Chain;
use crate::base::{Offset, Timestamp};
use crate::format::{Batch, producer_snapshot};

/// How much of a snapshot is read: enough for 88 producers. A longer one may lie in blocks that are apart.
const MAX_SNAPSHOT_BYTES: usize = 4096;

/// A producer's last batch in a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Remembered {
    last_offset: Offset,
    time: Timestamp,
    producer_id: i64,
    last_sequence: i32,
}

/// What each snapshot remembers.
pub(super) type Snapshots = BTreeSet<Vec<Remembered>>;

impl Remembered {
    /// The batches that a snapshot at the start of `bytes` remembers, if it has several producers.
    pub(super) fn all_in(bytes: &[u8]) -> Option<Vec<Self>> {
        let snapshot =
            producer_snapshot::at_start_of(&bytes[..bytes.len().min(MAX_SNAPSHOT_BYTES)])?;
        let all = snapshot.producers().map(|state| Remembered {
            last_offset: state.last_offset,
            time: state.timestamp,
            producer_id: state.producer_id,
            last_sequence: state.last_sequence,
        });
        (all.len() > 1).then(|| all.collect())
    }

    fn of(batch: &Batch<'_>) -> Option<Self> {
        Some(Remembered {
            last_offset: batch.last_offset(),
            time: batch.max_timestamp()?,
            producer_id: batch.producer_id()?,
            last_sequence: batch.sequence_at(batch.last_offset())?,
        })
    }

    fn lowest_at(last_offset: Offset) -> Self {
        Remembered { last_offset, time: i64::MIN, producer_id: i64::MIN, last_sequence: i32::MIN }
    }
}

/// For each chain, the others that a snapshot ties it to.
pub(super) fn ties(snapshots: &Snapshots, chains: &[&Chain]) -> Vec<BTreeSet<usize>> {
    let holders = holders(snapshots, chains);
    // One producer can write the same batch into partitions that are in step.
    let only_holder = |batch| match holders[batch][..] {
        [chain] => Some(chain),
        _ => None,
    };
    let mut ties = vec![BTreeSet::new(); chains.len()];
    for snapshot in snapshots {
        let tied = BTreeSet::from_iter(snapshot.iter().filter_map(only_holder));
        for &chain in &tied {
            ties[chain].extend(tied.iter().filter(|&&other| other != chain));
        }
    }
    ties
}

/// The chains that hold each batch that is remembered.
fn holders(snapshots: &Snapshots, chains: &[&Chain]) -> BTreeMap<Remembered, Vec<usize>> {
    let mut holders = BTreeMap::from_iter(snapshots.iter().flatten().map(|&it| (it, Vec::new())));
    for (at, chain) in chains.iter().enumerate() {
        for run in &chain.runs {
            let later = holders.range(Remembered::lowest_at(run.outline.first)..).map(|(it, _)| it);
            let mut within = later.take_while(|it| it.last_offset <= run.outline.last);
            if within.any(|it| run.outline.times.contains(&it.time)) {
                run.for_each(|batch| {
                    if let Some(holders) = Remembered::of(batch).and_then(|it| holders.get_mut(&it))
                    {
                        holders.push(at);
                    }
                });
            }
        }
    }
    holders
}
