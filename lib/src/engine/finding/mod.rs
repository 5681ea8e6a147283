//! What the analyses report: findings, their catalogue, and the summary of a run.

pub(crate) mod catalog;
pub(crate) mod code;
pub(crate) mod faults;
pub(crate) mod sides;
pub(crate) mod step;
pub(crate) mod summary;
pub(crate) mod words;

pub(crate) use self::code::Code;
pub(crate) use self::faults::Loss;
pub(crate) use self::sides::{Committed, Side};
pub(crate) use self::step::{BOOTSTRAP, Move, NextStep, Remedy, Step, Wanted, reset_command};
pub(crate) use self::summary::Summary;
pub(crate) use self::words::{quoted, quoted_path};

use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use crate::base::{Offset, Offsets, Position, Timestamp};
use crate::format::PartitionName;
use crate::io::{DamageCause, Partition};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Something looks odd and is fine.
    Note,
    /// A broker mends it with no committed record lost, it will hurt later, or the files suggest a
    /// loss without proving it.
    Warning,
    /// Data is lost, unreadable or served wrongly, or a broker would refuse the directory or
    /// destroy intact data.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        })
    }
}

/// How sure the files make a fault in a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Certainty {
    /// It is what a crash leaves at the end of a log, and no fault of the disk.
    CrashResidue,
    /// The files suggest it, and something harmless could look the same.
    Likely,
    /// Nothing harmless looks like it.
    Proven,
}

/// One fault or oddity, with its consequences folded in.
///
/// The code and the typed evidence are stable. The wording of the texts is not.
#[derive(Clone, Debug)]
pub struct Finding {
    code: Code,
    severity: Severity,
    path: PathBuf,
    partition: Option<(String, i32)>,
    message: String,
    detail: Option<String>,
    remarks: Vec<String>,
    advice: Option<String>,
    /// What the advisor has yet to choose a step for.
    pub(crate) remedy: Option<Remedy>,
    next_step: Option<Box<NextStep>>,
    bytes: Option<Range<Position>>,
    file_size: Option<u64>,
    offsets: Option<(Offsets, bool)>,
    times: Option<RangeInclusive<Timestamp>>,
    cause: Option<DamageCause>,
    records_after: Option<u64>,
    held_bytes: Option<u64>,
    related: Vec<PathBuf>,
    pub(crate) section: u64,
    pub(crate) hides_records: bool,
    pub(crate) certainty: Option<Certainty>,
    committed: Option<sides::Committed>,
    sides: Vec<sides::Side>,
}

impl Finding {
    /// What kind of finding this is.
    pub fn code(&self) -> Code {
        self.code
    }

    /// How much it matters here. The same code can be an error after a clean stop and a warning
    /// after a crash.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// How sure it is, if it is about the batches or the offsets of a log. Every analysis gives the
    /// same fault the same answer.
    pub fn certainty(&self) -> Option<Certainty> {
        self.certainty
    }

    /// The file or directory at fault.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The topic concerned.
    pub fn topic(&self) -> Option<&str> {
        self.partition.as_ref().map(|(topic, _)| topic.as_str())
    }

    /// The number of the partition concerned.
    pub fn partition(&self) -> Option<i32> {
        self.partition.as_ref().map(|&(_, number)| number)
    }

    /// What is wrong, in a sentence.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What was seen in the file.
    pub fn detail(&self) -> Option<&str> {
        self.detail.as_deref()
    }

    /// Consequences and further evidence.
    pub fn remarks(&self) -> &[String] {
        &self.remarks
    }

    /// The next step.
    pub fn advice(&self) -> &str {
        self.advice.as_deref().unwrap_or(self.code.next_step())
    }

    /// The bytes concerned.
    pub fn bytes(&self) -> Option<Range<Position>> {
        self.bytes.clone()
    }

    /// The size of the segment that [`bytes`](Self::bytes) lie in.
    pub fn file_size(&self) -> Option<u64> {
        self.file_size
    }

    /// The offsets concerned. On damage, those that a consumer cannot read from this copy.
    pub fn offsets(&self) -> Option<RangeInclusive<Offset>> {
        self.offsets.as_ref().map(|(offsets, _)| offsets.clone())
    }

    /// Whether [`offsets`](Self::offsets) are exact. They are not where the files give only bounds.
    pub fn offsets_are_exact(&self) -> bool {
        self.offsets.as_ref().is_some_and(|&(_, exact)| exact)
    }

    /// The timestamps of the intact records on either side of the damage.
    pub fn time_span(&self) -> Option<RangeInclusive<Timestamp>> {
        self.times.clone()
    }

    /// How the bytes of a segment were damaged.
    pub fn cause(&self) -> Option<&DamageCause> {
        self.cause.as_ref()
    }

    /// How many intact records follow the damage in its segment.
    pub fn intact_records_after(&self) -> Option<u64> {
        self.records_after
    }

    /// How many bytes retention or the cleaner cannot touch because of it.
    pub fn held_bytes(&self) -> Option<u64> {
        self.held_bytes
    }

    /// Whether committed records may be missing from what was read, so that "no match" would be no
    /// answer. Crash residue hides none, and neither do batches that only have wrong offsets.
    pub fn may_hide_records(&self) -> bool {
        self.hides_records
    }

