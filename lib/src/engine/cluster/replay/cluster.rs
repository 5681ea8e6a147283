//! Which log dirs belong together.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::Path;

use super::source::CopyInDir;
use crate::engine::log::RootFacts;
use crate::format::{InternalTopic, MetaProperties};
use crate::io::{LogDir, Partition};

/// The live directories of each partition, with the number of their log dir in the cluster.
type Directories<'a> = BTreeMap<(String, i32), Vec<(usize, &'a Partition)>>;

/// The log dirs of one cluster, as far as an inventory holds them.
#[derive(Debug, Default)]
pub(crate) struct Cluster<'a> {
    identity: ClusterKey<'a>,
    log_dirs: Vec<&'a LogDir>,
    uses_zookeeper: bool,
    roots: OnceCell<Vec<RootFacts<'a>>>,
    directories: OnceCell<Directories<'a>>,
}

#[derive(Debug, Default, PartialEq)]
enum ClusterKey<'a> {
    Id(String),
    /// For dirs that name no cluster, the folder that holds them.
    Parent(Option<&'a Path>),
    /// A bucket was named alone.
    #[default]
    None,
}

impl<'a> Cluster<'a> {
    /// Groups log dirs into clusters, in the order given. Every log dir is in exactly one.
    pub(crate) fn all_of(log_dirs: impl IntoIterator<Item = &'a LogDir>) -> Vec<Self> {
        let mut clusters: Vec<Self> = Vec::new();
        for dir in log_dirs {
            let properties = dir.meta_properties();
            let identity = match properties.as_ref().and_then(MetaProperties::cluster_id) {
                Some(id) => ClusterKey::Id(id.to_owned()),
                None => ClusterKey::Parent(dir.path().parent()),
            };
            let uses_zookeeper = properties.is_some_and(|properties| properties.version() == 0);
            let at = clusters.iter().position(|it| it.identity == identity).unwrap_or_else(|| {
                clusters.push(Cluster { identity, ..Cluster::default() });
                clusters.len() - 1
            });
            clusters[at].log_dirs.push(dir);
            clusters[at].uses_zookeeper |= uses_zookeeper;
        }
        clusters
    }

    pub(crate) fn id(&self) -> Option<&str> {
        match &self.identity {
            ClusterKey::Id(id) => Some(id),
            ClusterKey::Parent(_) | ClusterKey::None => None,
        }
    }

    pub(crate) fn log_dirs(&self) -> &[&'a LogDir] {
        &self.log_dirs
    }

    pub(crate) fn contains(&self, dir: &LogDir) -> bool {
        self.log_dirs.iter().any(|&own| std::ptr::eq(own, dir))
    }

    /// Whether a `meta.properties` says so. Such a broker keeps no metadata on its disk.
    pub(crate) fn uses_zookeeper(&self) -> bool {
        self.uses_zookeeper
    }

    /// One for each log dir, in the same order.
    pub(crate) fn roots(&self) -> &[RootFacts<'a>] {
        self.roots.get_or_init(|| self.log_dirs.iter().map(|dir| RootFacts::load(dir)).collect())
    }

    pub(crate) fn directories(&self) -> &Directories<'a> {
        self.directories.get_or_init(|| {
            let mut directories = Directories::new();
            for (number, dir) in self.log_dirs.iter().enumerate() {
                for partition in &dir.all_partitions {
                    let Some(name) = partition.live_name() else { continue };
                    let key = (name.topic.clone(), name.number);
                    directories.entry(key).or_default().push((number, partition));
                }
            }
            directories
        })
    }

    /// The live copies of each partition of `topic`, whether or not they were selected.
    pub(super) fn copies(&self, topic: InternalTopic) -> BTreeMap<i32, Vec<CopyInDir<'_, 'a>>> {
        let mut copies = BTreeMap::<_, Vec<_>>::new();
        for ((name, number), directories) in self.directories() {
            if InternalTopic::from_name(name) == Some(topic) {
                let in_dirs = directories.iter().map(|&(root, it)| (&self.roots()[root], it));
                copies.entry(*number).or_default().extend(in_dirs);
            }
        }
        copies
    }
}
