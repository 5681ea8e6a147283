use super::filter::Kept;
use crate::format::batch::Batch;
use crate::format::internal::topic::InternalTopic;
use crate::format::record::Record;
use crate::layout::file::KafkaFile;
use crate::layout::partition::Partition;
#[cfg(feature = "schemas")]
use crate::payload::decoder::{Decoder, Readable};

/// A batch that a [`Query`](crate::Query) selected, and where it comes from.
#[derive(Debug)]
pub struct Selected<'a> {
    pub(super) file: &'a KafkaFile,
    pub(super) partition: Option<&'a Partition>,
    pub(super) batch: Batch<'a>,
    pub(super) kept: &'a Kept<'a>,
    #[cfg_attr(not(feature = "schemas"), allow(dead_code))]
    pub(super) internal_topic: Option<InternalTopic>,
}

impl<'a> Selected<'a> {
    /// The file that holds the batch.
    pub fn file(&self) -> &'a KafkaFile {
        self.file
    }

    /// The directory of that file, unless it lies in the root of a log dir.
    pub fn partition(&self) -> Option<&'a Partition> {
        self.partition
    }

    /// The batch. Its checksum holds.
    pub fn batch(&self) -> &Batch<'a> {
        &self.batch
    }

    /// Its records that pass the filters. There may be none in a query for
    /// [batches only](crate::Query::batches_only).
    pub fn records(&self) -> impl Iterator<Item = Record<'a>> + use<'a> {
        self.kept.records()
    }

    /// How many [`records`](Self::records) there are.
    pub fn record_count(&self) -> u64 {
        self.kept.kept_records
    }

    /// The key and the value of one of its records, decoded as their topic or their framing says.
    #[cfg(feature = "schemas")]
    pub fn decode<'r>(
        &self,
        record: &Record<'r>,
        decoder: &Decoder,
    ) -> (Readable<'r>, Readable<'r>) {
        match self.batch.is_control() {
            true => decoder.control(record),
            false => decoder.data(record, self.internal_topic),
        }
    }
}
