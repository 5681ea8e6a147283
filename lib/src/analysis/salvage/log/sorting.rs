//! Sorts the surveyed bytes of one file into pieces at their true offsets, and discards.
//!
//! Batches whose offsets cannot be proven are given up: a record at the wrong offset does more harm
//! than a hole that is reported.

use std::collections::HashSet;
use std::ops::Range;

use super::discard::{DiscardReason, DiscardedBytes};
use super::piece::Piece;
use crate::base::{DecodeError, DecodeErrorKind, Error, Position};
use crate::engine::finding::faults;
use crate::engine::log::{
    BatchFacts, EpochRun, FileBounds, FlawKind, SegmentFacts, SegmentFlaw, Stretch, place,
};
use crate::engine::run::Progress;
use crate::format::{Batch, Decompressor, Version};
use crate::io::{DamageCause, DamageFacts, KafkaFile, UnreadableCause};

/// Longer damage is not loaded, unless a checksum has shown it to be one batch.
const MAX_LOADED_BYTES: u64 = 4 << 20;

/// The pieces and the discards of one file. Both are in file order, and the offsets of the pieces rise.
pub(super) struct Sorted {
    pub(super) file: KafkaFile,
    pub(super) pieces: Vec<Piece>,
    pub(super) discards: Vec<DiscardedBytes>,
}

struct Sorter<'a> {
    file: &'a KafkaFile,
    progress: &'a Progress,
    /// The pieces so far, still at their stored offsets.
    pieces: Vec<Piece>,
    stretches: Vec<Stretch>,
    discards: Vec<DiscardedBytes>,
}

/// A segment with no flaw and no wrong offset, as one piece for each leader epoch.
pub(super) fn as_stored(segment: &SegmentFacts, progress: &Progress) -> Sorted {
    let piece = |run: &EpochRun| {
        let bytes = run.first.bytes.start..run.last.bytes.end;
        let offsets = *run.first.offsets.start()..=*run.last.offsets.end();
        Piece::own(segment.log(), bytes, offsets, epoch(run.epoch), progress)
    };
    let pieces = segment.runs.iter().map(piece).collect();
    Sorted { file: segment.log().clone(), pieces, discards: Vec::new() }
}

/// Sorts a segment's bytes into pieces within `bounds`, and discards.
pub(super) fn sort(
    segment: &SegmentFacts,
    bounds: &FileBounds,
    progress: &Progress,
) -> Result<Sorted, Error> {
    let file = segment.log();
    if !segment.is_known() {
        return Err(segment.failure.clone().unwrap_or_else(|| Error::interrupted(file.path())));
    }
    let (pieces, stretches) = (sound_pieces(segment, progress), segment.stretches.clone());
    let mut sorter = Sorter { file, progress, pieces, stretches, discards: Vec::new() };
    segment.flaws.iter().try_for_each(|flaw| sorter.add_flaw(flaw))?;
    sorter.pieces.sort_by_key(|piece| piece.bytes.start);
    sorter.renumber(bounds);
    Ok(Sorted { file: file.clone(), pieces: sorter.pieces, discards: sorter.discards })
}

/// Each stretch, cut where its leader epoch changes, and without its flawed batches.
fn sound_pieces(segment: &SegmentFacts, progress: &Progress) -> Vec<Piece> {
    let flawed = HashSet::<_>::from_iter(segment.flaws.iter().map(|it| it.bytes.start));
    let mut pieces = Vec::new();
    for Stretch { bytes, first, last, .. } in &segment.stretches {
        let passed = segment.runs.partition_point(|run| run.last.bytes.end <= bytes.start);
        for run in segment.runs[passed..].iter().take_while(|run| run.first.bytes.start < bytes.end)
        {
            let (start, first) =
                (bytes.start, *first).max((run.first.bytes.start, *run.first.offsets.start()));
            let (end, last) = (bytes.end, *last).min((run.last.bytes.end, *run.last.offsets.end()));
            if !flawed.contains(&start) {
                let epoch = epoch(run.epoch);
                pieces.push(Piece::own(segment.log(), start..end, first..=last, epoch, progress));
            }
        }
    }
    pieces
}

fn epoch(stored: i32) -> Option<i32> {
    (stored != -1).then_some(stored)
}

