//! The one model of a partition's log. Every command takes a log's meaning from here.
//!
//! `survey` reads the files into facts, and [`LogModel`] turns the facts into true offsets and typed
//! faults. Those who want the batches themselves read through `pass` or `cursor`, and `watch` gives
//! them the same faults. Nothing here knows of a cluster or of another replica.

pub(crate) use self::compaction::Compaction;
pub(crate) use self::config::{
    CLOCK_SLACK_MS, IndexSettings, Limit, Retention, SettingOrigin, TopicConfig,
};
pub(crate) use self::cursor::LogCursor;
pub(crate) use self::deleted::{deleted_data, deleted_segments, expired_segments};
pub(crate) use self::end::{LogEnd, snapshot_epoch};
pub(crate) use self::fault::{EpochMismatch, FaultId, LogFault, LogFaultKind};
pub(crate) use self::files::{
    LogFiles, is_finished_swap, is_orphan_index, newest_kraft_snapshot, served_segments, topic_id,
};
pub(crate) use self::isolation::Isolation;
pub(crate) use self::isolation::oldest_open_transaction;
pub(crate) use self::log_dirs::{Modelled, model_log_dirs, model_logs, model_with_rider};
pub(crate) use self::model::{LogModel, SegmentModel};
pub(crate) use self::parsed::{Parsed, Unusable};
pub(crate) use self::pass::{BatchReader, LogRead, PassEvent, PassStep, read_logs};
pub(crate) use self::placement::{FileBounds, place};
pub(crate) use self::quorum_state::{fails_before_fields, parse_quorum_state};
pub(crate) use self::remote::RemoteLog;
pub(crate) use self::root::{Checkpointed, RootFacts, Shutdown};
pub(crate) use self::snapshots::SnapshotFault;
pub(crate) use self::start::{LogStart, deleted_below};
pub(crate) use self::survey::aborts::Objection;
pub(crate) use self::survey::batch::{BatchFacts, BatchRole, Depth, FlawKind};
pub(crate) use self::survey::index_audit::{IndexFacts, IndexMismatch, IndexMismatchKind};
pub(crate) use self::survey::partition::PartitionFacts;
pub(crate) use self::survey::producers::LastBatch;
pub(crate) use self::survey::recovery::Stop;
pub(crate) use self::survey::rider::Rider;
pub(crate) use self::survey::segment::{EpochRun, SegmentFacts, SegmentFlaw, SegmentRole};
pub(crate) use self::survey::single_segment::survey_alone;
pub(crate) use self::survey::stretches::Stretch;
pub(crate) use self::survey::transactions::{
    OpenTransaction, Previous, TransactionTracker, Unfinished,
};
pub(crate) use self::uploads::{OpenUpload, Standing, Tier};
pub(crate) use self::watch::{ConfigOf, Coverage, FaultWatch, ReadFault, faults_among};

// Lowest first. A module imports only from those before it.
// Values, and which files make a log.
mod parsed;
mod quorum_state;
mod root;
mod config;
mod remote;
mod durability;
mod compaction;
mod cursor;
mod files;
mod deleted;
mod start;
mod end;
pub(crate) mod survey;
// Which uploads make a log.
mod uploads;
mod both_tiers;
// The model, and its steps in their order.
mod placement;
mod fault;
mod model;
mod misnumbering;
mod damage;
mod gaps;
mod epochs;
mod build;
mod snapshots;
mod wording;
mod log_dirs;
// Streaming a log.
mod watch;
mod pass;
mod isolation;

#[cfg(test)]
mod tests;
