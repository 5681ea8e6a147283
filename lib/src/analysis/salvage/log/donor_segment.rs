//! What one segment of another copy can lend, by that copy's own model.

use super::local::LocalLog;
use super::piece::Piece;
use super::sorting::{Sorted, sort};
use super::{epochs, islands};
use crate::base::{Error, OffsetSet, Offsets};
use crate::engine::log::{Depth, LogFault, LogFiles, LogModel, model_logs};

pub(super) struct DonorSegment {
    /// Its batches as its own salvage would leave them, with any flipped bit flipped back.
    pub(super) pieces: Vec<Piece>,
    pub(super) has_faults: bool,
    /// The offsets of its islands that may be from elsewhere, and so are no pieces.
    pub(super) doubtful: Vec<Offsets>,
    /// The gaps that its other files show to be losses.
    pub(super) lost: Vec<Offsets>,
    /// Its range of offsets, if it is undamaged. An offset there that has no batch was cleaned away.
    pub(super) reach: Vec<Offsets>,
}

impl DonorSegment {
    /// Reads the segment at `index` of `log`.
    pub(super) fn read(log: &LogFiles, index: usize, own: &LocalLog<'_>) -> Result<Self, Error> {
        let (config, resources) = (own.evidence.facts.config, own.evidence.resources);
        let mut read = Err(Error::interrupted(log.segments[index].log.path()));
        let part = [log.narrowed_to(index)];
        let _ = model_logs(&part, config, Depth::Records, resources, &mut (), |_, model, ()| {
            read = DonorSegment::of(model, log, index, own);
        });
        read
    }

    fn of(
        model: &LogModel<'_>,
        log: &LogFiles,
        index: usize,
        own: &LocalLog<'_>,
    ) -> Result<Self, Error> {
        let (file, ceiling) = (&log.segments[index].log, log.ceiling(index));
        let mut surveyed = model.facts.segments.iter().chain(&model.facts.others);
        let facts = surveyed.find(|it| it.log().path() == file.path()).expect("it was surveyed");
        let bounds = model.bounds_of(facts, ceiling, own.has_gaps);
        let Sorted { mut pieces, discards, .. } =
            sort(facts, &bounds, &own.evidence.resources.progress)?;

        let mut doubtful = Vec::new();
        for island in islands::all_in(&pieces, &discards).into_iter().rev() {
            if island.is_doubtful(&pieces) {
                doubtful.push(island.offsets(&pieces));
                pieces.drain(island.pieces);
            }
        }
        let mut pieces = epochs::mend(pieces, &model.facts.epoch_history(), &model.faults)?;
        let has_faults = !discards.is_empty() || pieces.iter().any(Piece::has_a_mended_field);

        let gaps = model.faults.iter().filter(|fault| fault.is_gap());
        let lost = Vec::from_iter(gaps.filter_map(LogFault::doubtful_offsets));
        let (first, last) = match (pieces.first(), pieces.last()) {
            (Some(first), Some(last)) => (Some(first.first), Some(last.last)),
            // The cleaner keeps a log's first segment, even if it leaves it empty.
            _ if index == 0 => (file.offset(), None),
            _ => (None, None),
        };
        let whole = first.zip(ceiling.map(|ceiling| ceiling - 1).or(last));
        let reach = match whole {
            Some((first, last)) if !has_faults => {
                OffsetSet::from_iter(lost.clone()).outside(&(file.offset().unwrap_or(first)..=last))
            }
            _ => Vec::new(),
        };

        pieces.extend(discards.into_iter().filter_map(|discard| discard.fixed));
        pieces.sort_by_key(|piece| piece.bytes.start);
        pieces.iter_mut().for_each(Piece::borrow);
        Ok(DonorSegment { pieces, has_faults, doubtful, lost, reach })
    }
}
