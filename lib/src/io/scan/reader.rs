//! The two public ways to scan: an iterator over memory, and a reader of files and streams.

use std::fmt;
use std::io::{self, Read};
use std::iter::FusedIterator;
use std::path::Path;

use super::buffer::Buffer;
use super::entry::Entry;
use super::scanner::Scanner;
use super::window::Window;
use crate::base::{Error, Limits, Position};
use crate::io::store::{DiskStore, FileNode, Store};

/// An iterator over a segment, or a KRaft snapshot, that is in memory. It copies nothing.
///
/// Damage is an item like any other, and the scan goes on after it.
pub struct Scan<'a> {
    bytes: &'a [u8],
    scanner: Scanner<'a>,
}

impl<'a> Scan<'a> {
    /// Scans `bytes`, which start where a batch should.
    pub fn new(bytes: &'a [u8]) -> Self {
        Scan { bytes, scanner: Scanner::new(Window::slice(bytes), &Limits::default()) }
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn limits(mut self, limits: &Limits) -> Self {
        self.scanner.set_limits(limits);
        self
    }
}

impl<'a> Iterator for Scan<'a> {
    type Item = Entry<'a>;

    #[inline]
    fn next(&mut self) -> Option<Entry<'a>> {
        let span = self.scanner.next_span()?;
        Some(span.borrow(|position, len| &self.bytes[position as usize..][..len]))
    }
}

impl FusedIterator for Scan<'_> {}

impl fmt::Debug for Scan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan")
            .field("position", &self.scanner.place().position)
            .finish_non_exhaustive()
    }
}

/// Reads a segment, or a KRaft snapshot, from a file or a stream in bounded memory.
///
/// It yields the same entries as a [`Scan`] of the same bytes. `R` is the stream, if there is one.
pub struct SegmentReader<R = io::Empty> {
    scanner: Scanner<'static, R>,
}

impl SegmentReader {
    /// Opens a file for positioned reads. Holes are skipped, and a bad block loses only itself.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_in(&DiskStore::default(), path.as_ref())
    }

    /// Opens a file by mapping it, so that batches borrow the page cache.
    ///
    /// # Safety
    ///
    /// The file must not change while the reader lives. If it shrinks, or the disk fails, the
    /// process is killed by `SIGBUS`. A broker shrinks its files in place.
    #[cfg(feature = "mmap")]
    #[allow(unsafe_code)]
    pub unsafe fn open_mapped(path: impl AsRef<Path>) -> Result<Self, Error> {
        // SAFETY: the caller makes the same promise.
        Self::open_in(&unsafe { DiskStore::default().mapped() }, path.as_ref())
    }

    fn open_in(store: &dyn Store, path: &Path) -> Result<Self, Error> {
        let failed = |cause| Error::io(path, cause);
        let FileNode::File { len, .. } = store.stat(path).map_err(failed)? else {
            return Err(Error::not_kafka(path, "not a regular file"));
        };
        let window = Window::file(store.open(path).map_err(failed)?, len, Buffer::default());
        Ok(Self::from_scanner(Scanner::new(window, &Limits::default())))
    }

    pub(crate) fn from_scanner(scanner: Scanner<'static>) -> Self {
        SegmentReader { scanner }
    }
}

impl<R: Read> SegmentReader<R> {
    /// Reads from a stream, which needs no buffering of its own. A read error is the last entry.
    pub fn new(stream: R) -> Self {
        SegmentReader { scanner: Scanner::new(Window::stream(stream), &Limits::default()) }
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn limits(mut self, limits: &Limits) -> Self {
        self.scanner.set_limits(limits);
        self
    }

    /// The next entry, which borrows the reader's buffer until the call after.
    #[inline]
    pub fn next_entry(&mut self) -> Option<Entry<'_>> {
        self.scanner.next_entry()
    }

    /// Where the next entry starts.
    pub fn position(&self) -> Position {
        self.scanner.place().position
    }
}

impl<R: Read> fmt::Debug for SegmentReader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SegmentReader").field("position", &self.position()).finish_non_exhaustive()
    }
}
