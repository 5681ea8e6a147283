//! What a search for pills hands to its caller.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use fieldwork::Fieldwork;

use crate::base::{Offset, Offsets};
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
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct TopicShape {
    /// The topic, unless the files lie in no directory that is named like a partition.
    pub(super) topic: Option<String>,
    /// The first of its directories, or the file.
    pub(super) path: PathBuf,
    /// The shape of the keys.
    pub(super) key: String,
    /// The shape of the values.
    pub(super) value: String,
    /// The format of the keys, where the topic begins.
    #[field(copy)]
    pub(super) key_format: PayloadFormat,
    /// The format of the values, where the topic begins.
    #[field(copy)]
    pub(super) value_format: PayloadFormat,
    /// How many records were sampled.
    #[field(get = sampled_records)]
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

/// A finding, with the evidence of its first record. It stands for every replica that has it.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct Pill {
    /// What is wrong and where. Its related paths are the other replicas.
    pub(super) finding: Finding,
    /// How many records are bad, where they can be counted.
    pub(super) records: Option<u64>,
    /// Whether the key or the value is at fault.
    #[field(copy)]
    pub(super) part: Option<RecordPart>,
    /// The path to the field at fault inside that part, such as `items[2].sku`.
    pub(super) field: Option<String>,
    #[field(skip)]
    pub(super) excerpt: Option<(usize, Vec<u8>)>,
    /// The size in bytes of what is at fault: the part, else the record, else the batch.
    pub(super) size: Option<usize>,
    /// The id of the idempotent producer that wrote it.
    pub(super) producer_id: Option<i64>,
    /// The first later offset that a consumer can be moved to and read from.
    #[field(copy)]
    pub(super) next_good_offset: Option<Offset>,
    #[field(skip)]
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

    /// Where in that part an excerpt starts, and its bytes. They are untrusted.
    pub fn excerpt(&self) -> Option<(usize, &[u8])> {
        self.excerpt.as_ref().map(|(start, bytes)| (*start, &bytes[..]))
    }
}

/// The committed offset of a group in one partition, and what lies ahead of it.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct GroupPosition {
    /// The group's id.
    pub(super) group: String,
    /// The topic.
    pub(super) topic: String,
    /// The partition's number.
    pub(super) partition: i32,
    /// The offset that the group reads next.
    #[field(copy)]
    pub(super) offset: Offset,
    /// The end of the log. Without one, the partition was not at hand and nothing was checked.
    #[field(copy)]
    pub(super) end_offset: Option<Offset>,
    /// Whether the offset is in the remote storage of a tiered topic. It is then in range, and what
    /// lies at it was not checked.
    pub(super) is_remote: bool,
    /// What its lag consists of, if that is no record for a `read_committed` consumer.
    #[field(copy)]
    pub(super) leftover: Option<Leftover>,
    /// What the group sits at, or meets within one poll.
    pub(super) blocker: Option<Blocker>,
    /// The first offsets of the errors that lie past the blocker, if the whole partition was read.
    pub(super) pills_ahead: Option<Vec<Offset>>,
}

/// Offsets that count as lag, and that a consumer is given no record for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Leftover {
    /// The markers that commit or abort transactions.
    Markers,
    /// Markers, and aborted records, which only a `read_uncommitted` consumer gets.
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
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct Blocker {
    /// The broad kind.
    #[field(copy)]
    pub(super) kind: BlockerKind,
    /// The code of the finding, for a pill or damage.
    #[field(copy)]
    pub(super) code: Option<Code>,
    /// False for what stops only some consumers.
    #[field(skip)]
    pub(crate) is_certain: bool,
    #[field(skip)]
    pub(super) offsets: RangeInclusive<Offset>,
    /// The records between the group and the blocker, which a move past it skips as well.
    pub(super) records_before: u64,
    /// Where to move the group, if moving it helps. Ask [`may_skip_readable`](Self::may_skip_readable)
    /// before you act on it.
    #[field(copy)]
    pub(super) resume_offset: Option<Offset>,
    /// Whether the move to the [`resume_offset`](Self::resume_offset) passes a record that the group's
    /// consumer may be able to read, from these copies or from a replica that is not among them.
    pub(super) may_skip_readable: bool,
    /// What it is, in a sentence. The wording may change.
    pub(super) message: String,
    /// The next step.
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
    /// One that is certain, lies right ahead, and that no move gets past.
    pub(super) fn new(kind: BlockerKind, offsets: Offsets, message: String, advice: &str) -> Self {
        Blocker {
            kind,
            code: None,
            is_certain: true,
            offsets,
            records_before: 0,
            resume_offset: None,
            may_skip_readable: false,
            message,
            advice: advice.to_owned(),
        }
    }

    /// The offsets concerned.
    pub fn offsets(&self) -> RangeInclusive<Offset> {
        self.offsets.clone()
    }
}
