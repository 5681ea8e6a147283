//! Which partition of a coordinator's topic holds an id, and which of them are at hand.

use std::collections::BTreeMap;

use super::cluster::Cluster;
use super::metadata::Metadata;
use super::source::{CopyInDir, ReplayedCopy, replay_best};
use crate::engine::log::topic_id;
use crate::format::{Batch, InternalTopic, Record};

/// The default partition count of a coordinator's topic, such as `__consumer_offsets`.
pub(crate) const DEFAULT_PARTITIONS: i32 = 50;
const MAX_INFERRED_PARTITIONS: i32 = 1000;

/// The partition, out of `count`, for a group or transactional id (Kafka's `Utils.abs` of
/// Java's `String.hashCode`).
pub(crate) fn coordinator_partition(id: &str, count: i32) -> Option<i32> {
    let step = |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(i32::from(unit));
    id.encode_utf16().fold(0, step).checked_abs().unwrap_or(0).checked_rem(count)
}

/// How many partitions a coordinator's topic has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PartitionCount {
    /// From the metadata log. It is 0 if the topic had not been created.
    Known(i32),
    /// A count by which every id hashes to where it was found: the default if it fits, else the lowest.
    Inferred(i32),
    Unknown,
}

/// The partitions that groups or transactions were read from.
#[derive(Clone, Debug)]
pub(crate) struct Coordinators {
    pub(crate) topic: InternalTopic,
    pub(crate) count: PartitionCount,
    /// By partition number.
    pub(crate) present: BTreeMap<i32, ReplayedCopy>,
}

/// The state of one coordinator partition.
pub(super) trait CoordinatorState: Default {
    const TOPIC: InternalTopic;
    type Item;

    /// Gives `None` if it cannot make sense of the record.
    fn apply(&mut self, batch: &Batch<'_>, record: &Record<'_>) -> Option<()>;

    /// Merges an id's `current` state with a `stray` one, from a partition that the id no longer hashes
    /// to. Adding partitions leaves such strays. `_partition` is the stray's partition, and is given only
    /// if the files prove that the coordinator sees no more than `current`.
    fn with_stray(
        current: Option<Self::Item>,
        stray: Self::Item,
        _partition: Option<i32>,
    ) -> Self::Item {
        current.unwrap_or(stray)
    }

    /// By group or transactional id.
    fn finish(self) -> BTreeMap<String, Self::Item>;
}

impl PartitionCount {
    pub(crate) fn get(self) -> Option<i32> {
        match self {
            PartitionCount::Known(count) | PartitionCount::Inferred(count) => Some(count),
            PartitionCount::Unknown => None,
        }
    }
}

impl Coordinators {
    pub(super) fn replay<S: CoordinatorState>(
        cluster: &Cluster<'_>,
        metadata: Option<&Metadata>,
    ) -> (Self, BTreeMap<String, S::Item>) {
        Coordinators::replay_for(cluster, metadata, &[], S::default)
    }

    /// Given some ids, it reads only the partitions that they most likely lie in.
    pub(super) fn replay_for<S: CoordinatorState>(
        cluster: &Cluster<'_>,
        metadata: Option<&Metadata>,
        ids: &[&str],
        new_shard: impl Fn() -> S,
    ) -> (Self, BTreeMap<String, S::Item>) {
        let mut partitions = current_copies(cluster, metadata, S::TOPIC);
        let highest = partitions.keys().next_back().copied();
        let known = metadata.and_then(|metadata| known_count(metadata, S::TOPIC, highest));
        let likely = known.and_then(PartitionCount::get).unwrap_or(DEFAULT_PARTITIONS);
        let holds_one =
            |number| ids.iter().any(|id| coordinator_partition(id, likely) == Some(number));
        partitions.retain(|&number, _| ids.is_empty() || holds_one(number));

        let mut present = BTreeMap::new();
        let mut found = Vec::new();
        for (number, copies) in partitions {
            let replayed = replay_best(&copies, |log, reader| {
                let mut shard = new_shard();
                reader.read_log(log, |batch, record| shard.apply(batch, record));
                shard.finish()
            });
            let Some((items, source)) = replayed else { continue };
            present.insert(number, source);
            found.extend(items.into_iter().map(|(id, item)| (id, number, item)));
        }

        let places = found.iter().map(|(id, number, _)| (id.as_str(), *number));
        let count =
            known.or_else(|| inferred_count(highest?, places)).unwrap_or(PartitionCount::Unknown);
        let coordinators = Coordinators { topic: S::TOPIC, count, present };

        let (own, strays): (Vec<_>, _) = found
            .into_iter()
            .partition(|(id, number, _)| coordinators.partition_of(id) == Some(*number));
        let mut items = BTreeMap::from_iter(own.into_iter().map(|(id, _, item)| (id, item)));
        for (id, number, stray) in strays {
            let is_proven = matches!(count, PartitionCount::Known(_))
                && coordinators.source_of(&id).is_some_and(ReplayedCopy::is_complete);
            let item = S::with_stray(items.remove(&id), stray, is_proven.then_some(number));
            items.insert(id, item);
        }
        (coordinators, items)
    }

