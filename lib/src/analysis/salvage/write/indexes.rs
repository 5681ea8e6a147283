//! Writes a segment's three indexes as a broker's recovery does (Kafka's `LogSegment.recover`).

use std::path::{Path, PathBuf};

use super::files::{Files, NewFile};
use crate::base::{Error, NO_TIMESTAMP, Offset, Position, Timestamp};
use crate::format::{AbortedTransaction, Batch, IndexSpacing};

const EXTENSIONS: [&str; 3] = ["index", "timeindex", "txnindex"];

pub(super) struct IndexWriter {
    log: PathBuf,
    base: Offset,
    spacing: IndexSpacing,
    offsets: NewFile,
    times: NewFile,
    /// The `.txnindex`, which is created at the first abort, as a broker does.
    aborts: Option<NewFile>,
    position: Position,
    /// The largest time so far, and the last offset of the first batch that had it.
    largest: (Timestamp, Offset),
    indexed_time: Timestamp,
}

impl IndexWriter {
    pub(super) fn create(
        log: &Path,
        base: Offset,
        interval: u64,
        files: &Files<'_>,
    ) -> Result<Self, Error> {
        Ok(IndexWriter {
            log: log.to_owned(),
            base,
            spacing: IndexSpacing::new(interval),
            offsets: files.create(&log.with_extension(EXTENSIONS[0]))?,
            times: files.create(&log.with_extension(EXTENSIONS[1]))?,
            aborts: None,
            position: 0,
            largest: (NO_TIMESTAMP, base),
            indexed_time: NO_TIMESTAMP,
        })
    }

    #[inline]
    pub(super) fn add(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        if let Some(time) = batch.max_timestamp().filter(|&time| time > self.largest.0) {
            self.largest = (time, batch.last_offset());
        }
        if self.spacing.is_due(self.position) {
            self.spacing.add_entry(self.position);
            self.offsets.put(&self.relative(batch.last_offset()))?;
            self.offsets.put(&(self.position as i32).to_be_bytes())?;
            self.add_time()?;
        }
        self.position += batch.as_bytes().len() as u64;
        Ok(())
    }

    fn add_time(&mut self) -> Result<(), Error> {
        let (time, offset) = self.largest;
        if time > self.indexed_time {
            self.indexed_time = time;
            self.times.put(&time.to_be_bytes())?;
            self.times.put(&self.relative(offset))?;
        }
        Ok(())
    }

    fn relative(&self, offset: Offset) -> [u8; 4] {
        ((offset - self.base) as i32).to_be_bytes()
    }

    pub(super) fn add_abort(
        &mut self,
        abort: &AbortedTransaction,
        files: &Files<'_>,
    ) -> Result<(), Error> {
        let file = match &mut self.aborts {
            Some(file) => file,
            none => none.insert(files.create(&self.log.with_extension(EXTENSIONS[2]))?),
        };
        file.put(&0i16.to_be_bytes())?;
        [abort.producer_id, abort.first_offset, abort.last_offset, abort.last_stable_offset]
            .iter()
            .try_for_each(|field| file.put(&field.to_be_bytes()))
    }

    /// Closes the indexes. Each gets the mode, owner and time of the old index beside `template`, or else of
    /// `template` itself, or else of `directory`.
    pub(super) fn close(
        mut self,
        template: &Path,
        directory: &Path,
        files: &mut Files<'_>,
    ) -> Result<(), Error> {
        self.add_time()?;
        let written = [Some(self.offsets), Some(self.times), self.aborts];
        for (file, extension) in written.into_iter().zip(EXTENSIONS) {
            if let Some(file) = file {
                files.close(file, &[&template.with_extension(extension), template, directory])?;
            }
        }
        Ok(())
    }
}
