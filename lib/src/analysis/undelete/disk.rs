//! Reads a disk that may have bad blocks.

use std::ops::Range;

use crate::base::{Error, Position};
use crate::io::{KafkaFile, ReadAt};

pub(super) const PAGE: u64 = 4096;

pub(super) struct Disk {
    file: Box<dyn ReadAt>,
    pub(super) size: u64,
}

/// A buffer whose start is aligned to a page, as the reads from the disk are.
#[derive(Default)]
pub(super) struct Pages(Vec<u8>);

impl Pages {
    pub(super) fn take(&mut self, len: usize) -> &mut [u8] {
        if self.0.len() < len + PAGE as usize {
            self.0 = vec![0; len + PAGE as usize];
        }
        let lead = self.0.as_ptr().addr().wrapping_neg() % PAGE as usize;
        &mut self.0[lead..][..len]
    }
}

impl Disk {
    pub(super) fn open(file: &KafkaFile) -> Result<Self, Error> {
        Ok(Disk { file: file.open()?, size: file.size() })
    }

    /// Whether these bytes are a hole of a sparse image.
    pub(super) fn is_a_hole(&self, bytes: &Range<Position>) -> bool {
        self.file.skip_hole(bytes.start) >= bytes.end
    }

    /// Fills `buffer`, with zeros for what cannot be read. Gives those ranges.
    pub(super) fn read(&self, buffer: &mut [u8], position: Position) -> Vec<Range<Position>> {
        let on_disk = self.size.saturating_sub(position).min(buffer.len() as u64) as usize;
        let (mut rest, beyond) = buffer.split_at_mut(on_disk);
        beyond.fill(0);
        let reads =
            |buffer: &mut [u8], at| self.file.read_fully(buffer, at).ok() == Some(buffer.len());
        let (mut unreadable, mut at) = (Vec::new(), position);
        if reads(rest, position) {
            return unreadable;
        }
        while !rest.is_empty() {
            let len = (PAGE - at % PAGE).min(rest.len() as u64);
            let (page, later) = rest.split_at_mut(len as usize);
            if !reads(page, at) {
                page.fill(0);
                unreadable.push(at..at + len);
            }
            (rest, at) = (later, at + len);
        }
        unreadable
    }

    pub(super) fn bytes(&self, extent: Range<Position>) -> Vec<u8> {
        self.gather(&[extent])
    }

    /// The bytes of these ranges, one after another.
    pub(super) fn gather(&self, extents: &[Range<Position>]) -> Vec<u8> {
        let mut bytes = Vec::new();
        for extent in extents {
            let filled = bytes.len();
            bytes.resize(filled + (extent.end - extent.start) as usize, 0);
            self.read(&mut bytes[filled..], extent.start);
        }
        bytes
    }
}
