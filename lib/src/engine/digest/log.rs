//! One copy of a partition that is to be fingerprinted, and the log dir around it.

use std::cell::Cell;
use std::sync::Arc;

use super::manifest::DirIdentity;
use super::{DigestFault, Fingerprint};
use crate::base::{Error, Offset};
use crate::engine::finding::{Impact, faults};
use crate::engine::log::{LogFiles, Parsed, RootFacts};
use crate::format::{EpochCheckpoint, FileKind};
use crate::io::{Listing, LogDir, Partition, Scope, Segment};

#[derive(Debug)]
pub(crate) struct DigestedLog {
    pub(crate) files: Arc<LogFiles>,
    /// Those of its segments that were asked for.
    pub(crate) segments: Arc<[Segment]>,
    /// What the topic's settings say of compaction, where that is to go into the fingerprint.
    pub(crate) compacts: Option<bool>,
    /// How many of the last batches get a span each.
    pub(crate) listed_singly: usize,
    /// Set when a second reading fails where the first did not, as under a running cleaner.
    pub(crate) has_changed: Cell<bool>,
    /// Its fingerprint, if an earlier read has taken it.
    pub(super) taken: Option<Box<Fingerprint>>,
    /// What the small files say. Those of the directory also speak for a lone segment in it.
    known: Fingerprint,
}

impl DigestedLog {
    /// The logs in `partition`: the live one, and one for each segment file under another name that was asked
    /// for, or that has no live segment beside it.
    pub(crate) fn all_in(root: &RootFacts<'_>, partition: &Partition) -> Vec<Self> {
        let live = match LogFiles::list(root, partition) {
            Ok(files) => DigestedLog::of(files),
            Err(error) => return vec![DigestedLog::unlisted(root, partition, &error)],
        };
        let lone = live.files.lone_segments();
        let known = Fingerprint { is_partial: true, ..live.known.clone() };
        let mut logs = Vec::from_iter(
            lone.map(|lone| DigestedLog { known: known.clone(), ..DigestedLog::of(lone) }),
        );
        if live.files.counts_as_a_copy() {
            logs.insert(0, live);
        }
        logs
    }

    pub(crate) fn of(files: LogFiles) -> Self {
        let rows = files.durability.checkpointed;
        let checkpoint = files.listing.read_live(FileKind::EpochCheckpoint).unwrap_or_default();
        let checkpoint = EpochCheckpoint::parse(&checkpoint).ok();
        let epochs = checkpoint.iter().flat_map(EpochCheckpoint::entries);
        let known = Fingerprint {
            topic_id: files.topic_id(),
            high_watermark: rows.high_watermark,
            log_start: files.served_from.or(rows.log_start),
            first_dirty: rows.first_dirty,
            is_partial: !files.is_whole(),
            checkpoint: epochs.map(|row| (row.epoch, row.start_offset)).collect(),
            ..Fingerprint::default()
        };
        DigestedLog {
            segments: files.wanted().map(|(_, segment)| segment.clone()).collect(),
            files: Arc::new(files),
            compacts: None,
            listed_singly: 0,
            has_changed: Cell::new(false),
            taken: None,
            known,
        }
    }

    fn unlisted(root: &RootFacts<'_>, partition: &Partition, error: &Error) -> Self {
        // With no file asked for, no segment is missed either.
        let unasked = partition.with_scope(Scope::Files(Vec::new()));
        let mut log = DigestedLog::of(LogFiles::of(root, &unasked, Listing::default()));
        let (hidden, impact, finding) =
            (0..=Offset::MAX, Impact::Unchecked, faults::unreadable(error));
        log.known.add_fault(DigestFault { hidden, impact, is_misnumbering: false, finding });
        log
    }

    pub(super) fn before_reading(&self) -> Fingerprint {
        Fingerprint { start: self.base_of(0).unwrap_or(0), ..self.known.clone() }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.segments.iter().map(|segment| segment.log.size()).sum()
    }

    /// The offset in a segment's name. A copy under another name has none.
    pub(crate) fn base_of(&self, segment: usize) -> Option<Offset> {
        self.segments.get(segment)?.log.offset()
    }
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
