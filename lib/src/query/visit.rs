//! The workers' part of a query: from a scan's entries to what is gathered, and to findings.

use std::marker::PhantomData;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use super::filter::Filter;
use super::plan::Mark;
use super::selected::Selected;
use crate::base::{Offset, Position};
use crate::codec::Decompressor;
use crate::finding::code::Code;
use crate::finding::faults::{self, Bounds, Loss};
use crate::finding::summary::Summary;
use crate::finding::{Finding, Severity, words};
use crate::format::batch::Batch;
use crate::format::file_name::FileKind;
use crate::layout::file::KafkaFile;
use crate::layout::partition::Partition;
use crate::parallel::sweep::Sweeper;
use crate::scan::entry::{DamageCause, DamageFacts, Entry};
use crate::survey::root::Shutdown;

/// How much a chunk may take in before it is delivered, counting records as decompressed.
const MAX_CHUNK_WEIGHT: usize = 4 << 20;
/// About what rendering adds to each record.
const RECORD_WEIGHT: usize = 128;

/// A file that a query reads, with what is needed to judge its damage.
pub(super) struct Source<'a> {
    pub(super) file: KafkaFile,
    pub(super) partition: Option<&'a Partition>,
    pub(super) filter: Arc<Filter>,
    /// The base of the next segment.
    pub(super) ceiling: Option<Offset>,
    pub(super) shutdown: Shutdown,
    pub(super) recovery_point: Option<Offset>,
}

pub(super) enum Part<T> {
    Gathered(T),
    Finding(Box<Finding>, Option<KafkaFile>),
}

pub(super) struct Chunk<T> {
    parts: Vec<Part<T>>,
    /// The first batch's offset, and what to report if the chunk before turns out to end above it.
    first: Option<(Offset, Part<T>)>,
    last_offset: Option<Offset>,
    weight: usize,
    bytes: u64,
    batches: u64,
    records: u64,
}

impl<T> Chunk<T> {
    /// Adds the chunk to the totals. `last_offset` is that of the file's chunks so far.
    pub(super) fn into_parts(
        mut self,
        last_offset: &mut Option<Offset>,
        summary: &mut Summary,
    ) -> Vec<Part<T>> {
        if let Some((_, disorder)) = self.first.filter(|(first, _)| Some(*first) <= *last_offset) {
            self.parts.insert(0, disorder);
        }
        *last_offset = self.last_offset.or(*last_offset);
        summary.bytes += self.bytes;
        summary.batches += self.batches;
        summary.records += self.records;
        self.parts
    }
}

pub(super) struct Visitor<'a, T, Gather> {
    gather: Gather,
    types: PhantomData<fn(&'a ()) -> T>,
}

impl<T, Gather> Visitor<'_, T, Gather> {
    pub(super) fn new(gather: Gather) -> Self {
        Visitor { gather, types: PhantomData }
    }
}

