//! Groups and their committed offsets (Kafka's `OffsetMetadataManager` and `GroupMetadataManager`).

use std::collections::{BTreeMap, BTreeSet, HashMap};

use strum::Display;

use super::cluster::Cluster;
use super::coordinators::{CoordinatorState, Coordinators};
use super::fields::{int, optional_int, structs, text, uuid};
use super::metadata::Metadata;
use crate::base::{Offset, Timestamp, Uuid};
use crate::format::{Batch, ControlRecord, ControlType, Decoded, InternalTopic, Record, Struct};

/// The groups in the partitions of `__consumer_offsets` that are at hand.
#[derive(Debug)]
pub(crate) struct Groups {
    pub(crate) by_id: BTreeMap<String, Group>,
    pub(crate) coordinators: Coordinators,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Group {
    /// `None` for a group that only commits offsets.
    pub(crate) protocol: Option<GroupProtocol>,
    /// The member ids. A classic group stores its members only when a rebalance ends.
    pub(crate) members: BTreeSet<String>,
    /// By topic and partition. A share group keeps its progress in another topic, and has none.
    pub(crate) offsets: BTreeMap<(String, i32), Commit>,
    /// When a classic group last changed its state, if the broker stored that.
    pub(crate) changed_at: Option<Timestamp>,
    /// The partition that `offsets` come from, if the coordinator no longer looks there.
    pub(crate) stranded_in: Option<i32>,
}

/// How the members of a group divide their work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum GroupProtocol {
    /// The clients assign the partitions, as all did before Kafka 4.0.
    Classic,
    /// The coordinator assigns the partitions.
    Consumer,
    /// Members share partitions, and acknowledge single records.
    Share,
    /// The coordinator assigns the tasks of a Kafka Streams application.
    Streams,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Commit {
    /// The next offset that the group would read.
    pub(crate) offset: Offset,
    pub(crate) leader_epoch: Option<i32>,
    pub(crate) time: Timestamp,
    /// Which incarnation of the topic, if the broker stored that.
    pub(crate) topic_id: Option<Uuid>,
    /// Where the commit lies in `__consumer_offsets`.
    record_offset: Offset,
}

impl Groups {
    /// `metadata` only tells how many partitions there should be.
    pub(crate) fn load(cluster: &Cluster<'_>, metadata: Option<&Metadata>) -> Self {
        let (coordinators, by_id) = Coordinators::replay::<GroupShard>(cluster, metadata);
        Groups { by_id, coordinators }
    }

    /// Keeps only these groups. It reads other partitions than theirs only if a group has no commits
    /// in its own.
    pub(crate) fn load_only(
        cluster: &Cluster<'_>,
        metadata: Option<&Metadata>,
        ids: &[&str],
    ) -> Self {
        let only = Some(Vec::from_iter(ids.iter().map(|&id| id.to_owned())));
        let new_shard = || GroupShard { only: only.clone(), ..GroupShard::default() };
        let (coordinators, by_id) = Coordinators::replay_for(cluster, metadata, ids, new_shard);
        let is_found = |id: &&str| {
            coordinators.source_of(id).is_some()
                && by_id.get(*id).is_some_and(|it| !it.offsets.is_empty())
        };
        if ids.iter().all(is_found) {
            return Groups { by_id, coordinators };
        }
        let mut all = Groups::load(cluster, metadata);
        all.by_id.retain(|id, _| ids.contains(&id.as_str()));
        all
    }
}

/// A group, a topic and a partition.
type CommitKey = (String, (String, i32));

#[derive(Default)]
struct GroupShard {
    /// The ids to keep, unless all are.
    only: Option<Vec<String>>,
    groups: BTreeMap<String, Group>,
    /// The commits of open transactions, by producer id.
    pending: HashMap<i64, HashMap<CommitKey, Commit>>,
}

impl CoordinatorState for GroupShard {
    const TOPIC: InternalTopic = InternalTopic::ConsumerOffsets;
    type Item = Group;

    fn apply(&mut self, batch: &Batch<'_>, record: &Record<'_>) -> Option<()> {
        let producer = batch.transaction_owner();
        if batch.is_control() {
            self.end_transaction(producer?, ControlRecord::parse(record).ok()?.control_type());
            return Some(());
        }
        self.apply_data(&Self::TOPIC.decode(record).ok()?, record.offset(), producer)
    }

