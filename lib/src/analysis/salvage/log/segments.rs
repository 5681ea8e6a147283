//! Cuts a planned log into segments, where it was cut before.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::local::LocalLog;
use super::piece::{Halves, Piece, PieceOrigin};
use crate::base::{Error, Offset};
use crate::format::{MAX_RELATIVE_OFFSET, MAX_SEGMENT_BYTES};
use crate::io::KafkaFile;

pub(crate) struct SegmentPlan {
    pub(crate) base: Offset,
    pub(crate) pieces: Vec<Piece>,
    /// The old segment whose mode, owner and time it takes, if there was any.
    pub(crate) template: Option<PathBuf>,
}

impl SegmentPlan {
    pub(crate) fn size(&self) -> u64 {
        self.pieces.iter().map(Piece::size).sum()
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        self.pieces.iter().all(|piece| piece.origin == PieceOrigin::Borrowed)
    }

    /// The file that it equals byte for byte.
    pub(crate) fn untouched(&self) -> Option<&KafkaFile> {
        let file = &self.pieces.first()?.file;
        let is_same = self.pieces.iter().all(Piece::is_as_stored)
            && self.pieces.is_sorted_by(Piece::touches)
            && self.size() == file.size();
        is_same.then_some(file)
    }
}

/// The segments of a log that ends before `end`.
pub(super) fn cut(
    pieces: Vec<Piece>,
    own: &LocalLog<'_>,
    end: Offset,
) -> Result<Vec<SegmentPlan>, Error> {
    let first = pieces.first().map_or(own.start, |piece| piece.first.min(own.start));
    let borrowed = pieces.iter().filter(|piece| piece.origin == PieceOrigin::Borrowed);
    let their_bases =
        borrowed.filter(|piece| piece.bytes.start == 0).filter_map(|p| p.file.offset());
    let mut bases = BTreeSet::from_iter(own.bases.keys().copied());
    if own.ceiling.is_none() {
        bases.extend(their_bases);
    }
    bases.retain(|base| (first + 1..=end).contains(base));

    // A borrowed segment gets the file time of a later one, so that retention does not find it older.
    let empty = |base| {
        let template = own.bases.range(base..).next().or(own.bases.last_key_value());
        SegmentPlan { base, pieces: Vec::new(), template: template.map(|(_, path)| path.clone()) }
    };
    let (mut segments, mut current) = (Vec::new(), empty(first));
    let (mut next_free, mut size) = (first, 0);
    for piece in pieces {
        let mut rest = Some(piece);
        while let Some(piece) = rest.take() {
            while let Some(base) = bases.first().copied().filter(|&base| base <= piece.first) {
                bases.remove(&base);
                if base >= next_free {
                    segments.push(std::mem::replace(&mut current, empty(base)));
                    size = 0;
                }
            }
            let next_base =
                if piece.origin == PieceOrigin::Borrowed { bases.first().copied() } else { None };
            let (fitting, more) = split(piece, current.base, next_base, size)?;
            match (fitting, &more) {
                (Some(fitting), _) => {
                    (next_free, size) = (fitting.last + 1, size + fitting.size());
                    current.pieces.push(fitting);
                }
                (None, Some(more)) => _ = bases.insert(more.first),
                (None, None) => {}
            }
            rest = more;
        }
    }
    // A directory that never had a segment is given none.
    if end > 0 || !own.bases.is_empty() {
        segments.push(current);
    }
    segments.extend(bases.range(next_free..).map(|&base| empty(base)));
    Ok(segments)
}

/// The batches that fit into a segment at `base` of `size` bytes so far, and the others.
fn split(
    piece: Piece,
    base: Offset,
    next_base: Option<Offset>,
    size: u64,
) -> Result<Halves, Error> {
    let room = MAX_SEGMENT_BYTES.saturating_sub(size);
    let highest = base.saturating_add(MAX_RELATIVE_OFFSET);
    if piece.size() <= room
        && piece.last <= highest
        && next_base.is_none_or(|next| piece.last < next)
    {
        return Ok((Some(piece), None));
    }
    let (start, starts_the_segment) = (piece.bytes.start, size == 0 && piece.first == base);
    piece.split_before(|batch| {
        let is_first = batch.position() == start;
        let overflows = batch.range().end - start > room || batch.last_offset() > highest;
        let is_due = next_base.is_some_and(|next| batch.last_offset() >= next);
        if is_first { overflows && !starts_the_segment } else { overflows || is_due }
    })
}
