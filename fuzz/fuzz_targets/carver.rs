//! A disk whose blocks are shuffled and overwritten, through `Undelete`.

#![no_main]

use kfsck::{Inventory, Undelete};
use kfsck_testdata::{Batch, Disk, Log, LogDir, Rng, damage};

/// A seed, pairs of blocks to swap, and bytes to put at some places.
type Input<'a> = (u8, Vec<(u8, u8)>, Vec<(u16, &'a [u8])>);

const BLOCK: usize = 512;

libfuzzer_sys::fuzz_target!(|input: Input<'_>| {
    let (seed, swaps, writes) = input;
    let rng = &mut Rng::new(seed.into());
    let mut log = |number| {
        let push =
            |log: Log, _| log.push(Batch::of_topic("t", Some((number, 2)), 1 + rng.below(9), rng));
        (0..20).fold(Log::default(), push).bytes()
    };
    let files = [log(0), log(1), b"0\n1\nt 0 100\n".to_vec()];
    let mut image = Disk::of(&files, BLOCK, 1..9, rng).bytes;
    let (blocks, _) = image.as_chunks_mut::<BLOCK>();
    for (one, other) in swaps {
        blocks.swap(usize::from(one) % blocks.len(), usize::from(other) % blocks.len());
    }
    for (position, bytes) in &writes {
        image.iter_mut().skip((*position).into()).zip(*bytes).for_each(|(old, new)| *old = *new);
    }
    let dir = LogDir::empty("here");
    dir.write("img", image);

    let image = kfsck_fuzz::options().open_image(dir.path("img")).unwrap();
    let undelete =
        Undelete::new().image(image).output(dir.path("out")).resources(kfsck_fuzz::one_thread());
    let plan = undelete.plan(&Inventory::default()).unwrap();
    let written = plan.write();
    // With writes, the fuzzer can make batches of its own.
    if plan.partitions.is_empty() || !writes.is_empty() {
        return;
    }
    written.unwrap();
    for partition in Inventory::open([dir.path("out")]).unwrap().partitions() {
        let bytes = Vec::from_iter(
            partition.segments().unwrap().iter().flat_map(|it| it.log().read().unwrap()),
        );
        for batch in damage::frames(&bytes) {
            let sealed = &bytes[batch][17..];
            assert!(files.iter().any(|file| file.windows(sealed.len()).any(|it| it == sealed)));
        }
    }
});
