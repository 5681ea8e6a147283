//! Which files make a log, and what its small files say.

use std::path::Path;
use std::sync::Arc;

use super::cursor::{LogCursor, segment_at};
use super::durability::Durability;
use super::root::RootFacts;
use crate::base::{Error, Offset, Uuid};
use crate::format::{EpochHistory, FileKind, FileState, PartitionMetadata};
use crate::io::{Entry, KafkaFile, Listing, Partition, Scope, Segment};

/// One copy of a partition as it was listed, or one file of batches by itself.
#[derive(Clone, Debug)]
pub(crate) struct LogFiles {
    pub(crate) partition: Partition,
    pub(crate) listing: Listing,
    /// What a consumer is served from, by base offset.
    pub(crate) segments: Arc<[Segment]>,
    pub(crate) durability: Durability,
    pub(crate) node_id: Option<i32>,
    /// Whether it is a copy, a leftover or a KRaft snapshot, which no other file speaks of.
    pub(crate) is_lone: bool,
    /// Whether the partition's uploads are at hand, and part of it.
    pub(crate) has_a_bucket: bool,
    /// The log start of a log with uploads. The first of those can begin below it.
    pub(crate) served_from: Option<Offset>,
}

impl LogFiles {
    pub(crate) fn list(root: &RootFacts<'_>, partition: &Partition) -> Result<Self, Error> {
        Ok(LogFiles::of(root, partition, partition.list()?))
    }

    /// Lists all of `partition`, whatever the user selected. If the listing fails, the log has no files.
    pub(crate) fn as_context(root: &RootFacts<'_>, partition: &Partition) -> Self {
        let whole = partition.with_scope(Scope::Everything);
        LogFiles::of(root, &whole, partition.list().unwrap_or_default())
    }

    pub(crate) fn of(root: &RootFacts<'_>, partition: &Partition, listing: Listing) -> Self {
        let segments = match partition.scope.is_everything() {
            true => served_segments(&listing),
            false => Segment::live_in(&listing),
        };
        LogFiles {
            segments: segments.into(),
            durability: Durability::of(root, partition, &listing),
            node_id: root.node_id(),
            listing,
            ..LogFiles::empty(partition.clone())
        }
    }

    /// A file by itself, with the partition directory that it lies in, if it does.
    pub(crate) fn lone(file: &KafkaFile, partition: Option<&Partition>) -> Self {
        let scope = Scope::Files(vec![file.file_name().to_owned()]);
        LogFiles {
            listing: Listing { files: vec![file.clone()], ..Listing::default() },
            segments: Arc::new([Segment::alone(file)]),
            is_lone: true,
            ..LogFiles::empty(partition.unwrap_or(&Partition::around(file)).with_scope(scope))
        }
    }

    /// It has no files, and nothing is known of how it was left.
    pub(super) fn empty(partition: Partition) -> Self {
        LogFiles {
            partition,
            listing: Listing::default(),
            segments: Arc::new([]),
            durability: Durability::default(),
            node_id: None,
            is_lone: false,
            has_a_bucket: false,
            served_from: None,
        }
    }

    /// Replaces the log's files with `files`, also in the listing that the survey reads.
    pub(super) fn assemble(&mut self, files: Vec<KafkaFile>) {
        self.listing = Listing::of(files);
        self.segments = served_segments(&self.listing).into();
        self.partition.assembled = Some(Arc::new(self.listing.clone()));
    }

    /// The segment at `index`, with only the files that speak of its batches and the name of the next segment.
    /// Its model costs the same in a log of any length.
    pub(crate) fn narrowed_to(&self, index: usize) -> Self {
        if self.is_lone {
            return self.clone();
        }
        let segment = &self.segments[index];
        let offsets = segment.base_offset()..=self.ceiling(index).unwrap_or(Offset::MAX);
        let is_of_a_segment =
            |file: &&KafkaFile| file.kind() == FileKind::Log || file.kind().is_index();
        let scope = Scope::Files(vec![segment.log.file_name().to_owned()]);
        let epochs = self.listing.live(FileKind::EpochCheckpoint).next();
        let files = epochs.into_iter().chain(self.listing.within(&offsets).filter(is_of_a_segment));
        LogFiles {
            listing: Listing { files: files.cloned().collect(), ..Listing::default() },
            segments: Arc::new([segment.clone()]),
            durability: self.durability,
            ..LogFiles::empty(self.partition.with_scope(scope))
        }
    }

    /// The other files of batches in the directory that are to be read, each as a log of its own.
    pub(crate) fn lone_logs(&self) -> impl Iterator<Item = LogFiles> {
        let is_asked_for = |file: &&KafkaFile| {
            // A copy beside live segments would repeat their records.
            let is_only_data = file.state() == FileState::Copy && self.segments.is_empty();
            is_only_data || self.partition.scope.names(file.path())
        };
        let files = self.listing.files.iter();
        let others = files.filter(|file| file.holds_batches() && !file.is_live(FileKind::Log));
        others.filter(is_asked_for).map(|file| {
            let mut log = LogFiles::lone(file, Some(&self.partition));
            // How much a KRaft snapshot matters depends on whether there is a newer one.
            let is_newer = |it: &&KafkaFile| file.is_live(it.kind()) && it.offset() > file.offset();
            log.listing
                .files
                .extend(newest_kraft_snapshot(&self.listing).filter(is_newer).cloned());
            log
        })
    }

