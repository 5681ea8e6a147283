//! The calls that differ between operating systems.

use std::fs::File;
use std::io;

use crate::base::Position;

#[cfg(unix)]
pub(super) fn read_at(file: &File, buffer: &mut [u8], position: Position) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, buffer, position)
}

#[cfg(windows)]
pub(super) fn read_at(file: &File, buffer: &mut [u8], position: Position) -> io::Result<usize> {
    std::os::windows::fs::FileExt::seek_read(file, buffer, position)
}

/// The first byte at or after `position` that is not in a hole, or the end of the file.
#[cfg(any(target_os = "linux", target_os = "freebsd", target_os = "macos"))]
pub(super) fn next_data(file: &File, position: Position) -> Option<Position> {
    match rustix::fs::seek(file, rustix::fs::SeekFrom::Data(position)) {
        Ok(data) => Some(data),
        Err(rustix::io::Errno::NXIO) => Some(file.metadata().ok()?.len().max(position)),
        Err(_) => None,
    }
}

#[cfg(not(any(target_os = "linux", target_os = "freebsd", target_os = "macos")))]
pub(super) fn next_data(_file: &File, _position: Position) -> Option<Position> {
    None
}
