//! Tells an archive's path from its member's name, which the library joins into one path.

use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

/// Global, since they are a fact of the command line, and every line with a path needs them.
static ARCHIVES: RwLock<Vec<PathBuf>> = RwLock::new(Vec::new());

pub fn register_archives<'a>(archives: impl Iterator<Item = &'a Path>) {
    ARCHIVES.write().unwrap_or_else(PoisonError::into_inner).extend(archives.map(Path::to_owned));
}

/// The path on disk, and the member if `path` leads into an archive.
pub fn split(path: &Path) -> (&Path, Option<&Path>) {
    let archives = ARCHIVES.read().unwrap_or_else(PoisonError::into_inner);
    let found = archives.iter().find_map(|archive| {
        let member = path.strip_prefix(archive).ok()?;
        Some((path.ancestors().find(|above| above == archive)?, member))
    });
    match found {
        Some((archive, member)) if !member.as_os_str().is_empty() => (archive, Some(member)),
        _ => (path, None),
    }
}
