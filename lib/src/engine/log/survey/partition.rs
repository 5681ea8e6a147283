//! The facts about one partition directory.

use std::collections::HashSet;

use super::aborts::read_index;
use super::index_audit::{IndexFacts, OffsetIndexAudit, TimeIndexAudit};
use super::producers::SnapshotFacts;
use super::segment::{SegmentFacts, SegmentRole};
use super::transactions::{OpenTransaction, TransactionTracker};
use crate::base::{Offset, Uuid};
use crate::engine::log::config::TopicConfig;
use crate::engine::log::files::served_segments;
use crate::engine::log::parsed::Parsed;
use crate::engine::log::quorum_state::parse_quorum_state;
use crate::engine::log::root::{RootFacts, usual_owner};
use crate::format::{
    AbortedTransaction, EpochCheckpoint, EpochHistory, FileKind, FileState, PartitionMetadata,
};
use crate::io::{KafkaFile, Listing, Partition};

#[derive(Debug)]
pub(crate) struct PartitionFacts<'a> {
    pub(crate) partition: &'a Partition,
    pub(crate) listing: Listing,
    pub(crate) config: TopicConfig,
    /// The live segments by base offset, with those that were not scanned.
    pub(crate) segments: Vec<SegmentFacts>,
    /// The other files of batches that were scanned.
    pub(crate) others: Vec<SegmentFacts>,
    /// As they stand after the last live segment.
    pub(crate) transactions: TransactionTracker,
    pub(crate) epoch_checkpoint: Option<Parsed<EpochCheckpoint>>,
    pub(crate) metadata: Option<Parsed<PartitionMetadata>>,
    /// The voters in `quorum-state`. A dynamic quorum keeps them in its log instead.
    pub(crate) quorum_state: Option<Parsed<Vec<i32>>>,
    /// Indexes and snapshots that there is no live segment to hold against.
    pub(crate) lone_indexes: Vec<IndexFacts>,
    pub(crate) lone_transaction_indexes: Vec<Parsed<Vec<AbortedTransaction>>>,
    pub(crate) lone_snapshots: Vec<SnapshotFacts>,
}

impl<'a> PartitionFacts<'a> {
    /// Reads the files that belong to no segment.
    pub(super) fn load(partition: &'a Partition, listing: Listing, config: TopicConfig) -> Self {
        let one = |kind| listing.live(kind).next();
        let bases: HashSet<_> = listing.live(FileKind::Log).map(KafkaFile::offset).collect();
        let lone = |kind| {
            let (bases, scope) = (&bases, &partition.scope);
            listing.files.iter().filter(move |file| {
                file.kind() == kind
                    && match file.state() {
                        FileState::Live if kind == FileKind::ProducerSnapshot => bases.is_empty(),
                        FileState::Live => !bases.contains(&file.offset()),
                        _ => scope.names(file.path()),
                    }
            })
        };
        let offset_indexes =
            lone(FileKind::OffsetIndex).map(|file| OffsetIndexAudit::load(file).finish(false));
        let time_indexes =
            lone(FileKind::TimeIndex).map(|file| TimeIndexAudit::load(file).finish(false));
        PartitionFacts {
            partition,
            segments: Vec::new(),
            others: Vec::new(),
            transactions: TransactionTracker::default(),
            epoch_checkpoint: one(FileKind::EpochCheckpoint)
                .map(|file| Parsed::read(file, EpochCheckpoint::parse)),
            metadata: one(FileKind::PartitionMetadata)
                .map(|file| Parsed::read(file, PartitionMetadata::parse)),
            quorum_state: one(FileKind::QuorumState)
                .map(|file| Parsed::read(file, parse_quorum_state)),
            lone_indexes: offset_indexes.chain(time_indexes).collect(),
            lone_transaction_indexes: lone(FileKind::TransactionIndex).map(read_index).collect(),
            lone_snapshots: lone(FileKind::ProducerSnapshot)
                .map(SnapshotFacts::load_alone)
                .collect(),
            listing,
            config,
        }
    }

    /// The segments that consumers are served from, by base offset. A `.swap` can be among them.
    pub(crate) fn served(&self) -> Vec<&SegmentFacts> {
        let served = served_segments(&self.listing);
        let paths = HashSet::<_>::from_iter(served.iter().map(|segment| segment.log.path()));
        let all = self.segments.iter().chain(&self.others);
        let mut served = Vec::from_iter(all.filter(|segment| paths.contains(segment.log().path())));
        served.sort_by_key(|segment| segment.base());
        served
    }

    /// The offset after the last batch, or the base of an empty last segment.
    pub(crate) fn stored_end(&self) -> Option<Offset> {
        let last = self.segments.last()?;
        Some(last.totals.last_batch.map_or(last.base(), |it| it.last_offset.saturating_add(1)))
    }

    pub(crate) fn topic_id(&self) -> Option<Uuid> {
        Some(self.metadata.as_ref()?.get()?.topic_id())
    }

    /// The history in `leader-epoch-checkpoint`. Empty unless that file exists, parses and is in order.
    pub(crate) fn epoch_history(&self) -> EpochHistory {
        let checkpoint = self.epoch_checkpoint.as_ref().and_then(Parsed::get);
        EpochHistory::new(checkpoint.map_or(&[], EpochCheckpoint::entries))
    }

    /// The transactions that a broker would find open here. It takes a survey of the whole log.
    pub(crate) fn open_transactions(&self) -> Vec<OpenTransaction> {
        if !self.segments.iter().all(SegmentFacts::is_known) {
            return Vec::new();
        }
        let Some(end) = self.stored_end() else { return Vec::new() };
        let mut snapshots = self.segments.iter().flat_map(|segment| &segment.snapshots);
        self.transactions.open(snapshots.rfind(|facts| facts.is_usable(end)))
    }

    /// The files that the broker's user does not own. That user is the usual owner of the root's files, or
    /// else of this directory's.
    pub(crate) fn files_of_others(&self, root: &RootFacts<'_>) -> impl Iterator<Item = &KafkaFile> {
        let usual = root.owner().or_else(|| usual_owner(&self.listing.files));
        self.listing.files.iter().filter(move |file| file.owner.is_some() && file.owner != usual)
    }

    pub(super) fn add(&mut self, segment: SegmentFacts) {
        match segment.role {
            SegmentRole::Live => self.segments.push(segment),
            _ => self.others.push(segment),
        }
    }
}
