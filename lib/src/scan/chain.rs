//! Tells a true batch after damage from one that only passes its checksum.
//!
//! Mirrored or backed-up data stores whole batches inside record values, and a misdirected write
//! brings batches from another place in the log. Neither leads on into the rest of the file, so a
//! candidate is judged by the chain of batches that it starts.

use std::io::Read;

use super::REACH;
use super::probe::{Frame, Probe, Step};
use super::suspect::Suspect;
use crate::base::wire::Cursor;
use crate::base::{Offset, Position};
use crate::format::record::{Headers, Record};

/// The longest length prefix before a value.
pub(super) const PREFIX_LOOK_BACK: u64 = 5;
/// How much is parsed to recognise the record that follows a value.
const NEXT_RECORD_BYTES: usize = 64 << 10;

/// Verified batches that follow one another with rising offsets.
pub(super) struct Chain {
    first: Frame,
    pub(super) end: Position,
    ending: Ending,
    is_length_prefixed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    EndOfInput,
    OutOfReach,
    Broken,
}

impl Chain {
    /// Follows the batches from `first`. `floor` is the last offset before the damage.
    pub(super) fn follow<R: Read>(
        probe: &mut Probe<'_, R>,
        first: Frame,
        floor: Option<Offset>,
        earliest_prefix: Position,
    ) -> Self {
        let look_back = PREFIX_LOOK_BACK.min(first.start - earliest_prefix) as usize;
        let prefix = probe.window.peek(first.start - look_back as u64, look_back);
        let ends_after = |len: Option<u64>| len.map(|len| first.start + len);
        let legacy_value_end = ends_after(legacy_length(prefix));
        let value_ends = [2, 3, 4].map(|width| ends_after(varint_length(prefix, width)));

        let mut last = first;
        let ending = loop {
            if Some(last.end) == legacy_value_end {
                break Ending::Broken;
            }
            if last.end - first.start >= REACH {
                break Ending::OutOfReach;
            }
            match probe.verified_at(last.end) {
                Some(next) if continues(&last, &next, floor) => last = next,
                _ if probe.window.reaches(last.end + 1) => break Ending::Broken,
                _ => break Ending::EndOfInput,
            }
        };
        let is_length_prefixed = ending != Ending::OutOfReach
            && (Some(last.end) == legacy_value_end || value_ends.contains(&Some(last.end)));
        Chain { first, end: last.end, ending, is_length_prefixed }
    }

    /// Whether the log really goes on with this chain after `suspect`.
    pub(super) fn is_true<R: Read>(
        &self,
        probe: &mut Probe<'_, R>,
        suspect: &Suspect,
        floor: Option<Offset>,
    ) -> bool {
        let follows_suspect = suspect.next_offset() == Some(self.first.first_offset);
        if self.is_length_prefixed || self.ends_inside(suspect, probe) {
            return false;
        }
        match self.ending {
            Ending::OutOfReach => true,
            Ending::EndOfInput => follows_suspect || !suspect.record_reaches(self.end),
            Ending::Broken if suspect.record_reaches(self.end) || self.ends_a_value(probe) => false,
            Ending::Broken if follows_suspect => true,
            Ending::Broken => {
                floor.is_none_or(|floor| self.first.first_offset > floor)
                    && !self.is_undercut(probe, floor)
            }
        }
    }

    /// Whether the suspect's length leads past this chain, to where a batch could start.
    fn ends_inside<R: Read>(&self, suspect: &Suspect, probe: &mut Probe<'_, R>) -> bool {
        suspect.claimed_end().is_some_and(|claimed| {
            self.ending == Ending::Broken
                && self.end < claimed
                && claimed - suspect.start <= probe.max_batch_bytes as u64
                && probe.is_far_boundary(claimed, ..)
        })
    }

    /// Whether the chain is followed by what follows a value: headers, then a record or a batch.
    fn ends_a_value<R: Read>(&self, probe: &mut Probe<'_, R>) -> bool {
        let mut after = Cursor::new(probe.window.peek(self.end, NEXT_RECORD_BYTES), self.end);
        if Headers::read(&mut after).is_err() {
            return false;
        }
        let record_end = after.position();
        // One zero byte at the very end could also be a torn write after true batches.
        let ends_input = after.rest().is_empty() && self.end == self.first.end;
        ends_input
            || Record::read_relative(&mut after).is_ok()
            || probe.verified_at(record_end).is_some()
    }

    /// Whether the log resumes after this chain at offsets that belong before it.
    fn is_undercut<R: Read>(&self, probe: &mut Probe<'_, R>, floor: Option<Offset>) -> bool {
        let mut at = self.end;
        while at - self.end < REACH {
            match probe.search(at) {
                Step::Found(next) => {
                    let undercuts = next.first_offset <= self.first.first_offset
                        && floor.is_none_or(|floor| next.first_offset > floor);
                    return undercuts && {
                        let rival = Chain::follow(probe, next, floor, self.end);
                        !rival.is_length_prefixed && !rival.ends_a_value(probe)
                    };
                }
                Step::NothingBefore(next) => at = next,
                Step::End => break,
            }
        }
        false
    }
}

/// Offsets that jump from below the floor to above it lead out of foreign batches into true ones.
fn continues(last: &Frame, next: &Frame, floor: Option<Offset>) -> bool {
    let jumps_the_floor = floor.is_some_and(|floor| {
        last.last_offset <= floor
            && next.first_offset > floor
            && next.first_offset - 1 != last.last_offset
    });
    next.first_offset > last.last_offset && !jumps_the_floor
}

/// The length of a legacy message's value, if `prefix` ends in one.
fn legacy_length(prefix: &[u8]) -> Option<u64> {
    i32::from_be_bytes(*prefix.last_chunk()?).try_into().ok()
}

/// The length of a v2 record's value, if `prefix` ends in one of `width` bytes.
fn varint_length(prefix: &[u8], width: usize) -> Option<u64> {
    let mut cursor = Cursor::new(&prefix[prefix.len().checked_sub(width)?..], 0);
    let len = cursor.varint_size("value size").ok()?;
    cursor.rest().is_empty().then_some(len as u64)
}
