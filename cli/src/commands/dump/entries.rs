//! The entries of the files that hold no batches.

use itertools::Itertools;
use kfsck::{
    AbortedTransaction, DecodeError, EpochCheckpoint, EpochEntry, FileKind, KafkaFile,
    MetaProperties, OffsetCheckpoint, OffsetCheckpointEntry, OffsetIndex, OffsetIndexEntry,
    PartitionMetadata, ProducerSnapshot, ProducerState, TimeIndex, TimeIndexEntry,
    TransactionIndex,
};
use serde::Serialize;
use serde_json::Value;

use crate::output::json::{self, Fields, Origin};
use crate::output::{escape, units};

/// One entry. Its text has the same keys as its JSON line.
pub struct Entry {
    type_: &'static str,
    fields: Fields,
    /// What `--offsets` filters on.
    pub offset: Option<i64>,
}

#[derive(Serialize)]
struct EntryLine<'a> {
    #[serde(rename = "type")]
    type_: &'a str,
    #[serde(flatten)]
    fields: &'a Fields,
    #[serde(flatten)]
    origin: &'a Origin<'a>,
}

impl Entry {
    fn new(type_: &'static str, offset: Option<i64>) -> Self {
        Entry { type_, fields: Fields::default(), offset }
    }

    /// Adds a field, unless its value is `None`.
    fn field(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        let value = value.into();
        if !value.is_null() {
            self.fields.0.push((key, value));
        }
        self
    }

    pub fn json(&self, origin: &Origin<'_>) -> Vec<u8> {
        json::line(&EntryLine { type_: self.type_, fields: &self.fields, origin })
    }

    pub fn text(&self) -> String {
        let mut fields = self.fields.0.iter().map(|(key, value)| match (value, value.as_i64()) {
            (Value::String(text), _) => format!("{key}: {text}"),
            (_, Some(time)) if *key == "timestamp" => {
                format!("{key}: {time} ({})", units::time(time))
            }
            _ => format!("{key}: {value}"),
        });
        escape::text(&fields.join("  ")) + "\n"
    }
}

pub type Entries<'a> = Box<dyn Iterator<Item = Result<Entry, DecodeError>> + 'a>;

/// The entries in `bytes`, which are the content of `file`. An error is the last item.
pub fn of<'a>(file: &KafkaFile, bytes: &'a [u8]) -> Entries<'a> {
    let base = file.offset().unwrap_or(0);
    match file.kind() {
        FileKind::OffsetIndex => {
            Box::new(OffsetIndex::new(bytes, base).entries().map(index).map(Ok))
        }
        FileKind::TimeIndex => Box::new(TimeIndex::new(bytes, base).entries().map(time).map(Ok)),
        FileKind::TransactionIndex => Box::new(TransactionIndex::new(bytes).map_ok(aborted)),
        kind => match whole_file(kind, bytes) {
            Ok(entries) => Box::new(entries.into_iter().map(Ok)),
            Err(error) => Box::new(std::iter::once(Err(error))),
        },
    }
}

/// The kinds that are valid as a whole or not at all.
fn whole_file(kind: FileKind, bytes: &[u8]) -> Result<Vec<Entry>, DecodeError> {
    Ok(match kind {
        FileKind::ProducerSnapshot => {
            ProducerSnapshot::parse(bytes)?.producers().map(producer).collect()
        }
        FileKind::EpochCheckpoint => {
            EpochCheckpoint::parse(bytes)?.entries().iter().map(epoch).collect()
        }
        FileKind::OffsetCheckpoint => {
            OffsetCheckpoint::parse(bytes)?.entries().iter().map(checkpoint).collect()
        }
        FileKind::PartitionMetadata => vec![metadata(&PartitionMetadata::parse(bytes)?)],
        FileKind::MetaProperties => vec![properties(&MetaProperties::parse(bytes)?)],
        _ => vec![Entry::new("text_file", None).field("text", String::from_utf8_lossy(bytes))],
    })
}

fn index(entry: OffsetIndexEntry) -> Entry {
    Entry::new("index_entry", Some(entry.offset))
        .field("offset", entry.offset)
        .field("position", entry.position)
}

fn time(entry: TimeIndexEntry) -> Entry {
    Entry::new("time_index_entry", Some(entry.offset))
        .field("timestamp", entry.timestamp)
        .field("offset", entry.offset)
}

fn aborted(entry: AbortedTransaction) -> Entry {
    Entry::new("aborted_transaction", Some(entry.last_offset))
        .field("producer_id", entry.producer_id)
        .field("first_offset", entry.first_offset)
        .field("last_offset", entry.last_offset)
        .field("last_stable_offset", entry.last_stable_offset)
}

fn producer(state: ProducerState) -> Entry {
    let open_since = Some(state.transaction_first_offset).filter(|&offset| offset >= 0);
    Entry::new("producer", Some(state.last_offset))
        .field("producer_id", state.producer_id)
        .field("producer_epoch", state.producer_epoch)
        .field("last_sequence", state.last_sequence)
        .field("last_offset", state.last_offset)
        .field("offset_delta", state.offset_delta)
        .field("timestamp", state.timestamp)
        .field("coordinator_epoch", state.coordinator_epoch)
        .field("transaction_first_offset", open_since)
}

fn epoch(entry: &EpochEntry) -> Entry {
    Entry::new("epoch_entry", Some(entry.start_offset))
        .field("epoch", entry.epoch)
        .field("start_offset", entry.start_offset)
}

fn checkpoint(entry: &OffsetCheckpointEntry<'_>) -> Entry {
    Entry::new("checkpoint_entry", Some(entry.offset))
        .field("topic", entry.topic)
        .field("partition", entry.partition)
        .field("offset", entry.offset)
}

fn metadata(file: &PartitionMetadata) -> Entry {
    Entry::new("partition_metadata", None)
        .field("version", file.version())
        .field("topic_id", file.topic_id().to_string())
}

fn properties(file: &MetaProperties) -> Entry {
    Entry::new("meta_properties", None)
        .field("version", file.version())
        .field("node_id", file.node_id())
        .field("cluster_id", file.cluster_id())
        .field("directory_id", file.directory_id().map(|id| id.to_string()))
}
