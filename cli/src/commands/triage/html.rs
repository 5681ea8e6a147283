//! One page for the ticket. The template escapes every value, and the page loads nothing.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use kfsck::{ReplicaState, TimelineEvent, TriageReport};
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::report::Report;
use super::verdict::Verdict;
use crate::exit::Totals;
use crate::output::lines::FindingLine;
use crate::output::{escape, units};

/// Beyond these, the page says how many more there are.
const MAX_ROWS: usize = 300;
const MAX_STRIPS: usize = 60;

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

/// A row for each topic, those at fault first. Each node's cell has its partitions, with whether they are at fault.
fn map(outcome: &TriageReport) -> Vec<Value> {
    let columns = BTreeMap::from_iter(outcome.nodes.iter().zip(0..));
    let mut topics = Vec::from_iter(outcome.replicas.chunk_by(|a, b| a.topic == b.topic));
    topics.sort_by_cached_key(|replicas| !replicas.iter().any(|it| it.is_at_fault));
    let row = |replicas: &[ReplicaState]| {
        let mut cells = vec![Vec::new(); outcome.nodes.len()];
        for it in replicas {
            cells[columns[&it.node]].push((it.partition, it.is_at_fault));
        }
        json!({ "name": replicas[0].topic, "cells": cells })
    };
    topics.into_iter().map(row).collect()
}

/// The bars of one partition's replicas, in percent of its offsets.
fn strips(replicas: &[ReplicaState]) -> Value {
    let held =
        replicas.iter().map(|it| (it.offsets.start, it.offsets.end)).filter(|it| it.0 < it.1);
    let ends = |it: &RangeInclusive<i64>| (*it.start(), it.end().saturating_add(1));
    let faulty = replicas.iter().flat_map(|it| &it.faulty_offsets).map(ends);
    let (start, end) =
        held.chain(faulty).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0, 1));
    let share = |from: i64, to: i64| {
        format!("{:.2}", (100.0 * (to as f64 - from as f64) / (end as f64 - start as f64)).max(0.0))
    };
    let bar = |(first, end): (i64, i64)| {
        let title = if first < end { format!("{first}-{}", end - 1) } else { "empty".into() };
        json!({ "left": share(start, first), "width": share(first, end), "title": title })
    };
    let strip = |it: &ReplicaState| {
        let whole = bar((it.offsets.start, it.offsets.end));
        let faults = Vec::from_iter(it.faulty_offsets.iter().take(MAX_STRIPS).map(ends).map(bar));
        json!({ "node": it.node, "whole": whole, "faults": faults })
    };
    let name = format!("{}-{}", replicas[0].topic, replicas[0].partition);
    json!({ "name": name, "replicas": Vec::from_iter(replicas.iter().map(strip)) })
}
