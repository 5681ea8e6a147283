//! The entries of the files that hold no batches.

use itertools::Itertools;
use kfsck::{
    AbortedTransaction, DecodeError, EpochCheckpoint, FileKind, KafkaFile, MetaProperties,
    OffsetCheckpoint, OffsetIndex, PartitionMetadata, ProducerSnapshot, ProducerState, TimeIndex,
    TransactionIndex,
};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::output::json::{self, Origin};
use crate::output::{escape, units};

/// One entry. Its text has the same keys as its JSON line.
#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    #[serde(rename = "index_entry")]
    Index {
        offset: i64,
        position: u64,
    },
    #[serde(rename = "time_index_entry")]
    TimeIndex {
        timestamp: i64,
        offset: i64,
    },
    AbortedTransaction {
        producer_id: i64,
        first_offset: i64,
        last_offset: i64,
        last_stable_offset: i64,
    },
    Producer {
        producer_id: i64,
        producer_epoch: i16,
        last_sequence: i32,
        last_offset: i64,
        offset_delta: i32,
        timestamp: i64,
        coordinator_epoch: i32,
        transaction_first_offset: Option<i64>,
    },
    #[serde(rename = "epoch_entry")]
    Epoch {
        epoch: i32,
        start_offset: i64,
    },
    #[serde(rename = "checkpoint_entry")]
    Checkpoint {
        topic: String,
        partition: i32,
        offset: i64,
    },
    PartitionMetadata {
        version: i32,
        topic_id: String,
    },
    MetaProperties {
        version: i32,
        node_id: Option<i32>,
        cluster_id: Option<String>,
        directory_id: Option<String>,
    },
    TextFile {
        text: String,
    },
}

#[derive(Serialize)]
struct EntryLine<'a> {
    #[serde(flatten)]
    entry: &'a Entry,
    #[serde(flatten)]
    origin: &'a Origin<'a>,
}

impl Entry {
    /// What `--offsets` filters on.
    pub fn offset(&self) -> Option<i64> {
        match *self {
            Entry::Index { offset, .. }
            | Entry::TimeIndex { offset, .. }
            | Entry::AbortedTransaction { last_offset: offset, .. }
            | Entry::Producer { last_offset: offset, .. }
            | Entry::Epoch { start_offset: offset, .. }
            | Entry::Checkpoint { offset, .. } => Some(offset),
            Entry::PartitionMetadata { .. }
            | Entry::MetaProperties { .. }
            | Entry::TextFile { .. } => None,
        }
    }

    pub fn json(&self, origin: &Origin<'_>) -> Vec<u8> {
        json::line(&EntryLine { entry: self, origin })
    }

    pub fn text(&self) -> String {
        let time = |time: &i64| format!("timestamp: {time} ({})", units::time(*time));
        let text = match self {
            Entry::Index { offset, position } => format!("offset: {offset}  position: {position}"),
            Entry::TimeIndex { timestamp, offset } => {
                format!("{}  offset: {offset}", time(timestamp))
            }
            Entry::AbortedTransaction {
                producer_id,
                first_offset,
                last_offset,
                last_stable_offset,
            } => format!(
                "producer_id: {producer_id}  first_offset: {first_offset}  \
                 last_offset: {last_offset}  last_stable_offset: {last_stable_offset}"
            ),
            Entry::Producer {
                producer_id,
                producer_epoch,
                last_sequence,
                last_offset,
                offset_delta,
                timestamp,
                coordinator_epoch,
                transaction_first_offset,
            } => format!(
                "producer_id: {producer_id}  producer_epoch: {producer_epoch}  \
                 last_sequence: {last_sequence}  last_offset: {last_offset}  \
                 offset_delta: {offset_delta}  {}  coordinator_epoch: {coordinator_epoch}{}",
                time(timestamp),
                optional("transaction_first_offset", transaction_first_offset),
            ),
            Entry::Epoch { epoch, start_offset } => {
                format!("epoch: {epoch}  start_offset: {start_offset}")
            }
            Entry::Checkpoint { topic, partition, offset } => {
                format!("topic: {topic}  partition: {partition}  offset: {offset}")
            }
            Entry::PartitionMetadata { version, topic_id } => {
                format!("version: {version}  topic_id: {topic_id}")
            }
            Entry::MetaProperties { version, node_id, cluster_id, directory_id } => format!(
                "version: {version}{}{}{}",
                optional("node_id", node_id),
                optional("cluster_id", cluster_id),
                optional("directory_id", directory_id),
            ),
            Entry::TextFile { text } => format!("text: {text}"),
        };
        escape::text(&text) + "\n"
    }
}

fn optional(key: &str, value: &Option<impl ToString>) -> String {
    value.as_ref().map(|value| format!("  {key}: {}", value.to_string())).unwrap_or_default()
}

pub type Entries<'a> = Box<dyn Iterator<Item = Result<Entry, DecodeError>> + 'a>;

/// The entries in `bytes`, which are the content of `file`. An error is the last item.
pub fn of<'a>(file: &KafkaFile, bytes: &'a [u8]) -> Entries<'a> {
    let base = file.offset().unwrap_or(0);
    match file.kind() {
        FileKind::OffsetIndex => Box::new(
            OffsetIndex::new(bytes, base)
                .entries()
                .map(|it| Ok(Entry::Index { offset: it.offset, position: it.position })),
        ),
        FileKind::TimeIndex => Box::new(
            TimeIndex::new(bytes, base)
                .entries()
                .map(|it| Ok(Entry::TimeIndex { timestamp: it.timestamp, offset: it.offset })),
        ),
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
            let checkpoint = EpochCheckpoint::parse(bytes)?;
            let entries = checkpoint.entries().iter();
            entries
                .map(|it| Entry::Epoch { epoch: it.epoch, start_offset: it.start_offset })
                .collect()
        }
        FileKind::OffsetCheckpoint => {
            let checkpoint = OffsetCheckpoint::parse(bytes)?;
            let entries = checkpoint.entries().iter();
            entries
                .map(|it| Entry::Checkpoint {
                    topic: it.topic.into(),
                    partition: it.partition,
                    offset: it.offset,
                })
                .collect()
        }
        FileKind::PartitionMetadata => {
            let metadata = PartitionMetadata::parse(bytes)?;
            let topic_id = metadata.topic_id().to_string();
            vec![Entry::PartitionMetadata { version: metadata.version(), topic_id }]
        }
        FileKind::MetaProperties => {
            let properties = MetaProperties::parse(bytes)?;
            vec![Entry::MetaProperties {
                version: properties.version(),
                node_id: properties.node_id(),
                cluster_id: properties.cluster_id().map(str::to_owned),
                directory_id: properties.directory_id().map(|id| id.to_string()),
            }]
        }
        _ => vec![Entry::TextFile { text: String::from_utf8_lossy(bytes).into_owned() }],
    })
}

fn aborted(entry: AbortedTransaction) -> Entry {
    let AbortedTransaction { producer_id, first_offset, last_offset, last_stable_offset, .. } =
        entry;
    Entry::AbortedTransaction { producer_id, first_offset, last_offset, last_stable_offset }
}

fn producer(state: ProducerState) -> Entry {
    Entry::Producer {
        producer_id: state.producer_id,
        producer_epoch: state.producer_epoch,
        last_sequence: state.last_sequence,
        last_offset: state.last_offset,
        offset_delta: state.offset_delta,
        timestamp: state.timestamp,
        coordinator_epoch: state.coordinator_epoch,
        transaction_first_offset: Some(state.transaction_first_offset)
            .filter(|&offset| offset >= 0),
    }
}
