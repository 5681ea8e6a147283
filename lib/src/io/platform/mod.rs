//! Every call that differs between operating systems. Each has a form that works anywhere.

use std::path::Path;

pub(crate) mod reading;
#[cfg(feature = "analysis")]
pub(crate) mod writing;
#[cfg(feature = "analysis")]
pub(crate) mod places;
#[cfg(feature = "analysis")]
pub(crate) mod devices;
#[cfg(feature = "analysis")]
pub(crate) mod process;

/// The parent of a bare file name is the empty path, which the system does not take for `.`.
pub(crate) fn or_current(directory: &Path) -> &Path {
    if directory.as_os_str().is_empty() { Path::new(".") } else { directory }
}