    /// Other files that show the fault or suffer from it.
    pub fn related_paths(&self) -> &[PathBuf] {
        &self.related
    }

    /// The part of a [`Check`](crate::Check) that found it. The number rises along a run and is the
    /// same in every [`Shard`](crate::Shard), so a stable sort by it restores the order of one run.
    pub fn section(&self) -> u64 {
        self.section
    }
}

impl Finding {
    pub(crate) fn new(code: Code, path: &Path, message: impl Into<String>) -> Self {
        Finding {
            code,
            severity: code.severity(),
            path: path.to_owned(),
            partition: None,
            message: message.into(),
            detail: None,
            remarks: Vec::new(),
            advice: None,
            remedy: code.remedy(),
            next_step: None,
            bytes: None,
            file_size: None,
            offsets: None,
            times: None,
            cause: None,
            records_after: None,
            held_bytes: None,
            related: Vec::new(),
            section: 0,
            hides_records: code.means_unchecked(),
            certainty: None,
            committed: None,
            sides: Vec::new(),
        }
    }

    pub(crate) fn in_partition(self, partition: &Partition) -> Self {
        self.in_named(partition.name.as_ref())
    }

    pub(crate) fn in_named(self, name: Option<&PartitionName>) -> Self {
        let partition = name.map(|name| (name.topic.clone(), name.number));
        Finding { partition, ..self }
    }

    /// The same finding once the directory `from` is called `to`.
    pub(crate) fn moved(mut self, from: &Path, to: &Path) -> Self {
        for path in self.related.iter_mut().chain([&mut self.path]) {
            if let Ok(inside) = path.strip_prefix(from) {
                *path = to.components().chain(inside.components()).collect();
            }
        }
        self
    }

    /// The step that the advisor has chosen.
    pub(crate) fn step(&self) -> Option<&Step> {
        Some(&self.next_step.as_ref()?.step)
    }

    pub(crate) fn name(&self) -> Option<PartitionName> {
        self.partition.as_ref().map(|(topic, number)| PartitionName::live(topic, *number))
    }

    /// Lowers the severity to `cap`, if it is higher.
    pub(crate) fn at_most(self, cap: Severity) -> Self {
        Finding { severity: self.severity.min(cap), ..self }
    }

    pub(crate) fn raise_to(&mut self, severity: Severity) {
        self.severity = self.severity.max(severity);
    }

    pub(crate) fn with_detail(self, detail: impl Into<String>) -> Self {
        Finding { detail: Some(detail.into()), ..self }
    }

    pub(crate) fn with_remark(mut self, remark: impl Into<String>) -> Self {
        self.add_remark(remark);
        self
    }

    pub(crate) fn add_remark(&mut self, remark: impl Into<String>) {
        self.remarks.push(remark.into());
    }

    pub(crate) fn hold_back(&mut self, bytes: u64, remark: String) {
        self.held_bytes = Some(bytes);
        self.add_remark(remark);
    }

    /// Advice that holds in any cluster, and so needs no step chosen.
    pub(crate) fn with_advice(self, advice: impl Into<String>) -> Self {
        Finding { advice: Some(advice.into()), remedy: None, next_step: None, ..self }
    }

    /// `advice` stands wherever the cluster is not known well enough to choose a step.
    pub(crate) fn with_remedy(self, remedy: Remedy, advice: impl Into<String>) -> Self {
        Finding { remedy: Some(remedy), ..self.with_advice(advice) }
    }

    /// The advice and the remedy of another kind of finding.
    pub(crate) fn with_remedy_of(self, code: Code) -> Self {
        Finding { remedy: code.remedy(), ..self.with_advice(code.next_step()) }
    }

    pub(crate) fn with_bytes(self, bytes: Range<Position>) -> Self {
        Finding { bytes: Some(bytes), ..self }
    }

    pub(crate) fn with_segment_bytes(self, bytes: Range<Position>, file_size: u64) -> Self {
        Finding { file_size: Some(file_size), ..self.with_bytes(bytes) }
    }

    pub(crate) fn with_offsets(self, offsets: Offsets, exact: bool) -> Self {
        Finding { offsets: Some((offsets, exact)), ..self }
    }

    /// Timestamps need not rise along a log, so either may be the earlier.
    pub(crate) fn with_times(self, one: Option<Timestamp>, other: Option<Timestamp>) -> Self {
        Finding { times: one.zip(other).map(|(a, b)| a.min(b)..=a.max(b)), ..self }
    }

    pub(crate) fn with_records_after(self, records: u64) -> Self {
        Finding { records_after: Some(records), ..self }
    }

    pub(crate) fn with_related<'a>(mut self, paths: impl IntoIterator<Item = &'a Path>) -> Self {
        paths.into_iter().for_each(|path| self.relate(path));
        self
    }

    pub(crate) fn relate(&mut self, path: &Path) {
        // Repeats come close together, and a list can have thousands of paths.
        let mut recent = self.related.iter().rev().take(8);
        if path != self.path && !recent.any(|related| related == path) {
            self.related.push(path.to_owned());
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]: {}: {}", self.severity, self.code, self.path.display(), self.message)
    }
}
