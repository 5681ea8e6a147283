use super::filter::Kept;
use super::isolation::Outcomes;
use crate::format::{Batch, InternalTopic, Record};
use crate::io::{KafkaFile, Partition};
#[cfg(feature = "schemas")]
use crate::payload::{Decoder, Readable};

/// A batch that a [`Query`](crate::Query) selected, and where it comes from.
#[derive(Debug)]
pub struct Selected<'a> {
    pub(super) file: &'a KafkaFile,
    pub(super) partition: Option<&'a Partition>,
    pub(super) batch: Batch<'a>,
    pub(super) kept: &'a Kept<'a>,
    pub(super) outcomes: Option<&'a Outcomes>,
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

    /// Whether its records belong to a transaction that was aborted. A marker never does.
    ///
    /// The first such question about a transactional batch of a file reads ahead to the markers,
    /// even beyond the offsets of the query.
    #[inline]
    pub fn is_aborted(&self) -> bool {
        self.outcomes.is_some_and(|outcomes| outcomes.is_aborted(&self.batch))
    }

    /// Whether its records belong to a transaction that no marker in this copy of the log ends.
    /// It may yet be committed or aborted. This reads ahead as [`is_aborted`](Self::is_aborted) does.
    #[inline]
    pub fn is_in_open_transaction(&self) -> bool {
        self.outcomes.is_some_and(|outcomes| outcomes.is_open(&self.batch))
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
