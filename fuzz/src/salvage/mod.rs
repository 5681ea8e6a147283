//! Damages a partition as some bytes dictate, salvages it, and holds the copy against the original.
//!
//! The library's property tests run this too, so it uses nothing else of this crate.

mod bytes;
mod consumer;
mod history;
mod pages;

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;

use kfsck::{Resources, SalvageKind, SalvagePlan};

pub use self::bytes::damage_bytes;
pub use self::consumer::{consume, files};
pub use self::pages::damage_pages;

/// The input, as a source of choices. After its end every choice is the first.
struct Choices<'a>(&'a [u8]);

impl Choices<'_> {
    fn below(&mut self, limit: usize) -> usize {
        let bytes = self.0.split_off(..self.0.len().min(2)).unwrap_or_default();
        bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)) % limit.max(1)
    }

    fn pick<'t, T>(&mut self, options: &'t [T]) -> &'t T {
        &options[self.below(options.len())]
    }
}

fn resources() -> Resources {
    Resources::default().threads(NonZeroUsize::MIN)
}

fn ranges(plan: &SalvagePlan, kind: SalvageKind) -> Vec<RangeInclusive<i64>> {
    plan.items().filter(|item| item.kind() == kind).filter_map(|item| item.offsets()).collect()
}
