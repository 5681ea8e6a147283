//! What follows the loading of the metadata log (Kafka's `KafkaRaftLog` and `KafkaRaftClient`).

use super::loader::Loader;
use super::obstacle::{Obstacle, ObstacleCause};
use super::outcome::FileAction;
use super::producer_state;
use super::removal::{Reason, Removal};
use crate::base::{Offset, Uuid};
use crate::engine::log::{
    FlawKind, SegmentFacts, SegmentFlaw, SegmentRole, fails_before_fields, newest_kraft_snapshot,
    snapshot_epoch,
};
use crate::format::{FileKind, FileState};
use crate::io::{DamageCause, KafkaFile};

pub(super) fn open(loader: &mut Loader<'_, '_>) {
    let facts = loader.facts;
    if let Some(file) = &facts.metadata
        && file.get().is_some_and(|metadata| metadata.topic_id() != Uuid::METADATA_TOPIC)
    {
        loader.abort(ObstacleCause::PartitionMetadata, file.file.path());
    }
    let snapshot = recover_snapshots(loader);
    if let Some(snapshot) = snapshot {
        read_snapshot(loader, snapshot);
    }
    read_log(loader, snapshot.and_then(KafkaFile::offset).unwrap_or(0));
    let unusable = facts.quorum_state.as_ref().filter(|state| state.get().is_none());
    let bytes = unusable.and_then(|state| state.file.read().ok());
    let is_no_json = bytes.is_some_and(|bytes| fails_before_fields(&bytes));
    if !(is_no_json && loader.rules().clears_bad_quorum_state) {
        loader.read(&facts.quorum_state, ObstacleCause::QuorumState, |_| true);
    }
}

/// Returns the snapshot that the node starts from. A log that ends before it is deleted.
fn recover_snapshots<'f>(loader: &mut Loader<'_, 'f>) -> Option<&'f KafkaFile> {
    let listing = &loader.facts.listing;
    let mut oldest_kept = loader.out.start_offset;
    let newest = newest_kraft_snapshot(listing);
    let newest = newest.filter(|file| file.offset().is_some_and(|end| end >= oldest_kept));
    if newest.is_none() && oldest_kept > 0 {
        loader.abort(ObstacleCause::NoSnapshot, loader.facts.partition.path());
        return None;
    }
    if let Some((file, offset)) = newest.zip(newest.and_then(KafkaFile::offset)) {
        let log_epoch = loader.out.epochs.last().map_or(0, |entry| entry.epoch);
        if (snapshot_epoch(file).unwrap_or(0), offset) > (log_epoch, loader.out.end_offset) {
            let mut removal = Removal::new(Reason::BehindSnapshot, file.path());
            producer_state::forget(loader);
            loader.delete(.., &mut removal);
            loader.out.removals.push(removal);
            (oldest_kept, loader.out.end_offset, loader.out.true_end) = (offset, offset, None);
        }
    }
    for file in listing.files.iter().filter(|file| file.kind() == FileKind::KraftSnapshot) {
        let is_obsolete =
            file.state() == FileState::Live && file.offset().is_none_or(|end| end < oldest_kept);
        if is_obsolete || file.state() == FileState::Staging {
            loader.change(file.path(), FileAction::Delete);
        }
    }
    newest
}

/// There is no falling back to an older snapshot.
fn read_snapshot(loader: &mut Loader<'_, '_>, file: &KafkaFile) {
    let is_it = |other: &&SegmentFacts| {
        other.role == SegmentRole::KraftSnapshot && other.log().path() == file.path()
    };
    let Some(snapshot) = loader.facts.others.iter().find(is_it) else { return };
    let (flaw, bad) =
        (snapshot.flaws.first(), Obstacle::abort(ObstacleCause::BadSnapshot, file.path()));
    let is_unreadable = flaw.is_some_and(|it| matches!(it.kind, FlawKind::Unreadable(_)));
    let is_cut_short =
        flaw.and_then(SegmentFlaw::damage).is_some_and(|it| it.cause == DamageCause::Truncated);
    let is_empty = file.size() == 0
        || (snapshot.totals.records == 0 && file.offset().is_some_and(|end| end > 0));
    match flaw {
        _ if is_unreadable || !snapshot.is_known() => {
            loader.cannot_tell(ObstacleCause::Unreadable, file.path())
        }
        // The reader stops quietly at a batch that is cut short, and the node goes on without it.
        Some(flaw) if is_cut_short && flaw.records_before > 0 => {}
        Some(flaw) => loader.add_obstacle(bad.at(flaw.bytes.start)),
        None if is_empty => loader.add_obstacle(bad),
        None => {}
    }
}

/// The log after the snapshot is decoded, by a reader that is stricter than recovery.
fn read_log(loader: &mut Loader<'_, '_>, from: Offset) {
    let mut obstacles = Vec::new();
    for part in &loader.out.segments {
        let path = part.facts.log().path();
        for flaw in part.flaws() {
            let is_refused = match &flaw.kind {
                FlawKind::Damage(damage) => matches!(damage.cause, DamageCause::WrongMagic { .. }),
                FlawKind::Undecodable(_) | FlawKind::BadHeader { .. } => true,
                _ => false,
            };
            if is_refused && flaw.after.is_none_or(|batch| batch.last_offset >= from) {
                let obstacle = Obstacle::abort(ObstacleCause::BadMetadataBatch, path);
                obstacles.push(obstacle.at(flaw.bytes.start));
            }
        }
    }
    obstacles.into_iter().for_each(|obstacle| loader.add_obstacle(obstacle));
}
