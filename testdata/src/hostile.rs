//! Bytes that no broker wrote, made to cost a reader time or memory.

use crate::batch::Batch;
use crate::codec::Codec;
use crate::damage::{overwrite, reseal};

const HEADER_BYTES: usize = 61;
const LENGTH_AT: usize = 8;
const LAST_OFFSET_DELTA_AT: usize = 23;
const RECORD_COUNT_AT: usize = 57;

/// A batch with a valid checksum whose payload expands to `bytes` zeros, in whole mebibytes.
pub fn bomb(codec: Codec, bytes: usize) -> Vec<u8> {
    const PIECE: usize = 1 << 20;
    let payload = match codec {
        // These may be written in pieces, which is far quicker.
        Codec::Gzip | Codec::Zstd => codec.compress(&vec![0; PIECE]).repeat(bytes / PIECE),
        _ => codec.compress(&vec![0; bytes]),
    };
    Batch::sample(1).stored_as(2, codec).encode_v2_around(&payload)
}

/// A bare header with a valid checksum that declares two billion records.
pub fn empty_boast() -> Vec<u8> {
    let mut batch = Batch::sample(1).encode_v2_around(&[]);
    overwrite(&mut batch, LAST_OFFSET_DELTA_AT, &1_999_999_999i32.to_be_bytes());
    overwrite(&mut batch, RECORD_COUNT_AT, &2_000_000_000i32.to_be_bytes());
    reseal(&mut batch, 0);
    batch
}

/// About `bytes` of plausible headers, end to end, with rising offsets and no valid checksum. Each
/// claims to reach about `claimed_bytes` on, to where another starts.
pub fn near_valid_headers(bytes: usize, claimed_bytes: usize) -> Vec<u8> {
    let mut header = Batch::sample(1).encode_v2_around(&[]);
    let headers_spanned = claimed_bytes / HEADER_BYTES;
    let length = (headers_spanned * HEADER_BYTES - 12) as i32;
    overwrite(&mut header, LENGTH_AT, &length.to_be_bytes());
    let mut segment = header.repeat(bytes / HEADER_BYTES);
    for (number, header) in segment.chunks_mut(HEADER_BYTES).enumerate() {
        overwrite(header, 0, &((number / headers_spanned) as i64).to_be_bytes());
    }
    segment
}
