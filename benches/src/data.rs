//! Generates segments that look like production data, with their indexes.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use kfsck_testdata::{Batch, Codec, Log, Record, Rng, index_bytes, time_index_bytes};

const BATCH_BYTES: usize = 16 << 10;
const INDEX_INTERVAL: usize = 4096;
const FIRST_TIMESTAMP: i64 = 1_790_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Batches of 16 KiB before compression.
    Batched(Codec),
    /// One record in each batch.
    Single,
    /// A megabyte of batches, and a hole for the rest.
    Preallocated,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Shape::Batched(Codec::None) => f.write_str("plain"),
            Shape::Batched(codec) => f.write_str(&format!("{codec:?}").to_lowercase()),
            Shape::Single => f.write_str("one-record batches"),
            Shape::Preallocated => f.write_str("sparse preallocated"),
        }
    }
}

pub struct Data {
    folder: PathBuf,
    pub bytes: u64,
}

pub struct Segment {
    pub partition: PathBuf,
    pub log: PathBuf,
}

impl Data {
    pub fn new(folder: PathBuf, bytes: u64) -> Self {
        Data { folder, bytes }
    }

    /// A partition of one segment, generated unless an earlier run left it.
    pub fn segment(&self, shape: Shape) -> io::Result<Segment> {
        self.segment_in(&shape.to_string(), shape)
    }

    /// The same bytes in other files, so that the page cache holds them twice.
    pub fn replica(&self, shape: Shape) -> io::Result<Segment> {
        self.segment_in(&format!("{shape} replica"), shape)
    }

    /// A partition like that of [`segment`](Self::segment), with a page of zeros in its middle.
    pub fn with_a_hole(&self, shape: Shape) -> io::Result<PathBuf> {
        let folder = self.folder(&format!("{shape} with a hole"), |folder| {
            let partition = folder.join("orders-0");
            generate(&partition, shape, 0, self.bytes)?;
            let mut log = File::options().write(true).open(segment_file(&partition, 0, "log"))?;
            log.seek(SeekFrom::Start(log.metadata()?.len() / 2))?;
            log.write_all(&[0; 4096])
        });
        Ok(folder?.join("orders-0"))
    }

    fn segment_in(&self, name: &str, shape: Shape) -> io::Result<Segment> {
        let fill = |folder: &Path| generate(&folder.join("orders-0"), shape, 0, self.bytes);
        let partition = self.folder(name, |folder| fill(folder).map(drop))?.join("orders-0");
        Ok(Segment { log: segment_file(&partition, 0, "log"), partition })
    }

    /// A cleanly stopped log dir whose partitions have `segments` segments of about 4 KiB each.
    pub fn small_partitions(&self, count: usize, segments: usize) -> io::Result<PathBuf> {
        self.folder(&format!("{count} partitions of {segments}"), |folder| {
            write_small_partitions(folder, 1, count, segments)
        })
    }

    /// A folder with the log dirs of three stopped brokers, each with one segment of one partition.
    pub fn three_brokers(&self, shape: Shape) -> io::Result<PathBuf> {
        self.folder(&format!("three brokers, {shape}"), |folder| {
            (1..=3).try_for_each(|id| {
                let log_dir = folder.join(format!("broker-{id}"));
                let partition = log_dir.join("orders-0");
                let end = generate(&partition, shape, 0, self.bytes)?;
                fs::write(
                    segment_file(&partition, end, "snapshot"),
                    kfsck_testdata::snapshot_bytes(&[]),
                )?;
                stop(&log_dir, id, &format!("0\n1\norders 0 {end}\n"))
            })
        })
    }

    /// Three brokers with the same small partitions. In every `faulty`-th, one of them has a flipped bit.
    pub fn many_faults(&self, count: usize, faulty: usize) -> io::Result<PathBuf> {
        self.folder(&format!("three brokers of {count}, with faults"), |folder| {
            for id in 1..=3 {
                let log_dir = folder.join(format!("broker-{id}"));
                write_small_partitions(&log_dir, id, count, 1)?;
                for number in (id * faulty..count).step_by(3 * faulty) {
                    let log = segment_file(&log_dir.join(format!("orders-{number}")), 0, "log");
                    let mut bytes = fs::read(&log)?;
                    bytes[200] ^= 1;
                    fs::write(log, bytes)?;
                }
            }
            Ok(())
        })
    }

    /// A partition of 100 MiB, and groups that stand all over it. Each has committed `commits` times,
    /// for that topic and for `topics - 1` others.
    pub fn groups(&self, count: i64, topics: usize, commits: i64) -> io::Result<PathBuf> {
        const COORDINATORS: usize = 50;
        self.folder(&format!("{count} groups of {topics} by {commits} commits"), |folder| {
            let end =
                generate(&folder.join("orders-0"), Shape::Batched(Codec::None), 0, 100 << 20)?;
            let mut groups = vec![Vec::new(); COORDINATORS];
            for number in 0..count {
                let id = format!("group-{number}");
                let hash =
                    id.bytes().fold(0i32, |hash, it| hash.wrapping_mul(31).wrapping_add(it.into()));
                let names = (0..topics)
                    .map(|it| if it == 0 { "orders".into() } else { format!("topic-{it}") });
                let commit =
                    names.map(|topic: String| Record::commit(&id, &topic, end * number / count, 0));
                groups[hash.unsigned_abs() as usize % COORDINATORS]
                    .push(Batch::new(commit).encode());
            }
            for (number, batches) in groups.iter().enumerate() {
                let partition = folder.join(format!("__consumer_offsets-{number}"));
                fs::create_dir_all(&partition)?;
                let mut log = io::BufWriter::new(File::create(segment_file(&partition, 0, "log"))?);
                for (offset, batch) in
                    (0i64..).step_by(topics).zip((0..commits).flat_map(|_| batches))
                {
                    log.write_all(&[&offset.to_be_bytes(), &batch[8..]].concat())?;
                }
                log.flush()?;
            }
            Ok(())
        })
    }

