//! Holds every entry of an `.index` and a `.timeindex` against the log as it goes by.
//!
//! Offset entries are matched by position and time entries by timestamp, so that a batch with a
//! wrong offset upsets only its own entries.

use std::cmp::Ordering;
use std::ops::Range;

use super::batch::BatchFacts;
use super::row::Row;
use super::stretches::Stretches;
use super::totals::Totals;
use crate::base::{Error, Offset, Position, Timestamp};
use crate::format::{OFFSET_ENTRY_BYTES, OffsetIndex, TIME_ENTRY_BYTES, TimeIndex};
use crate::io::KafkaFile;

/// More mismatches than this can only be the index's own fault, so the rest are merged into the last.
const MAX_MISMATCHES: usize = 1024;

#[derive(Debug)]
pub(crate) struct IndexFacts {
    pub(crate) file: KafkaFile,
    pub(crate) failure: Option<Error>,
    pub(crate) entry_bytes: u64,
    /// The number of entries, up to the last one that is not all zeros.
    pub(crate) entries: u64,
    /// The first entry that does not rise above the one before. The log is not consulted then.
    pub(crate) first_disorder: Option<u64>,
    pub(crate) highest_offset: Option<Offset>,
    pub(crate) mismatches: Vec<IndexMismatch>,
    /// The last entry's time, if the segment holds a later one.
    pub(crate) stale_maximum: Option<Timestamp>,
    /// The position or the time in the file's last slot, which a broker trusts even if it is padding.
    pub(crate) last_value: Option<i64>,
}

/// Neighbouring entries that contradict the log in the same way.
#[derive(Clone, Debug)]
pub(crate) struct IndexMismatch {
    pub(crate) kind: IndexMismatchKind,
    pub(crate) entries: Range<u64>,
    pub(crate) first_offset: Offset,
    pub(crate) last_offset: Offset,
    /// What the first entry pairs its offset with: a position or a timestamp.
    pub(crate) first_value: i64,
    /// The positions of the first and the last batch at which the contradiction showed.
    pub(crate) seen_from: Position,
    pub(crate) seen_to: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IndexMismatchKind {
    /// The position is inside a batch.
    InsideBatch,
    /// A batch before the position already reaches the offset, so a fetch would skip it.
    SkipsOffset,
    /// The time is first reached by a batch with another time or other offsets.
    WrongTime,
    /// The entry describes a batch after the last one, consistently.
    BeyondLog,
    /// Only one of the entry's two fields lies beyond the log.
    OutOfRange,
}

impl IndexFacts {
    pub(crate) fn has_partial_entry(&self) -> bool {
        !self.file.size().is_multiple_of(self.entry_bytes)
    }

    pub(crate) fn is_padded(&self) -> bool {
        self.failure.is_none() && self.file.size() / self.entry_bytes > self.entries
    }

    pub(crate) fn bytes_of(&self, entries: &Range<u64>) -> Range<Position> {
        entries.start * self.entry_bytes..entries.end * self.entry_bytes
    }
}

/// Gives the offset and the other field of an entry, from the file, its base and the entry's number.
type ReadEntry = fn(&[u8], Offset, usize) -> Option<(Offset, i64)>;

/// What both audits share: the entries, the next to be matched, and the record of mismatches.
struct Audit {
    facts: IndexFacts,
    bytes: Vec<u8>,
    next: u64,
    /// The offset and the other field of entry `next`.
    pending: Option<(Offset, i64)>,
    entry: ReadEntry,
}

impl Audit {
    fn load(
        file: &KafkaFile,
        entry_bytes: usize,
        count: fn(&[u8]) -> usize,
        entry: ReadEntry,
        offsets_rise_by: i64,
    ) -> Self {
        let (mut bytes, failure) = match file.read() {
            Ok(bytes) => (bytes, None),
            Err(error) => (Vec::new(), Some(error)),
        };
        let entries = count(&bytes);
        bytes.truncate(entries * entry_bytes);
        let base = file.offset().unwrap_or(0);
        let mut previous = (base.saturating_sub(offsets_rise_by), -1);
        let first_disorder = (0..entries).find(|&index| {
            let Some((offset, value)) = entry(&bytes, base, index) else { return true };
            let rises = offset >= previous.0.saturating_add(offsets_rise_by) && value > previous.1;
            previous = (offset, value);
            !rises
        });
        let is_usable = first_disorder.is_none() && entries > 0;
        let slots = if failure.is_none() { file.size() as usize / entry_bytes } else { 0 };
        let last_slot = slots.checked_sub(1);
        let facts = IndexFacts {
            file: file.clone(),
            failure,
            entry_bytes: entry_bytes as u64,
            entries: entries as u64,
            first_disorder: first_disorder.map(|index| index as u64),
            highest_offset: is_usable.then_some(previous.0),
            mismatches: Vec::new(),
            stale_maximum: None,
            last_value: last_slot.map(|slot| entry(&bytes, base, slot).map_or(0, |entry| entry.1)),
        };
        let pending = if is_usable { entry(&bytes, base, 0) } else { None };
        Audit { facts, bytes, next: 0, pending, entry }
    }

