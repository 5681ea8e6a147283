//! What a scan yields.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::{fmt, io};

use crate::base::{Error, Offset, Position};
use crate::format::{Batch, Version};

/// A range of a segment's bytes. A scan's entries cover its input without gap or overlap.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Entry<'a> {
    /// A batch whose checksum holds.
    Batch(Batch<'a>),
    /// Zeros up to the end of the file, as preallocation leaves them in an active segment.
    Padding(Range<Position>),
    /// Bytes that are wrong.
    Damage(Damage<'a>),
    /// Bytes that could not be judged. They may well be sound.
    Unreadable(Unreadable),
}

impl<'a> Entry<'a> {
    /// The batch whose checksum holds: a sound one, or one that is [intact](Damage::intact_batch)
    /// but for its length or magic.
    pub fn intact_batch(&self) -> Option<Batch<'a>> {
        match self {
            Entry::Batch(batch) => Some(*batch),
            Entry::Damage(damage) => damage.intact_batch(),
            _ => None,
        }
    }

    /// The bytes that the entry accounts for.
    pub fn range(&self) -> Range<Position> {
        match self {
            Entry::Batch(batch) => batch.range(),
            Entry::Padding(range) => range.clone(),
            Entry::Damage(damage) => damage.range(),
            Entry::Unreadable(unreadable) => unreadable.range(),
        }
    }
}

/// Bytes from where a batch should start to where the next true one does.
#[derive(Clone, Debug)]
pub struct Damage<'a> {
    pub(crate) facts: Box<DamageFacts>,
    pub(super) intact: Option<Batch<'a>>,
}

/// The part of a [`Damage`] that outlives the scanner's buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DamageFacts {
    pub(crate) range: Range<Position>,
    pub(crate) cause: DamageCause,
    /// The last offset of the intact batch before, and the first of the one after.
    pub(crate) offset_before: Option<Offset>,
    pub(crate) offset_after: Option<Offset>,
    /// What the first damaged batch says of itself, when its header is believable.
    pub(crate) claim: Option<Claim>,
}

impl DamageFacts {
    pub(crate) fn claimed_offsets(&self) -> Option<RangeInclusive<Offset>> {
        let claim = self.claim.as_ref()?;
        Some(claim.first_offset?..=claim.last_offset)
    }

    /// Damage of which only the place and the cause are known.
    pub(crate) fn bare(range: Range<Position>, cause: DamageCause) -> Self {
        DamageFacts { range, cause, offset_before: None, offset_after: None, claim: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    /// Absent for a compressed legacy wrapper.
    pub(crate) first_offset: Option<Offset>,
    pub(crate) last_offset: Offset,
    /// Whether the damage is this one batch and nothing more.
    pub(crate) is_whole_damage: bool,
}

/// The best explanation of a [`Damage`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DamageCause {
    /// One batch fails its checksum, and would pass with one bit flipped back.
    #[non_exhaustive]
    FlippedBit {
        /// The byte that holds the bit.
        position: Position,
        /// The bit, where 0 is the least significant.
        bit: u8,
    },
    /// One batch fails its checksum, and no single bit explains it.
    ChecksumMismatch,
    /// A batch's length field is wrong. Its checksum holds up to the next batch.
    WrongLength,
    /// A batch's magic byte is wrong. Its v2 checksum holds.
    #[non_exhaustive]
    WrongMagic {
        /// The byte as stored.
        stored: u8,
    },
    /// The input ends inside a batch.
    Truncated,
    /// Zeros stand where data should.
    #[non_exhaustive]
    Zeroed {
        /// The longest run of them.
        zeros: Range<Position>,
    },
    /// Bytes that are no batch of this log: overwritten, inserted, removed or misplaced.
    Garbage,
}

impl<'a> Damage<'a> {
    /// The damaged bytes, in whole batches.
    pub fn range(&self) -> Range<Position> {
        self.facts.range.clone()
    }

    /// The best explanation.
    pub fn cause(&self) -> &DamageCause {
        &self.facts.cause
    }

    /// The offsets that the first damaged batch claims, when its header is believable.
    pub fn claimed_offsets(&self) -> Option<RangeInclusive<Offset>> {
        self.facts.claimed_offsets()
    }

