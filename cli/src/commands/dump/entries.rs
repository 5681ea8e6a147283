//! The entries of the files that hold no batches.

use std::io::Write;

use Cell::{Number, Text, Time};
use kfsck::{
    DecodeError, EpochCheckpoint, FileKind, KafkaFile, MetaProperties, OffsetCheckpoint,
    OffsetIndex, PartitionMetadata, ProducerSnapshot, TimeIndex, TransactionIndex,
};

use crate::output::json::Object;
use crate::output::{escape, units};

/// One entry, with the keys that its JSON line has.
pub struct Row {
    type_: &'static str,
    /// What `--offsets` filters on.
    pub offset: Option<i64>,
    cells: Vec<(&'static str, Cell)>,
}

enum Cell {
    Number(i64),
    Time(i64),
    Text(String),
}

impl Row {
    fn new(
        type_: &'static str,
        offset: Option<i64>,
        cells: impl IntoIterator<Item = (&'static str, Cell)>,
    ) -> Self {
        Row { type_, offset, cells: cells.into_iter().collect() }
    }

    /// `origin` is the fragment that names the file and the partition.
    pub fn json(&self, out: &mut Vec<u8>, origin: &[u8]) {
        let mut line = Object::line(out, self.type_);
        line.extend(origin);
        for (key, cell) in &self.cells {
            match cell {
                Number(number) | Time(number) => line.field(key, number),
                Text(text) => line.field(key, text),
            };
        }
    }

    pub fn text(&self, out: &mut Vec<u8>) {
        let cells = self.cells.iter().map(|(key, cell)| match cell {
            Number(number) => format!("{key}: {number}"),
            Time(time) => format!("{key}: {time} ({})", units::time(*time)),
            Text(text) => format!("{key}: {}", escape::text(text)),
        });
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ")).expect("a vector grows");
    }
}

pub type Rows<'a> = Box<dyn Iterator<Item = Result<Row, DecodeError>> + 'a>;

/// The entries in `bytes`, which are the content of `file`. An error is the last item.
pub fn rows<'a>(file: &KafkaFile, bytes: &'a [u8]) -> Rows<'a> {
    let base = file.offset().unwrap_or(0);
    match file.kind() {
        FileKind::OffsetIndex => Box::new(OffsetIndex::new(bytes, base).entries().map(|entry| {
            let cells =
                [("offset", Number(entry.offset)), ("position", Number(entry.position as i64))];
            Ok(Row::new("index_entry", Some(entry.offset), cells))
        })),
        FileKind::TimeIndex => Box::new(TimeIndex::new(bytes, base).entries().map(|entry| {
            let cells = [("timestamp", Time(entry.timestamp)), ("offset", Number(entry.offset))];
            Ok(Row::new("time_index_entry", Some(entry.offset), cells))
        })),
        FileKind::TransactionIndex => Box::new(TransactionIndex::new(bytes).map(|entry| {
            let entry = entry?;
            let cells = [
                ("producer_id", Number(entry.producer_id)),
                ("first_offset", Number(entry.first_offset)),
                ("last_offset", Number(entry.last_offset)),
                ("last_stable_offset", Number(entry.last_stable_offset)),
            ];
            Ok(Row::new("aborted_transaction", Some(entry.last_offset), cells))
        })),
        kind => match whole_file(kind, bytes) {
            Ok(rows) => Box::new(rows.into_iter().map(Ok)),
            Err(error) => Box::new(std::iter::once(Err(error))),
        },
    }
}

/// The kinds that are valid as a whole or not at all.
fn whole_file(kind: FileKind, bytes: &[u8]) -> Result<Vec<Row>, DecodeError> {
    Ok(match kind {
        FileKind::ProducerSnapshot => {
            ProducerSnapshot::parse(bytes)?.producers().map(producer).collect()
        }
        FileKind::EpochCheckpoint => {
            let row = |entry: &kfsck::EpochEntry| {
                let cells = [
                    ("epoch", Number(entry.epoch.into())),
                    ("start_offset", Number(entry.start_offset)),
                ];
                Row::new("epoch_entry", Some(entry.start_offset), cells)
            };
            EpochCheckpoint::parse(bytes)?.entries().iter().map(row).collect()
        }
        FileKind::OffsetCheckpoint => {
            let row = |entry: &kfsck::OffsetCheckpointEntry<'_>| {
                let cells = [
                    ("topic", Text(entry.topic.into())),
                    ("partition", Number(entry.partition.into())),
                    ("offset", Number(entry.offset)),
                ];
                Row::new("checkpoint_entry", Some(entry.offset), cells)
            };
            OffsetCheckpoint::parse(bytes)?.entries().iter().map(row).collect()
        }
        FileKind::PartitionMetadata => {
            let metadata = PartitionMetadata::parse(bytes)?;
            let cells = [
                ("version", Number(metadata.version().into())),
                ("topic_id", Text(metadata.topic_id().to_string())),
            ];
            vec![Row::new("partition_metadata", None, cells)]
        }
        FileKind::MetaProperties => {
            let properties = MetaProperties::parse(bytes)?;
            let cells = [
                Some(("version", Number(properties.version().into()))),
                properties.node_id().map(|id| ("node_id", Number(id.into()))),
                properties.cluster_id().map(|id| ("cluster_id", Text(id.into()))),
                properties.directory_id().map(|id| ("directory_id", Text(id.to_string()))),
            ];
            vec![Row::new("meta_properties", None, cells.into_iter().flatten())]
        }
        _ => vec![Row::new(
            "text_file",
            None,
            [("text", Text(String::from_utf8_lossy(bytes).into_owned()))],
        )],
    })
}

fn producer(state: kfsck::ProducerState) -> Row {
    let open_transaction = Some(state.transaction_first_offset).filter(|&offset| offset >= 0);
    let cells = [
        ("producer_id", Number(state.producer_id)),
        ("producer_epoch", Number(state.producer_epoch.into())),
        ("last_sequence", Number(state.last_sequence.into())),
        ("last_offset", Number(state.last_offset)),
        ("offset_delta", Number(state.offset_delta.into())),
        ("timestamp", Time(state.timestamp)),
        ("coordinator_epoch", Number(state.coordinator_epoch.into())),
    ];
    let open = open_transaction.map(|offset| ("transaction_first_offset", Number(offset)));
    Row::new("producer", Some(state.last_offset), cells.into_iter().chain(open))
}
