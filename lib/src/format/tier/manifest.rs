//! The `.rsm-manifest` that Aiven's plugin writes last, once a segment's other objects are there.

use std::collections::BTreeMap;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::chunks::ChunkIndex;
use super::key::{Layout, ObjectKind, PartitionKey};
use super::segment::RemoteSegment;
use crate::base::{DecodeError, DecodeErrorKind, Offset, Position, Uuid};
use crate::format::epoch_history::EpochHistory;
use crate::format::file_name::PartitionName;
use crate::format::text::checkpoint::EpochEntry;

/// What encryption adds to a chunk: an IV before it, and a tag after it.
pub(crate) const IV_BYTES: usize = 12;
const SEAL_BYTES: u32 = IV_BYTES as u32 + 16;

#[derive(Debug)]
pub(crate) struct UploadManifest {
    pub(crate) chunks: ChunkIndex,
    /// What the `.indexes` object holds, in its order.
    pub(crate) indexes: Vec<(ObjectKind, Range<Position>)>,
    pub(crate) is_compressed: bool,
    pub(crate) encryption: Option<Encryption>,
    /// The plugin never reads this part, so it may be absent.
    pub(crate) segment: Option<(PartitionKey, RemoteSegment)>,
}

#[derive(Debug)]
pub(crate) struct Encryption {
    /// What the brokers call the RSA key that the segment's own key is wrapped with.
    pub(crate) key_id: String,
    pub(crate) wrapped_key: Vec<u8>,
    pub(crate) associated_data: Vec<u8>,
}

impl UploadManifest {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, DecodeError> {
        let malformed = |cause: serde_json::Error| {
            DecodeError::new(DecodeErrorKind::Invalid, "JSON", cause.column() as u64)
        };
        if serde_json::from_slice::<VersionJson>(bytes).map_err(malformed)?.version != "1" {
            return Err(DecodeError::new(DecodeErrorKind::Unsupported, "version", 0));
        }
        let json: ManifestJson = serde_json::from_slice(bytes).map_err(malformed)?;
        let chunks = json.chunk_index.read()?;
        let segment = json.remote_log_segment_metadata.map(|it| it.read(chunks.original_bytes));
        let manifest = UploadManifest {
            chunks,
            indexes: json.segment_indexes.read()?,
            is_compressed: json.compression,
            encryption: json.encryption.map(EncryptionJson::read).transpose()?,
            segment: segment.transpose()?,
        };
        manifest.has_fitting_sizes().then_some(manifest).ok_or(invalid("chunkIndex"))
    }

    /// Whether the `.log` object is the segment as it was.
    pub(crate) fn is_plain(&self) -> bool {
        !self.is_compressed && self.encryption.is_none()
    }

    /// The size of the `.indexes` object.
    pub(crate) fn indexes_bytes(&self) -> u64 {
        self.indexes.last().map_or(0, |(_, bytes)| bytes.end)
    }

    /// An index is one chunk, and is never compressed. An empty one is not encrypted either.
    pub(crate) fn as_one_chunk(&self, stored: &Range<Position>) -> ChunkIndex {
        let stored = (stored.end - stored.start) as u32;
        let original = stored.saturating_sub(self.seal_bytes());
        ChunkIndex::fixed(original, original, stored, stored)
    }

    fn seal_bytes(&self) -> u32 {
        if self.encryption.is_some() { SEAL_BYTES } else { 0 }
    }

    /// Without compression, the stored sizes follow from the original ones.
    fn has_fitting_sizes(&self) -> bool {
        let (chunks, len) = (&self.chunks, |bytes: Range<Position>| bytes.end - bytes.start);
        let fits = |chunk| {
            len(chunks.stored(chunk)) == len(chunks.original(chunk)) + u64::from(self.seal_bytes())
        };
        self.is_compressed || chunks.count().checked_sub(1).is_none_or(|last| fits(0) && fits(last))
    }
}

fn invalid(field: &'static str) -> DecodeError {
    DecodeError::new(DecodeErrorKind::Invalid, field, 0)
}

fn base64(text: &str, field: &'static str) -> Result<Vec<u8>, DecodeError> {
    BASE64_STANDARD.decode(text).map_err(|_| invalid(field))
}

