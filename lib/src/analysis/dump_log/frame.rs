//! One batch as the tool frames it: by its length and magic alone, whatever its checksum says.

use fieldwork::Fieldwork;

use super::record::DumpLogRecord;
use crate::base::{DecodeError, Offset, Position};
use crate::format::{Batch, Compression, Decompressor, Version, frame};

/// One fault, such as a wrong decoder, can spoil every batch.
const MAX_FAILURES: usize = 20;

/// What the tool makes of the bytes where a batch should start.
#[derive(Clone, Copy)]
pub(super) enum Framing {
    Frame(ToolFrame),
    /// The input ends before the batch does. The tool takes that for the end of the log.
    Short,
    /// No batch can have this length or magic. The tool throws.
    Impossible,
}

#[derive(Clone, Copy)]
pub(super) struct ToolFrame {
    pub(super) size: usize,
    version: Version,
}

impl Framing {
    /// Frames the batch that `bytes` start, where the input has `left` bytes to go.
    #[inline]
    pub(super) fn of(bytes: &[u8], left: u64) -> Self {
        let magic = match bytes.get(frame::MAGIC_AT) {
            Some(&magic) if left > frame::MAGIC_AT as u64 + 1 => magic,
            _ => return Framing::Short,
        };
        let Some(size) = frame::claimed_size(bytes) else { return Framing::Impossible };
        let frame = ToolFrame { size, version: Version::from_magic(magic).unwrap_or(Version::V2) };
        if size as u64 > left {
            Framing::Short
        } else if (magic as i8) < 0 || frame.span() as u64 > left {
            Framing::Impossible
        } else {
            Framing::Frame(frame)
        }
    }
}

impl ToolFrame {
    /// The bytes that the tool reads: a whole header, even where the length claims less.
    #[inline]
    pub(super) fn span(self) -> usize {
        self.size.max(self.version.min_bytes())
    }

    /// Views `bytes`, of which a header's worth is enough for the header's fields.
    #[inline]
    pub(super) fn view(self, bytes: &[u8], position: Position) -> Option<Batch<'_>> {
        Batch::framed(&bytes[..self.span().min(bytes.len())], self.version, position)
    }
}

/// Two neighbouring records whose offsets are not neighbours.
#[derive(Clone, Copy, Debug)]
pub(super) struct Jump {
    pub(super) before: Offset,
    pub(super) after: Offset,
    /// Of the batch that holds the second.
    pub(super) position: Position,
}

/// What a run of batches leaves behind beside its page.
#[derive(Debug, Default)]
pub(super) struct Trace {
    pub(super) first_record: Option<(Offset, Position)>,
    pub(super) last_record: Option<Offset>,
    pub(super) jumps: Vec<Jump>,
    pub(super) failures: Vec<String>,
    /// The failures beyond those that are kept.
    pub(super) more_failures: usize,
    /// The size of the records that were read, after decompression.
    pub(super) record_bytes: usize,
    /// Where the last batch with a valid checksum ends.
    pub(super) valid_end: Option<Position>,
}

impl Trace {
    #[inline]
    fn add_record(&mut self, offset: Offset, position: Position) {
        match self.last_record.replace(offset) {
            Some(before) if before.wrapping_add(1) == offset => {}
            Some(before) => self.jumps.push(Jump { before, after: offset, position }),
            None => self.first_record = Some((offset, position)),
        }
    }

    pub(super) fn add_failure(&mut self, failure: String) {
        match self.failures.len() {
            MAX_FAILURES.. => self.more_failures += 1,
            _ => self.failures.push(failure),
        }
    }

    /// Takes in what came next, and leaves that empty.
    pub(super) fn append(&mut self, next: &mut Trace) {
        if let Some((offset, position)) = next.first_record.take() {
            self.add_record(offset, position);
            self.last_record = next.last_record.take();
        }
        self.jumps.append(&mut next.jumps);
        next.failures.drain(..).for_each(|failure| self.add_failure(failure));
        self.more_failures += std::mem::take(&mut next.more_failures);
        next.record_bytes = 0;
        self.valid_end = next.valid_end.take().or(self.valid_end);
    }
}

