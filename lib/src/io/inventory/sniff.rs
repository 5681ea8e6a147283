//! Recognises a file by its content, where its name says nothing.

use super::file::KafkaFile;
use crate::base::Error;
use crate::format::{HEADER_BYTES, Head};
use crate::io::scan::buffer::Buffer;
use crate::io::scan::entry::Entry;
use crate::io::scan::scanner::Scanner;
use crate::io::scan::window::Window;

/// How far into a file a first batch is looked for, when its start is not one.
const SEARCH_BYTES: u64 = 8 << 20;

/// Whether the file starts like a segment. It is cheap enough for every foreign file in a folder.
pub(super) fn starts_like_a_segment(file: &KafkaFile) -> Result<bool, Error> {
    let header: [u8; HEADER_BYTES] = first_bytes(file)?;
    let is_plausible = Head::new(&header).is_some_and(|head| {
        head.is_plausible() && head.size().is_some_and(|size| size as u64 <= file.size())
    });
    Ok(is_plausible && has_a_batch(file, file.size())?)
}

/// Whether a batch stands near the start, as in a segment whose first page was destroyed.
pub(super) fn has_a_batch_early(file: &KafkaFile) -> Result<bool, Error> {
    has_a_batch(file, file.size().min(SEARCH_BYTES))
}

pub(super) fn is_archive(file: &KafkaFile) -> Result<bool, Error> {
    const COMPRESSED: [&[u8]; 4] = [b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"PK\x03\x04"];
    let start: [u8; 262] = first_bytes(file)?;
    Ok(start.ends_with(b"ustar") || COMPRESSED.iter().any(|magic| start.starts_with(magic)))
}

fn has_a_batch(file: &KafkaFile, within: u64) -> Result<bool, Error> {
    let window = Window::file(file.open()?, within, Buffer::default());
    Ok(match Scanner::new(window, file.limits()).next_entry() {
        Some(Entry::Batch(_)) => true,
        Some(Entry::Damage(damage)) => damage.facts.offset_after.is_some(),
        _ => false,
    })
}

fn first_bytes<const N: usize>(file: &KafkaFile) -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    file.open()?.read_fully(&mut bytes, 0).map_err(|cause| Error::io(file.path(), cause))?;
    Ok(bytes)
}
