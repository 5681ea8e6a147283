//! A file that is stored as chunks, each compressed or encrypted, read as it was before.
//!
//! A chunk that does not decode is damage, and no failure to read. So it shows as zeros, and the
//! scanner finds the batches after it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};
use std::{fmt, io};

use super::keys::Cipher;
use crate::base::{Limits, Position};
use crate::format::tier::{ChunkIndex, chunks};
use crate::io::store::{ReadAt, Store, lock, repeated, shrank};

/// Two threads meet in the chunk where the work of one ends. This keeps the second from fetching it again.
const CACHE_BYTES: usize = 24 << 20;
const CACHE_CHUNKS: usize = 64;

/// A store of this one file, whatever path it is asked for.
pub(super) struct Chunked(pub(super) Arc<ChunkedFile>);

pub(super) struct ChunkedFile {
    pub(super) store: Arc<dyn Store>,
    pub(super) object: PathBuf,
    /// Where in the object the first chunk begins.
    pub(super) start: Position,
    pub(super) index: ChunkIndex,
    pub(super) is_compressed: bool,
    pub(super) cipher: Option<Arc<Cipher>>,
    pub(super) cache: Arc<ChunkCache>,
    /// The chunks that were read and did not decode, with what they fail to do.
    pub(super) undecodable: Mutex<BTreeMap<u64, &'static str>>,
}

/// Filled by the first who asks. An undecodable chunk has no bytes.
type Chunk = Arc<OnceLock<Result<Vec<u8>, Arc<io::Error>>>>;

pub(super) struct ChunkCache {
    chunks: Mutex<VecDeque<CachedChunk>>,
    /// One for each core. Many threads may wait for a store, but if all of them expanded their chunks
    /// at once, that would only take memory.
    turns: Vec<Mutex<()>>,
}

impl Default for ChunkCache {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        ChunkCache { chunks: Mutex::default(), turns: (0..cores).map(|_| Mutex::new(())).collect() }
    }
}

struct CachedChunk {
    file: Weak<ChunkedFile>,
    number: u64,
    chunk: Chunk,
}

impl ChunkCache {
    fn slot(&self, file: &Arc<ChunkedFile>, number: u64) -> Chunk {
        let (mut cached, key) = (lock(&self.chunks), (Arc::as_ptr(file), number));
        if let Some(known) = cached.iter().find(|it| (it.file.as_ptr(), it.number) == key) {
            return Arc::clone(&known.chunk);
        }
        if cached.len() == CACHE_CHUNKS {
            cached.pop_front();
        }
        let chunk = Chunk::default();
        cached.push_back(CachedChunk {
            file: Arc::downgrade(file),
            number,
            chunk: Arc::clone(&chunk),
        });
        chunk
    }

    /// If `len` more bytes would not fit, drops the oldest idle chunks until one that large is gone, and
    /// gives its memory. Memory that is freed instead is kept by the allocator for one thread alone.
    fn make_room(&self, len: usize) -> Vec<u8> {
        let (mut cached, mut room) = (lock(&self.chunks), Vec::new());
        let held = |it: &CachedChunk| Some(it.chunk.get()?.as_ref().ok()?.capacity());
        while room.capacity() < len
            && cached.iter().filter_map(held).sum::<usize>() + len > CACHE_BYTES
            && let Some(at) = cached.iter().position(|it| Arc::strong_count(&it.chunk) == 1)
        {
            let content =
                cached.remove(at).and_then(|it| Arc::into_inner(it.chunk)?.into_inner()?.ok());
            room = content.unwrap_or(room);
        }
        room
    }

    fn take_a_turn(&self, number: u64) -> MutexGuard<'_, ()> {
        let free = self.turns.iter().find_map(|turn| turn.try_lock().ok());
        free.unwrap_or_else(|| lock(&self.turns[number as usize % self.turns.len()]))
    }
}

