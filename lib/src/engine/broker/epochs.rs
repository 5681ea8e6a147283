//! The leader epochs that a broker knows once a log is loaded (Kafka's `LeaderEpochFileCache`).

use super::loader::Loader;
use super::segment::{IndexState, LoadedSegment};
use crate::base::Offset;
use crate::engine::log::Parsed;
use crate::format::EpochEntry;

/// The checkpoint's rows, with what recovery adds, up to the end of the log.
pub(super) fn after_loading(loader: &Loader<'_, '_>) -> Vec<EpochEntry> {
    let (facts, load) = (loader.facts, &loader.out);
    let mut epochs = Vec::new();
    let checkpoint = facts.epoch_checkpoint.as_ref().and_then(Parsed::get);
    for &row in checkpoint.map_or(&[][..], |checkpoint| checkpoint.entries()) {
        assign(&mut epochs, row);
    }
    let from = match loader.rules().learns_epochs_from_rebuilds {
        true => 0,
        false => loader.recovered_from.unwrap_or(Offset::MAX),
    };
    let is_learnt = |part: &&LoadedSegment<'_>| {
        matches!(part.indexes, IndexState::Rebuilt(_)) && part.base >= from
    };
    for part in load.segments.iter().filter(is_learnt) {
        for run in part.facts.epochs().filter(|run| part.bytes.contains(&run.first.bytes.start)) {
            if run.epoch > epochs.last().map_or(-1, |last: &EpochEntry| last.epoch) {
                let start_offset = *run.first.offsets.start();
                assign(&mut epochs, EpochEntry { epoch: run.epoch, start_offset });
            }
        }
    }
    epochs.retain(|entry| entry.start_offset < load.end_offset && !load.segments.is_empty());
    epochs
}

/// A new entry displaces those that it does not rise above.
fn assign(epochs: &mut Vec<EpochEntry>, new: EpochEntry) {
    let covers_it = |it: &EpochEntry| it.epoch == new.epoch && it.start_offset <= new.start_offset;
    if !epochs.last().is_some_and(covers_it) {
        let rising =
            epochs.partition_point(|it| it.epoch < new.epoch && it.start_offset < new.start_offset);
        epochs.splice(rising.., [new]);
    }
}
