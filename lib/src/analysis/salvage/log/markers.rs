//! The transactions that a hole cuts off from their markers.
//!
//! A consumer skips a producer's records from an abort's first offset up to its marker. Without the
//! marker, the producer's next one ends the transaction: aborted records are served, or committed ones
//! hidden. If there is no next one, consumers wait for ever.

use std::collections::{BTreeMap, HashSet};

use super::holes::{self, HolePlace, Missing};
use super::local::LocalLog;
use super::piece::{Piece, PieceOrigin};
use super::producers::{OldProducerState, Producers};
use crate::analysis::salvage::item::{SalvageItem, SalvageKind};
use crate::base::{Error, NO_TIMESTAMP, Offset, Timestamp};
use crate::engine::cluster::{Outcome, Unended};
use crate::engine::finding::words;
use crate::engine::log::Unfinished;
use crate::format::{Decompressor, Marker, ProducerState};
use crate::io::KafkaFile;

#[derive(Default)]
pub(super) struct Ends {
    pub(super) markers: Vec<Piece>,
    /// The offsets at which a new marker is known to replace the lost marker, and no data.
    pub(super) at_their_offsets: Vec<Offset>,
    pub(super) doubts: Vec<SalvageItem>,
}

/// What becomes of a transaction that is open where a hole begins.
enum Fate<'a> {
    /// A marker after the hole ends it as it should.
    EndsLater,
    /// An old index has its abort at this offset.
    Indexed(Offset, &'a KafkaFile),
    /// The coordinator knows the outcome. `is_placed` if the hole is known to be just that marker.
    Decided {
        is_commit: bool,
        marker_epoch: i16,
        is_placed: bool,
    },
    InDoubt,
}

/// A hole, with the batches on either side.
struct MarkerSite<'a> {
    hole: &'a Missing,
    previous: &'a Piece,
    next: Option<&'a Piece>,
}

struct Restorer<'a> {
    own: &'a LocalLog<'a>,
    pieces: &'a [Piece],
    producers: Producers<'a>,
    /// The time of the last batch so far.
    time: Timestamp,
    /// Whether each marker of the log commits, by producer and offset. It is read when first needed.
    log_markers: Option<BTreeMap<(i64, Offset), bool>>,
    doubted: HashSet<(i64, Offset)>,
    ends: Ends,
}

/// Recreates the markers that an index or the coordinator proves, and reports the transactions in doubt.
pub(super) fn restore(
    pieces: &[Piece],
    outcome: &holes::FilledHoles,
    memory: &OldProducerState,
    own: &LocalLog<'_>,
) -> Result<Ends, Error> {
    let (mut restorer, evidence) = (Restorer::new(pieces, memory, own), own.evidence);
    // Every gap counts as a loss if the log leaves its cluster, or was assembled from uploads or a disk.
    let are_losses = evidence.leaves_its_cluster || evidence.facts.partition.assembled.is_some();
    let mut rest = pieces;
    for (hole, is_loss) in &possible_places(outcome) {
        let before = rest.partition_point(|piece| piece.last < *hole.offsets.start());
        for piece in rest.split_off(..before).unwrap_or_default() {
            restorer.follow(piece)?;
        }
        if let Some(previous) = pieces[..pieces.len() - rest.len()].last() {
            let site = MarkerSite { hole, previous, next: rest.first() };
            restorer.visit(&site, *is_loss || are_losses)?;
        }
    }
    Ok(restorer.ends)
}

/// Ends the transactions that are still open, from the offset `end` on. One whose outcome is not known
/// is aborted, as its coordinator would have done after a while.
pub(super) fn close(
    pieces: &[Piece],
    end: Offset,
    memory: &OldProducerState,
    own: &LocalLog<'_>,
) -> Result<Ends, Error> {
    let mut restorer = Restorer::new(pieces, memory, own);
    for piece in pieces {
        restorer.follow(piece)?;
    }
    let mut ends = Ends::default();
    let Some(previous) = pieces.last() else { return Ok(ends) };
    for ((state, open), offset) in restorer.producers.open().into_iter().zip(end..) {
        let (id, offsets) = (state.producer_id, open.first..=open.last_data);
        let (is_commit, kind, how) = match restorer.outcome(&state, &open) {
            Outcome::Ended { is_commit, .. } => {
                (is_commit, SalvageKind::MarkerWritten, "as its coordinator ended it")
            }
            _ => (false, SalvageKind::InDoubt, "since nothing at hand says that it was committed"),
        };
        let verb = if is_commit { "committed" } else { "aborted" };
        let message = format!(
            "the open transaction of producer {id} at {} is {verb} at offset {offset}, {how}",
            words::offsets(&offsets)
        );
        let mut item =
            SalvageItem::new(kind, previous.file.path(), message).with_offsets(offsets, true);
        item.producer_id = Some(id);
        ends.doubts.extend(open.has_records.then_some(item));
        let marker = marker_of(&state, is_commit);
        ends.markers.push(restorer.piece(marker, offset, previous.epoch, &previous.file));
    }
    Ok(ends)
}

