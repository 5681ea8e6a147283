//! Findings as a manifest stores them: by the names of their code and severity.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::inside;
use crate::base::Offset;
use crate::engine::digest::DigestFault;
use crate::engine::finding::{Code, Finding, Impact, words};
use crate::format::PartitionName;

/// An error in a log dir, or a warning that calls for a repair.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ListedAlarm {
    #[serde(flatten)]
    names: Names,
    /// Relative to the log dir, with `/` between parts.
    path: String,
    first: Option<Offset>,
    last: Option<Offset>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub(super) struct FlawLine {
    #[serde(flatten)]
    names: Names,
    file: String,
    first: Offset,
    /// A fault at the end of a log has none.
    last: Option<Offset>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Names {
    code: String,
    severity: String,
}

impl Names {
    #[expect(clippy::disallowed_methods, reason = "a manifest stores a problem by these names")]
    fn of(finding: &Finding) -> Self {
        Names { code: finding.code().name().to_owned(), severity: finding.severity().to_string() }
    }

    /// The catalogue gives the problem its concern and its remedy back.
    fn finding(&self, path: &Path, preamble: &str) -> Finding {
        // A code from a later release still says that something was not vouched for.
        let code = Code::from_name(&self.code).unwrap_or(Code::UNSUPPORTED_FORMAT);
        let cap = if self.severity == "error" { Impact::Proven } else { Impact::Likely };
        Finding::new(code, path, format!("{preamble} {}", code.title())).at_most(cap)
    }
}

impl ListedAlarm {
    /// `None` if the finding is not about `log_dir`.
    pub(crate) fn of(finding: &Finding, log_dir: &Path) -> Option<Self> {
        let parts = finding.path().strip_prefix(log_dir).ok()?.iter();
        let path = Vec::from_iter(parts.map(|part| part.to_string_lossy())).join("/");
        let (first, last) = finding.offsets().map(|offsets| offsets.into_inner()).unzip();
        Some(ListedAlarm { names: Names::of(finding), path, first, last })
    }

    pub(crate) fn partition(&self) -> Option<PartitionName> {
        PartitionName::parse(self.path.split('/').next()?)
    }

    pub(crate) fn finding(&self, log_dir: &Path) -> Finding {
        let finding = self.names.finding(&inside(log_dir, &self.path), "by its manifest,");
        let finding = finding.in_named(self.partition().as_ref());
        match (self.first, self.last) {
            (Some(first @ 0..), Some(last @ 0..)) if last < Offset::MAX => {
                finding.with_offsets(first..=last, false)
            }
            _ => finding,
        }
    }
}

impl FlawLine {
    pub(super) fn of(DigestFault { finding, hidden, .. }: &DigestFault) -> Self {
        FlawLine {
            names: Names::of(finding),
            file: words::file_name(finding.path()),
            first: *hidden.start(),
            last: Some(*hidden.end()).filter(|&last| last < Offset::MAX),
        }
    }

    /// `None` if its offsets make no sense.
    pub(super) fn fault(&self, partition: &Path) -> Option<DigestFault> {
        let FlawLine { first: first @ 0.., last, .. } = *self else { return None };
        let hidden = first..=last.unwrap_or(Offset::MAX);
        let is_bounded = last.is_some() && !hidden.is_empty();
        let place = words::offsets(&if is_bounded { hidden.clone() } else { first..=first });
        let preamble = format!("when the manifest was made, at {place}:");
        // A fault of whole segments names the directory.
        let is_a_file = words::file_name(partition) != self.file;
        let path = if is_a_file { inside(partition, &self.file) } else { partition.to_owned() };
        let mut finding = self.names.finding(&path, &preamble);
        if is_bounded {
            finding = finding.with_offsets(hidden.clone(), false);
        }
        let problem = &finding.problem;
        let impact = if problem.is_unchecked() { Impact::Unchecked } else { problem.impact };
        let is_misnumbering = self.names.code == Code::BATCH_OFFSET_WRONG.name();
        Some(DigestFault { hidden, impact, is_misnumbering, finding })
    }
}
