//! The nodes of the cluster under triage. Whatever else is among the paths only serves as a copy.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::analysis::forecast::listed::StandIn;
use crate::base::Error;
use crate::engine::cluster::{Context, Node};
use crate::engine::digest::{Manifest, log};
use crate::engine::log::RootFacts;
use crate::format::FileKind;
use crate::io::{LogDir, or_current};

#[derive(Default)]
pub(super) struct Members<'m, 'a> {
    /// The cluster's context. `None` if all nodes are known only by their manifests.
    pub(super) context: Option<&'m Context<'a>>,
    pub(super) disks: Vec<MemberDisk<'m, 'a>>,
    /// The nodes' log dirs that are known only by a manifest.
    pub(super) listed: Vec<StandIn<'m>>,
    pub(super) voters: Vec<i32>,
    /// The log dirs of nodes that repeat a member's id.
    pub(super) copies: Vec<PathBuf>,
    /// The log dirs whose node is not known, since their `meta.properties` is missing or malformed.
    pub(super) nameless: Vec<&'a LogDir>,
    by_path: HashMap<&'m Path, usize>,
}

/// A log dir that is at hand.
pub(super) struct MemberDisk<'m, 'a> {
    pub(super) node: i32,
    pub(super) root: &'m RootFacts<'a>,
    /// Whether its node uses KRaft, and has no metadata log among the paths.
    pub(super) lacks_metadata: bool,
    /// The arguments with which its salvage reads the cluster's buckets.
    pub(super) buckets: String,
}

impl<'m, 'a> Members<'m, 'a> {
    /// Finds the members. Of two nodes with one id, the member is the one that has settings, or else runs, or
    /// else comes first among the paths. The other counts as its backup.
    pub(super) fn of(
        contexts: &'m [Context<'a>],
        manifests: &'m [Manifest],
    ) -> Result<Self, Error> {
        let mut members = Members::default();
        let mut nodes = Node::all_in(contexts);
        nodes.sort_by_key(|node| {
            (node.config().is_none(), !node.disks[0].dir.is_held_by_a_broker())
        });
        for node in nodes {
            let first = node.disks[0].dir;
            let is_new = |id: &i32| members.disks.iter().all(|disk| disk.node != *id);
            let id = node.id.or(node.config().and_then(|config| config.file.node_id()));
            if !log::was_named_whole(first) {
                continue;
            }
            let Some(id) = id else {
                members.nameless.push(first);
                continue;
            };
            if !std::ptr::eq(*members.context.get_or_insert(node.context), node.context) {
                return Err(other_cluster(first.path()));
            }
            if is_new(&id) {
                members.add(id, &node, contexts);
            } else {
                members.copies.extend(node.disks.iter().map(|disk| disk.dir.path().to_owned()));
            }
        }
        for stand_in in StandIn::all_in(manifests, contexts) {
            let first = members.listed.first().map(|it| it.dir.identity.cluster_id.as_deref());
            let cluster = members.context.map(|context| context.cluster.id()).or(first);
            if cluster.is_some_and(|id| id != stand_in.dir.identity.cluster_id.as_deref()) {
                return Err(other_cluster(&stand_in.path));
            }
            members.listed.push(stand_in);
        }
        let listed = members.listed.iter().map(|it| it.dir.voters.clone());
        let mut all = members.context.map(Context::voters).into_iter().chain(listed);
        members.voters = all.find(|voters| !voters.is_empty()).unwrap_or_default();
        // What an earlier plan has moved aside has no `meta.properties` either.
        let (ids, metadata) = (members.ids(), members.context.and_then(Context::metadata));
        let mut known =
            members.voters.iter().chain(metadata.into_iter().flat_map(|it| it.brokers().keys()));
        let lacks_a_node = known.any(|id| !ids.contains(id));
        members.nameless.retain(|dir| {
            dir.listing.live(FileKind::MetaProperties).next().is_some()
                || (lacks_a_node && dir.listing.has_root_files())
        });
        Ok(members)
    }

    fn add(&mut self, id: i32, node: &Node<'_, 'a>, contexts: &'m [Context<'a>]) {
        let lacks_metadata = node.is_kraft() == Some(true) && node.metadata_log().is_none();
        for disk in &node.disks {
            if let Some(root) = contexts.iter().find_map(|context| context.root_of(disk.dir)) {
                self.by_path.insert(root.dir.path(), self.disks.len());
                let buckets = node.context.buckets.salvage_arguments();
                self.disks.push(MemberDisk { node: id, root, lacks_metadata, buckets });
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.disks.is_empty() && self.listed.is_empty()
    }

    pub(super) fn ids(&self) -> BTreeSet<i32> {
        self.disks.iter().map(|it| it.node).chain(self.listed.iter().map(|it| it.node)).collect()
    }

    /// The place in `disks` of the log dir that `path` lies in.
    pub(super) fn disk_of(&self, path: &Path) -> Option<usize> {
        path.ancestors().find_map(|folder| self.by_path.get(folder).copied())
    }

    pub(super) fn listed_at(&self, path: &Path) -> Option<usize> {
        self.listed.iter().position(|it| path.starts_with(&it.path))
    }

    pub(super) fn node_of(&self, path: &Path) -> Option<i32> {
        let listed = || Some(self.listed[self.listed_at(path)?].node);
        self.disk_of(path).map(|at| self.disks[at].node).or_else(listed)
    }

    /// Whether the node holds no partition but the metadata log.
    pub(super) fn is_only_a_controller(&self, node: i32) -> bool {
        let mut own = self.disks.iter().filter(|disk| disk.node == node);
        let mut listed = self.listed.iter().filter(|it| it.node == node);
        let metadata = self.context.and_then(Context::metadata);
        self.voters.contains(&node)
            && metadata.is_none_or(|metadata| !metadata.brokers().contains_key(&node))
            && own.all(|disk| disk.root.dir.all_partitions.iter().all(|it| it.is_metadata_log()))
            && listed.all(|it| it.partitions().all(|(name, _)| name.is_metadata_log()))
    }
}

impl MemberDisk<'_, '_> {
    pub(super) fn path(&self) -> &Path {
        or_current(self.root.dir.path())
    }

    /// Whether the log dir is a real directory. An archive cannot be repaired where it is.
    pub(super) fn is_writable(&self) -> bool {
        self.path().is_dir()
    }
}

fn other_cluster(path: &Path) -> Error {
    Error::refused(path, "it belongs to another cluster, and a triage is of one cluster")
}