    /// The folder of this name. `fill` writes it, unless an earlier run has.
    pub fn folder(
        &self,
        name: &str,
        fill: impl FnOnce(&Path) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        let folder = self.folder.join(name.replace(' ', "_"));
        if !folder.exists() {
            eprintln!("generating {}", folder.display());
            // A run that is interrupted must not leave something that looks finished.
            let unfinished = folder.with_extension(std::process::id().to_string());
            fill(&unfinished)?;
            fs::rename(&unfinished, &folder).or_else(|_| fs::remove_dir_all(&unfinished))?;
        }
        Ok(folder)
    }
}

fn write_small_partitions(
    log_dir: &Path,
    id: usize,
    count: usize,
    segments: usize,
) -> io::Result<()> {
    let log = (1..segments).fold(Log::default().fill(4), |log, _| log.roll().fill(4));
    let mut checkpoint = format!("0\n{count}\n");
    for number in 0..count {
        log.write(&log_dir.join(format!("orders-{number}")));
        checkpoint += &format!("orders {number} {}\n", log.end_offset());
    }
    stop(log_dir, id, &checkpoint)
}

/// Writes the root's files as a clean stop leaves them.
fn stop(log_dir: &Path, id: usize, checkpoint: &str) -> io::Result<()> {
    fs::write(log_dir.join("recovery-point-offset-checkpoint"), checkpoint)?;
    fs::write(log_dir.join("replication-offset-checkpoint"), checkpoint)?;
    fs::write(log_dir.join("meta.properties"), format!("version=0\nbroker.id={id}\n"))?;
    fs::write(log_dir.join(".kafka_cleanshutdown"), "")
}

pub fn segment_file(partition: &Path, base: i64, extension: &str) -> PathBuf {
    partition.join(format!("{base:020}.{extension}"))
}

/// Writes the segment at `base`, and returns the offset after it.
///
/// It appends batch by batch, as a broker does, since that decides how the page cache holds it.
pub fn generate(partition: &Path, shape: Shape, base: i64, bytes: u64) -> io::Result<i64> {
    fs::create_dir_all(partition)?;
    let path = |extension| segment_file(partition, base, extension);
    let mut log = io::BufWriter::with_capacity(BATCH_BYTES, File::create(path("log"))?);
    let (mut offsets, mut times) = (Vec::new(), Vec::new());
    let mut rng = Rng::new(1);
    let (mut offset, mut position, mut plain_bytes) = (base, 0, 0);
    while plain_bytes < if shape == Shape::Preallocated { 1 << 20 } else { bytes } {
        let batch = next_batch(&mut rng, shape, offset);
        let records = batch.encode_records();
        let encoded = batch.encode_v2_around(&batch.codec.compress(&records));
        if position - offsets.last().map_or(0, |&(_, indexed)| indexed) > INDEX_INTERVAL {
            offsets.push((batch.last_offset(), position));
            times.push((batch.largest_timestamp(), batch.last_offset()));
        }
        log.write_all(&encoded)?;
        offset = batch.last_offset() + 1;
        position += encoded.len();
        plain_bytes += 61 + records.len() as u64;
    }
    let log = log.into_inner()?;
    if shape == Shape::Preallocated {
        log.set_len(bytes.max(position as u64))?;
    }
    log.sync_all()?;
    // A closed segment's last entry is its largest time.
    let largest = (FIRST_TIMESTAMP + offset - 1, offset - 1);
    times.extend(Some(largest).filter(|largest| times.last() != Some(largest)));
    fs::write(path("index"), index_bytes(base, &offsets))?;
    fs::write(path("timeindex"), time_index_bytes(base, &times))?;
    fs::write(partition.join("leader-epoch-checkpoint"), "0\n1\n0 0\n")?;
    Ok(offset)
}

fn next_batch(rng: &mut Rng, shape: Shape, offset: i64) -> Batch {
    const ABOUT_RECORD_BYTES: usize = 224;
    let (count, codec) = match shape {
        Shape::Batched(codec) => (BATCH_BYTES / ABOUT_RECORD_BYTES, codec),
        Shape::Single => (1, Codec::None),
        Shape::Preallocated => (BATCH_BYTES / ABOUT_RECORD_BYTES, Codec::None),
    };
    let records = (0..count as i64)
        .map(|number| Record { timestamp_delta: number, ..order(rng, offset + number) });
    Batch::new(records)
        .at(offset)
        .timed(FIRST_TIMESTAMP + offset)
        .by(7, offset as i32)
        .stored_as(2, codec)
}

/// A 16-byte key and about 200 bytes of JSON.
fn order(rng: &mut Rng, number: i64) -> Record {
    let customer = format!("cust-{:011}", rng.below(5_000_000));
    let value = format!(
        r#"{{"order_id":{number},"customer":"{customer}","status":"{}","sku":"SKU-{:06}","quantity":{},"price":{}.{:02},"currency":"{}","channel":"{}","trace":"{:016x}","gift":{}}}"#,
        rng.pick(&["created", "paid", "packed", "shipped", "delivered", "returned"]),
        rng.below(200_000),
        1 + rng.below(9),
        rng.below(900),
        rng.below(100),
        rng.pick(&["EUR", "USD", "GBP", "JPY"]),
        rng.pick(&["web-checkout", "mobile-app", "partner-api", "point-of-sale"]),
        rng.bits(),
        rng.below(10) == 0,
    );
    Record {
        key: Some(customer.into_bytes()),
        value: Some(value.into_bytes()),
        ..Record::default()
    }
}
