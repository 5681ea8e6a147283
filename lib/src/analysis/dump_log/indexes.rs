//! The entries of an `.index` or a `.timeindex`.
//!
//! The tool expects one style of index, and so faults many a healthy one. Here the survey's audit
//! says which entries are in doubt, and only those are put to the tool's test.

use std::collections::{BTreeMap, HashSet};
use std::ops::{ControlFlow, Range};

use super::finding::DumpLogFinding;
use super::frame::{DumpLogBatch, Framing, Jump};
use super::walk::{Halt, Walk};
use super::{DumpLogFile, resources_for};
use crate::base::{NO_TIMESTAMP, Offset, Position, Timestamp};
use crate::engine::log::{Depth, FlawKind, IndexFacts, survey_alone};
use crate::format::{
    FileKind, HEADER_BYTES, OFFSET_ENTRY_BYTES, OffsetIndex, OffsetIndexEntry, TIME_ENTRY_BYTES,
    TimeIndex, TimeIndexEntry,
};
use crate::io::{KafkaFile, Segment};

/// How many batches are looked through in file order, before they are taken to be sorted.
const NEARBY_BATCHES: usize = 256;

/// Stands for a length that reaches past the end of the log, where the tool's search ends.
const DEAD_END: Offset = Offset::MAX;

/// What the survey holds against an index and its log.
struct Doubts {
    /// The numbers of the entries that the audit found wrong.
    wrong: Vec<Range<u64>>,
    /// The bytes of the log that the audit could not hold entries against.
    damage: Vec<Range<Position>>,
    /// Whether the log's own offsets are out of order, which puts every entry in doubt.
    is_misnumbered: bool,
    /// Whether the `.index` beside a `.timeindex` is wrong. The tool finds each batch through it.
    is_misled: bool,
}

impl Doubts {
    fn covers(&self, entry: usize) -> bool {
        self.is_misnumbered || self.wrong.iter().any(|wrong| wrong.contains(&(entry as u64)))
    }

    fn is_damaged(&self, position: Position) -> bool {
        let after = self.damage.partition_point(|damage| damage.end <= position);
        self.damage.get(after).is_some_and(|damage| damage.contains(&position))
    }

    fn is_empty(&self) -> bool {
        self.wrong.is_empty() && self.damage.is_empty() && !self.is_misnumbered && !self.is_misled
    }
}

/// A batch as the test of a time entry sees it.
struct Timed {
    position: Position,
    last_offset: Offset,
    /// The largest time of a record, if some entry names the batch.
    max_timestamp: Timestamp,
}

impl DumpLogFile {
    /// The entries that the tool lists of an `.index`: up to the first later one at the base offset.
    ///
    /// A doubtful entry must point at a batch of at most `max_batch_bytes`.
    pub fn offset_entries(&mut self, max_batch_bytes: u64) -> Vec<OffsetIndexEntry> {
        let mut entries = self.listed(OFFSET_ENTRY_BYTES, OffsetIndex::entry_at, |at| at.offset);
        let (Some(log), [_, ..]) = (self.open_log(), &entries[..]) else { return entries };
        let last_offset_at = |position, max_bytes| last_offset_at(&log, position, max_bytes);
        let padding = OffsetIndexEntry { offset: self.offset().unwrap_or(0), position: 0 };
        if entries == [padding] && self.slots(OFFSET_ENTRY_BYTES) > 1 {
            // The tool lists the first slot of padding if the log has a batch, and throws if not.
            entries.retain(|_| last_offset_at(0, u64::MAX).is_some());
            return entries;
        }
        let doubts = self.doubts(&log);
        let mut mismatches = BTreeMap::new();
        let mut astray = Vec::new();
        for (number, entry) in entries.iter().enumerate() {
            if doubts.covers(number) || doubts.is_damaged(entry.position) {
                match last_offset_at(entry.position, max_batch_bytes) {
                    Some(found) if found == entry.offset => {}
                    Some(found) => drop(mismatches.insert(entry.offset, found)),
                    None => astray.push(entry),
                }
            }
        }
        if let Some(OffsetIndexEntry { offset, position }) = astray.first() {
            self.fail(format!(
                "no batch starts at byte {position}, where offset {offset} is indexed \
                 ({} of {} entries are like this)",
                astray.len(),
                entries.len()
            ));
        }
        for (indexed, found) in mismatches.into_iter().rev() {
            self.findings.push(DumpLogFinding::OffsetMismatch { indexed, found });
        }
        self.remark_if_unreported(&doubts);
        entries
    }

