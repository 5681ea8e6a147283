//! A disk on which files grew side by side, with no file system around them.

use std::ops::Range;

use crate::batch::{Batch, Record};
use crate::rng::Rng;

/// The blocks of some files, interleaved.
#[derive(Clone, Debug)]
pub struct Disk {
    /// The image.
    pub bytes: Vec<u8>,
    /// For each file, where its blocks are in the image.
    pub blocks: Vec<Vec<Range<usize>>>,
}

impl Disk {
    /// Each turn gives one of the files some blocks, as many as `extent` allows.
    pub fn of(files: &[Vec<u8>], block: usize, extent: Range<usize>, rng: &mut Rng) -> Self {
        let mut disk = Disk { bytes: rng.bytes(block), blocks: vec![Vec::new(); files.len()] };
        let mut growing = Vec::from_iter(files.iter().map(|file| file.chunks(block)).enumerate());
        while !growing.is_empty() {
            let turn = rng.below(growing.len());
            let (file, rest) = &mut growing[turn];
            for bytes in rest.take(extent.start + rng.below(extent.len())) {
                let start = disk.bytes.len();
                disk.bytes.extend(bytes);
                disk.bytes.resize(start + block, 0);
                disk.blocks[*file].push(start..start + block);
            }
            growing.retain(|(_, rest)| rest.len() > 0);
        }
        disk
    }
}

impl Batch {
    /// `count` JSON records whose first field is named after `topic`. With `partition`, as a number and
    /// a count, they have keys that Kafka's producer would send there.
    pub fn of_topic(
        topic: &str,
        partition: Option<(u32, u32)>,
        count: usize,
        rng: &mut Rng,
    ) -> Self {
        let record = |_| {
            let value =
                format!(r#"{{"{topic}":"{:0width$x}"}}"#, rng.bits(), width = 16 + rng.below(200));
            let key = partition.map(|(number, count)| {
                let mut keys =
                    std::iter::repeat_with(|| format!("key-{}", rng.bits()).into_bytes());
                keys.find(|key| {
                    (murmur2::murmur2(key, 0x9747_b28c) & 0x7fff_ffff) % count == number
                })
                .unwrap()
            });
            Record { key, value: Some(value.into_bytes()), ..Record::default() }
        };
        Batch::new((0..count).map(record))
    }
}
