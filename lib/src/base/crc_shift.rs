//! The CRC-32C of joined pieces, from those of the pieces.
//!
//! A CRC is a remainder of polynomials. So the checksum of `a` followed by `b` is that of `a`,
//! shifted past `b`, xor that of `b`. Numbers here are bit-reversed, as in the checksum.

use super::checksum::CASTAGNOLI;

/// What a number of following bytes does to a piece's checksum. The crates work it out anew for
/// each join, which is too slow for a search.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CrcShift(u32);

impl CrcShift {
    pub(crate) const NONE: CrcShift = CrcShift(1 << 31);
    const ONE_BYTE: CrcShift = CrcShift(1 << 23);

    pub(crate) fn past(bytes: u64) -> Self {
        let (mut shift, mut power) = (CrcShift::NONE, CrcShift::ONE_BYTE);
        for bit in 0..u64::BITS - bytes.leading_zeros() {
            if bytes >> bit & 1 == 1 {
                shift = shift.and(power);
            }
            power = power.and(power);
        }
        shift
    }

    pub(crate) fn and(self, other: CrcShift) -> Self {
        CrcShift(self.of(other.0))
    }

    pub(crate) fn of(self, mut checksum: u32) -> u32 {
        let mut product = 0;
        for bit in (0..32).rev() {
            product ^= checksum * (self.0 >> bit & 1);
            checksum = (checksum >> 1) ^ (CASTAGNOLI * (checksum & 1));
        }
        product
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Crc;

    #[test]
    fn pieces_add_up_to_the_whole() {
        let bytes = kfsck_testdata::Rng::new(1).bytes(9000);
        for cut in [0, 1, 61, 4096, 8999, 9000] {
            let [first, second] = [&bytes[..cut], &bytes[cut..]].map(|it| Crc::Castagnoli.of(it));
            assert_eq!(
                CrcShift::past(9000 - cut as u64).of(first) ^ second,
                Crc::Castagnoli.of(&bytes)
            );
        }
    }
}
