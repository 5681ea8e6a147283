//! The verdict on a partition, as text, and the closing lines of a comparison.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use itertools::Itertools;
use kfsck::{Comparison, Replica, Sample, SampleRecord, Verdict};

use crate::exit::Totals;
use crate::output::reporter::Reporter;
use crate::output::style::{self, Painter};
use crate::output::{escape, units};

const STRIP_CELLS: i128 = 40;
const COLUMN_WIDTH: usize = 46;
const MAX_COSTS: usize = 4;

fn name(comparison: &Comparison) -> String {
    match comparison.topic().zip(comparison.partition()) {
        Some((topic, number)) => format!("{}-{number}", escape::text(topic)),
        None => "the log".into(),
    }
}

/// The replicas as aligned strips, and which to trust, followed by a blank line.
pub fn partition(comparison: &Comparison, painter: Painter) -> String {
    let (verdict, replicas) = (comparison.verdict(), comparison.replicas());
    let color = match verdict {
        Verdict::Identical | Verdict::Equivalent | Verdict::Single => style::GOOD,
        Verdict::Lagging | Verdict::Undecided => style::WARNING,
        _ => style::ERROR,
    };
    let mut lines = vec![format!(
        "{}: {}",
        painter.paint(style::BOLD, name(comparison)),
        painter.paint(color, verdict)
    )];
    let start = replicas.iter().map(|replica| replica.offsets().start).min().unwrap_or(0);
    let all = start..replicas.iter().map(|replica| replica.offsets().end).max().unwrap_or(0);
    let paths: Vec<_> = replicas.iter().map(|replica| escape::path(replica.path())).collect();
    let width = paths.iter().map(|path| path.chars().count()).max().unwrap_or(0);
    for (replica, path) in replicas.iter().zip(&paths) {
        let strip = strip(replica, &all, painter);
        lines.push(format!("  {path:width$}  {strip}  {}", facts(replica)));
    }
    let legend = [
        replicas.iter().any(|replica| !replica.differing().is_empty()).then_some("▒ differs"),
        replicas.iter().any(|replica| !replica.damaged().is_empty()).then_some("░ unreadable"),
    ];
    if !all.is_empty() {
        let (first, legend) =
            (all.start.to_string(), legend.into_iter().flatten().collect::<Vec<_>>());
        let rest = (STRIP_CELLS as usize).saturating_sub(first.len());
        let axis = format!("{first}{:>rest$}  {}", all.end - 1, legend.join(", "));
        lines.push(format!("  {:width$}  {}", "", painter.paint(style::DIM, axis.trim_end())));
    }

    let mut remarks = vec![match comparison.trust() {
        Some(path) => format!("trust {}: {}", path.display(), comparison.reason()),
        None if verdict == Verdict::Single => comparison.reason().to_owned(),
        None => {
            format!("the evidence does not decide which copy to trust: {}", comparison.reason())
        }
    }];
    for replica in replicas.iter().filter(|replica| !replica.costs_of_electing().is_empty()) {
        let costs = replica.costs_of_electing();
        let more = if costs.len() > MAX_COSTS { ", and more" } else { "" };
        let costs = costs[..costs.len().min(MAX_COSTS)].join(", ");
        remarks.push(format!("electing {} would {costs}{more}", replica.path().display()));
    }
    let remarks = String::from_iter(remarks.iter().map(|remark| painter.remark(remark)));
    let samples = comparison.samples().iter().flat_map(|sample| side_by_side(sample, painter));
    format!("{}\n{remarks}{}\n", lines.join("\n"), String::from_iter(samples.map(|it| it + "\n")))
}

fn facts(replica: &Replica) -> String {
    let offsets = replica.offsets();
    let facts = [
        Some(match offsets.is_empty() {
            true => format!("empty at {}", offsets.start),
            false => format!("{}-{}", offsets.start, offsets.end - 1),
        }),
        replica.leader_epoch().map(|epoch| format!("epoch {epoch}")),
        replica.high_watermark().map(|offset| format!("hw {offset}")),
    ];
    facts.into_iter().flatten().join(", ")
}

/// A cell shows the worst of the offsets that it stands for, so nothing is too small to be seen.
fn strip(replica: &Replica, all: &Range<i64>, painter: Painter) -> String {
    let len = i128::from(all.end) - i128::from(all.start);
    let cell = |index: i128| {
        let first = (i128::from(all.start) + len * index / STRIP_CELLS) as i64;
        let last =
            ((i128::from(all.start) + len * (index + 1) / STRIP_CELLS - 1) as i64).max(first);
        let touches = |ranges: &[RangeInclusive<i64>]| {
            ranges.iter().any(|range| *range.start() <= last && first <= *range.end())
        };
        if touches(replica.damaged()) {
            painter.paint(style::ERROR, '░')
        } else if touches(replica.differing()) {
            painter.paint(style::WARNING, '▒')
        } else if replica.offsets().contains(&first) && replica.offsets().contains(&last) {
            "█".into()
        } else {
            "·".into()
        }
    };
    (0..STRIP_CELLS).map(cell).collect()
}

