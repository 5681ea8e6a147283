//! What fills each disk, and what keeps it from emptying.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;

use super::description::Description;
use crate::analysis::check::CheckRun;
use crate::engine::cluster::Context;
use crate::engine::finding::{Concern, Finding, Summary, faults};
use crate::engine::log::{Depth, LogModel, Modelled, Standing, model_log_dirs};
use crate::engine::run::Resources;
use crate::format::{FileKind, FileState, PartitionState};
use crate::io::{Inventory, LogDir};

/// The segments of one topic in one log dir. As in Kafka's own tool, indexes are not counted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DiskUsage {
    /// The cluster, when its log dirs name one.
    pub cluster_id: Option<String>,
    /// The node, when the log dir names one.
    pub node: Option<i32>,
    /// The log dir.
    pub log_dir: PathBuf,
    /// The topic.
    pub topic: String,
    /// How many of its partitions are served from here.
    pub partitions: u64,
    /// The bytes in the live segments of those partitions.
    pub live_bytes: u64,
    /// The bytes in `-stray` directories, which stay until a person removes them.
    pub stray_bytes: u64,
    /// The bytes in `-delete` directories and `.deleted` files, which the broker is about to remove.
    pub deleted_bytes: u64,
    /// The bytes of unfinished moves between disks, of the cleaner's unfinished work, and of copied files.
    pub other_bytes: u64,
    /// Why retention or the cleaner cannot free some of the live bytes: see [`Finding::held_bytes`].
    pub held: Vec<Finding>,
}

pub(super) fn describe(
    resources: &Resources,
    inventory: &Inventory,
    description: &mut Description<DiskUsage>,
) {
    let contexts = Context::all_in(inventory);
    let check = CheckRun::new(inventory, &contexts);
    let (mut rows, mut dirs) = (BTreeMap::<(usize, String), DiskUsage>::new(), 0);
    let (log_dirs, choose) = (inventory.log_dirs().iter(), |dir: &_, it: &_| check.choose(dir, it));
    let flow = model_log_dirs(log_dirs, &choose, Depth::Structure, resources, |modelled| {
        match modelled {
            Modelled::LogDir(_) => dirs += 1,
            Modelled::Unlisted(partition, error) => {
                description.note([faults::unreadable(error).in_partition(partition)])
            }
            Modelled::Partition(root, model) => {
                let topic = model.facts.partition.topic().unwrap_or("-");
                let row = rows.entry((dirs, topic.to_owned())).or_insert_with(|| DiskUsage {
                    cluster_id: root.cluster_id().map(str::to_owned),
                    node: root.node_id(),
                    log_dir: root.dir.path().to_owned(),
                    topic: topic.to_owned(),
                    ..DiskUsage::default()
                });
                add_sizes(row, model);
                description.summary.partitions += 1;
                for finding in check.findings(modelled, &mut Summary::default()) {
                    if finding.problem.held_bytes.is_some() {
                        row.held.push(finding);
                    } else if finding.problem.concern == Concern::Disk {
                        description.note([finding]);
                    }
                }
            }
        }
        ControlFlow::Continue(())
    });
    description.summary.was_stopped |= flow.is_break();
    description.items.extend(rows.into_values());
    description.items.sort_by(|a, b| (&a.cluster_id, a.node).cmp(&(&b.cluster_id, b.node)));
    for bucket in &inventory.buckets {
        description.items.extend(of_a_bucket(bucket, &contexts));
    }
}

/// The usage of each topic in a bucket. Indexes count here, since they are paid for.
/// Orphaned uploads count as stray bytes.
fn of_a_bucket(
    bucket: &LogDir,
    contexts: &[Context<'_>],
) -> impl Iterator<Item = DiskUsage> + use<> {
    let mut rows = BTreeMap::new();
    for partition in bucket.partitions() {
        let (context, topic) =
            (Context::of_remote(contexts, partition), partition.topic().unwrap_or("-"));
        let row = rows.entry(topic.to_owned()).or_insert_with(|| DiskUsage {
            cluster_id: context.cluster.id().map(str::to_owned),
            log_dir: bucket.path().to_owned(),
            topic: topic.to_owned(),
            ..DiskUsage::default()
        });
        row.partitions += 1;
        for (upload, standing) in context.tier(partition).standings() {
            let bytes = upload.stored_bytes();
            match standing {
                Standing::Live(_) | Standing::Unknown => row.live_bytes += bytes,
                Standing::Orphan => row.stray_bytes += bytes,
                Standing::Unfinished => row.other_bytes += bytes,
            }
        }
    }
    rows.into_values()
}

fn add_sizes(row: &mut DiskUsage, model: &LogModel<'_>) {
    let facts = model.facts;
    let logs = || facts.listing.files.iter().filter(|file| file.kind() == FileKind::Log);
    let size_of = |is_it: &dyn Fn(FileState) -> bool| -> u64 {
        logs().filter(|file| is_it(file.state())).map(|file| file.size()).sum()
    };
    let live: u64 = facts.segments.iter().map(|it| it.log().size() - it.padding()).sum();
    let (deleted, leftovers) =
        (size_of(&|it| it == FileState::Deleted), size_of(&|it| it != FileState::Live));
    match facts.partition.state() {
        PartitionState::Live => {
            row.partitions += 1;
            row.live_bytes += live;
            row.deleted_bytes += deleted;
            row.other_bytes += leftovers - deleted;
        }
        PartitionState::Stray => row.stray_bytes += live + leftovers,
        PartitionState::Delete => row.deleted_bytes += live + leftovers,
        _ => row.other_bytes += live + leftovers,
    }
}
