//! The workers' part of a query: from a scan's entries to what is gathered, and to findings.

use std::marker::PhantomData;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use super::filter::Filter;
use super::isolation::Outcomes;
use super::plan::Mark;
use super::selected::Selected;
use crate::base::{Offset, Position};
use crate::engine::finding::{Code, Finding, Summary, faults, words};
use crate::engine::log::Site;
use crate::engine::run::Sweeper;
use crate::format::{Batch, Decompressor};
use crate::io::{DamageFacts, Entry, KafkaFile, Partition};

/// How much a chunk may take in before it is delivered, counting records as decompressed.
const MAX_CHUNK_WEIGHT: usize = 4 << 20;
/// About what rendering adds to each record.
const RECORD_WEIGHT: usize = 128;

/// A file that a query reads, with what is needed to judge its damage.
pub(super) struct QueriedFile<'a> {
    pub(super) site: Site,
    pub(super) partition: Option<&'a Partition>,
    pub(super) filter: Arc<Filter>,
    /// Absent where the filter lets only committed records pass.
    pub(super) outcomes: Option<Outcomes>,
}

pub(super) enum ChunkPart<T> {
    Gathered(T),
    Finding(Box<Finding>, Option<KafkaFile>),
}

impl<T> ChunkPart<T> {
    fn finding(&self) -> Option<&Finding> {
        match self {
            ChunkPart::Finding(finding, _) => Some(finding),
            ChunkPart::Gathered(_) => None,
        }
    }
}

pub(super) struct Chunk<T> {
    parts: Vec<ChunkPart<T>>,
    /// The first batch's offset, and what to report if the chunk before turns out to end above it.
    first: Option<(Offset, ChunkPart<T>)>,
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
    ) -> Vec<ChunkPart<T>> {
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
    type Context = QueriedFile<'a>;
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
        source: &QueriedFile<'a>,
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
            Entry::Padding(zeros) => {
                (source.site.padding(zeros, chunk.parts.last().and_then(ChunkPart::finding)), None)
            }
            Entry::Unreadable(unreadable) => {
                (Some(faults::unreadable_bytes(&source.site.file, &unreadable, None)), None)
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
        source: &QueriedFile<'_>,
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
                return chunk.parts.push(source.part(source.site.undecodable(&batch, &error)));
            }
        };
        chunk.batches += 1;
        chunk.records += if batch.is_control() { 0 } else { kept.kept_records };
        let expanded = kept.records.as_ref().map_or(0, |records| records.unread().len());
        chunk.weight += expanded + (kept.kept_records as usize + 1) * RECORD_WEIGHT;

        if !matches!(chunk.parts.last(), Some(ChunkPart::Gathered(_))) {
            chunk.parts.push(ChunkPart::Gathered(T::default()));
        }
        if let Some(ChunkPart::Gathered(gathered)) = chunk.parts.last_mut() {
            let selected = Selected {
                file: &source.site.file,
                partition: source.partition,
                batch,
                kept: &kept,
                outcomes: source.outcomes.as_ref(),
                internal_topic: source.filter.internal_topic,
            };
            (self.gather)(gathered, &selected);
        }
    }
}

impl QueriedFile<'_> {
    pub(super) fn part<T>(&self, finding: Finding) -> ChunkPart<T> {
        let file = finding.bytes().map(|_| self.site.file.clone());
        ChunkPart::Finding(
            Box::new(self.partition.into_iter().fold(finding, Finding::in_partition)),
            file,
        )
    }

    /// Which of the two batches is wrong takes the whole check to tell.
    fn disorder<T>(&self, bytes: Range<Position>, first: Offset) -> ChunkPart<T> {
        let finding = Finding::new(
            Code::BATCH_OFFSET_WRONG,
            self.site.file.path(),
            format!("offsets go back to {first} here"),
        )
        .with_detail("this batch or one before it has a wrong base offset")
        .with_advice(format!("kfsck check {}", words::quoted_path(self.site.file.path())));
        self.part(finding.with_segment_bytes(bytes, self.site.file.size()))
    }

    fn damage(&self, damage: &DamageFacts) -> Option<Finding> {
        let is_wanted =
            self.site.hidden_by(damage).is_none_or(|hidden| self.filter.overlaps(&hidden));
        is_wanted.then(|| self.site.damage(damage))
    }
}
