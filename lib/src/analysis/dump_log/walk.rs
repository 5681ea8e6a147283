//! Follows a log's length fields on the calling thread, and has the batches read on all cores.

use std::cell::RefCell;
use std::io;
use std::ops::ControlFlow;

use super::frame::{DumpLogBatch, Framing, Jump, Trace};
use crate::base::{Error, Limits, Position};
use crate::engine::run::Pipeline;
use crate::format::Decompressor;
use crate::io::{Buffer, DamageCause, Entry, KafkaFile, Place, ReadAt};

/// A block and the text made of it should both stay in a core's cache.
const BLOCK_BYTES: usize = 256 << 10;

/// A block that expands beyond this is finished page by page, on the calling thread.
const MAX_PAGE_RECORD_BYTES: usize = 8 << 20;

/// Why the length fields lead no further.
#[derive(Debug)]
pub(super) enum Halt {
    End,
    /// The last batch claims more bytes than are left.
    Short,
    /// The tool would throw here.
    Impossible,
    Unreadable(io::Error),
}

/// What a scan finds between the last valid batch and the next.
#[derive(Default)]
pub(super) struct Skipped {
    /// Each stretch that is damaged or unreadable, in words.
    pub(super) faults: Vec<String>,
    pub(super) is_padding: bool,
    pub(super) next_batch: Option<Position>,
}

pub(super) struct Walk<'a> {
    file: &'a KafkaFile,
    source: Box<dyn ReadAt>,
    end: Position,
    pub(super) position: Position,
    pub(super) trace: Trace,
}

/// Whole batches, and what is made of them. It goes round, so that its memory is reused.
#[derive(Default)]
struct Block<Page> {
    buffer: Vec<u8>,
    filled: usize,
    position: Position,
    /// Where the last batch ends. The bytes after it belong to the next block.
    framed: usize,
    rendered: usize,
    page: Page,
    trace: Trace,
}

impl<'a> Walk<'a> {
    pub(super) fn open(file: &'a KafkaFile, start: Position, end: Position) -> Result<Self, Error> {
        let trace = Trace { valid_end: Some(start), ..Trace::default() };
        Ok(Walk { file, source: file.open()?, end: end.min(file.size()), position: start, trace })
    }

