//! Sorts the bytes of one file into runs of sound batches, and discards.

use std::collections::HashSet;
use std::ops::{ControlFlow, Range};

use super::piece::{Mends, Piece};
use crate::base::{DecodeError, DecodeErrorKind, Error, Offset, Offsets, Position, Timestamp};
use crate::engine::finding::faults;
use crate::engine::run::sweep::sweep;
use crate::engine::run::{Event, FileScan, Progress, Resources, SweepStep, Sweeper, count_faults};
use crate::format::{
    Batch, ControlRecord, Decompressor, OFFSET_ENTRY_BYTES, OffsetIndex, TimeIndex, Version,
};
use crate::io::{Damage, DamageCause, Entry, KafkaFile, Segment, UnreadableCause};

/// How many of a run's batches are held against the indexes in vain before that is given up.
const MAX_HINTS: usize = 8;

/// Touching batches whose offsets follow one another, as they are stored.
pub(super) struct BatchRun {
    pub(super) piece: Piece,
    pub(super) batches: u64,
    /// The shifts that index entries call for. Zero bears the stored offsets out.
    pub(super) hints: Vec<i64>,
    /// Whether its offsets lie under a checksum, as those inside a v0 wrapper do.
    pub(super) is_pinned: bool,
}

/// Bytes that stay out of the copy.
#[derive(Clone, Debug)]
pub(crate) struct DiscardedBytes {
    pub(crate) file: KafkaFile,
    pub(crate) bytes: Range<Position>,
    pub(crate) kind: DiscardReason,
    pub(crate) why: String,
    /// The offsets that its first batch claims.
    pub(super) claim: Option<Offsets>,
    /// What it would be with one bit flipped back.
    pub(super) fixed: Option<Piece>,
    /// Whether it is one batch under a sound header, which says that it is no marker.
    pub(super) is_only_data: bool,
    /// Whether much of it is zeros, as after a lost write rather than a misdirected one.
    pub(super) is_zeroed: bool,
    /// Whether it is one batch, whose length leads to the next.
    pub(super) is_one_frame: bool,
    /// The producer whose marker it would be, if it is one batch and its header can be believed.
    pub(super) marker_of: Option<i64>,
    /// The offset after the last batch that is kept before it.
    pub(super) after: Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DiscardReason {
    Zeros,
    Damaged,
    /// It may well hold sound records, so no crash explains it away.
    Unusable,
    /// The log has the same batches elsewhere.
    Repeated,
}

impl DiscardedBytes {
    fn new(file: &KafkaFile, bytes: Range<Position>, kind: DiscardReason, why: String) -> Self {
        DiscardedBytes {
            file: file.clone(),
            bytes,
            kind,
            why,
            claim: None,
            fixed: None,
            is_only_data: false,
            is_zeroed: false,
            is_one_frame: false,
            marker_of: None,
            after: 0,
        }
    }

    pub(super) fn is_damage(&self) -> bool {
        matches!(self.kind, DiscardReason::Damaged | DiscardReason::Unusable)
    }

    /// Whether a misdirected write can begin or end in it. Such a write takes whole sectors.
    pub(super) fn may_be_a_seam(&self) -> bool {
        const SECTOR: u64 = 512;
        self.is_damage()
            && !self.is_zeroed
            && self.fixed.is_none()
            && self.bytes.start.next_multiple_of(SECTOR) <= self.bytes.end
    }

