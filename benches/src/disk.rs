//! The image that `undelete` is measured on.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::PathBuf;

use kfsck_testdata::{Codec, Rng};

use crate::contests::{Bench, Commands, Contest, Goal, command};
use crate::data::{self, Shape};

const BLOCK: u64 = 4096;
const SEGMENT_BYTES: u64 = 128 << 20;

pub fn against_cat(shape: Shape, goal: Goal) -> Contest {
    Contest::new(
        format!("`undelete --dry-run`, an image four times the size, {shape}"),
        "`cat`",
        goal,
        move |bench| {
            let image = [image(bench, shape, 4 * bench.data.bytes)?];
            Ok(Commands {
                ours: bench.kfsck("undelete --dry-run", &image),
                peer: command("cat", &image),
                before: None,
            })
        },
    )
}

pub fn plain_image(bench: &Bench, bytes: u64) -> io::Result<PathBuf> {
    image(bench, Shape::Batched(Codec::None), bytes)
}

/// The segments of one log, in extents of up to 4 MiB. After each come as many random bytes.
fn image(bench: &Bench, shape: Shape, bytes: u64) -> io::Result<PathBuf> {
    let folder = bench.data.folder(&format!("image of {bytes}, {shape}"), |folder| {
        let (partition, mut rng, mut base) = (folder.join("orders-0"), Rng::new(1), 0);
        fs::create_dir_all(folder)?;
        let mut image = BufWriter::new(File::create(folder.join("disk.img"))?);
        for _ in 0..(bytes / 2).div_ceil(SEGMENT_BYTES) {
            let end = data::generate(&partition, shape, base, SEGMENT_BYTES.min(bytes / 2))?;
            let mut log = File::open(data::segment_file(&partition, base, "log"))?;
            while let len @ 1.. =
                io::copy(&mut (&mut log).take(BLOCK * (1 + rng.below(1024) as u64)), &mut image)?
            {
                image.write_all(&vec![0; (len.next_multiple_of(BLOCK) - len) as usize])?;
                (0..len.next_multiple_of(BLOCK) / 8)
                    .try_for_each(|_| image.write_all(&rng.bits().to_le_bytes()))?;
            }
            fs::remove_dir_all(&partition)?;
            base = end;
        }
        image.flush()
    });
    Ok(folder?.join("disk.img"))
}
