//! A set of keys in fixed memory, which may claim keys that it was never given.

use twox_hash::XxHash3_64;

const WORDS: usize = 1 << 19;

/// A Bloom filter of 4 MiB, with both bits of a key in one word. It is allocated on first use.
#[derive(Default)]
pub(super) struct KeyFilter(Vec<u64>);

impl KeyFilter {
    pub(super) fn hash(key: &[u8]) -> u64 {
        XxHash3_64::oneshot(key)
    }

    pub(super) fn insert(&mut self, hash: u64) {
        if self.0.is_empty() {
            self.0 = vec![0; WORDS];
        }
        let (word, bits) = place(hash);
        self.0[word] |= bits;
    }

    pub(super) fn may_hold(&self, hash: u64) -> bool {
        let (word, bits) = place(hash);
        self.0.get(word).is_some_and(|word| word & bits == bits)
    }
}

fn place(hash: u64) -> (usize, u64) {
    (hash as usize % WORDS, 1 << (hash >> 58) | 1 << (hash >> 52 & 63))
}
