//! The choice among the copies of a partition, and the account of the one that was replayed.

use std::cmp::Reverse;
use std::path::PathBuf;

use super::reader::ReplayReader;
use crate::base::Offset;
use crate::format::{EpochCheckpoint, FileKind};
use crate::io::{KafkaFile, Listing, Partition, Segment};

/// The copy of a partition that was replayed.
#[derive(Clone, Debug)]
pub(crate) struct ReplayedCopy {
    /// The partition directory.
    pub(crate) path: PathBuf,
    /// What may have kept records from the replay: each kind once a file.
    pub(crate) flaws: Vec<ReplayProblem>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ReplayProblem {
    pub(crate) kind: ProblemKind,
    pub(crate) path: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProblemKind {
    /// Damage, other than the torn or zeroed end that a crash leaves.
    Damaged,
    /// A read failed, a limit was reached, or a codec or a message format is not supported.
    Unreadable,
    /// An intact record is malformed, or of a type or version newer than this library.
    Undecodable,
    /// The metadata log skips or repeats offsets in this file or just before it.
    Gap,
}

impl ReplayedCopy {
    /// Whether every record of the copy was replayed.
    pub(crate) fn is_complete(&self) -> bool {
        self.flaws.is_empty()
    }
}

/// How far a copy got. The order is that of the fields, and the greatest is the one to believe.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LogEnd {
    pub(crate) leader_epoch: Option<i32>,
    pub(crate) end_offset: Offset,
}

/// Replays the copy that reaches furthest. Among equals, it takes the first without a flaw.
pub(super) fn replay_best<T>(
    copies: &[&Partition],
    mut replay: impl FnMut(&Listing, &mut ReplayReader) -> T,
) -> Option<(T, ReplayedCopy)> {
    let mut ranked: Vec<_> = copies
        .iter()
        .map(|&copy| {
            let listing = copy.list().ok();
            (listing.as_ref().map(reach), listing, copy)
        })
        .collect();
    ranked.sort_by_key(|&(reach, ..)| Reverse(reach));
    let furthest = ranked.first()?.0;

    let mut first = None;
    for (_, listing, copy) in ranked.into_iter().take_while(|&(reach, ..)| reach == furthest) {
        let mut reader = ReplayReader::default();
        if listing.is_none() {
            reader.note(ProblemKind::Unreadable, copy.path());
        }
        let state = replay(&listing.unwrap_or_default(), &mut reader);
        let source = ReplayedCopy { path: copy.path().to_owned(), flaws: reader.into_flaws() };
        if source.is_complete() {
            return Some((state, source));
        }
        first.get_or_insert((state, source));
    }
    first
}

pub(crate) fn reach(listing: &Listing) -> LogEnd {
    let segments = Segment::live_in(listing);
    let log = segments.iter().rev().find_map(reach_of_segment).unwrap_or_default();
    // A KRaft follower that has just fetched a snapshot has an empty log.
    let snapshot = listing.live(FileKind::KraftSnapshot).next_back();
    let end_offset =
        [segments.last().map(Segment::base_offset), snapshot.and_then(KafkaFile::offset)]
            .into_iter()
            .flatten()
            .fold(log.end_offset, Offset::max);
    let leader_epoch = log
        .leader_epoch
        .max(snapshot.and_then(snapshot_epoch))
        .max(checkpointed_epoch(listing, end_offset));
    LogEnd { leader_epoch, end_offset }
}

fn reach_of_segment(segment: &Segment) -> Option<LogEnd> {
    let mut scanner = segment.scanner().ok()?;
    segment.seek_offset(&mut scanner, Offset::MAX);
    let last_offset = scanner.place().last_offset?;
    segment.seek_offset(&mut scanner, last_offset);
    let leader_epoch = scanner.next_entry()?.intact_batch().and_then(|batch| batch.leader_epoch());
    Some(LogEnd { leader_epoch, end_offset: last_offset.saturating_add(1) })
}

pub(crate) fn snapshot_epoch(snapshot: &KafkaFile) -> Option<i32> {
    snapshot.path().file_stem()?.to_str()?.split_once('-')?.1.parse().ok()
}

/// A leader that wrote nothing shows only here. A broker drops the entries beyond its log's end.
fn checkpointed_epoch(listing: &Listing, end_offset: Offset) -> Option<i32> {
    let bytes = listing.live(FileKind::EpochCheckpoint).next()?.read().ok()?;
    let checkpoint = EpochCheckpoint::parse(&bytes).ok()?;
    let last = checkpoint.entries().iter().rfind(|entry| entry.start_offset <= end_offset)?;
    Some(last.epoch)
}
