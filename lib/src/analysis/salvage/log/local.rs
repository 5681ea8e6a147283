//! The batches that a partition has by itself, in order.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use super::discard::{DiscardReason, DiscardedBytes};
use super::evidence::PartitionEvidence;
use super::piece::{Piece, identity_at};
use super::sorting::{Sorted, as_stored, sort};
use crate::analysis::salvage::folder::Folder;
use crate::analysis::salvage::item::SalvageKind;
use crate::base::{Error, Offset, OffsetSet};
use crate::engine::finding::words;
use crate::engine::log::{SegmentFacts, SegmentRole};
use crate::format::{Batch, EpochHistory, FileKind, FileState};
use crate::io::KafkaFile;

pub(super) struct LocalLog<'a> {
    pub(super) evidence: &'a PartitionEvidence<'a>,
    /// The rows of its `leader-epoch-checkpoint`. They are dropped if its batches prove them wrong.
    pub(super) history: EpochHistory,
    pub(super) pieces: Vec<Piece>,
    pub(super) discards: Vec<DiscardedBytes>,
    /// The segments, by the offset that each should be named after.
    pub(super) bases: BTreeMap<Offset, PathBuf>,
    pub(super) files: HashSet<PathBuf>,
    pub(super) start: Offset,
    /// The base of the next segment, when one was named alone.
    pub(super) ceiling: Option<Offset>,
    /// Whether these segments include the log's last, so that the checkpoints apply to their end.
    pub(super) ends_the_log: bool,
    /// Whether compaction may have left gaps.
    pub(super) has_gaps: bool,
    /// The other files of batches in the directory, which may fill a hole.
    pub(super) spares: Vec<KafkaFile>,
}

impl<'a> LocalLog<'a> {
    pub(super) fn read(
        evidence: &'a PartitionEvidence<'a>,
        folder: &mut Folder,
    ) -> Result<Self, Error> {
        let facts = evidence.facts;
        let chosen = choose(evidence);
        let has_gaps = evidence.model.compaction.allows_gaps();
        let unscanned = facts.segments.iter().filter(|other| !other.is_scanned);
        let bases: BTreeSet<_> =
            chosen.iter().copied().chain(unscanned).map(SegmentFacts::base).collect();
        let base_after = |segment: &SegmentFacts| {
            let later = bases.range(segment.base()..).nth(1);
            if segment.role == SegmentRole::Alone { None } else { later.copied() }
        };
        let faulty =
            HashSet::<_>::from_iter(evidence.model.faults.iter().map(|it| it.path.as_path()));
        // In an undeleted log, a jump in the offsets means batches that were not found, not a wrong offset.
        let may_jump = has_gaps || evidence.is_recovered();
        let mut files = Vec::new();
        for segment in &chosen {
            let is_plain = segment.is_known()
                && segment.flaws.is_empty()
                && !faulty.contains(segment.log().path())
                && (has_gaps || segment.stretches.iter().all(|it| it.first == segment.base()));
            if is_plain {
                files.push(as_stored(segment, &evidence.resources.progress));
            } else {
                let bounds = evidence.model.bounds_of(segment, base_after(segment), may_jump);
                files.push(sort(segment, &bounds, &evidence.resources.progress)?);
            }
        }
        drop_strays(&mut files)?;
        let base_of = |sorted: &Sorted| {
            let first = sorted.pieces.first().map(|piece| piece.first);
            sorted.file.offset().into_iter().chain(first).min().unwrap_or(0)
        };
        files.sort_by_key(base_of);

        let is_chosen = |file: &KafkaFile| chosen.iter().any(|one| one.log().path() == file.path());
        let spares = facts.listing.files.iter().filter(|file| is_spare(file) && !is_chosen(file));
        let mut gaps = evidence.model.faults.iter().filter(|fault| fault.is_gap());
        let lowest_missing = gaps.find_map(|gap| Some(*gap.offsets()?.start()));
        let mut own = LocalLog {
            evidence,
            history: facts.epoch_history(),
            pieces: Vec::new(),
            discards: Vec::new(),
            bases: files.iter().map(|one| (base_of(one), one.file.path().to_owned())).collect(),
            files: files.iter().map(|one| one.file.path().to_owned()).collect(),
            start: files.first().map(base_of).or(lowest_missing).unwrap_or(0),
            ceiling: chosen.last().and_then(|last| base_after(last)),
            ends_the_log: chosen
                .last()
                .is_none_or(|last| last.role != SegmentRole::Alone && base_after(last).is_none()),
            has_gaps,
            spares: spares.cloned().collect(),
        };
        for sorted in files {
            let (file, base) = (&sorted.file, base_of(&sorted));
            if file.state() != FileState::Live || file.offset() != Some(base) {
                let message = format!(
                    "{} becomes {}",
                    words::file_name(file.path()),
                    FileKind::Log.name_at(base)
                );
                folder.say(SalvageKind::Mended, file.path(), message);
            }
            own.append(sorted, folder)?;
        }
        Ok(own)
    }

    /// The first offset of the segments that it has lost at its start.
    pub(super) fn lost_start(&self) -> Option<Offset> {
        let fault = self.evidence.model.faults.iter().find(|fault| fault.is_lost_start())?;
        Some(*fault.offsets()?.start())
    }

