//! What a start would do, as text.

use std::collections::BTreeSet;

use itertools::Itertools;
use kfsck::{FileChange, LogDirForecast, ReleaseSource, Start, Unexamined};

use super::lines::size_after;
use crate::output::style::{self, Painter};
use crate::output::{escape, units};

pub fn change(change: &FileChange) -> String {
    let size = size_after(change).map(|size| format!(" to {}", units::count(size, "byte")));
    format!("{:<7} {}{}\n", change.action(), escape::path(change.path()), size.unwrap_or_default())
}

/// "d: the broker would start, ...".
pub fn log_dir(dir: &LogDirForecast, painter: Painter) -> String {
    let (style, outcome) = match dir.start() {
        Start::Ok if dir.partitions().is_empty() => (style::GOOD, "the broker would start"),
        Start::Ok => (style::BOLD, "the broker would start"),
        Start::Abort => (style::ERROR, "the start would abort"),
        Start::Offline => (style::ERROR, "the log dir would go offline"),
        _ => (style::WARNING, "whether the broker would start is not known"),
    };
    let partitions = dir.partitions();
    let losing =
        partitions.iter().filter(|partition| !partition.removed_offsets().is_empty()).count();
    let stray = partitions.iter().filter(|it| it.is_stray() && !it.is_deleted()).count();
    let records: u64 = partitions.iter().map(|partition| partition.intact_records()).sum();
    let effects = [
        (losing > 0).then(|| {
            let (records, losing) =
                (units::count(records, "intact record"), units::count(losing, "partition"));
            format!("deletes {records} from {losing}")
        }),
        (stray > 0).then(|| format!("sets {} aside", units::count(stray, "partition"))),
        (dir.scanned_bytes() > 0).then(|| format!("verifies {}", units::size(dir.scanned_bytes()))),
    ];
    let effects: Vec<_> = effects.into_iter().flatten().collect();
    let effects = match dir.start() {
        _ if effects.is_empty() => String::new(),
        Start::Abort | Start::Offline => format!("; one that gets through {}", effects.join(", ")),
        _ => format!("; it {}", effects.join(", ")),
    };
    let source = match dir.release_source() {
        ReleaseSource::Registered => ", which last ran",
        ReleaseSource::Assumed => ", assumed: see --kafka",
        _ => "",
    };
    let (path, outcome) = (escape::path(dir.path()), painter.paint(style, outcome));
    format!("{path} (Kafka {}{source}): {outcome}{effects}\n", dir.release())
}

/// What the verdict does not cover, a line for each.
pub fn unexamined(all: &BTreeSet<Unexamined>) -> String {
    let line = |what: &Unexamined| {
        match what {
        Unexamined::Rejoining => "who leads and who truncates on rejoining, which takes the metadata log and every replica's log dir".into(),
        Unexamined::Controllers => "the metadata logs of controllers that are not among the paths".into(),
        Unexamined::OtherLogDirs => "a broker's other log dirs".into(),
        Unexamined::BrokerSettings => "server.properties, so Kafka's defaults are assumed (see --config)".into(),
        Unexamined::TopicSettings => "the topics' own settings".into(),
        Unexamined::RemoteRetention => "retention of tiered topics".into(),
        other => other.to_string(),
    }
    };
    all.iter().map(|what| format!("not examined: {}\n", line(what))).collect()
}

/// Counts the changes that are not listed.
#[derive(Default)]
pub struct Changes {
    counts: Vec<(String, u64)>,
    has_a_segment: bool,
}

impl Changes {
    pub fn add(&mut self, change: &FileChange) {
        self.has_a_segment |= change.path().extension().is_none_or(|ending| ending == "log");
        let action = change.action().to_string();
        match self.counts.iter_mut().find(|(counted, _)| *counted == action) {
            Some((_, count)) => *count += 1,
            None => self.counts.push((action, 1)),
        }
    }

    pub fn line(&self) -> String {
        let counts = self.counts.iter().map(|(action, n)| format!("{n} to {action}")).join(", ");
        let what = if self.has_a_segment { "files" } else { "indexes, snapshots and leftovers" };
        if counts.is_empty() { counts } else { format!("{what}: {counts} (see --verbose)\n") }
    }
}
