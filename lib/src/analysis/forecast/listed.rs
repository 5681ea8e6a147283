//! The log dirs that are known only by their manifests.

use std::path::PathBuf;

use super::rejoin::LoadedReplica;
use crate::engine::cluster::Context;
use crate::engine::digest::{AfterStart, ListedDir, ListedPartition, Manifest, inside, log};
use crate::format::{EpochEntry, EpochHistory, PartitionName, PartitionState};

pub(crate) struct StandIn<'m> {
    /// The manifest's path, as if that were a folder.
    pub(crate) path: PathBuf,
    pub(crate) node: i32,
    pub(crate) dir: &'m ListedDir,
}

impl<'m> StandIn<'m> {
    /// The manifests' log dirs that have a node id, except those on disk or already in an earlier manifest.
    pub(crate) fn all_in(manifests: &'m [Manifest], contexts: &[Context<'_>]) -> Vec<Self> {
        let mut known = Vec::from_iter(contexts.iter().flat_map(Context::roots).map(log::identity));
        let mut all = Vec::new();
        for manifest in manifests {
            for dir in &manifest.log_dirs {
                if let Some(node) = dir.identity.node_id
                    && !known.contains(&dir.identity)
                {
                    known.push(dir.identity.clone());
                    all.push(StandIn { path: manifest.path_of(dir), node, dir });
                }
            }
        }
        all
    }

    pub(crate) fn is_in(&self, context: &Context<'_>) -> bool {
        self.dir.identity.cluster_id.as_deref() == context.cluster.id()
    }

    /// Its live partitions that were listed whole.
    pub(crate) fn partitions(&self) -> impl Iterator<Item = (PartitionName, &'m ListedPartition)> {
        self.dir.partitions.iter().filter_map(|listed| {
            let name = PartitionName::parse(&listed.name)?;
            (name.state == PartitionState::Live && !listed.print.is_partial)
                .then_some((name, listed))
        })
    }

    pub(super) fn replica(&self, listed: &ListedPartition) -> LoadedReplica {
        let print = &listed.print;
        let end = match listed.after_start {
            AfterStart::EndsAt(end) => end,
            _ => print.end,
        };
        let mut rows = print.checkpoint.clone();
        if rows.is_empty() {
            rows.extend(
                print.epochs.iter().filter(|it| it.epoch >= 0).map(|it| (it.epoch, it.first)),
            );
        }
        let entry = |&(epoch, start_offset): &_| EpochEntry { epoch, start_offset };
        LoadedReplica {
            path: inside(&self.path, &listed.name),
            broker: Some(self.node),
            epochs: EpochHistory::new(&Vec::from_iter(rows.iter().map(entry))).below(end),
            last_epoch: rows.last().map(|&(epoch, _)| epoch),
            start: print.start.min(end),
            end,
            high_watermark: print.high_watermark,
        }
    }
}
