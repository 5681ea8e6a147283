//! The files that make up one copy of a partition, and what lies beside them.

use std::cell::Cell;
use std::path::PathBuf;

use super::manifest::DirIdentity;
use super::{Fingerprint, Flaw};
use crate::base::Offset;
use crate::engine::cluster::Metadata;
use crate::engine::finding::faults;
use crate::engine::log::{Parsed, RootFacts, Shutdown};
use crate::format::{EpochCheckpoint, FileKind, FileState, PartitionMetadata, PartitionName};
use crate::io::{KafkaFile, Listing, LogDir, Partition};

#[derive(Clone, Debug)]
pub(crate) struct Log {
    /// The partition directory, or the one file.
    pub(crate) path: PathBuf,
    pub(crate) segments: Vec<KafkaFile>,
    pub(super) shutdown: Shutdown,
    pub(super) recovery_point: Option<Offset>,
    /// How many of the last batches get a span each.
    pub(crate) listed_singly: usize,
    /// Set when a second reading fails where the first did not, as under a running cleaner.
    pub(crate) has_changed: Cell<bool>,
    /// What is known before a segment is read.
    pub(crate) known: Fingerprint,
}

impl Log {
    /// The log in `partition`. Segments under other names are a log each, unless they merely lie
    /// beside a live one.
    pub(crate) fn all_in(root: &RootFacts<'_>, partition: &Partition) -> Vec<Log> {
        let listing = match partition.list() {
            Ok(listing) => listing,
            Err(error) => {
                let mut log = Log::live(root, partition, &Listing::default());
                let finding = faults::unreadable(&error);
                log.known.add_flaw(Flaw { hidden: 0..=Offset::MAX, finding });
                return vec![log];
            }
        };
        let live = Log::live(root, partition, &listing);
        let scope = &partition.scope;
        let is_wanted = |file: &&KafkaFile| match file.state() {
            _ if file.kind() != FileKind::Log => false,
            FileState::Live => false,
            FileState::Copy if scope.is_everything() => live.segments.is_empty(),
            _ => scope.names(file.path()),
        };
        let alone = listing.files.iter().filter(is_wanted).map(|file| Log {
            path: file.path().to_owned(),
            segments: vec![file.clone()],
            shutdown: Shutdown::Unknown,
            known: Fingerprint { is_partial: true, ..live.known.clone() },
            ..live.clone()
        });
        let mut logs: Vec<_> = alone.collect();
        if !live.segments.is_empty() || (logs.is_empty() && scope.is_everything()) {
            logs.insert(0, live);
        }
        logs
    }

    pub(crate) fn live(root: &RootFacts<'_>, partition: &Partition, listing: &Listing) -> Log {
        let checkpointed = root.checkpointed(partition);
        let read = |kind| listing.live(kind).next()?.read().ok();
        let checkpoint =
            read(FileKind::EpochCheckpoint).and_then(|bytes| EpochCheckpoint::parse(&bytes).ok());
        let rows = checkpoint.iter().flat_map(EpochCheckpoint::entries);
        let known = Fingerprint {
            topic_id: read(FileKind::PartitionMetadata)
                .and_then(|bytes| Some(PartitionMetadata::parse(&bytes).ok()?.topic_id())),
            high_watermark: checkpointed.high_watermark,
            log_start: checkpointed.log_start,
            first_dirty: checkpointed.first_dirty,
            is_compacted: match checkpointed.first_dirty {
                Some(_) => Some(true),
                None => root.knows_the_cleaner().then_some(false),
            },
            is_partial: !partition.scope.is_everything(),
            checkpoint: rows.map(|row| (row.epoch, row.start_offset)).collect(),
            ..Fingerprint::default()
        };
        let mut segments: Vec<_> = listing
            .files
            .iter()
            .filter(|file| partition.scope.includes(file.path()))
            .filter(|file| {
                file.is_live(FileKind::Log) || (!known.is_partial && stands_in(file, listing))
            })
            .cloned()
            .collect();
        segments.sort_by_key(KafkaFile::offset);
        Log {
            path: partition.path().to_owned(),
            segments,
            shutdown: root.shutdown_of(partition),
            recovery_point: checkpointed.recovery_point,
            listed_singly: 0,
            has_changed: Cell::new(false),
            known,
        }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.segments.iter().map(KafkaFile::size).sum()
    }

    /// The offset in a segment's name. A copy under another name has none.
    pub(crate) fn base_of(&self, segment: usize) -> Option<Offset> {
        self.segments.get(segment)?.offset()
    }
}

/// Whether the cleaner's output has yet to be renamed, and what it replaces is already gone.
fn stands_in(file: &KafkaFile, listing: &Listing) -> bool {
    (file.kind(), file.state()) == (FileKind::Log, FileState::Swap)
        && listing.live(FileKind::Log).all(|live| live.offset() != file.offset())
}

/// Whether the topic is compacted, as far as its name and the cluster's metadata tell.
pub(crate) fn is_compacted_by_config<'a>(
    name: &PartitionName,
    metadata: impl FnOnce() -> Option<&'a Metadata>,
) -> Option<bool> {
    if name.is_metadata_log() {
        return Some(false);
    }
    if matches!(name.topic.as_str(), "__consumer_offsets" | "__transaction_state") {
        return Some(true);
    }
    // Without an override the policy is in a properties file, which is not at hand.
    let policy = metadata()?.topic_configs(&name.topic).get("cleanup.policy")?;
    Some(policy.value.contains("compact"))
}

pub(crate) fn identity(root: &RootFacts<'_>) -> DirIdentity {
    let properties = root.meta_properties.as_ref().and_then(Parsed::get);
    properties.map_or_else(DirIdentity::default, |properties| DirIdentity {
        cluster_id: properties.cluster_id().map(str::to_owned),
        node_id: properties.node_id(),
        directory_id: properties.directory_id(),
    })
}

/// Whether the directory itself was asked for, not just some partitions or files in it.
pub(crate) fn was_named_whole(dir: &LogDir) -> bool {
    dir.scope.is_everything()
        || dir.is_whole_in_first_shard
        || (!dir.listing.has_root_files() && dir.all_partitions.iter().any(|found| found.was_found))
}
