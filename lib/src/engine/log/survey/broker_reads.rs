//! What a broker meets when it reads a segment that it has not recovered (`LogSegment.read`).
//!
//! It goes where the index says, follows the length fields and verifies nothing. Between intact
//! batches the survey already knows the way, so only a few headers of a flawed segment are read.

use super::index_audit::{Landing, OffsetIndexAudit};
use super::segment::SegmentFacts;
use crate::base::{Offset, Position, array_at};
use crate::format::{Batch, ControlRecord, Decompressor, Head, Version, frame};
use crate::io::ReadAt;

/// A marker has 78 bytes. A batch far above that is none, whatever its attributes say.
const MAX_MARKER_BYTES: u64 = 64 << 10;

/// A read from some offset to the end of the file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BrokerRead {
    /// The offset after the last batch that the read reaches. `None` if no batch reaches the target offset.
    pub(crate) next_offset: Option<Offset>,
    /// Where it throws, on a header that no batch can have.
    pub(crate) bad_header: Option<Position>,
    /// Where a replay of producer state throws before that, on a marker that does not decode.
    pub(crate) bad_marker: Option<Position>,
}

/// The reads that a start can make.
#[derive(Debug, Default)]
pub(crate) struct BrokerReads {
    /// From the last index entry, which is how a broker finds the end of a log.
    pub(crate) tail: BrokerRead,
    /// Replays of producer state from the base and from each snapshot, by offset. A sound segment has none.
    replays: Vec<(Offset, BrokerRead)>,
}

impl BrokerReads {
    pub(super) fn of(facts: &SegmentFacts, index: Option<&OffsetIndexAudit>) -> Self {
        let is_sound = facts.flaws.is_empty()
            && facts.stretches.is_sorted_by(|a, b| a.last < b.first)
            && index.is_none_or(OffsetIndexAudit::is_sound);
        let source = (!is_sound && facts.is_known()).then(|| facts.log().open().ok()).flatten();
        let Some(source) = source else {
            let next_offset = facts.totals.last_batch.map(|last| last.last_offset.wrapping_add(1));
            return BrokerReads {
                tail: BrokerRead { next_offset, ..BrokerRead::default() },
                replays: Vec::new(),
            };
        };
        let reader = BrokerReader { facts, source: source.as_ref() };
        let read = |offset| {
            reader.read(offset, index.map_or(Landing::START, |index| index.look_up(offset)))
        };
        let snapshots = facts.snapshots.iter().filter_map(|snapshot| snapshot.file().offset());
        let starts = std::iter::once(facts.base()).chain(snapshots.filter(|&at| at > facts.base()));
        let replays = Vec::from_iter(starts.map(|offset| (offset, read(offset))));
        let last_indexed = index.map_or(facts.base(), OffsetIndexAudit::last_offset);
        let same = replays.iter().find(|&&(offset, _)| offset == last_indexed);
        BrokerReads { tail: same.map_or_else(|| read(last_indexed), |&(_, read)| read), replays }
    }

    /// The replay from `offset`, or from the nearest offset before it that was tried.
    pub(crate) fn replay_from(&self, offset: Offset) -> BrokerRead {
        let tried = self.replays.iter().rfind(|&&(start, _)| start <= offset);
        tried.map_or_else(BrokerRead::default, |&(_, read)| read)
    }
}

struct BrokerReader<'a> {
    facts: &'a SegmentFacts,
    source: &'a (dyn ReadAt + 'static),
}

