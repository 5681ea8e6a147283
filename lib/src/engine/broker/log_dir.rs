//! The steps of a start that concern a whole log dir (Kafka's `KafkaRaftServer` and `LogManager`).

use std::collections::HashMap;
use std::fmt::Display;

use super::loader::Loader;
use super::obstacle::{Obstacle, ObstacleCause, Start};
use super::release::Rules;
use super::software::Software;
use crate::base::Uuid;
use crate::engine::cluster::{Disk, Node};
use crate::engine::log::{OpenTransaction, Parsed, RootFacts, Unusable, topic_id};
use crate::format::{
    FileKind, LOG_START_OFFSETS, META_PROPERTIES, RECOVERY_POINTS, REMOTE_INDEX_CACHE,
};
use crate::io::{Entry, KafkaFile, Partition, Scan};

/// The obstacles in the root of `disk`. One that it shares with an earlier disk is reported here.
pub(crate) fn obstacles(
    node: &Node<'_, '_>,
    disk: &Disk<'_>,
    root: &RootFacts<'_>,
    software: &Software,
) -> Vec<Obstacle> {
    let listing = &disk.dir.listing;
    let earlier = node.disks.iter().take_while(|other| !std::ptr::eq(other.dir, disk.dir));
    let earlier: Vec<_> = earlier.collect();
    let mut obstacles = Vec::from_iter(identity(node, disk, root, &earlier, software));
    if earlier.is_empty() {
        obstacles.extend(of_the_node(node, software));
    }
    if disk.metadata_log.is_some() {
        obstacles.extend(listing.live(FileKind::KraftSnapshot).filter_map(bootstrap));
        obstacles.extend(misplaced_metadata(node, disk));
    }
    if disk.holds_only_metadata() {
        return obstacles;
    }
    if disk.dir.has_remote_index_cache && !software.rules.knows_remote_index_cache {
        let path = disk.dir.path().join(REMOTE_INDEX_CACHE);
        obstacles.push(Obstacle::abort(ObstacleCause::ForeignDirectory, &path));
    }
    obstacles.extend(root.checkpoints.iter().filter_map(checkpoint));
    let foreign = listing.directories.iter();
    obstacles.extend(foreign.map(|path| Obstacle::abort(ObstacleCause::ForeignDirectory, path)));
    obstacles.extend(duplicates(disk, &earlier, &software.rules));
    obstacles
}

/// What concerns no single log dir.
fn of_the_node(node: &Node<'_, '_>, software: &Software) -> Vec<Obstacle> {
    let mut obstacles = Vec::new();
    if let Some(why) = software.refusal(node) {
        obstacles.push(Obstacle::abort(ObstacleCause::WrongRelease(why), node.disks[0].dir.path()));
    }
    // Under ZooKeeper a missing log dir is created, and its partitions with it.
    let start = if software.is_kraft == Some(false) { Start::Ok } else { Start::Abort };
    for path in node.config().iter().flat_map(|config| &config.absent) {
        obstacles.push(Obstacle::new(start, ObstacleCause::AbsentLogDir, path));
    }
    obstacles
}

/// Checks `bootstrap.checkpoint`, which every start reads, and which must at least set `metadata.version`.
fn bootstrap(file: &KafkaFile) -> Option<Obstacle> {
    let bytes = file.read().ok()?;
    let has_records =
        |entry: Entry<'_>| matches!(entry, Entry::Batch(batch) if !batch.is_control());
    let cause = if Scan::new(&bytes).any(|entry| matches!(entry, Entry::Damage(_))) {
        ObstacleCause::BadBootstrap
    } else if !Scan::new(&bytes).any(has_records) {
        ObstacleCause::EmptyBootstrap
    } else {
        return None;
    };
    Some(Obstacle::abort(cause, file.path()))
}

fn misplaced_metadata(node: &Node<'_, '_>, disk: &Disk<'_>) -> Option<Obstacle> {
    let config = node.config().filter(|config| config.file.is_kraft() == Some(true))?;
    let expected = config.metadata_dir.as_ref().filter(|&dir| dir != disk.dir.path())?;
    let cause = ObstacleCause::MisplacedMetadata(expected.clone());
    Some(Obstacle::abort(cause, disk.metadata_log?.path()))
}

fn identity(
    node: &Node<'_, '_>,
    disk: &Disk<'_>,
    root: &RootFacts<'_>,
    earlier: &[&Disk<'_>],
    software: &Software,
) -> Option<Obstacle> {
    let path = disk.dir.path().join(META_PROPERTIES);
    let abort = |cause| Some(Obstacle::abort(cause, &path));
    let properties = match root.meta_properties.as_ref().map(|file| &file.content) {
        Some(Ok(properties)) => properties,
        Some(Err(Unusable::Malformed(_))) => {
            let is_vital = disk.metadata_log.is_some() || node.disks.len() == 1;
            let survives = software.rules.survives_bad_meta_properties && !is_vital;
            let start = if survives { Start::Offline } else { Start::Abort };
            return Some(Obstacle::new(start, ObstacleCause::BadMetaProperties, &path));
        }
        Some(Err(Unusable::Unreadable(_))) => {
            return Some(Obstacle::new(Start::Unknown, ObstacleCause::Unreadable, &path));
        }
        // Under ZooKeeper it is written anew.
        None if software.is_kraft == Some(false) => return None,
        None => {
            let is_certain = software.is_kraft == Some(true) && disk.dir.listing.has_root_files();
            let start = if is_certain { Start::Abort } else { Start::Unknown };
            return Some(Obstacle::new(start, ObstacleCause::NoMetaProperties, &path));
        }
    };
    if let Some(file) = node.config().map(|config| &config.file)
        && let Some((stated, configured)) = properties.node_id().zip(file.node_id())
        && stated != configured
    {
        let detail =
            format!("it is node {stated}'s, and {} has the id {configured}", file.path.display());
        return abort(ObstacleCause::WrongIdentity(detail));
    }
    let differs = |key: &str, stated: &dyn Display, registered: &dyn Display| {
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
    let detail = format!("{} has the same directory.id", twin.dir.path().display());
    abort(ObstacleCause::WrongIdentity(detail))
}

/// The obstacle that a bad offset checkpoint is. A malformed file is an I/O error to a broker, which takes
/// the log dir offline. A number that does not parse throws another exception, and the log dir stays online.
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

/// The recovery points and log starts are read before the logs. If either file has taken the log dir offline,
/// the start aborts at a partition that must be renamed, or read to find its open transaction.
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
        loader.add_obstacle(Obstacle::abort(
            ObstacleCause::AlreadyOffline,
            loader.facts.partition.path(),
        ));
    }
}

fn duplicates(disk: &Disk<'_>, earlier: &[&Disk<'_>], rules: &Rules) -> Vec<Obstacle> {
    let seen = earlier.iter().flat_map(|other| other.live());
    let seen: HashMap<_, _> =
        seen.map(|(name, first)| ((&name.topic, name.number), first)).collect();
    let pairs = disk
        .live()
        .filter_map(|(name, second)| Some((*seen.get(&(&name.topic, name.number))?, second)));
    // Of two incarnations of a topic, one is set aside before they can collide.
    let colliding = pairs.filter(|(first, second)| {
        !rules.survives_two_incarnations || topic_id_of(first) == topic_id_of(second)
    });
    let obstacles = colliding.map(|(first, second)| {
        Obstacle::abort(ObstacleCause::Duplicate(first.path().to_owned()), second.path())
    });
    obstacles.collect()
}

fn topic_id_of(partition: &Partition) -> Option<Uuid> {
    topic_id(&partition.list().ok()?)
}
