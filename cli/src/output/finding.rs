//! One finding, as text.

use std::collections::HashSet;
use std::fmt::Write;
use std::ops::Range;

use itertools::Itertools;
use kfsck::__private::shared_cause;
use kfsck::{Committed, Finding, Severity};

use super::style::{self, Painter};
use super::{escape, flag_names, units};

const STRIP_CELLS: u64 = 40;

/// Renders findings for people, and remembers which advice it has already given.
pub struct TextFindings {
    pub painter: Painter,
    given_advice: HashSet<String>,
    told_causes: HashSet<String>,
    /// The errors and warnings that were left out as [repeats](Self::is_a_repeat).
    pub repeats: u64,
}

impl TextFindings {
    pub fn new(painter: Painter) -> Self {
        let (given_advice, told_causes) = Default::default();
        TextFindings { painter, given_advice, told_causes, repeats: 0 }
    }

    /// The advice in full, unless it was given before.
    pub fn advice(&mut self, advice: &str, code: &str) -> String {
        match self.given_advice.insert(advice.to_owned()) {
            true => format!("next: {advice}"),
            false => format!("next: as above (kfsck explain {code})"),
        }
    }

    pub fn forget_advice(&mut self) {
        self.given_advice.clear();
    }

    /// Whether an earlier finding has told of the same cause. One that hits a whole bucket, such as a
    /// missing key, would otherwise be told for each partition or object.
    pub fn is_a_repeat(&mut self, finding: &Finding) -> bool {
        shared_cause(finding).is_some_and(|cause| !self.told_causes.insert(cause.to_owned()))
    }

    /// The whole finding, followed by a blank line.
    pub fn full(&mut self, finding: &Finding) -> String {
        self.with_evidence(finding, None, None)
    }

    /// Like [`full`](Self::full), with an excerpt that is already escaped and one more remark.
    pub fn with_evidence(
        &mut self,
        finding: &Finding,
        excerpt: Option<String>,
        remark: Option<String>,
    ) -> String {
        if self.is_a_repeat(finding) {
            self.repeats += u64::from(finding.severity() > Severity::Note);
            return String::new();
        }
        let gutter = |mark| self.painter.paint(style::GUTTER, mark);
        let mut text = self.brief(finding);
        text.extend(excerpt.map(|excerpt| format!("   {}  {excerpt}\n", gutter("|"))));
        if let Some((bytes, size)) = finding.bytes().zip(finding.file_size()) {
            let survivors = match finding.intact_records_after() {
                Some(0) | None => String::new(),
                Some(records) => {
                    format!("  {} intact after it in this file", units::count(records, "record"))
                }
            };
            writeln!(text, "   {}  {}{survivors}", gutter("|"), self.strip(finding, &bytes, size))
                .expect("a string grows");
        }
        let mut remarks: Vec<_> = sides(finding).into_iter().collect();
        remarks.extend_from_slice(finding.remarks());
        remarks.extend(remark);
        if finding.severity() > Severity::Note || finding.advice() != finding.code().next_step() {
            remarks.push(self.advice(finding.advice(), finding.code().name()));
        }
        text.extend(remarks.iter().map(|remark| self.painter.remark(&flag_names::of(remark))));
        text + "\n"
    }

    /// What is wrong and where, in two lines.
    pub fn brief(&self, finding: &Finding) -> String {
        let label = format!("{}[{}]", finding.severity(), finding.code());
        let partition = finding.topic().zip(finding.partition());
        let partition = partition.map_or(String::new(), |(topic, n)| format!("{topic}-{n}: "));
        let headline = escape::text(&(partition + &flag_names::of(finding.message())));
        let times = finding.time_span().map(|span| format!(" ({})", units::time_span(&span)));
        let bytes = finding.bytes().map(place_in_file);
        let detail =
            finding.detail().map(|detail| format!(": {}", escape::text(&flag_names::of(detail))));
        format!(
            "{}: {}{}\n  {} {}{}{}\n",
            self.painter.paint(style::of(finding.severity()), label),
            self.painter.paint(style::BOLD, headline),
            times.unwrap_or_default(),
            self.painter.paint(style::GUTTER, "-->"),
            escape::path(finding.path()),
            bytes.unwrap_or_default(),
            detail.unwrap_or_default(),
        )
    }

    /// The file as a bar, with the place of `bytes` in it.
    fn strip(&self, finding: &Finding, bytes: &Range<u64>, size: u64) -> String {
        let cell = |position: u64| {
            (position.saturating_mul(STRIP_CELLS) / size.max(1)).min(STRIP_CELLS - 1) as usize
        };
        let (first, last) = (cell(bytes.start), cell(bytes.end.saturating_sub(1).max(bytes.start)));
        let hole = self.painter.paint(style::of(finding.severity()), "░".repeat(last - first + 1));
        format!("{}{hole}{}", "█".repeat(first), "█".repeat(STRIP_CELLS as usize - last - 1))
    }
}

/// What follows a file's path.
pub fn place_in_file(bytes: Range<u64>) -> String {
    match bytes.end - bytes.start {
        0 | 1 => format!(", byte {}", bytes.start),
        _ => format!(", bytes {}-{}", bytes.start, bytes.end - 1),
    }
}

/// Whether the offsets of a difference were committed, and each side's epoch there.
fn sides(finding: &Finding) -> Option<String> {
    let committed = match finding.committed()? {
        Committed::Yes => "committed",
        Committed::No => "not committed",
        _ => "perhaps committed",
    };
    let mut sides = finding.sides().iter().map(|side| {
        let epoch = side.leader_epoch().map_or("none".into(), |epoch| epoch.to_string());
        format!("{epoch} in {}", side.path().display())
    });
    Some(format!("{committed}; leader epoch {}", sides.join(", ")))
}
