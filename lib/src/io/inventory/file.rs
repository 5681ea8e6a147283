use std::ffi::OsStr;
use std::io;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::side_files::{SegmentEnd, SideFiles};
use crate::base::{Error, Limits, Offset, Position};
use crate::format::{FileKind, FileName, FileState};
use crate::io::scan::buffer::Buffer;
use crate::io::scan::scanner::Scanner;
use crate::io::scan::window::Window;
use crate::io::store::memory::InMemory;
use crate::io::store::spliced::{Origin, Spliced};
use crate::io::store::{FileNode, ReadAt, Store, all_zero, repeated, shrank};

const BLOCK_BYTES: u64 = 48 << 10;

/// One of Kafka's files, as it was when its directory was listed.
#[derive(Clone, Debug)]
pub struct KafkaFile {
    pub(super) store: Arc<dyn Store>,
    path: PathBuf,
    pub(crate) name: FileName,
    /// The size, or why the listing could not give one.
    size: Result<u64, Arc<io::Error>>,
    pub(crate) owner: Option<u32>,
    /// What the directory says of where this segment ends. It is set only for a live segment.
    pub(super) end: SegmentEnd,
    /// Whether it is part of an upload to tiered storage. Its path is then that of its object.
    pub(crate) is_remote: bool,
    /// Set on an empty segment that stands in for offsets which cannot be read from the bucket.
    pub(crate) absence: Option<Absence>,
}

/// Why a bucket does not give some offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Absence {
    NoUpload,
    ObjectMissing,
    ObjectDamaged,
}

impl KafkaFile {
    pub(crate) fn new(
        store: &Arc<dyn Store>,
        path: PathBuf,
        name: FileName,
        node: io::Result<FileNode>,
    ) -> Self {
        let (size, owner) = match node {
            Ok(FileNode::File { len, owner }) => (Ok(len), owner),
            Ok(_) => (Err(Arc::new(io::Error::other("not a regular file"))), None),
            Err(error) => (Err(Arc::new(error)), None),
        };
        let (store, end) = (Arc::clone(store), SegmentEnd::default());
        KafkaFile { store, path, name, size, owner, end, is_remote: false, absence: None }
    }

    pub(crate) fn as_remote(&self) -> Self {
        KafkaFile { is_remote: true, ..self.clone() }
    }

    /// A file that no directory holds, and that reports will call `path`.
    pub(crate) fn made_up(path: PathBuf, name: FileName, content: io::Result<Vec<u8>>) -> Self {
        let len = content.as_ref().map_or(0, Vec::len) as u64;
        let bytes = content.as_deref().unwrap_or_default().into();
        let store: Arc<dyn Store> = Arc::new(InMemory(bytes));
        KafkaFile::new(&store, path, name, content.map(|_| FileNode::File { len, owner: None }))
    }

    /// A file that is made of `parts` of others.
    pub(crate) fn spliced(
        path: PathBuf,
        name: FileName,
        parts: impl Iterator<Item = (Origin, Range<Position>)>,
        limits: &Limits,
    ) -> Self {
        let spliced = Spliced::new(parts, limits);
        let node = Ok(FileNode::File { len: spliced.size(), owner: None });
        KafkaFile::new(&(Arc::new(spliced) as _), path, name, node)
    }

    pub(crate) fn origin(&self) -> Origin {
        Arc::new((Arc::clone(&self.store), self.path.clone()))
    }

    /// Why some of these bytes have read as zeros, if the file is stored in chunks.
    pub(crate) fn undecodable(&self, bytes: &Range<Position>) -> Option<String> {
        self.store.undecodable(bytes)
    }

    /// The file called `name` in the same directory, as it is now.
    pub(super) fn sibling(&self, name: &str) -> Option<Self> {
        let path = self.path.with_file_name(name);
        let node = self.store.stat(&path);
        Some(KafkaFile::new(&self.store, path, FileName::parse(name)?, node))
    }

    /// The file as it would be after a cut at `size`.
    pub(crate) fn cut_at(&self, size: u64) -> Self {
        KafkaFile { size: self.size.clone().map(|own| own.min(size)), ..self.clone() }
    }