    fn with_stray(current: Option<Group>, stray: Group, partition: Option<i32>) -> Group {
        let last_commit = |group: &Group| group.offsets.values().map(|commit| commit.time).max();
        match current {
            // A group that has committed in its new partition no longer needs the stray commits.
            Some(current) if current.stranded_in.is_none() && !current.offsets.is_empty() => {
                current
            }
            Some(current) if last_commit(&current) >= last_commit(&stray) => current,
            Some(current) => Group { offsets: stray.offsets, stranded_in: partition, ..current },
            None if stray.offsets.is_empty() => Group { stranded_in: None, ..stray },
            None => Group { stranded_in: partition, ..stray },
        }
    }

    fn finish(mut self) -> BTreeMap<String, Group> {
        self.groups.retain(|_, group| group.protocol.is_some() || !group.offsets.is_empty());
        self.groups
    }
}

impl GroupShard {
    fn apply_data(
        &mut self,
        record: &Decoded<'_>,
        at: Offset,
        producer: Option<i64>,
    ) -> Option<()> {
        let key = record.key()?.data()?;
        let value = match record.value() {
            Some(value) => Some(value.data()?),
            None => None,
        };
        let id = text(key, "group").or_else(|| text(key, "groupId"))?;
        if self.only.as_ref().is_some_and(|only| !only.contains(&id)) {
            return Some(());
        }
        use GroupProtocol::{Consumer, Share, Streams};
        match record.key()?.type_name()? {
            "LegacyOffsetCommit" | "OffsetCommit" => {
                let key = (id, (text(key, "topic")?, int(key, "partition")?));
                match value {
                    Some(value) => self.commit(key, Commit::read(value, at)?, producer),
                    None => self.delete_commit(&key),
                }
            }
            "GroupMetadata" => self.group(id).set_classic(value)?,
            "ConsumerGroupMetadata" => self.group(id).set_exists(Consumer, value.is_some()),
            "ShareGroupMetadata" => self.group(id).set_exists(Share, value.is_some()),
            "StreamsGroupMetadata" => self.group(id).set_exists(Streams, value.is_some()),
            "ConsumerGroupMemberMetadata" => self.group(id).set_member(Consumer, key, value)?,
            "ShareGroupMemberMetadata" => self.group(id).set_member(Share, key, value)?,
            "StreamsGroupMemberMetadata" => self.group(id).set_member(Streams, key, value)?,
            _ => {}
        }
        Some(())
    }

    fn group(&mut self, id: String) -> &mut Group {
        self.groups.entry(id).or_default()
    }

    fn commit(&mut self, key: CommitKey, commit: Commit, producer: Option<i64>) {
        match producer {
            Some(producer) => self.pending.entry(producer).or_default().insert(key, commit),
            None => self.group(key.0).offsets.insert(key.1, commit),
        };
    }

    /// A tombstone also cancels what open transactions have committed so far.
    fn delete_commit(&mut self, key: &CommitKey) {
        if let Some(group) = self.groups.get_mut(&key.0) {
            group.offsets.remove(&key.1);
        }
        for commits in self.pending.values_mut() {
            commits.remove(key);
        }
    }

    /// Applies a marker to the producer's pending offset commits. Of two commits for one partition, the one
    /// at the higher offset in the log wins, even if the other's transaction ends later.
    fn end_transaction(&mut self, producer: i64, marker: ControlType) {
        if !matches!(marker, ControlType::COMMIT | ControlType::ABORT) {
            return;
        }
        let commits = self.pending.remove(&producer).unwrap_or_default();
        if marker != ControlType::COMMIT {
            return;
        }
        for ((id, partition), commit) in commits {
            let offsets = &mut self.group(id).offsets;
            if offsets.get(&partition).is_none_or(|old| old.record_offset < commit.record_offset) {
                offsets.insert(partition, commit);
            }
        }
    }
}

impl Group {
    /// A group can change protocol, and the old one's tombstones must not end the new one.
    fn set_exists(&mut self, protocol: GroupProtocol, exists: bool) {
        if exists != (self.protocol == Some(protocol)) {
            self.protocol = exists.then_some(protocol);
            self.members.clear();
        }
    }

    fn set_classic(&mut self, value: Option<&Struct<'_>>) -> Option<()> {
        // A broker may write a record with no protocol type for a group that nobody ever joined.
        let protocol_type = value.and_then(|value| text(value, "protocolType"));
        let protocol_type = protocol_type.filter(|name| !name.is_empty());
        self.set_exists(GroupProtocol::Classic, protocol_type.is_some());
        if protocol_type.is_some() {
            self.changed_at = optional_int(value?, "currentStateTimestamp");
            self.members = structs(value?, "members")
                .map(|member| text(member, "memberId"))
                .collect::<Option<_>>()?;
        }
        Some(())
    }

