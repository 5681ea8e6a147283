//! An undelete's report, as text.

use std::ops::RangeInclusive;

use kfsck::__private::quoted_path;
use kfsck::{RecoveredPartition, SalvageItem, Severity, UndeletePlan};

use super::UndeleteArgs;
use crate::output::style::{self, Painter};
use crate::output::{escape, units};

/// What is listed without `--verbose`.
const SHOWN_PARTITIONS: usize = 20;
const SHOWN_ITEMS: usize = 5;
const INDENT: usize = 12;

pub struct Report<'a> {
    pub plan: &'a UndeletePlan,
    pub args: &'a UndeleteArgs,
    /// `None` if nothing was written.
    pub doubts: Option<&'a [SalvageItem]>,
    pub unselected: usize,
    pub maybe_partial: Vec<&'a str>,
    pub has_images: bool,
    pub has_log_dirs: bool,
}

impl Report<'_> {
    pub fn render(&self, painter: Painter) -> String {
        let partitions = &self.plan.partitions;
        let shown = if self.args.verbose {
            partitions.len()
        } else {
            partitions.len().min(SHOWN_PARTITIONS)
        };
        let mut text =
            String::from_iter(partitions[..shown].iter().map(|it| self.partition(it, painter)));
        if shown < partitions.len() {
            text += &format!("and {} more (see --verbose)\n", partitions.len() - shown);
        }
        if !self.args.output.quiet {
            text.extend((!text.is_empty()).then_some('\n'));
            text.extend(self.closing(painter).into_iter().map(|line| line + "\n"));
        }
        text
    }

    fn partition(&self, it: &RecoveredPartition, painter: Painter) -> String {
        let mut text = format!(
            "{}: offsets {}, {}, {}, {}\n",
            painter.paint(style::BOLD, escape::text(&it.directory)),
            range(&it.offsets),
            units::count(it.records, "record"),
            units::size(it.bytes),
            units::time_span(&it.times)
        );
        let mut say = |label: &str, items: Vec<String>, separator| {
            let shown = if self.args.verbose { items.len() } else { items.len().min(SHOWN_ITEMS) };
            let more = if shown < items.len() {
                format!(" and {} more", items.len() - shown)
            } else {
                String::new()
            };
            let message =
                style::wrap(&escape::text(&(items[..shown].join(separator) + &more)), INDENT);
            text.extend((shown > 0).then(|| format!("  {label:<0$}{message}\n", INDENT - 2)));
        };
        say("gaps", it.gaps.iter().map(range).collect(), ", ");
        let doubts = self
            .doubts
            .into_iter()
            .flatten()
            .filter(|doubt| doubt.directory().ends_with(&it.directory));
        let doubt = |it: &SalvageItem| {
            Some(format!(
                "the transaction at {}, whose marker may be in a gap",
                range(&it.offsets()?)
            ))
        };
        say("in doubt", doubts.filter_map(doubt).collect(), "; ");
        say("named", it.evidence.clone(), "; ");
        say("holds", Vec::from_iter(it.name.is_none().then(|| it.description.clone())), "");
        say("may be", it.candidates.clone(), ", ");
        text
    }

    fn closing(&self, painter: Painter) -> Vec<String> {
        let plan = self.plan;
        let warn = |text: String| painter.paint(style::of(Severity::Warning), text);
        let mut lines = vec![format!("searched {}", units::size(plan.scanned_bytes))];
        if plan.left_out_batches > 0 {
            lines[0] += &format!(
                ", and left out {} that are alive or Kafka's own",
                units::count(plan.left_out_batches, "batch")
            );
        }
        if let rejoined @ 1.. = plan.partitions.iter().map(|it| it.rejoined_batches).sum::<u64>() {
            let odds = ((1 << 32) / plan.tried_joins.max(1)).max(1);
            let rejoined = units::count(rejoined, "batch");
            lines.push(format!(
                "rejoined {rejoined}: a wrong join would pass its checksum once in {odds} such runs"
            ));
        }
        let counted = |number: u64, noun, text: &str| {
            (number > 0).then(|| format!("{} {text}", units::count(number, noun)))
        };
        lines.extend(counted(
            plan.broken_batches,
            "batch",
            "had a header, and the rest was not found",
        ));
        lines.extend(counted(
            self.unselected as u64,
            "other partition",
            "did not match --topic and --partition",
        ));
        lines.extend(
            counted(plan.untried_batches, "broken batch", "were not sought: incomplete").map(warn),
        );
        if plan.unreadable_bytes > 0 {
            lines.push(warn(format!(
                "{} could not be read: incomplete",
                units::size(plan.unreadable_bytes)
            )));
        }
        if let [first, others @ ..] = &self.maybe_partial[..] {
            let others = counted(others.len() as u64, "other partition", "");
            let others = others.map_or(" ".into(), |others| format!(" and {others}"));
            let first = escape::text(first);
            lines.push(warn(format!("{first}{others}may lack unnamed records: incomplete")));
        }
        if self.has_images && !self.has_log_dirs {
            lines.push(warn(
                "no log dir was named, so live records are among these, and fewer have names"
                    .into(),
            ));
        }
        lines.extend(self.outcome(painter));
        lines
    }

    fn outcome(&self, painter: Painter) -> Vec<String> {
        let partitions = &self.plan.partitions;
        if partitions.is_empty() {
            let next = match self.has_images {
                true => "A disk that discards freed blocks keeps none. Try another replica's disk",
                false => {
                    "Once a broker has removed the files, only its disk has them: stop writing to that, and name it too"
                }
            };
            return vec![format!("no deleted records found. {next}")];
        }
        let records = units::count(partitions.iter().map(|it| it.records).sum(), "record");
        let what = format!("{records} in {}", units::count(partitions.len() as u64, "partition"));
        let Some(output) = self.args.directory.as_deref().filter(|_| self.doubts.is_some()) else {
            return vec![format!(
                "dry run: would write {what}, about {}",
                units::size(partitions.iter().map(|it| it.bytes).sum())
            )];
        };
        let mut lines = vec![
            painter
                .paint(style::GOOD, format!("wrote and checked {}: {what}", escape::path(output))),
        ];
        let output = quoted_path(output);
        if partitions.iter().any(|it| it.name.is_none()) {
            lines.push(format!("to name the rest, read it with `kfsck dump {output} --topic 'unnamed-.*' --tail 3`, and rename each directory"));
            lines.extend((!self.maybe_partial.is_empty()).then(|| {
                "if its partition has a directory already, move the .log files there, and remove the rest".into()
            }));
        }
        lines.push(format!("to restore them, run `kfsck salvage {output} --for-cluster LOG_DIR --output fitted`, with each node's log dir"));
        lines
    }
}

fn range(offsets: &RangeInclusive<i64>) -> String {
    format!("{}-{}", offsets.start(), offsets.end())
}
