//! An undelete's report, as text.

use kfsck::__private::quoted_path;
use kfsck::{RecoveredPartition, SalvageItem, UndeletePlan};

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
        let shown = self.shown(partitions.len(), SHOWN_PARTITIONS);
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

    fn shown(&self, all: usize, at_most: usize) -> usize {
        if self.args.verbose { all } else { all.min(at_most) }
    }

    fn partition(&self, it: &RecoveredPartition, painter: Painter) -> String {
        let mut text = format!(
            "{}: offsets {}, {}, {}, {}\n",
            painter.paint(style::BOLD, escape::text(&it.directory)),
            units::range(&it.offsets),
            units::count(it.records, "record"),
            units::size(it.bytes),
            units::time_span(&it.times)
        );
        let mut say = |label: &str, items: Vec<String>, separator| {
            let shown = self.shown(items.len(), SHOWN_ITEMS);
            let more = (shown < items.len()).then(|| format!(" and {} more", items.len() - shown));
            let message =
                style::prose(&(items[..shown].join(separator) + &more.unwrap_or_default()), INDENT);
            text.extend((shown > 0).then(|| format!("  {label:<0$}{message}\n", INDENT - 2)));
        };
        say("gaps", it.gaps.iter().map(units::range).collect(), ", ");
        let doubts = self.doubts.into_iter().flatten();
        let doubts = doubts.filter(|doubt| doubt.directory().ends_with(&it.directory));
        let doubts = doubts.filter_map(SalvageItem::offsets).map(|it| units::range(&it));
        let doubt = |offsets| format!("the transaction at {offsets}, whose marker may be in a gap");
        say("in doubt", doubts.map(doubt).collect(), "; ");
        say("named", it.evidence.clone(), "; ");
        say("holds", Vec::from_iter(it.name.is_none().then(|| it.description.clone())), "");
        say("may be", it.candidates.clone(), ", ");
        text
    }

    fn closing(&self, painter: Painter) -> Vec<String> {
        let plan = self.plan;
        let warn = |text: String| painter.paint(style::WARNING, text);
        let mut lines = vec![format!("searched {}", units::size(plan.scanned_bytes))];
        if plan.left_out_batches > 0 {
            let batches = units::count(plan.left_out_batches, "batch");
            lines[0] += &format!(", and left out {batches} that are alive or Kafka's own");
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
        let counts = [
            counted(plan.broken_batches, "batch", "had a header, and the rest was not found"),
            counted(
                self.unselected as u64,
                "other partition",
                "did not match --topic and --partition",
            ),
            counted(plan.untried_batches, "broken batch", "were not sought: incomplete").map(warn),
        ];
        lines.extend(counts.into_iter().flatten());
        if plan.unreadable_bytes > 0 {
            let size = units::size(plan.unreadable_bytes);
            lines.push(warn(format!("{size} could not be read: incomplete")));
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
        let records = units::count(partitions.iter().map(|it| it.records).sum::<u64>(), "record");
        let what = format!("{records} in {}", units::count(partitions.len(), "partition"));
        let (Some(output), Some(_)) = (&self.args.directory, &self.doubts) else {
            let size = units::size(partitions.iter().map(|it| it.bytes).sum());
            return vec![format!("dry run: would write {what}, about {size}")];
        };
        let written = format!("wrote and checked {}: {what}", escape::path(output));
        let mut lines = vec![painter.paint(style::GOOD, written)];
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
