//! The partitions that the metadata assigns to a node, and whose directories are gone.

use std::collections::HashSet;
use std::path::PathBuf;

use super::conditions::Knowledge;
use crate::base::Uuid;
use crate::engine::cluster::{Assignment, Context, Disk, Metadata, Node, Topic};
use crate::engine::finding::{Code, Finding, Impact, Loss};
use crate::engine::log::{Checkpointed, RootFacts, Shutdown};
use crate::format::{PartitionName, PartitionState};
use crate::io::{Inventory, LogDir};

#[derive(Clone, Debug)]
pub(crate) struct MissingPartition {
    pub(crate) name: PartitionName,
    /// Where its directory should be.
    pub(crate) path: PathBuf,
    rows: Checkpointed,
    impact: Impact,
}

impl MissingPartition {
    /// The offsets that the checkpoints know it to have had.
    pub(crate) fn loss(&self) -> Option<Loss> {
        let end = self.rows.written_end()?;
        Loss::new(self.rows.log_start.unwrap_or(0)..=end.saturating_sub(1), false)
    }

    pub(crate) fn finding(&self) -> Finding {
        let message =
            "the partition is assigned to this log dir, and a start would create it empty";
        let mut finding = Finding::new(Code::PARTITION_DIRECTORY_MISSING, &self.path, message)
            .in_named(Some(&self.name))
            .at_most(self.impact);
        finding.problem.hides_records = self.loss().is_some();
        match self.rows.written_end() {
            Some(end) => finding
                .with_loss(self.loss().as_ref())
                .with_detail(format!("the checkpoints have it up to offset {end}")),
            None if self.impact == Impact::Proven => finding,
            None => finding.with_detail("no checkpoint lists it"),
        }
    }
}

/// The partitions that `metadata` assigns to the node, and that none of its log dirs holds.
pub(crate) fn absent_partitions<'m>(
    node: &Node<'_, '_>,
    metadata: &'m Metadata,
) -> Vec<(&'m Topic, i32, &'m Assignment)> {
    // A move between disks that was all but finished is completed by the start.
    let present = node.disks.iter().flat_map(|disk| &disk.dir.all_partitions);
    let present: HashSet<_> = present
        .filter_map(|partition| partition.name.as_ref())
        .filter(|name| matches!(name.state, PartitionState::Live | PartitionState::Future))
        .map(|name| (name.topic.as_str(), name.number))
        .collect();
    let mut absent = Vec::new();
    for topic in metadata.topics() {
        for (&number, assignment) in &topic.partitions {
            let is_assigned = node.id.is_some_and(|broker| assignment.replicas.contains(&broker));
            if is_assigned && !present.contains(&(topic.name.as_str(), number)) {
                absent.push((topic, number, assignment));
            }
        }
    }
    absent
}

/// Whether such a partition belongs on `disk`, by its assignment or else by the checkpoints.
pub(crate) fn belongs_on(
    disk: &Disk<'_>,
    broker: i32,
    assignment: &Assignment,
    rows: &Checkpointed,
) -> bool {
    let was_written = rows.written_end().is_some();
    directory_of(assignment, broker).map_or(was_written, |id| Some(id) == disk.id())
}

/// The absent partitions that belong in the log dir of `root`.
pub(crate) fn missing_partitions(
    node: &Node<'_, '_>,
    root: &RootFacts<'_>,
    metadata: &Metadata,
) -> Vec<MissingPartition> {
    // A running broker moves directories, and creates those that it lacks.
    if root.is_running {
        return Vec::new();
    }
    let Some(broker) = node.id else { return Vec::new() };
    let mut missing = Vec::new();
    for (topic, number, assignment) in absent_partitions(node, metadata) {
        let rows = root.rows_of(&topic.name, number);
        if !belongs_on(node.disk(root.dir), broker, assignment, &rows) {
            continue;
        }
        let was_here = rows.written_end().is_some()
            || (root.shutdown == Shutdown::Clean && assignment.isr.contains(&broker));
        let impact = if was_here { Impact::Proven } else { Impact::Likely };
        let name = PartitionName::live(&topic.name, number);
        let path = root.dir.path().join(name.plain());
        missing.push(MissingPartition { name, path, rows, impact });
    }
    missing
}

/// The missing partitions of `root`, by the node's own metadata log.
pub(crate) fn known_to_be_missing(
    inventory: &Inventory,
    node: &Node<'_, '_>,
    root: &RootFacts<'_>,
) -> Vec<MissingPartition> {
    // A cut archive can lack anything.
    if !inventory.unreadable().is_empty() {
        return Vec::new();
    }
    // Another node's metadata can assign what this one has not heard of.
    let own = Knowledge::of(node).own;
    own.map(|metadata| missing_partitions(node, root, metadata)).unwrap_or_default()
}

/// The missing partitions among those that `inventory` selects.
pub(crate) fn missing_among_the_selected(
    inventory: &Inventory,
    contexts: &[Context<'_>],
) -> Vec<MissingPartition> {
    let whole = inventory.log_dirs().iter().filter(|dir| dir.scope.is_everything());
    let mut missing = missing_in(whole, inventory, contexts);
    missing.retain(|it| inventory.selects(&it.name.topic, it.name.number));
    missing
}

/// The topics of those partitions, so that a filter which matches only them is not taken for a typo.
pub fn topics_with_missing_partitions(inventory: &Inventory) -> Vec<String> {
    let missing = missing_among_the_selected(inventory, &Context::all_in(inventory));
    missing.into_iter().map(|it| it.name.topic).collect()
}

/// The missing partitions of `dirs`. A log dir whose checkpoints list no absent partition is skipped, which
/// spares most runs a replay of the metadata log.
pub(crate) fn missing_in<'d>(
    dirs: impl Iterator<Item = &'d LogDir>,
    inventory: &Inventory,
    contexts: &[Context<'_>],
) -> Vec<MissingPartition> {
    let roots = dirs.filter_map(|dir| Context::of(contexts, dir)?.root_of(dir));
    let suspects = Vec::from_iter(roots.filter(|root| root.lists_an_absent_partition()));
    let nodes = if suspects.is_empty() { Vec::new() } else { Node::all_in(contexts) };
    let mut missing = Vec::new();
    for root in suspects {
        let node = &nodes[Node::index_of(&nodes, root.dir)];
        missing.extend(known_to_be_missing(inventory, node, root));
    }
    missing
}

/// The directory id of `broker`'s replica. Ids below 100 are reserved, as for "unassigned" and "lost".
fn directory_of(assignment: &Assignment, broker: i32) -> Option<Uuid> {
    let replica = assignment.replicas.iter().position(|&replica| replica == broker)?;
    let id = *assignment.directories.get(replica)?;
    (u128::from_be_bytes(id.to_bytes()) >= 100).then_some(id)
}
