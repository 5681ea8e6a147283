//! The anomalies in a part of one copy's log. The results for neighbouring parts can be joined.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::bad_bytes::BadBytes;
use super::format_changes::is_lasting;
use crate::base::{Offset, Position};
use crate::engine::finding::{Code, Summary};
use crate::format::RecordPart;
use crate::io::KafkaFile;
use crate::payload::Tolerance;

/// Past this many runs of one kind in a copy, the rest are kept as one.
const MAX_ERROR_RUNS: usize = 10_000;
pub(super) const MAX_WARNING_RUNS: usize = 10;
const ADJOINING_RUNS: usize = 8;

/// Neighbouring records of one kind are a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum AnomalyKind {
    Unreadable(RecordPart),
    /// The key or value departs from a shape that other data can have by chance, so it may be sound.
    Unusual(RecordPart),
    Misnumbered,
    /// The key or value is in the format that the topic changed to.
    Successor(RecordPart),
    /// The key or value departs from the shape in a way that is common throughout the topic.
    Habit(RecordPart),
    /// Its schema is deleted, and the registry still serves it by id.
    SoftDeletedSchema(RecordPart),
    DeletedSchema(RecordPart),
    NotChecked(RecordPart),
    Timestamp,
    LargeRecord,
    LargeBatch,
    Tombstone,
    NullKey,
}

impl AnomalyKind {
    /// Whether each run matters by itself.
    pub(super) fn is_listed_in_full(self) -> bool {
        matches!(
            self,
            AnomalyKind::Unreadable(_) | AnomalyKind::Misnumbered | AnomalyKind::Successor(_)
        )
    }

    fn max_runs(self) -> usize {
        if self.is_listed_in_full() { MAX_ERROR_RUNS } else { MAX_WARNING_RUNS + 1 }
    }
}

/// The first record of a run.
#[derive(Clone, Debug)]
pub(super) struct RecordEvidence {
    pub(super) code: Code,
    /// Whether the key or the value breaks the format that it was held against.
    pub(super) is_malformed: bool,
    /// For a record in the format that took over, whether the earlier format is beyond doubt.
    pub(super) is_proof: bool,
    pub(super) tolerance: Option<Tolerance>,
    pub(super) reason: String,
    pub(super) part: Option<RecordPart>,
    pub(super) field: Option<String>,
    /// Some bytes of the part, and where they start in it.
    pub(super) excerpt: Option<(usize, Vec<u8>)>,
    pub(super) size: usize,
    pub(super) producer_id: Option<i64>,
    pub(super) file: KafkaFile,
    pub(super) batch: Range<Position>,
    /// A checksum of key and value. It tells apart the records that diverged replicas have at one offset.
    pub(super) fingerprint: u32,
}

#[derive(Clone, Debug)]
pub(super) struct AnomalyRun {
    pub(super) first: Offset,
    pub(super) last: Offset,
    /// The run's indexes among the records examined. Unlike offsets, these have no gaps.
    pub(super) places: Range<u64>,
    pub(super) records: u64,
    pub(super) evidence: Box<RecordEvidence>,
}

impl AnomalyRun {
    /// Whether sound records lie between those of the run.
    pub(super) fn is_scattered(&self) -> bool {
        self.records < self.places.end - self.places.start
    }

    pub(super) fn absorb(&mut self, later: &AnomalyRun) {
        self.extend(later.last, later.places.end, later.records);
    }

    fn extend(&mut self, last: Offset, end: u64, records: u64) {
        self.last = self.last.max(last);
        self.places.end = end;
        self.records += records;
    }
}

#[derive(Debug, Default)]
pub(super) struct Anomalies {
    pub(super) runs: BTreeMap<AnomalyKind, Vec<AnomalyRun>>,
    pub(super) log_faults: Vec<BadBytes>,
    /// The data records that were examined.
    pub(super) records: u64,
    pub(super) batches: u64,
    pub(super) bytes: u64,
    /// Whether runs stay apart however many there are, so that any part can be taken out.
    pub(super) is_divisible: bool,
}

impl Anomalies {
    /// Notes the records at `places`. `evidence` is asked for only when they start a run.
    #[cold]
    pub(super) fn note(
        &mut self,
        kind: AnomalyKind,
        (first, last): (Offset, Offset),
        places: Range<u64>,
        evidence: impl FnOnce() -> RecordEvidence,
    ) {
        let records = places.end - places.start;
        match self.open_run(kind, places.start) {
            Some(run) => run.extend(last, places.end, records),
            None => {
                let run =
                    AnomalyRun { first, last, places, records, evidence: Box::new(evidence()) };
                self.runs.entry(kind).or_default().push(run);
            }
        }
    }

    /// The run that a record at `place` belongs to.
    fn open_run(&mut self, kind: AnomalyKind, place: u64) -> Option<&mut AnomalyRun> {
        let runs = self.runs.get_mut(&kind)?;
        let is_full = !self.is_divisible && runs.len() > kind.max_runs();
        runs.last_mut().filter(|run| is_full || run.places.end == place)
    }

    pub(super) fn append(&mut self, later: Anomalies) {
        for (kind, runs) in later.runs {
            for mut run in runs {
                run.places = run.places.start + self.records..run.places.end + self.records;
                match self.open_run(kind, run.places.start) {
                    Some(open) => open.absorb(&run),
                    None => self.runs.entry(kind).or_default().push(run),
                }
            }
        }
        self.log_faults.extend(later.log_faults);
        self.records += later.records;
        self.batches += later.batches;
        self.bytes += later.bytes;
    }

    /// What a reader of only these offsets would have seen. They lie at `places`.
    pub(super) fn part(&self, offsets: RangeInclusive<Offset>, places: Range<u64>) -> Anomalies {
        let mut part = Anomalies { records: places.end - places.start, ..Anomalies::default() };
        for (&kind, runs) in &self.runs {
            let runs = &runs[runs.partition_point(|run| run.last < *offsets.start())..];
            let inside = runs.partition_point(|run| run.first <= *offsets.end());
            // Keep a few later runs too: the next good offset lies past any errors that follow directly.
            let beyond = if kind.is_listed_in_full() { ADJOINING_RUNS } else { 0 };
            for run in runs.iter().take(inside + beyond) {
                let (start, end) = (run.places.start, run.places.end);
                let places = start.saturating_sub(places.start)..end.saturating_sub(places.start);
                part.records = part.records.max(places.end);
                part.runs.entry(kind).or_default().push(AnomalyRun { places, ..run.clone() });
            }
        }
        let ahead = self.log_faults.iter().filter(|it| it.last_in_the_way >= *offsets.start());
        part.log_faults.extend(ahead.cloned());
        part
    }

    pub(super) fn count_in(&self, summary: &mut Summary) {
        summary.records += self.records;
        summary.batches += self.batches;
        summary.bytes += self.bytes;
    }

    /// Whether it ends inside a run of bad records, or too early in a new format to call that lasting.
    pub(super) fn ends_undecided(&self) -> bool {
        self.runs.iter().any(|(kind, runs)| {
            runs.last().filter(|run| run.places.end == self.records).is_some_and(|run| match kind {
                AnomalyKind::Unreadable(_) => true,
                AnomalyKind::Successor(_) => !is_lasting(run.records as i64, i64::MAX),
                _ => false,
            })
        })
    }
}