/// The holes that may hide a marker, in order, each with whether it is known to have held batches.
fn possible_places(outcome: &holes::FilledHoles) -> Vec<(Missing, bool)> {
    let lost = outcome.missing.iter().filter(|hole| hole.may_hide_a_marker);
    let mut places = Vec::from_iter(lost.map(|hole| (hole.clone(), true)));
    for (offsets, _) in outcome.unexplained.iter().filter(|(_, place)| *place == HolePlace::Inside)
    {
        let gap = Missing {
            offsets: offsets.clone(),
            is_exact: false,
            may_hide_a_marker: true,
            is_marker_sized: false,
            marker_of: None,
        };
        places.push((gap, false));
    }
    places.sort_by_key(|(hole, _)| *hole.offsets.start());
    places
}

impl<'a> Restorer<'a> {
    fn new(pieces: &'a [Piece], memory: &'a OldProducerState, own: &'a LocalLog<'a>) -> Self {
        let (producers, doubted, ends) = (Producers::new(memory), HashSet::new(), Ends::default());
        Restorer { own, pieces, producers, time: NO_TIMESTAMP, log_markers: None, doubted, ends }
    }

    /// What the coordinator says of an open transaction.
    fn outcome(&self, state: &ProducerState, open: &Unfinished) -> Outcome {
        let Some(name) = &self.own.evidence.facts.partition.name else { return Outcome::Unknown };
        let unended = Unended {
            topic: &name.topic,
            partition: name.number,
            producer_epoch: state.producer_epoch,
            first_timestamp: open.first_timestamp,
            previous: self.producers.marker_before(state.producer_id, open),
        };
        (self.own.evidence.outcome_of)(state.producer_id, &unended)
    }

    /// Takes in the batches of `piece`.
    fn follow(&mut self, piece: &Piece) -> Result<(), Error> {
        piece.for_each(|batch| {
            self.producers.add(batch);
            self.time = batch.max_timestamp().unwrap_or(self.time);
        })
    }

    fn visit(&mut self, site: &MarkerSite<'_>, is_loss: bool) -> Result<(), Error> {
        let offsets = &site.hole.offsets;
        self.producers.reach(*offsets.start());
        let mut fates = Vec::new();
        for (state, open) in self.producers.open().into_iter().filter(|(_, open)| open.has_records)
        {
            fates.push((self.fate(&state, &open, site)?, state, open));
        }
        // The markers whose offsets are known take them first.
        fates.sort_by_key(|(fate, ..)| {
            !matches!(fate, Fate::Indexed(..) | Fate::Decided { is_placed: true, .. })
        });

        let mut markers = BTreeMap::new();
        for (fate, state, open) in fates {
            let free = offsets.clone().find(|offset| !markers.contains_key(offset));
            let (offset, is_placed, marker, proof) = match (fate, free) {
                (Fate::EndsLater, _) => continue,
                (Fate::Indexed(offset, index), _) if !markers.contains_key(&offset) => {
                    (offset, true, marker_of(&state, false), index)
                }
                (Fate::Decided { is_commit, marker_epoch, is_placed }, Some(offset)) => {
                    let producer_epoch = marker_epoch.max(state.producer_epoch);
                    let marker = Marker { producer_epoch, ..marker_of(&state, is_commit) };
                    (offset, is_placed, marker, &site.previous.file)
                }
                _ => {
                    if is_loss && self.doubted.insert((state.producer_id, open.last_data)) {
                        self.ends.doubts.push(doubt(&state, &open, site));
                    }
                    continue;
                }
            };
            self.ends.at_their_offsets.extend(is_placed.then_some(offset));
            markers.insert(offset, self.piece(marker, offset, self.epoch_at(offset, site), proof));
        }
        for marker in markers.into_values() {
            self.follow(&marker)?;
            self.ends.markers.push(marker);
        }
        Ok(())
    }

