//! Reads the batches of another copy, a window of offsets at a time.

use std::path::PathBuf;

use super::local::LocalLog;
use super::piece::Piece;
use super::sorting::{Sorted, sort};
use super::{epochs, islands};
use crate::base::{Error, Offset, OffsetSet, Offsets};
use crate::engine::log::{Depth, FileBounds, survey_alone};
use crate::io::Segment;

/// Which faulty batches of a copy are mended, rather than left out. Each level is less sure than the last.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Mending {
    #[default]
    Nothing,
    /// Those with a wrong base offset or leader epoch.
    Fields,
    /// Those, and the ones with a flipped bit.
    Bits,
}

/// It is read forwards, so ask for windows in offset order.
#[derive(Default)]
pub(super) struct DonorLog {
    /// Its segments, each with the base offset of the next.
    segments: Vec<(Segment, Option<Offset>)>,
    /// How many of them were read or passed over.
    passed: usize,
    pub(super) mending: Mending,
    /// Whether what was read so far has damage, a wrong offset or a wrong epoch.
    pub(super) has_faults: bool,
    pub(super) pieces: Vec<Piece>,
    /// The offset range of each undamaged file. An offset in it that has no batch was cleaned away.
    pub(super) reaches: Vec<(PathBuf, Offsets)>,
    /// The offsets of its islands that may be from elsewhere, and so are no pieces.
    pub(super) doubtful: OffsetSet,
}

impl DonorLog {
    pub(super) fn of(segments: Vec<(Segment, Option<Offset>)>) -> Self {
        DonorLog { segments, ..DonorLog::default() }
    }

    /// The same log, with nothing read yet.
    pub(super) fn rewound(&self, mending: Mending) -> Self {
        DonorLog { mending, ..DonorLog::of(self.segments.clone()) }
    }

    pub(super) fn leave_out_the_active_segment(&mut self) {
        self.segments.pop();
    }

    /// Reads the segments that reach into `window`, and forgets what lies before it.
    pub(super) fn read(&mut self, window: &Offsets, own: &LocalLog<'_>) -> Result<(), Error> {
        while let Some((segment, end)) = self.segments.get(self.passed).cloned()
            && segment.base_offset() <= *window.end()
        {
            self.passed += 1;
            if end.is_none_or(|end| end > *window.start()) {
                self.read_segment(segment, end, own)?;
            }
        }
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

    fn read_segment(
        &mut self,
        segment: Segment,
        end: Option<Offset>,
        own: &LocalLog<'_>,
    ) -> Result<(), Error> {
        let (resources, has_gaps) = (own.evidence.resources, own.has_gaps);
        let (size, base) = (segment.log.size(), segment.log.offset());
        let bounds = FileBounds { size, base, end, landmarks: Vec::new(), has_gaps };
        let facts = survey_alone(segment, Depth::Records, resources);
        let Sorted { file, mut pieces, discards } = sort(&facts, &bounds, &resources.progress)?;
        for island in islands::all_in(&pieces, &discards).into_iter().rev() {
            if island.is_doubtful(&pieces) {
                self.doubtful.insert(island.offsets(&pieces));
                pieces.drain(island.pieces);
            }
        }
        if !discards.is_empty() || pieces.iter().any(|piece| piece.mends.shift != 0) {
            self.has_faults = true;
        } else if let Some(last) = pieces.last() {
            let reach = base.unwrap_or(pieces[0].first)..=end.map_or(last.last, |end| end - 1);
            self.reaches.push((file.path().to_owned(), reach));
        }
        match self.mending {
            Mending::Nothing => pieces.retain(|piece| piece.mends.shift == 0),
            Mending::Fields => {}
            Mending::Bits => {
                pieces.extend(discards.into_iter().filter_map(|discard| discard.fixed));
                pieces.sort_by_key(|piece| piece.bytes.start);
            }
        }
        for mut piece in pieces {
            if self.pieces.last().is_none_or(|before| piece.first > before.last) {
                piece.borrow();
                self.pieces.push(piece);
            }
        }
        Ok(())
    }

    /// Drops each piece whose wrong offset or epoch may mean that it was written to the wrong place: it
    /// lies beside damage, or a log has it at its stored offsets too.
    fn drop_strays(&mut self, up_to: Offset, own: &LocalLog<'_>) -> Result<(), Error> {
        for at in (0..self.pieces.partition_point(|piece| piece.first <= up_to)).rev() {
            let (before, piece, after) =
                (self.pieces[..at].last(), &self.pieces[at], self.pieces.get(at + 1));
            if piece.mends.shift == 0 && piece.mends.wrong_epoch.is_none() {
                continue;
            }
            let is_enclosed = (piece.bytes.start == 0
                || before.is_some_and(|it| it.touches(piece)))
                && (piece.bytes.end == piece.file.size()
                    || after.is_some_and(|it| piece.touches(it)));
            if !is_enclosed || piece.is_stray_of(&own.pieces)? || piece.is_stray_of(&self.pieces)? {
                let stray = self.pieces.remove(at);
                self.reaches.retain(|(path, _)| path != stray.file.path());
            }
        }
        Ok(())
    }

    /// The offsets that it holds without a damaged byte between them.
    pub(super) fn spans(&self) -> impl Iterator<Item = Offsets> {
        let groups = self.pieces.chunk_by(Piece::touches);
        groups.map(|group| group[0].first..=group[group.len() - 1].last)
    }

    /// The offsets, of those read so far, that it either holds or has cleaned away.
    pub(super) fn covered_offsets(&self) -> OffsetSet {
        self.spans().chain(self.reaches.iter().map(|(_, reach)| reach.clone())).collect()
    }
}
