//! The unit of a repaired log: neighbouring batches of one file, and what is mended in them.

use std::io;
use std::ops::{ControlFlow, Range};

use crate::base::{Error, Offset, Offsets, Position, array_at};
use crate::engine::run::Progress;
use crate::format::{Batch, Decompressor, Marker, Version, frame};
use crate::io::{Buffer, Entry, KafkaFile, Place, Scanner, Window};

/// Batches of one leader epoch. Offsets and epoch are those that the copy will have.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub(crate) file: KafkaFile,
    pub(crate) origin: PieceOrigin,
    pub(crate) bytes: Range<Position>,
    pub(crate) first: Offset,
    pub(crate) last: Offset,
    pub(crate) epoch: Option<i32>,
    pub(crate) mends: Mends,
    /// Checked at each batch, so that a walk ends when the run is cancelled.
    pub(super) progress: Progress,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PieceOrigin {
    Own,
    Borrowed,
    /// A marker that is written anew. The piece's file is the index that proves it, or else the
    /// segment before it.
    Made(Marker, Vec<u8>),
}

/// The corrections to a piece's batches. None changes a stored checksum, unless the flipped bit is in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mends {
    /// What is added to each stored offset.
    pub(crate) shift: i64,
    /// The epoch as stored, where it is wrong.
    pub(crate) wrong_epoch: Option<i32>,
    /// The piece is one batch of this format, whatever its length and magic say.
    pub(crate) framing: Option<Version>,
    /// The piece is one batch, with this bit of this byte flipped.
    pub(crate) bit: Option<(Position, u8)>,
}

/// What tells one batch from another at the same offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BatchIdentity {
    pub(super) last: Offset,
    pub(super) epoch: Option<i32>,
    pub(super) producer: (Option<i64>, Option<i32>),
    pub(super) checksum: u32,
    /// Whether the cleaner has written it anew.
    pub(super) is_cleaned: bool,
}

impl BatchIdentity {
    pub(super) fn of(batch: &Batch<'_>) -> Self {
        BatchIdentity {
            last: batch.last_offset(),
            epoch: batch.leader_epoch(),
            producer: (batch.producer_id(), batch.base_sequence()),
            checksum: batch.stored_checksum(),
            is_cleaned: batch.is_cleaned(),
        }
    }

    /// Whether the two can be the same batch. The cleaners of two replicas can rewrite it to different bytes.
    pub(super) fn may_be(self, other: BatchIdentity) -> bool {
        let is_cleaned_alike = (self.is_cleaned || other.is_cleaned)
            && self.epoch.is_some()
            && (self.last, self.epoch, self.producer) == (other.last, other.epoch, other.producer);
        self == other || is_cleaned_alike
    }
}

impl Piece {
    /// Batches of the partition's own, as they are stored.
    pub(super) fn own(
        file: &KafkaFile,
        bytes: Range<Position>,
        offsets: Offsets,
        epoch: Option<i32>,
        progress: &Progress,
    ) -> Self {
        let ((first, last), progress) = (offsets.into_inner(), progress.clone());
        let (file, origin, mends) = (file.clone(), PieceOrigin::Own, Mends::default());
        Piece { file, origin, bytes, first, last, epoch, mends, progress }
    }

    pub(crate) fn offsets(&self) -> Offsets {
        self.first..=self.last
    }

    pub(crate) fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    pub(crate) fn is_as_stored(&self) -> bool {
        self.mends == Mends::default() && !matches!(self.origin, PieceOrigin::Made(..))
    }

    /// Whether it is stored with a wrong base offset or leader epoch.
    pub(super) fn has_a_mended_field(&self) -> bool {
        self.mends.shift != 0 || self.mends.wrong_epoch.is_some()
    }

    /// Whether `next` follows in the same file, with no byte between them.
    pub(crate) fn touches(&self, next: &Piece) -> bool {
        self.bytes.end == next.bytes.start && self.file.path() == next.file.path()
    }

    pub(super) fn borrow(&mut self) {
        if self.origin == PieceOrigin::Own {
            self.origin = PieceOrigin::Borrowed;
        }
    }

