use super::filter::Kept;
use super::visit::QueriedPart;
use crate::format::{Batch, Record};
use crate::io::{KafkaFile, Partition};
#[cfg(feature = "schemas")]
use crate::payload::{Decoder, Readable};

/// A batch that a [`Query`](crate::Query) selected, and where it comes from.
#[derive(Debug)]
pub struct Selected<'a> {
    pub(super) part: &'a QueriedPart<'a>,
    pub(super) batch: Batch<'a>,
    pub(super) kept: &'a Kept<'a>,
}

impl<'a> Selected<'a> {
    /// The file that holds the batch.
    pub fn file(&self) -> &'a KafkaFile {
        &self.part.log.segments[self.part.segment].log
    }

    /// The directory of that file, unless it lies in the root of a log dir.
    pub fn partition(&self) -> Option<&'a Partition> {
        self.part.partition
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
        self.batch.is_transactional_data()
            && self.part.isolation().is_aborted(self.part.segment, &self.batch)
    }

    /// Whether its records belong to a transaction that no marker in this copy of the log ends.
    /// It may yet be committed or aborted. This reads ahead as [`is_aborted`](Self::is_aborted) does.
    #[inline]
    pub fn is_in_open_transaction(&self) -> bool {
        self.batch.is_transactional_data()
            && self.part.isolation().is_open(self.part.segment, &self.batch)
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
        let topic = &self.part.filter.topic;
        match self.batch.is_control() {
            true => decoder.control(record),
            false => decoder.data(record, topic.internal, topic.name.as_deref()),
        }
    }
}
