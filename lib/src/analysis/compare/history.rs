//! What leader epochs say about two copies.

use crate::base::{Offset, Offsets, overlap};
use crate::engine::digest::{Fingerprint, NO_EPOCH};
use crate::engine::finding::Committed;

/// Offsets that both copies hold, under different epochs.
pub(super) struct Disagreement {
    pub(super) offsets: Offsets,
    /// For each copy, whether its checkpoint or nearby epochs confirm its epoch. `None` if nothing tells.
    pub(super) is_borne_out: [Option<bool>; 2],
}

pub(super) fn disagreements(prints: [&Fingerprint; 2]) -> Vec<Disagreement> {
    let mut found = Vec::new();
    let mut at = [0, 0];
    while let (Some(a), Some(b)) = (prints[0].epochs.get(at[0]), prints[1].epochs.get(at[1])) {
        if let Some(offsets) = overlap(&(a.first..=a.last), &(b.first..=b.last))
            && a.epoch != b.epoch
        {
            let is_borne_out =
                [0, 1].map(|side| is_borne_out(prints[side], at[side], *offsets.start()));
            found.push(Disagreement { offsets, is_borne_out });
        }
        at[usize::from(b.last < a.last)] += 1;
    }
    found
}

fn is_borne_out(print: &Fingerprint, run: usize, offset: Offset) -> Option<bool> {
    let epoch = print.epochs[run].epoch;
    if let Some(&(listed, _)) = print.checkpoint.iter().rfind(|&&(_, start)| start <= offset) {
        return Some(listed == epoch);
    }
    // Epochs never fall, so one that lies outside its two neighbours is wrong.
    let (before, after) =
        (print.epochs.get(run.checked_sub(1)?)?.epoch, print.epochs.get(run + 1)?.epoch);
    (before <= after && !(before..=after).contains(&epoch)).then_some(false)
}

/// The last epoch that the copy took part in. A leader that wrote nothing shows in the checkpoint.
pub(super) fn latest_epoch(print: &Fingerprint) -> i32 {
    // A broker drops the rows beyond its log's end.
    let listed = print.checkpoint.iter().filter(|&&(_, start)| start <= print.end);
    let listed = if print.is_partial { None } else { listed.map(|&(epoch, _)| epoch).max() };
    print.epochs.last().map(|run| run.epoch).max(listed).unwrap_or(NO_EPOCH)
}

/// Whether `shorter` began a new epoch at its end, so that what `longer` holds beyond is no longer
/// part of the log. Without its checkpoint this looks just like lag.
pub(super) fn was_cut_off(longer: &Fingerprint, shorter: &Fingerprint) -> bool {
    let (older, newer) = (latest_epoch(longer), latest_epoch(shorter));
    let is_vouched_for = shorter.checkpoint.iter().any(|&(epoch, _)| epoch == newer);
    longer.end > shorter.end
        && longer.epoch_at(shorter.end).is_some()
        && older < newer
        && is_vouched_for
        && !shorter.hides(&(shorter.end..=Offset::MAX))
}

/// Whether the older history had committed anything from `fork` on.
pub(super) fn committed(older: &Fingerprint, fork: Offset, is_raft_log: bool) -> Committed {
    // Raft never elects a leader that lacks a committed record.
    if is_raft_log { Committed::No } else { Committed::at(fork, older.high_watermark) }
}
