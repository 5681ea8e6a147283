use crate::base::{Offset, Timestamp};

/// What a [`DumpLogFile`](crate::__private::DumpLogFile) has to say beside its contents.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DumpLogFinding {
    /// An `.index` entry points at a batch that ends at another offset.
    #[non_exhaustive]
    OffsetMismatch {
        /// The entry's offset.
        indexed: Offset,
        /// The batch's last offset.
        found: Offset,
    },
    /// A `.timeindex` entry names a batch with another largest time.
    #[non_exhaustive]
    TimeMismatch {
        /// The entry's time.
        indexed: Timestamp,
        /// The largest time of the batch's records.
        found: Timestamp,
    },
    /// A `.timeindex` entry does not rise above the one before.
    #[non_exhaustive]
    TimeOutOfOrder {
        /// The entry's time.
        indexed: Timestamp,
        /// The time of the entry before.
        previous: Timestamp,
    },
    /// No batch ends at the offset of a `.timeindex` entry.
    #[non_exhaustive]
    OffsetNotFound {
        /// The entry's offset.
        indexed: Offset,
        /// The last offset of the first batch that reaches it.
        found: Option<Offset>,
    },
    /// Two neighbouring records do not have neighbouring offsets, and compaction is not why.
    #[non_exhaustive]
    NonConsecutive {
        /// The first record's offset.
        before: Offset,
        /// The second record's offset.
        after: Offset,
    },
    /// The log ends in bytes that are too few for the length they start with.
    #[non_exhaustive]
    InvalidTail {
        /// How many there are.
        bytes: u64,
    },
    /// A producer snapshot fails its checksum.
    #[non_exhaustive]
    SnapshotChecksum {
        /// The checksum in the file.
        stored: u32,
        /// The checksum of its bytes.
        computed: u32,
    },
    /// A producer snapshot does not have the layout of one.
    #[non_exhaustive]
    SnapshotLayout {
        /// Why not, in the tool's words where it has its own.
        reason: String,
    },
    /// Something that the tool passes over in silence, or takes for damage when it is none.
    #[non_exhaustive]
    Remark {
        /// One line of text. Its wording may change.
        message: String,
    },
    /// Damage or an unreadable file, at which the tool gives up with exit status 1.
    #[non_exhaustive]
    Failure {
        /// One line of text. Its wording may change.
        message: String,
    },
}
