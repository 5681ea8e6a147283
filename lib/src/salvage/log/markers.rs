//! The transactions that a hole cuts off from their markers.
//!
//! A consumer skips a producer's records from an abort's first offset up to its marker. Without the
//! marker, the producer's next commit ends the transaction, and aborted records are served.

use std::collections::HashSet;
use std::ops::ControlFlow;

use super::History;
use super::holes::Missing;
use super::piece::{Mends, Origin, Piece};
use super::producers::{Memory, Producers};
use crate::base::checksum::Crc;
use crate::base::error::Error;
use crate::base::{NO_TIMESTAMP, Offset, Timestamp};
use crate::finding::words;
use crate::format::batch::Batch;
use crate::format::frame::{self, Version};
use crate::format::producer_snapshot::ProducerState;
use crate::layout::file::KafkaFile;
use crate::parallel::Resources;
use crate::salvage::item::{SalvageItem, SalvageKind};

#[derive(Default)]
pub(super) struct Ends {
    pub(super) markers: Vec<Piece>,
    pub(super) doubts: Vec<SalvageItem>,
}

/// Writes anew the abort markers that an index proves, and names the transactions left in doubt.
pub(super) fn restore(
    pieces: &[Piece],
    missing: &[Missing],
    memory: &Memory,
    history: Option<&History>,
    resources: &Resources,
) -> Result<Ends, Error> {
    let mut ends = Ends::default();
    let mut producers = Producers::new(memory);
    let mut doubted = HashSet::new();
    let (mut rest, mut time) = (pieces, NO_TIMESTAMP);
    for hole in missing.iter().filter(|hole| hole.may_hide_a_marker) {
        let before = rest.partition_point(|piece| piece.last < *hole.offsets.start());
        for piece in rest.split_off(..before).unwrap_or_default() {
            piece.walk(resources, |batch| {
                producers.add(batch);
                time = batch.max_timestamp().unwrap_or(time);
                Ok(ControlFlow::Continue(()))
            })?;
        }
        let Some(previous) = pieces[..pieces.len() - rest.len()].last() else { continue };
        producers.reach(*hole.offsets.start());

        let mut markers: Vec<Piece> = Vec::new();
        for (state, open) in producers.open().filter(|(_, open)| open.has_records) {
            let is_free = |offset| markers.iter().all(|marker| marker.first != offset);
            match producers.recorded_abort(state.producer_id) {
                Some((offset, _)) if offset > *hole.offsets.end() => {}
                Some((offset, index)) if hole.offsets.contains(&offset) && is_free(offset) => {
                    let possible =
                        previous.epoch..=rest.first().map_or(Some(i32::MAX), |next| next.epoch);
                    let recorded = history.and_then(|history| history.epoch_at(offset));
                    let epoch = Some(recorded).filter(|epoch| possible.contains(epoch)).flatten();
                    markers.push(abort_marker(
                        &state,
                        offset,
                        epoch.or(previous.epoch),
                        time,
                        index,
                    ));
                }
                _ if doubted.insert((state.producer_id, open.last_data)) => {
                    ends.doubts.push(doubt(&state, open.first, open.last_data, hole, previous));
                }
                _ => {}
            }
        }
        markers.sort_by_key(|marker| marker.first);
        for marker in &markers {
            marker.walk(resources, |batch| {
                producers.add(batch);
                Ok(ControlFlow::Continue(()))
            })?;
        }
        ends.markers.append(&mut markers);
    }
    Ok(ends)
}

fn doubt(
    state: &ProducerState,
    first: Offset,
    last: Offset,
    hole: &Missing,
    near: &Piece,
) -> SalvageItem {
    let message = format!(
        "producer {} has a transaction at {} whose marker may be in the lost {}. No .txnindex \
         shows an abort, so read_committed consumers can be given its records, or wait at it until \
         `kafka-transactions.sh` ends it",
        state.producer_id,
        words::offsets(&(first..=last)),
        words::offsets(&hole.offsets),
    );
    let mut item = SalvageItem::new(SalvageKind::InDoubt, near.file.path(), message);
    item.producer_id = Some(state.producer_id);
    item.with_offsets(first..=last, true)
}

fn abort_marker(
    state: &ProducerState,
    offset: Offset,
    epoch: Option<i32>,
    time: Timestamp,
    proof: &KafkaFile,
) -> Piece {
    // Its size, attributes and two deltas; a key of version 0 and type 0; a value of version 0.
    const RECORD_START: [u8; 12] = [32, 0, 0, 0, 8, 0, 0, 0, 0, 12, 0, 0];
    let sealed = [
        &(frame::TRANSACTIONAL_BIT | frame::CONTROL_BIT).to_be_bytes()[..],
        &0i32.to_be_bytes(),
        &time.to_be_bytes(),
        &time.to_be_bytes(),
        &state.producer_id.to_be_bytes(),
        &state.producer_epoch.to_be_bytes(),
        &(-1i32).to_be_bytes(),
        &1i32.to_be_bytes(),
        &RECORD_START,
        &state.coordinator_epoch.max(0).to_be_bytes(),
        &[0],
    ]
    .concat();
    let length = (frame::ATTRIBUTES_AT - frame::PREFIX_BYTES + sealed.len()) as i32;
    let bytes = [
        &offset.to_be_bytes()[..],
        &length.to_be_bytes(),
        &epoch.unwrap_or(-1).to_be_bytes(),
        &[Version::V2 as u8],
        &Crc::Castagnoli.of(&sealed).to_be_bytes(),
        &sealed,
    ]
    .concat();
    Piece {
        file: proof.clone(),
        bytes: 0..bytes.len() as u64,
        origin: Origin::Made(bytes),
        first: offset,
        last: offset,
        epoch,
        mends: Mends::default(),
    }
}

/// Whose marker `bytes` are.
pub(super) fn producer_of(bytes: &[u8]) -> Option<i64> {
    Batch::parse(bytes, 0).ok()?.producer_id()
}
