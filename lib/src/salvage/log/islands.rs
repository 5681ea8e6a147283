//! Batches that damage surrounds. They may be what is left of the log there, or have come in a
//! misdirected page that none of the segment's other files happens to contradict.

use std::collections::HashMap;
use std::ops::Range;

use super::piece::Piece;
use super::reading::{Scrap, ScrapKind};
use crate::finding::words;
use crate::layout::side_files::SideFiles;
use crate::salvage::item::{SalvageItem, SalvageKind};
use crate::scan::REACH;
use crate::scan::evidence::{Evidence, Witness, batches_in};

pub(super) struct Island {
    /// Its place among the pieces.
    pub(super) pieces: Range<usize>,
    /// Whether the damage on both sides is of the kind that a misdirected page leaves.
    looks_misdirected: bool,
}

/// In the order of their offsets. The first batches of a file count too, if damage ends them.
pub(super) fn all_in(pieces: &[Piece], scraps: &[Scrap]) -> Vec<Island> {
    let damage =
        || scraps.iter().filter(|it| matches!(it.kind, ScrapKind::Damaged | ScrapKind::Unusable));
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
        if (before.is_none() && first.bytes.start > 0) || last.bytes.end - first.bytes.start > REACH
        {
            continue;
        }
        let leads_on = |before: &Scrap| {
            before
                .claim
                .as_ref()
                .is_some_and(|claim| claim.end().checked_add(1) == Some(first.first))
        };
        let looks_misdirected =
            !after.is_zeroed && before.is_some_and(|before| !before.is_zeroed && !leads_on(before));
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
        !matches!(
            SideFiles::of(&first.file).weigh(&run),
            Evidence::InPlace | Evidence::Balance(1..)
        )
    }

    pub(super) fn caution(&self, pieces: &[Piece]) -> SalvageItem {
        let (first, last) = (&pieces[self.pieces.start], &pieces[self.pieces.end - 1]);
        let offsets = first.first..=last.last;
        let message = format!(
            "{} kept between two damaged ranges, and nothing confirms that they are this log's. \
             Another copy in --from would tell",
            words::offsets_are(&offsets)
        );
        SalvageItem::new(SalvageKind::Caution, first.file.path(), message)
            .with_offsets(offsets, false)
    }
}
