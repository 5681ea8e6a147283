//! What the metadata log and other copies say of a partition: its topic id, settings and log start.

use std::sync::Arc;

use super::copies::{Copies, Copy};
use super::folder::Folder;
use super::item::SalvageKind;
use crate::base::{Offset, Uuid};
use crate::engine::cluster::{Assignment, Context};
use crate::engine::finding::words;
use crate::engine::log::{
    CLOCK_SLACK_MS, Checkpointed, LogCursor, PartitionFacts, RootFacts, Shutdown, TopicConfig,
    topic_id,
};
use crate::format::{PARTITION_METADATA, PartitionMetadata, PartitionName, PartitionState};
use crate::io::{Inventory, Partition, Segment};

pub(super) struct TopicIdentity<'t, 'a> {
    /// The topic id that the copy will have.
    pub(super) id: Option<Uuid>,
    pub(super) facts: &'t PartitionFacts<'t>,
    pub(super) root: &'t RootFacts<'t>,
    pub(super) context: &'t Context<'a>,
    pub(super) copies: &'t Copies<'t>,
}

impl TopicIdentity<'_, '_> {
    pub(super) fn name(&self) -> Option<&PartitionName> {
        self.facts.partition.name.as_ref()
    }

    /// The partition's name, unless its directory is set aside or still to take its place.
    fn live_name(&self) -> Option<&PartitionName> {
        self.name().filter(|name| name.state == PartitionState::Live)
    }

    /// The log start offset: the partition's own row, or another copy's if that row is lost or impossible.
    pub(super) fn log_start(&self, rows: Checkpointed) -> Option<Offset> {
        let is_doubtful = match rows.log_start {
            // Records can be deleted only once they are committed.
            Some(start) if self.root.shutdown == Shutdown::Clean => {
                rows.high_watermark.is_none_or(|mark| start > mark)
            }
            Some(start) => Some(start) > self.facts.stored_end().max(rows.high_watermark),
            None => !self.root.knows_the_log_starts(),
        };
        let name = if is_doubtful { self.live_name() } else { None };
        let copies = name.map(|name| self.copies.of_topic(name, self.id)).unwrap_or_default();
        match copies.iter().find(|copy| copy.root.knows_the_log_starts()) {
            Some(copy) => copy.root.checkpointed(copy.partition).log_start,
            None => rows.log_start,
        }
    }

    /// The offset below which remote storage holds a tiered log, so that no segment is missed there.
    pub(super) fn remote_end(&self, log_start: Option<Offset>) -> Option<Offset> {
        let (partition, first_base) = (self.facts.partition, self.facts.segments.first()?.base());
        let remote = self.context.remote_offsets(partition, log_start, first_base)?;
        let log = self.context.remote_log(self.id, partition.number()?);
        let last_gap = log.and_then(|log| log.gaps(&remote).pop());
        let not_uploaded = last_gap.filter(|gap| gap.end() == remote.end());
        Some(not_uploaded.map_or(remote.end() + 1, |gap| *gap.start()))
    }

    /// The highest log end among the other copies. `None` unless a crash may have cost this replica the
    /// end of its log, or it could become leader without that end.
    pub(super) fn peers_end(&self, is_a_patch: bool) -> Option<Offset> {
        // The metadata log is flushed before anything is committed.
        let name = self.live_name().filter(|name| !name.is_metadata_log())?;
        // An unclean election can choose a replica that merely lags.
        let can_lead_lagging =
            is_a_patch && self.context.config(&name.topic, self.root.node_id()).elects_uncleanly;
        let is_at_risk = self.root.shutdown == Shutdown::Unclean || can_lead_lagging;
        if !is_at_risk || !self.facts.partition.scope.is_everything() {
            return None;
        }
        self.copies.of_topic(name, self.id).iter().map(|copy| copy.end.end_offset).max()
    }

