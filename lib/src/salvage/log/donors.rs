//! Fills holes from other copies, where they show the same history.
//!
//! One leader writes each epoch, so two copies of a partition that have the same offset in the same
//! epoch agree up to it. That is the rule by which Kafka's own followers truncate.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::holes::{Hole, Place};
use super::numbering::{self, Bounds};
use super::own::Own;
use super::piece::{Identity, Origin, Piece, identity_at};
use super::{Evidence, History, reading, revival};
use crate::base::Offset;
use crate::base::error::Error;
use crate::base::uuid::Uuid;
use crate::finding::words;
use crate::format::file_name::{FileKind, FileState};
use crate::format::text::partition_metadata::PartitionMetadata;
use crate::layout::file::KafkaFile;
use crate::layout::listing::Listing;
use crate::layout::partition::Partition;
use crate::layout::segment::Segment;
use crate::parallel::Resources;
use crate::salvage::folder::Folder;
use crate::salvage::item::SalvageKind;

type Offsets = RangeInclusive<Offset>;

/// Another copy of a partition, or one file of it. Holes come to it in the order of their offsets.
pub(super) struct Donor {
    path: PathBuf,
    kinship: Kinship,
    /// Whether it lies in the partition's own directory.
    is_spare: bool,
    /// Each with the base of the next.
    unread: VecDeque<(Segment, Option<Offset>)>,
    pieces: Vec<Piece>,
    /// The offsets that each of its undamaged files answers for.
    reaches: Vec<(PathBuf, Offsets)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kinship {
    SameTopic,
    OtherTopic,
    Unknown,
}

/// What the batches around a hole say of a donor.
#[derive(Default)]
struct Agreement {
    /// It has one of them byte for byte, so it is a copy of this partition.
    is_identified: bool,
    /// It has the batch after the hole, so it has all that came before.
    is_anchored: bool,
    /// The epochs that the hole can hold.
    epochs: (Option<i32>, Option<i32>),
}

impl Donor {
    /// The copies that were named, in their order, then the leftovers in the directory itself.
    pub(super) fn all_for(own: &Own, evidence: &Evidence<'_>) -> Vec<Donor> {
        let name = evidence.facts.partition.name.as_ref();
        let mut donors = Vec::new();
        for copy in evidence.copies.iter().flat_map(|copies| copies.partitions()) {
            let is_named_alike = name
                .zip(copy.name.as_ref())
                .map(|(own, other)| (&own.topic, own.number) == (&other.topic, other.number));
            if is_named_alike != Some(false) {
                // The metadata logs of all clusters have one id.
                let ids_tell = is_named_alike.is_some() && !evidence.is_metadata_log();
                donors.extend(Donor::all_in(copy, evidence.topic_id, ids_tell));
            }
        }
        let spares = own
            .spares
            .iter()
            .map(|file| Donor { is_spare: true, ..Donor::of_file(file, Kinship::SameTopic) });
        donors.into_iter().chain(spares).collect()
    }

    fn all_in(copy: &Partition, own_id: Option<Uuid>, ids_tell: bool) -> Vec<Donor> {
        let listing = copy.list().unwrap_or_default();
        let kinship = match own_id.zip(topic_id_of(&listing)) {
            Some((own, other)) if own != other => Kinship::OtherTopic,
            Some(_) if ids_tell => Kinship::SameTopic,
            _ => Kinship::Unknown,
        };
        let live = Segment::live_in(&listing);
        let ends: Vec<_> = live.iter().skip(1).map(|next| Some(next.base_offset())).collect();
        let live = live.into_iter().zip(ends.into_iter().chain([None]));
        let live = live.filter(|(segment, _)| copy.scope.includes(segment.log.path()));
        let leftovers = listing.files.iter().filter(|file| {
            file.kind() == FileKind::Log
                && matches!(file.state(), FileState::Deleted | FileState::Swap | FileState::Copy)
                && copy.scope.includes(file.path())
        });
        let leftovers = leftovers.map(|file| Donor::of_file(file, kinship));
        std::iter::once(Donor::new(copy.path(), kinship, live.collect())).chain(leftovers).collect()
    }

    fn of_file(file: &KafkaFile, kinship: Kinship) -> Donor {
        // A file under a name of its own can have come from anywhere.
        let kinship = if file.state() == FileState::Copy { Kinship::Unknown } else { kinship };
        Donor::new(file.path(), kinship, [(Segment::alone(file), None)].into())
    }

    fn new(path: &Path, kinship: Kinship, unread: VecDeque<(Segment, Option<Offset>)>) -> Donor {
        let path = path.to_owned();
        Donor { path, kinship, is_spare: false, unread, pieces: Vec::new(), reaches: Vec::new() }
    }

