//! The steps of a start that concern a whole log dir (Kafka's `KafkaRaftServer` and `LogManager`).

use std::collections::HashMap;

use super::Start;
use super::loader::Loader;
use super::obstacle::{Obstacle, ObstacleCause};
use crate::base::Uuid;
use crate::engine::cluster::{Disk, Node};
use crate::engine::log::{OpenTransaction, Parsed, RootFacts, Unusable, topic_id};
use crate::format::{FileKind, LOG_START_OFFSETS, META_PROPERTIES, RECOVERY_POINTS};
use crate::io::{Entry, Partition, Scan};

/// The obstacles in the root of `disk`. One that it shares with an earlier disk is reported here.
pub(crate) fn obstacles(
    node: &Node<'_, '_>,
    disk: &Disk<'_>,
    root: &RootFacts<'_>,
) -> Vec<Obstacle> {
    let listing = &disk.dir.listing;
    let earlier = node.disks.iter().take_while(|other| !std::ptr::eq(other.dir, disk.dir));
    let earlier: Vec<_> = earlier.collect();
    let mut obstacles = Vec::from_iter(identity(node, disk, root, &earlier));
    if disk.metadata_log.is_some() {
        let is_damaged =
            |bytes: Vec<u8>| Scan::new(&bytes).any(|entry| matches!(entry, Entry::Damage(_)));
        let damaged =
            listing.live(FileKind::KraftSnapshot).filter(|file| file.read().is_ok_and(is_damaged));
        obstacles.extend(
            damaged
                .map(|file| Obstacle::new(Start::Abort, ObstacleCause::BadBootstrap, file.path())),
        );
    }
    // A controller has no log manager, which is what reads the rest.
    if root.checkpoints.is_empty() && disk.metadata_log.is_some() && disk.live().count() == 1 {
        return obstacles;
    }
    obstacles.extend(root.checkpoints.iter().filter_map(checkpoint));
    let foreign = listing.directories.iter();
    obstacles.extend(
        foreign.map(|path| Obstacle::new(Start::Abort, ObstacleCause::ForeignDirectory, path)),
    );
    obstacles.extend(duplicates(disk, &earlier));
    obstacles
}

fn identity(
    node: &Node<'_, '_>,
    disk: &Disk<'_>,
    root: &RootFacts<'_>,
    earlier: &[&Disk<'_>],
) -> Option<Obstacle> {
    let path = disk.dir.path().join(META_PROPERTIES);
    let abort = |cause| Some(Obstacle::new(Start::Abort, cause, &path));
    let properties = match root.meta_properties.as_ref().map(|file| &file.content) {
        Some(Ok(properties)) => properties,
        Some(Err(Unusable::Malformed(_))) => return abort(ObstacleCause::BadMetaProperties),
        Some(Err(Unusable::Unreadable(_))) => {
            return Some(Obstacle::new(Start::Unknown, ObstacleCause::Unreadable, &path));
        }
        None => {
            let is_certain = disk.looks_like_kraft && disk.dir.listing.has_root_files();
            let start = if is_certain { Start::Abort } else { Start::Unknown };
            return Some(Obstacle::new(start, ObstacleCause::NoMetaProperties, &path));
        }
    };
    let differs = |key: &str,
                   stated: &dyn std::fmt::Display,
                   registered: &dyn std::fmt::Display| {
        let detail =
            format!("it has {key}={stated}, and its directory.id is registered under {registered}");
        abort(ObstacleCause::WrongIdentity(detail))
    };
    if let Some((stated, id)) =
        properties.node_id().zip(node.id).filter(|(stated, id)| stated != id)
    {
        return differs("node.id", &stated, &id);
    }
    let clusters = properties.cluster_id().zip(node.context.cluster.id());
    if let Some((stated, id)) = clusters.filter(|(stated, id)| stated != id) {
        return differs("cluster.id", &stated, &id);
    }
    let twin = earlier.iter().find(|other| other.id().is_some() && other.id() == disk.id())?;
    abort(ObstacleCause::WrongIdentity(format!(
        "{} has the same directory.id",
        twin.dir.path().display()
    )))
}

/// An I/O error takes the log dir offline. A number that does not parse is none, and escapes that.
fn checkpoint<T>(checkpoint: &Parsed<T>) -> Option<Obstacle> {
    let (start, cause) = match checkpoint.content.as_ref().err()? {
        Unusable::Unreadable(_) => (Start::Unknown, ObstacleCause::Unreadable),
        Unusable::Malformed(error) if error.is_bad_value() => {
            (Start::Ok, ObstacleCause::Checkpoint)
        }
        Unusable::Malformed(_) => (Start::Offline, ObstacleCause::Checkpoint),
    };
    Some(Obstacle::new(start, cause, checkpoint.file.path()))
}

/// Two of the checkpoints are read before the logs. If one has failed the log dir, a partition that
/// must then be renamed, or read to find its open transaction, makes an abort of that.
pub(super) fn after_failure(loader: &mut Loader<'_, '_>) {
    let root = loader.conditions.root;
    let failed = root.checkpoints.iter().filter_map(checkpoint).find(|obstacle| {
        let is_early =
            [RECOVERY_POINTS, LOG_START_OFFSETS].iter().any(|name| obstacle.path.ends_with(name));
        is_early && obstacle.start == Start::Offline
    });
    if failed.is_none() || loader.name.is_metadata_log() {
        return;
    }
    let is_kept = |open: &OpenTransaction| open.first_offset < loader.out.end_offset;
    if loader.out.stray.is_some() || loader.facts.open_transactions().iter().any(is_kept) {
        loader.add_obstacle(Obstacle::new(
            Start::Abort,
            ObstacleCause::AlreadyOffline,
            loader.facts.partition.path(),
        ));
    }
}

fn duplicates(disk: &Disk<'_>, earlier: &[&Disk<'_>]) -> Vec<Obstacle> {
    let seen = earlier.iter().flat_map(|other| other.live());
    let seen: HashMap<_, _> =
        seen.map(|(name, first)| ((&name.topic, name.number), first)).collect();
    let pairs = disk
        .live()
        .filter_map(|(name, second)| Some((*seen.get(&(&name.topic, name.number))?, second)));
    // Of two incarnations of a topic, one is set aside before they can collide.
    let colliding = pairs.filter(|(first, second)| topic_id_of(first) == topic_id_of(second));
    let obstacles = colliding.map(|(first, second)| {
        Obstacle::new(
            Start::Abort,
            ObstacleCause::Duplicate(first.path().to_owned()),
            second.path(),
        )
    });
    obstacles.collect()
}

fn topic_id_of(partition: &Partition) -> Option<Uuid> {
    topic_id(&partition.list().ok()?)
}
