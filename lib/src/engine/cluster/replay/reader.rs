//! The serial walk over a copy's records, which goes on past trouble and keeps note of it.

use std::path::Path;
use std::sync::Arc;

use super::source::{ProblemKind, ReplayProblem, ReplayedCopy};
use crate::base::{DecodeError, Offset};
use crate::engine::log::{Coverage, FaultWatch, LogCursor, LogFiles, TopicConfig};
use crate::engine::run::Resources;
use crate::format::{Batch, Decompressor, Record};
use crate::io::KafkaFile;

/// Takes in one record, or gives `None` if it cannot make sense of it.
pub(crate) trait Visit: FnMut(&Batch<'_>, &Record<'_>) -> Option<()> {}

impl<F: FnMut(&Batch<'_>, &Record<'_>) -> Option<()>> Visit for F {}

#[derive(Default)]
pub(crate) struct ReplayReader {
    decompressor: Decompressor,
    problems: Vec<ReplayProblem>,
}

impl ReplayReader {
    pub(crate) fn read_log(&mut self, log: &Arc<LogFiles>, visit: impl Visit) {
        self.read_from(log, Offset::MIN, visit);
    }

    /// Reads a log that must hold every offset from `start` on.
    pub(super) fn read_gapless_log(
        &mut self,
        log: &Arc<LogFiles>,
        start: Offset,
        visit: impl Visit,
    ) {
        if let Some(first) = log.segments.first().filter(|first| first.base_offset() > start) {
            self.note(ProblemKind::Gap, first.log.path());
        }
        self.read_from(log, start, visit);
    }

    pub(super) fn read_snapshot(&mut self, file: &KafkaFile, visit: impl Visit) {
        self.read_log(&Arc::new(LogFiles::lone(file, None)), visit);
    }

    /// Notes a problem of no particular offsets, once for each file.
    pub(super) fn note(&mut self, kind: ProblemKind, path: &Path) {
        let mut in_file = self.problems.iter().rev().take_while(|it| it.path == path);
        if !in_file.any(|it| it.kind == kind) {
            self.problems.push(ReplayProblem { kind, path: path.to_owned(), loss: None });
        }
    }

    pub(super) fn problems(&self) -> &[ReplayProblem] {
        &self.problems
    }

    pub(crate) fn into_replayed_copy(self, path: &Path) -> ReplayedCopy {
        ReplayedCopy { path: path.to_owned(), problems: self.problems }
    }

    fn read_from(&mut self, log: &Arc<LogFiles>, start: Offset, mut visit: impl Visit) {
        let config_of =
            |log: &LogFiles| TopicConfig::by_name(log.partition.topic().unwrap_or_default());
        let coverage = Coverage::from_offset(log, start);
        let mut watch = FaultWatch::new(log, coverage, config_of, &Resources::serial());
        let mut cursor = LogCursor::at_offset(&log.segments, start);
        watch.enter(cursor.start());
        while let Some((segment, entry)) = cursor.next_entry() {
            watch.see(segment, &entry);
            let Some(batch) = entry.intact_batch() else { continue };
            let file = &log.segments[segment].log;
            self.decompressor.set_limits(file.limits());
            match self.visit_records(&batch, start, &mut visit) {
                Ok(true) => {}
                Ok(false) => self.note(ProblemKind::Undecodable, file.path()),
                Err(_) => watch.see_flaw(batch.position()),
            }
        }
        watch.see_the_end();
        self.problems.extend(watch.take().iter().filter_map(|read| ReplayProblem::of(&read.fault)));
    }

    /// Says whether `visit` made sense of all the records from `start` on.
    fn visit_records(
        &mut self,
        batch: &Batch<'_>,
        start: Offset,
        visit: &mut impl Visit,
    ) -> Result<bool, DecodeError> {
        let mut understood_all = true;
        for record in batch.records(&mut self.decompressor)? {
            let record = record?;
            understood_all &= record.offset() < start || visit(batch, &record).is_some();
        }
        Ok(understood_all)
    }
}