    /// Whether it was renumbered, and `log` has its last batch at the stored offsets. It was then written
    /// to the wrong place, and fits there only by chance.
    pub(super) fn is_stray_of(&self, log: &[Piece]) -> Result<bool, Error> {
        if self.mends.shift == 0 {
            return Ok(false);
        }
        let claimed = self.last.wrapping_sub(self.mends.shift);
        let own = identity_at(std::slice::from_ref(self), self.last)?;
        let both = own.zip(identity_at(log, claimed)?);
        Ok(both.is_some_and(|(own, there)| there.last == claimed && there.checksum == own.checksum))
    }

    /// The parts of it that have a record at every offset, so that the cleaner has taken nothing.
    pub(super) fn uncleaned_parts(&self) -> Result<Vec<Piece>, Error> {
        let mut parts: Vec<Piece> = Vec::new();
        let mut decompressor = Decompressor::with_limits(self.file.limits());
        self.for_each(|batch| {
            let (first, last) = (first_offset(batch, &self.file), batch.last_offset());
            let bytes = batch.range();
            let records = match batch.record_count() {
                Some(count) => count.into(),
                None => batch.records(&mut decompressor).map_or(0, Iterator::count) as i64,
            };
            match parts.last_mut() {
                _ if records <= last - first => {}
                Some(part) if part.bytes.end == bytes.start && part.last + 1 == first => {
                    (part.bytes.end, part.last) = (bytes.end, last);
                }
                _ => parts.push(Piece { bytes, first, last, ..self.clone() }),
            }
        })?;
        Ok(parts)
    }

    pub(super) fn shift(&mut self, by: i64) {
        self.first = self.first.wrapping_add(by);
        self.last = self.last.wrapping_add(by);
        self.mends.shift = self.mends.shift.wrapping_add(by);
    }

