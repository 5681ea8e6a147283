//! The public names once more, by subject. Each is the same item as at the root.

/// The bytes of Kafka's files: batches, records, indexes, snapshots, checkpoints and internal
/// records. Nothing here opens a file.
pub mod formats {
    #[doc(no_inline)]
    pub use crate::{
        AbortedTransaction, Batch, Compression, ControlRecord, ControlType, DecodeError,
        DecodeErrorKind, Decoded, Decompressor, EpochCheckpoint, EpochEntry, Field, Header,
        Headers, InternalTopic, Message, MetaProperties, OffsetCheckpoint, OffsetCheckpointEntry,
        OffsetIndex, OffsetIndexEntry, PartitionMetadata, ProducerSnapshot, ProducerState, Record,
        RecordPart, Records, Secrets, Struct, TimeIndex, TimeIndexEntry, TimestampType,
        TransactionIndex, UnknownTag, Uuid, Value,
    };
}

/// Finding Kafka's files, and walking the entries of a segment.
pub mod files {
    #[doc(no_inline)]
    pub use crate::{
        Damage, DamageCause, Entry, FileKind, FileState, Inventory, InventoryOptions, KafkaFile,
        Limits, LogDir, Partition, PartitionState, Scan, Segment, SegmentReader, Shard, Unreadable,
        UnreadableCause,
    };
}

/// What every analysis reports, and how it is run.
#[cfg(feature = "analysis")]
pub mod findings {
    #[doc(no_inline)]
    pub use crate::{
        Analyses, AnalysisOutput, Certainty, Check, Code, Committed, Depth, Finding, NextStep,
        Progress, Resources, Severity, Side, StepKind, Summaries, Summary,
    };
}

/// Reading the records of partitions, in order or through filters.
#[cfg(feature = "analysis")]
pub mod records {
    #[doc(no_inline)]
    pub use crate::{CursorOptions, PartitionCursor, Query, QueryOutput, Selected};
    #[cfg(feature = "search")]
    #[doc(no_inline)]
    pub use crate::{Pattern, PatternError, Search};
}

/// What a cluster's own tools would say, from its disks.
#[cfg(feature = "analysis")]
pub mod cluster {
    #[doc(no_inline)]
    pub use crate::{
        Acl, ClusterDescription, ConfigEntry, Describe, Description, DiskUsage, EventKind,
        GroupDescription, GroupOffset, GroupProtocol, LogDescription, NodeDescription, OutOfRange,
        PartitionDescription, Placement, ProducerDescription, TimelineEvent,
        TransactionDescription, TransactionStatus, UploadsDescription,
    };
}

/// Holding copies against one another, or against a manifest.
#[cfg(feature = "analysis")]
pub mod replicas {
    #[doc(no_inline)]
    pub use crate::{
        Compare, CompareOutput, Comparison, CostKind, ElectionCost, HurtGroup, Manifest,
        ManifestError, Replica, Sample, SampleRecord, Verdict,
    };
}

/// What a start would do, the repaired copy, and the plan for a whole cluster.
#[cfg(feature = "analysis")]
pub mod recovery {
    #[cfg(feature = "schemas")]
    #[doc(no_inline)]
    pub use crate::{
        Consequence, ConsequenceKind, PlanOption, PlanStep, ReplicaState, Safety, Stage, Transfer,
        Triage, TriageReport,
    };
    #[doc(no_inline)]
    pub use crate::{
        DiskImage, FileAction, FileChange, Forecast, ForecastOutput, KafkaRelease, LogDirForecast,
        PartitionForecast, RecoveredPartition, ReleaseSource, Salvage, SalvageItem, SalvageKind,
        SalvagePlan, Salvaged, ServerConfig, Start, StepAction, Undelete, UndeletePlan, Unexamined,
        UnknownRelease,
    };
}

/// Schemas, decoding, and the records that break consumers.
#[cfg(feature = "schemas")]
pub mod payloads {
    #[doc(no_inline)]
    pub use crate::{
        Blocker, BlockerKind, Decoder, Expected, Fault, FaultKind, GroupPosition, Leftover,
        Payload, PayloadFormat, Pill, Pills, PillsOutput, Readable, Schema, SchemaKind,
        SchemaRegistry, TopicShape,
    };
}
