//! What a cluster's own tools would say, from its disks.

pub(crate) mod description;
pub(crate) mod cluster;
pub(crate) mod disks;
pub(crate) mod groups;
pub(crate) mod producers;
pub(crate) mod timeline;
pub(crate) mod topics;
pub(crate) mod transactions;

use self::cluster::ClusterDescription;
use self::description::Description;
use self::disks::DiskUsage;
use self::groups::GroupDescription;
use self::producers::ProducerDescription;
use self::timeline::TimelineEvent;
use self::topics::PartitionDescription;
use self::transactions::TransactionDescription;
use crate::base::Timestamp;
use crate::engine::broker::{MissingPartition, missing_among_the_selected};
use crate::engine::cluster::Context;
use crate::engine::run::Resources;
use crate::io::Inventory;

/// Describes the topics, groups, transactions, nodes and past of the clusters in an [`Inventory`].
///
/// Of several copies of a partition, the one with the highest last leader epoch counts, and then
/// the one with the highest end offset.
///
/// ```
/// let inventory = kfsck::Inventory::open(["../testdata/healthy"])?;
/// let description = kfsck::Describe::new().groups(&inventory, &["billing"]);
/// let lag: Option<i64> = description.items()[0].offsets.iter().map(|offset| offset.lag()).sum();
/// assert!(description.summary().is_complete() && lag > Some(0));
/// # Ok::<(), kfsck::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Describe {
    resources: Resources,
}

impl Describe {
    /// Uses all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the threads and the progress handle.
    #[must_use]
    pub fn resources(mut self, resources: Resources) -> Self {
        self.resources = resources;
        self
    }

    /// Describes the selected partitions. If a whole log dir was asked for, it adds the partitions that
    /// the metadata knows and that have no copy at hand.
    ///
    /// It verifies the checksums of one copy of each.
    pub fn topics(&self, inventory: &Inventory) -> Description<PartitionDescription> {
        self.each_cluster_of_logs(inventory, topics::describe)
    }

    /// The groups with these ids, or all of them when none is given.
    ///
    /// It reads the internal topics, and only the ends of other partitions.
    pub fn groups(&self, inventory: &Inventory, ids: &[&str]) -> Description<GroupDescription> {
        self.each_cluster(inventory, |context, description| {
            groups::describe(context, ids, &gone(inventory, context), description)
        })
    }

    /// The transactions that are open in the selected partitions.
    ///
    /// It verifies the checksums of one copy of each.
    pub fn transactions(&self, inventory: &Inventory) -> Description<TransactionDescription> {
        self.each_cluster_of_logs(inventory, transactions::describe)
    }

    /// What happened, as far back as the metadata log reaches.
    ///
    /// `is_wanted` picks the topics, and the partitions of them, whose events count.
    pub fn timeline(
        &self,
        inventory: &Inventory,
        is_wanted: impl Fn(&str, Option<i32>) -> bool,
    ) -> Description<TimelineEvent> {
        self.each_cluster(inventory, |context, description| {
            timeline::describe(context, &is_wanted, description)
        })
    }

    /// The nodes, features, configs, ACLs and quotas of each cluster, `at` some time or at its last.
    pub fn clusters(
        &self,
        inventory: &Inventory,
        at: Option<Timestamp>,
    ) -> Description<ClusterDescription> {
        self.each_cluster(inventory, |context, description| {
            cluster::describe(context, at, description)
        })
    }

    /// The bytes of each topic in each log dir. It reads the headers of all batches.
    pub fn disks(&self, inventory: &Inventory) -> Description<DiskUsage> {
        let mut description = Description::of(inventory);
        disks::describe(&self.resources, inventory, &mut description);
        description
    }

    /// The producers of the selected partitions. It verifies the checksums of one copy of each.
    pub fn producers(&self, inventory: &Inventory) -> Description<ProducerDescription> {
        self.each_cluster_of_logs(inventory, producers::describe)
    }

    /// Like `each_cluster`, for an answer that reads each partition's log. It also notes the partitions
    /// whose directory is gone.
    fn each_cluster_of_logs<T>(
        &self,
        inventory: &Inventory,
        describe: fn(&Resources, &Context<'_>, &mut Description<T>),
    ) -> Description<T> {
        self.each_cluster(inventory, |context, description| {
            describe(&self.resources, context, description);
            description.note_gone(context, gone(inventory, context).iter());
        })
    }

    fn each_cluster<T>(
        &self,
        inventory: &Inventory,
        describe: impl Fn(&Context<'_>, &mut Description<T>),
    ) -> Description<T> {
        let mut description = Description::of(inventory);
        for context in &Context::all_in(inventory) {
            describe(context, &mut description);
        }
        description.summary.was_stopped |= self.resources.progress.is_cancelled();
        description
    }
}

fn gone(inventory: &Inventory, context: &Context<'_>) -> Vec<MissingPartition> {
    missing_among_the_selected(inventory, std::slice::from_ref(context))
}