    /// Passes on each batch as the copy will hold it, once its checksum is seen to hold.
    pub(crate) fn walk(
        &self,
        mut visit: impl FnMut(&Batch<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        if let Some(mut bytes) = self.single_batch()? {
            return visit(&self.mend(&mut bytes, self.bytes.start)?).map(drop);
        }
        let window = Window::file(self.file.open()?, self.bytes.end, Buffer::default());
        let mut scanner = Scanner::new(window, self.file.limits());
        scanner.seek(Place::at(self.bytes.start));
        const FIRST_READ_BYTES: u64 = 4096;
        let is_as_stored = self.is_as_stored();
        let mut reach = 0;
        loop {
            // Most walks end at their first batches, so the reads ahead begin small.
            let passed = scanner.place().position - self.bytes.start;
            if passed >= reach {
                reach = 8 * passed.max(FIRST_READ_BYTES / 8);
                scanner.expect_to_stop_at(self.bytes.start + reach);
            }
            let Some(entry) = scanner.next_entry() else { break };
            let Entry::Batch(batch) = entry else { return Err(self.changed()) };
            if self.progress.is_cancelled() {
                return Err(Error::interrupted(self.file.path()));
            }
            let flow = match is_as_stored {
                true => visit(&batch)?,
                false => visit(&self.mend(&mut batch.as_bytes().to_vec(), batch.position())?)?,
            };
            if flow.is_break() {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn for_each(&self, mut visit: impl FnMut(&Batch<'_>)) -> Result<(), Error> {
        self.walk(|batch| {
            visit(batch);
            Ok(ControlFlow::Continue(()))
        })
    }

    /// The bytes of a new marker, or of a batch with wrong framing or a flipped bit. A scan finds neither.
    fn single_batch(&self) -> Result<Option<Vec<u8>>, Error> {
        if let PieceOrigin::Made(_, bytes) = &self.origin {
            return Ok(Some(bytes.clone()));
        }
        if self.mends.framing.is_none() && self.mends.bit.is_none() {
            return Ok(None);
        }
        let bytes = self.file.read_range(self.bytes.clone())?;
        if bytes.len() as u64 == self.size() { Ok(Some(bytes)) } else { Err(self.changed()) }
    }

    fn mend<'b>(&self, bytes: &'b mut [u8], position: Position) -> Result<Batch<'b>, Error> {
        let Mends { shift, wrong_epoch, framing, bit } = self.mends;
        if let Some((byte, bit)) = bit {
            bytes[(byte - position) as usize] ^= 1 << bit;
        }
        if let Some(version) = framing {
            let length = (bytes.len() - frame::PREFIX_BYTES) as i32;
            put(bytes, frame::LENGTH_AT, length.to_be_bytes());
            bytes[frame::MAGIC_AT] = version as u8;
        }
        if wrong_epoch.is_some() {
            put(bytes, frame::LEADER_EPOCH_AT, self.epoch.unwrap_or(-1).to_be_bytes());
        }
        let stored = i64::from_be_bytes(array_at(bytes, 0));
        put(bytes, 0, stored.wrapping_add(shift).to_be_bytes());
        Batch::parse(bytes, position)
            .ok()
            .filter(Batch::passes_checksum)
            .ok_or_else(|| self.changed())
    }

    fn changed(&self) -> Error {
        let cause = "the file reads differently than a moment ago: copy the disk, and salvage that";
        Error::io(self.file.path(), io::Error::other(cause))
    }

    /// The batches that end below `offset`, and the others.
    pub(super) fn split_at(self, offset: Offset) -> Result<Halves, Error> {
        if self.last < offset {
            Ok((Some(self), None))
        } else if self.first >= offset {
            Ok((None, Some(self)))
        } else {
            self.split_before(|batch| batch.last_offset() >= offset)
        }
    }

    /// The batches before the first that `is_first` accepts, and the others.
    pub(super) fn split_before(
        self,
        mut is_first: impl FnMut(&Batch<'_>) -> bool,
    ) -> Result<Halves, Error> {
        let (mut last_before, mut cut) = (None, None);
        self.walk(|batch| {
            if is_first(batch) {
                cut = Some((batch.position(), first_offset(batch, &self.file)));
                return Ok(ControlFlow::Break(()));
            }
            last_before = Some(batch.last_offset());
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(match (last_before, cut) {
            (_, None) => (Some(self), None),
            (None, _) => (None, Some(self)),
            (Some(last), Some((position, first))) => (
                Some(Piece { bytes: self.bytes.start..position, last, ..self.clone() }),
                Some(Piece { bytes: position..self.bytes.end, first, ..self }),
            ),
        })
    }

    /// The batches that lie wholly inside `offsets`.
    pub(super) fn within(&self, offsets: &Offsets) -> Result<Option<Piece>, Error> {
        let (start, end) = (*offsets.start(), offsets.end().saturating_add(1));
        if self.first >= end {
            return Ok(None);
        }
        let mut rest = self.clone().split_at(start)?.1;
        if let Some(straddling) = rest.take_if(|rest| rest.first < start) {
            let position = straddling.bytes.start;
            rest = straddling.split_before(|batch| batch.position() > position)?.1;
        }
        rest.map_or(Ok(None), |rest| Ok(rest.split_at(end)?.0))
    }
}

pub(super) type Halves = (Option<Piece>, Option<Piece>);

/// The batch that spans `offset`, among `pieces` whose offsets rise.
pub(super) fn identity_at(
    pieces: &[Piece],
    offset: Offset,
) -> Result<Option<BatchIdentity>, Error> {
    let holder = pieces.get(pieces.partition_point(|piece| piece.last < offset));
    let Some(piece) = holder.filter(|piece| piece.first <= offset) else { return Ok(None) };
    let mut identity = None;
    piece.walk(|batch| {
        if batch.last_offset() < offset {
            return Ok(ControlFlow::Continue(()));
        }
        identity = (first_offset(batch, &piece.file) <= offset).then(|| BatchIdentity::of(batch));
        Ok(ControlFlow::Break(()))
    })?;
    Ok(identity)
}

/// The first offset of `batch`. A compressed legacy wrapper has to be decompressed to find it.
fn first_offset(batch: &Batch<'_>, file: &KafkaFile) -> Offset {
    let of_first_record = || {
        let mut decompressor = Decompressor::with_limits(file.limits());
        Some(batch.records(&mut decompressor).ok()?.next()?.ok()?.offset())
    };
    batch.base_offset().or_else(of_first_record).unwrap_or(batch.last_offset())
}

fn put<const N: usize>(bytes: &mut [u8], at: usize, field: [u8; N]) {
    bytes[at..at + N].copy_from_slice(&field);
}