    /// Advice on where else the lost offsets may be. A follower fetches only the end of a log again, so a
    /// hole in a replica stays for good.
    pub(super) fn where_else_to_look(&self) -> String {
        const HOLE: &str = "A replica with a hole rejoins the ISR, and can lead";
        let Some(assignment) = self.assignment() else {
            return format!(
                "another replica or a backup may have these offsets: name it with \
                 `Salvage::plan`'s copies. {HOLE}"
            );
        };
        let mut brokers = assignment.peers_of(self.root.node_id());
        if brokers.is_empty() {
            return "this is the only replica, so only a backup can have these offsets: name it with \
                    `Salvage::plan`'s copies"
                .into();
        }
        let copies = self.name().map(|name| self.copies.of(name)).unwrap_or_default();
        brokers.retain(|&broker| copies.iter().all(|copy| copy.root.node_id() != Some(broker)));
        match brokers.is_empty() {
            true => format!("no other replica could fill these offsets, but a backup may. {HOLE}"),
            false => format!(
                "{} may have these offsets: name its log dir with `Salvage::plan`'s copies. {HOLE}",
                words::any_broker(&brokers)
            ),
        }
    }

    pub(super) fn config(&self) -> TopicConfig {
        let file = self.root.dir.config.as_ref().map(|config| &config.file);
        let metadata = self.context.metadata();
        match self.name().filter(|name| !name.is_metadata_log()) {
            Some(name) => TopicConfig::of(metadata, file, &name.topic, self.root.node_id()),
            None => TopicConfig::default(),
        }
    }

    fn assignment(&self) -> Option<&Assignment> {
        let name = self.name()?;
        self.context.assignment(&name.topic, name.number)
    }

    /// Plans `partition.metadata`, and returns the id that the copy will have.
    pub(super) fn plan_id(&self, folder: &mut Folder) -> Option<Uuid> {
        let path = self.facts.partition.path().join(PARTITION_METADATA);
        let stored = self.facts.topic_id();
        let has_data = self.facts.segments.iter().any(|segment| segment.log().size() > 0);
        let is_kraft = self.context.is_kraft(self.root) == Some(true);
        let is_needed = has_data && self.live_name().is_some() && is_kraft;

        let ((id, origin), why) = match (stored, &self.facts.metadata) {
            (Some(stored), _) => match self.other_id(stored) {
                Some(found) if is_needed => {
                    (found, format!("named the topic id {stored}, which nothing else knows"))
                }
                _ => {
                    folder.keep(&path);
                    return Some(stored);
                }
            },
            (None, None) if !is_needed => return None,
            (None, file) => match self.find_id() {
                Ok(found) => {
                    (found, if file.is_some() { "was malformed" } else { "was missing" }.into())
                }
                Err(_) if !has_data || self.facts.partition.state() == PartitionState::Delete => {
                    folder.leave_out(&path, "malformed, and of no use");
                    return None;
                }
                Err(why) => {
                    let message = format!(
                        "the partition has no topic id, and {why}. Add another replica, or the log \
                         dir with this node's metadata log, with `Salvage::plan`'s copies"
                    );
                    folder.say(SalvageKind::Refused, &path, message);
                    return None;
                }
            },
        };
        folder.put(&path, PartitionMetadata::text(id));
        folder.rebuilt(&path, format!("it {why}. {origin}"));
        Some(id)
    }

    /// The true topic id and a sentence on its source, if the `stored` id is corrupt.
    fn other_id(&self, stored: Uuid) -> Option<(Uuid, String)> {
        if self.context.metadata().is_some_and(|metadata| metadata.topic_by_id(stored).is_some()) {
            return None;
        }
        // Of two copies that differ, either may be the wrong one. Only the metadata tells.
        self.id_in_metadata().ok().filter(|&id| id != stored && self.is_known_to_nobody(stored))?;
        self.find_id().ok()
    }

