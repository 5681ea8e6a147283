//! A zero-copy parser and an offline checker for Apache Kafka's files on disk.
//!
//! No broker is needed, inputs are only ever read, and no input makes the library panic or
//! allocate what the input claims. There are three ways in.
//!
//! # Bytes in memory
//!
//! A [`Scan`] walks a segment and accounts for every byte of it. Damage is an item like any other,
//! so one bad batch does not end the investigation. Keys and values borrow the input.
//!
//! ```
//! use kfsck::{Decompressor, Entry, Scan};
//!
//! let segment = std::fs::read("../testdata/damaged/orders-0/00000000000000000000.log")?;
//! let mut decompressor = Decompressor::new();
//! for entry in Scan::new(&segment) {
//!     match entry {
//!         Entry::Batch(batch) => {
//!             for record in batch.records(&mut decompressor)? {
//!                 let record = record?;
//!                 println!("{}: {:?}", record.offset(), record.value());
//!             }
//!         }
//!         Entry::Damage(damage) => println!("bytes {:?}: {:?}", damage.range(), damage.cause()),
//!         _ => {}
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The other files have views of their own, such as [`OffsetIndex`] and [`ProducerSnapshot`].
//!
//! # Files and streams
//!
//! A [`SegmentReader`] yields the same entries in bounded memory, from a file or any
//! [`Read`](std::io::Read). An [`Inventory`] finds the segments, and a [`Segment`] seeks.
//!
//! ```
//! use kfsck::{Entry, Inventory};
//!
//! let inventory = Inventory::open(["../testdata/healthy/orders-0"])?;
//! let partition = inventory.partitions().next().expect("the path is a partition");
//! let mut reader = partition.segments()?[0].read_from_offset(100)?;
//! let Some(Entry::Batch(batch)) = reader.next_entry() else { panic!("offset 100 is intact") };
//! assert!(batch.base_offset() <= Some(100) && batch.last_offset() >= 100);
//! # Ok::<(), kfsck::Error>(())
//! ```
//!
//! # Whole directories
//!
//! With the `analysis` feature, `Check` verifies an inventory in parallel and `Query` reads its
//! records through filters. A `PartitionCursor` reads one partition in order, and `Analyses` runs
//! several analyses on one read.
//!
//! ```
//! # #[cfg(feature = "analysis")] {
//! use std::ops::ControlFlow;
//! use kfsck::{Check, Inventory};
//!
//! let inventory = Inventory::open(["../testdata/damaged"])?;
//! let summary = Check::new().run(&inventory, |finding| {
//!     println!("{}: {}", finding.code(), finding.message());
//!     ControlFlow::Continue(())
//! });
//! assert_eq!(summary.errors(), 2);
//! # }
//! # Ok::<(), kfsck::Error>(())
//! ```
//!
//! Every name is at the root. The modules list the same names by subject.
//!
//! # Features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `gzip`, `snappy`, `lz4`, `zstd` | yes | The codec. Without it, its batches are unsupported, not corrupt. Of these, only `zstd` needs a C compiler |
//! | `mmap` | no | Reading through memory maps |
//! | `archive` | no | Tar archives as paths, plain or under gzip, zstd or xz. It needs a C compiler |
//! | `analysis` | no | `Check`, `Query`, `Describe`, `Compare`, `Manifest`, `Forecast`, `Salvage` and `Undelete`, and buckets of tiered storage as paths. It needs a C compiler |
//! | `decryption` | no | Encrypted tiered storage |
//! | `object-store` | no | `s3://`, `gs://` and `az://` URLs as paths |
//! | `search` | no | `Search` and `Pattern`, for a `Query` |
//! | `schemas` | no | `Pills`, and the decoding of Avro, Protobuf and JSON Schema payloads |

// Nothing in the library acts on a finding's code or severity. See `clippy.toml`.
#![cfg_attr(not(test), deny(clippy::disallowed_methods))]
// Some lower-layer items have their only users behind these features. The build with both still warns.
#![cfg_attr(
    not(all(feature = "schemas", feature = "decryption")),
    allow(dead_code, unused_imports)
)]

// The layers, lowest first. A module imports only from those before it in this list.
mod base;
mod format;
mod io;
#[cfg(feature = "analysis")]
mod engine;
#[cfg(feature = "schemas")]
mod payload;
#[cfg(feature = "analysis")]
mod analysis;
mod subjects;

