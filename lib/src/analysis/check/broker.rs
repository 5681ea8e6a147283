//! Checks a log dir against the broker's other log dirs: its identity, and partitions it should not hold.

use crate::engine::broker::{Obstacle, ObstacleCause, Start};
use crate::engine::cluster::{Disk, Node};
use crate::engine::finding::{Code, Finding, Impact, Summary, words};
use crate::engine::log::RootFacts;
use crate::format::{META_PROPERTIES, PartitionName, PartitionState};

pub(super) fn check(
    nodes: &[Node<'_, '_>],
    root: &RootFacts<'_>,
    obstacles: &[Obstacle],
    summary: &mut Summary,
) -> Vec<Finding> {
    let node = &nodes[Node::index_of(nodes, root.dir)];
    let disk = node.disk(root.dir);
    let mut findings = Vec::from_iter(odd_neighbour(nodes, node, disk));
    for obstacle in obstacles {
        let code = match obstacle.cause {
            ObstacleCause::AbsentLogDir => Some(obstacle.code()),
            _ if obstacle.start < Start::Offline => continue,
            // A running broker moves partitions between its disks.
            ObstacleCause::Duplicate(_) if root.is_running => continue,
            ObstacleCause::Duplicate(_) => Some(Code::PARTITION_DUPLICATED),
            ObstacleCause::NoMetaProperties => Some(Code::META_PROPERTIES_MISSING),
            ObstacleCause::WrongIdentity(_) => Some(Code::META_PROPERTIES_MISMATCH),
            ObstacleCause::EmptyBootstrap | ObstacleCause::MisplacedMetadata(_) => {
                Some(obstacle.code())
            }
            // The other obstacles show in a single file, and the rule for that file reports them.
            _ => None,
        };
        summary.start_blockers += u64::from(obstacle.start >= Start::Offline);
        let name = PartitionName::of_directory(&obstacle.path);
        findings.extend(code.map(|code| obstacle.finding_as(code).in_named(name.as_ref())));
    }
    findings.extend(mostly_strays(node).filter(|it| it.path() == root.dir.path()));
    findings
}

/// Warns if a node has more stray partitions than live ones of users' topics. A start on lost or foreign
/// metadata sets every partition aside, and looks healthy afterwards.
fn mostly_strays(node: &Node<'_, '_>) -> Option<Finding> {
    let is_of_a_user = |name: &PartitionName| !name.topic.starts_with("__");
    let strays_in = |disk: &&Disk<'_>| {
        let names = disk.dir.all_partitions.iter().filter_map(|it| it.name.as_ref());
        names.filter(|name| name.state == PartitionState::Stray && is_of_a_user(name)).count()
    };
    let disk = node.disks.iter().max_by_key(strays_in)?;
    let strays: usize = node.disks.iter().map(|disk| strays_in(&disk)).sum();
    let live = node.disks.iter().flat_map(Disk::live);
    let live = live.filter(|(name, _)| is_of_a_user(name)).count();
    if strays <= live {
        return None;
    }
    let strays = words::count(strays as u64, "partition");
    let left = if live == 0 { "none".into() } else { format!("only {live}") };
    let message =
        format!("a start has set {strays} aside as stray: users' topics have {left} left");
    let finding =
        Finding::new(Code::PARTITION_STRAY, disk.dir.path(), message).at_most(Impact::Likely);
    Some(finding.with_advice(
        "Keep the -stray directories: `kfsck dump` reads them when they are named. Unless their topics \
         were deleted or moved, the broker started without the metadata log that belongs with them.",
    ))
}

/// Warns if a sibling directory looks like another disk of the same broker, but has another cluster id.
fn odd_neighbour<'c, 'a>(
    nodes: &[Node<'c, 'a>],
    node: &Node<'c, 'a>,
    disk: &Disk<'_>,
) -> Option<Finding> {
    let own_cluster = disk.properties.as_ref()?.cluster_id()?;
    let others = nodes.iter().take_while(|other| !std::ptr::eq(*other, node));
    let others =
        others.filter(|other| other.id == node.id && !std::ptr::eq(other.context, node.context));
    let neighbour = others.flat_map(|other| &other.disks).find(|other| {
        other.dir.path().parent() == disk.dir.path().parent()
            && other.properties.as_ref().is_some_and(|other| other.cluster_id().is_some())
            && other.shared_with(disk) == 0
    })?;
    let detail = format!(
        "it has cluster.id={own_cluster}, unlike {}, which has the same node id",
        neighbour.dir.path().display()
    );
    let path = disk.dir.path().join(META_PROPERTIES);
    let message = "if both are disks of one broker, a start would abort";
    let finding = Finding::new(Code::META_PROPERTIES_MISMATCH, &path, message);
    Some(finding.with_detail(detail).at_most(Impact::Likely))
}
