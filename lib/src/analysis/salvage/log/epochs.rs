//! Leader epochs: mends those that are wrong, and says what the checkpoint should hold.

use std::collections::HashMap;

use super::piece::Piece;
use crate::base::{Error, Offset};
use crate::engine::log::{LogFault, LogFaultKind};
use crate::format::{EpochEntry, EpochHistory};

/// Whether `history` gives every batch from `log_start` on the epoch that it carries.
pub(super) fn describes(history: &EpochHistory, pieces: &[Piece], log_start: Offset) -> bool {
    let mut served = pieces.iter().filter(|piece| piece.last >= log_start);
    served.all(|piece| {
        let first = piece.first.max(log_start);
        piece.epoch.is_none()
            || [first, piece.last].iter().all(|&offset| history.epoch_at(offset) == piece.epoch)
    })
}

/// The rows for a log of `pieces` that ends before `end`. Those that are `recorded` are kept where
/// they are right, since they also know of leaders whose batches are gone.
pub(super) fn for_log(
    recorded: &EpochHistory,
    pieces: &[Piece],
    log_start: Offset,
    end: Offset,
) -> EpochHistory {
    let mut rows: Vec<EpochEntry> = Vec::new();
    if describes(recorded, pieces, log_start) {
        rows.extend(recorded.rows().iter().filter(|row| row.start_offset <= end));
        return EpochHistory::new(&rows);
    }
    for piece in pieces.iter().filter(|piece| piece.last >= log_start) {
        if let Some(epoch) = piece.epoch
            && piece.epoch > rows.last().map(|r| r.epoch)
        {
            rows.push(EpochEntry { epoch, start_offset: piece.first.max(log_start) });
        }
    }
    EpochHistory::new(&rows)
}

/// Mends the epochs that `faults` call wrong, and any others that would make epochs fall.
pub(super) fn mend(
    pieces: Vec<Piece>,
    history: &EpochHistory,
    faults: &[LogFault],
) -> Result<Vec<Piece>, Error> {
    let (mut pieces, mut is_wrong) = set_apart(pieces, faults)?;
    blame_falls(&pieces, history, &mut is_wrong);

    let mut next_sound = vec![None; pieces.len() + 1];
    for (index, piece) in pieces.iter().enumerate().rev() {
        next_sound[index] = match piece.epoch {
            Some(epoch) if !is_wrong[index] => Some(epoch),
            _ => next_sound[index + 1],
        };
    }
    let mut previous = None;
    for (index, piece) in pieces.iter_mut().enumerate() {
        if let Some(stored) = piece.epoch
            && is_wrong[index]
        {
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

/// Makes pieces of their own of the batches that the faults name, and marks them.
fn set_apart(pieces: Vec<Piece>, faults: &[LogFault]) -> Result<(Vec<Piece>, Vec<bool>), Error> {
    let mut wrong: HashMap<_, Vec<_>> = HashMap::new();
    for fault in faults.iter().filter(|fault| matches!(fault.kind, LogFaultKind::WrongEpoch { .. }))
    {
        wrong.entry(fault.path.as_path()).or_default().extend(fault.bytes.clone());
    }
    for in_file in wrong.values_mut() {
        in_file.sort_by_key(|bytes| bytes.start);
    }
    let mut marked = Vec::new();
    for piece in pieces {
        let in_file = wrong.get(piece.file.path()).map_or(&[][..], Vec::as_slice);
        let ahead = &in_file[in_file.partition_point(|bytes| bytes.end <= piece.bytes.start)..];
        let mut rest = Some(piece);
        for bytes in ahead {
            let Some(piece) = rest.take_if(|piece| bytes.start < piece.bytes.end) else { break };
            let (before, from) = piece.split_before(|b| b.position() >= bytes.start)?;
            marked.extend(before.map(|before| (before, false)));
            if let Some(from) = from {
                let (named, after) = from.split_before(|b| b.position() >= bytes.end)?;
                marked.extend(named.map(|named| (named, true)));
                rest = after;
            }
        }
        marked.extend(rest.map(|rest| (rest, false)));
    }
    Ok(marked.into_iter().unzip())
}

/// Where epochs still fall, blames the side that the checkpoint does not support, or the smaller.
fn blame_falls(pieces: &[Piece], history: &EpochHistory, is_wrong: &mut [bool]) {
    let weight = |piece: &Piece| (history.epoch_at(piece.last) == piece.epoch, piece.size());
    let mut rising: Vec<usize> = Vec::new();
    for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.epoch.is_some()) {
        is_wrong[index] |= piece.epoch.is_none_or(|epoch| epoch < 0);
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