    /// The entries that the tool lists of a `.timeindex`, by the same rule.
    pub fn time_entries(&mut self) -> Vec<TimeIndexEntry> {
        let entries = self.listed(TIME_ENTRY_BYTES, TimeIndex::entry_at, |entry| entry.offset);
        let (Some(log), [_, ..]) = (self.open_log(), &entries[..]) else { return entries };
        let doubts = self.doubts(&log);
        if doubts.is_empty() {
            return entries;
        }
        let bytes = self.sibling(FileKind::OffsetIndex, "index").read().unwrap_or_default();
        let index = OffsetIndex::new(&bytes, self.offset().unwrap_or(0));
        let start_for = |offset| index.lookup(offset).map_or(0, |entry| entry.position);
        if doubts.is_misled {
            self.judge_starts(&log, entries.iter().map(|entry| start_for(entry.offset)));
        }
        let batches = self.timed_batches(&log, start_for(entries[0].offset), &entries);
        let is_padding = |entry: &TimeIndexEntry| {
            entry.timestamp == 0 && entry.offset == self.file.offset().unwrap_or(0)
        };
        let mut findings = Vec::new();
        let mut previous = NO_TIMESTAMP;
        for (number, entry) in entries.iter().enumerate() {
            if doubts.covers(number) && !is_padding(entry) {
                let from =
                    batches.partition_point(|batch| batch.position < start_for(entry.offset));
                findings.extend(time_faults(entry, previous, &batches[from..]));
            }
            previous = entry.timestamp;
        }
        self.findings.append(&mut findings);
        self.remark_if_unreported(&doubts);
        entries
    }

    fn listed<Entry>(
        &mut self,
        entry_bytes: usize,
        entry_at: fn(&[u8], Offset, usize) -> Option<Entry>,
        offset_of: fn(&Entry) -> Offset,
    ) -> Vec<Entry> {
        let Some(mut bytes) = self.load() else { return Vec::new() };
        // Loading leaves the padding out, and its first slot may be listed.
        bytes.resize(bytes.len().max(entry_bytes), 0);
        let base = self.offset().unwrap_or(0);
        let slots = 0..self.slots(entry_bytes);
        let listed =
            |slot| entry_at(&bytes, base, slot).filter(|it| slot == 0 || offset_of(it) != base);
        slots.map_while(listed).collect()
    }

    pub(super) fn open_log(&mut self) -> Option<KafkaFile> {
        let log = self.sibling(FileKind::Log, "log");
        match log.open() {
            // Without a base offset, every entry would seem wrong.
            Ok(_) => self.offset().map(|_| log),
            Err(error) => {
                self.fail(format!("its .log cannot be opened: {}", error.reason()));
                None
            }
        }
    }

    fn doubts(&mut self, log: &KafkaFile) -> Doubts {
        let mut segment = Segment::alone(log);
        segment.offset_index = Some(self.sibling(FileKind::OffsetIndex, "index"));
        segment.time_index = (self.kind() == FileKind::TimeIndex).then(|| self.file.clone());
        let facts = survey_alone(segment, Depth::Checksums, &resources_for(log));
        if let Some(error) = &facts.failure {
            self.fail(format!("its .log cannot be read: {}", error.reason()));
        }
        let wrong_entries = |index: Option<&IndexFacts>| -> Vec<_> {
            let Some(index) = index else { return Vec::new() };
            let mismatches = index.mismatches.iter().map(|mismatch| mismatch.entries.clone());
            mismatches.chain(index.first_disorder.map(|_| 0..index.entries)).collect()
        };
        let (time_index, offset_index) = (facts.time_index.as_ref(), facts.offset_index.as_ref());
        let damage = facts.flaws.iter().filter(|flaw| !matches!(flaw.kind, FlawKind::Padding));
        Doubts {
            wrong: wrong_entries(time_index.or(offset_index)),
            is_misled: time_index.is_some() && !wrong_entries(offset_index).is_empty(),
            damage: damage.map(|flaw| flaw.bytes.clone()).collect(),
            is_misnumbered: !facts.stretches.is_sorted_by(|a, b| a.last < b.first),
        }
    }

