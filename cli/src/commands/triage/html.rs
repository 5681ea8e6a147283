//! One page for the ticket. The template escapes every value, and the page loads nothing.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use kfsck::{ReplicaState, TimelineEvent, TriageReport};
use minijinja::Environment;
use minijinja::value::Serde;
use serde::Serialize;
use serde_json::json;

use super::report::Report;
use super::verdict::Verdict;
use crate::exit::Totals;
use crate::output::lines::FindingLine;
use crate::output::{escape, units};

/// Beyond these, the page says how many more there are.
const MAX_ROWS: usize = 300;
const MAX_STRIPS: usize = 60;

#[derive(Serialize)]
struct TopicRow<'a> {
    name: &'a str,
    /// For each node, each of its partitions with whether it is at fault.
    cells: Vec<Vec<(i32, bool)>>,
}

#[derive(Serialize)]
struct Strips {
    name: String,
    replicas: Vec<Strip>,
}

#[derive(Serialize)]
struct Strip {
    node: i32,
    whole: Bar,
    faults: Vec<Bar>,
}

/// In percent of the partition's offsets.
#[derive(Serialize)]
struct Bar {
    left: String,
    width: String,
    title: String,
}

pub fn write(
    out: &mut dyn Write,
    paths: &[PathBuf],
    outcome: &TriageReport,
    report: &Report,
    totals: &Totals,
    events: &[TimelineEvent],
) -> io::Result<()> {
    let partitions =
        outcome.replicas.chunk_by(|a, b| (&a.topic, a.partition) == (&b.topic, b.partition));
    let at_fault =
        Vec::from_iter(partitions.filter(|replicas| replicas.iter().any(|it| it.is_at_fault)));
    let recent = &events[events.len().saturating_sub(MAX_ROWS)..];
    let values = json!({
        "paths": Vec::from_iter(paths.iter().map(|path| escape::path(path))),
        "safety": report.verdict.safety,
        "verdict": Verdict::of(report, totals),
        "consequences": report.consequences,
        "steps": report.steps,
        "findings": Vec::from_iter(outcome.findings.iter().map(FindingLine::from)),
        "nodes": outcome.nodes,
        "topics": map(outcome),
        "strips": Vec::from_iter(at_fault.iter().take(MAX_STRIPS).map(|it| strips(it))),
        "more_strips": at_fault.len().saturating_sub(MAX_STRIPS),
        "events": Vec::from_iter(recent.iter().map(|it| (units::time(it.time), it.kind.to_string(), &it.message))),
        "more_events": events.len() - recent.len(),
        "max_rows": MAX_ROWS,
    });
    // The name's ending is what switches escaping on.
    let page =
        Environment::new().render_named_str("page.html", include_str!("page.html"), Serde(values));
    out.write_all(page.map_err(io::Error::other)?.as_bytes())
}

fn map(outcome: &TriageReport) -> Vec<TopicRow<'_>> {
    let columns = BTreeMap::from_iter(outcome.nodes.iter().zip(0..));
    let topics = outcome.replicas.chunk_by(|a, b| a.topic == b.topic);
    let rows = topics.map(|replicas| {
        let mut cells = vec![Vec::new(); outcome.nodes.len()];
        for it in replicas {
            cells[columns[&it.node]].push((it.partition, it.is_at_fault));
        }
        TopicRow { name: &replicas[0].topic, cells }
    });
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| !row.cells.iter().flatten().any(|&(_, is_at_fault)| is_at_fault));
    rows
}

fn strips(replicas: &[ReplicaState]) -> Strips {
    let held =
        replicas.iter().map(|it| (it.offsets.start, it.offsets.end)).filter(|it| it.0 < it.1);
    let ends = |it: &RangeInclusive<i64>| (*it.start(), it.end().saturating_add(1));
    let faulty = replicas.iter().flat_map(|it| &it.faulty_offsets).map(ends);
    let (start, end) =
        held.chain(faulty).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0, 1));
    let share = |from: i64, to: i64| {
        format!("{:.2}", (100.0 * (to as f64 - from as f64) / (end as f64 - start as f64)).max(0.0))
    };
    let bar = |(first, end): (i64, i64)| Bar {
        left: share(start, first),
        width: share(first, end),
        title: if first < end { format!("{first}-{}", end - 1) } else { "empty".into() },
    };
    let strip = |it: &ReplicaState| Strip {
        node: it.node,
        whole: bar((it.offsets.start, it.offsets.end)),
        faults: it.faulty_offsets.iter().take(MAX_STRIPS).map(ends).map(bar).collect(),
    };
    Strips {
        name: format!("{}-{}", replicas[0].topic, replicas[0].partition),
        replicas: replicas.iter().map(strip).collect(),
    }
}