    /// Those of [`Self::lone_logs`] that are segments, and not KRaft snapshots.
    pub(crate) fn lone_segments(&self) -> impl Iterator<Item = LogFiles> {
        self.lone_logs().filter(|lone| lone.segments[0].log.kind() == FileKind::Log)
    }

    /// Whether this is a copy of the partition. Even an empty log is one, unless lone segments stand for it.
    pub(crate) fn counts_as_a_copy(&self) -> bool {
        !self.segments.is_empty() || (self.is_whole() && self.lone_segments().next().is_none())
    }

    /// The directory, or the one file.
    pub(crate) fn path(&self) -> &Path {
        if self.is_lone { self.segments[0].log.path() } else { self.partition.path() }
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.partition.scope.is_everything()
    }

    /// The segments that were asked for, each with its place among all.
    pub(crate) fn wanted(&self) -> impl DoubleEndedIterator<Item = (usize, &Segment)> {
        let segments = self.segments.iter().enumerate();
        segments.filter(|(_, segment)| self.partition.scope.includes(segment.log.path()))
    }

    /// The base of the segment after the one at `index`.
    pub(crate) fn ceiling(&self, index: usize) -> Option<Offset> {
        self.segments.get(index + 1).map(Segment::base_offset)
    }

    /// The place among the segments of the one whose `.log` is `file`.
    pub(crate) fn index_of(&self, file: &KafkaFile) -> Option<usize> {
        let index = segment_at(&self.segments, file.offset().unwrap_or(0));
        (self.segments.get(index)?.log.path() == file.path()).then_some(index)
    }

    pub(crate) fn first_base(&self) -> Option<Offset> {
        self.segments.first().map(Segment::base_offset)
    }

    pub(crate) fn size(&self) -> u64 {
        self.segments.iter().map(|segment| segment.log.size()).sum()
    }

    pub(crate) fn topic_id(&self) -> Option<Uuid> {
        topic_id(&self.listing)
    }

    /// The history in `leader-epoch-checkpoint`. Empty unless that file exists, parses and is in order.
    pub(crate) fn epoch_history(&self) -> EpochHistory {
        EpochHistory::parse(&self.listing.read_live(FileKind::EpochCheckpoint).unwrap_or_default())
    }
}

pub(crate) fn topic_id(listing: &Listing) -> Option<Uuid> {
    let bytes = listing.read_live(FileKind::PartitionMetadata)?;
    Some(PartitionMetadata::parse(&bytes).ok()?.topic_id())
}

pub(crate) fn newest_kraft_snapshot(listing: &Listing) -> Option<&KafkaFile> {
    listing.live(FileKind::KraftSnapshot).next_back()
}

/// Whether a start would put `file` in place. It deletes every `.swap` file from the lowest
/// unfinished `.cleaned` one on.
pub(crate) fn is_finished_swap(file: &KafkaFile, listing: &Listing) -> bool {
    let is_unfinished =
        |other: &KafkaFile| other.state() == FileState::Cleaned && other.offset() <= file.offset();
    file.state() == FileState::Swap && !listing.files.iter().any(is_unfinished)
}

/// Whether `file` is a live index whose `.log` is neither there nor on its way in or out.
pub(crate) fn is_orphan_index(file: &KafkaFile, listing: &Listing) -> bool {
    let Some(base) = file.offset() else { return false };
    file.kind().is_index()
        && file.state() == FileState::Live
        && listing.within(&(base..=base)).all(|sibling| sibling.kind() != FileKind::Log)
}

/// The segments that consumers are served from: the live ones, and each finished `.swap` whose old segment of
/// the same base is gone. Until then, the old segments hold every record that the `.swap` holds.
pub(crate) fn served_segments(listing: &Listing) -> Vec<Segment> {
    let mut segments = Segment::live_in(listing);
    let logs = listing.files.iter().filter(|file| file.kind() == FileKind::Log);
    for file in logs.filter(|file| is_finished_swap(file, listing)) {
        let swap = Segment::alone(file);
        let base = swap.base_offset();
        let Err(place) = segments.binary_search_by_key(&base, Segment::base_offset) else {
            continue;
        };
        let end = sound_end(&swap).unwrap_or(base);
        let replaced = segments[place..].partition_point(|live| live.base_offset() < end);
        segments.splice(place..place + replaced, [swap]);
    }
    segments
}

/// The offset after a file's last batch.
/// `None` on damage or disorder, which must not decide which segments a `.swap` replaces.
pub(super) fn sound_end(segment: &Segment) -> Option<Offset> {
    let (mut cursor, mut next) = (LogCursor::in_segment(segment), segment.base_offset());
    while let Some((_, entry)) = cursor.next_entry() {
        match entry {
            Entry::Batch(batch) if batch.head().known_first_offset() >= next => {
                next = batch.last_offset().checked_add(1)?;
            }
            _ => return None,
        }
    }
    Some(next)
}