    pub(super) fn of(piece: &Piece, kind: DiscardReason, why: &str) -> Self {
        DiscardedBytes::new(&piece.file, piece.bytes.clone(), kind, why.to_owned())
    }
}

/// Reads `segment`. In a log that `has_gaps`, runs far from any disorder are joined across their
/// gaps, except at the positions in `breaks`.
pub(super) fn read(
    segment: &Segment,
    has_gaps: bool,
    breaks: &HashSet<Position>,
    resources: &Resources,
) -> Result<(Vec<BatchRun>, Vec<DiscardedBytes>), Error> {
    let load = |index: &Option<KafkaFile>| index.as_ref()?.read().ok();
    let mut reading = Reading {
        file: &segment.log,
        offset_index: load(&segment.offset_index).unwrap_or_default(),
        time_index: load(&segment.time_index).unwrap_or_default(),
        has_gaps,
        breaks,
        progress: &resources.progress,
        runs: Vec::new(),
    };
    let (mut discards, mut failure) = (Vec::new(), None);
    let sorter = Sorter { file: &segment.log, progress: &resources.progress };
    let scan = SweepStep::Scan(FileScan::whole(&segment.log, ()));
    let flow = sweep(&sorter, resources, std::iter::once(scan), |event| {
        let chunk = match event {
            Event::Chunk(chunk) => chunk,
            Event::Failed((), error) => vec![Seen::Failure(Box::new(error))],
            Event::Outcome(()) => Vec::new(),
        };
        for seen in chunk {
            match seen {
                Seen::Batch(batch) => reading.add(&batch),
                Seen::Scrap(discard) => discards.push(*discard),
                Seen::Failure(error) => failure = Some(*error),
            }
        }
        if failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    match (failure, flow) {
        (Some(error), _) => Err(error),
        (None, ControlFlow::Break(())) => Err(Error::interrupted(segment.log.path())),
        (None, ControlFlow::Continue(())) => Ok((reading.runs, discards)),
    }
}

struct Reading<'a> {
    file: &'a KafkaFile,
    offset_index: Vec<u8>,
    time_index: Vec<u8>,
    has_gaps: bool,
    breaks: &'a HashSet<Position>,
    progress: &'a Progress,
    runs: Vec<BatchRun>,
}

impl Reading<'_> {
    fn add(&mut self, batch: &Sound) {
        let goes_on = |run: &BatchRun| {
            let piece = &run.piece;
            piece.bytes.end == batch.bytes.start
                && piece.last.checked_add(1) == Some(batch.first)
                && piece.epoch == batch.epoch
                && piece.is_as_stored()
                && batch.shift == 0
                && batch.framing.is_none()
        };
        let mut run = self.runs.pop_if(|run| goes_on(run)).unwrap_or_else(|| {
            self.join_settled();
            let piece = batch.piece(self.file, self.progress);
            BatchRun { piece, batches: 0, hints: Vec::new(), is_pinned: false }
        });
        run.piece.bytes.end = batch.bytes.end;
        run.piece.last = batch.last;
        run.batches += 1;
        run.is_pinned |= batch.is_pinned;
        if run.hints.len() < MAX_HINTS && !run.hints.contains(&0) {
            run.hints.extend(self.indexed_as(batch).map(|last| last.wrapping_sub(batch.last)));
        }
        self.runs.push(run);
    }

    /// Compaction can leave a gap after every batch, which must not cost memory.
    fn join_settled(&mut self) {
        let leads_on = |pair: &[BatchRun]| {
            pair[0].piece.touches(&pair[1].piece) && pair[0].piece.last < pair[1].piece.first
        };
        let Some(last_four @ [_, into, joined, _]) = self.runs.last_chunk() else { return };
        if self.has_gaps
            && last_four.windows(2).all(leads_on)
            && into.piece.epoch == joined.piece.epoch
            && into.piece.is_as_stored()
            && joined.piece.is_as_stored()
            && !self.breaks.contains(&joined.piece.bytes.start)
        {
            let at = self.runs.len() - 2;
            let joined = self.runs.remove(at);
            let into = &mut self.runs[at - 1];
            into.piece.bytes.end = joined.piece.bytes.end;
            into.piece.last = joined.piece.last;
            into.batches += joined.batches;
        }
    }

    /// The last offsets that the indexes give a batch at this position, and one with this time.
    fn indexed_as(&self, batch: &Sound) -> impl Iterator<Item = Offset> + use<> {
        let base = self.file.offset().unwrap_or(0);
        let entries = self.offset_index.as_chunks::<OFFSET_ENTRY_BYTES>().0;
        let before = entries.partition_point(|entry| {
            OffsetIndex::entry_at(entry, base, 0)
                .is_some_and(|entry| (1..batch.bytes.start).contains(&entry.position))
        });
        let by_position = OffsetIndex::entry_at(&self.offset_index, base, before)
            .filter(|entry| entry.position == batch.bytes.start && entry.position > 0);
        let by_time = batch.time.and_then(|time| {
            TimeIndex::new(&self.time_index, base).lookup(time).filter(|e| e.timestamp == time)
        });
        by_position.map(|entry| entry.offset).into_iter().chain(by_time.map(|entry| entry.offset))
    }
}

enum Seen {
    Batch(Sound),
    Scrap(Box<DiscardedBytes>),
    Failure(Box<Error>),
}

/// A batch whose checksum holds and whose records decode.
struct Sound {
    bytes: Range<Position>,
    first: Offset,
    last: Offset,
    epoch: Option<i32>,
    time: Option<Timestamp>,
    shift: i64,
    framing: Option<Version>,
    is_pinned: bool,
}

impl Sound {
    fn of(batch: &Batch<'_>, decompressor: &mut Decompressor) -> Result<Self, DecodeError> {
        batch.contradiction().map_or(Ok(()), Err)?;
        let mut inner = None;
        for record in batch.records(decompressor)? {
            let record = record?;
            if batch.is_control() {
                ControlRecord::parse(&record)?;
            }
            inner = Some((inner.map_or(record.offset(), |(first, _)| first), record.offset()));
        }
        let stored = batch.last_offset();
        let is_pinned = batch.magic() == 0 && batch.base_offset().is_none();
        let (inner_first, inner_last) = inner.unwrap_or((stored, stored));
        let last = if is_pinned { inner_last } else { stored };
        Ok(Sound {
            bytes: batch.range(),
            first: batch.base_offset().unwrap_or(inner_first.min(last)),
            last,
            epoch: batch.leader_epoch(),
            time: batch.max_timestamp(),
            shift: last.wrapping_sub(stored),
            framing: None,
            is_pinned,
        })
    }

