//! What a broker records of a segment that it uploads (Kafka's `RemoteLogSegmentMetadata`).

use crate::base::{Offsets, Timestamp, Uuid};
use crate::format::epoch_history::EpochHistory;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RemoteSegment {
    pub(crate) id: Uuid,
    pub(crate) offsets: Offsets,
    pub(crate) epochs: EpochHistory,
    pub(crate) max_timestamp: Timestamp,
    /// Of the `.log`, before any compression or encryption.
    pub(crate) bytes: u64,
}