    /// The topic's id, and a sentence that says why it is.
    fn find_id(&self) -> Result<(Uuid, String), &'static str> {
        let why_not = match self.id_in_metadata() {
            Ok(id) => {
                let origin =
                    format!("The metadata log gives {id}, and knows no earlier topic of this name");
                return Ok((id, origin));
            }
            Err(why_not) => why_not,
        };
        let copies = self.name().map(|name| self.copies.of(name)).unwrap_or_default();
        let is_of_another_cluster = |copy: &Copy<'_>| {
            copy.root.cluster_id().zip(self.root.cluster_id()).is_some_and(|(a, b)| a != b)
        };
        for copy in copies.iter().filter(|copy| !is_of_another_cluster(copy)) {
            if let Some(id) = copy.topic_id
                && self.shares_a_batch_with(copy)
            {
                let path = copy.partition.path().display();
                return Ok((id, format!("{path} has the id {id}, and the same batches")));
            }
        }
        Err(why_not)
    }

    /// Whether `copy` has the first batch of one of the segments, at the same offsets.
    fn shares_a_batch_with(&self, copy: &Copy<'_>) -> bool {
        let batch_at = |segments: &Arc<[Segment]>, offset| {
            let mut cursor = LogCursor::at_offset(segments, offset);
            let batch = cursor.next_entry()?.1.intact_batch()?;
            Some((batch.last_offset(), batch.stored_checksum()))
        };
        self.facts.segments.iter().any(|own| {
            let Some(first) = own.totals.first_batch else { return false };
            let ours = batch_at(&Arc::from([own.segment.clone()]), first.last_offset);
            ours.is_some() && batch_at(&copy.log.segments, first.last_offset) == ours
        })
    }

    /// The topic's id, unless the directory could be left from an earlier topic of its name.
    fn id_in_metadata(&self) -> Result<Uuid, &'static str> {
        let name = self.name().ok_or("its directory is not named like a partition")?;
        if name.is_metadata_log() {
            return Ok(Uuid::METADATA_TOPIC);
        }
        let metadata = self.context.metadata().ok_or("no metadata log is at hand")?;
        let topic =
            metadata.topic(&name.topic).ok_or("the metadata log does not know the topic")?;
        let assignment = self.assignment().ok_or("the metadata log does not know the partition")?;
        let epochs = self.facts.segments.iter().flat_map(|segment| segment.epochs());
        // One batch alone may be wrong about its epoch.
        let highest = epochs.filter(|run| run.batches > 1).map(|run| run.epoch).max();
        // Metadata from elsewhere may be a backup, taken before the topic was created anew.
        let first_time =
            self.facts.segments.iter().find_map(|it| it.totals.first_batch?.first_time());
        let is_older_than_the_log = !metadata.source().path.starts_with(self.root.dir.path())
            && first_time > metadata.last_time().map(|time| time.saturating_add(CLOCK_SLACK_MS));
        if is_older_than_the_log {
            Err("the metadata log at hand is older than its records")
        } else if name.state != PartitionState::Live {
            Err("its directory is set aside")
        } else if !metadata.source().is_complete() {
            Err("the metadata log is damaged")
        } else if metadata.has_removed_a_topic_named(&name.topic) {
            Err("an earlier topic had the same name")
        } else if highest.is_some_and(|epoch| epoch > assignment.leader_epoch) {
            Err("its leader epochs are above those of the topic in the metadata log")
        } else {
            Ok(topic.id)
        }
    }

    /// Whether no metadata log, other partition or other copy has `id`. Only then can it be corrupt.
    fn is_known_to_nobody(&self, id: Uuid) -> bool {
        let own = self.facts.partition;
        let copies = self.copies.inventory.into_iter().flat_map(Inventory::partitions);
        let mut others = self.root.dir.all_partitions.iter().chain(copies);
        let has_it = |other: &Partition| {
            other.topic() == own.topic()
                && other.path() != own.path()
                && other.list().is_ok_and(|listing| topic_id(&listing) == Some(id))
        };
        !self.context.metadata().is_some_and(|it| it.has_or_had(id)) && !others.any(has_it)
    }
}
