//! Bytes that stay out of a copy.

use std::ops::Range;

use super::piece::Piece;
use crate::base::{Offset, Offsets, Position};
use crate::io::{KafkaFile, SECTOR};

/// Bytes that stay out of the copy.
#[derive(Clone, Debug)]
pub(crate) struct DiscardedBytes {
    pub(crate) file: KafkaFile,
    pub(crate) bytes: Range<Position>,
    pub(crate) kind: DiscardReason,
    pub(crate) why: String,
    /// The offsets that its first batch claims.
    pub(super) claim: Option<Offsets>,
    /// What it would be with one bit flipped back.
    pub(super) fixed: Option<Piece>,
    /// Whether it is one batch under a sound header, which says that it is no marker.
    pub(super) is_only_data: bool,
    /// Whether much of it is zeros, as after a lost write rather than a misdirected one.
    pub(super) is_zeroed: bool,
    /// Whether it is one batch, whose length leads to the next.
    pub(super) is_one_frame: bool,
    /// Whether the file ends inside its first batch.
    pub(super) is_cut_short: bool,
    /// The producer whose marker it would be, if it is one batch and its header can be believed.
    pub(super) marker_of: Option<i64>,
    /// The offset after the last batch that is kept before it.
    pub(super) after: Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DiscardReason {
    Zeros,
    Damaged,
    /// Bytes that cannot be read, decoded or placed. They may hold sound records, so they are never residue.
    Unusable,
    /// The log has the same batches elsewhere.
    Repeated,
}

impl DiscardedBytes {
    pub(super) fn new(
        file: &KafkaFile,
        bytes: Range<Position>,
        kind: DiscardReason,
        why: String,
    ) -> Self {
        DiscardedBytes {
            file: file.clone(),
            bytes,
            kind,
            why,
            claim: None,
            fixed: None,
            is_only_data: false,
            is_zeroed: false,
            is_one_frame: false,
            is_cut_short: false,
            marker_of: None,
            after: 0,
        }
    }

    pub(super) fn is_damage(&self) -> bool {
        matches!(self.kind, DiscardReason::Damaged | DiscardReason::Unusable)
    }

    /// Whether a misdirected write can begin or end in these bytes. Such a write takes whole sectors.
    pub(super) fn may_be_a_seam(&self) -> bool {
        self.is_damage()
            && !self.is_zeroed
            && self.fixed.is_none()
            && self.bytes.start.next_multiple_of(SECTOR) <= self.bytes.end
    }

    pub(super) fn of(piece: &Piece, kind: DiscardReason, why: &str) -> Self {
        DiscardedBytes::new(&piece.file, piece.bytes.clone(), kind, why.to_owned())
    }
}