#[derive(Deserialize)]
struct VersionJson {
    version: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ManifestJson {
    chunk_index: ChunksJson,
    segment_indexes: IndexesJson,
    compression: bool,
    encryption: Option<EncryptionJson>,
    remote_log_segment_metadata: Option<SegmentJson>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChunksJson {
    original_chunk_size: std::num::NonZeroU32,
    original_file_size: u32,
    #[serde(flatten)]
    stored: StoredJson,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum StoredJson {
    Fixed { transformed_chunk_size: u32, final_transformed_chunk_size: u32 },
    Variable { transformed_chunks: String },
}

impl ChunksJson {
    fn read(self) -> Result<ChunkIndex, DecodeError> {
        let (chunk, file) = (self.original_chunk_size.get(), self.original_file_size);
        match self.stored {
            _ if file > i32::MAX as u32 => Err(invalid("originalFileSize")),
            StoredJson::Fixed {
                transformed_chunk_size: each,
                final_transformed_chunk_size: last,
            } => Ok(ChunkIndex::fixed(chunk, file, each, last)),
            StoredJson::Variable { transformed_chunks: list } => {
                ChunkIndex::listed(chunk, file, &base64(&list, "transformedChunks")?)
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct IndexesJson {
    offset: PlaceJson,
    timestamp: PlaceJson,
    producer_snapshot: PlaceJson,
    leader_epoch: PlaceJson,
    transaction: Option<PlaceJson>,
}

#[derive(Deserialize)]
struct PlaceJson {
    position: u32,
    size: u32,
}

impl IndexesJson {
    fn read(self) -> Result<Vec<(ObjectKind, Range<Position>)>, DecodeError> {
        let always = [
            (ObjectKind::OffsetIndex, self.offset),
            (ObjectKind::TimeIndex, self.timestamp),
            (ObjectKind::ProducerSnapshot, self.producer_snapshot),
            (ObjectKind::Epochs, self.leader_epoch),
        ];
        let aborts = self.transaction.map(|place| (ObjectKind::TransactionIndex, place));
        let (mut indexes, mut end) = (Vec::new(), 0);
        for (kind, PlaceJson { position, size }) in always.into_iter().chain(aborts) {
            if Position::from(position) != end {
                return Err(invalid("segmentIndexes"));
            }
            end += u64::from(size);
            indexes.push((kind, position.into()..end));
        }
        Ok(indexes)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EncryptionJson {
    data_key: String,
    aad: String,
}

impl EncryptionJson {
    fn read(self) -> Result<Encryption, DecodeError> {
        let (key_id, wrapped) = self.data_key.rsplit_once(':').ok_or(invalid("dataKey"))?;
        Ok(Encryption {
            key_id: key_id.to_owned(),
            wrapped_key: base64(wrapped, "dataKey")?,
            associated_data: base64(&self.aad, "aad")?,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SegmentJson {
    remote_log_segment_id: SegmentIdJson,
    start_offset: Offset,
    end_offset: Offset,
    max_timestamp_ms: i64,
    segment_leader_epochs: BTreeMap<i32, Offset>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SegmentIdJson {
    topic_id_partition: TopicIdJson,
    id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TopicIdJson {
    topic_id: String,
    topic_partition: PartitionJson,
}

#[derive(Deserialize)]
struct PartitionJson {
    topic: String,
    partition: i32,
}

impl SegmentJson {
    fn read(self, bytes: u64) -> Result<(PartitionKey, RemoteSegment), DecodeError> {
        if !(0..=self.end_offset).contains(&self.start_offset) || self.end_offset == Offset::MAX {
            return Err(invalid("endOffset"));
        }
        let SegmentIdJson { topic_id_partition: topic, id } = self.remote_log_segment_id;
        let key = PartitionKey {
            layout: Layout::Aiven,
            name: PartitionName::live(
                &topic.topic_partition.topic,
                topic.topic_partition.partition,
            ),
            topic_id: Uuid::parse(&topic.topic_id).ok_or(invalid("topicId"))?,
        };
        let rows = self.segment_leader_epochs.into_iter();
        let rows =
            Vec::from_iter(rows.map(|(epoch, start_offset)| EpochEntry { epoch, start_offset }));
        if rows.iter().any(|row| row.start_offset < 0)
            || EpochHistory::first_disorder(&rows).is_some()
        {
            return Err(invalid("segmentLeaderEpochs"));
        }
        let segment = RemoteSegment {
            id: Uuid::parse(&id).ok_or(invalid("id"))?,
            offsets: self.start_offset..=self.end_offset,
            epochs: EpochHistory::new(&rows),
            max_timestamp: self.max_timestamp_ms,
            bytes,
        };
        Ok((key, segment))
    }
}
