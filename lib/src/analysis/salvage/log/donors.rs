//! Fills holes from other copies, where they show the same history.
//!
//! One leader writes each epoch, so two copies of a partition that have the same offset in the same
//! epoch agree up to it. That is the rule by which Kafka's own followers truncate.

use std::path::PathBuf;

use super::donor_log::{DonorLog, Mending};
use super::fringes::Fringe;
use super::holes::{Hole, HolePlace};
use super::islands::Island;
use super::local::{LocalLog, is_spare};
use super::piece::{Piece, identity_at};
use super::revival::{self, Occupied};
use crate::analysis::salvage::folder::Folder;
use crate::analysis::salvage::item::SalvageKind;
use crate::base::{Error, Offset, Offsets, overlap};
use crate::engine::finding::words;
use crate::engine::log::LogFiles;
use crate::format::FileState;
use crate::io::KafkaFile;

/// Another copy of a partition, or one file of it. It is read forwards, so ask about holes in offset order.
pub(super) struct Donor<'a> {
    /// The damaged log.
    own: &'a LocalLog<'a>,
    pub(super) path: PathBuf,
    /// Whether its compaction has kept it from filling a hole.
    pub(super) is_compacted_otherwise: bool,
    topic_match: TopicMatch,
    /// Whether it lies in the partition's own directory.
    is_spare: bool,
    log: DonorLog,
    /// How the whole donor compares with the damaged log. It is computed when first needed.
    overview: Option<DonorOverview>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TopicMatch {
    SameTopic,
    OtherTopic,
    Unknown,
}

/// What a reading of all of a donor shows.
#[derive(Clone, Copy)]
struct DonorOverview {
    /// The first offset at which the damaged log has a record, and the donor has none.
    first_lacking: Option<Offset>,
    last_offset: Option<Offset>,
}

/// What the batches around a hole say of a donor.
#[derive(Default)]
struct Agreement {
    /// The donor has the topic id, or one of these batches byte for byte, so it is a copy of this partition.
    is_identified: bool,
    /// The donor has the batch after the hole, so it shares the history up to there.
    is_anchored: bool,
    /// The lowest and the highest leader epoch that a batch in the hole can have.
    epochs: (Option<i32>, Option<i32>),
}

impl<'a> Donor<'a> {
    /// The copies that were named, in their order, then the leftovers in the directory itself.
    pub(super) fn all_for(own: &'a LocalLog<'a>) -> Vec<Self> {
        let evidence = own.evidence;
        let name = evidence.facts.partition.name.as_ref();
        let mut donors = Vec::new();
        for &root in evidence.copies {
            for copy in root.dir.partitions() {
                let names = name.zip(copy.name.as_ref());
                let is_named_alike =
                    names.map(|(a, b)| (&a.topic, a.number) == (&b.topic, b.number));
                if is_named_alike == Some(false) || std::ptr::eq(copy, evidence.facts.partition) {
                    continue;
                }
                // The metadata logs of all clusters have one id.
                let is_of_the_cluster =
                    root.cluster_id().is_some() && root.cluster_id() == evidence.cluster_id;
                let ids_tell = is_named_alike.is_some()
                    && (!evidence.model.is_metadata_log() || is_of_the_cluster);
                let log = LogFiles::of(root, copy, copy.list().unwrap_or_default());
                donors.extend(Donor::all_in(own, log, ids_tell));
            }
        }
        for file in &own.spares {
            let spare = Donor::of_file(own, file, TopicMatch::SameTopic);
            donors.push(Donor { is_spare: true, ..spare });
        }
        donors
    }

    /// The copy's log, and then each of its leftovers.
    fn all_in(own: &'a LocalLog<'a>, log: LogFiles, ids_tell: bool) -> Vec<Self> {
        let topic_match = match own.evidence.topic_id.zip(log.topic_id()) {
            Some((ours, theirs)) if ours != theirs => TopicMatch::OtherTopic,
            Some(_) if ids_tell => TopicMatch::SameTopic,
            _ => TopicMatch::Unknown,
        };
        // The leftovers of a running broker are about to go.
        let is_usable = |file: &&KafkaFile| {
            !log.durability.is_running
                && is_spare(file)
                && log.partition.scope.includes(file.path())
                && log.index_of(file).is_none()
        };
        let spares = log.listing.files.iter().filter(is_usable);
        let mut donors = Vec::from_iter(spares.map(|file| Donor::of_file(own, file, topic_match)));
        donors.insert(0, Donor::new(own, log, topic_match));
        donors
    }

