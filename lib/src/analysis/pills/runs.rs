//! Turns the anomalies of a partition's replicas into one list of runs.

use super::anomalies::{Anomalies, AnomalyKind, AnomalyRun, MAX_WARNING_RUNS};
use super::format_changes::is_lasting;
use crate::engine::finding::Code;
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
        let mut add = |kind, run| all.push(MergedRun { kind, run, replica, copies: Vec::new() });
        for (kind, mut runs) in std::mem::take(&mut anomalies.runs) {
            // A warning that keeps coming back is told once, like a habit.
            let is_common = !kind.is_listed_in_full() && runs.len() > MAX_WARNING_RUNS;
            if let AnomalyKind::Successor(part) = kind {
                if let Some(change) = take_change(&mut runs, anomalies.records) {
                    add(kind, change);
                }
                // The runs before the change are pills if they break the old format.
                for run in runs.into_iter().filter(|run| run.evidence.is_malformed) {
                    match run.evidence.is_proof {
                        true => add(AnomalyKind::Unreadable(part), run),
                        false => add(AnomalyKind::Unusual(part), run),
                    }
                }
            } else if is_common || matches!(kind, AnomalyKind::Habit(_)) {
                joined(runs).into_iter().for_each(|run| add(kind, run));
            } else {
                runs.into_iter().for_each(|run| add(kind, run));
            }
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

fn joined(runs: Vec<AnomalyRun>) -> Option<AnomalyRun> {
    runs.into_iter().reduce(|mut first, later| {
        first.absorb(&later);
        first
    })
}

/// Takes out the runs in the new format from where that format prevails, and joins them into one change.
fn take_change(runs: &mut Vec<AnomalyRun>, records: u64) -> Option<AnomalyRun> {
    let (mut new, mut best, mut start) = (0, 0, runs.len());
    for (index, run) in runs.iter().enumerate().rev() {
        new += run.records as i64;
        let old = (records - run.places.start) as i64 - new;
        let score = new * NEW_FORMAT_WEIGHT - old;
        if score > best && is_lasting(new, records as i64) {
            (best, start) = (score, index);
        }
    }
    let mut change = joined(runs.split_off(start))?;
    change.evidence.code = Code::PILL_FORMAT_CHANGE;
    // A log that begins in the new format has no change in it.
    (change.places.start > 0).then_some(change)
}
