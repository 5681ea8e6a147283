//! `kfsck describe disks`.

use std::cmp::Reverse;

use itertools::{Itertools, chain};
use kfsck::{DiskUsage, Finding};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::text::Described;
use crate::output::reporter::Reporter;
use crate::output::style::Painter;
use crate::output::table::{Table, cells, or_dash};
use crate::output::{json, units};

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "disk_usage")]
struct UsageLine<'a> {
    cluster_id: Option<&'a str>,
    node: Option<i32>,
    path: String,
    topic: &'a str,
    partitions: u64,
    live_bytes: u64,
    stray_bytes: u64,
    deleted_bytes: u64,
    other_bytes: u64,
    held_bytes: u64,
    held: Vec<HeldFields<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct HeldFields<'a> {
    partition: Option<i32>,
    bytes: Option<u64>,
    code: &'a str,
    message: &'a str,
}

fn held_bytes(usage: &DiskUsage) -> u64 {
    usage.held.iter().filter_map(Finding::held_bytes).sum()
}

/// The cells from PARTITIONS to HELD-BACK.
fn sums<'a>(rows: impl Iterator<Item = &'a DiskUsage> + Clone) -> impl Iterator<Item = String> {
    let sum = |of: fn(&DiskUsage) -> u64| rows.clone().map(of).sum::<u64>();
    let sizes = [
        sum(|it| it.live_bytes),
        sum(|it| it.stray_bytes),
        sum(|it| it.deleted_bytes),
        sum(|it| it.other_bytes),
        sum(held_bytes),
    ];
    let size = |bytes| or_dash((bytes > 0).then(|| units::size_cell(bytes)));
    [sum(|it| it.partitions).to_string()].into_iter().chain(sizes.map(size))
}

impl Described for DiskUsage {
    const SUBJECT: &str = "disks";
    const NONE: &str = "no partitions";

    fn json(&self, reporter: &mut Reporter) {
        let held = self.held.iter().map(|it| HeldFields {
            partition: it.partition(),
            bytes: it.held_bytes(),
            code: it.code().name(),
            message: it.message(),
        });
        reporter.line(&UsageLine {
            cluster_id: self.cluster_id.as_deref(),
            node: self.node,
            path: json::path(&self.log_dir),
            topic: &self.topic,
            partitions: self.partitions,
            live_bytes: self.live_bytes,
            stray_bytes: self.stray_bytes,
            deleted_bytes: self.deleted_bytes,
            other_bytes: self.other_bytes,
            held_bytes: held_bytes(self),
            held: held.collect(),
        });
    }

    fn tables(rows: &[Self], painter: Painter) -> String {
        const SUMS: &str = "PARTITIONS LIVE STRAY DELETED OTHER HELD-BACK";
        let mut disks = Table::new(&format!("NODE LOG-DIR {SUMS}"));
        let mut topics = Table::new(&format!("NODE LOG-DIR TOPIC {SUMS}"));
        let mut held = Table::new("NODE TOPIC PARTITION HELD-BACK WHY");
        for own in rows.chunk_by(|a, b| a.log_dir == b.log_dir) {
            let place = [or_dash(own[0].node), own[0].log_dir.display().to_string()];
            disks.add(chain!(place.clone(), sums(own.iter())));
            let size = |it: &&DiskUsage| {
                it.live_bytes + it.stray_bytes + it.deleted_bytes + it.other_bytes
            };
            for it in own.iter().sorted_by_key(|it| Reverse(size(it))) {
                topics.add(chain!(place.clone(), [it.topic.clone()], sums([it].into_iter())));
                for finding in &it.held {
                    let size = or_dash(finding.held_bytes().map(units::size_cell));
                    let why = format!("{}: {}", finding.code(), finding.message());
                    held.add(cells![place[0], it.topic, or_dash(finding.partition()), size, why]);
                }
            }
        }
        [disks, topics, held].iter().map(|table| table.render(painter)).collect()
    }
}
