//! CRC-32C on x86-64, for the two cases where the `crc32c` crate leaves half the speed unused.
//!
//! A short batch is best served by one plain loop. A long one can keep two units of the processor
//! busy at once: the one for the CRC instruction, and the one for carry-less multiplication.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

type Word = [u8; 8];

/// From this size on, the crate's three streams beat one loop.
const LONG_BYTES: usize = 1024;
/// In one round, a vector takes eight words and each of three streams takes three.
const VECTOR_WORDS: usize = 8;
const STREAM_WORDS: usize = 3;
const ROUND_WORDS: usize = VECTOR_WORDS + 3 * STREAM_WORDS;
const MAX_ROUNDS: usize = 128;

/// Multiplying by entry N moves a checksum past N words of zeros. It is x^(64N - 33), bit-reversed.
static PAST_WORDS: [u32; 3 * STREAM_WORDS * MAX_ROUNDS + 1] = {
    let mut table = [1; 3 * STREAM_WORDS * MAX_ROUNDS + 1];
    let mut bit = 64;
    let mut power = 1;
    while bit < 64 * (table.len() - 1) {
        power = (power >> 1) ^ (super::checksum::CASTAGNOLI * (power & 1));
        bit += 1;
        if bit % 64 == 0 {
            table[bit / 64] = power;
        }
    }
    table
};

/// Continues the checksum `so_far`, unless this processor does it better with the crate.
#[inline]
pub(super) fn append(so_far: u32, bytes: &[u8]) -> Option<u32> {
    if !is_x86_feature_detected!("sse4.2") {
        None
    } else if bytes.len() < LONG_BYTES {
        // SAFETY: the one feature that the function needs was just detected.
        Some(!unsafe { in_one_loop(!so_far, bytes) })
    } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("vpclmulqdq") {
        // SAFETY: as above. These two imply the older features that it uses.
        Some(!unsafe { in_rounds(!so_far, bytes) })
    } else {
        None
    }
}

#[target_feature(enable = "sse4.2")]
#[inline]
fn in_one_loop(state: u32, bytes: &[u8]) -> u32 {
    let Some(first) = bytes.first_chunk() else {
        return bytes.iter().fold(state, |state, &byte| _mm_crc32_u8(state, byte));
    };
    // The odd bytes go first, as one word led by zeros: a loop over them would be mispredicted.
    let odd = (bytes.len() - 1) % 8 + 1;
    let padded = (u64::from_le_bytes(*first) ^ u64::from(state)) << (64 - 8 * odd);
    let state = _mm_crc32_u64(0, padded) ^ (u64::from(state) >> (8 * odd.min(4)));
    through(state, bytes[odd..].as_chunks().0) as u32
}

#[target_feature(enable = "sse4.2")]
#[inline]
fn through(state: u64, words: &[Word]) -> u64 {
    words.iter().fold(state, |state, word| _mm_crc32_u64(state, u64::from_le_bytes(*word)))
}

#[target_feature(enable = "avx2,vpclmulqdq")]
fn in_rounds(mut state: u32, mut bytes: &[u8]) -> u32 {
    while let rounds @ 2.. = (bytes.len() / (8 * ROUND_WORDS)).min(MAX_ROUNDS) {
        let (block, rest) = bytes.split_at(8 * ROUND_WORDS * rounds);
        state = in_four_parts(state, block.as_chunks().0, rounds);
        bytes = rest;
    }
    in_one_loop(state, bytes)
}

/// Checksums four parts of `block` side by side, and joins the results. A CRC is linear, so each
/// only has to be moved past the parts that follow it.
#[target_feature(enable = "avx2,vpclmulqdq")]
fn in_four_parts(state: u32, block: &[Word], rounds: usize) -> u32 {
    let (for_vectors, for_streams) = block.split_at(VECTOR_WORDS * rounds);
    let for_vectors: &[[Word; VECTOR_WORDS]] = for_vectors.as_chunks().0;
    let for_streams: &[[Word; STREAM_WORDS]] = for_streams.as_chunks().0;
    let [a, b, c] = [0, 1, 2].map(|stream| &for_streams[stream * rounds..][..rounds]);

    let (low, high) = (PAST_WORDS[VECTOR_WORDS + 1].into(), PAST_WORDS[VECTOR_WORDS].into());
    let past_a_round = _mm256_setr_epi64x(low, high, low, high);
    let fold = |sum, next| {
        let low = _mm256_clmulepi64_epi128::<0x00>(sum, past_a_round);
        let high = _mm256_clmulepi64_epi128::<0x11>(sum, past_a_round);
        _mm256_xor_si256(_mm256_xor_si256(low, next), high)
    };
    let mut sums = vectors(for_vectors[0]);
    sums[0] = _mm256_xor_si256(sums[0], _mm256_setr_epi64x(state.into(), 0, 0, 0));
    let mut streams = [through(0, &a[0]), through(0, &b[0]), through(0, &c[0])];
    for (((next, a), b), c) in for_vectors.iter().zip(a).zip(b).zip(c).skip(1) {
        let next = vectors(*next);
        sums = [fold(sums[0], next[0]), fold(sums[1], next[1])];
        streams = [through(streams[0], a), through(streams[1], b), through(streams[2], c)];
    }

    // SAFETY: both types are 64 plain bytes.
    let folded = unsafe { std::mem::transmute::<[__m256i; 2], [Word; VECTOR_WORDS]>(sums) };
    let moved = |state: u64, parts: usize| {
        let factor = _mm_cvtsi64_si128(PAST_WORDS[parts * STREAM_WORDS * rounds].into());
        _mm_cvtsi128_si64(_mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(state as i64), factor))
    };
    let earlier = moved(through(0, &folded), 3) ^ moved(streams[0], 2) ^ moved(streams[1], 1);
    (_mm_crc32_u64(0, earlier as u64) ^ streams[2]) as u32
}

#[inline]
fn vectors(words: [Word; VECTOR_WORDS]) -> [__m256i; 2] {
    // SAFETY: both types are 64 plain bytes.
    unsafe { std::mem::transmute(words) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_length_and_alignment_agrees_with_the_crate() {
        let bytes = kfsck_testdata::Rng::new(1).bytes(60_000);
        for len in (0..2500).chain((2500..59_000).step_by(131)) {
            let (so_far, part) = (len as u32 * 40_503, &bytes[len % 33..][..len]);
            let own = super::append(so_far, part);
            assert!(own.is_none_or(|own| own == crc32c::crc32c_append(so_far, part)), "{len}");
        }
    }
}
