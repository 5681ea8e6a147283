//! One finding, as text and as JSON.

use std::collections::HashSet;
use std::fmt::Write;
use std::ops::Range;

use kfsck::{Committed, DamageCause, Finding, NextStep, Severity};

use super::json::{Object, Text};
use super::style::{self, Painter};
use super::{escape, units};

const STRIP_CELLS: u64 = 40;

pub fn json(out: &mut Vec<u8>, finding: &Finding) {
    json_line(out, finding);
}

/// The line while it is still open, for a command to add its own evidence.
pub fn json_line<'a>(out: &'a mut Vec<u8>, finding: &Finding) -> Object<'a> {
    let mut line = Object::line(out, "finding");
    line.field("code", finding.code().name())
        .field("severity", Text(finding.severity()))
        .path(finding.path())
        .optional("topic", finding.topic())
        .optional("partition", finding.partition());
    if let Some(bytes) = finding.bytes() {
        line.field("position", bytes.start).field("length", bytes.end - bytes.start);
    }
    if let Some(offsets) = finding.offsets() {
        line.field("first_offset", offsets.start())
            .field("last_offset", offsets.end())
            .field("offsets_exact", finding.offsets_are_exact());
    }
    if let Some(times) = finding.time_span() {
        line.field("first_timestamp", times.start()).field("last_timestamp", times.end());
    }
    if let Some(DamageCause::FlippedBit { position, bit, .. }) = finding.cause() {
        line.field("flipped_byte", position).field("flipped_bit", bit);
    }
    if let Some(committed) = finding.committed() {
        line.field("committed", Text(committed));
        super::json::array(line.key("sides"), finding.sides(), |out, side| {
            Object::nested(out).path(side.path()).optional("leader_epoch", side.leader_epoch());
        });
    }
    let message = match finding.detail() {
        Some(detail) => format!("{}: {detail}", finding.message()),
        None => finding.message().to_owned(),
    };
    line.optional("intact_records_after", finding.intact_records_after())
        .optional("held_bytes", finding.held_bytes())
        .optional("related", Some(finding.related_paths()).filter(|paths| !paths.is_empty()))
        .field("message", message)
        .optional("remarks", Some(finding.remarks()).filter(|remarks| !remarks.is_empty()))
        .field("advice", finding.advice());
    next_step(&mut line, finding.next_step());
    line
}

pub fn next_step(line: &mut Object<'_>, step: Option<&NextStep>) {
    if let Some(step) = step {
        line.field("step", Text(step.kind()))
            .optional("commands", Some(step.commands()).filter(|commands| !commands.is_empty()));
    }
}

/// Renders findings for people, and remembers which advice it has already given.
pub struct TextFindings {
    painter: Painter,
    given_advice: HashSet<String>,
}

impl TextFindings {
    pub fn new(painter: Painter) -> Self {
        TextFindings { painter, given_advice: HashSet::new() }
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
            remarks.push(match self.given_advice.insert(finding.advice().to_owned()) {
                true => format!("next: {}", finding.advice()),
                false => format!("next: as above (kfsck explain {})", finding.code()),
            });
        }
        for remark in remarks {
            writeln!(text, "   {} {}", gutter("="), style::wrap(&escape::text(&remark), 5))
                .expect("a string grows");
        }
        text + "\n"
    }

    /// What is wrong and where, in two lines.
    pub fn brief(&self, finding: &Finding) -> String {
        let label = format!("{}[{}]", finding.severity(), finding.code());
        let partition = finding
            .topic()
            .zip(finding.partition())
            .map(|(topic, number)| format!("{topic}-{number}: "));
        let headline =
            escape::text(&format!("{}{}", partition.unwrap_or_default(), finding.message()));
        let times = finding.time_span().map(|span| format!(" ({})", units::time_span(&span)));
        let bytes = finding.bytes().map(|bytes| match bytes.end - bytes.start {
            0 | 1 => format!(", byte {}", bytes.start),
            _ => format!(", bytes {}-{}", bytes.start, bytes.end - 1),
        });
        let detail = finding.detail().map(|detail| format!(": {}", escape::text(detail)));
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

/// Whether the offsets of a difference were committed, and each side's epoch there.
fn sides(finding: &Finding) -> Option<String> {
    let committed = match finding.committed()? {
        Committed::Yes => "committed",
        Committed::No => "not committed",
        _ => "perhaps committed",
    };
    let sides = finding.sides().iter().map(|side| {
        let epoch = side.leader_epoch().map_or("none".into(), |epoch| epoch.to_string());
        format!("{epoch} in {}", side.path().display())
    });
    Some(format!("{committed}; leader epoch {}", sides.collect::<Vec<_>>().join(", ")))
}