    fn piece(&self, file: &KafkaFile, progress: &Progress) -> Piece {
        let piece =
            Piece::own(file, self.bytes.clone(), self.first..=self.last, self.epoch, progress);
        Piece { mends: Mends { shift: self.shift, framing: self.framing, ..piece.mends }, ..piece }
    }
}

/// The workers' part: it decodes every batch, and looks into what is damaged.
struct Sorter<'a> {
    file: &'a KafkaFile,
    progress: &'a Progress,
}

impl Sweeper for Sorter<'_> {
    type Task = ();
    type Outcome = ();
    type Context = ();
    type Chunk = Vec<Seen>;

    const CHUNK_BYTES: u64 = 4 << 20;

    fn perform(&self, (): ()) {}

    fn faults_kept(chunk: &Vec<Seen>) -> usize {
        count_faults(chunk.iter().map(|seen| match seen {
            Seen::Batch(batch) => Some((batch.last, batch.epoch.unwrap_or(-1))),
            _ => None,
        }))
    }

    fn visit(
        &self,
        (): &(),
        chunk: &mut Vec<Seen>,
        entry: Entry<'_>,
        decompressor: &mut Decompressor,
    ) -> ControlFlow<()> {
        let bytes = entry.range();
        let discard =
            |kind, why| Seen::Scrap(Box::new(DiscardedBytes::new(self.file, bytes, kind, why)));
        chunk.push(match entry {
            Entry::Batch(batch) => self.batch(&batch, None, decompressor),
            Entry::Damage(damage) => self.damage(&damage, decompressor),
            Entry::Padding(_) => discard(DiscardReason::Zeros, "nothing but zeros".into()),
            Entry::Unreadable(unreadable) => match unreadable.cause() {
                UnreadableCause::TooLarge => self.too_large(),
                cause => discard(DiscardReason::Unusable, cause.to_string()),
            },
        });
        ControlFlow::Continue(())
    }
}

