//! What the clusters' own topics add to a comparison. Each is replayed when first needed.

use std::cell::OnceCell;

use super::Compare;
use super::case::Member;
use crate::layout::inventory::Inventory;
use crate::replay::cluster::Cluster;
use crate::replay::groups::Groups;
use crate::replay::metadata::Metadata;

pub(super) struct Context<'a> {
    pub(super) options: &'a Compare,
    clusters: Vec<Replayed<'a>>,
}

struct Replayed<'a> {
    cluster: Cluster<'a>,
    metadata: OnceCell<Option<Metadata>>,
    groups: OnceCell<Groups>,
}

impl<'a> Context<'a> {
    pub(super) fn new(inventory: &'a Inventory, options: &'a Compare) -> Self {
        let replayed =
            |cluster| Replayed { cluster, metadata: OnceCell::new(), groups: OnceCell::new() };
        Context {
            options,
            clusters: Cluster::all_in(inventory).into_iter().map(replayed).collect(),
        }
    }

    /// The one cluster that the members' files lie in.
    fn cluster_of(&self, members: &[Member<'_>]) -> Option<&Replayed<'a>> {
        let holds = |replayed: &&Replayed<'_>| {
            members
                .iter()
                .filter_map(|member| member.origin.dir)
                .any(|dir| replayed.cluster.contains(dir))
        };
        let named = self.clusters.iter().filter(holds).filter(|found| found.cluster.id().is_some());
        match named.collect::<Vec<_>>()[..] {
            [only] => Some(only),
            [] => self.clusters.iter().find(holds),
            _ => None,
        }
    }

    pub(super) fn metadata(&self, members: &[Member<'_>]) -> Option<&Metadata> {
        let replayed = self.cluster_of(members)?;
        replayed.metadata.get_or_init(|| Metadata::load(&replayed.cluster)).as_ref()
    }

    pub(super) fn groups(&self, members: &[Member<'_>]) -> Option<&Groups> {
        let replayed = self.cluster_of(members)?;
        Some(
            replayed.groups.get_or_init(|| Groups::load(&replayed.cluster, self.metadata(members))),
        )
    }
}