    fn of_file(own: &'a LocalLog<'a>, file: &KafkaFile, topic_match: TopicMatch) -> Self {
        // A file under a name of its own can have come from anywhere.
        let topic_match =
            if file.state() == FileState::Copy { TopicMatch::Unknown } else { topic_match };
        Donor::new(own, LogFiles::lone(file, None), topic_match)
    }

    pub(super) fn new(own: &'a LocalLog<'a>, log: LogFiles, topic_match: TopicMatch) -> Self {
        Donor {
            own,
            path: log.path().to_owned(),
            is_compacted_otherwise: false,
            topic_match,
            is_spare: false,
            log: DonorLog::of(log),
            overview: None,
        }
    }

    /// This copy with some of its faults mended. Ask it only for what no sound copy has.
    pub(super) fn mended(&self, mending: Mending) -> Self {
        Donor { path: self.path.clone(), log: self.log.rewound(mending), overview: None, ..*self }
    }

    pub(super) fn has_faults(&self) -> bool {
        self.log.has_faults
    }

    /// `Some(true)` if the donor has the batches of `island`, `Some(false)` if it has others at their
    /// offsets, and `None` if it cannot tell.
    pub(super) fn confirms(&mut self, island: &Island) -> Result<Option<bool>, Error> {
        let own = self.own;
        let first = &own.pieces[island.pieces.start];
        let before = own.pieces[..island.pieces.start].last().map(|piece| piece.last);
        let after = own.pieces.get(island.pieces.end).map(|piece| piece.first);
        let window = before.unwrap_or(first.first)..=after.unwrap_or(first.first);
        if self.topic_match == TopicMatch::OtherTopic || self.log.read(&window, own).is_err() {
            return Ok(None);
        }
        let both_at = |offset: Option<Offset>| {
            let Some(offset) = offset else { return Ok(None) };
            Ok::<_, Error>(
                identity_at(&own.pieces, offset)?.zip(identity_at(&self.log.pieces, offset)?),
            )
        };
        // Either log may have cleaned some of the offsets away.
        let offsets = island.offsets(&own.pieces);
        let its_first =
            self.log.pieces.iter().map(|piece| piece.first).find(|it| offsets.contains(it));
        let shared = [Some(*offsets.start()), Some(*offsets.end()), its_first].map(both_at);
        let shared =
            shared.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>, _>>()?;
        if shared.iter().any(|(ours, theirs)| ours == theirs) {
            return Ok(Some(true));
        }
        // Batches that a cleaner has rewritten can look alike by chance, so they confirm nothing.
        let Some(&(ours, theirs)) = shared.iter().find(|(ours, theirs)| !ours.may_be(*theirs))
        else {
            return Ok(None);
        };
        // The donor's batches refute the island only if the donor has the same history up to there.
        let agrees_at = |offset| Ok::<_, Error>(both_at(offset)?.is_some_and(|(a, b)| a == b));
        let is_same_leader = theirs.epoch.is_some()
            && own.history.epoch_at(theirs.last).or(ours.epoch) == theirs.epoch
            && (self.topic_match == TopicMatch::SameTopic || agrees_at(before)?);
        Ok((is_same_leader || agrees_at(after)?).then_some(false))
    }

    /// The range of last offsets of the batches in `fringe` for which the donor has different batches.
    pub(super) fn contradicts(&mut self, fringe: &Fringe) -> Result<Option<Offsets>, Error> {
        if self.topic_match != TopicMatch::SameTopic {
            return Ok(None);
        }
        match fringe.offsets().map(|window| self.log.read(&window, self.own)) {
            Some(Ok(())) => fringe.contradicted_by(&self.log.pieces, &self.own.history),
            _ => Ok(None),
        }
    }

