//! The rows that read through a MinIO on loopback, beside its own client.

use std::ffi::OsString;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use kfsck_testdata::minio::Minio;
use kfsck_testdata::proxy::{Fate, Proxy};
use kfsck_testdata::{Codec, Plugin, snapshot_bytes};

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
            for topic in std::fs::read_dir(&bucket)? {
                for object in std::fs::read_dir(topic?.path().join("0"))? {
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
            std::fs::write(data::segment_file(&partition, end, "snapshot"), snapshot_bytes(&[]))?;
            plugin.upload(&partition, base..=end - 1, folder);
            base = end;
        }
        std::fs::remove_dir_all(partition)
    })
}
