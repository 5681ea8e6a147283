//! The rows that read through a MinIO on loopback, beside its own client.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use kfsck_testdata::minio::Minio;
use kfsck_testdata::proxy::{Fate, Proxy};
use kfsck_testdata::{Codec, Log, Plugin, snapshot_bytes};

use crate::contests::{Bench, CommandLine, Commands, Contest, Goal, command};
use crate::data::{self, Shape};

const SEGMENTS: u64 = 8;

/// With a delay, the peer still downloads without one.
pub fn against_a_download(plugin: Plugin, delay_ms: u64, goal: Goal) -> Contest {
    let what = if plugin == Plugin::Aiven { "plain" } else { "compressed" };
    let delay = if delay_ms > 0 { format!(", {delay_ms} ms a request") } else { String::new() };
    Contest::new(
        format!("`check` of a {what} bucket in MinIO{delay}"),
        "`mc cat`",
        goal,
        move |bench| {
            let bucket = bucket(bench, what, plugin)?;
            let minio = bench.minio()?;
            minio.upload(&bucket, what);
            let address = match delay_ms {
                0 => minio.address,
                _ => {
                    Proxy::start(minio.address, move |_| {
                        Fate::After(Duration::from_millis(delay_ms))
                    })
                    .address
                }
            };
            let mut objects = Vec::new();
            for topic in fs::read_dir(&bucket)? {
                for object in fs::read_dir(topic?.path().join("0"))? {
                    objects.push(
                        PathBuf::from("m/tier")
                            .join(what)
                            .join(object?.path().strip_prefix(&bucket).expect("it lies there")),
                    );
                }
            }
            let ours =
                [with_keys(minio, address), bench.kfsck("check", [format!("s3://tier/{what}")])]
                    .concat();
            Ok(Commands {
                ours,
                peer: [with_keys(minio, minio.address), command("mc cat", objects)].concat(),
                before: None,
            })
        },
    )
}

/// It lists every object, and reads those of one partition.
pub fn against_a_listing(objects: usize) -> Contest {
    let name = format!("`dump` of one partition among {},000 objects in MinIO", objects / 1000);
    let contest = Contest::new(name, "`mc ls`", Goal::None, move |bench| {
        let prefix = format!("{objects}-objects");
        let minio = bench.minio()?;
        minio.upload(&many_partitions(bench, &prefix, objects)?, &prefix);
        let ours = bench.kfsck("dump --partition 0", [format!("s3://tier/{prefix}")]);
        let peer = command("mc ls --recursive", [format!("m/tier/{prefix}")]);
        let [ours, peer] = [ours, peer].map(|it| [with_keys(minio, minio.address), it].concat());
        Ok(Commands { ours, peer, before: None })
    });
    Contest { max_rounds: 1, ..contest }
}

/// A bucket with `objects` objects. Each partition has the same 100 uploads.
fn many_partitions(bench: &Bench, name: &str, objects: usize) -> io::Result<PathBuf> {
    bench.data.folder(name, |folder| {
        let (partition, mut log) = (folder.join("t-0"), Log::default());
        let mut segments = Vec::new();
        for _ in 0..100 {
            let base = log.end_offset();
            log = log.fill(1).roll();
            segments.push(base..=log.end_offset() - 1);
        }
        log.write(&partition);
        for offsets in segments {
            Plugin::Aiven.upload(&partition, offsets, folder);
        }
        fs::remove_dir_all(partition)?;

        let topic = fs::read_dir(folder)?.next().expect("the uploads have made it")?.path();
        let first = fs::read_dir(topic.join("0"))?.collect::<io::Result<Vec<_>>>()?;
        for (at, object) in (first.len()..objects).zip(first.iter().cycle()) {
            let other = topic.join((at / first.len()).to_string());
            fs::create_dir_all(&other)?;
            fs::hard_link(object.path(), other.join(object.file_name()))?;
        }
        Ok(())
    })
}

fn with_keys(minio: &Minio, address: SocketAddr) -> CommandLine {
    command(
        "env",
        minio.environment(address).map(|(name, value)| OsString::from(format!("{name}={value}"))),
    )
}

fn bucket(bench: &Bench, name: &str, plugin: Plugin) -> io::Result<PathBuf> {
    bench.data.folder(&format!("{name} bucket"), |folder| {
        let (partition, mut base) = (folder.join("t-0"), 0);
        for _ in 0..SEGMENTS {
            let end = data::generate(
                &partition,
                Shape::Batched(Codec::None),
                base,
                bench.data.bytes / SEGMENTS,
            )?;
            fs::write(data::segment_file(&partition, end, "snapshot"), snapshot_bytes(&[]))?;
            plugin.upload(&partition, base..=end - 1, folder);
            base = end;
        }
        fs::remove_dir_all(partition)
    })
}