    /// The partition that holds `id`. It is as certain as the count.
    pub(crate) fn partition_of(&self, id: &str) -> Option<i32> {
        coordinator_partition(id, self.count.get()?)
    }

    /// The copy that holds `id`, if its partition is present.
    pub(crate) fn source_of(&self, id: &str) -> Option<&ReplayedCopy> {
        self.present.get(&self.partition_of(id)?)
    }

    /// The partitions to bring. With an unknown count there are none to name.
    pub(crate) fn missing(&self) -> impl Iterator<Item = i32> {
        (0..self.count.get().unwrap_or(0)).filter(|number| !self.present.contains_key(number))
    }

    /// Whether every partition seems to be present, and was replayed in full.
    pub(crate) fn is_complete(&self) -> bool {
        self.count != PartitionCount::Unknown
            && self.missing().next().is_none()
            && self.present.values().all(ReplayedCopy::is_complete)
    }
}

/// The copies of each partition of `topic`. A copy of an earlier topic of that name counts only
/// where the partition has no other.
pub(super) fn current_copies<'c, 'a>(
    cluster: &'c Cluster<'a>,
    metadata: Option<&Metadata>,
    topic: InternalTopic,
) -> BTreeMap<i32, Vec<CopyInDir<'c, 'a>>> {
    let mut partitions = cluster.copies(topic);
    let Some(current) = metadata.and_then(|it| it.topic(topic.name())) else { return partitions };
    let is_current = |(_, copy): &CopyInDir<'_, '_>| {
        !current.disowns(copy.list().ok().as_ref().and_then(topic_id))
    };
    for copies in partitions.values_mut().filter(|copies| copies.len() > 1) {
        let of_this_topic = Vec::from_iter(copies.iter().copied().filter(is_current));
        if !of_this_topic.is_empty() {
            *copies = of_this_topic;
        }
    }
    partitions
}

/// The topic's partition count by the metadata. `None` if the metadata lacks the `highest` partition
/// found on disk, since it is then behind or damaged.
fn known_count(
    metadata: &Metadata,
    topic: InternalTopic,
    highest: Option<i32>,
) -> Option<PartitionCount> {
    let count = match metadata.topic(topic.name()) {
        Some(topic) => topic.partitions.len().try_into().ok()?,
        None => metadata.source().is_complete().then_some(0)?,
    };
    highest.is_none_or(|highest| highest < count).then_some(PartitionCount::Known(count))
}

fn inferred_count<'a>(
    highest: i32,
    places: impl Iterator<Item = (&'a str, i32)> + Clone,
) -> Option<PartitionCount> {
    let fits = |&count: &i32| {
        count > highest
            && places.clone().all(|(id, number)| coordinator_partition(id, count) == Some(number))
    };
    let mut candidates = std::iter::once(DEFAULT_PARTITIONS).chain(1..=MAX_INFERRED_PARTITIONS);
    candidates.find(fits).map(PartitionCount::Inferred)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_hashed_as_java_hashes_strings() {
        assert_eq!(coordinator_partition("hello", i32::MAX), Some(99_162_322));
        assert_eq!(coordinator_partition("\u{1f600}", i32::MAX), Some(1_772_899));
        assert_eq!(coordinator_partition("Hello World", i32::MAX), Some(862_545_276)); // negative
        assert_eq!(coordinator_partition("polygenelubricants", 50), Some(0)); // i32::MIN
        assert_eq!(coordinator_partition("hello", 0), None);
    }

    #[test]
    fn the_inferred_count_puts_each_id_where_it_was_found() {
        let infer = |places: &[(&str, i32)]| inferred_count(places[0].1, places.iter().copied());
        assert_eq!(infer(&[("hello", 22)]), Some(PartitionCount::Inferred(50)));
        assert_eq!(infer(&[("hello", 2)]), Some(PartitionCount::Inferred(4)));
        assert_eq!(infer(&[("hello", 2), ("hello", 1)]), None);
    }
}
