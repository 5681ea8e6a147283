use crate::base::{Offset, Timestamp};

/// What a [`DumpLogFile`](crate::__private::DumpLogFile) has to say beside its contents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DumpLogFinding {
    /// An `.index` entry points at a batch that ends at another offset.
    OffsetMismatch {
        /// The entry's offset.
        indexed: Offset,
        /// The batch's last offset.
        found: Offset,
    },
    /// A `.timeindex` entry names a batch with another largest time.
    TimeMismatch {
        /// The entry's time.
        indexed: Timestamp,
        /// The largest time of the batch's records.
        found: Timestamp,
    },
    /// A `.timeindex` entry does not rise above the one before.
    TimeOutOfOrder {
        /// The entry's time.
        indexed: Timestamp,
        /// The time of the entry before.
        previous: Timestamp,
    },
    /// No batch ends at the offset of a `.timeindex` entry.
    OffsetNotFound {
        /// The entry's offset.
        indexed: Offset,
        /// The last offset of the first batch that reaches it.
        found: Option<Offset>,
    },
    /// Two neighbouring records do not have neighbouring offsets, and compaction is not why.
    NonConsecutive {
        /// The first record's offset.
        before: Offset,
        /// The second record's offset.
        after: Offset,
    },
    /// The log ends in this many bytes, which are too few for the length they start with.
    InvalidTail(u64),
    /// A producer snapshot fails its checksum.
    SnapshotChecksum {
        /// The checksum in the file.
        stored: u32,
        /// The checksum of its bytes.
        computed: u32,
    },
    /// Why a producer snapshot does not have the layout of one, in the tool's words where it has its own.
    SnapshotLayout(String),
    /// One line on something that the tool passes over in silence, or takes for damage when it is none.
    Remark(String),
    /// One line on damage or an unreadable file, at which the tool gives up with exit status 1.
    Failure(String),
}
