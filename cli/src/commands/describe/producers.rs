//! `kfsck describe producers`.

use kfsck::ProducerDescription;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::text::Described;
use crate::output::json::{self, Offsets, TimeRange};
use crate::output::reporter::Reporter;
use crate::output::style::Painter;
use crate::output::table::{Table, cells, joined, or_dash};
use crate::output::units;

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "producer_activity")]
struct ProducerLine<'a> {
    cluster_id: Option<&'a str>,
    topic: &'a str,
    partition: i32,
    producer_id: Option<i64>,
    producer_epoch: Option<i16>,
    transactional_id: Option<&'a str>,
    batches: u64,
    records: u64,
    bytes: u64,
    #[serde(flatten)]
    offsets: Offsets,
    #[serde(flatten)]
    times: Option<TimeRange>,
    repeats: u64,
    repeated_offsets: Vec<[i64; 2]>,
}

impl Described for ProducerDescription {
    const SUBJECT: &str = "producers";
    const NONE: &str = "no producers";

    fn json(&self, reporter: &mut Reporter) {
        reporter.line(&ProducerLine {
            cluster_id: self.cluster_id.as_deref(),
            topic: &self.topic,
            partition: self.partition,
            producer_id: self.producer_id,
            producer_epoch: self.producer_epoch,
            transactional_id: self.transactional_id.as_deref(),
            batches: self.batches,
            records: self.records,
            bytes: self.bytes,
            offsets: Offsets::from(&self.offsets),
            times: self.time_span.clone().map(TimeRange::from),
            repeats: self.repeats,
            repeated_offsets: self.repeated_offsets.iter().map(json::pair).collect(),
        });
    }

    fn tables(producers: &[Self], painter: Painter) -> String {
        let mut table = Table::new(
            "TOPIC PARTITION PRODUCER EPOCH TRANSACTIONAL-ID BATCHES RECORDS SIZE OFFSETS TIME-SPAN",
        );
        let mut repeats = Table::new("TOPIC PARTITION PRODUCER REPEATED-BATCHES AT-OFFSETS");
        for it in producers {
            let producer = it.producer_id.map_or("none".into(), |id| id.to_string());
            table.add(cells![
                it.topic,
                it.partition,
                producer,
                or_dash(it.producer_epoch),
                or_dash(it.transactional_id.as_ref()),
                it.batches,
                it.records,
                units::size_cell(it.bytes),
                units::range(&it.offsets),
                or_dash(it.time_span.as_ref().map(units::time_span))
            ]);
            if it.repeats > 0 {
                let offsets = joined(it.repeated_offsets.iter().map(units::range));
                repeats.add(cells![it.topic, it.partition, producer, it.repeats, offsets]);
            }
        }
        table.render(painter) + &repeats.render(painter)
    }
}
