//! Batches that damage surrounds. They may be what is left of the log there, or have come in a
//! misdirected page that none of the segment's other files happens to contradict.

use std::collections::HashMap;
use std::ops::Range;

use super::discard::DiscardedBytes;
use super::piece::Piece;
use crate::analysis::salvage::item::{SalvageItem, SalvageKind};
use crate::base::Offsets;
use crate::engine::finding::words;
use crate::io::{MAX_LOOKAHEAD_BYTES, RunEvidence, RunJudge, SideFiles, batches_in};

pub(super) struct Island {
    /// Its place among the pieces.
    pub(super) pieces: Range<usize>,
    /// Whether the damage on both sides is of the kind that a misdirected page leaves.
    looks_misdirected: bool,
}

/// The islands, in the order of their offsets. The first batches of a file count too, if damage ends them.
pub(super) fn all_in(pieces: &[Piece], discards: &[DiscardedBytes]) -> Vec<Island> {
    let damage = || discards.iter().filter(|it| it.is_damage());
    let by_start: HashMap<_, _> =
        damage().map(|it| ((it.file.path(), it.bytes.start), it)).collect();
    let by_end: HashMap<_, _> = damage().map(|it| ((it.file.path(), it.bytes.end), it)).collect();
    let mut islands = Vec::new();
    let mut end = 0;
    for run in pieces.chunk_by(Piece::touches) {
        end += run.len();
        let (first, last) = (&run[0], &run[run.len() - 1]);
        let before = by_end.get(&(first.file.path(), first.bytes.start));
        let Some(after) = by_start.get(&(last.file.path(), last.bytes.end)) else { continue };
        if (before.is_none() && first.bytes.start > 0)
            || last.bytes.end - first.bytes.start > MAX_LOOKAHEAD_BYTES
        {
            continue;
        }
        // At the start of a file, only damage that breaks the framing is ground for doubt. A cut is none,
        // since a misdirected write does not shorten a file.
        let breaks_framing = !after.is_one_frame && !after.is_cut_short;
        let looks_misdirected =
            after.may_be_a_seam() && before.map_or(breaks_framing, |it| it.may_be_a_seam());
        islands.push(Island { pieces: end - run.len()..end, looks_misdirected });
    }
    islands
}

impl Island {
    /// Whether it looks misdirected, and no other file of its segment knows its batches.
    pub(super) fn is_doubtful(&self, pieces: &[Piece]) -> bool {
        if !self.looks_misdirected {
            return false;
        }
        let (first, last) = (&pieces[self.pieces.start], &pieces[self.pieces.end - 1]);
        let bytes = first.file.read_range(first.bytes.start..last.bytes.end).unwrap_or_default();
        let run = batches_in(&bytes, first.bytes.start);
        let evidence = SideFiles::of(&first.file).weigh(&run);
        !matches!(evidence, RunEvidence::InPlace | RunEvidence::Balance(1..))
    }

    pub(super) fn offsets(&self, pieces: &[Piece]) -> Offsets {
        pieces[self.pieces.start].first..=pieces[self.pieces.end - 1].last
    }

    pub(super) fn caution(&self, pieces: &[Piece]) -> SalvageItem {
        let (first, offsets) = (&pieces[self.pieces.start], self.offsets(pieces));
        let message = format!(
            "{} kept beside damage, and nothing confirms that they are this log's. \
             Another copy in `Salvage::plan`'s copies would tell",
            words::offsets_are(&offsets)
        );
        // If a file's first page is misdirected, the offsets from the segment's base on are in doubt too.
        let start = match first.file.offset() {
            Some(base) if first.bytes.start == 0 => base.min(first.first),
            _ => first.first,
        };
        SalvageItem::new(SalvageKind::Caution, first.file.path(), message)
            .with_offsets(start..=*offsets.end(), false)
    }
}