impl BrokerReader<'_> {
    fn read(&self, target: Offset, landing: Landing) -> BrokerRead {
        let size = self.facts.log().size();
        let mut read = BrokerRead::default();
        let (mut position, mut is_found) = (landing.position, false);
        let mut last_offset = None;
        while position + (frame::MAGIC_AT as u64) + 1 < size {
            let mut header = [0; frame::HEADER_BYTES];
            let listed = (size - position).min(header.len() as u64) as usize;
            // What cannot be read now, or has shrunk away, says nothing about a start.
            if !self.source.read_fully(&mut header, position).is_ok_and(|read| read >= listed) {
                break;
            }
            let Some(len) = frame::claimed_size(&header).map(|len| len as u64) else {
                read.bad_header = Some(position);
                break;
            };
            if len > size - position {
                break;
            }
            let first_offset = i64::from_be_bytes(array_at(&header, 0));
            let is_boundary = position == landing.position && landing.is_verified;
            if let Some((end, last)) = self.intact_run(position, is_boundary) {
                let stretches = &self.facts.stretches;
                let ahead =
                    &stretches[stretches.partition_point(|run| run.bytes.end <= position)..];
                let mut within = ahead.iter().take_while(|run| run.bytes.start < end);
                is_found =
                    is_found || first_offset >= target || within.any(|run| run.last > target);
                (position, last_offset) = (end, Some(last));
                continue;
            }
            let is_legacy = (header[frame::MAGIC_AT] as i8) < Version::V2 as i8;
            let head = if is_legacy { None } else { Head::as_version(&header, Version::V2) };
            // The search asks for each first offset, which a legacy wrapper must be inflated for.
            let codec = u16::from(header[frame::LEGACY_ATTRIBUTES_AT]) & frame::CODEC_BITS;
            if head.is_none() && !is_found && codec != 0 && self.is_in_flaw(position) {
                read.bad_header = Some(position);
                break;
            }
            is_found |= first_offset >= target || last_offset.is_some_and(|last| last >= target);
            if is_found && head.is_some_and(|head| self.is_bad_marker(&head, position, len)) {
                read.bad_marker.get_or_insert(position);
            }
            last_offset = Some(head.map_or(first_offset, |head| head.last_offset()));
            position += len;
        }
        let last_offset = last_offset.filter(|&last| is_found || last >= target);
        BrokerRead { next_offset: last_offset.map(|last| last.wrapping_add(1)), ..read }
    }

    /// The end and the last offset of the intact batches from `position`, if some start there.
    fn intact_run(&self, position: Position, is_boundary: bool) -> Option<(Position, Offset)> {
        let flaws = &self.facts.flaws;
        let (passed, ahead) =
            flaws.split_at(flaws.partition_point(|flaw| flaw.bytes.end <= position));
        let follows_flaw = passed.last().map_or(0, |flaw| flaw.bytes.end) == position;
        let (end, last) = match ahead.first() {
            Some(flaw) => (flaw.bytes.start, flaw.before?),
            None => (self.facts.log().size(), self.facts.totals.last_batch?),
        };
        ((is_boundary || follows_flaw) && end > position).then_some((end, last.last_offset))
    }

    fn is_in_flaw(&self, position: Position) -> bool {
        let flaws = &self.facts.flaws;
        let next = flaws.get(flaws.partition_point(|flaw| flaw.bytes.end <= position));
        next.is_some_and(|it| it.bytes.start <= position && it.damage().is_some())
    }

    fn is_bad_marker(&self, head: &Head<'_>, position: Position, len: u64) -> bool {
        if head.attributes() & frame::CONTROL_BIT == 0 || head.i64_at(frame::PRODUCER_ID_AT) < 0 {
            return false;
        }
        let mut bytes = vec![0; len.min(MAX_MARKER_BYTES) as usize];
        let mut decompressor = Decompressor::with_limits(self.facts.log().limits());
        let decodes = self.source.read_fully(&mut bytes, position).ok().and_then(|_| {
            let batch = Batch::framed(&bytes, Version::V2, position)?;
            // Only the first record is read. Bytes after it are missed unless it is also the last.
            let read = if batch.record_count() == Some(1) { 2 } else { 1 };
            Some(batch.records(&mut decompressor).ok()?.take(read).all(|record| {
                let marker = record.ok().and_then(|record| ControlRecord::parse(&record).ok());
                marker.is_some_and(|marker| marker.coordinator_epoch().is_some())
            }))
        });
        decodes != Some(true)
    }
}
