//! Inputs that are huge or hostile. Each runs once, with few open files and little memory allowed.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use kfsck_testdata::{Batch, Codec, Log, Producer, Record, damage, hostile, snapshot_bytes};

use crate::contests::{Bench, CommandLine, command};
use crate::data::{self, Shape};
use crate::{disk, measure};

const CONFINED: &str = "prlimit --nofile=256 --as=536870912";
const GIB: u64 = 1 << 30;

/// A name, the exit status that is right, and the command.
type Case = (&'static str, i32, fn(&Bench) -> io::Result<CommandLine>);

const CASES: &[Case] = &[
    ("1 GiB in one partition", 0, |bench| check(bench, gibibytes(bench, 1)?)),
    ("10 GiB in ten segments", 0, |bench| check(bench, gibibytes(bench, 10)?)),
    ("`dump --format json` of 10 GiB", 0, |bench| {
        Ok(bench.kfsck("dump --format json", [gibibytes(bench, 10)?]))
    }),
    ("A segment of 2 GiB less one byte", 0, |bench| check(bench, largest_segment(bench)?)),
    ("10,000 partitions, 300,000 files", 0, |bench| {
        check(bench, bench.data.small_partitions(10_000, 7)?)
    }),
    ("`triage` of 10,000 partitions on three nodes, 500 of them damaged", 1, |bench| {
        Ok(bench.kfsck("triage --at 0", [bench.data.many_faults(10_000, 20)?]))
    }),
    ("`undelete --dry-run` of an image of 1 GiB", 0, |bench| {
        Ok(bench.kfsck("undelete --dry-run", [disk::plain_image(bench, GIB)?]))
    }),
    ("`undelete --dry-run` of an image of 10 GiB", 0, |bench| {
        Ok(bench.kfsck("undelete --dry-run", [disk::plain_image(bench, 10 * GIB)?]))
    }),
    ("`undelete --dry-run` of 1 GiB of headers that each claim 1 KiB", 1, |bench| {
        let image = near_valid(bench, 1 << 10)?.join("disk.img");
        fs::hard_link(data::segment_file(&image.with_file_name("orders-0"), 0, "log"), &image).ok();
        Ok(bench.kfsck("undelete --dry-run", [image]))
    }),
    ("A million transactional producers", 0, |bench| check(bench, many_producers(bench)?)),
    ("`compare` of ten million keys, one side compacted", 0, |bench| {
        Ok(bench.kfsck("compare", [many_keys(bench)?]))
    }),
    ("100 compression bombs of 1 GiB in each codec that can hold one", 3, |bench| {
        let bombs = || [Codec::Gzip, Codec::Lz4, Codec::Zstd].map(|it| hostile::bomb(it, 1 << 30));
        check(bench, one_segment(bench, "bombs", |out| repeat(out, &bombs(), 100))?)
    }),
    ("`describe groups` on 1 GiB of commits: 100,000 groups, a million offsets", 0, |bench| {
        Ok(bench.kfsck("describe groups", [bench.data.groups(100_000, 10, 16)?]))
    }),
    ("`describe groups --group` on the same", 0, |bench| {
        Ok(bench.kfsck("describe groups --group group-7", [bench.data.groups(100_000, 10, 16)?]))
    }),
    ("`search --threads 16` in 50 batches that expand to 40 MB", 0, |bench| {
        let batch = Batch::of_values([vec![b'x'; 40_000_000]]).stored_as(2, Codec::Zstd).encode();
        let log_dir = one_segment(bench, "expanding", |out| repeat(out, &[batch], 50))?;
        Ok(bench.kfsck("search --threads 16 -c x", [log_dir]))
    }),
    ("1 GiB of records of 10 MB", 0, |bench| {
        let batch = Batch::of_values([vec![b'x'; 10_000_000]]).encode();
        check(bench, one_segment(bench, "large records", |out| repeat(out, &[batch], 107))?)
    }),
    ("`dump --isolation read-committed --tail 10` of 10 GiB", 0, |bench| {
        Ok(bench.kfsck("dump --isolation read-committed --tail 10", [gibibytes(bench, 10)?]))
    }),
    ("`compare` with a fault in each of 2,500 segments", 1, |bench| {
        Ok(bench.kfsck("compare", [many_segments(bench, 2_500)?]))
    }),
    ("`compare` with a fault in each of 10,000 segments", 1, |bench| {
        Ok(bench.kfsck("compare", [many_segments(bench, 10_000)?]))
    }),
    ("`salvage --from --dry-run` of those 2,500 segments", 0, |bench| salvage(bench, 2_500)),
    ("`salvage --from --dry-run` of those 10,000 segments", 0, |bench| salvage(bench, 10_000)),
    ("`salvage --from --dry-run` of one segment with 4,500 faults", 0, |bench| salvage(bench, 1)),
    ("`compare` of 25 copies of 1,000 batches", 0, |bench| copies(bench, 25)),
    ("`compare` of 100 copies of 1,000 batches", 0, |bench| copies(bench, 100)),
    ("1 GiB of one-record batches, every other one damaged", 1, |bench| {
        check(bench, one_segment(bench, "every other batch", damage_every_other_batch)?)
    }),
];

pub fn run(bench: &Bench, is_wanted: impl Fn(&str) -> bool) -> io::Result<()> {
    println!("| Input | Exit | Seconds | Peak MiB |");
    println!("|---|--:|--:|--:|");
    for (name, status, arguments) in CASES.iter().copied().filter(|(name, ..)| is_wanted(name)) {
        let confined = [command(CONFINED, None::<OsString>), arguments(bench)?].concat();
        // The first run fills the page cache.
        measure::run(&confined, status)?;
        let sample = measure::run(&confined, status)?;
        let (seconds, peak) = (sample.wall.as_secs_f64(), sample.peak_mebibytes());
        println!("| {name} | {status} | {seconds:.2} | {peak:.1} |");
    }
    Ok(())
}

fn check(bench: &Bench, path: PathBuf) -> io::Result<CommandLine> {
    Ok(bench.kfsck("check", [path]))
}

fn gibibytes(bench: &Bench, count: usize) -> io::Result<PathBuf> {
    bench.data.folder(&format!("{count} GiB"), |folder| {
        let partition = folder.join("orders-0");
        let segment = |base, _| data::generate(&partition, Shape::Batched(Codec::None), base, GIB);
        let end = (0..count).try_fold(0, segment)?;
        fs::write(data::segment_file(&partition, end, "snapshot"), snapshot_bytes(&[]))
    })
}

fn one_segment(
    bench: &Bench,
    name: &str,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<PathBuf> {
    bench.data.folder(name, |folder| write_segment(&folder.join("orders-0"), write))
}

fn write_segment(
    partition: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    fs::create_dir_all(partition)?;
    let mut log = BufWriter::new(File::create(data::segment_file(partition, 0, "log"))?);
    write(&mut log)?;
    log.flush()?;
    fs::write(data::segment_file(partition, 0, "index"), [])
}

fn largest_segment(bench: &Bench) -> io::Result<PathBuf> {
    const VALUE_BYTES: usize = 512 << 10;
    one_segment(bench, "largest segment", |out| {
        let batch = |offset, len| Batch::of_values([vec![b'x'; len]]).at(offset).encode();
        let overhead = batch(0, VALUE_BYTES).len() - VALUE_BYTES;
        let mut left = i32::MAX as usize;
        for offset in 0.. {
            let is_last = left < 2 * VALUE_BYTES;
            let bytes = batch(offset, if is_last { left - overhead } else { VALUE_BYTES });
            out.write_all(&bytes)?;
            left -= bytes.len();
            if is_last {
                break;
            }
        }
        assert_eq!(left, 0);
        Ok(())
    })
}

fn many_producers(bench: &Bench) -> io::Result<PathBuf> {
    const COUNT: i64 = 1_000_000;
    bench.data.folder("producers", |folder| {
        let partition = folder.join("orders-0");
        write_segment(&partition, |out| {
            (0..COUNT).try_for_each(|id| {
                out.write_all(&Batch::sample(1).in_transaction(id).at(2 * id).encode())?;
                out.write_all(&Batch::marker(id, true).at(2 * id + 1).encode())
            })
        })?;
        let state = |id| Producer { id, last_offset: 2 * id, ..Producer::default() };
        let snapshot = snapshot_bytes(&Vec::from_iter((0..COUNT).map(state)));
        fs::write(data::segment_file(&partition, 2 * COUNT, "snapshot"), snapshot)
    })
}

/// Every key is written twice. One replica has lost the first of each to its cleaner.
fn many_keys(bench: &Bench) -> io::Result<PathBuf> {
    const KEYS: i64 = 10_000_000;
    const PER_BATCH: i64 = 500;
    let batch = |first: i64| {
        let record = |offset: i64| Record {
            key: Some((offset / 2).to_string().into_bytes()),
            value: Some(offset.to_string().into_bytes()),
            ..Record::default()
        };
        Batch::new((first..first + PER_BATCH).map(record)).at(first)
    };
    let cleaned = |mut batch: Batch| {
        batch.records.retain(|record| record.offset_delta % 2 == 1);
        batch
    };
    bench.data.folder("keys", |folder| {
        let batches = || (0..2 * KEYS).step_by(PER_BATCH as usize).map(batch);
        write_segment(&folder.join("whole/table-0"), |out| {
            batches().try_for_each(|batch| out.write_all(&batch.encode()))
        })?;
        write_segment(&folder.join("cleaned/table-0"), |out| {
            batches().try_for_each(|batch| out.write_all(&cleaned(batch).encode()))
        })
    })
}

/// Writes batches of one record each, `count` times over and at rising offsets.
fn repeat(out: &mut dyn Write, batches: &[Vec<u8>], count: usize) -> io::Result<()> {
    for (offset, batch) in (0i64..).zip(batches.iter().cycle().take(count * batches.len())) {
        out.write_all(&offset.to_be_bytes())?;
        out.write_all(&batch[8..])?;
    }
    Ok(())
}

/// A sound copy and a damaged one. Every other batch is damaged, and a lone segment has 9,000.
fn many_segments(bench: &Bench, count: usize) -> io::Result<PathBuf> {
    bench.data.folder(&format!("{count} segments"), |folder| {
        let batches = if count == 1 { 9_001 } else { 3 };
        let log = (1..count).fold(Log::default().fill(batches), |log, _| log.roll().fill(batches));
        log.write(&folder.join("sound/orders-0"));
        log.write(&folder.join("damaged/orders-0"));
        for file in fs::read_dir(folder.join("damaged/orders-0"))? {
            let path = file?.path();
            if path.extension() == Some("log".as_ref()) {
                let mut bytes = fs::read(&path)?;
                for frame in damage::frames(&bytes).into_iter().skip(1).step_by(2) {
                    bytes[frame.end - 9..frame.end].fill(b'#');
                }
                fs::write(path, bytes)?;
            }
        }
        Ok(())
    })
}

fn salvage(bench: &Bench, segments: usize) -> io::Result<CommandLine> {
    let folder = many_segments(bench, segments)?;
    let [damaged, sound, output] =
        ["damaged/orders-0", "sound/orders-0", "new"].map(|it| folder.join(it));
    Ok(bench
        .kfsck("salvage --dry-run", [damaged, "--from".into(), sound, "--output".into(), output]))
}

fn copies(bench: &Bench, count: usize) -> io::Result<CommandLine> {
    let folder = bench.data.folder(&format!("{count} copies"), |folder| {
        let log = Log::default().fill(1_000);
        (0..count).for_each(|number| log.write(&folder.join(format!("{number}/orders-0"))));
        Ok(())
    });
    Ok(bench.kfsck("compare", [folder?]))
}

fn damage_every_other_batch(out: &mut dyn Write) -> io::Result<()> {
    let sound = Batch::of_values([[b'x'; 200]]).encode();
    let mut damaged = sound.clone();
    damaged[100] = b'#';
    let pairs = GIB as usize / (2 * sound.len());
    repeat(out, &[sound, damaged], pairs)
}

pub fn near_valid(bench: &Bench, claimed_bytes: usize) -> io::Result<PathBuf> {
    one_segment(bench, &format!("headers {claimed_bytes}"), |out| {
        out.write_all(&hostile::near_valid_headers(GIB as usize, claimed_bytes))
    })
}
