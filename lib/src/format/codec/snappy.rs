//! snappy as snappy-java reads it. This is not snappy's official framing format.
//!
//! ```text
//! xerial: 82 "SNAPPY" 00, two i32 versions, then (i32 size, raw block)*; the header may recur
//! raw:    one raw block, as librdkafka, franz-go and kafkajs send
//! ```

use super::Failure;
use super::output::Output;

const XERIAL_MAGIC: &[u8] = b"\x82SNAPPY\0";
const XERIAL_HEADER_BYTES: usize = 16;

/// The densest element, a three-byte copy, yields 64 bytes.
const MAX_EXPANSION: usize = 22;

const BAD_BLOCK: Failure = Failure::Corrupt("snappy block");
const BAD_FRAMING: Failure = Failure::Corrupt("snappy framing");

pub(super) fn expand(mut input: &[u8], output: &mut Output) -> Result<(), Failure> {
    if !input.starts_with(XERIAL_MAGIC) {
        return expand_block(input, output);
    }
    while let Some((size, rest)) = input.split_first_chunk() {
        if input.starts_with(XERIAL_MAGIC) {
            input = input.get(XERIAL_HEADER_BYTES..).ok_or(BAD_FRAMING)?;
            continue;
        }
        let size = u32::from_be_bytes(*size) as usize;
        let (block, rest) = rest.split_at_checked(size).ok_or(BAD_FRAMING)?;
        expand_block(block, output)?;
        input = rest;
    }
    Ok(())
}

fn expand_block(block: &[u8], output: &mut Output) -> Result<(), Failure> {
    let len = snap::raw::decompress_len(block).map_err(|_| BAD_BLOCK)?;
    if len / MAX_EXPANSION > block.len() {
        return Err(BAD_BLOCK);
    }
    snap::raw::Decoder::new().decompress(block, output.extend(len)?).map_err(|_| BAD_BLOCK)?;
    Ok(())
}
