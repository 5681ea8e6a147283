//! Takes the first records that differ from the files.

use itertools::Itertools;

use super::difference::Difference;
use super::replica_set::ReplicaSet;
use super::sample::{Sample, SampleRecord};
use crate::base::{Offset, Offsets};

const MAX_DIFFERENCES: usize = 3;
const OFFSETS_PER_DIFFERENCE: usize = 3;

/// The metadata log gives none, since its records can hold passwords.
pub(super) fn take(set: &ReplicaSet<'_>) -> Vec<Sample> {
    if !set.setting.keeps_samples || set.is_raft_log() {
        return Vec::new();
    }
    let is_shown = |d: &&Difference| d.cause.is_harmful() || d.cause.is_fork();
    let shown = set.differences.iter().filter(is_shown).take(MAX_DIFFERENCES);
    shown.filter_map(|difference| samples(set, difference)).flatten().collect()
}

fn samples(set: &ReplicaSet<'_>, difference: &Difference) -> Option<Vec<Sample>> {
    let other =
        difference.others.iter().copied().find(|&other| set.members[other].log.is_some())?;
    let sides = [difference.odd, other];
    let listed = &difference.scattered.listed;
    let is_wanted = |offset| listed.is_empty() || listed.contains(&offset);
    let [one, two] = sides.map(|side| first_records(set, side, &difference.offsets, &is_wanted));
    let records = [one?, two?];
    let offsets = records.iter().flatten().map(|record| record.offset).sorted().dedup();
    let sample = |offset| Sample {
        offset,
        sides: [0, 1].map(|side| {
            let record = records[side].iter().find(|record| record.offset == offset);
            (set.path(sides[side]).to_owned(), record.cloned())
        }),
    };
    Some(offsets.take(OFFSETS_PER_DIFFERENCE).map(sample).collect())
}

fn first_records(
    set: &ReplicaSet<'_>,
    member: usize,
    offsets: &Offsets,
    is_wanted: &dyn Fn(Offset) -> bool,
) -> Option<Vec<SampleRecord>> {
    let mut cursor = set.cursor(member, offsets)?;
    let mut decompressor = set.decompressor();
    let mut found = Vec::new();
    while found.len() < OFFSETS_PER_DIFFERENCE
        && let Some((batch, _)) = cursor.next_batch()
    {
        let records = batch.decodable_records(&mut decompressor);
        let wanted = records
            .filter(|record| offsets.contains(&record.offset()) && is_wanted(record.offset()));
        found.extend(wanted.take(OFFSETS_PER_DIFFERENCE).map(|record| SampleRecord {
            offset: record.offset(),
            timestamp: record.timestamp(),
            leader_epoch: batch.leader_epoch(),
            key: record.key().map(Vec::from),
            value: record.value().map(Vec::from),
            headers:
                record.headers().map(|h| (h.key().to_vec(), h.value().map(Vec::from))).collect(),
        }));
    }
    Some(found)
}
