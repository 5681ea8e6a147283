//! Rules about one partition's log that every command shares. They are functions of plain values,
//! and open no file.

pub(crate) mod remote;
pub(crate) mod start;
pub(crate) mod survey;

pub(crate) use self::remote::{RemoteLog, RemoteSegment};
pub(crate) use self::start::LogStart;
pub(crate) use self::survey::batch::{BatchFlags, BatchRole, FlawKind};
pub(crate) use self::survey::index_audit::{IndexFacts, IndexMismatch, IndexMismatchKind};
pub(crate) use self::survey::partition::{PartitionFacts, parse_quorum_state};
pub(crate) use self::survey::producers::SnapshotFacts;
pub(crate) use self::survey::recovery::{IndexSettings, Stop};
pub(crate) use self::survey::root::{Checkpointed, RootFacts, Shutdown};
pub(crate) use self::survey::segment::{Extent, SegmentFacts, SegmentFlaw, SegmentRole};
pub(crate) use self::survey::single_segment::survey_alone;
pub(crate) use self::survey::site::Site;
pub(crate) use self::survey::stretches::Stretch;
pub(crate) use self::survey::transactions::{Objection, OpenTransaction, read_index};
pub(crate) use self::survey::{Depth, Parsed, Surveyed, Unusable, survey_for_start};
