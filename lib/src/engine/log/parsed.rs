//! A small file that was read whole.

use crate::base::{DecodeError, Error};
use crate::io::KafkaFile;

/// Why a small file gave no facts.
#[derive(Debug)]
pub(crate) enum Unusable {
    Unreadable(Error),
    Malformed(DecodeError),
}

/// A small file, and what it says.
#[derive(Debug)]
pub(crate) struct Parsed<T> {
    pub(crate) file: KafkaFile,
    pub(crate) content: Result<T, Unusable>,
}

impl<T> Parsed<T> {
    pub(super) fn read(
        file: &KafkaFile,
        parse: impl FnOnce(&[u8]) -> Result<T, DecodeError>,
    ) -> Self {
        let bytes = file.read().map_err(Unusable::Unreadable);
        let content = bytes.and_then(|bytes| parse(&bytes).map_err(Unusable::Malformed));
        Parsed { file: file.clone(), content }
    }

    pub(crate) fn get(&self) -> Option<&T> {
        self.content.as_ref().ok()
    }
}
