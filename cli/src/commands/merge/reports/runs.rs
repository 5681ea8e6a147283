//! Sorts reports into runs, and joins the shards of each into the report of an unsharded run.

use std::collections::{BTreeMap, HashMap};

use super::line::Line;
use super::read::Report;
use super::summary;

/// Reports are shards of one run when their `run` lines differ in nothing else.
pub(super) fn join_shards(reports: Vec<Report>) -> Result<Vec<Report>, String> {
    let mut runs: Vec<Report> = Vec::new();
    let mut sharded = BTreeMap::<String, Shards>::new();
    for mut report in reports {
        let Some((number, count)) = shard_of(&report)? else {
            runs.push(report);
            continue;
        };
        report.run.retain(|key, _| key != "shard");
        let new = || Shards { label: report.run.text("label"), count, reports: BTreeMap::new() };
        sharded.entry(identity(&report.run)).or_insert_with(new).add(number, count, report)?;
    }
    let is_alone = sharded.len() == 1;
    for shards in sharded.into_values() {
        runs.extend(shards.join(is_alone)?);
    }
    refuse_repeats(&runs)?;
    Ok(runs)
}

fn shard_of(report: &Report) -> Result<Option<(u32, u32)>, String> {
    let Some(raw) = report.run.raw("shard") else { return Ok(None) };
    let shard = report.run.text("shard").and_then(|text| {
        let (number, count) = text.split_once('/')?;
        Some((number.parse().ok()?, count.parse().ok()?))
    });
    match shard {
        Some((number, count)) if (1..=count).contains(&number) => Ok(shard),
        _ => Err(format!("{}: {raw} is no shard", report.origin)),
    }
}

/// The same for equal lines, even if a tool such as `jq` has reordered their fields.
fn identity(run: &Line) -> String {
    let text = run.to_string();
    serde_json::from_str::<serde_json::Value>(&text).map_or(text, |value| value.to_string())
}

/// Hosts without labels may well use the same paths, but hardly hold the very same data.
fn refuse_repeats(runs: &[Report]) -> Result<(), String> {
    let mut seen = HashMap::new();
    for report in runs {
        let content = report.run.raw("label").is_none().then_some((&report.summary, &report.body));
        if let Some(first) = seen.insert((identity(&report.run), content), &report.origin) {
            return Err(format!(
                "{first} and {} report the same run; if they come from two hosts, give each a --label",
                report.origin
            ));
        }
    }
    Ok(())
}

struct Shards {
    label: Option<String>,
    count: u32,
    reports: BTreeMap<u32, Report>,
}

impl Shards {
    fn add(&mut self, number: u32, count: u32, report: Report) -> Result<(), String> {
        let origin = &report.origin;
        if count != self.count {
            let others = self.count;
            return Err(format!("{origin} is one of {count} shards, but others are of {others}"));
        }
        if let Some(first) = self.reports.get(&number) {
            return Err(format!(
                "shard {number}/{count} is there twice, in {} and in {origin}; if they come from two \
                 hosts, give each a --label",
                first.origin
            ));
        }
        self.reports.insert(number, report);
        Ok(())
    }

    fn join(self, is_alone: bool) -> Result<Option<Report>, String> {
        if let Some(missing) = (1..=self.count).find(|number| !self.reports.contains_key(number)) {
            return Err(self.describe_gap(missing, is_alone));
        }
        let mut joined: Option<Report> = None;
        let mut lines = Vec::new();
        for mut report in self.reports.into_values() {
            lines.extend(with_places(std::mem::take(&mut report.body)));
            match &mut joined {
                Some(joined) => summary::add(&mut joined.summary, &report.summary),
                None => joined = Some(report),
            }
        }
        lines.sort_by(|(a, _), (b, _)| a.cmp(b));
        let body = lines.into_iter().map(|(_, line)| line).collect();
        Ok(joined.map(|report| Report { body, ..report }))
    }

    fn describe_gap(&self, missing: u32, is_alone: bool) -> String {
        let label = self.label.as_ref().map(|label| format!(" of {label}")).unwrap_or_default();
        let more = match self.count as usize - self.reports.len() - 1 {
            0 => String::new(),
            more => format!(", and {more} more"),
        };
        let hint = match is_alone {
            true => "",
            false => "; shards of one run must have the same paths, flags and --label",
        };
        format!("shard {missing}/{}{label} is missing{more}{hint}", self.count)
    }
}

/// Where a line stands in an unsharded run.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Start,
    Section(u64),
    Partition(String, i64),
}

/// A report either marks its sections, or goes by topic and partition. A line that names neither
/// stays with the one before it.
fn with_places(body: Vec<Line>) -> impl Iterator<Item = (Place, Line)> {
    let mut place = Place::Start;
    body.into_iter().filter_map(move |line| {
        if let Some(order) = line.get("order")
            && line.is("section")
        {
            place = Place::Section(order);
            return None;
        }
        if !matches!(place, Place::Section(_))
            && let Some((topic, number)) = line.text("topic").zip(line.get("partition"))
        {
            place = Place::Partition(topic, number);
        }
        Some((place.clone(), line))
    })
}