impl Sorter<'_> {
    fn add_flaw(&mut self, flaw: &SegmentFlaw) -> Result<(), Error> {
        let bytes = flaw.bytes.clone();
        let (kind, why) = match &flaw.kind {
            FlawKind::Damage(damage) => return self.add_damage(damage, flaw.own_batch()),
            FlawKind::Undecodable(error) | FlawKind::BadHeader { error, .. } => {
                return self.add_undecodable(bytes, error, flaw.own_batch());
            }
            FlawKind::Padding => (DiscardReason::Zeros, "nothing but zeros".into()),
            FlawKind::Unreadable(unreadable) => match unreadable.cause() {
                UnreadableCause::TooLarge => return Err(self.too_large()),
                cause => (DiscardReason::Unusable, cause.to_string()),
            },
        };
        self.discards.push(DiscardedBytes::new(self.file, bytes, kind, why));
        Ok(())
    }

    /// Discards a batch that does not decode. `header` is `None` if its header contradicts itself.
    fn add_undecodable(
        &mut self,
        bytes: Range<Position>,
        error: &DecodeError,
        header: Option<BatchFacts>,
    ) -> Result<(), Error> {
        if error.kind() == DecodeErrorKind::TooLarge {
            return Err(self.too_large());
        }
        let why = format!("a batch that passes its checksum and does not decode: {error}");
        let header = header.filter(BatchFacts::knows_its_first_offset);
        self.discards.push(DiscardedBytes {
            claim: header.map(|it| it.first_offset..=it.last_offset),
            is_only_data: header.is_some_and(|it| it.is_data()),
            is_one_frame: true,
            ..DiscardedBytes::new(self.file, bytes, DiscardReason::Unusable, why)
        });
        Ok(())
    }

    /// Makes a piece of damage that is only a wrong length or magic, and discards any other. `intact` is the
    /// batch that the survey found there. It is `None` for a large batch, or if both fields are wrong.
    fn add_damage(
        &mut self,
        damage: &DamageFacts,
        intact: Option<BatchFacts>,
    ) -> Result<(), Error> {
        let range = damage.range.clone();
        let is_loaded =
            damage.cause.is_only_framing() || range.end - range.start <= MAX_LOADED_BYTES;
        let loaded = if is_loaded { self.file.read_range(range.clone()).ok() } else { None };
        let mut bytes = loaded.unwrap_or_default();
        let version = intact.and_then(|it| Version::from_magic(it.magic)).unwrap_or(Version::V2);
        let framed = Batch::framed(&bytes, version, range.start);
        if let Some(batch) = framed.filter(Batch::passes_checksum) {
            let facts = match self.decode(&batch) {
                Ok(facts) => facts,
                Err(error) => return self.add_undecodable(range, &error, intact),
            };
            let mut piece = self.piece_of(&facts);
            piece.mends.framing = Some(version);
            self.pieces.push(piece);
            self.stretches.extend(intact.is_none().then(|| Stretch::of(&facts)));
            return Ok(());
        }

        let why = faults::damage(self.file, damage, None).phrase().to_owned();
        let mut discard = DiscardedBytes {
            claim: damage.claimed_offsets(),
            is_one_frame: damage.cause.keeps_the_framing(),
            is_cut_short: damage.cause == DamageCause::Truncated,
            is_zeroed: matches!(damage.cause, DamageCause::Zeroed { .. }),
            marker_of: framed.filter(Batch::is_control).and_then(|marker| marker.producer_id()),
            ..DiscardedBytes::new(self.file, range.clone(), DiscardReason::Damaged, why)
        };
        if let DamageCause::FlippedBit { position, bit } = damage.cause
            && let Some(byte) = bytes.get_mut((position - range.start) as usize)
        {
            *byte ^= 1 << bit;
            let batch = Batch::parse(&bytes, range.start).ok().filter(Batch::passes_checksum);
            if let Some(facts) = batch.and_then(|batch| self.decode(&batch).ok()) {
                let mut fixed = self.piece_of(&facts);
                fixed.mends.bit = Some((position, bit));
                (discard.claim, discard.is_only_data) = (Some(fixed.offsets()), facts.is_data());
                discard.fixed = Some(fixed);
            }
        }
        self.discards.push(discard);
        Ok(())
    }

    fn decode(&self, batch: &Batch<'_>) -> Result<BatchFacts, DecodeError> {
        BatchFacts::decoded(batch, &mut Decompressor::with_limits(self.file.limits()))
    }

    fn piece_of(&self, batch: &BatchFacts) -> Piece {
        let offsets = batch.first_offset..=batch.last_offset;
        Piece::own(self.file, batch.bytes(), offsets, epoch(batch.leader_epoch), self.progress)
    }

    /// Moves each piece along with its stretch.
    fn renumber(&mut self, bounds: &FileBounds) {
        self.stretches.sort_by_key(|stretch| stretch.bytes.start);
        let placed = place(&self.stretches, bounds);
        for mut piece in std::mem::take(&mut self.pieces) {
            let at = self.stretches.partition_point(|it| it.bytes.end <= piece.bytes.start);
            if let Some(first) = placed[at] {
                piece.shift(first.wrapping_sub(self.stretches[at].first));
                self.pieces.push(piece);
            } else {
                let why = "batches whose offsets fit nowhere in this segment";
                self.discards.push(DiscardedBytes::of(&piece, DiscardReason::Unusable, why));
            }
        }
        self.discards.sort_by_key(|discard| discard.bytes.start);
    }

    /// The error for a batch above the size limits. It may be sound, so it must not be discarded as damage.
    fn too_large(&self) -> Error {
        let reason = "a batch exceeds the size limit: raise `Limits::max_batch_bytes` or `Limits::max_expanded_bytes`";
        Error::refused(self.file.path(), reason)
    }
}