impl ChunkedFile {
    fn load(&self, source: &dyn ReadAt, number: u64) -> io::Result<Vec<u8>> {
        let (stored, original) = (self.index.stored(number), self.index.original(number));
        let (stored_len, len) = (stored.end - stored.start, original.end - original.start);
        if stored_len.max(len) > self.store.limits().expanded_bytes as u64 {
            let reason = "a chunk is larger than `Limits::max_expanded_bytes` allows";
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason));
        }
        let mut bytes =
            if self.is_compressed { Vec::new() } else { self.cache.make_room(len as usize) };
        bytes.resize(stored_len as usize, 0);
        if source.read_fully(&mut bytes, self.start + stored.start)? < bytes.len() {
            return Err(shrank("object"));
        }
        Ok(self.decode(bytes, number, len as usize).unwrap_or_else(|failed_step| {
            lock(&self.undecodable).insert(number, failed_step);
            Vec::new()
        }))
    }

    fn decode(&self, mut bytes: Vec<u8>, number: u64, len: usize) -> Result<Vec<u8>, &'static str> {
        if let Some(cipher) = &self.cipher {
            bytes = cipher.open(bytes).ok_or("authenticate")?;
        }
        if self.is_compressed {
            let _turn = self.cache.take_a_turn(number);
            bytes = chunks::expand(&bytes, len..len + 1, self.cache.make_room(len))
                .ok_or("decompress")?;
        }
        if bytes.len() == len { Ok(bytes) } else { Err("have its size") }
    }
}

struct ChunkReader {
    file: Arc<ChunkedFile>,
    source: Box<dyn ReadAt>,
    current: Mutex<Option<(u64, Chunk)>>,
    expected_end: AtomicU64,
}

impl ReadAt for ChunkReader {
    fn read_at(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        let (file, index) = (&self.file, &self.file.index);
        if position >= index.original_bytes {
            return Ok(0);
        }
        let (number, mut current) = (index.chunk_at(position), lock(&self.current));
        current.take_if(|(held, _)| *held != number);
        let (_, chunk) = current.get_or_insert_with(|| (number, file.cache.slot(file, number)));
        let content = chunk.get_or_init(|| {
            let expected_end = self.expected_end.load(Relaxed);
            if expected_end > 0 {
                let last = index.chunk_at(expected_end - 1).max(number);
                self.source.expect_reads_until(file.start + index.stored(last).end);
            }
            file.load(self.source.as_ref(), number).map_err(Arc::new)
        });
        let content = content.as_ref().map_err(repeated)?;
        let original = index.original(number);
        let len = buffer.len().min((original.end - position) as usize);
        let from = (position - original.start) as usize;
        match content.get(from..from + len) {
            Some(bytes) => buffer[..len].copy_from_slice(bytes),
            None => buffer[..len].fill(0),
        }
        Ok(len)
    }

    fn expect_reads_until(&self, end: Position) {
        self.expected_end.store(end, Relaxed);
    }
}

impl Store for Chunked {
    fn open(&self, _: &Path) -> io::Result<Box<dyn ReadAt>> {
        let (file, source) = (Arc::clone(&self.0), self.0.store.open(&self.0.object)?);
        let (current, expected_end) = Default::default();
        Ok(Box::new(ChunkReader { file, source, current, expected_end }))
    }

    fn limits(&self) -> &Limits {
        self.0.store.limits()
    }

    fn undecodable(&self, bytes: &Range<Position>) -> Option<String> {
        let (file, index) = (&self.0, &self.0.index);
        let numbers =
            index.chunk_at(bytes.start)..=index.chunk_at(bytes.end.max(bytes.start + 1) - 1);
        let undecodable = lock(&file.undecodable);
        let (&number, failed_step) = undecodable.range(numbers).next()?;
        let stored = index.stored(number);
        let (first, last) =
            (file.start + stored.start, (file.start + stored.end).saturating_sub(1));
        Some(format!("the chunk at bytes {first}-{last} of the object does not {failed_step}"))
    }
}

impl fmt::Debug for Chunked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Chunked").field(&self.0.object).finish()
    }
}
