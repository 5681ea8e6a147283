//! Moves the batches of one file to their true offsets, and gives up those that have none: a record
//! at the wrong offset does more harm than a hole that is reported.

use super::piece::Piece;
use super::reading::{BatchRun, DiscardReason, DiscardedBytes};
use crate::engine::log::{FileBounds, OffsetClaim, place};

/// The pieces, with rising offsets, and what has no place among them.
pub(super) fn settle(runs: &[BatchRun], bounds: &FileBounds) -> (Vec<Piece>, Vec<DiscardedBytes>) {
    let follows = |a: &BatchRun, b: &BatchRun| {
        a.piece.touches(&b.piece) && a.piece.last.checked_add(1) == Some(b.piece.first)
    };
    let claims = Vec::from_iter(runs.chunk_by(follows).map(claim));
    let (mut pieces, mut discards) = (Vec::new(), Vec::new());
    for (group, placed) in runs.chunk_by(follows).zip(place(&claims, bounds)) {
        for mut piece in group.iter().map(|run| run.piece.clone()) {
            match placed {
                Some(first) => {
                    piece.shift(first.wrapping_sub(group[0].piece.first));
                    pieces.push(piece);
                }
                None => {
                    let why = "batches whose offsets fit nowhere in this segment";
                    discards.push(DiscardedBytes::of(&piece, DiscardReason::Unusable, why));
                }
            }
        }
    }
    (pieces, discards)
}

fn claim(group: &[BatchRun]) -> OffsetClaim {
    let (first, last) = (&group[0].piece, &group[group.len() - 1].piece);
    OffsetClaim {
        bytes: first.bytes.start..last.bytes.end,
        first: first.first,
        span: last.last.wrapping_sub(first.first).saturating_add(1),
        batches: group.iter().map(|run| run.batches).sum(),
        hints: group.iter().flat_map(|run| run.hints.iter().copied()).collect(),
        is_pinned: group.iter().any(|run| run.is_pinned),
    }
}
