//! Control records (Kafka's `ControlRecordType` and `EndTransactionMarker`).
//!
//! ```text
//! key:            i16 version, i16 type
//! marker's value: i16 version, i32 coordinator epoch
//! ```

use std::fmt;

use nom::combinator::verify;
use nom::number::complete::{be_i16, be_i32};

use super::record::Record;
use crate::base::{DecodeError, WireCursor};

/// What a control record says. Numbers that Kafka has not assigned are kept, and display as such.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ControlType(i16);

impl ControlType {
    /// The producer's transaction was aborted.
    pub const ABORT: Self = ControlType(0);
    /// The producer's transaction was committed.
    pub const COMMIT: Self = ControlType(1);
    /// A KRaft leader was elected.
    pub const LEADER_CHANGE: Self = ControlType(2);
    /// The first record of a KRaft snapshot.
    pub const SNAPSHOT_HEADER: Self = ControlType(3);
    /// The last record of a KRaft snapshot.
    pub const SNAPSHOT_FOOTER: Self = ControlType(4);
    /// The version of the KRaft protocol.
    pub const KRAFT_VERSION: Self = ControlType(5);
    /// The voters of a dynamic KRaft quorum.
    pub const KRAFT_VOTERS: Self = ControlType(6);

    /// The number stored in the record's key.
    pub fn id(self) -> i16 {
        self.0
    }
}

impl fmt::Display for ControlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ABORT => f.pad("abort"),
            Self::COMMIT => f.pad("commit"),
            Self::LEADER_CHANGE => f.pad("leader-change"),
            Self::SNAPSHOT_HEADER => f.pad("snapshot-header"),
            Self::SNAPSHOT_FOOTER => f.pad("snapshot-footer"),
            Self::KRAFT_VERSION => f.pad("kraft-version"),
            Self::KRAFT_VOTERS => f.pad("kraft-voters"),
            ControlType(id) => f.pad(&format!("type-{id}")),
        }
    }
}

impl fmt::Debug for ControlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A record of a [control batch](crate::Batch::is_control).
#[derive(Clone, Debug)]
pub struct ControlRecord {
    control_type: ControlType,
    coordinator_epoch: Option<i32>,
}

impl ControlRecord {
    /// Reads a record of a control batch. An error's position counts from the key or the value.
    pub fn parse(record: &Record<'_>) -> Result<Self, DecodeError> {
        let mut key = versioned(record.key(), "control record version")?;
        let control_type = key.parse("control record type", be_i16).map(ControlType)?;
        let coordinator_epoch = match control_type {
            ControlType::ABORT | ControlType::COMMIT => Some(
                versioned(record.value(), "marker version")?.parse("coordinator epoch", be_i32)?,
            ),
            _ => None,
        };
        Ok(ControlRecord { control_type, coordinator_epoch })
    }

    /// What the record says.
    pub fn control_type(&self) -> ControlType {
        self.control_type
    }

    /// The epoch of the coordinator that wrote a commit or abort marker.
    pub fn coordinator_epoch(&self) -> Option<i32> {
        self.coordinator_epoch
    }
}

/// Skips the version. Kafka reads every later version as the first, and refuses a negative one.
fn versioned<'a>(
    bytes: Option<&'a [u8]>,
    field: &'static str,
) -> Result<WireCursor<'a>, DecodeError> {
    let mut cursor = WireCursor::new(bytes.unwrap_or_default(), 0);
    cursor.parse(field, verify(be_i16, |&version| version >= 0))?;
    Ok(cursor)
}