    /// The tool throws where a wrong `.index` sends it past the log, or to an impossible length.
    fn judge_starts(&mut self, log: &KafkaFile, mut starts: impl Iterator<Item = Position>) {
        let is_astray = |&start: &Position| {
            let header = log.read_range(start..start + HEADER_BYTES as u64).unwrap_or_default();
            let left = log.size().checked_sub(start);
            left.is_none_or(|left| matches!(Framing::of(&header, left), Framing::Impossible))
        };
        match starts.find(is_astray) {
            Some(start) => {
                self.fail(format!("its .index points at byte {start}, where no batch starts"))
            }
            None => {
                self.remark("its .index does not agree with its .log, and `kfsck check` says how")
            }
        }
    }

    /// Walks the log to its end, as the tool does for each time entry.
    fn timed_batches(
        &mut self,
        log: &KafkaFile,
        start: Position,
        entries: &[TimeIndexEntry],
    ) -> Vec<Timed> {
        let named: HashSet<_> = entries.iter().map(|entry| entry.offset).collect();
        let render = |page: &mut Vec<Timed>, batch: DumpLogBatch<'_>| {
            let (position, last_offset) = (batch.header().position(), batch.header().last_offset());
            let mut max_timestamp = NO_TIMESTAMP;
            if named.contains(&last_offset) {
                batch.records(|record| {
                    max_timestamp =
                        max_timestamp.max(record.get().timestamp().unwrap_or(NO_TIMESTAMP));
                    Ok(())
                });
            }
            page.push(Timed { position, last_offset, max_timestamp });
        };
        let mut batches = Vec::new();
        let mut deliver = |page: &mut Vec<Timed>, _: &[Jump]| {
            batches.append(page);
            ControlFlow::Continue(())
        };
        let Ok(mut walk) = Walk::open(log, start, u64::MAX) else { return Vec::new() };
        let mut dead_ends = Vec::new();
        while let ControlFlow::Continue(halt) = walk.run(&render, &mut deliver) {
            let skipped = walk.look_past_halt().unwrap_or_default();
            match halt {
                Halt::End => break,
                Halt::Short => dead_ends.push(walk.position),
                _ => skipped.faults.into_iter().for_each(|fault| walk.trace.add_failure(fault)),
            }
            if !skipped.next_batch.is_some_and(|position| walk.resume(position)) {
                break;
            }
        }
        if let Some(failure) = walk.trace.failures.first() {
            self.fail(format!("its .log is damaged: {failure}"));
        }
        let dead_end =
            |position| Timed { position, last_offset: DEAD_END, max_timestamp: NO_TIMESTAMP };
        batches.extend(dead_ends.into_iter().map(dead_end));
        batches.sort_by_key(|batch| batch.position);
        batches
    }

    fn remark_if_unreported(&mut self, doubts: &Doubts) {
        if self.findings.is_empty() && !doubts.wrong.is_empty() {
            self.remark("the index does not agree with its .log, and `kfsck check` says how");
        }
    }
}

/// The last offset of what the tool takes for a batch at `position`.
fn last_offset_at(log: &KafkaFile, position: Position, max_bytes: u64) -> Option<Offset> {
    let header = log.read_range(position..position + HEADER_BYTES as u64).ok()?;
    match Framing::of(&header, log.size().saturating_sub(position).min(max_bytes)) {
        Framing::Frame(frame) => Some(frame.view(&header, position)?.last_offset()),
        _ => None,
    }
}

/// The tool's test of one entry, against the batches from where the `.index` points.
fn time_faults(
    entry: &TimeIndexEntry,
    previous: Timestamp,
    batches: &[Timed],
) -> impl Iterator<Item = DumpLogFinding> + use<> {
    let is_before = |batch: &Timed| batch.last_offset < entry.offset;
    let nearby = batches.iter().take(NEARBY_BATCHES).find(|batch| !is_before(batch));
    let indexed = entry.timestamp;
    let faults = match nearby.or_else(|| batches.get(batches.partition_point(is_before))) {
        Some(&Timed { last_offset, max_timestamp: found, .. }) if last_offset == entry.offset => [
            (found != indexed).then_some(DumpLogFinding::TimeMismatch { indexed, found }),
            (previous >= indexed).then_some(DumpLogFinding::TimeOutOfOrder { indexed, previous }),
        ],
        other => {
            let found = other.map(|batch| batch.last_offset).filter(|&last| last != DEAD_END);
            [Some(DumpLogFinding::OffsetNotFound { indexed: entry.offset, found }), None]
        }
    };
    faults.into_iter().flatten()
}
