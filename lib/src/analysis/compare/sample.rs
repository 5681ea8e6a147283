//! Records that differ, for whoever asks to see payloads.

use std::path::{Path, PathBuf};

use fieldwork::Fieldwork;

use crate::base::{Offset, Timestamp};

/// What two copies hold at one offset.
#[derive(Clone, Debug)]
pub struct Sample {
    pub(super) offset: Offset,
    pub(super) sides: [(PathBuf, Option<SampleRecord>); 2],
}

/// A record, copied out of its batch.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct SampleRecord {
    #[field(skip)]
    pub(super) offset: Offset,
    /// The timestamp.
    #[field(copy)]
    pub(super) timestamp: Option<Timestamp>,
    /// The leader epoch of its batch.
    pub(super) leader_epoch: Option<i32>,
    /// The key.
    pub(super) key: Option<Vec<u8>>,
    /// The value.
    pub(super) value: Option<Vec<u8>>,
    #[field(skip)]
    pub(super) headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

impl Sample {
    /// The offset.
    pub fn offset(&self) -> Offset {
        self.offset
    }

    /// Each copy, the odd one first, with its record if it has one that can be read.
    pub fn sides(&self) -> impl Iterator<Item = (&Path, Option<&SampleRecord>)> {
        self.sides.iter().map(|(path, record)| (path.as_path(), record.as_ref()))
    }
}

impl SampleRecord {
    /// The keys and values of the headers.
    pub fn headers(&self) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
        self.headers.iter().map(|(key, value)| (key.as_slice(), value.as_deref()))
    }
}
