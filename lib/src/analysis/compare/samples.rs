//! The first records that differ, for whoever asks to see payloads.

use std::path::{Path, PathBuf};

use super::difference::{Difference, DifferenceKind};
use super::replica_set::ReplicaSet;
use crate::base::{Offset, Offsets, Timestamp};

const MAX_DIFFERENCES: usize = 3;
const OFFSETS_PER_DIFFERENCE: usize = 3;

/// What two copies hold at one offset.
#[derive(Clone, Debug)]
pub struct Sample {
    offset: Offset,
    sides: [(PathBuf, Option<SampleRecord>); 2],
}

/// A record, copied out of its batch.
#[derive(Clone, Debug)]
pub struct SampleRecord {
    offset: Offset,
    timestamp: Option<Timestamp>,
    leader_epoch: Option<i32>,
    key: Option<Vec<u8>>,
    value: Option<Vec<u8>>,
    headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

impl Sample {
    /// The offset.
    pub fn offset(&self) -> Offset {
        self.offset
    }

    /// Each copy, the odd one first, with its record if it has one that can be read.
    pub fn sides(&self) -> impl Iterator<Item = (&Path, Option<&SampleRecord>)> {
        self.sides.iter().map(|(path, record)| (path.as_path(), record.as_ref()))
    }
}

impl SampleRecord {
    /// The timestamp.
    pub fn timestamp(&self) -> Option<Timestamp> {
        self.timestamp
    }

    /// The leader epoch of its batch.
    pub fn leader_epoch(&self) -> Option<i32> {
        self.leader_epoch
    }

    /// The key.
    pub fn key(&self) -> Option<&[u8]> {
        self.key.as_deref()
    }

    /// The value.
    pub fn value(&self) -> Option<&[u8]> {
        self.value.as_deref()
    }

    /// The keys and values of the headers.
    pub fn headers(&self) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
        self.headers.iter().map(|(key, value)| (key.as_slice(), value.as_deref()))
    }
}

/// The metadata log gives none, since its records can hold passwords.
pub(super) fn take(case: &ReplicaSet<'_>) -> Vec<Sample> {
    if !case.options.keeps_samples || case.is_raft_log() {
        return Vec::new();
    }
    let is_shown =
        |d: &&Difference| d.cause.is_harmful() || matches!(d.cause, DifferenceKind::Fork(_));
    let shown = case.differences.iter().filter(is_shown).take(MAX_DIFFERENCES);
    shown.filter_map(|difference| samples(case, difference)).flatten().collect()
}

fn samples(case: &ReplicaSet<'_>, difference: &Difference) -> Option<Vec<Sample>> {
    let other =
        difference.others.iter().copied().find(|&other| case.members[other].log.is_some())?;
    let sides = [difference.odd, other];
    let listed = &difference.scattered.listed;
    let is_wanted = |offset| listed.is_empty() || listed.contains(&offset);
    let [one, two] = sides.map(|side| first_records(case, side, &difference.offsets, &is_wanted));
    let records = [one?, two?];
    let mut offsets: Vec<_> = records.iter().flatten().map(|record| record.offset).collect();
    offsets.sort_unstable();
    offsets.dedup();
    let sample = |offset| Sample {
        offset,
        sides: [0, 1].map(|side| {
            let record = records[side].iter().find(|record| record.offset == offset);
            (case.members[sides[side]].origin.path.clone(), record.cloned())
        }),
    };
    Some(offsets.into_iter().take(OFFSETS_PER_DIFFERENCE).map(sample).collect())
}

fn first_records(
    case: &ReplicaSet<'_>,
    member: usize,
    offsets: &Offsets,
    is_wanted: &dyn Fn(Offset) -> bool,
) -> Option<Vec<SampleRecord>> {
    let mut cursor = case.cursor(member, offsets)?;
    let mut decompressor = case.decompressor();
    let mut found = Vec::new();
    while found.len() < OFFSETS_PER_DIFFERENCE
        && let Some((batch, _)) = cursor.next_batch()
    {
        let records = batch.records(&mut decompressor).into_iter().flatten().map_while(Result::ok);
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
