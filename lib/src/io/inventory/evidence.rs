//! Whether a place on the local disk belongs to an inventory, so that nothing may be written there.

use std::path::{Path, PathBuf};

use super::opened::Inventory;
use crate::io::platform::or_current;
use crate::io::platform::reading::identity;

/// As many links in a row as Linux follows.
const MAX_LINKS: usize = 40;

impl Inventory {
    /// Whether writing at `path` would change the input, or add to it. `path` need not exist.
    ///
    /// The input is every folder, file and archive that the inventory was opened on, and the
    /// partition directory and the log dir around each, whatever is [selected](Self::select).
    /// Symbolic links are followed, even to a file that does not exist yet. On Unix, hard links and
    /// bind mounts are recognised too.
    pub fn contains(&self, path: impl AsRef<Path>) -> bool {
        self.input_at(path.as_ref()).is_some()
    }

    /// The directory of the input that `path` lies in, or the file of the input that it leads to.
    pub(crate) fn input_at(&self, path: &Path) -> Option<PathBuf> {
        self.directory_around(path).or_else(|| self.same_file(path))
    }

    fn directory_around(&self, path: &Path) -> Option<PathBuf> {
        let places: Vec<_> = link_chain(path).filter_map(|name| resolve(&name)).collect();
        let around: Vec<_> =
            places.iter().flat_map(|place| place.ancestors()).filter_map(identity).collect();
        self.directories()
            .map(or_current)
            .find(|directory| identity(directory).is_some_and(|own| around.contains(&own)))
            .map(Path::to_owned)
    }

    /// The input's directories. The folder around a loose segment is not one: only that file was asked for.
    fn directories(&self) -> impl Iterator<Item = &Path> {
        let roots = self.log_dirs.iter().filter(|dir| dir.listing.has_root_files());
        let partitions = self.log_dirs.iter().flat_map(|dir| &dir.all_partitions);
        let partitions = partitions.filter(|partition| partition.name.is_some());
        (roots.map(|dir| dir.path()))
            .chain(partitions.map(|partition| partition.path()))
            .chain(self.walked.iter().map(PathBuf::as_path))
    }

    /// The input file that `path` is another name for, such as a hard link outside the input's directories.
    fn same_file(&self, path: &Path) -> Option<PathBuf> {
        if !path.is_file() {
            return None;
        }
        let wanted = identity(path)?;
        self.file_paths().find(|file| identity(file).is_some_and(|own| own == wanted))
    }

    fn file_paths(&self) -> impl Iterator<Item = PathBuf> {
        let in_roots = self.log_dirs.iter().flat_map(|dir| dir.files().to_vec());
        let partitions = self.log_dirs.iter().flat_map(|dir| &dir.all_partitions);
        let in_partitions = partitions.flat_map(|partition| partition.files().unwrap_or_default());
        let files = in_roots.chain(in_partitions).map(|file| file.path().to_owned());
        files.chain(self.archives.iter().cloned())
    }
}

/// `path`, and then each name that it leads to while it is a symbolic link.
fn link_chain(path: &Path) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(std::path::absolute(path).ok(), follow).take(MAX_LINKS)
}

/// Where the entry `name` lies, or would once the directories above it were created.
fn resolve(name: &Path) -> Option<PathBuf> {
    let Some(parent) = name.parent() else { return Some(name.to_owned()) };
    let parent = parent.canonicalize().ok().or_else(|| resolve(parent))?;
    match name.file_name() {
        Some(file_name) => Some(parent.join(file_name)),
        // The name ends in `..`.
        None => Some(parent.parent().unwrap_or(&parent).to_owned()),
    }
}
