//! A file that is made of ranges of other files.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::{ReadAt, Store, lock};
use crate::base::{Limits, Position};

/// A file, and the store that has it.
pub(crate) type Origin = Arc<(Arc<dyn Store>, PathBuf)>;

/// A store of this one file, whatever path it is asked for.
#[derive(Clone, Debug)]
pub(crate) struct Spliced {
    parts: Arc<[Part]>,
    limits: Limits,
}

#[derive(Debug)]
struct Part {
    origin: Origin,
    bytes: Range<Position>,
    /// Where it ends in the spliced file.
    end: Position,
}

struct Reader {
    parts: Arc<[Part]>,
    /// Only the file that was read last is open.
    open: Mutex<Option<(Origin, Box<dyn ReadAt>)>>,
}

impl Spliced {
    pub(crate) fn new(
        parts: impl Iterator<Item = (Origin, Range<Position>)>,
        limits: &Limits,
    ) -> Self {
        let mut end = 0;
        let parts = parts.map(|(origin, bytes)| {
            end += bytes.end - bytes.start;
            Part { origin, bytes, end }
        });
        Spliced { parts: parts.collect(), limits: limits.clone() }
    }

    pub(crate) fn size(&self) -> u64 {
        self.parts.last().map_or(0, |part| part.end)
    }
}

impl Store for Spliced {
    fn open(&self, _: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(Box::new(Reader { parts: Arc::clone(&self.parts), open: Mutex::default() }))
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }
}

impl ReadAt for Reader {
    fn read_at(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        let at = self.parts.partition_point(|part| part.end <= position);
        let Some(part) = self.parts.get(at) else { return Ok(0) };
        let mut open = lock(&self.open);
        let file = match open.take().filter(|(origin, _)| Arc::ptr_eq(origin, &part.origin)) {
            Some((_, file)) => file,
            None => part.origin.0.open(&part.origin.1)?,
        };
        let (_, file) = open.insert((Arc::clone(&part.origin), file));
        let left = part.end - position;
        let len = left.min(buffer.len() as u64) as usize;
        file.read_at(&mut buffer[..len], part.bytes.end - left)
    }
}
