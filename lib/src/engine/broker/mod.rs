//! A model of a broker's start: a function from a log's model, a release and settings to what the
//! broker would do.
//!
//! It follows the broker's steps in their order. Where the broker would give up, it takes note and
//! goes on, so that one run shows every obstacle.

// Lowest first.
pub(crate) mod release;
pub(crate) mod software;
mod conditions;
pub(crate) mod obstacle;
pub(crate) mod removal;
pub(crate) mod stray;
pub(crate) mod segment;
pub(crate) mod outcome;
mod loader;
mod producer_state;
mod recovery;
mod temporary_files;
mod epochs;
mod raft;
pub(crate) mod placement;
pub(crate) mod retention;
pub(crate) mod log_dir;
pub(crate) mod cautions;
pub(crate) mod missing;

pub(crate) use self::conditions::{Conditions, Knowledge};
pub(crate) use self::missing::{
    MissingPartition, absent_partitions, belongs_on, known_to_be_missing,
    missing_among_the_selected, missing_in, missing_partitions,
};
pub(crate) use self::obstacle::{Obstacle, ObstacleCause, Start};
pub(crate) use self::outcome::{FileAction, FileChange, Load};
pub(crate) use self::release::{KafkaRelease, Rules, StrayFate};
pub(crate) use self::removal::{Expiry, Reason};
pub(crate) use self::segment::{IndexState, LoadedSegment};
pub(crate) use self::software::{ReleaseSource, Software};
pub(crate) use self::stray::StrayReason;

use self::loader::Loader;
use crate::engine::log::LogModel;
use crate::format::{PartitionName, PartitionState};

impl<'f> Load<'f> {
    pub(crate) fn of(
        name: &PartitionName,
        model: &'f LogModel<'f>,
        conditions: &Conditions<'_>,
    ) -> Self {
        // A broker skips every `__cluster_metadata` directory, and the Raft client opens only the live one.
        if name.is_metadata_log() && name.state != PartitionState::Live {
            return Load::default();
        }
        let mut loader = Loader::new(name, model, conditions);
        load(&mut loader);
        if name.is_metadata_log() {
            raft::open(&mut loader);
        } else if name.state == PartitionState::Delete {
            loader.change(model.facts.partition.path(), FileAction::Delete);
        } else if name.state != PartitionState::Stray && placement::keeps(&mut loader) {
            retention::first_pass(&mut loader);
        }
        log_dir::after_failure(&mut loader);
        loader.out
    }
}

/// The steps that every directory goes through (Kafka's `UnifiedLog.create`).
fn load(loader: &mut Loader<'_, '_>) {
    loader.read_epoch_checkpoint();
    loader.look_at_owners();
    loader.out.segments =
        loader.facts.segments.iter().map(|segment| loader.part(segment)).collect();
    temporary_files::resolve(loader);
    while !loader.open_segments() {}
    temporary_files::recover_swaps(loader);
    if loader.name.state != PartitionState::Delete {
        while !loader.is_clean() && !loader.recover_unflushed() {}
        loader.find_the_end();
    }
    let first_base = loader.out.segments.first().map_or(0, |part| part.base);
    loader.out.start_offset = first_base.max(loader.checkpointed_start());
    loader.out.epochs = epochs::after_loading(loader);
    producer_state::finish(loader);
    loader.read_topic_id();
}
