//! The lines of a salvage's report.

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use fieldwork::Fieldwork;
use strum::Display;

use crate::base::{Offset, Position};
use crate::engine::finding::NextStep;
use crate::format::PartitionName;

/// What a [`SalvageItem`] tells of. It displays as its name in the JSON report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum SalvageKind {
    /// Batches that are copied as they are.
    Kept,
    /// Batches that are taken from another copy.
    Filled,
    /// Batches that get back a field which their checksum omits.
    Mended,
    /// A batch in which one bit is flipped back.
    BitFixed,
    /// A transaction's marker that is written anew.
    MarkerWritten,
    /// A file that was wrong or missing, and is made anew.
    Rebuilt,
    /// Bytes or a file that stay out of the copy.
    LeftOut,
    /// Offsets that the copy lacks.
    Lost,
    /// A transaction whose marker may be among the lost offsets.
    InDoubt,
    /// Something to know before the copy is used.
    Caution,
    /// A reason why no copy is written.
    Refused,
    /// A step that puts the copy in place.
    Step,
    /// A partition that is fitted to a topic of another cluster, or to another topic.
    Fitted,
}

/// What a [step](SalvageKind::Step) asks for. It displays as its name in the JSON report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum StepAction {
    /// Stop the node, or keep it stopped.
    Stop,
    /// Run the step's command. It deletes nothing.
    Run,
    /// Start the node.
    Start,
    /// A person has to act, and no start is known to be safe until then.
    Decide,
}

/// One thing that a salvage does, or has to say. The wording of its message may change.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct SalvageItem {
    /// What it tells of.
    #[field(copy)]
    kind: SalvageKind,
    /// The file or directory concerned. For batches, the file that they come from.
    path: PathBuf,
    /// What is done or has to be said, in a sentence.
    message: String,
    /// The partition directory or the log dir whose repair it is part of.
    directory: PathBuf,
    #[field(skip)]
    partition: Option<(String, i32)>,
    #[field(skip)]
    bytes: Option<Range<Position>>,
    #[field(skip)]
    offsets: Option<(RangeInclusive<Offset>, bool)>,
    /// Where the quarantine keeps what is left out or replaced, relative to the quarantine.
    pub(super) quarantined_as: Option<PathBuf>,
    /// The producer whose transaction is concerned.
    pub(super) producer_id: Option<i64>,
    /// For a fixed bit: the chance that other damage looks like one flipped bit, as one in this many.
    #[field(get = wrong_once_in)]
    pub(super) odds: Option<u64>,
    /// For a step: what kind of action it is.
    #[field(copy)]
    pub(super) action: Option<StepAction>,
    /// The POSIX shell line of a step to [run](StepAction::Run), or the one that lifts a refusal.
    pub(super) command: Option<String>,
    /// For a refusal: the step to take in place of the salvage, if one is known to be safe.
    pub(super) next_step: Option<NextStep>,
}

impl SalvageItem {
    /// The topic concerned.
    pub fn topic(&self) -> Option<&str> {
        self.partition.as_ref().map(|(topic, _)| topic.as_str())
    }

    /// The number of the partition concerned.
    pub fn partition(&self) -> Option<i32> {
        self.partition.as_ref().map(|&(_, number)| number)
    }

    /// The bytes concerned in [`path`](Self::path), unless it is the whole file.
    pub fn bytes(&self) -> Option<Range<Position>> {
        self.bytes.clone()
    }

    /// The offsets concerned.
    pub fn offsets(&self) -> Option<RangeInclusive<Offset>> {
        self.offsets.as_ref().map(|(offsets, _)| offsets.clone())
    }

    /// Whether [`offsets`](Self::offsets) are exact. They are not where the files give only bounds.
    pub fn offsets_are_exact(&self) -> bool {
        self.offsets.as_ref().is_some_and(|&(_, is_exact)| is_exact)
    }
}

impl SalvageItem {
    pub(super) fn new(kind: SalvageKind, path: &Path, message: impl Into<String>) -> Self {
        SalvageItem {
            kind,
            path: path.to_owned(),
            message: message.into(),
            directory: PathBuf::new(),
            partition: None,
            bytes: None,
            offsets: None,
            quarantined_as: None,
            producer_id: None,
            odds: None,
            action: None,
            command: None,
            next_step: None,
        }
    }

    pub(super) fn with_bytes(self, bytes: Range<Position>) -> Self {
        SalvageItem { bytes: Some(bytes), ..self }
    }

    pub(super) fn with_offsets(self, offsets: RangeInclusive<Offset>, is_exact: bool) -> Self {
        SalvageItem { offsets: Some((offsets, is_exact)), ..self }
    }

    pub(super) fn place(&mut self, directory: &Path, name: Option<&PartitionName>) {
        directory.clone_into(&mut self.directory);
        self.partition = name.map(|name| (name.topic.clone(), name.number));
    }
}
