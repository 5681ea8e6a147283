//! The serial walk over a copy's records, which goes on past trouble and keeps note of it.

use std::path::Path;

use super::source::{ProblemKind, ReplayProblem};
use crate::base::{DecodeError, DecodeErrorKind, Offset};
use crate::format::{Batch, Decompressor, Record};
use crate::io::{DamageCause, Entry, KafkaFile, Segment};

/// Takes in one record, or gives `None` if it cannot make sense of it.
pub(super) trait Visit: FnMut(&Batch<'_>, &Record<'_>) -> Option<()> {}

impl<F: FnMut(&Batch<'_>, &Record<'_>) -> Option<()>> Visit for F {}

#[derive(Default)]
pub(super) struct ReplayReader {
    decompressor: Decompressor,
    flaws: Vec<ReplayProblem>,
    /// Records below this offset are passed over.
    start: Offset,
    /// Whether the log is one that is never compacted, so that a gap is a loss.
    is_gapless: bool,
    /// Where the next batch should start, unless a flaw already explains a jump.
    next_offset: Option<Offset>,
}

impl ReplayReader {
    /// Reads a compacted log.
    pub(super) fn read_log(&mut self, segments: &[Segment], mut visit: impl Visit) {
        for (index, segment) in segments.iter().enumerate() {
            let next = segments.get(index + 1);
            if next.is_none_or(|next| next.base_offset() > self.start) {
                self.read_file(segment, next.is_none(), &mut visit);
            }
        }
    }

    /// Reads a log that must hold every offset from `start` on.
    pub(super) fn read_gapless_log(
        &mut self,
        segments: &[Segment],
        start: Offset,
        visit: impl Visit,
    ) {
        (self.start, self.is_gapless, self.next_offset) = (start, true, Some(start));
        self.read_log(segments, visit);
        if let Some(last) = segments.last()
            && self.next_offset.is_some_and(|next| next < last.base_offset())
        {
            self.note(ProblemKind::Gap, last.log().path());
        }
    }

    pub(super) fn read_snapshot(&mut self, file: &KafkaFile, mut visit: impl Visit) {
        self.read_file(&Segment::alone(file), false, &mut visit);
    }

    pub(super) fn note(&mut self, kind: ProblemKind, path: &Path) {
        let mut in_file = self.flaws.iter().rev().take_while(|flaw| flaw.path == path);
        if !in_file.any(|flaw| flaw.kind == kind) {
            self.flaws.push(ReplayProblem { kind, path: path.to_owned() });
        }
    }

    pub(super) fn flaws(&self) -> &[ReplayProblem] {
        &self.flaws
    }

    pub(super) fn into_flaws(self) -> Vec<ReplayProblem> {
        self.flaws
    }

    fn read_file(&mut self, segment: &Segment, is_active: bool, visit: &mut impl Visit) {
        let path = segment.log().path();
        self.decompressor.set_limits(segment.log().limits());
        let starts_inside = self.start > segment.base_offset();
        let entries =
            if starts_inside { segment.read_from_offset(self.start) } else { segment.read() };
        let Ok(mut entries) = entries else { return self.lose(ProblemKind::Unreadable, path) };
        // Damage that is crash residue if no batch follows it.
        let mut is_torn = false;
        while let Some(entry) = entries.next_entry() {
            if is_torn && !matches!(entry, Entry::Padding(_)) {
                self.lose(ProblemKind::Damaged, path);
            }
            match entry {
                Entry::Batch(batch) => self.read_batch(&batch, path, visit),
                Entry::Damage(damage) => match (damage.intact_batch(), damage.cause()) {
                    (Some(batch), _) => self.read_batch(&batch, path, visit),
                    (_, DamageCause::Truncated | DamageCause::Zeroed { .. }) if is_active => {
                        is_torn = true;
                        continue;
                    }
                    _ => self.lose(ProblemKind::Damaged, path),
                },
                Entry::Padding(_) if is_active => {}
                Entry::Padding(_) => self.lose(ProblemKind::Damaged, path),
                Entry::Unreadable(_) => self.lose(ProblemKind::Unreadable, path),
            }
            is_torn = false;
        }
    }

    fn read_batch(&mut self, batch: &Batch<'_>, path: &Path, visit: &mut impl Visit) {
        let first = batch.base_offset().map(|first| first.max(self.start));
        if self.is_gapless && self.next_offset.is_some_and(|next| Some(next) != first) {
            self.note(ProblemKind::Gap, path);
        }
        self.next_offset = batch.last_offset().checked_add(1);
        match self.visit_records(batch, visit) {
            Ok(true) => {}
            Ok(false) => self.note(ProblemKind::Undecodable, path),
            Err(error) => match error.kind() {
                DecodeErrorKind::Unsupported | DecodeErrorKind::TooLarge => {
                    self.note(ProblemKind::Unreadable, path)
                }
                _ => self.note(ProblemKind::Damaged, path),
            },
        }
    }

    /// Says whether `visit` made sense of them all.
    fn visit_records(
        &mut self,
        batch: &Batch<'_>,
        visit: &mut impl Visit,
    ) -> Result<bool, DecodeError> {
        let mut understood_all = true;
        for record in batch.records(&mut self.decompressor)? {
            let record = record?;
            understood_all &= record.offset() < self.start || visit(batch, &record).is_some();
        }
        Ok(understood_all)
    }

    /// Notes a flaw that hides an unknown number of offsets.
    fn lose(&mut self, kind: ProblemKind, path: &Path) {
        self.next_offset = None;
        self.note(kind, path);
    }
}
