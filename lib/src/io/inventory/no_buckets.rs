//! Without the analyses, nothing reads tiered storage, and its objects are files like any other.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::listing::Listing;
use super::log_dir::LogDir;
use crate::base::Error;
use crate::io::store::Store;

#[derive(Debug, Default)]
pub(crate) struct Buckets;

impl Buckets {
    pub(super) fn take_uploads(
        &mut self,
        _: &Arc<dyn Store>,
        _: &Path,
        _: &mut Listing,
        _: bool,
    ) -> Result<bool, Error> {
        Ok(false)
    }

    pub(super) fn finish(self, _: &[PathBuf]) -> Vec<LogDir> {
        Vec::new()
    }
}