    /// Adds what it can to `hole`, or says why it must not.
    pub(super) fn fill(
        &mut self,
        hole: &mut Hole,
        own: &Own,
        history: Option<&History>,
        resources: &Resources,
        folder: &mut Folder,
    ) -> Result<(), Error> {
        // What retention has just deleted is no cure for anything.
        let is_unwanted = hole.place == Place::Head
            && (self.is_spare || self.path.extension().is_some_and(|ending| ending == "deleted"));
        if hole.open.is_empty() || is_unwanted {
            return Ok(());
        }
        let caution = match self.try_to_fill(hole, own, history, resources) {
            Ok(caution) => caution,
            Err(error) if resources.progress.is_cancelled() => return Err(error),
            Err(error) => Some(format!("could not be used: {error}")),
        };
        if let Some(caution) = caution {
            let (copy, offsets) = (self.path.display(), words::offsets(&hole.offsets));
            folder.say(
                SalvageKind::Caution,
                &self.path,
                format!("for {offsets}, {copy} {caution}"),
            );
        }
        Ok(())
    }

    fn try_to_fill(
        &mut self,
        hole: &mut Hole,
        own: &Own,
        history: Option<&History>,
        resources: &Resources,
    ) -> Result<Option<String>, Error> {
        let split = own.pieces.partition_point(|piece| piece.last < *hole.offsets.start());
        let before = split.checked_sub(1).map(|before| own.pieces[before].last);
        let after = own.pieces.get(split).map(|piece| piece.first);
        let window = before.unwrap_or(*hole.offsets.start())..=after.unwrap_or(*hole.offsets.end());
        self.read(&window, own.has_gaps, resources)?;

        let mut offered = Vec::new();
        for (open, piece) in
            hole.open.iter().flat_map(|open| self.pieces.iter().map(move |p| (open, p)))
        {
            offered.extend(piece.within(open, resources)?);
        }
        let holds_the_hole =
            own.has_gaps && self.spans().any(|span| span.contains(hole.offsets.start()));
        if offered.is_empty() && !holds_the_hole {
            return Ok(None);
        }
        let not_used = |why: &str| Ok(Some(format!("is not used: {why}")));
        if self.kinship == Kinship::OtherTopic {
            return not_used("it has another topic id");
        }
        let agreement = match self.agreement(hole, own, [before, after], resources)? {
            Ok(agreement) => agreement,
            Err(offset) => return not_used(&format!("its history differs at offset {offset}")),
        };
        let mut taken = Vec::new();
        for piece in &offered {
            taken.extend(self.proven_part(piece, hole, &agreement, history, resources)?);
        }
        let size = |pieces: &[Piece]| pieces.iter().map(Piece::size).sum::<u64>();
        let is_all_proven = size(&taken) == size(&offered);
        let is_cleaned_otherwise =
            own.has_gaps && size(&taken) != hole.damaged_bytes && !taken.is_empty();
        if is_cleaned_otherwise {
            self.read(&(*window.start()..=own.next_offset()), true, resources)?;
            let follow = &own.pieces[split..];
            if revival::has_missed_a_cleaning(&self.pieces, follow, resources)? {
                return not_used(
                    "it ends before records that were compacted since, so it could bring back \
                     deleted keys",
                );
            }
            if revival::would_revive(&taken, &self.pieces, follow, resources)? {
                return not_used("it would bring back records that were deleted or aborted since");
            }
        }
        if own.has_gaps && is_all_proven && (agreement.is_anchored || !taken.is_empty()) {
            let gave = |path: &PathBuf| taken.iter().any(|piece| piece.file.path() == path);
            let reaches = self.reaches.iter().filter(|(path, _)| gave(path));
            self.spans()
                .chain(reaches.map(|(_, reach)| reach.clone()))
                .for_each(|span| hole.cover(&span));
        }
        taken.into_iter().for_each(|piece| hole.add(piece));
        Ok(match () {
            _ if !is_all_proven => Some("has batches that may be of another history".into()),
            _ if is_cleaned_otherwise => Some(
                "is compacted otherwise than this copy. If it was ever out of sync for longer than \
                 delete.retention.ms, deleted keys can come back: `kfsck compare` shows that"
                    .into(),
            ),
            _ => None,
        })
    }

