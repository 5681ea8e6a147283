use super::filter::Filter;
use crate::format::batch::Batch;
use crate::format::record::Record;
use crate::format::records::Records;
use crate::layout::file::KafkaFile;
use crate::layout::partition::Partition;

/// A batch that a [`Query`](crate::Query) selected, and where it comes from.
#[derive(Debug)]
pub struct Selected<'a> {
    pub(super) file: &'a KafkaFile,
    pub(super) partition: Option<&'a Partition>,
    pub(super) batch: Batch<'a>,
    pub(super) records: Option<Records<'a>>,
    pub(super) filter: &'a Filter,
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
        let filter = self.filter;
        self.records
            .clone()
            .into_iter()
            .flatten()
            .map_while(Result::ok)
            .filter(|record| filter.keeps(record))
    }
}