impl<'a, T: Default + Send, Gather: Fn(&mut T, &Selected<'_>) + Sync> Sweeper
    for Visitor<'a, T, Gather>
{
    type Task = Mark;
    type Outcome = Mark;
    type Context = Source<'a>;
    type Chunk = Chunk<T>;

    const CHUNK_BYTES: u64 = 512 << 10;

    fn perform(&self, mark: Mark) -> Mark {
        mark
    }

    fn new_chunk(&self) -> Chunk<T> {
        Chunk {
            parts: Vec::new(),
            first: None,
            last_offset: None,
            weight: 0,
            bytes: 0,
            batches: 0,
            records: 0,
        }
    }

    fn visit(
        &self,
        source: &Source<'a>,
        chunk: &mut Chunk<T>,
        entry: Entry<'_>,
        decompressor: &mut Decompressor,
    ) -> ControlFlow<()> {
        let bytes = entry.range();
        if !source.filter.keeps_bytes(&bytes) {
            return ControlFlow::Continue(());
        }
        if !matches!(entry, Entry::Padding(_)) {
            chunk.bytes += bytes.end - bytes.start;
        }
        let (finding, batch) = match entry {
            Entry::Batch(batch) => (None, Some(batch)),
            Entry::Damage(damage) => (source.damage(&damage.facts), damage.intact_batch()),
            Entry::Padding(zeros) => (source.padding(zeros, chunk.parts.last()), None),
            Entry::Unreadable(unreadable) => {
                (Some(faults::unreadable_bytes(&source.file, &unreadable, None)), None)
            }
        };
        chunk.parts.extend(finding.map(|finding| source.part(finding)));
        if let Some(batch) = batch {
            self.add_batch(source, chunk, batch, decompressor);
        }
        if chunk.weight > MAX_CHUNK_WEIGHT {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

impl<T: Default, Gather: Fn(&mut T, &Selected<'_>)> Visitor<'_, T, Gather> {
    fn add_batch(
        &self,
        source: &Source<'_>,
        chunk: &mut Chunk<T>,
        batch: Batch<'_>,
        decompressor: &mut Decompressor,
    ) {
        let bytes = Entry::Batch(batch).range();
        let first = batch.head().known_first_offset();
        match chunk.last_offset.replace(batch.last_offset()) {
            None => chunk.first = Some((first, source.disorder(bytes.clone(), first))),
            Some(last) if first <= last => chunk.parts.push(source.disorder(bytes.clone(), first)),
            Some(_) => {}
        }
        let kept = match source.filter.apply(&batch, decompressor) {
            Ok(Some(kept)) => kept,
            Ok(None) => return,
            Err(error) => {
                let loss = Loss {
                    offsets: first..=batch.last_offset(),
                    is_exact: batch.base_offset().is_some() && batch.contradiction().is_none(),
                };
                let loss = Some(loss).filter(|loss| !loss.offsets.is_empty());
                return chunk.parts.push(source.part(faults::undecodable(
                    &source.file,
                    bytes,
                    &error,
                    loss.as_ref(),
                )));
            }
        };
        chunk.batches += 1;
        chunk.records += if batch.is_control() { 0 } else { kept.kept_records };
        let expanded = kept.records.as_ref().map_or(0, |records| records.unread_bytes());
        chunk.weight += expanded + (kept.kept_records as usize + 1) * RECORD_WEIGHT;

        if !matches!(chunk.parts.last(), Some(Part::Gathered(_))) {
            chunk.parts.push(Part::Gathered(T::default()));
        }
        if let Some(Part::Gathered(gathered)) = chunk.parts.last_mut() {
            let Source { file, partition, filter, .. } = source;
            (self.gather)(
                gathered,
                &Selected { file, partition: *partition, batch, records: kept.records, filter },
            );
        }
    }
}

impl Source<'_> {
    pub(super) fn part<T>(&self, finding: Finding) -> Part<T> {
        let file = finding.bytes().map(|_| self.file.clone());
        Part::Finding(
            Box::new(self.partition.into_iter().fold(finding, Finding::in_partition)),
            file,
        )
    }

    /// Which of the two batches is wrong takes the whole check to tell.
    fn disorder<T>(&self, bytes: Range<Position>, first: Offset) -> Part<T> {
        let finding = Finding::new(
            Code::BATCH_OFFSET_WRONG,
            self.file.path(),
            format!("offsets go back to {first} here"),
        )
        .with_detail("this batch or one before it has a wrong base offset")
        .with_advice(format!("kfsck check {}", words::quoted_path(self.file.path())));
        self.part(finding.with_segment_bytes(bytes, self.file.size()))
    }

    fn damage(&self, damage: &DamageFacts) -> Option<Finding> {
        let is_log = self.file.kind() == FileKind::Log;
        let lowest =
            damage.offset_before.map(|before| before.saturating_add(1)).or(self.file.offset());
        let highest = damage.offset_after.or(self.ceiling).map(|after| after.saturating_sub(1));
        let loss =
            Loss::within(Bounds { lowest, highest, are_tight: false }, damage).filter(|_| is_log);
        let hidden = lowest.unwrap_or(Offset::MIN)..=highest.unwrap_or(Offset::MAX);
        if is_log && !hidden.is_empty() && !self.filter.overlaps(&hidden) {
            return None;
        }
        let finding = faults::damage(&self.file, damage, loss.as_ref());
        let is_crash_residue = damage.cause == DamageCause::Truncated
            && self.shutdown == Shutdown::Unclean
            && self.ceiling.is_none()
            && self.recovery_point <= lowest;
        Some(if is_crash_residue { finding.at_most(Severity::Warning) } else { finding })
    }

    fn padding<T>(&self, zeros: Range<Position>, previous: Option<&Part<T>>) -> Option<Finding> {
        let follows_damage = matches!(previous, Some(Part::Finding(finding, _)) if finding.bytes().is_some_and(|bytes| bytes.end == zeros.start));
        let is_finished = self.ceiling.is_some() || self.shutdown == Shutdown::Clean;
        (is_finished && !follows_damage).then(|| {
            let cause = DamageCause::Zeroed { zeros: zeros.clone() };
            faults::damage(&self.file, &DamageFacts::bare(zeros, cause), None)
        })
    }
}
