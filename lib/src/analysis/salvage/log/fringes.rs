//! Finds the batches beside damage for which another copy has different batches at the same offsets.
//!
//! A misdirected page leaves no damage at an edge where its bytes happen to fit. Its batches then run
//! on into the log's own, and only a copy of the same history tells where they end.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;

use super::local::LocalLog;
use super::piece::{BatchIdentity, Piece};
use crate::base::{Error, Offsets};
use crate::format::EpochHistory;

/// How many bytes one misdirected write is taken to bring at most.
const MAX_BYTES: u64 = 64 << 10;

/// The batches on one side of damage, the nearest first.
pub(super) struct Fringe {
    batches: Vec<BatchIdentity>,
    /// Whether the file ends, or other damage begins, after the last of them.
    is_whole_run: bool,
}

/// The fringes of all damage that a misdirected write may have left, in the order of their offsets.
pub(super) fn all_in(own: &LocalLog<'_>) -> Result<Vec<Fringe>, Error> {
    let seams = || own.discards.iter().filter(|discard| discard.may_be_a_seam());
    let starts: HashSet<_> = seams().map(|it| (it.file.path(), it.bytes.start)).collect();
    let ends: HashSet<_> = seams().map(|it| (it.file.path(), it.bytes.end)).collect();
    let mut fringes = Vec::new();
    for run in own.pieces.chunk_by(Piece::touches) {
        let path = run[0].file.path();
        let (start, end) = (run[0].bytes.start, run[run.len() - 1].bytes.end);
        let is_whole_run = end - start <= MAX_BYTES;
        if ends.contains(&(path, start)) {
            let batches = identities(run, start..start + MAX_BYTES)?;
            fringes.push(Fringe { batches, is_whole_run });
        }
        if starts.contains(&(path, end)) {
            let mut batches = identities(run, end.saturating_sub(MAX_BYTES)..end)?;
            batches.reverse();
            fringes.push(Fringe { batches, is_whole_run });
        }
    }
    Ok(fringes)
}

/// The identities of the batches that begin within `bytes`.
fn identities(pieces: &[Piece], bytes: Range<u64>) -> Result<Vec<BatchIdentity>, Error> {
    let mut identities = Vec::new();
    for piece in pieces.iter().filter(|it| it.bytes.start < bytes.end && bytes.start < it.bytes.end)
    {
        piece.walk(|batch| {
            identities.extend(bytes.contains(&batch.position()).then(|| BatchIdentity::of(batch)));
            Ok(if batch.position() >= bytes.end { Break(()) } else { Continue(()) })
        })?;
    }
    Ok(identities)
}

impl Fringe {
    /// The last offsets of its lowest batch and of its highest.
    pub(super) fn offsets(&self) -> Option<Offsets> {
        span(&self.batches)
    }

    /// Like [`Self::offsets`], but only of the batches that `theirs` shows to be from elsewhere. `theirs`
    /// are the pieces of another copy of the same topic.
    pub(super) fn contradicted_by(
        &self,
        theirs: &[Piece],
        history: &EpochHistory,
    ) -> Result<Option<Offsets>, Error> {
        let Some(offsets) = self.offsets() else { return Ok(None) };
        let mut by_last = HashMap::new();
        for piece in theirs.iter().filter(|piece| piece.first <= *offsets.end()) {
            piece.walk(|batch| {
                if offsets.contains(&batch.last_offset()) {
                    by_last.insert(batch.last_offset(), BatchIdentity::of(batch));
                }
                Ok(if batch.last_offset() > *offsets.end() { Break(()) } else { Continue(()) })
            })?;
        }
        // The leader of an epoch writes each offset once.
        let is_refuted = |ours: &&BatchIdentity| {
            by_last.get(&ours.last).is_some_and(|theirs| {
                !ours.may_be(*theirs)
                    && theirs.epoch.is_some()
                    && theirs.epoch == history.epoch_at(ours.last)
            })
        };
        let (refuted, rest) =
            self.batches.split_at(self.batches.iter().take_while(is_refuted).count());
        // Copies that go on differing have diverged.
        let is_bounded = match rest.first() {
            Some(next) => by_last.get(&next.last).is_some_and(|theirs| next.may_be(*theirs)),
            None => self.is_whole_run,
        };
        Ok(if is_bounded { span(refuted) } else { None })
    }
}

fn span(batches: &[BatchIdentity]) -> Option<Offsets> {
    let (a, b) = (batches.first()?.last, batches.last()?.last);
    Some(a.min(b)..=a.max(b))
}
