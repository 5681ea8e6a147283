//! The batch that ends a transaction in a partition (Kafka's `EndTransactionMarker`).

use super::batch::Batch;
use super::codec::Decompressor;
use super::control::{ControlRecord, ControlType};
use super::frame::{self, Version};
use crate::base::{Crc, Offset, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Marker {
    pub(crate) producer_id: i64,
    pub(crate) producer_epoch: i16,
    pub(crate) coordinator_epoch: i32,
    pub(crate) is_commit: bool,
}

impl Marker {
    /// `None` for any other batch, and for a marker that the cleaner has emptied.
    pub(crate) fn of(batch: &Batch<'_>, decompressor: &mut Decompressor) -> Option<Self> {
        if !batch.is_control() {
            return None;
        }
        let record = batch.records(decompressor).ok()?.next()?.ok()?;
        let control = ControlRecord::parse(&record).ok()?;
        Some(Marker {
            producer_id: batch.producer_id()?,
            producer_epoch: batch.producer_epoch()?,
            coordinator_epoch: control.coordinator_epoch()?,
            is_commit: control.control_type() == ControlType::COMMIT,
        })
    }

    /// The whole batch, as a broker writes it.
    pub(crate) fn encode(&self, offset: Offset, leader_epoch: i32, time: Timestamp) -> Vec<u8> {
        // Its size, attributes and two deltas; a key of version 0 and its type; a value of version 0.
        let record_start = [32, 0, 0, 0, 8, 0, 0, 0, self.is_commit.into(), 12, 0, 0];
        let sealed = [
            &(frame::TRANSACTIONAL_BIT | frame::CONTROL_BIT).to_be_bytes()[..],
            &0i32.to_be_bytes(),
            &time.to_be_bytes(),
            &time.to_be_bytes(),
            &self.producer_id.to_be_bytes(),
            &self.producer_epoch.to_be_bytes(),
            &(-1i32).to_be_bytes(),
            &1i32.to_be_bytes(),
            &record_start,
            &self.coordinator_epoch.to_be_bytes(),
            &[0],
        ]
        .concat();
        let length = (frame::ATTRIBUTES_AT - frame::PREFIX_BYTES + sealed.len()) as i32;
        [
            &offset.to_be_bytes()[..],
            &length.to_be_bytes(),
            &leader_epoch.to_be_bytes(),
            &[Version::V2 as u8],
            &Crc::Castagnoli.of(&sealed).to_be_bytes(),
            &sealed,
        ]
        .concat()
    }
}
