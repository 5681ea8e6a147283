//! Tells a true batch after damage from one that only passes its checksum.
//!
//! Mirrored or backed-up data stores whole batches inside record values, and a misdirected write
//! brings batches from another place or log. Neither leads on into the rest of the file, so a
//! candidate is judged by the chain of batches that it starts, and by what other files say of that.

use std::io::Read;

use super::MAX_LOOKAHEAD_BYTES;
use super::damaged_header::DamagedHeader;
use super::evidence::{RunEvidence, batches_in};
use super::probe::{BatchFrame, Probe, SearchStep};
use crate::base::{Offset, Position, WireCursor};
use crate::format::{Headers, Record};

/// The longest length prefix before a value.
pub(super) const PREFIX_LOOK_BACK: u64 = 5;
/// How much is parsed to recognise the record that follows a value.
const NEXT_RECORD_BYTES: usize = 64 << 10;

/// How far into a file the end of a misdirected first page is looked for.
const MISDIRECTED_START_BYTES: u64 = 16 << 10;
/// How many later chains are held against a candidate.
const MAX_RIVALS: usize = 16;

/// Verified batches that follow one another with rising offsets.
pub(super) struct Chain {
    first: BatchFrame,
    last_offset: Offset,
    pub(super) end: Position,
    ending: ChainEnd,
    is_length_prefixed: bool,
    /// The last offset before the damage.
    floor: Option<Offset>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ChainEnd {
    EndOfInput,
    OutOfReach,
    Broken,
}

impl Chain {
    /// Follows the batches from `first`. `floor` is the last offset before the damage.
    pub(super) fn follow<R: Read>(
        probe: &mut Probe<'_, R>,
        first: BatchFrame,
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
                break ChainEnd::Broken;
            }
            if last.end - first.start >= MAX_LOOKAHEAD_BYTES {
                break ChainEnd::OutOfReach;
            }
            match probe.verified_at(last.end) {
                Some(next) if continues(&last, &next, floor) => last = next,
                _ if probe.window.reaches(last.end + 1) => break ChainEnd::Broken,
                _ => break ChainEnd::EndOfInput,
            }
        };
        let is_length_prefixed = ending != ChainEnd::OutOfReach
            && (Some(last.end) == legacy_value_end || value_ends.contains(&Some(last.end)));
        let BatchFrame { last_offset, end, .. } = last;
        Chain { first, last_offset, end, ending, is_length_prefixed, floor }
    }

    /// The chain from the `first` batch of a file, if damage soon ends it and the other files contradict it.
    pub(super) fn misdirected_at_start<R: Read>(
        probe: &mut Probe<'_, R>,
        first: BatchFrame,
    ) -> Option<Self> {
        probe.witness.as_ref()?;
        // Every sound file comes this way, so lengths are followed before any checksum is computed.
        let mut end = first.end;
        while end <= MISDIRECTED_START_BYTES
            && let Some(next) = probe.plausible_at(end)
        {
            end = next.end;
        }
        if end > MISDIRECTED_START_BYTES || !probe.window.reaches(end + 1) {
            return None;
        }
        let chain = Chain::follow(probe, first, None, 0);
        chain.is_disowned(probe).then_some(chain)
    }

    /// Whether the log really goes on with this chain after `suspect`, the damaged batch.
    pub(super) fn is_true<R: Read>(
        &self,
        probe: &mut Probe<'_, R>,
        suspect: &DamagedHeader,
    ) -> bool {
        let follows_suspect = suspect.next_offset() == Some(self.first.first_offset);
        if self.is_length_prefixed || self.ends_inside(suspect, probe) {
            return false;
        }
        match self.ending {
            ChainEnd::OutOfReach => true,
            ChainEnd::EndOfInput => follows_suspect || !suspect.record_reaches(self.end),
            ChainEnd::Broken if suspect.record_reaches(self.end) || self.ends_a_value(probe) => {
                false
            }
            ChainEnd::Broken => self.belongs_here(probe, suspect),
        }
    }

    /// Whether a chain that breaks off again is part of the log, and not of a misdirected page.
    fn belongs_here<R: Read>(&self, probe: &mut Probe<'_, R>, suspect: &DamagedHeader) -> bool {
        let ends_in_damage = self.ends_in_damage(probe);
        let balance = match ends_in_damage.then(|| self.evidence(probe)) {
            Some(RunEvidence::InPlace) => return true,
            Some(RunEvidence::OutOfPlace) => return false,
            Some(RunEvidence::Balance(balance)) => balance,
            None => 0,
        };
        if suspect.next_offset() == Some(self.first.first_offset) {
            return balance + 1 >= 0;
        }
        // The damaged batch's own header can say that these bytes are part of it.
        let is_overlaid = ends_in_damage
            && suspect.plausible_head().is_some()
            && suspect
                .claimed_end()
                .is_some_and(|end| (self.first.start + 1..self.end).contains(&end));
        balance - i32::from(is_overlaid) >= 0
            && self.is_above_floor()
            && !self.is_outweighed(probe, ends_in_damage)
    }

    /// Whether what breaks it off is no batch at all, rather than one whose offsets go back.
    fn ends_in_damage<R: Read>(&self, probe: &mut Probe<'_, R>) -> bool {
        self.ending == ChainEnd::Broken && probe.verified_at(self.end).is_none()
    }

    /// Whether the chain ends in damage, and the other files say that it does not belong here.
    pub(super) fn is_disowned<R: Read>(&self, probe: &mut Probe<'_, R>) -> bool {
        self.ends_in_damage(probe)
            && matches!(self.evidence(probe), RunEvidence::OutOfPlace | RunEvidence::Balance(..0))
    }

    fn evidence<R: Read>(&self, probe: &mut Probe<'_, R>) -> RunEvidence {
        let Some(witness) = &mut probe.witness else { return RunEvidence::Balance(0) };
        let bytes = probe.window.peek(self.first.start, self.size() as usize);
        witness.weigh(&batches_in(bytes, self.first.start))
    }

    fn is_above_floor(&self) -> bool {
        self.floor.is_none_or(|floor| self.first.first_offset > floor)
    }

    fn size(&self) -> u64 {
        self.end - self.first.start
    }

    /// Whether the suspect's length leads past this chain, to where a batch could start.
    fn ends_inside<R: Read>(&self, suspect: &DamagedHeader, probe: &mut Probe<'_, R>) -> bool {
        let Some(claimed) = suspect.claimed_end_within(probe.max_batch_bytes as u64) else {
            return false;
        };
        self.ending == ChainEnd::Broken && self.end < claimed && probe.is_far_boundary(claimed, ..)
    }

    /// Whether the chain is followed by what follows a value: headers, then a record or a batch.
    fn ends_a_value<R: Read>(&self, probe: &mut Probe<'_, R>) -> bool {
        let mut after = WireCursor::new(probe.window.peek(self.end, NEXT_RECORD_BYTES), self.end);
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

    /// Whether later chains, at offsets that this one claims or that belong before it, have more bytes than
    /// this one. The log cannot hold both in order, so the larger is believed.
    fn is_outweighed<R: Read>(&self, probe: &mut Probe<'_, R>, ends_in_damage: bool) -> bool {
        // Where offsets merely step back, a single batch near the end may be the one at fault.
        let claimed = if ends_in_damage { self.last_offset } else { self.first.first_offset };
        let (mut at, mut rivals, mut weight) = (self.end, 0, 0);
        while at - self.end < MAX_LOOKAHEAD_BYTES && rivals < MAX_RIVALS {
            at = match probe.search(at) {
                SearchStep::Found(next) if next.first_offset > claimed => break,
                SearchStep::Found(next) => {
                    let rival = Chain::follow(probe, next, self.floor, self.end);
                    if rival.can_be_the_log(probe) {
                        weight += rival.size();
                        if weight >= self.size() || rival.ending != ChainEnd::Broken {
                            return true;
                        }
                    }
                    rivals += 1;
                    rival.end
                }
                SearchStep::NothingBefore(next) => next,
                SearchStep::End => break,
            };
        }
        false
    }

    fn can_be_the_log<R: Read>(&self, probe: &mut Probe<'_, R>) -> bool {
        self.is_above_floor()
            && !self.is_length_prefixed
            && !self.ends_a_value(probe)
            && !self.is_disowned(probe)
    }
}

/// Whether `next` continues the chain that ends in `last`. A jump from below `floor`, the last offset
/// before the damage, to above it does not: it leads out of foreign batches into true ones.
fn continues(last: &BatchFrame, next: &BatchFrame, floor: Option<Offset>) -> bool {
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
    let mut cursor = WireCursor::new(&prefix[prefix.len().checked_sub(width)?..], 0);
    let len = cursor.varint_size("value size").ok()?;
    cursor.rest().is_empty().then_some(len as u64)
}
