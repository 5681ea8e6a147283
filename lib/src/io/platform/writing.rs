//! The calls for writing, which only a salvage makes.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

/// The copy holds payloads, and has no modes of its own until it is finished.
pub(crate) fn create_private_directory(path: &Path) -> io::Result<()> {
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    builder.create(path)
}

/// Makes the empty `to` share the blocks of `from`, and says whether the file system could.
pub(crate) fn reflink(from: &File, to: &File) -> bool {
    #[cfg(target_os = "linux")]
    return rustix::fs::ioctl_ficlone(to, from).is_ok();
    #[cfg(not(target_os = "linux"))]
    return (from, to, false).2;
}

/// The bytes that are free for the caller where `directory` lies, if the system tells.
pub(crate) fn free_bytes(directory: &Path) -> Option<u64> {
    #[cfg(any(target_os = "linux", target_os = "freebsd", target_os = "macos"))]
    return rustix::fs::statvfs(directory)
        .ok()
        .filter(|space| space.f_blocks > 0)
        .map(|space| space.f_bavail.saturating_mul(space.f_frsize));
    #[cfg(not(any(target_os = "linux", target_os = "freebsd", target_os = "macos")))]
    return (directory, None).1;
}

/// A plain rename replaces an empty directory that has appeared in the meantime.
pub(crate) fn rename_without_replacing(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            Err(rustix::io::Errno::INVAL | rustix::io::Errno::NOSYS) => {}
            outcome => return Ok(outcome?),
        }
    }
    match to.symlink_metadata() {
        Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
        Err(_) => fs::rename(from, to),
    }
}

/// Gives `file` the owner of `model`. Returns that user and group if it may not.
#[cfg(unix)]
pub(crate) fn keep_owner(file: &File, model: &Metadata) -> Option<(u32, u32)> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let (user, group) = (model.uid(), model.gid());
    fchown(file, Some(user), Some(group)).err().map(|_| (user, group))
}

#[cfg(not(unix))]
pub(crate) fn keep_owner(_file: &File, _model: &Metadata) -> Option<(u32, u32)> {
    None
}

/// The permissions for a file that takes after `model`, which may be its directory.
pub(crate) fn file_permissions(model: &Metadata) -> fs::Permissions {
    #[cfg(unix)]
    if model.is_dir() {
        use std::os::unix::fs::PermissionsExt;
        return fs::Permissions::from_mode(model.permissions().mode() & 0o666);
    }
    model.permissions()
}

pub(crate) fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(fs::read_link(from)?, to);
    #[cfg(not(unix))]
    return (from, to, Ok(())).2;
}

/// Windows cannot open a directory as a file, and needs no sync of one.
pub(crate) fn open_directory(path: &Path) -> io::Result<Option<File>> {
    cfg!(unix).then(|| File::open(path)).transpose()
}
