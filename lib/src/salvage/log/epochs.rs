//! Leader epochs: mends those that are wrong, and says what the checkpoint should hold.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::piece::Piece;
use crate::base::Offset;
use crate::base::error::Error;
use crate::finding::Finding;
use crate::finding::code::Code;
use crate::format::text::checkpoint::EpochEntry;
use crate::parallel::Resources;

/// The rows of a `leader-epoch-checkpoint` that is in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::salvage) struct History(Vec<EpochEntry>);

impl History {
    pub(in crate::salvage) fn new(rows: &[EpochEntry]) -> Self {
        let rises = rows.is_sorted_by(|a, b| a.epoch < b.epoch && a.start_offset <= b.start_offset);
        History(if rises { rows.to_vec() } else { Vec::new() })
    }

    pub(super) fn start(&self) -> Option<Offset> {
        self.0.first().map(|row| row.start_offset)
    }

    pub(super) fn epoch_at(&self, offset: Offset) -> Option<i32> {
        let after = self.0.partition_point(|row| row.start_offset <= offset);
        Some(self.0[after.checked_sub(1)?].epoch)
    }

    pub(super) fn offsets_of(&self, epoch: i32) -> Option<RangeInclusive<Offset>> {
        let at = self.0.binary_search_by_key(&epoch, |row| row.epoch).ok()?;
        let last = self.0.get(at + 1).map_or(Offset::MAX, |next| next.start_offset - 1);
        Some(self.0[at].start_offset..=last)
    }

    /// Whether the rows give every batch from `log_start` on the epoch that it carries.
    pub(super) fn describes(&self, pieces: &[Piece], log_start: Offset) -> bool {
        let mut served = pieces.iter().filter(|piece| piece.last >= log_start);
        served.all(|piece| {
            let first = piece.first.max(log_start);
            piece.epoch.is_none()
                || [first, piece.last].iter().all(|&offset| self.epoch_at(offset) == piece.epoch)
        })
    }

    /// The rows for a log of `pieces` that ends before `end`. They are kept where they are right,
    /// since they also know of leaders whose batches are gone.
    pub(super) fn for_log(&self, pieces: &[Piece], log_start: Offset, end: Offset) -> History {
        if self.describes(pieces, log_start) {
            return History(self.0.iter().filter(|row| row.start_offset <= end).copied().collect());
        }
        let mut rows: Vec<EpochEntry> = Vec::new();
        for piece in pieces.iter().filter(|piece| piece.last >= log_start) {
            if let Some(epoch) = piece.epoch.filter(|_| piece.epoch > rows.last().map(|r| r.epoch))
            {
                rows.push(EpochEntry { epoch, start_offset: piece.first.max(log_start) });
            }
        }
        History(rows)
    }

    pub(in crate::salvage) fn has_rows(&self, rows: &[EpochEntry]) -> bool {
        self.0 == rows
    }

    /// The file's content.
    pub(in crate::salvage) fn text(&self) -> String {
        let rows = self.0.iter().map(|row| format!("{} {}\n", row.epoch, row.start_offset));
        format!("0\n{}\n{}", self.0.len(), rows.collect::<String>())
    }
}

/// Mends the epochs that `findings` call wrong, and any others that would make epochs fall.
pub(super) fn mend(
    pieces: Vec<Piece>,
    history: &History,
    findings: &[Finding],
    resources: &Resources,
) -> Result<Vec<Piece>, Error> {
    let (mut pieces, mut is_wrong) = set_apart(pieces, findings, resources)?;
    blame_falls(&pieces, history, &mut is_wrong);

    let mut next_sound = vec![None; pieces.len() + 1];
    for (index, piece) in pieces.iter().enumerate().rev() {
        next_sound[index] = piece.epoch.filter(|_| !is_wrong[index]).or(next_sound[index + 1]);
    }
    let mut previous = None;
    for (index, piece) in pieces.iter_mut().enumerate() {
        if let Some(stored) = piece.epoch.filter(|_| is_wrong[index]) {
            let possible = previous.unwrap_or(0)..=next_sound[index].unwrap_or(i32::MAX);
            let recorded = history.epoch_at(piece.last).filter(|epoch| possible.contains(epoch));
            let mut neighbours = [previous, next_sound[index]].into_iter().flatten();
            let one_bit_away = neighbours.clone().find(|epoch| (epoch ^ stored).count_ones() == 1);
            piece.epoch = recorded.or(one_bit_away).or(neighbours.next());
            piece.mends.wrong_epoch = (piece.epoch != Some(stored)).then_some(stored);
        }
        previous = piece.epoch.or(previous);
    }
    Ok(pieces)
}

/// Makes pieces of their own of the batches that the findings name, and marks them.
fn set_apart(
    pieces: Vec<Piece>,
    findings: &[Finding],
    resources: &Resources,
) -> Result<(Vec<Piece>, Vec<bool>), Error> {
    let mut wrong: HashMap<_, Vec<_>> = HashMap::new();
    for finding in findings.iter().filter(|finding| finding.code() == Code::BATCH_EPOCH_WRONG) {
        wrong.entry(finding.path()).or_default().extend(finding.bytes());
    }
    let mut marked = Vec::new();
    for piece in pieces {
        // Findings come in the order of their bytes.
        let in_file = wrong.get(piece.file.path()).map_or(&[][..], Vec::as_slice);
        let ahead = &in_file[in_file.partition_point(|bytes| bytes.end <= piece.bytes.start)..];
        let mut rest = Some(piece);
        for bytes in ahead {
            let Some(piece) = rest.take_if(|piece| bytes.start < piece.bytes.end) else { break };
            let (before, from) = piece.split_before(resources, |b| b.position() >= bytes.start)?;
            marked.extend(before.map(|before| (before, false)));
            if let Some(from) = from {
                let (named, after) = from.split_before(resources, |b| b.position() >= bytes.end)?;
                marked.extend(named.map(|named| (named, true)));
                rest = after;
            }
        }
        marked.extend(rest.map(|rest| (rest, false)));
    }
    Ok(marked.into_iter().unzip())
}

/// Where epochs still fall, blames the side that the checkpoint does not support, or the smaller.
fn blame_falls(pieces: &[Piece], history: &History, is_wrong: &mut [bool]) {
    let weight = |piece: &Piece| (history.epoch_at(piece.last) == piece.epoch, piece.size());
    let mut rising: Vec<usize> = Vec::new();
    for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.epoch.is_some()) {
        is_wrong[index] |= piece.epoch < Some(0);
        while let Some(&previous) = rising.last().filter(|&&at| pieces[at].epoch > piece.epoch)
            && !is_wrong[index]
        {
            match weight(&pieces[previous]) < weight(piece) {
                true => is_wrong[rising.pop().unwrap_or(previous)] = true,
                false => is_wrong[index] = true,
            }
        }
        rising.extend((!is_wrong[index]).then_some(index));
    }
}