#[cfg(feature = "schemas")]
pub use crate::analysis::pills::{
    output::{
        Blocker, BlockerKind, GroupPosition, Leftover, PayloadFormat, Pill, PillsOutput, TopicShape,
    },
    settings::{Expected, Pills},
};
#[cfg(feature = "search")]
pub use crate::analysis::query::{
    pattern::{Pattern, PatternError},
    search::Search,
};
#[cfg(feature = "schemas")]
pub use crate::analysis::triage::{
    Triage,
    report::{
        Consequence, ConsequenceKind, PlanOption, PlanStep, ReplicaState, Safety, Stage, Transfer,
        TriageReport,
    },
};
pub use crate::base::decode_error::{DecodeError, DecodeErrorKind};
pub use crate::base::error::{Error, ErrorKind};
pub use crate::base::limits::Limits;
pub use crate::base::uuid::Uuid;
pub use crate::base::{Offset, Position, Timestamp};
pub use crate::format::batch::{Batch, TimestampType};
pub use crate::format::codec::{Compression, Decompressor};
pub use crate::format::control::{ControlRecord, ControlType};
pub use crate::format::file_name::{FileKind, FileState, PartitionState};
pub use crate::format::index::{
    AbortedTransaction, OffsetIndex, OffsetIndexEntry, TimeIndex, TimeIndexEntry, TransactionIndex,
};
pub use crate::format::internal::json::Secrets;
pub use crate::format::internal::message::{Decoded, Message};
pub use crate::format::internal::topic::InternalTopic;
pub use crate::format::internal::value::{Field, Struct, UnknownTag, Value};
pub use crate::format::producer_snapshot::{ProducerSnapshot, ProducerState};
pub use crate::format::record::{Header, Headers, Record, RecordPart};
pub use crate::format::records::Records;
pub use crate::format::text::checkpoint::{
    EpochCheckpoint, EpochEntry, OffsetCheckpoint, OffsetCheckpointEntry,
};
pub use crate::format::text::meta_properties::MetaProperties;
pub use crate::format::text::partition_metadata::PartitionMetadata;
pub use crate::io::inventory::file::KafkaFile;
pub use crate::io::inventory::log_dir::LogDir;
pub use crate::io::inventory::opened::Inventory;
pub use crate::io::inventory::options::InventoryOptions;
pub use crate::io::inventory::partition::Partition;
pub use crate::io::inventory::segment::Segment;
pub use crate::io::inventory::shard::Shard;
pub use crate::io::scan::entry::{Damage, DamageCause, Entry, Unreadable, UnreadableCause};
pub use crate::io::scan::reader::{Scan, SegmentReader};
#[cfg(feature = "schemas")]
pub use crate::payload::{
    decoder::{Decoder, Readable},
    fault::{Fault, FaultKind},
    frame::Payload,
    registry::SchemaRegistry,
    schema::{Schema, SchemaKind},
};
pub use crate::subjects::*;
#[cfg(feature = "analysis")]
pub use crate::{
    analysis::check::Check,
    analysis::combined::{Analyses, AnalysisOutput, Summaries},
    analysis::describe::cluster::{ClusterDescription, ConfigEntry, NodeDescription},
    analysis::describe::disks::DiskUsage,
    analysis::describe::groups::{GroupDescription, GroupOffset, OutOfRange},
    analysis::describe::producers::ProducerDescription,
    analysis::describe::timeline::{EventKind, TimelineEvent},
    analysis::describe::topics::{
        LogDescription, PartitionDescription, Placement, UploadsDescription,
    },
    analysis::describe::transactions::TransactionDescription,
    analysis::describe::{Describe, description::Description},
    analysis::query::cursor::{CursorOptions, PartitionCursor},
    analysis::query::{Query, QueryOutput, selected::Selected},
    engine::broker::release::{KafkaRelease, UnknownRelease},
    engine::broker::software::ReleaseSource,
    engine::cluster::hanging::TransactionStatus,
    engine::cluster::replay::groups::GroupProtocol,
    engine::cluster::replay::metadata::registry::Acl,
    engine::finding::step::{NextStep, StepKind},
    engine::finding::{Certainty, Finding, Severity, code::Code, summary::Summary},
    engine::log::survey::batch::Depth,
    engine::run::{Resources, progress::Progress},
    io::inventory::server_config::ServerConfig,
};
#[cfg(feature = "analysis")]
pub use crate::{
    analysis::compare::cost::{CostKind, ElectionCost},
    analysis::compare::outcome::{Comparison, HurtGroup, Replica, Verdict},
    analysis::compare::sample::{Sample, SampleRecord},
    analysis::compare::{Compare, CompareOutput},
    analysis::forecast::outcome::{LogDirForecast, PartitionForecast, Unexamined},
    analysis::forecast::{Forecast, ForecastOutput},
    analysis::salvage::item::{SalvageItem, SalvageKind, StepAction},
    analysis::salvage::{SalvagePlan, Salvaged, settings::Salvage},
    analysis::undelete::{Undelete, UndeletePlan, recovered::RecoveredPartition},
    engine::broker::obstacle::Start,
    engine::broker::outcome::{FileAction, FileChange},
    engine::digest::manifest::{Manifest, ManifestError},
    engine::finding::sides::{Committed, Side},
    io::inventory::image::DiskImage,
};

/// What only the `kfsck` binary of the same version may use. It can change in any release.
#[cfg(feature = "analysis")]
#[doc(hidden)]
pub mod __private {
    pub use crate::analysis::dump_log::finding::DumpLogFinding;
    pub use crate::analysis::dump_log::{DumpLogFile, frame::DumpLogBatch, record::DumpLogRecord};
    pub use crate::base::java_text::java_text;
    pub use crate::engine::broker::missing::topics_with_missing_partitions;
    pub use crate::engine::digest::tells_of_a_partition;
    pub use crate::engine::finding::shared_cause;
    pub use crate::engine::finding::words::{count, quoted, quoted_path, size};
    pub use crate::format::file_name::is_legal_topic;
    pub use crate::format::internal::tool::SkippedRecord;
    pub use crate::io::store::is_url;
}
