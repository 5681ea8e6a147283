//! `kfsck describe timeline`.

use kfsck::TimelineEvent;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::text::Described;
use crate::output::reporter::Reporter;
use crate::output::style::Painter;
use crate::output::table::Table;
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
    const NONE: &str = "no events";

    fn cluster_id(&self) -> Option<&str> {
        self.cluster_id.as_deref()
    }

    fn json(&self, reporter: &mut Reporter) {
        reporter.line(&EventLine {
            cluster_id: self.cluster_id(),
            timestamp: self.time,
            offset: self.offset,
            kind: self.kind.to_string(),
            nodes: &self.nodes,
            topics: &self.topics,
            partitions: self
                .partitions
                .iter()
                .map(|(topic, number)| Place { topic, partition: *number })
                .collect(),
            message: &self.message,
        });
    }

    fn tables(events: &[Self], painter: Painter) -> String {
        let mut table = Table::new("TIME EVENT WHAT");
        for event in events {
            table.add([units::time(event.time), event.kind.to_string(), event.message.clone()]);
        }
        table.render(painter)
    }
}
