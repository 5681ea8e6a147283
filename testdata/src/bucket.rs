//! Uploads segments of the partition `t-0`, as the plugins of tiered storage do.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Map, Value, json};

use crate::batch::Record;

const TOPIC_ID: &str = "kfsckTestTopicIdAAAAAA";

/// What writes the objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plugin {
    /// Kafka's `LocalTieredStorage`.
    Kafka,
    /// Aiven's, under the prefix `eu`.
    Aiven,
    /// The same, with compression in chunks of this size.
    AivenZstd(usize),
}

/// A segment that was uploaded.
#[derive(Debug)]
pub struct Upload {
    /// The path of its objects, without their suffix.
    pub stem: PathBuf,
    /// What `__remote_log_metadata` says of it.
    pub record: Record,
}

impl Plugin {
    /// Uploads the closed segment of `partition` that holds these offsets.
    pub fn upload(self, partition: &Path, offsets: RangeInclusive<i64>, bucket: &Path) -> Upload {
        let (start, end) = (*offsets.start(), *offsets.end());
        let read = |offset: i64, suffix| fs::read(partition.join(format!("{offset:020}.{suffix}")));
        let (log, times) = (read(start, "log").unwrap(), read(start, "timeindex").unwrap());
        let time = i64::from_be_bytes(*times[times.len() - 12..].first_chunk().unwrap());
        let (checkpoint, epochs) = epochs(partition, &offsets);
        let indexes = [
            ("index", "offset", read(start, "index").ok()),
            ("timeindex", "timestamp", Some(times)),
            ("snapshot", "producerSnapshot", read(end + 1, "snapshot").ok()),
            ("leader_epoch_checkpoint", "leaderEpoch", Some(checkpoint.into_bytes())),
            ("txnindex", "transaction", read(start, "txnindex").ok()),
        ];
        let id = BASE64_URL_SAFE_NO_PAD.encode((end as u128 + 1).to_be_bytes());
        let directory = match self {
            Plugin::Kafka => bucket.join(format!("kafka-tiered-storage/t-0-{TOPIC_ID}")),
            _ => bucket.join(format!("eut-{TOPIC_ID}/0")),
        };
        fs::create_dir_all(&directory).unwrap();
        let record = Record::uploaded(offsets, &epochs, time, log.len() as u32);
        let upload = Upload { stem: directory.join(format!("{start:020}-{id}")), record };
        let write = |suffix, bytes: &[u8]| fs::write(upload.object(suffix), bytes).unwrap();
        if self == Plugin::Kafka {
            write("log", &log);
            indexes
                .iter()
                .for_each(|(suffix, _, bytes)| bytes.iter().for_each(|it| write(suffix, it)));
            return upload;
        }

        let (mut joined, mut places) = (Vec::new(), Map::new());
        for (_, field, bytes) in indexes {
            let place =
                bytes.as_ref().map(|it| json!({"position": joined.len(), "size": it.len()}));
            places.insert(field.into(), place.into());
            joined.extend(bytes.unwrap_or_default());
        }
        let (object, chunks) = self.chunked(log);
        let topic = json!({"topicId": TOPIC_ID, "topicPartition": {"topic": "t", "partition": 0}});
        let epochs =
            Map::from_iter(epochs.iter().map(|(epoch, at)| (epoch.to_string(), json!(at))));
        let manifest = json!({
            "version": "1", "chunkIndex": chunks, "segmentIndexes": places, "compression": self != Plugin::Aiven,
            "remoteLogSegmentMetadata": {
                "remoteLogSegmentId": {"topicIdPartition": topic, "id": id},
                "startOffset": start, "endOffset": end, "maxTimestampMs": time, "segmentLeaderEpochs": epochs,
            },
        });
        write("log", &object);
        write("indexes", &joined);
        write("rsm-manifest", manifest.to_string().as_bytes());
        upload
    }

    /// The object and its chunk index.
    fn chunked(self, log: Vec<u8>) -> (Vec<u8>, Value) {
        let len = log.len();
        let Plugin::AivenZstd(chunk_bytes) = self else {
            let index = json!({
                "type": "fixed", "originalChunkSize": 4096, "originalFileSize": len,
                "transformedChunkSize": 4096, "finalTransformedChunkSize": (len - 1) % 4096 + 1,
            });
            return (log, index);
        };
        let compress = |bytes: &[u8]| zstd::bulk::compress(bytes, 1).unwrap();
        let chunks = Vec::from_iter(log.chunks(chunk_bytes).map(compress));
        let mut list = Vec::from((chunks.len() as u32).to_be_bytes());
        if chunks.len() > 1 {
            // Distances from 0, four bytes each.
            list.extend([0, 0, 0, 0, 4]);
        }
        list.extend(chunks.iter().flat_map(|chunk| (chunk.len() as u32).to_be_bytes()));
        let index = json!({
            "type": "variable", "originalChunkSize": chunk_bytes, "originalFileSize": len,
            "transformedChunks": BASE64_STANDARD.encode(compress(&list)),
        });
        (chunks.concat(), index)
    }
}

impl Upload {
    /// The path of one of its objects.
    pub fn object(&self, suffix: &str) -> PathBuf {
        self.stem.with_extension(suffix)
    }

    /// The paths of all that are there.
    pub fn objects(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.stem.parent().unwrap()).unwrap();
        let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
        paths.retain(|path| path.with_extension("") == self.stem);
        paths.sort();
        paths
    }
}

/// The checkpoint of the log up to the end of `offsets`, and the epochs within them.
fn epochs(partition: &Path, offsets: &RangeInclusive<i64>) -> (String, Vec<(i32, i64)>) {
    let text = fs::read_to_string(partition.join("leader-epoch-checkpoint")).unwrap();
    let rows = text.lines().filter_map(|line| line.split_once(' '));
    let mut rows: Vec<(i32, i64)> =
        rows.map(|(epoch, at)| (epoch.parse().unwrap(), at.parse().unwrap())).collect();
    rows.retain(|(_, start)| start <= offsets.end());
    let lines = String::from_iter(rows.iter().map(|(epoch, start)| format!("{epoch} {start}\n")));
    let checkpoint = format!("0\n{}\n{lines}", rows.len());
    rows.drain(..rows.partition_point(|(_, start)| start <= offsets.start()) - 1);
    rows[0].1 = *offsets.start();
    (checkpoint, rows)
}
