//! The verdict in words, for the terminal and for the page.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::report::{ConsequenceLine, Report};
use crate::exit::Totals;
use crate::output::units;

const NAMED: usize = 3;

#[derive(Serialize)]
pub struct Verdict {
    pub headline: String,
    /// A label and its text for each kind of consequence that there is.
    pub impact: Vec<(&'static str, String)>,
    pub examined: String,
    pub not_examined: String,
}

impl Verdict {
    pub fn of(report: &Report, totals: &Totals) -> Self {
        let labels = [
            ("lost", "Lost for good"),
            ("not-at-hand", "In no copy at hand"),
            ("saved", "Saved to files"),
            ("recoverable", "Recoverable"),
        ];
        let of_kind =
            |kind| Vec::from_iter(report.consequences.iter().filter(|it| it.kind == kind));
        let mut impact =
            Vec::from_iter(labels.map(|(kind, label)| (label, offsets(&of_kind(kind)))));
        impact.push(("Groups hurt", groups(&of_kind("group-hurt"))));
        impact.retain(|(_, text)| !text.is_empty());
        let is_known = report.verdict.safety != "unknown" && totals.is_complete();
        let is_decided = report.verdict.safety == "after-repair" && totals.errors > 0;
        if is_known && is_decided && of_kind("lost").is_empty() && of_kind("not-at-hand").is_empty()
        {
            impact.insert(0, ("Lost for good", "nothing".into()));
        }
        let copies = match &report.verdict.copies[..] {
            [] => String::new(),
            copies => format!(", with {} taken for a backup", some_of(copies)),
        };
        let left_out = report.verdict.not_examined.iter().map(|what| unexamined(what));
        Verdict {
            headline: headline(report, totals),
            impact,
            examined: format!(
                "{}, {}, {}{copies}",
                units::count(report.verdict.nodes.len(), "node"),
                units::count(totals.partitions, "replica"),
                units::size(totals.bytes)
            ),
            not_examined: Vec::from_iter(left_out).join("; "),
        }
    }
}

fn headline(report: &Report, totals: &Totals) -> String {
    let is_running = report.steps.iter().all(|step| !step.stage.starts_with("start"));
    let is_clean = totals.errors + totals.warnings == 0 && !report.has_a_plan();
    let text = match &*report.verdict.safety {
        _ if totals.was_stopped => "No verdict: the run was interrupted.",
        "safe" if is_clean && is_running => "Nothing is wrong in what was examined.",
        "safe" if is_clean => "Safe to start: nothing is wrong in what was examined.",
        "safe" if is_running => "No file needs repair.",
        "safe" => "Safe to start.",
        "after-repair" if is_running => "Files need repair: follow the plan.",
        "after-repair" => "Do not start yet: follow the plan.",
        "after-decision" => "Do not start yet: the plan needs a decision.",
        _ if report.verdict.nodes.is_empty() => {
            "No verdict on a start: no whole log dir is among the paths."
        }
        _ => "Do not start yet: the files at hand do not show that it is safe.",
    };
    text.into()
}

/// "33 offsets in 2 partitions: a-0 (307-339), ...". An offset on two replicas counts once.
fn offsets(consequences: &[&ConsequenceLine]) -> String {
    let mut by_partition = BTreeMap::<_, Vec<(i64, i64)>>::new();
    for it in consequences {
        let ranges = by_partition.entry((&it.topic, it.partition)).or_default();
        ranges.extend(it.first_offset.zip(it.last_offset));
    }
    let (mut total, mut names) = (0u64, Vec::new());
    for ((topic, number), ranges) in &mut by_partition {
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            kept.1 = if touches { kept.1.max(next.1) } else { kept.1 };
            touches
        });
        let counts = ranges.iter().map(|(first, last)| last.abs_diff(*first).saturating_add(1));
        total = counts.fold(total, u64::saturating_add);
        names.push(match ranges[..] {
            [] => format!("{topic}-{number}"),
            [(first, last)] => format!("{topic}-{number} ({first}-{last})"),
            _ => format!("{topic}-{number} ({} ranges)", ranges.len()),
        });
    }
    let is_counted = by_partition.values().all(|ranges| !ranges.is_empty());
    match (names.is_empty(), total) {
        (true, _) => String::new(),
        (_, 0) => format!("records of {}", some_of(&names)),
        _ if is_counted => format!("{} in {}", units::count(total, "offset"), some_of(&names)),
        _ => format!("over {} in {}", units::count(total, "offset"), some_of(&names)),
    }
}

fn groups(consequences: &[&ConsequenceLine]) -> String {
    let described = consequences.iter().unique_by(|it| &it.group).map(|it| {
        let group = it.group.as_deref().unwrap_or_default();
        format!("{group} ({}-{}, {})", it.topic, it.partition, it.message)
    });
    some_of(&described.collect_vec())
}

/// "a, b, c and 4 more".
pub fn some_of(names: &[String]) -> String {
    match names.len().saturating_sub(NAMED) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..NAMED].join(", ")),
    }
}

fn unexamined(name: &str) -> &str {
    match name {
        "rejoining" => "replicas on nodes that were not given",
        "controllers" => "controllers that were not given",
        "other-log-dirs" => "a node's other log dirs",
        "broker-settings" => "server.properties (see --config)",
        "topic-settings" => "the topics' settings",
        "remote-retention" => "the retention of remote storage",
        "groups" => "groups whose coordinators are not at hand",
        "deleted-data" => "deleted or stray records, which `kfsck undelete` brings back",
        "comparison" => "whether the replicas agree, in a compressed archive",
        "starts-of-listed-nodes" => "the start of nodes with an old manifest, or a running one's",
        other => other,
    }
}
