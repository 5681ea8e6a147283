//! The scanner's view of its input: bytes by position, from memory, a file or a stream.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use super::MAX_LOOKAHEAD_BYTES;
use super::buffer::{Buffer, PAGE, READ_BYTES};
use crate::base::Position;
use crate::io::store::{ReadAt, shrank};

/// The type of a window that has no stream.
pub(crate) type NoStream = io::Empty;

pub(crate) struct Window<'a, R = NoStream> {
    input: Input<'a, R>,
    pub(super) buffer: Buffer,
    /// Nothing before this will be asked for again.
    keep: Position,
    /// Where the input ends, once that is known.
    end: Option<Position>,
    /// Beyond this, only the pages asked for are read.
    read_ahead_end: Position,
    /// Blocks that could not be read. They show as zeros.
    bad_blocks: Vec<ReadFailure>,
    /// Why the input ended early.
    lost_tail: Option<ReadFailure>,
}

enum Input<'a, R> {
    Slice(&'a [u8]),
    Mapped(Box<dyn ReadAt>),
    File(Box<dyn ReadAt>),
    Stream(R),
}

#[derive(Clone, Debug)]
pub(super) struct ReadFailure {
    pub(super) range: Range<Position>,
    pub(super) error: Arc<io::Error>,
}

impl<'a> Window<'a> {
    pub(crate) fn slice(bytes: &'a [u8]) -> Self {
        Window::new(Input::Slice(bytes), Some(bytes.len() as u64), Buffer::default())
    }

    /// A window on the first `len` bytes of a file, so that what a broker appends later is ignored.
    pub(crate) fn file(source: Box<dyn ReadAt>, len: u64, mut buffer: Buffer) -> Self {
        buffer.restart(0);
        let is_mapped = source.in_memory().is_some_and(|bytes| bytes.len() as u64 >= len);
        let input = if is_mapped { Input::Mapped(source) } else { Input::File(source) };
        Window::new(input, Some(len), buffer)
    }

    pub(super) fn read_ahead_until(&mut self, position: Position) {
        self.read_ahead_end = position;
        if let Input::File(source) = &self.input {
            source.expect_reads_until(position);
        }
    }
}

impl<'a, R: Read> Window<'a, R> {
    fn new(input: Input<'a, R>, end: Option<Position>, buffer: Buffer) -> Self {
        Window {
            input,
            buffer,
            keep: 0,
            end,
            read_ahead_end: Position::MAX,
            bad_blocks: Vec::new(),
            lost_tail: None,
        }
    }

    pub(crate) fn stream(reader: R) -> Self {
        Window::new(Input::Stream(reader), None, Buffer::default())
    }

    /// The `len` bytes at `position`, or fewer where the input ends.
    #[inline(always)]
    pub(super) fn peek(&mut self, position: Position, len: usize) -> &[u8] {
        let wanted = position + len as u64;
        if wanted > self.buffer.end() && matches!(self.input, Input::File(_) | Input::Stream(_)) {
            self.load(wanted);
        }
        let rest = self.held(position);
        &rest[..len.min(rest.len())]
    }

    /// All from `position` on that is at hand without a read.
    #[inline(always)]
    pub(super) fn held(&self, position: Position) -> &[u8] {
        match &self.input {
            Input::Slice(bytes) => tail(bytes, position, self.end),
            Input::Mapped(source) => {
                tail(source.in_memory().unwrap_or_default(), position, self.end)
            }
            Input::File(_) | Input::Stream(_) => self.buffer.from(position),
        }
    }

    /// Whether a look at `position` would load megabytes that [`copy_from_afar`] would not.
    ///
    /// [`copy_from_afar`]: Self::copy_from_afar
    #[inline]
    pub(super) fn is_far(&self, position: Position) -> bool {
        position > self.buffer.end().max(self.keep) + MAX_LOOKAHEAD_BYTES
            && matches!(self.input, Input::File(_))
    }

    /// Copies the bytes at `position`, and says how many there are. A file does not load those
    /// in between, so a wrong length costs no memory.
    pub(super) fn copy_from_afar(&mut self, position: Position, bytes: &mut [u8]) -> usize {
        if let (Input::File(source), Some(end)) = (&self.input, self.end) {
            let len = end.saturating_sub(position).min(bytes.len() as u64) as usize;
            return source.read_fully(&mut bytes[..len], position).unwrap_or(0);
        }
        let found = self.peek(position, bytes.len());
        bytes[..found.len()].copy_from_slice(found);
        found.len()
    }