    /// The batch itself, when only its length or magic is wrong and its records are vouched for by
    /// its checksum. Batches above 4 MiB are not kept.
    pub fn intact_batch(&self) -> Option<Batch<'a>> {
        self.intact
    }
}

/// Bytes that a scan could not judge.
#[derive(Clone, Debug)]
pub struct Unreadable {
    pub(super) range: Range<Position>,
    pub(super) cause: UnreadableCause,
}

/// Why bytes were not judged.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum UnreadableCause {
    /// Reading failed, or the file shrank.
    Io(Arc<io::Error>),
    /// The batch is above the size that [`Limits`](crate::Limits) allows.
    TooLarge,
    /// The batch is well framed, in a message format that this library does not know.
    #[non_exhaustive]
    NewerFormat {
        /// The format's number.
        magic: u8,
    },
}

impl Unreadable {
    /// The bytes passed over. It is empty when a stream fails between two batches.
    pub fn range(&self) -> Range<Position> {
        self.range.clone()
    }

    /// Why the bytes were not judged.
    pub fn cause(&self) -> &UnreadableCause {
        &self.cause
    }
}

impl fmt::Display for UnreadableCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            UnreadableCause::Io(error) => error.fmt(f),
            UnreadableCause::TooLarge => f.write_str("the batch exceeds the size limit"),
            UnreadableCause::NewerFormat { magic } => write!(f, "unknown message format v{magic}"),
        }
    }
}

/// An [`Entry`] that does not yet borrow its bytes.
#[derive(Clone)]
pub(crate) enum EntrySpan {
    Batch { range: Range<Position>, version: Version },
    Padding(Range<Position>),
    Damage { facts: Box<DamageFacts>, intact_as: Option<Version> },
    Unreadable(Unreadable),
}

impl EntrySpan {
    /// Stands for all of a file that could not be opened.
    pub(crate) fn unopened(size: u64, error: &Error) -> Self {
        let cause = UnreadableCause::Io(Arc::new(io::Error::other(error.reason().to_string())));
        EntrySpan::Unreadable(Unreadable { range: 0..size, cause })
    }

    /// Whether the entry has a batch whose checksum holds.
    pub(crate) fn is_intact(&self) -> bool {
        matches!(self, EntrySpan::Batch { .. } | EntrySpan::Damage { intact_as: Some(_), .. })
    }

    #[inline]
    pub(super) fn range(&self) -> &Range<Position> {
        match self {
            EntrySpan::Batch { range, .. } | EntrySpan::Padding(range) => range,
            EntrySpan::Damage { facts, .. } => &facts.range,
            EntrySpan::Unreadable(unreadable) => &unreadable.range,
        }
    }

    /// Makes the entry. `bytes` is asked for a range only while the scanner still holds it.
    #[inline]
    pub(crate) fn borrow<'a>(self, bytes: impl FnOnce(Position, usize) -> &'a [u8]) -> Entry<'a> {
        let view = |range: &Range<Position>, version| {
            let bytes = bytes(range.start, (range.end - range.start) as usize);
            Batch::framed(bytes, version, range.start).expect("the scanner framed this batch")
        };
        match self {
            EntrySpan::Batch { range, version } => Entry::Batch(view(&range, version)),
            EntrySpan::Padding(range) => Entry::Padding(range),
            EntrySpan::Damage { facts, intact_as } => {
                let intact = intact_as.map(|version| view(&facts.range, version));
                Entry::Damage(Damage { facts, intact })
            }
            EntrySpan::Unreadable(unreadable) => Entry::Unreadable(unreadable),
        }
    }
}

impl DamageCause {
    /// Whether it is a batch whose checksum holds, and whose length or format byte is wrong.
    pub(crate) fn is_only_framing(&self) -> bool {
        matches!(self, DamageCause::WrongLength | DamageCause::WrongMagic { .. })
    }

    /// Whether it is one batch whose length still leads to the next, so that only a checksum tells.
    pub(crate) fn keeps_the_framing(&self) -> bool {
        matches!(self, DamageCause::FlippedBit { .. } | DamageCause::ChecksumMismatch)
    }
}
