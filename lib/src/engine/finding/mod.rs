//! What the analyses report: findings, their catalogue, and the summary of a run.
//!
//! A finding is a typed [`Problem`] with words for it. The library acts on the problem alone, and
//! `lib/clippy.toml` keeps it from reading a code or a severity.

pub(crate) mod catalog;
pub(crate) mod code;
mod build;
mod problem;
pub(crate) mod faults;
pub(crate) mod sides;
pub(crate) mod step;
pub(crate) mod summary;
pub(crate) mod words;

pub(crate) use self::code::Code;
pub(crate) use self::faults::Loss;
pub(crate) use self::problem::{Concern, Impact, Problem, Residue};
pub(crate) use self::sides::{Committed, Side};
pub(crate) use self::step::{BOOTSTRAP, Move, NextStep, Remedy, Step, Wanted, reset_command};
pub(crate) use self::summary::Summary;
pub(crate) use self::words::{quoted, quoted_path};

use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use fieldwork::Fieldwork;
use strum::Display;

use crate::base::{Offset, Position, Timestamp};
use crate::io::DamageCause;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[strum(serialize_all = "kebab-case")]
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

impl Severity {
    fn of(impact: Impact) -> Self {
        match impact {
            Impact::Harmless => Severity::Note,
            Impact::Proven => Severity::Error,
            _ => Severity::Warning,
        }
    }
}

/// How certain a fault in a log is, going by the files.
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
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct Finding {
    #[field(skip)]
    pub(crate) problem: Problem,
    /// What kind of finding this is.
    #[field(copy)]
    code: Code,
    /// How sure it is, if it is about the batches or the offsets of a log. Every analysis gives the
    /// same fault the same answer.
    #[field(copy)]
    pub(crate) certainty: Option<Certainty>,
    /// What is wrong, in a sentence.
    message: String,
    /// What was seen in the file.
    detail: Option<String>,
    /// Consequences and further evidence.
    remarks: Vec<String>,
    /// The size of the segment that [`bytes`](Self::bytes) lie in.
    file_size: Option<u64>,
    /// How many intact records follow the damage in its segment.
    intact_records_after: Option<u64>,
    /// The part of a [`Check`](crate::Check) that found it. The number rises along a run and is the
    /// same in every [`Shard`](crate::Shard), so a stable sort by it restores the order of one run.
    pub(crate) section: u64,
    /// The step that [`advice`](Self::advice) describes, if it was chosen for the cluster at hand.
    next_step: Option<NextStep>,
    #[field(skip)]
    advice: Option<String>,
    #[field(skip)]
    times: Option<RangeInclusive<Timestamp>>,
    /// What it has in common with many others, such as a key that is missing for a whole bucket.
    #[field(skip)]
    shared_cause: Option<String>,
}

impl Finding {
    /// How much it matters here. The same code can be an error after a clean stop and a warning
    /// after a crash.
    pub fn severity(&self) -> Severity {
        Severity::of(self.problem.impact)
    }

    /// The file or directory at fault.
    pub fn path(&self) -> &Path {
        &self.problem.path
    }

    /// The topic concerned.
    pub fn topic(&self) -> Option<&str> {
        Some(&self.problem.partition.as_ref()?.topic)
    }

    /// The number of the partition concerned.
    pub fn partition(&self) -> Option<i32> {
        Some(self.problem.partition.as_ref()?.number)
    }

    /// The next step.
    pub fn advice(&self) -> &str {
        self.advice.as_deref().unwrap_or(self.code.next_step())
    }

    /// The bytes concerned.
    pub fn bytes(&self) -> Option<Range<Position>> {
        self.problem.bytes.clone()
    }

    /// The offsets concerned. On damage, those that a consumer cannot read from this copy.
    pub fn offsets(&self) -> Option<RangeInclusive<Offset>> {
        self.problem.offsets.clone()
    }

    /// Whether [`offsets`](Self::offsets) are exact. They are not where the files give only bounds.
    pub fn offsets_are_exact(&self) -> bool {
        self.problem.offsets_are_exact
    }

    /// How many bytes retention or the cleaner cannot touch because of it.
    pub fn held_bytes(&self) -> Option<u64> {
        self.problem.held_bytes
    }

    /// The timestamps of the intact records on either side of the damage.
    pub fn time_span(&self) -> Option<RangeInclusive<Timestamp>> {
        self.times.clone()
    }

    /// How the bytes of a segment were damaged.
    pub fn cause(&self) -> Option<&DamageCause> {
        self.problem.cause.as_ref()
    }

    /// Whether committed records may be missing from what was read, so that a search that finds nothing
    /// proves nothing. Crash residue hides no records, and neither do batches that only have wrong offsets.
    pub fn may_hide_records(&self) -> bool {
        self.problem.hides_records
    }

    /// Other files that show the fault or suffer from it.
    pub fn related_paths(&self) -> &[PathBuf] {
        &self.problem.related
    }

    /// On a difference between copies, whether its offsets were committed.
    pub fn committed(&self) -> Option<Committed> {
        self.problem.committed
    }

    /// On a difference between copies, the copies. The one at fault, if that is known, is first.
    pub fn sides(&self) -> &[Side] {
        &self.problem.sides
    }
}

/// A text that is the same in all findings with one cause, so that a report can tell of it once.
pub fn shared_cause(finding: &Finding) -> Option<&str> {
    finding.shared_cause.as_deref()
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (severity, path) = (Severity::of(self.problem.impact), self.path().display());
        write!(f, "{severity}[{}]: {path}: {}", self.code, self.message)
    }
}