    fn set_member(
        &mut self,
        protocol: GroupProtocol,
        key: &Struct<'_>,
        value: Option<&Struct<'_>>,
    ) -> Option<()> {
        let id = text(key, "memberId")?;
        if value.is_some() {
            // Compaction can leave a member's record before its group's.
            self.set_exists(protocol, true);
            self.members.insert(id);
        } else if self.protocol == Some(protocol) {
            self.members.remove(&id);
        }
        Some(())
    }
}

impl Commit {
    fn read(data: &Struct<'_>, record_offset: Offset) -> Option<Self> {
        Some(Commit {
            offset: int(data, "offset")?,
            leader_epoch: optional_int(data, "leaderEpoch"),
            time: int(data, "commitTimestamp")?,
            topic_id: uuid(data, "topicId").filter(|&id| id != Uuid::ZERO),
            record_offset,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Step::*;

    const PRODUCER: i64 = 7;

    enum Step {
        Plain(u8),
        Transactional(u8),
        Tombstone,
        Marker(ControlType),
        Raw(&'static [u8], Option<&'static [u8]>),
    }

    /// The group `g` after these steps.
    fn replay(steps: &[Step]) -> Option<Group> {
        const KEY: &[u8] = b"\0\x01\0\x01g\0\x01t\0\0\0\0";
        // Version 0: the offset, empty metadata and a time.
        let commit = |offset| Some([&[0; 9][..], &[offset], &[0; 10]].concat());
        let mut shard = GroupShard::default();
        for (at, step) in (0..).zip(steps) {
            let (key, value, producer) = match *step {
                Plain(offset) => (KEY, commit(offset), None),
                Transactional(offset) => (KEY, commit(offset), Some(PRODUCER)),
                Tombstone => (KEY, None, None),
                Raw(key, value) => (key, value.map(Vec::from), None),
                Marker(marker) => {
                    shard.end_transaction(PRODUCER, marker);
                    continue;
                }
            };
            let record = GroupShard::TOPIC.decode_bytes(Some(key), value.as_deref()).unwrap();
            shard.apply_data(&record, at, producer).unwrap();
        }
        shard.finish().remove("g")
    }

    fn offset(steps: &[Step]) -> Option<Offset> {
        Some(replay(steps)?.offsets[&("t".to_owned(), 0)].offset)
    }

    const COMMIT: Step = Marker(ControlType::COMMIT);
    const ABORT: Step = Marker(ControlType::ABORT);

    #[test]
    fn a_transactional_commit_counts_once_its_marker_follows() {
        assert_eq!(replay(&[Transactional(2), COMMIT]).unwrap().protocol, None);
        assert_eq!(offset(&[Plain(1), Transactional(2)]), Some(1));
        assert_eq!(offset(&[Plain(1), Transactional(2), COMMIT]), Some(2));
        assert_eq!(offset(&[Plain(1), Transactional(2), ABORT, COMMIT]), Some(1));
    }

    #[test]
    fn a_marker_does_not_undo_a_later_commit_or_tombstone() {
        assert_eq!(offset(&[Transactional(2), Plain(1), COMMIT]), Some(1));
        assert_eq!(offset(&[Plain(1), Transactional(2), Tombstone, COMMIT]), None);
    }

    #[test]
    fn a_group_outlives_the_tombstone_of_its_old_protocol() {
        const CLASSIC_KEY: &[u8] = b"\0\x02\0\x01g";
        const CONSUMER_KEY: &[u8] = b"\0\x03\0\x01g";
        const MEMBER_KEY: &[u8] = b"\0\x05\0\x01g\0\x01m";
        const CLASSIC: Step =
            Raw(CLASSIC_KEY, Some(b"\0\0\0\x07connect\0\0\0\x01\xff\xff\xff\xff\0\0\0\0"));
        const MEMBER: Step = Raw(MEMBER_KEY, Some(b"\0\0\0\0\x02c\x02h\x01\0\0\0\0\x01\0\0"));

        assert_eq!(replay(&[CLASSIC]).unwrap().protocol, Some(GroupProtocol::Classic));
        let upgraded = replay(&[CLASSIC, MEMBER, Raw(CLASSIC_KEY, None)]).unwrap();
        assert_eq!(upgraded.protocol, Some(GroupProtocol::Consumer));
        assert!(upgraded.members.contains("m"));
        assert!(replay(&[MEMBER, Raw(MEMBER_KEY, None)]).unwrap().members.is_empty());
        assert_eq!(replay(&[MEMBER, Raw(CONSUMER_KEY, None)]), None);
    }
}
