//! `kfsck describe timeline`.

use kfsck::TimelineEvent;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::text::Described;
use crate::output::reporter::Reporter;
use crate::output::style::Painter;
use crate::output::table::{Table, cells};
use crate::output::units;

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "event")]
struct EventLine<'a> {
    cluster_id: Option<&'a str>,
    timestamp: i64,
    offset: i64,
    kind: String,
    nodes: &'a [i32],
    topics: &'a [String],
    partitions: Vec<Place<'a>>,
    message: &'a str,
}

#[derive(Serialize)]
struct Place<'a> {
    topic: &'a str,
    partition: i32,
}

impl Described for TimelineEvent {
    const SUBJECT: &str = "timeline";
    const NONE: &str = "no events";

    fn json(&self, reporter: &mut Reporter) {
        let places = self.partitions.iter().map(|(topic, n)| Place { topic, partition: *n });
        reporter.line(&EventLine {
            cluster_id: self.cluster_id.as_deref(),
            timestamp: self.time,
            offset: self.offset,
            kind: self.kind.to_string(),
            nodes: &self.nodes,
            topics: &self.topics,
            partitions: places.collect(),
            message: &self.message,
        });
    }

    fn tables(events: &[Self], painter: Painter) -> String {
        let mut table = Table::new("TIME EVENT WHAT");
        for event in events {
            table.add(cells![units::time(event.time), event.kind, event.message]);
        }
        table.render(painter)
    }
}
