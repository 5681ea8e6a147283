//! Offsets that a start would delete, and the words for it.

use std::path::{Path, PathBuf};

use crate::base::{Offset, Offsets, Position, hull, merged};
use crate::engine::finding::{Code, Finding, Impact, words};
use crate::engine::log::Limit;

/// What one step of a start takes from a log. It can be nothing, as when a torn write is cut off.
pub(crate) struct Removal {
    pub(crate) reason: Reason,
    /// The file that brings it about, and the place in it.
    pub(crate) path: PathBuf,
    pub(crate) position: Option<Position>,
    /// The offsets of the deleted batches, intact or damaged. Neighbours make one range, even across a gap.
    pub(crate) offsets: Vec<Offsets>,
    pub(crate) intact_records: u64,
    /// How many segments go as a whole.
    pub(crate) segments: u64,
    /// `Harmless` where the deletion is intended, as below the log start.
    pub(crate) impact: Impact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// Recovery after a crash meets a bad batch.
    Recovery,
    /// It meets offsets that go back, and empties the segment.
    RecoveryRefused,
    /// The rebuilding of one segment's indexes meets a bad batch.
    Rebuild,
    Swap,
    EndBelowStart(Offset),
    BelowStart(Offset),
    Expiry,
    BehindSnapshot,
}

impl Removal {
    pub(super) fn new(reason: Reason, path: &Path) -> Self {
        let is_meant = matches!(reason, Reason::BelowStart(_) | Reason::BehindSnapshot);
        Removal {
            reason,
            path: path.to_owned(),
            position: None,
            offsets: Vec::new(),
            intact_records: 0,
            segments: 0,
            impact: if is_meant { Impact::Harmless } else { Impact::Proven },
        }
    }

    pub(super) fn at(self, position: Position) -> Self {
        Removal { position: Some(position), ..self }
    }

    /// Adds the batches that follow those so far.
    pub(super) fn add(&mut self, offsets: Option<Offsets>, intact_records: u64) {
        self.intact_records += intact_records;
        match (self.offsets.last_mut(), offsets) {
            (Some(last), Some(next)) if last.end() < next.start() => {
                *last = *last.start()..=*next.end()
            }
            (_, next) => self.offsets.extend(next),
        }
    }

    pub(super) fn add_apart(&mut self, offsets: Offsets) {
        self.offsets.push(offsets);
        self.offsets = merged(std::mem::take(&mut self.offsets));
    }

    /// "offsets 7-9, with 2 intact records", unless nothing goes.
    pub(crate) fn loss(&self) -> Option<String> {
        let (hull, records) =
            (hull(self.offsets.clone())?, words::count(self.intact_records, "intact record"));
        let part = if self.offsets.len() > 1 { "parts of " } else { "" };
        Some(format!("{part}{}, with {records}", words::offsets(&hull)))
    }

    pub(crate) fn finding(&self) -> Option<Finding> {
        let message = format!("a start would delete {}", self.loss()?);
        let mut finding = Finding::new(Code::START_REMOVES_OFFSETS, &self.path, message)
            .at_most(self.impact)
            .with_offsets(hull(self.offsets.clone())?, self.offsets.len() == 1)
            .with_detail(self.detail());
        if let Some(position) = self.position {
            finding = finding.with_bytes(position..position);
        }
        Some(self.with_remedy(finding))
    }

    fn detail(&self) -> String {
        let later = match self.segments {
            0 => String::new(),
            segments => format!(", and deletes {}", words::count(segments, "later segment")),
        };
        match self.reason {
            Reason::Recovery => format!("recovery cuts the segment at this bad batch{later}"),
            Reason::RecoveryRefused => {
                format!("offsets go back here, so recovery empties the whole segment{later}")
            }
            Reason::Rebuild => "rebuilding its indexes cuts the segment at this bad batch".into(),
            Reason::Swap => "the .swap files take the place of segments that hold more".into(),
            Reason::EndBelowStart(start) => {
                format!(
                    "the log ends below its checkpointed start of {start}, so every segment goes"
                )
            }
            Reason::BelowStart(start) => {
                format!("these segments lie below the log start of {start}")
            }
            Reason::Expiry => "its last entry makes the segment look expired, and it is not".into(),
            Reason::BehindSnapshot => "the log ends before this snapshot, which replaces it".into(),
        }
    }

    fn with_remedy(&self, finding: Finding) -> Finding {
        match self.reason {
            _ if self.impact == Impact::Harmless => {
                finding.with_advice("Nothing needs to be done if that is meant.")
            }
            Reason::Swap => finding.with_remedy_of(Code::SWAP_LOSES_DATA),
            Reason::EndBelowStart(_) => finding.with_remedy_of(Code::LOG_START_WRONG),
            Reason::Expiry => finding.with_remedy_of(Code::TIMEINDEX_MISMATCH),
            _ => finding,
        }
    }
}

/// The oldest segments of a log, as one of its limits takes them.
pub(crate) struct Expiry {
    pub(crate) is_by_size: bool,
    pub(crate) limit: Limit,
    pub(crate) offsets: Option<Offsets>,
    pub(crate) records: u64,
}
