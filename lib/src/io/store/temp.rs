//! Temporary files. They have no name, so nothing is left behind however the process ends.

use std::fs::File;
use std::io;
use std::path::PathBuf;

/// Where temporary files go, and how much one archive or one comparison may put there.
#[derive(Clone, Debug)]
pub(crate) struct TempSpace {
    pub(crate) directory: PathBuf,
    pub(crate) bytes: u64,
}

impl Default for TempSpace {
    fn default() -> Self {
        TempSpace { directory: std::env::temp_dir(), bytes: 2 << 30 }
    }
}

impl TempSpace {
    #[cfg(any(feature = "analysis", feature = "archive"))]
    pub(crate) fn new_file(&self) -> io::Result<File> {
        tempfile::tempfile_in(&self.directory)
    }
}
