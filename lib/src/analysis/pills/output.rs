//! What a search for pills hands to its caller.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::base::Offset;
use crate::engine::finding::{Code, Finding};
use crate::format::RecordPart;
use crate::payload::SchemaKind;

/// One result of [`Pills::run`](crate::Pills::run).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum PillsOutput {
    /// What was assumed of a topic. It comes before the topic's pills.
    Topic(TopicShape),
    /// A run of bad records, damage, or something that was not checked.
    Pill(Box<Pill>),
    /// Where a group stands in one partition. These come last, by group, topic and partition.
    Group(Box<GroupPosition>),
}

/// The shapes that a topic's keys and values were held against. Their wording may change.
#[derive(Clone, Debug)]
pub struct TopicShape {
    pub(super) topic: Option<String>,
    pub(super) path: PathBuf,
    pub(super) key: String,
    pub(super) value: String,
    pub(super) key_format: PayloadFormat,
    pub(super) value_format: PayloadFormat,
    pub(super) sampled: u64,
}

/// What the keys or the values of a topic were taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PayloadFormat {
    /// JSON, with no schema.
    Json,
    /// UTF-8 text.
    Text,
    /// A number or a UUID of this many bytes.
    FixedWidth(usize),
    /// Data under a schema, which is of this kind if that is known.
    Schema(Option<SchemaKind>),
    /// Binary data, several formats, or too few records to say. Nothing was checked.
    Unknown,
}

impl TopicShape {
    /// The topic, unless the files lie in no directory that is named like a partition.
    pub fn topic(&self) -> Option<&str> {
        self.topic.as_deref()
    }

    /// The first of its directories, or the file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The shape of the keys.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The shape of the values.
    pub fn value(&self) -> &str {
        &self.value
    }

    /// The format of the keys, where the topic begins.
    pub fn key_format(&self) -> PayloadFormat {
        self.key_format
    }

    /// The format of the values, where the topic begins.
    pub fn value_format(&self) -> PayloadFormat {
        self.value_format
    }

    /// How many records were sampled.
    pub fn sampled_records(&self) -> u64 {
        self.sampled
    }
}

/// A finding, with the evidence of its first record. It stands for every replica that has it.
#[derive(Clone, Debug)]
pub struct Pill {
    pub(super) finding: Finding,
    pub(super) records: Option<u64>,
    pub(super) part: Option<RecordPart>,
    pub(super) field: Option<String>,
    pub(super) excerpt: Option<(usize, Vec<u8>)>,
    pub(super) size: Option<usize>,
    pub(super) producer_id: Option<i64>,
    pub(super) next_good_offset: Option<Offset>,
    pub(super) effect: Effect,
}

/// What a pill does to a consumer that comes to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    /// It is not known what lies there.
    Unchecked,
    /// Nothing, as things stand.
    Harmless,
    /// It stops some consumers.
    MayStop,
    /// The records from here on are in another format.
    ChangesFormat,
    Stops,
}

impl Pill {
    pub(super) fn bare(finding: Finding) -> Self {
        Pill {
            finding,
            records: None,
            part: None,
            field: None,
            excerpt: None,
            size: None,
            producer_id: None,
            next_good_offset: None,
            effect: Effect::Unchecked,
        }
    }

    /// What is wrong and where. Its related paths are the other replicas.
    pub fn finding(&self) -> &Finding {
        &self.finding
    }

    /// How many records are bad, where they can be counted.
    pub fn records(&self) -> Option<u64> {
        self.records
    }

    /// Whether the key or the value is at fault.
    pub fn part(&self) -> Option<RecordPart> {
        self.part
    }

    /// The path to the field at fault inside that part, such as `items[2].sku`.
    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }

    /// Where in that part an excerpt starts, and its bytes. They are untrusted.
    pub fn excerpt(&self) -> Option<(usize, &[u8])> {
        self.excerpt.as_ref().map(|(start, bytes)| (*start, &bytes[..]))
    }

    /// The size in bytes of what is at fault: the part, else the record, else the batch.
    pub fn size(&self) -> Option<usize> {
        self.size
    }

    /// The id of the idempotent producer that wrote it.
    pub fn producer_id(&self) -> Option<i64> {
        self.producer_id
    }

    /// The first later offset that a consumer can be moved to and read from.
    pub fn next_good_offset(&self) -> Option<Offset> {
        self.next_good_offset
    }
}