    #[inline]
    fn advance(&mut self) {
        self.next += 1;
        self.pending =
            (self.entry)(&self.bytes, self.facts.file.offset().unwrap_or(0), self.next as usize);
    }

    #[cold]
    fn note(&mut self, kind: IndexMismatchKind, (offset, value): (Offset, i64), seen_at: Position) {
        let mismatches = &mut self.facts.mismatches;
        let is_full = mismatches.len() >= MAX_MISMATCHES;
        match mismatches.last_mut() {
            Some(run) if is_full || (run.kind == kind && run.entries.end == self.next) => {
                run.entries.end = self.next + 1;
                run.last_offset = offset;
                run.seen_to = seen_at;
            }
            _ => mismatches.push(IndexMismatch {
                kind,
                entries: self.next..self.next + 1,
                first_offset: offset,
                last_offset: offset,
                first_value: value,
                seen_from: seen_at,
                seen_to: seen_at,
            }),
        }
    }

    /// Without the whole `.log`, no entry is known to contradict it.
    fn finish(mut self, log_is_known: bool) -> IndexFacts {
        if !log_is_known {
            self.facts.mismatches.clear();
            self.facts.stale_maximum = None;
        }
        self.facts
    }

    /// Notes the entries that no batch was left to match.
    fn note_rest(
        &mut self,
        last_offset: Option<Offset>,
        end: Position,
        is_beyond: impl Fn(i64) -> bool,
    ) {
        while let Some(entry @ (offset, value)) = self.pending {
            let is_consistent = last_offset.is_none_or(|last| offset > last) && is_beyond(value);
            let kind = match is_consistent {
                true => IndexMismatchKind::BeyondLog,
                false => IndexMismatchKind::OutOfRange,
            };
            self.note(kind, entry, end);
            self.advance();
        }
    }
}

/// Where a lookup in an offset index leads.
#[derive(Clone, Copy)]
pub(super) struct Landing {
    pub(super) position: Position,
    /// Whether a batch is known to start there, unless it is inside a flaw.
    pub(super) is_verified: bool,
}

impl Landing {
    pub(super) const START: Landing = Landing { position: 0, is_verified: true };
}

pub(super) struct OffsetIndexAudit {
    audit: Audit,
    /// The last entry that pointed at a batch. Its offset may lie in any later one.
    last_matched: Option<(u64, (Offset, i64))>,
}

impl OffsetIndexAudit {
    pub(super) fn load(file: &KafkaFile) -> Self {
        let count = |bytes: &[u8]| OffsetIndex::new(bytes, 0).entries().len();
        let entry = |bytes: &[u8], base, index| {
            OffsetIndex::entry_at(bytes, base, index)
                .map(|entry| (entry.offset, entry.position as i64))
        };
        let audit = Audit::load(file, OFFSET_ENTRY_BYTES, count, entry, 1);
        OffsetIndexAudit { audit, last_matched: None }
    }

    #[inline]
    pub(super) fn add_batch(
        &mut self,
        batch: &BatchFacts,
        previous_offset: Option<Offset>,
        stretches: &mut Stretches,
    ) {
        let audit = &mut self.audit;
        while let Some(entry @ (offset, position)) =
            audit.pending.filter(|entry| (entry.1 as u64) < batch.bytes().end)
        {
            if position as u64 == batch.position {
                stretches.hint(offset.wrapping_sub(batch.last_offset));
            }
            if position as u64 != batch.position {
                audit.note(IndexMismatchKind::InsideBatch, entry, batch.position);
            } else if previous_offset.is_some_and(|previous| previous >= offset) {
                audit.note(IndexMismatchKind::SkipsOffset, entry, batch.position);
            } else {
                self.last_matched = Some((audit.next, entry));
            }
            audit.advance();
        }
    }

    pub(super) fn add_row(&mut self, row: &Row, stretches: &mut Stretches) {
        let mut next = 0;
        while let Some((_, position)) = self.audit.pending
            && let Some(index) = row.ending_after(position as u64, next)
        {
            let batch = row.batch(index);
            self.add_batch(&batch, Some(batch.first_offset - 1), stretches);
            next = index + 1;
        }
    }

    /// Entries that point into a flaw cannot be judged.
    pub(super) fn pass_over(&mut self, flaw: &Range<Position>) {
        while self.audit.pending.is_some_and(|(_, position)| (position as u64) < flaw.end) {
            self.audit.advance();
        }
    }