    /// Fills as much of `hole` as the donor can, or adds a caution that says why it must not.
    pub(super) fn fill(&mut self, hole: &mut Hole, folder: &mut Folder) -> Result<(), Error> {
        // Segments that retention has just deleted must not be put back before the log.
        let is_unwanted = hole.place == HolePlace::Head
            && (self.is_spare || self.path.extension().is_some_and(|ending| ending == "deleted"));
        if hole.open.is_empty() || is_unwanted {
            return Ok(());
        }
        if hole.place == HolePlace::Head && self.topic_match == TopicMatch::SameTopic {
            hole.expired_below = hole.expired_below.max(self.log.deleted_below());
        }
        let (was_wanting, was_open) = (hole.is_wanting(), hole.open.clone());
        let caution = match self.try_to_fill(hole) {
            Ok(caution) => caution,
            Err(error) if self.own.evidence.resources.progress.is_cancelled() => return Err(error),
            Err(error) => Some(format!("could not be used: {error}")),
        };
        if self.log.mending != Mending::Nothing && hole.open == was_open {
            // The reason was given when it was asked as it is stored.
            return Ok(());
        }
        let has_doubtful = self.topic_match != TopicMatch::OtherTopic
            && hole.open.iter().any(|open| self.log.doubtful.overlaps(open));
        let doubt = "has batches beside damage that are not used, since nothing confirms that they are this log's";
        if let Some(caution) = caution.or(has_doubtful.then(|| doubt.into()))
            && was_wanting
        {
            let (copy, offsets) = (self.path.display(), words::offsets(&hole.offsets));
            let message = format!("for {offsets}, {copy} {caution}");
            folder.say(SalvageKind::Caution, &self.path, message);
        }
        Ok(())
    }

    fn try_to_fill(&mut self, hole: &mut Hole) -> Result<Option<String>, Error> {
        let own = self.own;
        let split = own.pieces.partition_point(|piece| piece.last < *hole.offsets.start());
        let before = split.checked_sub(1).map(|before| own.pieces[before].last);
        let after = own.pieces.get(split).map(|piece| piece.first);
        let window = before.unwrap_or(*hole.offsets.start())..=after.unwrap_or(*hole.offsets.end());
        self.log.read(&window, own)?;

        let mut offered = Vec::new();
        for open in &hole.open {
            // DeleteRecords can put the log start inside a batch.
            let is_at_the_start = hole.place == HolePlace::Head
                && own.evidence.checkpointed.log_start == Some(*open.start());
            let wanted = if is_at_the_start { 0..=*open.end() } else { open.clone() };
            for piece in &self.log.pieces {
                offered.extend(piece.within(&wanted)?);
            }
        }
        let holds_the_hole = self.log.covered_offsets().overlaps(&hole.offsets);
        if offered.is_empty() && !holds_the_hole {
            return Ok(None);
        }
        let not_used = |why: &str| Ok(Some(format!("is not used: {why}")));
        if self.topic_match == TopicMatch::OtherTopic {
            return not_used("it has another topic id");
        }
        let agreement = match self.agreement(hole, [before, after])? {
            Ok(agreement) => agreement,
            Err(offset) => return not_used(&format!("its history differs at offset {offset}")),
        };
        let mut taken = Vec::new();
        for piece in &offered {
            taken.extend(self.proven_part(piece, hole, &agreement)?);
        }
        let size = |pieces: &[Piece]| pieces.iter().map(Piece::size).sum::<u64>();
        let is_all_proven = size(&taken) == size(&offered);
        let is_exact = !taken.is_empty() && size(&taken) == hole.damaged_bytes;
        let answers_for_gaps = own.has_gaps
            && is_all_proven
            && (agreement.is_anchored || !taken.is_empty())
            && (is_exact || self.is_no_further_compacted(hole)?);
        if !is_exact && !answers_for_gaps {
            let parts = taken.iter().map(|piece| piece.uncleaned_parts());
            taken = parts.collect::<Result<Vec<_>, _>>()?.concat();
        }
        let may_be_less_compacted = own.has_gaps && !is_exact && !taken.is_empty();
        if may_be_less_compacted
            && let Some(why) = self.may_revive(&taken, split, *window.start())?
        {
            self.is_compacted_otherwise = true;
            return not_used(why);
        }

        if answers_for_gaps {
            let gave =
                |file: &KafkaFile| taken.iter().any(|piece| piece.file.path() == file.path());
            let reaches =
                self.log.reaches.iter().filter(|(file, _)| gave(file) || file.size() == 0);
            self.log
                .spans()
                .chain(reaches.map(|(_, reach)| reach.clone()))
                .for_each(|span| hole.cover(&span));
        }
        taken.into_iter().for_each(|piece| hole.add(piece));
        let covered_offsets = self.log.covered_offsets();
        let has_cleaned_the_rest = is_all_proven
            && own.has_gaps
            && hole.open.iter().any(|open| covered_offsets.overlaps(open));
        self.is_compacted_otherwise |= has_cleaned_the_rest;
        Ok(if !is_all_proven {
            Some("has batches that may be of another history".into())
        } else if has_cleaned_the_rest {
            Some(
                "has cleaned records away that may have been tombstones or markers, so it does not \
                 fill their offsets"
                    .into(),
            )
        } else if may_be_less_compacted && hole.place != HolePlace::Tail {
            Some(
                "is compacted otherwise than this copy. If it was ever out of sync for longer than \
                 delete.retention.ms, deleted keys can come back: `kfsck compare` shows that".into())
        } else {
            None
        })
    }

