//! A tiered partition on two brokers, with its bucket.

use std::path::Path;

use kfsck_testdata::{Assignment, Batch, Log, LogDir, Plugin, Record, Upload};
use serde_json::{Value, json};

use crate::support::Run;

pub const PLUGINS: [Plugin; 3] = [Plugin::Kafka, Plugin::Aiven, Plugin::AivenZstd(2048)];

pub struct Tiered {
    /// It has `b1`, `b2`, `bucket` and, for reference, the whole log in `whole/t-0`.
    pub dir: LogDir,
    /// Of offsets 0-199, 200-399, 350-499 and 500-599. The brokers have 500-699.
    pub uploads: Vec<Upload>,
}

/// Offsets 0 to 699 in two epochs. A transaction from 190 is aborted at 399.
fn log(rolls: &[i64]) -> Log {
    let mut log = Log::default();
    while log.end_offset() < 700 {
        let offset = log.end_offset();
        log = if rolls.contains(&offset) { log.roll() } else { log };
        log = match offset {
            190 => log.push(Batch::sample(10).in_transaction(7)),
            390 => log.push(Batch::sample(9)).push(Batch::marker(7, false)),
            _ => log.elect(if offset < 250 { 0 } else { 2 }).fill(1),
        };
    }
    log
}

pub fn tiered(plugin: Plugin) -> Tiered {
    let dir = LogDir::cluster(&[(); 2].map(|()| log(&[200, 400, 500, 600])));
    dir.copy_in(&dir.path("b1/t-0"), "whole/t-0");
    log(&[350, 500]).write(&dir.path("other/t-0"));
    let upload =
        |(from, offsets): (&str, _)| plugin.upload(&dir.path(from), offsets, &dir.path("bucket"));
    let segments = [
        ("b1/t-0", 0..=199),
        ("b1/t-0", 200..=399),
        ("other/t-0", 350..=499),
        ("b1/t-0", 500..=599),
    ];
    let uploads = Vec::from(segments.map(upload));
    dir.remove("other");

    let mut records =
        Record::topic(&Assignment { leader_epoch: 2, ..Assignment::in_sync(2) }).to_vec();
    records.push(Record::config("t", "remote.storage.enable", "true"));
    records.extend(Record::other_topic("__remote_log_metadata"));
    for node in ["b1", "b2"] {
        dir.write_metadata(node, &records, &[1, 2]);
        dir.write(&format!("{node}/log-start-offset-checkpoint"), "0\n1\nt 0 0\n");
        for base in [0, 200, 400] {
            dir.remove_segment(&format!("{node}/t-0/{base}"));
        }
    }
    let tiered = Tiered { dir, uploads };
    tiered.record(tiered.uploads.iter());
    tiered
}

impl Tiered {
    /// Makes these the live segments in `b1`'s `__remote_log_metadata`.
    pub fn record<'u>(&self, uploads: impl Iterator<Item = &'u Upload>) {
        let records = uploads.map(|upload| upload.record.clone());
        std::fs::remove_dir_all(self.dir.path("b1/__remote_log_metadata-0")).ok();
        Log::default()
            .push(Batch::new(records))
            .write(&self.dir.path("b1/__remote_log_metadata-0"));
        self.dir.write(
            "b1/__remote_log_metadata-0/partition.metadata",
            "version: 0\ntopic_id: kfsckOtherTopicIdAAAAA",
        );
    }

    pub fn remove(&self, upload: usize) {
        self.uploads[upload].objects().iter().for_each(|path| std::fs::remove_file(path).unwrap());
    }
}

pub fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = std::fs::read(path).unwrap();
    change(&mut bytes);
    std::fs::write(path, bytes).unwrap();
}

/// The records of `t-0` that a dump printed, without the paths of their files.
pub fn records(run: &Run) -> Vec<Value> {
    let own = run.of_type("record").into_iter().filter(|it| it["topic"] == "t");
    own.map(|it| json!([it["offset"], it["key"], it["value"], it["aborted"]])).collect()
}

/// Each error and warning, as `severity code first-last`.
pub fn alarms(run: &Run) -> Vec<String> {
    let short = |it: &Value| {
        format!("{} {} {}-{}", it["severity"], it["code"], it["first_offset"], it["last_offset"])
            .replace('"', "")
    };
    run.alarms().iter().map(short).collect()
}
