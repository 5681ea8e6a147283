//! Edits to the bytes of a segment.

use std::ops::Range;

/// Where each batch of an undamaged segment lies, going by the length fields alone.
pub fn frames(segment: &[u8]) -> Vec<Range<usize>> {
    let mut frames = Vec::new();
    let mut start = 0;
    while let Some(end) = frame_end(segment, start) {
        frames.push(start..end);
        start = end;
    }
    frames
}

fn frame_end(segment: &[u8], start: usize) -> Option<usize> {
    let length = u32::from_be_bytes(*segment.get(start + 8..)?.first_chunk()?) as usize;
    Some(start + 12 + length).filter(|&end| length >= 14 && end <= segment.len())
}

/// Gives the batch at `start` the checksum of its bytes as they are, if it fits in `segment`.
pub fn reseal(segment: &mut [u8], start: usize) {
    let Some(end) = frame_end(segment, start) else { return };
    let batch = &mut segment[start..end];
    let (at, crc) = match batch[16] {
        0 | 1 => (12, crc32fast::hash(&batch[16..])),
        _ => (17, crc32c::crc32c(&batch[21..])),
    };
    batch[at..at + 4].copy_from_slice(&crc.to_be_bytes());
}

/// Reseals every batch, so that mutations get past the checksums.
pub fn reseal_all(segment: &mut [u8]) {
    for frame in frames(segment) {
        reseal(segment, frame.start);
    }
}

/// Overwrites bytes from `at` on.
pub fn overwrite(bytes: &mut [u8], at: usize, with: &[u8]) {
    bytes[at..at + with.len()].copy_from_slice(with);
}

/// Gives a producer snapshot the checksum of its bytes as they are, if it has room for one.
pub fn reseal_snapshot(snapshot: &mut [u8]) {
    if let Some((head, covered)) = snapshot.split_first_chunk_mut::<6>() {
        head[2..].copy_from_slice(&crc32c::crc32c(covered).to_be_bytes());
    }
}
