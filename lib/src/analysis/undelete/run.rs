//! The unit that is recovered: batches that follow one another in a deleted file.

use std::ops::{ControlFlow, Range, RangeInclusive};
use std::path::PathBuf;
use std::sync::Arc;

use crate::base::{Offset, Offsets, Position, Timestamp, Uuid};
use crate::format::{Batch, FileKind, FileName, FileState, PartitionName};
use crate::io::store::spliced::Origin;
use crate::io::{Buffer, KafkaFile, SECTOR};

/// The size limit of a run. Runs are kept short, since finding a batch again means reading its run.
const MAX_RUN_BYTES: u64 = 8 << 20;

/// A partition that has, or had, some batches in its directory.
#[derive(Clone, Debug)]
pub(super) struct Owner {
    pub(super) name: PartitionName,
    pub(super) topic_id: Option<Uuid>,
    pub(super) directory: PathBuf,
}

/// A disk, or a deleted file.
#[derive(Debug)]
pub(super) struct Source {
    pub(super) file: KafkaFile,
    origin: Origin,
    /// The partition of a deleted file. `None` for a disk.
    pub(super) owner: Option<Owner>,
}

impl Source {
    pub(super) fn new(file: &KafkaFile, owner: Option<Owner>) -> Arc<Self> {
        Arc::new(Source { file: file.clone(), origin: file.origin(), owner })
    }
}

/// What tells one batch from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Anchor {
    pub(super) last_offset: Offset,
    pub(super) time: Timestamp,
    checksum: u32,
    /// One transaction can end in the same marker, at the same offset, in two partitions.
    pub(super) is_marker: bool,
}

impl Anchor {
    #[inline]
    pub(super) fn of(batch: &Batch<'_>) -> Self {
        let (time, checksum) = (batch.max_timestamp().unwrap_or(-1), batch.stored_checksum());
        Anchor { last_offset: batch.last_offset(), time, checksum, is_marker: batch.is_control() }
    }
}

/// A summary of consecutive batches, which is kept in memory in place of their bytes.
#[derive(Clone, Debug)]
pub(super) struct Outline {
    pub(super) first: Offset,
    pub(super) last: Offset,
    /// The leader epochs of the first and the last batch, or -1.
    pub(super) epochs: (i32, i32),
    pub(super) times: RangeInclusive<Timestamp>,
    /// The first and the last batch of data. Markers stand in where there is none.
    pub(super) anchors: [Anchor; 2],
    /// The producer of the last batch, its epoch, and the sequence that it would go on with.
    pub(super) next_sequence: Option<(i64, i16, i32)>,
    pub(super) batches: u64,
    pub(super) records: u64,
    pub(super) bytes: u64,
}

impl Outline {
    #[inline]
    pub(super) fn of(batch: &Batch<'_>) -> Self {
        let (anchor, epoch) = (Anchor::of(batch), batch.leader_epoch().unwrap_or(-1));
        let next = || {
            let sequence = batch.sequence_at(batch.last_offset().wrapping_add(1))?;
            Some((batch.producer_id()?, batch.producer_epoch()?, sequence))
        };
        Outline {
            first: batch.head().known_first_offset(),
            last: batch.last_offset(),
            epochs: (epoch, epoch),
            times: anchor.time..=anchor.time,
            anchors: [anchor; 2],
            next_sequence: next(),
            batches: 1,
            records: batch.data_records(),
            bytes: batch.as_bytes().len() as u64,
        }
    }

    #[inline]
    pub(super) fn append(&mut self, next: &Outline) {
        (self.last, self.epochs.1, self.next_sequence) =
            (next.last, next.epochs.1, next.next_sequence);
        self.times =
            *self.times.start().min(next.times.start())..=*self.times.end().max(next.times.end());
        if self.anchors[0].is_marker && !next.anchors[0].is_marker {
            self.anchors[0] = next.anchors[0];
        }
        if self.anchors[1].is_marker || !next.anchors[1].is_marker {
            self.anchors[1] = next.anchors[1];
        }
        self.batches += next.batches;
        self.records += next.records;
        self.bytes += next.bytes;
    }

    pub(super) fn offsets(&self) -> Offsets {
        self.first..=self.last
    }

    pub(super) fn end(&self) -> Offset {
        self.last.saturating_add(1)
    }

    /// Whether `next` can come later in the same log.
    #[inline]
    pub(super) fn precedes(&self, next: &Outline) -> bool {
        self.last < next.first && self.epochs.1 <= next.epochs.0
    }
}

