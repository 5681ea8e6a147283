//! Holds producer snapshots against the segment that was active when they were taken.
//!
//! That verifies each entry where it first appears, and needs no memory of earlier segments.

use super::batch::BatchFacts;
use super::row::Row;
use crate::base::Offset;
use crate::engine::log::parsed::Parsed;
use crate::format::{ProducerSnapshot, ProducerState};
use crate::io::KafkaFile;

#[derive(Debug)]
pub(crate) struct SnapshotFacts {
    pub(crate) snapshot: Parsed<()>,
    /// The first entry that tells of offsets at or above the one in the file's name.
    pub(crate) impossible: Option<ProducerState>,
    /// The first entry whose last batch is another producer's, or ends otherwise.
    pub(crate) contradicted: Option<LastBatch>,
    /// The last offsets of batches that the snapshot knows and the segment lacks.
    pub(crate) absent: Vec<Offset>,
    /// The producers that it has inside a transaction.
    pub(crate) in_transaction: Vec<ProducerState>,
    /// How many producers it has, and how many of them wrote a single batch.
    pub(crate) producers: u64,
    pub(crate) used_once: u64,
}

/// A snapshot's memory of a producer's last batch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LastBatch {
    pub(crate) last_offset: Offset,
    pub(crate) producer_id: i64,
    last_sequence: i32,
    snapshot: u32,
}

impl SnapshotFacts {
    pub(crate) fn load_alone(file: &KafkaFile) -> Self {
        Self::load(file, |_| {})
    }

    /// Whether a broker could load it for a log that ends before `end`.
    pub(crate) fn is_usable(&self, end: Offset) -> bool {
        self.snapshot.get().is_some() && self.file().offset().is_some_and(|at| at <= end)
    }

    fn load(file: &KafkaFile, mut visit: impl FnMut(&ProducerState)) -> Self {
        let end = file.offset().unwrap_or(Offset::MAX);
        let (mut impossible, mut in_transaction) = (None, Vec::new());
        let (mut producers, mut used_once) = (0, 0);
        let snapshot = Parsed::read(file, |bytes| {
            for producer in ProducerSnapshot::parse(bytes)?.producers() {
                if producer.last_offset.max(producer.transaction_first_offset) >= end {
                    impossible.get_or_insert(producer);
                } else {
                    visit(&producer);
                    producers += 1;
                    used_once += u64::from(producer.first_sequence() == Some(0));
                    in_transaction
                        .extend((producer.transaction_first_offset >= 0).then_some(producer));
                }
            }
            Ok(())
        });
        SnapshotFacts {
            snapshot,
            impossible,
            contradicted: None,
            absent: Vec::new(),
            in_transaction,
            producers,
            used_once,
        }
    }

    /// The offset in its name, from which a broker replays the log.
    pub(crate) fn offset(&self) -> Offset {
        self.file().offset().unwrap_or(0)
    }

    pub(crate) fn file(&self) -> &KafkaFile {
        &self.snapshot.file
    }
}

pub(super) struct SnapshotAudit {
    snapshots: Vec<SnapshotFacts>,
    /// By falling offset, so that the next one due is the last.
    expected: Vec<LastBatch>,
}

impl SnapshotAudit {
    pub(super) fn load(files: &[KafkaFile], base: Offset) -> Self {
        let mut expected = Vec::new();
        let snapshots = (0..).zip(files).map(|(snapshot, file)| {
            SnapshotFacts::load(file, |state| {
                let ProducerState { last_offset, producer_id, last_sequence, .. } = *state;
                if last_offset >= base {
                    expected.push(LastBatch { last_offset, producer_id, last_sequence, snapshot });
                }
            })
        });
        let snapshots = snapshots.collect();
        expected.sort_unstable_by_key(|batch| {
            std::cmp::Reverse((batch.last_offset, batch.producer_id))
        });
        SnapshotAudit { snapshots, expected }
    }

    #[inline]
    pub(super) fn add_batch(&mut self, batch: &BatchFacts) {
        while let Some(expected) =
            self.expected.pop_if(|expected| expected.last_offset <= batch.last_offset)
        {
            let snapshot = &mut self.snapshots[expected.snapshot as usize];
            let agrees = expected.last_offset == batch.last_offset
                && expected.producer_id == batch.producer_id
                && expected.last_sequence == batch.last_sequence;
            if expected.last_offset < batch.first_offset {
                snapshot.absent.push(expected.last_offset);
            } else if !agrees {
                snapshot.contradicted.get_or_insert(expected);
            }
        }
    }

    pub(super) fn add_row(&mut self, row: &Row) {
        let mut next = 0;
        while let Some(expected) = self.expected.last()
            && let Some(index) = row.reaching_offset(expected.last_offset, next)
        {
            self.add_batch(&row.batch(index));
            next = index + 1;
        }
    }

    pub(super) fn finish(mut self) -> Vec<SnapshotFacts> {
        for expected in self.expected.iter().rev() {
            self.snapshots[expected.snapshot as usize].absent.push(expected.last_offset);
        }
        self.snapshots
    }
}