    fn fate(
        &mut self,
        state: &ProducerState,
        open: &Unfinished,
        site: &MarkerSite<'_>,
    ) -> Result<Fate<'a>, Error> {
        let (id, hole) = (state.producer_id, site.hole);
        match self.producers.recorded_abort(id) {
            Some((offset, _)) if offset > *hole.offsets.end() => return Ok(Fate::EndsLater),
            Some((offset, index)) if hole.offsets.contains(&offset) => {
                return Ok(Fate::Indexed(offset, index));
            }
            Some(_) => return Ok(Fate::InDoubt),
            None => {}
        }
        let Outcome::Ended { is_commit, marker_epoch } = self.outcome(state, open) else {
            return Ok(Fate::InDoubt);
        };
        let next = self.next_marker(id, *hole.offsets.end())?;
        let may_end_later = next == Some(is_commit);
        let is_one_offset = hole.offsets.start() == hole.offsets.end();
        // The damage may have struck the very field that names the producer.
        let is_open =
            |claimed: &i64| self.producers.open().iter().any(|(it, _)| it.producer_id == *claimed);
        let is_placed = match hole.marker_of.filter(is_open) {
            Some(claimed) => hole.is_marker_sized && claimed == id,
            None => {
                !may_end_later && (hole.is_marker_sized || (is_one_offset && site.next.is_some()))
            }
        };
        if !is_placed && is_commit && may_end_later {
            return Ok(Fate::EndsLater);
        }
        // A follower fetches a lost end again, so no marker may be put there at a guessed offset.
        if !is_placed && site.next.is_none() {
            return Ok(Fate::InDoubt);
        }
        Ok(Fate::Decided { is_commit, marker_epoch, is_placed })
    }

    /// Whether the producer's first marker after `offset` commits, if it has one.
    fn next_marker(&mut self, id: i64, offset: Offset) -> Result<Option<bool>, Error> {
        if self.log_markers.is_none() {
            let (mut markers, mut decompressor) = (BTreeMap::new(), Decompressor::new());
            for piece in self.pieces {
                piece.for_each(|batch| {
                    if let Some(marker) = Marker::of(batch, &mut decompressor) {
                        markers.insert((marker.producer_id, batch.last_offset()), marker.is_commit);
                    }
                })?;
            }
            self.log_markers = Some(markers);
        }
        let mut later =
            self.log_markers.iter().flat_map(|it| it.range((id, offset)..=(id, Offset::MAX)));
        Ok(later.next().map(|(_, &is_commit)| is_commit))
    }

    /// The leader epoch for a marker: the checkpoint's if that fits between the neighbours.
    fn epoch_at(&self, offset: Offset, site: &MarkerSite<'_>) -> Option<i32> {
        let possible = site.previous.epoch..=site.next.map_or(Some(i32::MAX), |next| next.epoch);
        let recorded = self.own.history.epoch_at(offset);
        recorded.filter(|&epoch| possible.contains(&Some(epoch))).or(site.previous.epoch)
    }

    fn piece(&self, marker: Marker, offset: Offset, epoch: Option<i32>, file: &KafkaFile) -> Piece {
        let bytes = marker.encode(offset, epoch.unwrap_or(-1), self.time);
        let progress = &self.own.evidence.resources.progress;
        let piece = Piece::own(file, 0..bytes.len() as u64, offset..=offset, epoch, progress);
        Piece { origin: PieceOrigin::Made(marker, bytes), ..piece }
    }
}

fn marker_of(state: &ProducerState, is_commit: bool) -> Marker {
    Marker {
        producer_id: state.producer_id,
        producer_epoch: state.producer_epoch,
        coordinator_epoch: state.coordinator_epoch.max(0),
        is_commit,
    }
}

fn doubt(state: &ProducerState, open: &Unfinished, site: &MarkerSite<'_>) -> SalvageItem {
    let offsets = open.first..=open.last_data;
    let message = format!(
        "producer {} has a transaction at {} whose marker may be in the lost {}. Neither a .txnindex \
         nor __transaction_state lets it be restored, so read_committed consumers can be given its \
         records, or wait at it. Another replica, or the log dir of its coordinator, may tell: name \
         it with `Salvage::plan`'s copies",
        state.producer_id,
        words::offsets(&offsets),
        words::offsets(&site.hole.offsets),
    );
    let mut item = SalvageItem::new(SalvageKind::InDoubt, site.previous.file.path(), message);
    item.producer_id = Some(state.producer_id);
    item.with_offsets(offsets, true)
}