#[derive(Clone, Debug)]
pub(super) struct Run {
    pub(super) source: Arc<Source>,
    /// Where its bytes lie in the source. Only a rejoined batch has more than one extent.
    pub(super) extents: Vec<Range<Position>>,
    pub(super) outline: Outline,
}

impl Run {
    pub(super) fn of(source: &Arc<Source>, batch: &Batch<'_>) -> Self {
        let extents = one_extent(batch.range());
        Run { source: Arc::clone(source), extents, outline: Outline::of(batch) }
    }

    pub(super) fn start(&self) -> Position {
        self.extents[0].start
    }

    #[inline]
    pub(super) fn end(&self) -> Position {
        self.extents[self.extents.len() - 1].end
    }

    /// Whether what begins at `position` is the rest of the same file. Inside a block nothing else
    /// can follow, so a gap in the offsets there is the cleaner's.
    #[inline]
    pub(super) fn goes_on_with(&self, position: Position, next: &Outline) -> bool {
        let is_inside_a_block = !position.is_multiple_of(SECTOR) || self.source.owner.is_some();
        position == self.end()
            && self.outline.precedes(next)
            && (is_inside_a_block || self.outline.end() == next.first)
    }

    /// Takes in the batches at `position` if they go on with it, and it has room.
    #[inline]
    pub(super) fn absorb(&mut self, position: Position, next: &Outline) -> bool {
        let fits =
            self.outline.bytes + next.bytes <= MAX_RUN_BYTES && self.goes_on_with(position, next);
        if fits {
            self.extents[0].end += next.bytes;
            self.outline.append(next);
        }
        fits
    }

    /// Adds `batch` to the last of `runs`, or begins another.
    #[inline]
    pub(super) fn add_to(runs: &mut Vec<Run>, source: &Arc<Source>, batch: &Batch<'_>) {
        if !runs.last_mut().is_some_and(|run| run.absorb(batch.position(), &Outline::of(batch))) {
            runs.push(Run::of(source, batch));
        }
    }

    /// Reads its batches again. Their positions count from its start.
    pub(super) fn walk(
        &self,
        mut visit: impl FnMut(&Batch<'_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let path = self.source.file.path().to_owned();
        let file = spliced(std::slice::from_ref(self), path, FileState::Copy);
        let Ok(mut scanner) = file.scanner(Buffer::default()) else {
            return ControlFlow::Continue(());
        };
        while let Some(entry) = scanner.next_entry() {
            if let Some(batch) = entry.intact_batch() {
                visit(&batch)?;
            }
        }
        ControlFlow::Continue(())
    }

    pub(super) fn for_each(&self, mut visit: impl FnMut(&Batch<'_>)) {
        let _ = self.walk(|batch| {
            visit(batch);
            ControlFlow::Continue(())
        });
    }

    /// The part whose batches lie wholly within `offsets`.
    pub(super) fn within(self, offsets: &Offsets) -> Option<Run> {
        let holds = |it: &Outline| offsets.contains(&it.first) && offsets.contains(&it.last);
        if holds(&self.outline) {
            return Some(self);
        } else if self.outline.batches == 1
            || self.outline.last < *offsets.start()
            || self.outline.first > *offsets.end()
        {
            return None;
        }
        let mut part: Option<Run> = None;
        self.for_each(|batch| {
            let (position, outline) = (self.start() + batch.position(), Outline::of(batch));
            match &mut part {
                _ if !holds(&outline) => {}
                Some(part) => _ = part.absorb(position, &outline),
                None => {
                    let extents = one_extent(position..position + outline.bytes);
                    part = Some(Run { source: Arc::clone(&self.source), extents, outline });
                }
            }
        });
        part
    }
}

pub(super) fn one_extent(bytes: Range<Position>) -> Vec<Range<Position>> {
    vec![bytes]
}

/// The segment that `runs` make, of which there is at least one.
pub(super) fn spliced(runs: &[Run], path: PathBuf, state: FileState) -> KafkaFile {
    let name = FileName { kind: FileKind::Log, state, offset: Some(runs[0].outline.first) };
    let parts = runs.iter().flat_map(|run| {
        run.extents.iter().map(|bytes| (Arc::clone(&run.source.origin), bytes.clone()))
    });
    KafkaFile::spliced(path, name, parts, runs[0].source.file.limits())
}
