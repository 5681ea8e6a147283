//! Turns the anomalies of a partition's replicas into one list of runs.

use super::anomalies::{Anomalies, AnomalyKind, AnomalyRun, MAX_WARNING_RUNS};
use super::format_changes::is_lasting;
use crate::engine::finding::Code;
use crate::format::RecordPart;
use crate::io::KafkaFile;

/// Going back from the end of a log, one record of the new format outweighs so many of the old.
/// While producers are replaced one by one, both formats arrive.
const NEW_FORMAT_WEIGHT: i64 = 8;

/// A run, with the files of the other replicas that hold it too.
pub(super) struct MergedRun {
    pub(super) kind: AnomalyKind,
    pub(super) run: AnomalyRun,
    /// The place of the run's own replica among the copies.
    pub(super) replica: usize,
    pub(super) copies: Vec<KafkaFile>,
}

/// Takes the runs out of `per_copy`, and merges those that several replicas have.
pub(super) fn merge(per_copy: &mut [Anomalies]) -> Vec<MergedRun> {
    let mut all = Vec::new();
    for (replica, anomalies) in per_copy.iter_mut().enumerate() {
        for (kind, runs) in std::mem::take(&mut anomalies.runs) {
            let runs = match kind {
                AnomalyKind::Successor(part) => split_at_change(part, runs, anomalies.records),
                _ => fold(kind, runs),
            };
            let merged = |(kind, run)| MergedRun { kind, run, replica, copies: Vec::new() };
            all.extend(runs.into_iter().map(merged));
        }
    }
    all.sort_by_key(|it| (it.kind, it.run.first, it.run.evidence.fingerprint));
    all.dedup_by(|later, kept| {
        // Compaction and retention leave each replica with another part of a run.
        let is_same = later.kind == kept.kind
            && later.replica != kept.replica
            && later.run.first <= kept.run.last
            && (later.run.first > kept.run.first
                || later.run.evidence.fingerprint == kept.run.evidence.fingerprint);
        if is_same {
            kept.run.last = kept.run.last.max(later.run.last);
            if later.run.records > kept.run.records {
                (kept.run.records, kept.run.places) = (later.run.records, later.run.places.clone());
            }
            kept.copies.push(later.run.evidence.file.clone());
        }
        is_same
    });
    all
}

/// Joins all runs of `kind` into one, if it is a habit or a warning that keeps coming back.
fn fold(kind: AnomalyKind, mut runs: Vec<AnomalyRun>) -> Vec<(AnomalyKind, AnomalyRun)> {
    let is_common = !kind.is_listed_in_full() && runs.len() > MAX_WARNING_RUNS;
    if is_common || matches!(kind, AnomalyKind::Habit(_)) {
        runs.dedup_by(|later, first| {
            first.absorb(later);
            true
        });
    }
    runs.into_iter().map(|run| (kind, run)).collect()
}

/// Joins the runs in the new format into one change, from where that format prevails. Earlier runs are
/// pills if they break the old format.
fn split_at_change(
    part: RecordPart,
    mut runs: Vec<AnomalyRun>,
    records: u64,
) -> Vec<(AnomalyKind, AnomalyRun)> {
    let (mut new, mut best, mut start) = (0, 0, runs.len());
    for (index, run) in runs.iter().enumerate().rev() {
        new += run.records as i64;
        let old = (records - run.places.start) as i64 - new;
        let score = new * NEW_FORMAT_WEIGHT - old;
        if score > best && is_lasting(new, records as i64) {
            (best, start) = (score, index);
        }
    }
    let change = runs.drain(start..).reduce(|mut first, later| {
        first.absorb(&later);
        first
    });
    // A log that begins in the new format has no change in it.
    let change = change.filter(|run| run.places.start > 0).map(|mut run| {
        run.evidence.code = Code::PILL_FORMAT_CHANGE;
        (AnomalyKind::Successor(part), run)
    });
    runs.retain(|run| run.evidence.is_malformed);
    let stray = |run: AnomalyRun| match run.evidence.is_proof {
        true => (AnomalyKind::Unreadable(part), run),
        false => (AnomalyKind::Unusual(part), run),
    };
    runs.into_iter().map(stray).chain(change).collect()
}
