//! The two CRCs that Kafka uses, and the search for the one bit that explains a mismatch.

use crc_fast::{CrcAlgorithm, Digest};

/// The polynomial of CRC-32C, bit-reversed.
pub(super) const CASTAGNOLI: u32 = 0x82f6_3b78;

/// Which CRC guards the bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Crc {
    /// CRC-32C: v2 batches and producer snapshots.
    Castagnoli,
    /// Plain CRC-32: v0 and v1 messages.
    Ieee,
}

/// The one bit whose flip explains a mismatch. Bit 0 is the least significant of its byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flip {
    /// In the big-endian checksum field itself.
    InChecksum { byte: usize, bit: u8 },
    /// In the bytes that the checksum covers.
    InData { byte: usize, bit: u8 },
}

impl Crc {
    #[inline(always)]
    pub(crate) fn of(self, bytes: &[u8]) -> u32 {
        #[cfg(target_arch = "x86_64")]
        if self == Crc::Castagnoli
            && let Some(crc) = super::crc32c_x86::of_short(bytes)
        {
            return crc;
        }
        match self {
            Crc::Castagnoli => crc_fast::crc32_iscsi(bytes),
            Crc::Ieee => crc_fast::crc32_iso_hdlc(bytes),
        }
    }

    /// Continues the checksum `so_far` over more bytes.
    pub(crate) fn append(self, so_far: u32, bytes: &[u8]) -> u32 {
        match self {
            Crc::Castagnoli => crc32c::crc32c_append(so_far, bytes),
            Crc::Ieee => {
                // A checksum is its state, inverted.
                let mut digest =
                    Digest::new_with_init_state(CrcAlgorithm::Crc32IsoHdlc, (!so_far).into());
                digest.update(bytes);
                digest.finalize() as u32
            }
        }
    }

    /// Finds the single flipped bit that turns `stored` into `computed` over `len` bytes.
    ///
    /// A CRC is linear, so the difference depends only on the flipped bit's distance from the end.
    /// Random damage matches some bit by chance about once in 2^29 / `len` times.
    pub(crate) fn locate_flip(self, stored: u32, computed: u32, len: usize) -> Option<Flip> {
        let difference = stored ^ computed;
        if difference.is_power_of_two() {
            let bit = difference.trailing_zeros();
            return Some(Flip::InChecksum { byte: 3 - bit as usize / 8, bit: bit as u8 % 8 });
        }
        // Bit-reversed.
        let polynomial: u32 = match self {
            Crc::Castagnoli => CASTAGNOLI,
            Crc::Ieee => 0xedb8_8320,
        };
        let mut effect = 1;
        for byte in (0..len).rev() {
            for bit in (0..8).rev() {
                effect = (effect >> 1) ^ (polynomial * (effect & 1));
                if effect == difference {
                    return Some(Flip::InData { byte, bit });
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_give_the_standard_check_values() {
        assert_eq!(Crc::Castagnoli.of(b"123456789"), 0xe306_9283);
        assert_eq!(Crc::Ieee.of(b"123456789"), 0xcbf4_3926);
    }

    #[test]
    fn short_pieces_add_up_to_the_whole() {
        let bytes: Vec<u8> = (0..5000u32).map(|n| (n * 31 / 7) as u8).collect();
        for crc in [Crc::Castagnoli, Crc::Ieee] {
            let pieced = bytes.chunks(333).fold(0, |so_far, piece| crc.append(so_far, piece));
            assert_eq!(pieced, crc.of(&bytes));
        }
    }

    #[test]
    fn every_single_flip_is_located() {
        let bytes = *b"the quick brown fox";
        for crc in [Crc::Castagnoli, Crc::Ieee] {
            let stored = crc.of(&bytes);
            for (byte, bit) in (0..bytes.len()).flat_map(|byte| (0..8).map(move |bit| (byte, bit)))
            {
                let mut damaged = bytes;
                damaged[byte] ^= 1 << bit;
                let found = crc.locate_flip(stored, crc.of(&damaged), bytes.len());
                assert_eq!(found, Some(Flip::InData { byte, bit }));
            }
            let found = crc.locate_flip(stored ^ 0x0004_0000, stored, bytes.len());
            assert_eq!(found, Some(Flip::InChecksum { byte: 1, bit: 2 }));
            assert_eq!(crc.locate_flip(stored, crc.of(b"the quick brown dog"), bytes.len()), None);
        }
    }
}
