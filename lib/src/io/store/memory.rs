//! A file that is only in memory, and stands in for one that a directory lacks.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use super::{ReadAt, Store};
use crate::base::{Limits, Position};

/// A store of this one file, whatever path it is asked for.
#[derive(Clone, Debug)]
pub(crate) struct InMemory(pub(crate) Arc<[u8]>);

impl Store for InMemory {
    fn open(&self, _: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(Box::new(self.clone()))
    }

    fn limits(&self) -> &Limits {
        &Limits::DEFAULT
    }
}

impl ReadAt for InMemory {
    fn read_at(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        self.0.get(position as usize..).unwrap_or_default().read(buffer)
    }
}