/// The committed offset of a group in one partition, and what lies ahead of it.
#[derive(Clone, Debug)]
pub struct GroupPosition {
    pub(super) group: String,
    pub(super) topic: String,
    pub(super) partition: i32,
    pub(super) offset: Offset,
    pub(super) end_offset: Option<Offset>,
    pub(super) is_remote: bool,
    pub(super) leftover: Option<Leftover>,
    pub(super) blocker: Option<Blocker>,
    pub(super) pills_ahead: Option<Vec<Offset>>,
}

impl GroupPosition {
    /// The group's id.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// The topic.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// The partition's number.
    pub fn partition(&self) -> i32 {
        self.partition
    }

    /// The offset that the group reads next.
    pub fn offset(&self) -> Offset {
        self.offset
    }

    /// The end of the log. Without one, the partition was not at hand and nothing was checked.
    pub fn end_offset(&self) -> Option<Offset> {
        self.end_offset
    }

    /// Whether the offset is in the remote storage of a tiered topic. It is then in range, and what
    /// lies at it was not checked.
    pub fn is_remote(&self) -> bool {
        self.is_remote
    }

    /// What its lag consists of, if that is no record for a `read_committed` consumer.
    pub fn leftover(&self) -> Option<Leftover> {
        self.leftover
    }

    /// What the group sits at, or meets within one poll.
    pub fn blocker(&self) -> Option<&Blocker> {
        self.blocker.as_ref()
    }

    /// The first offsets of the errors that lie past the blocker, if the whole partition was read.
    pub fn pills_ahead(&self) -> Option<&[Offset]> {
        self.pills_ahead.as_deref()
    }
}

/// Offsets that count as lag, and that a consumer is given no record for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Leftover {
    /// The markers that commit or abort transactions.
    Markers,
    /// Those, and records that only a `read_uncommitted` consumer gets.
    AbortedRecords,
}

impl Leftover {
    /// The stable name, such as `markers`.
    pub fn name(self) -> &'static str {
        match self {
            Leftover::Markers => "markers",
            Leftover::AbortedRecords => "aborted-records",
        }
    }
}

/// What keeps a group from going on, or may.
#[derive(Clone, Debug)]
pub struct Blocker {
    pub(super) kind: BlockerKind,
    pub(super) code: Option<Code>,
    /// False for what stops only some consumers.
    pub(crate) is_certain: bool,
    pub(super) offsets: RangeInclusive<Offset>,
    pub(super) records_before: u64,
    pub(super) resume_offset: Option<Offset>,
    pub(super) may_skip_readable: bool,
    pub(super) message: String,
    pub(super) advice: String,
}

/// The broad kind of a [`Blocker`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BlockerKind {
    /// Records that are sound on disk.
    Pill,
    /// Bytes that no client gets past.
    Damage,
    /// A transaction with no marker, which holds `read_committed` consumers back.
    OpenTransaction,
    /// Offsets that hold no record.
    CompactionGap,
    /// The committed offset is below the start of the log, or above its end.
    OutOfRange,
    /// The group's coordinator does not have the commit. To move the group there restores it.
    LostCommit,
}

impl BlockerKind {
    /// The stable name, such as `open-transaction`.
    pub fn name(self) -> &'static str {
        match self {
            BlockerKind::Pill => "pill",
            BlockerKind::Damage => "damage",
            BlockerKind::OpenTransaction => "open-transaction",
            BlockerKind::CompactionGap => "compaction-gap",
            BlockerKind::OutOfRange => "out-of-range",
            BlockerKind::LostCommit => "lost-commit",
        }
    }
}

impl Blocker {
    /// The broad kind.
    pub fn kind(&self) -> BlockerKind {
        self.kind
    }

    /// The code of the finding, for a pill or damage.
    pub fn code(&self) -> Option<Code> {
        self.code
    }

    /// The offsets concerned.
    pub fn offsets(&self) -> RangeInclusive<Offset> {
        self.offsets.clone()
    }

    /// The records between the group and the blocker, which a move past it skips as well.
    pub fn records_before(&self) -> u64 {
        self.records_before
    }

    /// Where to move the group, if moving it helps. Ask [`may_skip_readable`](Self::may_skip_readable)
    /// before you act on it.
    pub fn resume_offset(&self) -> Option<Offset> {
        self.resume_offset
    }

    /// Whether the move to the [`resume_offset`](Self::resume_offset) passes a record that the group's
    /// consumer may be able to read, from these copies or from a replica that is not among them.
    pub fn may_skip_readable(&self) -> bool {
        self.may_skip_readable
    }

    /// What it is, in a sentence. The wording may change.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The next step.
    pub fn advice(&self) -> &str {
        &self.advice
    }
}