impl Sorter<'_> {
    fn batch(
        &self,
        batch: &Batch<'_>,
        framing: Option<Version>,
        decompressor: &mut Decompressor,
    ) -> Seen {
        match Sound::of(batch, decompressor) {
            Ok(sound) => Seen::Batch(Sound { framing, ..sound }),
            Err(error) if error.kind() == DecodeErrorKind::TooLarge => self.too_large(),
            Err(error) => {
                let why = format!("a batch that passes its checksum and does not decode: {error}");
                let bytes = batch.range();
                let claim = batch.base_offset().filter(|_| batch.contradiction().is_none());
                Seen::Scrap(Box::new(DiscardedBytes {
                    claim: claim.map(|first| first..=batch.last_offset()),
                    is_only_data: claim.is_some() && !batch.is_control(),
                    is_one_frame: true,
                    ..DiscardedBytes::new(self.file, bytes, DiscardReason::Unusable, why)
                }))
            }
        }
    }

    fn damage(&self, damage: &Damage<'_>, decompressor: &mut Decompressor) -> Seen {
        if let Some(batch) = damage.intact_batch() {
            return self.batch(&batch, Some(batch.head().version), decompressor);
        }
        let range = damage.range();
        // A scan keeps no large batch, and finds none whose length and magic are both wrong.
        let may_be_whole = match damage.cause() {
            DamageCause::WrongLength | DamageCause::WrongMagic { .. } => {
                self.file.limits().batch_bytes
            }
            _ => Self::CHUNK_BYTES as usize,
        };
        let is_loaded = range.end - range.start <= may_be_whole as u64;
        let bytes = is_loaded.then(|| self.file.read_range(range.clone()).ok()).flatten();
        let mut bytes = bytes.unwrap_or_default();
        if let Some(batch) =
            Batch::framed(&bytes, Version::V2, range.start).filter(Batch::passes_checksum)
        {
            return self.batch(&batch, Some(Version::V2), decompressor);
        }
        let why = faults::damage(self.file, &damage.facts, None).phrase().to_owned();
        let mut discard =
            DiscardedBytes::new(self.file, range.clone(), DiscardReason::Damaged, why);
        discard.claim = damage.claimed_offsets();
        discard.is_one_frame = damage.cause().keeps_the_framing();
        discard.is_zeroed = matches!(damage.cause(), DamageCause::Zeroed { .. });
        let marker = Batch::framed(&bytes, Version::V2, range.start).filter(Batch::is_control);
        discard.marker_of = marker.and_then(|marker| marker.producer_id());
        if let &DamageCause::FlippedBit { position, bit } = damage.cause()
            && let Some(byte) = bytes.get_mut((position - range.start) as usize)
        {
            *byte ^= 1 << bit;
            if let Some(batch) =
                Batch::parse(&bytes, range.start).ok().filter(Batch::passes_checksum)
                && let Ok(sound) = Sound::of(&batch, decompressor)
            {
                let mut fixed = sound.piece(self.file, self.progress);
                fixed.mends.bit = Some((position, bit));
                discard.is_only_data = !batch.is_control();
                discard.claim = Some(fixed.offsets());
                discard.fixed = Some(fixed);
            }
        }
        Seen::Scrap(Box::new(discard))
    }

    /// What could not be looked at is not damage, so it is not left out as such.
    fn too_large(&self) -> Seen {
        let reason = "a batch exceeds the size limit: raise `Limits::max_batch_bytes` or `Limits::max_expanded_bytes`";
        Seen::Failure(Box::new(Error::refused(self.file.path(), reason)))
    }
}
