//! CRC-32C of a short batch on x86-64. Above 256 bytes `crc-fast` starts its vector units, which
//! pays off only from about a kilobyte on, and most batches of one record lie in between.

#![allow(unsafe_code)]

use std::arch::x86_64::_mm_crc32_u64;

/// `None` if the crate does it better, or this processor has no instruction for it.
#[inline]
pub(super) fn of_short(bytes: &[u8]) -> Option<u32> {
    let first = bytes.first_chunk()?;
    if bytes.len() >= 1024 || !is_x86_feature_detected!("sse4.2") {
        return None;
    }
    // SAFETY: the one feature that the function needs was just detected.
    Some(!unsafe { in_one_loop(first, bytes) })
}

#[target_feature(enable = "sse4.2")]
#[inline]
fn in_one_loop(first: &[u8; 8], bytes: &[u8]) -> u32 {
    const START: u64 = u32::MAX as u64;
    // The odd bytes go first, as one word led by zeros: a loop over them would be mispredicted.
    let odd = (bytes.len() - 1) % 8 + 1;
    let padded = (u64::from_le_bytes(*first) ^ START) << (64 - 8 * odd);
    let state = _mm_crc32_u64(0, padded) ^ (START >> (8 * odd.min(4)));
    let words = bytes[odd..].as_chunks().0.iter();
    words.fold(state, |state, word| _mm_crc32_u64(state, u64::from_le_bytes(*word))) as u32
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_length_agrees_with_the_crate() {
        let bytes = Vec::from_iter((0..1100u32).map(|n| (n * 31 / 7) as u8));
        for part in (0..bytes.len()).map(|len| &bytes[..len]) {
            assert!(super::of_short(part).is_none_or(|own| own == crc_fast::crc32_iscsi(part)));
        }
    }
}
