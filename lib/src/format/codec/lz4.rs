//! An LZ4 frame as Kafka's `Lz4BlockInputStream` reads it. Integers are little-endian.
//!
//! ```text
//! 04 22 4D 18, flags, block size id, [u64 content size], header checksum,
//! (u32 size, block, [u32 checksum])*, u32 zero, [u32 content checksum]
//! ```
//!
//! Kafka refuses linked blocks, skips the content checksum and never looks for a second frame.

use lz4_flex::block::{DecompressError, decompress_into};
use twox_hash::XxHash32;

use super::Failure;
use super::output::Output;

const MAGIC: [u8; 4] = [0x04, 0x22, 0x4d, 0x18];
/// Version 1 with independent blocks and no dictionary.
const REQUIRED_FLAGS: u8 = 0b0110_0000;
const HAS_BLOCK_CHECKSUMS: u8 = 0x10;
const HAS_CONTENT_SIZE: u8 = 0x08;
const HAS_CONTENT_CHECKSUM: u8 = 0x04;
const OPTIONAL_FLAGS: u8 = HAS_BLOCK_CHECKSUMS | HAS_CONTENT_SIZE | HAS_CONTENT_CHECKSUM;
const STORED_RAW: u32 = 1 << 31;

const BAD_BLOCK: Failure = Failure::Corrupt("lz4 block");
const CUT_SHORT: Failure = Failure::Corrupt("lz4 frame");

struct Header {
    flags: u8,
    max_block_bytes: usize,
}

pub(super) fn expand(input: &[u8], magic: i8, output: &mut Output) -> Result<(), Failure> {
    let (header, mut input) = read_header(input, magic).ok_or(Failure::Corrupt("lz4 header"))?;
    loop {
        let word = take_u32(&mut input)?;
        let size = (word & !STORED_RAW) as usize;
        if size == 0 {
            if header.flags & HAS_CONTENT_CHECKSUM != 0 {
                take_u32(&mut input)?;
            }
            return Ok(());
        }
        if size > header.max_block_bytes {
            return Err(BAD_BLOCK);
        }
        let block = input.split_off(..size).ok_or(CUT_SHORT)?;
        if header.flags & HAS_BLOCK_CHECKSUMS != 0
            && take_u32(&mut input)? != XxHash32::oneshot(0, block)
        {
            return Err(Failure::Corrupt("lz4 block checksum"));
        }
        if word & STORED_RAW != 0 {
            output.extend(size)?.copy_from_slice(block);
        } else {
            expand_block(block, header.max_block_bytes, output)?;
        }
    }
}

fn read_header(frame: &[u8], magic: i8) -> Option<(Header, &[u8])> {
    let descriptor = frame.strip_prefix(&MAGIC)?;
    let &[flags, block_size] = descriptor.first_chunk()?;
    let size_id = block_size >> 4;
    if flags & !OPTIONAL_FLAGS != REQUIRED_FLAGS || block_size & 0x8f != 0 || size_id < 4 {
        return None;
    }
    let len = if flags & HAS_CONTENT_SIZE != 0 { 10 } else { 2 };
    let (descriptor, rest) = descriptor.split_at_checked(len)?;
    let (&checksum, blocks) = rest.split_first()?;
    // Writers of format v0 hashed the magic bytes too, so Kafka ignores this byte there.
    if magic != 0 && checksum != (XxHash32::oneshot(0, descriptor) >> 8) as u8 {
        return None;
    }
    Some((Header { flags, max_block_bytes: 1 << (2 * size_id + 8) }, blocks))
}

fn expand_block(block: &[u8], max_bytes: usize, output: &mut Output) -> Result<(), Failure> {
    loop {
        let room = output.spare().len().min(max_bytes);
        match decompress_into(block, &mut output.spare()[..room]) {
            Ok(len) => {
                output.advance(len);
                return Ok(());
            }
            Err(DecompressError::OutputTooSmall { .. }) if room < max_bytes => output.grow()?,
            Err(_) => return Err(BAD_BLOCK),
        }
    }
}

fn take_u32(input: &mut &[u8]) -> Result<u32, Failure> {
    let (word, rest) = input.split_first_chunk().ok_or(CUT_SHORT)?;
    *input = rest;
    Ok(u32::from_le_bytes(*word))
}
