//! The merged report of a triage, which has one verdict and one plan.

use std::collections::HashMap;

use kfsck::Severity;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::reports::{Line, Merged};
use super::text;
use crate::commands::triage::join::join;
use crate::commands::triage::report::Report;
use crate::commands::triage::text::Entry;
use crate::output::finding::TextFindings;
use crate::output::style::Painter;

/// Joins the verdicts and the plans, and keeps one line for a cause that several hosts have seen.
pub fn unite(merged: &mut Merged) -> Result<Report, String> {
    let body = std::mem::take(&mut merged.body);
    let report =
        join(&parsed(&body, "verdict")?, parsed(&body, "consequence")?, parsed(&body, "step")?);
    let is_joined = |line: &Line| ["verdict", "consequence", "step"].iter().any(|it| line.is(it));
    let mut rest = Vec::from_iter(body.into_iter().filter(|line| !is_joined(line)));
    if merged.runs > 1 {
        // A host also reports what its peers' manifests tell.
        let mut told_by = HashMap::new();
        rest.retain(|line| {
            let key = ["code", "topic", "partition", "first_offset"]
                .map(|it| line.raw(it).map(str::to_owned));
            let label = line.raw("label").map(str::to_owned);
            line.raw("topic").is_none() || *told_by.entry(key).or_insert(label.clone()) == label
        });
    }
    rest.sort_by_key(|line| text::severity(line) != Severity::Error);
    for (key, severity) in [("errors", Severity::Error), ("warnings", Severity::Warning)] {
        let findings = rest.iter().filter(|it| it.is("finding") && text::severity(it) == severity);
        merged.summary.set(key, findings.count().to_string());
    }
    merged.body.push(line(&report.verdict));
    merged.body.extend(report.consequences.iter().map(line));
    merged.body.extend(rest);
    merged.body.extend(report.steps.iter().map(line));
    Ok(report)
}

pub fn entries(merged: &Merged, painter: Painter) -> Vec<Entry> {
    let entry = |line: &Line| Entry {
        severity: text::severity(line),
        code: line.text("code").unwrap_or_default(),
        place: match line.text("topic").zip(line.get::<i32>("partition")) {
            Some((topic, number)) => format!("{topic}-{number}"),
            None => line.text("path").unwrap_or_default(),
        },
        full: text::finding(&mut TextFindings::new(painter), line),
    };
    merged.body.iter().filter(|line| line.is("finding")).map(entry).collect()
}

fn parsed<T: DeserializeOwned>(body: &[Line], type_: &str) -> Result<Vec<T>, String> {
    let parse = |line: &Line| {
        serde_json::from_str(&line.to_string())
            .map_err(|error| format!("a {type_} line is malformed: {error}"))
    };
    body.iter().filter(|line| line.is(type_)).map(parse).collect()
}

fn line(value: &impl Serialize) -> Line {
    serde_json::to_vec(value).ok().and_then(|json| Line::parse(&json)).unwrap_or_default()
}
