//! The calls for reading.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::base::Position;

#[cfg(unix)]
pub(crate) fn read_at(file: &File, buffer: &mut [u8], position: Position) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, buffer, position)
}

#[cfg(windows)]
pub(crate) fn read_at(file: &File, buffer: &mut [u8], position: Position) -> io::Result<usize> {
    std::os::windows::fs::FileExt::seek_read(file, buffer, position)
}

/// The first byte at or after `position` that is not in a hole, or the end of the file.
#[cfg(any(target_os = "linux", target_os = "freebsd", target_os = "macos"))]
pub(crate) fn next_data(file: &File, position: Position) -> Option<Position> {
    match rustix::fs::seek(file, rustix::fs::SeekFrom::Data(position)) {
        Ok(data) => Some(data),
        Err(rustix::io::Errno::NXIO) => Some(file.metadata().ok()?.len().max(position)),
        Err(_) => None,
    }
}

#[cfg(not(any(target_os = "linux", target_os = "freebsd", target_os = "macos")))]
pub(crate) fn next_data(_file: &File, _position: Position) -> Option<Position> {
    None
}

/// Whether another process holds a record lock on the file, as the JVM takes them. Asking takes none.
#[cfg(any(target_os = "linux", target_os = "freebsd", target_os = "macos"))]
pub(crate) fn is_locked(file: &File) -> bool {
    use rustix::process::{FlockType, fcntl_getlk};
    matches!(fcntl_getlk(file, &FlockType::WriteLock.into()), Ok(Some(_)))
}

/// A lock on Windows is mandatory, so a read inside it fails, even beyond the end of the file.
#[cfg(windows)]
pub(crate) fn is_locked(file: &File) -> bool {
    const ERROR_LOCK_VIOLATION: i32 = 33;
    read_at(file, &mut [0], 0)
        .is_err_and(|error| error.raw_os_error() == Some(ERROR_LOCK_VIOLATION))
}

#[cfg(not(any(target_os = "linux", target_os = "freebsd", target_os = "macos", windows)))]
pub(crate) fn is_locked(_file: &File) -> bool {
    false
}

/// Opens a file whose reads pass the page cache by.
#[cfg(any(target_os = "linux", target_os = "freebsd"))]
pub(crate) fn open_uncached(path: &Path) -> io::Result<File> {
    use rustix::fs::{Mode, OFlags};
    let flags = OFlags::RDONLY | OFlags::DIRECT | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

#[cfg(target_os = "macos")]
pub(crate) fn open_uncached(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    rustix::fs::fcntl_nocache(&file, true)?;
    Ok(file)
}

#[cfg(not(any(target_os = "linux", target_os = "freebsd", target_os = "macos")))]
pub(crate) fn open_uncached(_path: &Path) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(unix)]
pub(crate) fn owner(metadata: &std::fs::Metadata) -> Option<u32> {
    Some(std::os::unix::fs::MetadataExt::uid(metadata))
}

#[cfg(not(unix))]
pub(crate) fn owner(_metadata: &std::fs::Metadata) -> Option<u32> {
    None
}

/// What all names of one file or directory have in common, or `None` if `path` leads nowhere.
#[cfg(unix)]
pub(crate) fn identity(path: &Path) -> Option<impl Eq + use<>> {
    use std::os::unix::fs::MetadataExt;
    let metadata = path.metadata().ok()?;
    Some((metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
pub(crate) fn identity(path: &Path) -> Option<impl Eq + use<>> {
    path.canonicalize().ok()
}

/// The path that a name in an archive stands for.
#[cfg(all(feature = "archive", unix))]
pub(crate) fn path_of(name: &[u8]) -> std::path::PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into()
}

#[cfg(all(feature = "archive", not(unix)))]
pub(crate) fn path_of(name: &[u8]) -> std::path::PathBuf {
    String::from_utf8_lossy(name).into_owned().into()
}
