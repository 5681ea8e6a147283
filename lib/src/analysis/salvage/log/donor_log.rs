//! Reads the batches of another copy, a window of offsets at a time.

use std::cell::OnceCell;
use std::rc::Rc;

use super::donor_segment::DonorSegment;
use super::epochs;
use super::local::LocalLog;
use super::piece::Piece;
use crate::base::{Error, Offset, OffsetSet, Offsets};
use crate::engine::log::{LogFiles, deleted_below};
use crate::io::KafkaFile;

/// Which faulty batches of a copy are mended, rather than left out. Each level is less sure than the last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mending {
    Nothing,
    /// Those with a wrong base offset or leader epoch.
    Fields,
    /// Those, and the ones with a flipped bit.
    Bits,
}

impl Mending {
    fn of(piece: &Piece) -> Self {
        match piece.mends.bit {
            Some(_) => Mending::Bits,
            None if piece.has_a_mended_field() => Mending::Fields,
            None => Mending::Nothing,
        }
    }
}

/// The files of a copy. Each segment is read at most once, however often the copy is rewound.
struct DonorFiles {
    log: LogFiles,
    /// The segments that may be used, each with its place in the log.
    segments: Vec<(usize, OnceCell<Result<DonorSegment, Error>>)>,
}

/// It is read forwards, so ask for windows in offset order.
pub(super) struct DonorLog {
    files: Rc<DonorFiles>,
    /// How many segments were read or passed over.
    passed: usize,
    pub(super) mending: Mending,
    /// Whether what was read so far has damage, a wrong offset or a wrong epoch.
    pub(super) has_faults: bool,
    pub(super) pieces: Vec<Piece>,
    /// The [`DonorSegment::reach`] of each file.
    pub(super) reaches: Vec<(KafkaFile, Offsets)>,
    pub(super) doubtful: OffsetSet,
    lost: OffsetSet,
}

impl DonorLog {
    /// The active segment of a running broker is left out, since it grows.
    pub(super) fn of(log: LogFiles) -> Self {
        let mut segments = Vec::from_iter(log.wanted().map(|(index, _)| (index, OnceCell::new())));
        if log.durability.is_running {
            segments.pop();
        }
        DonorLog::unread(Rc::new(DonorFiles { log, segments }), Mending::Nothing)
    }

    /// The same log, from its start again.
    pub(super) fn rewound(&self, mending: Mending) -> Self {
        DonorLog::unread(Rc::clone(&self.files), mending)
    }

    fn unread(files: Rc<DonorFiles>, mending: Mending) -> Self {
        let (passed, has_faults, pieces, reaches, doubtful, lost) = Default::default();
        DonorLog { files, passed, mending, has_faults, pieces, reaches, doubtful, lost }
    }

    pub(super) fn deleted_below(&self) -> Offset {
        deleted_below(&self.files.log)
    }

    /// Reads the segments that reach into `window`, and forgets what lies before it.
    pub(super) fn read(&mut self, window: &Offsets, own: &LocalLog<'_>) -> Result<(), Error> {
        let DonorFiles { log, segments } = &*Rc::clone(&self.files);
        while let Some((index, segment)) = segments.get(self.passed)
            && log.segments[*index].base_offset() <= *window.end()
        {
            self.passed += 1;
            if log.ceiling(*index).is_none_or(|ceiling| ceiling > *window.start()) {
                let segment = segment.get_or_init(|| DonorSegment::read(log, *index, own));
                self.add(&log.segments[*index].log, segment.as_ref().map_err(Error::clone)?);
            }
        }
        // After a crash, a wrong epoch at the end of a segment shows only against the next segment.
        self.has_faults |= !self.pieces.is_sorted_by_key(|piece| piece.epoch);
        if self.mending != Mending::Nothing {
            self.pieces = epochs::mend(std::mem::take(&mut self.pieces), &own.history, &[])?;
            self.drop_strays(*window.end(), own)?;
        }
        self.pieces.retain(|piece| piece.last >= *window.start());
        self.reaches.retain(|(_, reach)| reach.end() >= window.start());
        if let Some(first) = self.pieces.first_mut()
            && let (_, Some(rest)) = first.clone().split_at(*window.start())?
        {
            *first = rest;
        }
        Ok(())
    }

    fn add(&mut self, file: &KafkaFile, segment: &DonorSegment) {
        self.has_faults |= segment.has_faults;
        segment.doubtful.iter().for_each(|offsets| self.doubtful.insert(offsets.clone()));
        segment.lost.iter().for_each(|offsets| self.lost.insert(offsets.clone()));
        self.reaches.extend(segment.reach.iter().map(|reach| (file.clone(), reach.clone())));
        for piece in segment.pieces.iter().filter(|piece| Mending::of(piece) <= self.mending) {
            if self.pieces.last().is_none_or(|before| piece.first > before.last) {
                self.pieces.push(piece.clone());
            }
        }
    }

    /// Drops each piece whose wrong offset or epoch may mean that it was written to the wrong place: it
    /// lies beside damage, or a log has it at its stored offsets too.
    fn drop_strays(&mut self, up_to: Offset, own: &LocalLog<'_>) -> Result<(), Error> {
        for at in (0..self.pieces.partition_point(|piece| piece.first <= up_to)).rev() {
            let (before, piece, after) =
                (self.pieces[..at].last(), &self.pieces[at], self.pieces.get(at + 1));
            if !piece.has_a_mended_field() {
                continue;
            }
            let is_enclosed = (piece.bytes.start == 0
                || before.is_some_and(|it| it.touches(piece)))
                && (piece.bytes.end == piece.file.size()
                    || after.is_some_and(|it| piece.touches(it)));
            if !is_enclosed || piece.is_stray_of(&own.pieces)? || piece.is_stray_of(&self.pieces)? {
                let stray = self.pieces.remove(at);
                self.reaches.retain(|(file, _)| file.path() != stray.file.path());
            }
        }
        Ok(())
    }

    /// The offsets that it holds without a damaged byte or a known loss between them.
    pub(super) fn spans(&self) -> impl Iterator<Item = Offsets> {
        let groups = self.pieces.chunk_by(Piece::touches);
        groups.flat_map(|group| self.lost.outside(&(group[0].first..=group[group.len() - 1].last)))
    }

    /// The offsets, of those read so far, that it either holds or has cleaned away.
    pub(super) fn covered_offsets(&self) -> OffsetSet {
        self.spans().chain(self.reaches.iter().map(|(_, reach)| reach.clone())).collect()
    }
}
