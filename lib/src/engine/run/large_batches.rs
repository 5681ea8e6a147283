//! Hops from header to header in a file of large batches, so that no chunk searches inside one.
//! Nor does any search inside long damage that has been passed already.

use std::cell::RefCell;
use std::path::PathBuf;

use crate::base::Position;
use crate::format::{HEADER_BYTES, Head};
use crate::io::KafkaFile;

/// A batch that runs this far into the next chunk starts the hopping.
const LARGE_BYTES: u64 = 1 << 20;
/// The hopping ends if this many hops do not reach the start of the next chunk.
const MAX_HOPS: usize = 32;

/// A file, and where a batch begins in it. A wrong position costs only time.
#[derive(Default)]
pub(super) struct LargeBatches(RefCell<Option<(PathBuf, Position)>>);

impl LargeBatches {
    /// The scan of a chunk that ends at `chunk_end` has gone on to `reached`.
    pub(super) fn note(&self, file: &KafkaFile, chunk_end: Position, reached: Position) {
        let reached = reached.min(file.size());
        if reached >= chunk_end + LARGE_BYTES {
            self.0.borrow_mut().get_or_insert_with(|| (file.path().to_owned(), reached));
        }
    }

    /// Where the first batch from `from` on begins, if a few hops tell.
    pub(super) fn boundary_from(&self, file: &KafkaFile, from: Position) -> Option<Position> {
        let (path, start) = self.0.take().filter(|(path, _)| path == file.path())?;
        let hop = |&position: &Position| {
            let header = (position < from)
                .then(|| file.read_range(position..position + HEADER_BYTES as u64))?
                .ok()?;
            Some(position + Head::new(&header).filter(Head::is_plausible)?.size()? as u64)
        };
        let boundary =
            std::iter::successors(Some(start), hop).take(MAX_HOPS).find(|&it| it >= from)?;
        self.0.replace(Some((path, boundary)));
        Some(boundary)
    }
}