fn side_by_side(sample: &Sample, painter: Painter) -> Vec<String> {
    let mut columns = sample.sides().map(|(path, record)| (escape::path(path), record.map(fields)));
    let (Some(left), Some(right)) = (columns.next(), columns.next()) else { return Vec::new() };
    let row = |label: &str, left: &str, right: &str| {
        let [left, right] = excerpts([left, right]);
        format!("     {label:9}{left:COLUMN_WIDTH$} {} {right}", painter.paint(style::GUTTER, "|"))
            .trim_end()
            .to_owned()
    };
    let mut rows = vec![format!("   offset {}", sample.offset()), row("copy", &left.0, &right.0)];
    for (at, label) in ["time", "key", "value", "headers"].into_iter().enumerate() {
        let absent = if at == 0 { "<no record>" } else { "" };
        let [left, right] =
            [&left.1, &right.1].map(|fields| fields.as_ref().map_or(absent, |all| &all[at]));
        if !(left.is_empty() && right.is_empty()) {
            rows.push(row(label, left, right));
        }
    }
    rows
}

fn fields(record: &SampleRecord) -> [String; 4] {
    let shown = |bytes: Option<&[u8]>| match bytes {
        None => "<null>".into(),
        Some([]) => "<empty>".into(),
        Some(bytes) => escape::escaped(bytes),
    };
    let mut headers =
        record.headers().map(|(key, value)| format!("{}={}", shown(Some(key)), shown(value)));
    let time = record.timestamp().map_or("-".into(), units::time);
    [time, shown(record.key()), shown(record.value()), headers.join(", ")]
}

/// Cuts two texts to a column each, around the place where they first differ.
fn excerpts(texts: [&str; 2]) -> [String; 2] {
    let common = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    let fits = texts.iter().all(|text| text.chars().count() <= COLUMN_WIDTH);
    let skipped =
        if fits || texts[0] == texts[1] { 0 } else { common.saturating_sub(COLUMN_WIDTH / 3) };
    texts.map(|text| {
        let mut rest: Vec<_> = (skipped > 0).then_some('…').into_iter().collect();
        rest.extend(text.chars().skip(skipped).take(COLUMN_WIDTH + 1));
        if rest.len() > COLUMN_WIDTH {
            rest.splice(COLUMN_WIDTH - 1.., ['…']);
        }
        rest.into_iter().collect()
    })
}

/// What the closing lines sum up.
#[derive(Default)]
pub struct Tally {
    verdicts: BTreeMap<Verdict, u64>,
    /// The lag, the partition and the offset. While none lags, the first that is not internal stands in.
    max_lag: Option<(i64, String, i64)>,
}

impl Tally {
    pub fn add(&mut self, comparison: &Comparison) {
        *self.verdicts.entry(comparison.verdict()).or_default() += 1;
        let lag = comparison.lag().map(|lag| (lag.end() - lag.start() + 1, *lag.start()));
        let level = comparison.replicas().first().map(|replica| (0, replica.offsets().end));
        if let Some((lag, offset)) = lag.or(level)
            && self.max_lag.as_ref().is_none_or(|(max, name, _)| {
                lag > *max || (lag == 0 && *max == 0 && name.starts_with("__"))
            })
        {
            self.max_lag = Some((lag, name(comparison), offset));
        }
    }

    pub fn closing_lines(&self, totals: &Totals, reporter: &Reporter) -> String {
        let counts: Vec<_> =
            self.verdicts.iter().map(|(verdict, count)| format!("{count} {verdict}")).collect();
        let read = (totals.bytes > 0).then(|| format!(" ({})", units::size(totals.bytes)));
        let clean = if self.max_lag.is_some() {
            "no divergence found"
        } else {
            "no partition has a second copy"
        };
        let max_lag = self.max_lag.as_ref().map(|(lag, name, offset)| {
            format!(
                "max lag is {lag} for partition {name} at offset {offset} among {} partitions\n",
                totals.partitions
            )
        });
        format!(
            "compared {}{}{}{}\n{}\n{}",
            units::count(totals.partitions, "partition"),
            read.unwrap_or_default(),
            if counts.is_empty() { "" } else { ": " },
            counts.join(", "),
            reporter.verdict(clean, totals),
            max_lag.unwrap_or_default(),
        )
    }
}