    /// The path, which starts with the one that the inventory was opened on.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn file_name(&self) -> &OsStr {
        self.path.file_name().unwrap_or_default()
    }

    /// What the file holds.
    pub fn kind(&self) -> FileKind {
        self.name.kind
    }

    /// Whether it is in use.
    pub fn state(&self) -> FileState {
        self.name.state
    }

    /// The offset in the file's name: a segment's base, or the first offset after a snapshot.
    pub fn offset(&self) -> Option<Offset> {
        self.name.offset
    }

    /// The size in bytes, padding included.
    pub fn size(&self) -> u64 {
        self.size.as_ref().map_or(0, |&size| size)
    }

    /// Why the listing could not give the file's size, if it could not.
    pub(crate) fn listing_error(&self) -> Option<&io::Error> {
        self.size.as_ref().err().map(Arc::as_ref)
    }

    pub(crate) fn is_live(&self, kind: FileKind) -> bool {
        self.kind() == kind && self.state() == FileState::Live
    }

    /// Whether the file is made of record batches.
    pub(crate) fn holds_batches(&self) -> bool {
        matches!(self.kind(), FileKind::Log | FileKind::KraftSnapshot)
    }

    /// Loads the file, for a parser such as an index's. An index comes without most of its zero padding.
    ///
    /// A file above the [limit](Limits::max_file_bytes) is refused: read segments with a [`SegmentReader`](crate::SegmentReader).
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        use FileKind::{EpochCheckpoint, OffsetCheckpoint, OffsetIndex, QuorumState, TimeIndex};
        let load = match self.kind() {
            OffsetCheckpoint | EpochCheckpoint | QuorumState => load_to_end,
            OffsetIndex | TimeIndex if self.size() > BLOCK_BYTES => load_unpadded,
            _ => load_whole,
        };
        load(self.open()?.as_ref(), self.size(), self.limits()).map_err(|cause| self.error(cause))
    }

    /// Loads the bytes in `range`, or fewer where the file ends. The same limit holds.
    pub fn read_range(&self, range: Range<Position>) -> Result<Vec<u8>, Error> {
        let range = range.start..range.end.min(self.size());
        load(self.open()?.as_ref(), range, self.limits()).map_err(|cause| self.error(cause))
    }

    /// Passes the whole file to `take`, front to back.
    pub(crate) fn read_blocks(
        &self,
        mut take: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let source = self.open()?;
        let mut block = vec![0; self.size().min(256 << 10) as usize];
        let mut position = 0;
        while position < self.size() {
            let wanted = (self.size() - position).min(block.len() as u64) as usize;
            let read = source.read_fully(&mut block[..wanted], position);
            if read.map_err(|cause| self.error(cause))? < wanted {
                return Err(self.error(shrank("file")));
            }
            if take(&block[..wanted]).is_break() {
                break;
            }
            position += wanted as u64;
        }
        Ok(())
    }

    fn error(&self, cause: io::Error) -> Error {
        Error::io(&self.path, cause)
    }

    pub(crate) fn limits(&self) -> &Limits {
        self.store.limits()
    }

    pub(crate) fn scanner(&self, buffer: Buffer) -> Result<Scanner<'static>, Error> {
        let mut scanner =
            Scanner::new(Window::file(self.open()?, self.size(), buffer), self.limits());
        if self.is_live(FileKind::Log) {
            scanner.consult(Box::new(SideFiles::of(self)));
        }
        Ok(scanner)
    }

    pub(crate) fn open(&self) -> Result<Box<dyn ReadAt>, Error> {
        match &self.size {
            Ok(_) => self.store.open(&self.path),
            Err(cause) => Err(repeated(cause)),
        }
        .map_err(|cause| self.error(cause))
    }
}

fn load(source: &dyn ReadAt, range: Range<Position>, limits: &Limits) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; within_limit(range.end.saturating_sub(range.start), limits)?];
    let read = source.read_fully(&mut bytes, range.start)?;
    bytes.truncate(read);
    Ok(bytes)
}

fn load_whole(source: &dyn ReadAt, len: u64, limits: &Limits) -> io::Result<Vec<u8>> {
    let bytes = load(source, 0..len, limits)?;
    if bytes.len() as u64 == len { Ok(bytes) } else { Err(shrank("file")) }
}

/// Loads a file that a running broker may have replaced by a longer one since it was listed.
fn load_to_end(source: &dyn ReadAt, len: u64, limits: &Limits) -> io::Result<Vec<u8>> {
    let mut wanted = len;
    loop {
        let bytes = load(source, 0..wanted, limits)?;
        if source.read_fully(&mut [0], bytes.len() as u64)? == 0 {
            return Ok(bytes);
        }
        wanted = 2 * wanted + 64;
    }
}

/// Loads up to the last block that is not all zeros. A block holds whole entries of either index.
fn load_unpadded(source: &dyn ReadAt, len: u64, limits: &Limits) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut block = vec![0; BLOCK_BYTES as usize];
    let mut position = 0;
    loop {
        let data = source.skip_hole(position);
        position = data - data % BLOCK_BYTES;
        if data >= len {
            return Ok(bytes);
        }
        let read = source
            .read_fully(&mut block[..(len - position).min(BLOCK_BYTES) as usize], position)?;
        if !all_zero(&block[..read]) {
            bytes.resize(within_limit(position, limits)?, 0);
            bytes.extend_from_slice(&block[..read]);
        }
        position += BLOCK_BYTES;
    }
}

fn within_limit(len: u64, limits: &Limits) -> io::Result<usize> {
    if len > limits.file_bytes as u64 {
        let reason = "it is larger than `Limits::max_file_bytes` allows";
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason));
    }
    Ok(len as usize)
}