    pub(super) fn next_offset(&self) -> Offset {
        self.pieces.last().map_or(self.start, |piece| piece.last + 1)
    }

    /// The offset that a broker would write next.
    pub(super) fn end(&self) -> Offset {
        self.last_base().max(self.next_offset())
    }

    pub(super) fn last_base(&self) -> Offset {
        self.bases.last_key_value().map_or(self.start, |(&base, _)| base)
    }

    /// Turns the batches that end at one of `offsets` into discards.
    pub(super) fn leave_out(&mut self, offsets: &OffsetSet, why: &str) -> Result<(), Error> {
        if !self.pieces.iter().any(|piece| offsets.overlaps(&piece.offsets())) {
            return Ok(());
        }
        for piece in std::mem::take(&mut self.pieces) {
            if !offsets.overlaps(&piece.offsets()) {
                self.pieces.push(piece);
                continue;
            }
            let is_out =
                |batch: &Batch<'_>| offsets.overlaps(&(batch.last_offset()..=batch.last_offset()));
            let mut rest = Some(piece);
            while let Some(piece) = rest {
                let (kept, other) = piece.split_before(is_out)?;
                self.pieces.extend(kept);
                let Some(other) = other else { break };
                let out;
                (out, rest) = other.split_before(|batch| !is_out(batch))?;
                let discard = |out: &Piece| DiscardedBytes {
                    after: out.first,
                    ..DiscardedBytes::of(out, DiscardReason::Unusable, why)
                };
                self.discards.extend(out.as_ref().map(discard));
            }
        }
        for discard in &mut self.discards {
            let before = self.pieces.partition_point(|piece| piece.last < discard.after);
            discard.after = self.pieces[..before].last().map_or(self.start, |piece| piece.last + 1);
        }
        self.discards
            .sort_by(|a, b| (a.file.path(), a.bytes.start).cmp(&(b.file.path(), b.bytes.start)));
        Ok(())
    }

    fn append(&mut self, sorted: Sorted, folder: &mut Folder) -> Result<(), Error> {
        let mut discards = sorted.discards.into_iter().peekable();
        for piece in sorted.pieces {
            while let Some(discard) =
                discards.next_if(|discard| discard.bytes.start < piece.bytes.start)
            {
                self.discards.push(DiscardedBytes { after: self.next_offset(), ..discard });
            }
            let (repeated, mut new) = piece.split_at(self.next_offset())?;
            let straddling = new.take_if(|new| new.first < self.next_offset());
            for repeated in repeated.iter().chain(&straddling) {
                self.set_aside(repeated, folder)?;
            }
            self.pieces.extend(new);
        }
        let after = self.next_offset();
        self.discards.extend(discards.map(|discard| DiscardedBytes { after, ..discard }));
        Ok(())
    }

    /// Discards batches whose offsets an earlier segment has. Refuses the salvage if the two differ there.
    fn set_aside(&mut self, piece: &Piece, folder: &mut Folder) -> Result<(), Error> {
        let offset = piece.last.min(self.next_offset() - 1);
        let kept = identity_at(&self.pieces, offset)?;
        let other = identity_at(std::slice::from_ref(piece), offset)?;
        if piece.last > offset || kept.zip(other).is_some_and(|(kept, other)| kept != other) {
            let message = format!(
                "two segments hold different batches at offset {offset}. Find out with `kfsck dump \
                 --batches` which file does not belong, and salvage a copy without it"
            );
            folder.say(SalvageKind::Refused, piece.file.path(), message);
        }
        if self.spares.iter().all(|spare| spare.path() != piece.file.path()) {
            self.spares.push(piece.file.clone());
        }
        let why = format!("an earlier segment has {}", words::offsets(&piece.offsets()));
        self.discards.push(DiscardedBytes::of(piece, DiscardReason::Repeated, &why));
        Ok(())
    }
}

/// Whether it holds batches that are no part of the live log.
pub(super) fn is_spare(file: &KafkaFile) -> bool {
    file.kind() == FileKind::Log
        && matches!(file.state(), FileState::Deleted | FileState::Swap | FileState::Copy)
}

/// The files that make up the log, or those that were named.
fn choose<'a>(evidence: &PartitionEvidence<'a>) -> Vec<&'a SegmentFacts> {
    let facts = evidence.facts;
    if facts.partition.scope.is_everything() {
        return facts.served();
    }
    let all = facts.segments.iter().chain(&facts.others);
    all.filter(|segment| facts.partition.scope.names(segment.log().path())).collect()
}

/// Discards each renumbered piece that the log also has at its stored offsets.
fn drop_strays(files: &mut [Sorted]) -> Result<(), Error> {
    for number in 0..files.len() {
        for index in (0..files[number].pieces.len()).rev() {
            let piece = &files[number].pieces[index];
            if piece.mends.shift == 0 {
                continue;
            }
            let mut is_stray = false;
            for other in files.iter() {
                is_stray |= piece.is_stray_of(&other.pieces)?;
            }
            if is_stray {
                let Sorted { pieces, discards, .. } = &mut files[number];
                let why = "batches from another place in the log";
                let stray = pieces.remove(index);
                discards.push(DiscardedBytes::of(&stray, DiscardReason::Unusable, why));
                discards.sort_by_key(|discard| discard.bytes.start);
            }
        }
    }
    Ok(())
}
