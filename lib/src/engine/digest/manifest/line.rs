//! The lines of a manifest, format 1. Stored manifests must keep opening, so only add to them.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::findings::{FlawLine, ListedAlarm};
use crate::base::Offset;

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum ManifestLine {
    #[serde(rename = "kfsck-manifest")]
    Header {
        version: u64,
    },
    LogDir {
        path: String,
        whole: bool,
        cluster_id: Option<String>,
        node_id: Option<i32>,
        directory_id: Option<String>,
        checked: Option<bool>,
        voters: Option<Vec<i32>>,
    },
    Alarm(ListedAlarm),
    Partition(Box<PartitionLine>),
    /// A file that could not be read has no hash.
    File {
        name: String,
        size: u64,
        blake3: Option<String>,
    },
    Foreign {
        name: String,
    },
    Flaw(FlawLine),
    Ranges {
        digests: String,
    },
    /// The hash of all lines before it.
    Checksum {
        blake3: String,
    },
    /// Later releases may add types without raising the version.
    #[serde(other)]
    Unknown,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub(super) struct PartitionLine {
    pub(super) name: String,
    pub(super) topic_id: Option<String>,
    pub(super) partial: Option<bool>,
    pub(super) start: Offset,
    pub(super) end: Offset,
    pub(super) high_watermark: Option<Offset>,
    pub(super) log_start: Option<Offset>,
    pub(super) first_dirty: Option<Offset>,
    pub(super) compacted: Option<bool>,
    /// Each epoch in the batches, with its first and its last offset.
    pub(super) epochs: Vec<(i32, Offset, Offset)>,
    pub(super) epoch_checkpoint: Vec<(i32, Offset)>,
    pub(super) end_after_start: Option<Offset>,
    pub(super) stray: Option<bool>,
    pub(super) assignment: Option<AssignmentFields>,
    pub(super) unclean: Option<bool>,
}

/// The replicas, the ISR, the ELR, the last known ELR, the leader, its epoch and the partition's.
pub(super) type AssignmentFields = (Vec<i32>, Vec<i32>, Vec<i32>, Vec<i32>, Option<i32>, i32, i32);
