//! Places beside a file or a directory, for what is written or moved there.

use std::path::{Path, PathBuf};

use super::or_current;

/// `path` with `.ending` after its name.
pub(crate) fn beside(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.file_name().unwrap_or_default().to_owned();
    name.push(format!(".{ending}"));
    path.with_file_name(name)
}

/// The directory that takes what a salvage into `output` leaves out.
pub(crate) fn quarantine_of(output: &Path) -> PathBuf {
    beside(output, "quarantine")
}

/// Like [`beside`], with a number added if an earlier repair has used the name.
pub(crate) fn unused_beside(path: &Path, ending: &str) -> PathBuf {
    let path = unlinked(path);
    let mut place = beside(&path, ending);
    let mut number = 1;
    while exists(&place) || exists(&quarantine_of(&place)) {
        number += 1;
        place = beside(&path, &format!("{ending}-{number}"));
    }
    place
}

/// Whether anything is there, even a link that leads nowhere.
pub(crate) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// A path that ends in the directory's own name, which `.` and a trailing slash do not.
pub(crate) fn named(directory: &Path) -> PathBuf {
    match directory.file_name() {
        Some(name) => directory.with_file_name(name),
        None => or_current(directory).canonicalize().unwrap_or_else(|_| directory.to_owned()),
    }
}

/// Like [`named`], and where a link leads. A broker may know its log dir by either name, so it is the
/// directory that has to be exchanged, on its own disk.
pub(crate) fn unlinked(directory: &Path) -> PathBuf {
    let path = named(directory);
    if path.is_symlink() { path.canonicalize().unwrap_or(path) } else { path }
}

pub(crate) fn parent_of(path: &Path) -> &Path {
    or_current(path.parent().unwrap_or(path))
}
