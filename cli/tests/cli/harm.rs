//! Seeded logs, and seeded harm to them.

use kfsck_testdata::{Batch, Codec, Log, LogDir, Rng, damage};

/// A log of three segments, and their base offsets.
pub fn random_log(rng: &mut Rng) -> (Log, Vec<i64>) {
    let (mut log, mut bases) = (Log::default(), vec![0]);
    for segment in 0..3 {
        if segment > 0 {
            log = log.roll();
            bases.push(log.last_base());
        }
        for _ in 0..2 + rng.below(12) {
            let batch = Batch::sample(1 + rng.below(12));
            log = match rng.below(6) {
                0 => log.push(batch.stored_as(2, Codec::Gzip)),
                1 => log.push(batch.in_transaction(7)).push(Batch::marker(7, rng.below(2) == 0)),
                _ => log.push(batch),
            };
        }
    }
    (log, bases)
}

/// Does one kind of harm to a segment, and names it.
pub fn harm(dir: &LogDir, stem: &str, rng: &mut Rng) -> &'static str {
    let file = format!("{stem}.log");
    let mut bytes = dir.read(&file);
    let (frames, at) = (damage::frames(&bytes), rng.below(bytes.len()));
    let frame = frames[rng.below(frames.len())].clone();
    let kind = rng.pick(&[
        "flipped bit",
        "base offset",
        "length",
        "leader epoch",
        "zeros",
        "garbage",
        "cut",
        "cut between batches",
        "lost batch",
        "emptied",
        "zeroed",
        "zero tail",
        "removed",
        "removed with its indexes",
        "only a swap",
    ]);
    let end = bytes.len().min(at + 1 + rng.below(3000));
    match kind {
        "flipped bit" => bytes[at] ^= 1 << rng.below(8),
        "base offset" => bytes[frame.start + rng.below(8)] ^= 1 << rng.below(8),
        "length" => bytes[frame.start + 8 + rng.below(4)] ^= 1 << rng.below(8),
        "leader epoch" => bytes[frame.start + 12 + rng.below(4)] ^= 1 << rng.below(8),
        "zeros" => bytes[at..end].fill(0),
        "garbage" => bytes[at..end].copy_from_slice(&rng.bytes(end - at)),
        "cut" => bytes.truncate(at),
        "cut between batches" => bytes.truncate(frame.start),
        "lost batch" => drop(bytes.drain(frame)),
        "emptied" => bytes.clear(),
        "zeroed" => bytes.fill(0),
        "zero tail" => bytes.resize(bytes.len() + 4096, 0),
        _ => {}
    }
    dir.write(&file, bytes);
    match kind {
        "removed" => dir.remove(&file),
        "removed with its indexes" => dir.remove_segment(stem),
        "only a swap" => dir.rename(&file, &format!("{file}.swap")),
        _ => {}
    }
    kind
}
