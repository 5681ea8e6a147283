//! What a forecast says of each log dir and partition.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::base::Offset;
use crate::engine::broker::{Load, Start, merged};
use crate::format::PartitionName;

/// What a start would come to for one log dir.
#[derive(Clone, Debug)]
pub struct LogDirForecast {
    pub(super) path: PathBuf,
    pub(super) start: Start,
    pub(super) scanned_bytes: u64,
    pub(super) partitions: Vec<PartitionForecast>,
}

impl LogDirForecast {
    /// The log dir.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The outcome. Whatever ends the process counts for all log dirs of its broker.
    pub fn start(&self) -> Start {
        self.start
    }

    /// How many bytes recovery would read and verify.
    pub fn scanned_bytes(&self) -> u64 {
        self.scanned_bytes
    }

    /// The partitions that would lose offsets, be set aside or have their end misread.
    ///
    /// They are listed even if the start fails, since the one after the remedy does the same.
    pub fn partitions(&self) -> &[PartitionForecast] {
        &self.partitions
    }
}

/// How a start would change one partition.
#[derive(Clone, Debug)]
pub struct PartitionForecast {
    path: PathBuf,
    topic: String,
    number: i32,
    removed_offsets: Vec<RangeInclusive<Offset>>,
    intact_records: u64,
    log_end_offset: Option<Offset>,
}

impl PartitionForecast {
    /// `None` if the partition would be served as it is.
    pub(super) fn of(path: &Path, name: &PartitionName, load: &Load<'_>) -> Option<Self> {
        let removed = load.removals.iter().flat_map(|removal| removal.offsets.iter().cloned());
        let removed_offsets = merged(removed.collect());
        let changes =
            !removed_offsets.is_empty() || load.stray.is_some() || load.true_end.is_some();
        changes.then(|| PartitionForecast {
            path: path.to_owned(),
            topic: name.topic.clone(),
            number: name.number,
            removed_offsets,
            intact_records: load.removals.iter().map(|removal| removal.intact_records).sum(),
            log_end_offset: load.stray.is_none().then_some(load.end_offset),
        })
    }

    /// The partition directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The topic.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// The partition's number.
    pub fn number(&self) -> i32 {
        self.number
    }

    /// The offsets of the batches, whole or damaged, that would be deleted. A range can span gaps.
    pub fn removed_offsets(&self) -> &[RangeInclusive<Offset>] {
        &self.removed_offsets
    }

    /// How many data records among them are intact now.
    pub fn intact_records(&self) -> u64 {
        self.intact_records
    }

    /// Whether the directory would be renamed to `-stray`, and no longer served.
    pub fn is_stray(&self) -> bool {
        self.log_end_offset.is_none()
    }

    /// The offset that the next record would get, unless the partition is set aside.
    pub fn log_end_offset(&self) -> Option<Offset> {
        self.log_end_offset
    }
}
