//! Views of Kafka's files and of the entries in them. Nothing here opens a file or passes a verdict.

mod annotate;
pub(crate) mod batch;
pub(crate) mod codec;
pub(crate) mod control;
pub(crate) mod epoch_history;
pub(crate) mod file_name;
pub(crate) mod frame;
pub(crate) mod index;
pub(crate) mod internal;
mod legacy;
pub(crate) mod marker;
#[cfg(feature = "analysis")]
pub(crate) mod partitioner;
pub(crate) mod producer_snapshot;
pub(crate) mod record;
pub(crate) mod records;
pub(crate) mod text;
#[cfg(feature = "analysis")]
pub(crate) mod tier;

pub(crate) use self::batch::Batch;
pub(crate) use self::codec::{Compression, Decompressor};
pub(crate) use self::control::{ControlRecord, ControlType};
pub(crate) use self::epoch_history::EpochHistory;
pub(crate) use self::file_name::{
    CLEAN_MARKER, CLEANER_OFFSETS, EPOCH_CHECKPOINT, FileKind, FileName, FileState,
    HIGH_WATERMARKS, LOCK, LOG_START_OFFSETS, LOST_AND_FOUND, META_PROPERTIES, PARTITION_METADATA,
    PartitionName, PartitionState, RECOVERY_POINTS, REMOTE_INDEX_CACHE, is_legal_topic,
};
pub(crate) use self::frame::{
    CANDIDATES, HEADER_BYTES, Head, MAGIC_AT, PREFIX_BYTES, Version, header_candidates,
};
pub(crate) use self::index::{
    AbortedTransaction, IndexSpacing, MAX_RELATIVE_OFFSET, MAX_SEGMENT_BYTES, OFFSET_ENTRY_BYTES,
    OffsetIndex, OffsetIndexEntry, TIME_ENTRY_BYTES, TXN_ENTRY_BYTES, TimeIndex, TimeIndexEntry,
    TransactionIndex, is_indexable,
};
pub(crate) use self::internal::json::Secrets;
pub(crate) use self::internal::message::{Decoded, Message};
pub(crate) use self::internal::tool::SkippedRecord;
pub(crate) use self::internal::topic::InternalTopic;
pub(crate) use self::internal::value::{Struct, Value};
pub(crate) use self::marker::Marker;
pub(crate) use self::producer_snapshot::{ProducerSnapshot, ProducerState, has_whole_entries};
pub(crate) use self::record::{Headers, Record, RecordPart};
pub(crate) use self::records::Records;
pub(crate) use self::text::checkpoint::{
    EpochCheckpoint, EpochEntry, OffsetCheckpoint, checkpoint_text,
};
pub(crate) use self::text::meta_properties::MetaProperties;
pub(crate) use self::text::partition_metadata::PartitionMetadata;