    pub(super) fn pass_end(&mut self, totals: &Totals, log_size: u64) {
        let last_offset = totals.last_batch.map(|batch| batch.last_offset);
        self.audit.note_rest(last_offset, log_size, |position| position as u64 >= log_size);
        if let Some((index, entry)) = self
            .last_matched
            .filter(|(_, (offset, _))| last_offset.is_none_or(|last| *offset > last))
        {
            self.audit.next = index;
            self.audit.note(IndexMismatchKind::OutOfRange, entry, log_size);
        }
    }

    pub(super) fn is_sound(&self) -> bool {
        self.audit.facts.first_disorder.is_none() && self.audit.facts.mismatches.is_empty()
    }

    /// The offset in the last slot, or the base if there is none.
    pub(super) fn last_offset(&self) -> Offset {
        self.slot(self.slots().saturating_sub(1)).0
    }

    /// Searches as a broker does (`AbstractIndex`), which decides the result in a disordered file.
    pub(super) fn look_up(&self, offset: Offset) -> Landing {
        const WARM_SLOTS: usize = 1024;
        let Some(last) = self.slots().checked_sub(1) else { return Landing::START };
        let first_warm = last.saturating_sub(WARM_SLOTS);
        let (mut low, mut high) = match self.slot(first_warm).0 < offset {
            true => (first_warm, last),
            false if self.slot(0).0 > offset => return Landing::START,
            false => (0, first_warm),
        };
        while low < high {
            let middle = (low + high).div_ceil(2);
            match self.slot(middle).0.cmp(&offset) {
                Ordering::Greater => high = middle - 1,
                Ordering::Less => low = middle,
                Ordering::Equal => (low, high) = (middle, middle),
            }
        }
        let facts = &self.audit.facts;
        let is_astray = |mismatch: &IndexMismatch| {
            mismatch.kind != IndexMismatchKind::SkipsOffset
                && mismatch.entries.contains(&(low as u64))
        };
        Landing {
            position: (self.slot(low).1 as i32).max(0) as Position,
            is_verified: facts.first_disorder.is_none() && !facts.mismatches.iter().any(is_astray),
        }
    }

    fn slots(&self) -> usize {
        self.audit.facts.file.size() as usize / OFFSET_ENTRY_BYTES
    }

    fn slot(&self, number: usize) -> (Offset, i64) {
        let base = self.audit.facts.file.offset().unwrap_or(0);
        (self.audit.entry)(&self.audit.bytes, base, number).unwrap_or((base, 0))
    }

    pub(super) fn finish(self, log_is_known: bool) -> IndexFacts {
        self.audit.finish(log_is_known)
    }
}

pub(super) struct TimeIndexAudit(Audit);

impl TimeIndexAudit {
    pub(super) fn load(file: &KafkaFile) -> Self {
        let count = |bytes: &[u8]| TimeIndex::new(bytes, 0).entries().len();
        let entry = |bytes: &[u8], base, index| {
            TimeIndex::entry_at(bytes, base, index).map(|entry| (entry.offset, entry.timestamp))
        };
        TimeIndexAudit(Audit::load(file, TIME_ENTRY_BYTES, count, entry, 0))
    }

    #[inline]
    pub(super) fn add_batch(&mut self, batch: &BatchFacts, stretches: &mut Stretches) {
        let audit = &mut self.0;
        // A 0.10 leader indexes the times that it then strips from v0 messages.
        while batch.magic == 0
            && audit.pending.is_some_and(|(offset, _)| offset <= batch.last_offset)
        {
            audit.advance();
        }
        while let Some(entry @ (offset, timestamp)) =
            audit.pending.filter(|entry| entry.1 <= batch.max_timestamp)
        {
            if timestamp == batch.max_timestamp {
                stretches.hint(offset.wrapping_sub(batch.last_offset));
            }
            if timestamp != batch.max_timestamp
                || !(batch.first_offset..=batch.last_offset).contains(&offset)
            {
                audit.note(IndexMismatchKind::WrongTime, entry, batch.position);
            }
            audit.advance();
        }
    }

    pub(super) fn add_row(&mut self, row: &Row, stretches: &mut Stretches) {
        let mut next = 0;
        while let Some((_, time)) = self.0.pending
            && let Some(index) = row.reaching_time(time, next)
        {
            self.add_batch(&row.batch(index), stretches);
            next = index + 1;
        }
    }

    pub(super) fn pass_end(&mut self, totals: &Totals, log_size: u64) {
        let audit = &mut self.0;
        audit.note_rest(totals.last_batch.map(|batch| batch.last_offset), log_size, |_| true);
        let is_ordered = audit.facts.first_disorder.is_none();
        let last = if is_ordered { audit.facts.entries.checked_sub(1) } else { None };
        let last = last.and_then(|index| (audit.entry)(&audit.bytes, 0, index as usize));
        audit.facts.stale_maximum =
            last.map(|(_, timestamp)| timestamp).filter(|&last| last < totals.max_timestamp);
    }

    pub(super) fn finish(self, log_is_known: bool) -> IndexFacts {
        self.0.finish(log_is_known)
    }
}