/// A batch that [`DumpLogFile::batches`](crate::__private::DumpLogFile::batches) hands to a worker thread.
#[derive(Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct DumpLogBatch<'a> {
    /// The header's fields. A magic above 2 is read as 2.
    #[field(get = header, copy)]
    batch: Batch<'a>,
    /// The size that the length field claims.
    size: usize,
    /// Whether the checksum holds.
    is_valid: bool,
    #[field(skip)]
    decompressor: &'a mut Decompressor,
    #[field(skip)]
    trace: &'a mut Trace,
}

impl<'a> DumpLogBatch<'a> {
    #[inline]
    pub(super) fn new(
        batch: Batch<'a>,
        frame: ToolFrame,
        decompressor: &'a mut Decompressor,
        trace: &'a mut Trace,
    ) -> Self {
        let size = frame.size;
        let is_valid = size == frame.span() && batch.passes_checksum();
        if is_valid {
            trace.valid_end = Some(batch.position() + size as u64);
        }
        let mut framed = DumpLogBatch { batch, size, is_valid, decompressor, trace };
        if batch.compression().id() > Compression::ZSTD.id() {
            framed.fail(&format_args!("no codec has the id {}", batch.compression().id()));
        }
        framed
    }

    /// The magic byte as stored.
    #[inline]
    pub fn magic(&self) -> i8 {
        self.batch.as_bytes()[frame::MAGIC_AT] as i8
    }

    /// The producer's sequence number at the last offset.
    #[inline]
    pub fn last_sequence(&self) -> Option<i32> {
        Some(sequence_at(&self.batch, self.batch.base_sequence()?, self.batch.last_offset()))
    }

    /// Passes each record that can be read to `visit`. Its errors, and a batch that cannot be read
    /// to its end, become a [`Failure`](crate::__private::DumpLogFinding::Failure) of the file.
    #[inline]
    pub fn records(mut self, mut visit: impl FnMut(&DumpLogRecord<'_>) -> Result<(), String>) {
        if self.batch.compression().id() > Compression::ZSTD.id() {
            return;
        }
        let mut refusal = None;
        let read = self.read(|record| {
            if let Err(reason) = visit(record) {
                refusal
                    .get_or_insert_with(|| format!("offset {}: {reason}", record.get().offset()));
            }
        });
        if let Some(refusal) = refusal {
            self.fail(&refusal);
        }
        if let Err(error) = read {
            self.fail(&error);
        }
    }

    #[inline]
    fn read(&mut self, mut visit: impl FnMut(&DumpLogRecord<'_>)) -> Result<(), DecodeError> {
        let batch = self.batch;
        let mut records = batch.records(self.decompressor)?;
        self.trace.record_bytes += records.unread().len();
        let mut take = |record: DumpLogRecord<'_>| {
            self.trace.add_record(record.get().offset(), batch.position());
            visit(&record);
        };
        if batch.head().version == Version::V2 {
            let first = batch.base_sequence().filter(|&first| first >= 0);
            for record in records {
                let record = record?;
                let sequence = first.map(|first| sequence_at(&batch, first, record.offset()));
                take(DumpLogRecord { record, sequence, message: None });
            }
            return Ok(());
        }
        while let Some(read) = records.next_message() {
            let (record, message) = read?;
            take(DumpLogRecord { record, sequence: None, message: Some(message) });
        }
        Ok(())
    }

    #[cold]
    fn fail(&mut self, reason: &dyn std::fmt::Display) {
        self.trace.add_failure(format!("the batch at byte {}: {reason}", self.batch.position()));
    }
}

/// Unlike [`Batch::sequence_at`], Kafka's arithmetic also wraps for an offset below the base.
#[inline]
fn sequence_at(batch: &Batch<'_>, first: i32, offset: Offset) -> i32 {
    let delta = offset.wrapping_sub(batch.head().known_first_offset()) as i32;
    let has_wrapped = first > i32::MAX.wrapping_sub(delta);
    first.wrapping_add(delta) ^ if has_wrapped { i32::MIN } else { 0 }
}
