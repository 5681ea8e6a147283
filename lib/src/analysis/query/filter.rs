//! Which batches and records a query keeps.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::predicate::{LogTopic, Omitted, Predicate};
use crate::base::{DecodeError, Offset, Position, Timestamp};
use crate::engine::log::Isolation;
use crate::format::{Batch, Decompressor, Record, Records};

#[derive(Clone, Debug, Default)]
pub(super) struct Filter {
    pub(super) offsets: Option<RangeInclusive<Offset>>,
    pub(super) times: Option<RangeInclusive<Timestamp>>,
    pub(super) key: Option<Vec<u8>>,
    pub(super) producer_id: Option<i64>,
    pub(super) position: Option<Position>,
    /// The transactions of the log being read, if aborted records are to be left out.
    pub(super) committed_only: Option<Arc<Isolation>>,
    pub(super) predicates: Vec<Arc<dyn Predicate>>,
    pub(super) topic: LogTopic,
    pub(super) is_for_batches: bool,
}

/// A batch that passed the filter.
#[derive(Debug)]
pub(super) struct Kept<'a> {
    /// Validated to the end. Absent when the batch was selected by its header.
    pub(super) records: Option<Records<'a>>,
    pub(super) kept_records: u64,
    omitted: Omitted,
}

impl<'a> Kept<'a> {
    #[inline]
    pub(super) fn records<'k>(&'k self) -> impl Iterator<Item = Record<'a>> + use<'a, 'k> {
        let mut records = self.records.clone();
        let mut places = 0..;
        std::iter::from_fn(move || {
            loop {
                let record = records.as_mut()?.next()?.ok()?;
                if !self.omitted.contains(places.next()?) {
                    return Some(record);
                }
            }
        })
    }
}

impl Filter {
    pub(super) fn narrow_offsets(&mut self, to: RangeInclusive<Offset>) {
        let old = self.offsets.take().unwrap_or(Offset::MIN..=Offset::MAX);
        self.offsets = Some(*old.start().max(to.start())..=*old.end().min(to.end()));
    }

    pub(super) fn overlaps(&self, other: &RangeInclusive<Offset>) -> bool {
        self.offsets.as_ref().is_none_or(|own| {
            !own.is_empty() && own.start() <= other.end() && other.start() <= own.end()
        })
    }

    #[inline]
    pub(super) fn drops_as_aborted(&self, segment: usize, batch: &Batch<'_>) -> bool {
        self.committed_only.as_ref().is_some_and(|isolation| isolation.is_aborted(segment, batch))
    }

    /// Whether the header allows that the batch holds a wanted record.
    #[inline]
    fn may_keep(&self, batch: &Batch<'_>) -> bool {
        // A header that counts more records than it spans must not hide them from the decoder.
        let first = batch.base_offset().unwrap_or(Offset::MIN);
        let counted =
            first.saturating_add(batch.record_count().map_or(0, |count| i64::from(count) - 1));
        self.overlaps(&(first..=batch.last_offset().max(counted)))
            && self
                .times
                .as_ref()
                .is_none_or(|it| batch.max_timestamp().is_some_and(|time| time >= *it.start()))
            && self.producer_id.is_none_or(|id| batch.producer_id() == Some(id))
            && !(self.looks_at_content() && batch.is_control())
    }

    #[inline]
    fn looks_at_content(&self) -> bool {
        self.key.is_some() || !self.predicates.is_empty()
    }

    #[inline]
    fn keeps(&self, record: &Record<'_>, doubt: &mut Option<String>) -> bool {
        let is_in =
            |times: &RangeInclusive<_>| record.timestamp().is_some_and(|it| times.contains(&it));
        self.offsets.as_ref().is_none_or(|offsets| offsets.contains(&record.offset()))
            && self.times.as_ref().is_none_or(is_in)
            && self.key.as_ref().is_none_or(|key| record.key() == Some(key))
            && self.predicates.iter().all(|predicate| predicate.keeps(record, &self.topic, doubt))
    }

    /// Decides on a batch. One that does not decode to its end gives no record at all. `doubt` is set
    /// if a record could not be looked into.
    #[inline]
    pub(super) fn apply<'a>(
        &self,
        batch: &Batch<'a>,
        decompressor: &'a mut Decompressor,
        doubt: &mut Option<String>,
    ) -> Result<Option<Kept<'a>>, DecodeError> {
        if !self.may_keep(batch) {
            return Ok(None);
        }
        let is_unbounded = |times: &RangeInclusive<Timestamp>| {
            batch.max_timestamp().is_none_or(|time| time <= *times.end())
        };
        let has_first_offset = batch.base_offset().is_some() || self.offsets.is_none();
        if self.is_for_batches
            && !self.looks_at_content()
            && has_first_offset
            && self.times.as_ref().is_none_or(is_unbounded)
        {
            return Ok(Some(Kept { records: None, kept_records: 0, omitted: Omitted::default() }));
        }
        if let Some(error) = batch.contradiction() {
            return Err(error);
        }
        let records = batch.records(decompressor)?;
        if !self.predicates.iter().all(|predicate| predicate.may_keep_any(records.unread())) {
            return Ok(None);
        }
        let (mut kept_records, mut omitted) = (0, Omitted::default());
        for (place, record) in records.clone().enumerate() {
            if self.keeps(&record?, doubt) { kept_records += 1 } else { omitted.insert(place) }
        }
        Ok((kept_records > 0).then_some(Kept { records: Some(records), kept_records, omitted }))
    }
}
