//! What the metadata log says of a partition's topic, and the plan for `partition.metadata`.

use super::folder::{Content, Folder};
use super::item::SalvageKind;
use super::log::topic_id_of;
use crate::base::uuid::Uuid;
use crate::context::config::TopicConfig;
use crate::finding::code::Code;
use crate::format::file_name::{PARTITION_METADATA, PartitionName, PartitionState};
use crate::layout::inventory::Inventory;
use crate::layout::partition::Partition;
use crate::replay::metadata::{Assignment, Metadata};
use crate::survey::partition::PartitionFacts;
use crate::survey::root::RootFacts;

/// Errors about where a partition belongs. The copy has them too, and is still worth having.
pub(super) const BEYOND_REPAIR: [Code; 3] =
    [Code::PARTITION_STRAY, Code::TOPIC_ID_MISMATCH, Code::PARTITION_DIRECTORY_MISSING];

/// The id that the metadata log has in every cluster.
const METADATA_TOPIC_ID: [u8; 16] = 1u128.to_be_bytes();

pub(super) struct Topic<'a> {
    pub(super) facts: &'a PartitionFacts<'a>,
    pub(super) root: &'a RootFacts<'a>,
    pub(super) metadata: Option<&'a Metadata>,
    pub(super) copies: Option<&'a Inventory>,
}

impl Topic<'_> {
    fn name(&self) -> Option<&PartitionName> {
        self.facts.partition.name.as_ref()
    }

    pub(super) fn config(&self) -> TopicConfig {
        let known = self.name().filter(|name| !name.is_metadata_log()).zip(self.metadata);
        let config = |(name, metadata): (&PartitionName, _)| {
            TopicConfig::of(metadata, &name.topic, self.root.node_id())
        };
        known.map(config).unwrap_or_default()
    }

    pub(super) fn assignment(&self) -> Option<&Assignment> {
        let name = self.name()?;
        self.metadata?.topic(&name.topic)?.partitions.get(&name.number)
    }

    /// Plans `partition.metadata`, and returns the id that the copy will have.
    pub(super) fn plan_id(&self, folder: &mut Folder) -> Option<Uuid> {
        let path = self.facts.partition.path().join(PARTITION_METADATA);
        let stored = self.facts.metadata.as_ref().and_then(|file| Some(file.get()?.topic_id()));
        let has_data = self.facts.segments.iter().any(|segment| segment.log().size() > 0);
        let is_live = self.name().is_some_and(|name| name.state == PartitionState::Live);
        let is_needed = has_data && is_live && self.root.is_kraft();

        let (id, why) = match (stored, &self.facts.metadata) {
            (Some(stored), _) => match self.id_in_metadata() {
                Ok(id) if is_needed && id != stored && self.is_known_to_nobody(stored) => {
                    (id, format!("named the topic id {stored}, which nothing else knows"))
                }
                _ => {
                    folder.keep(&path);
                    return Some(stored);
                }
            },
            (None, None) if !is_needed => return None,
            (None, file) => match self.id_in_metadata() {
                Ok(id) => (id, if file.is_some() { "was malformed" } else { "was missing" }.into()),
                Err(_) if !has_data || self.facts.partition.state() == PartitionState::Delete => {
                    folder.leave_out(&path, "malformed, and of no use");
                    return None;
                }
                Err(why) => {
                    let message = format!(
                        "the partition has no topic id, and {why}. Copy {PARTITION_METADATA} from \
                         another partition or replica of the same topic"
                    );
                    folder.say(SalvageKind::Refused, &path, message);
                    return None;
                }
            },
        };
        folder.put(&path, Content::Text(format!("version: 0\ntopic_id: {id}")));
        folder.rebuilt(
            &path,
            format!(
                "it {why}. The metadata log gives {id}, and knows no earlier topic of this name"
            ),
        );
        Some(id)
    }

    /// The topic's id, unless the directory could be left from an earlier topic of its name.
    fn id_in_metadata(&self) -> Result<Uuid, &'static str> {
        let name = self.name().ok_or("its directory is not named like a partition")?;
        if name.is_metadata_log() {
            return Ok(Uuid::from_bytes(METADATA_TOPIC_ID));
        }
        let metadata = self.metadata.ok_or("no metadata log is at hand")?;
        let topic =
            metadata.topic(&name.topic).ok_or("the metadata log does not know the topic")?;
        let assignment = self.assignment().ok_or("the metadata log does not know the partition")?;
        let epochs = self.facts.segments.iter().flat_map(|segment| &segment.epochs);
        // One batch alone may be wrong about its epoch.
        let highest = epochs.filter(|run| run.batches > 1).map(|run| run.epoch).max();
        match () {
            _ if name.state != PartitionState::Live => Err("its directory is set aside"),
            _ if !metadata.source().is_complete() => Err("the metadata log is damaged"),
            _ if metadata.has_removed_a_topic_named(&name.topic) => {
                Err("an earlier topic had the same name")
            }
            _ if highest > Some(assignment.leader_epoch) => {
                Err("its leader epochs are above those of the topic in the metadata log")
            }
            _ => Ok(topic.id),
        }
    }

    /// An id that the metadata, another partition or another copy has is no accident.
    fn is_known_to_nobody(&self, id: Uuid) -> bool {
        let own = self.facts.partition;
        let copies = self.copies.into_iter().flat_map(Inventory::partitions);
        let mut others = self.root.dir.all_partitions.iter().chain(copies);
        let has_it = |other: &Partition| {
            other.topic() == own.topic()
                && other.path() != own.path()
                && other.list().is_ok_and(|listing| topic_id_of(&listing) == Some(id))
        };
        let is_in_metadata = |metadata: &Metadata| {
            metadata.topic_by_id(id).is_some() || metadata.removed_topics().contains_key(&id)
        };
        !self.metadata.is_some_and(is_in_metadata) && !others.any(has_it)
    }
}