    /// Goes as far as the length fields lead. `deliver` gets the pages in order with the jumps
    /// that they hold, and empties the pages.
    pub(super) fn run<Page: Default + Send>(
        &mut self,
        render: &(impl Fn(&mut Page, DumpLogBatch<'_>) + Sync),
        deliver: &mut impl FnMut(&mut Page, &[Jump]) -> ControlFlow<()>,
    ) -> ControlFlow<(), Halt> {
        let spare = RefCell::new(Vec::new());
        let mut halt = None;
        let mut trace = std::mem::take(&mut self.trace);
        let threads = super::resources_for(self.file).thread_count();
        let work = |decompressor: &mut Decompressor, mut block: Block<Page>| {
            block.render(decompressor, render);
            block
        };
        let bundle_weight = BLOCK_BYTES as u64;
        let pipeline = Pipeline { threads, bundle_weight, new_scratch: Decompressor::new, work };
        let blocks = std::iter::from_fn(|| {
            halt.is_none().then(|| {
                let mut block = spare.borrow_mut().pop().unwrap_or_default();
                halt = self.fill(&mut block).unwrap_or_else(|error| Some(Halt::Unreadable(error)));
                (block, bundle_weight)
            })
        });
        let flow = pipeline.run(blocks, |decompressor, mut block| {
            loop {
                trace.append(&mut block.trace);
                deliver(&mut block.page, &trace.jumps)?;
                trace.jumps.clear();
                if block.rendered == block.framed {
                    break;
                }
                block.render(decompressor, render);
            }
            if block.buffer.len() <= BLOCK_BYTES {
                spare.borrow_mut().push(block);
            }
            ControlFlow::Continue(())
        });
        self.trace = trace;
        flow?;
        ControlFlow::Continue(halt.unwrap_or(Halt::End))
    }

    /// Reads the next batches, and says why there are no more after them.
    fn fill<Page>(&mut self, block: &mut Block<Page>) -> io::Result<Option<Halt>> {
        (block.position, block.filled, block.framed, block.rendered) = (self.position, 0, 0, 0);
        self.read(block, self.left().min(BLOCK_BYTES as u64) as usize)?;
        loop {
            let left = self.left();
            let rest = &block.buffer[block.framed..block.filled];
            let frame = match Framing::of(rest, left) {
                _ if left == 0 => return Ok(Some(Halt::End)),
                Framing::Frame(frame) if frame.size <= Limits::default().batch_bytes => frame,
                Framing::Frame(_) | Framing::Impossible => return Ok(Some(Halt::Impossible)),
                // It may be only the block that ends too soon.
                Framing::Short if block.framed > 0 => return Ok(None),
                Framing::Short => return Ok(Some(Halt::Short)),
            };
            if frame.span() > rest.len() {
                if block.framed > 0 {
                    return Ok(None);
                }
                self.read(block, frame.span())?;
            }
            block.framed += frame.size;
            self.position += frame.size as u64;
        }
    }

    fn read<Page>(&self, block: &mut Block<Page>, len: usize) -> io::Result<()> {
        if block.buffer.len() < len {
            block.buffer.resize(len, 0);
        }
        let from = block.position + block.filled as u64;
        block.filled += self.source.read_fully(&mut block.buffer[block.filled..len], from)?;
        if block.filled < len { Err(io::Error::other("the file shrank")) } else { Ok(()) }
    }

    /// The bytes from here to the end.
    pub(super) fn left(&self) -> u64 {
        self.end.saturating_sub(self.position)
    }

    /// Scans for the next valid batch. A wrong length may have led past it already.
    pub(super) fn look_past_halt(&self) -> Result<Skipped, Error> {
        let mut scanner = self.file.scanner(Buffer::default())?;
        let start = self.trace.valid_end.unwrap_or(0);
        scanner.seek(Place::at(start));
        let mut skipped = Skipped::default();
        while let Some(entry) = scanner.next_entry() {
            let bytes = entry.range();
            let what = match entry {
                _ if bytes.start >= self.end => break,
                Entry::Batch(_) => {
                    skipped.next_batch = Some(bytes.start);
                    break;
                }
                Entry::Padding(_) => {
                    skipped.is_padding = skipped.faults.is_empty();
                    break;
                }
                Entry::Damage(damage) => describe(damage.cause()).to_owned(),
                Entry::Unreadable(unreadable) => format!("not read: {}", unreadable.cause()),
            };
            skipped.faults.push(format!("bytes {}-{}: {what}", bytes.start, bytes.end.max(1) - 1));
        }
        Ok(skipped)
    }

    /// Goes on at `batch`, unless the walk has been there since its last valid batch.
    pub(super) fn resume(&mut self, batch: Position) -> bool {
        let is_new = self.trace.valid_end.is_none_or(|end| batch > end);
        if is_new {
            (self.position, self.trace.valid_end) = (batch, Some(batch));
        }
        is_new
    }
}

impl<Page> Block<Page> {
    fn render(
        &mut self,
        decompressor: &mut Decompressor,
        render: &impl Fn(&mut Page, DumpLogBatch<'_>),
    ) {
        while self.rendered < self.framed && self.trace.record_bytes < MAX_PAGE_RECORD_BYTES {
            let rest = &self.buffer[self.rendered..self.filled];
            let position = self.position + self.rendered as u64;
            let Framing::Frame(frame) = Framing::of(rest, rest.len() as u64) else {
                unreachable!("these bytes were framed when they were read");
            };
            let batch = frame.view(rest, position).expect("a frame spans a header");
            render(&mut self.page, DumpLogBatch::new(batch, frame, decompressor, &mut self.trace));
            self.rendered += frame.size;
        }
    }
}

fn describe(cause: &DamageCause) -> &'static str {
    match cause {
        DamageCause::FlippedBit { .. } => "a batch with one flipped bit",
        DamageCause::ChecksumMismatch => "a batch that fails its checksum",
        DamageCause::WrongLength => "a batch with a wrong length",
        DamageCause::WrongMagic { .. } => "a batch with a wrong magic byte",
        DamageCause::Truncated => "a batch that is cut short",
        DamageCause::Zeroed { .. } => "batches overwritten with zeros",
        DamageCause::Garbage => "no batch of this log",
    }
}
