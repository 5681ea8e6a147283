//! What can still be learned from the batch at which damage begins.

use std::io::Read;

use super::MAX_LOOKAHEAD_BYTES;
use super::entry::DamageCause;
use super::probe::{BatchFrame, Probe};
use crate::base::{Flip, Offset, Position, WireCursor};
use crate::format::{HEADER_BYTES, Head, Version, frame};

/// The header of the suspect: the batch at which damage begins. It is a copy, since the search moves on
/// and releases the bytes.
pub(super) struct DamagedHeader {
    pub(super) start: Position,
    header: [u8; HEADER_BYTES],
    header_len: usize,
    /// The record that the search has reached, while the records of the batch can be followed.
    record: Option<RecordExtent>,
}

#[derive(Clone, Copy)]
struct RecordExtent {
    end: Position,
    records_left: i32,
}

impl DamagedHeader {
    pub(super) fn read<R: Read>(probe: &mut Probe<'_, R>, start: Position) -> Self {
        let bytes = probe.window.peek(start, HEADER_BYTES);
        let mut header = [0; HEADER_BYTES];
        header[..bytes.len()].copy_from_slice(bytes);
        let mut suspect = DamagedHeader { start, header, header_len: bytes.len(), record: None };
        suspect.record = suspect
            .plausible_head()
            .filter(|head| {
                head.version == Version::V2 && head.attributes() & frame::CODEC_BITS == 0
            })
            .map(|head| RecordExtent {
                end: start + HEADER_BYTES as u64,
                records_left: head.i32_at(frame::RECORD_COUNT_AT),
            });
        suspect
    }

    /// The header's bytes: fewer than a whole one at the end of the input.
    pub(super) fn bytes(&self) -> &[u8] {
        &self.header[..self.header_len]
    }

    pub(super) fn magic(&self) -> Option<u8> {
        self.bytes().get(frame::MAGIC_AT).copied()
    }

    pub(super) fn head(&self) -> Option<Head<'_>> {
        Head::new(self.bytes())
    }

    pub(super) fn plausible_head(&self) -> Option<Head<'_>> {
        self.head().filter(Head::is_plausible)
    }

    /// Where the length field says that the batch ends.
    pub(super) fn claimed_end(&self) -> Option<Position> {
        frame::claimed_size(self.bytes()).map(|size| self.start + size as u64)
    }

    /// The claimed end, if the batch would have no more than `max_bytes`.
    pub(super) fn claimed_end_within(&self, max_bytes: u64) -> Option<Position> {
        self.claimed_end().filter(|end| end - self.start <= max_bytes)
    }

    /// The offset that a batch right after this one would start at.
    pub(super) fn next_offset(&self) -> Option<Offset> {
        self.plausible_head()?.last_offset().checked_add(1)
    }

    /// Where the sizes of its key and value say that a legacy message ends.
    pub(super) fn legacy_end<R: Read>(&self, probe: &mut Probe<'_, R>) -> Option<Position> {
        let head = self.plausible_head().filter(|head| head.version != Version::V2)?;
        probe
            .legacy_end(self.start, head.version)
            .filter(|end| end - self.start <= MAX_LOOKAHEAD_BYTES)
    }

    /// Whether `frame` lies within the bytes and the offsets that the suspect claims. The messages
    /// inside a legacy wrapper do, where compression has left them as they were.
    pub(super) fn contains(&self, frame: &BatchFrame) -> bool {
        // Bytes that have shifted often pass for a legacy header, which can hold no v2 batch.
        let can_hold_it = frame.version != Version::V2 || self.magic() == Some(Version::V2 as u8);
        can_hold_it
            && self.claimed_end().is_some_and(|end| end > frame.start)
            && self.next_offset().is_some_and(|next| next > frame.first_offset)
    }

    /// The one bit that explains the checksum of the frame that the suspect claims.
    pub(super) fn find_flipped_bit<R: Read>(
        &self,
        probe: &mut Probe<'_, R>,
    ) -> Option<DamageCause> {
        let size =
            frame::claimed_size(self.bytes()).filter(|&size| size as u64 <= MAX_LOOKAHEAD_BYTES)?;
        if !probe.window.reaches(self.start + size as u64) || !probe.spend(self.start, size) {
            return None;
        }
        let bytes = probe.window.peek(self.start, size);
        let as_stored = Head::new(bytes).and_then(|head| flipped_byte_and_bit(&head));
        // A flip in a legacy magic makes the message look like another format.
        let in_legacy_magic = || {
            flipped_byte_and_bit(&Head::as_version(bytes, Version::V0)?)
                .filter(|&(byte, _)| byte == frame::MAGIC_AT)
        };
        let (byte, bit) = as_stored.or_else(in_legacy_magic)?;
        Some(DamageCause::FlippedBit { position: self.start + byte as u64, bit })
    }

    /// Hops over the records that end by `position`. Call it before releasing their bytes.
    pub(super) fn follow_records<R: Read>(&mut self, probe: &mut Probe<'_, R>, position: Position) {
        while let Some(record) = self.record.filter(|record| record.end <= position) {
            self.record = self.record_after(record, probe);
        }
    }

    fn record_after<R: Read>(
        &self,
        previous: RecordExtent,
        probe: &mut Probe<'_, R>,
    ) -> Option<RecordExtent> {
        const SIZE_AND_ATTRIBUTES_BYTES: usize = 6;
        let bytes = probe.window.peek(previous.end, SIZE_AND_ATTRIBUTES_BYTES);
        let mut cursor = WireCursor::new(bytes, previous.end);
        let size = cursor.varint_size("record size").ok().filter(|&size| size > 0)?;
        let end = cursor.position() + size as u64;
        let is_record = previous.records_left > 0
            && cursor.u8("record attributes") == Ok(0)
            && end <= self.claimed_end()?;
        is_record.then_some(RecordExtent { end, records_left: previous.records_left - 1 })
    }

    /// Whether the record that the search has reached goes on to `end`.
    pub(super) fn record_reaches(&self, end: Position) -> bool {
        self.record.is_some_and(|record| end <= record.end)
    }
}

/// The byte and the bit whose flip explains the failed checksum. `head` must span its whole batch.
fn flipped_byte_and_bit(head: &Head<'_>) -> Option<(usize, u8)> {
    let (crc, field) = (head.version.crc(), head.version.crc_field());
    let covered = &head.bytes()[field.end..];
    Some(match crc.locate_flip(head.stored_crc(), crc.of(covered), covered.len())? {
        Flip::InChecksum { byte, bit } => (field.start + byte, bit),
        Flip::InData { byte, bit } => (field.end + byte, bit),
    })
}