    /// Reads the segments that reach into `window`, and forgets what lies before it.
    fn read(
        &mut self,
        window: &Offsets,
        has_gaps: bool,
        resources: &Resources,
    ) -> Result<(), Error> {
        while self.unread.front().is_some_and(|(next, _)| next.base_offset() <= *window.end())
            && let Some((segment, end)) = self.unread.pop_front()
        {
            if end.is_some_and(|end| end <= *window.start()) {
                continue;
            }
            let (runs, scraps) = reading::read(&segment, has_gaps, &Default::default(), resources)?;
            let bounds =
                Bounds { base: segment.log.offset(), end, landmarks: Vec::new(), has_gaps };
            let (pieces, unplaced) = numbering::settle(runs, &bounds);
            let is_whole = scraps.is_empty() && unplaced.is_empty();
            if let Some(last) = pieces.last().filter(|_| is_whole) {
                let first = bounds.base.unwrap_or(pieces[0].first);
                let reach = first..=end.map_or(last.last, |end| end - 1);
                self.reaches.push((segment.log.path().to_owned(), reach));
            }
            let highest = self.pieces.last().map(|piece| piece.last);
            // A copy that needs mending itself is not trusted for its offsets.
            let sound = pieces
                .into_iter()
                .filter(|piece| Some(piece.first) > highest && piece.mends.shift == 0);
            self.pieces.extend(sound.map(|piece| Piece { origin: Origin::Borrowed, ..piece }));
        }
        self.pieces.retain(|piece| piece.last >= *window.start());
        if let Some(first) = self.pieces.first_mut()
            && let (_, Some(rest)) = first.clone().split_at(*window.start(), resources)?
        {
            *first = rest;
        }
        Ok(())
    }

    /// The offsets that it holds without a damaged byte between them.
    fn spans(&self) -> impl Iterator<Item = Offsets> {
        let groups = self.pieces.chunk_by(Piece::touches);
        groups.map(|group| group[0].first..=group[group.len() - 1].last)
    }

    /// Holds it against the batches around the hole. The error is an offset at which they differ.
    fn agreement(
        &self,
        hole: &Hole,
        own: &Own,
        [before, after]: [Option<Offset>; 2],
        resources: &Resources,
    ) -> Result<Result<Agreement, Offset>, Error> {
        let mut agreement =
            Agreement { is_identified: self.kinship == Kinship::SameTopic, ..Agreement::default() };
        let neighbours =
            [before, after].into_iter().flatten().map(|offset| (&own.pieces[..], offset));
        let fixable = hole.fixable.iter().map(|fixed| (std::slice::from_ref(fixed), fixed.first));
        for (pieces, offset) in neighbours.chain(fixable) {
            let Some(ours) = identity_at(pieces, offset, resources)? else { continue };
            match offset {
                _ if Some(offset) == before => agreement.epochs.0 = ours.epoch,
                _ if Some(offset) == after => agreement.epochs.1 = ours.epoch,
                _ => {}
            }
            let Some(theirs) = identity_at(&self.pieces, offset, resources)? else { continue };
            // Each cleaner stamps and compresses a batch in its own way.
            let is_cleaned_alike = own.has_gaps
                && ours.epoch.is_some()
                && Identity { checksum: ours.checksum, ..theirs } == ours;
            if ours != theirs && !is_cleaned_alike {
                return Ok(Err(offset));
            }
            agreement.is_identified |= ours == theirs;
            agreement.is_anchored |= ours.last >= *hole.offsets.end();
        }
        Ok(Ok(agreement))
    }

    /// The part of `piece` that this partition is known to have held.
    fn proven_part(
        &self,
        piece: &Piece,
        hole: &Hole,
        agreement: &Agreement,
        history: Option<&History>,
        resources: &Resources,
    ) -> Result<Option<Piece>, Error> {
        let (lowest, highest) = agreement.epochs;
        let fits = |epoch| Some(epoch) >= lowest && highest.is_none_or(|highest| epoch <= highest);
        if !agreement.is_identified || piece.epoch.is_some_and(|epoch| !fits(epoch)) {
            return Ok(None);
        }
        let is_one_epoch = piece.epoch.is_some() && (lowest, highest) == (piece.epoch, piece.epoch);
        if agreement.is_anchored || is_one_epoch {
            return Ok(Some(piece.clone()));
        }
        let recorded = piece.epoch.and_then(|epoch| history?.offsets_of(epoch));
        let recorded = recorded.and_then(|offsets| super::holes::overlap(&offsets, &hole.offsets));
        recorded.map_or(Ok(None), |offsets| piece.within(&offsets, resources))
    }
}

pub(in crate::salvage) fn topic_id_of(listing: &Listing) -> Option<Uuid> {
    let bytes = listing.live(FileKind::PartitionMetadata).next()?.read().ok()?;
    Some(PartitionMetadata::parse(&bytes).ok()?.topic_id())
}