    /// Whether the input has bytes up to `end`. A file answers without reading.
    #[inline]
    pub(super) fn reaches(&mut self, end: Position) -> bool {
        if self.end.is_none() {
            self.load(end);
        }
        self.end.is_none_or(|last| end <= last)
    }

    /// Promises that nothing before `position` will be asked for again.
    #[inline]
    pub(super) fn release(&mut self, position: Position) {
        self.keep = self.keep.max(position);
    }

    /// Takes back all promises of [`release`](Self::release). A stream cannot.
    pub(super) fn rewind(&mut self, position: Position) {
        self.keep = position;
        self.buffer.restart(position);
    }

    /// Where the sparse file's hole at `position` ends. It is `position` if there is none, or none is known.
    pub(super) fn skip_hole(&self, position: Position) -> Position {
        match &self.input {
            Input::Mapped(source) | Input::File(source) => {
                source.skip_hole(position).min(self.end.unwrap_or(position)).max(position)
            }
            Input::Slice(_) | Input::Stream(_) => position,
        }
    }

    /// A read error that hid some of `range`.
    pub(super) fn bad_block_in(&self, range: &Range<Position>) -> Option<&ReadFailure> {
        let first = self.bad_blocks.partition_point(|bad| bad.range.end <= range.start);
        self.bad_blocks.get(first).filter(|bad| bad.range.start < range.end)
    }

    /// Why the input ended early, if it did so at or before `position`. It is told once.
    pub(super) fn take_lost_tail(&mut self, position: Position) -> Option<ReadFailure> {
        self.lost_tail.take_if(|lost| lost.range.start <= position)
    }

    #[inline(never)]
    fn load(&mut self, wanted: Position) {
        if self.keep > self.buffer.end() && matches!(self.input, Input::File(_)) {
            self.buffer.restart(self.keep);
        }
        if let Some(end) = self.end
            && self.is_far(wanted)
        {
            // Growing step by step would hold up to three times as much.
            self.buffer.room(
                (wanted.min(end).saturating_sub(self.buffer.end())) as usize + READ_BYTES,
                self.keep,
            );
        }
        while self.buffer.end() < wanted.min(self.end.unwrap_or(wanted)) {
            let at = self.buffer.end();
            let goal = self.read_ahead_end.max(wanted.next_multiple_of(PAGE as u64));
            let left = goal.min(self.end.unwrap_or(goal)) - at;
            let room = self.buffer.room(left.min(READ_BYTES as u64) as usize, self.keep);
            let outcome = match &mut self.input {
                Input::File(source) => read_file(source.as_ref(), room, at, &mut self.bad_blocks),
                Input::Stream(reader) => reader.read(room),
                Input::Slice(_) | Input::Mapped(_) => return,
            };
            match outcome {
                Ok(0) => self.end = Some(at),
                Ok(read) => self.buffer.advance(read),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    let range = at..self.end.replace(at).unwrap_or(at);
                    self.lost_tail = Some(ReadFailure { range, error: Arc::new(error) });
                }
            }
        }
    }
}

#[inline]
fn tail(bytes: &[u8], position: Position, end: Option<Position>) -> &[u8] {
    let end = end.unwrap_or(0);
    &bytes[position.min(end) as usize..end as usize]
}

/// Reads into `room`. After an error it tries page by page, so that only the bad pages are lost.
fn read_file(
    source: &dyn ReadAt,
    room: &mut [u8],
    at: Position,
    bad_blocks: &mut Vec<ReadFailure>,
) -> io::Result<usize> {
    let read = source.read_fully(room, at).unwrap_or_else(|_| {
        let mut read = 0;
        for page in room.chunks_mut(PAGE) {
            let start = at + read as u64;
            match source.read_fully(page, start) {
                Ok(len) if len < page.len() => return read + len,
                Ok(_) => {}
                Err(error) => {
                    page.fill(0);
                    note_bad_block(bad_blocks, start..start + page.len() as u64, error);
                }
            }
            read += page.len();
        }
        read
    });
    if read == 0 { Err(shrank("file")) } else { Ok(read) }
}

/// Keeps the list sorted and disjoint. A block met again after a rewind is already in it.
fn note_bad_block(bad_blocks: &mut Vec<ReadFailure>, range: Range<Position>, error: io::Error) {
    let at = bad_blocks.partition_point(|bad| bad.range.end < range.start);
    match bad_blocks.get_mut(at) {
        Some(bad) if bad.range.start <= range.start => bad.range.end = bad.range.end.max(range.end),
        _ => bad_blocks.insert(at, ReadFailure { range, error: Arc::new(error) }),
    }
}