    /// Whether the log can do without the records that the donor has cleaned out of `hole`. It can if the
    /// donor has every record of the log before the hole, and none past the log's end that may supersede one.
    fn is_no_further_compacted(&mut self, hole: &Hole) -> Result<bool, Error> {
        let own = self.own;
        let overview = match self.overview {
            Some(overview) => overview,
            None => {
                let mut whole = self.log.rewound(self.log.mending);
                whole.read(&(0..=Offset::MAX), own)?;
                let theirs = Occupied::by(&whole.pieces)?;
                *self.overview.insert(DonorOverview {
                    first_lacking: theirs.first_beyond(&Occupied::by(&own.pieces)?),
                    last_offset: whole.pieces.last().map(|piece| piece.last),
                })
            }
        };
        Ok(overview.first_lacking.is_none_or(|offset| offset > *hole.offsets.start())
            && overview
                .last_offset
                .is_none_or(|last| last <= (own.end() - 1).max(*hole.offsets.end())))
    }

    /// Says why `taken` could bring back deleted or aborted records, if it is put before `own.pieces[split]`.
    fn may_revive(
        &mut self,
        taken: &[Piece],
        split: usize,
        read_from: Offset,
    ) -> Result<Option<&'static str>, Error> {
        let follow = &self.own.pieces[split..];
        let last = self.own.next_offset() - 1;
        let after = taken[0].first..=last.max(taken[taken.len() - 1].last);
        self.log.read(&(read_from..=*after.end()), self.own)?;
        let unseen = self.log.covered_offsets().outside(&after);
        if !unseen.is_empty() {
            let kept = Occupied::by(follow)?;
            if !unseen.iter().all(|offsets| kept.has_all(offsets)) {
                return Ok(Some(
                    "it is damaged or ends where this copy has records compacted away, so it could \
                     bring back deleted keys",
                ));
            }
        }
        let would_revive = revival::would_revive(taken, &self.log.pieces, follow)?;
        Ok(would_revive.then_some("it would bring back records that were deleted or aborted since"))
    }

    /// Compares the donor with the batches around the hole. The inner error is an offset where they differ.
    fn agreement(
        &self,
        hole: &Hole,
        [before, after]: [Option<Offset>; 2],
    ) -> Result<Result<Agreement, Offset>, Error> {
        let is_identified = self.topic_match == TopicMatch::SameTopic;
        let mut agreement = Agreement { is_identified, ..Agreement::default() };
        let neighbours =
            [before, after].into_iter().flatten().map(|offset| (&self.own.pieces[..], offset));
        let fixable = hole.fixable.iter().map(|fixed| (std::slice::from_ref(fixed), fixed.first));
        for (pieces, offset) in neighbours.chain(fixable) {
            let Some(ours) = identity_at(pieces, offset)? else { continue };
            match offset {
                _ if Some(offset) == before => agreement.epochs.0 = ours.epoch,
                _ if Some(offset) == after => agreement.epochs.1 = ours.epoch,
                _ => {}
            }
            let Some(theirs) = identity_at(&self.log.pieces, offset)? else { continue };
            if !ours.may_be(theirs) {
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
    ) -> Result<Option<Piece>, Error> {
        let (lowest, highest) = agreement.epochs;
        let fits = |epoch| {
            lowest.is_none_or(|lowest| epoch >= lowest)
                && highest.is_none_or(|highest| epoch <= highest)
        };
        if !agreement.is_identified || piece.epoch.is_some_and(|epoch| !fits(epoch)) {
            return Ok(None);
        }
        let is_one_epoch = piece.epoch.is_some() && (lowest, highest) == (piece.epoch, piece.epoch);
        if agreement.is_anchored || is_one_epoch {
            return Ok(Some(piece.clone()));
        }
        let recorded = piece.epoch.and_then(|epoch| self.own.history.offsets_of(epoch));
        let recorded = recorded.and_then(|offsets| overlap(&offsets, &hole.offsets));
        recorded.map_or(Ok(None), |offsets| piece.within(&offsets))
    }
}
