//! Makes the model from the survey's facts.

use super::compaction::Compaction;
use super::durability::Durability;
use super::model::{LogModel, SegmentModel};
use super::survey::partition::PartitionFacts;
use super::{damage, epochs, gaps, misnumbering};
use crate::format::FileKind;
use crate::io::KafkaFile;

impl<'f> LogModel<'f> {
    pub(crate) fn of(facts: &'f PartitionFacts<'f>, durability: Durability) -> Self {
        let snapshots = facts.listing.live(FileKind::ProducerSnapshot);
        let mut model = LogModel {
            facts,
            durability,
            compaction: Compaction::of(&durability, facts.config.compacts),
            segments: SegmentModel::all_in(facts),
            faults: Vec::new(),
            snapshot_offsets: snapshots.filter_map(KafkaFile::offset).collect(),
            harmless_gaps: 0,
            epoch_mismatch: None,
        };
        for segment in &model.segments {
            model.compaction.see(segment.facts.has_cleaned_batches(), 0);
        }
        // The order matters: each step leaves out what an earlier fault accounts for.
        misnumbering::find(&mut model);
        damage::locate(&mut model);
        gaps::find(&mut model);
        epochs::verify(&mut model);
        model
    }
}
